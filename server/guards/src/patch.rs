//! Reads the patches that Codex gives to `apply_patch`.

use std::path::PathBuf;

use crate::action::{Change, Replacement};
use crate::limits::{Limit, MAX_ACTIONS};

/// The change to each file that the patch names.
pub fn changes(patch: &str) -> Result<Vec<(PathBuf, Change)>, Limit> {
    let begins_part = |line: &&str| line.starts_with("@@") || line.trim().starts_with("*** ");
    if patch.lines().filter(begins_part).nth(MAX_ACTIONS).is_some() {
        return Err(Limit::Actions);
    }
    let mut changes = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").filter(|_| !line.starts_with(' '));
        let header = header.and_then(|header| header.split_once(": "));
        match (header, changes.last_mut()) {
            (Some(("Add File", path)), _) => changes.push((path.into(), Change::Write("".into()))),
            (Some(("Delete File", path)), _) => changes.push((path.into(), Change::Delete)),
            (Some(("Update File", path)), _) => {
                changes.push((path.into(), Change::Replace(vec![])))
            }
            (Some(("Move to", path)), Some((_, change))) => {
                *change = Change::Delete;
                changes.push((path.into(), Change::Unknown));
            }
            (_, Some((_, Change::Write(content)))) => {
                if let Some(added) = line.strip_prefix('+') {
                    content.push(added);
                    content.push("\n");
                }
            }
            (_, Some((_, Change::Replace(hunks)))) => add_to_hunks(hunks, line),
            _ => {}
        }
    }
    for (_, change) in &mut changes {
        if let Change::Replace(hunks) = change {
            hunks.iter_mut().for_each(drop_shared_line_end);
        }
    }
    Ok(changes)
}

fn add_to_hunks(hunks: &mut Vec<Replacement>, line: &str) {
    if line.starts_with("@@") || hunks.is_empty() {
        hunks.push(Replacement { old: String::new(), new: String::new(), all: false });
    }
    let Some(Replacement { old, new, .. }) = hunks.last_mut() else { return };
    let (mark, text) = line.split_at_checked(1).unwrap_or((" ", line));
    for (side, own_mark) in [(old, "-"), (new, "+")] {
        if mark == " " || mark == own_mark {
            side.extend([text, "\n"]);
        }
    }
}

/// The file's last line may have no line end.
fn drop_shared_line_end(hunk: &mut Replacement) {
    if hunk.old.len() > 1 && hunk.new.pop().is_some() {
        hunk.old.pop();
    }
}
