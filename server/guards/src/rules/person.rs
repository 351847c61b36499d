//! Decisions that are a person's to take.

use super::Objection;
use crate::action::{Action, Change, Edit};
use crate::context::{ALLOWLIST_FILE, POLICY_FILE};
use crate::text::shown;
use crate::{Allowlist, Context, Policy, SettingsError};

pub fn verbs(action: &Action) -> Option<Objection> {
    let Action::PersonVerb(command) = action else { return None };
    Some(Objection::Broken(format!(
        "`{}` is a person's decision. Tell the person what you need and why, and let them run it.",
        shown(command)
    )))
}

/// Why an edit of the guards' own settings needs the person. Making them stricter does not.
pub fn settings(edit: &Edit, context: &Context) -> Option<String> {
    let policy = |after: &str| Ok(context.policy().weakened_by(&Policy::parse(after)?));
    let allowlist = |after: &str| match context.allowlist {
        None if after.is_empty() => Ok(None),
        _ if edit.change == Change::Delete => Ok(Some("removes the list".to_owned())),
        None => Allowlist::parse(after).map(|_| None),
        Some(Ok(old)) => Ok(old.weakened_by(&Allowlist::parse(after)?)),
        Some(Err(_)) => {
            Allowlist::parse(after).map(|_| Some("replaces a list that is broken".to_owned()))
        }
    };
    weakening(edit, context, POLICY_FILE, policy)
        .or_else(|| weakening(edit, context, ALLOWLIST_FILE, allowlist))
}

fn weakening(
    edit: &Edit,
    context: &Context,
    file: &str,
    compare: impl Fn(&str) -> Result<Option<String>, SettingsError>,
) -> Option<String> {
    if !edit.touches(&context.root.join(file)) {
        return None;
    }
    let effect = match edit.after(&edit.before()).known().map(compare) {
        Some(Ok(effect)) => effect?,
        Some(Err(error)) => format!("leaves it broken ({error})"),
        None => "cannot be read in advance".to_owned(),
    };
    Some(format!("this change to {file} {}. Only the person loosens the guards.", shown(&effect)))
}
