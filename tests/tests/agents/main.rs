//! Driving agent CLIs: the real ones against scripted models, and a fake one that misbehaves.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod codex_schema;
mod conformance;
mod fleet;
mod misbehaviour;
mod processes;
mod quirks;
mod real;
mod session;
mod support;

/// Runs `$check(cli)` as one test for each real CLI.
macro_rules! for_each_cli {
    ($check:ident) => {
        $crate::for_each_cli!($check: claude Claude, codex Codex, opencode OpenCode, gemini Gemini);
    };
    ($check:ident: $($name:ident $cli:ident),+) => {
        mod $check {
            $(#[test]
            fn $name() {
                let cli = trycore_tests::agent_clis::Cli::$cli;
                if cli.find().is_some() {
                    super::$check(cli);
                }
            })+
        }
    };
}
use for_each_cli;
