//! The hooks that follow a session through its life. None of them blocks anything.

use std::sync::Arc;
use std::time::Duration;

use trycore_base::platform::Process;
use trycore_proto::local::{Caller, HookEvent};

use super::{Payload, Say, briefing};
use crate::agent::{Agent, Audience, Level, Situation};
use crate::harness::edits;
use crate::outbox::Urgency;
use crate::settings::Mode;
use crate::worktrees::Worktrees;

/// How long the start of a session waits for the hub. The work then goes on without it.
const HUB_PATIENCE: Duration = Duration::from_millis(1900);

/// One call of a hook or of the status line.
pub struct Hook<'a> {
    pub worktrees: &'a Worktrees,
    pub agent: Arc<Agent>,
    pub caller: &'a Caller,
    pub payload: &'a Payload,
    pub session_id: &'a str,
}

impl<'a> Hook<'a> {
    /// None where there is nothing for such hooks to do, as in the worktree of a run's task.
    pub async fn enter(
        worktrees: &'a Worktrees,
        caller: &'a Caller,
        payload: &'a Payload,
    ) -> Option<Hook<'a>> {
        if worktrees.confiner(&caller.root).is_some() {
            return None;
        }
        let agent = super::agent_of(worktrees, caller, payload)?;
        agent.load().await.ok()?;
        Some(Hook { worktrees, agent, caller, payload, session_id: payload.session_id(caller) })
    }

    pub async fn handle(&self, event: HookEvent) -> Say {
        if event == HookEvent::SessionEnd {
            self.end().await;
            return Say::default();
        }
        self.attend().await;
        match event {
            HookEvent::SessionStart => self.start().await,
            // What is said inside a subagent would never reach the session's own model.
            HookEvent::PostToolUse if self.payload.agent_id.is_none() => self.after_tool().await,
            HookEvent::PreCompact => {
                // Claude Code takes no context from this hook; the session start that follows has it.
                self.watch_context(&self.situation()).await;
                Say::default()
            }
            HookEvent::Stop => self.stop().await,
            _ => Say::default(),
        }
    }

    pub fn situation(&self) -> Situation {
        self.agent.situation(self.agent.settings_for(self.caller))
    }

    /// Notes that the session is alive.
    pub async fn attend(&self) {
        let process = match self.caller.var("CLAUDE_PID").and_then(|pid| pid.parse().ok()) {
            Some(pid) => Process::find(pid),
            None => self.caller.parent_pid.and_then(Process::behind_shell),
        };
        self.agent.attend(self.session_id, process).await;
        if let Some(size) = self.payload.context_window["context_window_size"].as_u64() {
            self.agent
                .sessions
                .update(self.session_id, |session| session.window = Some(size))
                .await;
        }
    }

    async fn start(&self) -> Say {
        self.agent.follow(self.caller);
        if self.payload.source.as_deref() == Some("compact") {
            self.agent.sessions.set_reading(self.session_id, None);
            self.agent
                .sessions
                .update(self.session_id, |session| session.warned = Level::Fine)
                .await;
        }
        let agent = self.agent.clone();
        let connected =
            self.worktrees.errand(HUB_PATIENCE, async move { agent.connect().await }).await;
        let mut warnings = connected.unwrap_or_else(|| {
            vec!["The hub is slow to answer, so this is what was last known.".to_owned()]
        });
        if self.agent.settings().mode != Mode::Runtime {
            self.tidy_state_file().await;
        }
        let situation = self.situation();
        warnings.extend(situation.warnings());
        warnings.extend(self.agent.company(self.caller, &situation));
        let has_checks = crate::proof::has_checks(self.agent.layout());
        Say { agent: briefing::lines(&situation, &warnings, has_checks), person: warnings }
    }

    async fn tidy_state_file(&self) {
        let layout = self.agent.layout();
        let (id, branch) = (self.session_id.to_owned(), layout.worktree.branch());
        let has_package_json = layout.own("package.json").exists();
        let tidy = move |state: &mut _| {
            edits::start_session(state, &id, branch.as_deref(), has_package_json)
        };
        if let Err(error) = edits::edit(layout, tidy).await {
            tracing::warn!("{error}");
        }
    }

    async fn after_tool(&self) -> Say {
        let situation = self.situation();
        let mut agent = self.news(&situation, Audience::Agent).await;
        agent.extend(self.agent.unheard_answers().await);
        if let Some(alarm) = self.watch_context(&situation).await
            && self.is_first_to_warn(&alarm).await
        {
            agent.push(alarm.text);
        }
        Say { agent, ..Say::default() }
    }

    async fn stop(&self) -> Say {
        let mut say = Say::default();
        let situation = self.situation();
        // Text for the agent forces a turn, so only the call that records the handoff has any.
        if let Some(alarm) = self.watch_context(&situation).await
            && alarm.recorded_handoff
            && self.payload.stop_hook_active != Some(true)
            && self.is_first_to_warn(&alarm).await
        {
            say.agent.push(alarm.text);
        }
        if self.payload.stop_hook_active != Some(true) {
            say.person = self.news(&situation, Audience::Person).await;
        }
        self.flush(situation.settings.mode);
        say
    }

    async fn end(&self) {
        // The session may have worked in other worktrees too.
        for agent in self.worktrees.agents() {
            if agent.sessions.knows(self.session_id) {
                agent.sessions.update(self.session_id, |session| session.process = None).await;
            }
        }
        self.flush(self.agent.settings().mode);
    }

    fn flush(&self, mode: Mode) {
        if mode != Mode::Legacy && !self.agent.outbox.summary().is_settled() {
            let agent = self.agent.clone();
            tokio::spawn(async move { agent.drain(Urgency::Act).await });
        }
    }

    /// The notices that this session's `audience` has not heard as they now stand.
    async fn news(&self, situation: &Situation, audience: Audience) -> Vec<String> {
        let prefix = format!("{audience}/");
        let current: Vec<_> = (situation.notices(audience).into_iter())
            .map(|notice| (format!("{prefix}{}", notice.kind), notice.text))
            .collect();
        let sift = |session: &mut crate::agent::Session| {
            let unheard = current.iter().filter(|(key, text)| session.told.get(key) != Some(text));
            let unheard = unheard.map(|(_, text)| text.clone()).collect();
            session.told.retain(|key, _| !key.starts_with(&prefix));
            session.told.extend(current.iter().cloned());
            unheard
        };
        self.agent.sessions.update(self.session_id, sift).await
    }
}
