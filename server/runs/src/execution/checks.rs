//! Asking the verifier, and recording what it found.

use std::path::Path;

use trycore_agents::CancellationToken;
use trycore_delivery::receipt::{self, Receipt};
use trycore_delivery::settings::INSTALL;
use trycore_delivery::verifier::Request;

use super::Execution;
use crate::error::{Result, refused};
use crate::run::event::Event;
use crate::run::proof::{Finding, Proof};
use crate::run::{Check, Job, Run};

/// A commit to verify.
pub(super) struct Subject<'a> {
    pub commit: &'a str,
    /// What it is a change to.
    pub base: &'a str,
    /// The task under which its checks are shown.
    pub task: Option<&'a str>,
    /// Where it was made, if that is still there.
    pub origin: Option<&'a Path>,
}

impl Execution {
    /// Why the commit fails the run's checks, if it does. None if it was stopped.
    pub(super) async fn check(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        stop: &CancellationToken,
    ) -> Result<Option<Result<(), String>>> {
        let verified = stop.run_until_cancelled(self.verify(run, subject, false)).await;
        let Some(receipt) = verified.transpose()? else { return Ok(None) };
        self.record_checks(subject.task, ran(&receipt)).await.map(Some)
    }

    pub(super) async fn check_base(
        &self,
        run: &Run,
        commit: &str,
    ) -> Result<Option<Result<(), String>>> {
        let origin = Some(self.charter.root.as_path());
        self.check(run, &Subject { commit, base: commit, task: None, origin }, &self.stop).await
    }

    /// The findings of all that the run's branch, at `commit`, adds to `base`. None if it was stopped.
    pub(super) async fn review(
        &self,
        run: &Run,
        base: &str,
        commit: &str,
    ) -> Result<Option<Proof>> {
        let subject = Subject { commit, base, task: None, origin: None };
        let verified = self.stop.run_until_cancelled(self.verify(run, &subject, true)).await;
        let Some(receipt) = verified.transpose()? else { return Ok(None) };
        if let Some(failure) = receipt.failure() {
            let (id, branch, report) = (run.id(), &self.charter.branch, logged(failure).report());
            let advice =
                self.advice(format!("\nCommit a fix on it, then run `trycore run resume {id}`."));
            return Err(refused!("{branch} fails at {commit:.10}, where {report}{advice}"));
        }
        let settings = run.config.checks()?;
        let finding = |found: &receipt::Finding| Finding {
            kind: found.kind.to_string(),
            paths: found.paths.clone(),
            detail: found.detail.clone(),
            holds: found.holds && settings.verify.required,
        };
        let passed = receipt.checks.iter().filter(|check| check.name != INSTALL);
        Ok(Some(Proof {
            commit: commit.to_owned(),
            passed: passed.map(|check| check.command.clone()).collect(),
            findings: receipt.findings.iter().map(finding).collect(),
        }))
    }

    pub(super) async fn verify(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        review: bool,
    ) -> Result<Receipt> {
        let job = match subject.task {
            Some(key) => Job::Task(key.to_owned()).to_string(),
            None if review => "findings".to_owned(),
            None => "base".to_owned(),
        };
        let shown = self.show(job, None, "making a clean copy");
        let settings = run.config.checks()?;
        let request = Request {
            review,
            scope: &Vec::from_iter(run.charter.slice.as_ref().map(|slice| slice.paths.clone())),
            origin: subject.origin,
            progress: &|command| shown.act(command),
            ..Request::new(subject.commit, subject.base, &settings, &self.inside)
        };
        Ok(self.site.verifier.verify(&request).await?)
    }

    /// Returns the report of the one that failed.
    pub(super) async fn record_checks(
        &self,
        task: Option<&str>,
        checks: Vec<Check>,
    ) -> Result<Result<(), String>> {
        let failure = checks.iter().find(|check| !check.passed()).map(Check::report);
        let task = task.map(str::to_owned);
        let event = move |check| Event::Checked { task: task.clone(), check };
        self.decide(|_| checks.into_iter().map(event).collect()).await?;
        Ok(failure.map_or(Ok(()), Err))
    }
}

/// The checks that ran for `receipt`. None did if the tree had passed before.
pub(super) fn ran(receipt: &Receipt) -> Vec<Check> {
    let is_news = !(receipt.cached && receipt.passed);
    receipt.checks.iter().filter(|_| is_news).map(logged).collect()
}

pub(super) fn logged(check: &receipt::Check) -> Check {
    Check {
        name: check.name.clone(),
        command: check.command.clone(),
        end: check.end.clone(),
        duration_ms: (check.seconds * 1000.0) as u64,
        output: if check.passed() { String::new() } else { check.tail.clone() },
    }
}
