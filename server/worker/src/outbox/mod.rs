//! Each agent's queue of acts. An act is stored before it is sent, and stays until the hub has it
//! or a person drops it.

mod backoff;
mod row;
mod sql;
mod stored;

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Transaction;
use trycore_base::error::Result;

pub use self::backoff::{Backoff, Setback, Urgency};
pub use self::row::{Channel, Direct, Owner, Row, State};
use crate::store::Store;

/// The queue at a glance. A copy is kept in memory, so that hooks never wait for SQLite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub pending: u32,
    pub rejected: u32,
    pub bytes: u64,
    /// Evicted events that no `telemetry_gap` has counted yet.
    pub dropped: u32,
    pub oldest_at: Option<Timestamp>,
    /// The type, id and reason of the latest refusal.
    pub last_rejection: Option<Rejection>,
    pub backoff: Option<Backoff>,
}

impl Summary {
    /// Whether there is nothing to tell the hub.
    pub fn is_settled(&self) -> bool {
        self.pending == 0 && self.dropped == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub id: String,
    pub event_type: String,
    pub reason: String,
}

pub struct Outbox {
    store: Store,
    agent: Arc<str>,
    summary: Arc<Mutex<Summary>>,
}

/// The agents that have a pending or a refused row.
pub async fn agents_with_unsent(store: &Store) -> Result<Vec<String>> {
    store.transact(sql::agents_with_unsent).await
}

impl Outbox {
    /// The queue of `agent`. Its summary is empty until the first call that reaches the database.
    pub fn new(store: Store, agent: &str) -> Outbox {
        Outbox { store, agent: agent.into(), summary: Arc::default() }
    }

    pub fn summary(&self) -> Summary {
        self.summary.lock().clone()
    }

    /// Reads the summary from the database.
    pub async fn load(&self) -> Result<()> {
        self.change(|_, _| Ok(())).await
    }

    /// Stores `rows` in order, all or none, and enforces the cap. Ids already known are skipped.
    pub async fn enqueue(&self, rows: Vec<Row>, now: Timestamp) -> Result<()> {
        self.change(move |tx, agent| {
            rows.iter().try_for_each(|row| sql::insert(tx, agent, row))?;
            sql::enforce_cap(tx, agent, now)
        })
        .await
    }

    /// As [`Outbox::enqueue`], but rows that are already old get one chance to be sent.
    pub async fn adopt(&self, rows: Vec<Row>) -> Result<()> {
        self.change(move |tx, agent| rows.iter().try_for_each(|row| sql::insert(tx, agent, row)))
            .await
    }

    /// Records a failed pass, and enforces the cap.
    pub async fn hold_back(&self, backoff: Backoff, now: Timestamp) -> Result<()> {
        self.change(move |tx, agent| {
            sql::set_backoff(tx, agent, Some(&backoff))?;
            sql::enforce_cap(tx, agent, now)
        })
        .await
    }

    /// The pending rows that the projection must show before the hub has them.
    pub async fn shaping_projection(&self) -> Result<Vec<Row>> {
        let agent = self.agent.clone();
        self.store.transact(move |tx| sql::select_protected(tx, &agent)).await
    }

    pub async fn find(&self, id: &str) -> Result<Option<Row>> {
        let id = id.to_owned();
        self.store.transact(move |tx| sql::find(tx, &id)).await
    }

    /// What the agent has said of the same slice since row `id`, less notes and refused rows.
    pub async fn later_than(&self, id: &str) -> Result<Vec<Row>> {
        let (agent, id) = (self.agent.clone(), id.to_owned());
        self.store.transact(move |tx| sql::select_later(tx, &agent, &id)).await
    }

    /// The first `limit` pending rows.
    pub async fn head(&self, limit: usize) -> Result<Vec<Row>> {
        self.select("pending", limit).await
    }

    pub async fn pending(&self) -> Result<Vec<Row>> {
        self.select("pending", usize::MAX).await
    }

    pub async fn rejected(&self) -> Result<Vec<Row>> {
        self.select("rejected", usize::MAX).await
    }

    async fn select(&self, state: &'static str, limit: usize) -> Result<Vec<Row>> {
        let agent = self.agent.clone();
        self.store.transact(move |tx| sql::select(tx, &agent, state, limit)).await
    }

    /// Records what became of some rows, and the backoff that holds from now on.
    pub async fn settle(&self, rows: Vec<Row>, backoff: Option<Backoff>) -> Result<()> {
        self.change(move |tx, agent| {
            rows.iter().try_for_each(|row| sql::update(tx, row))?;
            sql::set_backoff(tx, agent, backoff.as_ref())?;
            sql::forget_old_deliveries(tx, agent)
        })
        .await
    }

    /// Queues one `telemetry_gap` for all that was evicted so far. It is written only now, when
    /// the queue has drained, because a row must not change once it may have been sent.
    pub async fn report_gap(&self, owner: Owner, now: Timestamp) -> Result<()> {
        self.change(move |tx, agent| sql::report_gap(tx, agent, owner, now)).await
    }

    /// Makes refused rows pending again, in their old places.
    pub async fn retry(&self, ids: Vec<String>) -> Result<()> {
        self.change(move |tx, agent| ids.iter().try_for_each(|id| sql::retry(tx, agent, id))).await
    }

    pub async fn delete(&self, ids: Vec<String>) -> Result<()> {
        self.change(move |tx, agent| ids.iter().try_for_each(|id| sql::delete(tx, agent, id))).await
    }

    async fn change(
        &self,
        work: impl FnOnce(&Transaction, &str) -> rusqlite::Result<()> + Send + 'static,
    ) -> Result<()> {
        let (agent, summary) = (self.agent.clone(), self.summary.clone());
        let work = move |tx: &Transaction| {
            work(tx, &agent)?;
            sql::summary(tx, &agent)
        };
        self.store.transact_then(work, move |fresh| *summary.lock() = fresh).await
    }
}
