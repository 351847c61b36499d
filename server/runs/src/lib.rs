//! Teams, runs, gates, budgets and notifications.

/// Where a repository keeps its run settings.
pub const CONFIG_FILE: &str = ".trycore/config.toml";
/// What `init` writes there: every setting, commented out.
pub const STARTER_CONFIG: &str = include_str!("starter.toml");
