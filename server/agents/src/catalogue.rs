//! The agent CLIs that trycore knows, and those that a user adds.

use std::path::{Path, PathBuf};

use semver::Version;
use serde::{Deserialize, Serialize};
use trycore_base::process::Environment;

use crate::error::{AgentError, ErrorClass, Fault};

/// How a CLI is launched and spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Claude,
    Codex,
    /// The Agent Client Protocol, with nothing known about the CLI behind it.
    Acp,
    /// ACP, with OpenCode's configuration.
    OpenCode,
    /// ACP, with Gemini CLI's flags and variables.
    Gemini,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// Anything older is refused.
    pub lowest: Version,
    /// The newest that the tests have driven.
    pub verified: Version,
}

/// An entry of the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cli {
    pub id: String,
    pub name: String,
    pub dialect: Dialect,
    /// The program's name or path.
    pub program: String,
    pub args: Vec<String>,
    /// The arguments with which the program prints its version.
    #[serde(default = "version_flag")]
    pub version_args: Vec<String>,
    pub versions: Option<Versions>,
    /// The command that installs or upgrades it.
    pub install: Option<String>,
    /// The command that signs a person in.
    pub login: Option<String>,
}

impl Cli {
    /// An agent that speaks ACP when it is started as `program args…`.
    pub fn acp(id: &str, program: &str, args: &[String]) -> Cli {
        Cli {
            id: id.to_owned(),
            name: id.to_owned(),
            dialect: Dialect::Acp,
            program: program.to_owned(),
            args: args.to_vec(),
            // The program may be an interpreter, whose own version says nothing.
            version_args: [args, &version_flag()].concat(),
            versions: None,
            install: None,
            login: None,
        }
    }

    /// 1 for a CLI that speaks ACP itself, 2 for one behind an adapter of ours.
    pub fn level(&self) -> u8 {
        match self.dialect {
            Dialect::Acp | Dialect::OpenCode | Dialect::Gemini => 1,
            Dialect::Claude | Dialect::Codex => 2,
        }
    }

    /// Whether its commands can be made to go through a [shell of ours](crate::SessionSpec::shell).
    pub fn takes_a_shell(&self) -> bool {
        matches!(self.dialect, Dialect::Claude | Dialect::OpenCode)
    }

    /// Where the CLI is installed, for someone with this environment.
    pub fn locate(&self, environment: &Environment) -> Option<PathBuf> {
        environment.find_program(&self.program, Path::new("/"))
    }

    /// As [`Agent::locate`], with an error that says how to install it.
    pub fn require(&self, environment: &Environment) -> Result<PathBuf, AgentError> {
        self.locate(environment).ok_or_else(|| self.error(self.missing()))
    }

    pub(crate) fn error(&self, fault: Fault) -> AgentError {
        AgentError {
            class: fault.class,
            message: format!("{}: {}", self.name, fault.message),
            remedy: fault.remedy.unwrap_or_else(|| self.remedy(fault.class)),
            resets_at: fault.resets_at,
        }
    }

    fn remedy(&self, class: ErrorClass) -> String {
        let name = &self.name;
        match (class, &self.login) {
            (ErrorClass::Unavailable, _) => {
                "`trycore fleet` lists the agents to choose from.".into()
            }
            (ErrorClass::Auth, Some(login)) => format!("Sign in with `{login}`, or check the key."),
            (ErrorClass::Auth, None) => format!("Sign in to {name}, or check the key."),
            (ErrorClass::Quota, _) => "Wait for the limit to reset, or use another account.".into(),
            (ErrorClass::InvalidModel, _) => format!("Choose a model that {name} offers."),
            (ErrorClass::Transient, _) => "Check the provider's address and try again.".into(),
            (ErrorClass::Timeout, _) => "Try again, with more time if the work needs it.".into(),
            (ErrorClass::Protocol, _) => {
                format!("Check that `{}` works by itself, and try again.", self.program)
            }
        }
    }

    pub(crate) fn missing(&self) -> Fault {
        self.needs("Install", format!("`{}` is not on PATH", self.program))
    }

    /// Refuses a version below the lowest, and returns a note on one above the verified.
    pub(crate) fn vet(&self, version: &str) -> Result<Option<String>, Fault> {
        let (Some(Versions { lowest, verified }), Ok(found)) =
            (&self.versions, Version::parse(version))
        else {
            return Ok(None);
        };
        if found < *lowest {
            return Err(self.needs("Upgrade", format!("version {found} is older than {lowest}")));
        }
        Ok((found > *verified).then(|| format!("{found} is newer than the verified {verified}")))
    }

    fn needs(&self, verb: &str, because: String) -> Fault {
        Fault::unavailable(because).remedy(match &self.install {
            Some(command) => format!("{verb} it with `{command}`."),
            None => format!("{verb} it, or choose another agent of `trycore fleet`."),
        })
    }
}

fn version_flag() -> Vec<String> {
    vec!["--version".to_owned()]
}

/// The agents, in order of preference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalogue(Vec<Cli>);

impl Catalogue {
    pub fn built_in() -> Catalogue {
        let entries = serde_json::from_str(include_str!("catalogue.json"));
        Catalogue(entries.expect("the built-in catalogue is valid"))
    }

    /// Adds an agent, in place of any with the same id.
    pub fn add(&mut self, agent: Cli) {
        match self.0.iter_mut().find(|known| known.id == agent.id) {
            Some(known) => *known = agent,
            None => self.0.push(agent),
        }
    }

    pub fn get(&self, id: &str) -> Option<&Cli> {
        self.iter().find(|agent| agent.id == id)
    }

    /// As [`Catalogue::get`], or else by the name of its program or its maker.
    pub fn called(&self, name: &str) -> Option<&Cli> {
        self.get(name).or_else(|| match name {
            "claude" | "anthropic" => self.get("claude-code"),
            "codex" | "openai" => self.get("codex-cli"),
            _ => None,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cli> {
        self.0.iter()
    }

    pub fn installed(&self, environment: &Environment) -> impl Iterator<Item = &Cli> {
        self.iter().filter(|agent| agent.locate(environment).is_some())
    }
}
