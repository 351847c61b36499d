//! Landing what a run built.

use trycore_tests::landing::codes;
use trycore_tests::runs::{ALL_AUTO, Project};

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
