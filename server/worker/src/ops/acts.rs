//! Turns each act into its events.

use serde_json::{Value, json};
use trycore_base::text;
use trycore_proto::event::{Event, Verdict, WiringItem, WiringStatus};
use trycore_proto::slice::{Gate, Phase};

use super::op::{Fact, Outcome};
use super::{Code, Done, Invocation, Work, done, git, verify};
use crate::harness;
use crate::outbox::Row;
use crate::proof::Dossier;
use crate::settings::Mode;

impl Invocation {
    pub(super) async fn gate(&mut self, gate: Gate, result: Outcome, evidence: String) -> Done {
        self.prepare_for_hub().await?;
        let verdict = match result {
            Outcome::Pass => Verdict::Pass,
            Outcome::Fail => Verdict::Fail,
            Outcome::Na if matches!(gate, Gate::WiringVerified | Gate::Dod) => {
                return Ok(format!(
                    "Gate {gate} stays open: hubs take no submit until it has passed. If there is \
                     nothing to check, pass it and say so in --evidence."
                ));
            }
            Outcome::Na => {
                self.agent.mark_not_applicable(gate).await?;
                return Ok(format!("Gate {gate} does not apply. The hub is not told."));
            }
        };
        let mut receipt = None;
        if verdict == Verdict::Pass && matches!(gate, Gate::Tdd | Gate::Dod) {
            if self.mode() == Mode::Runtime {
                self.slice()?;
            }
            receipt = self.required_receipt().await?;
        }
        let measured = receipt.as_ref().map(|receipt| format!("{receipt}\n")).unwrap_or_default();
        let evidence =
            receipt.map(|receipt| verify::evidence(&receipt, &evidence)).unwrap_or(evidence);
        // Hubs want a cause for reopening a gate that had passed.
        let at_hub = self.situation().hub.active_slice.clone();
        let had_passed = at_hub.is_some_and(|slice| slice.has_passed(gate));
        let cause = (had_passed && verdict == Verdict::Fail && !evidence.is_empty())
            .then(|| evidence.clone());
        let event = Event::GateVerdict { gate, verdict, evidence, cause, details_ref: None };
        match self.mode() {
            Mode::Runtime => self.send(event, &self.slice()?).await?,
            _ => self.mirror(vec![event], None).await,
        }
        Ok(format!("{measured}Gate {gate}: {result}."))
    }

    pub(super) async fn phase(&mut self, to: Phase) -> Done {
        self.prepare_for_hub().await?;
        self.try_refresh().await;
        let slice = self.slice()?;
        if self.mode() == Mode::Dual {
            self.mirror_phases(slice.epic_code, to).await;
            return Ok(format!("The phases up to {to} are mirrored. build-state.json decides."));
        }
        if slice.phase() >= to {
            return Ok(format!("{} is already in phase {}.", slice.epic_code, slice.phase_name()));
        }
        self.queue(steps(slice.phase(), to), Some(&slice)).await?;
        Ok(format!("Phase: {to}."))
    }

