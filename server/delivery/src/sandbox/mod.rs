//! Confines the commands that run an agent's code: checks, and an agent's own shell.
//!
//! [`Sandbox`] works out the rules in the daemon. The command is then started through this same
//! program, as `confine RULES -- ARGV…`, which restricts itself and becomes the command.

mod denial;
mod layout;
mod platform;
mod python;
mod rules;
mod toolchains;
mod variables;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::period::Period;
use trycore_base::process::scope::Keeper;
use trycore_base::process::{Argv, Command, End, Environment, Output};
use trycore_base::text;
use trycore_proto::repo::Worktree;

use self::rules::Rules;

/// The verb under which this program must call [`confine`]: `PROGRAM confine RULES -- ARGV…`.
pub const CONFINE_VERB: &str = "confine";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Wherever the system has a sandbox.
    Auto,
    /// Nothing runs without one.
    On,
    #[default]
    Off,
}

/// The keys of `[verify]` that concern the sandbox. A path is absolute, begins with `~/`, or is
/// relative to the main clone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub sandbox: Mode,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub network: bool,
    /// Variables that a command gets although they look like secrets.
    pub variables: Vec<String>,
}

impl Default for Policy {
    fn default() -> Policy {
        Policy {
            sandbox: Mode::Off,
            readable: Vec::new(),
            writable: Vec::new(),
            network: true,
            variables: Vec::new(),
        }
    }
}

/// Where commands run.
pub struct Site<'a> {
    /// A clean copy, or a task's worktree.
    pub folder: &'a Path,
    /// Its `TMPDIR`, which must exist.
    pub temp: &'a Path,
    /// Any worktree of the person's repository.
    pub repository: &'a Worktree,
}

/// What confines commands on this system.
#[derive(Clone, Debug)]
pub struct Mechanism {
    name: String,
    /// What it cannot stop here, and could on a newer system.
    pub gaps: Vec<&'static str>,
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Why this system has no sandbox.
#[derive(Clone, Copy, Debug)]
pub struct Unavailable(&'static str);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "this system has no sandbox: {}", self.0)
    }
}

pub fn availability() -> Result<Mechanism, Unavailable> {
    platform::availability()
}

/// Runs commands in one folder, confined if the policy and the system say so.
#[derive(Clone, Debug)]
pub struct Sandbox {
    folder: PathBuf,
    env: Environment,
    confinement: Confinement,
}

#[derive(Clone, Debug)]
enum Confinement {
    Under(Rules),
    Unwanted,
    Impossible(String),
}

impl Sandbox {
    /// Fails if the policy needs a sandbox and the system has none.
    pub fn for_checks(policy: &Policy, site: &Site, env: &Environment) -> Result<Sandbox> {
        let mut env = env.clone();
        variables::localise(&mut env, site);
        let confinement = match (policy.sandbox, availability()) {
            (Mode::Off, _) => Confinement::Unwanted,
            (Mode::Auto, Err(why)) => {
                Confinement::Impossible(format!("The checks ran unconfined, since {why}."))
            }
            (Mode::On, Err(why)) => {
                return Err(Error::new(format!("[verify] has sandbox = \"on\", and {why}"))
                    .hint("Set it to \"auto\" to run the checks unconfined here."));
            }
            (Mode::Auto | Mode::On, Ok(_)) => {
                Confinement::Under(layout::rules(policy, site, &mut env))
            }
        };
        Ok(Sandbox { folder: site.folder.to_owned(), env, confinement })
    }

    pub fn is_confined(&self) -> bool {
        matches!(self.confinement, Confinement::Under(_))
    }

    /// A sentence for the receipt, if a sandbox was wanted and there is none.
    pub fn caveat(&self) -> Option<&str> {
        match &self.confinement {
            Confinement::Impossible(caveat) => Some(caveat),
            Confinement::Under(_) | Confinement::Unwanted => None,
        }
    }

    /// Runs a declared command. A `pip install` first gets a virtual environment in the folder.
    /// Dropping the future kills the command.
    pub async fn run(&self, argv: &Argv, timeout: Period) -> Output {
        if let Some(create) = python::environment_for(argv, &self.folder, &self.env) {
            let created = self.start(&create, timeout).await;
            if !created.end.is_success() {
                return created;
            }
        }
        self.start(argv, timeout).await
    }

    async fn start(&self, argv: &Argv, timeout: Period) -> Output {
        let env = &self.environment();
        match self.wrap(argv, env) {
            Ok(argv) => Command { argv: &argv, folder: &self.folder, env, timeout }.run("").await,
            Err(end) => {
                Output { end, stdout: String::new(), stderr: String::new(), duration_ms: 0 }
            }
        }
    }

    /// What commands inherit now. It changes once `install` has made a virtual environment.
    pub fn environment(&self) -> Environment {
        python::activated(self.env.clone(), &self.folder)
    }

    fn wrap(&self, argv: &Argv, env: &Environment) -> Result<Argv, End> {
        let Confinement::Under(rules) = &self.confinement else { return Ok(argv.clone()) };
        let program = env.find_program(argv.program(), &self.folder).ok_or(End::NotFound)?;
        let rules = layout::with_program(rules.clone(), &program, env);
        let command = [&[program.to_string_lossy().into_owned()], &argv.words()[1..]].concat();
        let line = confined_line(&Keeper::this_program().0, &rules, &command);
        line.map_err(|error| error.to_string())
            .and_then(|line| line.parse())
            .map_err(End::NotStarted)
    }

    /// For a command that failed: what the sandbox denied it, and the setting that lifts that.
    pub fn explain(&self, output: &Output) -> Option<String> {
        let Confinement::Under(rules) = &self.confinement else { return None };
        denial::explain(&output.tail(), rules, &self.env)
    }

    /// Writes a program at `path` that takes the arguments of `bash`, and runs it as this sandbox
    /// runs a check. `path` must be where confined commands cannot write.
    pub fn write_shell(&self, path: &Path) -> Result<()> {
        let Confinement::Under(rules) = &self.confinement else {
            return Err(Error::new("there is no sandbox for the agent's shell"));
        };
        let env = self.environment();
        let bash = env.find_program("bash", &self.folder);
        let bash = bash.ok_or_else(|| Error::new("bash is not on PATH").hint("Install it."))?;
        let rules = layout::with_program(rules.clone(), &bash, &env);
        let rules = Rules { set: variables::for_shell(&env), ..rules };
        let write = || {
            let bash = [bash.to_string_lossy().into_owned()];
            let line = confined_line(&platform::this_program()?, &rules, &bash)?;
            platform::write_program(path, &format!("#!/bin/sh\nexec {line} \"$@\"\n"))
        };
        write().map_err(Error::io("write", path))
    }
}

fn confined_line(this_program: &Path, rules: &Rules, command: &[String]) -> io::Result<String> {
    let (program, rules) = (this_program.to_string_lossy(), serde_json::to_string(rules)?);
    let start = [&program, CONFINE_VERB, &rules, "--"];
    let words = start.into_iter().chain(command.iter().map(String::as_str));
    Ok(text::join(words.map(text::shell_word), " "))
}

/// Confines this process by `rules` and replaces it with `argv`, so it returns only the reason why
/// that failed. The process must have a single thread.
pub fn confine(rules: &str, argv: &[OsString]) -> io::Error {
    match serde_json::from_str::<Rules>(rules) {
        Ok(rules) => platform::execute(&rules, argv, variables::inherited(&rules)),
        Err(error) => error.into(),
    }
}
