//! Landing what a run built.

use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::landing::codes;
use trycore_tests::runs::{ALL_AUTO, Project, script};

#[test]
fn a_plain_run_lands_by_its_id_once_it_is_completed() {
    let project = Project::new();
    let id = project.staged(ALL_AUTO);
    project.trycore(["land", &id]).exits(2).says("not completed");
    project.trycore("run auto").success();
    assert_eq!(codes(&project.land("", 0)["landed"]), [""; 0]);
    for name in [&id, "cart"] {
        assert_eq!(codes(&project.land(name, 0)["landed"]), [&id]);
    }
    assert_eq!(project.git("show trycore/landed:src/task-T2.txt"), "built");
    assert_eq!(project.git("rev-list --count --first-parent main..trycore/landed"), "1");
    assert_eq!(
        project.git("rev-parse trycore/landed^2"),
        project.git(["rev-parse", &project.branch()])
    );
}

#[test]
fn a_runs_branch_is_cleaned_up_once_the_default_branch_has_it_and_not_if_it_moved() {
    let project = Project::new();
    project.add_epic("EP-1");
    project.trycore("hub epic add EP-2 --title List --depends-on EP-1").success();
    let branches = ["cart", "list"].map(|slug| {
        let part = script::build(&format!("src/{slug}-{{folder}}.txt"), "x");
        project.script(Fake::new().when("# trycore: task ", part));
        project.trycore(format!("run new {slug} --from-queue --team shop {ALL_AUTO}")).success();
        project.trycore("run auto").success().says("Landed");
        project.branch()
    });
    let exist =
        || branches.each_ref().map(|branch| !project.git(["branch", "--list", branch]).is_empty());
    project.land("", 0);
    assert_eq!(exist(), [true, true]);

    let later = project.git(format!("commit-tree -m Later -p {0} {0}^{{tree}}", branches[1]));
    project.git(["branch", "--force", &branches[1], &later]);
    project.git("merge --ff-only trycore/landed");
    project.land("", 0);
    assert_eq!(exist(), [false, true]);
    assert_eq!(project.git("worktree list").lines().count(), 1);
}
