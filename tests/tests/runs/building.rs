//! Tasks, from their worktrees to the run's branch and its reports.

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::script::{self, build, job, task};
use trycore_tests::runs::{ALL_AUTO, Project};
use trycore_tests::sandbox::{program, wait_until};

use crate::on;

#[test]
fn orchestrate_plans_without_a_model_and_says_what_is_blocked() {
    let project = Project::new();
    project.trycore("workspace disable beta").success();
    let run = project.json("orchestrate shop 'Add a cart, with totals'");
    let id = run["id"].as_str().unwrap();
    let (date, slug) = id.split_once('-').unwrap();
    assert!(date.len() == 6 && date.parse::<u32>().is_ok() && slug == "add-a-cart-with", "{id}");
    assert_eq!(run["status"], "planned");
    assert_eq!(
        (&run["tasks"][0]["domain"], &run["tasks"][0]["agent"]),
        (&json!("api"), &json!("alpha/dev"))
    );
    assert_eq!(project.tasks(), ["api ready", "web blocked"]);
    project.trycore("run tasks").success().says("trycore workspace enable beta");
    assert!(project.prompts("task api").is_empty());

    project.trycore("run resume").exits(5).says("1 of 2 tasks delivered; web blocked");
    assert_eq!(project.run()["status"], "failed");
    project.trycore("workspace enable beta").success();
    project.trycore(["run", "resume", id]).success().says("2 of 2 tasks delivered");
    assert_eq!(project.prompts("task api").len(), 1);
}

#[test]
fn domains_are_built_at_once_and_merged_in_plan_order_away_from_the_checkout() {
    let project = Project::new();
    let go = project.scratch("go");
    project.script(on(
        "task api",
        [vec![Act::AwaitFile(go.clone())], build("src/api.txt", "api")].concat(),
    ));
    project.write("notes.txt", "mine");
    let (head, status) = (project.git("rev-parse HEAD"), project.git("status --porcelain"));
    let running = project.command("run start shop 'Add a cart'").spawn();
    let folder = project.await_job("task api").folder;
    project.await_event("task.result");
    assert!(!folder.starts_with(project.root()), "{}", folder.display());
    assert_eq!(project.tasks(), ["api in_progress", "web in_progress"]);
    std::fs::write(go, "").unwrap();
    running.wait().success().stdout_has("task.completed").lacks("\u{1b}");

    let branch = project.branch();
    assert!(branch.starts_with("feature/"), "{branch}");
    let subjects = project.git(format!("log --reverse --format=%s main..{branch}"));
    assert_eq!(subjects, "api: Add a cart\nweb: Add a cart");
    assert_eq!(
        project.git(format!("diff --name-only main {branch}")),
        "src/api.txt\nsrc/task-web.txt"
    );
    assert_eq!((project.git("rev-parse HEAD"), project.git("status --porcelain")), (head, status));
    assert_eq!(project.git("worktree list").lines().count(), 1);
    assert_eq!(project.git("branch --format=%(refname:short)"), format!("{branch}\nmain"));
    assert!(!folder.exists());
}

#[test]
fn a_task_waits_for_its_dependencies_and_builds_on_them() {
    let project = Project::new();
    let tasks = [task("C", "api", &["A", "B"]), task("A", "api", &[]), task("B", "web", &[])];
    let copy = [Act::run("cp src/task-A.txt src/from-A.txt")];
    project.script(on("plan", script::plan(&tasks)).when(&job("task C"), copy));
    project.staged(ALL_AUTO);
    project.trycore("run auto --parallel 1").success();
    let subjects = project.git(format!("log --reverse --format=%s main..{}", project.branch()));
    assert_eq!(subjects, "Build A\nBuild B\nBuild C");
    let log = project.trycore("replay").stdout;
    let at = |text: &str| log.find(text).unwrap();
    assert!(at("A changed 1 file") < at("B to beta/dev"), "{log}");
}

