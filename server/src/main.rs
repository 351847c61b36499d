//! `trycored`: the daemon of one repository, and the command line for people.

mod agent;
mod cli;
mod clock;
mod console;
mod context;
mod credentials;
mod daemon;
mod doctor;
mod error;
mod files;
mod harness;
mod hooks;
mod http;
mod init;
mod layout;
mod link;
mod loose;
mod mcp;
mod ops;
mod outbox;
mod platform;
mod projection;
mod runs;
mod service;
mod settings;
mod setup;
mod store;
mod text;
mod turns;
mod watched;

fn main() -> std::process::ExitCode {
    cli::main()
}
