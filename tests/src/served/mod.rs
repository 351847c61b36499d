//! A served hub on either store, and callers that speak its HTTP APIs with no daemon between.

mod agent;
mod caller;
#[cfg(unix)]
mod cluster;

use std::ops::Deref;

use serde_json::{Value, json};

pub use self::agent::{Agent, event, finishing_events};
pub use self::caller::{Caller, Reply};
#[cfg(unix)]
pub use self::cluster::{Cluster, Pooler};
use crate::sandbox::{Sandbox, ServedHub};

/// A database that nothing has used yet.
pub enum Store {
    Sqlite,
    /// The URL of an empty database.
    Postgres(String),
}

impl Store {
    /// A database in the cluster that this process's tests share. None if the test is skipped.
    pub fn postgres() -> Option<Store> {
        #[cfg(unix)]
        return Cluster::shared().map(|cluster| Store::Postgres(cluster.create_database()));
        #[cfg(not(unix))]
        {
            crate::sandbox::skip("throwaway PostgreSQL clusters are made only on Unix");
            None
        }
    }
}

/// A running hub with a repository beside it. It dereferences to the hub.
pub struct Team {
    pub hub: ServedHub,
    pub repo: Sandbox,
    /// What `--database` was given.
    pub database: String,
}

impl Team {
    pub fn on(store: Store) -> Team {
        Team::in_sandbox(store, Sandbox::new())
    }

    /// A hub that is configured by one variable, such as `TRYCORE_LEASE_TTL_S`.
    pub fn with_env(store: Store, name: &str, value: &str) -> Team {
        Team::in_sandbox(store, Sandbox::new().with_env(name, value))
    }

    pub fn in_sandbox(store: Store, repo: Sandbox) -> Team {
        let database = match store {
            Store::Sqlite => repo.top().join("hub.db").to_str().unwrap().to_owned(),
            Store::Postgres(url) => url,
        };
        Team { hub: repo.serve_hub_on(&database), repo, database }
    }

    /// Another hub on the same database.
    pub fn replica(&self) -> ServedHub {
        self.repo.serve_hub_on(&self.database)
    }

    /// The admin API.
    pub fn api(&self) -> Caller {
        Caller::new(format!("{}/api/admin", self.url()), self.admin_token())
    }

    /// The default project's console.
    pub fn console(&self) -> Caller {
        Caller::new(format!("{}/console/projects/default", self.url()), self.admin_token())
    }

    /// A new agent of the default project.
    #[track_caller]
    pub fn agent(&self, name: &str) -> Agent {
        self.agent_of("default", name)
    }

    #[track_caller]
    pub fn agent_of(&self, project: &str, name: &str) -> Agent {
        let path = format!("/tokens?project={project}");
        let minted = self.api().post(&path, json!({ "name": name })).ok();
        Agent::new(&self.hub, minted["token"].as_str().unwrap())
    }

    /// Adds epics that have nothing but a code and a title.
    #[track_caller]
    pub fn add_epics(&self, codes: impl IntoIterator<Item: AsRef<str>>) {
        let epic = |code: &str| json!({ "code": code, "title": "Pay by card" });
        let epics: Vec<_> = codes.into_iter().map(|code| epic(code.as_ref())).collect();
        self.api().post("/import", json!({ "epics": epics })).ok();
    }

    #[track_caller]
    pub fn epic(&self, code: &str) -> Value {
        self.api().get(&format!("/epics/{code}")).ok()
    }

    /// The whole log, with the hub's own acts.
    #[track_caller]
    pub fn log(&self) -> Vec<Value> {
        self.json("events --all").as_array().unwrap().clone()
    }
}

impl Deref for Team {
    type Target = ServedHub;

    fn deref(&self) -> &ServedHub {
        &self.hub
    }
}
