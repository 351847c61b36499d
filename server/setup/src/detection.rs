//! Detects the commands of a checkout, from the files that git would commit.

use std::path::Path;

use trycore_base::files;
use trycore_base::git::Git;
use trycore_delivery::detect::{self, Detected, Project};

/// Without git, nothing is found.
pub fn commands_in(root: &Path) -> Detected {
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = Git::here(root).text_blocking(&listing).unwrap_or_default();
    // Git lists a file that was deleted and is not committed yet. Detection turns on those at the top.
    let exists = |path: &&str| path.contains('/') || root.join(path).exists();
    let paths = listing.split_terminator('\0').filter(exists).map(str::to_owned).collect();
    let read = |path: &str| files::read_text(&root.join(path)).map_err(|error| error.to_string());
    detect::detect(&Project { paths, read: &read })
}
