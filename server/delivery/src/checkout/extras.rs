//! The ignored files that a clean tree needs, such as `.env`.

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::paths::Paths;

use super::Checkout;
use crate::{conventions, disk};

/// Claude Code copies the ignored files that this lists into its worktrees.
pub(crate) const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_FILES: usize = 10_000;

/// Copies those that `copy` or `.worktreeinclude` names from the main clone, and lists them.
pub(crate) async fn copy(main: &Git, copy: &Paths, checkout: &Checkout) -> Result<Vec<String>> {
    let list = ["ls-files", "-z", "--others", "--ignored"].map(String::from);
    let mut paths = Vec::new();
    if !copy.is_empty() {
        let mut args = [&list[..], &["--exclude-standard".into(), "--".into()]].concat();
        let spellings = |path| [format!(":(glob){path}"), format!(":(literal){path}")];
        args.extend(copy.patterns().iter().flat_map(spellings));
        paths = main.names(&args).await?;
    }
    if main.folder().join(INCLUDE_FILE).is_file() {
        let args = [&list[..], &[format!("--exclude-from={INCLUDE_FILE}")]].concat();
        let mut listed = main.names(&args).await?;
        listed.retain(|path| !conventions::is_dependency(path));
        let ignored =
            main.run(&["check-ignore", "-z", "--stdin"], listed.join("\0").as_bytes()).await?;
        paths.extend(
            String::from_utf8_lossy(&ignored.stdout).split_terminator('\0').map(String::from),
        );
    }
    if paths.len() > MAX_FILES {
        return Err(Error::new(format!(
            "[verify] copy and {INCLUDE_FILE} name over {MAX_FILES} files"
        ))
        .hint("Have `install` make them."));
    }
    let (from, to) = (main.folder().to_owned(), checkout.folder.clone());
    disk::blocking(move || {
        // What the tree itself has at such a path wins.
        paths.retain(|path| from.join(path).is_file() && to.join(path).symlink_metadata().is_err());
        paths.iter().try_for_each(|path| disk::place(&from.join(path), &to, path))?;
        Ok(paths)
    })
    .await
}
