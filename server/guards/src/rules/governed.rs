//! Context that the hub publishes is changed at the hub: a sync would undo a local edit.

use std::path::Path;

use super::Objection::{self, Broken, Doubt};
use super::noted;
use crate::action::{Action, Change, Edit};
use crate::text::shown;
use crate::{Context, paths};

const ADVICE: &str = "Propose the change with `trycore ops propose-asset`, or ask the person to \
    publish it with `trycore hub context publish`";

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let Action::Edit(edit) = action else { return None };
    let objection = context.governed.iter().find_map(|entry| match entry.split_once('#') {
        Some((file, name)) => block_objection(edit, &context.root.join(file), file, name),
        None => file_objection(edit, &context.root.join(entry), entry),
    });
    Some(match objection? {
        Broken(reason) => Broken(noted(reason, context.stale)),
        doubt => doubt,
    })
}

fn file_objection(edit: &Edit, path: &Path, file: &str) -> Option<Objection> {
    let changes = edit.touches(path) && (edit.change != Change::Delete || path.exists());
    changes.then(|| {
        Broken(format!(
            "{} comes from the hub, and the next sync would undo this. {ADVICE}.",
            shown(file)
        ))
    })
}

fn block_objection(edit: &Edit, path: &Path, file: &str, name: &str) -> Option<Objection> {
    // An edit's path has its symlinks resolved, and CLAUDE.md is often a link to AGENTS.md.
    if !edit.touches(path) && !edit.touches(&paths::real(path)) {
        return None;
    }
    let before = paths::read(path)?.replace("\r\n", "\n");
    let after = edit.after(&before);
    if Some(block(&before, name)?) == block(&after, name) {
        return None;
    }
    let what = format!("the block {} of {}, which comes from the hub", shown(name), shown(file));
    Some(match after.known() {
        Some(_) => Broken(format!("this changes {what}. Edit outside its markers. {ADVICE}.")),
        None => Doubt(format!("this may change {what}. Use an editing tool, outside its markers.")),
    })
}

fn block<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<!-- trycore:begin {name} -->"))?;
    Some(rest.split_once(&format!("<!-- trycore:end {name} -->"))?.0)
}
