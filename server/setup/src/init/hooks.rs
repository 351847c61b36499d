//! The hooks that we install, and how each agent CLI's settings spell them.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use trycore_base::{layout, loose, text};
use trycore_proto::local::HookEvent;

use super::json::{self, Misshapen};

/// The shim's name, for hooks that find it on `PATH`.
pub const SHIM: &str = "trycore";

pub const EVENTS: [HookEvent; 6] = [
    HookEvent::SessionStart,
    HookEvent::PreToolUse,
    HookEvent::PostToolUse,
    HookEvent::PreCompact,
    HookEvent::Stop,
    HookEvent::SessionEnd,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum HookedCli {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
}

impl HookedCli {
    pub fn program(self) -> &'static str {
        match self {
            HookedCli::Claude => "claude",
            HookedCli::Codex => "codex",
            HookedCli::Gemini => "gemini",
        }
    }

    /// The file of hooks that a team shares.
    pub fn settings_file(self) -> &'static str {
        match self {
            HookedCli::Claude => layout::SETTINGS,
            HookedCli::Codex => ".codex/hooks.json",
            HookedCli::Gemini => ".gemini/settings.json",
        }
    }

    pub fn skills_folder(self) -> &'static str {
        match self {
            HookedCli::Claude => ".claude/skills",
            HookedCli::Codex | HookedCli::Gemini => ".agents/skills",
        }
    }

    fn event_name(self, event: HookEvent) -> &'static str {
        match (self, event) {
            (HookedCli::Gemini, HookEvent::PreToolUse) => "BeforeTool",
            (HookedCli::Gemini, HookEvent::PostToolUse) => "AfterTool",
            (HookedCli::Gemini, HookEvent::PreCompact) => "PreCompress",
            (HookedCli::Gemini, HookEvent::Stop) => "AfterAgent",
            _ => event.into(),
        }
    }

    fn guarded_tools(self) -> &'static str {
        match self {
            HookedCli::Claude => trycore_guards::TOOL_MATCHER,
            HookedCli::Codex => "Bash|apply_patch",
            HookedCli::Gemini => "run_shell_command|write_file|replace|read_file|read_many_files",
        }
    }

    /// The entry in the list of `event` that runs `argv`. Only Claude Code can do without a shell.
    pub fn group(self, event: HookEvent, argv: &[&str]) -> Value {
        let handler = match self {
            HookedCli::Claude => json!({"type": "command", "command": argv[0], "args": argv[1..]}),
            HookedCli::Codex | HookedCli::Gemini => {
                let words: Vec<_> = argv.iter().map(|word| text::shell_word(word)).collect();
                json!({"type": "command", "command": words.join(" ")})
            }
        };
        match event {
            HookEvent::PreToolUse => json!({"matcher": self.guarded_tools(), "hooks": [handler]}),
            _ => json!({"hooks": [handler]}),
        }
    }

    /// The command lines of our hooks for `event`.
    pub fn installed(self, settings: &Value, event: HookEvent) -> Vec<Vec<String>> {
        let groups = loose::items(&settings["hooks"][self.event_name(event)]);
        groups.iter().flat_map(|group| loose::items(&group["hooks"])).filter_map(our_argv).collect()
    }

    /// Leaves one hook of ours for each event. One that is already right is not touched.
    pub fn install(self, settings: &mut Value, shim: &str) -> Result<(), Misshapen> {
        for event in EVENTS {
            let argv = [shim, "hook", event.into()];
            let is_installed_once = self.installed(settings, event) == [argv];
            let wanted = self.group(event, &argv);
            let is_right = |group: &Value| {
                group["matcher"] == wanted["matcher"]
                    && loose::items(&group["hooks"]).iter().any(is_ours)
            };
            let groups =
                json::list_at(json::object_at(settings, "hooks")?, self.event_name(event))?;
            if !(is_installed_once && groups.iter().any(is_right)) {
                remove_from(groups, is_ours);
                groups.push(wanted);
            }
        }
        Ok(())
    }
}

pub fn is_shim(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == SHIM)
}

pub fn is_ours(handler: &Value) -> bool {
    our_argv(handler).is_some()
}

fn our_argv(handler: &Value) -> Option<Vec<String>> {
    let command = handler["command"].as_str()?;
    let argv = match handler["args"].as_array() {
        Some(args) => {
            [command.to_owned()].into_iter().chain(args.iter().filter_map(loose::text)).collect()
        }
        None => shlex::split(command)?,
    };
    matches!(&argv[..], [program, verb, _] if is_shim(program) && verb == "hook").then_some(argv)
}

pub fn handlers(settings: &Value) -> impl Iterator<Item = &Value> {
    let events = settings["hooks"].as_object().into_iter().flat_map(|events| events.values());
    events.flat_map(loose::items).flat_map(|group| loose::items(&group["hooks"]))
}

/// Removes the hooks that `unwanted` picks, and the groups and events that held nothing else.
pub fn remove(settings: &mut Value, unwanted: fn(&Value) -> bool) {
    let Some(Value::Object(events)) = settings.get_mut("hooks") else { return };
    events.retain(|_, groups| !groups.as_array_mut().is_some_and(|g| remove_from(g, unwanted)));
}

/// Returns whether that emptied `groups`.
fn remove_from(groups: &mut Vec<Value>, unwanted: fn(&Value) -> bool) -> bool {
    let had_some = !groups.is_empty();
    groups.retain_mut(|group| match group.get_mut("hooks") {
        Some(Value::Array(handlers)) if !handlers.is_empty() => {
            handlers.retain(|handler| !unwanted(handler));
            !handlers.is_empty()
        }
        _ => true,
    });
    had_some && groups.is_empty()
}
