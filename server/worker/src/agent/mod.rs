//! One worktree as an agent of the hub: its identity, queue, lease and projection.

mod adoption;
mod answers;
mod backlog;
mod chores;
mod claim;
mod company;
mod dispatch;
mod identity;
mod lease;
mod marks;
mod record;
mod refresh;
mod sessions;
#[cfg(test)]
mod simulation;
mod situation;
mod stored;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{MutexGuard, Notify, OnceCell};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use trycore_base::clock::Clock;
use trycore_base::error::Result;
use trycore_base::files::{self, Kind};
use trycore_base::http::Transport;
use trycore_base::layout::{self, Layout};
use trycore_base::platform::Process;
use trycore_base::stored::Document;
use trycore_proto::local::Caller;

pub use self::chores::Chore;
pub use self::claim::{ClaimError, Claimed};
pub use self::dispatch::Fate;
pub use self::identity::RegisterError;
pub use self::record::{Record, Start, folder as records_folder, roots as recorded_roots};
pub use self::sessions::{Level, Reading, Session, Sessions, TERMINAL};
pub use self::situation::{Audience, Situation};
pub use self::view::View;
use crate::credentials::Credentials;
use crate::link::Network;
use crate::outbox::{Outbox, Row, Setback};
use crate::settings::{Overrides, Settings};
use crate::setup::Setup;
use crate::store::Store;

/// What an agent is given by whoever hosts it.
pub struct Services {
    pub setup: Setup,
    pub clock: Clock,
    pub store: Store,
    pub network: Arc<dyn Network>,
    /// Told when a chore may have become due.
    pub wake: Arc<Notify>,
}

pub struct Agent {
    pub id: String,
    pub view: View,
    pub outbox: Outbox,
    pub sessions: Sessions,
    services: Services,
    loaded: OnceCell<()>,
    /// Held while sending, refreshing or claiming, so that the hub sees one thing at a time.
    hub_lock: tokio::sync::Mutex<()>,
    /// Held while the queue and the projection change together.
    writing: tokio::sync::Mutex<()>,
    lease_holds: TaskTracker,
    passing: Mutex<Passing>,
}

/// Proof that the caller alone speaks to the hub for this agent.
struct HubLock<'a>(#[expect(dead_code, reason = "held, never read")] MutexGuard<'a, ()>);

/// What is rightly forgotten when the daemon ends.
#[derive(Default)]
struct Passing {
    /// The environment of the latest session, which background work follows.
    overrides: Overrides,
    /// The last that were read. With them, a removed worktree's queue can still be sent.
    credentials: Option<Credentials>,
    /// Why the last contact with the hub failed.
    trouble: Option<Setback>,
    /// Rows that have never been sent and whose author waits: only they may use their own route.
    awaited: HashSet<String>,
    /// When each chore was last begun. One that is missing is due.
    begun: HashMap<Chore, Timestamp>,
}

impl Agent {
    pub fn open(layout: Layout, services: Services) -> Agent {
        let id = layout.agent_id();
        let root = layout.root().to_owned();
        let agent = Agent {
            view: View::open(layout, services.setup.mode),
            outbox: Outbox::new(services.store.clone(), &id),
            sessions: Sessions::new(services.store.clone(), &id),
            id,
            services,
            loaded: OnceCell::new(),
            hub_lock: tokio::sync::Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            lease_holds: TaskTracker::new(),
            passing: Mutex::default(),
        };
        agent.remember(|record| record.root = root);
        agent
    }

    /// Reads the queue and the sessions, the first time. Only guards may run before it.
    pub async fn load(&self) -> Result<()> {
        let load = async || {
            self.sessions.load().await?;
            self.outbox.load().await?;
            self.load_marks().await?;
            // The last daemon may have died between storing an act and showing it.
            let pending = self.outbox.shaping_projection().await?;
            self.remember(|record| anticipate(record, &pending));
            self.services.wake.notify_one();
            Ok(())
        };
        self.loaded.get_or_try_init(load).await.copied()
    }

    pub fn layout(&self) -> &Layout {
        &self.view.layout
    }

    pub fn now(&self) -> Timestamp {
        (self.services.clock)()
    }

    /// The settings for work that no caller asked for.
    pub fn settings(&self) -> Settings {
        let overrides = self.passing.lock().overrides.clone();
        self.view.settings.current(&overrides)
    }