#[test]
fn only_the_engines_test_delivers_and_a_retry_reads_the_failure() {
    let project = Project::new();
    let boast = script::result(json!({ "status": "completed", "summary": "All tests pass." }));
    project.script(on("task T1", [Act::write("src/t1.txt", "BROKEN"), boast]));
    let id = project.staged(ALL_AUTO);
    project.trycore("run auto").exits(5).says("0 of 2 tasks delivered; T1 failed");
    assert_eq!(project.tasks(), ["T1 failed", "T2 blocked"]);
    project.trycore(format!("run task {id}.T1")).success().says("a file is broken");
    project.trycore("run resume").exits(5);
    assert_eq!(project.prompts("task T1").len(), 1);

    project.script(on("task T1", build("src/t1.txt", "mended")));
    project.trycore(["run", "retry", &id, "T1"]).success();
    assert_eq!(project.tasks(), ["T1 ready", "T2 pending"]);
    project.trycore("run resume").success();
    assert!(project.prompts("task T1")[1].text.contains("a file is broken"));
    project.trycore("run messages").success().says("task.failed [T1]");
    project.trycore(["run", "retry", &id, "T1"]).exits(2).says("is completed");
}

#[test]
fn a_conflict_blocks_that_task_only() {
    let project = Project::new();
    project.trycore("team domain shop docs alpha/dev").success();
    let go = project.scratch("go");
    let first = [vec![Act::AwaitFile(go.clone())], build("src/lib.txt", "api\n")].concat();
    let second = build("src/lib.txt", "web\n");
    project.script(on("task api", first).when(&job("task web"), second));
    let running = project.command("run start shop 'Add a cart'").spawn();
    project.await_job("task web");
    std::fs::write(go, "").unwrap();
    running.wait().exits(5).says("conflicts").says("src/lib.txt");
    assert_eq!(project.tasks(), ["api completed", "web blocked", "docs completed"]);
    assert_eq!(project.json("run report")["recommendation"], "retry");
    project.trycore("run retry").success();
    project.trycore("run resume").success();
    assert_eq!(project.git(format!("show {}:src/lib.txt", project.branch())), "web");
}

#[test]
fn tasks_that_pass_alone_and_fail_together_are_not_both_merged() {
    let project = Project::new();
    project.write("test.sh", "! ls src/task-api.txt src/task-web.txt\n");
    project.configure("");
    project.trycore("run start shop 'Add a cart'").exits(5);
    assert_eq!(project.tasks(), ["api completed", "web failed"]);
}

#[test]
fn install_runs_first_and_what_it_leaves_is_not_delivered() {
    let project = Project::new();
    project.write("test.sh", "./tools/check\n");
    project.write("install.sh", "mkdir tools && echo true > tools/check && chmod +x tools/check\n");
    project.configure("");
    let id = project.by_domain("");
    project.trycore("run resume").exits(2).says("127").says("tools/check").says("`install`");
    project.configure("install = 'sh install.sh'");
    project.trycore("run resume").exits(2);
    project.trycore(["run", "reload", &id]).success();
    project.trycore("run resume").success();
    let files = project.git(format!("diff --name-only main {}", project.branch()));
    assert_eq!(files, "src/task-api.txt\nsrc/task-web.txt");
}

#[test]
fn an_agent_runs_the_declared_commands_and_no_others() {
    let project = Project::new();
    project.write("fast.sh", "echo \"$1\" > src/ran.txt\n");
    project.configure("test_fast = 'sh fast.sh'");
    let outside = project.scratch("outside.txt");
    let acts = [
        Act::run("sh fast.sh extra"),
        Act::run("echo no > src/redirected.txt"),
        Act::write(outside.to_str().unwrap(), "no"),
    ];
    project.script(on("task api", acts));
    project.trycore("run start shop 'Add a cart'").success().says("may not run echo no");
    assert_eq!(project.json("run task api")["files"], json!(["src/ran.txt"]));
    assert_eq!(project.git(format!("show {}:src/ran.txt", project.branch())), "extra");
    assert!(!outside.exists());
}

#[test]
fn in_a_tasks_worktree_only_the_guards_act_and_ask_denies() {
    let project = Project::new();
    project.trycore("agent set-autonomy alpha/dev full").success();
    project.script(on("task api", [Act::run("git push origin HEAD:main"), Act::Hang]));
    project.trycore("run start shop 'Add a cart' --detach").success();
    let worktree = project.rooted_at(project.await_job("task api").folder);
    wait_until("the guards' word", || project.trycore("replay").stdout.contains("(the guards)"));
    project.bash("trycore approve").asked();
    worktree.bash("trycore approve").denied().says("unattended");
    worktree.bash("ls").allowed();
    worktree.session_start("startup").silent();
    worktree.ops("claim").exits(6);
    assert!(!worktree.exists(".claude/state/runtime.credentials"));
}

