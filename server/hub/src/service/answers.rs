//! What people have decided about an agent's escalations and proposals, kept for it to hear.

use super::{Work, new_id};
use crate::error::Result;
use crate::model::access::{AgentRecord, Answer};

/// An agent hears these with its next context, so only a few need to wait.
const KEPT: usize = 20;

impl Work<'_, '_> {
    pub(super) fn tell(&mut self, agent: &str, text: &str) -> Result<()> {
        let add = |record: &mut AgentRecord| {
            record.answers.push(Answer { id: new_id(), text: text.to_owned() });
            record.answers.drain(..record.answers.len().saturating_sub(KEPT));
        };
        self.update_agent(agent, add).map(drop)
    }

    /// Oldest first.
    pub(super) fn answers(&mut self, agent: &str) -> Result<Vec<Answer>> {
        Ok(self.find::<AgentRecord>(agent)?.map(|record| record.answers).unwrap_or_default())
    }
}
