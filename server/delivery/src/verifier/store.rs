//! What has been measured, one small file for each fact. A file is whole or absent, and is written
//! only when its checks have ended, so a daemon that is killed leaves no pass.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::files;
use trycore_base::process::End;

use crate::disk;
use crate::receipt::{Check, Finding, Kind};

/// A new format gets a new folder, and measures again.
pub(super) const RECEIPTS: &str = "receipts/v1";
const ACCEPTED: &str = "accepted";

/// One run of the checks on a tree.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Measurement {
    /// Tells this run from the one before.
    pub id: uuid::Uuid,
    pub sandboxed: bool,
    pub flaky: bool,
    pub caveat: Option<String>,
    checks: Vec<StoredCheck>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredCheck {
    name: String,
    command: String,
    end: End,
    seconds: f64,
    tail: String,
}

/// What was found in a tree against a base.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Review {
    pub changed: Vec<String>,
    /// Whether `no-new-test` was looked for.
    pub is_whole: bool,
    findings: Vec<(Kind, Vec<String>, String)>,
}

impl Measurement {
    pub fn new(checks: Vec<Check>, sandboxed: bool, caveat: Option<String>) -> Measurement {
        let stored = |Check { name, command, end, seconds, tail, .. }| StoredCheck {
            name,
            command,
            end,
            seconds,
            tail,
        };
        let checks = checks.into_iter().map(stored).collect();
        Measurement { id: uuid::Uuid::new_v4(), sandboxed, flaky: false, caveat, checks }
    }

    pub fn passed(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.end.is_success())
    }

    pub fn checks(&self) -> Vec<Check> {
        let live = |StoredCheck { name, command, end, seconds, tail }| {
            Check::new(&name, command, end, seconds, tail)
        };
        self.checks.iter().cloned().map(live).collect()
    }
}

impl Review {
    pub fn new(changed: Vec<String>, findings: Vec<Finding>, is_whole: bool) -> Review {
        let findings = findings.into_iter().map(|found| (found.kind, found.paths, found.detail));
        Review { changed, is_whole, findings: findings.collect() }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let live = |(kind, paths, detail)| Finding::new(kind, paths, detail);
        self.findings.iter().cloned().map(live).collect()
    }
}

pub(super) struct Store {
    state_dir: PathBuf,
}

impl Store {
    pub fn new(state_dir: &Path) -> Store {
        Store { state_dir: state_dir.to_owned() }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.state_dir.join(RECEIPTS).join(key).with_added_extension("json")
    }

    /// What cannot be read is measured again.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        files::read_json(&self.path(key)).ok()?
    }

    /// A result that cannot be kept, as on a full disk, is still true.
    pub async fn put(&self, key: &str, value: &impl Serialize) {
        let (path, text) = (self.path(key), files::pretty(value));
        let written =
            disk::blocking(move || files::write(&path, text, files::Kind::Document)).await;
        written.unwrap_or_else(|error| tracing::warn!("a receipt is not kept: {error}"));
    }

    pub fn accept(&self, tree: &str) -> Result<()> {
        files::write(&self.state_dir.join(ACCEPTED).join(tree), "", files::Kind::Document)
    }

    pub fn is_accepted(&self, tree: &str) -> bool {
        self.state_dir.join(ACCEPTED).join(tree).exists()
    }
}
