//! A git remote, as landing uses it. Nothing is ever forced.
//!
//! Commits are fetched by hash and into no ref, so a fetch that is killed leaves no lock, and the
//! person's `FETCH_HEAD` stays theirs.

use std::collections::BTreeMap;

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::text;

use crate::refs;

/// Words by which GitHub, GitLab, Gitea and Bitbucket refuse a push to a guarded branch.
const PROTECTION: [&str; 5] =
    ["protected", "rule violation", "pull request", "merge request", "not allowed to push"];

pub(super) struct Remote<'a> {
    pub git: &'a Git,
    pub name: &'a str,
}

impl Remote<'_> {
    /// The commit of each ref that matches one of `patterns`.
    pub async fn list(&self, patterns: &[String]) -> Result<BTreeMap<String, String>> {
        let args =
            ["ls-remote", "--", self.name].into_iter().chain(patterns.iter().map(String::as_str));
        let listed = self.git.clone().kept().text(&args.collect::<Vec<_>>()).await;
        let listed =
            listed.map_err(|error| error.hint(format!("Check `git fetch {}`.", self.name)))?;
        let refs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.map(|(commit, name)| (name.to_owned(), commit.to_owned())).collect())
    }

    /// The tips of those of `branches` that the remote has, each of them fetched.
    pub async fn tips(&self, branches: &[&str]) -> Result<BTreeMap<String, String>> {
        let names: Vec<String> = branches.iter().map(|branch| refs::head(branch)).collect();
        let mut tips = self.list(&names).await?;
        tips.retain(|name, _| names.contains(name));
        let mut wanted: Vec<&str> = tips.values().map(String::as_str).collect();
        let present = refs::present(self.git, wanted.iter().copied()).await?;
        wanted.retain(|commit| !present.contains(commit));
        self.fetch(&wanted).await?;
        Ok(tips)
    }

    /// Fetches commits, or full names of refs.
    pub async fn fetch(&self, wanted: &[&str]) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let quietly = [
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
        ];
        let args = [&["fetch"], &quietly[..], &["--", self.name], wanted].concat();
        self.git.clone().kept().text(&args).await.map(drop)
    }

    /// Pushes `COMMIT:REF`, or `:REF` to delete. The inner error is what git and the remote said.
    pub async fn push(&self, options: &[&str], refspecs: &[String]) -> Result<Result<(), String>> {
        let args = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"].into_iter();
        let args = args.chain(options.iter().copied()).chain(["--", self.name]);
        let args: Vec<String> = args.map(str::to_owned).chain(refspecs.iter().cloned()).collect();
        // A remote in a folder is written by git's own child, which must not be killed halfway.
        let git = self.git.clone();
        let exit =
            tokio::spawn(async move { git.run(&args, &[]).await }).await.map_err(Error::new)??;
        let said = format!("{}\n{}", String::from_utf8_lossy(&exit.stdout), exit.stderr);
        Ok(if exit.code == Some(0) { Ok(()) } else { Err(said) })
    }

    /// Explains a push to `branch` that failed although nobody had moved the branch.
    pub fn refusal(&self, branch: &str, said: &str) -> Error {
        let (name, words) = (self.name, text::line(said, 600));
        if PROTECTION.iter().any(|sign| said.to_lowercase().contains(sign)) {
            return Error::new(format!("{name} protects {branch}, and refused the push: {words}")).hint(
                "Land by pull request: set `via = \"pull-request\"` under [land] in .trycore/config.toml.",
            );
        }
        Error::new(format!("the push of {branch} to {name} failed: {words}"))
    }
}
