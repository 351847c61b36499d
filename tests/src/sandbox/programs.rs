//! Finding the built binaries, other programs and fixtures.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The folder of `trycore` and `trycored`: `TRYCORE_BIN_DIR`, or else where cargo put them.
pub fn bin_dir() -> PathBuf {
    if let Some(dir) = env::var_os("TRYCORE_BIN_DIR") {
        return std::path::absolute(dir).unwrap();
    }
    let this = env::current_exe().unwrap();
    let dir = this.parent().unwrap();
    if dir.ends_with("deps") { dir.parent().unwrap() } else { dir }.to_owned()
}

/// One of the workspace's binaries.
#[track_caller]
pub fn binary(name: &str) -> PathBuf {
    let path = executable(&bin_dir(), name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace`", path.display());
    path
}

pub(super) fn executable(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// Looks for a program on `PATH`. If there is none, the test is [`skip`]ped and should return.
#[track_caller]
pub fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|dir| executable(&dir, name)).find(|p| p.is_file());
    if found.is_none() {
        let required = env::var("TRYCORE_REQUIRE_PROGRAMS").is_ok_and(|value| value == "1");
        assert!(!required, "{name} is not on PATH, and TRYCORE_REQUIRE_PROGRAMS is set");
        skip(&format!("{name} is not on PATH"));
    }
    found
}

/// Says that the running test checks nothing on this machine, and why.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    // Written directly, since the test runner hides what a passing test prints with the macros.
    let _ = writeln!(io::stderr(), "skipped {}: {reason}", thread.name().unwrap_or("a test"));
}

/// A file under `tests/fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// Every regular file under `folder`. Symlinks are not followed.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_under(&entry.path()),
        Ok(kind) if kind.is_file() => vec![entry.path()],
        _ => Vec::new(),
    });
    files.collect()
}
