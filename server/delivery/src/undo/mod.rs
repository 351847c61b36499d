//! Snapshots that are kept, so that what a command destroyed can be brought back.
//!
//! Their objects are in [`store`], apart from the repository's own. No ref names them, so git
//! neither shows, pushes nor collects them.

mod capture;
mod listing;
mod objects;
mod record;
mod refs;
mod restore;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;

pub use self::capture::Capture;
pub use self::listing::Listed;
use self::record::Record;
pub use self::record::{KeptRef, Omission};
pub use self::restore::{Order, Restored};
use self::store::Store;
use crate::retention::Item;
use crate::{Repository, disk};

/// Where a repository that has a remote keeps files that it will not lose.
const PUBLISHED: [&str; 3] =
    ["refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"];

/// The snapshots of all of a repository's worktrees. There is one for each daemon.
pub struct Snapshots {
    repository: Arc<Repository>,
    store: Store,
    /// Held while a record is chosen and written.
    writing: tokio::sync::Mutex<()>,
    /// The generations and trees for which [`Snapshots::anchor`] has done its work.
    anchored: Mutex<Vec<(PathBuf, String)>>,
}

/// The command before which a snapshot is taken.
#[derive(Clone, Debug, Default)]
pub struct Upcoming {
    pub command: String,
    /// Whether it may lose work.
    pub destructive: bool,
    /// The commits and stashes that it puts at risk.
    pub refs: Vec<KeptRef>,
}

impl Snapshots {
    pub fn new(repository: Arc<Repository>) -> Snapshots {
        Snapshots {
            store: Store::new(&repository.state_dir()),
            repository,
            writing: tokio::sync::Mutex::default(),
            anchored: Mutex::default(),
        }
    }

    /// Makes the snapshot's tree. It is no snapshot until it is kept.
    pub async fn capture(&self, worktree: &Worktree, env: &Environment) -> Result<Capture> {
        Capture::of(&self.repository, self.store.current()?, worktree, env).await
    }

    /// Keeps `capture` with the commits at risk, and returns the snapshot's id.
    pub async fn keep_before(&self, capture: &Capture, upcoming: Upcoming) -> Result<u64> {
        let Capture { git, generation, record, .. } = capture;
        objects::save_commits(git, generation, &upcoming.refs).await?;
        let _writing = self.writing.lock().await;
        // A hook that was sent twice is answered once the faster is kept. The slower may then have
        // read files that the command had already destroyed.
        let mut later = self.store.of(&record.worktree).take_while(|(_, it)| it.is_after(record));
        if let Some((_, twin)) = later.find(|(_, it)| it.next.as_ref() == Some(&upcoming.command)) {
            return Ok(twin.id);
        }
        let stands_in = |last: &Record| {
            last.has_files_of(record)
                && (last.next.is_none()
                    || last.next.as_ref() == Some(&upcoming.command) && last.refs == upcoming.refs)
        };
        let id = match self.store.last_in(generation, &record.worktree).filter(stands_in) {
            Some(last) => last.id,
            None => self.store.next_id(),
        };
        let Upcoming { command, destructive, refs } = upcoming;
        generation.write(&Record {
            id,
            next: Some(command),
            destructive,
            refs,
            ..record.clone()
        })?;
        Ok(id)
    }

    /// Keeps `capture` if the files have changed since the last, which `command` then followed.
    pub async fn follow(&self, capture: &Capture, command: Option<String>) -> Result<bool> {
        let changed = self.keep_after(capture, command).await?;
        self.anchor(capture).await?;
        Ok(changed)
    }

    async fn keep_after(&self, capture: &Capture, command: Option<String>) -> Result<bool> {
        let Capture { generation, record, .. } = capture;
        let _writing = self.writing.lock().await;
        if let Some((home, mut last)) = self.store.of(&record.worktree).next() {
            if last.is_after(record) {
                return Ok(false);
            }
            if !last.has_files_of(record) {
                last.next = last.next.or(command);
                last.destructive |=
                    last.next.is_some() && capture.lacks_files_of(&home, &last).await;
                home.write(&last)?;
            } else if home == *generation {
                return Ok(false);
            }
        }
        generation.write(&Record { id: self.store.next_id(), ..record.clone() })?;
        Ok(true)
    }

    /// A capture copies only what differs from `HEAD`. This copies the rest, unless it is
    /// published, so that the snapshot outlives its branch.
    pub async fn anchor(&self, Capture { git, generation, record, .. }: &Capture) -> Result<()> {
        let Some(base) = &record.base else { return Ok(()) };
        let key = (generation.objects(), base.clone());
        if self.anchored.lock().contains(&key) {
            return Ok(());
        }
        let published =
            [&["for-each-ref", "--count=1", "--format=%(tree)"][..], &PUBLISHED].concat();
        let published = git.text(&published).await?;
        objects::save(git, generation, &[base], &Vec::from_iter(published.lines())).await?;
        let mut anchored = self.anchored.lock();
        anchored.retain(|(objects, _)| *objects == key.0);
        anchored.push(key);
        Ok(())
    }

    /// Newest first: the latest `limit` of `worktree`, or without a limit all of every worktree.
    pub async fn list(
        &self,
        worktree: &Worktree,
        env: &Environment,
        limit: Option<usize>,
    ) -> Result<Vec<Listed>> {
        let records: Vec<_> = match limit {
            Some(limit) => self.store.of(&worktree.root).take(limit).collect(),
            None => self.store.all().collect(),
        };
        listing::describe(&Git::new(&worktree.root, env), records).await
    }

    /// Removes the snapshots that are too old, or past the limit of size.
    pub async fn prune(&self, dry_run: bool) -> Result<Vec<Item>> {
        let store = self.store.clone();
        disk::blocking(move || store.prune(dry_run)).await
    }
}
