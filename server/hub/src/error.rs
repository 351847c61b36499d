//! Why the hub did not do what it was asked.

use std::fmt::Display;

use serde_json::{Map, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The request breaks a rule, and would break it again.
    #[error("{0}")]
    Invalid(String),
    #[error("the token is missing, unknown or revoked")]
    Unauthorized,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The request does not fit the present state. Clients branch on `code` and read `facts`.
    #[error("{message}")]
    Conflict { code: &'static str, message: String, facts: Map<String, Value> },
    #[error("{0}")]
    TooLarge(String),
    #[error("too many requests; try again in a second")]
    RateLimited,
    /// The database failed. A change may or may not have been committed.
    #[error("{0}")]
    Storage(String),
}

impl Error {
    pub(crate) fn invalid(message: impl Display) -> Error {
        Error::Invalid(message.to_string())
    }

    pub(crate) fn conflict(code: &'static str, message: impl Display) -> Error {
        Error::Conflict { code, message: message.to_string(), facts: Map::new() }
    }

    pub(crate) fn storage(cause: impl Display) -> Error {
        Error::Storage(format!("the hub's database failed: {cause}"))
    }

    /// Adds a fact to a conflict.
    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Error {
        if let Error::Conflict { facts, .. } = &mut self {
            facts.insert(key.to_owned(), value.into());
        }
        self
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
