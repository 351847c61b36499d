//! Epics with their slices, and the edges between them.

use super::{Param, Tx, decode, encode, params, placeholders};
use crate::error::{Error, Result};
use crate::model::epic::{Epic, Status};
use crate::model::graph::Edges;

/// What the column `status` holds.
fn word(status: Status) -> &'static str {
    match status {
        Status::Blocked => "blocked",
        Status::Ready => "ready",
        Status::Active => "active",
        Status::Paused => "paused",
        Status::Escalated => "escalated",
        Status::Archived => "archived",
    }
}

impl Tx<'_> {
    pub fn find_epic(&mut self, project: &str, code: &str) -> Result<Option<Epic>> {
        self.one("SELECT doc FROM epics WHERE project = ?1 AND code = ?2", &params![project, code])
    }

    pub fn epic(&mut self, project: &str, code: &str) -> Result<Epic> {
        let missing = || Error::NotFound(format!("there is no epic {code}"));
        self.find_epic(project, code)?.ok_or_else(missing)
    }

    pub fn epic_of_slice(&mut self, project: &str, slice_id: &str) -> Result<Option<Epic>> {
        let sql = "SELECT doc FROM epics WHERE project = ?1 AND slice_id = ?2";
        self.one(sql, &params![project, slice_id])
    }

    /// The epics of these slices, which are then this transaction's alone. All take them in one
    /// order, so that no two wait for each other.
    pub fn hold_slices(&mut self, project: &str, ids: &[&str]) -> Result<Vec<Epic>> {
        // Repeats bound how many distinct statements are ever prepared.
        let count = ids.len().next_power_of_two();
        let ids = ids.iter().cycle().take(count);
        let params = Vec::from_iter([&project].into_iter().chain(ids).map(|it| Param::from(*it)));
        let sql = format!(
            "SELECT doc FROM epics WHERE project = ?1 AND slice_id IN {} ORDER BY slice_id",
            placeholders(2, count)
        );
        self.connection.query_locking(&sql, &params)?.iter().map(|doc| decode(doc)).collect()
    }

    pub fn epic_held_by(&mut self, project: &str, agent: &str) -> Result<Option<Epic>> {
        let sql = "SELECT doc FROM epics WHERE project = ?1 AND holder = ?2";
        self.one(sql, &params![project, agent])
    }

    /// Every epic, in the order of adding them.
    pub fn epics(&mut self, project: &str) -> Result<Vec<Epic>> {
        self.all("SELECT doc FROM epics WHERE project = ?1 ORDER BY position", &params![project])
    }

    /// The epics that are neither in the queue nor archived, most urgent first.
    pub fn begun(&mut self, project: &str) -> Result<Vec<Epic>> {
        // With `IN`, PostgreSQL may read every epic of a project that it has no statistics on.
        let sql = "SELECT doc FROM epics WHERE project = ?1 AND status = 'active'
                   UNION ALL SELECT doc FROM epics WHERE project = ?1 AND status = 'paused'
                   UNION ALL SELECT doc FROM epics WHERE project = ?1 AND status = 'escalated'";
        let mut epics: Vec<Epic> = self.all(sql, &params![project])?;
        epics.sort_by_key(Epic::rank);
        Ok(epics)
    }

    /// Those of them that are not parked.
    pub fn live_epics(&mut self, project: &str) -> Result<Vec<Epic>> {
        Ok(self.begun(project)?.into_iter().filter(Epic::is_live).collect())
    }

    /// Up to `limit` archived epics, the last added first.
    pub fn archive(&mut self, project: &str, limit: i64) -> Result<Vec<Epic>> {
        let sql = "SELECT doc FROM epics
                   WHERE project = ?1 AND status = 'archived' ORDER BY position DESC LIMIT ?2";
        self.all(sql, &params![project, limit])
    }

    /// How many epics are in `status`, up to `limit`.
    pub fn count(&mut self, project: &str, status: Status, limit: i64) -> Result<usize> {
        let sql = "SELECT CAST(count(*) AS TEXT)
                   FROM (SELECT 1 FROM epics WHERE project = ?1 AND status = ?2 LIMIT ?3) AS counted";
        let counts = self.texts(sql, &params![project, word(status), limit])?;
        counts.concat().parse().map_err(Error::storage)
    }

    /// The archived epics that have not landed, in the order of adding them.
    pub fn unlanded(&mut self, project: &str) -> Result<Vec<Epic>> {
        let sql = "SELECT doc FROM epics
            WHERE project = ?1 AND status = 'archived' AND landed = 0 ORDER BY position";
        self.all(sql, &params![project])
    }

    /// The epics that wait for a person, archived or not, most urgent first.
    pub fn escalated(&mut self, project: &str) -> Result<Vec<Epic>> {
        let sql = "SELECT doc FROM epics
            WHERE project = ?1 AND escalated = 1 ORDER BY priority, position";
        self.all(sql, &params![project])
    }

    /// Up to `limit` unreleased epics in `status` that rank after `after`, most urgent first.
    pub fn queue(
        &mut self,
        project: &str,
        status: Status,
        after: Option<&Epic>,
        limit: i64,
    ) -> Result<Vec<Epic>> {
        let sql = "SELECT doc FROM epics
                   WHERE project = ?1 AND status = ?2 AND released = 0
                     AND (priority, position) > (?3, ?4)
                   ORDER BY priority, position LIMIT ?5";
        let (priority, position) = after.map_or((i64::MIN, 0), Epic::rank);
        self.all(sql, &params![project, word(status), priority, position, limit])
    }

    pub fn save_epic(&mut self, project: &str, epic: &Epic) -> Result<()> {
        let sql = "INSERT INTO epics (project, code, status, priority, position, released,
                slice_id, holder, landed, escalated, doc)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                   ON CONFLICT (project, code) DO UPDATE SET
                     status = excluded.status, priority = excluded.priority,
                     released = excluded.released, slice_id = excluded.slice_id,
                     holder = excluded.holder,
                landed = excluded.landed, escalated = excluded.escalated, doc = excluded.doc";
        let ((priority, position), doc) = (epic.rank(), encode(epic)?);
        let row = params![
            project,
            &epic.spec.code,
            word(epic.status()),
            priority,
            position,
            i64::from(epic.released),
            epic.slice.as_ref().map(|slice| slice.id.as_str()),
            epic.holder(),
            i64::from(epic.landed().is_some()),
            i64::from(epic.slice.as_ref().is_some_and(|slice| slice.escalation.is_some())),
            &doc,
        ];
        self.execute(sql, &row).map(drop)
    }

    pub fn delete_epic(&mut self, project: &str, code: &str) -> Result<()> {
        self.save_dependencies(project, code, &[])?;
        let sql = "DELETE FROM epics WHERE project = ?1 AND code = ?2";
        self.execute(sql, &params![project, code]).map(drop)
    }

    pub fn save_dependencies(&mut self, project: &str, code: &str, needs: &[String]) -> Result<()> {
        let sql = "DELETE FROM dependencies WHERE project = ?1 AND epic = ?2";
        self.execute(sql, &params![project, code])?;
        let rows: Vec<_> = needs.iter().map(|needed| params![project, code, needed]).collect();
        self.insert("dependencies (project, epic, needs)", &rows)
    }

    /// The codes of the epics that depend on `code`.
    pub fn dependents(&mut self, project: &str, code: &str) -> Result<Vec<String>> {
        let sql = "SELECT epic FROM dependencies WHERE project = ?1 AND needs = ?2";
        self.texts(sql, &params![project, code])
    }

    pub fn edges(&mut self, project: &str) -> Result<Edges> {
        // A code never holds a space.
        let sql = "SELECT epic || ' ' || needs FROM dependencies WHERE project = ?1";
        let mut edges = Edges::new();
        for (epic, needs) in
            self.texts(sql, &params![project])?.iter().filter_map(|row| row.split_once(' '))
        {
            edges.entry(epic.to_owned()).or_default().push(needs.to_owned());
        }
        Ok(edges)
    }
}
