//! A run that will not move without a person is in the inbox, and the console says what it did.

use trycore_tests::agent_clis::Cli;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::models::{Model, Step};
use trycore_tests::runs::{ALL_AUTO, CONFIG, Project, script};
use trycore_tests::sandbox::{Sandbox, wait_until};

use crate::browser::{Browser, ENTER};
use crate::{Console, http};

const STOPPED: &str = "[id^=stopped-]";

fn on(job: &str, acts: impl IntoIterator<Item = Act>) -> Fake {
    Fake::new().when(&script::job(job), acts)
}

#[test]
fn each_ceiling_is_named_and_raised_and_a_partly_failed_build_is_reviewed() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    let binary = [Act::write("src/logo.png", "a\0b"), Act::Cost(0.25)];
    let broken = script::build("src/t2.txt", "BROKEN");
    project.script(on("task T1", binary).when(&script::job("task T2"), broken));
    let id = project.staged("--gates what:auto,plan:auto --budget 0.2");
    project.trycore("run auto --max-usd 0.1").exits(2);
    let console = Console::of(&project);
    browser.open(&console.with_key("runs"));
    browser.awaits("main", "waits for you");
    browser.click("nav a[href$=inbox]");
    browser.awaits(STOPPED, "the ceiling of its launch (--max-usd): $0.10 of $0.10");
    assert_eq!(browser.evaluate("document.title"), "(1) Inbox · shop");
    browser.fits("ceiling");

    let raise_to = |usd: &str| {
        browser.tab_to("[name=usd]");
        browser.press(usd);
        browser.tab_to("[value=raise]");
        browser.press(ENTER);
    };
    raise_to("0");
    browser.awaits(".problem", "not an amount of dollars above zero");
    raise_to("9");
    browser.awaits(STOPPED, "the ceiling of the run: $0.20 of $0.20");
    raise_to("9");

    browser.awaits("[id^=gate-]", "The build failed: 1 of 2 tasks delivered");
    browser.awaits("[id^=gate-]", "a file is broken");
    browser.awaits(".fold", "src/logo.png new, binary");
    assert_eq!(browser.count(".tally"), 0);
    browser.open(&console.with_key(&format!("runs/{id}")));
    browser.fits("failed");
    browser.click("#raise summary");
    browser.type_in("#raise [name=usd]", "12");
    browser.click("#raise button");
    browser.awaits("#cost", "of $12.00");
    browser.click("[value=approve]");
    browser.awaits(".settled", "the build is approved. It is completed");
    assert_eq!(project.run()["status"], "completed");
    browser.has_no_complaint();
}

#[test]
fn whatever_stopped_a_run_is_told_and_so_is_what_came_of_continuing() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    project.write("src/lib.txt", "BROKEN\n");
    project.commit_all("Break the base");
    project.script(on("task T1", [Act::Hang]));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(2);
    let inbox = || http::get(&Console::of(&project).with_key("inbox"), &[]);
    let steer = |page: &_, action| Console::of(&project).post(page, "steer", &["run"], action);
    let look = || browser.open(&Console::of(&project).with_key("inbox"));
    let red = inbox();
    look();
    browser.awaits(STOPPED, "a file is broken");

    project.write("src/lib.txt", "one\ntwo\n");
    browser.decide("red", "[value=continue]");
    browser.awaits(".settled .problem", "had to stop");
    browser.awaits(STOPPED, "uncommitted");
    let stale = Console::of(&project).post(&red, "steer", &["run", "seen"], "action=cancel");
    stale.refused(409, "Nothing was done");
    project.commit_all("Mend the base");
    steer(&inbox(), "action=continue").refused(200, "The run goes on");
    project.await_job("task T1");
    inbox().refused(200, "Nothing waits");
    project.kill_daemon();
    look();
    browser.awaits(STOPPED, "The daemon died");

    project.script(on("task T1", script::build("src/t1.txt", "BROKEN")));
    project.trycore("run resume").exits(5);
    let failed = inbox();
    assert!(failed.text.contains("The build failed") && failed.text.contains("(1) Inbox"));
    project.script(on("task T1", script::build("src/t1.txt", "sound")));
    steer(&failed, "action=continue").refused(200, "The run goes on");
    wait_until("the end", || {
        project.run()["status"] == "completed" && project.run()["executing"] == false
    });
    steer(&failed, "action=stop").refused(409, "It is completed");
    steer(&failed, "action=continue").refused(409, "It is completed");
}

