//! npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::{Detected, Name, Project, unparsable};

const MANIFEST: &str = "package.json";
const LOCKS: [(&str, &str); 6] = [
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];
const SCRIPTS: [(Name, &[&str]); 4] = [
    (Name::Build, &["build"]),
    (Name::Typecheck, &["typecheck", "type-check", "check-types", "check:types"]),
    (Name::Lint, &["lint"]),
    (Name::Test, &["test"]),
];

pub fn detect(project: &Project, found: &mut Detected) -> Result<(), String> {
    if !project.has(MANIFEST) {
        return Ok(());
    }
    let manifest: Value = serde_json::from_str(&project.text(MANIFEST)?)
        .map_err(|error| unparsable(MANIFEST, error))?;
    let named = manifest["packageManager"].as_str().and_then(|named| named.split_once('@'));
    let manager = manager(project, named.map(|(manager, _)| manager))?;
    let lock = LOCKS.iter().find(|(lock, owner)| *owner == manager && project.has(lock));
    let is_new_yarn = named.map_or(project.has(".yarnrc.yml"), |(_, v)| !v.starts_with("1."));
    let install = match (manager, lock) {
        ("npm", Some(_)) => "ci",
        ("npm", None) => "install --no-package-lock",
        ("yarn", Some(_)) if is_new_yarn => "install --immutable",
        (_, Some(_)) => "install --frozen-lockfile",
        (_, None) => "install",
    };
    let source = lock.map_or(MANIFEST, |(lock, _)| lock);
    found.add(Name::Install, &format!("{manager} {install}"), source);

    for (name, spellings) in SCRIPTS {
        let mut scripts = spellings.iter();
        let script = scripts.find_map(|key| Some((key, manifest["scripts"][key].as_str()?)));
        let Some((key, body)) = script else { continue };
        match fault(body) {
            Some(fault) => found.doubts.push(format!("The script `{key}` of {MANIFEST} {fault}.")),
            // `bun test` is Bun's own runner, and not the script.
            None if name == Name::Test && manager != "bun" => {
                found.add(name, &format!("{manager} test"), MANIFEST);
            }
            None => found.add(name, &format!("{manager} run {key}"), MANIFEST),
        }
    }
    let has_tests = project.paths.iter().any(|path| path.contains(".test."));
    if manager == "bun" && has_tests && manifest["scripts"]["test"].is_null() {
        found.add(Name::Test, "bun test", source);
    }
    Ok(())
}

fn manager(project: &Project, named: Option<&str>) -> Result<&'static str, String> {
    let mut managers = LOCKS.iter().map(|(_, manager)| *manager);
    if let Some(named) = named {
        let unknown = || format!("{MANIFEST} names a `packageManager` that trycore does not know.");
        return managers.find(|manager| *manager == named).ok_or_else(unknown);
    }
    let mut locks = LOCKS.iter().filter(|(lock, _)| project.has(lock));
    let Some((first, manager)) = locks.next() else {
        return Ok(if project.has("pnpm-workspace.yaml") { "pnpm" } else { "npm" });
    };
    match locks.find(|(_, other)| other != manager) {
        None => Ok(manager),
        Some((second, _)) => Err(format!(
            "There are both {first} and {second}: delete one, or set `packageManager` in {MANIFEST}."
        )),
    }
}

/// Why a script cannot serve as a check.
fn fault(script: &str) -> Option<&'static str> {
    let has = |flags: &[&str]| script.split_whitespace().any(|word| flags.contains(&word));
    let only_talks = |step: &str| {
        matches!(step.split_whitespace().next(), None | Some("echo" | "exit" | "true" | ":"))
    };
    if script.split(['&', ';', '|']).all(only_talks) {
        Some("checks nothing")
    } else if has(&["--watch", "--watchAll", "nodemon"]) {
        Some("watches, and would never end")
    } else if has(&["--fix", "--write"]) {
        Some("rewrites files, so it would pass what it should report")
    } else {
        None
    }
}
