//! A plugin that makes OpenCode ask about every line that its shell is to run.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::SessionSpec;
use crate::drivers::Launch;
use crate::error::Fault;

/// What the plugin puts before each line.
pub const PREFIX: &str = ": ; ";
/// With any plugin, OpenCode first waits until it has fetched a library, or has given that up. The
/// plugin unsets these before a command can see them.
const IMPATIENCE: [(&str, &str); 2] =
    [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "15000")];

/// Adds it to `config`. Its file lasts as long as the folder that is returned.
pub fn install(
    spec: &SessionSpec,
    config: &mut Value,
    launch: &mut Launch,
) -> Result<TempDir, Fault> {
    // A confined command may be able to write among the temporary files, but never beside its shell.
    let parent = spec.shell.as_deref().and_then(Path::parent);
    let parent = parent.map_or_else(env::temp_dir, Path::to_owned);
    let failed =
        |error| Fault::unavailable(format!("cannot write in {}: {error}", parent.display()));
    let folder = TempDir::with_prefix_in("trycore-", &parent).map_err(failed)?;
    let file = folder.path().join("ask-always.js");
    fs::write(&file, include_str!("plugin.js")).map_err(failed)?;

    let mut borrowed = Vec::new();
    for (name, value) in IMPATIENCE {
        if spec.environment.iter().all(|(own, _)| !own.eq_ignore_ascii_case(name)) {
            launch.environment.set(name, value);
            borrowed.push(name);
        }
    }
    let mut plugins = config["plugin"].as_array().cloned().unwrap_or_default();
    plugins.push(json!([file.to_string_lossy(), { "prefix": PREFIX, "borrowed": borrowed }]));
    config["plugin"] = plugins.into();
    Ok(folder)
}
