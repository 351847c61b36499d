//! How the values of a route travel: what it takes, what it gives, and its errors.

use axum::Json;
use axum::extract::Query;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result, require};

pub const JSON_LINES: &str = "application/jsonl";

pub trait Input: Sized + 'static {
    fn read(uri: &Uri, body: &[u8]) -> Result<Self>;
    fn shape(generator: &mut SchemaGenerator) -> Shape;
}

/// What travels, for the OpenAPI document.
pub enum Shape {
    Nothing,
    Json(Schema),
    Lines,
    Query(Schema),
}

impl Input for () {
    fn read(_: &Uri, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn shape(_: &mut SchemaGenerator) -> Shape {
        Shape::Nothing
    }
}

impl<T: DeserializeOwned + JsonSchema + 'static> Input for Json<T> {
    /// No body counts as an empty object, and `Content-Type` is not looked at.
    fn read(_: &Uri, body: &[u8]) -> Result<Json<T>> {
        let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
        require!(body.trim_ascii_start().starts_with(b"{"), "the body must be a JSON object");
        Json::from_bytes(body).map_err(|rejection| Error::Invalid(rejection.body_text()))
    }

    fn shape(generator: &mut SchemaGenerator) -> Shape {
        Shape::Json(generator.subschema_for::<T>())
    }
}

impl<T: DeserializeOwned + JsonSchema + 'static> Input for Query<T> {
    fn read(uri: &Uri, _: &[u8]) -> Result<Query<T>> {
        Query::try_from_uri(uri).map_err(|rejection| Error::Invalid(rejection.body_text()))
    }

    fn shape(generator: &mut SchemaGenerator) -> Shape {
        Shape::Query(T::json_schema(generator))
    }
}

pub trait Output: 'static {
    /// Whether the route may answer 204.
    const MAY_BE_EMPTY: bool = false;

    fn respond(self) -> Response;
    fn shape(generator: &mut SchemaGenerator) -> Shape;
}

impl<T: Serialize + JsonSchema + 'static> Output for Json<T> {
    fn respond(self) -> Response {
        self.into_response()
    }

    fn shape(generator: &mut SchemaGenerator) -> Shape {
        Shape::Json(generator.subschema_for::<T>())
    }
}

impl<T: Output> Output for Option<T> {
    const MAY_BE_EMPTY: bool = true;

    fn respond(self) -> Response {
        self.map_or_else(|| StatusCode::NO_CONTENT.into_response(), T::respond)
    }

    fn shape(generator: &mut SchemaGenerator) -> Shape {
        T::shape(generator)
    }
}

/// The body of every error. Older clients read the top level, and later ones `detail`.
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    #[serde(flatten)]
    flat: Detail,
    detail: Detail,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Detail {
    /// A word to branch on.
    error: &'static str,
    /// The same word for a conflict, where clients look for it here; otherwise the message.
    reason: String,
    message: String,
    #[serde(flatten)]
    facts: Map<String, Value>,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, error) = match &self {
            Error::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid"),
            Error::Unauthorized => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Conflict { code, .. } => (StatusCode::CONFLICT, *code),
            Error::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Error::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
            Error::Storage(cause) => {
                tracing::error!("{cause}");
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
        };
        let message = self.to_string();
        let (reason, facts) = match self {
            Error::Conflict { code, facts, .. } => (code.to_owned(), facts),
            _ => (message.clone(), Map::new()),
        };
        let detail = Detail { error, reason, message, facts };
        let mut response = (status, Json(Problem { flat: detail.clone(), detail })).into_response();
        let header = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
