//! The job object: nothing that an agent starts behind npm's `.cmd` survives its turn.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::sandbox::{Running, Sandbox, is_alive, wait_for, wait_until};

/// A session whose agent has left an orphan and goes on with `then`, and the orphan's pid.
fn with_an_orphan(then: Act) -> (Sandbox, Running, u32) {
    let repo = Sandbox::without_git();
    repo.init();
    let argv = Fake::new().otherwise([Act::Abandon, then]).save(&repo.top().join("fake.json"));
    let folder = repo.top().join("npm");
    repo.write(folder.join("kilo.cmd"), format!("@\"{}\" \"{}\" %*\r\n", argv[0], argv[1]));
    let asker = repo.env("PATH", folder).env("TRYCORE_AGENT_GRACE_S", "0.5");
    let mut session = asker.command("session go --agent kilo").spawn();
    let orphan = wait_for("the orphan's pid", || {
        let (exited, output) = (session.has_exited(), session.output());
        assert!(!exited, "{output}");
        output.stdout.strip_prefix("orphan=")?.strip_suffix(';')?.parse().ok()
    });
    assert!(is_alive(orphan));
    (repo, session, orphan)
}

#[track_caller]
fn await_end(orphan: u32) {
    wait_until("the orphan to be gone", || !is_alive(orphan));
}

#[test]
fn an_orphan_ends_with_a_turn_that_completes() {
    let (repo, session, orphan) = with_an_orphan(Act::AwaitFile("go-on".into()));
    repo.write("go-on", "");
    session.wait().success();
    await_end(orphan);
}

#[test]
fn an_orphan_ends_with_a_frozen_agent_whose_terminal_is_closed() {
    let (_repo, session, orphan) = with_an_orphan(Act::Freeze);
    session.kill();
    await_end(orphan);
}

#[test]
fn an_orphan_ends_with_a_killed_daemon() {
    let (repo, session, orphan) = with_an_orphan(Act::Freeze);
    repo.kill_daemon();
    await_end(orphan);
    session.wait().exits(1).says("the daemon ended");
}
