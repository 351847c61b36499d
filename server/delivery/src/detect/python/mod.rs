//! uv, Poetry and pip, with pytest or unittest.

mod sources;

use trycore_base::text::{self, shell_word};

use self::sources::{Kind, Source};
use super::{Detected, Name, Project, at};

const MANIFEST: &str = "pyproject.toml";
/// Enough to tell how a project writes its tests.
const TESTS_READ: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Uv,
    Poetry,
    Pip,
}

/// A command, the file that calls for it, and the package that it needs.
struct Tool<'a> {
    name: Name,
    line: String,
    source: &'a str,
    package: Option<&'static str>,
}

pub fn detect(project: &Project, found: &mut Detected) -> Result<(), String> {
    let manifest = project.toml(MANIFEST)?;
    let (manager, marker) = match project.first(&["uv.lock", "poetry.lock", "Pipfile"]) {
        Some("uv.lock") if project.has("poetry.lock") => {
            return Err("There are both uv.lock and poetry.lock: delete one.".to_owned());
        }
        Some(lock @ "uv.lock") => (Manager::Uv, Some(lock)),
        Some(lock @ "poetry.lock") => (Manager::Poetry, Some(lock)),
        Some(_) => return Err("trycore does not know Pipenv's commands.".to_owned()),
        None if at(&manifest, "tool.poetry").is_some() => (Manager::Poetry, Some(MANIFEST)),
        None => (Manager::Pip, project.first(&[MANIFEST, "setup.py", "requirements.txt"])),
    };
    let sources = sources::of(project, &manifest, manager == Manager::Pip)?;
    let declaring = |package: &str| sources.iter().find(|source| source.names(package));
    let test = runner(project, &manifest, declaring("pytest").is_some());
    // A stray script with a test is no Python project if another ecosystem's manifest is there.
    let others = ["package.json", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"];
    let bare = test.as_ref().filter(|_| project.first(&others).is_none()).map(|test| test.source);
    let Some(marker) = marker.or(bare) else { return Ok(()) };

    let mut chosen: Vec<&Source> =
        sources.iter().filter(|source| source.is_always_used()).collect();
    let mut undeclared = None;
    let run = match manager {
        Manager::Uv => "uv run ",
        Manager::Poetry => "poetry run ",
        Manager::Pip => "",
    };
    for Tool { name, line, source, package } in test.into_iter().chain(linters(project, &manifest))
    {
        match package.map(|package| (package, declaring(package))) {
            Some((package, _)) if chosen.iter().any(|source| source.names(package)) => {}
            Some((_, Some(source))) => chosen.push(source),
            Some((package, None)) if name == Name::Test && manager == Manager::Pip => {
                undeclared = Some(package);
            }
            Some((package, None)) => {
                let doubt = format!("{source} calls for {package}, but no dependency names it.");
                found.doubts.push(doubt);
                continue;
            }
            None => {}
        }
        found.add(name, &format!("{run}{line}"), source);
    }
    let install = match manager {
        Manager::Uv => Some(format!("uv sync --locked{}", options(&chosen, "--extra", "--group"))),
        Manager::Poetry => {
            Some(format!("poetry install{}", options(&chosen, "--extras", "--with")))
        }
        Manager::Pip => pip_install(is_package(project, &manifest), &chosen, undeclared),
    };
    install.into_iter().for_each(|line| found.add(Name::Install, &line, marker));
    Ok(())
}

fn is_package(project: &Project, manifest: &toml::Value) -> bool {
    // Without a build system, `[project]` may only list the dependencies of an application.
    project.has("setup.py")
        || at(manifest, "build-system").is_some()
        || (at(manifest, "project").is_some()
            && project.paths.iter().any(|p| p.starts_with("src/")))
}

/// uv and Poetry install the `dev` group unasked.
fn options(chosen: &[&Source], extra: &str, group: &str) -> String {
    let option = |source: &&Source| match source.kind {
        Kind::Extra => Some(format!(" {extra} {}", shell_word(&source.name))),
        Kind::Group if source.name != "dev" => {
            Some(format!(" {group} {}", shell_word(&source.name)))
        }
        Kind::Group | Kind::Main | Kind::File => None,
    };
    chosen.iter().filter_map(option).collect()
}

/// None if there is nothing to install.
fn pip_install(is_package: bool, chosen: &[&Source], more: Option<&str>) -> Option<String> {
    let (mut extras, mut words) = (Vec::new(), Vec::new());
    for source in chosen {
        match source.kind {
            Kind::Main if is_package => {}
            Kind::Extra if is_package => extras.push(&source.name),
            Kind::File => words.extend(["-r", &source.name]),
            // The pip that comes with Python before 3.13 cannot install a group by its name.
            _ => words.extend(source.requirements.iter().map(String::as_str)),
        }
    }
    let itself = match extras[..] {
        [] => ".".to_owned(),
        _ => format!(".[{}]", text::join(extras, ",")),
    };
    let itself = ["-e", &itself].into_iter().filter(|_| is_package);
    let words: Vec<String> = itself.chain(words).chain(more).map(shell_word).collect();
    (!words.is_empty()).then(|| format!("python3 -m pip install {}", words.join(" ")))
}

fn runner<'a>(project: &'a Project, manifest: &toml::Value, has_pytest: bool) -> Option<Tool<'a>> {
    let tool = |line: &str, source, package| {
        Some(Tool { name: Name::Test, line: format!("python3 {line}"), source, package })
    };
    let is_test = |path: &&'a str| {
        let stem = file_name(path).strip_suffix(".py");
        stem.is_some_and(|stem| stem.starts_with("test") || stem.ends_with("_test"))
    };
    let paths = || project.paths.iter().map(String::as_str);
    let tests: Vec<&str> = paths().filter(is_test).take(TESTS_READ).collect();
    let needs_pytest = |path: &&str| {
        ["import pytest", "from pytest", "\ndef test"]
            .iter()
            .any(|words| project.text(path).is_ok_and(|text| format!("\n{text}").contains(words)))
    };
    let pytest = settings(project, manifest, "pytest", &["pytest.ini", "pytest.toml"])
        .or_else(|| paths().find(|path| file_name(path) == "conftest.py"))
        .or_else(|| tests.iter().copied().find(needs_pytest))
        .or_else(|| tests.first().copied().filter(|_| has_pytest));
    if let Some(source) = pytest {
        return tool("-m pytest", source, Some("pytest"));
    }
    if project.mentions("manage.py", "django") {
        return tool("manage.py test", "manage.py", None);
    }
    let is_found = |path: &&str| file_name(path).starts_with("test");
    let first = tests.into_iter().filter(is_found).find(|t| project.mentions(t, "TestCase"))?;
    // Discovery enters only folders that are packages.
    let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..at]);
    match folders.find(|folder| !project.has(&format!("{folder}/__init__.py"))) {
        Some(start) => tool(&format!("-m unittest discover -s {}", shell_word(start)), first, None),
        None => tool("-m unittest discover", first, None),
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Only those that the project has settings for.
fn linters<'a>(project: &Project, manifest: &toml::Value) -> impl Iterator<Item = Tool<'a>> {
    let tool = |name, package, files: &[&'static str], arguments: &str| {
        let source = settings(project, manifest, package, files)?;
        Some(Tool { name, line: format!("{package}{arguments}"), source, package: Some(package) })
    };
    // Flake8 would also read the copy's own environment.
    let lint = tool(Name::Lint, "ruff", &["ruff.toml", ".ruff.toml"], " check --no-fix")
        .or_else(|| tool(Name::Lint, "flake8", &[".flake8"], " --extend-exclude .venv"));
    // Mypy must be told what to check, and only its settings can say that.
    let has_targets = |mypy: &Tool| match mypy.source {
        MANIFEST => {
            ["tool.mypy.files", "tool.mypy.packages"].iter().any(|k| at(manifest, k).is_some())
        }
        ini => project.mentions(ini, "\nfiles"),
    };
    let typecheck = tool(Name::Typecheck, "mypy", &["mypy.ini", ".mypy.ini"], "")
        .filter(has_targets)
        .or_else(|| tool(Name::Typecheck, "pyright", &["pyrightconfig.json"], ""));
    lint.into_iter().chain(typecheck)
}

/// The file that has a tool's settings: one of its `own`, or a section of a shared one.
fn settings(
    project: &Project,
    manifest: &toml::Value,
    tool: &str,
    own: &[&'static str],
) -> Option<&'static str> {
    let sections = [format!("[{tool}]"), format!("[tool:{tool}]")];
    let has_section = |file: &&str| sections.iter().any(|section| project.mentions(file, section));
    project
        .first(own)
        .or_else(|| at(manifest, &format!("tool.{tool}")).map(|_| MANIFEST))
        .or_else(|| ["setup.cfg", "tox.ini"].into_iter().find(has_section))
}
