//! The git commands that overwrite or remove what is not committed, and those that save it first.

use std::path::PathBuf;

use trycore_proto::repo::Worktree;

use super::{Git, Place};
use crate::action::Change;
use crate::args::{Args, among};
use crate::earlier::{Event, Saving};
use crate::git::{is_ignored, repo};
use crate::hazard::{Clean, Discard, Hazard, Reach, Sweep};
use crate::paths;
use crate::scope::Scope;
use crate::text::{Text, is_known};

/// With more paths than this, each is not looked into or remembered.
const MOST_PATHS: usize = 16;

impl Git<'_, '_> {
    pub(super) fn discard(&mut self, discard: impl FnOnce(&Self, &Worktree) -> Discard) {
        self.discard_as(false, discard);
    }

    fn discard_as(&mut self, sweeping: bool, discard: impl FnOnce(&Self, &Worktree) -> Discard) {
        let hazard = match self.place() {
            Place::Repo(repo) => match discard(self, &repo) {
                Discard::Overwrite { .. } | Discard::Clean(_) if self.works_outside(&repo) => {
                    Hazard::GitSomewhere
                }
                discard => Hazard::Git(repo, discard),
            },
            Place::Unknown => Hazard::GitSomewhere,
            Place::Outside => Hazard::GitNowhere,
        };
        self.process.endanger_as(sweeping, hazard);
    }

    /// Whether the command takes some other folder for the repository's worktree.
    fn works_outside(&self, repo: &Worktree) -> bool {
        let work_tree = self.work_tree.as_ref().or(self.git_dir.as_ref().map(|_| &self.dir));
        work_tree.is_some_and(|folder| paths::real(folder) != repo.root)
    }

    /// No paths stand for the whole worktree.
    pub(super) fn overwrite(&mut self, paths: &[&str], reach: Reach, source: Option<&str>) {
        self.discard(|git, repo| git.overwriting(repo, paths, reach, source));
    }

    fn overwriting(
        &self,
        repo: &Worktree,
        paths: &[&str],
        reach: Reach,
        source: Option<&str>,
    ) -> Discard {
        let source = source.map(|source| self.revision(repo, source).base);
        Discard::Overwrite { paths: self.pathspecs(paths, ":/"), reach, source }
    }

    /// Exclusions are left out, and other magic stands for everything.
    fn pathspecs(&self, words: &[&str], default: &str) -> Vec<PathBuf> {
        let is_canonical = self.dir == self.process.context.root;
        let dir = if is_canonical { self.dir.clone() } else { paths::real(&self.dir) };
        let path = |word: &str| match word.starts_with(':') {
            true => dir.ancestors().last().unwrap_or(&dir).to_owned(),
            false => paths::join(&dir, word),
        };
        let excludes = |word: &str| [":!", ":^", ":(exclude"].iter().any(|it| word.starts_with(it));
        let paths = Vec::from_iter(words.iter().filter(|it| !excludes(it)).map(|it| path(it)));
        if paths.is_empty() { vec![path(default)] } else { paths }
    }

    /// The pathspecs for an event. None, or too many, stand for the whole worktree.
    fn remembered(&self, words: &[&str]) -> Vec<PathBuf> {
        if words.len() > MOST_PATHS { vec![paths::unknown()] } else { self.pathspecs(words, ":/") }
    }

    /// `git checkout [REVISION] [--] PATH…`.
    pub(super) fn check_out_paths(&mut self, args: &Args) {
        let (source, paths) = match (args.before_dashes, args.operands.as_slice()) {
            (Some(1..), [source, paths @ ..]) => (Some(*source), paths),
            (None, all @ [either, _, ..]) if !is_known(either) => (Some(*either), all),
            (None, [source, paths @ ..]) if is_known(source) && !self.names_path(source) => {
                (Some(*source), paths)
            }
            (_, paths) => (None, paths),
        };
        self.overwrite(paths, if source.is_some() { Reach::All } else { Reach::Unstaged }, source);
    }

    pub(super) fn restore(&mut self, words: &[Text]) {
        let valued = "-s --source --conflict --pathspec-from-file";
        let args = Args::abbreviating(words, valued, "--staged --worktree --recurse-submodules");
        let (staged, source) = (args.has("-S --staged"), args.value("-s --source"));
        if staged && !args.has("-W --worktree") {
            return self.process.record(Event::Unstaged);
        }
        let source = source.or(staged.then_some("HEAD"));
        let reach = if source.is_some() { Reach::All } else { Reach::Unstaged };
        self.overwrite(&args.operands, reach, source);
        self.recurse(&args);
    }

