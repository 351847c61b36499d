//! The clean copies in which checks run. They are kept, so that the next tree is quick to put there.

mod install;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use directories::ProjectDirs;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_proto::endpoint::Endpoint;

use self::install::Installed;
use crate::checkout::{Checkout, borrowed, extras, submodules};
use crate::command::Runner;
use crate::disk;
use crate::receipt::Check;
use crate::repository::Repository;
use crate::settings::{INSTALL, Settings};

const MAX_COPIES: usize = 8;
/// A keeper needs this long to notice that its owner is gone and to kill what it kept.
const TIME_TO_DIE: Duration = Duration::from_millis(800);

/// A folder of the repository's own, away from the checkout: Node, cargo and pytest all look for
/// packages and settings in the folders above them.
pub fn default_dir(repository: &Repository) -> Result<PathBuf> {
    let folders = ProjectDirs::from("", "", "trycore")
        .ok_or_else(|| Error::new("checks run in copies in a home folder").hint("Set HOME."))?;
    let endpoint = Endpoint::of(&repository.main().common_dir);
    Ok(folders.data_local_dir().join("copies").join(endpoint.name()))
}

pub(crate) struct Copies {
    dir: PathBuf,
    free: Semaphore,
    taken: Mutex<BTreeSet<usize>>,
}

/// The sole use of one copy.
pub(crate) struct Slot<'a> {
    copies: &'a Copies,
    number: usize,
    _permit: SemaphorePermit<'a>,
}

/// A tree to put in a copy, and how.
pub(crate) struct Order<'a> {
    pub repository: &'a Repository,
    pub settings: &'a Settings,
    pub env: &'a Environment,
    pub tree: &'a str,
    /// A commit of that tree, for the copy's `HEAD`.
    pub commit: &'a str,
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// What came of running commands on a tree.
pub(crate) struct Trial {
    pub checks: Vec<Check>,
    pub sandboxed: bool,
    pub caveat: Option<String>,
}

impl Trial {
    pub fn failure(&self) -> Option<&Check> {
        self.checks.last().filter(|check| !check.passed())
    }
}

impl Copies {
    pub fn new(dir: PathBuf) -> Copies {
        Copies { dir, free: Semaphore::new(MAX_COPIES), taken: Mutex::default() }
    }

    /// The first copy that is free, which is the likeliest to be installed.
    pub async fn take(&self) -> Result<Slot<'_>> {
        let permit = self.free.acquire().await.map_err(Error::new)?;
        let mut taken = self.taken.lock();
        let number = (0..MAX_COPIES).find(|&number| taken.insert(number)).unwrap_or(MAX_COPIES);
        Ok(Slot { copies: self, number, _permit: permit })
    }

    /// The copy at `dir`, unless it is in use.
    pub fn hold(&self, dir: &Path) -> Option<Slot<'_>> {
        let number = self.dirs().position(|own| own == dir)?;
        let permit = self.free.try_acquire().ok()?;
        let is_free = self.taken.lock().insert(number);
        is_free.then(|| Slot { copies: self, number, _permit: permit })
    }

    pub fn home(&self) -> &Path {
        &self.dir
    }

    /// Where each copy is, or would be.
    pub fn dirs(&self) -> impl Iterator<Item = PathBuf> {
        (0..MAX_COPIES).map(|number| self.dir_of(number))
    }

    fn dir_of(&self, number: usize) -> PathBuf {
        self.dir.join(number.to_string())
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.copies.taken.lock().remove(&self.number);
    }
}

