//! One answer of a scripted model.

use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Api, Request};

#[derive(Clone, Debug)]
pub(super) enum Act {
    Say(String),
    Run(String),
    Write { path: String, content: String },
    Call { name: String, input: Value },
    Fail { status: u16, message: String },
}

/// Unless [`Step::usage`] says otherwise, a reply reports 1,000 input and 100 output tokens.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) act: Act,
    pub(super) delay: Duration,
    pub(super) repeats: bool,
    pub(super) stalls: bool,
    pub(super) headers: HeaderMap,
    tokens: (u64, u64),
    cached_tokens: u64,
}

impl Step {
    fn new(act: Act) -> Step {
        let (delay, headers) = (Duration::ZERO, HeaderMap::new());
        Step {
            act,
            delay,
            repeats: false,
            stalls: false,
            headers,
            tokens: (1000, 100),
            cached_tokens: 0,
        }
    }

    /// Says `text`, a word at a time, which ends the turn.
    pub fn text(text: impl Into<String>) -> Step {
        Step::new(Act::Say(text.into()))
    }

    /// Calls the CLI's shell tool.
    pub fn command(command: impl Into<String>) -> Step {
        Step::new(Act::Run(command.into()))
    }

    /// Calls the CLI's tool for creating a file. The path may be relative to the session's folder.
    /// Claude Code and OpenCode may refuse to replace a file that the model has not read.
    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Step {
        Step::new(Act::Write { path: path.into(), content: content.into() })
    }

    /// Calls a tool by the CLI's own name for it.
    pub fn tool(name: &str, input: Value) -> Step {
        Step::new(Act::Call { name: name.to_owned(), input })
    }

    /// An HTTP error. CLIs retry, so it answers every request that follows, unless [`Step::once`].
    pub fn error(status: u16, message: &str) -> Step {
        Step::new(Act::Fail { status, message: message.to_owned() }).repeating()
    }

    /// In a list of steps, it is never used up.
    pub fn repeating(self) -> Step {
        Step { repeats: true, ..self }
    }

    pub fn once(self) -> Step {
        Step { repeats: false, ..self }
    }

    /// Waits before the first byte.
    pub fn after(self, delay: Duration) -> Step {
        Step { delay, ..self }
    }

    /// Sends the content and then nothing more, as a model does that is still answering.
    pub fn stalling(self) -> Step {
        Step { stalls: true, ..self }
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Step {
        Step { tokens: (input_tokens, output_tokens), ..self }
    }

    /// How many of its input tokens came from the cache. Only the Gemini API tells this.
    pub fn cached(self, cached_tokens: u64) -> Step {
        Step { cached_tokens, ..self }
    }

    /// A header of an error, such as `retry-after`.
    pub fn header(mut self, name: &'static str, value: &str) -> Step {
        self.headers.insert(name, value.parse().unwrap());
        self
    }

    pub(super) fn reply_to(&self, request: &Request) -> Reply {
        let call = |(name, input): (&str, Value)| Some((name.to_owned(), input));
        let (text, call) = match &self.act {
            Act::Say(text) | Act::Fail { message: text, .. } => (text.as_str(), None),
            Act::Run(command) => ("", call(shell_call(request, command))),
            Act::Write { path, content } => ("", call(write_call(request, path, content))),
            Act::Call { name, input } => ("", call((name, input.clone()))),
        };
        let (input_tokens, output_tokens) = self.tokens;
        let (model, cached_tokens) = (request.model().to_owned(), self.cached_tokens);
        Reply { model, text: text.to_owned(), call, input_tokens, cached_tokens, output_tokens }
    }
}

fn shell_call(request: &Request, command: &str) -> (&'static str, Value) {
    match request.api {
        _ if request.offers_tool("bash") => {
            ("bash", json!({ "command": command, "description": "A scripted command" }))
        }
        Some(Api::Anthropic) => ("Bash", json!({ "command": command })),
        Some(Api::Gemini) => ("run_shell_command", json!({ "command": command })),
        _ => ("exec_command", json!({ "cmd": command })),
    }
}

fn write_call(request: &Request, path: &str, content: &str) -> (&'static str, Value) {
    match request.api {
        _ if request.offers_tool("write") => {
            ("write", json!({ "filePath": path, "content": content }))
        }
        Some(Api::Anthropic) => ("Write", json!({ "file_path": path, "content": content })),
        Some(Api::Gemini) => ("write_file", json!({ "file_path": path, "content": content })),
        _ => {
            let lines: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
            shell_call(request, &format!("apply_patch <<'PATCH'\n{patch}\nPATCH"))
        }
    }
}

/// A step in the terms that the four APIs share.
pub(super) struct Reply {
    pub model: String,
    pub text: String,
    /// A tool's name and input.
    pub call: Option<(String, Value)>,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl Reply {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(' ')
    }

    pub fn total_tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}