    pub(super) fn reset(&mut self, words: &[Text]) {
        let flags = "--hard --merge --keep --soft --mixed --patch --recurse-submodules";
        let args = Args::abbreviating(words, "--pathspec-from-file", flags);
        let target = args.operands.first().copied();
        let source = Some(target.unwrap_or("HEAD"));
        if args.has("--hard") {
            self.discard_as(true, |git, repo| git.overwriting(repo, &[], Reach::All, source));
            self.recurse(&args);
        } else if args.has("--merge") {
            self.overwrite(&[], Reach::Staged, None);
        } else if !args.has("--soft") {
            self.process.record(Event::Unstaged);
        }
        let Some(target) = target.filter(|target| !among(target, "HEAD @")) else { return };
        if args.has("--hard --merge --keep") {
            self.move_current(target);
        } else if args.operands.len() == 1
            && args.before_dashes != Some(0)
            && !self.names_path(target)
            && let Place::Repo(repo) = self.place()
        {
            // The commits go, but what they changed stays in the worktree.
            let (current, tip) = (self.current_ref(&repo), self.revision(&repo, target));
            self.process.record(Event::Set(current, tip));
            self.process.record(Event::Unsettled { root: repo.root });
        }
    }

    pub(super) fn recurse(&mut self, args: &Args) {
        if args.has("--recurse-submodules") {
            self.discard(|_, _| Discard::Submodules);
        }
    }

