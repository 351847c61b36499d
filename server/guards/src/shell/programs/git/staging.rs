//! The secrets that `git add` and `git commit` may put in a commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Git;
use crate::action::{Action, Change};
use crate::args::Args;
use crate::git::is_ignored;
use crate::paths;
use crate::secrets::may_be_secret;
use crate::text::{Text, fits};

impl Git<'_, '_> {
    pub(super) fn stage_secrets(&mut self, words: &[Text]) {
        let args = Args::parse(words, "--chmod --pathspec-from-file");
        if args.has("-n --dry-run -u --update") {
            return;
        }
        let (is_forced, root) = (args.has("-f --force"), self.process.context.root);
        let top = if self.dir.starts_with(root) { root } else { self.dir.as_path() };
        let (mut places, mut excluded) = (Vec::new(), Vec::new());
        for operand in &args.operands {
            match [":!", ":^", ":(exclude)"].iter().find_map(|magic| operand.strip_prefix(magic)) {
                Some(pattern) => excluded.push(pattern),
                None => places.push(match operand.strip_prefix(":/") {
                    Some(from_top) => paths::join(top, from_top),
                    None => paths::join(&self.dir, operand),
                }),
            }
        }
        if places.is_empty() && (args.has("-A --all") || !excluded.is_empty()) {
            places.push(top.to_owned());
        }
        let found: BTreeSet<PathBuf> =
            places.iter().flat_map(|place| self.secrets_in(place, is_forced)).collect();
        for path in found {
            let name = path.strip_prefix(&self.dir).unwrap_or(&path).to_string_lossy();
            let is_excluded = excluded.iter().any(|pattern| fits(pattern, &['*'], &name));
            if !is_excluded && (is_forced || !self.will_be_ignored(&path)) {
                self.process.act(Action::Stage { path, if_staged: false });
            }
        }
    }

    pub(super) fn commit_secrets(&mut self, args: &Args) {
        let (root, known) = (self.process.context.root, &self.process.state.disk.uncommitted);
        let named = args.operands.iter().map(|file| (paths::join(&self.dir, file), false));
        let mut found = Vec::from_iter(named.filter(|(path, _)| may_be_secret(path)));
        if args.operands.is_empty() && self.dir.starts_with(root) {
            // What is ignored was hardly staged, unless it was seen to be.
            let may_be_staged =
                |path: &PathBuf| known.paths.contains(path) || !self.will_be_ignored(path);
            let all = BTreeSet::from_iter(self.secrets_in(root, false));
            found.extend(all.into_iter().filter(may_be_staged).map(|path| (path, true)));
        }
        for (path, if_staged) in found {
            self.process.act(Action::Stage { path, if_staged });
        }
    }

    /// `place` itself, those below it that are known or that this call writes, and, unless the known
    /// ones are all, those directly in it.
    fn secrets_in(&self, place: &Path, is_forced: bool) -> Vec<PathBuf> {
        if may_be_secret(place) {
            return vec![place.to_owned()];
        }
        let known = &self.process.state.disk.uncommitted;
        let is_below = |path: &Path| path.ancestors().any(|above| paths::may_name(place, above));
        let mut found = known.paths.clone();
        found.retain(|path| is_below(path) && path.exists());
        if is_forced || !known.is_current {
            let entries = fs::read_dir(place).into_iter().flatten().flatten();
            found.extend(entries.map(|entry| entry.path()).filter(|path| may_be_secret(path)));
        }
        for edit in self.process.edits().filter(|edit| may_be_secret(&edit.path)) {
            found.retain(|path| *path != edit.path);
            if edit.change != Change::Delete && is_below(&edit.path) {
                found.push(edit.path.clone());
            }
        }
        found
    }

    fn will_be_ignored(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut lists = self.process.edits().filter(|edit| edit.path.ends_with(".gitignore"));
        let names_it = |line: &str| fits(line.trim_start_matches('/'), &['*'], &name);
        lists.any(|list| list.after("").lines().any(names_it))
            || is_ignored(path, self.process.context)
    }
}
