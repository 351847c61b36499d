//! `trycored`: the daemon of one repository, and the command line for people.

mod agent;
mod cli;
mod console;
mod context;
mod credentials;
mod daemon;
mod doctor;
mod harness;
mod hooks;
mod init;
mod link;
mod mcp;
mod ops;
mod outbox;
mod projection;
mod runs;
mod service;
mod settings;
mod setup;
mod store;
mod turns;

fn main() -> std::process::ExitCode {
    cli::main()
}
