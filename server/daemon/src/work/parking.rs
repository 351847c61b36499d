//! Why an epic is set aside for a person, and the one command that frees it.

use std::fmt::Write;

use trycore_base::text;
use trycore_runs::run::budget::dollars;
use trycore_runs::run::{Policy, Run};

#[derive(Clone, Debug, PartialEq)]
pub struct Parking {
    pub kind: Kind,
    pub reason: String,
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Question,
    /// A gate of its run waits for a person.
    Gate,
    Finding,
    Failure,
    Ceiling,
    /// Its pull request is open.
    Review,
}

impl Parking {
    pub fn failure(code: &str, reason: String) -> Parking {
        let command = format!("trycore work retry {}", text::shell_word(code));
        Parking { kind: Kind::Failure, reason, command }
    }

    pub fn ceiling(code: &str, spent_usd: f64, ceiling_usd: f64) -> Parking {
        let (spent, more) = (dollars(spent_usd), dollars(ceiling_usd));
        let reason = format!("It has reached its ceiling, at {spent}. A retry gets {more} more.");
        Parking { kind: Kind::Ceiling, ..Parking::failure(code, reason) }
    }

    /// For a run that waits. The command gives the recommended answers, or else the first options.
    pub fn waiting(run: &Run) -> Parking {
        let (mut reason, mut commands) = (String::new(), Vec::new());
        for question in run.open_questions() {
            let _ = writeln!(reason, "{}\n{}", question.title, question.why_asked);
            let advised = question.recommendation.as_ref().map(|advice| advice.option);
            for choice in &question.options {
                let mark = if advised == Some(choice.letter) { " (recommended)" } else { "" };
                let _ = writeln!(reason, "{}) {}{mark}", choice.letter, choice.text);
            }
            commands.push(run.answer_command(question));
        }
        match run.current().filter(|_| commands.is_empty()) {
            None => Parking { kind: Kind::Question, reason, command: commands.join(" && ") },
            Some(stage) => {
                let why = match stage.policy {
                    Policy::Human => format!(
                        "It is built on {}, and the epic asks for a gate that no check can pass. \
                         Your approval passes it.",
                        run.charter.branch
                    ),
                    _ => format!("{} is held by {}.", stage.name, run.held_by(stage).join("; ")),
                };
                let reason = format!("{why}\nOr send it back: {}", run.reject_command(stage.name));
                Parking { kind: Kind::Gate, reason, command: run.approve_command(stage.name) }
            }
        }
    }
}

/// At most `limit` characters of `reason`. Its start says what failed, and its end the result.
pub fn both_ends(reason: &str, limit: usize) -> String {
    let length = reason.chars().count();
    if length <= limit {
        return reason.to_owned();
    }
    let end: String = reason.chars().skip(length - limit / 2).collect();
    text::cut(reason, limit / 2) + &end
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_reason_loses_its_middle() {
        let reason = format!("test failed:{}40 failed", "é".repeat(500));
        let kept = super::both_ends(&reason, 101);
        assert!(kept.starts_with("test failed:") && kept.ends_with("é40 failed"), "{kept}");
        assert_eq!(kept.chars().count(), 100);
        assert_eq!(super::both_ends(&reason, 521), reason);
    }
}
