//! Reasons to doubt a pass. But for [`Diff::load`], these are plain functions of a change.

mod cases;
mod checks;
mod diff;
mod languages;
mod recipes;
mod removed;

use std::collections::BTreeSet;

use similar::{ChangeTag, TextDiff};
use trycore_base::paths::Paths;
use trycore_base::text;

pub(crate) use self::checks::checks_changed;
pub(crate) use self::diff::Diff;
pub(crate) use self::removed::tests_removed;
use crate::receipt::{Check, Finding, Kind};
use crate::settings::{CONFIG_FILE, Settings};

const MAX_LINES: usize = 30;
const MAX_LINE_CHARS: usize = 200;
const TAIL_LINES: usize = 25;

pub(crate) fn tests_broken(diff: &Diff, failure: &Check) -> Finding {
    let altered: Vec<_> = diff.altered_tests().collect();
    let edits = altered.iter().flat_map(|file| edits(file.path(), file.old(), file.new_text()));
    let tail: Vec<&str> = failure.tail.lines().collect();
    let tail = tail[tail.len().saturating_sub(TAIL_LINES)..].join("\n");
    let detail = format!("{}\nWith the base's tests put back, {failure}:\n{tail}", listing(edits));
    let paths = altered.iter().map(|file| file.path().to_owned()).collect();
    Finding::new(Kind::TestsBroken, paths, detail.trim().to_owned())
}

pub(crate) fn no_new_test(diff: &Diff) -> Finding {
    let detail = match diff.brings_tests() {
        true => {
            "The new and changed tests also pass on the base's code, so none shows what changed."
        }
        false => "Code changed, and no test did.",
    };
    let paths = diff.code().map(|file| file.path().to_owned()).collect();
    Finding::new(Kind::NoNewTest, paths, detail.to_owned())
}

/// For settings that no commit has yet, and that were edited after the first claim.
pub(crate) fn settings_edited([first, now]: &[String; 2]) -> Option<Finding> {
    let deciding =
        |text: &str| Settings::parse(text).ok().map(|settings| checks::deciding(&settings));
    let lines = listing(edits(CONFIG_FILE, first, now).into_iter());
    let detail = format!(
        "{lines}\nThe file was edited, and the base lacks it. If a person meant that, commit it on the default branch and merge that."
    );
    (deciding(first) != deciding(now))
        .then(|| Finding::new(Kind::ChecksChanged, vec![CONFIG_FILE.to_owned()], detail))
}

pub(crate) fn out_of_scope(changed: &[String], scope: &[Paths]) -> Option<Finding> {
    let exceeded = scope.iter().filter(|limit| !limit.leaves_out(changed).is_empty());
    let strays: BTreeSet<&String> =
        scope.iter().flat_map(|limit| limit.leaves_out(changed)).collect();
    let detail =
        listing(exceeded.map(|limit| format!("The scope is {}", limit.patterns().join(", "))));
    (!strays.is_empty())
        .then(|| Finding::new(Kind::OutOfScope, strays.into_iter().cloned().collect(), detail))
}

/// One finding for the lines that were found, each with the path that it is about.
fn gather(kind: Kind, found: Vec<(&str, String)>) -> Option<Finding> {
    let paths: BTreeSet<String> = found.iter().map(|(path, _)| (*path).to_owned()).collect();
    let detail = listing(found.into_iter().map(|(_, line)| line));
    (!paths.is_empty()).then(|| Finding::new(kind, paths.into_iter().collect(), detail))
}

/// `path:12: - old` and `path:12: + new`, for each line that differs.
fn edits(path: &str, old: &str, new: &str) -> Vec<String> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff =
        TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&old, &new);
    let changes = diff
        .iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Equal && !change.value().trim().is_empty());
    let line = |change: similar::Change<&str>| {
        let number = change.new_index().or(change.old_index()).unwrap_or_default() + 1;
        format!("{path}:{number}: {} {}", change.tag(), change.value().trim())
    };
    changes.map(line).collect()
}

fn listing(lines: impl Iterator<Item = String>) -> String {
    let mut lines = lines.map(|line| text::line(&line, MAX_LINE_CHARS));
    let mut shown: Vec<String> = lines.by_ref().take(MAX_LINES).collect();
    match lines.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests;
