//! The typed client through which commands call the daemon.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use serde::de::DeserializeOwned;
use trycore_base::error::{Error, Result};
use trycore_base::http;
use trycore_proto::local::{self, CALLER_HEADER, VERSION_HEADER};
use trycore_proto::repo::Worktree;
use trycore_proto::route::{Lines, Nothing, Route};

use crate::launch::Launcher;
use crate::{api, lock};

const START_PATIENCE: Duration = Duration::from_secs(15);

/// A connection to the daemon, on behalf of one worktree.
pub struct Client {
    launcher: Launcher,
    http: reqwest::Client,
}

/// A reply that the daemon is still streaming.
pub struct Feed<T> {
    response: Response,
    unread: Vec<u8>,
    item: PhantomData<T>,
}

impl Client {
    /// The daemon of the worktree's repository, started if need be.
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

    pub async fn call<R>(&self, route: R, request: &R::Request) -> Result<R::Reply>
    where
        R: Route<Reply: DeserializeOwned>,
    {
        self.call_on(route, "", request).await
    }

    /// For a route that takes nothing.
    pub async fn get<R>(&self, route: R) -> Result<R::Reply>
    where
        R: Route<Request = Nothing, Reply: DeserializeOwned>,
    {
        self.call(route, &Nothing).await
    }

    /// For a route whose path has an `{id}`.
    pub async fn call_on<R>(&self, _: R, id: &str, request: &R::Request) -> Result<R::Reply>
    where
        R: Route<Reply: DeserializeOwned>,
    {
        self.send::<R>(id, request).await?.json().await.map_err(lost)
    }

    pub async fn follow<R, T>(&self, _: R, request: &R::Request) -> Result<Feed<T>>
    where
        R: Route<Reply = Lines<T>>,
    {
        let response = self.send::<R>("", request).await?;
        Ok(Feed { response, unread: Vec::new(), item: PhantomData })
    }

    /// The embedded hub, as a client and a base URL. It has every act that agents have queued.
    pub async fn into_embedded_hub(self) -> Result<(reqwest::Client, String)> {
        self.get(api::PrepareHub).await?;
        Ok((self.http, http::LOCAL_BASE.to_owned()))
    }

    pub async fn stop(self) -> Result<()> {
        let stop = move || self.launcher.stop().map(drop);
        tokio::task::spawn_blocking(stop).await.map_err(Error::new)?
    }

    async fn send<R: Route>(&self, id: &str, request: &R::Request) -> Result<Response> {
        let method: Method = R::METHOD.parse().map_err(Error::new)?;
        let url = format!("{}{}", http::LOCAL_BASE, R::PATH.replace("{id}", id));
        let response = self.http.request(method, url).json(request).send().await.map_err(lost)?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(Error::new(response.text().await.map_err(lost)?))
    }
}

impl<T: DeserializeOwned> Feed<T> {
    /// None when the stream has ended or broken. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<T>> {
        let mut searched = 0;
        loop {
            if let Some(end) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=searched + end).collect();
                let garbled = |error| Error::new(format!("the daemon's reply: {error}"));
                return Some(serde_json::from_slice(&line).map_err(garbled));
            }
            searched = self.unread.len();
            self.unread.extend(self.response.chunk().await.ok()??);
        }
    }
}

fn lost(error: reqwest::Error) -> Error {
    let cause = Error::with_causes(&error.without_url());
    Error::new(format!("the daemon did not answer: {cause}")).hint("See `trycore logs`.")
}
