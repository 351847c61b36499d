//! The engine, as a command reaches it through the daemon.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::json;
use trycore_base::git::Git;
use trycore_base::layout::Layout;
use trycore_base::process::Environment;
use trycore_daemon::api::{self, Asking, Cursor, Decision};
use trycore_daemon::client::{Client, Feed};
use trycore_proto::repo::Worktree;
use trycore_proto::route::Route;
use trycore_runs::run::Run;
use trycore_runs::run::event::Entry;
use trycore_runs::topology::{AllFigures, Edit, Roster};
use trycore_runs::view::{self, Listing};
use trycore_runs::{Act, Config, Error, Progress, Result};
use trycore_setup::run_settings;

use crate::cli::daemon::set_up_worktree;
use crate::cli::output;

pub struct Remote {
    client: Client,
    pub worktree: Worktree,
    pub env: Environment,
    /// Whether the command prints JSON.
    pub json: bool,
}

impl Remote {
    /// Starts the daemon if need be.
    pub async fn here(json: bool) -> Result<Remote> {
        let worktree = set_up_worktree()?;
        let client = Client::start(&worktree).await?;
        Ok(Remote { client, worktree, env: Environment::of_this_process(), json })
    }

    pub async fn ask<R, T, U>(&self, route: R, what: T) -> Result<U>
    where
        R: Route<Request = Asking<T>, Reply = Result<U>>,
        U: DeserializeOwned,
    {
        self.client.call(route, &Asking { env: self.env.clone(), what }).await?
    }

    pub fn settings(&self) -> Result<Config> {
        run_settings::read(&Layout::new(self.worktree.clone()))
    }

    pub async fn roster(&self) -> Result<Roster> {
        self.ask(api::GetRoster, ()).await
    }

    pub async fn figures(&self) -> Result<AllFigures> {
        self.ask(api::GetFigures, ()).await
    }

    /// Changes the topology, and says so.
    pub async fn edit(&self, edit: Edit, done: String) -> Result<()> {
        self.ask(api::EditTopology, edit).await?;
        output::report(self.json, &json!({ "done": done }), &done);
        Ok(())
    }

    pub async fn list(&self) -> Result<Vec<Listing>> {
        self.ask(api::ListRuns, ()).await
    }

    /// The id of the run that a person means.
    pub async fn id(&self, name: Option<&str>) -> Result<String> {
        view::choose(&self.list().await?, name).map(str::to_owned)
    }

    pub async fn history(&self, id: &str) -> Result<(Run, Vec<Entry>)> {
        let log: Vec<Entry> =
            self.ask(api::ReadLog, Cursor { run: id.to_owned(), after: 0 }).await?;
        Ok((fold(&log)?, log))
    }

    pub async fn run(&self, name: Option<&str>) -> Result<Run> {
        self.history(&self.id(name).await?).await.map(|(run, _)| run)
    }

    /// Records a decision in this person's name. Returns the run as it then is, and what is new.
    pub async fn act(&self, name: Option<&str>, act: Act) -> Result<(Run, Vec<Entry>)> {
        let before = self.run(name).await?;
        let decision = Decision { run: before.id().to_owned(), act, by: person().await };
        self.ask(api::DecideRun, decision).await?;
        let (run, mut log) = self.history(before.id()).await?;
        log.retain(|entry| entry.seq > before.seq);
        Ok((run, log))
    }

    pub async fn follow(&self, run: &Run) -> Result<Feed<Result<Progress>>> {
        let what = Cursor { run: run.id().to_owned(), after: run.seq };
        let asking = Asking { env: self.env.clone(), what };
        Ok(self.client.follow(api::FollowRun, &asking).await?)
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
