//! What can be known of a worktree without the database or the network.
//!
//! Guards need no more than this, so they judge alike inside the daemon and without it.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use trycore_base::files;
use trycore_base::layout::{self, Layout};
use trycore_base::watched::{Parsed, Watched};

use super::Record;
use crate::context::Lock;
use crate::harness::BuildState;
use crate::settings::{Mode, Settings, SettingsFiles};

pub struct View {
    pub layout: Layout,
    pub settings: SettingsFiles,
    build_state: (Watched<BuildState>, [PathBuf; 1]),
    context_lock: (Watched<Lock>, Vec<PathBuf>),
    pub(super) record: Mutex<Arc<Record>>,
}

impl View {
    pub fn open(layout: Layout, initial_mode: Mode) -> View {
        View {
            settings: SettingsFiles::new(&layout, initial_mode),
            build_state: (Watched::new(BuildState::parse), [layout.own(layout::BUILD_STATE)]),
            context_lock: (Watched::new(files::parse_json), layout.inherited(layout::CONTEXT_LOCK)),
            record: Mutex::new(Arc::new(Record::load(&layout))),
            layout,
        }
    }

    pub fn record(&self) -> Arc<Record> {
        self.record.lock().clone()
    }

    pub fn build_state(&self) -> Option<Parsed<BuildState>> {
        self.build_state.0.get(&self.build_state.1)
    }

    /// The files that the hub governs, relative to the worktree.
    pub fn governed(&self) -> Vec<String> {
        let lock = self.context_lock.0.get(&self.context_lock.1);
        lock.as_deref().and_then(|lock| lock.as_ref().ok()).map(Lock::governed).unwrap_or_default()
    }

    /// A sentence that says how old the hub's data is, if that is too old.
    pub fn staleness(&self, settings: &Settings, now: Timestamp) -> Option<String> {
        match self.record().projection.age(now) {
            _ if settings.mode == Mode::Legacy => None,
            Some(age) if age <= settings.config.runtime.stale_seconds => None,
            Some(age) => Some(format!("The hub's data is stale: it is {age} s old.")),
            None => Some("The hub's data is stale: the hub has not been heard yet.".to_owned()),
        }
    }
}
