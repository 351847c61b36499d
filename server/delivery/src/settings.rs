//! `[commands]` and `[verify]`: what the checks are, and how strictly they count.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::paths::Paths;
use trycore_base::period::Period;
use trycore_base::process::Argv;
use trycore_base::text;

use crate::receipt::Kind;
use crate::sandbox::{Mode, Policy};

pub const CONFIG_FILE: &str = ".trycore/config.toml";
pub const INSTALL: &str = "install";
pub const BUILD: &str = "build";
pub const TEST: &str = "test";
const USUAL_CHECKS: [&str; 4] = [BUILD, "typecheck", "lint", TEST];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub commands: BTreeMap<String, Argv>,
    pub verify: Verify,
    /// Read by whoever they belong to.
    #[serde(skip)]
    tables: toml::Table,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    /// Whether a pass of a gate is measured first.
    pub required: bool,
    pub checks: Option<Vec<String>>,
    /// Which files are tests. Empty: each ecosystem's usual names.
    pub tests: Paths,
    /// Ignored files that a clean tree needs.
    pub copy: Paths,
    pub hold: Vec<Kind>,
    /// For each command.
    pub timeout: Option<Period>,
    pub sandbox: Mode,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub network: bool,
    pub variables: Vec<String>,
}

impl Default for Verify {
    fn default() -> Verify {
        let Policy { sandbox, readable, writable, network, variables } = Policy::default();
        Verify {
            required: false,
            checks: None,
            tests: Paths::default(),
            copy: Paths::default(),
            hold: vec![
                Kind::TestsBroken,
                Kind::TestsRemoved,
                Kind::ChecksChanged,
                Kind::OutOfScope,
            ],
            timeout: None,
            sandbox,
            readable,
            writable,
            network,
            variables,
        }
    }
}

impl Verify {
    pub fn policy(&self) -> Policy {
        let Verify { sandbox, readable, writable, network, variables, .. } = self.clone();
        Policy { sandbox, readable, writable, network, variables }
    }

    pub fn time_limit(&self) -> Period {
        self.timeout.unwrap_or(Period::minutes(15))
    }
}

impl Settings {
    pub fn new(commands: BTreeMap<String, Argv>, verify: Verify) -> Settings {
        Settings { commands, verify, tables: toml::Table::new() }
    }

    pub fn parse(text: &str) -> Result<Settings> {
        let invalid = |error| Error::new(format!("{CONFIG_FILE} is not valid: {error}"));
        let tables = toml::from_str(text).map_err(invalid)?;
        let settings = Settings { tables, ..toml::from_str(text).map_err(invalid)? };
        settings.validate().map(|()| settings)
    }

    /// Refuses a check that is listed and could never run.
    pub fn validate(&self) -> Result<()> {
        let mut listed = self.verify.checks.iter().flatten();
        match listed.find(|name| !self.commands.contains_key(*name)) {
            None => Ok(()),
            Some(name) => Err(Error::new(format!(
                "[verify] checks in {CONFIG_FILE} lists `{name}`, which is not under [commands]"
            ))
            .hint("Declare it, or take it off the list.")),
        }
    }

    /// Another table of the same file, such as `land`.
    pub fn table<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let invalid =
            |error| Error::new(format!("[{name}] in {CONFIG_FILE} is not valid: {error}"));
        let table = self.tables.get(name).cloned();
        table.map_or_else(|| Ok(T::default()), |table| table.try_into().map_err(invalid))
    }

    /// Whether nothing is set, as in a file of comments.
    pub fn is_blank(&self) -> bool {
        self.commands.is_empty() && self.tables.keys().all(|name| name == "commands")
    }

    /// The commands that decide, in the order in which they run.
    pub fn checks(&self) -> Vec<(&str, &Argv)> {
        let names = match &self.verify.checks {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => USUAL_CHECKS.to_vec(),
        };
        names.into_iter().filter_map(|name| Some((name, self.commands.get(name)?))).collect()
    }

    pub fn install(&self) -> Option<&Argv> {
        self.commands.get(INSTALL)
    }

    /// These settings, with `test` as the one check.
    pub fn only_test(mut self) -> Settings {
        self.verify.checks = Some(vec![TEST.to_owned()]);
        self
    }

    /// Differs between two settings that could give one tree different results.
    pub(crate) fn digest(&self) -> String {
        let Verify { tests, copy, .. } = &self.verify;
        let deciding = (self.install(), self.checks(), tests, copy, self.verify.policy());
        text::sha256(serde_json::json!(deciding).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(settings: &Settings) -> Vec<&str> {
        settings.checks().into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn the_checks_are_the_usual_ones_that_are_declared_unless_listed() {
        let commands = "[commands]\ntest = 'a'\nlint = 'b'\ne2e = 'c'\ninstall = 'd'\n";
        assert_eq!(names(&Settings::parse(commands).unwrap()), ["lint", "test"]);
        let listed = Settings::parse(&format!("{commands}[verify]\nchecks = ['e2e', 'lint']"));
        assert_eq!(names(&listed.unwrap()), ["e2e", "lint"]);
    }

    #[test]
    fn a_slip_that_would_switch_a_check_off_is_refused_by_name() {
        for (text, named) in [
            ("[verify]\nchecks = ['tset']", "tset"),
            ("[verify]\nrequierd = true", "requierd"),
            ("[verify]\nhold = ['tests_broken']", "tests_broken"),
        ] {
            assert!(Settings::parse(text).unwrap_err().to_string().contains(named), "{text}");
        }
    }

    #[test]
    fn only_what_decides_a_result_is_in_the_digest() {
        let digest =
            |more| Settings::parse(&format!("[commands]\ntest = 'a'\n{more}")).unwrap().digest();
        assert_eq!(
            digest(""),
            digest("format = 'b'\n[verify]\nrequired = true\n[budget]\nusd = 1")
        );
        assert_ne!(digest(""), digest("install = 'b'"));
        assert_ne!(digest(""), digest("[verify]\nsandbox = 'on'"));
    }
}
