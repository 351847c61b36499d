//! What `trycored` does before it looks at any repository.

use std::process::{Command, Output};

fn trycored(args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_trycored")).args(args).output().expect("the built binary")
}

#[test]
fn it_prints_its_version() {
    let output = trycored(&["--version"]);
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains(env!("CARGO_PKG_VERSION")));
}

/// Claude Code takes exit code 2 as "block".
#[test]
fn a_usage_error_exits_1_and_says_something() {
    for args in [&["frobnicate"][..], &["--frobnicate"], &["status", "--frobnicate"]] {
        let output = trycored(args);
        assert_eq!(output.status.code(), Some(1), "{args:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("frobnicate"), "{args:?}");
    }
}
