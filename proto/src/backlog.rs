//! What our hub tells an agent beyond the protocol that every hub speaks: the backlog, and how far
//! each epic is on its way to the landing branch.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr, VariantArray};

/// What joins a worker's name to an agent's token, and to its key.
pub const WORKER_MARK: char = '~';

/// Something that a hub may announce, in its replies to a registration and with the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// Receipts, pull requests, landings and reopening, with `GET /landings`.
    Delivery,
    /// Workers, wishes in a claim, parking and giving back, with `GET /backlog`.
    Backlog,
}

/// Which epics a claim may take. The slice that the agent holds comes back whatever it says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Wish {
    /// Only one whose dependencies have all landed.
    pub parents_landed: bool,
    /// Only one of these; any if it is empty.
    pub only: Vec<String>,
    pub preferred_epic: Option<String>,
    /// Whether to refuse the claim if the preferred epic cannot be had.
    pub preferred_epic_strict: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Listing {
    pub epics: Vec<Entry>,
}

/// An epic, as an agent that does not hold it sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Entry {
    pub code: String,
    pub title: String,
    pub status: Status,
    pub slice_id: Option<String>,
    pub holder: Option<String>,
    pub branch: Option<String>,
    /// The commit that was delivered. Null if the slice was archived without naming one.
    pub commit_sha: Option<String>,
    /// The commit of its latest checkpoint.
    pub checkpoint: Option<String>,
    pub files_scope: Vec<String>,
    pub depends_on: Vec<String>,
    pub pull_request: Option<String>,
    pub proof: Option<Proof>,
    /// The commit that brought it to the landing branch.
    pub landed: Option<String>,
    pub parked: Option<Parked>,
    pub reopened: Option<Reopened>,
    pub waits: Vec<Wait>,
    /// Where it was imported from.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Waits for an epic that it depends on.
    Blocked,
    Ready,
    /// An agent holds its slice.
    Active,
    /// Begun, and held by nobody. The next claim takes it.
    Paused,
    /// Waits for a person, and is handed to nobody new.
    Escalated,
    Archived,
}

/// What stands behind a slice's gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    /// Its latest tree passed the checks.
    Measured,
    Failed,
    /// Gate `tdd` or `dod` has passed, and nothing was measured.
    Claimed,
}

/// An epic that another depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Parent {
    pub code: String,
    pub branch: Option<String>,
    pub commit_sha: Option<String>,
    pub landed: Option<String>,
}

/// Why an epic was set aside for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Parked {
    /// One word, such as `question` or `finding`.
    pub kind: String,
    pub reason: String,
    /// What the agent suggests that the person run.
    pub command: String,
}

/// Why an archived slice came back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reopened {
    pub reason: String,
    /// How often it has, with this time.
    pub times: u32,
}

/// Something that keeps an epic from being begun, or from landing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Wait {
    pub kind: WaitKind,
    /// An epic's code, or a front's id.
    pub on: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    /// It depends on an epic that is not archived.
    Dependency,
    /// It depends on one that is archived and has not landed. This keeps only a claim that asks
    /// for landed parents.
    Landing,
    /// It may share a file with a slice that is begun.
    Scope,
    /// The front in force does not let it begin.
    Front,
    /// It is escalated or parked.
    Person,
}

impl Capability {
    /// Those in a hub's reply that we know of.
    pub fn announced_in(reply: &Value) -> Vec<Capability> {
        let names = reply["capabilities"].as_array().into_iter().flatten();
        names.filter_map(|name| Capability::deserialize(name).ok()).collect()
    }
}

/// The bearer by which the holder of `token` acts as a further agent, with a lease of its own.
pub fn worker_token(token: &str, name: &str) -> String {
    format!("{token}{WORKER_MARK}{name}")
}

/// Reads after the epic's code: "EP-2 needs EP-1".
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let on = &self.on;
        match self.kind {
            WaitKind::Dependency => write!(f, "needs {on}"),
            WaitKind::Landing => write!(f, "waits for {on} to land"),
            WaitKind::Scope => write!(f, "shares files with {on}"),
            WaitKind::Front => write!(f, "waits for front {on} to close"),
            WaitKind::Person => write!(f, "waits for a person"),
        }
    }
}
