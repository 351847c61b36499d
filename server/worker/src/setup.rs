//! The mark that a clone is set up, and what `init` chose for it.

use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_proto::repo::Worktree;

use crate::settings::Mode;

/// What stands for the hub's URL when the hub is the daemon's own.
pub const EMBEDDED: &str = "embedded";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub mode: Mode,
    /// [`EMBEDDED`] or a URL; none in a legacy repo that never had a hub.
    pub hub: Option<String>,
}

impl Setup {
    pub fn load(worktree: &Worktree) -> Result<Setup> {
        let path = worktree.setup_file();
        let broken = |error: Error| error.hint("Delete it and run `trycore init`.");
        files::read_json(&path).map_err(broken)?.ok_or_else(not_set_up)
    }

    pub fn save(&self, worktree: &Worktree) -> Result<()> {
        files::write(&worktree.setup_file(), files::pretty(self), Kind::Secret)
    }

    pub fn is_embedded(&self) -> bool {
        self.hub.as_deref() == Some(EMBEDDED)
    }
}

pub fn not_set_up() -> Error {
    Error::new("trycore is not set up in this clone").hint("Run `trycore init` in the repository.")
}
