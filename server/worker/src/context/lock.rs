//! `context.lock`: the manifest that the worktree was last brought to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_base::files;
use trycore_base::layout::{self, Layout};

use super::target::Target;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    pub manifest_hash: Option<String>,
    pub synced_at: Option<String>,
    pub files: Vec<Entry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub path: String,
    pub sha256: String,
    pub type_key: Value,
    pub version: Value,
}

impl Lock {
    /// A lock that is missing or broken is an empty one: the next sync makes it again.
    pub fn load(layout: &Layout) -> Lock {
        files::read_json(&layout.own(layout::CONTEXT_LOCK)).ok().flatten().unwrap_or_default()
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = (&Entry, Target)> {
        self.files.iter().filter_map(|entry| Some((entry, Target::of(&entry.path).ok()?)))
    }

    pub fn governed(&self) -> Vec<String> {
        self.targets().map(|(_, target)| target.name()).collect()
    }

    /// The real hash of each entry; empty for one that cannot be read.
    pub fn hashes_on_disk(&self, layout: &Layout) -> BTreeMap<String, String> {
        let hash = |entry: &Entry| Target::of(&entry.path).ok()?.hash(layout.root(), &entry.sha256);
        self.files
            .iter()
            .map(|entry| (entry.path.clone(), hash(entry).unwrap_or_default()))
            .collect()
    }

    /// The names of the governed files that were edited or deleted.
    pub fn drifted(&self, layout: &Layout) -> Vec<String> {
        let drifted = self.targets().filter(|(entry, target)| !entry.is_at(target, layout));
        drifted.map(|(_, target)| target.name()).collect()
    }
}

impl Entry {
    /// Whether `target` holds this entry's content.
    pub(super) fn is_at(&self, target: &Target, layout: &Layout) -> bool {
        target.hash(layout.root(), &self.sha256).as_ref() == Some(&self.sha256)
    }
}
