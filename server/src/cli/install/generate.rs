//! `trycore generate`: the files that packages ship beside the binaries.

use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_complete::env::{Bash, EnvCompleter, Fish, Zsh};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_setup::init::{SHIM, plugin};

use crate::cli::Cli;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to write
    what: Product,
    /// Where to write it
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Product {
    /// Shell completions, laid out as under `share/`
    Completions,
    /// A man page for each command
    Man,
    /// The Claude Code plugin
    Plugin,
}

pub fn run(Args { what, folder }: Args) -> Result<()> {
    match what {
        Product::Completions => completions(&folder),
        Product::Man => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(Error::io("write in", &folder)),
        Product::Plugin => plugin::files()
            .into_iter()
            .try_for_each(|(name, text)| files::write(&folder.join(name), text, Kind::Document)),
    }
}

/// The scripts ask the installed program for candidates, so they cannot fall behind it.
fn completions(share: &Path) -> Result<()> {
    let shells: [(&dyn EnvCompleter, &str); 3] = [
        (&Bash, "bash-completion/completions/trycore"),
        (&Zsh, "zsh/site-functions/_trycore"),
        (&Fish, "fish/vendor_completions.d/trycore.fish"),
    ];
    shells.into_iter().try_for_each(|(shell, name)| {
        let mut script = Vec::new();
        shell.write_registration("COMPLETE", SHIM, SHIM, SHIM, &mut script).map_err(Error::new)?;
        files::write(&share.join(name), script, Kind::Document)
    })
}
