//! Adds up what is lost, for a snapshot and in words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::git::{Item, Kind};
use crate::hazard::Toll;
use crate::loss::Loss;
use crate::text::shown_path;
use crate::unknown::Unknown;

/// A reason names no more kinds of loss than this.
const MOST_NAMED: usize = 4;

#[derive(Default)]
pub struct Tally {
    files: BTreeMap<Group, BTreeSet<PathBuf>>,
    refs: BTreeSet<(String, String)>,
    others: Vec<String>,
    beyond_snapshot: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    /// In a checkout other than the project's.
    elsewhere: bool,
    adjective: &'static str,
}

impl Tally {
    pub fn files(&mut self, items: impl IntoIterator<Item = Item>, in_project: bool) {
        for Item { path, kind } in items {
            let adjective = match kind {
                Kind::Edited | Kind::Staged | Kind::Added | Kind::Resolved => "edited",
                Kind::Untracked => "untracked",
                Kind::Ignored => "ignored",
            };
            self.beyond_snapshot |= !in_project || kind == Kind::Ignored;
            self.files.entry(Group { elsewhere: !in_project, adjective }).or_default().insert(path);
        }
    }

    /// `refs` are names and commits.
    pub fn refs(&mut self, words: String, refs: Vec<(String, String)>, in_project: bool) {
        self.others.push(words);
        if in_project { self.refs.extend(refs) } else { self.beyond_snapshot = true }
    }

    /// Something that no snapshot holds.
    pub fn beyond(&mut self, words: impl Into<String>) {
        let words = words.into();
        if self.others.last() != Some(&words) {
            self.others.push(words);
        }
        self.beyond_snapshot = true;
    }

    pub fn toll(self, unknown: Option<Unknown>, root: &Path) -> Toll {
        let files = self.files.iter().filter_map(|(Group { elsewhere, adjective }, paths)| {
            let example = paths.first()?;
            Some(format!(
                "{}{}{}, {}{}",
                counted(paths.len(), &format!("{adjective} file"), "s"),
                if *adjective == "ignored" { " that no build makes" } else { "" },
                if *elsewhere { " in another checkout" } else { "" },
                if paths.len() > 1 { "such as " } else { "" },
                shown_path(example.strip_prefix(root).unwrap_or(example)),
            ))
        });
        let named: Vec<String> = files.chain(self.others).take(MOST_NAMED).collect();
        let own = self.files.iter().filter(|(it, _)| !it.elsewhere && it.adjective != "ignored");
        let own = own.flat_map(|(_, paths)| paths).filter_map(|path| path.strip_prefix(root).ok());
        let loss = Loss {
            files: own.map(Path::to_owned).collect(),
            refs: self.refs,
            beyond_snapshot: self.beyond_snapshot || unknown.is_some(),
        };
        Toll { loss, in_words: (!named.is_empty()).then(|| named.join("; ")), unknown }
    }
}

pub fn counted(count: usize, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}
