//! How a request to the daemon can fail.

use alloc::string::String;

use serde::{Deserialize, Serialize};

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// Nothing was done, and starting a daemon may help.
    #[error("the daemon is not running")]
    Absent,
    /// Nothing was done: the daemon is older than this program.
    #[error("the running daemon is an older version")]
    Outdated,
    /// Nothing was done: the system refused the connection, as a sandbox does.
    #[error("connecting to the daemon's socket is not permitted")]
    Forbidden,
    /// Nothing was done, and trying again will not help.
    #[error("{0}")]
    Refused(String),
    /// The daemon may have acted.
    #[error("the daemon did not answer in time")]
    TimedOut,
    /// The daemon may have acted.
    #[error("the daemon went away before it answered")]
    Broken,
}
