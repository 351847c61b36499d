//! The one place that starts git.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::error::{Error, Result};
use crate::period::Period;
use crate::process::Environment;
use crate::process::scope::{Keeper, Pipes};
use crate::text;

const TIME_LIMIT: Period = Period::minutes(10);
/// Nobody is there to unlock a signing key or to settle a hook, and upkeep would outlive the call.
const UNATTENDED: [&str; 6] = [
    "commit.gpgsign=false",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
];

/// Git in one folder. The methods that take and return it adjust a copy for some calls.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    env: Environment,
    settings: Vec<String>,
    kept: bool,
}

/// How one git command ended.
#[derive(Debug)]
pub struct Exit {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Git {
    /// Git that runs no hook, signs nothing, asks nothing and leaves no upkeep running.
    pub fn new(folder: &Path, env: &Environment) -> Git {
        UNATTENDED.into_iter().fold(Git::as_configured(folder, env), Git::with_setting)
    }

    /// Git with the person's own hooks and signing.
    pub fn as_configured(folder: &Path, env: &Environment) -> Git {
        Git { folder: folder.to_owned(), env: env.clone(), settings: Vec::new(), kept: false }
            .with_variable("GIT_OPTIONAL_LOCKS", "0")
            .with_variable("GIT_TERMINAL_PROMPT", "0")
    }