#[test]
fn agents_write_the_prose_and_the_records_give_the_statuses() {
    let project = Project::new();
    let lead = json!({ "summary": "The API stands.", "status": "failed", "next_action": "Ship" });
    let chief = json!({ "summary": "Everything is delivered.", "risks": ["No load test"] });
    let gives_up = json!({ "status": "blocked", "summary": "There is no page to change." });
    project.script(
        on("report api", [script::result(lead)])
            .when(&job("summary"), [script::result(chief)])
            .when(&job("task web"), [script::result(gives_up)]),
    );
    project.trycore("run start shop 'Add a cart'").exits(5);
    assert!(project.await_job("report api").text.contains("It is built."));
    assert!(project.await_job("summary").text.contains("The API stands."));

    let report = project.json("run report");
    assert_eq!((&report["completed"], &report["blocked"]), (&json!(["api"]), &json!(["web"])));
    let opening = "1 of 2 tasks delivered; web blocked: There is no page to change.";
    assert_eq!(report["summary"], format!("{opening} Everything is delivered."));
    assert_eq!(report["risks"], json!(["web: There is no page to change.", "No load test"]));
    let api = project.json("run domain add-a-cart api");
    let expected = json!({
        "domain": "api", "lead": "alpha/dev", "status": "completed",
        "summary": "1 of 1 task delivered. The API stands.", "artifacts": ["src/task-api.txt"],
        "blockers": [], "nextAction": "Ship",
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&api[key], value));
    assert!(project.trycore("run report").stdout.starts_with(opening));
    project.trycore("run show").success().says("alpha/chief").says("beta/dev (web)");
    let messages = project.trycore("run messages").success().says("alpha/chief to alpha/dev");
    messages.says("task.dispatch").says("squad.report").says("global.consolidated-report");
    let shipped = project.trycore("ship").success().says(&project.branch());
    shipped
        .says("- [x] Add a cart (the api part)")
        .says("- [ ] Add a cart (the web part)")
        .says("build: NOT approved");
}

#[test]
fn a_report_that_does_not_validate_fails_that_step_alone() {
    let project = Project::new();
    let garbled = || [Act::write(script::RESULT, "{\"summary\": 7}")];
    project.script(on("report api", garbled()));
    project.trycore("run start shop 'Add a cart'").success();
    project.trycore("run report").says("the report of api failed").says("expected a string");

    project
        .script(on("task web", [vec![Act::write("src/web.txt", "w")], garbled().into()].concat()));
    project.trycore("run start shop 'Add a list'").exits(5).says("result.json is not valid");
    assert_eq!(project.tasks(), ["api completed", "web failed"]);
}

#[test]
fn a_run_completes_without_an_optional_domain() {
    let project = Project::new();
    project.trycore("team domain shop web beta/dev --optional").success();
    project.script(on("task web", [Act::Die("out of memory".to_owned())]));
    project.trycore("run start shop 'Add a cart'").success().says("1 of 2 tasks delivered");
    assert_eq!(project.run()["status"], "completed");
    project.trycore("run task web").says("out of memory");
}

#[test]
fn a_terminal_gets_a_line_for_each_running_task() {
    let Some(script) = program("script").filter(|_| cfg!(target_os = "linux")) else { return };
    let project = Project::new();
    let go = project.scratch("go");
    let acts = [vec![Act::Cost(0.5), Act::AwaitFile(go.clone())], build("src/{folder}.txt", "x")];
    project.script(Fake::new().when("# trycore: task ", acts.concat()));
    let line = "stty cols 100 rows 30; trycore run start shop 'Add a cart'";
    let terminal = project.program(script, ["-qefc", line, "/dev/null"]);
    let mut terminal = terminal.env("TERM", "xterm").spawn();
    let shows = ["task api, alpha/dev, $0.50: thinking", "task web, beta/dev, $0.50: thinking"];
    wait_until("both lines", || shows.iter().all(|line| terminal.output().stdout.contains(line)));
    std::fs::write(go, "").unwrap();
    terminal.wait().success().says("2 of 2 tasks delivered");
}
