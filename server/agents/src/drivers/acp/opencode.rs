//! OpenCode's configuration. Left alone, it asks about nothing.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use trycore_base::process::{Environment, Secret};
use trycore_proto::repo::Worktree;
use uuid::Uuid;

use super::plugin;
use crate::drivers::{KEY_VARIABLE, Launch, owned};
use crate::error::Fault;
use crate::{ErrorClass, SessionSpec};

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// The provider that we define for a profile's base URL.
const PROVIDER: &str = "trycore";
const ASKED: [&str; 5] = ["edit", "bash", "webfetch", "websearch", "external_directory"];

pub struct Configured {
    pub config: Value,
    /// Its name for the wanted model.
    pub model: Option<String>,
    pub plugin: Option<TempDir>,
}

pub fn configure(spec: &SessionSpec, launch: &mut Launch) -> Result<Configured, Fault> {
    let mut config = questions();
    // Turning the repository's configuration off takes its instructions along.
    config["instructions"] = json!(instructions(&spec.folder));
    merge(&mut config, persons_config(&spec.environment)?);
    // An agent's own block, from any of the person's files, would beat the general one.
    let mut pinned = json!({ "agent": { "build": { "permission": config["permission"] } } });
    merge(&mut pinned, config);
    let mut config = pinned;
    let model = add_profile(spec, &mut config)?;
    if let Some(shell) = &spec.shell {
        config["shell"] = json!(shell.to_string_lossy());
    }
    // The plugin speaks the language of Unix shells.
    let plugin = cfg!(unix).then(|| plugin::install(spec, &mut config, launch)).transpose()?;
    launch.variable(CONFIG_VARIABLE, Some(&config.to_string()));
    // A repository's `opencode.json` could switch the questions off.
    launch.variable("OPENCODE_DISABLE_PROJECT_CONFIG", Some("1"));
    // It also listens on loopback, where any user of the machine could have it run commands.
    launch.variable("OPENCODE_SERVER_PASSWORD", Some(&Uuid::new_v4().to_string()));
    launch.variable(KEY_VARIABLE, spec.key.as_ref().map(Secret::expose));
    Ok(Configured { config, model, plugin })
}

/// As OpenCode finds them: every file of the first name that is in use, up to the worktree's top.
fn instructions(folder: &Path) -> Vec<String> {
    let top = Worktree::discover(folder).map_or(folder.to_owned(), |worktree| worktree.root);
    let folders =
        || folder.ancestors().take_while(|above| *above == folder || above.starts_with(&top));
    let found = |name| -> Vec<String> {
        let files = folders().map(|above| above.join(name)).filter(|file| file.is_file());
        files.map(|file| file.display().to_string()).collect()
    };
    ["AGENTS.md", "CLAUDE.md"].into_iter().map(found).find(|f| !f.is_empty()).unwrap_or_default()
}

/// A subagent's question never reaches an ACP client, and the turn would hang on it. So the
/// built-in subagents may only read, and others do not start.
fn questions() -> Value {
    let all = |ruling: &str| Value::from_iter(ASKED.map(|tool| (tool, ruling)));
    let (mut asking, mut reading) = (all("ask"), all("deny"));
    asking["task"] = json!({ "*": "deny", "general": "ask", "explore": "ask" });
    reading["doom_loop"] = json!("deny");
    reading["read"] = json!({ "*.env": "deny", "*.env.*": "deny" });
    json!({
        "permission": asking,
        "agent": { "general": { "permission": reading }, "explore": { "permission": reading } },
        // Otherwise a denial ends the turn, which then looks complete.
        "experimental": { "continue_loop_on_deny": true },
    })
}

fn persons_config(environment: &Environment) -> Result<Value, Fault> {
    let content = environment.get(CONFIG_VARIABLE).unwrap_or("{}");
    serde_json::from_str(content).map(Value::Object).map_err(|error| {
        Fault::unavailable(format!("{CONFIG_VARIABLE} is not a JSON object: {error}"))
            .remedy("Correct it, or unset it.")
    })
}

fn add_profile(spec: &SessionSpec, config: &mut Value) -> Result<Option<String>, Fault> {
    let key = spec.key.as_ref().map(|_| format!("{{env:{KEY_VARIABLE}}}"));
    let needs_model = |form: &str| {
        Fault::new(ErrorClass::InvalidModel, "a base URL or a key needs a model to go with it")
            .remedy(format!("Name one with --model {form}."))
    };
    match (&spec.base_url, key) {
        (None, None) => Ok(spec.model.clone()),
        (None, Some(key)) => {
            let provider = spec.model.as_deref().and_then(provider_of);
            let provider = provider.ok_or_else(|| needs_model("PROVIDER/MODEL"))?;
            merge(config, json!({ "provider": { provider: { "options": { "apiKey": key } } } }));
            Ok(spec.model.clone())
        }
        (Some(url), key) => {
            let name = spec.model.as_deref().ok_or_else(|| needs_model("MODEL"))?;
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": { "baseURL": url, "apiKey": key.unwrap_or_default() },
                "models": { name: {} },
            });
            let model = format!("{PROVIDER}/{name}");
            // With no other provider, not even a session's title is asked of one.
            let only = json!({
                "provider": { PROVIDER: provider },
                "enabled_providers": [PROVIDER],
                "model": model,
                "small_model": model,
            });
            merge(config, only);
            Ok(Some(model))
        }
    }
}

fn merge(base: &mut Value, winner: Value) {
    match (base, winner) {
        (Value::Object(base), Value::Object(winner)) => {
            for (key, value) in winner {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, winner) => *base = winner,
    }
}

pub fn unasked(config: &Value) -> String {
    let permission = &config["agent"]["build"]["permission"];
    let is_loosened = |tool: &&str| !matches!(permission[tool].as_str(), Some("ask" | "deny"));
    let loosened = ASKED.into_iter().filter(is_loosened).collect::<Vec<_>>().join(", ");
    let always = "without asking, it reads files in the folder and calls MCP tools; subagents only \
                  read; the repository's OpenCode config is off";
    match loosened.as_str() {
        "" => always.to_owned(),
        tools => format!("{always}; your {CONFIG_VARIABLE} may let it skip asking for: {tools}"),
    }
}

/// The base URL that `config` or the environment sets for the provider of `model`.
pub fn endpoint_in(config: &Value, environment: &Environment, model: &str) -> Option<String> {
    let provider = provider_of(model)?;
    let variable = format!("{}_BASE_URL", provider.to_uppercase());
    let configured = &config["provider"][provider];
    owned(&configured["options"]["baseURL"])
        .or_else(|| owned(&configured["api"]))
        .or_else(|| environment.get(&variable).map(str::to_owned))
}

pub fn key_source(config: &Value, model: &str) -> Option<&'static str> {
    owned(&config["provider"][provider_of(model)?]["options"]["apiKey"]).map(|_| CONFIG_VARIABLE)
}

fn provider_of(model: &str) -> Option<&str> {
    Some(model.split_once('/')?.0)
}
