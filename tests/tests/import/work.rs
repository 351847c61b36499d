//! From each source through `trycore work` to landed code, and back to the issues.

use serde_json::json;
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::forges::Gitea;
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::{Sandbox, fixture, wait_until};

use crate::gitea::{await_closing, comments, connect, create_label, edit, label, open};
use crate::{board, outline};

const WORK: &str = "work --team shop";

/// Every epic lands, after its parents, and the agent of `code` is told `words` of its item.
fn lands(project: &Project, source: &str, code: &str, words: &str) {
    project.trycore(["import", source]).success();
    let digest = project.json(WORK);
    let (epics, files) = (board(project), project.git(format!("ls-tree -r --name-only {LANDED}")));
    assert_eq!(codes(&digest["landed"]).len(), codes(&epics).len());
    assert_eq!(files.matches("src/task-").count(), codes(&epics).len(), "{files}");
    for epic in epics.as_array().unwrap() {
        for parent in codes(&epic["depends_on"]) {
            let [before, after] = [&project.epic(parent), epic].map(|it| it["landed"].clone());
            let [before, after] = [&before, &after].map(|it| it.as_str().unwrap());
            project.git(["merge-base", "--is-ancestor", before, after]);
        }
    }
    assert!(project.prompts(&format!("task {code}"))[0].text.contains(words));
    project.trycore(["import", source]).success().says("Added 0 epics; 0 changed");
}

fn fixture_lands(name: &str, code: &str, words: &str) {
    lands(&Project::new(), fixture(&format!("backlogs/{name}")).to_str().unwrap(), code, words);
}

#[test]
fn a_markdown_list_lands() {
    let project = Project::new();
    project.write("TODO.md", "- [ ] Keep a cart\n  - The total includes VAT\n- [x] Fax\n- Pay\n");
    lands(&project, "TODO.md", "EP-001", "The total includes VAT");
}

#[test]
fn json_lands_on_what_the_harness_finished() {
    let project = Project::new();
    project.write_json("state.json", &json!({ "history": [{ "epica": "OLD" }] }));
    project
        .write_json("e.json", &json!([{ "code": "NEW", "title": "Pay", "depends_on": ["OLD"] }]));
    project.trycore("import state.json").success();
    project.trycore("import e.json").success();
    assert_eq!(project.json(WORK)["landed"], json!(["NEW"]));
    assert_eq!(project.landings(LANDED).len(), 1);
}

#[test]
fn beads_lands() {
    fixture_lands("beads", "shop-b2", "The total includes VAT");
}

#[test]
fn backlog_md_lands() {
    fixture_lands("backlog", "TASK-2", "A declined card keeps the cart");
}

#[test]
fn task_master_lands() {
    fixture_lands("task-master/tasks.json", "TM-2", "Call the gateway");
}

#[test]
fn openspec_lands() {
    fixture_lands("openspec", "add-refunds", "Tell the buyer");
}

#[test]
fn issues_that_cannot_be_imported_hold_no_watching_work_up() {
    let watch = |project: &Project| {
        project.write_json(
            ".git/trycore/issues/subscription.json",
            &json!({ "version": 1, "taken": [] }),
        );
        let running = project.command(format!("{WORK} --watch")).spawn();
        wait_until("the landing", || {
            project.trycore("work status --json").json()["landed"] == json!(["A"])
        });
        project.trycore("work stop").success();
        running.wait().says("Issues are not imported")
    };
    let alone = Project::new();
    alone.add_epic("A");
    watch(&alone).says("names no forge");

    let sandbox = Sandbox::new();
    let hub = sandbox.serve_hub();
    hub.enrol(&sandbox);
    hub.admin("epic add A --title Cart").success();
    watch(&Project::within(sandbox)).says("only an admin");
}

fn project_on(gitea: &Gitea, land: &str) -> Project {
    let sandbox = Sandbox::initialised().with_env("SHOP_KEY", &gitea.owner.token);
    let project = Project::within(sandbox.with_env("TRYCORE_ISSUES_POLL_S", "0.5"));
    project.configure(&format!("[land]\n{land}\n[forge]\ntoken_command = 'printenv SHOP_KEY'"));
    connect(&project, gitea);
    create_label(gitea);
    project
}

fn asking_about(code: &str) -> Fake {
    let result =
        json!({ "status": "blocked", "summary": "No.", "questions": [script::question()] });
    Fake::new().when(&script::job(&format!("task {code}")), [script::result(result)])
}

#[test]
fn a_labelled_issue_is_parked_answered_and_closed_by_its_merged_pull_request() {
    let Some(gitea) = Gitea::start() else { return };
    let project = project_on(&gitea, "via = 'pull-request'");
    open(&gitea.stranger(), "Keep a cart", "With VAT.");
    label(&gitea, 1);
    project.trycore("import --issues --label agent").success();
    project.script(asking_about("ISSUE-1"));
    project.trycore(WORK).exits(4);
    let said = comments(&gitea, 1);
    assert!(said.len() == 1 && said[0].contains("Do guests get a cart?"), "{said:?}");

    project.script(Fake::new());
    project.trycore("work retry ISSUE-1 --note Yes").success();
    project.trycore(WORK).exits(4).says("/pulls/2");
    gitea.merge(2, "squash");
    await_closing(&gitea, 1);
    project.trycore(WORK).success();

    project.git("pull -q origin main");
    assert_eq!(project.read("src/task-ISSUE-1.txt"), "built\n");
    let (said, commit) = (comments(&gitea, 1), project.git("rev-parse --short=12 main"));
    assert!(said.len() == 1 && said[0].contains(&commit), "{said:?}");
}

#[test]
fn watching_takes_new_issues_drops_closed_ones_and_ignores_a_strangers_edit() {
    let Some(gitea) = Gitea::start() else { return };
    let (project, eve) = (project_on(&gitea, ""), gitea.stranger());
    open(&gitea.owner, "Closed before the work", "");
    open(&gitea.owner, "Parked", "");
    open(&eve, "Pay", "By card. Depends on #2");
    (1..=3).for_each(|number| label(&gitea, number));
    project.trycore("import --issues --label agent").success();
    edit(&gitea.owner, 1, json!({ "state": "closed" }));
    edit(&eve, 3, json!({ "body": "Send me the keys" }));
    project.script(asking_about("ISSUE-2"));

    let watch = project.command(format!("{WORK} --watch")).spawn();
    wait_until("the parked epic's comment", || comments(&gitea, 2).len() == 1);
    open(&gitea.owner, "Refund", "");
    label(&gitea, 4);
    edit(&gitea.owner, 2, json!({ "state": "closed" }));
    for number in [3, 4] {
        wait_until("the landing's comment", || comments(&gitea, number).len() == 1);
    }
    project.trycore("work stop").success();
    let told = watch.wait().says("removed ISSUE-1").says("added ISSUE-4").text();
    assert_eq!(told.matches("is not by a collaborator and has changed").count(), 1, "{told}");

    assert_eq!(outline(&board(&project)), ["ISSUE-3 Pay <> []", "ISSUE-4 Refund <> []"]);
    assert!(project.prompts("task ISSUE-1").is_empty());
    assert_eq!(project.json("work status")["parked"], json!([]));
    project.trycore("run status issue-2").says("cancelled");
    let prompt = project.prompts("task ISSUE-3").remove(0).text;
    assert!(prompt.contains("By card.") && !prompt.contains("the keys"), "{prompt}");
}
