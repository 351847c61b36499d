//! A team's hub: `trycore hub serve` on loopback.

use serde_json::Value;

use super::{Args, Output, Repo, Running};

const ADMIN_TOKEN: &str = "admin-token-for-tests-0123456789abcdef";
const AGENT_PREFIX: &str = "/api/orchestrator";

/// It is killed when dropped.
pub struct ServedHub {
    outside: Repo,
    database: String,
    address: String,
    process: Option<Running>,
}

impl ServedHub {
    /// `outside` is a folder that is no repository.
    pub(super) fn start(outside: Repo, database: &str) -> ServedHub {
        let mut hub = ServedHub {
            outside: outside.env("TRYCORE_ADMIN_TOKEN", ADMIN_TOKEN),
            database: database.to_owned(),
            address: "127.0.0.1:0".to_owned(),
            process: None,
        };
        hub.restart();
        hub
    }

    /// Kills the hub without warning.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Serves the same database at the same address again.
    pub fn restart(&mut self) {
        self.kill();
        let args = ["hub", "serve", "--listen", &self.address, "--database", &self.database];
        let mut process = self.outside.command(args).spawn();
        let line = process.first_line();
        let (_, rest) = line.split_once("http://").expect("a URL on the hub's first line");
        self.address = rest.split(['/', ' ']).next().unwrap().to_owned();
        self.process = Some(process);
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("a running hub").pid()
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// What `init --runtime-url` takes.
    pub fn agent_url(&self) -> String {
        format!("{}{AGENT_PREFIX}", self.url())
    }

    pub fn admin_token(&self) -> &'static str {
        ADMIN_TOKEN
    }

    /// Runs `trycore hub ARGS` on this hub, as its administrator.
    #[track_caller]
    pub fn admin(&self, args: impl Args) -> Output {
        self.outside.command("hub").args(args).args(["--url", &self.url()]).run()
    }

    /// Runs `trycore hub ARGS --json`, which must succeed.
    #[track_caller]
    pub fn json(&self, args: impl Args) -> Value {
        self.admin([args.words(), vec!["--json".to_owned()]].concat()).success().json()
    }

    /// The token of a new agent.
    #[track_caller]
    pub fn token(&self) -> String {
        self.admin("token create").success().stdout.trim().to_owned()
    }

    /// Sets `repo` up as a new agent of this hub.
    #[track_caller]
    pub fn enrol(&self, repo: &Repo) -> Output {
        repo.init_with_hub(&self.agent_url(), &self.token())
    }
}
