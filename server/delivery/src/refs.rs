//! Reading and moving this clone's refs, by git's own commands so that any ref store works.

use std::path::{Path, PathBuf};
use std::time::Duration;

use trycore_base::error::{Error, Result};
use trycore_base::files;
use trycore_base::git::Git;
use trycore_proto::repo::Worktree;

/// Git holds a ref's lock for milliseconds. One this old was left by a git that was killed.
const STALE_LOCK: Duration = Duration::from_secs(2);
/// Where git notes the branch that a worktree with a detached `HEAD` will return to.
const RETURNS_TO: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

#[derive(Clone, Debug)]
pub(crate) struct Ref {
    pub name: String,
    pub commit: String,
    pub checkout: Option<PathBuf>,
}

pub(crate) struct Refs(pub Vec<Ref>);

pub(crate) fn head(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Refs {
    /// The refs with these names, and those below them.
    pub async fn read(git: &Git, names: &[String]) -> Result<Refs> {
        let format = "--format=%(refname)%00%(objectname)%00%(worktreepath)%00";
        let args: Vec<&str> =
            ["for-each-ref", format].into_iter().chain(names.iter().map(String::as_str)).collect();
        let fields = git.names(&args).await?;
        let read = |[name, commit, checkout]: &[String; 3]| Ref {
            name: name.trim_start().to_owned(),
            commit: commit.clone(),
            checkout: (!checkout.is_empty()).then(|| checkout.into()),
        };
        Ok(Refs(fields.as_chunks().0.iter().map(read).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&Ref> {
        self.0.iter().find(|found| found.name == name)
    }

    pub fn commit(&self, name: &str) -> Option<String> {
        self.get(name).map(|found| found.commit.clone())
    }
}

/// Runs a git command that writes refs or files to its end, even if the caller is dropped. Git
/// that is killed halfway leaves its locks behind.
pub(crate) async fn finish(git: &Git, args: &[&str], input: String) -> Result<()> {
    let (git, args) = (git.clone(), args.iter().map(|arg| (*arg).to_owned()).collect::<Vec<_>>());
    let task = tokio::spawn(async move { git.bytes(&args, input.as_bytes()).await });
    task.await.map_err(Error::new)?.map(drop)
}

/// Changes all of the refs or none. Each change is a line for `git update-ref --stdin`.
pub(crate) async fn transact(git: &Git, changes: &[String]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let patience = STALE_LOCK.as_millis();
    let git = ["core.filesRefLockTimeout", "core.packedRefsTimeout", "reftable.lockTimeout"]
        .iter()
        .fold(git.clone(), |git, name| git.with_setting(&format!("{name}={patience}")));
    let script = format!("start\n{}\ncommit\n", changes.join("\n"));
    let update = || finish(&git, &["update-ref", "-m", "trycore land", "--stdin"], script.clone());
    match update().await {
        Err(_) if remove_stale_locks(git.folder(), changes)? => update().await,
        done => done,
    }
}

fn remove_stale_locks(folder: &Path, changes: &[String]) -> Result<bool> {
    let Some(worktree) = Worktree::discover(folder) else { return Ok(false) };
    let names = changes.iter().filter_map(|change| change.split(' ').nth(1));
    let is_stale = |lock: &PathBuf| {
        let age =
            lock.metadata().and_then(|lock| lock.modified()).ok().and_then(|at| at.elapsed().ok());
        age.is_some_and(|age| age >= STALE_LOCK)
    };
    let stale: Vec<_> = names
        .map(|name| worktree.common_dir.join(format!("{name}.lock")))
        .filter(is_stale)
        .collect();
    stale.iter().try_for_each(|lock| files::remove(lock))?;
    Ok(!stale.is_empty())
}

/// Whether some worktree is rebasing or bisecting `branch`, which git then shows as free.
pub(crate) fn is_in_use(folder: &Path, branch: &str) -> bool {
    let Some(Worktree { common_dir, .. }) = Worktree::discover(folder) else { return false };
    let linked = common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    let git_dirs = linked.map(|entry| entry.path()).chain([common_dir.clone()]);
    git_dirs
        .flat_map(|git_dir| RETURNS_TO.map(|file| git_dir.join(file)))
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .any(|name| name.trim().trim_start_matches("refs/heads/") == branch)
}

/// Those of `commits` that this clone has. Whatever is not a full hash is not among them.
pub(crate) async fn present<'a>(
    git: &Git,
    commits: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<&'a str>> {
    let hashes: Vec<&str> = commits.into_iter().filter(|commit| is_hash(commit)).collect();
    if hashes.is_empty() {
        return Ok(hashes);
    }
    let kinds = git
        .bytes(&["cat-file", "--batch-check=%(objecttype)"], hashes.join("\n").as_bytes())
        .await?;
    let found = hashes.into_iter().zip(kinds.split(|byte| *byte == b'\n'));
    Ok(found.filter(|(_, kind)| kind == b"commit").map(|(hash, _)| hash).collect())
}

pub(crate) fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether git would take `name` for a branch, and for nothing else on a command line.
pub(crate) fn is_branch_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !(name.contains("..") || name.contains("@{") || name.ends_with('.'))
        && !(name.starts_with('-') || name == "HEAD" || name == "@")
}
