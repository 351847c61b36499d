//! A worktree's settings files. Each is read again when it changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use trycore_base::files;
use trycore_base::layout::{self, Layout};
use trycore_base::watched::{Parsed, Watched};
use trycore_guards::{Allowlist, Policy};

use super::{Config, Mode, Overrides, Settings};

pub struct SettingsFiles {
    /// The mode that `init` chose. It holds while the file names none.
    initial_mode: Mode,
    /// The mode of the file when it last parsed. It holds while the file is broken.
    last_mode: Mutex<Mode>,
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
            last_mode: Mutex::new(initial_mode),
            config: (Watched::new(files::parse_json), layout.inherited(layout::BUILD_CONFIG)),
            policy: (Watched::new(policy), layout.inherited(layout::POLICY)),
            allowlist: (Watched::new(allowlist), layout.inherited(layout::ALLOWLIST)),
        }
    }

    pub fn current(&self, overrides: &Overrides) -> Settings {
        let (file, paths) = &self.config;
        let paths = overrides.config_file.as_ref().map_or(&paths[..], std::slice::from_ref);
        let (config, problem) = match file.get(paths).as_deref() {
            Some(Ok(config)) => (config.clone(), None),
            Some(Err(problem)) => (Config::default(), Some(problem.clone())),
            None => (Config::default(), None),
        };
        let mut last_mode = self.last_mode.lock();
        *last_mode = match problem {
            Some(_) => salvage_mode(paths).unwrap_or(*last_mode),
            None => config.runtime.mode.unwrap_or(self.initial_mode),
        };
        let mode = overrides.mode().unwrap_or(*last_mode);
        Settings {
            mode,
            config,
            problems: problem.into_iter().chain(overrides.problems()).collect(),
        }
    }

    pub fn policy(&self) -> Parsed<Policy> {
        self.policy.0.get(&self.policy.1).unwrap_or_else(|| Arc::new(Ok(Policy::default())))
    }

    pub fn allowlist(&self) -> Option<Parsed<Allowlist>> {
        self.allowlist.0.get(&self.allowlist.1)
    }

    /// How the name of a work branch may begin.
    pub fn branch_starts(&self) -> Vec<String> {
        self.policy().as_ref().as_ref().unwrap_or(&Policy::default()).branch_starts().collect()
    }

    /// One message for each settings file that does not parse.
    pub fn problems(&self, settings: &Settings) -> Vec<String> {
        let policy = self.policy().as_ref().as_ref().err().cloned();
        let allowlist = self.allowlist().and_then(|parsed| parsed.as_ref().as_ref().err().cloned());
        settings.problems.iter().cloned().chain(policy).chain(allowlist).collect()
    }
}

/// The mode in a file that is JSON, though another of its values is wrong.
fn salvage_mode(paths: &[PathBuf]) -> Option<Mode> {
    let file: Value = files::read_json(paths.iter().find(|path| path.exists())?).ok()??;
    file["runtime"]["mode"].as_str()?.trim().parse().ok()
}
