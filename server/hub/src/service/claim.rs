//! Handing out slices, and keeping their leases.

use serde_json::json;

use super::briefing::{Claimed, LeaseTerms};
use super::requests::{Claim, Renewal};
use super::{Work, new_id};
use crate::error::{Error, Result};
use crate::hub::{Bearer, Hub};
use crate::model::epic::{Epic, Status};
use crate::model::front::Front;
use crate::model::slice::Slice;

/// How many ready epics are read at first, and then at a time while their scopes are all taken.
const PAGES: (i64, i64) = (4, 200);

impl Hub {
    /// The slice that the agent holds, or else the next that it can have; none if there is no work.
    pub(crate) fn claim(&self, agent: &Bearer, request: Claim) -> Result<Option<Claimed>> {
        // The inner result is committed even as a refusal: the drift report must show it.
        self.write(&agent.project, |work| {
            if let Some(drift) = work.check_drift(&agent.key, &request.context_hashes)? {
                return Ok(Err(drift));
            }
            let Some(mut epic) = work.choose(&agent.key, &request)? else { return Ok(Ok(None)) };
            work.lease(&mut epic, &agent.key)?;
            Ok(Ok(Claimed::of(epic, &work.project, self.lease_ttl_s())))
        })?
    }

    pub(crate) fn renew(&self, agent: &Bearer, request: Renewal) -> Result<LeaseTerms> {
        self.write(&agent.project, |work| {
            let lost =
                || Error::conflict("lease_lost", "this agent does not hold the slice; claim again");
            let mut epic = work.tx.epic_held_by(&agent.project, &agent.key)?.ok_or_else(lost)?;
            let is_meant =
                |slice: &&mut Slice| request.slice_id.as_ref().is_none_or(|id| *id == slice.id);
            epic.slice
                .as_mut()
                .filter(is_meant)
                .ok_or_else(lost)?
                .lease_to(&agent.key, work.lease_end);
            work.save(&epic)?;
            Ok(LeaseTerms::new(work.lease_end, self.lease_ttl_s()))
        })
    }
}

impl Work<'_, '_> {
    fn choose(&mut self, agent: &str, request: &Claim) -> Result<Option<Epic>> {
        let mut live = self.live_epics()?;
        if let Some(code) = &request.preferred_epic {
            match self.preferred(agent, code, &live) {
                Err(Error::Conflict { .. }) if !request.preferred_epic_strict => {}
                chosen => return chosen.map(Some),
            }
        }
        if let Some(held) = live.iter().position(|epic| epic.holder() == Some(agent)) {
            return Ok(Some(live.swap_remove(held)));
        }
        for epic in &mut live {
            if self.free_for_handover(epic)? {
                return Ok(Some(epic.clone()));
            }
        }
        match self.active_front()? {
            Some(front) => self.next_of_front(&front, &live),
            None => self.next_ready(&live),
        }
    }

    /// Whether a begun slice can go to a new agent. This is the one place where a lease expires.
    fn free_for_handover(&mut self, epic: &mut Epic) -> Result<bool> {
        let now = self.tx.now;
        let is_open = |slice: &&mut Slice| {
            slice.is_unattended(now)
                && slice.escalation.is_none()
                && !(slice.mirrored && slice.lease.is_some())
        };
        let Some(slice) = epic.slice.as_mut().filter(is_open) else { return Ok(false) };
        if let Some(former) = slice.expire() {
            self.note(epic, Some(&former), "lease_expired", json!({}));
            self.enforce_budget(epic);
            self.save(epic)?;
        }
        Ok(epic.status() == Status::Paused)
    }

    pub(super) fn enforce_budget(&mut self, epic: &mut Epic) {
        let (budget, now) = (self.project.cycle_budget, self.tx.now);
        if let Some(cause) = epic.slice.as_mut().and_then(|slice| slice.enforce_budget(budget, now))
        {
            self.note(epic, None, "slice_escalated", json!({ "cause": cause }));
        }
    }

    fn next_ready(&mut self, live: &[Epic]) -> Result<Option<Epic>> {
        let mut page = self.tx.queue(&self.project.id, Status::Ready, None, PAGES.0)?;
        while !page.is_empty() {
            if let Some(free) = page.iter().position(|epic| epic.first_overlap(live).is_none()) {
                return Ok(Some(page.swap_remove(free)));
            }
            page = self.tx.queue(&self.project.id, Status::Ready, page.last(), PAGES.1)?;
        }
        Ok(None)
    }

    fn next_of_front(&mut self, front: &Front, live: &[Epic]) -> Result<Option<Epic>> {
        for member in front.members.iter().filter(|member| front.may_begin(&member.epic_code)) {
            let epic = self.tx.find_epic(&self.project.id, &member.epic_code)?;
            let is_free =
                |epic: &Epic| epic.status() == Status::Ready && epic.first_overlap(live).is_none();
            if let Some(epic) = epic.filter(is_free) {
                return Ok(Some(epic));
            }
        }
        Ok(None)
    }

    /// The epic that an agent asked for by code. The conflicts' codes are the protocol's.
    fn preferred(&mut self, agent: &str, code: &str, live: &[Epic]) -> Result<Epic> {
        let refuse = |reason, why: &str| Err(Error::conflict(reason, format!("epic {code} {why}")));
        let Some(epic) = self.tx.find_epic(&self.project.id, code)? else {
            return refuse("no_encontrada", "does not exist");
        };
        let front = self.active_front()?;
        match epic.status() {
            _ if epic.holder() == Some(agent) => Ok(epic),
            _ if live.iter().any(|other| other.holder() == Some(agent)) => {
                refuse("lease_vigente", "must wait until this agent's slice is archived")
            }
            Status::Blocked => refuse("dependencias_pendientes", "waits for other epics"),
            Status::Archived | Status::Escalated => {
                refuse("no_vigente", "is archived or escalated")
            }
            Status::Ready if front.is_some_and(|front| !front.may_begin(code)) => {
                refuse("no_vigente", "must wait until the front closes")
            }
            Status::Ready if epic.first_overlap(live).is_some() => {
                refuse("solape_files_scope", "shares files with a slice that is begun")
            }
            Status::Ready | Status::Paused => Ok(epic),
            Status::Active => refuse("lease_vigente", "is held by another agent"),
        }
    }

    fn lease(&mut self, epic: &mut Epic, agent: &str) -> Result<()> {
        let slice = epic.slice.get_or_insert_with(|| Slice::new(new_id(), &epic.spec));
        let is_new_holder = slice.holder() != Some(agent);
        slice.lease_to(agent, self.lease_end);
        if is_new_holder {
            slice.mirrored = false;
            self.note(epic, Some(agent), "slice_claimed", json!({}));
            self.join_front(&epic.spec.code, agent)?;
        }
        self.save(epic)
    }
}
