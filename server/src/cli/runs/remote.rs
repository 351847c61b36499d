//! The engine, as a command reaches it through the daemon.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use trycore_base::git::Git;
use trycore_base::layout::Layout;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;
use trycore_runs::run::Run;
use trycore_runs::run::event::Entry;
use trycore_runs::topology::{AllFigures, Edit, Roster};
use trycore_runs::view::{self, Listing};
use trycore_runs::{Act, Config, Error, Progress, Result};

use crate::cli::daemon::{Client, set_up_worktree};
use crate::cli::output;
use crate::runs::api::{Asking, Cursor, Decision};
use crate::runs::settings;

pub struct Remote {
    client: Client,
    pub worktree: Worktree,
    pub env: Environment,
    /// Whether the command prints JSON.
    pub json: bool,
}

/// The progress of an execution, as the daemon streams it.
pub struct Feed {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Remote {
    /// Starts the daemon if need be.
    pub async fn here(json: bool) -> Result<Remote> {
        let worktree = set_up_worktree()?;
        let client = Client::start(&worktree).await?;
        Ok(Remote { client, worktree, env: Environment::of_this_process(), json })
    }

    pub async fn ask<T: DeserializeOwned>(&self, route: &str, what: impl Serialize) -> Result<T> {
        let asking = Asking { env: self.env.clone(), what };
        self.client.post(&format!("/v1/runs/{route}"), &asking).await?
    }

    pub fn settings(&self) -> Result<Config> {
        settings::read(&Layout::new(self.worktree.clone()))
    }

    pub async fn roster(&self) -> Result<Roster> {
        self.ask("roster", ()).await
    }

    pub async fn figures(&self) -> Result<AllFigures> {
        self.ask("figures", ()).await
    }

    /// Changes the topology, and says so.
    pub async fn edit(&self, edit: Edit, done: String) -> Result<()> {
        self.ask::<()>("edit", edit).await?;
        output::report(self.json, &json!({ "done": done }), &done);
        Ok(())
    }

    pub async fn list(&self) -> Result<Vec<Listing>> {
        self.ask("list", ()).await
    }

    /// The id of the run that a person means.
    pub async fn id(&self, name: Option<&str>) -> Result<String> {
        view::choose(&self.list().await?, name).map(str::to_owned)
    }

    pub async fn history(&self, id: &str) -> Result<(Run, Vec<Entry>)> {
        let log: Vec<Entry> = self.ask("log", Cursor { run: id.to_owned(), after: 0 }).await?;
        Ok((fold(&log)?, log))
    }

    pub async fn run(&self, name: Option<&str>) -> Result<Run> {
        self.history(&self.id(name).await?).await.map(|(run, _)| run)
    }

    /// Records a decision in this person's name. Returns the run as it then is, and what is new.
    pub async fn act(&self, name: Option<&str>, act: Act) -> Result<(Run, Vec<Entry>)> {
        let before = self.run(name).await?;
        let decision = Decision { run: before.id().to_owned(), act, by: person().await };
        self.ask::<()>("act", decision).await?;
        let (run, mut log) = self.history(before.id()).await?;
        log.retain(|entry| entry.seq > before.seq);
        Ok((run, log))
    }

    pub async fn follow(&self, run: &Run) -> Result<Feed> {
        let what = Cursor { run: run.id().to_owned(), after: run.seq };
        let asking = Asking { env: self.env.clone(), what };
        Ok(Feed {
            response: self.client.open("/v1/runs/follow", &asking).await?,
            unread: Vec::new(),
        })
    }
}

impl Feed {
    /// None when the stream has ended or broken. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Progress>> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                let garbled = |error| Err(Error::System(format!("the daemon's reply: {error}")));
                return Some(serde_json::from_slice(&line).unwrap_or_else(garbled));
            }
            self.unread.extend(self.response.chunk().await.ok()??);
        }
    }
}

pub fn fold(log: &[Entry]) -> Result<Run> {
    Run::from_log(log).ok_or_else(|| Error::System("the run's log has no beginning".to_owned()))
}

/// The name under which git would record this person's commits.
pub async fn person() -> String {
    let name = Git::here(Path::new(".")).text(&["config", "user.name"]).await;
    name.ok().filter(|name| !name.is_empty()).unwrap_or_else(|| "a person".to_owned())
}
