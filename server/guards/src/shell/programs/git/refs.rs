//! The git commands that move or delete refs, and with them perhaps the last way to a commit.

use trycore_proto::repo::Worktree;

use super::{Git, Place};
use crate::action::Head;
use crate::args::{Args, among};
use crate::earlier::{Event, Ref, Tip};
use crate::git::repo::has_committed_in_rebase;
use crate::git::split_revision;
use crate::hazard::{Discard, Hazard, Reach};
use crate::text::{Text, is_known};

/// No revision that a person writes is longer.
const LONGEST_REVISION: usize = 1024;

pub fn branch_ref(name: &str) -> String {
    format!("refs/heads/{name}")
}

fn in_repo(repo: &Worktree, name: String) -> Ref {
    let dir = if name == "HEAD" { &repo.git_dir } else { &repo.common_dir };
    Ref { dir: dir.clone(), name }
}

fn moved_with(repo: &Worktree, head: &Head) -> Ref {
    in_repo(repo, head.branch().map_or("HEAD".to_owned(), |name| branch_ref(name)))
}

impl Git<'_, '_> {
    /// The ref that a commit would move.
    pub(super) fn current_ref(&self, repo: &Worktree) -> Ref {
        moved_with(repo, &self.head_in(repo))
    }

    /// What `written` stands for by now.
    pub(super) fn revision(&self, repo: &Worktree, written: &str) -> Tip {
        let disk = &self.process.state.disk;
        let (name, steps) = split_revision(written);
        let set = |name: String| disk.earlier.tip(&in_repo(repo, name)).cloned();
        let tip = match name {
            "HEAD" | "@" => {
                let current = self.current_ref(repo).name;
                let has_moved = disk.heads.contains_key(&repo.git_dir);
                set(current.clone()).unwrap_or(Tip::at(if has_moved { &current } else { "HEAD" }))
            }
            "@{u}" | "@{upstream}" => Tip::at(self.upstream(repo).as_deref().unwrap_or(name)),
            _ => [format!("refs/tags/{name}"), branch_ref(name), name.to_owned()]
                .into_iter()
                .find_map(set)
                .unwrap_or(Tip::at(name)),
        };
        let is_beyond_us = tip.grown.is_some() && !steps.is_empty();
        if is_beyond_us || tip.base.len() + steps.len() > LONGEST_REVISION {
            return Tip::unknown();
        }
        Tip { base: tip.base + steps, ..tip }
    }

    fn upstream(&self, repo: &Worktree) -> Option<String> {
        let (config, head) = (self.config(), self.head_in(repo));
        let setting = |key: &str| config.last(&format!("branch.{}.{key}", &**head.branch()?));
        let branch = setting("merge")?.trim_start_matches("refs/heads/");
        Some(format!("refs/remotes/{}/{branch}", setting("remote")?))
    }

    /// Notes a new commit on what is checked out.
    pub(super) fn grow(&mut self, repo: &Worktree, head: &Head) {
        self.process.earlier().record_commit(moved_with(repo, head));
    }

    /// Points a ref at `target`. Without force, git leaves one that exists alone.
    pub(super) fn set_ref(&mut self, name: String, target: &str, forced: bool) {
        let repo = match self.place() {
            Place::Repo(repo) => repo,
            Place::Unknown if forced => return self.process.endanger(Hazard::GitSomewhere),
            _ => return,
        };
        let (name, tip) = (in_repo(&repo, name), self.revision(&repo, target));
        let may_exist = !is_known(&name.name)
            || name.name == "HEAD"
            || self.process.state.disk.earlier.tip(&name).is_some()
            || repo.has_ref(&name.name);
        if forced && may_exist && tip != self.revision(&repo, &name.name) {
            let discard =
                Discard::Refs { names: vec![name.name.clone()], to: Some(tip.base.clone()) };
            self.process.endanger(Hazard::Git(repo, discard));
        }
        if forced || !may_exist || !is_known(&name.name) {
            self.process.record(Event::Set(name, tip));
        }
    }

