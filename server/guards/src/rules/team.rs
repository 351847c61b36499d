//! A team's own rules are kept.

use crate::action::Action;
use crate::team::Fit;
use crate::text::shown;
use crate::{Context, Finding, Mode};

pub fn check(action: &Action, context: &Context) -> Option<Finding> {
    let (rule, fit) = match action {
        Action::Ruled { rule, fit } => (rule, *fit),
        Action::Opaque { text, .. } => {
            let mut rules = context.policy().rules().iter();
            (rules.find(|rule| rule.is_mentioned_in(text))?, Fit::Possible)
        }
        _ => return None,
    };
    let mode = if rule.denies && fit == Fit::Certain { Mode::Deny } else { Mode::Ask };
    let verb = if fit == Fit::Certain { "falls" } else { "may fall" };
    let why = rule.reason.as_deref().unwrap_or("Leave it to the person.");
    let name = rule.to_string();
    let reason = format!("this {verb} under the team's rule on `{}`. {}", shown(&name), shown(why));
    Some(Finding { guard: "rules", mode, reason })
}
