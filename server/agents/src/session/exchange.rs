//! Carries out what a driver asks for, under the caller's deadlines, ceiling and decider.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use trycore_base::http::without_credentials;
use trycore_base::process::scope::Mark;

use super::clock::Clock;
use crate::drivers::{self, Driver, Effect, Effects};
use crate::error::Fault;
use crate::permission::Outcome;
use crate::wire::Wire;
use crate::{
    Authority, Decider, Decision, Dialect, Opened, Request, SessionSpec, Stop, Turn, Update, Usage,
    probe,
};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LOGGED_CHARS: usize = 500;
const MAX_OPEN_QUESTIONS: usize = 64;

type End = Result<Stop, Fault>;

enum Phase {
    Working,
    /// We have interrupted the CLI, which has until `deadline` to confirm it and exit.
    Stopping {
        end: End,
        deadline: Instant,
    },
    Over {
        end: End,
        deadline: Instant,
    },
    /// Its output ended in the middle of the turn.
    Died,
}

pub struct Exchange {
    spec: SessionSpec,
    binary: PathBuf,
    decider: Decider,
    cancel: CancellationToken,
    driver: Box<dyn Driver>,
    wire: Wire,
    clock: Clock,
    phase: Phase,
    updates: VecDeque<Update>,
    /// With the ticket by which the driver knows each.
    questions: BTreeMap<u64, (Request, Value)>,
    questions_asked: u64,
    version: Option<String>,
    opened: Option<Opened>,
    text: String,
    usage: Usage,
    confirmed_cancel: bool,
    launched_at: Timestamp,
    /// Whether the session has more than one reply of the model.
    has_several_replies: bool,
}

impl Exchange {
    pub fn launch(
        spec: &SessionSpec,
        decider: Decider,
        prompt: &str,
        cancel: CancellationToken,
    ) -> Result<Exchange, Fault> {
        let binary = spec.agent.locate(&spec.environment).ok_or_else(|| spec.agent.missing())?;
        let (launch, mut driver) = drivers::prepare(spec, prompt)?;
        let argv = [vec![binary.to_string_lossy().into_owned()], launch.args].concat();
        let spawned = spec.keeper.spawn(&argv, &spec.folder, &launch.environment);
        let (scope, pipes) = spawned.map_err(|error| {
            Fault::unavailable(format!("it cannot start in {}: {error}", spec.folder.display()))
        })?;
        let mut effects = Effects::default();
        driver.begin(&mut effects);
        let mut exchange = Exchange {
            spec: spec.clone(),
            binary,
            decider,
            cancel,
            driver,
            wire: Wire::new(scope, pipes),
            clock: Clock::start(spec.deadlines),
            phase: Phase::Working,
            updates: VecDeque::new(),
            questions: BTreeMap::new(),
            questions_asked: 0,
            version: None,
            opened: None,
            text: String::new(),
            usage: Usage::default(),
            confirmed_cancel: false,
            launched_at: Timestamp::now(),
            has_several_replies: spec.resume.is_some(),
        };
        exchange.apply_all(effects)?;
        Ok(exchange)
    }

    pub async fn next(&mut self) -> Option<Update> {
        while self.updates.is_empty() {
            let step = match self.phase {
                Phase::Working => self.work().await,
                Phase::Stopping { deadline, .. } => self.wind_down(deadline).await,
                Phase::Over { .. } | Phase::Died => break,
            };
            if let Err(fault) = step {
                self.finish(Err(fault));
            }
        }
        self.updates.pop_front()
    }

