//! A worktree is one agent with one slice, however many sessions are opened in it.

use trycore_proto::local::Caller;

use super::{Agent, Situation};

impl Agent {
    /// What to tell a caller whose slice another live session has as well.
    pub fn company(&self, caller: &Caller, situation: &Situation) -> Option<String> {
        let epic = &situation.slice()?.epic_code;
        let named = caller.var("CLAUDE_PID").and_then(|pid| pid.parse().ok());
        let own = named.or(caller.parent_pid)?;
        let other = self.sessions.agents_at_work().into_iter().find(|it| !it.is_behind(own))?;
        Some(format!(
            "Another session (process {}) is working on {epic} in this worktree, and the two would \
             edit the same files. For a slice of its own, start this one in a new `git worktree`.",
            other.pid
        ))
    }
}