    pub fn settings_for(&self, caller: &Caller) -> Settings {
        self.view.settings.current(&Overrides::of(caller))
    }

    /// Takes this caller's mode, proxies and certificates for the work that follows.
    pub fn follow(&self, caller: &Caller) {
        self.passing.lock().overrides = Overrides::of(caller);
        self.services.network.reroute(Transport::of(&caller.env));
    }

    /// Keeps the lease renewed, as a live session does, until the token is dropped.
    pub fn hold_lease(&self) -> TaskTrackerToken {
        self.services.wake.notify_one();
        self.lease_holds.token()
    }

    /// Notes that a session is at work here, in `process`.
    pub async fn attend(&self, session_id: &str, process: Option<Process>) {
        let before =
            self.sessions.update(session_id, |s| std::mem::replace(&mut s.process, process)).await;
        if before != process {
            self.services.wake.notify_one();
        }
    }

    /// Deletes rows for good.
    pub async fn discard(&self, ids: Vec<String>) -> Result<()> {
        self.outbox.delete(ids).await?;
        // The projection may still show what they did.
        self.make_due(Chore::Refresh);
        self.services.wake.notify_one();
        Ok(())
    }

    /// Whether the worktree was removed.
    pub fn is_gone(&self) -> bool {
        !self.layout().root().exists()
    }

    /// Whether a session or a run is at work here.
    pub fn is_attended(&self) -> bool {
        !self.lease_holds.is_empty() || self.sessions.any_alive()
    }

    /// Stores acts, all or none, and shows them in the projection. They are sent soon after.
    /// An event that the hub has not announced is left out.
    pub async fn enqueue(&self, mut rows: Vec<Row>) -> Result<()> {
        let needs = |row: &Row| row.event()?.needs();
        rows.retain(|row| needs(row).is_none_or(|capability| self.understands(capability)));
        let _writing = self.writing.lock().await;
        self.outbox.enqueue(rows.clone(), self.now()).await?;
        self.remember(|record| anticipate(record, &rows));
        self.services.wake.notify_one();
        Ok(())
    }

    /// Changes the record, and the harness's files that show parts of it. None of them is synced,
    /// so whatever the hub cannot tell again belongs in the database.
    pub fn remember(&self, change: impl FnOnce(&mut Record)) {
        let mut current = self.view.record.lock();
        let mut changed = Record::clone(&current);
        change(&mut changed);
        if changed == **current {
            return;
        }
        let layout = self.layout();
        if let Err(error) = changed.write_file(&Record::path(layout), Kind::Cache) {
            tracing::warn!("{error}");
        }
        if changed.projection != current.projection {
            // It fails where `git clean` took the folder, which we do not bring back.
            let _ = changed.projection.write_file(&layout.own(layout::PROJECTION), Kind::Cache);
        }
        if changed.lost != current.lost || changed.claims != current.claims {
            self.publish_status(json!({ "lease_lost": changed.lost.is_some() }));
        }
        *current = Arc::new(changed);
    }

    /// Sets keys of `heartbeat-status.json`, which other scripts read.
    fn publish_status(&self, keys: Value) {
        let _ = files::merge(&self.layout().own(layout::HEARTBEAT_STATUS), keys, Kind::Cache);
    }

    async fn lock_hub(&self) -> HubLock<'_> {
        HubLock(self.hub_lock.lock().await)
    }

    /// Notes how a contact with the hub went, and logs when that changes.
    fn note_contact<T>(&self, outcome: Result<T, Setback>) -> Result<T, Setback> {
        let trouble = outcome.as_ref().err().cloned();
        let before = std::mem::replace(&mut self.passing.lock().trouble, trouble.clone());
        match trouble {
            Some(now) if before.as_ref() != Some(&now) => {
                tracing::warn!("{}: {}", self.id, now.cause())
            }
            None if before.is_some() => tracing::info!("{}: the hub answers again", self.id),
            _ => {}
        }
        outcome
    }
}

fn anticipate(record: &mut Record, rows: &[Row]) {
    for row in rows.iter().filter(|row| row.is_pending()) {
        if let Some(event) = row.event() {
            record.anticipate(row.envelope.slice_id.as_deref(), &event);
        }
    }
}
