//! Landing a hub's slices: which ones wait, where they go, and what the hub is told.

mod base;
mod checks;
mod choice;
mod custody;
mod ledger;
mod place;
mod pulls;
mod report;
mod round;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_proto::backlog;
use trycore_proto::event::Event;

pub use self::base::Base;
pub use self::ledger::Archive;
use self::ledger::Ledger;
use self::place::Place;
pub use self::report::{Cause, Report, Setback};
use self::round::Round;
use crate::forge::Pace;
use crate::tracker::Tracker;
use crate::verifier::Verifier;

/// How long a claim or an archive waits for the remote before it goes on without.
const REMOTE_PATIENCE: Duration = Duration::from_secs(10);

/// The hub, as any of the project's agents reaches it.
#[async_trait]
pub trait Hub: Sync {
    /// Every epic, once all that is queued has been sent. None if this hub keeps no landings.
    async fn epics(&self) -> Result<Option<Vec<backlog::Entry>>>;

    /// Stores events for delivery, each with its slice's id.
    async fn tell(&self, events: Vec<(String, Event)>) -> Result<()>;
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Slices to land, with their parents. Each is reported even if an earlier call decided it.
    pub codes: Vec<String>,
    /// Finished runs to land, by their id. No hub hears of them.
    pub runs: Vec<Archive>,
    /// Whether every other slice that waits goes too.
    pub all: bool,
    pub into: Option<String>,
    /// A person accepts the findings of the slices and runs that are named.
    pub accept: bool,
    pub dry_run: bool,
    /// The branches that the guards protect.
    pub protected: Vec<String>,
}

/// One for each repository. Calls take turns, so the slices that wait meanwhile form one batch.
pub struct Lander {
    verifier: Arc<Verifier>,
    ledger: Ledger,
    pace: Arc<Pace>,
    tracker: Arc<Tracker>,
    turn: Mutex<()>,
}

impl Request {
    /// Lands all that waits, and reports on `code` in any case.
    pub fn all_and(code: &str) -> Request {
        Request { codes: vec![code.to_owned()], all: true, ..Request::default() }
    }
}

impl Lander {
    pub fn new(verifier: Arc<Verifier>) -> Lander {
        let ledger = Ledger::new(verifier.repository().state_dir().join("slices"));
        let pace = Arc::<Pace>::default();
        let tracker = Arc::new(Tracker::new(verifier.repository().clone(), pace.clone()));
        Lander { verifier, ledger, pace, tracker, turn: Mutex::new(()) }
    }

    /// It keeps to the same rate limits as pull requests do.
    pub fn tracker(&self) -> &Arc<Tracker> {
        &self.tracker
    }

    /// Keeps a finished slice's commit for landing. Call it before the hub hears of the archive, so
    /// that other clones can fetch what they are told of. Returns what a person should know.
    pub async fn archive(&self, env: &Environment, archive: Archive) -> Result<Vec<String>> {
        let git = self.verifier.repository().git(env);
        custody::pin(&git, &archive.code, &archive.commit).await?;
        let mut record = self.ledger.begin(archive)?;
        let shared = async {
            let Some(place) = Place::find(self, env, &Request::default()).await? else {
                return Ok(());
            };
            let shared =
                tokio::time::timeout(REMOTE_PATIENCE, place.share(&self.ledger, &mut record)).await;
            shared.unwrap_or_else(|_| {
                Err(Error::new("The remote is slow, so other clones may not have this slice yet."))
            })
        };
        Ok(Vec::from_iter(shared.await.err().map(|error| error.to_string())))
    }

    /// An error is a refusal. The future may be dropped at any point.
    pub async fn land(
        &self,
        env: &Environment,
        hub: &dyn Hub,
        request: &Request,
    ) -> Result<Report> {
        let turn = self.turn.lock().await;
        let place = Place::find(self, env, request).await?;
        let place = place.ok_or_else(|| {
            Error::new("there is no branch to land on").hint("Commit on main first.")
        })?;
        let round = Round::begin(self, &place, hub, request).await?;
        let tells_issues = round.knows_issues() && !request.dry_run;
        let mut report = round.run().await?;
        drop(turn);
        if tells_issues {
            report.notes.extend(self.tracker.tell(env, hub.epics()).await);
        }
        Ok(report)
    }

    /// Where a slice with these parents begins. `left_at` is its own commit, if it was reopened.
    /// None before the first commit.
    pub async fn base(
        &self,
        env: &Environment,
        parents: &[backlog::Parent],
        left_at: Option<&str>,
    ) -> Result<Option<Base>> {
        match Place::find(self, env, &Request::default()).await? {
            Some(place) => place.base(parents, left_at).await.map(Some),
            None => Ok(None),
        }
    }
}
