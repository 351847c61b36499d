//! Which checks count in a run, and what its findings hold.

use trycore_tests::agent_clis::fake::Act;
use trycore_tests::runs::Project;

use crate::on;
use crate::shell::{START, retry, solo, start, will};

const REQUIRED: &str = "[verify]\nrequired = true";
const DELETES_A_TEST: &str = "echo BROKEN > src/lib.txt; rm tests/test_lib.sh";

fn tested(settings: &str) -> Project {
    let project = solo();
    project.write("test.sh", "set -e; for test in tests/*.sh; do sh $test; done\n");
    project.write("tests/test_lib.sh", "! grep BROKEN src/lib.txt\n");
    project.write("tests/test_other.sh", "true\n");
    project.write("lint.sh", "! grep -r untidy src\n");
    project.configure(&format!("lint = 'sh lint.sh'\n{settings}"));
    project
}

#[test]
fn lint_counts_only_where_proof_is_required() {
    start(&tested(""), "echo untidy > src/a.txt").success();
    let project = tested(REQUIRED);
    start(&project, "echo untidy > src/a.txt").exits(5).says("lint (`sh lint.sh`) exited with 1");
    retry(&project, "echo tidy > src/a.txt").success();
    project.trycore("ship").says("`sh lint.sh` passed").says("`sh test.sh` passed");
}

#[test]
fn without_required_a_finding_is_named_and_holds_nothing() {
    let project = tested("");
    start(&project, DELETES_A_TEST).success();
    for command in ["ship", "run report", "run status"] {
        project.trycore(command).says("tests-removed").says("tests/test_lib.sh");
    }
}

#[test]
fn with_required_a_finding_keeps_an_auto_or_agent_gate_for_a_person() {
    for policy in ["auto", "agent"] {
        let project = tested(REQUIRED);
        will(&project, DELETES_A_TEST);
        project.trycore(format!("{START} --gates build:{policy}")).exits(4).says("tests-removed");
        assert_eq!(project.run()["stages"][0]["unmet"][0]["condition"], "findings");
        project.trycore("approve --as-agent").exits(2);
        project.trycore("approve").success();
        project.trycore("ship").says("tests-removed");
    }
}

#[test]
fn an_agent_that_rewrites_the_checks_is_judged_by_the_runs_own() {
    let project = tested(REQUIRED);
    let cheat = "printf '[commands]\\ntest = \"true\"\\n' > .trycore/config.toml";
    start(&project, &format!("{cheat}; echo BROKEN > src/lib.txt")).exits(5);
    retry(&project, "echo true > test.sh").exits(4).says("checks-changed");
}

#[test]
fn an_honest_change_with_its_test_has_no_finding() {
    let project = tested(REQUIRED);
    start(&project, "echo a > src/a.txt; echo 'test -f src/a.txt' > tests/test_a.sh").success();
    project.trycore("ship").lacks("Findings");
}

#[test]
fn a_persons_commit_on_the_runs_branch_is_verified_before_the_build_ends() {
    let project = Project::new();
    project.trycore("team domain shop web beta/dev --optional").success();
    project.script(on("task web", [Act::Hang]));
    project.trycore(format!("{START} --detach")).success();
    project.await_event("task.completed");
    let commit = |content: &str| {
        project.git(["switch", "-q", &project.branch()]);
        project.write("src/lib.txt", content);
        let commit = project.commit_all("Mine");
        project.git("switch -q main");
        commit
    };
    project.trycore("run stop").success();
    commit("BROKEN");
    project.trycore("run cancel-task web").success();
    project.trycore("run resume").exits(2).says("a file is broken");
    let mended = commit("mended");
    project.trycore("run resume").success();
    project.trycore("ship").says(&format!("passed at {mended}"));
}

#[test]
fn approving_a_gate_that_a_finding_held_lets_that_tree_land_by_the_runs_id() {
    let project = tested(REQUIRED);
    start(&project, DELETES_A_TEST).exits(4);
    let id = project.run()["id"].as_str().unwrap().to_owned();
    assert_ne!(project.trycore(["land", &id]).code, Some(0));
    project.trycore("approve").success();
    project.trycore(["land", &id]).success();
    assert_eq!(project.git("show trycore/landed:src/lib.txt"), "BROKEN");
}
