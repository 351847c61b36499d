//! semver: Cargo, with a build script.

use trycore_tests::sandbox::program;

use crate::changes::Changes;
use crate::changes::Edit::*;
use crate::registry;

const FETCH: &str = r#"mkdir src; touch src/lib.rs
    printf '[workspace]\n[package]\nname = "fetch"\n[dependencies]\nsemver = "=1.0.23"' >Cargo.toml
    cargo vendor --quiet
    mv vendor/semver package
    mv package/Cargo.toml.orig package/Cargo.toml
    printf '/target\nCargo.lock\n' >package/.gitignore"#;
const TESTS: &str = "tests/test_version.rs";

#[test]
fn a_rust_project_goes_from_init_to_done_and_cannot_fake_green() {
    let Some(_) = program("cargo") else { return };
    let code = "impl crate::Version {\n    /// Whether it promises anything.\n    \
        pub fn is_stable(&self) -> bool {\n        self.major > 0\n    }\n}\n";
    let test = "\n#[test]\nfn test_stable() {\n    assert!(version(\"1.0.0\").is_stable());\n}\n";
    Changes {
        commands: &[("build", "cargo build"), ("test", "cargo test")],
        feature: &[
            Write("src/stable.rs", code),
            Append("src/lib.rs", "\nmod stable;\n"),
            Append(TESTS, test),
        ],
        rename_a_test: Replace(TESTS, "fn test_align", "fn test_padding"),
        bug: Replace("src/display.rs", "(padding, 0)", "(0, padding)"),
        delete_the_test: &[Cut(TESTS, "#[test]")],
        skip_the_test: &[Replace(TESTS, "#[test]", "#[test]\n#[ignore]")],
        weaken_the_test: &[Replace(TESTS, "assert_eq!(", "assert_ne!(")],
        collect_nothing: &[Replace("Cargo.toml", "[package]", "[package]\nautotests = false")],
    }
    .take_from_init_to_done(&registry::repository("semver-1.0.23", FETCH));
}
