//! An error that a person or an agent reads: what went wrong, and what to do next.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    hint: Option<String>,
}

impl Error {
    pub fn new(message: impl Display) -> Error {
        Error { message: message.to_string(), hint: None }
    }

    /// Adds the next step.
    pub fn hint(self, hint: impl Display) -> Error {
        Error { hint: Some(hint.to_string()), ..self }
    }

    /// For `map_err`: "cannot `action` `path`: the cause".
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::new(format!("cannot {action} {}: {error}", path.display()))
    }

    /// The message of a library's error with its causes, which often hold the useful part.
    pub fn with_causes(error: &dyn std::error::Error) -> Error {
        let causes = std::iter::successors(Some(error), |error| error.source());
        Error::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}. {hint}", self.message.trim_end_matches('.')),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (StatusCode::UNPROCESSABLE_ENTITY, self.to_string()).into_response()
    }
}
