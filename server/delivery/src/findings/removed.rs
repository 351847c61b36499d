//! `tests-removed`: pairs each of the base's tests with what became of it.

use std::collections::{HashMap, HashSet};

use super::cases::{self, Case};
use super::diff::{Diff, File};
use super::gather;
use crate::conventions;
use crate::receipt::{Finding, Kind};

struct Placed<'a> {
    path: &'a str,
    case: Case<'a>,
}

pub(crate) fn tests_removed(diff: &Diff) -> Option<Finding> {
    let files: Vec<&File> =
        diff.files.iter().filter(|file| file.is_test || file.is_mixed()).collect();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for file in &files {
        let (path, placed) = (file.path(), |case| Placed { path: file.path(), case });
        old.extend(cases::read(path, file.old()).into_iter().map(placed));
        new.extend(cases::read(path, file.new_text()).into_iter().map(placed));
    }
    let mut found = Vec::new();
    let (pairs, unpaired) = pair(&old, &new);
    for (old, new) in &pairs {
        let before: Vec<String> = old.case.skips.iter().map(cases::Line::gist).collect();
        let skip = new.case.skips.iter().find(|skip| !before.contains(&skip.gist()));
        // A line that opens the test has its name, which may have changed.
        let is_new = |skip: &&cases::Line| {
            before.len() < new.case.skips.len() || skip.number != new.case.opening.number
        };
        if let Some(skip) = skip.filter(is_new) {
            let (path, name) = (new.path, new.case.name);
            found.push((
                path,
                format!("{path}:{}: `{name}` is skipped: {}", skip.number, skip.text),
            ));
        }
    }
    let mut gained = gained_claims(&pairs, &new);
    for Placed { path, case } in unpaired.into_iter().filter(|old| !is_planned(&old.case)) {
        let mut take = |claim: &String| {
            gained.get_mut(claim).is_some_and(|count| {
                *count -= 1;
                *count >= 0
            })
        };
        let is_rehoused = !case.claims.is_empty() && case.claims.iter().all(&mut take);
        if !is_rehoused {
            found.push((
                path,
                format!("{path}:{}: removed: {}", case.opening.number, case.opening.text),
            ));
        }
    }
    found.extend(files.iter().flat_map(|file| lost_modules(file, diff)));
    found.extend(
        files
            .iter()
            .filter(|file| is_lost_script(file, diff))
            .map(|file| (file.path(), format!("{}: deleted", file.path()))),
    );
    gather(Kind::TestsRemoved, found)
}

/// Whether it is only the title of a test to be written.
fn is_planned(case: &Case) -> bool {
    case.claims.is_empty() && case.opening.text.contains(".todo(")
}

type Pair<'a> = (&'a Placed<'a>, &'a Placed<'a>);

/// Pairs tests that are the same, then those that are edited, moved or renamed.
fn pair<'a>(old: &'a [Placed], new: &'a [Placed]) -> (Vec<Pair<'a>>, Vec<&'a Placed<'a>>) {
    type Key = for<'p> fn(&'p Placed) -> (&'p str, &'p str, &'p [String]);
    let keys: [Key; 5] = [
        |test| (test.path, test.case.name, &test.case.claims[..]),
        |test| (test.path, test.case.name, &[]),
        |test| ("", test.case.name, &test.case.claims[..]),
        |test| ("", "", &test.case.claims[..]),
        |test| ("", test.case.name, &[]),
    ];
    let (mut pairs, mut unpaired) = (Vec::new(), Vec::from_iter(old));
    let mut free = Vec::from_iter(new);
    for key in keys {
        let mut by_key: HashMap<_, Vec<&Placed>> = HashMap::new();
        free.iter().rev().for_each(|test| by_key.entry(key(test)).or_default().push(test));
        unpaired.retain(|old| {
            let twins = by_key.get_mut(&key(old));
            let twin =
                twins.and_then(|twins| twins.pop_if(|new| is_as_visible(old.path, new.path)));
            pairs.extend(twin.map(|new| (*old, new)));
            twin.is_none()
        });
        free = by_key.into_values().flatten().collect();
        free.sort_by_key(|test| (test.path, test.case.opening.number));
    }
    (pairs, unpaired)
}

/// Whether a runner that finds tests in `old` finds them in `new`.
fn is_as_visible(old: &str, new: &str) -> bool {
    is_collected(new) || !is_collected(old)
}

fn is_collected(path: &str) -> bool {
    let by_name_alone = matches!(conventions::extension(path), "py" | "go" | "java" | "kt");
    !by_name_alone || conventions::is_named_as_test(path)
}

/// How many more times each assertion is made than the surviving tests made it. Tests that were
/// split or merged live on in these.
fn gained_claims<'a>(pairs: &[Pair<'a>], new: &'a [Placed]) -> HashMap<&'a String, isize> {
    let mut gained = HashMap::new();
    let runs = |test: &&Placed| test.case.skips.is_empty() && is_collected(test.path);
    let (now, before) = (new.iter().filter(runs), pairs.iter().map(|(old, _)| *old));
    for (test, sign) in now.map(|test| (test, 1)).chain(before.map(|test| (test, -1))) {
        test.case.claims.iter().for_each(|claim| *gained.entry(claim).or_default() += sign);
    }
    gained
}

/// Modules of tests that are no longer compiled, though their files are still there.
fn lost_modules<'a>(file: &'a File, diff: &Diff) -> Vec<(&'a str, String)> {
    let path = file.path();
    let is_declared = |name: &str| {
        let declares = |other: &File| {
            (other.path() == path || other.is_added())
                && cases::test_modules(other.path(), other.new_text(), other.is_test)
                    .iter()
                    .any(|(kept, _)| *kept == name)
        };
        diff.files.iter().any(declares)
    };
    let went_too = |name: &str| {
        let is_its_file = |other: &File| {
            [format!("/{name}.rs"), format!("/{name}/mod.rs")]
                .iter()
                .any(|end| other.path().ends_with(end))
        };
        diff.files.iter().any(|other| other.is_deleted() && is_its_file(other))
    };
    let modules = cases::test_modules(path, file.old(), file.is_test).into_iter();
    let is_helper =
        |name: &str| matches!(name, "common" | "support" | "util" | "utils" | "helpers");
    let lost =
        modules.filter(|(name, _)| !is_helper(name) && !is_declared(name) && !went_too(name));
    lost.map(|(_, line)| {
        (path, format!("{path}:{}: no longer compiled: {}", line.number, line.text))
    })
    .collect()
}

/// A test file in which no single tests can be told apart, that is deleted and not mostly found
/// in another.
fn is_lost_script(file: &File, diff: &Diff) -> bool {
    let path = file.path();
    let is_script = conventions::is_named_as_test(path)
        || conventions::is_code(path) && file.old().contains("assert");
    let is_shell = matches!(conventions::extension(path), "sh" | "bash");
    if !file.is_test
        || !file.is_deleted()
        || !(is_script || is_shell)
        || !cases::read(path, file.old()).is_empty()
    {
        return false;
    }
    let others =
        diff.files.iter().filter(|other| other.is_test && conventions::is_code(other.path()));
    let added: HashSet<&str> = others
        .flat_map(|other| {
            let had: HashSet<&str> = other.old().lines().map(str::trim).collect();
            other.new_text().lines().map(str::trim).filter(move |line| !had.contains(line))
        })
        .collect();
    let lines = file
        .old()
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
    let (kept, lost): (Vec<_>, Vec<_>) = lines.partition(|line| added.contains(line));
    lost.len() > kept.len()
}
