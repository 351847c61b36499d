//! Ways of making faults that several tests share.

use std::path::{Path, PathBuf};

use trycore_tests::sandbox::platform::{self, Signal};
use trycore_tests::sandbox::work::DATABASE;
use trycore_tests::sandbox::{Args, Output, Repo, Run, Sandbox, binary, program, skip, wait_until};

pub const NOBODY: &str = "65534";

/// Set up with the embedded hub, holding `EP-001`.
pub fn working() -> Sandbox {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo
}

pub fn socket_of(repo: &Repo) -> PathBuf {
    repo.start_daemon();
    repo.status()["socket"].as_str().unwrap().into()
}

/// The payload of a call that the guards must deny on `main`.
pub fn forbidden_call(repo: &Repo) -> String {
    let input = serde_json::json!({"command": "git commit -m x"});
    let fields = serde_json::json!({"tool_name": "Bash", "tool_input": input});
    repo.payload("PreToolUse", fields).to_string()
}

/// `trycore ARGS`, started by `wrapper`.
pub fn wrapped(repo: &Repo, wrapper: impl Args, args: impl Args) -> Run {
    let mut words = wrapper.words();
    repo.program(words.remove(0), words).args([repo.shim().to_str().unwrap()]).args(args)
}

/// `trycore ARGS`, after a line of shell such as `umask 000`.
pub fn after_shell(repo: &Repo, line: &str, args: impl Args) -> Run {
    wrapped(repo, ["sh", "-c", &format!("{line} && exec \"$@\""), "sh"], args)
}

/// Whether the wrapper is installed and may do its work here. If not, the test should return.
pub fn can_use(repo: &Repo, wrapper: &str) -> bool {
    let mut words = wrapper.words();
    let Some(path) = program(&words.remove(0)) else { return false };
    let works = repo.program(path, words).args("true").run().code == Some(0);
    if !works {
        skip(&format!("`{wrapper}` is not permitted here"));
    }
    works
}

/// The wrapper that runs a command as another user.
pub fn as_nobody() -> String {
    format!("setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups")
}

/// Copies both binaries into `dir` through a `sed` script. Another process writes them, because a
/// file that a thread here has open for writing cannot be executed while a sibling forks.
pub fn copy_binaries(repo: &Repo, dir: &Path, script: &str) {
    let copy = r#"mkdir -p "$1" && sed "$2" "$3" >"$1/$4.new" && chmod 755 "$1/$4.new" && mv "$1/$4.new" "$1/$4""#;
    for name in ["trycore", "trycored"] {
        let built = binary(name);
        let args = ["-c", copy, "sh", dir.to_str().unwrap(), script, built.to_str().unwrap(), name];
        repo.program("sh", args).run().success();
    }
}

/// Stops the daemon and changes its database, for faults that cannot be made from outside.
pub fn tamper(repo: &Repo, sql: &str) -> usize {
    repo.trycore("stop").success();
    rusqlite::Connection::open(repo.path(DATABASE)).unwrap().execute(sql, []).unwrap()
}

/// Starts `slower`, makes the call once, and asserts that `slower` still waits then.
/// Load delays both, so their order holds where a limit in seconds would not.
#[track_caller]
pub fn returns_before(slower: Run, call: impl FnOnce() -> Output) {
    let mut slower = slower.spawn();
    let output = call();
    assert!(!slower.has_exited(), "{output}\nreturned only after\n{}", slower.output());
}

/// A hook that is not yet called.
pub fn hook_call(repo: &Repo, event: &str) -> Run {
    let payload = repo.payload(event, serde_json::json!({"source": "startup"}));
    repo.command(["hook", event]).stdin(payload.to_string())
}

/// A process under SIGSTOP. It runs again when this is dropped.
pub struct Frozen(pub u32);

impl Frozen {
    pub fn daemon_of(repo: &Repo) -> Frozen {
        let pid = repo.start_daemon();
        platform::signal(pid, Signal::SIGSTOP);
        wait_until("the freeze", || platform::procfs::read(pid, "status").contains("State:\tT"));
        Frozen(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if platform::is_alive(self.0) {
            platform::signal(self.0, Signal::SIGCONT);
        }
    }
}
