//! Calling hooks as Claude Code does, with the payloads that it was seen to send.

use std::ops::Deref;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Output, Repo, platform};

const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

impl Repo {
    /// The fields that every payload has, with `fields` on top.
    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let session = self.environment().get(SESSION_VARIABLE).and_then(|id| id.to_str());
        let mut payload = json!({
            "session_id": session.unwrap_or("00000000-0000-4000-8000-000000000001"),
            "transcript_path": self.root().with_file_name("transcript.jsonl"),
            "cwd": self.cwd(),
            "hook_event_name": event,
        });
        for (key, value) in fields.as_object().expect("an object of fields") {
            payload[key] = value.clone();
        }
        payload
    }

    /// Runs `trycore hook EVENT` on [`Repo::payload`].
    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Output {
        self.hook_with_input(event, self.payload(event, fields).to_string())
    }

    /// Runs `trycore hook EVENT` on exactly these bytes.
    #[track_caller]
    pub fn hook_with_input(&self, event: &str, input: impl Into<Vec<u8>>) -> Output {
        self.command(["hook", event]).env("CLAUDE_PROJECT_DIR", self.root()).stdin(input).run()
    }

    #[track_caller]
    pub fn pre_tool_use(&self, tool: &str, input: Value) -> Output {
        self.hook("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
    }

    /// Asks the guards about a shell command. Nothing runs it.
    #[track_caller]
    pub fn bash(&self, command: &str) -> Output {
        self.pre_tool_use("Bash", json!({"command": command}))
    }

    /// Asks the guards about writing a file. Nothing writes it.
    #[track_caller]
    pub fn write_tool(&self, name: &str, content: &str) -> Output {
        self.pre_tool_use("Write", json!({"file_path": self.path(name), "content": content}))
    }

    #[track_caller]
    pub fn session_start(&self, source: &str) -> Output {
        self.hook("SessionStart", json!({"source": source}))
    }

    /// The hook that follows a harmless shell command.
    #[track_caller]
    pub fn post_tool_use(&self) -> Output {
        let response = json!({"stdout": "", "stderr": "", "interrupted": false});
        let input = json!({"command": "ls"});
        let fields = json!({"tool_name": "Bash", "tool_input": input, "tool_response": response});
        self.hook("PostToolUse", fields)
    }

    /// The Stop hook, at the end of a turn that no hook forced.
    #[track_caller]
    pub fn stop_hook(&self) -> Output {
        self.hook("Stop", json!({"stop_hook_active": false, "last_assistant_message": "Done."}))
    }

    #[track_caller]
    pub fn statusline(&self, remaining_pct: f64) -> Output {
        let window = json!({
            "remaining_percentage": remaining_pct,
            "used_percentage": 100.0 - remaining_pct,
        });
        let mut payload = self.payload("", json!({"context_window": window}));
        payload.as_object_mut().unwrap().remove("hook_event_name");
        self.command("statusline").stdin(payload.to_string()).run()
    }

    /// Begins an agent's session here. It calls no hook by itself.
    pub fn session(&self) -> Session {
        let mut command = self.program(platform::READS_STDIN, "").into_command();
        command.current_dir(std::env::temp_dir()).stdin(Stdio::piped()).stdout(Stdio::null());
        let process = command.spawn().unwrap();
        let repo = self
            .env("CLAUDE_PID", process.id().to_string())
            .env(SESSION_VARIABLE, uuid::Uuid::new_v4().to_string());
        Session { repo, process }
    }
}

/// A checkout as seen from an agent's session. A real process stands for the agent, and dies
/// without a SessionEnd when this is dropped.
pub struct Session {
    repo: Repo,
    process: Child,
}

impl Session {
    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Deref for Session {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
