//! The event log and the audit log. Both only grow.

use std::collections::HashSet;

use super::{Param, ROWS_AT_ONCE, Tx, encode, params, placeholders};
use crate::error::Result;
use crate::model::log::{AuditEntry, LoggedEvent};

impl Tx<'_> {
    /// Those of `ids` that are in the log.
    pub fn logged_ids(&mut self, project: &str, ids: &[&str]) -> Result<HashSet<String>> {
        let mut logged = HashSet::new();
        for chunk in ids.chunks(ROWS_AT_ONCE) {
            // `|| ''` keeps the indexes that begin with `project` out of the plan. PostgreSQL would
            // otherwise read the whole log of a project that its statistics have not met yet.
            let sql = format!(
                "SELECT client_event_id FROM events
                 WHERE project || '' = ?1 AND client_event_id IN {}",
                placeholders(2, chunk.len())
            );
            let params: Vec<_> =
                [&project].into_iter().chain(chunk).map(|text| Param::from(*text)).collect();
            logged.extend(self.texts(&sql, &params)?);
        }
        Ok(logged)
    }

    pub fn append_events(&mut self, project: &str, events: &[LoggedEvent]) -> Result<()> {
        let docs = events.iter().map(encode).collect::<Result<Vec<_>>>()?;
        let rows: Vec<_> = (events.iter().zip(&docs))
            .map(|(event, doc)| {
                params![project, event.seq, &event.client_event_id, event.epic_code.as_deref(), doc]
            })
            .collect();
        self.insert("events (project, seq, client_event_id, epic, doc)", &rows)
    }

    /// Up to `limit` events after number `after`, of one epic or of the whole project.
    pub fn events(
        &mut self,
        project: &str,
        epic: Option<&str>,
        after: i64,
        limit: i64,
    ) -> Result<Vec<LoggedEvent>> {
        match epic {
            None => self.all(
                "SELECT doc FROM events WHERE project = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3",
                &params![project, after, limit],
            ),
            Some(epic) => self.all(
                "SELECT doc FROM events WHERE project = ?1 AND epic = ?2 AND seq > ?3
                 ORDER BY seq LIMIT ?4",
                &params![project, epic, after, limit],
            ),
        }
    }

    /// `project` is none for what concerns the whole hub.
    pub fn append_audit(&mut self, project: Option<&str>, entry: &AuditEntry) -> Result<()> {
        self.insert("audit (project, doc)", &[params![project, &encode(entry)?]])
    }

    /// The latest `limit` entries of a project, oldest first, with the hub's own if `hub_wide`.
    pub fn audit(&mut self, project: &str, hub_wide: bool, limit: i64) -> Result<Vec<AuditEntry>> {
        let or_hub = if hub_wide { "OR project IS NULL" } else { "" };
        let sql =
            format!("SELECT doc FROM audit WHERE project = ?1 {or_hub} ORDER BY seq DESC LIMIT ?2");
        let mut entries = self.all(&sql, &params![project, limit])?;
        entries.reverse();
        Ok(entries)
    }
}
