//! Requests and responses, as the fake hub and the tests see them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Register,
    Context,
    Claim,
    Renew,
    Verdict,
    Checkpoint,
    Submit,
    Events,
    Manifest,
    File,
    Synced,
    AssetProposal,
    EpicProposal,
    Mirror,
    ReleaseVerdict,
    FrontIntegration,
    /// The form of `File` or `Synced` that another dialect has. It is a 404, but no mistake.
    Moved,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub route: Route,
    pub method: String,
    /// As sent: with the query, and not decoded.
    pub target: String,
    /// The decoded variable parts of the path.
    pub ids: Vec<String>,
    pub query: BTreeMap<String, String>,
    pub token: Option<String>,
    /// Null if there was none, or it was not declared as JSON.
    pub body: Value,
    pub bytes: usize,
    pub at: Instant,
}

impl Request {
    /// The batch of a `POST /events`.
    pub fn events(&self) -> &[Value] {
        self.body["events"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn holds(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {:.300}", self.method, self.target, self.body.to_string())
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Response {
    pub fn empty(status: u16) -> Response {
        Response { status, headers: Vec::new(), body: String::new() }
    }

    pub fn json(status: u16, body: Value) -> Response {
        Response::typed(status, "application/json", body.to_string())
    }

    pub fn typed(status: u16, content_type: &str, body: String) -> Response {
        Response { body, ..Response::empty(status) }.header("content-type", content_type)
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Response {
        self.headers.push((name, value.to_owned()));
        self
    }
}