    /// As [`Git::new`], with this process's environment.
    pub fn here(folder: &Path) -> Git {
        Git::new(folder, &Environment::of_this_process())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn at(&self, folder: &Path) -> Git {
        Git { folder: folder.to_owned(), ..self.clone() }
    }

    /// `setting` is `key=value`, as for `git -c`.
    pub fn with_setting(mut self, setting: &str) -> Git {
        self.settings.push(setting.to_owned());
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl Into<String>) -> Git {
        self.env.set(name, value);
        self
    }

    /// Runs under a keeper, so that neither git nor its filters outlive a daemon that is killed.
    /// That costs a process, and is for commands that write a checkout or use the network.
    pub fn kept(self) -> Git {
        Git { kept: true, ..self }
    }

    /// Any exit is `Ok`.
    pub async fn run(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Exit> {
        let converse = async {
            if self.kept { self.keep(args, input).await } else { self.spawn(args, input).await }
        };
        let exit = tokio::time::timeout(TIME_LIMIT.duration(), converse).await;
        exit.map_err(|_| self.failure(args, format!("it took over {TIME_LIMIT}")))?
            .map_err(|error| self.failure(args, error))
    }

    /// What a command that must succeed printed, less the last line break.
    pub async fn bytes(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        self.succeeded(args, self.run(args, input).await?)
    }

    pub async fn text(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        self.bytes(args, &[]).await.map(lossy)
    }

    /// For a command that ends each name with a NUL.
    pub async fn names(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
        Ok(self.text(args).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// For a command whose silent exit 1 means "no" or "none". Any other failure is an error.
    pub async fn ask(&self, args: &[impl AsRef<OsStr>]) -> Result<Option<String>> {
        match self.run(args, &[]).await? {
            Exit { code: Some(1), stderr, .. } if stderr.is_empty() => Ok(None),
            exit => self.succeeded(args, exit).map(|stdout| Some(lossy(stdout))),
        }
    }

    /// The commit that `name` names; none if there is no such commit.
    pub async fn commit(&self, name: &str) -> Result<Option<String>> {
        // Unlike `rev-parse`, this says "missing" and succeeds, so no failure can pass for that.
        let question = format!("{}^{{commit}}\n", name.replace('\n', " "));
        let answer = self.bytes(&["cat-file", "--batch-check"], question.as_bytes()).await?;
        Ok(match lossy(answer).split(' ').collect::<Vec<_>>()[..] {
            [commit, "commit", size] if size.parse::<u64>().is_ok() => Some(commit.to_owned()),
            _ => None,
        })
    }

    /// The commit of a local branch; none if there is no such branch.
    pub async fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.commit(&format!("refs/heads/{branch}")).await
    }

    /// The first `limit` bytes that a command prints. Git is stopped there.
    pub async fn first_bytes(&self, args: &[impl AsRef<OsStr>], limit: usize) -> Result<Vec<u8>> {
        let read = async {
            let (mut git, mut start) = (self.child(args)?, Vec::new());
            let stdout = git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            stdout.take(limit as u64).read_to_end(&mut start).await?;
            if start.len() == limit {
                return Ok(Exit { code: Some(0), stdout: start, stderr: String::new() });
            }
            git.wait_with_output().await.map(|output| Exit { stdout: start, ..output.into() })
        };
        match read.await.map_err(|error: io::Error| self.failure(args, error))? {
            Exit { code: Some(0), stdout, .. } => Ok(stdout),
            exit => self.succeeded(args, exit),
        }
    }

    /// As [`Git::text`], for code that may block.
    pub fn text_blocking(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = self.command(args).output().map_err(|error| self.failure(args, error))?;
        self.succeeded(args, output.into()).map(lossy)
    }

    /// The error for a command that did not succeed.
    pub fn failure(&self, args: &[impl AsRef<OsStr>], cause: impl Display) -> Error {
        let verb = text::join(args.iter().take(2).map(|arg| arg.as_ref().display()), " ");
        let cause = text::line(&cause.to_string(), 500);
        Error::new(format!("`git {verb}` failed in {}: {cause}", self.folder.display()))
    }

    fn succeeded(&self, args: &[impl AsRef<OsStr>], mut exit: Exit) -> Result<Vec<u8>> {
        if exit.code != Some(0) {
            return Err(self.failure(args, exit.stderr));
        }
        exit.stdout.pop_if(|last| *last == b'\n');
        Ok(exit.stdout)
    }

    fn arguments(&self, args: &[impl AsRef<OsStr>]) -> Vec<OsString> {
        let settings = self.settings.iter().flat_map(|setting| ["-c".into(), setting.into()]);
        settings.chain(args.iter().map(|arg| arg.as_ref().to_owned())).collect()
    }

    fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        // Given a whole path, the standard library spawns the program without copying this process.
        let program = self.env.find_program("git", &self.folder).unwrap_or_else(|| "git".into());
        let mut git = Command::new(program);
        git.args(self.arguments(args)).current_dir(&self.folder).env_clear().envs(self.env.iter());
        git
    }

    fn child(&self, args: &[impl AsRef<OsStr>]) -> io::Result<tokio::process::Child> {
        let mut git = tokio::process::Command::from(self.command(args));
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        git.kill_on_drop(true).spawn()
    }

    async fn spawn(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> io::Result<Exit> {
        let mut git = self.child(args)?;
        let stdin = git.stdin.take();
        let feed = async move { stdin?.write_all(input).await.ok() };
        tokio::join!(git.wait_with_output(), feed).0.map(Exit::from)
    }

    async fn keep(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> io::Result<Exit> {
        let argv: Vec<OsString> = ["git".into()].into_iter().chain(self.arguments(args)).collect();
        let (mut scope, Pipes { mut stdin, mut stdout, mut stderr }) =
            Keeper::this_program().spawn(&argv, &self.folder, &self.env)?;
        let feed = async move { stdin.write_all(input).await.ok() };
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let (status, _, read, _) = tokio::join!(
            scope.wait(),
            feed,
            stdout.read_to_end(&mut out),
            stderr.read_to_end(&mut err)
        );
        read?;
        Ok(Exit { code: status?.code(), stdout: out, stderr: lossy(err) })
    }
}

impl From<std::process::Output> for Exit {
    fn from(output: std::process::Output) -> Exit {
        Exit { code: output.status.code(), stdout: output.stdout, stderr: lossy(output.stderr) }
    }
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
