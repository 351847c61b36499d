//! `claim`.

use trycore_base::stored::Document;
use trycore_base::{files, layout};
use trycore_proto::backlog::{Capability, Wish};

use super::labels::Sheet;
use super::{Code, Done, Invocation, Stop, next_step};
use crate::agent::{ClaimError, Claimed};
use crate::link::Fault;
use crate::link::claim::Conflict;
use crate::outbox::Setback;
use crate::projection::{Projection, Slice};
use crate::settings::Mode;

impl Invocation {
    pub(super) async fn claim(&mut self, epic: Option<String>) -> Done {
        if epic.is_some() && !self.agent.understands(Capability::Backlog) {
            return Err(Code::Usage.because(
                "this hub chooses the slice, so `claim` takes no --epic. To carry a slice over from \
                 the state file, finish it in dual mode, cut over, and claim what comes.",
            ));
        }
        if self.mode() == Mode::Dual {
            return Err(Code::WrongMode.announce(
                "DUAL_NO_CLAIM",
                "in dual mode build-state.json decides. Open the slice there.",
            ));
        }
        self.prepare_for_hub().await?;
        let company = self.agent.company(&self.caller, &self.situation());
        let wish =
            Wish { preferred_epic_strict: epic.is_some(), preferred_epic: epic, ..Wish::default() };
        match self.agent.claim_for(&wish, &mut self.notes).await.map_err(explain)? {
            Claimed::Slice(slice) => {
                self.notes.extend(company);
                let base = self.base(&slice).await;
                self.note_settings();
                Ok(self.describe(&slice, base))
            }
            Claimed::Other(work) => {
                let offer = files::pretty(&work);
                Ok(self.report(&work, format!("The hub offers work that is not a slice:\n{offer}")))
            }
            Claimed::Nothing => Err(Code::NoWork.announce(
                "NO_WORK", "the hub has no slice for this agent now. A person adds one with `trycore hub epic add`.",
            )),
        }
    }

    /// With a hub that is not ours, the harness's script claims by name, and leaves the slice in
    /// the projection's file.
    pub(super) async fn notice_scripts_claim(&self) {
        let has_slice = |projection: &Projection| projection.active_slice.is_some();
        if self.mode() != Mode::Runtime || has_slice(&self.agent.view.record().projection) {
            return;
        }
        let file = Projection::read_file(&self.agent.layout().own(layout::PROJECTION));
        if file.is_ok_and(|file| file.as_ref().is_some_and(has_slice)) {
            self.try_refresh().await;
        }
    }

    /// The slice is claimed whether or not its base can be found.
    async fn base(&mut self, slice: &Slice) -> Option<String> {
        let env = self.environment();
        let base = self.worktrees.base(&self.agent, &env, slice, &mut self.notes).await;
        base.map_err(|error| self.notes.push(format!("the slice has no base: {error}"))).ok()?
    }

    fn describe(&self, slice: &Slice, base: Option<String>) -> String {
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
        let lease = self.situation().hub.lease.clone();
        let checkout = self.checkout(slice);
        let mut sheet = Sheet::new(self.agent.layout());
        sheet.line("slice", format!("{} {}", slice.slice_id, slice.name()));
        sheet.line("description", slice.description.clone());
        sheet.translated(["phase", "fase"], slice.phase_name().to_owned());
        sheet.translated(["open gates", "gates abiertos"], slice.open_gates().join(", "));
        sheet.translated(["branch", "rama base"], slice.branch.clone());
        sheet.line("change", slice.openspec_change.clone());
        sheet.line("docs", slice.docs_ref.clone());
        sheet.translated(["stories", "historias"], list(&slice.hus));
        sheet.line("scope", list(&slice.files_scope));
        sheet.line("resolution", slice.resolution.clone());
        sheet.line("reopened", slice.reopened.as_ref().map(|reopened| reopened.reason.clone()));
        sheet.line("pull request", slice.pull_request.clone());
        sheet.line("lease", lease.expires_at.as_ref().map(|until| format!("until {until}")));
        let mut text = String::new();
        if let Some(checkpoint) = &slice.checkpoint {
            text += &format!(
                "CHECKPOINT: {} at {}. Resume from there.\n",
                checkpoint.branch, checkpoint.commit_sha
            );
        }
        text.extend(checkout.switch().map(|command| format!("Work on its branch: {command}\n")));
        text += "Then run `trycore ops next-step`.";
        let next_step::Checkout { work_branch, .. } = checkout;
        self.report(
            &serde_json::json!({ "slice": slice, "lease": lease, "branch": work_branch, "base": base }),
            sheet.finish(&text),
        )
    }
}

fn explain(error: ClaimError) -> Stop {
    match error {
        ClaimError::Queued(setback) => Code::Offline.because(format!(
            "nothing was claimed, because earlier acts are still queued: {}. Try again later.",
            setback.cause()
        )),
        ClaimError::Conflict(Conflict::Drift, reason) => Code::NoWork.because(format!(
            "the governed files still differ from the hub's after a sync: {reason}. See `trycore doctor`."
        )),
        ClaimError::Conflict(Conflict::Contention, reason) => {
            Code::NoWork.because(format!("other agents were quicker, twice: {reason}. Try again."))
        }
        ClaimError::Conflict(Conflict::StaleGraph, reason) => {
            Code::Refused.because(format!("the epic graph changed twice meanwhile: {reason}. Try again."))
        }
        ClaimError::Conflict(Conflict::ContextUnresolvable, reason) => {
            Code::Refused.because(format!("the hub has no context for the work: {reason}. A person must publish it."))
        }
        ClaimError::Conflict(Conflict::CrossProject, reason) => Code::Refused.because(format!(
            "the work is another agent's or another project's: {reason}. Check this worktree's token."
        )),
        ClaimError::Fault(fault) => unqueued("nothing was claimed", &fault, &[409, 422]),
    }
}

/// The end of a request that is never queued. `refusals` are the statuses that trying again cannot mend.
pub fn unqueued(consequence: &str, fault: &Fault, refusals: &[u16]) -> Stop {
    match fault {
        Fault::Setback(Setback::Unauthorized { .. }) => Code::Refused.because(format!(
            "{consequence}: {fault}. Pipe a new token into `trycore ops register --force`."
        )),
        Fault::Refused(refusal) if refusals.contains(&refusal.status) => {
            Code::Refused.because(format!("{consequence}: the hub refused: {fault}"))
        }
        _ => Code::Offline
            .because(format!("{consequence}: {fault}. This is not queued: try again later.")),
    }
}
