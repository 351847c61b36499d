//! What a file is, going by the names that each ecosystem gives its files.

use std::path::Path;

use trycore_base::paths::Paths;

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "spec", "e2e", "testdata", "__tests__", "__snapshots__", "__mocks__"];
const CODE: &[&str] = &[
    "bash", "c", "cc", "cjs", "cpp", "cs", "cts", "dart", "ex", "exs", "go", "groovy", "h", "hpp",
    "java", "js", "jsx", "kt", "lua", "mjs", "mts", "php", "pl", "py", "rb", "rs", "scala", "sh",
    "svelte", "swift", "ts", "tsx", "vue", "zig",
];
const MANIFESTS: &[&str] = &[
    ".gitmodules",
    ".npmrc",
    ".nvmrc",
    ".python-version",
    ".tool-versions",
    ".yarnrc",
    ".yarnrc.yml",
    "bun.lockb",
    "bunfig.toml",
    "Cargo.toml",
    "composer.json",
    "environment.yml",
    "Gemfile",
    "go.mod",
    "go.sum",
    "go.work",
    "gradle.properties",
    "libs.versions.toml",
    "mix.exs",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "Pipfile",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "poetry.toml",
    "pom.xml",
    "pyproject.toml",
    "rust-toolchain.toml",
    "setup.cfg",
    "setup.py",
    "uv.toml",
];
const PACKAGES: &[&str] = &[
    "build.gradle",
    "build.gradle.kts",
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];
const MANIFEST_ENDINGS: &[&str] =
    &[".lock", ".gradle", ".gradle.kts", ".gemspec", ".csproj", ".patch", ".prisma"];
const DEPENDENCIES: &[&str] = &["node_modules", ".venv", "venv", ".tox", ".yarn", ".gradle"];
const BUILDS: &[&str] = &["build", "dist", "out", "target"];
const LITTER: &[&str] = &[
    "__pycache__",
    ".cache",
    ".claude",
    ".coverage",
    ".DS_Store",
    ".eslintcache",
    ".husky",
    ".hypothesis",
    ".idea",
    ".mypy_cache",
    ".next",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".trycore",
    ".vscode",
    "htmlcov",
];

pub(crate) fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub(crate) fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(crate) fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

pub(crate) fn is_code(path: &str) -> bool {
    CODE.contains(&extension(path))
}

/// A test of whether a file belongs to the tests, helpers and data included.
pub(crate) fn test_files(declared: &Paths) -> impl Fn(&str) -> bool {
    let covers = declared.matcher();
    move |path| if declared.is_empty() { is_test_by_custom(path) } else { covers(path) }
}

fn is_test_by_custom(path: &str) -> bool {
    // Rust's tests under `src` are compiled with the code, and cannot be swapped apart from it.
    let is_product = match extension(path) {
        "rs" => folders(path).any(|folder| folder == "src"),
        _ => format!("/{path}").contains("/src/main/"),
    };
    let in_test_folder = folders(path).any(|folder| TEST_FOLDERS.contains(&folder));
    !is_product
        && !is_manifest(path)
        && (in_test_folder || is_named_as_test(path) || name(path) == "conftest.py")
}

/// Whether a runner, left to its defaults, looks for tests in a file of this name.
pub(crate) fn is_named_as_test(path: &str) -> bool {
    let stem = stem(path);
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    match extension(path) {
        "rs" => false,
        "go" => ends(&["_test"]),
        "java" | "kt" | "scala" | "groovy" | "cs" | "php" | "swift" => {
            ends(&["Test", "Tests", "TestCase", "IT"])
                || (stem.starts_with("Test") && folders(path).any(|folder| folder == "test"))
        }
        "py" => matches!(stem, "test" | "tests") || stem.starts_with("test_") || ends(&["_test"]),
        "bats" => true,
        _ if is_code(path) => {
            matches!(stem, "test" | "tests")
                || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
                || ends(&[".test", ".spec", "_test", "-test", "_spec"])
        }
        _ => false,
    }
}

/// Whether package managers read the file.
pub(crate) fn is_manifest(path: &str) -> bool {
    let name = name(path);
    let lists_requirements = matches!(extension(path), "txt" | "in")
        && (path.contains("requirements") || name.starts_with("constraints"));
    MANIFESTS.contains(&name)
        || MANIFEST_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || lists_requirements
}

pub(crate) fn is_dependency(path: &str) -> bool {
    path.split('/').any(|part| DEPENDENCIES.contains(&part))
}

pub(crate) fn is_build(path: &str) -> bool {
    BUILDS.contains(&name(path))
}

/// Whether projects keep their own tests or code in a folder of this name.
pub(crate) fn is_usual_folder(path: &str) -> bool {
    TEST_FOLDERS.contains(&name(path)) || matches!(name(path), "src" | "lib")
}

/// Whether the file makes its folder a package.
pub(crate) fn heads_a_package(path: &str) -> bool {
    PACKAGES.contains(&name(path))
}

/// Whether a tool made the file or folder under `top`, so that nobody would miss it. A name such as
/// `build` says so only at the top of a package: `src/build` is source.
pub(crate) fn is_generated(top: &Path, path: &str) -> bool {
    let is_output = |folder: &Path| {
        let is_named = BUILDS.iter().chain(&["coverage"]).any(|name| folder.ends_with(name));
        let is_package =
            |up: &Path| up == "" || PACKAGES.iter().any(|file| top.join(up).join(file).exists());
        is_named && folder.parent().is_some_and(is_package)
    };
    is_dependency(path) || is_litter(path) || Path::new(path).ancestors().any(is_output)
}

/// Whether it is a tool's cache or notes, which no check loads as the project's code.
pub(crate) fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| LITTER.contains(&part))
        || matches!(extension(path), "egg-info" | "log" | "o" | "pyc" | "tsbuildinfo")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ecosystems_tests_are_told_from_its_code() {
        let tests = "tests/data/a.json pkg/test_a.py a_test.py app/tests.py src/a.test.tsx test.js \
            src/__tests__/a.js crate/tests/a/main.rs a/b_test.go src/test/java/a/B.java test-a.sh";
        let code = "src/tests.rs src/tests/a.rs src/main/java/a/test/BTest.java contest.py \
            latest.go testing.py tests/package.json docs/test.md src/attest.js";
        for path in tests.split_whitespace() {
            assert!(is_test_by_custom(path), "{path}");
        }
        for path in code.split_whitespace() {
            assert!(!is_test_by_custom(path), "{path}");
        }
    }
}
