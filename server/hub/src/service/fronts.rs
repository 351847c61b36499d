//! Parallel fronts: a person plans, opens, drains and closes one; its members report their merges.

use trycore_proto::event::MAX_TEXT_CHARS;

use super::Work;
use super::requests::FrontPlan;
use crate::error::{Error, Result, require};
use crate::hub::{Bearer, Hub, Person};
use crate::model::epic::{Epic, Status};
use crate::model::front::{Front, FrontStatus, Integration, Member};
use crate::model::limits;

impl Hub {
    pub fn fronts(&self, person: &Person) -> Result<Vec<Front>> {
        self.read(&person.project, |work| work.list())
    }

    /// Plans a front, or plans again one that is not yet open. Its epics must be able to be built
    /// at the same time.
    pub fn plan_front(&self, person: &Person, plan: FrontPlan) -> Result<Front> {
        let FrontPlan { id, epics: codes } = plan;
        limits::name("the front", &id)?;
        limits::list("epics", codes.len())?;
        require!(!codes.is_empty(), "a front needs at least one epic");
        self.write(&person.project, |work| {
            if work.find::<Front>(&id)?.is_some_and(|front| front.status != FrontStatus::Planned) {
                return Err(Error::conflict(
                    "exists",
                    format!("front {id} was already opened or closed"),
                ));
            }
            let mut epics = Vec::new();
            for code in &codes {
                let epic = work.epic(code)?;
                check_member(&epic, &epics)?;
                epics.push(epic);
            }
            let member = |epic_code| Member {
                epic_code,
                agent_key: None,
                integration: Integration::default(),
            };
            let front = Front {
                id,
                status: FrontStatus::Planned,
                members: codes.into_iter().map(member).collect(),
            };
            work.put(&front)?;
            work.audit(&person.name, "front.planned", &front.id)?;
            Ok(front)
        })
    }

    /// Opens, drains or closes a front. With `force` it closes over members that are not merged.
    pub fn move_front(
        &self,
        person: &Person,
        id: &str,
        to: FrontStatus,
        force: bool,
    ) -> Result<Front> {
        self.write(&person.project, |work| {
            let mut front: Front = work.get(id)?;
            front.move_to(to, force)?;
            if to == FrontStatus::Open {
                work.open_front(&mut front)?;
            }
            work.project.front.take_if(|active| active == id && to == FrontStatus::Closed);
            work.put(&front)?;
            work.audit(&person.name, &format!("front.{to}"), id)?;
            Ok(front)
        })
    }

    pub(crate) fn report_integration(
        &self,
        agent: &Bearer,
        id: &str,
        report: Integration,
    ) -> Result<Front> {
        limits::text("evidence", &report.re_smoke.evidence, MAX_TEXT_CHARS)?;
        self.write(&agent.project, |work| {
            // 422 and not 404, which a client would take for a hub that is away.
            let unknown = || Error::invalid(format!("there is no front {id}"));
            let mut front: Front = work.find(id)?.ok_or_else(unknown)?;
            let merge_status = report.merge_status;
            let code = front.report(&agent.key, report)?;
            work.put(&front)?;
            work.audit(&agent.key, "front.reported", format!("{id}: {code} {merge_status}"))?;
            Ok(front)
        })
    }
}

fn check_member(epic: &Epic, earlier: &[Epic]) -> Result<()> {
    let (code, status) = (&epic.spec.code, epic.status());
    require!(earlier.iter().all(|other| other.spec.code != *code), "{code} is given twice");
    require!(!matches!(status, Status::Blocked | Status::Archived), "{code} is {status}");
    match epic.first_overlap(earlier) {
        Some(other) => {
            Err(Error::invalid(format!("the scopes of {} and {code} overlap", other.spec.code)))
        }
        None => Ok(()),
    }
}

impl Work<'_, '_> {
    fn open_front(&mut self, front: &mut Front) -> Result<()> {
        if let Some(other) = self.project.front.replace(front.id.clone()) {
            return Err(Error::conflict(
                "front_open",
                format!("front {other} must be closed first"),
            ));
        }
        for member in &mut front.members {
            member.agent_key = self.epic(&member.epic_code)?.holder().map(str::to_owned);
        }
        Ok(())
    }

    /// The front that is open or draining.
    pub(super) fn active_front(&mut self) -> Result<Option<Front>> {
        self.project.front.clone().map(|id| self.get(&id)).transpose()
    }

    pub(super) fn join_front(&mut self, code: &str, agent: &str) -> Result<()> {
        let Some(mut front) = self.active_front()? else { return Ok(()) };
        for member in front.members.iter_mut().filter(|member| member.epic_code == code) {
            member.agent_key = Some(agent.to_owned());
        }
        self.put(&front)
    }
}
