//! Keeps a command in one checkout from loading the code of another.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use trycore_base::process::{Argv, Environment};
use trycore_proto::repo::Worktree;

use crate::{conventions, disk};

/// `env`, with each search path that leads into a worktree of `repository` leading into `folder`.
/// An editable Python install of such a worktree is outranked by the same folders of this one.
pub(crate) fn redirect<'a>(
    env: &Environment,
    commands: impl Iterator<Item = &'a Argv>,
    repository: &Worktree,
    folder: &Path,
) -> Environment {
    let counterpart = |path: &Path| {
        let path = dunce::canonicalize(path).ok().filter(|_| path.is_absolute())?;
        let owner = Worktree::discover_canonical(&path)?;
        let inside = path.strip_prefix(&owner.root).ok()?;
        // Installed packages are tools, even when they are kept in the checkout.
        let is_source = !conventions::is_dependency(&inside.to_string_lossy().replace('\\', "/"));
        (owner.common_dir == repository.common_dir && is_source).then(|| folder.join(inside))
    };
    let mut bins: Vec<PathBuf> = env.get("PATH").into_iter().flat_map(env::split_paths).collect();
    bins.extend(commands.filter_map(|argv| Some(Path::new(argv.program()).parent()?.to_owned())));
    bins.extend(env.get("VIRTUAL_ENV").map(|venv| Path::new(venv).join("bin")));
    bins.extend(env.get("HOME").map(|home| Path::new(home).join(".local/bin")));
    bins.retain(|bin| bin.is_absolute());
    bins.dedup_by(|a, b| a.parent() == b.parent());
    let mut redirected = env.clone();
    for name in ["PATH", "PYTHONPATH", "NODE_PATH"] {
        let mut paths: Vec<PathBuf> =
            env.get(name).into_iter().flat_map(env::split_paths).collect();
        for path in &mut paths {
            if let Some(own) = counterpart(path).filter(|own| name != "PATH" || own.exists()) {
                *path = own;
            }
        }
        if name == "PYTHONPATH" {
            paths.extend(
                bins.iter()
                    .flat_map(|bin| editable_folders(bin))
                    .filter_map(|path| counterpart(&path)),
            );
            paths.dedup();
        }
        if let Some(joined) = env::join_paths(&paths).ok().filter(|joined| !joined.is_empty()) {
            redirected.set(name, joined.to_string_lossy());
        }
    }
    redirected
}

/// The folders that the Python whose programs are in `bin` adds to its path by editable installs.
fn editable_folders(bin: &Path) -> Vec<PathBuf> {
    let prefix = bin.parent().unwrap_or(bin);
    let starts = |path: &Path, start| {
        path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with(start))
    };
    let versions = disk::children(&prefix.join("lib")).filter(|path| starts(path, "python"));
    let sites = versions
        .chain([prefix.join("Lib")])
        .flat_map(|lib| ["site-packages", "dist-packages"].map(|site| lib.join(site)));
    let mut folders = Vec::new();
    for file in sites.flat_map(|site| disk::children(&site)) {
        let text = || fs::read_to_string(&file).unwrap_or_default();
        if file.extension() == Some(OsStr::new("pth")) {
            folders.extend(text().lines().map(|line| PathBuf::from(line.trim_end())));
        } else if starts(&file, "__editable__") {
            // Setuptools maps each package's name to its folder, in quotes.
            let text = text();
            let mapping = text.lines().filter(|line| line.starts_with("MAPPING"));
            let packages = mapping.flat_map(|line| line.split('\'')).map(Path::new);
            folders.extend(packages.filter_map(|package| Some(package.parent()?.to_owned())));
        }
    }
    folders
}
