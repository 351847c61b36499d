//! Context that the hub publishes is changed at the hub: a sync would undo a local edit.

use super::Objection::{self, Broken, Doubt};
use super::noted;
use crate::Context;
use crate::action::{Action, Change, Edit};
use crate::text::{is_known, shown};

const ADVICE: &str = "Ask the person to publish the change with `trycore hub context publish`";

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let Action::Edit(edit) = action else { return None };
    let objection = |entry: &String| {
        let (file, block) =
            entry.split_once('#').map_or((entry.as_str(), None), |(f, b)| (f, Some(b)));
        let path = context.root.join(file);
        // An editing tool's path has its symlinks resolved: CLAUDE.md is often a link to AGENTS.md.
        let is_target = || block.is_some() && edit.path == crate::paths::real(&path);
        if !edit.touches(&path) && !is_target() {
            return None;
        }
        match block {
            Some(name) => block_objection(edit, file, name),
            None if edit.change == Change::Delete && !path.exists() => None,
            None => Some(Broken(format!(
                "{} comes from the hub, and the next sync would undo this. {ADVICE}.",
                shown(file)
            ))),
        }
    };
    Some(match context.governed.iter().find_map(objection)? {
        Broken(reason) if is_known(&edit.path.to_string_lossy()) => {
            Broken(noted(reason, context.stale))
        }
        Broken(reason) | Doubt(reason) => Doubt(noted(reason, context.stale)),
    })
}

fn block_objection(edit: &Edit, file: &str, name: &str) -> Option<Objection> {
    let markers =
        [format!("<!-- trycore:begin {name} -->"), format!("<!-- trycore:end {name} -->")];
    let block = |text: &str| {
        let (_, rest) = text.split_once(&markers[0])?;
        Some(rest.split_once(&markers[1])?.0.to_owned())
    };
    let before = edit.before();
    let after = edit.after(&before);
    if edit.path.is_file() && block(&before)? == block(&after).unwrap_or_else(|| markers[0].clone())
    {
        return None;
    }
    let what = format!("the block {} of {}, which comes from the hub", shown(name), shown(file));
    match after.known() {
        _ if edit.change != Change::Delete && !edit.path.exists() => None,
        Some(_) => {
            Some(Broken(format!("this changes {what}. Edit outside its markers. {ADVICE}.")))
        }
        None => Some(Doubt(format!(
            "this may change {what}. Use an editing tool, outside its markers."
        ))),
    }
}
