//! The agent CLIs that this user has, for all of their repositories.

use std::collections::BTreeMap;
use std::path::PathBuf;

use directories::ProjectDirs;
use trycore_agents::{Catalogue, Cli};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};

const ADDED: &str = "agents.json";

/// The argv of each ACP agent that the user added, by its id.
pub type Added = BTreeMap<String, Vec<String>>;

/// The built-in agents and the user's own.
pub fn catalogue() -> Result<Catalogue> {
    let mut catalogue = Catalogue::built_in();
    for (id, argv) in added()? {
        let Some((program, args)) = argv.split_first() else {
            return Err(files::unparsable(&path(ADDED)?, format!("{id:?} has no command")));
        };
        catalogue.add(Cli::acp(&id, program, args));
    }
    Ok(catalogue)
}

pub fn added() -> Result<Added> {
    Ok(files::read_json(&path(ADDED)?)?.unwrap_or_default())
}

pub fn save_added(added: &Added) -> Result<()> {
    files::write(&path(ADDED)?, files::pretty(added), Kind::Document)
}

/// A file in the user's data folder.
pub fn path(name: &str) -> Result<PathBuf> {
    let folders = ProjectDirs::from("", "", "trycore");
    let folders = folders.ok_or_else(|| Error::new("you have no home folder").hint("Set HOME."))?;
    Ok(folders.data_dir().join(name))
}