    pub(super) async fn seed_wiring(&mut self, items: Vec<WiringItem>) -> Done {
        if items.is_empty() || items.iter().any(|item| item.item_id.trim().is_empty()) {
            return Err(Code::Refused.because("the checklist needs items, each with an item_id"));
        }
        let done = format!("The checklist has {}, all failing.", text::count(items.len(), "item"));
        self.record_work(Event::WiringChecklistSeeded { items }).await?;
        if let Ok(slice) = self.slice() {
            let mut known = Dossier::load(self.agent.layout(), &slice);
            known.has_checklist = true;
            known.save(self.agent.layout()).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
        Ok(done)
    }

    pub(super) async fn update_wiring(
        &mut self,
        WiringItem { item_id, kind, reference }: WiringItem,
        status: WiringStatus,
        evidence: String,
    ) -> Done {
        if status == WiringStatus::Passing && evidence.trim().is_empty() {
            self.notes
                .push("`passing` without --evidence does not count; say what was run".to_owned());
        }
        let done = format!("{item_id} is {status}.");
        let event = Event::WiringItemUpdated { item_id, status, kind, reference, evidence };
        self.record_work(event).await.map(|()| done)
    }

    pub(super) async fn progress(&mut self, note: String) -> Done {
        self.record_work(Event::ProgressNoted { note }).await.map(|()| "Noted.".to_owned())
    }

    pub(super) async fn checkpoint(&mut self, summary: String) -> Done {
        let head = git::head(&self.agent.layout().worktree).await;
        let checkpoint = head.map(|(branch, commit_sha)| {
            let done = format!("Checkpoint: {branch} at {commit_sha}.");
            (Event::CheckpointRecorded { branch, commit_sha, summary }, done)
        });
        if self.mode() != Mode::Runtime {
            let (event, done) = checkpoint?;
            return self.record_work(event).await.map(|()| done);
        }
        self.prepare_for_hub().await?;
        // The former holder's checkpoint is still worth having.
        let slice = self.slice().or_else(|stop| self.situation().lost.ok_or(stop))?;
        let (event, done) = checkpoint?;
        self.send(event, &slice).await.map(|()| done)
    }

    pub(super) async fn submit(&mut self, pull_request: String) -> Done {
        self.prepare_for_hub().await?;
        if self.mode() == Mode::Dual {
            return Ok("In dual mode a submit is not sent: build-state.json decides.".to_owned());
        }
        let slice = self.slice()?;
        if !pull_request.trim().is_empty() {
            let linked = Event::PullRequestLinked { url: pull_request.trim().to_owned() };
            let row =
                Row::new(&linked, Some(&slice.slice_id), self.agent.owner(), self.agent.now());
            self.agent.enqueue(vec![row]).await?;
        }
        self.send(Event::SliceSubmitted {}, &slice).await?;
        Ok(format!("{} is submitted. Close it with `trycore ops archive`.", slice.epic_code))
    }

    pub(super) async fn archive(&mut self, epic: Option<String>) -> Done {
        self.prepare_for_hub().await?;
        if self.mode() == Mode::Dual {
            // The skill may have moved the slice to the history already.
            let situation = self.situation();
            let active = situation.slice().map(|slice| slice.epic_code.clone());
            if let Some(epic) =
                epic.or(active).or(situation.file.and_then(|file| file.last_archived))
            {
                self.mirror_phases(epic, Phase::Pr).await;
            }
            return Ok(
                "In dual mode only the phases are mirrored: build-state.json archives the slice."
                    .to_owned(),
            );
        }
        let slice = self.slice()?;
        if let Ok((_, snapshot)) = self.case_of_worktree().await {
            let mut paths = snapshot.uncommitted;
            paths.retain(|path| !done::is_a_tools(path));
            paths.extend(snapshot.left_out.into_iter().map(|left| left.path));
            self.warn_undelivered(&paths);
        }
        let head = git::head(&self.agent.layout().worktree).await.ok();
        let work = head.map(|(branch, commit)| Work {
            branch,
            commit,
            summary: String::new(),
            own_branch: false,
        });
        self.close(&slice, work.as_ref()).await?;
        Ok(format!("{} is archived. `trycore ops claim` takes the next slice.", slice.epic_code))
    }

    pub(super) async fn escalate(&mut self, reason: &str, gate: Option<&str>) -> Done {
        self.prepare_for_hub().await?;
        if self.mode() == Mode::Dual {
            return Ok(
                "In dual mode an escalation is not sent. Tell the person yourself.".to_owned()
            );
        }
        let slice = self.slice()?;
        let cause = harness::escalation_cause(gate, Some(slice.phase_name()), reason);
        self.queue(vec![Event::SliceEscalated { cause }], Some(&slice)).await?;
        Ok(format!("{} is escalated to a person.", slice.epic_code))
    }

    pub(super) async fn fact(&mut self, fact: Fact, value: &str) -> Done {
        self.prepare_for_hub().await?;
        let for_a_person = |name: &str| {
            Code::Refused.because(format!(
                "only a person confirms that. Ask them to run `trycore hub fact {name} true`."
            ))
        };
        let (fact, allowed) = match fact {
            Fact::ProjectKind => ("project_kind", [json!("greenfield"), json!("brownfield")]),
            Fact::HarnessPhase => ("harness_phase", [json!("authoring"), json!("building")]),
            Fact::Foundation => ("foundation", [json!(true), json!(false)]),
            Fact::DesignSourceApplies => ("design_source_applies", [json!(true), json!(false)]),
            Fact::ScaffoldConfirmed => return Err(for_a_person("scaffold_confirmed")),
            Fact::DesignSource => return Err(for_a_person("design_source_confirmed")),
        };
        let value = value.parse::<bool>().map_or(json!(value), Value::Bool);
        if !allowed.contains(&value) {
            let [one, other] = allowed;
            return Err(Code::Refused.because(format!("{fact} is {one} or {other}, not {value}")));
        }
        let done = format!("{fact} is {value}.");
        let event =
            Event::ProjectFactUpdated { fact: fact.to_owned(), value, source: "AGENT".to_owned() };
        self.queue(vec![event], None).await.map(|()| done)
    }
}

/// Hubs take one phase at a time.
pub fn steps(from: Phase, to: Phase) -> Vec<Event> {
    from.steps_to(to).map(|to| Event::PhaseAdvanced { to }).collect()
}
