//! `trycore`: forwards hooks, the status line and ops to the daemon, and prints its reply.
//!
//! It runs before every tool call, so it makes one attempt and holds no rules. Whatever else is
//! needed, such as starting the daemon or judging a call without it, `trycored` does.

#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

mod platform;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, panic};

use trycore_proto::call::{Call, Route};
use trycore_proto::exchange::Failure;
use trycore_proto::local::Reply;

#[cfg_attr(all(target_os = "linux", target_env = "gnu"), allow(dead_code))]
fn main() -> ExitCode {
    run().emit()
}

fn run() -> Reply {
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    let Some(route) = Route::parse(&args) else {
        return full_cli().unwrap_or_else(|error| Reply::failure(1, &no_daemon(&error)));
    };
    panic::catch_unwind(|| forward(route, &args))
        .unwrap_or_else(|_| Err("the shim panicked".to_owned()))
        .unwrap_or_else(|cause| route.unanswered(&cause))
}

fn forward(route: Route, args: &[String]) -> Result<Reply, String> {
    let call = Call::gather(route, args)?;
    let reply = call.send().or_else(|failure| relay(&call, &failure));
    Ok(call.output(reply.map_err(|error| no_daemon(&error))?))
}

/// Hands a call that the daemon did not answer to `trycored relay`, which prints a [`Reply`].
fn relay(call: &Call, failure: &Failure) -> io::Result<Reply> {
    let mut command = Command::new(trycored()?);
    let mut child = command.arg("relay").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(&call.to_handover(failure)?)?;
    }
    Ok(serde_json::from_slice(&child.wait_with_output()?.stdout)?)
}

fn full_cli() -> io::Result<Reply> {
    let code = platform::exec(Command::new(trycored()?).args(env::args_os().skip(1)))?;
    Ok(Reply { code, ..Reply::default() })
}

fn trycored() -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(format!("trycored{}", env::consts::EXE_SUFFIX)))
}

fn no_daemon(error: &io::Error) -> String {
    format!("cannot run the trycored that belongs beside trycore ({error}). Install both again")
}
