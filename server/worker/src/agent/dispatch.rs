//! Sending the queue to the hub, in order.

use serde_json::Value;
use trycore_base::error::Result;

use super::{Agent, Chore, HubLock};
use crate::harness::old_outbox;
use crate::link::{Fault, Link, Refusal, delivery};
use crate::outbox::{Backoff, Channel, Direct, Owner, Row, Setback, State, Urgency};

const MAX_BATCH_ROWS: usize = 100;
const MAX_BATCH_BYTES: usize = 256 << 10;
/// A direct request is given up when the hub has called one graph version stale this often.
const STALE_GRAPH_ATTEMPTS: u32 = 3;

/// What became of an act that its author waited for.
#[derive(Debug)]
pub enum Fate {
    Delivered,
    Queued(Setback),
    Rejected(String),
}

/// What goes in the next request.
enum Parcel {
    /// Rows that were written for another hub or agent, and are never sent.
    Foreign(Vec<Row>),
    OwnRoute(Row, String, Value),
    Direct(Row, Direct),
    Batch(Vec<Row>),
}

impl Agent {
    /// Stores an act so that, at the head of the queue, it tries its own route once.
    pub async fn enqueue_awaited(&self, row: Row) -> Result<()> {
        let id = row.id().to_owned();
        self.passing.lock().awaited.insert(id.clone());
        self.enqueue(vec![row]).await.inspect_err(|_| _ = self.passing.lock().awaited.remove(&id))
    }

    /// Sends the queue, and says what became of the stored row `id`.
    pub async fn deliver(&self, id: &str) -> Fate {
        let hub_lock = self.lock_hub().await;
        let pass = self.drain_in(&hub_lock, Urgency::Act).await;
        self.passing.lock().awaited.remove(id);
        let fate = match (self.outbox.find(id).await.ok().flatten().map(|row| row.state), &pass) {
            (Some(State::Delivered), _) => Fate::Delivered,
            (Some(State::Rejected { reason }), _) => Fate::Rejected(reason),
            (_, Err(setback)) => Fate::Queued(setback.clone()),
            (_, Ok(())) => Fate::Queued(Setback::transient("the outbox cannot be read")),
        };
        if pass.is_ok() && self.is_due(Chore::Refresh) {
            let _ = self.refresh_in(&hub_lock).await;
        }
        fate
    }

    /// Makes one pass through the queue, and then refreshes the projection if that changed it.
    pub async fn drain(&self, urgency: Urgency) -> Result<(), Setback> {
        let hub_lock = self.lock_hub().await;
        let had_work = !self.outbox.summary().is_settled();
        self.drain_in(&hub_lock, urgency).await?;
        if had_work && self.is_due(Chore::Refresh) {
            let _ = self.refresh_in(&hub_lock).await;
        }
        Ok(())
    }

    pub(super) async fn drain_in(
        &self,
        hub_lock: &HubLock<'_>,
        urgency: Urgency,
    ) -> Result<(), Setback> {
        let summary = self.outbox.summary();
        if summary.is_settled() {
            return Ok(());
        }
        if let Some(waiting) =
            summary.backoff.filter(|b| !b.remaining(urgency, self.now()).is_zero())
        {
            return Err(Setback::transient(waiting.cause));
        }
        let outcome = self.note_contact(self.send_all(hub_lock).await);
        if let Err(setback) = &outcome {
            let backoff =
                Backoff::after(self.outbox.summary().backoff.as_ref(), setback, self.now());
            // Should the backoff not be stored, this alone keeps the next pass from following at once.
            if self.outbox.hold_back(backoff, self.now()).await.is_err() {
                self.begin(Chore::Dispatch);
            }
        }
        outcome
    }

    async fn send_all(&self, hub_lock: &HubLock<'_>) -> Result<(), Setback> {
        let link = self.link().await?;
        let sender = self.owner();
        let mut limit = MAX_BATCH_ROWS;
        loop {
            let Some(parcel) = self.next_parcel(self.outbox.head(limit).await?, &sender) else {
                if self.outbox.summary().dropped == 0 {
                    return Ok(());
                }
                self.outbox.report_gap(sender.clone(), self.now()).await?;
                continue;
            };
            match parcel {
                Parcel::Foreign(rows) => {
                    self.conclude(rows.into_iter().map(set_aside).collect()).await?
                }
                Parcel::OwnRoute(row, path, body) => {
                    self.send_alone(&link, row, &path, body).await?
                }
                Parcel::Direct(row, direct) => {
                    self.send_direct(hub_lock, &link, row, direct).await?
                }
                Parcel::Batch(rows) => limit = self.send_batch(&link, rows, limit).await?,
            }
        }
    }

