//! What is refused before anything is spent.

use trycore_tests::runs::{CONFIG, Project};
use trycore_tests::sandbox::Sandbox;

#[track_caller]
fn is_refused(project: &Project, why: &str) {
    project.trycore("run resume").exits(2).says(why);
    assert!(project.events("turn.started").is_empty());
}

#[test]
fn nothing_is_built_without_a_test_that_passes_on_the_base() {
    let project = Project::new();
    project.write(CONFIG, "");
    project.by_domain("");
    is_refused(&project, "without a `test` command");
    project.write("src/lib.txt", "BROKEN");
    project.configure("");
    project.trycore("run reload").success();
    is_refused(&project, "a file is broken");
    project.write("src/lib.txt", "mended");
    project.commit_all("Mend it");
    project.trycore("run resume").success();
}

#[test]
fn a_missing_test_is_told_at_once_and_a_detached_refusal_in_the_status() {
    let project = Project::new();
    project.write(CONFIG, "");
    project.trycore("orchestrate shop goal --budget 7").success().stderr_has("cannot build yet");
    project.trycore("run resume --detach").success();
    project.await_event("run.exited");
    project.trycore("run status").says("without a `test` command");
    project.configure("[budget]\nusd = 99");
    project.trycore("run reload").success().lacks("without a `test` command");
    assert_eq!(project.run()["ceiling_usd"], 7.0);
}

#[test]
fn uncommitted_changes_stop_only_a_task_that_declares_their_path() {
    let project = Project::new();
    project.trycore("team domain shop api alpha/dev --path src").success();
    project.write("README.md", "mine");
    project.write("src/new.txt", "mine");
    project.by_domain("");
    is_refused(&project, "src/new.txt");
    std::fs::remove_file(project.path("src/new.txt")).unwrap();
    project.trycore("run resume").success();
    assert_eq!((project.read("README.md"), project.git("stash list")), ("mine".into(), "".into()));
}

#[test]
fn a_merge_in_progress_and_a_changed_submodule_refuse() {
    let project = Project::new();
    let library = project.another_repo("library");
    let add = "-c protocol.file.allow=always submodule add -q";
    project.git(format!("{add} {} vendor", library.root().display()));
    project.commit_all("Add a submodule");
    project.by_domain("");
    project.write("vendor/README.md", "changed");
    is_refused(&project, "submodule vendor");
    project.git("-C vendor checkout -q README.md");

    project.git("switch -qc other");
    project.commit_all("Elsewhere");
    project.git("switch -q main");
    project.git("merge -q --no-ff --no-commit other");
    is_refused(&project, "a merge is in progress");
}

#[test]
fn bad_flags_exit_1_before_anything_is_logged() {
    let project = Project::new();
    project.staged("");
    for (flags, why) in [
        ("--wait-answers 1d", "not a duration"),
        ("--wait-gates soon", "not a duration"),
        ("--notify-every 0", "--notify-every"),
        ("--retry-failed 4", "0..=3"),
        ("--parallel 0", "1..=32"),
        ("--max-usd nan", "dollars"),
    ] {
        project.trycore(format!("run auto {flags}")).exits(1).stderr_has(why);
    }
    assert!(project.events("run.launched").is_empty());
    project.trycore("run new x --goal g --gates what:maybe").exits(1).says("STAGE:POLICY");
    project.trycore("run new 'a b' --goal g").exits(1).says("cannot name a run");
    project.trycore("run new x --goal ' '").exits(1).says("cannot be empty");
    project.trycore("orchestrate shop g --gates what:auto").exits(1).says("only builds");
    assert_eq!(project.json("run list").as_array().unwrap().len(), 1);
}

#[test]
fn the_settings_are_read_as_people_save_them_or_refused_by_name() {
    let project = Project::new();
    for (settings, why) in [
        ("[commands]\ntest = 'npm test && lint'", "no shell will read it"),
        ("[comands]\ntest = 'x'", "comands"),
        ("[stages.plan]\nturn_timeout = '1d'", "not a duration"),
        ("[budget]\nusd = 0", "above zero"),
    ] {
        project.write(CONFIG, settings);
        project.trycore("orchestrate shop goal").exits(1).says(CONFIG).says(why);
    }
    project.trycore("doctor").exits(1).says("above zero");
    project.write(CONFIG, "\u{feff}\r\n[commands]\r\n\r\ntest = 'sh test.sh'\r\n");
    project.trycore("run start shop goal").success();
}

#[test]
fn a_run_must_be_named_when_several_are_open() {
    let project = Project::new();
    project.trycore("run status").exits(1).says("no run yet");
    let (first, second) = (project.staged(""), project.staged(""));
    assert_eq!(second, format!("{first}-2"));
    project.trycore("next").exits(1).says(&first).says(&second);
    project.trycore("run cancel --run cart").success();
    assert_eq!(project.run()["id"], second);
    Sandbox::new().trycore("run list").exits(1).says("trycore init");
}
