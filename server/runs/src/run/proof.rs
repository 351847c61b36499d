//! What the verifier made of a run's branch.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Run;
use super::report::headline;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub commit: String,
    /// The commands that passed on a clean copy of it.
    pub passed: Vec<String>,
    /// In all that the branch adds to the run's base.
    pub findings: Vec<Finding>,
}

/// A reason to doubt that the checks passed honestly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub paths: Vec<String>,
    pub detail: String,
    /// Whether it keeps the build's gate for a person.
    pub holds: bool,
}

impl Finding {
    pub fn headline(&self) -> String {
        format!("{} ({})", self.kind, text::some_of(&self.paths))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.headline(), headline(&self.detail))
    }
}

impl Run {
    pub fn findings(&self) -> &[Finding] {
        self.proof.as_ref().map_or(&[], |proof| &proof.findings)
    }

    /// The commands that passed on the branch, and at which commit.
    pub fn passed(&self) -> Option<(Vec<String>, &str)> {
        Some(match &self.proof {
            Some(proof) => (proof.passed.clone(), &proof.commit),
            // A log from before there were proofs.
            None => (vec![self.config.command("test")?.to_string()], self.head.as_ref()?),
        })
    }
}
