//! The harness's `build-state.json`, which lists no work to do: only what is finished, and facts.

use std::collections::HashSet;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use trycore_base::error::Result;
use trycore_base::loose::{self, first, first_text, items};
use trycore_base::text;
use trycore_hub::model::limits::{self, LINE_CHARS};
use trycore_hub::requests::{Carryover, Finished};

use super::Object;
use crate::source::Source;

/// Each fact that is true or false, and where a file may have it.
const FLAGS: [(&str, &[&str]); 4] = [
    ("scaffold_confirmed", &["/scaffold/confirmed"]),
    ("design_source_applies", &["/design_source/applies"]),
    ("design_source_confirmed", &["/design_source/confirmed"]),
    ("foundation", &["/foundation/done", "/foundation"]),
];
/// Each other fact, and the words that it may be.
const WORDS: [(&str, &[&str]); 2] = [
    ("project_kind", &["greenfield", "brownfield"]),
    ("harness_phase", &["authoring", "building", "active"]),
];

/// What a project did before it had a hub.
#[derive(Debug, Default)]
pub struct Past {
    pub carryover: Carryover,
    /// What was read and is not carried over.
    pub notes: Vec<String>,
}

pub fn is_one(top: &Object) -> bool {
    top.contains_key("active_slice")
        || top.get("history").is_some_and(|it| it.get().starts_with('['))
}

pub fn read(source: &Source) -> Result<Past> {
    let (top, state): (Object, Value) = (source.json(&source.text)?, source.json(&source.text)?);
    let mut past = Past::default();
    past.take_facts(source, &state);

    let open = Some(&state["active_slice"]).filter(|slice| slice["phase"] != "archived");
    let open = open.and_then(code_of);
    past.notes.extend(
        open.iter()
            .map(|code| format!("{} has a slice open, and is not finished", text::excerpt(code))),
    );
    let releases = items(&state["releases"]).iter().flat_map(|release| items(&release["epicas"]));
    let released: HashSet<_> = releases.filter_map(code_of).collect();
    let history = top.get("history").map(|it| source.json::<Option<Vec<&RawValue>>>(it.get()));
    let mut slices = history.transpose()?.flatten().unwrap_or_default();
    // A slice may be archived, and not yet moved to the history.
    slices.extend(top.get("active_slice").filter(|_| state["active_slice"]["phase"] == "archived"));

    // An epic may have had several slices.
    let mut seen: HashSet<_> = open.into_iter().collect();
    for raw in slices {
        let slice: Value = source.json(raw.get())?;
        let Some(code) = code_of(&slice).filter(|code| limits::code(code).is_ok()) else {
            let place = source.place_of(raw);
            past.notes.push(format!("{place} is left out: its `epica` is not an epic's code"));
            continue;
        };
        let title = first_text(&slice, &["/titulo", "/title", "/openspec_change"]);
        let title = text::line(title.as_ref().unwrap_or(&code), LINE_CHARS);
        if seen.insert(code.clone()) {
            let released = released.contains(&code);
            past.carryover.finished.push(Finished { code, title, released });
        }
    }
    Ok(past)
}

/// Of a slice, or of a bare code.
fn code_of(slice: &Value) -> Option<String> {
    let code = loose::text(slice).or_else(|| first_text(slice, &["/epica", "/epic_code"]));
    code.map(|code| code.trim().to_owned())
}

impl Past {
    fn take_facts(&mut self, source: &Source, state: &Value) {
        let flags = FLAGS.map(|(name, places)| {
            let given = first(state, places);
            (name, given, given.as_bool().map(Value::Bool))
        });
        let words = WORDS.map(|(name, known)| {
            let word = state[name].as_str().map(|word| word.trim().to_lowercase());
            (name, &state[name], word.filter(|it| known.contains(&&**it)).map(|it| json!(it)))
        });
        for (name, given, value) in flags.into_iter().chain(words) {
            match value {
                Some(value) => drop(self.carryover.facts.insert(name.to_owned(), value)),
                None if given.is_null() => {}
                None => self.notes.push(format!(
                    "{}: {name} cannot be {}; state it with `trycore hub fact`",
                    source.path.display(),
                    text::excerpt(&given.to_string())
                )),
            }
        }
    }
}
