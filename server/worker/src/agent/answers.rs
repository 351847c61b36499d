//! What people have decided about this agent's escalations and proposals.

use trycore_proto::backlog::Capability;

use super::{Agent, Session};

/// An answer is news once for the worktree, and not again for each later session. What has been
/// told is kept as that of a session with this id.
const EVERY_SESSION: &str = "(every session)";

impl Agent {
    /// The answers that no session has been told. They count as told from now on.
    pub async fn unheard_answers(&self) -> Vec<String> {
        let projection = self.view.record().projection.clone();
        let mut answers = projection.answers.clone();
        // Any other hub tells only of the escalation of the slice that is held.
        if !self.understands(Capability::Backlog)
            && let Some(slice) = &projection.active_slice
            && let Some(resolution) = &slice.resolution
        {
            let text = format!("The escalation of {} is answered: {resolution}", slice.epic_code);
            answers.insert(slice.slice_id.clone(), text);
        }
        if answers.is_empty() {
            return Vec::new();
        }
        let sift = |all: &mut Session| {
            let unheard = answers.iter().filter(|(id, text)| all.told.get(*id) != Some(*text));
            let unheard: Vec<String> = unheard.map(|(_, text)| text.clone()).collect();
            all.told = answers.into_iter().collect();
            unheard
        };
        self.sessions.update(EVERY_SESSION, sift).await
    }
}
