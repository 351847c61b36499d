//! Whether the repository around a folder is one that the person means, and that can be set up.

use std::env;
use std::path::Path;

use strum::VariantArray;
use trycore_base::error::{Error, Result};
use trycore_base::text::shell_word;

use super::hooks::HookedCli;
use super::{Scope, claude, git, links};

/// `folder` is where the command was typed, and `root` the top of the checkout that holds it.
pub fn check(root: &Path, folder: &Path, scope: Option<Scope>) -> Result<()> {
    let top = root.display();
    if git::distrusts(root) {
        let why = format!("git does not trust {top}, because another user owns it");
        return Err(Error::new(why).hint(format!(
            "If you trust it, run `git config --global --add safe.directory {}`.",
            shell_word(&root.to_string_lossy())
        )));
    }
    let home = env::home_dir().map(|home| links::resolve(&home));
    let is_home = home.is_some_and(|home| home.starts_with(root) && folder.starts_with(home));
    let why = match (is_home, folder == root) {
        (true, true) if scope == Some(Scope::Clone) => return Ok(()),
        (true, true) => {
            let why = format!("{top} is your home folder, whose settings every project loads");
            return Err(Error::new(why).hint(
                "Go to a project, and run `git init` there if it is no repository yet. To set up \
                 this one all the same, add --local.",
            ));
        }
        (true, false) => "is that of your home folder",
        (false, false) if git::ignores(root, folder) => "ignores it",
        (false, _) => return Ok(()),
    };
    let why = format!("the repository around this folder, at {top}, {why}");
    Err(Error::new(why).hint("If this folder is a project, run `git init` here first."))
}

/// Whether every project loads the settings at `path`, as when they come from a repository of dotfiles.
pub fn is_everyones(path: &Path) -> bool {
    let home = env::home_dir();
    let of_cli = |cli: &HookedCli| Some(home.as_ref()?.join(cli.settings_file()));
    let usual = HookedCli::VARIANTS.iter().filter_map(of_cli);
    let real = links::resolve(path);
    usual.chain(claude::user_settings_file()).any(|file| links::resolve(&file) == real)
}
