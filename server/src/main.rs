//! `trycored`: the daemon of one repository, and the command line for people.

mod cli;
mod clock;
mod credentials;
mod daemon;
mod error;
mod files;
mod http;
mod init;
mod layout;
mod loose;
mod mcp;
mod outbox;
mod platform;
mod projection;
mod service;
mod settings;
mod setup;
mod store;
mod text;
mod watched;

fn main() -> std::process::ExitCode {
    cli::main()
}
