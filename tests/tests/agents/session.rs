//! `trycore session`, with the fake agent.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::sandbox::{Sandbox, files_under, wait_until};

use crate::support::{await_output, press_ctrl_c, session, with_fake};

#[test]
fn the_answer_streams_to_stdout_and_all_else_goes_to_stderr() {
    let repo = Sandbox::initialised();
    let go_on = repo.top().join("go-on");
    let acts = [Act::say("One, "), Act::AwaitFile(go_on.clone()), Act::Cost(0.25), Act::say("two")];
    Fake::new().otherwise(acts).add_to(&repo, "fake");
    let mut running = session(&repo, "fake").spawn();
    await_output(&mut running, "One, ");
    repo.write(go_on, "");
    let output = running.wait().success().stderr_has("fake 1.0.0, model m1").stderr_has("$0.2500");
    assert_eq!(output.stdout, "One, two\n");
}

#[test]
fn only_a_yes_allows_and_each_decision_is_logged() {
    let names = ["yes.txt", "no.txt", "blank.txt", "shouted.txt", "unanswered.txt"];
    let repo = with_fake(names.map(|name| Act::write(name, "the content\n")));
    let output = session(&repo, "fake").stdin("y\nno\n\n YES\r\n").run().success();
    output.stderr_has("+the content\nAllow? [y/N]").stderr_has("stdin is closed");
    assert_eq!(names.map(|name| repo.exists(name)), [true, false, false, true, false]);
    let log = repo.trycore("logs").says("fake-agent").says("no modes").stdout;
    assert_eq!((log.matches("Allow {").count(), log.matches("Deny {").count()), (2, 3), "{log}");
}

#[test]
fn the_guards_deny_without_asking_and_their_doubts_come_with_the_question() {
    let repo =
        with_fake([Act::run("git commit --allow-empty -m x"), Act::run("trycore uninstall")]);
    let before = repo.git("rev-parse HEAD");
    let output = session(&repo, "fake").stdin("n\n").run().success();
    let output = output.says("denied by the guards: trycore gitflow guard");
    let (_, question) = output.stderr.split_once("wants to run trycore uninstall").unwrap();
    assert!(question.split_once("Allow?").unwrap().0.contains("guard"), "{output}");
    assert_eq!(output.stderr.matches("Allow?").count(), 1);
    assert_eq!(repo.git("rev-parse HEAD"), before);
}

#[test]
fn the_model_is_set_before_the_prompt_and_a_session_is_resumed() {
    let repo = Sandbox::initialised();
    let prompts = Fake::new().otherwise([Act::say("Done.")]).add_to(&repo, "fake");
    repo.write("sub/file", "");
    let first = repo.at("sub").json("session 'the first' --agent fake --model m2");
    assert_eq!((&first["stop"], &first["text"]), (&json!("completed"), &json!("Done.")));
    let id = first["session"]["session_id"].as_str().unwrap();
    repo.trycore(format!("session more --agent fake --resume {id}")).success().says(id);
    session(&repo, "fake").args("--model m3").run().exits(1).says("invalid_model").says("m1, m2");

    let [first, second] = prompts.all().try_into().unwrap();
    assert_eq!((&*first.text, &*first.model, first.folder), ("the first", "m2", repo.path("sub")));
    assert_eq!(second.session_id, first.session_id);
}

#[test]
fn the_agent_gets_the_askers_environment_less_markers_and_tokens_and_none_is_stored() {
    let names = ["MY_KEY", "CLAUDECODE", "TRYCORE_ADMIN_TOKEN", "ONLY_AT_START"];
    let repo = with_fake(names.map(|name| Act::SayVariable(name.into())));
    repo.trycore("stop");
    repo.env("ONLY_AT_START", "1").start_daemon();
    let asker = repo.env("MY_KEY", "sk-private").env("CLAUDECODE", "1");
    let said = session(&asker.env("TRYCORE_ADMIN_TOKEN", "t"), "fake").run().success().stdout;
    assert_eq!(said, "MY_KEY=sk-private;CLAUDECODE=;TRYCORE_ADMIN_TOKEN=;ONLY_AT_START=;\n");
    for file in files_under(repo.top()) {
        let bytes = std::fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("sk-private"), "{}", file.display());
    }
}

#[test]
fn an_agents_text_cannot_drive_the_terminal() {
    let repo = with_fake([Act::say("a\x1b]0;title\x07b"), Act::run("rm x #\r\x1b[2K\nls")]);
    session(&repo, "fake").run().success().says("rm x #[2K\n    ls").lacks("\x1b").lacks("\r");
}

#[test]
fn ctrl_c_cancels_the_turn_and_exits_13() {
    let repo = with_fake([Act::say("Working"), Act::Hang]);
    let mut running = session(&repo, "fake").args("--json").spawn();
    await_output(&mut running, "Working");
    press_ctrl_c(running.pid());
    assert_eq!(running.wait().exits(13).json()["stop"], "cancelled");
}

#[test]
fn a_question_outlasts_the_deadlines_and_ctrl_c_withdraws_it() {
    let repo = with_fake([Act::write("first.txt", "1"), Act::write("second.txt", "2")]);
    let screen = repo.top().join("screen");
    let mut command = session(&repo.env("TRYCORE_AGENT_SILENCE_S", "3"), "fake").into_command();
    command.stdin(Stdio::piped()).stderr(std::fs::File::create(&screen).unwrap());
    let mut child = command.spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    let asked =
        |count| wait_until("a question", || repo.read(&screen).matches("Allow?").count() == count);
    asked(1);
    // The passing of this time is what is tested.
    std::thread::sleep(std::time::Duration::from_secs(4));
    keyboard.write_all(b"y\n").unwrap();
    asked(2);
    press_ctrl_c(child.id());
    assert_eq!(child.wait().unwrap().code(), Some(13), "{}", repo.read(&screen));
    assert_eq!((repo.exists("first.txt"), repo.exists("second.txt")), (true, false));
}

#[test]
fn two_sessions_each_get_their_own_answers() {
    let repo = with_fake([Act::write("{folder}.txt", "x"), Act::say("Asked."), Act::Hang]);
    let other = repo.worktree("other");
    let mut allowing = session(&repo, "fake").stdin("y\n").spawn();
    let mut denying = session(&other, "fake").stdin("n\n").spawn();
    await_output(&mut allowing, "Asked.");
    await_output(&mut denying, "Asked.");
    press_ctrl_c(denying.pid());
    denying.wait().exits(13);
    assert!(!allowing.has_exited());
    assert_eq!((repo.exists("shop.txt"), other.exists("other.txt")), (true, false));
}

#[test]
fn what_cannot_start_is_refused_with_the_next_step() {
    let repo = Sandbox::new();
    Fake::new().add_to(&repo, "fake");
    session(&repo, "claud").run().exits(1).says("Did you mean claude-code?");
    session(&repo.env("PATH", ""), "codex-cli").run().exits(1).says("npm install");
    repo.trycore("session ' ' --agent fake").exits(1).says("the prompt is empty");
    session(&repo, "fake").run().exits(1).says("trycore init");
}