impl Slot<'_> {
    pub fn dir(&self) -> PathBuf {
        self.copies.dir_of(self.number)
    }

    /// Runs `install` if it is due and then `checks`, on a clean copy, until one fails.
    pub async fn try_out(&self, order: &Order<'_>, checks: &[&str]) -> Result<Trial> {
        let dir = self.dir();
        let (in_use, temp) = (dir.join("in-use"), dir.join("tmp"));
        if in_use.exists() {
            tokio::time::sleep(TIME_TO_DIE).await;
        }
        disk::empty(&temp).await?;
        fs::write(&in_use, "").map_err(Error::io("write", &in_use))?;
        let checkout = Checkout {
            git_dir: order.repository.main().common_dir.clone(),
            folder: dir.join("tree"),
            index: dir.join("git/index"),
            env: order.env.clone(),
        };
        let trial = self.run(order, checks, &checkout, &temp).await;
        let tidied = disk::discard(&temp).await;
        tidied.and(disk::remove(&in_use)).unwrap_or_else(|error| tracing::warn!("{error}"));
        trial
    }

    async fn run(
        &self,
        order: &Order<'_>,
        checks: &[&str],
        checkout: &Checkout,
        temp: &Path,
    ) -> Result<Trial> {
        let Order { repository, settings, progress, .. } = order;
        let record = self.dir().join("installed");
        let mut installed = Installed::if_current(&record, order, checkout).await;
        if prepare(order, checkout, installed.as_ref()).await.is_err() {
            // The last check may have left anything. What fails in an empty folder is real.
            installed = None;
            for part in ["installed", "git", "tree"] {
                disk::discard(&self.dir().join(part)).await?;
            }
            prepare(order, checkout, None).await?;
        }
        let mut env = order.env.clone();
        env.set("TRYCORE_SLOT", self.number.to_string());
        let runner = Runner::new(repository, settings, &env, &checkout.folder, temp)?;
        let run = |name, argv| {
            progress(&format!("{name}: {argv}"));
            runner.run(name, argv)
        };
        let (sandboxed, caveat) = (runner.sandbox.is_confined(), runner.sandbox.caveat());
        let mut trial = Trial { checks: Vec::new(), sandboxed, caveat: caveat.map(String::from) };
        if let Some(argv) = settings.install().filter(|_| installed.is_none()) {
            let before = checkout.untracked().await?;
            trial.checks.push(run(INSTALL, argv).await);
            if trial.failure().is_none() {
                installed =
                    Some(Installed::record(&record, argv, order.tree, checkout, &before).await?);
            }
        }
        for &name in checks {
            if let Some(argv) = settings.commands.get(name).filter(|_| trial.failure().is_none()) {
                trial.checks.push(run(name, argv).await);
            }
        }
        if trial.failure().is_some() {
            // It may have filled the disk. The next use would mend whatever fails here.
            checkout.sweep(&kept(checkout, installed.as_ref())).await.ok();
        }
        Ok(trial)
    }
}

/// Leaves in the copy the tree, the files that the settings add, and what is still `installed`.
async fn prepare(
    order: &Order<'_>,
    checkout: &Checkout,
    installed: Option<&Installed>,
) -> Result<()> {
    checkout.index.parent().map(disk::create).transpose()?;
    if installed.is_none() && order.settings.install().is_some() {
        // A submodule that the last `install` fetched is in no list of untracked files.
        for submodule in submodules::declared(&checkout.git()).await {
            if !disk::is_behind_link(&checkout.folder, &submodule.path) {
                disk::discard(&checkout.folder.join(&submodule.path)).await?;
            }
        }
    }
    checkout.fill(order.tree).await?;
    let kept = kept(checkout, installed);
    tokio::try_join!(checkout.sweep(&kept), borrowed::lend_repository(checkout, order.commit))?;
    submodules::fill(checkout, &kept).await?;
    extras::copy(&order.repository.git(order.env), &order.settings.verify.copy, checkout).await?;
    installed.map_or(Ok(()), |installed| installed.restore(checkout))
}

/// What survives from one tree to the next: what `install` made, and the parts of cargo's cache
/// that cargo itself checks against the sources. Its finished programs are not among them.
fn kept(checkout: &Checkout, installed: Option<&Installed>) -> Vec<String> {
    let mut kept = installed.map_or_else(Vec::new, |installed| installed.made.clone());
    if checkout.folder.join("Cargo.toml").exists() {
        let parts = [".fingerprint", "build", "deps", "incremental"];
        for profile in ["debug", "release"] {
            kept.extend(parts.map(|part| format!("target/{profile}/{part}/")));
        }
    }
    kept
}
