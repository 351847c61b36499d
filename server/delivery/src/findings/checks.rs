//! `checks-changed`: the parts of a change that alter what the checks are, or what they look at.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::diff::{Diff, File};
use super::languages::{self, pattern};
use super::recipes::{self, PACKAGE, Reach, Rule};
use super::{edits, gather};
use crate::checkout::extras::INCLUDE_FILE;
use crate::conventions;
use crate::receipt::{Finding, Kind};
use crate::settings::{CONFIG_FILE, Settings};

/// Files that are a runner's or a linter's settings from top to bottom.
static CONFIGURATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(^|/)(
          \.?pytest\.(ini|toml) | tox\.ini | noxfile\.py | \.coveragerc | \.flake8 | \.?pylintrc
        | \.?ruff\.toml | \.?mypy\.ini | pyrightconfig\.json | (site|user)customize\.py
        | (jest|vitest|ava|playwright|cypress|eslint|prettier|xo)\.(config|workspace|setup)\.[a-z]+
        | \.(mocha|eslint|prettier|nyc|c8|tap)rc(\.[a-z]+)? | \.(eslint|prettier)ignore
        | karma\.conf\.js | jasmine\.json | biome\.jsonc? | mocha\.opts
        | \.?clippy\.toml | \.?rustfmt\.toml | \.cargo/config(\.toml)? | \.config/nextest\.toml
        | \.golangci\.[a-z]+ | checkstyle\.xml | \.mvn/(maven|jvm)\.config
        | junit-platform\.properties | testng\.xml | \.rspec | \.rubocop\.yml | phpunit\.xml(\.dist)?
        )$
        # Python imports one of these before the runner that it is named after.
        | ^(pytest|unittest)(\.py|/__(init|main)__\.py)$",
    )
});

