//! A `.git` for a folder that is no worktree, so that a build can ask git for its version.
//!
//! It borrows the repository's objects and has copies of its refs. Whatever a check does with git
//! therefore stays in the folder, and the person's repository does not know that the folder exists.

use std::fs;

use trycore_base::error::{Error, Result};

use super::Checkout;
use crate::{disk, tree};

/// Where `git submodule update` clones to, which is `install`'s work.
const MODULES: &str = "modules";

/// Gives a filled checkout a new `.git`, with `HEAD` detached at `commit`.
pub(crate) async fn lend_repository(checkout: &Checkout, commit: &str) -> Result<()> {
    let (git, dot_git) = (checkout.git(), checkout.folder.join(".git"));
    let list = [
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    ];
    let refs = git.text(&list).await?;
    let mut config = match commit.len() {
        64 => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        _ => "[core]\nrepositoryformatversion = 0\n",
    }
    .to_owned();
    // The address of a submodule may be relative to this one.
    if checkout.folder.join(".gitmodules").exists()
        && let Some(url) = git.ask(&["config", "remote.origin.url"]).await?
    {
        config += &format!("[remote \"origin\"]\nurl = {}\n", serde_json::json!(url));
    }
    if dot_git.is_symlink() || !dot_git.is_dir() {
        disk::remove(&dot_git)?;
    }
    let mut old = disk::children(&dot_git).filter(|path| !path.ends_with(MODULES));
    old.try_for_each(|path| disk::remove(&path))?;
    let write = || {
        fs::create_dir_all(dot_git.join("objects/info"))?;
        fs::create_dir_all(dot_git.join("refs"))?;
        let objects = checkout.git_dir.join("objects");
        fs::write(dot_git.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        let shallow = checkout.git_dir.join("shallow");
        if shallow.exists() {
            fs::copy(shallow, dot_git.join("shallow"))?;
        }
        let refs: String = refs.lines().flat_map(|line| [line, "\n"]).collect();
        fs::write(dot_git.join("packed-refs"), refs)?;
        fs::write(dot_git.join("config"), config)?;
        fs::write(dot_git.join("HEAD"), format!("{commit}\n"))
    };
    write().map_err(Error::io("write in", &dot_git))?;
    tree::copy_index(&checkout.index, &dot_git.join("index"))
}
