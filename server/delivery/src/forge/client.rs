//! Requests to a forge: the token, retries, rate limits and paging.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{ACCEPT, HeaderMap, LINK, USER_AGENT};
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use trycore_base::error::{Error, Result};
use trycore_base::http::Transport;
use trycore_base::period::Period;
use trycore_base::process::{Command, Environment, Secret};
use trycore_base::{clock, text};

use super::address::{Address, Dialect, Settings};
use super::pace::{self, Pace};

const GITHUB_VERSION: &str = "2022-11-28";
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A rate limit that ends within this time is waited out.
const PATIENCE: Duration = Duration::from_secs(65);
/// GitHub asks for this gap between requests that change something.
const WRITE_GAP: Duration = Duration::from_secs(1);
const TRIES: u32 = 3;
pub(super) const MAX_PAGES: usize = 400;

pub struct Client {
    address: Address,
    http: reqwest::Client,
    token: Secret,
    pace: Arc<Pace>,
    /// Their logins, on a forge that has to be asked for them.
    pub(super) insiders: OnceCell<HashSet<String>>,
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// The forge understood, and did nothing.
    Refused { status: u16, why: String },
    /// No request may be sent before this time.
    Limited(Timestamp),
    /// A request that changes something may or may not have been carried out.
    Unknown(String),
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
}

