//! Gates that were marked `na`. No hub is told, so the database has the only copy. A trigger there
//! takes a mark away in the transaction that stores a verdict on its gate.

use rusqlite::Transaction;
use trycore_base::error::Result;
use trycore_proto::slice::Gate;

use super::Agent;

impl Agent {
    /// Marks a gate of the active slice, and forgets the marks of earlier slices.
    pub async fn mark_not_applicable(&self, gate: Gate) -> Result<()> {
        let record = self.view.record();
        let Some(slice) = &record.projection.active_slice else { return Ok(()) };
        self.store_marks(vec![(slice.slice_id.clone(), gate)]).await
    }

    /// Reads the marks, with any that the record alone has.
    pub(super) async fn load_marks(&self) -> Result<()> {
        self.store_marks(self.view.record().not_applicable.clone()).await
    }

    async fn store_marks(&self, new: Vec<(String, Gate)>) -> Result<()> {
        let (_writing, agent) = (self.writing.lock().await, self.id.clone());
        let change = move |tx: &Transaction| {
            for (slice, gate) in &new {
                tx.execute("DELETE FROM marks WHERE agent = ? AND slice_id != ?", [&agent, slice])?;
                tx.execute(
                    "REPLACE INTO marks VALUES (?, ?, ?)",
                    [&agent, slice, &gate.to_string()],
                )?;
            }
            tx.prepare("SELECT slice_id, gate FROM marks WHERE agent = ?")?
                .query_map([&agent], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<rusqlite::Result<Vec<(String, String)>>>()
        };
        let stored = self.services.store.transact(change).await?.into_iter();
        let marks = stored.filter_map(|(slice, gate)| Some((slice, gate.parse().ok()?))).collect();
        self.remember(|record| record.set_marks(marks));
        Ok(())
    }
}
