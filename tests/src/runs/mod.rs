//! A small project with a team of fake agents, for whatever needs a run.
//!
//! ```no_run
//! use trycore_tests::agent_clis::fake::Fake;
//! use trycore_tests::runs::{Project, script};
//!
//! let project = Project::new();
//! project.script(Fake::new().when(&script::job("what"), script::what_asking()));
//! let id = project.staged("");
//! project.trycore("run auto").exits(4).says("Q1");
//! ```

pub mod script;

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent_clis::fake::{Fake, Prompt, Prompts};
use crate::sandbox::{Sandbox, wait_until};

pub const CONFIG: &str = ".trycore/config.toml";
/// For `--gates`: no stage waits for a person.
pub const ALL_AUTO: &str = "--gates what:auto,plan:auto,build:auto";
const TEST: &str = "if grep -r BROKEN src; then echo 'a file is broken'; exit 1; fi\n";

/// Its `test` fails if a file in `src` says BROKEN. In the team `shop`, `alpha/dev` leads the
/// domain `api` and `beta/dev` leads `web`, and `alpha/chief` orchestrates.
pub struct Project(Sandbox);

impl Project {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Project {
        Project::within(Sandbox::initialised())
    }

    /// `sandbox` is set up already.
    pub fn within(sandbox: Sandbox) -> Project {
        let project = Project(sandbox);
        project.write("src/lib.txt", "one\ntwo\n");
        project.write("test.sh", TEST);
        project.configure("");
        for cli in ["alpha", "beta"] {
            script::diligent(Fake::new()).add_to(&project, cli);
        }
        let domain = |name, lead| json!({ "name": name, "lead": lead });
        let domains = [domain("api", "alpha/dev"), domain("web", "beta/dev")];
        let topology = json!({
            "agents": { "alpha/chief": {}, "alpha/dev": {}, "beta/dev": {} },
            "teams": { "shop": { "orchestrator": "alpha/chief", "domains": domains } },
        });
        project.command("team import -").stdin(topology.to_string()).run().success();
        project
    }

    /// Commits settings that go on from `test` in `[commands]` with `more`.
    pub fn configure(&self, more: &str) {
        self.write(CONFIG, format!("[commands]\ntest = 'sh test.sh'\n{more}\n"));
        self.commit_all("Set the project up");
    }

    /// Has both CLIs follow `rules`, and do every other job well.
    pub fn script(&self, rules: Fake) {
        self.script_of("alpha", rules.clone());
        self.script_of("beta", rules);
    }

    pub fn script_of(&self, cli: &str, rules: Fake) {
        script::diligent(rules).save(&self.scratch(&format!("{cli}.json")));
    }

    /// A path outside the repository.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.top().join(name)
    }

    /// The prompts that either CLI has had for `job`, alpha's first.
    pub fn prompts(&self, job: &str) -> Vec<Prompt> {
        let all = ["alpha", "beta"].map(|cli| Prompts::beside(&self.scratch(cli)).all());
        all.concat()
            .into_iter()
            .filter(|prompt| prompt.text.starts_with(&script::job(job)))
            .collect()
    }

    /// Waits until a CLI has begun `job`, and returns its prompt.
    #[track_caller]
    pub fn await_job(&self, job: &str) -> Prompt {
        wait_until(&format!("the job {job}"), || !self.prompts(job).is_empty());
        self.prompts(job).remove(0)
    }

    /// Creates a run of four stages for the team, and returns its id.
    #[track_caller]
    pub fn staged(&self, options: &str) -> String {
        id_of(&self.json(format!("run new cart --goal 'Add a cart' --team shop {options}")))
    }

    /// Creates a run with a task for each domain, and returns its id.
    #[track_caller]
    pub fn by_domain(&self, options: &str) -> String {
        id_of(&self.json(format!("orchestrate shop 'Add a cart' {options}")))
    }
}

impl Sandbox {
    /// `run status --json` of the run that is meant when none is named.
    #[track_caller]
    pub fn run(&self) -> Value {
        self.json("run status")
    }

    /// Each of its tasks, as `KEY STATUS`.
    #[track_caller]
    pub fn tasks(&self) -> Vec<String> {
        let line = |task: &Value| {
            format!(
                "{} {}",
                id_of(task).split_once('.').unwrap().1,
                task["status"].as_str().unwrap()
            )
        };
        self.run()["tasks"].as_array().unwrap().iter().map(line).collect()
    }

    /// The details of its events called `name`.
    #[track_caller]
    pub fn events(&self, name: &str) -> Vec<Value> {
        let Value::Array(log) = self.json("replay") else { panic!("the log is no list") };
        let named = log.into_iter().filter(|entry| entry["event"] == name);
        named.map(|mut entry| entry["detail"].take()).collect()
    }

    /// The run need not exist yet.
    #[track_caller]
    pub fn await_event(&self, name: &str) {
        wait_until(name, || {
            self.trycore("replay").code == Some(0) && !self.events(name).is_empty()
        });
    }

    /// Its branch.
    #[track_caller]
    pub fn branch(&self) -> String {
        self.run()["branch"].as_str().unwrap().to_owned()
    }
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

fn id_of(item: &Value) -> String {
    item["id"].as_str().unwrap().to_owned()
}
