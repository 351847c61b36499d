//! What all the executions in one repository share.

use std::path::PathBuf;
use std::sync::Arc;

use trycore_delivery::verifier::Verifier;
use trycore_delivery::workspace;
use trycore_proto::repo::Worktree;

use crate::error::Result;
use crate::ports::{Host, Queue};
use crate::run::Run;
use crate::run::event::Event;
use crate::store::Store;

pub(crate) struct Site {
    pub host: Arc<dyn Host>,
    pub queue: Arc<dyn Queue>,
    pub verifier: Arc<Verifier>,
    /// Outside the checkout and its git directory.
    pub worktrees_dir: PathBuf,
}

impl Site {
    pub fn worktrees_of(&self, run: &str) -> PathBuf {
        self.worktrees_dir.join(run)
    }

    /// The run, made this repository's own if the repository was moved or copied, or the run's
    /// checkout removed. So nothing is ever done in a repository that another daemon serves.
    pub async fn at_home(&self, store: &Store, id: &str) -> Result<Arc<Run>> {
        let (run, repository) = (store.run(id).await?, self.verifier.repository());
        let worktrees = self.worktrees_of(id);
        workspace::reclaim(repository, &worktrees)?;
        let checkout = Worktree::discover(&run.charter.root);
        if checkout.is_some_and(|it| {
            it.root == run.charter.root && it.common_dir == repository.main().common_dir
        }) {
            return Ok(run);
        }
        let moved = Event::Moved { root: repository.root().to_owned(), worktrees };
        store.commit(id, |_| Ok(vec![moved])).await
    }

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
