//! Tokens, and what the hub remembers of each agent.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::Time;
use super::sha256;

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub sha256: String,
    pub info: TokenInfo,
}

/// All that may be shown of a token.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TokenInfo {
    pub id: String,
    /// The agent's key, or the admin's name.
    pub name: String,
    /// The one project that an agent's token reaches. Null for an admin's token.
    pub project: Option<String>,
    #[schemars(with = "Time")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<Time>")]
    pub revoked_at: Option<Timestamp>,
}

impl Token {
    pub fn new(secret: &str, name: &str, project: Option<&str>, now: Timestamp) -> Token {
        let hash = sha256(secret);
        let info = TokenInfo {
            // Hashed again, so that the id tells nothing of the stored hash.
            id: sha256(&hash)[..12].to_owned(),
            name: name.to_owned(),
            project: project.map(str::to_owned),
            created_at: now,
            revoked_at: None,
        };
        Token { sha256: hash, info }
    }

    pub fn is_valid(&self) -> bool {
        self.info.revoked_at.is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentRecord {
    pub agent_key: String,
    pub harness_version: Option<String>,
    /// The context that the agent last showed it had.
    pub manifest_hash: Option<String>,
    /// The governed files that differed from the hub's when the agent last reported them.
    pub drifted: Vec<String>,
    #[serde(skip)]
    pub(crate) answers: Vec<Answer>,
}

/// What a person decided about an agent's escalation or proposal.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Answer {
    pub id: String,
    pub text: String,
}
