//! Scripts for `fake-agent`, an ACP agent that answers at once and misbehaves on request.
//!
//! ```no_run
//! use trycore_tests::agent_clis::fake::{Act, Fake};
//! use trycore_tests::sandbox::Sandbox;
//!
//! let repo = Sandbox::initialised();
//! Fake::new()
//!     .when("backend", [Act::write("api.txt", "api\n"), Act::Cost(0.25), Act::say("Done.")])
//!     .otherwise([Act::Hang])
//!     .add_to(&repo, "fake");
//! repo.trycore("session 'the backend' --agent fake");
//! ```

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sandbox::{Sandbox, binary};

/// One thing that the agent does. After the last, it ends the turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Act {
    Say(String),
    /// Says the value of one of its environment variables, as `NAME=value;`.
    SayVariable(String),
    /// Asks, and if allowed writes the file and its folders. `{folder}` in the path stands for the
    /// name of the session's folder, which tells one task's worktree from another's.
    Write {
        path: String,
        content: String,
    },
    /// Asks, and if allowed runs the command with `sh -c` and waits for it.
    Run(String),
    /// Starts a process whose parent exits at once, and says `orphan=PID;`. It needs no shell.
    Abandon,
    /// Adds this many dollars to the session's cost.
    Cost(f64),
    /// Ends the turn with a provider's error, as an HTTP status and its words.
    Fail {
        status: u16,
        message: String,
    },
    /// Takes its time.
    Pause(Duration),
    /// Waits until the file exists, or the turn is cancelled.
    AwaitFile(PathBuf),
    /// Waits until the turn is cancelled.
    Hang,
    /// Stops for ever, heeding neither a cancel nor the end of its input.
    Freeze,
    /// Prints the words on stderr and exits with code 3.
    Die(String),
    /// Prints the line as it is.
    Garbage(String),
    /// Prints valid messages without end.
    Flood,
    /// Prints one line without end.
    EndlessLine,
}

impl Act {
    pub fn say(text: impl Into<String>) -> Act {
        Act::Say(text.into())
    }

    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Act {
        Act::Write { path: path.into(), content: content.into() }
    }

    pub fn run(command: impl Into<String>) -> Act {
        Act::Run(command.into())
    }

    pub fn fail(status: u16, message: &str) -> Act {
        Act::Fail { status, message: message.to_owned() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub when: String,
    pub acts: Vec<Act>,
}

/// The first rule whose text is in the prompt is followed. The models are `m1` and `m2`, and a
/// turn reports 1,000 input and 100 output tokens.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fake {
    pub rules: Vec<Rule>,
    /// Done before it answers `initialize`.
    pub at_start: Vec<Act>,
    pub version: Option<String>,
}

impl Fake {
    pub fn new() -> Fake {
        Fake::default()
    }

    pub fn when(mut self, in_prompt: &str, acts: impl IntoIterator<Item = Act>) -> Fake {
        self.rules.push(Rule { when: in_prompt.to_owned(), acts: acts.into_iter().collect() });
        self
    }

    pub fn otherwise(self, acts: impl IntoIterator<Item = Act>) -> Fake {
        self.when("", acts)
    }

    /// Saves the script and returns the agent's argv. Each launch reads the script anew.
    pub fn save(&self, script: &Path) -> Vec<String> {
        fs::write(script, serde_json::to_vec(self).unwrap()).unwrap();
        [&binary("fake-agent"), script].map(|path| path.to_str().unwrap().to_owned()).into()
    }

    /// Adds it to the sandbox's fleet as `id`, in place of any script that had that id.
    pub fn add_to(&self, sandbox: &Sandbox, id: &str) -> Prompts {
        let script = sandbox.top().join(format!("{id}.json"));
        sandbox.command(["fleet", "add", id, "--"]).args(self.save(&script)).run().success();
        Prompts::beside(&script)
    }
}

/// A prompt that the agent received.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub folder: PathBuf,
    pub model: String,
    pub session_id: String,
    pub pid: u32,
}

/// The log of a script's prompts, a JSON line each.
pub struct Prompts(pub PathBuf);

impl Prompts {
    pub fn beside(script: &Path) -> Prompts {
        Prompts(script.with_extension("prompts"))
    }

    pub fn all(&self) -> Vec<Prompt> {
        let log = fs::read_to_string(&self.0).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}
