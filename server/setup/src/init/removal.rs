//! Everything that `uninstall` would do to files, worked out before anything is written.

use std::path::PathBuf;

use trycore_base::error::Result;
use trycore_base::files;
use trycore_base::layout::Layout;

use super::changes::Changes;
use super::ledger::Ledger;
use super::{ignore, links};

pub struct Removal {
    pub changes: Changes,
    /// Files that `init` created and somebody has edited. They stay.
    pub edited: Vec<PathBuf>,
    /// Files that a link leads to, outside the repository. Other projects may need them as they are.
    pub outside: Vec<PathBuf>,
    exclusions: Changes,
    layout: Layout,
    ledger: Ledger,
}

impl Removal {
    pub fn new(layout: &Layout) -> Result<Removal> {
        let ledger = Ledger::load(&layout.worktree)?;
        let (mut changes, edited) = ledger.undo()?;
        let mut outside = Vec::new();
        changes.retain(|path| {
            let is_shared = links::stray(layout, path).is_some();
            outside.extend(is_shared.then(|| path.to_owned()));
            !is_shared
        });
        let exclusions = ignore::in_exclude(layout, &[])?;
        Ok(Removal { changes, edited, outside, exclusions, layout: layout.clone(), ledger })
    }

    pub fn is_needed(&self) -> bool {
        self.layout.worktree.is_set_up() || !self.ledger.is_empty()
    }

    /// Takes the mark away, after which no hook starts the daemon.
    pub fn unmark(&self) -> Result<()> {
        files::remove(&self.layout.worktree.setup_file())
    }

    pub fn apply(self) -> Result<()> {
        self.changes.apply()?;
        self.exclusions.apply()?;
        self.ledger.forget()
    }
}
