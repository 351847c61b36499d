//! A run's dealings with the hub, as the agent of its checkout.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_proto::event::{Event, MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, Verdict};
use trycore_runs::ports::{Closing, Finished, Hold, HubReport, Queue, Slice};
use trycore_runs::{Error, Result};
use trycore_worker::agent::Agent;
use trycore_worker::ops::{self, Op};
use trycore_worker::outbox::Row;
use trycore_worker::projection;

use super::host::{Hosting, caller};

#[async_trait]
impl Queue for Hosting {
    async fn claim(&self, root: &Path, env: &Environment) -> Result<Slice> {
        let request = Op::Claim { epic: None }.into();
        let reply = ops::run(&self.daemon.worktrees, caller(root, root, env), request).await;
        let record = self.owner(root).await?.view.record();
        match record.projection.active_slice.as_ref().filter(|_| reply.code == 0) {
            Some(slice) => work_of(slice),
            None => {
                let said = reply.stdout + &reply.stderr.replace("trycore: ", "");
                Err(Error::Refused(said.trim_end().to_owned()))
            }
        }
    }

    async fn base(&self, root: &Path, slice: &Slice, env: &Environment) -> Result<String> {
        if slice.managed {
            return Ok(self.daemon.worktrees.ground(env).await?);
        }
        let agent = self.owner(root).await?;
        let (slice, mut notes) = (agent.view.record().projection.active_slice.clone(), Vec::new());
        let base =
            self.daemon.worktrees.base(&agent, env, &slice.unwrap_or_default(), &mut notes).await?;
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        let none = || Error::Refused(format!("{} has no branch to build on.", root.display()));
        base.ok_or_else(none)
    }

    async fn keep_lease(&self, root: &Path) -> Result<Hold> {
        Ok(Box::new(self.owner(root).await?.hold_lease()))
    }

    async fn holds(&self, root: &Path, slice: &str) -> Result<bool> {
        let holds = |agent: &Arc<Agent>| {
            let record = agent.view.record();
            let active = record.projection.active_slice.as_ref();
            record.lost.is_none() && active.is_some_and(|active| active.slice_id == slice)
        };
        Ok(holds(&self.owner(root).await?) || self.daemon.worktrees.workers().iter().any(holds))
    }

    async fn close(&self, root: &Path, work: Finished, env: &Environment) -> Result<Closing> {
        let Finished { branch, commit, summary } = work;
        let work = ops::Work { branch, commit, summary, own_branch: true };
        let reply = ops::finish(&self.daemon.worktrees, caller(root, root, env), env, work).await;
        let archived = reply.code == 0;
        // The run has shown its checks and findings itself. What is new comes after them.
        let news = reply.stdout.lines().skip_while(|line| !line.contains(" is archived"));
        let news = news.filter(|line| !line.starts_with("`trycore ops claim`"));
        let said = match archived {
            true => text::join(news, " "),
            false => reply.stdout + &reply.stderr.replace("trycore: ", ""),
        };
        Ok(Closing { archived, said: said.trim_end().to_owned() })
    }

    async fn report(&self, root: &Path, slice: &str, key: &str, report: &HubReport) -> Result<()> {
        let agent = self.owner(root).await?;
        let row = match report {
            HubReport::Proposal(it) => agent.epic_proposal(&it.title, &it.description).await,
            _ => event_of(report).map(|it| Row::new(&it, Some(slice), agent.owner(), agent.now())),
        };
        let row = row.map(|row| row.with_id(text::stable_id(key)));
        Ok(agent.enqueue(Vec::from_iter(row)).await?)
    }
}

pub fn work_of(slice: &projection::Slice) -> Result<Slice> {
    let epic = slice.epic_code.clone();
    let title =
        slice.epic_title.iter().fold(epic.clone(), |code, title| format!("{code}: {title}"));
    let stories: String = slice.hus.iter().map(|story| format!("\n- {story}")).collect();
    let parts = [
        Some(title),
        slice.description.clone(),
        (!stories.is_empty()).then(|| format!("Its stories:{stories}")),
        slice.docs_ref.as_ref().map(|docs| format!("Its documents: {docs}")),
        slice.resume_hint.as_ref().map(|hint| format!("Its last holder said: {hint}")),
        slice.resolution.as_ref().map(|answer| format!("A person decided: {answer}")),
    ];
    let unusable = |why| {
        Error::Refused(format!("the scope of {epic} is unusable: {why}. Correct it at the hub."))
    };
    let left_at = slice.checkpoint.as_ref().map(|checkpoint| checkpoint.commit_sha.clone());
    Ok(Slice {
        id: slice.slice_id.clone(),
        goal: parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
        paths: slice.files_scope.clone().try_into().map_err(unusable)?,
        checkpoint: left_at.filter(|commit| !commit.is_empty()),
        managed: false,
        epic,
    })
}

fn event_of(report: &HubReport) -> Option<Event> {
    let fit = |words: &str, limit| text::cut(&text::printable(words), limit);
    Some(match report {
        HubReport::Proposal(_) => return None,
        HubReport::Resumption(note) => Event::SliceResumed { note: fit(note, MAX_TEXT_CHARS) },
        HubReport::Progress(note) => Event::ProgressNoted { note: fit(note, MAX_TEXT_CHARS) },
        HubReport::Escalation(cause) => Event::SliceEscalated { cause: fit(cause, MAX_TEXT_CHARS) },
        HubReport::Withdrawal(run) => Event::EscalationWithdrawn { run: run.clone() },
        HubReport::Checkpoint { branch, commit, summary } => Event::CheckpointRecorded {
            branch: branch.clone(),
            commit_sha: commit.clone(),
            summary: fit(summary, MAX_SUMMARY_CHARS),
        },
        HubReport::Verdict { gate, passed, evidence } => {
            let evidence = fit(evidence, MAX_TEXT_CHARS);
            Event::GateVerdict {
                gate: *gate,
                verdict: if *passed { Verdict::Pass } else { Verdict::Fail },
                // Hubs want a cause for reopening a gate that had passed.
                cause: (!passed).then(|| evidence.clone()),
                evidence,
                details_ref: None,
            }
        }
    })
}
