//! A notifier that keeps what it is given.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use trycore_tests::sandbox::platform::set_mode;
use trycore_tests::sandbox::{Sandbox, wait_for};

pub const SETTINGS: &str = "[notify]\ncommand = 'bin/notify'\n";
/// Types the command of each question and gate, as a person would.
pub const OBEYS: &str = r#"case $notice in *'"kind":"question.raised"'* | *'"kind":"gate.requested"'*)
  $(printf '%s' "$notice" | sed 's/.*"command":"\([^"]*\)".*/\1/') ;;
esac"#;

pub struct Inbox(PathBuf);

impl Inbox {
    /// Writes `bin/notify`, which keeps `$notice` and then does `also`.
    pub fn install(repo: &Sandbox, also: &str) -> Inbox {
        let file = repo.top().join("notices");
        let keep = format!("notice=$(cat)\nprintf '%s\\n' \"$notice\" >> '{}'", file.display());
        set_mode(&repo.write("bin/notify", format!("#!/bin/sh\n{keep}\n{also}\n")), 0o755);
        Inbox(file)
    }

    pub fn all(&self) -> Vec<Value> {
        let lines = fs::read_to_string(&self.0).unwrap_or_default();
        lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn kinds(&self) -> Vec<String> {
        self.all().iter().map(|notice| notice["kind"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits for a notice of `kind`, and returns the latest.
    #[track_caller]
    pub fn last(&self, kind: &str) -> Value {
        wait_for(kind, || self.all().into_iter().rfind(|notice| notice["kind"] == kind))
    }
}
