//! The real agent CLIs, pointed at a scripted model.
//!
//! ```no_run
//! use trycore_tests::agent_clis::Cli;
//! use trycore_tests::models::{Model, Step};
//!
//! let Some(claude) = Cli::Claude.find() else { return };
//! let model = Model::scripted([Step::text("Done.")]);
//! let home = tempfile::tempdir().unwrap();
//! let output = claude.command(home.path(), &model).args(["-p", "go"]).output().unwrap();
//! ```

pub mod fake;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::json;

use crate::models::Model;
use crate::sandbox::{Sandbox, program};

pub type Variables = Vec<(String, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Claude,
    Codex,
    OpenCode,
    Gemini,
}

impl Cli {
    pub fn program(self) -> &'static str {
        match self {
            Cli::Claude => "claude",
            Cli::Codex => "codex",
            Cli::OpenCode => "opencode",
            Cli::Gemini => "gemini",
        }
    }

    /// Its id in `trycore fleet`.
    pub fn id(self) -> &'static str {
        match self {
            Cli::Claude => "claude-code",
            Cli::Codex => "codex-cli",
            Cli::OpenCode => "opencode",
            Cli::Gemini => "gemini",
        }
    }

    /// None if it is not on `PATH`, and the test should return: see [`program`].
    pub fn find(self) -> Option<Installed> {
        program(self.program()).map(|path| Installed { cli: self, path })
    }

    /// What a profile's `--base-url` must be for this CLI to reach `model`.
    pub fn base_url(self, model: &Model) -> String {
        match self {
            Cli::Claude | Cli::Gemini => model.url(),
            Cli::Codex | Cli::OpenCode => model.openai_url(),
        }
    }

    /// The variables that keep it from the network, for a test whose profile names the model.
    pub fn offline(self) -> Variables {
        variables(match self {
            Cli::Claude => &[
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("CLAUDE_CODE_MAX_RETRIES", "0"),
            ],
            Cli::Codex => &[],
            Cli::OpenCode => {
                &[
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    // At each start it would install its plugin library.
                    ("npm_config_offline", "true"),
                ]
            }
            Cli::Gemini => &[("GEMINI_CLI_TRUST_WORKSPACE", "true")],
        })
    }

    /// Writes its configuration under `home`, and returns the variables that, with that `HOME`,
    /// make it use `model`. Several CLIs can share one home and one environment.
    ///
    /// OpenCode gets the models `scripted/m1` (its default) and `scripted/m2`, at $0.015 a reply.
    pub fn point_at(self, model: &Model, home: &Path) -> Variables {
        let url = self.base_url(model);
        let own = match self {
            Cli::Claude => {
                variables(&[("ANTHROPIC_API_KEY", "dummy"), ("ANTHROPIC_BASE_URL", &url)])
            }
            Cli::Codex => {
                write(&home.join(".codex/config.toml"), &codex_config(&url));
                variables(&[("SCRIPTED_KEY", "dummy")])
            }
            Cli::OpenCode => variables(&[("OPENCODE_CONFIG_CONTENT", &opencode_config(&url))]),
            Cli::Gemini => {
                write(&home.join(".gemini/settings.json"), &gemini_settings());
                variables(&[("GEMINI_API_KEY", "dummy"), ("GOOGLE_GEMINI_BASE_URL", &url)])
            }
        };
        [self.offline(), own].concat()
    }
}

impl Sandbox {
    /// Points `cli` at `model` for every later command.
    pub fn with_cli(self, cli: Cli, model: &Model) -> Sandbox {
        let variables = cli.point_at(model, &self.home());
        variables.iter().fold(self, |sandbox, (name, value)| sandbox.with_env(name, value))
    }
}

pub struct Installed {
    pub cli: Cli,
    pub path: PathBuf,
}

impl Installed {
    /// The CLI with a cleared environment but for our `PATH`, living in `home`, with no stdin.
    pub fn command(&self, home: &Path, model: &Model) -> Command {
        let temporary = home.join("tmp");
        fs::create_dir_all(&temporary).unwrap();
        let mut command = Command::new(&self.path);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", home);
        command.env("TMPDIR", &temporary).env("CLAUDE_CODE_TMPDIR", &temporary);
        command.envs(self.cli.point_at(model, home)).current_dir(home).stdin(Stdio::null());
        command
    }
}

fn codex_config(url: &str) -> String {
    format!(
        r#"model = "scripted"
model_provider = "scripted"
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
"#
    )
}

fn opencode_config(url: &str) -> String {
    let model = json!({
        "cost": { "input": 10, "output": 50 },
        "limit": { "context": 100_000, "output": 4000 },
    });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": url, "apiKey": "dummy" },
        "models": { "m1": model, "m2": model },
    });
    let config = json!({
        "model": "scripted/m1",
        "enabled_providers": ["scripted"],
        "provider": { "scripted": provider },
    });
    config.to_string()
}

fn gemini_settings() -> String {
    let settings = json!({
        "model": { "name": "scripted" },
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "privacy": { "usageStatisticsEnabled": false },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
    });
    settings.to_string()
}

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
