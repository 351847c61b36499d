//! What `cost` and `budget show` print.

use serde::Serialize;

use crate::run::budget::{Ceiling, Scope, Spend};
use crate::run::{Job, Run, Stage, StageName, Task};

/// What something cost, beside its ceiling if it has one, and what that is made of.
#[derive(Debug, Serialize)]
pub struct Cost {
    pub name: String,
    /// Null if it is unknown. Beside `unknown_turns`, a lower bound.
    pub cost_usd: Option<f64>,
    pub unknown_turns: usize,
    pub unpriced_tokens: u64,
    pub ceiling_usd: Option<f64>,
    pub ceiling_tokens: Option<u64>,
    pub parts: Vec<Cost>,
    #[serde(skip)]
    pub spend: Spend,
}

impl Cost {
    fn new(name: impl ToString, spend: Spend, ceiling: Option<Ceiling>, parts: Vec<Cost>) -> Cost {
        Cost {
            name: name.to_string(),
            cost_usd: spend.known_usd(),
            unknown_turns: spend.unpriced_turns,
            unpriced_tokens: spend.unpriced_tokens,
            ceiling_usd: ceiling.map(|ceiling| ceiling.usd),
            ceiling_tokens: ceiling.map(|ceiling| ceiling.tokens),
            parts,
            spend,
        }
    }

    /// The run, by stage, attempt and turn.
    pub fn by_stage(run: &Run) -> Cost {
        let attempt = |stage: StageName, attempt: u32| {
            let turns = run.turns.iter().map(AsRef::as_ref);
            let turns = turns.filter(|turn| turn.job.stage() == stage && turn.attempt == attempt);
            let parts = turns.clone().map(|turn| {
                let name = format!("{} ({})", turn.job, turn.agent);
                Cost::new(name, Spend::of([turn]), Some(run.turn_ceiling(&turn.job)), Vec::new())
            });
            Cost::new(format!("attempt {attempt}"), Spend::of(turns), None, parts.collect())
        };
        Cost::of_run(run, |stage| {
            (1..=stage.attempts).map(|number| attempt(stage.name, number)).collect()
        })
    }

    /// The run, by task over all its attempts.
    pub fn by_task(run: &Run) -> Cost {
        let task = |task: &Task| {
            let job = Job::Task(task.plan.id.clone());
            let spend = run.spend_where(|turn| turn.job == job);
            Cost::new(run.task_id(&task.plan.id), spend, Some(run.turn_ceiling(&job)), Vec::new())
        };
        let parts = run.tasks.iter().map(|own| task(own)).collect();
        Cost::new(run.id(), run.spend(Scope::Run), Some(run.ceiling(Scope::Run)), parts)
    }

    /// Every ceiling: the run's, each stage's, and that of its turns beside the dearest.
    pub fn ceilings(run: &Run) -> Cost {
        Cost::of_run(run, |stage| {
            let turns = run.turns.iter().filter(|turn| turn.job.stage() == stage.name);
            let spends = turns.map(|turn| Spend::of([turn.as_ref()]));
            let dearest = spends.max_by(|a, b| {
                a.usd.total_cmp(&b.usd).then(a.unpriced_tokens.cmp(&b.unpriced_tokens))
            });
            let ceiling = Some(run.ceiling(Scope::Turn(stage.name)));
            vec![Cost::new("one turn", dearest.unwrap_or_default(), ceiling, Vec::new())]
        })
    }

    fn of_run(run: &Run, parts: impl Fn(&Stage) -> Vec<Cost>) -> Cost {
        let scoped = |name: &str, scope, parts| {
            Cost::new(name, run.spend(scope), Some(run.ceiling(scope)), parts)
        };
        let stage =
            |stage: &Stage| scoped(stage.name.path(), Scope::Stage(stage.name), parts(stage));
        scoped(run.id(), Scope::Run, run.stages.iter().map(stage).collect())
    }
}
