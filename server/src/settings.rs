//! The settings that people edit. Each is read again when it changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumString};
use trycore_guards::{Allowlist, Policy};
use trycore_proto::local::Caller;

use crate::error::Result;
use crate::layout::{self, Layout};
use crate::watched::{Parsed, Watched};
use crate::{clock, files};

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
    mode: Option<Mode>,
    config_file: Option<PathBuf>,
}

impl Overrides {
    pub fn of(caller: &Caller) -> Overrides {
        let mode = |name: &str| name.trim().parse().unwrap_or(Mode::Legacy);
        Overrides {
            mode: caller.var("TRYCORE_RUNTIME_MODE").map(mode),
            config_file: caller.var("BUILD_CONFIG_FILE").map(|path| caller.cwd.join(path)),
        }
    }
}

/// The settings in force for one call.
#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    pub config: Config,
    /// Why `config` holds the defaults although there is a file.
    pub problem: Option<String>,
}

pub struct SettingsFiles {
    /// The mode that `init` chose. It holds while the file is missing or broken.
    initial_mode: Mode,
    config: (Watched<Config>, Vec<PathBuf>),
    policy: (Watched<Policy>, Vec<PathBuf>),
    allowlist: (Watched<Allowlist>, Vec<PathBuf>),
}

impl SettingsFiles {
    pub fn new(layout: &Layout, initial_mode: Mode) -> SettingsFiles {
        let policy = |path: &Path, text: &str| {
            Policy::parse(text).map_err(|error| files::unparsable(path, error))
        };
        let allowlist = |path: &Path, text: &str| {
            Allowlist::parse(text).map_err(|error| files::unparsable(path, error))
        };
        SettingsFiles {
            initial_mode,
            config: (Watched::new(files::parse_json), layout.inherited(layout::BUILD_CONFIG)),
            policy: (Watched::new(policy), layout.inherited(layout::POLICY)),
            allowlist: (Watched::new(allowlist), layout.inherited(layout::ALLOWLIST)),
        }
    }

    pub fn current(&self, overrides: &Overrides) -> Settings {
        let (file, paths) = &self.config;
        let parsed = file.get(overrides.config_file.as_ref().map_or(paths, std::slice::from_ref));
        let (config, problem) = match parsed.as_deref() {
            Some(Ok(config)) => (config.clone(), None),
            Some(Err(problem)) => (Config::default(), Some(problem.clone())),
            None => (Config::default(), None),
        };
        let mode = overrides.mode.or(config.runtime.mode).unwrap_or(self.initial_mode);
        Settings { mode, config, problem }
    }

    pub fn policy(&self) -> Parsed<Policy> {
        self.policy.0.get(&self.policy.1).unwrap_or_else(|| Arc::new(Ok(Policy::default())))
    }

    pub fn allowlist(&self) -> Option<Parsed<Allowlist>> {
        self.allowlist.0.get(&self.allowlist.1)
    }

    /// The prefixes that a work branch may have.
    pub fn branch_prefixes(&self) -> Vec<String> {
        self.policy().as_ref().as_ref().unwrap_or(&Policy::default()).branch_prefixes().to_vec()
    }

    /// One message for each settings file that does not parse.
    pub fn problems(&self, settings: &Settings) -> Vec<String> {
        let policy = self.policy().as_ref().as_ref().err().cloned();
        let allowlist = self.allowlist().and_then(|parsed| parsed.as_ref().as_ref().err().cloned());
        [settings.problem.clone(), policy, allowlist].into_iter().flatten().collect()
    }
}
