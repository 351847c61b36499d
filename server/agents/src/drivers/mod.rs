//! Each CLI's dialect, as a state machine that does no I/O: messages in, effects out.

mod acp;
mod claude;
mod codex;
mod rpc;

use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use trycore_base::process::Environment;

use crate::error::Fault;
use crate::{Change, Decision, Dialect, Request, SessionSpec, Stop, Update};

pub trait Driver: Send + Sync {
    /// Speaks first.
    fn begin(&mut self, effects: &mut Effects);

    /// An error ends the turn, after the effects so far.
    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault>;

    /// The reply to the permission request that came with `ticket`.
    fn answer(&self, ticket: &Value, decision: &Decision) -> Value;

    /// The reply to a permission request whose turn is being cancelled.
    fn withdraw(&self, ticket: &Value) -> Value;

    /// The message that cancels the turn; none if no turn has begun.
    fn interrupt(&mut self) -> Option<Value>;

    fn enforces_ceiling(&self) -> bool {
        false
    }
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Value),
    /// The CLI's version. If it is too old, later effects are dropped.
    Version(String),
    Tell(Update),
    Ask {
        request: Request,
        ticket: Value,
    },
    /// The provider failed, and the CLI is about to try again.
    Retrying(Fault),
    Ended(Stop),
}

#[derive(Debug, Default)]
pub struct Effects(pub Vec<Effect>);

impl Effects {
    fn push(&mut self, effect: Effect) {
        self.0.push(effect);
    }

    fn send(&mut self, message: Value) {
        self.push(Effect::Send(message));
    }

    fn tell(&mut self, update: Update) {
        self.push(Effect::Tell(update));
    }

    fn note(&mut self, text: impl Into<String>) {
        self.tell(Update::Note { text: text.into() });
    }

    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.tell(Update::Text { text: text.to_owned() });
        }
    }
}

/// How the CLI is started.
pub struct Launch {
    pub args: Vec<String>,
    pub environment: Environment,
}

impl Launch {
    /// In one word with `=`, so that a value is never taken for another flag.
    fn flag(&mut self, name: &str, value: Option<impl std::fmt::Display>) {
        self.args.extend(value.map(|value| format!("--{name}={value}")));
    }

    fn variable(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.environment.set(name, value);
        }
    }
}

/// Carries a profile's key to a CLI whose configuration can name a variable, but is no secret.
const KEY_VARIABLE: &str = "TRYCORE_PROVIDER_KEY";

pub fn prepare(spec: &SessionSpec, prompt: &str) -> Result<(Launch, Box<dyn Driver>), Fault> {
    if spec.shell.is_some() && !spec.agent.takes_a_shell() {
        return Err(Fault::unavailable("trycore cannot put its commands in a sandbox"));
    }
    let mut launch =
        Launch { args: spec.agent.args.clone(), environment: spec.environment.clone() };
    let driver: Box<dyn Driver> = match spec.agent.dialect {
        Dialect::Claude => Box::new(claude::Claude::new(spec, prompt, &mut launch)),
        Dialect::Codex => Box::new(codex::Codex::new(spec, prompt, &mut launch)),
        Dialect::Acp | Dialect::OpenCode | Dialect::Gemini => {
            Box::new(acp::Acp::new(spec, prompt, &mut launch)?)
        }
    };
    Ok((launch, driver))
}

pub use acp::opencode::endpoint_in as opencode_endpoint;

/// A string member, or nothing. Drivers read leniently, since CLIs add and drop members freely.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn owned(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// `path` as seen from `folder`, without `..`, so that a rule can compare its prefix.
fn absolute(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

/// What the input of an editing tool does to its file, in Claude Code's or OpenCode's words.
fn change(input: &Value) -> Option<Change> {
    let either = |one: &str, other: &str| input.get(one).or(input.get(other));
    if let Some(content) = input["content"].as_str() {
        return Some(Change::Write(content.to_owned()));
    }
    Some(Change::Replace {
        old: either("old_string", "oldString")?.as_str()?.to_owned(),
        new: either("new_string", "newString")?.as_str()?.to_owned(),
        all: either("replace_all", "replaceAll").is_some_and(|all| all == true),
    })
}

/// The script of `SHELL -c SCRIPT`, or else the command as it is.
fn unwrap_shell(command: &str) -> String {
    let is_shell =
        |program: &str| matches!(program.rsplit('/').next(), Some("sh" | "bash" | "zsh"));
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && matches!(&**flag, "-c" | "-lc") => {
            script.clone()
        }
        _ => command.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_shell_wrapper_is_removed() {
        assert_eq!(unwrap_shell(r#"/bin/bash -lc "echo 'a b' > f""#), "echo 'a b' > f");
        for kept in ["bash -c ls && rm x", "python -c pass", "bash script.sh x", "sh -c 'open"] {
            assert_eq!(unwrap_shell(kept), kept);
        }
    }

    #[test]
    fn a_path_cannot_hide_behind_the_folders_prefix() {
        assert_eq!(absolute(Path::new("/repo"), "src/../../etc/./x"), Path::new("/etc/x"));
    }
}
