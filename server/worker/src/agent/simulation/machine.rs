//! One agent's machine: its disk and its clock, which outlive a crash, and its daemon, which does not.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use tempfile::TempDir;
use tokio::sync::oneshot;
use trycore_base::layout::Layout;
use trycore_proto::repo::Worktree;

use super::wire::{Answer, Packet, Wire};
use crate::agent::{Agent, Services, records_folder};
use crate::settings::Mode;
use crate::setup::{EMBEDDED, Setup};
use crate::store::Store;

/// A gap only counts. These triggers remember which rows each count stood for.
const WATCH_DROPS: &str = "
    CREATE TABLE deleted (id TEXT, counted INTEGER DEFAULT 0);
    CREATE TRIGGER deleting AFTER DELETE ON outbox
        BEGIN INSERT INTO deleted (id) VALUES (old.id); END;
    CREATE TRIGGER counting AFTER UPDATE OF dropped ON queues WHEN new.dropped > old.dropped BEGIN
        UPDATE deleted SET counted = 1
        WHERE rowid > (SELECT max(rowid) FROM deleted) - (new.dropped - old.dropped);
    END";

/// A clock that moves only when it is told to.
#[derive(Clone)]
pub struct Clock(Arc<AtomicI64>);

impl Clock {
    pub fn new() -> Clock {
        Clock(Arc::new(AtomicI64::new(1_900_000_000)))
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.0.load(Ordering::Relaxed)).unwrap()
    }

    pub fn shift(&self, seconds: i64) {
        self.0.fetch_add(seconds, Ordering::Relaxed);
    }

    pub fn reader(&self) -> trycore_base::clock::Clock {
        let clock = self.clone();
        Arc::new(move || clock.now())
    }
}

/// The two things that a daemon can have on the wire at once.
#[derive(Clone, Copy, Debug)]
pub enum Lane {
    /// Whatever holds the agent's turn.
    Turn,
    Renewal,
}

/// Work that waits for the hub.
pub struct Waiting {
    pub work: LocalBoxFuture<'static, ()>,
    pub reply: oneshot::Sender<Answer>,
    pub flight: Flight,
}

pub enum Flight {
    Out(Packet),
    Back(Answer),
}

pub struct Machine {
    pub name: String,
    pub clock: Clock,
    pub agent: Arc<Agent>,
    lanes: [Option<Waiting>; 2],
    wire: Arc<Wire>,
    store: Store,
    _disk: TempDir,
}

impl Machine {
    pub async fn new(wire: Wire) -> Machine {
        let disk = TempDir::new().unwrap();
        std::fs::create_dir(disk.path().join(".git")).unwrap();
        std::fs::write(disk.path().join(".git/HEAD"), "ref: refs/heads/main").unwrap();
        let worktree = Worktree::discover(disk.path()).unwrap();
        std::fs::create_dir_all(records_folder(&worktree.state_dir())).unwrap();
        let (clock, store, wire) = (Clock::new(), Store::in_memory(), Arc::new(wire));
        store.transact(|tx| tx.execute_batch(WATCH_DROPS)).await.unwrap();
        let agent = boot(Layout::new(worktree), &clock, &store, &wire).await;
        agent.provision().await.unwrap();
        let name = wire.name.clone();
        Machine { name, clock, agent, lanes: [None, None], wire, store, _disk: disk }
    }

    pub fn lane(&mut self, lane: Lane) -> &mut Option<Waiting> {
        &mut self.lanes[lane as usize]
    }

    /// The ids of the rows that the outbox dropped and counted.
    pub async fn dropped(&self) -> HashSet<String> {
        let ids = self.store.transact(|tx| {
            let mut counted = tx.prepare("SELECT id FROM deleted WHERE counted")?;
            counted.query_map([], |row| row.get(0))?.collect()
        });
        ids.await.unwrap()
    }

    /// Kills the daemon and starts another. Returns the requests that are still on their way.
    pub async fn crash(&mut self) -> Vec<Packet> {
        let killed = std::mem::take(&mut self.lanes).into_iter().flatten();
        let on_their_way = killed.filter_map(|waiting| match waiting.flight {
            Flight::Out(packet) => Some(packet),
            Flight::Back(_) => None,
        });
        let on_their_way = on_their_way.collect();
        self.agent = boot(self.agent.layout().clone(), &self.clock, &self.store, &self.wire).await;
        on_their_way
    }
}

async fn boot(layout: Layout, clock: &Clock, store: &Store, wire: &Arc<Wire>) -> Arc<Agent> {
    let services = Services {
        setup: Setup { mode: Mode::Runtime, hub: Some(EMBEDDED.to_owned()) },
        clock: clock.reader(),
        store: store.clone(),
        network: wire.clone(),
        wake: Arc::default(),
    };
    let agent = Agent::open(layout, services);
    agent.load().await.unwrap();
    Arc::new(agent)
}
