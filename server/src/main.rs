//! `trycored`: the daemon of one repository, and the command line for people.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
