//! What a command did, as one value. An assertion that fails shows all of it.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Output {
    pub command: String,
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

/// How Claude Code reads the answer of a PreToolUse hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Output {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert!(self.code == Some(code), "expected exit code {code}\n{self}");
        self
    }

    /// Stdout, then stderr.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Output {
        assert!(self.text().contains(text), "expected {text:?} in the output\n{self}");
        self
    }

    /// For prose: asserts that stdout or stderr holds one of `words`, in any letter case.
    #[track_caller]
    pub fn mentions(self, words: &[&str]) -> Output {
        let text = self.text().to_lowercase();
        let found = words.iter().any(|word| text.contains(&word.to_lowercase()));
        assert!(found, "expected one of {words:?} in the output\n{self}");
        self
    }

    /// Asserts that neither stdout nor stderr holds `text`.
    #[track_caller]
    pub fn lacks(self, text: &str) -> Output {
        assert!(!self.text().contains(text), "did not expect {text:?} in the output\n{self}");
        self
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Output {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Output {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    /// Asserts exit code 0 and no output.
    #[track_caller]
    pub fn silent(self) -> Output {
        assert!(self.text().is_empty(), "expected no output\n{self}");
        self.success()
    }

    /// Stdout, parsed.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }

    #[track_caller]
    pub fn decision(&self) -> Decision {
        let asks = || self.hook_field("/hookSpecificOutput/permissionDecision") == "ask";
        match self.code {
            Some(2) if !self.stderr.trim().is_empty() => Decision::Deny,
            Some(0) if self.stdout.is_empty() => Decision::Allow,
            Some(0) if asks() => Decision::Ask,
            _ => panic!("not the answer of a PreToolUse hook\n{self}"),
        }
    }

    #[track_caller]
    pub fn decides(self, decision: Decision) -> Output {
        assert!(self.decision() == decision, "expected {decision:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn allowed(self) -> Output {
        self.decides(Decision::Allow)
    }

    #[track_caller]
    pub fn asked(self) -> Output {
        self.decides(Decision::Ask)
    }

    #[track_caller]
    pub fn denied(self) -> Output {
        self.decides(Decision::Deny)
    }

    /// What a hook tells the model; empty if nothing.
    pub fn additional_context(&self) -> String {
        self.hook_field("/hookSpecificOutput/additionalContext")
    }

    /// What a hook tells the person; empty if nothing.
    pub fn system_message(&self) -> String {
        self.hook_field("/systemMessage")
    }

    fn hook_field(&self, pointer: &str) -> String {
        let output: Value = serde_json::from_str(&self.stdout).unwrap_or_default();
        output.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Output { command, code, stdout, stderr, elapsed } = self;
        writeln!(f, "$ {command:.400}\nexit code: {code:?}, after {elapsed:.2?}")?;
        write!(f, "--- stdout ---\n{stdout:.6000}--- stderr ---\n{stderr:.6000}--- end ---")
    }
}
