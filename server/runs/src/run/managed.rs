//! What is particular to a run that a worker of the backlog drives.

use serde::{Deserialize, Serialize};

use super::gate::Opinion;
use super::step::{self, Step};
use super::{Job, Policy, Run};
use crate::text;

/// A further epic, which an agent thinks is needed and a person decides on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    #[serde(default)]
    pub description: String,
}

/// A CLI's session that a turn can go on with.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: String,
    /// Of its turns so far, if that is known.
    pub cost_usd: Option<f64>,
}

impl Run {
    /// Whether a worker of the backlog drives it.
    pub fn is_managed(&self) -> bool {
        self.charter.slice.as_ref().is_some_and(|slice| slice.managed)
    }

    /// The session in which `agent` last did a quick run's task. One whose last two turns were cut
    /// short may itself be the cause, and is left.
    pub(crate) fn session_of(&self, job: &Job, agent: &str) -> Option<Session> {
        let resumes = self.is_quick() && matches!(job, Job::Task(_));
        let turns = self.turns.iter().rev().filter(|turn| resumes && turn.job == *job);
        let id = turns.clone().next().filter(|last| last.agent == agent)?.session.clone()?;
        let own = turns.take_while(|turn| turn.session.as_ref() == Some(&id));
        let is_spoilt = own.clone().take_while(|turn| turn.failed).count() >= 2;
        let cost_usd = own.filter_map(|turn| turn.usage.cost_usd).reduce(|sum, usd| sum + usd);
        (!is_spoilt).then(|| Session { id: id.clone(), cost_usd })
    }

    /// What the reviewer has against the work that waits at its gate.
    pub fn objection(&self) -> Option<String> {
        let stage = self.current().filter(|it| it.is_at_gate() && it.policy == Policy::Agent)?;
        let note = stage.signer_note.as_ref().filter(|note| note.verdict != Some(Opinion::Sign))?;
        Some(text::join(&note.reasons, "\n"))
    }

    /// Whether it cannot go on before a person answers, approves or rejects.
    pub fn is_waiting(&self) -> bool {
        matches!(step::next(self), Step::Wait(_))
    }

    /// Each question that a person has answered, with the answer.
    pub fn answers(&self) -> impl Iterator<Item = String> {
        let questions = self.questions.iter();
        questions.filter_map(|it| Some(format!("{} {}", it.title, it.answer.as_ref()?)))
    }

    /// As [`Run::situation`], where only the work can launch it.
    pub(super) fn managed_situation(&self) -> Option<(String, Option<String>)> {
        let epic = &self.charter.slice.as_ref().filter(|slice| slice.managed)?.epic;
        let (words, command) = match step::next(self) {
            _ if self.launch.is_some() => return None,
            Step::Wait(_) => return None,
            Step::Finished | Step::Failed(..) | Step::Cancelled | Step::OverBudget(_) => {
                (format!("The digest says what became of {epic}"), "trycore work status")
            }
            _ => (format!("{epic} goes on when a worker takes it"), "trycore work"),
        };
        Some((words, Some(command.to_owned())))
    }
}
