//! Wire types of the daemon's local API.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::platform;
use crate::platform::path::PathBuf;

/// Carries the [`Caller`], as JSON.
pub const CALLER_HEADER: &str = "trycore-caller";
/// Carries [`version`] in both directions.
pub const VERSION_HEADER: &str = "trycore-version";
/// The status with which a daemon turns away a newer caller, having done nothing.
pub const STATUS_OUTDATED: u16 = 426;
/// The status with which a daemon that is exiting turns a caller away, having done nothing.
pub const STATUS_LEAVING: u16 = 410;
/// The code of a reply that only says that the op goes on. Sending the request again waits for it.
pub const STILL_RUNNING: u8 = 75;
/// The largest hook payload, and the largest file that an op takes.
pub const MAX_INPUT_BYTES: usize = 16 << 20;

/// What precedes the version in either binary.
pub const STAMP_PREFIX: &str = "trycore-build:";

/// This build's version. It is read from a stamp that `strings` finds in either binary.
pub fn version() -> &'static str {
    let stamp = core::hint::black_box(concat!("trycore-build:", env!("CARGO_PKG_VERSION")));
    &stamp[STAMP_PREFIX.len()..]
}

/// The hook events of the agent CLIs.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
    strum::VariantNames,
)]
pub enum HookEvent {
    SessionStart,
    SessionEnd,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    PermissionRequest,
    UserPromptSubmit,
    Notification,
    PreCompact,
    PostCompact,
    Stop,
    StopFailure,
    SubagentStart,
    SubagentStop,
}

/// Who is calling, and from where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    /// The top of the worktree.
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub parent_pid: Option<u32>,
    /// The leader of the terminal's session, which outlives each command typed in it.
    pub terminal_pid: Option<u32>,
    /// Those of [`FORWARDED_VARIABLES`] that are set.
    pub env: BTreeMap<String, String>,
    /// Whether an earlier daemon may have acted on this very request.
    #[serde(default)]
    pub resent: bool,
}

/// The only variables that the daemon learns from a caller, unless that asks it to run something.
pub const FORWARDED_VARIABLES: &[&str] = &[
    "CLAUDE_PID",
    "CLAUDE_CODE_SESSION_ID",
    crate::authority::INSIDE_RUN_VARIABLE,
    "TRYCORE_RUNTIME_MODE",
    "BUILD_CONFIG_FILE",
    "TMPDIR",
    "TRYCORE_HOOK_TIMEOUT_S",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
];

impl Caller {
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }
}

/// The body of `POST /v1/ops`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpsRequest {
    /// The act's `client_event_id`. A request that is sent again keeps it, and counts once.
    pub id: String,
    pub args: Vec<String>,
    /// The files that the arguments name, by that name (`-` is stdin), or why one was unreadable.
    /// The caller reads them, since the daemon sees neither its pipes nor its sandbox.
    pub files: BTreeMap<String, Result<String, String>>,
    /// All the caller's variables, for an op that may run checks or reach a git remote. Never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, String>>,
}

/// What the caller prints, and its exit code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Reply {
    pub fn out(stdout: impl Into<String>) -> Reply {
        Reply { stdout: stdout.into(), ..Reply::default() }
    }

    pub fn failure(code: u8, message: &str) -> Reply {
        Reply { code, stdout: String::new(), stderr: format!("{message}\n") }
    }

    /// The PreToolUse answer that leaves the decision to the person.
    pub fn ask(reason: &str) -> Reply {
        let output = serde_json::json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": reason,
        }});
        Reply::out(format!("{output}\n"))
    }

    pub fn print(&self) {
        platform::print(&self.stdout, &self.stderr);
    }

    #[cfg(feature = "std")]
    pub fn emit(&self) -> std::process::ExitCode {
        self.print();
        self.code.into()
    }
}
