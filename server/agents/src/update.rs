//! What a session tells its caller. All text here comes from the agent: make it safe for wherever
//! it goes.

use std::fmt;
use std::ops::Add;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{AgentError, Decision, Request};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Update {
    /// Comes once, before anything that the model says.
    Opened(Opened),
    /// Something for the log: a retry, an unverified version, the policy in effect.
    Note {
        text: String,
    },
    /// The next piece of the agent's answer.
    Text {
        text: String,
    },
    /// A tool call began. `title` is its command or path, where there is one.
    Tool {
        id: String,
        title: String,
    },
    ToolEnded {
        id: String,
        failed: bool,
    },
    /// Only under [`Decider::attended`](crate::Decider::attended). The agent waits for
    /// [`Session::answer`](crate::Session::answer).
    Question {
        id: u64,
        request: Request,
        concern: Option<String>,
    },
    Decided {
        request: Request,
        decision: Decision,
    },
    /// The turn's total so far. It replaces the one before: never add them up.
    Usage(Usage),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opened {
    /// What [`SessionSpec::resume`](crate::SessionSpec::resume) takes.
    pub session_id: String,
    pub binary: PathBuf,
    pub version: Option<String>,
    pub model: Option<String>,
    /// Whether a login or an API key is paying, if the CLI tells.
    pub api_key_source: Option<String>,
    /// The base URL, if the CLI is known to use another than its provider's.
    pub endpoint: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Without those read from the provider's cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// None when the CLI reports no cost, which is not the same as free.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// What a token ceiling counts. Cache reads repeat the whole conversation, and are left out.
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let input = self.input_tokens.saturating_add(self.cached_tokens);
        match (input, self.output_tokens) {
            (0, 0) => f.write_str("no tokens reported, ")?,
            (input, output) => write!(f, "{input} tokens in, {output} out, ")?,
        }
        match self.cost_usd {
            Some(cost) => write!(f, "${cost:.4}"),
            None => f.write_str("cost unknown"),
        }
    }
}

impl Add for Usage {
    type Output = Usage;

    fn add(self, other: Usage) -> Usage {
        Usage {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(f64::add),
        }
    }
}

/// How a turn ended, when it did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stop {
    /// The agent says that it is done.
    Completed,
    Cancelled,
    /// It spent more than its [`Ceiling`](crate::Ceiling).
    Ceiling,
    /// The model refused, or reached a limit of the CLI's on length or steps.
    CutShort,
}

/// A turn that is over. One that failed may have cost something too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub end: Result<Stop, AgentError>,
    /// The agent's last message: what it said after its last tool call, up to 1 MB.
    pub text: String,
    /// This turn's alone, in a resumed session too.
    pub usage: Usage,
    /// None if the session never opened.
    pub opened: Option<Opened>,
}
