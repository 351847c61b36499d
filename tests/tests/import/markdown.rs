//! Markdown lists, and what a second import does.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;
use trycore_tests::served::{Store, Team};

use crate::{board, outline};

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

fn import(team: &Team, text: &str) -> String {
    team.repo.write("TODO.md", text);
    team.admin(["import", team.repo.path("TODO.md").to_str().unwrap()]).success().text()
}

#[test]
fn a_markdown_list_gives_the_same_epics_however_it_was_saved() {
    let repo = Sandbox::initialised();
    repo.write("TODO.md", TODO);
    repo.trycore("import TODO.md --dry-run").success().says("Keep a cart").says("Would add 2");
    assert_eq!(board(&repo), json!([]));
    repo.trycore("import TODO.md").success().says("1 already finished");
    let epics = board(&repo);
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
    assert_eq!(outline(&board(&repo)).len(), 1);
}

#[test]
fn importing_again_updates_and_doubles_nothing() {
    [Store::Sqlite].into_iter().chain(Store::postgres()).for_each(import_twice);
}

fn import_twice(store: Store) {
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

#[test]
fn work_that_is_begun_is_not_changed_silently() {
    let team = Team::on(Store::Sqlite);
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
fn a_begun_epic_that_nobody_holds_leaves_only_when_its_item_is_finished() {
    let team = Team::on(Store::Sqlite);
    import(&team, "- Cart\n- Pay\n");
    team.admin("epic add MINE --title Mine --depends-on EP-001").success();
    team.agent("ana").claim("EP-001");
    team.admin("epic release EP-001").success();
    assert!(import(&team, "- Pay\n").contains("it is begun, so it stays"));
    assert!(import(&team, "- [x] Cart\n- Pay\n").contains("EP-001 leaves the queue"));
    assert_eq!(outline(&team.json("board")["epics"]), ["EP-002 Pay <> []", "MINE Mine <> []"]);
}

#[test]
fn rules_headings_and_wrapped_lines_are_read_as_their_author_meant() {
    let repo = Sandbox::initialised();
    let text = "[Roadmap](x)\n\n---\n- Between rules\n---\n\n- [] A bare box\n\
        - A title that is so long that its author's editor wrapped\n  it here.\n  More.\n\n\
        ## Done ✓\n- Old\n- [ ] Not yet\n### In May\n- Older\n## Next\n\n    - Too far in\n\n- New\n";
    repo.write("TODO", text);
    repo.trycore("import TODO").success().says("2 already finished").says("TODO:1, TODO:19");
    assert_eq!(
        outline(&board(&repo)),
        [
            "EP-001 Between rules <> []",
            "EP-002 A bare box <> []",
            "EP-003 A title that is so long that its author's editor wrapped it here. <> []",
            "EP-004 Not yet <> []",
            "EP-005 New <> []",
        ]
    );
    repo.write("TODO", "---\ntags:\n- shop\n---\n- New\n");
    repo.trycore("import TODO").success().says("Added 0 epics; 0 changed, 1 unchanged, 4 removed");
}

#[test]
fn finished_work_is_not_queued_however_its_box_was_typed() {
    let repo = Sandbox::initialised();
    let text = "- [x]Glued\n-[ ] Tight\n- [ x] Padded\n- ✅ Ticked\n- [-] Dropped, or begun\n\
        - [ ]Cart\n  - [X ] Empty it\n  -\u{a0}[\u{a0}]\u{a0}With\u{a0}VAT\n  - [~] In euros\n\
        - [x](https://x.example) is down\n- [1] A note\n- [ ]\n\
        ## Completed tasks\n- Old\n## ✅ Done (v1, beta)\n- Older\n## Not done\n- New\n";
    repo.write("TODO.md", text);
    let import = repo.trycore("import TODO.md").success().says("5 already finished");
    import.says("TODO.md:5 is left out: its box, `[-]`").says("TODO.md:12 is left out");
    assert_eq!(
        outline(&board(&repo)),
        [
            "EP-001 Tight <> []",
            "EP-002 Cart <> [With VAT, In euros]",
            "EP-003 [x](https://x.example) is down <> []",
            "EP-004 [1] A note <> []",
            "EP-005 New <> []",
        ]
    );
}
