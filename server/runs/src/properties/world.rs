//! An engine without I/O: it takes the real next step, and chance decides how each turn goes.

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{from_value, json};
use trycore_agents::Usage;
use trycore_base::process::Environment;

use crate::crew::Crew;
use crate::engine::Act;
use crate::run::budget::Scope;
use crate::run::config::Config;
use crate::run::event::{Entry, Event};
use crate::run::gate::{Note, Opinion};
use crate::run::launch::{Exit, Launch, Mode};
use crate::run::plan::{self, PlannedTask};
use crate::run::step::{self, Step};
use crate::run::{Block, Built, Charter, Job, Policy, Product, Run, StageName, TaskState};
use crate::topology::Provider;
use crate::topology::{Roster, Topology};

const AGENT: &str = "cli/dev";

#[derive(Clone)]
pub struct World {
    pub run: Run,
    pub log: Vec<Entry>,
    plan: Vec<PlannedTask>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Luck {
    Good,
    Fails,
    Asks,
    Conflicts,
}

#[derive(Clone, Debug)]
pub enum Move {
    Step(Luck),
    /// One of the tasks that are working ends.
    EndTask(Index, Luck),
    /// The daemon dies, and the run is launched again.
    Crash {
        parallel: u8,
        reattached: bool,
    },
    /// One of the things that a person can decide, about one of the tasks. It may be refused.
    Decide(Index, Index),
}

pub fn any_move() -> impl Strategy<Value = Move> {
    let luck = || {
        let bad = select(&[Luck::Fails, Luck::Asks, Luck::Conflicts][..]);
        prop_oneof![3 => Just(Luck::Good), 1 => bad]
    };
    let crash = |(parallel, reattached)| Move::Crash { parallel, reattached };
    prop_oneof![
        12 => luck().prop_map(Move::Step),
        4 => (any::<Index>(), luck()).prop_map(|(task, luck)| Move::EndTask(task, luck)),
        2 => (1..4u8, any::<bool>()).prop_map(crash),
        5 => any::<(Index, Index)>().prop_map(|(act, task)| Move::Decide(act, task)),
    ]
}

/// A task may depend on any that is planned after it, so the plan's order is not the waves'.
pub fn any_world() -> impl Strategy<Value = World> {
    let policy = select(&[Policy::Human, Policy::Auto, Policy::Auto, Policy::Agent][..]);
    let tasks = prop::collection::vec(any::<(bool, u8)>(), 1..7);
    (any::<bool>(), prop::array::uniform4(policy), tasks).prop_map(|(staged, policies, tasks)| {
        let task = |(at, &(optional, needs)): (usize, &(bool, u8))| {
            let later = (at + 1..tasks.len()).filter(|other| needs & (1 << other) != 0);
            json!({
                "id": format!("T{at}"), "title": "t", "paths": ["src"],
                "domain": if optional { "docs" } else { "api" },
                "depends_on": later.map(|other| format!("T{other}")).collect::<Vec<_>>(),
            })
        };
        let gates = StageName::ALL.into_iter().zip(policies).skip(if staged { 0 } else { 3 });
        World::new(
            gates.collect(),
            from_value(tasks.iter().enumerate().map(task).collect()).unwrap(),
        )
    })
}

fn crew() -> Crew {
    let domains = json!([{ "name": "api", "lead": AGENT }, { "name": "docs", "lead": AGENT, "optional": true }]);
    let topology = json!({ "agents": { AGENT: {} }, "teams": { "team": { "domains": domains } } });
    let topology: Topology = from_value(topology).unwrap();
    let providers = vec![Provider {
        id: "cli".into(),
        name: "cli".into(),
        installed: true,
        takes_a_shell: false,
    }];
    Crew { roster: Roster { topology, providers }, env: Environment::default() }
}

impl World {
    fn new(gates: Vec<(StageName, Policy)>, plan: Vec<PlannedTask>) -> World {
        let team = crew().roster.topology.team_for_run("team").unwrap();
        let by_domain = (gates.len() == 1).then(|| plan::one_for_each_domain(&team));
        let charter = json!({ "id": "run", "goal": "g", "root": "/", "branch": "b", "team": "team", "gates": gates });
        let charter: Box<Charter> = from_value(charter).unwrap();
        let config = Box::new(Config::parse("budget.usd = 3").unwrap());
        let event = Event::Created { charter, config, team };
        let log = vec![Entry { seq: 1, at: Timestamp::UNIX_EPOCH, event }];
        let mut world = World { run: Run::from_log(&log).unwrap(), log, plan };
        world.record(by_domain.map(|tasks| Event::TasksPlanned { tasks }));
        world.launch(Launch::new(Mode::Auto));
        world
    }

