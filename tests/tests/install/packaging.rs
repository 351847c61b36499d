//! The scripts in `packaging/`, given the binaries that are under test.

use trycore_tests::sandbox::{Args, Output, Repo, Sandbox, bin_dir};

use crate::support::*;

/// Runs a script for somebody who has no trycore yet.
fn script(repo: &Repo, name: &str, args: impl Args) -> Output {
    let run = repo.program(packaging(name), ["--from", bin_dir().to_str().unwrap()]);
    run.args(args).env("PATH", "/usr/bin:/bin").run()
}

#[test]
fn install_puts_the_binaries_completions_and_man_pages_under_the_prefix() {
    let folder = Sandbox::empty();
    script(&folder, "install.sh", ["--prefix", "my tools"]).success().says("export PATH=");

    let installed = folder.binaries(&folder.path("my tools/bin"));
    installed.trycore("--version").success();
    assert!(folder.read("my tools/share/man/man1/trycore-init.1").contains("dry"));
    let complete = ". 'my tools/share/bash-completion/completions/trycore'
        COMP_WORDS=(trycore unins) COMP_CWORD=1; _clap_complete_trycore trycore unins; echo $COMPREPLY";
    installed.program("bash", ["-c", complete]).run().stdout_has("uninstall");
}

#[test]
fn quickstart_works_a_sample_backlog_and_leaves_nothing_behind() {
    let folder = Sandbox::empty();
    script(&folder, "quickstart.sh", "").success().mentions(&["not a model", "3 landed"]);
    assert!(folder.home().join(".local/bin/trycored").exists());
    assert!(snapshot(&folder.top().join("tmp")).is_empty() && snapshot(folder.root()).is_empty());
    assert!(trycore_tests::sandbox::platform::listeners_in(folder.runtime_dir()).is_empty());
}

#[test]
fn quickstart_sets_up_the_repo_that_it_is_given() {
    let repo = Sandbox::new();
    script(&repo.at(".."), "quickstart.sh", "shop").success().says("trycore work");
    repo.bash("git commit -m x").denied();
}

#[test]
fn mistakes_are_named_before_anything_is_installed() {
    let folder = Sandbox::empty();
    script(&folder, "quickstart.sh", ".").exits(1).says("is not a git repository");
    script(&folder, "install.sh", "--prefix").exits(1).says("--prefix needs a folder");
    script(&folder, "install.sh", "--prefx a").exits(1).says("unexpected '--prefx'");
    script(&folder, "install.sh", "--from nowhere").exits(1).says("there is no program");
    script(&folder, "install.sh", "--help").success().says("--prefix DIR");
    assert!(!folder.home().join(".local").exists());
}
