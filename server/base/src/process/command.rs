//! Runs a declared command with a time limit, and leaves no process of it behind.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::period::Period;
use crate::process::scope::{Keeper, Pipes};
use crate::process::{Argv, Environment};

/// How much of the end of each stream is kept.
const TAIL_BYTES: usize = 8 << 10;

pub struct Command<'a> {
    pub argv: &'a Argv,
    pub folder: &'a Path,
    pub env: &'a Environment,
    pub timeout: Period,
}

pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Exited(i32),
    TimedOut(Period),
    NotFound,
    NotStarted(String),
}

impl Command<'_> {
    /// Dropping the future kills the command.
    pub async fn run(&self, stdin: &str) -> Output {
        let started = Instant::now();
        let (mut stdout, mut stderr) = (VecDeque::new(), VecDeque::new());
        let end = match self.supervise(stdin, &mut stdout, &mut stderr).await {
            Ok(end) => end,
            Err(error) if error.kind() == ErrorKind::NotFound => End::NotFound,
            Err(error) => End::NotStarted(error.to_string()),
        };
        let text =
            |mut tail: VecDeque<u8>| String::from_utf8_lossy(tail.make_contiguous()).into_owned();
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Output { end, stdout: text(stdout), stderr: text(stderr), duration_ms }
    }

    async fn supervise(
        &self,
        input: &str,
        out: &mut VecDeque<u8>,
        err: &mut VecDeque<u8>,
    ) -> io::Result<End> {
        let (mut scope, Pipes { mut stdin, stdout, stderr }) =
            Keeper::this_program().spawn(self.argv.words(), self.folder, self.env)?;
        // A command is free not to read its input.
        let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
        let all =
            async { tokio::join!(scope.wait(), feed, tail(stdout, out), tail(stderr, err)).0 };
        match tokio::time::timeout(self.timeout.duration(), all).await {
            Ok(status) => Ok(End::Exited(status?.code().unwrap_or(-1))),
            Err(_) => scope.kill().await.map(|_| End::TimedOut(self.timeout)),
        }
    }
}

async fn tail(mut stream: impl AsyncRead + Unpin, kept: &mut VecDeque<u8>) {
    let mut chunk = vec![0; TAIL_BYTES];
    while let Ok(read @ 1..) = stream.read(&mut chunk).await {
        kept.extend(&chunk[..read]);
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
}

impl Output {
    /// The end of both streams.
    pub fn tail(&self) -> String {
        format!("{}\n{}", self.stdout.trim(), self.stderr.trim()).trim().to_owned()
    }
}

impl End {
    pub fn is_success(&self) -> bool {
        *self == End::Exited(0)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            End::Exited(code) => write!(f, "exited with {code}"),
            End::TimedOut(limit) => write!(f, "was stopped after {limit}"),
            End::NotFound => f.write_str("was not found, or is not executable"),
            End::NotStarted(cause) => write!(f, "could not start: {cause}"),
        }
    }
}
