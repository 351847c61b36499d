//! Why a turn failed, in classes that tell the caller what is worth trying next.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_base::process::Secret;

const MAX_MESSAGE_CHARS: usize = 2000;
/// A local server takes any word as its key, and that word may be part of a message.
const SHORTEST_REAL_KEY: usize = 12;

const SPENT: &[&str] =
    &["quota", "rate limit", "rate_limit", "usage limit", "too many requests", "credit balance"];
const SIGNED_OUT: &[&str] = &["api key", "api_key", "unauthorized", "authenticat", "logged in"];
const WRONG: &[&str] = &[
    "bad ",
    "expired",
    "incorrect",
    "invalid ",
    "missing",
    "no such",
    "not exist",
    "not found",
    "not_found",
    "revoked",
    "unknown",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorClass {
    /// The CLI is missing or too old, or cannot take the session as it was specified.
    Unavailable,
    Auth,
    Quota,
    InvalidModel,
    /// The provider or the CLI failed in a way that may pass.
    Transient,
    Timeout,
    /// The CLI died, or said something that its protocol does not allow.
    Protocol,
}

impl ErrorClass {
    /// Whether the same agent may succeed when it is asked again.
    pub fn is_retryable(self) -> bool {
        matches!(self, ErrorClass::Transient | ErrorClass::Timeout | ErrorClass::Protocol)
    }

    /// The class of a provider's refusal: by its HTTP status if that is known, else by its words.
    pub(crate) fn of_provider(status: Option<u64>, words: &str) -> ErrorClass {
        let words = words.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let is_wrong = says(WRONG);
        match status {
            Some(401 | 403) => ErrorClass::Auth,
            Some(402 | 429) => ErrorClass::Quota,
            Some(404) => ErrorClass::InvalidModel,
            Some(408 | 500..) => ErrorClass::Transient,
            _ if says(SPENT) => ErrorClass::Quota,
            _ if says(SIGNED_OUT) || (is_wrong && says(&["key", "credential"])) => ErrorClass::Auth,
            _ if is_wrong && says(&["model"]) => ErrorClass::InvalidModel,
            _ => ErrorClass::Transient,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}. {remedy}", message.trim_end_matches('.'))]
pub struct AgentError {
    pub class: ErrorClass,
    /// In the provider's or the CLI's own words, so not yet safe for a terminal.
    pub message: String,
    pub remedy: String,
    /// When a quota comes back, if the CLI said so.
    pub resets_at: Option<Timestamp>,
}

/// An error as a driver sees it, before it is put in terms of one agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub class: ErrorClass,
    pub message: String,
    pub remedy: Option<String>,
    pub resets_at: Option<Timestamp>,
}

impl Fault {
    pub fn new(class: ErrorClass, message: impl AsRef<str>) -> Fault {
        let message = message.as_ref().trim().chars().take(MAX_MESSAGE_CHARS).collect();
        Fault { class, message, remedy: None, resets_at: None }
    }

    pub fn protocol(message: impl AsRef<str>) -> Fault {
        Fault::new(ErrorClass::Protocol, message)
    }

    pub fn unavailable(message: impl AsRef<str>) -> Fault {
        Fault::new(ErrorClass::Unavailable, message)
    }

    /// The CLI runs, and refuses to open or resume the session.
    pub fn unopened(words: impl AsRef<str>) -> Fault {
        Fault::unavailable(words)
            .remedy("Check the CLI's settings, and the id of a resumed session.")
    }

    pub fn resetting_at(self, resets_at: Option<Timestamp>) -> Fault {
        Fault { resets_at: resets_at.filter(|_| self.class == ErrorClass::Quota), ..self }
    }

    pub fn provider(status: Option<u64>, words: &str) -> Fault {
        Fault::new(ErrorClass::of_provider(status, words), words)
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Fault {
        Fault { remedy: Some(remedy.into()), ..self }
    }

    /// Providers quote the key that they refuse.
    pub fn without(self, key: Option<&Secret>) -> Fault {
        match key.map(Secret::expose).filter(|key| key.len() >= SHORTEST_REAL_KEY) {
            Some(key) => Fault { message: self.message.replace(key, "[key]"), ..self },
            None => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorClass::{self, *};

    #[test]
    fn a_status_decides_the_class_and_words_stand_in_for_one() {
        let cases = [
            (Some(401), "slow down", Auth),
            (Some(429), "invalid key", Quota),
            (Some(529), "quota service is down", Transient),
            (Some(400), "Your credit balance is too low", Quota),
            (None, "Incorrect API key provided", Auth),
            (None, "invalid x-api-key", Auth),
            (None, "Not logged in", Auth),
            (None, "You exceeded your current quota", Quota),
            (None, "The model `gpt-9` does not exist", InvalidModel),
            (None, "The model is overloaded", Transient),
            (None, "connection refused", Transient),
        ];
        for (status, words, class) in cases {
            assert_eq!(ErrorClass::of_provider(status, words), class, "{status:?} {words}");
        }
    }
}
