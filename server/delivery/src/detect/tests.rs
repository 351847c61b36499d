use super::*;

/// Each command as `name: line`, then each doubt.
fn detected(files: &[(&str, &str)]) -> Vec<String> {
    let read = |path: &str| Ok(files.iter().find(|(name, _)| *name == path).unwrap().1.to_owned());
    let paths = files.iter().map(|(path, _)| path.to_string()).collect();
    let Detected { commands, doubts } = detect(&Project { paths, read: &read });
    let commands = commands.iter().map(|(name, found)| format!("{name}: {}", found.command));
    commands.chain(doubts).collect()
}

const TESTED: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
const PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): pass");
const UNITTEST: &str = "class A(unittest.TestCase): pass";

#[test]
fn a_lock_file_or_the_manifest_chooses_nodes_package_manager() {
    let cases = [
        ("README.md", "npm install --no-package-lock", "npm test"),
        ("package-lock.json", "npm ci", "npm test"),
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
        ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
        ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ];
    for (lock, install, test) in cases {
        let expected = [format!("install: {install}"), format!("test: {test}")];
        assert_eq!(detected(&[TESTED, (lock, "")]), expected);
    }
    let locks = [("yarn.lock", ""), ("package-lock.json", "")];
    let named = ("package.json", r#"{"packageManager": "yarn@4.1.0"}"#);
    assert_eq!(detected(&[named, locks[0], locks[1]]), ["install: yarn install --immutable"]);
    let [doubt] = &detected(&[TESTED, locks[0], locks[1]])[..] else { panic!() };
    assert!(doubt.contains("both package-lock.json and yarn.lock"), "{doubt}");
}

#[test]
fn a_script_that_cannot_be_a_check_is_left_out_and_named() {
    let manifest = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1",
        "lint": "eslint --fix .", "build": "tsc --watch", "type-check": "tsc --noEmit"}}"#;
    let found = detected(&[("package.json", manifest), ("package-lock.json", "")]);
    assert_eq!(found[..2], ["install: npm ci", "typecheck: npm run type-check"]);
    assert!(found[2..].iter().all(|doubt| doubt.starts_with("The script")) && found.len() == 5);
}

#[test]
fn python_installs_the_list_that_has_each_tool() {
    let manifest = "[build-system]\n[project.optional-dependencies]\ndocs = ['sphinx']\n\
        test = ['pytest>=8']\n[dependency-groups]\nlint = ['Ruff==0.5', {include-group = 'types'}]\n\
        types = ['mypy']\n[tool.ruff]\n[tool.mypy]\nfiles = ['src']";
    let files = [("pyproject.toml", manifest), PYTEST, ("uv.lock", "")];
    let uv = [
        "install: uv sync --locked --extra test --group lint",
        "typecheck: uv run mypy",
        "lint: uv run ruff check --no-fix",
        "test: uv run python3 -m pytest",
    ];
    assert_eq!(detected(&files), uv);
    let pip = "install: python3 -m pip install -e '.[test]' 'Ruff==0.5' mypy";
    assert_eq!(detected(&files[..2])[0], pip);

    let poetry = "[tool.poetry.group.qa.dependencies]\npytest = '*'";
    let expected = ["install: poetry install --with qa", "test: poetry run python3 -m pytest"];
    assert_eq!(detected(&[("pyproject.toml", poetry), PYTEST]), expected);
}

#[test]
fn pip_brings_pytest_but_no_linter_whose_version_nobody_chose() {
    let files = [("requirements.txt", "flask\r\n"), ("ruff.toml", ""), PYTEST];
    let expected = [
        "install: python3 -m pip install -r requirements.txt pytest",
        "test: python3 -m pytest",
        "ruff.toml calls for ruff, but no dependency names it.",
    ];
    assert_eq!(detected(&files), expected);
    let dev = ("requirements-dev.txt", "# tools\npytest-cov\nruff~=0.5");
    let install = "install: python3 -m pip install -r requirements.txt -r requirements-dev.txt";
    assert_eq!(detected(&[files[0], files[1], PYTEST, dev])[0], install);
}

#[test]
fn unittest_starts_where_it_will_find_the_tests() {
    let test = ("tests/test_a.py", UNITTEST);
    assert_eq!(detected(&[test]), ["test: python3 -m unittest discover -s tests"]);
    assert_eq!(
        detected(&[test, ("tests/__init__.py", "")]),
        ["test: python3 -m unittest discover"]
    );
}

#[test]
fn compiled_projects_get_their_tools_usual_commands() {
    let rust = [("Cargo.toml", "[workspace]\nmembers = ['a']\n[workspace.lints.clippy]")];
    let cargo = ["build: cargo build", "lint: cargo clippy", "test: cargo test"];
    assert_eq!(detected(&rust), cargo.map(|line| format!("{line} --workspace")));
    let go = ["install: go mod download", "build: go build ./...", "lint: go vet ./..."];
    assert_eq!(detected(&[("go.mod", "")]), [&go[..], &["test: go test ./..."]].concat());
    assert_eq!(detected(&[("pom.xml", "")])[1], "test: mvn -B test");
    assert_eq!(detected(&[("build.gradle.kts", ""), ("gradlew", "")])[1], "test: ./gradlew test");
}

#[test]
fn only_a_rule_that_runs_as_it_is_counts_in_make_and_just() {
    let make = ".PHONY: lint\nbuild := x\nX = lint: y\ninstall:\n\tlint: no\nall check: a.o\r\n";
    assert_eq!(detected(&[("Makefile", make)]), ["test: make check"]);
    let just = "set shell := ['sh']\nbuild target:\n@lint mode='a b':\ntest *args: lint\n";
    assert_eq!(detected(&[("justfile", just)]), ["lint: just lint", "test: just test"]);
}

#[test]
fn two_ecosystems_with_tests_are_left_to_a_recipe_or_a_person() {
    let both = [TESTED, ("Cargo.toml", "[package]"), ("Makefile", "test:")];
    let install = "install: npm install --no-package-lock";
    let doubt = "`test` would be both `npm test` and `cargo test`: put them in one script.";
    assert_eq!(detected(&both[..2]), [install, doubt]);
    assert_eq!(detected(&both), [install, "test: make test"]);
    assert_eq!(detected(&[both[1], both[2]])[1], "test: cargo test");
}

#[test]
fn a_manifest_that_does_not_parse_is_named_and_nothing_is_guessed() {
    for manifest in ["package.json", "pyproject.toml", "Cargo.toml"] {
        let [doubt] = &detected(&[(manifest, "{[")])[..] else { panic!() };
        assert!(doubt.starts_with(&format!("{manifest} does not parse")), "{doubt}");
    }
    assert_eq!(detected(&[("README.md", "")]), [""; 0]);
}
