//! Git's settings as a command will find them, and the hooks that it would skip.

use std::path::Path;

use trycore_proto::repo::Worktree;

use super::{Git, Place};
use crate::action::Action;
use crate::args::Args;
use crate::git::{Config, Person, path_in};
use crate::text::Text;

/// Git takes any prefix that tells it from `--no-verbose`.
pub const NO_VERIFY: &str = "--no-verify --no-verif --no-veri";
const SETTING_FLAGS: &str = "--local --global --worktree --add --append --replace-all --bool";

impl Git<'_, '_> {
    pub(super) fn config(&self) -> Config {
        let repo = match self.place() {
            Place::Repo(repo) => Some(repo),
            _ => None,
        };
        self.config_with(repo.as_ref(), &self.changed_settings(repo.as_ref()))
    }

    fn config_with(&self, repo: Option<&Worktree>, settings: &[&str]) -> Config {
        let path = |name| self.variable(name).map(Path::new);
        let person = Person {
            home: self.process.context.home,
            config_home: path("XDG_CONFIG_HOME"),
            global: path("GIT_CONFIG_GLOBAL"),
        };
        Config::of(person, repo, settings)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.process.state.variable(name)?.known().filter(|value| !value.is_empty())
    }

    /// By earlier commands of the call, and by `-c`.
    fn changed_settings(&self, repo: Option<&Worktree>) -> Vec<&str> {
        let earlier = self.process.state.disk.git_settings.iter();
        let here = earlier.filter(|(of, _)| repo.is_some_and(|repo| repo.common_dir == *of));
        here.map(|(_, setting)| setting.as_str()).chain(self.settings.iter().copied()).collect()
    }

    /// Notes what `command` sets, for the commands that follow it in the call.
    pub(super) fn note_settings(&mut self, command: &str, words: &[Text]) {
        let naming = match command {
            "checkout" | "worktree" => "-b -B",
            "switch" => "-c -C --create --force-create",
            "branch" => "-u --set-upstream-to",
            "config" => "-f --file --type",
            _ => return,
        };
        let args = Args::parse(words, naming);
        match (command, args.value(naming), &args.operands[..]) {
            ("config", None, ["set", key, value] | [key, value])
                if key.contains('.') && args.has_only(SETTING_FLAGS) =>
            {
                self.set(format!("{key}={value}"));
            }
            ("config", ..) => {}
            _ if args.has("--no-track") => {}
            ("branch", Some(upstream), []) => {
                if let Some(branch) = self.head().and_then(|head| head.branch().cloned()) {
                    self.track(&branch, upstream);
                }
            }
            ("branch", Some(upstream), &[branch])
            | ("branch", None, &[branch, upstream])
            | ("checkout" | "switch", Some(branch), &[upstream])
            | ("worktree", Some(branch), &["add", _, upstream]) => self.track(branch, upstream),
            _ => {}
        }
    }

    fn track(&mut self, branch: &str, upstream: &str) {
        let Some((remote, name)) = upstream.split_once('/') else { return };
        if remote == "origin" || self.config().last(&format!("remote.{remote}.url")).is_some() {
            self.set(format!("branch.{branch}.remote={remote}"));
            self.set(format!("branch.{branch}.merge=refs/heads/{name}"));
        }
    }

    fn set(&mut self, setting: String) {
        if let Place::Repo(repo) = self.place() {
            self.process.state.disk_mut().git_settings.push((repo.common_dir, setting));
        }
    }

    /// Notes one of `hooks` that the repository has, if an option, a setting or the variable of a
    /// hook manager keeps it from running.
    pub(super) fn note_skipped(&mut self, hooks: &'static str, by_option: bool) {
        let earlier = self.process.state.disk.git_settings.iter().map(|(_, it)| it.as_str());
        let mut settings = earlier.chain(self.settings.iter().copied());
        let is_skipped = by_option
            || settings.any(|setting| setting.to_lowercase().starts_with("core.hookspath="))
            || ["HUSKY", "LEFTHOOK"].into_iter().any(|name| self.variable(name) == Some("0"))
            || self.variable("SKIP").is_some();
        let Some(Place::Repo(repo)) = is_skipped.then(|| self.place()) else { return };
        let folder = match self.config_with(Some(&repo), &[]).last("core.hooksPath") {
            Some(folder) => path_in(folder, &repo.root, self.process.context.home),
            None => repo.common_dir.join("hooks"),
        };
        if let Some(hook) = hooks.split(' ').find(|hook| folder.join(hook).is_file()) {
            self.process.act(Action::SkipHook(hook));
        }
    }
}
