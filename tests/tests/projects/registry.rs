//! Packages from their registries, as repositories.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use trycore_tests::sandbox::Sandbox;

/// The variables by which a package manager finds its registry, and trusts it.
const NETWORK: [&str; 7] =
    ["_PROXY", "_CERT", "_CA_", "SSL_", "PIP_", "NPM_CONFIG_", "CARGO_HTTP_"];

/// Has the toolchains of whoever runs the tests work from the repository's throwaway home.
pub fn with_toolchains(repo: Sandbox) -> Sandbox {
    let home = env::home_dir().unwrap();
    let homes = [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")];
    let homes = homes.map(|(name, usual)| {
        (name.to_owned(), env::var(name).unwrap_or(home.join(usual).display().to_string()))
    });
    let is_wanted = |name: &str| NETWORK.iter().any(|part| name.to_uppercase().contains(part));
    let variables = env::vars().filter(|(name, _)| is_wanted(name)).chain(homes);
    variables.fold(repo, |repo, (name, value)| repo.with_env(&name, value))
}

/// A repository with the files that `script` leaves in `package`. They are fetched only once.
pub fn repository(name: &str, script: &str) -> Sandbox {
    let repo = with_toolchains(Sandbox::empty());
    let package = format!("{}/.", fetched(name, script).display());
    repo.program("cp", ["-R", &package, "."]).run().success();
    repo.git("init -q --template= -b main");
    repo.commit_all("Import the package");
    repo
}

fn fetched(name: &str, script: &str) -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
    let kept = cache.join(name);
    if !kept.exists() {
        fs::create_dir_all(&cache).unwrap();
        let work = tempfile::tempdir_in(&cache).unwrap();
        let output = Command::new("sh").args(["-ec", script]).current_dir(&work).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::rename(work.path().join("package"), &kept).unwrap();
    }
    kept
}
