//! Which issues a person last imported, so that a watching `work` can go on taking them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::files;
use trycore_delivery::Repository;

const VERSION: u32 = 1;

/// With neither, every open issue by a collaborator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub label: Option<String>,
    pub milestone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    pub(super) selection: Selection,
    /// The issues that it held when it was last read. One that drops out leaves the queue.
    pub(super) taken: BTreeSet<u64>,
}

/// The file's form. A field that is added needs a default.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    label: Option<String>,
    milestone: Option<String>,
    taken: BTreeSet<u64>,
}

impl Subscription {
    /// The clone's, if that is to `selection`, and otherwise a new one.
    pub fn to(selection: Selection, repository: &Repository) -> Result<Subscription> {
        let same = Subscription::load(repository)?.filter(|it| it.selection == selection);
        Ok(same.unwrap_or(Subscription { selection, taken: BTreeSet::new() }))
    }

    /// None if no issues were ever imported in this clone.
    pub fn load(repository: &Repository) -> Result<Option<Subscription>> {
        let file = file(repository);
        match files::read_json(&file)? {
            None => Ok(None),
            Some(Stored { version: ..=VERSION, label, milestone, taken }) => {
                Ok(Some(Subscription { selection: Selection { label, milestone }, taken }))
            }
            Some(_) => {
                Err(Error::new(format!("{} is from a later trycore", file.display()))
                    .hint("Upgrade."))
            }
        }
    }

    /// Saves it, unless a person has asked for other issues meanwhile.
    pub fn renew(self, repository: &Repository) -> Result<()> {
        let is_behind = |stored: Subscription| stored.selection == self.selection && stored != self;
        if Subscription::load(repository)?.is_some_and(is_behind) {
            self.save(repository)?;
        }
        Ok(())
    }

    pub fn save(self, repository: &Repository) -> Result<()> {
        let Subscription { selection: Selection { label, milestone }, taken } = self;
        let stored = Stored { version: VERSION, label, milestone, taken };
        files::write(&file(repository), files::pretty(&stored), files::Kind::Document)
    }
}

fn file(repository: &Repository) -> PathBuf {
    repository.issues_dir().join("subscription.json")
}
