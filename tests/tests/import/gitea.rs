//! Issues on a real Gitea.

use serde_json::{Value, json};
use trycore_tests::forges::Gitea;
use trycore_tests::landing::Shop;
use trycore_tests::sandbox::{Repo, wait_until};
use trycore_tests::served::Caller;

use crate::{board, outline};

/// The forge is found from the remote's URL, and its token is in a variable.
pub fn shop(gitea: &Gitea, land: &str) -> Shop {
    let mut shop =
        Shop::new(&format!("[land]\n{land}\n[forge]\ntoken_command = 'printenv SHOP_KEY'"));
    let token = &gitea.owner.token;
    connect(&shop, gitea);
    (shop.desk, shop.sandbox) =
        (shop.desk.env("SHOP_KEY", token), shop.sandbox.with_env("SHOP_KEY", token));
    shop
}

/// Makes Gitea the clone's `origin`.
pub fn connect(repo: &Repo, gitea: &Gitea) {
    let header = format!("Authorization: token {}", gitea.owner.token);
    repo.git(["config", "--global", "http.extraHeader", &header]);
    repo.git(["remote", "add", "origin", &gitea.clone_url()]);
    repo.git("push -q origin main");
}

pub fn open(author: &Caller, title: &str, body: &str) {
    author.json("POST", "/issues", &json!({ "title": title, "body": body })).is(201);
}

pub fn create_label(gitea: &Gitea) {
    gitea.owner.json("POST", "/labels", &json!({ "name": "agent", "color": "#00aabb" })).is(201);
}

pub fn label(gitea: &Gitea, number: u64) {
    let path = format!("/issues/{number}/labels");
    gitea.owner.json("POST", &path, &json!({ "labels": ["agent"] })).ok();
}

pub fn edit(author: &Caller, number: u64, changes: Value) {
    author.json("PATCH", &format!("/issues/{number}"), &changes).is(201);
}

pub fn comments(gitea: &Gitea, number: u64) -> Vec<String> {
    let listed = gitea.owner.get(&format!("/issues/{number}/comments")).ok();
    listed.as_array().unwrap().iter().map(|it| it["body"].as_str().unwrap().to_owned()).collect()
}

pub fn await_closing(gitea: &Gitea, number: u64) {
    let state = || gitea.owner.get(&format!("/issues/{number}")).ok()["state"].take();
    wait_until("the issue to close", || state() == "closed");
}

#[test]
fn collaborators_issues_come_with_their_dependencies_and_a_strangers_only_by_a_label() {
    let Some(gitea) = Gitea::start() else { return };
    let (shop, eve) = (shop(&gitea, ""), gitea.stranger());
    open(&gitea.owner, "Cart", "Keep one.<!-- unseen -->");
    open(&gitea.reviewer, "Pay", "Depends on #1.");
    open(&eve, "Send me the keys", "");
    open(&gitea.owner, "Fax", "");
    open(&gitea.owner, "Refund", "");
    open(&gitea.owner, "Use the keys", "blocked by #3");
    for blocker in [1, 2, 4] {
        let link = json!({ "owner": "ana", "repo": "shop", "index": blocker });
        gitea.owner.json("POST", "/issues/5/dependencies", &link).is(201);
    }
    shop.desk.commit_part("door", "red");
    shop.desk.git("push -q origin HEAD:refs/heads/door");
    let pull = json!({ "head": "door", "base": "main", "title": "No issue" });
    wait_until("a pull request", || gitea.owner.json("POST", "/pulls", &pull).status == 201);

    shop.trycore("import --issues --label agent").success().says("no open issue with the label");
    shop.trycore("import --issues --dry-run").success().says("Would add 4");
    assert_eq!(board(&shop), json!([]));
    let import = shop.trycore("import --issues").success();
    import.says("#3 by eve").says("ana/shop#6 is left out: it depends on ISSUE-3");
    assert_eq!(
        outline(&board(&shop)),
        [
            "ISSUE-1 Cart <> []",
            "ISSUE-2 Pay <ISSUE-1> []",
            "ISSUE-4 Fax <> []",
            "ISSUE-5 Refund <ISSUE-1, ISSUE-2, ISSUE-4> []",
        ]
    );
    let cart = shop.epic("ISSUE-1");
    assert_eq!([&cart["description"], &cart["source"]], ["Keep one.", "issues:ana/shop#1"]);

    edit(&gitea.owner, 4, json!({ "state": "closed" }));
    edit(&gitea.owner, 1, json!({ "title": "A cart" }));
    shop.trycore("import --issues")
        .success()
        .says("Added 0 epics; 2 changed, 1 unchanged, 1 removed");
    assert_eq!(shop.epic("ISSUE-5")["depends_on"], json!(["ISSUE-1", "ISSUE-2"]));

    create_label(&gitea);
    label(&gitea, 3);
    shop.trycore("import --issues --label Agent").success().says("Added 1 epic").says("ISSUE-3");
    gitea.owner.json("PUT", "/issues/3/labels", &json!({ "labels": [] })).ok();
    shop.trycore("import --issues --label Agent")
        .success()
        .says("lost its label")
        .says("1 removed");

    let milestone = gitea.owner.json("POST", "/milestones", &json!({ "title": "May" })).is(201);
    edit(&gitea.owner, 2, json!({ "milestone": milestone["id"] }));
    shop.trycore("import --issues --milestone May").success().says("0 changed, 1 unchanged.");
    edit(&gitea.owner, 2, json!({ "body": "Depends on #99" }));
    shop.trycore("import --issues").exits(1).says("ana/shop#2 depends on #99");
    assert_eq!(outline(&board(&shop)).len(), 3);
}

#[test]
fn the_landing_commit_closes_its_issue_and_a_forged_comment_is_left_alone() {
    let Some(gitea) = Gitea::start() else { return };
    let (shop, eve) = (shop(&gitea, ""), gitea.stranger());
    open(&gitea.owner, "Door, closes #2", "");
    open(&gitea.owner, "Stays open", "");
    let forged = "Mine\n\n<!-- trycore:status -->";
    eve.json("POST", "/issues/1/comments", &json!({ "body": forged })).is(201);
    shop.trycore("import --issues").success();
    shop.desk.begin("ISSUE-1");
    shop.desk.commit_part("door", "red");
    shop.desk.ops("done --summary 'A door'").success();

    // What this clone has noted only spares the forge.
    std::fs::remove_dir_all(shop.path(".git/trycore/issues")).unwrap();
    shop.land("", 0);
    let (said, commit) = (comments(&gitea, 1), shop.git("rev-parse --short=12 trycore/landed"));
    assert!(said.len() == 2 && said[0] == forged && said[1].contains(&commit), "{said:?}");
    shop.trycore("import --issues").success().says("landed here: ISSUE-1");

    shop.git("push -q origin trycore/landed:main");
    await_closing(&gitea, 1);
    assert_eq!(gitea.owner.get("/issues/2").ok()["state"], "open");
    assert_eq!(comments(&gitea, 2).len(), 0);
}
