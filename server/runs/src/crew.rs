//! Whether a task has an agent, and what it takes to try a stage again.

use trycore_base::process::Environment;

use crate::run::event::Event;
use crate::run::{Block, Run, StageState, Task, TaskState};
use crate::topology::{Roster, Seat};

/// The agents, as they can be launched from one environment.
pub(crate) struct Crew {
    pub roster: Roster,
    pub env: Environment,
}

impl Crew {
    pub fn seat(&self, run: &Run, agent: &str, builds: bool) -> Result<Seat, String> {
        match &run.charter.team {
            Some(team) if run.team.disabled => {
                Err(format!("team {team} is disabled: `trycore team enable {team}`"))
            }
            _ if builds => self.roster.builder(agent, &self.env),
            _ => self.roster.seat(agent, &self.env),
        }
    }

    /// Those among whom `--auto` may choose for `task`; none if it does not choose.
    pub fn choices<'a>(&self, run: &'a Run, task: &Task) -> Vec<&'a str> {
        let domain =
            run.team.domain(&task.plan.domain).into_iter().filter(|d| d.auto && !task.pinned);
        let able = |agent: &&str| {
            !run.refusals.contains_key(*agent) && self.seat(run, agent, true).is_ok()
        };
        domain.flat_map(|domain| domain.agents()).filter(able).collect()
    }

    /// Makes `task` ready if it has an agent, and else blocks it with the reason.
    pub fn recheck(&self, run: &Run, task: &Task) -> Vec<Event> {
        let key = task.plan.id.clone();
        let domain = run.team.domain(&task.plan.domain).ok();
        let left = domain.filter(|domain| !task.pinned && domain.agents().all(|a| a != task.agent));
        let agent = left.map_or(&task.agent, |domain| &domain.lead);
        let moved = left.map(|_| Event::TaskAssigned {
            task: key.clone(),
            agent: agent.clone(),
            why: format!("{} has left the domain", task.agent),
            pinned: false,
        });
        let verdict = match self.seat(run, agent, true) {
            Err(reason) if !run.attended && self.choices(run, task).is_empty() => {
                Some(Event::TaskBlocked { task: key, block: Block::Unavailable, reason })
            }
            _ => (!task.is_open()).then_some(Event::TaskReady { task: key }),
        };
        moved.into_iter().chain(verdict).collect()
    }

    /// Rechecks the tasks that are blocked by circumstance, and the failed ones too if `failed`.
    pub fn recheck_stuck(&self, run: &Run, failed: bool) -> Vec<Event> {
        let stuck = |task: &&Task| match task.state {
            TaskState::Failed(_) => failed,
            TaskState::Blocked(block, _) => {
                !matches!(block, Block::Cancelled | Block::Dependency | Block::Question)
            }
            _ => false,
        };
        run.tasks
            .iter()
            .map(AsRef::as_ref)
            .filter(stuck)
            .flat_map(|task| self.recheck(run, task))
            .collect()
    }

    /// Opens a failed or rejected stage for another attempt. A build that would only fail in the
    /// same way stays as it is, unless its failed tasks are to be tried too.
    pub fn reopen(&self, run: &Run, failed_tasks: bool, automatic: bool) -> Vec<Event> {
        let Some(stage) = run.current().filter(|stage| !stage.is_at_gate()) else {
            return Vec::new();
        };
        let mut events = self.recheck_stuck(run, failed_tasks);
        let again = match stage.state {
            StageState::Failed(_) => failed_tasks || run.tasks.is_empty() || !events.is_empty(),
            StageState::Rejected => true,
            _ => false,
        };
        events.extend(again.then_some(Event::StageReopened { stage: stage.name, automatic }));
        events
    }
}
