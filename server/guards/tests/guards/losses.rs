//! What the destructive guard says is at stake.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use trycore_guards::{Assessment, Loss, ToolCall, assess, glance};

use crate::project::{Project, assert_asks};

fn shop() -> Project {
    let project = Project::on("feature/cart");
    let files = ["src/cart.js", "src/tax.js", "src/total.js"];
    files.iter().for_each(|file| project.write(file, "one"));
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "shop"]);
    files.iter().for_each(|file| project.write(file, "two"));
    project
}

fn assessed(project: &Project, command: &str, patience: Duration) -> Assessment {
    assess(&ToolCall::shell(command), &project.context(), patience)
}

fn loss(project: &Project, command: &str) -> Loss {
    assessed(project, command, Duration::MAX).loss.expect("the command may destroy")
}

#[test]
fn a_reason_names_the_loss_and_a_safer_command() {
    let project = shop();
    assert_asks(project.shell("git restore ."), "3 edited files, such as src/cart.js");
    assert_asks(project.shell("git restore ."), "`git stash -u`");
    project.write("src/new\u{1b}.js", "");
    assert_asks(project.shell("git clean -f"), r"1 untracked file, src/new\u{1b}.js");
    assert_asks(project.shell("git reset --keep @~"), "1 commit that nothing but feature/cart");
    project.git(&["stash"]);
    assert_asks(project.shell("git stash clear"), "1 stash.");
}

#[test]
fn a_snapshot_is_told_what_to_keep() {
    let project = shop();
    let moved = loss(&project, "mv src/tax.js /tmp/tax.js && rm /tmp/tax.js src/cart.js");
    assert_eq!(moved.files, BTreeSet::from(["src/cart.js", "src/tax.js"].map(PathBuf::from)));
    assert!(moved.fits_snapshot());

    let tip = std::fs::read_to_string(project.root.join(".git/refs/heads/feature/cart")).unwrap();
    let reset = loss(&project, "git reset --hard HEAD^");
    assert_eq!(reset.refs, [("refs/heads/feature/cart".into(), tip.trim().into())].into());
    assert!(reset.fits_snapshot());

    project.write("dist/.env", "KEY=1");
    for beyond in ["rm -r dist", "rm -r \"$DIR\"", "rm -r ~/notes", "git push -f", "rm -r .git"] {
        assert!(!loss(&project, beyond).fits_snapshot(), "{beyond}");
    }
    assert!(!loss(&project, "git stash -a && git stash drop").fits_snapshot());
    assert!(loss(&project, "rm -r node_modules README.md").is_empty());
}

#[test]
fn what_is_not_found_in_time_or_cannot_be_read_counts_as_lost() {
    let project = shop();
    let hurried = assessed(&project, "rm README.md", Duration::ZERO);
    assert!(hurried.loss.is_some_and(|loss| !loss.fits_snapshot()));
    assert_asks(hurried.ruling, "not found in time");
    for index in ["", "DIRC", &"no index at all".repeat(9)] {
        project.write(".git/index", index);
        assert_asks(project.shell("rm README.md"), "cannot be read");
    }
}

#[test]
fn a_glance_is_enough_only_for_what_is_short_and_cannot_destroy() {
    let project = shop();
    let glanced = |command: &str| glance(&ToolCall::shell(command), &project.context());
    for usual in ["ls", "git add -A && git commit -m x", "git switch -c fix/a", "git stash"] {
        assert_eq!(glanced(usual), Some(project.shell(usual)));
    }
    let patch = "*** Delete File: a\n".repeat(100);
    let patch = ToolCall::from_hook("apply_patch", &patch.into()).unwrap();
    assert_eq!(glance(&patch, &project.context()), None);
    let sixty = "a ".repeat(60);
    let loops = format!("for i in {sixty}; do for j in {sixty}; do echo; done; done");
    for heavy in ["rm -r dist", "git restore .", &loops, &"git a\n".repeat(100)] {
        assert_eq!(glanced(heavy), None);
    }
}
