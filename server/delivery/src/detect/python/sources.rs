//! The places in which a Python project lists what it depends on.

use toml::Value;

use crate::detect::{Project, at};

/// How deep one group may include another.
const MAX_NESTING: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Main,
    Extra,
    Group,
    /// A requirements file.
    File,
}

pub struct Source {
    pub kind: Kind,
    pub name: String,
    pub requirements: Vec<String>,
}

impl Source {
    pub fn names(&self, package: &str) -> bool {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name =
            |line: &String| line.trim().split(|c| !is_in_name(c)).next().map(str::to_lowercase);
        // A plugin of pytest brings pytest.
        let brings =
            |name: String| name == package || (package == "pytest" && name.starts_with("pytest-"));
        self.requirements.iter().filter_map(name).any(brings)
    }

    /// The project's own dependencies, and a list whose name says only that it is for tests.
    pub fn is_always_used(&self) -> bool {
        let words = self.name.split(['-', '_', '/', '.']);
        let mut words = words.filter(|word| !["requirements", "txt", ""].contains(word));
        words.all(|word| ["test", "tests", "testing"].contains(&word))
    }
}

/// Those that add the least to an install come first. Only pip reads requirements files.
pub fn of(project: &Project, manifest: &Value, is_pip: bool) -> Result<Vec<Source>, String> {
    let source = |kind, name: &str, requirements| Source { kind, name: name.into(), requirements };
    let tables = |keys| at(manifest, keys).and_then(Value::as_table).into_iter().flatten();
    let keys_of = |table: Option<&Value>| -> Vec<String> {
        table
            .and_then(Value::as_table)
            .into_iter()
            .flat_map(|table| table.keys().cloned())
            .collect()
    };
    let listed = |list| requirements(list, manifest, MAX_NESTING);
    let mut main = at(manifest, "project.dependencies").map(listed).unwrap_or_default();
    main.extend(keys_of(at(manifest, "tool.poetry.dependencies")));
    let mut dev = at(manifest, "tool.uv.dev-dependencies").map(listed).unwrap_or_default();
    dev.extend(keys_of(at(manifest, "tool.poetry.dev-dependencies")));

    let mut sources = vec![source(Kind::Main, "", main), source(Kind::Group, "dev", dev)];
    for (name, list) in tables("dependency-groups") {
        sources.push(source(Kind::Group, name, listed(list)));
    }
    for (name, group) in tables("tool.poetry.group") {
        sources.push(source(Kind::Group, name, keys_of(group.get("dependencies"))));
    }
    for (name, list) in tables("project.optional-dependencies") {
        sources.push(source(Kind::Extra, name, listed(list)));
    }
    for path in project.paths.iter().filter(|path| is_pip && is_requirements(path)) {
        sources.push(source(
            Kind::File,
            path,
            project.text(path)?.lines().map(Into::into).collect(),
        ));
    }
    sources.sort_by_key(|source| {
        let is_installed_anyway = !is_pip && source.kind == Kind::Group && source.name == "dev";
        (!source.is_always_used(), !is_installed_anyway, source.requirements.len())
    });
    Ok(sources)
}

fn is_requirements(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    name.ends_with(".txt")
        && match folder {
            "" | "tests" | "test" => name.contains("requirements"),
            folder => folder == "requirements",
        }
}

fn requirements(list: &Value, manifest: &Value, nesting: usize) -> Vec<String> {
    let entry = |entry: &Value| match (entry.as_str(), entry.get("include-group")) {
        (Some(requirement), _) => vec![requirement.to_owned()],
        (None, Some(Value::String(name))) if nesting > 0 => {
            let group = at(manifest, "dependency-groups").and_then(|groups| groups.get(name));
            group.map(|group| requirements(group, manifest, nesting - 1)).unwrap_or_default()
        }
        (None, _) => Vec::new(),
    };
    list.as_array().into_iter().flatten().flat_map(entry).collect()
}