    pub(super) fn move_current(&mut self, target: &str) {
        let name = match self.place() {
            Place::Repo(repo) => self.current_ref(&repo).name,
            _ => "HEAD".to_owned(),
        };
        self.set_ref(name, target, true);
    }

    pub(super) fn detach_at(&mut self, repo: &Worktree, target: &str) {
        if self.head_in(repo) == Head::Detached {
            return self.move_current(target);
        }
        let tip = self.revision(repo, target);
        self.process.record(Event::Set(in_repo(repo, "HEAD".to_owned()), tip));
    }

    /// Without force, git deletes only what is merged.
    pub(super) fn delete_refs(&mut self, names: Vec<String>, forced: bool) {
        if forced && !names.is_empty() {
            self.discard(|_, _| Discard::Refs { names: names.clone(), to: None });
        }
        if let Place::Repo(repo) = self.place() {
            names
                .into_iter()
                .for_each(|it| self.process.record(Event::Dropped(in_repo(&repo, it))));
        }
    }

    /// A remote's branch is taken to be as it was last fetched. Of its other refs nothing is known.
    pub(super) fn delete_on_remote(
        &mut self,
        remote: Option<&str>,
        refspecs: &[String],
        args: &Args,
    ) {
        let any = Text::unknown();
        let deleted = refspecs.iter().filter_map(|refspec| match refspec.strip_prefix(':') {
            _ if args.has("--prune") => Some(&*any),
            None => args.has("-d --delete").then_some(refspec.as_str()),
            name => name.filter(|name| !name.is_empty()),
        });
        for name in deleted {
            let (remote, name) = (remote.unwrap_or(&any), name.trim_start_matches("refs/heads/"));
            let is_tag =
                matches!(self.place(), Place::Repo(it) if it.has_ref(&format!("refs/tags/{name}")));
            if is_tag || name.starts_with("refs/") || remote.contains([':', '/']) {
                self.process.endanger(Hazard::RemoteRefs);
            } else {
                self.delete_refs(vec![format!("refs/remotes/{remote}/{name}")], true);
            }
            if self.process.is_spent() {
                return;
            }
        }
    }

    /// What `git branch` does to refs.
    pub(super) fn change_branches(&mut self, args: &Args) {
        let head = self.head();
        let current = head.as_ref().and_then(Head::branch).map(|name| &**name);
        let forced = args.has("-f --force -D -M -C");
        match args.operands.as_slice() {
            _ if args.has("-r --remotes -a --all -l --list") => {}
            names if args.has("-d -D --delete") => {
                // Git refuses to delete the branch that is checked out.
                let names = names.iter().filter(|name| !is_known(name) || Some(**name) != current);
                self.delete_refs(names.map(|name| branch_ref(name)).collect(), forced);
            }
            [old @ .., new] if args.has("-m -M --move -c -C --copy") => {
                let Some(old) = old.first().copied().or(current).filter(|old| old != new) else {
                    return;
                };
                self.set_ref(branch_ref(new), &branch_ref(old), forced);
                if args.has("-m -M --move") {
                    self.delete_refs(vec![branch_ref(old)], false);
                }
            }
            [name, start @ ..] if args.has_only("-f --force -t --track --no-track -q --quiet") => {
                self.set_ref(branch_ref(name), start.first().unwrap_or(&"HEAD"), forced);
            }
            _ => {}
        }
    }

    pub(super) fn tag(&mut self, words: &[Text]) {
        let valued = "-m --message -F --file -u --local-user";
        let args = Args::abbreviating(words, valued, "--delete --force --annotate --sign");
        let full = |name: &&str| format!("refs/tags/{name}");
        match args.operands.as_slice() {
            names if args.has("-d --delete") => {
                self.delete_refs(names.iter().map(full).collect(), true)
            }
            [name, start @ ..]
                if args.has_only(&format!("{valued} -f --force -a --annotate -s --sign")) =>
            {
                self.set_ref(full(name), start.first().unwrap_or(&"HEAD"), args.has("-f --force"));
            }
            _ => {}
        }
    }