    fn record(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            let entry = Entry { seq: self.run.seq + 1, at: Timestamp::UNIX_EPOCH, event };
            self.run.apply(&entry);
            self.log.push(entry);
        }
    }

    pub fn make(&mut self, next: Move) {
        match next {
            Move::Step(luck) => self.step(luck),
            Move::EndTask(which, luck) => {
                let working = self.working();
                if !working.is_empty() {
                    self.end_task(which.get(&working).clone(), luck);
                }
            }
            Move::Crash { parallel, reattached } => {
                self.launch(Launch { parallel, reattached, ..Launch::new(Mode::Auto) });
            }
            Move::Decide(which, task) => {
                let task = self.run.tasks.get(task.index(self.run.tasks.len() + 1));
                let task = task.map(|task| task.plan.id.clone()).unwrap_or_default();
                let acts = [
                    self.answer(),
                    self.answer(),
                    self.raise(),
                    approve(false),
                    approve(false),
                    approve(true),
                    Act::Reject { stage: None, note: "no".into(), domain: None },
                    Act::Cancel,
                    Act::Retry { task: None },
                    Act::Retry { task: Some(task.clone()) },
                    Act::CancelTask { task: task.clone() },
                    Act::Reassign { task, agent: AGENT.into() },
                ];
                self.decide(which.get(&acts).clone());
            }
        }
    }

    /// Does what the run's status asks of a person, or else a step that goes well.
    pub fn help(&mut self) {
        match step::next(&self.run) {
            Step::Cancelled | Step::Rejected(..) => self.launch(Launch::new(Mode::Auto)),
            Step::Failed(..) => self.decide(Act::Retry { task: None }),
            Step::OverBudget(_) => self.decide(self.raise()),
            Step::Wait(waiting) if waiting.questions.is_empty() => self.decide(approve(false)),
            Step::Wait(_) => self.decide(self.answer()),
            Step::Busy => self.end_task(self.working().remove(0), Luck::Good),
            _ => self.step(Luck::Good),
        }
    }

    fn launch(&mut self, launch: Launch) {
        let afresh = !launch.reattached;
        self.record(self.run.launch.is_some().then(|| Event::Exited(Exit::Orphaned.saying(""))));
        self.record([Event::Launched(launch)]);
        if afresh {
            self.record(self.run.cancelled.then_some(Event::Revived {}));
            self.record(crew().reopen(&self.run, true, false));
        }
    }

    fn decide(&mut self, act: Act) {
        self.record(act.decide(&self.run, "a person", &crew()).unwrap_or_default());
    }

    fn answer(&self) -> Act {
        let question = self.run.open_questions().next().map(|question| question.id.clone());
        Act::Answer { question: question.unwrap_or_default(), text: "A".into() }
    }

    fn raise(&self) -> Act {
        let usd = (self.run.ceiling(Scope::Run).usd + 2.0).try_into().ok();
        Act::Raise { stage: None, turn: false, usd, tokens: None }
    }

    fn working(&self) -> Vec<String> {
        let working = self.run.tasks.iter().filter(|task| task.state == TaskState::Working);
        working.map(|task| task.plan.id.clone()).collect()
    }

