//! Dual mode: an agent's own state file decides, and the hub follows it until the cutover.

use serde::Deserialize;
use serde_json::json;
use trycore_proto::event::{Event, MAX_TEXT_CHARS};
use trycore_proto::slice::Phase;

use super::intake::Ack;
use super::requests::{Reported, Transitions};
use super::views::Cutover;
use super::{Entry, Work, new_id};
use crate::error::{Error, Result, require};
use crate::hub::{Bearer, Hub, Person};
use crate::model::epic::{Epic, Status};
use crate::model::limits;
use crate::model::log::Origin;
use crate::model::project::Project;
use crate::model::sizes::check_sizes;
use crate::model::slice::Slice;

enum Transition {
    Opened(Opened),
    Reverted(Reverted),
    Event(Event),
}

#[derive(Deserialize)]
struct Opened {
    branch: Option<String>,
    openspec_change: Option<String>,
    phase: Option<Phase>,
}

#[derive(Deserialize)]
struct Reverted {
    to: Phase,
}

impl Hub {
    pub(crate) fn mirror(&self, agent: &Bearer, request: Transitions) -> Result<Ack> {
        limits::batch(request.transitions.len())?;
        self.write(&agent.project, |work| {
            if work.project.cut_over {
                let message =
                    "the project was cut over and takes no mirrors; switch to runtime mode";
                return Err(Error::conflict("mirror_disabled", message));
            }
            let mut logged =
                work.logged(request.transitions.iter().map(|it| &it.client_event_id))?;
            work.judge_each(request.transitions, &mut logged, |work, reported| {
                work.follow(&agent.key, reported)
            })
        })
    }

    /// Ends dual mode. A mirror never says that a slice was archived, so one that reached `pr`
    /// counts as finished; every other stays with its agent under a fresh lease.
    pub fn cutover(&self, person: &Person) -> Result<Cutover> {
        self.write(&person.project, |work| {
            let mut done = Cutover { archived: Vec::new(), leased: Vec::new() };
            for mut epic in work.live_epics()? {
                let Some(slice) = epic.slice.as_mut().filter(|slice| slice.mirrored) else {
                    continue;
                };
                slice.mirrored = false;
                if slice.phase == Phase::Pr {
                    done.archived.push(epic.spec.code.clone());
                    work.leave_mirrored(epic)?;
                    continue;
                }
                if let Some(lease) = &mut slice.lease {
                    lease.expires_at = work.lease_end;
                    done.leased.push(epic.spec.code.clone());
                }
                work.save(&epic)?;
            }
            work.project.cut_over = true;
            work.audit(&person.name, "project.cut_over", &person.project)?;
            Ok(done)
        })
    }

    /// Takes mirrors again, for a team that goes back to dual mode.
    pub fn undo_cutover(&self, person: &Person) -> Result<Project> {
        self.write(&person.project, |work| {
            work.project.cut_over = false;
            work.audit(&person.name, "project.cutover_undone", &person.project)?;
            Ok(work.project.clone())
        })
    }
}

impl Work<'_, '_> {
    fn follow(&mut self, agent: &str, reported: Reported) -> Result<()> {
        let code = reported
            .epic_code
            .as_str()
            .ok_or_else(|| Error::invalid("a transition needs an epic_code"))?;
        let mut epic = self.epic(code)?;
        let entry = Entry::from(reported);
        let transition = Transition::of(&entry)?;

        let (code, now) = (&epic.spec.code, self.tx.now);
        let slice = epic.slice.get_or_insert_with(|| Slice::new(new_id(), &epic.spec));
        require!(slice.phase != Phase::Archived, "{code} is archived");
        let is_new_holder = slice.holder() != Some(agent);
        require!(!is_new_holder || slice.is_unattended(now), "another agent holds {code}");
        slice.lease_to(agent, self.lease_end);
        slice.mirrored = true;
        match transition {
            Transition::Opened(opened) => opened.apply(slice)?,
            Transition::Reverted(Reverted { to }) => slice.revert(to)?,
            Transition::Event(event) => slice.apply(agent, &event, now)?,
        }

        if is_new_holder && let Some(earlier) = self.tx.epic_held_by(&self.project.id, agent)? {
            self.leave_mirrored(earlier)?;
        }
        self.log(Origin::Mirror, Some(agent), Some(&epic), entry);
        if epic.status() == Status::Archived {
            self.save_with_dependents(&mut epic)
        } else {
            self.save(&epic)
        }
    }

    /// A state file has one active slice, so an agent that mirrors another is done with this one.
    fn leave_mirrored(&mut self, mut epic: Epic) -> Result<()> {
        let Some(slice) = &mut epic.slice else { return Ok(()) };
        let (holder, why) = (slice.release(), json!({ "by": "mirror" }));
        if slice.phase == Phase::Pr {
            slice.archive();
            self.note(&epic, holder.as_deref(), "slice_archived", why);
            self.save_with_dependents(&mut epic)
        } else {
            self.note(&epic, holder.as_deref(), "lease_released", why);
            self.save(&epic)
        }
    }
}

impl Transition {
    fn of(entry: &Entry) -> Result<Transition> {
        let loose = || {
            limits::text("the payload", &entry.payload.to_string(), 2 * MAX_TEXT_CHARS)?;
            Ok(&entry.payload)
        };
        match entry.event_type.as_str() {
            "slice_opened" => {
                Opened::deserialize(loose()?).map(Transition::Opened).map_err(Error::invalid)
            }
            "phase_reverted" => {
                Reverted::deserialize(loose()?).map(Transition::Reverted).map_err(Error::invalid)
            }
            name => {
                let event = entry.event()?;
                require!(
                    event.is_slice_scoped(),
                    "{name} is not about a slice, so it is not mirrored"
                );
                check_sizes(&event).map(|()| Transition::Event(event))
            }
        }
    }
}

impl Opened {
    fn apply(self, slice: &mut Slice) -> Result<()> {
        require!(self.phase != Some(Phase::Archived), "a slice cannot open as archived");
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        slice.phase = self.phase.unwrap_or(slice.phase);
        slice.openspec_change = given(self.openspec_change).or(slice.openspec_change.take());
        if let Some(branch) = given(self.branch) {
            slice.branch = branch;
        }
        Ok(())
    }
}
