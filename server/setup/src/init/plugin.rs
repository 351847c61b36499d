//! The Claude Code plugin: the hooks and skills that `init` writes, and the MCP server.

use std::path::Path;

use serde_json::{Value, json};
use trycore_base::files::{self, Object};
use trycore_base::layout::{self, Layout};
use trycore_proto::local::HookEvent;
use trycore_proto::repo::Worktree;

use super::hooks::{EVENTS, HookedCli, SHIM};
use super::{claude, starter};

/// Each file's path in the plugin, and its text.
pub fn files() -> Vec<(String, String)> {
    let manifest = json!({
        "name": "trycore",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Guards, session context, skills and tools for working slices with trycore",
        "author": {"name": "trycore"},
        "license": env!("CARGO_PKG_LICENSE"),
    });
    let entry = |event: HookEvent| {
        let name: &str = event.into();
        (name.to_owned(), json!([HookedCli::Claude.group(event, &[SHIM, "plugin-hook", name])]))
    };
    let hooks: Object = EVENTS.into_iter().map(entry).collect();
    let servers = json!({"mcpServers": {"trycore": {"command": SHIM, "args": ["mcp"]}}});
    let skills =
        starter::SKILLS.map(|(name, text)| (format!("skills/{name}/SKILL.md"), text.into()));
    [
        (".claude-plugin/plugin.json", manifest),
        ("hooks/hooks.json", json!({"hooks": hooks})),
        (".mcp.json", servers),
    ]
    .map(|(name, value)| (name.to_owned(), files::pretty(&value)))
    .into_iter()
    .chain(skills)
    .collect()
}

/// Whether a session that began in `project` runs our hook for `event` from its settings.
/// Claude Code would run the plugin's as well, however alike they are.
pub fn is_redundant(project: &Path, event: HookEvent) -> bool {
    let of_clone =
        Worktree::discover(project).map(|found| claude::local_settings(&Layout::new(found)));
    let of_project = [layout::SETTINGS, layout::LOCAL_SETTINGS].map(|name| project.join(name));
    let mut settings = of_project
        .into_iter()
        .chain(of_clone)
        .filter_map(|path| files::read_json::<Value>(&path).ok()?);
    settings.any(|settings| !HookedCli::Claude.installed(&settings, event).is_empty())
}
