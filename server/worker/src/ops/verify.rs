//! `verify`, and the measuring that a required gate and `done` share with it.

use std::sync::Arc;

use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::paths::Paths;
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_delivery::repository::Branches;
use trycore_delivery::settings::CONFIG_FILE;
use trycore_delivery::snapshot::{self, Snapshot};
use trycore_delivery::{Receipt, Repository, Request, Settings, Verifier};
use trycore_proto::event::{Event, MAX_TEXT_CHARS};
use trycore_proto::repo::Worktree;

use super::{Code, Done, Invocation, Stop, fit};
use crate::background;
use crate::outbox::Row;
use crate::projection::Slice;
use crate::proof::{self, Dossier};
use crate::settings::Mode;

/// These would let one command line change what the declared checks do.
const STEERING_VARIABLES: [&str; 2] = ["PYTEST_ADDOPTS", "MAKEFLAGS"];

/// A piece of work, with the base and the settings that judge it.
#[derive(Clone)]
pub(super) struct Case {
    verifier: Arc<Verifier>,
    env: Environment,
    worktree: Worktree,
    scope: Paths,
    pub base: String,
    pub settings: Settings,
}

impl Invocation {
    pub(super) async fn verify(&mut self) -> Done {
        let (case, snapshot) = self.case_of_worktree().await?;
        self.notes.extend(snapshot.left_out.iter().map(|left| format!("not checked: {left}")));
        let receipt = self.measure(&case, snapshot.commit_or_tree()).await?;
        let mut object = json!(receipt);
        object["left_out"] = json!(snapshot.left_out);
        let report = self.report(&object, &receipt);
        if receipt.passed { Ok(report) } else { Err(Code::Refused.with_report(report)) }
    }

    /// With `required`, the receipt without which a gate that the checks decide does not pass.
    pub(super) async fn required_receipt(&mut self) -> Result<Option<Receipt>, Stop> {
        let (case, snapshot) = match self.case_of_worktree().await {
            Ok(found) => found,
            // A set-up that measures nothing needs neither a base nor settings that parse.
            Err(stop) if proof::may_be_required(self.agent.layout()) => return Err(stop),
            Err(_) => return Ok(None),
        };
        if !case.settings.verify.required || case.settings.checks().is_empty() {
            return Ok(None);
        }
        self.notes.extend(snapshot.left_out.iter().map(|left| format!("not checked: {left}")));
        self.passing_receipt(&case, snapshot.commit_or_tree(), "no pass is sent").await.map(Some)
    }

    pub(super) async fn passing_receipt(
        &mut self,
        case: &Case,
        tree: &str,
        otherwise: &str,
    ) -> Result<Receipt, Stop> {
        let receipt = self.measure(case, tree).await?;
        match receipt.failure() {
            None => Ok(receipt),
            Some(check) => Err(Code::Refused.because(format!("{otherwise}: {}", check.report()))),
        }
    }

    pub(super) async fn case_of_worktree(&mut self) -> Result<(Case, Snapshot), Stop> {
        let (verifier, env) = (self.worktrees.verifier().map_err(unmeasured)?, self.environment());
        let (worktree, scope, also) =
            (self.agent.layout().worktree.clone(), self.scope(), self.starting_points());
        let find = async move {
            let repository = verifier.repository();
            let (snapshot, branches) = tokio::try_join!(
                snapshot::take(repository, &worktree, &env),
                repository.branches(&env)
            )?;
            let no_commit = || Error::new("this branch has no commit yet").hint("Commit first.");
            let head = snapshot.head.as_ref().ok_or_else(no_commit)?;
            let (base, settings) = ground(repository, &env, head, &branches, &also).await?;
            Ok((Case { verifier, env, worktree, scope, base, settings }, snapshot))
        };
        background::run(find).await.map_err(unmeasured)
    }

    pub(super) async fn case_of_commit(&mut self, commit: &str) -> Result<Case, Stop> {
        let (verifier, env) = (self.worktrees.verifier().map_err(unmeasured)?, self.environment());
        let (worktree, scope, also) =
            (self.agent.layout().worktree.clone(), self.scope(), self.starting_points());
        let commit = commit.to_owned();
        let find = async move {
            let repository = verifier.repository();
            let branches = repository.branches(&env).await?;
            let (base, settings) = ground(repository, &env, &commit, &branches, &also).await?;
            Ok(Case { verifier, env, worktree, scope, base, settings })
        };
        background::run(find).await.map_err(unmeasured)
    }

