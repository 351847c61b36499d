//! `init` with a team's hub, and its token.

use trycore_tests::fake_hub::{Dialect, FakeHub};
use trycore_tests::sandbox::Sandbox;

use crate::support::*;

#[test]
fn the_token_is_stored_in_the_credentials_and_nowhere_else() {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(Dialect::Live));
    let token = hub.token_for("ada");
    let init = repo.command(["init", "--runtime-url", &format!("{}/", hub.url())]);
    init.stdin(format!("\u{feff}{token}\r\n")).run().success().lacks(&token);

    assert_eq!(repo.read_json(CREDENTIALS)["agent_key"], "ada");
    let holders = repo.program("grep", ["-rl", &token, "."]).run().success();
    assert_eq!(holders.stdout, format!("./{CREDENTIALS}\n"));
}

#[test]
fn a_teammate_is_asked_for_a_token_and_never_given_the_embedded_hub() {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(Dialect::Live));
    hub.enrol(&repo);
    repo.commit_all("Set up");
    let clone = repo.clone_repo("teammate");

    clone.trycore("init").exits(1).stderr_has(&hub.url()).stderr_has("--runtime-token");
    assert!(!clone.exists(".git/trycore"));
    clone.trycore(["init", "--runtime-token", &hub.token_for("bo")]).success();
    assert_eq!(clone.read_json(CREDENTIALS)["agent_key"], "bo");
    assert_eq!(clone.git("status --porcelain"), "");
}

#[test]
fn a_token_is_never_sent_to_another_hub() {
    let (repo, [first, second]) = (Sandbox::new(), [Dialect::Live; 2].map(FakeHub::start));
    first.enrol(&repo);
    repo.trycore(["init", "--runtime-url", &second.url()]).exits(1).stderr_has("no token");
    assert!(second.requests().is_empty());
}

#[test]
fn a_clone_moves_from_the_embedded_hub_to_a_teams_and_back() {
    let (repo, hub) = (Sandbox::initialised(), FakeHub::start(Dialect::Live));
    repo.trycore("hub epic add EP-HOME --title Mine").success();
    hub.add_epic("EP-TEAM");

    hub.enrol(&repo);
    assert_eq!(repo.read_json(CONFIG)["runtime"]["hub"], hub.url());
    repo.ops("claim").success().says("EP-TEAM");

    repo.trycore("init --runtime-url embedded").success();
    repo.init().says("the embedded hub");
    repo.ops("claim").success().says("EP-HOME");
}

#[test]
fn a_hub_that_is_away_is_a_warning() {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(Dialect::Live));
    hub.go_offline();
    assert!(!hub.enrol(&repo).stderr.is_empty());
    repo.bash("git commit -m x").denied();
}

#[test]
fn wrong_flags_are_refused_before_anything_is_written() {
    let repo = Sandbox::new();
    for (flags, cause) in [
        ("--runtime-url hub.example --runtime-token t", "is not a URL"),
        ("--runtime-url http://ada:secret@127.0.0.1 --runtime-token t", "holds a login"),
        ("--runtime-url http://127.0.0.1 --runtime-token 'a secret'", "one word"),
        ("--runtime-token secret", "--runtime-url"),
        ("--local --team", "cannot be used with"),
    ] {
        repo.trycore(format!("init {flags}")).exits(1).stderr_has(cause).lacks("secret");
        assert!(!repo.exists(".claude") && !repo.exists(".git/trycore"));
    }
}

#[test]
fn credentials_that_git_tracks_get_no_token() {
    let repo = Sandbox::new();
    repo.write(CREDENTIALS, "{}");
    repo.commit_all("Oops");
    repo.trycore("init").exits(1).stderr_has("git rm --cached");
    assert_eq!(repo.read(CREDENTIALS), "{}");
}
