//! Reading the run settings.

use trycore_base::files;
use trycore_base::layout::Layout;
use trycore_runs::{CONFIG_FILE, Config, Result};

/// The worktree's settings, or else the main clone's, or else the defaults.
pub fn read(layout: &Layout) -> Result<Config> {
    match layout.first_existing(CONFIG_FILE) {
        Some(path) => Config::parse(&files::read_text(&path)?),
        None => Ok(Config::default()),
    }
}
