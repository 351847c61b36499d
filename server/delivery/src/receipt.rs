//! What verifying a tree came to.

use std::fmt;

use serde::{Deserialize, Serialize};
use trycore_base::process::End;
use trycore_base::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub tree: String,
    pub base: String,
    pub passed: bool,
    /// Whether it was known already, so that nothing ran.
    pub cached: bool,
    pub sandboxed: bool,
    /// Whether the same tree has also failed.
    pub flaky: bool,
    /// Whether a person has accepted this tree, with its findings.
    pub accepted: bool,
    /// In the order in which they ran. The first failure is the last.
    pub checks: Vec<Check>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: String,
    /// None if it timed out or never started.
    pub exit_code: Option<i32>,
    pub end: End,
    pub seconds: f64,
    /// The end of its output, and after a failure what trycore knows of the cause.
    pub tail: String,
}

/// A reason to doubt a pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub paths: Vec<String>,
    pub detail: String,
    /// Whether it keeps the work from landing.
    pub holds: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    TestsBroken,
    TestsRemoved,
    ChecksChanged,
    OutOfScope,
    NoNewTest,
}

impl Receipt {
    pub fn failure(&self) -> Option<&Check> {
        self.checks.iter().find(|check| !check.passed())
    }

    pub fn holding(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.holds).collect()
    }

    /// The result on one line.
    pub fn summary(&self) -> String {
        let mut line = match self.failure() {
            Some(check) => format!("tree {:.10} failed: {check}", self.tree),
            None => {
                let names = text::join(self.checks.iter().map(|check| &check.name), ", ");
                format!("tree {:.10} passed {names}", self.tree)
            }
        };
        if self.flaky {
            line += " (flaky: it failed before)";
        }
        if !self.findings.is_empty() {
            let kinds = text::join(self.findings.iter().map(|finding| finding.kind), ", ");
            line += &format!("; findings: {kinds}");
        }
        line
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for check in &self.checks {
            let mark = if check.passed() { "ok" } else { "FAILED" };
            writeln!(f, "{mark:<6} {:<9} {:>6.1}s  {}", check.name, check.seconds, check.command)?;
        }
        if let Some(check) = self.failure().filter(|check| !check.tail.is_empty()) {
            writeln!(f, "\n{}\n", check.tail)?;
        }
        for finding in &self.findings {
            writeln!(f, "{finding}")?;
        }
        for note in &self.notes {
            writeln!(f, "note: {note}")?;
        }
        write!(f, "{}{}", self.summary(), if self.cached { " (cached)" } else { "" })
    }
}

impl Check {
    pub fn new(name: &str, command: String, end: End, seconds: f64, tail: String) -> Check {
        let exit_code = if let End::Exited(code) = end { Some(code) } else { None };
        Check { name: name.to_owned(), command, exit_code, end, seconds, tail }
    }

    pub fn passed(&self) -> bool {
        self.end.is_success()
    }

    /// How it ended, and the end of its output.
    pub fn report(&self) -> String {
        format!("{self}\n{}", self.tail).trim_end().to_owned()
    }

    pub(crate) fn explain(&mut self, cause: &str) {
        self.tail = format!("{}\n\ntrycore: {cause}", self.tail).trim_start().to_owned();
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.command.is_empty() {
            return f.write_str("the tree would not work in a fresh clone");
        }
        write!(f, "{} (`{}`) {}", self.name, self.command, self.end)
    }
}

impl Finding {
    pub(crate) fn new(kind: Kind, paths: Vec<String>, detail: String) -> Finding {
        Finding { kind, paths, detail, holds: false }
    }

    /// Its kind and its paths, on one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.kind, text::some_of(&self.paths))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", if self.holds { "HOLDS " } else { "found " }, self.headline())?;
        self.detail.lines().try_for_each(|line| write!(f, "\n       {line}"))
    }
}
