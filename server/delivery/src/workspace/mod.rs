//! The worktree in which an agent works, and how its work gets out of it.
//!
//! An agent may leave git in any state. So nothing here obeys the worktree's `.git`, index or
//! `HEAD`: the files are read through an index of ours, and only the workspace's branch is written.

pub mod branch;
mod handover;
mod lineage;
mod record;
mod save;
mod spare;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::process::Environment;

use self::record::Record;
pub use self::record::reclaim;
pub use self::save::Saved;
pub(crate) use self::spare::SPARES;
use crate::checkout::{Checkout, extras, resolution, submodules};
use crate::command::Runner;
use crate::disk;
use crate::receipt::Check;
use crate::repository::Repository;
use crate::settings::{INSTALL, Settings};

/// Where a turn writes what is for the engine. It is never committed.
pub const OUT_DIR: &str = ".trycore/out";

#[derive(Clone)]
pub struct Workspace {
    /// `HOME/GROUP/NAME`, where `HOME` is for this repository's workspaces alone.
    pub folder: PathBuf,
    pub branch: String,
    repository: Arc<Repository>,
    env: Environment,
}

impl Workspace {
    pub fn new(
        repository: Arc<Repository>,
        env: &Environment,
        folder: PathBuf,
        branch: String,
    ) -> Workspace {
        Workspace { folder, branch, repository, env: env.clone() }
    }

    /// Whether it, or any part of it, is there.
    pub fn exists(&self) -> bool {
        self.folder.exists() || self.own().exists() || self.record().dir.exists()
    }

    /// Sets the branch to `commit` and checks it out, in place of whatever is there. Work that was
    /// not saved is lost.
    pub async fn open(&self, commit: &str) -> Result<()> {
        self.close().await?;
        branch::set(&self.repository, &self.env, &self.branch, commit).await?;
        let checkout = self.checkout();
        if !(spare::take(self) && checkout.fill(commit).await.is_ok()) {
            disk::discard(&self.folder).await?;
            disk::empty(&self.own()).await?;
            checkout.fill(commit).await?;
        }
        submodules::fill(&checkout, &[]).await?;
        self.record().create(self, &checkout.index).await
    }

    /// Adds the ignored files that the project needs, and runs `install` as a check is run.
    pub async fn install(&self, settings: &Settings, env: &Environment) -> Result<Option<Check>> {
        extras::copy(&self.git(), &settings.verify.copy, &self.checkout()).await?;
        let Some(argv) = settings.install() else { return Ok(None) };
        let temp = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
        let runner = Runner::new(&self.repository, settings, env, &self.folder, temp.path())?;
        let check = runner.run(INSTALL, argv).await;
        disk::discard(temp.path()).await.map(|()| Some(check))
    }

    /// `env`, so that what runs here loads this code and not that of the person's checkout.
    pub fn environment(&self, settings: &Settings, env: &Environment) -> Environment {
        resolution::redirect(env, settings.commands.values(), self.repository.main(), &self.folder)
    }

    /// Removes the folder and git's record of it, and keeps the branch.
    pub async fn close(&self) -> Result<()> {
        self.forget_handover()?;
        self.record().remove(&self.folder)?;
        if let Err(error) = spare::keep(self).await {
            tracing::debug!("{} is not kept as a spare: {error}", self.folder.display());
        }
        disk::discard(&self.folder).await?;
        disk::discard(&self.own()).await
    }

    /// A name for the folder that nothing has yet, and that nothing will remove.
    pub fn keepsake(&self) -> PathBuf {
        let names = (1..).map(|number| self.beside(&format!("kept-{number}")));
        names.into_iter().find(|name| !name.exists()).unwrap_or_default()
    }

    /// In place of closing: moves the folder, as it is, to `keepsake`.
    pub fn set_aside(&self, keepsake: &Path) -> Result<()> {
        move_to(&self.folder, keepsake)?;
        disk::remove(&keepsake.join(".git"))
    }

    /// Where [`Workspace::shelve`] puts files, until the next hand-over brings them back.
    pub fn shelf(&self) -> PathBuf {
        self.beside("ignored")
    }

    /// Moves the agent's ignored files out of the folder, so that closing it does not lose them.
    pub fn shelve(&self, ignored: &[String]) -> Result<()> {
        let mut paths = ignored.iter().map(|path| path.trim_end_matches('/'));
        paths.try_for_each(|path| move_into(&self.folder.join(path), &self.shelf().join(path)))
    }

    /// A link in its place leads to somebody else's files.
    fn has_folder(&self) -> bool {
        self.folder.symlink_metadata().is_ok_and(|found| found.is_dir())
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        self.folder.with_added_extension(suffix)
    }

    /// Our files about the folder, out of the agent's reach.
    fn own(&self) -> PathBuf {
        self.beside("own")
    }

    fn record(&self) -> Record {
        Record::of(&self.repository, &self.folder)
    }

    fn checkout(&self) -> Checkout {
        Checkout {
            git_dir: self.repository.main().common_dir.clone(),
            folder: self.folder.clone(),
            index: self.own().join("index"),
            env: self.env.clone(),
        }
    }

    /// In the main clone.
    fn git(&self) -> Git {
        self.repository.git(&self.env)
    }
}

fn move_to(from: &Path, to: &Path) -> Result<()> {
    to.parent().map(disk::create).transpose()?;
    fs::rename(from, to).map_err(Error::io("move", from))
}

/// Two folders are merged. Anything else that is in the way is replaced.
fn move_into(from: &Path, to: &Path) -> Result<()> {
    if [from, to].iter().any(|path| path.is_symlink() || !path.is_dir()) {
        return disk::remove(to).and_then(|()| move_to(from, to));
    }
    for child in disk::children(from) {
        move_into(&child, &to.join(child.file_name().unwrap_or_default()))?;
    }
    fs::remove_dir(from).map_err(Error::io("remove", from))
}
