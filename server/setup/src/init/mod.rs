//! Setting a repository up, and undoing that.

mod block;
mod changes;
mod choice;
mod claude;
mod commands;
mod git;
mod harness;
mod hooks;
mod ignore;
mod json;
mod ledger;
mod links;
mod plan;
pub mod plugin;
mod removal;
mod site;
mod starter;
mod status_line;

use std::path::PathBuf;

use serde::Serialize;
use strum::VariantArray;
use trycore_base::layout::{self, Layout};
use trycore_proto::local::HookEvent;

pub use changes::{Change, Changes};
pub use choice::parse_hub;
pub use commands::{Chosen, Command};
pub use git::has_code;
pub use harness::retire_heartbeat;
pub use hooks::{HookedCli, SHIM};
pub use ignore::check_token_is_ignored;
pub use links::{name_in_git, resolve};
pub use plan::{Plan, Request};
pub use removal::Removal;

/// Whom a set-up is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Its files are meant to be committed.
    Team,
    /// Teammates notice nothing.
    Clone,
}

/// Each guard hook of ours that applies in this worktree: its settings file and its command line.
pub fn installed_guard_commands(layout: &Layout) -> Vec<(PathBuf, Vec<String>)> {
    let shared =
        HookedCli::VARIANTS.iter().map(|agent| (*agent, layout.own(agent.settings_file())));
    let local =
        layout.inherited(layout::LOCAL_SETTINGS).into_iter().map(|p| (HookedCli::Claude, p));
    let mut found = Vec::new();
    for (agent, path) in shared.chain(local) {
        let Ok(file) = changes::JsonFile::open(path) else { continue };
        let commands = agent.installed(&file.value, HookEvent::PreToolUse);
        found.extend(commands.into_iter().map(|argv| (file.path.clone(), argv)));
    }
    found
}
