//! What several of these tests need.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use trycore_tests::sandbox::{Repo, Run, platform};

pub const SETTINGS: &str = ".claude/settings.json";
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
pub const CONFIG: &str = ".claude/config/build-config.json";
pub const POLICY: &str = ".claude/config/policy.json";
pub const CREDENTIALS: &str = ".claude/state/runtime.credentials";

pub fn packaging(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../packaging").join(name)
}

/// Every file under `root`, but for git's folder and the daemon's state.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if !path.is_dir() {
                let content = fs::read(&path).unwrap().escape_ascii().to_string();
                files.insert(path.strip_prefix(root).unwrap().to_owned(), content);
            } else if !path.ends_with(".git") && !path.ends_with(".claude/state") {
                folders.push(path);
            }
        }
    }
    files
}

/// The command line of each hook for `event`.
pub fn hooks(settings: &Value, event: &str) -> Vec<String> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let line = |hook: Value| {
        let words = [hook["command"].clone()].into_iter().chain(list(&hook["args"]));
        words.map(|word| word.as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    list(&settings["hooks"][event])
        .iter()
        .flat_map(|group| list(&group["hooks"]))
        .map(line)
        .collect()
}

pub fn write_program(repo: &Repo, path: impl AsRef<Path>, text: &str) -> PathBuf {
    let path = repo.write(path, text);
    platform::set_mode(&path, 0o755);
    path
}

/// A program that takes and answers JSON-RPC, a message on each line.
pub struct Peer {
    child: Child,
    answers: BufReader<ChildStdout>,
    last_id: u64,
}

impl Peer {
    pub fn start(run: Run) -> Peer {
        let mut command = run.into_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Peer { answers: BufReader::new(child.stdout.take().unwrap()), child, last_id: 0 }
    }

    pub fn notify(&mut self, method: &str) {
        self.send(json!({"jsonrpc": "2.0", "method": method}));
    }

    /// The whole response, with its `result` or its `error`.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        let lines = (&mut self.answers).lines().map(Result::unwrap);
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
        messages.find(|message| message["id"] == self.last_id).expect("an answer")
    }

    fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Peer {
    /// Waiting closes its stdin, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