#[test]
fn a_rejection_under_wait_gates_begins_the_next_attempt_or_says_that_the_run_stopped() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    project.staged("");
    let waiting = project.command("run auto --wait-gates 10m").spawn();
    let console = Console::of(&project);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let reject = |typed| console.post(&inbox(), "gate", &["run", "edition"], typed);
    project.await_event("gate.requested");
    browser.open(&console.with_key("inbox"));
    browser.type_in("[name=note]", "Shorter");
    browser.decide("gate", "[value=reject]");
    browser.awaits(".settled", "The run goes on");
    waiting.wait();
    wait_until("the second attempt", || project.events("gate.requested").len() == 2);
    reject("verdict=reject&note=Longer").refused(200, "It stopped when the scope was rejected");
    console.post(&inbox(), "steer", &["run"], "action=cancel").refused(200, "It is cancelled");
    inbox().refused(200, "Nothing waits");
}

#[test]
fn an_approval_after_which_no_turn_can_begin_names_the_ceiling() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    project.staged("");
    project.trycore("run auto --max-usd 0.1").exits(4);
    browser.open(&Console::of(&project).with_key("inbox"));
    browser.decide("spent", "[value=approve]");
    browser.awaits(".settled", "the scope is approved. It stopped at the ceiling of its launch");
    browser.awaits(STOPPED, "$0.10 of $0.10");
}

#[test]
fn what_a_run_put_in_the_inbox_goes_when_it_is_cancelled_or_its_epic_archived() {
    let project = Project::new();
    project.script(on("what", script::what_asking()));
    project.add_epic("EP-001");
    let console = Console::of(&project);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    for (slug, end) in [("first", "run cancel first"), ("second", "ops archive")] {
        project
            .trycore(format!("run new {slug} --from-queue --team shop --gates what:auto"))
            .success();
        project.trycore(["run", "auto", slug]).exits(4);
        project.trycore("hub inbox").says(slug);
        inbox().refused(200, "(1) Inbox");
        project.close_gates();
        project.trycore(end).success();
        project.trycore("hub inbox").lacks(slug);
        inbox().refused(200, "Nothing waits");
    }
}

#[test]
fn the_real_claude_code_is_stopped_from_the_page_which_shows_the_cost_that_the_log_has() {
    let Some(_) = Cli::Claude.find() else { return };
    let model = Model::answering(|request| match request.tool_results() {
        0 => Step::write("src/cart.txt", "cart\n").usage(200_000, 10_000),
        _ => Step::text("Still thinking").stalling(),
    });
    let repo = Sandbox::initialised().with_cli(Cli::Claude, &model);
    let repo = repo.with_env("TRYCORE_AGENT_HANDSHAKE_S", "300");
    let Some(browser) = Browser::start(&repo) else { return };
    repo.write(CONFIG, "[commands]\ntest = 'true'\n");
    repo.commit_all("Set up");
    for words in
        ["team create shop", "agent create claude-code dev", "team domain shop api claude-code/dev"]
    {
        repo.trycore(words).success();
    }
    let running = repo.command("run start shop 'Add a cart'").spawn();
    model.await_turns(2);

    let id = repo.run()["id"].as_str().unwrap().to_owned();
    browser.open(&Console::of(&repo).with_key(&format!("runs/{id}")));
    browser
        .evaluate("document.addEventListener('submit', it => window.said = it.target.innerText)");
    browser.click("#stop");
    browser.awaits("#toast", &format!("{id}: It is stopped, and can be continued"));
    assert!(browser.evaluate("said").as_str().unwrap().contains("Stopping"));
    running.wait().exits(130);
    let cost = repo.json("cost")["cost_usd"].as_f64().unwrap();
    assert!(cost > 0.1, "{cost}");
    browser.awaits("#status", "It is stopped");
    let shown = browser.text("#cost .chart");
    let shown: f64 = shown.split(['$', ' ']).nth(1).unwrap().parse().unwrap();
    assert!((shown - cost).abs() <= 0.005, "{shown} against {cost}");
}
