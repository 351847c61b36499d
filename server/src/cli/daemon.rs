//! How commands reach the daemon.

use std::path::Path;

use trycore_base::error::{Error, Result};
use trycore_daemon::client::Client;
use trycore_proto::repo::Worktree;
use trycore_worker::setup;

/// The worktree that holds the current folder.
pub fn current_worktree() -> Result<Worktree> {
    Worktree::discover(Path::new(".")).ok_or_else(|| {
        Error::new("this folder is not in a git repository").hint("Go to one, or run `git init`.")
    })
}

/// As [`current_worktree`], in a clone that is set up.
pub fn set_up_worktree() -> Result<Worktree> {
    Some(current_worktree()?).filter(Worktree::is_set_up).ok_or_else(setup::not_set_up)
}

/// The daemon of the current folder's repository, started if need be.
pub async fn here() -> Result<Client> {
    Client::start(&set_up_worktree()?).await
}

/// The embedded hub, as a client and a base URL. It has every act that agents have queued.
pub async fn embedded_hub() -> Result<(reqwest::Client, String)> {
    here().await?.into_embedded_hub().await
}
