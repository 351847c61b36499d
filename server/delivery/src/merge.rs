//! Merges and commits that are made in git's object store, with no checkout and no index.

use tokio::sync::OnceCell;
use trycore_base::error::{Error, Result};
use trycore_base::git::Git;

use crate::refs;

/// Who commits where git knows no name.
const STAND_IN: [&str; 2] = ["user.name=trycore", "user.email=trycore@localhost"];
/// Makes a commit's hash depend on its tree and parents alone.
const TIMELESS: [(&str, &str); 3] =
    [("NAME", "trycore"), ("EMAIL", "trycore@localhost"), ("DATE", "@4102444800 +0000")];
/// How many commits are tried as the one that squashed some work.
const SQUASH_CANDIDATES: usize = 32;
const USAGE_ERROR: i32 = 129;

pub struct Merger {
    git: Git,
    author: OnceCell<Git>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merged {
    /// The tree.
    Clean(String),
    /// The paths.
    Conflict(Vec<String>),
    /// The two share no history that this clone has.
    Unrelated,
}

/// Some work, and the commit by which it landed.
#[derive(Clone, Debug)]
pub struct Landing {
    pub work: String,
    pub commit: String,
}

impl Merger {
    pub fn new(git: &Git) -> Merger {
        Merger { git: git.clone(), author: OnceCell::new() }
    }

    pub async fn merge(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let args =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let exit = self.git.run(&args, &[]).await?;
        let printed = String::from_utf8_lossy(&exit.stdout);
        let mut fields = printed.split_terminator('\0').map(str::to_owned);
        match (exit.code, fields.next()) {
            (Some(0), Some(tree)) => Ok(Merged::Clean(tree)),
            (Some(1), Some(_)) => Ok(Merged::Conflict(fields.collect())),
            (Some(USAGE_ERROR), _) => Err(Error::new("this git cannot merge without a checkout")
                .hint("Install git 2.38 or later.")),
            _ if self.git.ask(&["merge-base", ours, theirs]).await?.is_none() => {
                Ok(Merged::Unrelated)
            }
            _ => Err(self.git.failure(&args, exit.stderr)),
        }
    }

    /// As [`Merger::merge`], as if both sides had begun at `base`.
    pub(crate) async fn merge_from(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged> {
        let (ours, theirs) =
            (self.scaffold(ours, &[base]).await?, self.scaffold(theirs, &[base]).await?);
        self.merge(&ours, &theirs).await
    }

    /// A new commit, by the person if git knows who that is.
    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        commit_tree(self.author().await, tree, parents, message, false).await
    }

    pub(crate) async fn signed(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        commit_tree(self.author().await, tree, parents, message, true).await
    }

    async fn author(&self) -> &Git {
        let find = async || match self.git.text(&["var", "GIT_COMMITTER_IDENT"]).await {
            Ok(_) => self.git.clone(),
            Err(_) => STAND_IN.into_iter().fold(self.git.clone(), Git::with_setting),
        };
        self.author.get_or_init(find).await
    }

    /// A commit that only steers a merge or a comparison, and joins no branch.
    async fn scaffold(&self, files_of: &str, parents: &[&str]) -> Result<String> {
        let git = TIMELESS.into_iter().fold(self.git.clone(), |git, (name, value)| {
            git.with_variable(&format!("GIT_AUTHOR_{name}"), value)
                .with_variable(&format!("GIT_COMMITTER_{name}"), value)
        });
        commit_tree(&git, &format!("{files_of}^{{tree}}"), parents, "Scaffold", false).await
    }

    pub(crate) async fn tree(&self, commit: &str) -> Result<String> {
        self.git.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        let args = ["merge-base", "--is-ancestor", ancestor, commit];
        Ok(commit == ancestor || self.git.ask(&args).await?.is_some())
    }

    /// What `commit` has in common with `others`: all beyond it is the commit's own work. Where
    /// that is several commits, as for a slice with two parents, it is their merge.
    pub async fn fork_point(&self, commit: &str, others: &[&str]) -> Result<Option<String>> {
        let args = [&["merge-base", "--all", commit], others].concat();
        let bases = self.git.ask(&args).await?.unwrap_or_default();
        let mut bases: Vec<&str> = bases.lines().collect();
        bases.sort_unstable();
        let Some(mut point) = bases.pop().map(str::to_owned) else { return Ok(None) };
        for base in bases {
            if let Merged::Clean(tree) = self.merge(&point, base).await? {
                point = self.scaffold(&tree, &[&point, base]).await?;
            }
        }
        Ok(Some(point))
    }

    /// `tip`, or a stand-in with its files that also descends from the work in `landed`. Git cannot tell that a
    /// squash holds the commits which it replaced, and would merge them a second time.
    pub(crate) async fn knowing(&self, tip: &str, landed: &[Landing]) -> Result<String> {
        let mut parents = vec![tip];
        let commits = landed.iter().flat_map(|landing| [&*landing.work, &*landing.commit]);
        let here = refs::present(&self.git, commits).await?;
        for Landing { work, commit } in landed {
            let is_known = here.contains(&work.as_str()) && here.contains(&commit.as_str());
            if is_known && !self.contains(tip, work).await? && self.contains(tip, commit).await? {
                parents.push(work);
            }
        }
        if parents.len() == 1 { Ok(tip.to_owned()) } else { self.scaffold(tip, &parents).await }
    }

    /// The commit of `tip` that already had all of `work`, which now conflicts in `paths`: a squash
    /// that was changed afterwards.
    pub(crate) async fn squash_of(
        &self,
        work: &str,
        tip: &str,
        paths: &[String],
    ) -> Result<Option<String>> {
        let Some(path) = paths.first() else { return Ok(None) };
        let (range, path) = (format!("{work}..{tip}"), format!(":(top,literal){path}"));
        let args =
            ["rev-list", "--reverse", "--no-commit-header", "--format=%H %T", &range, "--", &path];
        let changes = self.git.text(&args).await?;
        for (commit, tree) in
            changes.lines().filter_map(|line| line.split_once(' ')).take(SQUASH_CANDIDATES)
        {
            if matches!(self.merge(commit, work).await?, Merged::Clean(merged) if merged == tree) {
                return Ok(Some(commit.to_owned()));
            }
        }
        Ok(None)
    }

    /// The commit after `from` on the first-parent line of `tip` that has the trailer `mark`.
    pub(crate) async fn marked(&self, from: &str, tip: &str, mark: &str) -> Result<Option<String>> {
        let (range, format) = (format!("{from}..{tip}"), "--format=%H%n%(trailers:only)%x00");
        let args = [
            "rev-list",
            "--first-parent",
            "--no-commit-header",
            format,
            "-F",
            "--grep",
            mark,
            &range,
        ];
        let found = self.git.names(&args).await?;
        let marked = found.iter().find(|commit| commit.lines().any(|line| line == mark));
        Ok(marked.and_then(|commit| commit.split_whitespace().next()).map(str::to_owned))
    }
}

async fn commit_tree(
    git: &Git,
    tree: &str,
    parents: &[&str],
    message: &str,
    sign: bool,
) -> Result<String> {
    let mut args = vec!["commit-tree", tree, if sign { "--gpg-sign" } else { "--no-gpg-sign" }];
    args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
    let message = format!("{}\n", message.replace('\0', "").trim());
    Ok(String::from_utf8_lossy(&git.bytes(&args, message.as_bytes()).await?).into_owned())
}
