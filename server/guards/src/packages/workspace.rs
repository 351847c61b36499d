//! The members of a workspace, and those that a package manager's options select.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Ecosystem;
use crate::paths;
use crate::text::fits;

/// No more folders than this are looked at for one pattern.
const MOST_FOLDERS: usize = 2_000;

pub struct Member {
    /// Canonical.
    pub name: String,
    pub manifest: String,
    folder: PathBuf,
}

impl Ecosystem {
    /// Those of the nearest workspace at or above `dir`, and not above `root`.
    pub fn members(self, dir: &Path, root: &Path) -> Vec<Member> {
        let above = dir.ancestors().take_while(|folder| folder.starts_with(root));
        let mut listed = above.map(|top| (top, self.member_patterns(top)));
        let Some((top, patterns)) = listed.find(|(_, patterns)| !patterns.is_empty()) else {
            return Vec::new();
        };
        let folders = patterns.iter().flat_map(|pattern| folders_named(top, pattern));
        folders.filter_map(|folder| self.member_in(folder)).collect()
    }

    fn member_patterns(self, top: &Path) -> Vec<String> {
        let manifest = self.parse(&paths::read(&top.join(self.manifest())).unwrap_or_default());
        let list = match self {
            Ecosystem::Npm if manifest["workspaces"].is_object() => {
                &manifest["workspaces"]["packages"]
            }
            Ecosystem::Npm => &manifest["workspaces"],
            Ecosystem::Cargo => &manifest["workspace"]["members"],
            Ecosystem::Python => &manifest["tool"]["uv"]["workspace"]["members"],
        };
        let listed = list.as_array().into_iter().flatten().filter_map(Value::as_str);
        let by_pnpm =
            paths::read(&top.join("pnpm-workspace.yaml")).filter(|_| self == Ecosystem::Npm);
        listed.chain(pnpm_packages(&by_pnpm.unwrap_or_default())).map(String::from).collect()
    }

    fn member_in(self, folder: PathBuf) -> Option<Member> {
        let manifest = paths::read(&folder.join(self.manifest()))?;
        let parsed = self.parse(&manifest);
        let owners = [&parsed["package"], &parsed["project"], &parsed];
        let name = owners.into_iter().find_map(|owner| owner["name"].as_str()).unwrap_or_default();
        Some(Member { name: self.canonical(name), manifest, folder })
    }

    fn parse(self, manifest: &str) -> Value {
        match self {
            Ecosystem::Npm => serde_json::from_str(manifest).unwrap_or_default(),
            Ecosystem::Cargo | Ecosystem::Python => toml::from_str(manifest).unwrap_or_default(),
        }
    }
}

impl Member {
    /// `selector` is a name, a folder as seen from `dir`, or a pattern of either. One that follows
    /// dependencies or excludes is taken to select all.
    pub fn is_selected(&self, selector: &str, ecosystem: Ecosystem, dir: &Path) -> bool {
        let selector = selector.trim_matches(['{', '}']);
        let (name, folder) = (ecosystem.canonical(selector), paths::join(dir, selector));
        selector.starts_with('!')
            || selector.contains("...")
            || fits(&name, &['*'], &self.name)
            || self.name.rsplit('/').next() == Some(name.as_str())
            || self.folder.ancestors().any(|above| paths::may_name(&folder, above))
    }
}

/// The list under `packages:`, in either of YAML's styles.
fn pnpm_packages(yaml: &str) -> Vec<&str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let inline = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let below = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = inline.into_iter().chain(below).filter_map(|line| line.split('#').next());
    let items = items.flat_map(|line| line.split(','));
    let items = items.map(|item| item.trim_matches([' ', '\t', '-', '[', ']', '"', '\'']));
    items.filter(|item| !item.is_empty()).collect()
}

/// `**` is taken as one level or two.
fn folders_named(top: &Path, pattern: &str) -> Vec<PathBuf> {
    let children = |folders: &[PathBuf], pattern: &str| -> Vec<PathBuf> {
        let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).into_iter().flatten());
        let is_named = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            name != "node_modules" && paths::may_name(pattern.as_ref(), name.as_ref())
        };
        entries.flatten().take(MOST_FOLDERS).filter(is_named).map(|entry| entry.path()).collect()
    };
    pattern.split('/').fold(vec![top.to_owned()], |folders, part| match part {
        "**" => {
            let below = children(&folders, "*");
            [children(&below, "*"), below].concat()
        }
        _ if part.contains('*') => children(&folders, part),
        _ => folders.iter().map(|folder| paths::join(folder, part)).collect(),
    })
}
