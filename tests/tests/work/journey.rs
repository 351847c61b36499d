//! From `add` to the landing branch, and what is checked before any turn.

use serde_json::json;
use trycore_tests::agent_clis::fake::Act;
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::runs::{CONFIG, script};

use crate::{WORK, backlog, obey, on, work};

#[test]
fn a_backlog_lands_with_parents_first_and_the_digest_is_a_notice() {
    let project = backlog(2);
    let notices = project.scratch("notices");
    project.configure(&format!("[notify]\ncommand = 'tee -a {}'", notices.display()));
    project.trycore("add 'A total' --depends-on EP-001 --story 'Totals include tax'").success();
    let forecast = project.json(format!("{WORK} --dry-run"));
    assert_eq!(codes(&forecast["order"]), ["EP-001", "EP-002", "EP-003"]);
    assert!(project.prompts("task EP-001").is_empty());
    project.trycore("work status").success().says("To build what waits: trycore work");

    project.trycore(WORK).success().says("EP-003 has landed").says("1 file changed");
    let digest = project.json("work status");
    assert_eq!(digest["landed"], json!(["EP-001", "EP-002", "EP-003"]));
    assert_eq!((&digest["branch"], &digest["spent_usd"]), (&json!(LANDED), &json!(0.75)));
    let prompt = project.prompts("task EP-003").remove(0).text;
    for words in ["Totals include tax", "that judge it\n\n- `sh test.sh`", "Never weaken"] {
        assert!(prompt.contains(words), "{words}\n{prompt}");
    }
    let last = project.json("run status ep-003")["branch"].take();
    project.git(format!("cat-file -e {}:src/task-EP-001.txt", last.as_str().unwrap()));
    assert_eq!(project.read_json(notices)["kind"], "work.finished");

    obey(&project, &digest["take"]);
    assert_eq!(project.landings("main").len(), 3);
    assert_eq!(project.git("worktree list").lines().count(), 1);
}

#[test]
fn what_would_waste_the_night_is_refused_before_any_turn() {
    let project = backlog(1);
    project.trycore(format!("{WORK} EP-9")).exits(2).says("no epic `EP-9`");
    project.write(CONFIG, "[commands]\ntest = 'true'\n");
    project.trycore(WORK).exits(2).says("not committed");
    project.write(CONFIG, "[commands]\ninstall = 'true'\n");
    project.commit_all("Drop the check");
    project.trycore(WORK).exits(2).says("no check is declared");
    project.write("src/lib.txt", "BROKEN");
    project.configure("");
    project.trycore(WORK).exits(2).says("a file is broken");
    project.trycore("agent disable alpha/chief").success();
    project.trycore(format!("{WORK} --flow full")).exits(2).says("no agent can write the stages");
    project.configure("[work]\nreview = true");
    project.trycore(WORK).exits(2).says("no agent can review: agent alpha/chief is disabled");
    project.trycore("agent disable alpha/dev").success();
    project.trycore(WORK).exits(2).says("alpha/dev is disabled");
    assert!(project.prompts("task EP-001").is_empty());
}

#[test]
fn the_next_evening_builds_on_what_the_person_has_committed_since() {
    let project = backlog(1);
    work(&project, "", 0);
    project.write("src/mine.txt", "mine");
    project.commit_all("Add mine");
    project.trycore("add Tomorrow").success();
    assert_eq!(work(&project, "", 0)["take"], "git merge --ff-only trycore/landed");
    let branch = project.json("run status ep-002")["branch"].take();
    for file in ["mine", "task-EP-001"] {
        project.git(format!("cat-file -e {}:src/{file}.txt", branch.as_str().unwrap()));
    }
}

#[test]
fn a_parent_that_was_closed_with_no_change_holds_nothing_back() {
    let project = backlog(1);
    project.trycore("add 'After it' --depends-on EP-001").success();
    project.ops("claim").success();
    project.ops("archive").success();
    assert_eq!(codes(&work(&project, "", 0)["landed"]), ["EP-002"]);
}

#[test]
fn the_full_flow_takes_a_named_epic_through_the_four_stages() {
    let project = backlog(2);
    let digest = work(&project, "ep-002 --flow full", 0);
    assert_eq!((&digest["landed"], &digest["spent_usd"]), (&json!(["EP-002"]), &json!(0.8)));
    assert_eq!(project.git(format!("show {LANDED}:src/task-T2.txt")), "built");
}

#[test]
fn an_agent_proposes_an_epic_and_its_own_still_lands() {
    let project = backlog(1);
    let proposals =
        json!([{ "title": "Round the totals", "description": "They have 9 digits." }, 7]);
    let result = json!({ "status": "completed", "summary": "Built.", "proposed_epics": proposals });
    project.script(on("EP-001", [Act::write("src/a.txt", "a"), script::result(result)]));
    project.trycore(WORK).success().says("1 landed").says("Round the totals (from EP-001)");
    project.trycore("hub inbox").success().says("Round the totals");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_the_totals_and_a_line_for_each_worker() {
    let Some(script) = trycore_tests::sandbox::program("script") else { return };
    let project = backlog(1);
    let go = project.scratch("go");
    let acts = [Act::Cost(0.5), Act::AwaitFile(go.clone()), Act::write("src/a.txt", "a")];
    project.script(on("EP-001", acts));
    let line = format!("stty cols 100 rows 30; trycore {WORK}");
    let terminal = project.program(script, ["-qefc", &line, "/dev/null"]);
    let mut terminal = terminal.env("TERM", "xterm").spawn();
    for line in
        ["0 landed, 0 parked, $0.50 of $50", "worker 1, alpha/dev, $0.50: EP-001", "worker 2: free"]
    {
        crate::await_news(&mut terminal, line);
    }
    project.write(go, "");
    terminal.wait().success().says("1 landed on");
}

#[cfg(target_os = "linux")]
#[test]
fn the_machine_is_kept_awake_only_while_agents_work() {
    use trycore_tests::sandbox::{is_alive, platform, wait_for, wait_until};

    let project = backlog(1);
    let (noted, go) = (project.scratch("inhibitor"), project.scratch("go"));
    let inhibitor = format!("#!/bin/sh\necho $$ $1 >{}\nexec cat\n", noted.display());
    platform::set_mode(&project.write(project.scratch("bin/systemd-inhibit"), inhibitor), 0o755);
    let path =
        format!("{}:{}", project.scratch("bin").display(), project.environment()["PATH"].display());
    project.script(on("EP-001", [Act::AwaitFile(go.clone()), Act::write("src/a.txt", "a")]));
    project.env("PATH", path).trycore(format!("{WORK} --watch --detach")).success();
    let pid = wait_for("the inhibitor", || {
        std::fs::read_to_string(&noted).ok()?.strip_suffix(" --what=idle\n")?.parse().ok()
    });
    assert!(is_alive(pid));
    project.write(go, "");
    wait_until("it to let go", || !is_alive(pid));
    assert_eq!(project.json("work status")["state"], "working");
}
