//! A person's decisions about slices.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::json;
use trycore_proto::event::{MAX_REASON_CHARS, MAX_TEXT_CHARS};

use super::Work;
use super::views::Card;
use crate::error::{Error, Result, require};
use crate::hub::{Hub, Person};
use crate::model::epic::Epic;
use crate::model::limits;
use crate::model::slice::{Decision, Resolution};

impl Hub {
    /// Takes a slice from its holder, or lets a parked one go on. The next claim goes on from its
    /// checkpoint.
    pub fn release_epic(&self, person: &Person, code: &str) -> Result<Card> {
        self.release_with_note(person, code, String::new())
    }

    /// As [`Hub::release_epic`]. The next claim has the note as its resolution.
    pub fn release_with_note(&self, person: &Person, code: &str, note: String) -> Result<Card> {
        limits::text("the note", &note, MAX_TEXT_CHARS)?;
        self.write(&person.project, |work| {
            let mut epic = work.epic(code)?;
            let not_held = || Error::conflict("not_held", format!("nobody holds {code}"));
            let slice = epic.slice.as_mut().ok_or_else(not_held)?;
            let answers = slice.parked().is_some() || !note.trim().is_empty();
            if slice.parked().is_none() {
                let holder = slice.release().ok_or_else(not_held)?;
                work.note(&epic, Some(&holder), "lease_released", json!({ "by": person.name }));
            }
            if answers {
                work.answer(person, &mut epic, Resolution { decision: Decision::Accepted, note })?;
            }
            work.save(&epic)?;
            work.decided(person, "epic.released", code)
        })
    }

    /// Answers a slice's escalations. Its agent reads the answer in its context and its next claim.
    pub fn resolve(&self, person: &Person, code: &str, resolution: Resolution) -> Result<Card> {
        self.resolve_up_to(person, code, Timestamp::MAX, resolution)
    }

    /// As [`Hub::resolve`], unless one was raised after `seen`.
    pub(crate) fn resolve_up_to(
        &self,
        person: &Person,
        code: &str,
        seen: Timestamp,
        resolution: Resolution,
    ) -> Result<Card> {
        limits::text("the note", &resolution.note, MAX_TEXT_CHARS)?;
        self.write(&person.project, |work| {
            let mut epic = work.epic(code)?;
            let Some(latest) = epic.slice.as_ref().and_then(|it| it.escalation.as_ref()) else {
                return Err(Error::conflict("not_escalated", format!("{code} is not escalated")));
            };
            if latest.raised_at > seen {
                let message = format!("{code} was escalated again since you read this. Look again");
                return Err(Error::conflict("escalated_again", message));
            }
            work.answer(person, &mut epic, resolution)?;
            work.save(&epic)?;
            work.decided(person, "escalation.resolved", code)
        })
    }

    /// Makes an archived or parked epic ready again, with its branch. Its next claim has the note.
    pub fn reopen(&self, person: &Person, code: &str, note: &str) -> Result<Card> {
        require!(!note.trim().is_empty(), "reopening needs a note, which the agent reads");
        limits::text("the note", note, MAX_REASON_CHARS)?;
        self.write(&person.project, |work| {
            let mut epic = work.epic(code)?;
            let status = epic.status();
            let slice = epic.slice.as_mut().filter(|it| it.is_archived() || it.parked().is_some());
            let unfinished = || {
                let message =
                    format!("{code} is {status}; only an archived or parked epic reopens");
                Error::conflict("not_archived", message)
            };
            slice.ok_or_else(unfinished)?.reopen(note);
            work.note(&epic, None, "slice_reopened", json!({ "reason": note, "by": person.name }));
            work.save_with_dependents(&mut epic)?;
            work.decided(person, "epic.reopened", code)
        })
    }
}

impl Work<'_, '_> {
    pub(super) fn decided(&mut self, person: &Person, action: &str, code: &str) -> Result<Card> {
        self.audit(&person.name, action, code)?;
        self.card(code)
    }

    fn answer(&mut self, person: &Person, epic: &mut Epic, resolution: Resolution) -> Result<()> {
        let Resolution { decision, note } = &resolution;
        let payload = json!({ "decision": decision, "note": note, "by": person.name });
        let text = format!("A person has {decision} the escalation of {}. {note}", epic.spec.code);
        if let Some(slice) = &mut epic.slice {
            let askers = slice.causes().filter(|it| it.is_question());
            let agents = askers.filter_map(|it| it.raised_by.as_deref()).chain(slice.holder());
            for agent in BTreeSet::from_iter(agents) {
                self.tell(agent, text.trim_end())?;
            }
            slice.resolve(resolution);
        }
        self.note(epic, None, "escalation_resolved", payload);
        Ok(())
    }
}
