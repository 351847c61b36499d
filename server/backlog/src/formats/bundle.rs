//! Our own JSON: `{"epics": […]}`, the same under `bundle`, or the bare array.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use trycore_base::error::{Error, Result};
use trycore_base::{loose, text};
use trycore_hub::model::epic::Draft;

use crate::item::{Backlog, Item, Name, State};
use crate::source::Source;

/// Each key, with other words that people use for it.
type Keys = [(&'static str, &'static [&'static str])];

const FILE_KEYS: &Keys =
    &[("epics", &[]), ("bundle", &[]), ("client_event_id", &[]), ("graph_version", &[])];
const EPIC_KEYS: &Keys = &[
    ("code", &["id", "key"]),
    ("title", &["name", "summary"]),
    ("description", &["body", "desc", "details", "objective"]),
    ("depends_on", &["after", "blockedby", "dependencies", "depends", "deps", "needs", "requires"]),
    ("files_scope", &["files", "paths", "scope", "scopes"]),
    ("stories", &["story"]),
    ("gates", &["gate", "optionalgates"]),
    ("priority", &["prio"]),
    ("layer", &[]),
    ("release_line", &["release"]),
    ("docs_ref", &["docs"]),
];
const STORY_KEYS: &Keys =
    &[("code", &["id"]), ("title", &["name"]), ("acceptance_ref", &["acceptance"])];
/// Without one of these an epic is not the one that was meant, or is built at the wrong time.
const VITAL: [&str; 4] = ["code", "title", "depends_on", "files_scope"];
const LIKE_ENOUGH: f64 = 0.75;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    epics: Option<Vec<&'a RawValue>>,
    bundle: Option<Box<File<'a>>>,
}

/// The keys that mean nothing here.
#[derive(Default)]
struct Unknown {
    /// For what there is to say of each key, the places.
    remarks: BTreeMap<String, Vec<String>>,
    /// Whether one stands in for a vital key.
    is_fatal: bool,
}

pub fn read(source: &Source, name: &str) -> Result<Backlog> {
    let (mut backlog, mut unknown) =
        (Backlog::new(format!("json:{name}"), false), Unknown::default());
    let refuse = |cause: Error| {
        Error::new(format!("{} is not a bundle: {cause}", source.path.display()))
            .hint(r#"One looks like {"epics": [{"code": "EP-001", "title": "A cart"}]}."#)
    };
    let whole: Value = source.json(&source.text).map_err(refuse)?;
    unknown.look_at(&whole, FILE_KEYS, &source.place(0));
    let epics = if whole.is_array() {
        source.json(&source.text).map_err(refuse)?
    } else {
        let File { epics, bundle } = source.json(&source.text).map_err(refuse)?;
        epics.or_else(|| bundle?.epics).ok_or_else(|| refuse(Error::new("it has no `epics`")))?
    };
    for raw in epics {
        let (place, mut fields) = (source.place_of(raw), source.json::<Value>(raw.get())?);
        unknown.look_at(&fields, EPIC_KEYS, &place);
        loose::items(&fields["stories"])
            .iter()
            .for_each(|it| unknown.look_at(it, STORY_KEYS, &place));
        if unknown.is_fatal {
            continue;
        }
        // Only an import says where an epic came from.
        fields.as_object_mut().and_then(|fields| fields.remove("source"));
        let mut draft = Draft::deserialize(&fields)
            .map_err(|cause| refuse(Error::new(format!("{place}: {cause}"))))?;
        let name = match (std::mem::take(&mut draft.code), &draft.title) {
            (code, Some(title)) if code.is_empty() => Name::title(title),
            (code, _) => Name::Code(code),
        };
        let needs = draft.depends_on.take();
        backlog.items.push(Item { name, place, state: State::Open, draft, needs });
    }
    backlog.notes = unknown.into_notes()?;
    Ok(backlog)
}

impl Unknown {
    fn look_at(&mut self, object: &Value, keys: &Keys, place: &str) {
        let given = object.as_object().into_iter().flat_map(|object| object.keys());
        for key in given.filter(|key| keys.iter().all(|(known, _)| known != key)) {
            let advice = match meant(key, keys) {
                Some(meant) if VITAL.contains(&meant) && object.get(meant).is_none() => {
                    self.is_fatal = true;
                    format!("; write `{meant}`")
                }
                Some(meant) => format!(", and ignored; `{meant}` may be meant"),
                None => ", and ignored".to_owned(),
            };
            let remark = format!("the key `{}` is unknown{advice}", text::excerpt(key));
            self.remarks.entry(remark).or_default().push(place.to_owned());
        }
    }

    fn into_notes(self) -> Result<Vec<String>> {
        let notes =
            self.remarks.iter().map(|(remark, at)| format!("{}: {remark}", text::some_of(at)));
        if self.is_fatal { Err(Error::new(text::join(notes, "\n"))) } else { Ok(notes.collect()) }
    }
}

fn meant(key: &str, keys: &Keys) -> Option<&'static str> {
    let letters = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let key = letters(&text::line(key, 64));
    let is_like = |(known, others): &&(&str, &[&str])| {
        others.contains(&key.as_str())
            || strsim::normalized_damerau_levenshtein(&key, &letters(known)) >= LIKE_ENOUGH
    };
    keys.iter().find(is_like).map(|(known, _)| *known)
}
