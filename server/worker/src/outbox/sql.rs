//! The outbox's statements.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{OptionalExtension, Result, Transaction, params};
use serde_json::Value;
use trycore_base::stored::Document;
use trycore_proto::event::{Envelope, Event};

use super::{Backoff, Channel, Owner, Rejection, Row, State, Summary};

const MAX_BYTES: u64 = 5 << 20;
const MAX_AGE: Duration = Duration::from_secs(72 * 3600);
/// Delivered rows stay for this many later ones, so that a repeated request finds its id.
const DELIVERED_KEPT: i64 = 2000;

const COLUMNS: &str =
    "id, event_type, payload, slice_id, channel, hub, agent_key, enqueued_at, state, reason";

/// None if the column is null.
fn document<T: Document>(row: &rusqlite::Row, at: usize) -> Result<Option<T>> {
    let read = row.get::<_, Option<Value>>(at)?.map(T::from_stored).transpose();
    read.map_err(|why| rusqlite::Error::FromSqlConversionFailure(at, Type::Text, why.into()))
}

fn timestamp(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

fn read(row: &rusqlite::Row) -> Result<Row> {
    Ok(Row {
        envelope: Envelope {
            client_event_id: row.get(0)?,
            event_type: row.get(1)?,
            payload: row.get(2)?,
            slice_id: row.get(3)?,
        },
        channel: document(row, 4)?.unwrap_or(Channel::Nowhere),
        owner: Owner { hub: row.get(5)?, agent_key: row.get(6)? },
        enqueued_at: timestamp(row.get(7)?),
        state: match row.get_ref(8)?.as_str()? {
            "pending" => State::Pending,
            "delivered" => State::Delivered,
            _ => State::Rejected { reason: row.get(9)? },
        },
    })
}

fn state_columns(state: &State) -> (&str, Option<&str>) {
    match state {
        State::Pending => ("pending", None),
        State::Delivered => ("delivered", None),
        State::Rejected { reason } => ("rejected", Some(reason)),
    }
}

pub fn insert(tx: &Transaction, agent: &str, row: &Row) -> Result<()> {
    let (state, reason) = state_columns(&row.state);
    let sql = format!(
        "INSERT INTO outbox ({COLUMNS}, agent, evictable, bytes)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING"
    );
    tx.prepare_cached(&sql)?.execute(params![
        row.id(),
        row.envelope.event_type,
        row.envelope.payload.to_string(),
        row.envelope.slice_id,
        row.channel.to_stored(),
        row.owner.hub,
        row.owner.agent_key,
        row.enqueued_at.as_microsecond(),
        state,
        reason,
        agent,
        row.is_evictable(),
        row.bytes() as i64,
    ])?;
    Ok(())
}

pub fn update(tx: &Transaction, row: &Row) -> Result<()> {
    let (state, reason) = state_columns(&row.state);
    tx.prepare_cached("UPDATE outbox SET state = ?, reason = ?, channel = ? WHERE id = ?")?
        .execute(params![state, reason, row.channel.to_stored(), row.id()])?;
    Ok(())
}

pub fn find(tx: &Transaction, id: &str) -> Result<Option<Row>> {
    let sql = format!("SELECT {COLUMNS} FROM outbox WHERE id = ?");
    tx.prepare_cached(&sql)?.query_row([id], read).optional()
}

pub fn select(tx: &Transaction, agent: &str, state: &str, limit: usize) -> Result<Vec<Row>> {
    let sql =
        format!("SELECT {COLUMNS} FROM outbox WHERE agent = ? AND state = ? ORDER BY seq LIMIT ?");
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    tx.prepare_cached(&sql)?.query_map(params![agent, state, limit], read)?.collect()
}

pub fn select_protected(tx: &Transaction, agent: &str) -> Result<Vec<Row>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM outbox WHERE agent = ? AND state = 'pending' AND NOT evictable ORDER BY seq"
    );
    tx.prepare_cached(&sql)?.query_map([agent], read)?.collect()
}

pub fn select_later(tx: &Transaction, agent: &str, id: &str) -> Result<Vec<Row>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM outbox, (SELECT seq AS since, slice_id AS slice FROM outbox WHERE id = ?)
         WHERE agent = ? AND seq > since AND slice_id IS slice AND state != 'rejected'
         AND NOT evictable ORDER BY seq"
    );
    tx.prepare_cached(&sql)?.query_map([id, agent], read)?.collect()
}

