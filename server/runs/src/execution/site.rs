//! What all the executions in one repository share.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::ports::{Host, Queue};
use crate::run::Run;
use crate::run::event::Event;
use crate::store::Store;

pub(crate) struct Site {
    pub host: Arc<dyn Host>,
    pub queue: Arc<dyn Queue>,
    /// Outside the checkout and its git directory.
    pub worktrees_dir: PathBuf,
}

impl Site {
    /// Passes on what the hub has not been told. Telling it twice is harmless.
    pub async fn tell_hub(&self, store: &Store, run: &Run) -> Result<()> {
        let (Some(slice), Some(&(through, _))) = (&run.charter.slice, run.unreported.last()) else {
            return Ok(());
        };
        for same_event in run.unreported.chunk_by(|a, b| a.0 == b.0) {
            for (index, (seq, report)) in same_event.iter().enumerate() {
                let key = format!("{} {} {seq} {index}", run.id(), run.created_at);
                self.queue.report(&run.charter.root, &slice.id, &key, report).await?;
            }
        }
        let told = Event::HubTold { through };
        store.commit(run.id(), |_| Ok(vec![told])).await.map(drop)
    }
}
