//! `trycore`: forwards hooks, the status line and ops to the daemon, and prints its reply.
//!
//! It runs before every tool call, so it makes one attempt and holds no rules. Whatever else is
//! needed, such as starting the daemon or judging a call without it, `trycored` does.

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(
    all(target_os = "linux", not(test), any(target_env = "gnu", not(feature = "std"))),
    no_main
)]

extern crate alloc;

mod platform;

use alloc::format;
use alloc::string::{String, ToString};

use trycore_proto::call::{Call, Route};
use trycore_proto::exchange::Failure;
use trycore_proto::local::Reply;

#[cfg(feature = "std")]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), allow(dead_code))]
fn main() -> std::process::ExitCode {
    run().emit()
}

fn run() -> Reply {
    let args = platform::args();
    let Some(route) = Route::parse(&args) else {
        return match platform::become_trycored() {
            Ok(code) => Reply { code, ..Reply::default() },
            Err(cause) => Reply::failure(1, &no_daemon(&cause)),
        };
    };
    let forward = || forward(route, &args).unwrap_or_else(|cause| route.unanswered(&cause));
    platform::unless_it_panics(forward, route.unanswered("the shim panicked"))
}

fn forward(route: Route, args: &[String]) -> Result<Reply, String> {
    let call = Call::gather(route, args)?;
    let reply = call.send().or_else(|failure| relay(&call, &failure));
    Ok(call.output(reply.map_err(|cause| no_daemon(&cause))?))
}

/// Hands a call that the daemon did not answer to `trycored relay`, which prints a [`Reply`].
fn relay(call: &Call, failure: &Failure) -> Result<Reply, String> {
    let handover = call.to_handover(failure).map_err(|error| error.to_string())?;
    serde_json::from_slice(&platform::relay(&handover)?).map_err(|error| error.to_string())
}

fn no_daemon(cause: &str) -> String {
    format!("cannot run the trycored that belongs beside trycore ({cause}). Install both again")
}
