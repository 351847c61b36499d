//! How commands reach the daemon.

use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use trycore_base::error::{Error, Result};
use trycore_base::http;
use trycore_proto::local::{self, CALLER_HEADER, VERSION_HEADER};
use trycore_proto::repo::Worktree;

use crate::daemon::launch::Launcher;
use crate::daemon::lock;
use crate::setup;

const START_PATIENCE: Duration = Duration::from_secs(15);

/// The worktree that holds the current folder.
pub fn current_worktree() -> Result<Worktree> {
    Worktree::discover(Path::new(".")).ok_or_else(|| {
        Error::new("this folder is not in a git repository").hint("Go to one, or run `git init`.")
    })
}

/// As [`current_worktree`], in a clone that is set up.
pub fn set_up_worktree() -> Result<Worktree> {
    Some(current_worktree()?).filter(Worktree::is_set_up).ok_or_else(setup::not_set_up)
}

/// The embedded hub, as a client and a base URL. It has every act that agents have queued.
pub async fn embedded_hub() -> Result<(reqwest::Client, String)> {
    let client = Client::here().await?;
    client.post::<()>("/v1/hub/prepare", &()).await?;
    Ok((client.http, http::LOCAL_BASE.to_owned()))
}

/// A connection to the daemon, on behalf of one worktree.
pub struct Client {
    launcher: Launcher,
    http: reqwest::Client,
}

impl Client {
    /// The daemon of the current folder's repository, started if need be.
    pub async fn here() -> Result<Client> {
        Client::start(&set_up_worktree()?).await
    }

    pub async fn start(worktree: &Worktree) -> Result<Client> {
        let client = Client::new(worktree)?;
        let ensure =
            move || client.launcher.ensure(Instant::now() + START_PATIENCE).map(|()| client);
        tokio::task::spawn_blocking(ensure).await.map_err(Error::new)?
    }

    /// The daemon, if one is running.
    pub fn running(worktree: &Worktree) -> Option<Client> {
        lock::is_held(&worktree.state_dir()).then(|| Client::new(worktree).ok())?
    }

    fn new(worktree: &Worktree) -> Result<Client> {
        let launcher = Launcher::new(worktree);
        let caller = serde_json::to_vec(launcher.caller()).map_err(Error::new)?;
        let mut headers = HeaderMap::new();
        headers.insert(CALLER_HEADER, HeaderValue::from_bytes(&caller).map_err(Error::new)?);
        headers.insert(VERSION_HEADER, HeaderValue::from_static(local::version()));
        let http =
            http::build(http::local(&launcher.endpoint().address()).default_headers(headers))?;
        Ok(Client { launcher, http })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let response = send(self.http.get(format!("{}{path}", http::LOCAL_BASE))).await?;
        response.json().await.map_err(lost)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.open(path, body).await?.json().await.map_err(lost)
    }

    /// Posts, and returns a response whose body may still be streaming.
    pub async fn open(&self, path: &str, body: &impl Serialize) -> Result<Response> {
        send(self.http.post(format!("{}{path}", http::LOCAL_BASE)).json(body)).await
    }

    /// Registers with the hub, refreshes, syncs and adopts old outbox files. Returns warnings.
    pub async fn connect(&self) -> Result<Vec<String>> {
        self.post("/v1/connect", &()).await
    }

    /// Turns every worktree's undelivered events into the harness's outbox files, and counts them.
    /// The daemon then exits, since it would adopt them again.
    pub async fn hand_back(&self) -> Result<usize> {
        self.post("/v1/outbox/hand-back", &()).await
    }

    pub async fn stop(self) -> Result<()> {
        let stop = move || self.launcher.stop().map(drop);
        tokio::task::spawn_blocking(stop).await.map_err(Error::new)?
    }
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(lost)?;
    if response.status().is_success() {
        return Ok(response);
    }
    Err(Error::new(response.text().await.map_err(lost)?))
}

fn lost(error: reqwest::Error) -> Error {
    let cause = Error::with_causes(&error.without_url());
    Error::new(format!("the daemon did not answer: {cause}")).hint("See `trycore logs`.")
}
