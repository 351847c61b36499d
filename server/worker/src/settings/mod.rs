//! The settings that people edit.

mod source;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumString};
use trycore_base::clock;
use trycore_proto::local::Caller;

pub use self::source::SettingsFiles;

const MODE_VARIABLE: &str = "TRYCORE_RUNTIME_MODE";
const FILE_VARIABLE: &str = "BUILD_CONFIG_FILE";

/// Who decides what the slice's state is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Mode {
    /// build-state.json decides, and there is no hub
    Legacy,
    /// build-state.json decides, and the hub is told
    Dual,
    /// The hub decides
    Runtime,
}

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Mode, D::Error> {
        let name = String::deserialize(deserializer)?;
        let unknown = |_| serde::de::Error::unknown_variant(&name, &["legacy", "dual", "runtime"]);
        name.trim().parse().map_err(unknown)
    }
}

/// `build-config.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub context: ContextConfig,
    pub runtime: RuntimeConfig,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct ContextConfig {
    pub warning_pct: f64,
    pub critical_pct: f64,
    pub stale_seconds: u64,
    pub auto_checkpoint: bool,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self { warning_pct: 35.0, critical_pct: 25.0, stale_seconds: 60, auto_checkpoint: false }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct RuntimeConfig {
    pub mode: Option<Mode>,
    /// `embedded` or a URL. It is committed, and tells `init` in a teammate's clone which it is.
    pub hub: Option<String>,
    pub stale_seconds: u64,
    pub context_refresh_s: u64,
}

impl Default for RuntimeConfig {
    fn default() -> Self {
        Self { mode: None, hub: None, stale_seconds: 900, context_refresh_s: 45 }
    }
}

impl RuntimeConfig {
    /// How often the projection is fetched; none for never.
    pub fn refresh_interval(&self) -> Option<Duration> {
        let configured = Duration::from_secs(self.context_refresh_s);
        let interval = clock::seconds_from_env("TRYCORE_CONTEXT_REFRESH_S").unwrap_or(configured);
        (!interval.is_zero()).then_some(interval)
    }
}

/// What a caller's environment says in place of the files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    mode: Option<String>,
    config_file: Option<PathBuf>,
}

impl Overrides {
    pub fn of(caller: &Caller) -> Overrides {
        Overrides {
            mode: caller.var(MODE_VARIABLE).map(str::to_owned),
            config_file: caller.var(FILE_VARIABLE).map(|path| caller.cwd.join(path)),
        }
    }

    fn mode(&self) -> Option<Mode> {
        self.mode.as_ref()?.trim().parse().ok()
    }

    /// A sentence for each variable that is set, and cannot be followed.
    fn problems(&self) -> impl Iterator<Item = String> {
        let mode = self.mode.as_ref().filter(|_| self.mode().is_none()).map(|name| {
            format!("{MODE_VARIABLE} is {name:?}, and is ignored. Set legacy, dual or runtime.")
        });
        let file =
            self.config_file.as_ref().filter(|path| !path.exists()).map(|path| {
                format!("{FILE_VARIABLE} names {}, which does not exist.", path.display())
            });
        mode.into_iter().chain(file)
    }
}

/// The settings in force for one call.
#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    pub config: Config,
    /// What the file or the environment says in vain, and why.
    pub problems: Vec<String>,
}