    fn next_parcel(&self, head: Vec<Row>, sender: &Owner) -> Option<Parcel> {
        let first = head.first()?.clone();
        if !first.owner.admits(sender) {
            let foreign = head.into_iter().take_while(|row| !row.owner.admits(sender));
            return Some(Parcel::Foreign(foreign.collect()));
        }
        if let Channel::Direct(direct) = first.channel.clone() {
            return Some(Parcel::Direct(first, direct));
        }
        let awaited = &mut self.passing.lock().awaited;
        if awaited.remove(first.id())
            && let Some((path, body)) = delivery::own_route(&first)
        {
            return Some(Parcel::OwnRoute(first, path, body));
        }
        let mut bytes = 0;
        let batch = head.into_iter().take_while(|row| {
            bytes += row.bytes();
            row.id() == first.id()
                || (bytes <= MAX_BATCH_BYTES
                    && row.channel.shares_route_with(&first.channel)
                    && row.owner.admits(sender)
                    && !awaited.contains(row.id()))
        });
        Some(Parcel::Batch(batch.collect()))
    }

    async fn send_alone(
        &self,
        link: &Link,
        row: Row,
        path: &str,
        body: Value,
    ) -> Result<(), Setback> {
        match link.post(path, body).await {
            Ok(_) => self.conclude(vec![row.into_state(State::Delivered)]).await,
            Err(Fault::Refused(refusal)) if matches!(refusal.status, 409 | 422) => {
                self.conclude(vec![row.rejected(refusal.reason)]).await
            }
            // The row stays at the head, and goes next in a batch.
            Err(Fault::Refused(_)) => Ok(()),
            Err(Fault::Setback(setback)) => Err(setback),
        }
    }

    /// Returns the size of the next batch. Halving finds the row that a refusal of the whole is about.
    async fn send_batch(
        &self,
        link: &Link,
        rows: Vec<Row>,
        limit: usize,
    ) -> Result<usize, Setback> {
        let refusal = match link.send_batch(&rows).await {
            Ok(states) => {
                let unanswered = states.contains(&State::Pending);
                let judged = rows.into_iter().zip(states).map(|(row, state)| row.into_state(state));
                self.conclude(judged.filter(|row| !row.is_pending()).collect()).await?;
                if unanswered {
                    return Err(Setback::transient("the hub's ack left some events out"));
                }
                return Ok(limit);
            }
            Err(Fault::Refused(refusal)) if !refusal.is_no_route() => refusal,
            Err(fault) => return Err(fault.into()),
        };
        let cut_over =
            refusal.status == 409 && rows.iter().all(|row| row.channel != Channel::Events);
        if rows.len() > 1 && !cut_over {
            return Ok(rows.len() / 2);
        }
        let advice =
            if cut_over { "; after a cutover, run `trycore init --mode runtime`" } else { "" };
        let reason = format!("{}{advice}", refusal.reason);
        self.conclude(rows.into_iter().map(|row| row.rejected(reason.clone())).collect()).await?;
        Ok(MAX_BATCH_ROWS)
    }

    async fn send_direct(
        &self,
        hub_lock: &HubLock<'_>,
        link: &Link,
        row: Row,
        direct: Direct,
    ) -> Result<(), Setback> {
        let version = self.view.record().projection.context.graph_version;
        match link.send_direct(&row, &direct, version).await {
            Ok(response) => {
                old_outbox::write_ack(self.layout(), &row, &response, self.now())?;
                self.conclude(vec![row.into_state(State::Delivered)]).await
            }
            Err(Fault::Refused(refusal)) if refusal.is_stale_graph() => {
                self.note_stale_graph(&refusal);
                let _ = self.refresh_in(hub_lock).await;
                self.count_stale_graph(row, direct, version, refusal).await
            }
            Err(Fault::Refused(refusal)) => self.conclude(vec![row.rejected(refusal.reason)]).await,
            Err(Fault::Setback(setback)) => Err(setback),
        }
    }

    async fn count_stale_graph(
        &self,
        row: Row,
        direct: Direct,
        version: Option<i64>,
        refusal: Refusal,
    ) -> Result<(), Setback> {
        let graph_409 =
            if direct.graph_409_at_version == version { direct.graph_409 + 1 } else { 1 };
        if graph_409 >= STALE_GRAPH_ATTEMPTS {
            return self.conclude(vec![row.rejected(refusal.reason)]).await;
        }
        let channel =
            Channel::Direct(Direct { graph_409, graph_409_at_version: version, ..direct });
        self.outbox.settle(vec![Row { channel, ..row }], self.outbox.summary().backoff).await?;
        Err(Setback::transient(refusal.reason))
    }

    /// Stores the hub's word on some rows. Any word at all ends the backoff.
    async fn conclude(&self, rows: Vec<Row>) -> Result<(), Setback> {
        for row in &rows {
            if let State::Rejected { reason } = &row.state {
                tracing::warn!(
                    "{}: {} {} refused: {reason}",
                    self.id,
                    row.envelope.event_type,
                    row.id()
                );
            }
        }
        if rows.iter().any(Row::shapes_projection) {
            self.make_due(Chore::Refresh);
        }
        if rows.is_empty() {
            return Ok(());
        }
        Ok(self.outbox.settle(rows, None).await?)
    }
}

fn set_aside(row: Row) -> Row {
    let Owner { hub, agent_key } = &row.owner;
    let agent = agent_key.as_deref().unwrap_or("an agent");
    let reason = format!(
        "not sent: it was written for {agent} at {hub}, and the credentials are now another's"
    );
    row.rejected(reason)
}