    async fn work(&mut self) -> Result<(), Fault> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => self.stop(Ok(Stop::Cancelled)),
            fault = self.clock.expiry() => self.stop(Err(fault)),
            message = self.wire.receive() => match message? {
                Some(message) => self.receive(&message)?,
                None => self.phase = Phase::Died,
            },
        }
        Ok(())
    }

    async fn wind_down(&mut self, deadline: Instant) -> Result<(), Fault> {
        let message = tokio::select! {
            biased;
            () = sleep_until(deadline) => None,
            message = self.wire.receive() => message?,
        };
        self.receive(&message.ok_or_else(|| Fault::protocol("it did not confirm the cancel"))?)
    }

    fn receive(&mut self, message: &Value) -> Result<(), Fault> {
        self.clock.heard();
        let mut effects = Effects::default();
        let received = self.driver.receive(message, &mut effects);
        self.apply_all(effects).and(received)
    }

    fn apply_all(&mut self, effects: Effects) -> Result<(), Fault> {
        effects.0.into_iter().try_for_each(|effect| self.apply(effect))
    }

    fn apply(&mut self, effect: Effect) -> Result<(), Fault> {
        match effect {
            Effect::Send(message) => self.wire.send(&message)?,
            Effect::Version(_) if self.version.is_some() => {}
            Effect::Version(version) => self.check_version(version)?,
            Effect::Tell(update) => self.tell(update),
            Effect::Ask { request, ticket } => self.ask(request, ticket)?,
            Effect::Retrying(fault) => {
                self.tell(Update::Note { text: format!("retrying after: {}", fault.message) });
                self.clock.retrying(fault);
            }
            Effect::Ended(stop) => {
                self.confirmed_cancel = stop == Stop::Cancelled;
                self.finish(Ok(stop));
            }
        }
        Ok(())
    }

    fn check_version(&mut self, version: String) -> Result<(), Fault> {
        if let Some(text) = self.spec.agent.vet(&version)? {
            self.tell(Update::Note { text });
        }
        self.version = Some(version);
        Ok(())
    }

    fn tell(&mut self, mut update: Update) {
        match &mut update {
            Update::Opened(opened) => {
                opened.binary.clone_from(&self.binary);
                opened.version.clone_from(&self.version);
                opened.endpoint = opened.endpoint.as_deref().map(without_credentials);
                tracing::info!(agent = self.spec.agent.id, "{opened:?}");
                self.opened = Some(opened.clone());
                self.clock.opened();
            }
            Update::Note { text } => tracing::info!(agent = self.spec.agent.id, "{text:?}"),
            Update::Text { text } => {
                let room = text.floor_char_boundary(MAX_TEXT_BYTES - self.text.len());
                self.text.push_str(&text[..room]);
                self.clock.progressed();
            }
            Update::Tool { .. } => {
                self.text.clear();
                self.has_several_replies = true;
                self.clock.progressed();
            }
            Update::Usage(usage) if *usage == self.usage => return,
            Update::Usage(usage) => {
                self.usage = *usage;
                self.clock.progressed();
                if !self.driver.enforces_ceiling() && self.spec.ceiling.is_passed_by(*usage) {
                    self.stop(Ok(Stop::Ceiling));
                }
            }
            _ => {}
        }
        self.updates.push_back(update);
    }

    fn ask(&mut self, request: Request, ticket: Value) -> Result<(), Fault> {
        self.clock.progressed();
        if !matches!(self.phase, Phase::Working) {
            return self.wire.send(&self.driver.withdraw(&ticket));
        }
        match self.decider.decide(&request) {
            Outcome::Decided(decision) => self.settle(request, &ticket, decision),
            Outcome::ForThePerson { .. } if self.questions.len() >= MAX_OPEN_QUESTIONS => Err(
                Fault::protocol(format!("it asked over {MAX_OPEN_QUESTIONS} questions at once")),
            ),
            Outcome::ForThePerson { concern } => {
                self.questions_asked += 1;
                let id = self.questions_asked;
                self.questions.insert(id, (request.clone(), ticket));
                self.clock.pause();
                self.tell(Update::Question { id, request, concern });
                Ok(())
            }
        }
    }

    pub fn answer(&mut self, question: u64, allow: bool) {
        let Some((request, ticket)) = self.questions.remove(&question) else { return };
        if self.questions.is_empty() {
            self.clock.resume();
        }
        let by = Authority::Person;
        let decision = match allow {
            true => Decision::Allow { by },
            false => Decision::Deny { by, reason: "The person declined this.".into() },
        };
        if let Err(fault) = self.settle(request, &ticket, decision) {
            self.finish(Err(fault));
        }
    }

    fn settle(
        &mut self,
        request: Request,
        ticket: &Value,
        decision: Decision,
    ) -> Result<(), Fault> {
        let action = format!("{:.1$}", request.action.to_string(), MAX_LOGGED_CHARS);
        tracing::info!(agent = self.spec.agent.id, "{action:?}: {decision:?}");
        self.wire.send(&self.driver.answer(ticket, &decision))?;
        self.tell(Update::Decided { request, decision });
        Ok(())
    }

    /// Interrupts the turn, which will end as `end`.
    fn stop(&mut self, end: End) {
        if !matches!(self.phase, Phase::Working) {
            return;
        }
        let deadline = self.clock.end_of_grace();
        let interrupted = self.driver.interrupt().is_some_and(|ask| self.wire.send(&ask).is_ok());
        for (_, ticket) in std::mem::take(&mut self.questions).into_values() {
            // If it reads no more, the grace runs out.
            let _ = self.wire.send(&self.driver.withdraw(&ticket));
        }
        self.phase = match interrupted {
            true => Phase::Stopping { end, deadline },
            false => Phase::Over { end, deadline },
        };
    }

    /// Ends the turn as `reported`, unless we had already stopped it for a reason of our own.
    fn finish(&mut self, reported: End) {
        self.questions.clear();
        self.phase = match std::mem::replace(&mut self.phase, Phase::Died) {
            Phase::Working => Phase::Over { end: reported, deadline: self.clock.end_of_grace() },
            // The reply that passed the ceiling was the last one, so the work is whole.
            Phase::Stopping { end: Ok(Stop::Ceiling), deadline }
                if reported == Ok(Stop::Completed) =>
            {
                Phase::Over { end: reported, deadline }
            }
            Phase::Stopping { end, deadline } => Phase::Over { end, deadline },
            over => over,
        };
    }

    pub async fn close(mut self) -> Turn {
        self.stop(Ok(Stop::Cancelled));
        while self.next().await.is_some() {}
        let end = match self.phase {
            Phase::Over { end, deadline } => {
                self.wire.close(deadline).await;
                end
            }
            _ => {
                let exit = self.wire.close(self.clock.end_of_grace()).await;
                Err(Fault::protocol(format!("it quit before the turn was over, with {exit}")))
            }
        };
        let end = end.map_err(|fault| self.spec.agent.error(fault.without(self.spec.key.as_ref())));
        // It takes a second or two, which whoever cancels should not wait for.
        if self.spec.agent.dialect == Dialect::OpenCode
            && self.has_several_replies
            && let Some(Opened { session_id, .. }) = &self.opened
        {
            let recount = probe::recorded_usage(&self.spec, session_id, self.launched_at);
            match self.cancel.run_until_cancelled(recount).await.flatten() {
                Some(usage) => self.usage = usage,
                None => tracing::info!("OpenCode's tokens are those of its last reply alone"),
            }
        }
        Turn { end, text: self.text, usage: self.usage, opened: self.opened }
    }

    pub fn confirmed_cancel(&self) -> bool {
        self.confirmed_cancel
    }

    pub fn mark(&self) -> Mark {
        self.wire.scope().mark().clone()
    }
}
