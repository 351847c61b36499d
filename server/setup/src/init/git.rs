//! What `init` asks git. Without git, every answer is empty.

use std::path::{Path, PathBuf};

use trycore_base::git::Git;

fn ask(root: &Path, args: &[&str]) -> String {
    Git::here(root).text_blocking(args).unwrap_or_default()
}

pub fn is_tracked(root: &Path, name: &str) -> bool {
    !ask(root, &["ls-files", "--", name]).is_empty()
}

/// Whether the checkout holds anything besides prose and hidden files.
pub fn has_code(root: &Path) -> bool {
    let files = ask(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    files.split_terminator('\0').any(|name| {
        let name = name.to_lowercase();
        let is_prose = [".", "readme", "licen", "copying"].iter().any(|s| name.starts_with(s));
        !is_prose && !name.ends_with(".md")
    })
}

/// The branch that work is merged into: the remote's default, or else the only branch there is.
pub fn trunk(root: &Path) -> Option<String> {
    let remote_head = ask(root, &["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]);
    if let Some(branch) = remote_head.trim().strip_prefix("refs/remotes/origin/") {
        return Some(branch.to_owned());
    }
    let branches = ask(root, &["for-each-ref", "--format=%(refname:short)", "refs/heads"]);
    Some(branches.trim().to_owned()).filter(|name| !name.is_empty() && !name.contains(['\n', '/']))
}

/// The top of each checkout of the repository.
pub fn checkouts(root: &Path) -> Vec<PathBuf> {
    let listing = ask(root, &["worktree", "list", "--porcelain"]);
    listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from).collect()
}
