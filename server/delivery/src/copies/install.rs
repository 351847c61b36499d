//! What `install` did in a copy, and whether it would do the same for another tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::files::{self, Kind};
use trycore_base::paths;
use trycore_base::process::Argv;

use super::Order;
use crate::checkout::{Checkout, submodules};
use crate::tree::{self, Change};
use crate::{conventions, disk};

const PACKAGE_MANAGERS: [&str; 9] =
    ["npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "pdm"];
const RECORD: &str = "v1.json";
const REWRITTEN: &str = "rewritten";

/// It can be made again, so a record that does not parse is no record.
#[derive(Serialize, Deserialize)]
pub(super) struct Installed {
    #[serde(skip)]
    dir: PathBuf,
    command: Argv,
    tree: String,
    /// The files and folders that it added.
    pub made: Vec<String>,
    /// The tracked files that it changed, such as a lock file. Its versions are kept beside the record.
    rewritten: Vec<String>,
    /// The files that the command, or a script that it runs, names.
    named: BTreeSet<String>,
    /// Whether it also built the project, so that every file is an input.
    builds: bool,
}

impl Installed {
    /// The record in `dir`, if it holds for `order`. One that does not is removed.
    pub async fn if_current(
        dir: &Path,
        order: &Order<'_>,
        checkout: &Checkout,
    ) -> Option<Installed> {
        let current = async {
            let record: Installed = files::read_json(&dir.join(RECORD)).ok()??;
            let is_there = |path: &String| checkout.folder.join(path).symlink_metadata().is_ok();
            if Some(&record.command) != order.settings.install()
                || !record.made.iter().all(is_there)
            {
                return None;
            }
            let git = order.repository.git(order.env);
            let changes = tree::changes(&git, &record.tree, order.tree).await.ok()?;
            let is_stale = changes.iter().any(|change| record.is_input(change));
            (!is_stale).then(|| Installed { dir: dir.to_owned(), ..record })
        };
        let current = current.await;
        if current.is_none() {
            disk::remove(dir).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
        current
    }

    fn is_input(&self, Change { path, old, new }: &Change) -> bool {
        self.builds
            || conventions::is_manifest(path)
            || self.rewritten.contains(path)
            || self.made.iter().any(|made| Path::new(path).starts_with(made))
            || self.named.iter().any(|named| Path::new(path).starts_with(named))
            || old.iter().chain(new).any(tree::Entry::is_submodule)
    }

    /// Notes what has become of `checkout` since `before` was untracked there.
    pub async fn record(
        dir: &Path,
        command: &Argv,
        tree: &str,
        checkout: &Checkout,
        before: &[String],
    ) -> Result<Installed> {
        let (mut made, inner, mut rewritten) = tokio::try_join!(
            checkout.untracked(),
            submodules::untracked(checkout),
            checkout.modified()
        )?;
        made.extend(inner);
        // Python trusts its bytecode if the source has the same size and second.
        made.retain(|path| !before.contains(path) && conventions::name(path) != "__pycache__");
        let folder = &checkout.folder;
        rewritten.retain(|path| {
            !disk::is_behind_link(folder, path)
                && folder.join(path).symlink_metadata().is_ok_and(|found| found.is_file())
        });
        disk::create(dir)?;
        for path in &rewritten {
            disk::place(&folder.join(path), &dir.join(REWRITTEN), path)?;
        }
        let named = named(command, folder);
        let installed = Installed {
            dir: dir.to_owned(),

            builds: made.iter().any(|path| holds_a_build(folder, path))
                || manages_packages(command, &named, folder)
                    && made.iter().any(|path| !is_fetched(path)),
            tree: tree.to_owned(),
            command: command.clone(),
            named,
            made,
            rewritten,
        };
        files::write(&dir.join(RECORD), files::pretty(&installed), Kind::Document)?;
        Ok(installed)
    }

    /// Puts back the tracked files as `install` left them.
    pub fn restore(&self, checkout: &Checkout) -> Result<()> {
        let saved = self.dir.join(REWRITTEN);
        self.rewritten
            .iter()
            .try_for_each(|path| disk::place(&saved.join(path), &checkout.folder, path))
    }
}

/// The paths among the words of the command, and of the files that it runs.
fn named(command: &Argv, folder: &Path) -> BTreeSet<String> {
    let paths_in = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| c.is_whitespace() || "\"'`=;,()<>|&*".contains(c));
        let words = words.map(|word| word.trim_start_matches("./"));
        let is_path = |word: &&str| {
            !matches!(*word, "" | ".") && paths::stays_inside(word) && folder.join(word).exists()
        };
        words.filter(is_path).map(String::from).collect()
    };
    let mut named = paths_in(&command.words().join(" "));
    if matches!(command.program(), "make" | "just") {
        let recipes = ["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"];
        named.extend(recipes.map(String::from));
    }
    let mut scripts: Vec<String> =
        named.iter().filter(|path| !conventions::is_manifest(path)).cloned().collect();
    scripts.retain(|path| folder.join(path).is_file());
    for script in scripts {
        let text =
            files::read_optional_text(&folder.join(script)).ok().flatten().unwrap_or_default();
        named.extend(paths_in(&text));
    }
    named.into_iter().collect()
}

/// A package manager runs the project's own hooks, which may read any file.
fn manages_packages(command: &Argv, scripts: &BTreeSet<String>, folder: &Path) -> bool {
    let scripts = scripts.iter().filter(|path| !conventions::is_manifest(path));
    let texts = scripts.filter_map(|path| files::read_optional_text(&folder.join(path)).ok()?);
    let names_one = |text: String| {
        text.split_whitespace().any(|word| PACKAGE_MANAGERS.contains(&conventions::name(word)))
    };
    texts.chain([command.words().join(" ")]).any(names_one)
}

/// Whether a package manager leaves `path` without running any of the project's code.
fn is_fetched(path: &str) -> bool {
    conventions::is_dependency(path)
        || conventions::is_litter(path)
        || conventions::is_manifest(path)
        || [".pnp", "_version.py"].iter().any(|start| conventions::name(path).starts_with(start))
}

/// Whether `install` made `path` from the project's own sources, as npm's `prepare` and a
/// `pip install .` that is not editable do.
fn holds_a_build(folder: &Path, path: &str) -> bool {
    let is_copy_of_project = |package: PathBuf| {
        let origin = fs::read(package.join("direct_url.json")).unwrap_or_default();
        let origin: serde_json::Value = serde_json::from_slice(&origin).unwrap_or_default();
        origin.get("dir_info").is_some_and(|from| from["editable"] != true)
    };
    let venv = folder.join(path);
    let libraries = disk::children(&venv.join("lib")).chain([venv.join("Lib")]);
    conventions::is_build(path)
        || path == "lib/"
        || matches!(conventions::extension(path), "so" | "pyd")
        || libraries
            .flat_map(|lib| disk::children(&lib.join("site-packages")))
            .any(is_copy_of_project)
}
