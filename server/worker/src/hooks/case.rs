//! One tool call on its way to a ruling: the guards, the snapshot if it may destroy, and the log.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use trycore_base::error::{Error, Result};
use trycore_delivery::undo::{Capture, KeptRef, Upcoming};
use trycore_guards::{Assessment, Context, Loss, Policy, Ruling, ToolCall};
use trycore_proto::local::Caller;

use super::guard::{self, Scene, unjudged};
use crate::agent::Agent;
use crate::mask;
use crate::worktrees::Worktrees;

/// A hook waits longer than this for a daemon that is at work on its call.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

pub struct Case {
    pub call: ToolCall,
    /// Whose settings and slice apply.
    pub agent: Arc<Agent>,
    pub caller: Caller,
    /// The agent's own worktree, or that of a task in its run.
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub in_run: bool,
}

impl Case {
    /// Gives the call what the daemon knows of its surroundings.
    pub fn informed(self, worktrees: &Worktrees) -> Case {
        let Case { call, agent, caller, root, cwd, in_run } = self;
        let scene = Scene { view: &agent.view, caller: &caller, root: &root, cwd: &cwd };
        let call = scene.informed(call).with_uncommitted(worktrees.undo.uncommitted_secrets(&root));
        Case { call, agent, caller, root, cwd, in_run }
    }

    fn scene(&self) -> Scene<'_> {
        Scene { view: &self.agent.view, caller: &self.caller, root: &self.root, cwd: &self.cwd }
    }

    /// The ruling on a usual call, which is then for [`Case::close`]. None if it must be weighed.
    pub fn glance(&self) -> Option<Ruling> {
        self.scene()
            .consult(|context| trycore_guards::glance(&self.call, context))
            .unwrap_or_else(Some)
    }

    /// Notes an objection in the log, without waiting for that.
    pub fn close(&self, worktrees: &Worktrees, ruling: Ruling) -> Ruling {
        if ruling != Ruling::Allow && !self.caller.resent {
            worktrees.guard_log.note(&self.root, self.call.to_string(), &ruling);
        }
        ruling
    }

    /// The ruling on any call. It belongs on [`crate::background`].
    pub async fn weigh(self, worktrees: Arc<Worktrees>) -> Ruling {
        let case = Arc::new(self);
        // Both look at every file, so neither waits for the other.
        let (undo, shared) = (worktrees.undo.clone(), case.clone());
        let capture = tokio::spawn(async move { undo.capture(&shared.root, &shared.caller).await });
        let shared = case.clone();
        let assessed = tokio::task::spawn_blocking(move || shared.assess()).await;
        let ruling = match assessed.unwrap_or_else(|error| Err(unjudged(error))) {
            Ok(Assessment { ruling, once_saved, loss: Some(loss) })
                if !matches!(ruling, Ruling::Deny(_)) =>
            {
                let capture = capture.await.map_err(Error::new).flatten();
                match (case.save(&worktrees, capture, &loss).await, ruling) {
                    (Ok(()), _) => once_saved,
                    (Err(error), Ruling::Ask(reason)) if loss.fits_snapshot() => {
                        Ruling::Ask(format!("{reason}\nNo snapshot holds all of it: {error}"))
                    }
                    (Err(_), ruling) => ruling,
                }
            }
            Ok(Assessment { ruling, .. }) | Err(ruling) => {
                capture.abort();
                ruling
            }
        };
        case.close(&worktrees, ruling)
    }

    fn assess(&self) -> Result<Assessment, Ruling> {
        let patience = guard::patience(&self.caller).max(LEAST_PATIENCE);
        self.scene().consult(|context| {
            if !self.in_run {
                return trycore_guards::assess(&self.call, context, patience);
            }
            let policy = context.policy.map(Policy::unattended);
            let context =
                Context { policy: policy.as_ref().map_err(|why| *why), ..context.clone() };
            trycore_guards::assess(&self.call, &context, patience)
        })
    }

    /// Keeps the snapshot, and fails unless that holds each file of `loss`.
    async fn save(
        &self,
        worktrees: &Worktrees,
        capture: Result<Capture>,
        loss: &Loss,
    ) -> Result<()> {
        let capture = capture?;
        let omitted = capture.omission_among(&loss.files).await;
        let kept = |(name, commit): &(String, String)| KeptRef {
            name: name.clone(),
            commit: commit.clone(),
        };
        let upcoming = Upcoming {
            command: mask::command(&self.call.to_string()),
            destructive: !loss.is_empty(),
            refs: loss.refs.iter().map(kept).collect(),
        };
        worktrees.undo.keep_before(capture, upcoming).await?;
        omitted?.map_or(Ok(()), |omitted| Err(Error::new(format!("it left out {omitted}."))))
    }
}
