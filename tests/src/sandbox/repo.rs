//! One checkout, and the environment in which commands run there.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::programs::{bin_dir, executable};
use super::{Args, Output, Run, is_alive, kill, platform, wait_for, wait_until};

/// A cheap handle. The methods that change something return a changed copy.
#[derive(Clone)]
pub struct Repo {
    root: PathBuf,
    cwd: PathBuf,
    bin_dir: PathBuf,
    env: BTreeMap<String, OsString>,
    /// Every checkout of the sandbox, in any of which a daemon may have been started.
    roots: Arc<Mutex<Vec<PathBuf>>>,
}

impl Repo {
    pub(super) fn isolated(top: &Path, root: PathBuf, runtime_dir: &Path) -> Repo {
        let (home, tmp) = (top.join("home"), top.join("tmp"));
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        let mut env: BTreeMap<_, _> = platform::base_environment(&home, &tmp).into_iter().collect();
        env.extend([
            ("PATH".to_owned(), env::var_os("PATH").unwrap_or_default()),
            ("GIT_CONFIG_NOSYSTEM".to_owned(), "1".into()),
            ("TRYCORE_RUNTIME_DIR".to_owned(), runtime_dir.into()),
            // So that `work` asks nothing of this machine's login manager.
            (
                "DBUS_SYSTEM_BUS_ADDRESS".to_owned(),
                format!("unix:path={}/bus", tmp.display()).into(),
            ),
            // On a loaded machine the daemon can miss the usual half second.
            ("TRYCORE_HOOK_TIMEOUT_S".to_owned(), "30".into()),
        ]);
        let roots = Arc::new(Mutex::new(vec![root.clone()]));
        Repo { cwd: root.clone(), root, bin_dir: PathBuf::new(), env, roots }.binaries(&bin_dir())
    }

    /// The same environment, in the checkout at `root`.
    pub fn rooted_at(&self, root: PathBuf) -> Repo {
        self.roots.lock().push(root.clone());
        Repo { cwd: root.clone(), root, ..self.clone() }
    }

    /// The same checkout, with commands running in `dir`, which may be relative to its root.
    pub fn at(&self, dir: impl AsRef<Path>) -> Repo {
        Repo { cwd: self.root.join(dir), ..self.clone() }
    }

    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> Repo {
        let mut repo = self.clone();
        repo.env.insert(name.to_owned(), value.as_ref().to_owned());
        repo
    }

    /// Runs the `trycore` in `dir`, and puts that folder first on `PATH`.
    pub fn binaries(&self, dir: &Path) -> Repo {
        let rest = env::split_paths(&self.env["PATH"]);
        let path = env::join_paths([dir.to_owned()].into_iter().chain(rest)).unwrap();
        Repo { bin_dir: dir.to_owned(), ..self.env("PATH", path) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Every variable that commands get.
    pub fn environment(&self) -> &BTreeMap<String, OsString> {
        &self.env
    }

    pub fn shim(&self) -> PathBuf {
        executable(&self.bin_dir, "trycore")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_json(&self, name: impl AsRef<Path>, value: &Value) -> PathBuf {
        self.write(name, format!("{value:#}\n"))
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    #[track_caller]
    pub fn read_json(&self, name: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Changes a JSON file, which starts as `{}` if it is missing.
    #[track_caller]
    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value =
            if self.exists(name) { self.read_json(name) } else { serde_json::json!({}) };
        edit(&mut value);
        self.write_json(name, &value);
    }

    pub fn exists(&self, name: impl AsRef<Path>) -> bool {
        self.path(name).exists()
    }

    /// Prepares any program to run here.
    pub fn program(&self, program: impl AsRef<OsStr>, args: impl Args) -> Run {
        Run::new(program.as_ref(), args, &self.cwd, &self.env)
    }

    /// Prepares `trycore ARGS`, to be given stdin or variables, or to be run in the background.
    pub fn command(&self, args: impl Args) -> Run {
        self.program(self.shim(), args)
    }

    /// Runs `trycore ARGS`.
    #[track_caller]
    pub fn trycore(&self, args: impl Args) -> Output {
        self.command(args).run()
    }

    /// Runs `trycore ops ARGS`.
    #[track_caller]
    pub fn ops(&self, args: impl Args) -> Output {
        self.command("ops").args(args).run()
    }

    /// Runs `trycore ARGS --json`, which must succeed.
    #[track_caller]
    pub fn json(&self, args: impl Args) -> Value {
        self.command(args).args("--json").run().success().json()
    }

    /// Sets the repository up with the embedded hub.
    #[track_caller]
    pub fn init(&self) -> Output {
        self.trycore("init").success()
    }

    /// Sets the repository up in runtime mode, as the agent that `token` is at the hub `url`.
    #[track_caller]
    pub fn init_with_hub(&self, url: &str, token: &str) -> Output {
        self.command("init --mode runtime --runtime-url").args([url]).stdin(token).run().success()
    }

    /// `status --json` of a daemon that is running.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.json("status")
    }

    /// The pid of the daemon, if one runs. It starts none.
    pub fn daemon_pid(&self) -> Option<u32> {
        let status = self.trycore("status --json");
        let status: Value = serde_json::from_str(&status.stdout).ok()?;
        status["pid"].as_u64()?.try_into().ok()
    }

    /// Starts the daemon if need be, and returns its pid.
    #[track_caller]
    pub fn start_daemon(&self) -> u32 {
        self.trycore("start").success();
        wait_for("the daemon to answer", || self.daemon_pid())
    }

    /// Kills the running daemon without warning, and waits until it is gone.
    #[track_caller]
    pub fn kill_daemon(&self) -> u32 {
        let pid = wait_for("a daemon to kill", || self.daemon_pid());
        kill(pid);
        wait_until("the killed daemon to be gone", || !is_alive(pid));
        pid
    }

    /// Flushes this worktree's outbox until nothing is pending.
    #[track_caller]
    pub fn drain(&self) {
        wait_until("the outbox to drain", || self.trycore("outbox flush").code == Some(0));
    }

    /// The roots, in the whole sandbox, at which a daemon may have been started.
    fn used_roots(&self) -> Vec<Repo> {
        let roots = self.roots.lock().clone();
        let used = roots.into_iter().filter(|root| root.join(".git/trycore").exists());
        used.map(|root| Repo { cwd: root.clone(), root, ..self.clone() }).collect()
    }

    pub(super) fn stop_daemons(&self) {
        for repo in self.used_roots() {
            let _ = repo.command("stop").try_run();
        }
    }

    pub(super) fn print_logs(&self) {
        for repo in self.used_roots() {
            let log = repo.command("logs").try_run().map(|logs| logs.stdout).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(30)..].join("\n");
            eprintln!("--- end of the daemon's log in {} ---\n{tail}", repo.root.display());
        }
    }
}
