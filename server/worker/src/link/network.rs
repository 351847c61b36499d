//! The wire between an agent and its hub. The simulation puts its own in this place.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Method};
use serde_json::Value;
use trycore_base::error::{Error, Result};
use trycore_base::http::{self, Transport};

use crate::credentials::{Credentials, Token};
use crate::outbox::Setback;
use crate::setup::EMBEDDED;

const MAX_REPLY_BYTES: usize = 8 << 20;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// What follows the hub's URL.
    pub path: String,
    pub body: Option<Value>,
}

#[derive(Debug, Default)]
pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    pub retry_after: Option<Duration>,
    /// The hub's clock.
    pub date: Option<Timestamp>,
}

pub trait Network: Send + Sync {
    /// Any HTTP answer is `Ok`.
    fn send<'a>(
        &'a self,
        credentials: &'a Credentials,
        request: Request,
    ) -> BoxFuture<'a, Result<Response, Setback>>;

    /// A new token of the embedded hub for this agent.
    fn mint<'a>(&'a self, agent_key: &'a str) -> BoxFuture<'a, Result<Token>>;

    /// Uses these proxies and certificates from now on.
    fn reroute(&self, route: Transport);
}

/// The embedded hub, as the source of its agents' tokens.
pub trait Mint: Send + Sync {
    fn mint<'a>(&'a self, agent_key: &'a str) -> BoxFuture<'a, Result<Token>>;
}

pub struct HttpNetwork {
    socket: PathBuf,
    embedded: Arc<dyn Mint>,
    route: Mutex<Transport>,
    /// The last client, and what it was made for. It keeps its connections open.
    client: Mutex<Option<(String, Transport, Client)>>,
}

impl HttpNetwork {
    pub fn new(socket: PathBuf, embedded: Arc<dyn Mint>) -> HttpNetwork {
        let route = Mutex::new(Transport::of_this_process());
        HttpNetwork { socket, embedded, route, client: Mutex::new(None) }
    }

    async fn client(&self, hub: &str) -> Result<Client> {
        let route = self.route.lock().clone();
        let cached = self.client.lock().clone();
        if let Some((_, _, client)) = cached.filter(|(url, via, _)| url == hub && *via == route) {
            return Ok(client);
        }
        let (url, via, socket) = (hub.to_owned(), route.clone(), self.socket.clone());
        // Loading the system's certificates takes long enough to delay a hook.
        let build = tokio::task::spawn_blocking(move || match url.as_str() {
            EMBEDDED => http::build(http::local(&socket).timeout(http::hub_timeout())),
            remote => via.client(remote),
        });
        let client = build.await.map_err(Error::new)??;
        *self.client.lock() = Some((hub.to_owned(), route, client.clone()));
        Ok(client)
    }

    async fn exchange(&self, credentials: &Credentials, request: Request) -> Result<Response> {
        let hub = credentials.url.as_str();
        let url = match hub {
            EMBEDDED => format!("{}/api/orchestrator{}", http::LOCAL_BASE, request.path),
            remote => format!("{remote}{}", request.path),
        };
        let client = self.client(hub).await?;
        let mut builder =
            client.request(request.method, url).bearer_auth(credentials.token.reveal());
        if let Some(body) = &request.body {
            builder = builder.json(body);
        }
        let unreachable = |error: reqwest::Error| {
            Error::new(format!(
                "cannot reach the hub: {}",
                Error::with_causes(&error.without_url())
            ))
        };
        let mut response = builder.send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let limit = MAX_REPLY_BYTES >> 20;
                return Err(Error::new(format!("the hub's reply is over the limit of {limit} MB")));
            }
        }
        let headers = response.headers();
        let date = headers.get(header::DATE).and_then(|date| http_date(date.to_str().ok()?));
        let retry_after = retry_after(headers, date.unwrap_or_else(Timestamp::now));
        Ok(Response { status: response.status().as_u16(), body, retry_after, date })
    }
}

impl Network for HttpNetwork {
    fn send<'a>(
        &'a self,
        credentials: &'a Credentials,
        request: Request,
    ) -> BoxFuture<'a, Result<Response, Setback>> {
        Box::pin(async { Ok(self.exchange(credentials, request).await?) })
    }

    fn mint<'a>(&'a self, agent_key: &'a str) -> BoxFuture<'a, Result<Token>> {
        self.embedded.mint(agent_key)
    }

    fn reroute(&self, route: Transport) {
        *self.route.lock() = route;
    }
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let value = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let seconds = value.trim().parse().ok().map(Duration::from_secs);
    seconds.or_else(|| http_date(value)?.duration_since(now).try_into().ok())
}

fn http_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}
