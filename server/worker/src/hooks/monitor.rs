//! The context monitor: warns as a session's context runs out, and records one handoff.

use jiff::Timestamp;
use trycore_base::error::Result;
use trycore_base::{clock, text};
use trycore_proto::event::{Event, MAX_TEXT_CHARS};

use super::session::Hook;
use super::transcript;
use crate::agent::{Level, Situation};
use crate::harness::edits;
use crate::outbox::{Channel, Row};
use crate::projection::Slice;
use crate::settings::{ContextConfig, Mode};

const WIRING_IN_HINT: usize = 6;

pub struct Alarm {
    level: Level,
    pub text: String,
    /// Whether this very call recorded the session's handoff.
    pub recorded_handoff: bool,
}

impl Hook<'_> {
    /// None while there is context to spare, or no reading.
    pub async fn watch_context(&self, situation: &Situation) -> Option<Alarm> {
        let config = &situation.settings.config.context;
        let pct = self.remaining_pct(config).await?;
        if pct > config.critical_pct {
            let text = format!(
                "Context is running low: {pct}% left. Head for the end of this phase or gate, and \
                 begin nothing complex."
            );
            let warning = Alarm { level: Level::Warning, text, recorded_handoff: false };
            return (pct <= config.warning_pct).then_some(warning);
        }
        let recorded_handoff = self.hand_off(situation, pct).await;
        let is_recorded = self.agent.sessions.update(self.session_id, |s| s.handoff_recorded).await;
        let text = critical_text(situation, pct, is_recorded);
        Some(Alarm { level: Level::Critical, text, recorded_handoff })
    }

    /// Notes that the agent hears `alarm`. False if it has heard one as grave.
    pub async fn is_first_to_warn(&self, alarm: &Alarm) -> bool {
        let raise = |session: &mut crate::agent::Session| {
            let is_new = alarm.level > session.warned;
            session.warned = session.warned.max(alarm.level);
            is_new
        };
        self.agent.sessions.update(self.session_id, raise).await
    }

    async fn remaining_pct(&self, config: &ContextConfig) -> Option<f64> {
        let age = |at: Timestamp| self.agent.now().duration_since(at).as_secs_f64();
        let reading = self.agent.sessions.reading(self.session_id);
        let fresh = reading.filter(|reading| age(reading.at) <= config.stale_seconds as f64);
        if let Some(reading) = fresh {
            return Some(reading.remaining_pct);
        }
        let window = self.agent.sessions.update(self.session_id, |session| session.window).await;
        transcript::remaining_pct(self.payload.transcript_path.as_ref()?, window)
    }

    /// Records the handoff, unless there is no slice or the session has one already.
    async fn hand_off(&self, situation: &Situation, pct: f64) -> bool {
        let Some(slice) = situation.slice() else { return false };
        let mark = |to| {
            move |session: &mut crate::agent::Session| {
                std::mem::replace(&mut session.handoff_recorded, to)
            }
        };
        if self.agent.sessions.update(self.session_id, mark(true)).await {
            return false;
        }
        let event = handoff(slice, situation.is_paused(), pct, self.agent.now());
        if let Err(error) = self.store_handoff(situation, slice, event).await {
            tracing::warn!("the handoff was not recorded: {error}");
            self.agent.sessions.update(self.session_id, mark(false)).await;
            return false;
        }
        true
    }

    async fn store_handoff(
        &self,
        situation: &Situation,
        slice: &Slice,
        event: Event,
    ) -> Result<()> {
        let (mode, now) = (situation.settings.mode, self.agent.now());
        let row = Row::new(&event, Some(&slice.slice_id), self.agent.owner(), now);
        if mode == Mode::Runtime {
            return self.agent.enqueue(vec![row]).await;
        }
        let auto_continue = situation.settings.config.context.auto_checkpoint;
        let write = move |slice: &mut _| edits::record_handoff(slice, &event, auto_continue, now);
        edits::edit_slice(self.agent.layout(), write).await?;
        if mode == Mode::Dual && !self.agent.lacks_own_identity() {
            self.agent
                .enqueue(vec![row.on(Channel::Mirror { epic_code: slice.epic_code.clone() })])
                .await?;
        }
        Ok(())
    }
}

fn handoff(slice: &Slice, paused: bool, pct: f64, now: Timestamp) -> Event {
    let failing: Vec<_> =
        slice.wiring_failing.iter().take(WIRING_IN_HINT).map(|item| &*item.item_id).collect();
    let hint = match (&failing[..], &slice.resume_hint) {
        ([], Some(earlier)) => earlier.clone(),
        ([], None) => "review the slice's state and go on from its first open gate".to_owned(),
        (failing, _) => format!("wire: {}", failing.join(", ")),
    };
    let pause = if paused { "the slice is paused for a fix or a chore; then " } else { "" };
    Event::HandoffRecorded {
        note: format!("automatic handoff with {pct}% of the context left"),
        resume_hint: text::cut(&format!("{pause}{hint}"), MAX_TEXT_CHARS),
        stopped_at: format!("context exhaustion at {pct}% ({})", clock::to_seconds(now)),
    }
}

fn critical_text(situation: &Situation, pct: f64, is_recorded: bool) -> String {
    let state = match (is_recorded, situation.settings.mode) {
        (false, _) => "",
        (true, Mode::Runtime) => " A handoff is recorded for the hub, so write none by hand.",
        (true, _) => " A handoff is recorded in build-state.json, so write none by hand.",
    };
    let then = if situation.settings.config.context.auto_checkpoint {
        "continue in a fresh session"
    } else {
        "ask the person to start a new session"
    };
    format!("Context is critical: {pct}% left.{state} Commit your work, and {then}.")
}
