//! The guards. Each is a function from one action to at most one objection.

mod destructive;
mod footing;
mod gates;
mod gitflow;
mod governed;
mod opaque;
mod person;
mod secrets;
mod stack;
mod team;

use crate::action::Action;
use crate::{Context, Finding, Guard, Mode};

enum Objection {
    /// The rule is broken, and the policy says what follows.
    Broken(String),
    /// The rule may be broken. The person is asked, unless the guard is off.
    Doubt(String),
}

pub fn check(action: &Action, context: &Context) -> Vec<Finding> {
    let objection = |guard| match (action, guard) {
        (Action::Opaque { text, why }, _) => opaque::check(guard, text, why, context),
        (_, Guard::Gitflow) => gitflow::check(action, context),
        (_, Guard::Stack) => stack::check(action, context),
        (_, Guard::Scaffold) => gates::scaffold(action, context),
        (_, Guard::DesignSource) => gates::design_source(action, context),
        (_, Guard::Destructive) => destructive::check(action, context),
        (_, Guard::GovernedContext) => governed::check(action, context),
        (_, Guard::PersonVerbs) => person::verbs(action),
        (_, Guard::Secrets) => secrets::check(action, context),
    };
    let finding = |&guard: &Guard| {
        let objection = objection(guard)?;
        let configured = match context.policy().mode(guard) {
            Mode::Snapshot if !action.loss().is_some_and(|loss| loss.fits_snapshot()) => Mode::Ask,
            mode => mode,
        };
        let (mode, reason) = match objection {
            Objection::Broken(reason) => (configured, reason),
            Objection::Doubt(reason) => (configured.min(Mode::Ask), reason),
        };
        Some(Finding { guard: guard.into(), mode, reason: noted(reason, context.broken_policy()) })
    };
    let others = [team::check(action, context), always_asked(action, context)];
    Guard::ALL.iter().map(finding).chain(others).flatten().collect()
}

/// What no setting turns off.
fn always_asked(action: &Action, context: &Context) -> Option<Finding> {
    let (guard, reason) = match action {
        Action::Edit(edit) => ("settings", footing::check(edit, context)?),
        Action::OverLimit(limit) => (
            "limits",
            format!("this command was not checked, since {limit}. Split it into simpler ones."),
        ),
        _ => return None,
    };
    Some(Finding { guard, mode: Mode::Ask, reason })
}

fn noted(reason: String, note: Option<impl AsRef<str>>) -> String {
    match note {
        Some(note) => format!("{reason} {}", note.as_ref()),
        None => reason,
    }
}
