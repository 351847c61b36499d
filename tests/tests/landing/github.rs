//! Pull requests on a stand-in for GitHub, which is held to GitHub's description of its API.

use std::time::Duration;

use serde_json::json;
use trycore_tests::forges::{GitHub, Mishap};
use trycore_tests::landing::{Shop, codes};

use crate::says;

/// With one slice archived.
fn shop() -> Option<(Shop, GitHub)> {
    let shop = Shop::new("[land]\nvia = 'pull-request'\n[forge]");
    let github = GitHub::start(&shop.top().join("origin.git"))?;
    let token = shop.write("../token", format!("{}\r\n", github.token));
    let forge = format!(
        "[forge]\napi = '{}'\nrepo = 'ana/shop'\ntoken_command = 'cat {}'",
        github.api,
        token.display()
    );
    shop.reconfigure("[forge]", &forge);
    shop.add_origin();
    shop.slice("EP-1", "door", "red");
    Some((shop, github))
}

#[test]
fn each_request_and_reply_of_a_pull_requests_life_is_one_that_github_describes() {
    let Some((shop, github)) = shop() else { return };
    shop.land("--dry-run", 4);
    assert_eq!(github.pulls().len(), 0);
    shop.land("", 4);
    let head = github.pulls()[0]["head"]["sha"].clone();
    for (id, login, role, state) in [
        (1, "bo", "MEMBER", "COMMENTED"),
        (2, "eve", "NONE", "CHANGES_REQUESTED"),
        (3, "bo", "MEMBER", "CHANGES_REQUESTED"),
    ] {
        let body = format!("Review {id}");
        let review = json!({ "id": id, "user": { "login": login }, "author_association": role, "state": state, "commit_id": head, "body": body });
        github.add("pulls/1/reviews", review);
    }
    github.add(
        "pulls/1/reviews/3/comments",
        json!({ "user": { "login": "bo" }, "path": "parts/door", "body": "Here" }),
    );
    shop.trycore("land")
        .exits(4)
        .says("bo: Review 3")
        .says("on parts/door: Here")
        .lacks("Review 2");

    shop.desk.begin("EP-1");
    shop.desk.archive("door", "blue");
    assert_eq!(codes(&shop.land("", 4)["held"]), ["EP-1"]);
    github.pulls();
    github.edit_pull(1, |pull| pull["state"] = "closed".into());
    github.add(
        "issues/1/comments",
        json!({ "user": { "login": "bo" }, "author_association": "OWNER", "body": "Not now" }),
    );
    says(&shop.land("", 4)["reopened"][0]["reason"], "bo: Not now");

    shop.desk.begin("EP-1");
    let commit = shop.desk.archive("door", "green");
    shop.land("", 4);
    assert_eq!(github.pulls().iter().map(|pull| &pull["state"]).collect::<Vec<_>>(), ["open"]);
    github.edit_pull(1, |pull| {
        (pull["state"], pull["merged_at"]) = ("closed".into(), "2026-01-01T00:00:00Z".into());
        pull["merge_commit_sha"] = commit.clone().into();
    });
    shop.land("", 0);
    assert_eq!(shop.epic("EP-1")["landed"], commit);
}

#[test]
fn short_limits_are_waited_out_and_a_lost_reply_opens_no_second_request() {
    let Some((shop, github)) = shop() else { return };
    github.arrange("GET", Mishap::Quota(2));
    github.arrange("POST", Mishap::TooFast(2));
    github.arrange("POST", Mishap::LostReply);
    says(&shop.land("", 4)["held"][0]["reason"], "/pull/1");
    assert_eq!(github.pulls().len(), 1);
    let gaps: Vec<Duration> = github.requests().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(gaps[0] >= Duration::from_secs(1) && gaps[2] >= Duration::from_secs(2), "{gaps:?}");
}

#[test]
fn a_long_limit_holds_the_slice_and_nothing_is_sent_until_it_ends() {
    let Some((shop, github)) = shop() else { return };
    github.arrange("GET", Mishap::Quota(1800));
    for _ in 0..2 {
        says(&shop.land("", 4)["held"][0]["reason"], "rate limit lasts until");
    }
    assert_eq!(github.requests().len(), 1);

    shop.reconfigure(
        "token_command = '",
        &format!("token_command = \"sh -c 'echo {}; exit 1'\" # ", "half-a-token"),
    );
    shop.trycore("land").exits(2).says("token_command").lacks("half-a-token");
}
