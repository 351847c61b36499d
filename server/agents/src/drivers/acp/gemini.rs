//! Gemini CLI's trust in a folder, without which it reads no `GEMINI.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trycore_base::files;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;

use crate::drivers::Launch;

const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// A run's worktree lies outside the repository, and is trusted if the main clone is.
pub fn inherit_trust(folder: &Path, launch: &mut Launch) {
    let main = Worktree::discover(folder).filter(Worktree::is_linked).and_then(|own| own.main());
    let (Some(main), Some(rules)) = (main, rules(&launch.environment)) else { return };
    let is_trusted = trust(&rules, folder).or_else(|| trust(&rules, &main.root)) == Some(true);
    if is_trusted && launch.environment.get(TRUST_VARIABLE).is_none() {
        launch.environment.set(TRUST_VARIABLE, "true");
    }
}

fn rules(env: &Environment) -> Option<BTreeMap<PathBuf, String>> {
    let home = || ["GEMINI_CLI_HOME", "HOME", "USERPROFILE"].iter().find_map(|name| env.get(name));
    let file = match env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") {
        Some(file) => PathBuf::from(file),
        None => Path::new(home()?).join(".gemini/trustedFolders.json"),
    };
    files::read_json(&file).ok()?
}

/// As in Gemini CLI, the longest rule that covers the folder decides.
fn trust(rules: &BTreeMap<PathBuf, String>, folder: &Path) -> Option<bool> {
    let covers = |(path, level): &(&PathBuf, &String)| {
        let top = if *level == "TRUST_PARENT" { path.parent() } else { Some(path.as_path()) };
        top.and_then(|top| dunce::canonicalize(top).ok()).is_some_and(|top| folder.starts_with(top))
    };
    let (_, level) = rules.iter().filter(covers).max_by_key(|(path, _)| path.as_os_str().len())?;
    Some(level.starts_with("TRUST_"))
}
