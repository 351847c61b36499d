//! Claude Code's settings. It reads several files, and merges hooks that are spelt the same.

use std::env;
use std::path::PathBuf;

use serde_json::{Value, json};
use trycore_base::error::Result;
use trycore_base::files;
use trycore_base::layout::{self, Layout};
use trycore_proto::local::HookEvent;

use super::changes::{Changes, JsonFile};
use super::hooks::{self, HookedCli};
use super::json::{self, Misshapen};
use super::status_line::{self, Layers};
use super::{Scope, harness};

const OPS_PERMISSION: &str = "Bash(trycore ops *)";

pub struct Settings {
    pub shared: JsonFile,
    pub local: JsonFile,
}

/// The main clone's local settings, since those apply in each of its worktrees too.
pub fn local_settings(layout: &Layout) -> PathBuf {
    layout.in_main(layout::LOCAL_SETTINGS).unwrap_or_else(|| layout.own(layout::LOCAL_SETTINGS))
}

/// The program that the guard in `file` runs.
pub fn installed_shim(file: &JsonFile) -> Option<String> {
    HookedCli::Claude.installed(&file.value, HookEvent::PreToolUse).pop()?.into_iter().next()
}

impl Settings {
    pub fn open(layout: &Layout) -> Result<Settings> {
        let shared = JsonFile::open(layout.own(layout::SETTINGS))?;
        Ok(Settings { shared, local: JsonFile::open(local_settings(layout))? })
    }

    pub fn install(mut self, scope: Scope, shim: &str, changes: &mut Changes) -> Result<()> {
        let target = match scope {
            Scope::Clone => &mut self.local,
            Scope::Team => {
                hooks::remove(&mut self.local.value, hooks::is_ours);
                hooks::remove(&mut self.shared.value, harness::is_served);
                &mut self.shared
            }
        };
        target.edit(|settings| HookedCli::Claude.install(settings, shim))?;
        target.edit(allow_ops)?;
        let (local, shared) = (&mut self.local.value, &mut self.shared.value);
        status_line::install(Layers { local, shared, user: &user_settings() }, scope, shim);

        let everything = "hooks, status line, permission for `trycore ops`";
        changes.save(self.shared, everything);
        changes.save(
            self.local,
            if scope == Scope::Clone { everything } else { "your own status line and hooks" },
        );
        Ok(())
    }
}

fn allow_ops(settings: &mut Value) -> Result<(), Misshapen> {
    let allowed = json::list_at(json::object_at(settings, "permissions")?, "allow")?;
    if !allowed.contains(&json!(OPS_PERMISSION)) {
        allowed.push(json!(OPS_PERMISSION));
    }
    Ok(())
}

pub fn user_settings_file() -> Option<PathBuf> {
    let configured = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    Some(configured.or_else(|| Some(env::home_dir()?.join(".claude")))?.join("settings.json"))
}

/// Only read. If it does not parse, Claude Code shows no status line from it either.
fn user_settings() -> Value {
    user_settings_file().and_then(|file| files::read_json(&file).ok()?).unwrap_or_default()
}