    pub(super) fn update_ref(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, "-m", "--stdin");
        self.write_refs(args.operands.first().copied());
        match (args.operands.as_slice(), self.place()) {
            _ if args.has("--stdin") => self.process.endanger(Hazard::GitSomewhere),
            (["HEAD", ..], Place::Repo(repo)) if args.has("-d") => {
                self.delete_refs(vec![self.current_ref(&repo).name], true);
            }
            (["refs/stash", ..], _) if args.has("-d") => {
                self.discard(|_, _| Discard::Stashes(None))
            }
            ([name, ..], _) if args.has("-d") => self.delete_refs(vec![name.to_string()], true),
            (["HEAD", target, ..], _) => self.move_current(target),
            ([name, target, ..], _) => self.set_ref(name.to_string(), target, true),
            _ => {}
        }
    }

    /// Apart from these, a rebase keeps a copy of each commit.
    pub(super) fn drop_in_rebase(&mut self, args: &Args) {
        if let Some(onto) = args.value("--onto") {
            self.discard(|git, repo| Discard::Skipped {
                branch: git.current_ref(repo).name,
                upstream: git.revision(repo, args.operands.first().unwrap_or(&"@{u}")).base,
                onto: git.revision(repo, onto).base,
            });
        } else if args.has("--abort")
            && matches!(self.place(), Place::Repo(repo) if has_committed_in_rebase(&repo))
        {
            self.delete_refs(vec!["HEAD".to_owned()], true);
        }
    }

    /// A forced refspec can overwrite a local branch.
    pub(super) fn fetch(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, "", "--force");
        let forced =
            args.operands.iter().skip(1).filter(|it| it.starts_with('+') || args.has("-f --force"));
        let names = forced.filter_map(|refspec| match refspec.split_once(':')?.1 {
            name if name.starts_with("refs/remotes/") => None,
            name if name.starts_with("refs/") => Some(name.replace('*', &Text::unknown())),
            name => Some(branch_ref(name)),
        });
        self.delete_refs(names.collect(), true);
    }

    /// `merge`, `cherry-pick`, `revert` and `am`.
    pub(super) fn combine(&mut self, name: &str, words: &[Text]) {
        let valued = "-m --message -F --file -s --strategy -X --strategy-option";
        let args = Args::abbreviating(words, valued, "--abort --skip --squash --no-commit");
        self.abandon(&args, Reach::Staged);
        if name == "merge"
            && !args.has("--squash --no-commit")
            && let ([merged], Place::Repo(repo)) = (args.operands.as_slice(), self.place())
        {
            let merged = self.revision(&repo, merged);
            self.grow(&repo, &self.head_in(&repo));
            self.process.record(Event::Merged(merged));
        }
    }

    /// `reflog`, `gc` and `prune`, where they do not wait as long as git does by itself.
    pub(super) fn expire(&mut self, name: &str, words: &[Text]) {
        let flags = "--dry-run --no-dry-run --expire --expire-unreachable --prune";
        let args = Args::abbreviating(words, "", flags);
        let is_hurried = match name {
            "gc" => args.values("--prune").any(|time| !among(time, "never false")),
            _ => {
                args.has("--expire --expire-unreachable") && args.value("--expire") != Some("never")
            }
        };
        match (name, args.operands.first().copied()) {
            _ if args.is_dry_run() => {}
            ("reflog", Some("delete" | "drop")) => self.discard(|_, _| Discard::Reflogs),
            ("reflog", Some("expire")) if is_hurried => self.discard(|_, _| Discard::Reflogs),
            ("gc", _) if is_hurried => self.discard(|_, _| Discard::Unreachable),
            ("prune", _) => self.discard(|_, _| Discard::Unreachable),
            _ => {}
        }
    }

    pub(super) fn rewrite(&mut self, words: &[Text]) {
        if !Args::parse(words, "").has("--analyze --dry-run --version") {
            self.process.endanger(Hazard::Rewrite);
        }
    }
}
