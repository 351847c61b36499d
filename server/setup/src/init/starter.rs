//! The files that a repository starts with. Each is the person's to edit from then on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::{Value, json};
use trycore_base::files;
use trycore_guards::Policy;

/// Each skill's name and text.
pub const SKILLS: [(&str, &str); 2] = [
    ("trycore-slice", include_str!("skills/trycore-slice.md")),
    ("trycore-gates", include_str!("skills/trycore-gates.md")),
];

/// The branches that agent CLIs make for themselves.
const AGENTS_PREFIXES: [&str; 4] = ["claude", "codex", "copilot", "worktree-*"];
/// Nobody works on these: they are releases, or a bot's, or ours.
const NOT_FOR_WORK: [&str; 6] =
    ["dependabot", "gh-readonly-queue", "release", "releases", "renovate", "trycore"];
const MOST_PREFIXES_LEARNT: usize = 20;

/// The default policy, fitted to a trunk that has an unusual name and to the `branches` there are.
pub fn policy(trunk: Option<String>, branches: &[String]) -> String {
    let mut policy: Value = serde_json::from_str(&Policy::starter_json()).unwrap_or_default();
    if let (Some(trunk), Some(protected)) = (trunk, policy["protected_branches"].as_array_mut())
        && !protected.iter().any(|branch| *branch == trunk)
    {
        protected.push(trunk.into());
    }
    policy["branch_prefixes"] = json!(prefixes(Policy::default().branch_prefixes(), branches));
    files::pretty(&policy)
}

/// A run's branch takes the first, so that is the repository's own word for a feature.
fn prefixes<'a>(defaults: &'a [String], branches: &'a [String]) -> Vec<&'a str> {
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for (prefix, _) in branches.iter().filter_map(|branch| branch.split_once('/')) {
        *uses.entry(prefix).or_default() += 1;
    }
    let mut used: Vec<_> = uses.keys().copied().filter(|it| !NOT_FOR_WORK.contains(it)).collect();
    used.sort_by_key(|prefix| Reverse(uses[prefix]));
    used.truncate(MOST_PREFIXES_LEARNT);
    let first = used.iter().copied().find(|it| ["feat", "feature", "features"].contains(it));
    let defaults = defaults.iter().map(String::as_str);
    let all = first.into_iter().chain(defaults).chain(used).chain(AGENTS_PREFIXES);
    IndexSet::<_>::from_iter(all).into_iter().collect()
}

/// The kinds of document that an agent may propose to the hub.
pub fn asset_types() -> String {
    let kinds = [
        ("arch.drivers", "The requirements and constraints that shape the architecture"),
        ("arch.adr", "One architecture decision, with its reasons"),
        ("arch.backlog", "Architecture work that is still to do"),
    ];
    let types = kinds.map(|(key, description)| {
        json!({"type_key": key, "description": description, "frontmatter_schema": {"type": "object"}})
    });
    files::pretty(&json!({"meta_schema_version": 1, "types": types}))
}
