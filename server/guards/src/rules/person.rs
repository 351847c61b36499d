//! Decisions that are a person's to take.

use super::Objection;
use crate::action::Action;
use crate::text::shown;

pub fn verbs(action: &Action) -> Option<Objection> {
    let Action::PersonVerb(command) = action else { return None };
    Some(Objection::Broken(format!(
        "`{}` is a person's decision. Tell the person what you need and why, and let them run it.",
        shown(command)
    )))
}
