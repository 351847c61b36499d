//! Importing the backlogs that people already have.

use serde_json::{Value, json};
use trycore_tests::sandbox::{Sandbox, fixture};
use trycore_tests::served::{Store, Team};

on_both_stores![
    importing_again_updates_and_doubles_nothing,
    work_that_is_begun_is_not_changed_silently
];

const TODO: &str = "# Shop

- [ ] Keep a cart
  A visitor collects products.

  ```sh
  - [ ] not work
  ```
  - [ ] The total includes VAT
  - [x] It can be emptied
- [x] List products

## Later

- Pay by `card`

```
- [ ] nor this
```
";

fn board(repo: &Sandbox) -> Vec<Value> {
    repo.json("hub board")["epics"].as_array().unwrap().clone()
}

/// Each epic as `CODE title < dependencies [stories]`.
fn outline(epics: &Value) -> Vec<String> {
    let line = |epic: &Value| {
        let texts = |key: &str, pointer| {
            let items = epic[key].as_array().unwrap().iter();
            items
                .map(|it| it.pointer(pointer).unwrap().as_str().unwrap())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let [code, title] = ["code", "title"].map(|key| epic[key].as_str().unwrap());
        format!("{code} {title} <{}> [{}]", texts("depends_on", ""), texts("stories", "/code"))
    };
    epics.as_array().unwrap().iter().map(line).collect()
}

/// Imports a fixture twice, and returns the board and what the first import said.
fn imported(name: &str) -> (Value, String) {
    let (repo, path) = (Sandbox::initialised(), fixture(&format!("backlogs/{name}")));
    let import = || repo.trycore(["import", path.to_str().unwrap()]).success();
    let said = import().text();
    import().says("Added 0 epics; 0 changed");
    (json!(board(&repo)), said)
}

fn import(team: &Team, text: &str) -> String {
    team.repo.write("TODO.md", text);
    team.admin(["import", team.repo.path("TODO.md").to_str().unwrap()]).success().text()
}

#[test]
fn a_markdown_list_gives_the_same_epics_however_it_was_saved() {
    let repo = Sandbox::initialised();
    repo.write("TODO.md", TODO);
    repo.trycore("import TODO.md --dry-run").success().says("Keep a cart").says("Would add 2");
    assert_eq!(board(&repo).len(), 0);
    repo.trycore("import TODO.md").success().says("1 already finished");
    let epics = json!(board(&repo));
    assert_eq!(
        outline(&epics),
        ["EP-001 Keep a cart <> [The total includes VAT]", "EP-002 Pay by `card` <> []"]
    );
    assert_eq!(
        epics[0]["description"],
        "A visitor collects products.\n\n```sh\n- [ ] not work\n```"
    );
    assert_eq!(epics[0]["source"], "markdown:TODO.md#keep a cart");

    for saved in [
        format!("\u{feff}{}", TODO.replace('\n', "\r\n").trim_end()),
        TODO.replace("\n- ", "\n* ").replace("[x]", "[X]"),
        TODO.replace("\n- ", "\n+\t").replace("\n  ", "\n\t"),
        TODO.replace("\n- ", "\n1. ").replace("\n  ", "\n   "),
        "1. Keep a cart\n   A visitor collects products.\n   ```sh\n   - [ ] not work\n   ```\n  - The total includes VAT\n2. Pay by `card`".to_owned(),
    ] {
        repo.write("TODO.md", &saved);
        repo.trycore("import TODO.md").success().says("Added 0 epics; 0 changed, 2 unchanged");
    }
    repo.write("docs/.keep", "");
    repo.at("docs").trycore("hub import ../TODO.md").success().says("2 unchanged");
}

#[test]
fn a_long_title_is_kept_whole_in_the_description_and_loose_text_is_named() {
    let repo = Sandbox::initialised();
    let title = "word ".repeat(100);
    repo.write(
        "TODO.md",
        format!("An introduction.\n\n- {title}\n- [x] Done\n  - [ ] Forgotten\n"),
    );
    repo.trycore("import TODO.md")
        .success()
        .says("no item is left out: TODO.md:1")
        .says("TODO.md:5");
    assert_eq!(repo.epic("EP-001")["description"], title.trim());
    repo.write("TODO.md", "");
    repo.trycore("import TODO.md").exits(1).says("has no list");
    assert_eq!(board(&repo).len(), 1);
}

fn importing_again_updates_and_doubles_nothing(store: Store) {
    let team = Team::on(store);
    import(
        &team,
        "- Tests\n  Of the web.\n- Tests\n  Of the API.\n- Cart\n  - VAT\n- Fax\n- Pay\n",
    );
    team.admin("epic edit EP-005 --scope src/pay --depends-on EP-004").success();
    team.admin("epic add MINE --title Mine --depends-on EP-004").success();

    import(
        &team,
        "- New\n- Pay\n  By card.\n- A cart\n  - VAT\n- [x] Fax\n- Tests\n  Of the API.\n",
    );
    let epics = &team.json("board")["epics"];
    assert_eq!(
        outline(epics),
        [
            "EP-002 Tests <> []",
            "EP-003 A cart <> [VAT]",
            "EP-005 Pay <> []",
            "MINE Mine <> []",
            "EP-007 New <> []"
        ]
    );
    assert_eq!([&epics[2]["description"], &epics[2]["files_scope"][0]], ["By card.", "src/pay"]);
    assert_eq!(epics[3]["status"], "ready");
}

fn work_that_is_begun_is_not_changed_silently(store: Store) {
    let team = Team::on(store);
    import(&team, "- Cart\n- Pay\n- Fax\n");
    let ana = team.agent("ana");
    ana.finish(&ana.claim("EP-001"));
    ana.claim("EP-002");
    team.agent("ben").claim("EP-003");
    let before = outline(&team.json("board")["epics"]);

    let said = import(&team, "- Cart\n  - VAT\n- [x] Pay\n");
    for words in
        ["EP-001 is archived and stays", "EP-002 is begun and stays", "EP-003 is no longer listed"]
    {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(outline(&team.json("board")["epics"]), before);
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
    assert_eq!(board(&repo).len(), 0);
}

#[test]
fn json_names_each_unknown_key_and_may_be_a_bare_array() {
    let repo = Sandbox::initialised();
    repo.write("e.json", "[{\"code\": \"A\", \"title\": \"t\", \"scope\": [\"src\"]},\n{\"code\": \"B\", \"title\": \"t\", \"depends-on\": [\"A\"]}]");
    let refusal =
        repo.trycore("import e.json").exits(1).says("`scope` is unknown; write `files_scope`");
    refusal.says("e.json:2: the key `depends-on` is unknown; write `depends_on`");
    assert_eq!(board(&repo).len(), 0);

    repo.write_json("e.json", &json!([{ "code": "A", "title": "t", "owner": "ana" }, { "title": "Pay", "depends_on": ["A"] }]));
    for _ in 0..2 {
        repo.trycore("import e.json").success().says("`owner` is unknown, and ignored");
        assert_eq!(outline(&json!(board(&repo))), ["A t <> []", "EP-001 Pay <A> []"]);
    }
}