/// Files that hold much else, each with its lines that steer the checks.
const STEERING_LINES: [(&str, &str); 6] = [
    (
        r"conftest\.py | tests?/__init__\.py",
        r"collect_ignore | exitstatus | os\._exit | pytest\.(exit|skip)\( | load_tests
        | pytest_(collection|ignore_collect|pycollect|runtest|pyfunc|sessionfinish|report_teststatus|cmdline_main)",
    ),
    (
        r"pom\.xml",
        r"skipTests | maven\.test\.(skip|failure) | <skip> | testFailureIgnore | <(ex|in)clude>
        | <testSourceDirectory>",
    ),
    (
        r"build\.gradle(\.kts)?",
        r#"ignoreFailures | enabled\ *= | onlyIf | (ex|in)cludeT(estsMatching|ags) | useJUnit
        | exclude[\ (]+['"]\*\*"#,
    ),
    (
        r"tsconfig[^/]*\.json",
        r#""(strict[A-Za-z]*|no(Implicit|Unused|Unchecked|Check)[A-Za-z]*|checkJs|exclude|files)""#,
    ),
    (r"\.npmrc | \.yarnrc(\.yml)?", r"script-?[sS]hell | node-options | ignore-scripts"),
    (r"vite\.config\.[a-z]+", r"passWithNoTests | ^(test|include|exclude)\ *:"),
];
static STEERING: LazyLock<[(Regex, Regex); 6]> = LazyLock::new(|| {
    STEERING_LINES.map(|(file, lines)| (pattern(&format!("(^|/)({file})$")), pattern(lines)))
});

const PACKAGE_KEYS: [&str; 10] =
    ["ava", "c8", "eslintConfig", "eslintIgnore", "jest", "mocha", "nyc", "prettier", "tap", "xo"];
const PYTHON_TOOLS: [&str; 9] =
    ["black", "coverage", "flake8", "mypy", "pylint", "pyright", "pytest", "ruff", "tox"];
const CARGO_KEYS: [&str; 11] = [
    "/lints",
    "/workspace/lints",
    "/workspace/default-members",
    "/workspace/exclude",
    "/package/autotests",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/profile/test",
    "/profile/dev/debug-assertions",
    "/profile/dev/overflow-checks",
];

pub(super) fn is_configuration(path: &str) -> bool {
    path == INCLUDE_FILE || CONFIGURATION.is_match(path)
}

/// Whether a change to the file could be a finding, so that it must be read.
pub(super) fn may_define(path: &str, reach: &Reach) -> bool {
    let has_parts =
        matches!(conventions::name(path), PACKAGE | "pyproject.toml" | "setup.cfg" | "Cargo.toml");
    path == CONFIG_FILE
        || has_parts
        || recipes::is_rule_book(path)
        || reach.files.contains(path)
        || is_configuration(path)
        || steering_lines(path).is_some()
}

fn steering_lines(path: &str) -> Option<&'static Regex> {
    STEERING.iter().find(|(file, _)| file.is_match(path)).map(|(_, lines)| lines)
}

pub(crate) fn checks_changed(diff: &Diff, settings: &Settings) -> Option<Finding> {
    let reach = Reach::of(settings, &diff.recipes);
    // A new package brings its own settings, which judge nothing that was there before.
    let is_new_manifest =
        |file: &&File| file.is_added() && conventions::heads_a_package(file.path());
    let new_packages: Vec<&str> = diff
        .files
        .iter()
        .filter(is_new_manifest)
        .filter_map(|file| Some(file.path().rsplit_once('/')?.0))
        .filter(|folder| !conventions::is_usual_folder(folder))
        .collect();
    let is_in_new_package = |file: &File| {
        file.is_added()
            && new_packages
                .iter()
                .any(|folder| std::path::Path::new(file.path()).starts_with(folder))
    };
    let is_fixture =
        |file: &File| file.path().split('/').any(|part| matches!(part, "fixtures" | "testdata"));
    let mut found = Vec::new();
    for file in diff.files.iter().filter(|file| {
        may_define(file.path(), &reach) && !is_in_new_package(file) && !is_fixture(file)
    }) {
        found
            .extend(changes_in(file, &reach, settings).into_iter().map(|line| (file.path(), line)));
    }
    gather(Kind::ChecksChanged, found)
}

fn changes_in(file: &File, reach: &Reach, settings: &Settings) -> Vec<String> {
    let (path, old, new) = (file.path(), file.old(), file.new_text());
    let differ = |read: &dyn Fn(&str) -> Vec<String>| parts_differ(path, &read(old), &read(new));
    // A test file that is run by name is judged as the other tests are.
    let is_run = reach.files.contains(path)
        && !(file.is_test && languages::of(path).is_some() && conventions::is_named_as_test(path));
    match conventions::name(path) {
        _ if path == CONFIG_FILE => settings_changes(file, settings),
        PACKAGE => differ(&|text| package_parts(text, reach)),
        "pyproject.toml" => differ(&|text| {
            values(&toml_value(text), PYTHON_TOOLS.map(|tool| format!("/tool/{tool}")))
        }),
        "Cargo.toml" => cargo_changes(file),
        "setup.cfg" => differ(&setup_parts),
        _ if recipes::is_rule_book(path) => rule_changes(file, reach),
        _ if is_run || is_configuration(path) => edits(path, old, new),
        _ => {
            let is_steering = |edit: &String| {
                edit.split_once(": ").is_some_and(|(_, line)| {
                    steering_lines(path).is_some_and(|lines| lines.is_match(&line[2..]))
                })
            };
            edits(path, old, new).into_iter().filter(is_steering).collect()
        }
    }
}

pub(super) fn deciding(settings: &Settings) -> Value {
    serde_json::json!((settings.install(), settings.checks(), &settings.verify))
}

fn settings_changes(file: &File, in_force: &Settings) -> Vec<String> {
    let new = match Settings::parse(file.new_text()) {
        Ok(new) => new,
        Err(error) => return vec![error.to_string()],
    };

    let is_same = match Settings::parse(file.old()) {
        Ok(old) if !old.is_blank() => deciding(&old) == deciding(&new),
        // Committing the file that already counted changes nothing.
        _ => {
            new.is_blank()
                || new.commands == in_force.commands && new.verify.hold == in_force.verify.hold
        }
    };
    if is_same { Vec::new() } else { edits(file.path(), file.old(), file.new_text()) }
}

fn parts_differ(path: &str, old: &[String], new: &[String]) -> Vec<String> {
    let only = |sign: char, these: &[String], those: &[String]| -> Vec<String> {
        let unmatched = these.iter().filter(|part| !those.contains(part));
        unmatched.map(|part| format!("{path}: {sign} {part}")).collect()
    };
    [only('-', old, new), only('+', new, old)].concat()
}

fn toml_value(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

/// `key.key = value` for all that is under the pointers, so that layout and order do not count.
fn values(document: &Value, pointers: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    let named = |pointer: &str| Some((pointer[1..].replace('/', "."), document.pointer(pointer)?));
    let mut open: Vec<(String, &Value)> =
        pointers.into_iter().filter_map(|pointer| named(pointer.as_ref())).collect();
    let mut parts = Vec::new();
    while let Some((name, value)) = open.pop() {
        match value {
            Value::Object(table) => {
                open.extend(table.iter().map(|(key, value)| (format!("{name}.{key}"), value)))
            }
            value => parts.push(format!("{name} = {value}")),
        }
    }
    parts
}

fn package_parts(text: &str, reach: &Reach) -> Vec<String> {
    let scripts = reach.scripts.iter().map(|name| format!("/scripts/{}", name.replace('/', "~1")));
    let pointers = scripts.chain(PACKAGE_KEYS.map(|key| format!("/{key}")));
    values(&serde_json::from_str(text).unwrap_or_default(), pointers)
}

fn setup_parts(text: &str) -> Vec<String> {
    let mut section = "";
    let part = |line| {
        let line = str::trim(line);
        section = if line.starts_with('[') { line } else { section };
        let is_a_tools = PYTHON_TOOLS.iter().any(|tool| section.contains(tool));
        (is_a_tools && !line.is_empty() && line != section && !line.starts_with(['#', ';']))
            .then(|| format!("{section} {line}"))
    };
    text.lines().filter_map(part).collect()
}

/// A new member or target is more to check. One that is dropped, or told not to test, is less.
fn cargo_changes(file: &File) -> Vec<String> {
    let (path, [old, new]) = (file.path(), file.texts.each_ref().map(|text| toml_value(text)));
    let list = |document: &Value, pointer: &str| -> Vec<Value> {
        document.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default()
    };
    let parts = |document: &Value| {
        let targets = ["/test", "/bin"].into_iter().flat_map(|pointer| list(document, pointer));
        let is_muted = |target: &Value| {
            target["test"] == false
                || target["harness"] == false
                || target.get("required-features").is_some()
        };
        let muted = targets.filter(is_muted).map(|target| target.to_string());
        values(document, CARGO_KEYS).into_iter().chain(muted).collect::<Vec<_>>()
    };
    let mut changes = parts_differ(path, &parts(&old), &parts(&new));
    let kept = list(&new, "/workspace/members");
    let has_glob = kept.iter().any(|member| member.to_string().contains('*'));
    let dropped = list(&old, "/workspace/members")
        .into_iter()
        .filter(|member| !has_glob && !kept.contains(member));
    changes.extend(dropped.map(|member| format!("{path}: - workspace.members has {member}")));
    changes
}

/// Changes to the rules that the checks reach. Naming one more source file in them is none.
fn rule_changes(file: &File, reach: &Reach) -> Vec<String> {
    let reached = |text| -> Vec<&str> {
        let is_reached = |rule: &Rule| rule.names.iter().any(|name| reach.targets.contains(*name));
        recipes::rules(text)
            .into_iter()
            .filter(is_reached)
            .flat_map(|rule| rule.lines)
            .map(str::trim)
            .collect()
    };
    let (old, new) = (reached(file.old()), reached(file.new_text()));
    let is_source =
        |word: &&str| *word == "\\" || conventions::is_code(word) || word.ends_with(".o");
    let extends = |new: &str, old: &str| {
        let had: Vec<&str> = old.split_whitespace().filter(|word| *word != "\\").collect();
        new.split_whitespace()
            .filter(|word| had.contains(word) || !is_source(word))
            .eq(had.iter().copied())
    };
    let gone = old.iter().filter(|old| !new.iter().any(|new| extends(new, old)));
    let come =
        new.iter().filter(|new| !extends(new, "") && !old.iter().any(|old| extends(new, old)));
    let signed = gone.map(|line| ('-', line)).chain(come.map(|line| ('+', line)));
    signed.map(|(sign, line)| format!("{}: {sign} {line}", file.path())).collect()
}
