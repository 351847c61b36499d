//! What a worktree has checked out, and which refs its repository has.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{Worktree, reftable};

/// What the `HEAD` file names in a repository that keeps its refs in a reftable.
const REFTABLE_PLACEHOLDER: &str = "ref: refs/heads/.invalid";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Branch(String),
    Detached,
}

impl Worktree {
    /// What is checked out; none when `HEAD` is unreadable.
    pub fn head(&self) -> Option<Head> {
        let file = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let target = match file.trim_end() {
            REFTABLE_PLACEHOLDER => reftable::read(&self.git_dir)?.remove("HEAD")?,
            target => target.to_owned(),
        };
        let branch = target.strip_prefix("ref: refs/heads/");
        Some(branch.map_or(Head::Detached, |name| Head::Branch(name.to_owned())))
    }

    /// The branch that is checked out; none when `HEAD` is detached or unreadable.
    pub fn branch(&self) -> Option<String> {
        match self.head()? {
            Head::Branch(name) => Some(name),
            Head::Detached => None,
        }
    }

    /// Whether the repository has the ref with this full name, in whichever format it keeps refs.
    pub fn has_ref(&self, name: &str) -> bool {
        self.common_dir.join(name).is_file() || self.has_packed_ref(|packed| packed == name)
    }

    /// The hash that each ref points to, by full name, with this worktree's `HEAD` and its kin.
    /// None if some cannot be read.
    pub fn refs(&self) -> Option<BTreeMap<String, String>> {
        let mut refs = reftable::Refs::new();
        for name in ["HEAD", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "AUTO_MERGE"] {
            let text = fs::read_to_string(self.git_dir.join(name)).unwrap_or_default();
            let first = text.split(['\t', '\r', '\n']).next().filter(|first| !first.is_empty());
            refs.extend(first.map(|first| (name.to_owned(), first.to_owned())));
        }
        if self.common_dir.join("reftable").exists() {
            refs.extend(reftable::read(&self.common_dir)?);
            refs.extend(reftable::read(&self.git_dir)?);
        } else {
            let packed = fs::read(self.common_dir.join("packed-refs")).unwrap_or_default();
            let packed = String::from_utf8_lossy(&packed);
            let packed = packed.lines().filter_map(|line| line.split_once(" refs/"));
            refs.extend(packed.map(|(hash, name)| (format!("refs/{name}"), hash.to_owned())));
            add_loose(&self.common_dir.join("refs"), "refs", &mut refs)?;
        }
        let resolved = refs.iter().filter_map(|(name, target)| {
            let hash =
                target.strip_prefix("ref: ").map_or(Some(target), |other| refs.get(other))?;
            Some((name.clone(), hash.clone()))
        });
        Some(resolved.collect())
    }

    /// Whether a ref that has no file of its own is `wanted`.
    pub fn has_packed_ref(&self, wanted: impl Fn(&str) -> bool) -> bool {
        if let Some(refs) = reftable::read(&self.common_dir) {
            return refs.keys().any(|name| wanted(name));
        }
        let packed = fs::read(self.common_dir.join("packed-refs")).unwrap_or_default();
        let packed = String::from_utf8_lossy(&packed);
        packed.lines().filter_map(|line| line.split_once(' ')).any(|(_, name)| wanted(name))
    }
}

fn add_loose(folder: &Path, prefix: &str, refs: &mut reftable::Refs) -> Option<()> {
    for entry in fs::read_dir(folder).ok()? {
        let entry = entry.ok()?;
        let name = format!("{prefix}/{}", entry.file_name().to_string_lossy());
        if entry.file_type().ok()?.is_dir() {
            add_loose(&entry.path(), &name, refs)?;
        } else if !name.ends_with(".lock") {
            let target = fs::read(entry.path()).ok()?;
            refs.insert(name, String::from_utf8_lossy(&target).trim_end().to_owned());
        }
    }
    Some(())
}
