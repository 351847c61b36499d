//! What an agent CLI gives a hook, and the forms in which it takes an answer.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use trycore_base::text;
use trycore_guards::{Ruling, ToolCall};
use trycore_proto::local::{Caller, HookEvent, Reply};

use super::unjudged;

/// Past this, Claude Code shows the model a file's path and the first 2,000 characters.
const MAX_CONTEXT_CHARS: usize = 10_000;
/// Each value takes many times the memory of its text.
const MAX_VALUES: usize = 200_000;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    hook_event_name: Option<String>,
    /// Why a session starts.
    pub source: Option<String>,
    pub tool_name: Option<String>,
    pub tool_input: Value,
    pub stop_hook_active: Option<bool>,
    /// Set inside a subagent.
    pub agent_id: Option<String>,
    /// Only Codex sends it.
    turn_id: Option<Value>,
    pub context_window: Value,
}

impl Payload {
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Payload> {
        if bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES {
            let why = format!("it has more than the limit of {MAX_VALUES} values");
            return Err(serde::de::Error::custom(why));
        }
        serde_json::from_slice(bytes)
    }

    pub fn session_id<'a>(&'a self, caller: &'a Caller) -> &'a str {
        self.session_id.as_deref().or(caller.var("CLAUDE_CODE_SESSION_ID")).unwrap_or("default")
    }

    /// The call that it tells of, or the ruling on one that cannot be read.
    pub fn tool_call(&self) -> Result<ToolCall, Ruling> {
        let tool = self.tool_name.as_ref().ok_or_else(|| unjudged("it names no tool"))?;
        ToolCall::from_hook(tool, &self.tool_input).map_err(unjudged)
    }

    /// Codex has no `ask`, and would run the tool. Gemini CLI under `-p` would wait for ever, and
    /// its payload does not say whether anyone is there.
    fn can_ask(&self) -> bool {
        self.turn_id.is_none() && self.hook_event_name.as_deref() != Some("BeforeTool")
    }

    /// The verdict in a form that the calling CLI obeys.
    pub fn answer(&self, verdict: Ruling) -> Reply {
        let deny = |reason: &str| Reply::failure(2, &text::printable(reason));
        match verdict {
            Ruling::Allow => Reply::default(),
            Ruling::Deny(reason) => deny(&reason),
            Ruling::Ask(reason) if !self.can_ask() => {
                deny(&format!("{reason}\nThis needs the person's consent: ask them to do it."))
            }
            Ruling::Ask(reason) => Reply::ask(&text::printable(&reason)),
        }
    }
}

/// Near enough: the commas and opening brackets outside strings.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// What a hook that blocks nothing has to say, and to whom.
#[derive(Debug, Default)]
pub struct Say {
    pub agent: Vec<String>,
    pub person: Vec<String>,
}

impl Say {
    pub fn into_reply(self, event: HookEvent) -> Reply {
        let join =
            |lines: &[String]| text::cut(&text::printable(&lines.join("\n")), MAX_CONTEXT_CHARS);
        let mut output = serde_json::Map::new();
        if !self.agent.is_empty() {
            let specific =
                json!({ "hookEventName": event, "additionalContext": join(&self.agent) });
            output.insert("hookSpecificOutput".to_owned(), specific);
        }
        if !self.person.is_empty() {
            output.insert(
                "systemMessage".to_owned(),
                format!("trycore: {}", join(&self.person)).into(),
            );
        }
        if output.is_empty() {
            Reply::default()
        } else {
            Reply::out(format!("{}\n", Value::Object(output)))
        }
    }
}
