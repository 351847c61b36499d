//! Deep, long and explosive input, on a stack of the size that a daemon's threads have.

use serde_json::json;
use trycore_guards::{MAX_BYTES, MAX_DEPTH, Ruling};

use crate::project::{Project, assert_asks, assert_denies};

pub fn on_small_stack(project: &Project, tool: &str, command: &str) -> Ruling {
    std::thread::scope(|scope| {
        let judge = || project.tool(tool, json!({ "command": command }));
        let thread = std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, judge);
        thread.expect("a thread starts").join().expect("the guards do not panic")
    })
}

#[test]
fn every_kind_of_nesting_is_followed_to_the_limit_and_asked_about_past_it() {
    let project = Project::on("main");
    let kinds = [
        ("Bash", "( ", " )"),
        ("Bash", "{ ", "; } >/dev/null"),
        ("Bash", "echo $(", ")"),
        ("Bash", "a && x=\"$(b | ", ")\" c 2>&1"),
        ("Bash", "cat < <(", ")"),
        ("Bash", "if a; then ", "; fi"),
        ("Bash", "until ", "; do exit; done"),
        ("Bash", "for i in 1; do ", "; done"),
        ("Bash", "case a in a) ", "\nesac"),
        ("Bash", "eval ", ""),
        ("Bash", "sudo ", ""),
        ("Bash", "command ", ""),
        ("PowerShell", "a { ", " }"),
        ("PowerShell", "a \"$(", ")\""),
        ("PowerShell", "$a = ", ""),
    ];
    for (tool, open, close) in kinds {
        let nested = |n| {
            on_small_stack(
                &project,
                tool,
                &format!("{}git push{}", open.repeat(n), close.repeat(n)),
            )
        };
        assert_eq!(nested(MAX_DEPTH).name(), "deny", "{open}");
        assert_asks(nested(MAX_DEPTH + 1), "64 levels");
        assert_asks(nested(5_000), "limit");
    }
}

#[test]
fn unclosed_nesting_ends_too() {
    let project = Project::on("main");
    for open in
        ["(", "$(", "${a:-", "$((", "\"$(", "f() ", "function f ", "[[ $(", "a=($(", "<<a\n$("]
    {
        let verdict = on_small_stack(&project, "Bash", &format!("{}git push", open.repeat(5_000)));
        assert_asks(verdict, "64 levels");
    }
}

#[test]
fn long_flat_commands_are_judged() {
    let project = Project::on("main");
    for link in ["true && ", "a | ", "a; ", "a\n", "! ! ", "A=1 ", "[ $a ] && x=$x.; "] {
        assert_denies(
            on_small_stack(&project, "Bash", &format!("{}git push", link.repeat(2_000))),
            "main",
        );
    }
    let members = format!("git push origin $a{}", ".b".repeat(50_000));
    assert_asks(on_small_stack(&project, "PowerShell", &members), "known only when it runs");
    let text = "git push, don't (\n".repeat(MAX_BYTES / 20);
    assert_eq!(project.shell(&format!("cat > notes.txt <<'EOF'\n{text}EOF")), Ruling::Allow);
}

#[test]
fn too_much_of_anything_is_asked_about() {
    let project = Project::on("main");
    assert_asks(project.shell(&"a".repeat(MAX_BYTES + 1)), "16 MB");
    assert_asks(project.shell(&format!("a=a; {}", "a=$a$a; ".repeat(40))), "64 MB");
    assert_asks(project.shell(&format!("echo {}", "{a,b}".repeat(40))), "limit");
    let loops = format!("{}:{}", "for i in 1 2 3 4; do ".repeat(20), "; done".repeat(20));
    assert_asks(project.shell(&loops), "steps");
    assert_asks(project.shell(&"echo a b c\n".repeat(87_000)), "100000 words");
    let script = format!("python3 -c '{}'", "a()\n".repeat(30_000));
    assert_asks(project.shell(&script), "100000 words");
    let options = format!(" -{}", "a".repeat(63)).repeat(20_000);
    assert_asks(project.shell(&format!("ls{options}")), "steps");
    for part in ["@@\n", "*** Delete File: a\n"] {
        let patch = part.repeat(5_001);
        assert_asks(project.shell(&format!("apply_patch '{patch}'")), "5000 things");
        assert_asks(project.tool("apply_patch", json!(patch)), "5000 things");
    }
    let numbers = |count| Vec::from_iter((0..count).map(|n: u32| n.to_string())).join(" ");
    assert_asks(project.shell(&format!("rm -rf {}", numbers(20_000))), "5000 things");
    let loops =
        format!("for i in {0}; do for j in {0}; do rm -rf src/d$i/$j; done; done", numbers(60));
    assert_asks(project.shell(&loops), "5000 things");
}

#[test]
fn what_comes_before_a_limit_is_still_denied() {
    let command = format!("git push\n{}", "(".repeat(100));
    assert_denies(Project::on("main").shell(&command), "main");
}
