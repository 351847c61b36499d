//! Moving events between the harness's outbox folder and our queue, in either direction.

use trycore_base::error::{Error, Result};
use trycore_base::files;

use super::{Agent, anticipate};
use crate::harness::old_outbox;

impl Agent {
    /// Queues the files in the old outbox, and removes each once its row is durable.
    /// They stay where they are until there is a hub that they can be said to be for.
    pub async fn adopt_old_outbox(&self) -> Result<usize> {
        if !old_outbox::has_files(self.layout())
            || self.lacks_own_identity()
            || self.hub().is_none()
        {
            return Ok(0);
        }
        let _writing = self.writing.lock().await;
        let (layout, owner, now) = (self.layout().clone(), self.owner(), self.now());
        let read = tokio::task::spawn_blocking(move || old_outbox::read(&layout, &owner, now));
        let (paths, rows): (Vec<_>, Vec<_>) = read.await.map_err(Error::new)?.into_iter().unzip();
        if rows.is_empty() {
            return Ok(0);
        }
        self.outbox.adopt(rows.clone()).await?;
        self.remember(|record| anticipate(record, &rows));
        self.services.wake.notify_one();
        tracing::info!("{}: adopted {} files of the old outbox", self.id, rows.len());
        let remove = move || paths.iter().try_for_each(|path| files::remove(path));
        tokio::task::spawn_blocking(remove).await.map_err(Error::new)??;
        Ok(rows.len())
    }

    /// Writes every undelivered row as a file of the old outbox, and then forgets it.
    pub async fn hand_back(&self) -> Result<usize> {
        let (_hub_lock, _writing) = (self.lock_hub().await, self.writing.lock().await);
        self.outbox.report_gap(self.owner(), self.now()).await?;
        let mut rows = self.outbox.pending().await?;
        rows.extend(self.outbox.rejected().await?);
        let ids: Vec<_> = rows.iter().map(|row| row.id().to_owned()).collect();
        let layout = self.layout().clone();
        let write = tokio::task::spawn_blocking(move || old_outbox::write(&layout, &rows));
        write.await.map_err(Error::new)??;
        let count = ids.len();
        self.outbox.delete(ids).await.map(|()| count)
    }
}