pub fn agents_with_unsent(tx: &Transaction) -> Result<Vec<String>> {
    let mut select =
        tx.prepare("SELECT agent FROM queues WHERE pending + rejected > 0 ORDER BY agent")?;
    select.query_map([], |row| row.get(0))?.collect()
}

pub fn retry(tx: &Transaction, agent: &str, id: &str) -> Result<()> {
    let sql = "UPDATE outbox SET state = 'pending', reason = NULL
               WHERE agent = ? AND id = ? AND state = 'rejected'";
    tx.prepare_cached(sql)?.execute([agent, id]).map(drop)
}

pub fn delete(tx: &Transaction, agent: &str, id: &str) -> Result<()> {
    tx.prepare_cached("DELETE FROM outbox WHERE agent = ? AND id = ?")?
        .execute([agent, id])
        .map(drop)
}

pub fn set_backoff(tx: &Transaction, agent: &str, backoff: Option<&Backoff>) -> Result<()> {
    tx.prepare_cached("UPDATE queues SET backoff = ?1 WHERE agent = ?2 AND backoff IS NOT ?1")?
        .execute(params![backoff.map(Document::to_stored), agent])
        .map(drop)
}

pub fn forget_old_deliveries(tx: &Transaction, agent: &str) -> Result<()> {
    let sql = "DELETE FROM outbox WHERE agent = ? AND state = 'delivered'
               AND seq < (SELECT max(seq) FROM outbox) - ?";
    tx.prepare_cached(sql)?.execute(params![agent, DELIVERED_KEPT]).map(drop)
}

/// Evicts what is too old, then the oldest until the queue fits. Protected rows always stay.
pub fn enforce_cap(tx: &Transaction, agent: &str, now: Timestamp) -> Result<()> {
    let mut dropped = tx
        .prepare_cached(
            "DELETE FROM outbox INDEXED BY outbox_evictable
             WHERE agent = ? AND state = 'pending' AND evictable AND enqueued_at < ?",
        )?
        .execute(params![agent, (now - MAX_AGE).as_microsecond()])?;
    let mut evict_one = tx.prepare_cached(
        "DELETE FROM outbox WHERE seq = (
             SELECT seq FROM outbox INDEXED BY outbox_evictable
             WHERE agent = ?1 AND state = 'pending' AND evictable ORDER BY enqueued_at LIMIT 1
         ) AND (SELECT bytes FROM queues WHERE agent = ?1) > ?2",
    )?;
    while evict_one.execute(params![agent, MAX_BYTES as i64])? > 0 {
        dropped += 1;
    }
    if dropped > 0 {
        let sql = "UPDATE queues SET dropped = dropped + ? WHERE agent = ?";
        tx.execute(sql, params![dropped as i64, agent])?;
    }
    Ok(())
}

pub fn report_gap(tx: &Transaction, agent: &str, owner: Owner, now: Timestamp) -> Result<()> {
    let dropped = summary(tx, agent)?.dropped;
    if dropped == 0 {
        return Ok(());
    }
    let gap = Event::TelemetryGap {
        dropped: dropped.into(),
        window_h: MAX_AGE.as_secs_f64() / 3600.0,
        reason: "the outbox passed 5 MB or 72 h, and dropped progress_noted events".to_owned(),
    };
    insert(tx, agent, &Row::new(&gap, None, owner, now))?;
    tx.execute("UPDATE queues SET dropped = 0 WHERE agent = ?", [agent]).map(drop)
}

pub fn summary(tx: &Transaction, agent: &str) -> Result<Summary> {
    let sql = "SELECT pending, q.rejected, q.bytes, dropped, backoff, r.id, r.event_type, r.reason,
                   (SELECT enqueued_at FROM outbox WHERE agent = ?1 AND state = 'pending'
                    ORDER BY seq LIMIT 1)
               FROM queues q LEFT JOIN outbox r ON r.seq =
                   (SELECT max(seq) FROM outbox WHERE agent = ?1 AND state = 'rejected')
               WHERE q.agent = ?1";
    let read = |row: &rusqlite::Row| {
        Ok(Summary {
            pending: row.get(0)?,
            rejected: row.get(1)?,
            bytes: row.get::<_, i64>(2)?.unsigned_abs(),
            dropped: row.get(3)?,
            backoff: document(row, 4)?,
            last_rejection: match row.get(5)? {
                Some(id) => Some(Rejection { id, event_type: row.get(6)?, reason: row.get(7)? }),
                None => None,
            },
            oldest_at: row.get::<_, Option<i64>>(8)?.map(timestamp),
        })
    };
    Ok(tx.prepare_cached(sql)?.query_row([agent], read).optional()?.unwrap_or_default())
}
