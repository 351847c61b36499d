//! The client of the admin API, for the embedded hub or a served one.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use trycore_base::error::{Error, Result};
use trycore_base::layout::{self, Layout};
use trycore_base::{http, text};
use trycore_hub::DEFAULT_PROJECT;
use trycore_worker::credentials::Credentials;

use crate::cli::{daemon, output};

pub const TOKEN_VARIABLE: &str = "TRYCORE_ADMIN_TOKEN";
/// Long enough to import a large graph.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every hub command")]
pub struct Target {
    /// A served hub, with an admin's token in TRYCORE_ADMIN_TOKEN [default: this repository's own]
    #[arg(long, global = true, env = "TRYCORE_HUB_URL")]
    url: Option<String>,
    /// The project to act on
    #[arg(long, global = true, env = "TRYCORE_PROJECT", default_value = DEFAULT_PROJECT)]
    project: String,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Admin {
    client: Client,
    base: Url,
    token: Option<String>,
    json: bool,
}

impl Admin {
    pub async fn reach(target: Target) -> Result<Admin> {
        let (client, root, token) = match target.url.filter(|url| !url.is_empty()) {
            Some(url) => {
                let (client, token) = (http::client(&url)?, token_from_env().ok_or_else(no_token)?);
                http::plaintext_warning(&url).into_iter().for_each(output::warn);
                (client, url, Some(token))
            }
            None => daemon::embedded_hub().await.map(|(client, root)| (client, root, None))?,
        };
        Ok(Admin { client, base: base_url(&root, &target.project)?, token, json: target.json })
    }

    /// Whether this is the hub, and the project, that the clone's agents work for.
    pub fn is_hub_of(&self, clone: &Layout) -> bool {
        if self.token.is_none() {
            return self.base.query_pairs().any(|(_, project)| project == DEFAULT_PROJECT);
        }
        let its_own = |file: PathBuf| {
            let Credentials { url, project_id, .. } = Credentials::load(&file).ok()??;
            base_url(&url, &project_id?).ok()
        };
        clone.first_existing(layout::CREDENTIALS).and_then(its_own).as_ref() == Some(&self.base)
    }

    /// Each segment of `path` is escaped, so it may be a user's text.
    pub fn request(&self, method: Method, path: &[&str]) -> Call {
        // A URL cannot carry these, so the request would reach another route.
        if let Some(name) = path.iter().find(|name| matches!(**name, "" | "." | "..")) {
            return Call(Err(Error::new(format!("{name:?} is not a name that a hub can have"))));
        }
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path);
        }
        let request = self.client.request(method, url).timeout(PATIENCE);
        Call(Ok(self.token.iter().fold(request, RequestBuilder::bearer_auth)))
    }

    pub fn get(&self, path: &[&str]) -> Call {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &[&str]) -> Call {
        self.request(Method::POST, path)
    }

    /// Prints `value` as JSON if that was asked for, and otherwise has `describe` print it.
    pub fn report<T: Serialize + ?Sized>(
        &self,
        value: &T,
        describe: impl FnOnce(&T),
    ) -> Result<()> {
        if self.json {
            output::json(&value)
        } else {
            describe(value)
        }
        Ok(())
    }

    /// Prints a list: as a JSON array, as a table, or as "No `name`."
    pub fn report_list<T: Serialize>(
        &self,
        name: &str,
        items: &[T],
        describe: impl FnOnce(&[T]),
    ) -> Result<()> {
        self.report(items, |items| match items {
            [] => output::print(format!("No {name}.")),
            _ => describe(items),
        })
    }
}

/// A request that is not yet sent.
pub struct Call(Result<RequestBuilder>);

impl Call {
    pub fn body(self, body: &impl Serialize) -> Call {
        self.with(|request| request.json(body))
    }

    pub fn query(self, query: &impl Serialize) -> Call {
        self.with(|request| request.query(query))
    }

    pub fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Call {
        Call(self.0.map(change))
    }

    pub async fn send<T: DeserializeOwned>(self) -> Result<T> {
        let body = self.open().await?.bytes().await.map_err(unreachable)?;
        serde_json::from_slice(&body)
            .map_err(|error| not_our_hub(format!("the reply is not a hub's: {error}")))
    }

    /// The response, if it is a success, with its body still to read.
    pub async fn open(self) -> Result<Response> {
        let response = self.0?.send().await.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.text().await.map_err(unreachable)?;
        let problem: Value = serde_json::from_str(&body).unwrap_or_default();
        Err(match (problem["message"].as_str().map(Error::new), status) {
            (Some(error), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                error.hint(format!("{TOKEN_VARIABLE} must hold an admin's token."))
            }
            (Some(error), StatusCode::NOT_FOUND) => error.hint(
                "Check the name and its case: `trycore hub board` shows the epics, and `list` \
                 under a command shows the rest.",
            ),
            (error, StatusCode::PAYLOAD_TOO_LARGE) => error
                .unwrap_or_else(|| Error::new("a proxy before the hub refused so large a request"))
                .hint("A request can be many times as long as its file. Send it in parts."),
            (Some(error), _) => error,
            (None, _) => not_our_hub(
                format!("the hub answered {status} {}", text::excerpt(&body)).trim_end(),
            ),
        })
    }
}

/// `root` may be the address of either API.
fn base_url(root: &str, project: &str) -> Result<Url> {
    let root = root
        .trim_end_matches('/')
        .trim_end_matches("/api/orchestrator")
        .trim_end_matches("/api/admin");
    let mut base = http::parse_url(&format!("{root}/api/admin"))?;
    base.query_pairs_mut().append_pair("project", project);
    Ok(base)
}

pub fn token_from_env() -> Option<String> {
    let token = std::env::var(TOKEN_VARIABLE).ok()?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn no_token() -> Error {
    Error::new("a served hub needs an admin's token").hint(format!("Set {TOKEN_VARIABLE}."))
}

fn not_our_hub(message: impl std::fmt::Display) -> Error {
    Error::new(message).hint("Check that --url is the address that `trycore hub serve` printed.")
}

pub fn unreachable(error: reqwest::Error) -> Error {
    let origin = error.url().map(|url| url.origin().ascii_serialization());
    let served_at = origin.filter(|origin| origin != http::LOCAL_BASE);
    let place = served_at.map(|origin| format!(" at {origin}")).unwrap_or_default();
    let cause = Error::with_causes(&error.without_url());
    Error::new(format!("the hub{place} did not answer: {cause}")).hint("Check that it is running.")
}
