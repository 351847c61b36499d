//! What handlers take from a request: who calls, from which worktree, and with what body.

use std::sync::Arc;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use trycore_base::error::{Error, Result};
use trycore_proto::local::{CALLER_HEADER, Caller, MAX_INPUT_BYTES};

use super::Daemon;
use super::socket::CLIENT_PATIENCE;
use crate::agent::Agent;

/// An op's files are escaped as JSON, so a request may be larger than what it carries.
pub const MAX_BODY_BYTES: usize = 2 * MAX_INPUT_BYTES;

pub struct Calling(pub Caller);

/// The caller, and the agent of its worktree, loaded.
pub struct Here {
    pub caller: Caller,
    pub agent: Arc<Agent>,
}

/// A body that came whole, within the limits of size and time.
pub struct Body(pub Bytes);

impl<S: Sync> FromRequestParts<S> for Calling {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Calling> {
        let header =
            parts.headers.get(CALLER_HEADER).map(|header| header.as_bytes()).unwrap_or_default();
        let invalid = |error| {
            Error::new(format!("the header {CALLER_HEADER} is missing or invalid: {error}"))
        };
        serde_json::from_slice(header).map(Calling).map_err(invalid)
    }
}

impl FromRequestParts<Arc<Daemon>> for Here {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, daemon: &Arc<Daemon>) -> Result<Here> {
        let Calling(caller) = Calling::from_request_parts(parts, daemon).await?;
        let agent = daemon.loaded_agent(&caller).await?;
        Ok(Here { caller, agent })
    }
}

impl Daemon {
    pub async fn loaded_agent(&self, caller: &Caller) -> Result<Arc<Agent>> {
        let elsewhere =
            || Error::new(format!("{} is not in this daemon's repository", caller.root.display()));
        let agent = self.agent_at(&caller.root).ok_or_else(elsewhere)?;
        agent.load().await.map(|()| agent)
    }
}

impl<S: Sync> FromRequest<S> for Body {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, _: &S) -> Result<Body, Self::Rejection> {
        let too_large = || {
            let message = format!(
                "the request is cut short, or over the limit of {} MB",
                MAX_BODY_BYTES >> 20
            );
            (StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let too_slow = |_| {
            let message =
                format!("the request's body is over the limit of {} s", CLIENT_PATIENCE.as_secs());
            (StatusCode::REQUEST_TIMEOUT, message)
        };
        let read = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES);
        tokio::time::timeout(CLIENT_PATIENCE, read)
            .await
            .map_err(too_slow)?
            .map(Body)
            .map_err(|_| too_large())
    }
}
