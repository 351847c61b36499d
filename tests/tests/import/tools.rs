//! The backlogs of beads, Backlog.md, task-master and OpenSpec.

use serde_json::{Value, json};
use trycore_tests::sandbox::{Sandbox, fixture};

use crate::{board, outline};

/// Imports a fixture twice, and returns the board and what the first import said.
fn imported(name: &str) -> (Value, String) {
    let (repo, path) = (Sandbox::initialised(), fixture(&format!("backlogs/{name}")));
    let import = || repo.trycore(["import", path.to_str().unwrap()]).success();
    let said = import().text();
    import().says("Added 0 epics; 0 changed");
    (board(&repo), said)
}

#[test]
fn beads_gives_its_open_issues_with_what_blocks_them() {
    let (epics, said) = imported("beads");
    assert_eq!(
        outline(&epics),
        [
            "shop-b2 Keep a cart <> []",
            "shop-c3.1 Pay by card <shop-b2> []",
            "shop-d4 Refunds <shop-c3.1> []"
        ]
    );
    assert_eq!([&epics[0]["priority"], &epics[2]["priority"]], [0, 3]);
    assert!(epics[0]["description"].as_str().unwrap().contains("The total includes VAT."));
    for words in ["shop-c3 is an epic", "shop-e5 is deferred", "issues.jsonl:7 is left out"] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn backlog_md_gives_its_open_tasks_with_their_criteria() {
    let (epics, said) = imported("backlog");
    assert_eq!(
        outline(&epics),
        [
            "TASK-1 Keep a cart <> [Adding twice raises the quantity, The total includes VAT]",
            "TASK-2 Pay by card: Visa & co <TASK-1> [A declined card keeps the cart]",
            "TASK-4 Search products <> []",
            "TASK-4.1 Search by colour <> []",
        ]
    );
    let description = "Charge the total.\n\n## Out of scope\n\nRefunds.\n\n## Implementation Plan\n\n1. Call the gateway";
    assert_eq!(epics[1]["description"], description);
    assert!(said.contains("it is a draft"), "{said}");
}

#[test]
fn task_master_gives_the_pending_tasks_of_every_tag_once() {
    let (epics, said) = imported("task-master/tasks.json");
    assert_eq!(
        outline(&epics),
        [
            "TM-1 Keep a cart <> []",
            "TM-2 Pay by card <TM-1> [Call the gateway]",
            "TM-mobile-4 Pay by phone <TM-2> []"
        ]
    );
    assert!(said.contains("a copy of task 1 of master"), "{said}");
}

#[test]
fn a_task_master_file_that_gains_its_tag_keeps_its_epics() {
    let repo = Sandbox::initialised();
    let tasks = json!({ "tasks": [{ "id": 1, "title": "Cart", "status": "pending" }] });
    for (file, result) in [(tasks.clone(), "Added 1"), (json!({ "master": tasks }), "1 unchanged")]
    {
        repo.write_json("tasks.json", &file);
        repo.trycore("import tasks.json").success().says(result);
    }
}

#[test]
fn openspec_gives_each_change_with_its_open_tasks() {
    let (epics, _) = imported("openspec/changes");
    assert_eq!(
        outline(&epics),
        [
            "add-refunds Add refunds <> [1.2 Call the gateway, 2.1 Tell the buyer]",
            "add-search Search by name <> []"
        ]
    );
    assert!(epics[0]["description"].as_str().unwrap().starts_with("## Why\n\nBuyers ask"));
}

#[test]
fn odd_line_ends_and_spaces_change_nothing_and_damage_is_named() {
    let repo = Sandbox::initialised();
    repo.write("changes/pay/proposal.md", "# Pay by card\r\rBuyers ask.\r");
    repo.write("changes/pay/tasks.md", "\u{feff}* [X] Ask\r* [ ] Charge");
    repo.trycore("import changes").success();
    let tag = |title| json!({ "tasks": [{ "id": 1, "title": title }] });
    repo.write_json("tasks.json", &json!({ "master": tag("A cart"), "b": tag("A\u{a0}cart ") }));
    repo.trycore("import tasks.json").success();
    repo.write("tasks.json", "{\"tasks\": [\n{},]}");
    repo.trycore("import tasks.json").exits(1).says("tasks.json:2").lacks("bundle");
    assert_eq!(outline(&board(&repo)), ["pay Pay by card <> [Charge]", "TM-1 A cart <> []"]);
}

#[test]
fn an_unknown_dependency_or_a_cycle_names_its_line_and_imports_nothing() {
    let repo = Sandbox::initialised();
    let issue = |id, needs| json!({ "id": id, "title": "t", "dependencies": [{ "depends_on_id": needs, "type": "blocks" }] });
    let sound = json!({ "id": "a", "title": "t" });
    for (last, cause) in [
        (issue("c", "z").to_string(), "issues.jsonl:4: c depends on z"),
        (
            issue("c", "b").to_string(),
            "issues.jsonl:2, issues.jsonl:4: the dependencies form a cycle",
        ),
        (format!("{}\n{}", issue("c", "a"), issue("c", "a")), "issues.jsonl:5: c is given twice"),
        ("<<<<<<< HEAD".to_owned(), "issues.jsonl:4: expected value"),
    ] {
        repo.write("issues.jsonl", format!("{sound}\n{}\n\n{last}\n", issue("b", "c")));
        repo.trycore("import issues.jsonl").exits(1).says(cause);
    }
    assert_eq!(board(&repo), json!([]));
}

#[test]
fn an_item_that_is_put_off_stays_while_an_epic_of_ones_own_needs_it() {
    let repo = Sandbox::initialised();
    let import = |status| {
        let issue = |id| json!({ "id": id, "title": "t", "status": status });
        repo.write("issues.jsonl", format!("{}\n{}\n", issue("a"), issue("b")));
        repo.trycore("import issues.jsonl").success()
    };
    import("open");
    repo.trycore("hub epic add MINE --title Mine --depends-on a").success();
    import("deferred").says("another epic needs it").says("1 removed");
    assert_eq!(outline(&board(&repo)), ["a t <> []", "MINE Mine <a> []"]);
    import("closed");
    assert_eq!(outline(&board(&repo)), ["MINE Mine <> []"]);
}

#[test]
fn what_beads_would_hand_to_nobody_is_left_out_and_stops_nothing() {
    let repo = Sandbox::initialised();
    repo.write(".beads/config.yaml", "");
    repo.trycore("import .beads").exits(1).says("bd export | trycore import -");

    let link = |kind, id| json!([{ "depends_on_id": id, "type": kind }]);
    let issues = [
        json!({ "id": "gate", "title": "t", "issue_type": "gate" }),
        json!({ "id": "gated", "title": "t", "dependencies": link("blocks", "gate") }),
        json!({ "id": "far", "title": "t", "dependencies": link("blocks", "external:bank:api") }),
        json!({ "id": "later", "title": "t", "defer_until": "2999-01-01T09:00:00+01:00" }),
        json!({ "id": "part", "title": "t", "dependencies": link("parent-child", "later") }),
        json!({ "id": "due", "title": "t", "defer_until": "2020-01-01T00:00:00Z" }),
    ];
    let export = issues.map(|issue| issue.to_string()).join("\n");
    repo.command("import -")
        .stdin(export)
        .run()
        .success()
        .says("gate is not a piece of work")
        .says("it depends on gate")
        .says("far is blocked by external:bank:api")
        .says("later is deferred")
        .says("part is part of later");
    assert_eq!(outline(&board(&repo)), ["due t <> []"]);
}

#[test]
fn backlog_md_may_keep_its_columns_at_the_root_of_the_project() {
    let repo = Sandbox::initialised();
    repo.write("backlog.config.yml", "statuses: [\"To Do\", \"Shipped\"]\n");
    for (id, status) in [("back-1", "Shipped"), ("back-2", "To Do")] {
        let text = format!("---\nid: {id}\ntitle: t\nstatus: {status}\n---\nOne. \nTwo.\n");
        repo.write(format!(".backlog/tasks/{id}.md"), text);
    }
    repo.trycore("import .backlog").success().says("1 already finished");
    assert_eq!(repo.epic("BACK-2")["description"], "One.\nTwo.");
}

#[test]
fn task_master_names_a_subtask_that_is_put_off_and_a_tag_that_is_damaged() {
    let repo = Sandbox::initialised();
    let subtasks = json!([{ "title": "VAT" }, { "title": "Coupons", "status": "deferred" }]);
    let tasks = json!([{ "id": 1, "title": "Cart", "subtasks": subtasks }]);
    repo.write_json("tasks.json", &json!({ "master": { "tasks": tasks }, "web": { "task": [] } }));
    let import = repo.trycore("import tasks.json").success();
    import.says("\"Coupons\" is left out: its status is deferred").says("`web` is not a tag");
    assert_eq!(outline(&board(&repo)), ["TM-1 Cart <> [VAT]"]);
}

#[test]
fn an_openspec_change_is_open_while_any_box_is_not_ticked() {
    let repo = Sandbox::initialised();
    repo.write("changes/pay/tasks.md", "- [x] Ask\n- [~] Charge\n- [] Thank\n");
    repo.write("changes/fax/tasks.md", "- [ x] Dial\n- [x]Send\n");
    repo.trycore("import changes").success().says("1 already finished");
    assert_eq!(outline(&board(&repo)), ["pay Pay <> [Charge, Thank]"]);
}
