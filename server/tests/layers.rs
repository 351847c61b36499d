//! The map of the code. Cargo refuses a cycle between crates; this refuses one between the
//! top-level modules of a crate, and holds the manual's crate graph to the manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

type Graph = BTreeMap<String, BTreeSet<String>>;

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(workspace().join(path)).expect("a file of the workspace")
}

/// The folders of the product's crates.
fn crates() -> Vec<String> {
    let manifest = read("Cargo.toml");
    let members = manifest.split(['[', ']']).nth(3).expect("the list of members");
    members.split('"').skip(1).step_by(2).filter(|it| *it != "tests").map(str::to_owned).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a folder").flatten().map(|entry| entry.path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// A file without its comments and its tests.
fn code(path: &Path) -> String {
    let text = read(path);
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    product
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// What follows each `prefix`: one name, or all those in braces.
fn named_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let named = |rest: &'a str| match rest.strip_prefix('{') {
        Some(list) => words(list.split(';').next().unwrap_or_default()).collect(),
        None => words(rest).take(1).collect::<Vec<_>>(),
    };
    code.split(prefix).skip(1).flat_map(named).collect()
}

/// Which top-level modules each one names, also through what the crate's root re-exports.
fn modules(src: &Path) -> Graph {
    let (mut homes, mut uses) = (BTreeMap::new(), Graph::new());
    for path in sources(src) {
        let relative = path.strip_prefix(src).expect("a file under src").with_extension("");
        let module = relative.iter().next().expect("a name").to_string_lossy().into_owned();
        let code = code(&path);
        if module == "lib" || module == "main" {
            for export in code.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
                let mut path = words(export).filter(|word| *word != "self").map(str::to_owned);
                let home = path.next().expect("a module");
                homes.extend(
                    path.filter(|it| it.starts_with(char::is_uppercase))
                        .map(|it| (it, home.clone())),
                );
            }
            continue;
        }
        let depth = relative.iter().count() - usize::from(relative.ends_with("mod"));
        let named = [named_after(&code, "crate::"), named_after(&code, &"super::".repeat(depth))];
        uses.entry(module).or_default().extend(named.concat().into_iter().map(str::to_owned));
    }
    let resolve = |(module, named): (&String, &BTreeSet<String>)| {
        let others = named.iter().map(|name| homes.get(name).unwrap_or(name));
        let others = others.filter(|other| *other != module && uses.contains_key(*other));
        (module.clone(), others.cloned().collect())
    };
    uses.iter().map(resolve).collect()
}

/// What is left when all that uses nothing, or that nothing uses, has been taken away.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.retain(|name, uses| {
            uses.retain(|other| before.contains_key(other));
            !uses.is_empty() && before.values().any(|others| others.contains(name))
        });
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_top_level_modules_import_each_other_in_a_cycle() {
    let each =
        crates().into_iter().map(|it| (cycles(modules(&workspace().join(&it).join("src"))), it));
    let tangled: Vec<_> = each.filter(|(cycles, _)| !cycles.is_empty()).collect();
    assert!(tangled.is_empty(), "{tangled:?}");
}

#[test]
fn an_import_that_closes_a_cycle_would_be_found() {
    let mut worker = modules(&workspace().join("server/worker/src"));
    worker.entry("outbox".to_owned()).or_default().insert("agent".to_owned());
    assert!(cycles(worker).contains_key("outbox"));
}

#[test]
fn the_manual_names_what_each_crate_depends_on() {
    let manual = read("docs/architecture.md");
    for folder in crates() {
        let manifest = read(format!("{folder}/Cargo.toml"));
        let needed = manifest.split("[dependencies]").nth(1).unwrap_or_default();
        let needed = needed.split("\n[").next().unwrap_or_default().lines();
        let needed = needed.filter_map(|line| words(line.strip_prefix("trycore-")?).next());
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{folder}` |")));
        let listed = row.and_then(|row| row.split('|').nth(3)).map(words);
        assert_eq!(listed.map(BTreeSet::from_iter), Some(needed.collect()), "{folder}");
    }
}
