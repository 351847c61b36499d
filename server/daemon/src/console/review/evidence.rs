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
use trycore_proto::backlog::Entry;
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
    parents: Vec<String>,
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
    /// Its change is seen from those of its parents that are among the `unlanded`.
    pub(super) async fn evidence(&self, epic: &Entry, unlanded: &[Entry]) -> Result<Arc<Evidence>> {
        let commit = epic.commit_sha.as_ref().or(epic.checkpoint.as_ref());
        let nothing = || Error::new(format!("{} has no commit to review yet", epic.code));
        let subject = Subject {
            commit: commit.ok_or_else(nothing)?.clone(),
            parents: (unlanded.iter().filter(|other| epic.depends_on.contains(&other.code)))
                .filter_map(|parent| parent.commit_sha.clone())
                .collect(),
            scope: epic.files_scope.clone(),
            landed: epic.landed.clone(),
            is_parked: epic.parked.is_some(),
        };
        self.known.0.lock().retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
        if let Some((_, known)) = self.known.0.lock().get(&subject) {
            return known.clone();
        }
        let (verifier, env) = (self.daemon.worktrees.verifier()?, self.opener.lock().env.clone());
        let found = background::run(find(verifier, env, subject.clone())).await;
        let found = found.map(Arc::new);
        self.known.0.lock().insert(subject, (Instant::now(), found.clone()));
        found
    }
}

async fn find(verifier: Arc<Verifier>, env: Environment, subject: Subject) -> Result<Evidence> {
    let (repository, git) = (verifier.repository(), verifier.repository().git(&env));
    let missing = || Error::new(format!("this clone lacks the commit {:.12}", subject.commit));
    let commit = git.commit(&subject.commit).await?.ok_or_else(missing)?;
    let base = match &subject.landed {
        Some(landed) => {
            let before = format!("{landed}^");
            let base = git.text(&["merge-base", "--end-of-options", &before, &commit]).await?;
            if base == commit || *landed == commit {
                return Err(Error::new(format!(
                    "the branch had {commit:.10} before the merge queue saw it, so where its change \
                     began is not known"
                )));
            }
            base
        }
        None => repository.base(&env, &commit, &subject.parents).await?,
    };
    let settings = repository.settings(&env, &base).await?;
    let scope = [Paths::try_from(subject.scope).map_err(Error::new)?];
    let request = Request { scope: &scope, ..Request::new(&commit, &base, &settings, &env) };
    let receipt = verifier.glance(&request).await;
    Ok(Evidence { base, commit, receipt })
}
