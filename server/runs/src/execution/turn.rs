//! One agent's turn, with its ceiling, its log, and the fallback when a provider refuses.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use trycore_agents::{AgentError, CancellationToken, Decision, ErrorClass, Stop, Turn, Update};
use trycore_delivery::workspace::Workspace;

use super::bench::clear_output;
use super::confinement::{Confinement, Shell};
use super::{Execution, Setback, Shown};
use crate::error::{Error, Result};
use crate::ports::{Hold, TurnRequest};
use crate::rules::Rules;
use crate::run::budget::{Ceiling, Spend, dollars};
use crate::run::event::Event;
use crate::run::{Block, Job, Run, cause, step};
use crate::topology::{Persona, Seat, provider_of};
use crate::{prompts, text};

/// The first and the longest pause for a limit whose end is not known. It doubles.
const QUOTA_PAUSES: (Duration, Duration) = (Duration::from_secs(5), Duration::from_mins(10));

pub(super) struct Reply {
    pub agent: String,
    pub text: String,
}

/// How a turn ended, if its job can go on.
enum Ended {
    /// With the agent's last words.
    Done(String),
    Refused(AgentError),
    /// The CLI would not go on with its earlier session.
    Unresumed,
}

/// How long a job has waited for quota.
struct QuotaWait {
    since: Timestamp,
    pause: Duration,
}

impl Execution {
    /// Has `agents[0]` do `job`. If its provider refuses, the next able one does.
    pub(super) async fn perform(
        &self,
        job: &Job,
        agents: &[&str],
        bench: &Workspace,
        stop: &CancellationToken,
    ) -> Result<Reply, Setback> {
        let mut quota = None;
        while !stop.is_cancelled() {
            let run = self.run().await?;
            if let Some(why) = run.exhausted(job.stage()) {
                return Err(Setback::OutOfBudget(why));
            }
            let Some(mut seat) = self.choose(&run, job, agents)? else {
                self.await_quota(&run, job, agents, &mut quota, stop).await?;
                continue;
            };
            // A model's name means nothing to another provider.
            if agents
                .first()
                .is_some_and(|first| provider_of(first) == provider_of(&seat.reference))
            {
                seat.profile.model = run.settings(job.stage()).model.or(seat.profile.model);
            }
            self.note_fallback(&run, job, &seat).await?;
            match self.turn(&run, job, &seat, bench, stop).await? {
                Ended::Done(text) => return Ok(Reply { agent: seat.reference, text }),
                Ended::Refused(error) => {
                    self.record(Event::AgentRefused { agent: seat.reference, error }).await?;
                }
                Ended::Unresumed => {}
            }
        }
        Err(Setback::Stopped)
    }

    /// None if all that could be launched have been refused.
    fn choose(&self, run: &Run, job: &Job, agents: &[&str]) -> Result<Option<Seat>, Setback> {
        let seat = |agent: &str| self.crew.seat(run, agent, matches!(job, Job::Task(_)));
        if let Some(first) = agents.first() {
            seat(first).map_err(|why| Setback::Blocked(Block::Unavailable, why))?;
        }
        Ok(agents
            .iter()
            .filter(|agent| !run.refusals.contains_key(**agent))
            .find_map(|agent| seat(agent).ok()))
    }

    async fn note_fallback(&self, run: &Run, job: &Job, seat: &Seat) -> Result<()> {
        if let Job::Task(key) = job
            && let Some(task) = run.task(key).filter(|task| task.agent != seat.reference)
        {
            let class = run.refusals.get(&task.agent).map(|error| format!(" ({})", error.class));
            let why = format!(
                "a fallback, since {} was refused{}",
                task.agent,
                class.unwrap_or_default()
            );
            self.record(Event::TaskAssigned {
                task: key.clone(),
                agent: seat.reference.clone(),
                why,
                pinned: false,
            })
            .await?;
        }
        Ok(())
    }

