//! Keeping a shift in step with the forge's issues: what changes there is imported, and each
//! issue is told how its epic stands. Nothing that goes wrong here holds the work up.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use trycore_backlog::{Plan, Reader, Subscription};
use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_hub::views::Delta;
use trycore_hub::{Hub, Person};

use super::shift::Shift;
use super::site::Site;

const POLL: Duration = Duration::from_secs(60);
/// How long the first claim waits for the forge, and the digest for the last comments.
const PATIENCE: Duration = Duration::from_secs(20);
/// The same, for the digest of work that was stopped.
const HASTE: Duration = Duration::from_secs(2);

impl Shift {
    /// Runs `work`, with a round before it, one every [`POLL`], and last comments after it.
    pub async fn beside_issues<T>(&self, work: impl Future<Output = T>) -> T {
        let set = self.site.env.get("TRYCORE_ISSUES_POLL_S");
        let poll = set.and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        let mut said = HashSet::new();
        self.stop.run_until_cancelled(timeout(PATIENCE, self.round(&mut said))).await;
        let rounds = async {
            loop {
                sleep(poll.unwrap_or(POLL)).await;
                self.round(&mut said).await;
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            never = rounds => never,
        };
        let patience = if self.stop.is_cancelled() { HASTE } else { PATIENCE };
        match timeout(patience, self.site.comment()).await {
            Ok(notes) => self.say_new(notes, &mut said),
            Err(_) if self.site.repository().is_ok_and(|it| it.issues_dir().exists()) => {
                self.say("Issues may lack their comments until the next `land` or `work`.".into());
            }
            Err(_) => {}
        }
        outcome
    }

    async fn round(&self, said: &mut HashSet<String>) {
        let mut notes = Vec::new();
        if self.order.watch {
            let failed = |error| vec![format!("Issues are not imported for now: {error}")];
            notes = self.site.import().await.unwrap_or_else(failed);
        }
        notes.extend(self.site.comment().await);
        self.say_new(notes, said);
    }

    /// What stays true from round to round is said once.
    fn say_new(&self, notes: Vec<String>, said: &mut HashSet<String>) {
        notes.iter().filter(|note| !said.contains(*note)).for_each(|note| self.say(note.clone()));
        *said = notes.into_iter().collect();
    }
}

impl Site {
    /// Repeats the clone's latest `import --issues`. Returns what a person should know.
    async fn import(&self) -> Result<Vec<String>> {
        let tracker = self.daemon.worktrees.tracker()?;
        let Some(mut subscription) = Subscription::load(tracker.repository())? else {
            return Ok(Vec::new());
        };
        if !self.daemon.worktrees.setup.is_embedded() {
            return Err(Error::new("only an admin adds epics at a served hub")
                .hint("Run `trycore import --issues` as one."));
        }
        let client = tracker.connect(&self.env).await?;
        let board = self.at_hub(|hub, person| hub.board(person)).await?;
        let backlog = subscription.read(&client, &board, Reader::Unattended).await?;
        let plan = Plan::of(&backlog, &board)?;
        let mut notes: Vec<_> = plan.notes.iter().map(|note| text::sentence(note)).collect();
        if !plan.changes_nothing() {
            let delta = self.at_hub(move |hub, person| hub.revise(person, plan.revision)).await?;
            notes.push(describe(&delta));
        }
        subscription.renew(tracker.repository()).map(|()| notes)
    }

    async fn comment(&self) -> Vec<String> {
        match self.daemon.worktrees.tracker() {
            Ok(tracker) if self.has_our_hub() => {
                // The shift itself tells of a hub that is away.
                tracker
                    .tell(&self.env, async { Ok(self.listing().await.unwrap_or_default()) })
                    .await
            }
            _ => Vec::new(),
        }
    }

    async fn at_hub<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Hub, &Person) -> trycore_hub::Result<T> + Send + 'static,
    ) -> Result<T> {
        let hub = self.daemon.hub.get().await?;
        let person = Person { name: "work --watch".to_owned(), ..Person::owner() };
        let called = tokio::task::spawn_blocking(move || call(&hub, &person));
        called.await.map_err(Error::new)?.map_err(Error::new)
    }
}

fn describe(Delta { epics_added, epics_changed, epics_removed, .. }: &Delta) -> String {
    let kinds = [("added", epics_added), ("changed", epics_changed), ("removed", epics_removed)];
    let kinds = kinds.into_iter().filter(|(_, codes)| !codes.is_empty());
    let told = kinds.map(|(verb, codes)| format!("{verb} {}", text::some_of(codes)));
    format!("From the issues: {}.", text::join(told, "; "))
}
