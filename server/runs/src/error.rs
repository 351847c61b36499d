//! Why the engine did not do what it was asked.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the cause and, where there is one, the next command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    /// The request is wrong in itself, or names something that does not exist.
    #[error("{0}")]
    Usage(String),
    /// A budget, a gate, or the state of the run or of the repository forbids it.
    #[error("{0}")]
    Refused(String),
    /// The database, git or the file system failed.
    #[error("{0}")]
    System(String),
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Usage(_) | Error::System(_) => 1,
            Error::Refused(_) => 2,
        }
    }

    /// There is no `noun` called `name`. Suggests the nearest of the `known` names.
    pub fn unknown(noun: &str, name: &str, known: impl IntoIterator<Item: Display>) -> Error {
        let likeness = |other: &str| {
            let (name, other) = (name.to_lowercase(), other.to_lowercase());
            strsim::normalized_damerau_levenshtein(&name, &other) + f64::from(other.contains(&name))
        };
        let known = known.into_iter().map(|other| other.to_string());
        Error::Usage(match known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(nearest) => format!("there is no {noun} `{name}`. The nearest is `{nearest}`."),
            None => format!("there is no {noun} `{name}`, nor any other yet."),
        })
    }

    pub(crate) fn file(action: &str, path: &std::path::Path, cause: impl Display) -> Error {
        Error::System(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl From<trycore_base::error::Error> for Error {
    fn from(error: trycore_base::error::Error) -> Error {
        Error::System(error.to_string())
    }
}

impl From<Error> for trycore_base::error::Error {
    fn from(error: Error) -> trycore_base::error::Error {
        trycore_base::error::Error::new(error)
    }
}

macro_rules! usage {
    ($($message:tt)*) => { $crate::Error::Usage(format!($($message)*)) };
}
macro_rules! refused {
    ($($message:tt)*) => { $crate::Error::Refused(format!($($message)*)) };
}
pub(crate) use {refused, usage};
