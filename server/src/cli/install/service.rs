//! `trycore service`.

use serde_json::json;
use trycore_base::error::Result;
use trycore_setup::service::{Manager, Service};

use crate::cli::{daemon, output};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write the unit or agent, and start it now and at each login
    Install(Args),
    /// Stop it and remove it
    Uninstall(Args),
    /// Print it, and change nothing
    Print(Args),
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The service manager [default: this system's]
    #[arg(long)]
    manager: Option<Manager>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(command: Command) -> Result<()> {
    let (Command::Install(args) | Command::Uninstall(args) | Command::Print(args)) = &command;
    let worktree = match command {
        Command::Install(_) => daemon::set_up_worktree()?,
        _ => daemon::current_worktree()?,
    };
    let service = Service::of(&worktree, args.manager.map_or_else(Manager::native, Ok)?)?;
    let path = service.path.display();
    let text = match command {
        Command::Print(_) => service.definition()?,
        Command::Install(_) => {
            service.install()?;
            format!("Wrote {path} and started it. See `trycore status`.")
        }
        Command::Uninstall(_) if service.is_installed() => {
            service.uninstall()?.into_iter().for_each(output::warn);
            format!("Removed {path}. Hooks start the daemon when they need it.")
        }
        Command::Uninstall(_) => "This repository has no service installed.".to_owned(),
    };
    if args.json {
        let mut report = json!(service);
        report["installed"] = service.is_installed().into();
        report["definition"] = service.definition().ok().into();
        output::json(&report);
    } else {
        output::print(text);
    }
    Ok(())
}
