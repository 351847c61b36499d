//! The verifier, as the queue's judge of slices.

use std::collections::HashMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::paths::Paths;
use trycore_base::process::Environment;
use trycore_base::text;

use super::choice::Slice;
use super::place::Place;
use crate::land::{Entry, Judge, Trial};
use crate::receipt::{Finding, Receipt};
use crate::verifier::{Request, Verifier};

pub(super) struct Checks<'a> {
    verifier: &'a Verifier,
    env: Environment,
    slices: HashMap<&'a str, &'a Slice>,
    purpose: Purpose<'a>,
    /// For each slice, the latest passing receipt of a tree that holds it.
    pub passes: Mutex<HashMap<String, Receipt>>,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// Findings hold a slice, unless it is among these.
    Merge { accepted: &'a [String], place: &'a Place },
    /// Findings go in the receipt, for the reviewer to accept.
    PullRequest,
}

impl<'a> Checks<'a> {
    pub fn new(
        verifier: &'a Verifier,
        env: Environment,
        slices: &[&'a Slice],
        purpose: Purpose<'a>,
    ) -> Checks<'a> {
        let slices = slices.iter().map(|slice| (slice.code.as_str(), *slice)).collect();
        Checks { verifier, env, slices, purpose, passes: Mutex::default() }
    }

    fn scope(&self, code: &str) -> Result<[Paths; 1]> {
        let scope = self.slices.get(code).map(|slice| slice.scope.clone()).unwrap_or_default();
        Paths::try_from(scope)
            .map(|paths| [paths])
            .map_err(|error| Error::new(format!("the scope of {code}: {error}")))
    }
}

#[async_trait]
impl Judge for Checks<'_> {
    async fn check(&self, trial: &Trial<'_>) -> Result<Option<String>> {
        let settings = self.verifier.repository().settings(&self.env, trial.base).await?;
        let request = Request {
            afresh: trial.afresh,
            ..Request::new(trial.tree, trial.base, &settings, &self.env)
        };
        let receipt = match (self.purpose, trial.codes.as_slice()) {
            (Purpose::PullRequest, [code]) => {
                self.verifier.verify(&Request { scope: &self.scope(code)?, ..request }).await?
            }
            _ => self.verifier.verify(&Request { review: false, ..request }).await?,
        };
        if let Some(check) = receipt.failure() {
            return Ok(Some(check.report()));
        }
        self.passes
            .lock()
            .extend(trial.codes.iter().map(|code| ((*code).to_owned(), receipt.clone())));
        Ok(None)
    }

    async fn hold(&self, entry: &Entry, base: &str) -> Result<Option<String>> {
        let Purpose::Merge { accepted, place } = self.purpose else { return Ok(None) };
        if accepted.contains(&entry.code) {
            return Ok(None);
        }
        if let Some(revert) = place.revert_of(base).await? {
            return Ok(Some(format!(
                "It builds on work whose landing {revert:.12} reverts, so only its later commits would land. To have it all, \
                 reopen it, and on its branch merge {} and run `git revert {revert:.12}`.",
                place.target.branch
            )));
        }
        let settings = self.verifier.repository().settings(&self.env, base).await?;
        let scope = self.scope(&entry.code)?;
        let request =
            Request { scope: &scope, ..Request::new(&entry.commit, base, &settings, &self.env) };
        let findings = self.verifier.holding(&request).await?;
        Ok((!findings.is_empty())
            .then(|| format!("A person must accept it:\n{}", describe(&findings))))
    }
}

pub(super) fn describe(findings: &[Finding]) -> String {
    let describe = |finding: &Finding| {
        format!("{}\n  {}", finding.headline(), text::join(finding.detail.lines(), "\n  "))
    };
    text::join(findings.iter().map(describe), "\n")
}

/// Passes any tree, so that the queue only says whether an entry still merges.
pub(super) struct Unchecked;

#[async_trait]
impl Judge for Unchecked {
    async fn check(&self, _: &Trial<'_>) -> Result<Option<String>> {
        Ok(None)
    }
}