    /// A claim is made all the same if this fails.
    pub(super) fn note_settings(&self) {
        let noted = self
            .worktrees
            .verifier()
            .and_then(|verifier| verifier.repository().note_first_settings());
        noted.unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    /// The caller's variables, which say where its toolchains are.
    pub(super) fn environment(&self) -> Environment {
        let mut env = match self.request.env.clone() {
            Some(variables) => variables.into(),
            None => Environment::of_this_process(),
        };
        STEERING_VARIABLES.iter().for_each(|name| env.remove(name));
        env
    }

    fn scope(&mut self) -> Paths {
        let written = self.slice().map(|slice| slice.files_scope).unwrap_or_default();
        Paths::try_from(written).unwrap_or_else(|why| {
            self.notes.push(format!("the epic's scope is not checked, since {why}"));
            Paths::default()
        })
    }

    /// Where the slice may have begun, besides the landing and the default branch.
    pub(super) fn starting_points(&self) -> Vec<String> {
        let (record, slice) = (self.agent.view.record(), self.slice().ok());
        let start = record
            .start
            .iter()
            .filter(|start| slice.iter().any(|it| it.slice_id == start.slice_id));
        start.map(|start| start.base.clone()).collect()
    }

    async fn measure(&mut self, case: &Case, tree: &str) -> Result<Receipt, Stop> {
        if case.settings.checks().is_empty() {
            return Err(Code::Usage.because(format!(
                "no check is declared, so nothing can be measured. A person declares `test` under \
                 [commands] in {CONFIG_FILE}, on the default branch."
            )));
        }
        let (case, tree, slice) = (case.clone(), tree.to_owned(), self.slice().ok());
        let verify = async move {
            let Case { verifier, env, worktree, scope, base, settings } = &case;
            let (scope, origin) = (std::slice::from_ref(scope), Some(&*worktree.root));
            verifier
                .verify(&Request { scope, origin, ..Request::new(&tree, base, settings, env) })
                .await
        };
        let receipt = background::run(verify).await.map_err(unmeasured)?;
        if let Some(slice) = slice
            && let Err(error) = self.tell_hub(&slice, &receipt).await
        {
            self.notes.push(format!("the hub is not told: {error}"));
        }
        Ok(receipt)
    }

    /// Records the slice's latest result, unless it is the one before.
    async fn tell_hub(&self, slice: &Slice, receipt: &Receipt) -> Result<()> {
        let mut known = Dossier::load(self.agent.layout(), slice);
        let latest = Some((receipt.tree.clone(), receipt.passed));
        let is_ours = self.slice().is_ok_and(|now| now.slice_id == slice.slice_id);
        if !is_ours || known.latest == latest {
            return Ok(());
        }
        if self.mode() == Mode::Runtime {
            let event = Event::TreeVerified {
                tree: receipt.tree.clone(),
                passed: receipt.passed,
                summary: fit(Some(receipt.summary()), MAX_TEXT_CHARS),
                findings: receipt.findings.iter().map(|found| found.kind.to_string()).collect(),
            };
            let row = Row::new(&event, Some(&slice.slice_id), self.agent.owner(), self.agent.now());
            self.agent.enqueue(vec![row]).await?;
        }
        known.latest = latest;
        known.save(self.agent.layout())
    }
}

/// The base may hold parents that have not landed. Their settings nobody has accepted yet.
async fn ground(
    repository: &Repository,
    env: &Environment,
    head: &str,
    branches: &Branches,
    also: &[String],
) -> Result<(String, Settings)> {
    let (base, landed) = tokio::try_join!(
        repository.base_among(env, head, branches, also),
        repository.base_among(env, head, branches, &[])
    )?;
    Ok((base, repository.settings(env, &landed).await?))
}

/// A gate's evidence: what was measured, and then what the agent says.
pub(super) fn evidence(receipt: &Receipt, said: &str) -> String {
    let ran = receipt.checks.iter().map(|check| format!("{check} in {:.1} s.", check.seconds));
    let found = receipt.findings.iter().map(|finding| text::line(&finding.headline(), 200));
    let lines = [format!("Measured: {}.", receipt.summary())].into_iter().chain(ran).chain(found);
    fit(Some(format!("{}\n{said}", text::join(lines, "\n")).trim_end().to_owned()), MAX_TEXT_CHARS)
}

fn unmeasured(error: Error) -> Stop {
    Code::Failed.because(format!("nothing was measured: {error}"))
}