    /// Waits until a limit may have reset, or gives up with what each provider said.
    async fn await_quota(
        &self,
        run: &Run,
        job: &Job,
        agents: &[&str],
        wait: &mut Option<QuotaWait>,
        stop: &CancellationToken,
    ) -> Result<(), Setback> {
        let refusals = run.refusals.iter().filter(|(agent, _)| agents.contains(&agent.as_str()));
        let now = Timestamp::now();
        let wait = wait.get_or_insert(QuotaWait { since: now, pause: QUOTA_PAUSES.0 });
        let deadline =
            wait.since + self.launch.wait_quota.map_or(Duration::ZERO, |limit| limit.duration());
        let reset = |error: &AgentError| {
            error.resets_at.filter(|at| *at > now).unwrap_or(deadline.min(now + wait.pause))
        };
        let limited = refusals.clone().filter(|(_, error)| error.class == ErrorClass::Quota);
        let soonest = limited.map(|(agent, error)| (reset(error), agent.clone())).min();
        let Some((until, agent)) = soonest.filter(|(until, _)| now < *until && *until <= deadline)
        else {
            let said = refusals
                .map(|(agent, error)| format!("{agent} was refused ({}): {error}", error.class));
            return Err(Setback::Blocked(
                Block::Unavailable,
                text::line(&text::join(said, " "), 4000),
            ));
        };
        wait.pause = QUOTA_PAUSES.1.min(wait.pause * 2);
        self.record(Event::QuotaAwaited { agent: agent.clone(), until }).await?;
        let _shown =
            self.show(job, Some(&agent), &format!("waiting for its usage limit, until {until:.0}"));
        let pause = tokio::time::sleep(until.duration_since(now).unsigned_abs());
        stop.run_until_cancelled(pause).await.ok_or(Setback::Stopped)?;
        self.record(Event::QuotaRetried { agent }).await?;
        Ok(())
    }

    /// Writes the prompt, records what was cut from it, and empties the output folder.
    pub(super) async fn prompt(
        &self,
        run: &Run,
        job: &Job,
        agent: &Persona,
        bench: &Workspace,
    ) -> Result<String> {
        let (prompt, stage) = (prompts::write(run, job, agent), job.stage());
        if !prompt.cuts.is_empty() {
            self.decide(move |run| {
                let is_new =
                    |cut: &String| run.stage(stage).is_some_and(|stage| !stage.cuts.contains(cut));
                prompt
                    .cuts
                    .into_iter()
                    .filter(is_new)
                    .map(|sentence| Event::InputCut { stage, sentence })
                    .collect()
            })
            .await?;
        }
        clear_output(bench).await?;
        Ok(prompt.text)
    }

    async fn turn(
        &self,
        run: &Run,
        job: &Job,
        seat: &Seat,
        bench: &Workspace,
        stop: &CancellationToken,
    ) -> Result<Ended, Setback> {
        let shown = self.show(job, Some(&seat.reference), "starting");
        let access = match seat.profile.access(&self.charter.root, &self.crew.env).await {
            Ok(access) => access,
            Err(message) => {
                let remedy = "Check the profile's --key-command.".to_owned();
                return Ok(Ended::Refused(AgentError {
                    class: ErrorClass::Auth,
                    message,
                    remedy,
                    resets_at: None,
                }));
            }
        };
        let (settings, own) = (run.settings(job.stage()), run.turn_ceiling(job));
        let allowance = run.allowance(job.stage(), own, at_once(run, job));
        let (usd, _drawn) = self.draw(allowance.usd, &shown, stop).await?;
        let resume = run.session_of(job, &seat.reference);
        let resumes = resume.is_some();
        let folder = dunce::canonicalize(&bench.folder)
            .map_err(|e| Error::file("find", &bench.folder, e))?;
        let builds = matches!(job, Job::Task(_));
        let commands = run.config.commands.values().filter(|_| builds).cloned().collect();
        let env = bench.environment(&run.config.checks()?, &self.inside);
        let Confinement { autonomy, shell, note } =
            self.confinement(run, job, seat, (&folder, &env)).await?;
        let agent = Persona { autonomy, ..seat.agent.clone() };
        let rules = Rules { folder: folder.clone(), builds, agent: agent.clone(), commands };
        let (updates, mut inbox) = mpsc::unbounded_channel();
        let request = TurnRequest {
            provider: provider_of(&seat.reference).to_owned(),
            prompt: self.prompt(run, job, &agent, bench).await?,
            root: self.charter.root.clone(),
            env,
            shell: shell.as_ref().map(Shell::path),
            effort: settings.effort,
            rules: Arc::new(move |request| rules.judge(request)),
            ceiling: trycore_agents::Ceiling { usd: Some(usd), tokens: Some(allowance.tokens) },
            timeout: settings.turn_timeout.duration(),
            cancel: stop.clone(),
            resume,
            access,
            folder,
            updates,
        };
        let started = Event::TurnStarted { job: job.clone(), agent: seat.reference.clone() };
        let number = self.record(started).await?.turns.len() - 1;
        if let Some(text) = note {
            self.record(Event::TurnNoted { turn: number, text }).await?;
        }
        let listen = async {
            let mut batch = Vec::new();
            while inbox.recv_many(&mut batch, 256).await > 0 {
                let events: Vec<Event> =
                    batch.drain(..).filter_map(|update| logged(update, number, &shown)).collect();
                // A failure stops the turn, which still has to say what it has spent.
                if !events.is_empty()
                    && let Ok(run) = self.decide(|_| events).await
                {
                    self.note_spend(&run);
                }
            }
        };
        let (turn, ()) = tokio::join!(self.site.host.perform(request), listen);
        let turn = turn?;
        let is_unresumed = resumes && turn.opened.is_none() && turn.end.is_err();
        let ended = self.end_turn(job, number, own, turn).await;
        if is_unresumed { Ok(Ended::Unresumed) } else { ended }
    }

