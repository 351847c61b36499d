//! The folders that hold snapshots.
//!
//! Each is a generation: the records of about a day, and all the objects that they need beyond the
//! repository's. None depends on another, so pruning is removing the oldest folders.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use trycore_base::error::{Error, Result};
use trycore_base::files::Kind;
use trycore_base::platform;
use trycore_base::stored::Document;

use super::record::Record;
use crate::disk;
use crate::retention::{self, Item};

const GENERATION: SignedDuration = SignedDuration::from_hours(24);
/// A generation of this size ends early, so that pruning has something to remove.
const FULL_BYTES: u64 = 250_000_000;
/// Unless it has fewer snapshots than this: most of it is then what the next would copy again.
const FULL_SNAPSHOTS: usize = 20;

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    folder: PathBuf,
    begun: Timestamp,
}

impl Store {
    pub fn new(state_dir: &Path) -> Store {
        Store { folder: state_dir.join("snapshots") }
    }

    /// Newest first. A folder's name is the second at which it was begun.
    fn generations(&self) -> Vec<Generation> {
        let read = |folder: PathBuf| {
            let begun = Timestamp::from_second(folder.file_name()?.to_str()?.parse().ok()?).ok()?;
            Some(Generation { folder, begun })
        };
        let mut all: Vec<_> = disk::children(&self.folder).filter_map(read).collect();
        all.sort_by_key(|generation| Reverse(generation.begun));
        all
    }

    /// The generation that takes new snapshots.
    pub fn current(&self) -> Result<Generation> {
        let newest = self.generations().into_iter().next();
        newest.filter(|newest| newest.age() < GENERATION).map_or_else(|| self.begin(), Ok)
    }

    fn begin(&self) -> Result<Generation> {
        // A repository that was deleted or moved is not made anew.
        let state_dir = self.folder.parent().unwrap_or(&self.folder);
        state_dir.metadata().map_err(Error::io("write in", state_dir))?;
        let second = Timestamp::now().as_second();
        let begun = Timestamp::from_second(second).map_err(Error::new)?;
        let generation = Generation { folder: self.folder.join(second.to_string()), begun };
        let packs = generation.objects().join("pack");
        platform::create_private_folder(&self.folder).map_err(Error::io("create", &self.folder))?;
        disk::create(&packs).map(|()| generation)
    }

    /// Newest first.
    fn ids(&self) -> Vec<(u64, Generation)> {
        let mut ids = Vec::new();
        for generation in self.generations() {
            ids.extend(generation.ids().map(|id| (id, generation.clone())));
        }
        ids.sort_by_key(|(id, _)| Reverse(*id));
        ids
    }

    pub fn next_id(&self) -> u64 {
        self.generations().iter().flat_map(Generation::ids).max().unwrap_or(0) + 1
    }

    /// Newest first. A record that a crash left unreadable is passed over.
    pub fn all(&self) -> impl Iterator<Item = (Generation, Record)> + use<> {
        self.ids().into_iter().filter_map(|(id, home)| Some((home.clone(), home.read(id).ok()??)))
    }

    pub fn of(&self, worktree: &Path) -> impl Iterator<Item = (Generation, Record)> + use<> {
        let worktree = worktree.to_owned();
        self.all().filter(move |(_, record)| record.worktree == worktree)
    }

    /// The worktree's latest snapshot, if it is in `generation`.
    pub fn last_in(&self, generation: &Generation, worktree: &Path) -> Option<Record> {
        let mut newest = self.all().take_while(|(home, _)| home == generation);
        newest.find(|(_, record)| record.worktree == worktree).map(|(_, record)| record)
    }

    pub fn find(&self, id: u64) -> Result<Option<(Generation, Record)>> {
        for home in self.generations() {
            if let Some(record) = home.read(id)? {
                return Ok(Some((home, record)));
            }
        }
        Ok(None)
    }

    pub fn prune(&self, dry_run: bool) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for (position, generation) in self.generations().into_iter().enumerate() {
            let (item, count) = (generation.item(), generation.ids().count());
            if position == 0 && item.bytes > FULL_BYTES && count >= FULL_SNAPSHOTS && !dry_run {
                self.begin()?;
            }
            // One that was only just begun must not count as the latest, which size never takes.
            if count > 0 || generation.age() > GENERATION {
                items.push(item);
            }
        }
        let due = retention::due(items, Timestamp::now());
        if !dry_run {
            due.iter().try_for_each(|item| disk::remove(Path::new(&item.name)))?;
        }
        Ok(due)
    }
}

impl Generation {
    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        record.write_file(&self.file(record.id), Kind::Cache)
    }

    fn read(&self, id: u64) -> Result<Option<Record>> {
        Record::read_file(&self.file(id))
    }

    fn file(&self, id: u64) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn ids(&self) -> impl Iterator<Item = u64> + use<> {
        let id = |file: PathBuf| file.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok();
        disk::children(&self.folder).filter_map(id)
    }

    fn age(&self) -> SignedDuration {
        Timestamp::now().duration_since(self.begun)
    }

    fn item(&self) -> Item {
        let written = self.folder.metadata().and_then(|found| found.modified()).ok();
        Item {
            kind: retention::Kind::Snapshots,
            name: self.folder.display().to_string(),
            bytes: disk::size(&self.folder),
            used_at: written.and_then(|at| at.try_into().ok()).unwrap_or(self.begun),
        }
    }
}
