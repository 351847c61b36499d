//! The mark that a clone is set up, and what `init` chose for it.

use trycore_base::error::{Error, Result};
use trycore_base::files::Kind;
use trycore_base::stored::{Document, Mirror, mirror};
use trycore_proto::repo::Worktree;

use crate::settings::Mode;

/// What stands for the hub's URL when the hub is the daemon's own.
pub const EMBEDDED: &str = "embedded";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    pub mode: Mode,
    /// [`EMBEDDED`] or a URL; none in a legacy repo that never had a hub.
    pub hub: Option<String>,
}

mirror! {
    struct Stored = Setup { mode: StoredMode, hub: Option<String>, };

    #[serde(rename_all = "snake_case")]
    enum StoredMode = Mode { Legacy, Dual, Runtime, };
}

impl Document for Setup {
    type Stored = Stored;
}

impl Setup {
    pub fn load(worktree: &Worktree) -> Result<Setup> {
        let path = worktree.setup_file();
        let broken = |error: Error| error.hint("Delete it and run `trycore init`.");
        Setup::read_file(&path).map_err(broken)?.ok_or_else(not_set_up)
    }

    pub fn save(&self, worktree: &Worktree) -> Result<()> {
        self.write_file(&worktree.setup_file(), Kind::Secret)
    }

    pub fn is_embedded(&self) -> bool {
        self.hub.as_deref() == Some(EMBEDDED)
    }
}

pub fn not_set_up() -> Error {
    Error::new("trycore is not set up in this clone").hint("Run `trycore init` in the repository.")
}