    /// How much of `usd` the turn may spend, and what keeps that for it.
    async fn draw(
        &self,
        usd: f64,
        shown: &Shown<'_>,
        stop: &CancellationToken,
    ) -> Result<(f64, Option<Hold>), Setback> {
        let Some(purse) = &self.purse else { return Ok((usd, None)) };
        shown.act("waiting for its share of the budget");
        let Some((usd, hold)) = stop.run_until_cancelled(purse.draw(usd)).await.flatten() else {
            self.stop.cancel();
            return Err(Setback::Stopped);
        };
        shown.act("starting");
        Ok((usd, Some(hold)))
    }

    fn note_spend(&self, run: &Run) {
        self.purse.iter().for_each(|purse| purse.note(run));
    }

    async fn end_turn(
        &self,
        job: &Job,
        turn: usize,
        own: Ceiling,
        done: Turn,
    ) -> Result<Ended, Setback> {
        let Turn { end, text, mut usage, .. } = done;
        let refused = end.as_ref().is_err_and(|error| !error.class.is_retryable());
        if refused && usage.tokens() == 0 {
            usage.cost_usd.get_or_insert(0.0);
        }
        let failure = match &end {
            Ok(Stop::Completed | Stop::CutShort) => None,
            Ok(Stop::Cancelled) => Some("stopped".to_owned()),
            Ok(Stop::Ceiling) => Some("stopped at its ceiling".to_owned()),
            Err(error) => Some(cause::turn_failure(error)),
        };
        let ended = Event::TurnEnded { turn, usage, failure };
        let written = self.logged(self.store.insist(&self.charter.id, ended).await);
        let run = self.run().await?;
        self.note_spend(&run);
        written?;
        match end {
            Ok(Stop::Completed | Stop::CutShort) => Ok(Ended::Done(text)),
            Ok(Stop::Cancelled) => Err(Setback::Stopped),
            Ok(Stop::Ceiling) => {
                Err(at_ceiling(&run, job, own, Spend::of(run.turns.get(turn).map(AsRef::as_ref))))
            }
            Err(error) if refused => Ok(Ended::Refused(error)),
            Err(error) => {
                Err(Setback::Failed(format!("the turn failed ({}): {error}", error.class)))
            }
        }
    }
}

/// How many turns share what is left of the budget with this one.
fn at_once(run: &Run, job: &Job) -> u32 {
    let Job::Task(key) = job else { return 1 };
    let wave = run.task(key).map(|task| task.wave);
    let peers = run.tasks.iter().filter(|task| Some(task.wave) == wave && task.is_open());
    peers.take(step::slots(run)).count().max(1).try_into().unwrap_or(1)
}

/// A turn that only used up its share may go on with what the others left.
fn at_ceiling(run: &Run, job: &Job, own: Ceiling, spend: Spend) -> Setback {
    let stage = job.stage();
    let spent_something = spend.usd > 0.0 || spend.unpriced_tokens > 0;
    match run.exhausted(stage) {
        Some(why) => Setback::OutOfBudget(why),
        None if spent_something && !own.is_reached_by(spend) => {
            Setback::OutOfBudget("the turn used up its share of the budget".to_owned())
        }
        None => Setback::Failed(format!(
            "the turn reached its ceiling of {} or {} tokens. Raise it with `{}`",
            dollars(own.usd),
            own.tokens,
            run.command(&format!("budget raise USD --turn --stage {stage}"))
        )),
    }
}

/// Shows an update, and returns the event that keeps it if it is worth keeping.
fn logged(update: Update, turn: usize, shown: &Shown) -> Option<Event> {
    match update {
        Update::Opened(opened) => {
            shown.act("thinking");
            Some(Event::TurnOpened { turn, opened })
        }
        Update::Note { text } => Some(Event::TurnNoted { turn, text: text::line(&text, 2000) }),
        Update::Decided { request, decision } => {
            let action = text::line(&request.action.to_string(), 2000);
            let denied = match decision {
                Decision::Allow { .. } => None,
                Decision::Deny { by, reason } => Some(format!("{reason} (the {by})")),
            };
            Some(Event::PermissionDecided { turn, action, denied })
        }
        Update::Usage(usage) => {
            shown.update(|activity| activity.usage = usage);
            Some(Event::TurnSpent { turn, usage })
        }
        Update::Tool { title, .. } => {
            shown.act(&title);
            None
        }
        Update::ToolEnded { .. } => {
            shown.act("thinking");
            None
        }
        Update::Text { .. } | Update::Question { .. } => None,
    }
}
