//! What `init` asks git. Without git, every answer is empty.

use std::path::{Path, PathBuf};

use trycore_base::git::Git;

fn ask(root: &Path, args: &[&str]) -> String {
    Git::here(root).text_blocking(args).unwrap_or_default()
}

/// Whether git refuses to work here because the repository is another user's.
pub fn distrusts(root: &Path) -> bool {
    let refusal = Git::here(root).text_blocking(&["rev-parse", "--git-dir"]).err();
    // The setting's name is the part that is never translated.
    refusal.is_some_and(|refusal| refusal.to_string().contains("safe.directory"))
}

pub fn is_tracked(root: &Path, name: impl AsRef<Path>) -> bool {
    let name = name.as_ref().to_string_lossy();
    !ask(root, &["--literal-pathspecs", "ls-files", "--", &name]).is_empty()
}

pub fn ignores(folder: &Path, path: &Path) -> bool {
    !ask(folder, &["check-ignore", "--", &path.to_string_lossy()]).is_empty()
}

/// Whether `git add -A` would take a file at `path`, in whichever repository holds that.
pub fn would_stage(path: &Path) -> bool {
    path.ancestors().find(|folder| folder.is_dir()).is_some_and(|folder| {
        ask(folder, &["rev-parse", "--is-inside-work-tree"]) == "true" && !ignores(folder, path)
    })
}

/// The names of the branches here and at the remotes.
pub fn branches(root: &Path) -> Vec<String> {
    let local = ask(root, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
    let remote = ask(root, &["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes"]);
    local.lines().chain(remote.lines()).map(str::to_owned).collect()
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
