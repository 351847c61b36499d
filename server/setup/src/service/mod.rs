//! Running a repository's daemon under the user's service manager.

mod unit;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::text;
use trycore_proto::endpoint::Endpoint;
use trycore_proto::repo::Worktree;

use self::unit::Job;

/// Runs find their agents on `PATH`, and callers find the daemon in `TRYCORE_RUNTIME_DIR`.
const KEPT_VARIABLES: [&str; 2] = ["PATH", "TRYCORE_RUNTIME_DIR"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    /// A systemd user unit
    Systemd,
    /// A launchd agent
    Launchd,
}

impl Manager {
    pub fn native() -> Result<Manager> {
        match env::consts::OS {
            "linux" => Ok(Manager::Systemd),
            "macos" => Ok(Manager::Launchd),
            os => Err(Error::new(format!("trycore has no service for {os}"))
                .hint("None is needed: the first hook starts the daemon.")),
        }
    }
}

#[derive(Serialize)]
pub struct Service {
    pub manager: Manager,
    pub name: String,
    pub path: PathBuf,
    #[serde(skip)]
    worktree: Worktree,
}

impl Service {
    pub fn of(worktree: &Worktree, manager: Manager) -> Result<Service> {
        let home = env::home_dir().ok_or_else(|| Error::new("HOME is not set"))?;
        let name = format!("trycore-{}", Endpoint::of(&worktree.common_dir).name());
        let path = match manager {
            Manager::Systemd => {
                let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
                let config = config.filter(|dir| dir.is_absolute()).unwrap_or(home.join(".config"));
                config.join(format!("systemd/user/{name}.service"))
            }
            Manager::Launchd => home.join(format!("Library/LaunchAgents/{name}.plist")),
        };
        // A linked worktree may be removed while the daemon is still wanted.
        let worktree = worktree.main().unwrap_or_else(|| worktree.clone());
        Ok(Service { manager, name, path, worktree })
    }

    /// The repository's service under this system's manager, if it has been installed.
    pub fn installed(worktree: &Worktree) -> Option<Service> {
        Service::of(worktree, Manager::native().ok()?).ok().filter(Service::is_installed)
    }

    pub fn definition(&self) -> Result<String> {
        let program = env::current_exe().map_err(Error::new)?;
        let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, env::var(name).ok()?)));
        let job = Job {
            name: self.name.clone(),
            program: utf8(&program)?,
            repository: utf8(&self.worktree.root)?,
            mark: utf8(&self.worktree.setup_file())?,
            environment: kept.collect(),
        };
        match self.manager {
            Manager::Systemd => job.systemd_unit(),
            Manager::Launchd => job.launchd_agent(),
        }
    }

    pub fn is_installed(&self) -> bool {
        self.path.exists()
    }

    /// Writes the definition, and has it start now and at each login. A running job goes on.
    pub fn install(&self) -> Result<()> {
        files::write(&self.path, self.definition()?, Kind::Document)?;
        let started = match self.manager {
            Manager::Systemd => systemctl(&["daemon-reload"])
                .and_then(|()| systemctl(&["enable", "--now", &self.unit_name()])),
            Manager::Launchd if launchctl(&["list", &self.name]).is_ok() => self.start(),
            Manager::Launchd => launchctl(&["load", "-w", &utf8(&self.path)?]),
        };
        started.map_err(|error| {
            error.hint(format!(
                "{} is written but not running. Hooks still start the daemon when they need it.",
                self.path.display()
            ))
        })
    }

    /// Starts an installed job that was stopped. A running one goes on.
    pub fn start(&self) -> Result<()> {
        match self.manager {
            Manager::Systemd => systemctl(&["start", &self.unit_name()]),
            Manager::Launchd => launchctl(&["start", &self.name]),
        }
    }

    /// Removes the definition even if the manager cannot be told; that is the error it returns.
    pub fn uninstall(&self) -> Result<Option<Error>> {
        let stopped = match self.manager {
            Manager::Systemd => systemctl(&["disable", "--now", &self.unit_name()]),
            Manager::Launchd => launchctl(&["unload", &utf8(&self.path)?]),
        };
        files::remove(&self.path)?;
        Ok(match self.manager {
            Manager::Systemd => stopped.and_then(|()| systemctl(&["daemon-reload"])).err(),
            Manager::Launchd => stopped.err(),
        })
    }

    fn unit_name(&self) -> String {
        format!("{}.service", self.name)
    }
}

fn utf8(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Error::new(format!("a service cannot name {}: not UTF-8", path.display())))
}

fn systemctl(args: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], args].concat())
}

fn launchctl(args: &[&str]) -> Result<()> {
    run("launchctl", args)
}

fn run(program: &str, args: &[&str]) -> Result<()> {
    let cause = match Command::new(program).args(args).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => text::excerpt(&String::from_utf8_lossy(&output.stderr)),
        Err(error) => error.to_string(),
    };
    Err(Error::new(format!("`{program} {}` failed: {cause}", args.join(" "))))
}
