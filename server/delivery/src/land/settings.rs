//! `[land]`: where finished slices go, and how.

use serde::Deserialize;

use crate::repository::LANDING_BRANCH;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub branch: Option<String>,
    pub remote: Option<String>,
    pub via: Via,
    /// Whether to sign as `commit.gpgsign` says, and to run the person's hooks.
    pub sign_and_hooks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    #[default]
    Merge,
    PullRequest,
}

impl Settings {
    /// The landing branch of a repository whose default branch is `default`.
    pub fn branch<'a>(&'a self, default: &'a str) -> &'a str {
        self.branch.as_deref().unwrap_or(match self.via {
            Via::Merge => LANDING_BRANCH,
            Via::PullRequest => default,
        })
    }

    /// Where slices from other clones and pull requests are looked for.
    pub fn remote_or_origin(&self) -> &str {
        self.remote.as_deref().unwrap_or("origin")
    }
}
