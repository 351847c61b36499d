//! The client of a hub's agent API. It knows routes and dialects, and keeps no state.

pub mod claim;
pub mod delivery;
pub mod dialect;
mod network;

use std::fmt;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::Value;
use trycore_base::{loose, text};

pub use self::network::{HttpNetwork, Mint, Network, Request, Response};
use crate::credentials::Credentials;
use crate::outbox::Setback;

/// One agent's way to its hub.
pub struct Link {
    pub network: Arc<dyn Network>,
    pub credentials: Credentials,
}

/// Why a request did not succeed.
#[derive(Debug)]
pub enum Fault {
    /// The same request may succeed later.
    Setback(Setback),
    /// The hub understood, and said no.
    Refused(Refusal),
}

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub body: Value,
    pub reason: String,
}

impl Link {
    pub async fn get(&self, path: &str) -> Result<Value, Fault> {
        self.ask(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, Fault> {
        self.ask(Method::POST, path, Some(body)).await
    }

    /// The JSON of a successful reply; null if it has no body.
    pub async fn ask(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, Fault> {
        let response = self.send(method, path, body).await?;
        if response.body.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        // A proxy or a captive portal answers 200 too, and the hub then saw nothing.
        serde_json::from_slice(&response.body).map_err(|_| {
            Setback::transient("the reply is not JSON, so something other than the hub answered")
                .into()
        })
    }

    /// A successful reply, unread.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Response, Fault> {
        let request = Request { method, path: path.to_owned(), body };
        let response = self.network.send(&self.credentials, request).await?;
        let status = response.status;
        if (200..300).contains(&status) {
            return Ok(response);
        }
        let text = self.credentials.token.redact(&String::from_utf8_lossy(&response.body));
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        let reason = format!("{} (HTTP {status})", reason_in(&body));
        Err(match status {
            401 | 403 => {
                Setback::Unauthorized { cause: format!("the hub refused the token: {reason}") }
                    .into()
            }
            300..=399 => Setback::transient(format!(
                "the hub redirects (HTTP {status}), which is never followed: check its URL"
            ))
            .into(),
            407 | 408 | 425 | 429 | 500.. => Setback::Transient {
                cause: format!("the hub is unavailable: {reason}"),
                retry_after: response.retry_after,
            }
            .into(),
            _ => Fault::Refused(Refusal { status, body, reason }),
        })
    }

    /// `/projects/{id}`, once registration has told us the id.
    pub fn project_path(&self) -> Option<String> {
        Some(format!("/projects/{}", encode(self.credentials.project_id.as_ref()?)))
    }
}

/// `text` as one segment of a path, or one value of a query.
pub fn encode(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

/// The words of an error body, whether it is flat or nested under `detail`.
fn reason_in(body: &Value) -> String {
    const PLACES: &[&str] = &[
        "/detail",
        "/detail/message",
        "/message",
        "/detail/reason",
        "/detail/error",
        "/reason",
        "/error",
    ];
    match (loose::first_text(body, PLACES), body) {
        (Some(words), _) => text::excerpt(&words),
        (None, Value::String(words)) if words.trim().is_empty() => "no reason given".to_owned(),
        (None, Value::String(words)) => text::excerpt(words),
        (None, other) => text::excerpt(&loose::first(other, &["/detail", ""]).to_string()),
    }
}

impl Refusal {
    /// A field of the body, nested or flat.
    pub fn field(&self, name: &str) -> &Value {
        loose::first(&self.body, &[&format!("/detail/{name}"), &format!("/{name}")])
    }

    /// The machine-readable cause, where the hub gives one.
    pub fn code(&self) -> Option<String> {
        loose::first_text(&self.body, &["/detail/reason", "/detail/error", "/reason", "/error"])
    }

    pub fn is_stale_graph(&self) -> bool {
        self.status == 409 && self.code().as_deref() == Some("graph_version_stale")
    }

    /// Whether the route is missing, which says nothing about what was sent.
    pub fn is_no_route(&self) -> bool {
        matches!(self.status, 404 | 405)
    }
}

impl From<Setback> for Fault {
    fn from(setback: Setback) -> Fault {
        Fault::Setback(setback)
    }
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Setback {
        match fault {
            Fault::Setback(setback) => setback,
            Fault::Refused(refusal) => {
                Setback::transient(format!("the hub answered: {}", refusal.reason))
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Setback(setback) => f.write_str(setback.cause()),
            Fault::Refused(refusal) => f.write_str(&refusal.reason),
        }
    }
}
