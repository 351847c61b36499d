//! One request, from what is stored to its receipt.

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::process::End;
use trycore_base::text;

use super::store::{Measurement, Review};
use super::trials::Expecting;
use super::{Request, Verifier};
use crate::checkout::extras::INCLUDE_FILE;
use crate::copies::{Order, Trial};
use crate::findings::{self, Diff};
use crate::receipt::{Check, Finding, Kind, Receipt};
use crate::settings::{BUILD, CONFIG_FILE, INSTALL, TEST};
use crate::tree::{self, Change};
use crate::{conventions, snapshot, soundness};

pub(super) struct Job<'a> {
    verifier: &'a Verifier,
    request: &'a Request<'a>,
    git: Git,
    tree: String,
    /// Of the measurement, which does not depend on the base.
    key: String,
    review_key: String,
    /// No tree shows this one, and it holds whatever the edited settings say.
    settings_edited: Option<Finding>,
}

impl<'a> Job<'a> {
    pub async fn new(verifier: &'a Verifier, request: &'a Request<'a>) -> Result<Job<'a>> {
        request.settings.validate()?;
        if request.settings.checks().is_empty() {
            return Err(Error::new("no check is declared, so nothing can be measured").hint(format!(
                "Declare `test` under [commands] in {CONFIG_FILE}, and commit it on the default branch."
            )));
        }
        let tree = verifier.repository.tree(request.env, request.tree).await?;
        let key = format!("{tree}-{:.16}", request.settings.digest());
        let review_key = format!("{key}-{:.16}", text::sha256(request.base));
        let git = verifier.repository.git(request.env);
        let edited = verifier.repository.edited_settings(request.env, request.base).await?;
        let settings_edited =
            edited.as_ref().filter(|_| request.review).and_then(findings::settings_edited);
        Ok(Job { verifier, request, git, tree, key, review_key, settings_edited })
    }

    fn measurement(&self) -> Option<Measurement> {
        self.verifier.store.get(&self.key)
    }

    fn stored_review(&self) -> Option<Review> {
        self.verifier.store.get(&self.review_key).filter(|_| tree::is_id(self.request.base))
    }

    pub fn stored(&self) -> Option<Receipt> {
        let measurement = self.measurement()?;
        let review = match self.request.review && measurement.passed() {
            true => self.stored_review().filter(|review| review.is_whole)?,
            false => Review::default(),
        };
        Some(Receipt { cached: true, ..self.receipt(&measurement, &review) })
    }

    pub async fn glance(&self) -> Result<Receipt> {
        let review = match self.stored_review() {
            Some(review) => review,
            None => {
                let changes = tree::changes(&self.git, self.request.base, &self.tree).await?;
                self.review(&changes, &[]).await?
            }
        };
        let unmeasured = || Measurement::new(Vec::new(), false, None);
        let measurement = self.measurement().unwrap_or_else(unmeasured);
        Ok(Receipt { cached: true, ..self.receipt(&measurement, &review) })
    }

    pub async fn verify(&self) -> Result<Receipt> {
        let earlier = self.measurement();
        let _turn = self.verifier.turn(&self.key).await;
        let Request { base, review, afresh, .. } = *self.request;
        if let Some(receipt) = self.stored().filter(|receipt| receipt.passed && !afresh) {
            return Ok(receipt);
        }
        let (changes, marked) = tokio::try_join!(
            tree::changes(&self.git, base, &self.tree),
            soundness::with_conflict_markers(&self.git, base, &self.tree)
        )?;
        let faults =
            soundness::faults(&self.verifier.repository, &self.git, &self.tree, &changes, &marked)
                .await?;
        let measurement = match self.measurement() {
            _ if !faults.is_empty() => {
                let check =
                    Check::new("tree", String::new(), End::Exited(1), 0.0, faults.join("\n"));
                Measurement::new(vec![check], false, None)
            }
            // It ended while this caller waited.
            Some(latest)
                if (latest.passed() && !afresh)
                    || earlier.as_ref().is_none_or(|old| old.id != latest.id) =>
            {
                latest
            }
            latest => self.measure(latest).await?,
        };
        let review = match (review, measurement.passed()) {
            (false, _) => Review::default(),
            (true, false) => self.review(&changes, &[]).await?,
            (true, true) => {
                self.keep(self.review(&changes, &[Kind::TestsBroken, Kind::NoNewTest]).await?).await
            }
        };
        Ok(self.receipt(&measurement, &review))
    }

    pub async fn holding(&self) -> Result<Vec<Finding>> {
        let hold = &self.request.settings.verify.hold;
        if hold.is_empty() && self.settings_edited.is_none()
            || self.verifier.store.is_accepted(&self.tree)
        {
            return Ok(Vec::new());
        }
        let _turn = self.verifier.turn(&self.key).await;
        let is_enough = |review: &Review| review.is_whole || !hold.contains(&Kind::NoNewTest);
        let review = match self.stored_review().filter(is_enough) {
            Some(review) => review,
            None => {
                let changes = tree::changes(&self.git, self.request.base, &self.tree).await?;
                let review = self.review(&changes, hold).await?;
                // Only a run of the base's tests is dear enough to keep.
                let is_broken =
                    review.findings().iter().any(|found| found.kind == Kind::TestsBroken);
                if is_broken { self.keep(review).await } else { review }
            }
        };
        let mut findings = self.findings(&review);
        findings.retain(|finding| finding.holds);
        Ok(findings)
    }

    async fn measure(&self, earlier: Option<Measurement>) -> Result<Measurement> {
        let names: Vec<&str> =
            self.request.settings.checks().iter().map(|(name, _)| *name).collect();
        let (mut trial, is_flaky) = self.try_out(&self.tree, &names, Expecting::Pass).await?;
        if let Some(failure) = trial.checks.last_mut().filter(|check| !check.passed()) {
            self.name_missing_files(failure).await;
        }
        let mut measurement = Measurement::new(trial.checks, trial.sandboxed, trial.caveat);
        // A missing tool or a failed download says nothing about the tests.
        let was_red = |check: &Check| {
            check.name != INSTALL && matches!(check.end, End::Exited(1..) | End::TimedOut(_))
        };
        let failed_before = earlier.is_some_and(|earlier| earlier.checks().iter().any(was_red));
        measurement.flaky = measurement.passed() && (is_flaky || failed_before);
        self.verifier.store.put(&self.key, &measurement).await;
        Ok(measurement)
    }

    async fn try_out(
        &self,
        tree: &str,
        checks: &[&str],
        expecting: Expecting,
    ) -> Result<(Trial, bool)> {
        let Request { settings, env, progress, base, .. } = *self.request;
        let repository = &*self.verifier.repository;
        let commit = match self.request.tree {
            commit if tree == self.tree && commit != tree && tree::is_id(commit) => {
                commit.to_owned()
            }
            _ => repository.commit_tree(env, tree, &[base], "The tree that is checked").await?,
        };
        let order = Order { repository, settings, env, tree, commit: &commit, progress };
        self.verifier.trials.run(&order, checks, expecting).await
    }

    /// Tests that pass in a worktree and fail on its copy usually need a file that git ignores.
    async fn name_missing_files(&self, failure: &mut Check) {
        let folder = self.request.origin.unwrap_or(self.git.folder());
        let mut paths = snapshot::ignored(&self.git.at(folder)).await.unwrap_or_default();
        let is_copied = self.request.settings.verify.copy.matcher();
        let included =
            std::fs::read_to_string(self.git.folder().join(INCLUDE_FILE)).unwrap_or_default();
        paths.retain(|path| {
            let name = conventions::name(path);
            let is_likely = name.starts_with(".env")
                || conventions::is_code(path)
                || failure.tail.contains(name);
            is_likely && !is_copied(path) && !included.lines().any(|line| line.trim() == path)
        });
        if !paths.is_empty() {
            failure.explain(&format!(
                "the clean copy lacks what git ignores: {}. If the check needs that, stop ignoring \
                 it and commit it, or list it in [verify] copy.",
                text::some_of(&paths)
            ));
        }
    }

    /// The findings that are read from the change, and those of `measured` that take a run.
    async fn review(&self, changes: &[Change], measured: &[Kind]) -> Result<Review> {
        let Request { base, settings, .. } = *self.request;
        let diff = Diff::load(&self.git, base, changes, settings).await?;
        let mut found = Vec::from_iter(findings::tests_removed(&diff));
        found.extend(findings::checks_changed(&diff, settings));
        let has_tests = settings.checks().iter().any(|(name, _)| *name == TEST);
        if has_tests && measured.contains(&Kind::TestsBroken) && diff.alters_tests() {
            let trial =
                self.try_without(&diff.tests(), "the base's tests", Expecting::Pass).await?;
            let failure = trial.failure().filter(|check| check.name != INSTALL);
            found.extend(failure.map(|failure| findings::tests_broken(&diff, failure)));
        }
        if has_tests && measured.contains(&Kind::NoNewTest) && diff.needs_a_red_test() {
            let is_red = diff.brings_tests()
                && self
                    .try_without(&diff.product(), "the base's code", Expecting::Failure)
                    .await?
                    .failure()
                    .is_some();
            found.extend((!is_red).then(|| findings::no_new_test(&diff)));
        }
        let is_whole =
            [Kind::TestsBroken, Kind::NoNewTest].iter().all(|kind| measured.contains(kind));
        Ok(Review::new(changes.iter().map(|change| change.path.clone()).collect(), found, is_whole))
    }

    /// Runs the tests on the tree with `undone` as in the base.
    async fn try_without(
        &self,
        undone: &[&Change],
        with: &str,
        expecting: Expecting,
    ) -> Result<Trial> {
        (self.request.progress)(&format!("again, with {with}"));
        let state_dir = self.verifier.repository.state_dir();
        let tree = tree::undo(&self.git, &state_dir, &self.tree, undone).await?;
        let mut names: Vec<&str> =
            self.request.settings.checks().iter().map(|(name, _)| *name).collect();
        names.retain(|name| [BUILD, TEST].contains(name));
        Ok(self.try_out(&tree, &names, expecting).await?.0)
    }

    async fn keep(&self, review: Review) -> Review {
        self.verifier.store.put(&self.review_key, &review).await;
        review
    }

    fn findings(&self, review: &Review) -> Vec<Finding> {
        let mut found = review.findings();
        found.extend(findings::out_of_scope(&review.changed, self.request.scope));

        let hold = &self.request.settings.verify.hold;
        let is_accepted = self.verifier.store.is_accepted(&self.tree);
        found
            .iter_mut()
            .for_each(|finding| finding.holds = !is_accepted && hold.contains(&finding.kind));
        found.extend(
            self.settings_edited.clone().map(|edit| Finding { holds: !is_accepted, ..edit }),
        );
        found.sort_by_key(|finding| finding.kind);
        found
    }

    fn receipt(&self, measurement: &Measurement, review: &Review) -> Receipt {
        Receipt {
            tree: self.tree.clone(),
            base: self.request.base.to_owned(),
            passed: measurement.passed(),
            cached: false,
            sandboxed: measurement.sandboxed,
            flaky: measurement.flaky,
            accepted: self.verifier.store.is_accepted(&self.tree),
            checks: measurement.checks(),
            findings: self.findings(review),
            notes: Vec::from_iter(measurement.caveat.clone()),
        }
    }
}
