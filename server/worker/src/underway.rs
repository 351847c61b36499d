//! Ops that take longer than a caller waits for one answer. The caller is told so, and sends the
//! same request again. A daemon that hangs is thereby still told from a check that is slow.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use trycore_proto::local::{Reply, STILL_RUNNING};

/// How long a reply is kept for a caller who may be between two requests.
const KEPT_FOR: Duration = Duration::from_secs(120);

type Outcome = Option<(Reply, Instant)>;

/// By the ids of their requests.
#[derive(Default)]
pub struct Underway(Mutex<HashMap<String, Awaited>>);

#[derive(Clone)]
pub struct Awaited(watch::Receiver<Outcome>);

impl Underway {
    pub fn find(&self, id: &str) -> Option<Awaited> {
        self.0.lock().get(id).cloned()
    }

    pub fn begin(
        &self,
        errands: &TaskTracker,
        id: String,
        op: impl Future<Output = Reply> + Send + 'static,
    ) -> Awaited {
        let (ended, outcome) = watch::channel(None);
        errands.spawn(async move { ended.send(Some((op.await, Instant::now()))).ok() });
        let mut all = self.0.lock();
        all.retain(|_, op| op.0.borrow().as_ref().is_none_or(|(_, at)| at.elapsed() < KEPT_FOR));
        all.insert(id, Awaited(outcome.clone()));
        Awaited(outcome)
    }
}

impl Awaited {
    /// None if the op panicked.
    pub async fn reply_within(mut self, patience: Duration) -> Option<Reply> {
        match tokio::time::timeout(patience, self.0.wait_for(Option::is_some)).await {
            Ok(outcome) => outcome.ok()?.clone().map(|(reply, _)| reply),
            Err(_) => {
                let message =
                    "trycore: the checks are still running. Run this again to wait for them.";
                Some(Reply::failure(STILL_RUNNING, message))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_that_is_sent_again_gets_the_reply_of_the_first() {
        let (underway, (end, ended)) = (Underway::default(), tokio::sync::oneshot::channel());
        let op = underway.begin(&TaskTracker::new(), "a".into(), async { ended.await.unwrap() });
        assert_eq!(op.reply_within(Duration::ZERO).await.unwrap().code, STILL_RUNNING);
        end.send(Reply::out("passed")).unwrap();
        let again = underway.find("a").unwrap().reply_within(Duration::from_secs(60));
        assert_eq!(again.await, Some(Reply::out("passed")));
    }
}