    fn spend(&mut self, job: Job) {
        let (turn, usage) =
            (self.run.turns.len(), Usage { cost_usd: Some(0.4), ..Usage::default() });
        let started = Event::TurnStarted { job, agent: AGENT.into() };
        self.record([started, Event::TurnEnded { turn, usage, failure: None }]);
    }

    fn ask(&self, stage: StageName, task: Option<&str>) -> Event {
        let question = json!({
            "id": format!("Q{}", self.run.questions.len() + 1), "stage": stage, "task": task,
            "title": "t", "why_asked": "w", "options": [{ "letter": "A", "text": "a" }],
        });
        Event::QuestionRaised(from_value(question).unwrap())
    }

    fn end_task(&mut self, task: String, luck: Luck) {
        self.record((luck == Luck::Asks).then(|| self.ask(StageName::Build, Some(&task))));
        let built = json!({ "base": "b", "commit": "c", "summary": "s", "files": ["f"], "outside": [], "unresolved": [] });
        let (built, reason): (Built, _) = (from_value(built).unwrap(), "why".to_owned());
        self.record([match luck {
            Luck::Fails => Event::TaskFailed { task, reason },
            Luck::Asks => Event::TaskBlocked { task, block: Block::Question, reason },
            Luck::Good | Luck::Conflicts => Event::TaskBuilt { task, from: AGENT.into(), built },
        }]);
    }

    fn step(&mut self, luck: Luck) {
        let (run, agent) = (self.run.clone(), || AGENT.to_owned());
        let event = match step::next(&run) {
            Step::Baseline => Event::Based { commit: "base".into(), follows: None },
            Step::Begin(stage) => {
                Event::StageStarted { stage, attempt: run.stage(stage).unwrap().attempts + 1 }
            }
            Step::Author(stage) => return self.author(stage, luck),
            Step::Start(task) => {
                let job = Job::Task(task.clone());
                self.record([Event::TaskDispatched {
                    task,
                    from: agent(),
                    to: agent(),
                    title: "t".into(),
                }]);
                return self.spend(job);
            }
            Step::Merge(task) if luck == Luck::Conflicts => {
                Event::TaskBlocked { task, block: Block::Conflict, reason: "why".into() }
            }
            Step::Merge(task) => Event::TaskDelivered { task, commit: format!("{}", run.seq) },
            Step::ReportDomain(domain) => {
                Event::DomainReported { to: agent(), report: run.domain_report(&domain) }
            }
            Step::Consolidate => {
                Event::Consolidated { from: agent(), report: run.consolidated_report() }
            }
            Step::Conclude(Some(reason)) => Event::StageFailed { stage: StageName::Build, reason },
            Step::Conclude(None) => Event::StageProduced { stage: StageName::Build, product: None },
            Step::Sign(stage) => {
                let verdict = (luck == Luck::Good).then_some(Opinion::Sign);
                Event::GateReviewed {
                    stage,
                    note: Note { verdict, ..Note::missing(AGENT, "r".into()) },
                }
            }
            Step::RaiseGate(stage) => Event::GateRequested { stage, held_by: Vec::new() },
            Step::CloseGate(stage, signature) => Event::GateApproved { stage, signature },
            _ => return,
        };
        self.record([event]);
    }

    fn author(&mut self, stage: StageName, luck: Luck) {
        self.spend(Job::Author(stage));
        if luck == Luck::Fails {
            return self.record([Event::StageFailed { stage, reason: "why".into() }]);
        }
        let tasks = if stage == StageName::Plan { self.plan.clone() } else { Vec::new() };
        let product = Some(Product { tasks, ..Product::default() });
        self.record([Event::StageProduced { stage, product }]);
        self.record((luck == Luck::Asks).then(|| self.ask(stage, None)));
    }
}

fn approve(as_agent: bool) -> Act {
    Act::Approve { stage: None, as_agent, note: None }
}

/// A failing case is shown as its log.
impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut events = self.log.iter().map(|entry| &entry.event);
        events.try_for_each(|event| write!(f, "\n{}: {}", event.name(), event.describe(&self.run)))
    }
}
