//! Handing out slices, and keeping their leases.

use serde_json::json;
use trycore_proto::backlog::{WaitKind, Wish};

use super::acts::Reach;
use super::briefing::{Claimed, LeaseTerms};
use super::requests::{Claim, Renewal};
use super::{Work, new_id};
use crate::error::{Error, Result};
use crate::hub::{Bearer, Hub};
use crate::model::epic::{Epic, Status};
use crate::model::front::Front;
use crate::model::limits;
use crate::model::slice::Slice;
use crate::model::waits::Underway;

/// How many ready epics are read at first, and then at a time while their scopes are all taken.
const PAGES: (i64, i64) = (4, 200);

impl Hub {
    /// The slice that the agent holds, or else the next that it can have; none if there is no work.
    pub(crate) fn claim(&self, agent: &Bearer, request: Claim) -> Result<Option<Claimed>> {
        limits::list("epics", request.wish.only.len())?;
        // The inner result is committed even as a refusal: the drift report must show it.
        self.write(&agent.project, |work| {
            if let Some(drift) = work.check_drift(&agent.key, &request.context_hashes)? {
                return Ok(Err(drift));
            }
            let Some(mut epic) = work.choose(&agent.key, &request.wish)? else {
                return Ok(Ok(None));
            };
            work.lease(&mut epic, &agent.key)?;
            let parents = work.parents(&epic)?;
            Ok(Ok(Claimed::of(epic, parents, &work.project, self.lease_ttl_s())))
        })?
    }

    pub(crate) fn renew(&self, agent: &Bearer, request: Renewal) -> Result<LeaseTerms> {
        let key = agent.key.clone();
        let reach = Reach { slice: request.slice_id.clone(), ids: Vec::new() };
        let end = self.act(&agent.project, reach, move |work, current, _| {
            let Some(id) = work.meant_slice(&key, request.slice_id)? else { return Ok(None) };
            let slice = current.load(work, &id)?.and_then(|epic| epic.slice.as_mut());
            let Some(slice) = slice.filter(|it| it.holder() == Some(&key)) else { return Ok(None) };
            slice.lease_to(&key, work.lease_end);
            Ok(Some(work.lease_end))
        })?;
        let lost =
            || Error::conflict("lease_lost", "this agent does not hold the slice; claim again");
        Ok(LeaseTerms::new(end.ok_or_else(lost)?, self.lease_ttl_s()))
    }
}

impl Work<'_, '_> {
    fn choose(&mut self, agent: &str, wish: &Wish) -> Result<Option<Epic>> {
        let mut underway = self.underway()?;
        if let Some(code) = &wish.preferred_epic {
            match self.preferred(agent, code, wish, &underway) {
                Err(Error::Conflict { .. }) if !wish.preferred_epic_strict => {
                    underway = self.underway()?;
                }
                chosen => return chosen.map(Some),
            }
        }
        let Underway { mut live, front } = underway;
        if let Some(held) = live.iter().position(|epic| epic.holder() == Some(agent)) {
            return Ok(Some(live.swap_remove(held)));
        }
        for epic in &mut live {
            if self.suits(epic, wish)? && self.free_for_handover(epic)? {
                return Ok(Some(epic.clone()));
            }
        }
        match front {
            Some(front) => self.next_of_front(&front, &live, wish),
            None => self.next_ready(&live, wish),
        }
    }

    fn suits(&mut self, epic: &Epic, wish: &Wish) -> Result<bool> {
        Ok((wish.only.is_empty() || wish.only.contains(&epic.spec.code))
            && (!wish.parents_landed || self.parents(epic)?.iter().all(Epic::is_settled)))
    }

    fn can_begin(&mut self, epic: &Epic, live: &[Epic], wish: &Wish) -> Result<bool> {
        Ok(epic.status() == Status::Ready
            && epic.first_overlap(live).is_none()
            && self.suits(epic, wish)?)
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

    fn next_ready(&mut self, live: &[Epic], wish: &Wish) -> Result<Option<Epic>> {
        let mut page = self.tx.queue(&self.project.id, Status::Ready, None, PAGES.0)?;
        while !page.is_empty() {
            for epic in &page {
                if self.can_begin(epic, live, wish)? {
                    return Ok(Some(epic.clone()));
                }
            }
            page = self.tx.queue(&self.project.id, Status::Ready, page.last(), PAGES.1)?;
        }
        Ok(None)
    }

    fn next_of_front(&mut self, front: &Front, live: &[Epic], wish: &Wish) -> Result<Option<Epic>> {
        for member in front.members.iter().filter(|member| front.may_begin(&member.epic_code)) {
            if let Some(epic) = self.tx.find_epic(&self.project.id, &member.epic_code)?
                && self.can_begin(&epic, live, wish)?
            {
                return Ok(Some(epic));
            }
        }
        Ok(None)
    }

    /// The epic that an agent asked for by code. The conflicts' codes are the protocol's.
    fn preferred(
        &mut self,
        agent: &str,
        code: &str,
        wish: &Wish,
        underway: &Underway,
    ) -> Result<Epic> {
        let refusal = |reason, why: &str| Error::conflict(reason, format!("epic {code} {why}"));
        let mut epic = (self.tx.find_epic(&self.project.id, code)?)
            .ok_or_else(|| refusal("no_encontrada", "does not exist"))?;
        match underway.live.iter().find(|other| other.holder() == Some(agent)) {
            Some(held) if held.spec.code == code => return Ok(epic),
            Some(held) => {
                let why =
                    format!("must wait until this agent's slice, {}, is archived", held.spec.code);
                return Err(refusal("lease_vigente", &why));
            }
            None if epic.status() == Status::Archived => {
                return Err(refusal("no_vigente", "is archived"));
            }
            None => {}
        }
        let mut waits = underway.waits(&epic, &self.parents(&epic)?);
        waits.retain(|wait| wait.kind != WaitKind::Landing || wish.parents_landed);
        if let Some(first) = waits.first() {
            let reason = match first.kind {
                WaitKind::Dependency | WaitKind::Landing => "dependencias_pendientes",
                WaitKind::Front | WaitKind::Person => "no_vigente",
                WaitKind::Scope => "solape_files_scope",
            };
            let why: Vec<_> = waits.iter().map(ToString::to_string).collect();
            return Err(refusal(reason, &why.join(", and ")).with("waits", json!(waits)));
        }
        match epic.holder().map(str::to_owned) {
            Some(holder) if !(self.suits(&epic, wish)? && self.free_for_handover(&mut epic)?) => {
                Err(refusal("lease_vigente", &format!("is held by {holder}")))
            }
            _ => Ok(epic),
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
