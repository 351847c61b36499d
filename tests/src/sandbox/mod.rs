//! A throwaway repository in which the built binaries run, cut off from the user's machine.
//!
//! ```no_run
//! use trycore_tests::sandbox::Sandbox;
//!
//! let repo = Sandbox::initialised();
//! repo.trycore("hub epic add EP-001 --title 'A cart'").success();
//! repo.ops("claim").success().says("EP-001");
//! repo.bash("git commit -m x").denied();
//! ```

mod git;
mod hook;
mod hub;
mod output;
pub mod platform;
mod programs;
mod repo;
mod run;
mod wait;
pub mod work;

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use hook::Session;
pub use hub::ServedHub;
pub use output::{Decision, Output};
pub use platform::{is_alive, kill};
pub use programs::{bin_dir, binary, files_under, fixture, program, skip};
pub use repo::Repo;
pub use run::{Args, Run, Running};
pub use wait::{DEADLINE, wait_for, wait_until};

/// Owns the temporary folders, and ends every daemon in them when dropped.
///
/// It dereferences to its main clone.
pub struct Sandbox {
    main: Repo,
    top: PathBuf,
    runtime_dir: PathBuf,
    _folders: [TempDir; 2],
}

impl Sandbox {
    /// A git repository on `main`, with one commit, in which trycore is not set up.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Sandbox {
        let sandbox = Sandbox::empty();
        sandbox.create_git_repo();
        sandbox
    }

    /// As [`Sandbox::new`], after `trycore init`: runtime mode and the embedded hub.
    pub fn initialised() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.init();
        sandbox
    }

    /// A repository on `main` whose `.git` is written directly, for machines that have no git.
    pub fn without_git() -> Sandbox {
        let sandbox = Sandbox::empty();
        sandbox.write_git_folder();
        sandbox
    }

    /// An empty folder that is no repository.
    pub fn empty() -> Sandbox {
        let folder = tempfile::Builder::new().prefix("trycore-test-").tempdir().unwrap();
        // A socket's path is limited to about a hundred bytes.
        let short = tempfile::Builder::new().prefix("tc").tempdir_in(platform::short_temp_dir());
        let short = short.unwrap();
        let (top, runtime_dir) = (platform::real_path(folder.path()), short.path().join("run"));
        for name in ["shop", "home", "tmp"] {
            fs::create_dir(top.join(name)).unwrap();
        }
        let main = Repo::isolated(&top, top.join("shop"), &runtime_dir);
        Sandbox { main, top, runtime_dir, _folders: [folder, short] }
    }

    /// Sets a variable for every later command, and so for the daemon that one of them starts.
    pub fn with_env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Sandbox {
        self.main = self.main.env(name, value);
        self
    }

    /// Runs the binaries in `dir` from now on.
    pub fn with_binaries(mut self, dir: &Path) -> Sandbox {
        self.main = self.main.binaries(dir);
        self
    }

    /// The folder that holds the main clone, `home` and `tmp`. Scratch files go here.
    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn home(&self) -> PathBuf {
        self.top.join("home")
    }

    /// `TRYCORE_RUNTIME_DIR`. The first daemon creates it.
    pub fn runtime_dir(&self) -> &Path {
        &self.runtime_dir
    }

    /// Another git repository, at `name` beside the main clone.
    pub fn another_repo(&self, name: &str) -> Repo {
        let repo = self.main.rooted_at(self.top.join(name));
        repo.create_git_repo();
        repo
    }

    /// A clone of the main clone, at `name` beside it.
    pub fn clone_repo(&self, name: &str) -> Repo {
        let root = self.top.join(name);
        self.git(["clone", "-q", ".", root.to_str().unwrap()]);
        self.main.rooted_at(root)
    }

    /// A linked worktree at `name` beside the main clone, on the new branch `feature/NAME`.
    pub fn worktree(&self, name: &str) -> Repo {
        let (root, branch) = (self.top.join(name), format!("feature/{name}"));
        self.git(["worktree", "add", "-q", "-b", &branch, root.to_str().unwrap()]);
        self.main.rooted_at(root)
    }

    /// Starts `hub serve` on a free loopback port, with a new SQLite file.
    pub fn serve_hub(&self) -> ServedHub {
        let database = self.top.join(format!("hub-{}.db", uuid::Uuid::new_v4()));
        self.serve_hub_on(database.to_str().unwrap())
    }

    /// Starts `hub serve` on a free loopback port, with the given `--database`.
    pub fn serve_hub_on(&self, database: &str) -> ServedHub {
        ServedHub::start(self.main.at(self.home()), database)
    }
}

/// Waits until a daemon elsewhere has exited after `seconds` of idleness. One with a shorter limit
/// that still runs then has a reason to.
pub fn outlast_an_idle_daemon(seconds: u32) {
    let other = Sandbox::without_git().with_env("TRYCORE_IDLE_EXIT_S", seconds.to_string());
    other.init();
    if let Some(pid) = other.daemon_pid() {
        wait_until("another daemon's idle exit", || !is_alive(pid));
    }
}

impl Deref for Sandbox {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.main
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.main.print_logs();
        }
        self.main.stop_daemons();
        // These did not stop when asked, or their repository was moved away.
        platform::listeners_in(&self.runtime_dir).into_iter().for_each(kill);
    }
}