impl Client {
    /// Runs the token's command in `folder`, and sends nothing yet. The token lives as long as the client.
    pub async fn connect(
        settings: &Settings,
        address: Address,
        folder: &Path,
        env: &Environment,
        pace: Arc<Pace>,
    ) -> Result<Client> {
        let argv = settings.token_command(&address)?;
        let output =
            Command { argv: &argv, folder, env, timeout: Period::minutes(1) }.run("").await;
        // What it printed is never quoted: it may be the token.
        let token = output.stdout.lines().next().unwrap_or_default().trim();
        if !output.end.is_success()
            || token.is_empty()
            || !token.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(Error::new(format!(
                "`{}` gave no token for the forge: it {}",
                argv.program(),
                output.end
            ))
            .hint(
                "Run `gh auth login`, or set [forge] token_command to a command that prints one.",
            ));
        }
        let variables =
            env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let http = Transport::of(&variables).client(address.api.as_str())?;
        Ok(Client { address, http, token: Secret::new(token), pace, insiders: OnceCell::new() })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// `path` is below the repository, as `pulls/7`.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Fault> {
        self.send(Method::GET, self.url(path, query), None).await?.read()
    }

    /// Every page of a list.
    pub async fn all<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Fault> {
        let size = match self.address.dialect() {
            Dialect::GitHub => ("per_page", "100"),
            Dialect::Gitea => ("limit", "50"),
        };
        let first = self.url(path, &[query, &[size]].concat());
        let (mut url, mut items) = (first.clone(), Vec::new());
        for page in 1..=MAX_PAGES {
            let reply = self.send(Method::GET, url.clone(), None).await?;
            let more: Vec<T> = reply.read::<Option<_>>()?.unwrap_or_default();
            let is_last = more.is_empty();
            items.extend(more);
            let total = reply.header("x-total-count").and_then(|total| total.parse().ok());
            match reply.next_query() {
                _ if is_last => return Ok(items),
                // Only the link's query is taken, so the token goes nowhere else.
                Some(query) => url.set_query(Some(&query)),
                // Gitea gives some lists a count and no link.
                None if total > Some(items.len()) => {
                    url = first.clone();
                    url.query_pairs_mut().append_pair("page", &(page + 1).to_string());
                }
                None => return Ok(items),
            }
        }
        Err(Fault::Unknown(format!("its list of {path} has over {MAX_PAGES} pages")))
    }

    /// Is sent again only after a rate limit. After [`Fault::Unknown`], look before trying again.
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Fault> {
        self.send(Method::POST, self.url(path, &[]), Some(body)).await?.read()
    }

    pub async fn patch<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Fault> {
        self.send(Method::PATCH, self.url(path, &[]), Some(body)).await?.read()
    }

    fn url(&self, path: &str, query: &[(&str, &str)]) -> Url {
        let mut url = self.address.api.clone();
        url.set_path(&format!(
            "{}/repos/{}/{path}",
            url.path().trim_end_matches('/'),
            self.address.repo()
        ));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    async fn send(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply, Fault> {
        let mut tries = 1;
        loop {
            let earliest = self.pace.earliest(body.is_some());
            match Duration::try_from(earliest.duration_since(Timestamp::now())) {
                Ok(wait) if wait > PATIENCE => return Err(Fault::Limited(earliest)),
                Ok(wait) => tokio::time::sleep(wait).await,
                Err(_) => {}
            }
            let fault = match self.once(method.clone(), url.clone(), body).await {
                Ok(reply) => match self.judge(&reply, tries) {
                    Some(fault) => fault,
                    None => return Ok(reply),
                },
                Err(error) => Fault::Unknown(Error::with_causes(&error).to_string()),
            };
            match fault {
                Fault::Limited(_) if tries < TRIES => {}
                Fault::Unknown(_) if tries < TRIES && method != Method::POST => {
                    tokio::time::sleep(Duration::from_millis(250) * tries).await;
                }
                fault => return Err(fault),
            }
            tries += 1;
        }
    }

    async fn once(&self, method: Method, url: Url, body: Option<&Value>) -> reqwest::Result<Reply> {
        let is_github = self.address.dialect() == Dialect::GitHub;
        let mut request =
            self.http.request(method, url).timeout(TIME_LIMIT).bearer_auth(self.token.expose());
        request = request.header(USER_AGENT, concat!("trycore/", env!("CARGO_PKG_VERSION")));
        if is_github {
            request = request
                .header(ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", GITHUB_VERSION);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await;
        if is_github && body.is_some() {
            self.pace.pause_writes(WRITE_GAP);
        }
        let response = response?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Reply { status, headers, body: response.text().await? })
    }

    /// Notes any wait that the reply asks for. None if it is a success.
    fn judge(&self, reply: &Reply, tries: u32) -> Option<Fault> {
        let wait = pace::wait_asked(reply.status, &reply.headers, &reply.body, Timestamp::now());
        if let Some(wait) = wait {
            self.pace.pause(wait.max(Duration::from_secs(1)).saturating_mul(tries));
        }
        let why = || text::excerpt(&reply.complaint().replace(self.token.expose(), "TOKEN"));
        match reply.status.as_u16() {
            200..300 => None,
            403 | 429 if wait.is_some() => Some(Fault::Limited(self.pace.earliest(false))),
            status @ 300..500 => Some(Fault::Refused { status, why: why() }),
            status => Some(Fault::Unknown(format!("it answered {status}: {}", why()))),
        }
    }
}

impl Reply {
    fn read<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_str(&self.body).map_err(|error| {
            Fault::Unknown(format!(
                "its reply is not the expected JSON, at column {}; check [forge] api",
                error.column()
            ))
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn next_query(&self) -> Option<String> {
        let links = self.header(LINK.as_str())?.split('<').filter_map(|link| link.split_once('>'));
        let (next, _) =
            links.into_iter().find(|(_, relation)| relation.contains("rel=\"next\""))?;
        next.split_once('?').map(|(_, query)| query.to_owned())
    }

    /// Both forges put a summary in `message`. GitHub's particulars are in `errors`.
    fn complaint(&self) -> String {
        let Ok(body) = serde_json::from_str::<Value>(&self.body) else { return self.body.clone() };
        let errors = body["errors"].as_array().into_iter().flatten();
        let messages = [&body]
            .into_iter()
            .chain(errors)
            .filter_map(|part| part["message"].as_str().or(part.as_str()));
        text::join(messages, ": ")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Limited(until) => {
                write!(f, "the forge's rate limit lasts until {}", clock::to_seconds(*until))
            }
            Fault::Unknown(why) => write!(f, "the forge gave no usable answer: {why}"),
            Fault::Refused { status, why } => {
                let advice = match status {
                    300..=399 => {
                        ". The repository may have moved: correct the remote, or [forge] repo"
                    }
                    401 => ". Sign in again, or check [forge] token_command",
                    403 | 404 => ". Check [forge] api and repo, and that the token may write there",
                    _ => "",
                };
                write!(f, "the forge refused with {status}: {}{advice}", why.trim_end_matches('.'))
            }
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::new(fault)
    }
}
