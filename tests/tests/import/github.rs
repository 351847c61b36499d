//! Issues on a stand-in for GitHub, which is held to GitHub's description of its API.

use serde_json::{Value, json};
use trycore_tests::forges::{GitHub, Mishap};
use trycore_tests::landing::Shop;

use crate::{board, outline};

fn shop() -> Option<(Shop, GitHub)> {
    let shop = Shop::new("[forge]");
    let github = GitHub::start(&shop.top().join("origin.git"))?;
    let (api, token) = (&github.api, shop.write("../token", &github.token));
    let forge =
        format!("api = '{api}'\nrepo = 'ana/shop'\ntoken_command = 'cat {}'", token.display());
    shop.reconfigure("[forge]", &format!("[forge]\n{forge}"));
    Some((shop, github))
}

/// An open issue by the owner, but for `facts`.
fn issue(number: u64, facts: Value) -> Value {
    let mut issue = json!({
        "number": number, "html_url": format!("https://github.example/ana/shop/issues/{number}"),
        "state": "open", "title": "t", "body": null, "labels": [], "milestone": null,
        "user": { "login": "ana" }, "author_association": "OWNER",
    });
    issue.as_object_mut().unwrap().extend(facts.as_object().unwrap().clone());
    issue
}

#[test]
fn each_request_and_reply_of_an_import_is_one_that_github_describes() {
    let Some((shop, github)) = shop() else { return };
    let linked = json!({ "issue_dependencies_summary": { "total_blocked_by": 2 } });
    let stranger = json!({
        "user": { "login": "eve" }, "author_association": "CONTRIBUTOR",
        "labels": [{ "name": "agent" }], "milestone": { "title": "May" },
    });
    let pull = json!({ "pull_request": { "merged_at": null } });
    let closed = json!({ "state": "closed" });
    for (number, facts) in
        (1..).zip([json!({}), closed.clone(), linked.clone(), stranger, pull, linked])
    {
        github.add("issues", issue(number, facts));
    }
    github.add("issues/3/dependencies/blocked_by", issue(1, json!({})));
    github.add("issues/3/dependencies/blocked_by", issue(2, closed));
    let elsewhere = json!({ "html_url": "https://github.example/bo/bank/issues/1" });
    github.add("issues/6/dependencies/blocked_by", issue(1, elsewhere));

    let import = shop.trycore("import --issues").success();
    import
        .says("#4 by eve")
        .says("#6 is left out: it is blocked by https://github.example/bo/bank");
    assert_eq!(outline(&board(&shop)), ["ISSUE-1 t <> []", "ISSUE-3 t <ISSUE-1> []"]);
    shop.trycore("import --issues --label agent --milestone June").success().says("Added 0");
    shop.trycore("import --issues --label agent --milestone May").success().says("ISSUE-4");

    github.edit_issue(1, |issue| issue["body"] = "Blocked by #3".into());
    shop.trycore("import --issues")
        .exits(1)
        .says("ana/shop#1, ana/shop#3: the dependencies form a cycle");
    github.edit_issue(1, |issue| issue["body"] = "Blocked by #9".into());
    shop.trycore("import --issues").exits(1).says("#9, which is not an issue");
}

#[test]
fn dependencies_are_found_in_the_ways_that_people_write_them() {
    let Some((shop, github)) = shop() else { return };
    let cases = [
        ("Depends on #1, #2 and #3. See #4.", "123"),
        ("**Blocked by:** #2", "2"),
        ("This depends\r\non Ana/Shop#1 & https://github.example/ana/shop/issues/3", "13"),
        ("## Blocked by\n\n- [ ] #1 The cart\n- #2\n\nUnlike #3", "12"),
        ("- depends on #1\n- #2 is like it", "1"),
        ("No longer blocked by #1, and does not depend on #2. ~~Depends on #3~~", ""),
        ("```\ndepends on #1\n```\n`blocked by #2` <!-- depends on #3 -->", ""),
        ("Depends on bo/bank#1", ""),
    ];
    let bodies = ["", "", ""].into_iter().chain(cases.map(|(body, _)| body));
    for (number, body) in (1..).zip(bodies) {
        github.add("issues", issue(number, json!({ "body": body })));
    }
    shop.trycore("import --issues").success().says("bo/bank#1, in another repository");
    let epics = board(&shop);
    for (at, (body, needs)) in cases.into_iter().enumerate() {
        let needs: Vec<_> = needs.chars().map(|number| format!("ISSUE-{number}")).collect();
        assert_eq!(epics[at + 3]["depends_on"], json!(needs), "{body}");
    }
}

#[test]
fn a_lost_reply_makes_no_second_comment_and_a_later_landing_edits_the_first() {
    let Some((shop, github)) = shop() else { return };
    github.add("issues", issue(1, json!({})));
    shop.trycore("import --issues").success();
    shop.desk.begin("ISSUE-1");
    shop.desk.archive("door", "red");
    github.arrange("POST", Mishap::LostReply);
    shop.trycore("land").success().says("lack their comments");
    assert!(shop.git("log -1 --format=%B trycore/landed").contains("\n\nCloses #1\n"));
    shop.trycore("land").success().lacks("lack their comments");
    let asked = github.requests().len();
    shop.land("", 0);
    assert_eq!(github.requests().len(), asked, "nothing is new");

    shop.trycore("hub epic reopen ISSUE-1 --note Blue").success();
    shop.desk.begin("ISSUE-1");
    shop.desk.archive("door", "blue");
    shop.land("", 0);
    let (said, commit) =
        (github.list("issues/1/comments"), shop.git("rev-parse --short=12 trycore/landed"));
    assert!(said.len() == 1 && said[0]["body"].as_str().unwrap().contains(&commit), "{said:?}");
}
