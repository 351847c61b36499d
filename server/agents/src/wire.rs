//! One JSON object a line, to and from a CLI, in bounded memory whatever the CLI does.

use std::io;

use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::task::AbortOnDropHandle;
use trycore_base::process::scope::{Pipes, Scope};

use crate::error::Fault;

/// Above a message that holds an image or a large file.
const MAX_LINE_BYTES: usize = 16 << 20;
/// Several times what an hour of streamed tokens comes to.
const MAX_TOTAL_BYTES: usize = 256 << 20;
const MAX_UNREAD_MESSAGES: usize = 1024;
const STDERR_TAIL_BYTES: usize = 1200;
const QUOTED_CHARS: usize = 200;

pub struct Wire {
    scope: Scope,
    to_stdin: mpsc::Sender<String>,
    stdout: FramedRead<ChildStdout, LinesCodec>,
    stderr_tail: AbortOnDropHandle<Vec<u8>>,
    received_bytes: usize,
}

impl Wire {
    pub fn new(scope: Scope, pipes: Pipes) -> Wire {
        let (to_stdin, lines) = mpsc::channel(MAX_UNREAD_MESSAGES);
        tokio::spawn(write_lines(lines, pipes.stdin));
        Wire {
            scope,
            to_stdin,
            stdout: FramedRead::new(pipes.stdout, LinesCodec::new_with_max_length(MAX_LINE_BYTES)),
            stderr_tail: AbortOnDropHandle::new(tokio::spawn(keep_tail(pipes.stderr))),
            received_bytes: 0,
        }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn send(&self, message: &Value) -> Result<(), Fault> {
        match self.to_stdin.try_send(format!("{message}\n")) {
            Err(mpsc::error::TrySendError::Full(_)) => {
                Err(Fault::protocol("it has stopped reading its input"))
            }
            // If it has died, its output ends and tells more than a broken pipe would.
            _ => Ok(()),
        }
    }

    /// The next message, or none at the end of the output. Cancel safe.
    pub async fn receive(&mut self) -> Result<Option<Value>, Fault> {
        loop {
            // Buffered lines are always ready, and a flood of them must not starve other tasks.
            tokio::task::consume_budget().await;
            let Some(line) = self.stdout.next().await else { return Ok(None) };
            let line = line.map_err(unreadable)?;
            self.received_bytes += line.len() + 1;
            if self.received_bytes > MAX_TOTAL_BYTES {
                let limit = MAX_TOTAL_BYTES >> 20;
                return Err(Fault::protocol(format!("it printed over {limit} MB in one turn")));
            }
            if !line.trim().is_empty() {
                return parse(&line).map(Some);
            }
        }
    }

    /// Closes stdin, lets the CLI exit until `deadline`, and kills what is left.
    /// Returns how it exited and its last words on stderr.
    pub async fn close(self, deadline: Instant) -> String {
        let Wire { mut scope, to_stdin, stdout, stderr_tail, .. } = self;
        drop(to_stdin);
        let (mut stdout, mut sink) = (stdout.into_inner(), tokio::io::sink());
        // It cannot exit while it is blocked on a full pipe.
        let exit = async { tokio::join!(scope.wait(), tokio::io::copy(&mut stdout, &mut sink)).0 };
        let status = match timeout_at(deadline, exit).await {
            Ok(status) => status,
            Err(_) => scope.kill().await,
        };
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        let patience = std::time::Duration::from_secs(1);
        let tail = tokio::time::timeout(patience, stderr_tail).await;
        let tail = tail.ok().and_then(Result::ok).unwrap_or_default();
        match String::from_utf8_lossy(&tail).trim() {
            "" => status,
            words => format!("{status}: {words}"),
        }
    }
}

fn parse(line: &str) -> Result<Value, Fault> {
    serde_json::from_str(line).map(Value::Object).map_err(|_| {
        let start: String = line.chars().take(QUOTED_CHARS).collect();
        Fault::protocol(format!("it printed something other than a JSON object: {start}"))
    })
}

fn unreadable(error: LinesCodecError) -> Fault {
    Fault::protocol(match error {
        LinesCodecError::MaxLineLengthExceeded => {
            format!("it printed a line of over {} MB", MAX_LINE_BYTES >> 20)
        }
        LinesCodecError::Io(error) => format!("its output is unreadable: {error}"),
    })
}

async fn write_lines(mut lines: mpsc::Receiver<String>, mut stdin: ChildStdin) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        stdin.write_all(line.as_bytes()).await?;
        stdin.flush().await?;
    }
    Ok(())
}

async fn keep_tail(stderr: ChildStderr) -> Vec<u8> {
    let mut stderr = stderr.take(MAX_TOTAL_BYTES as u64);
    let mut tail = Vec::with_capacity(64 << 10);
    while stderr.read_buf(&mut tail).await.is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    tail
}
