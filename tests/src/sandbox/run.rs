//! Running a program with a deadline, in the foreground or the background.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::NamedTempFile;

use super::{DEADLINE, Output, wait_for};

/// Arguments: a list, or one string that is split as a shell would.
pub trait Args {
    fn words(self) -> Vec<String>;
}

impl Args for &str {
    fn words(self) -> Vec<String> {
        shlex::split(self).expect("balanced quotes")
    }
}

impl Args for String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl<S: AsRef<str>> Args for &[S] {
    fn words(self) -> Vec<String> {
        self.iter().map(|word| word.as_ref().to_owned()).collect()
    }
}

impl<S: AsRef<str>, const N: usize> Args for [S; N] {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<S: AsRef<str>> Args for Vec<S> {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

#[must_use = "nothing runs until `run` or `spawn`"]
pub struct Run {
    command: Command,
    stdin: Vec<u8>,
    deadline: Duration,
}

impl Run {
    pub(super) fn new(
        program: &OsStr,
        args: impl Args,
        cwd: &Path,
        env: &BTreeMap<String, OsString>,
    ) -> Run {
        let mut command = Command::new(program);
        command.current_dir(cwd).env_clear().envs(env);
        Run { command, stdin: Vec::new(), deadline: DEADLINE }.args(args)
    }

    pub fn args(mut self, args: impl Args) -> Run {
        self.command.args(args.words());
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Run {
        Run { stdin: bytes.into(), ..self }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Run {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Run {
        self.command.env_remove(name);
        self
    }

    pub fn cwd(mut self, dir: impl AsRef<Path>) -> Run {
        self.command.current_dir(dir);
        self
    }

    /// How long the program may run before it is killed and the test fails.
    pub fn deadline(self, deadline: Duration) -> Run {
        Run { deadline, ..self }
    }

    /// The bare command, for a test that wires its pipes itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    /// As [`Run::run`], for clean-up, which must not panic.
    pub fn try_run(self) -> Option<Output> {
        self.try_spawn().ok()?.try_wait()
    }

    #[track_caller]
    pub fn spawn(self) -> Running {
        let program = self.command.get_program().to_owned();
        match self.try_spawn() {
            Ok(running) => running,
            Err(error) => panic!("cannot run {}: {error}", program.display()),
        }
    }

    /// Files stand in for pipes: none fills up, and a grandchild that keeps one holds nobody up.
    fn try_spawn(mut self) -> io::Result<Running> {
        let [stdin, stdout, stderr] =
            [NamedTempFile::new()?, NamedTempFile::new()?, NamedTempFile::new()?];
        fs::write(&stdin, &self.stdin)?;
        self.command.stdin(stdin.reopen()?).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
        let words = [self.command.get_program()].into_iter().chain(self.command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let (started, deadline) = (Instant::now(), self.deadline);
        Ok(Running { child: self.command.spawn()?, line, stdout, stderr, started, deadline })
    }
}

/// A program in the background. It is killed when dropped.
pub struct Running {
    child: Child,
    line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    started: Instant,
    deadline: Duration,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has printed so far.
    pub fn output(&mut self) -> Output {
        let text = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Output {
            command: self.line.clone(),
            code: self.child.try_wait().unwrap().and_then(|status| status.code()),
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
            elapsed: self.started.elapsed(),
        }
    }

    /// Waits for the first whole line of stdout.
    #[track_caller]
    pub fn first_line(&mut self) -> String {
        wait_for("a first line of output", || {
            let (exited, output) = (self.has_exited(), self.output());
            let line = output.stdout.split_once('\n').map(|(line, _)| line.trim().to_owned());
            assert!(line.is_some() || !exited, "it exited without printing a line\n{output}");
            line
        })
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let deadline = self.deadline;
        match self.try_wait() {
            Some(output) => output,
            None => panic!("still running after {deadline:?}\n{}", self.output()),
        }
    }

    fn try_wait(&mut self) -> Option<Output> {
        let waiting = Instant::now();
        while !self.has_exited() {
            if waiting.elapsed() > self.deadline {
                return None;
            }
            let pause = waiting.elapsed() / 8;
            thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(25)));
        }
        Some(self.output())
    }

    /// Kills it without warning, and returns what it had printed.
    pub fn kill(mut self) -> Output {
        self.end();
        self.output()
    }

    fn end(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end();
    }
}
