//! Pull requests on a real Gitea.

use serde_json::json;
use trycore_tests::forges::Gitea;
use trycore_tests::landing::{Shop, codes};
use trycore_tests::sandbox::files_under;

use crate::says;

/// The forge is found from the remote's URL, and its token is in a variable.
fn shop(gitea: &Gitea, land: &str) -> Shop {
    let mut shop =
        Shop::new(&format!("[land]\n{land}\n[forge]\ntoken_command = 'printenv SHOP_KEY'"));
    let token = &gitea.owner.token;
    shop.git(["config", "--global", "http.extraHeader", &format!("Authorization: token {token}")]);
    shop.git(["remote", "add", "origin", &gitea.clone_url()]);
    shop.git("push -q origin main");
    (shop.desk, shop.sandbox) =
        (shop.desk.env("SHOP_KEY", token), shop.sandbox.with_env("SHOP_KEY", token));
    shop
}

#[test]
fn a_slice_has_one_pull_request_through_review_and_closing_to_its_merge() {
    let Some(gitea) = Gitea::start() else { return };
    let shop = shop(&gitea, "via = 'pull-request'");
    gitea.owner.json("POST", "/issues", &json!({ "title": "Stays open" })).is(201);
    shop.trycore("hub epic add EP-1 --title 'Door, closes #1' --scope parts/door").success();
    shop.desk.begin("EP-1");
    shop.desk.commit_part("door", "red");
    shop.desk.commit_part("stray", "x");
    shop.write("../meanwhile.sh", format!("env >>{}/seen", shop.top().display()));
    shop.desk.ops(["done", "--summary", "```\nFixes #1, @bo"]).success().says("/pulls/2");
    let pull = gitea.pulls().remove(0);
    says(&pull["body"], "sh check.sh");
    says(&pull["body"], "out-of-scope");
    assert_eq!(shop.epic("EP-1")["pull_request"], pull["html_url"]);
    assert_eq!(shop.land("", 4)["held"][0]["kind"], "review");

    for remark in ["Looking", "Still looking"] {
        gitea
            .reviewer
            .json("POST", "/pulls/2/reviews", &json!({ "event": "COMMENT", "body": remark }))
            .ok();
    }
    let comments = [json!({ "path": "parts/door", "body": "Not this colour", "new_position": 1 })];
    let review =
        json!({ "event": "REQUEST_CHANGES", "body": "Paint it blue", "comments": comments });
    gitea.reviewer.json("POST", "/pulls/2/reviews", &review).ok();
    assert_eq!(codes(&shop.land("", 4)["reopened"]), ["EP-1"]);
    shop.desk.begin("EP-1").says("bo: Paint it blue").says("bo, on parts/door: Not this colour");

    // The agent rewrites its commits, and yet nothing is forced.
    shop.desk.git("reset -q --hard main");
    shop.desk.archive("door", "blue");
    shop.land("", 4);
    gitea.await_head(2, &shop.git("rev-parse origin/feature/ep-1-door-closes-1"));
    assert_eq!(codes(&shop.land("", 4)["held"]), ["EP-1"], "the review was of an earlier commit");
    assert!(!gitea.pulls()[0]["body"].as_str().unwrap().contains("out-of-scope"));

    gitea
        .reviewer
        .json("POST", "/issues/2/comments", &json!({ "body": "It needs a handle" }))
        .is(201);
    gitea.reviewer.json("PATCH", "/pulls/2", &json!({ "state": "closed" })).is(201);
    says(&shop.land("", 4)["reopened"][0]["reason"], "bo: It needs a handle");
    shop.desk.begin("EP-1");
    shop.desk.commit_part("door", "blue, with a handle");
    shop.desk.ops(["done", "--summary", "Resolves #1"]).success().says("/pulls/2");
    gitea.await_head(2, &shop.git("rev-parse origin/feature/ep-1-door-closes-1"));

    gitea.merge(2, "merge");
    assert_eq!(codes(&shop.land("", 0)["landed"]), ["EP-1"]);
    shop.git("pull -q origin main");
    assert_eq!(
        (shop.parts("main").as_str(), shop.read("parts/door").as_str()),
        ("door frame", "blue, with a handle\n")
    );
    assert_eq!(shop.epic("EP-1")["landed"], shop.git("rev-parse main"));
    assert_eq!((gitea.pulls().len(), shop.git("ls-remote --heads origin").lines().count()), (1, 1));
    assert_eq!(gitea.owner.get("/issues/1").ok()["state"], "open");
    assert_eq!(
        gitea.owner.get("/issues/1/timeline").ok().as_array().map_or(0, Vec::len),
        0,
        "nothing refers to it"
    );

    assert!(shop.read("../seen").contains("TRYCORE_SLOT"));
    let others = files_under(shop.top()).into_iter().filter(|file| !file.ends_with(".gitconfig"));
    for file in others {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        assert!(!text.contains(&gitea.owner.token), "the token is in {}", file.display());
    }
}

#[test]
fn a_protected_branch_is_reached_by_squashed_pull_requests_in_order() {
    let Some(gitea) = Gitea::start() else { return };
    let shop = shop(&gitea, "remote = 'origin'\nbranch = 'main'");
    shop.slice("EP-1", "door", "red");
    shop.slice_with("EP-2", "--depends-on EP-1", "door", "blue");
    gitea.owner.json("POST", "/branch_protections", &json!({ "rule_name": "main" })).is(201);
    shop.trycore("land").exits(2).says("origin protects main").says("via = \"pull-request\"");

    shop.reconfigure("[land]", "[land]\nvia = 'pull-request'");
    says(&shop.land("", 4)["held"][1]["reason"], "waits for EP-1");
    gitea.merge(1, "squash");
    let report = shop.land("", 4);
    assert_eq!((codes(&report["landed"]), codes(&report["held"])), (vec!["EP-1"], vec!["EP-2"]));
    gitea.merge(2, "squash");
    shop.land("", 0);
    shop.git("fetch -q origin");
    assert_eq!(shop.git("show origin/main:parts/door"), "blue");
    shop.add_epic("EP-3");
    assert_eq!(shop.desk.json("ops claim")["base"], shop.git("rev-parse origin/main"));
}

#[test]
fn a_pull_request_that_the_agent_opened_is_followed() {
    let Some(gitea) = Gitea::start() else { return };
    let shop = shop(&gitea, "");
    shop.add_epic("EP-1");
    shop.desk.begin("EP-1");
    shop.desk.commit_part("door", "red");
    shop.desk.git("push -q origin HEAD:refs/heads/mine");
    let draft = json!({ "head": "mine", "base": "main", "title": "Door", "body": "My words" });
    let url = trycore_tests::sandbox::wait_for("Gitea to see the branch", || {
        let reply = gitea.owner.json("POST", "/pulls", &draft);
        (reply.status == 201).then(|| reply.is(201)["html_url"].as_str().unwrap().to_owned())
    });
    shop.desk.close_gates();
    shop.desk.ops(["submit", "--pr-url", &url]).success();
    shop.desk.ops("archive").success();
    shop.desk.drain();
    says(&shop.land("", 4)["held"][0]["reason"], &url);
    gitea.merge(1, "squash");
    shop.land("", 0);
    assert_eq!(shop.epic("EP-1")["landed"], gitea.pulls()[0]["merge_commit_sha"]);
    assert_eq!(gitea.pulls()[0]["body"], "My words");
    assert!(shop.git("ls-remote --heads origin").contains("mine"), "the branch is not trycore's");
}
