//! What the verifier knows of a slice's latest commit. Looking runs no check.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::paths::Paths;
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_delivery::receipt::Receipt;
use trycore_delivery::verifier::{Request, Verifier};
use trycore_hub::views::Card;
use trycore_worker::background;

use crate::console::Console;

/// A commit's receipt changes only when someone verifies or accepts it elsewhere.
const FRESH_FOR: Duration = Duration::from_secs(15);

pub struct Evidence {
    pub base: String,
    pub commit: String,
    pub receipt: Result<Receipt>,
}

/// What was lately found out, so that an open page does not run git at each poll.
#[derive(Default)]
pub struct Known(Mutex<HashMap<Subject, Found>>);

type Found = (Instant, Result<Arc<Evidence>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    commit: String,
    scope: Vec<String>,
    landed: Option<String>,
    is_parked: bool,
}

impl Known {
    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }
}

impl Evidence {
    pub fn holds(&self) -> bool {
        self.receipt.as_ref().is_ok_and(|receipt| !receipt.holding().is_empty())
    }

    /// It changes with the commit, and with what there is to accept in it.
    pub fn edition(&self) -> String {
        let holding = self.receipt.iter().flat_map(Receipt::holding);
        let found = text::join(holding.map(|finding| finding.headline()), "\n");
        format!("{:.20}", text::sha256(format!("{}\n{found}", self.commit)))
    }
}

impl Console {
    pub(super) async fn evidence(&self, card: &Card) -> Result<Arc<Evidence>> {
        let checkpoint = card.checkpoint.as_ref().map(|it| &it.commit_sha);
        let commit = card.commit_sha.as_ref().or(checkpoint);
        let nothing = || Error::new(format!("{} has no commit to review yet", card.spec.code));
        let subject = Subject {
            commit: commit.ok_or_else(nothing)?.clone(),
            scope: card.spec.files_scope.clone(),
            landed: card.landed.clone(),
            is_parked: card.parked.is_some(),
        };
        self.known.0.lock().retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
        if let Some((_, known)) = self.known.0.lock().get(&subject) {
            return known.clone();
        }
        let parents = self.unlanded_commits(&card.spec.depends_on).await;
        let (verifier, env) = (self.daemon.worktrees.verifier()?, self.opener.lock().env.clone());
        let found = background::run(find(verifier, env, subject.clone(), parents)).await;
        let found = found.map(Arc::new);
        self.known.0.lock().insert(subject, (Instant::now(), found.clone()));
        found
    }

    async fn unlanded_commits(&self, codes: &[String]) -> Vec<String> {
        let waiting = self.at_hub(|hub, owner| hub.unlanded(owner)).await.ok().flatten();
        let named = waiting.into_iter().flatten().filter(|card| codes.contains(&card.spec.code));
        named.filter_map(|card| card.commit_sha).collect()
    }
}

async fn find(
    verifier: Arc<Verifier>,
    env: Environment,
    subject: Subject,
    parents: Vec<String>,
) -> Result<Evidence> {
    let (repository, git) = (verifier.repository(), verifier.repository().git(&env));
    let missing = || Error::new(format!("this clone lacks the commit {:.12}", subject.commit));
    let commit = git.commit(&subject.commit).await?.ok_or_else(missing)?;
    let base = match &subject.landed {
        Some(landed) => {
            git.text(&["merge-base", "--end-of-options", &format!("{landed}^"), &commit]).await?
        }
        None => repository.base(&env, &commit, &parents).await?,
    };
    let settings = repository.settings(&env, &base).await?;
    let scope = [Paths::try_from(subject.scope).map_err(Error::new)?];
    let request = Request { scope: &scope, ..Request::new(&commit, &base, &settings, &env) };
    let receipt = verifier.glance(&request).await;
    Ok(Evidence { base, commit, receipt })
}
