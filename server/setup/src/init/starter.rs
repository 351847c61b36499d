//! The files that a repository starts with. Each is the person's to edit from then on.

use serde_json::{Value, json};
use trycore_base::files;
use trycore_guards::Policy;

/// Each skill's name and text.
pub const SKILLS: [(&str, &str); 2] = [
    ("trycore-slice", include_str!("skills/trycore-slice.md")),
    ("trycore-gates", include_str!("skills/trycore-gates.md")),
];

/// The default policy, which also protects a trunk that has an unusual name.
pub fn policy(trunk: Option<String>) -> String {
    let mut policy: Value = serde_json::from_str(&Policy::starter_json()).unwrap_or_default();
    if let (Some(trunk), Some(protected)) = (trunk, policy["protected_branches"].as_array_mut())
        && !protected.iter().any(|branch| *branch == trunk)
    {
        protected.push(trunk.into());
    }
    files::pretty(&policy)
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