    pub(super) fn submodule(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, "", "--force");
        if args.has("-f --force")
            && args.operands.first().is_some_and(|it| among(it, "update deinit"))
        {
            self.discard(|_, _| Discard::Submodules);
        }
    }

    /// `--abort` and `--skip`, for an operation that an earlier call left unfinished.
    pub(super) fn abandon(&mut self, args: &Args, reach: Reach) {
        let is_unfinished = || match self.place() {
            Place::Repo(repo) => repo::is_in_operation(&repo),
            place => matches!(place, Place::Unknown),
        };
        if args.has("--abort --skip") && is_unfinished() {
            self.overwrite(&[], reach, None);
        }
    }

    pub(super) fn plumbing(&mut self, name: &str, words: &[Text]) {
        let args = Args::abbreviating(words, "--prefix", "--force --reset");
        if name == "read-tree" && args.has("--reset") && args.has("-u") {
            self.overwrite(&[], Reach::All, args.operands.last().copied());
        } else if name == "read-tree" {
            self.process.record(Event::Unstaged);
            self.process.record(Event::Unindexed(paths::unknown()));
        } else if args.has("-f --force") && !args.has("--prefix") {
            self.overwrite(&args.operands, Reach::Unstaged, None);
        }
    }

    pub(super) fn clean(&mut self, words: &[Text]) {
        let flags = "--force --dry-run --no-dry-run --interactive";
        let args = Args::abbreviating(words, "-e --exclude", flags);
        let force = args.count("-f --force");
        let needs_no_force = || {
            self.config().last("clean.requireForce").is_some_and(|it| among(it, "false no off 0"))
        };
        if args.is_dry_run() || force == 0 && !args.has("-i --interactive") && !needs_no_force() {
            return;
        }
        let sweep = match (args.has("-X"), args.has("-x")) {
            (true, _) => Sweep::Ignored,
            (_, true) => Sweep::Both,
            _ => Sweep::Untracked,
        };
        let ignored = |path: &&str| {
            is_ignored(&paths::real_parent(&paths::join(&self.dir, path)), self.process.context)
        };
        let names_ignored =
            (1..=MOST_PATHS).contains(&args.operands.len()) && args.operands.iter().all(ignored);
        let sweeping = force > 0 && args.has("-d -x") && sweep != Sweep::Ignored && !names_ignored;
        let clean = Clean {
            paths: self.pathspecs(&args.operands, "."),
            sweep,
            excludes: args.values("-e --exclude").map(String::from).collect(),
            shallow_in: (!args.has("-d") && args.operands.is_empty())
                .then(|| paths::real(&self.dir)),
            checkouts: force > 1,
        };
        self.discard_as(sweeping, |_, _| Discard::Clean(clean));
    }

    /// `git rm` and `git mv`.
    pub(super) fn remove(&mut self, name: &str, words: &[Text]) {
        let flags = "--force --cached --dry-run --no-dry-run";
        let args = Args::abbreviating(words, "--pathspec-from-file", flags);
        if args.is_dry_run() {
            return;
        }
        if args.has("--cached") {
            let paths = self.remembered(&args.operands);
            return paths.into_iter().for_each(|path| self.process.record(Event::Unindexed(path)));
        }
        let (sources, target) = match args.operands.split_last() {
            Some((target, sources)) if name == "mv" => {
                (sources, Some(paths::join(&self.dir, target)))
            }
            _ => (args.operands.as_slice(), None),
        };
        if target.is_none() && args.has("-f --force") {
            self.overwrite(sources, Reach::All, None);
        }
        for source in
            sources.iter().map(|source| paths::join(&self.dir, source)).collect::<Vec<_>>()
        {
            self.process.edit(&Text::from(&*source), Change::Delete);
            if let Some(target) = &target {
                let name = source.file_name().filter(|_| target.is_dir());
                let to = name.map_or_else(|| target.clone(), |name| target.join(name));
                self.process.earlier().record_move(&source, &to);
                self.process.record(Event::Added(to));
            }
        }
    }

    pub(super) fn add(&mut self, words: &[Text]) {
        let args = Args::parse(words, "--chmod --pathspec-from-file");
        let is_whole = args.has_only("-A --all -f --force -v --verbose");
        if args.has("-n --dry-run") {
            return;
        }
        let paths = if is_whole { self.remembered(&args.operands) } else { vec![paths::unknown()] };
        paths.into_iter().for_each(|path| self.process.record(Event::Added(path)));
    }

    /// What a commit with these arguments puts out of harm's way.
    pub(super) fn note_commit(&mut self, repo: &Worktree, args: &Args) {
        let untracked = self.process.state.disk.earlier.added().any(|it| repo.root.starts_with(it));
        if args.operands.is_empty() && (untracked || args.has("-a --all")) {
            let root = repo.root.clone();
            let scope = if untracked { Scope::Untracked } else { Scope::Tracked };
            self.process.record(Event::Saved { root, scope, by: Saving::Commit });
        }
    }

    pub(super) fn stash(&mut self, words: &[Text]) {
        let flags = "--include-untracked --all --quiet";
        let args = Args::abbreviating(words, "-m --message --pathspec-from-file", flags);
        match args.operands.as_slice() {
            ["clear"] => self.discard(|_, _| Discard::Stashes(None)),
            ["drop", which @ ..] => {
                let number =
                    |name: &&str| name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
                self.discard(|_, _| Discard::Stashes(which.first().map_or(Some(0), number)));
                self.process.record(Event::Restacked);
            }
            ["pop", which @ ..] => self.unstash(which),
            ["branch", name, which @ ..] => {
                self.create_and_enter(name, false);
                self.unstash(which);
            }
            ["list" | "show" | "create" | "store" | "apply", ..] => {}
            operands => {
                let Place::Repo(Worktree { root, .. }) = self.place() else { return };
                let scope = match (args.has("-a --all"), args.has("-u --include-untracked")) {
                    (true, _) => Scope::Ignored,
                    (_, true) => Scope::Untracked,
                    _ => Scope::Tracked,
                };
                let named: &[&str] = match operands {
                    ["save", ..] => &[],
                    ["push", named @ ..] | named => named,
                };
                if named.is_empty()
                    && args.has_only("-m --message -u --include-untracked -a --all -q --quiet")
                {
                    return self.process.record(Event::Saved { root, scope, by: Saving::Stash });
                }
                for path in self.remembered(named) {
                    self.process.record(Event::Stashed { root: root.clone(), path, scope });
                }
                self.process.record(Event::Restacked);
            }
        }
    }

    fn unstash(&mut self, which: &[&str]) {
        let Place::Repo(Worktree { root, .. }) = self.place() else { return };
        let is_latest = which.iter().all(|name| among(name, "0 stash@{0}"));
        if is_latest && self.process.earlier().take_stash(&root) {
            self.process.record(Event::Unstaged);
        } else {
            self.process.record(Event::Unsettled { root });
        }
        self.process.record(Event::Restacked);
    }
}
