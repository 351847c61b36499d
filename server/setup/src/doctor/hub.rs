//! The checks that need the daemon: the hub, the queue, the lease and the governed files.

use jiff::Timestamp;
use trycore_base::error::Result;
use trycore_base::{http, text};
use trycore_proto::local::Caller;
use trycore_worker::agent::{Agent, Situation};
use trycore_worker::context::Lock;
use trycore_worker::outbox::Setback;
use trycore_worker::settings::Mode;
use trycore_worker::worktrees::{Flushed, STRANDED_REMEDY, Worktrees};

use super::Check;

/// Further apart than this, the times of leases and of the log mislead a person.
const LARGEST_SKEW_S: i64 = 60;

pub async fn examine(worktrees: &Worktrees, caller: &Caller) -> Result<Vec<Check>> {
    let (agent, flushed) = (worktrees.agent_of(caller).await?, worktrees.flush(caller).await?);
    let mode = agent.settings().mode;
    if mode == Mode::Legacy {
        return Ok(vec![Check::pass("hub", "legacy mode uses none")]);
    }
    let registration = agent.register().await;
    let contact = agent.refresh().await;
    let situation = agent.situation(agent.settings());
    let mut checks = vec![token(&agent, &contact)];
    // A hub that is out of reach has failed the check above.
    checks.extend(registration.err().filter(|_| contact.is_ok()).map(|error| {
        Check::fail("registration", error, "Mend that, and run `trycore doctor` again.")
    }));
    checks.extend(agent.hub().and_then(|url| http::plaintext_warning(&url)).map(|warning| {
        Check::fail("transport", warning, "Run `trycore init --runtime-url https://…`.")
    }));
    checks.extend(contact.ok().flatten().map(|hub_time| clock(hub_time, agent.now())));
    checks.extend(context(&agent, &situation));
    checks.extend(outbox(&flushed, &situation, agent.now()));
    checks.extend(worktrees.stranded().await?.iter().map(|queue| {
        let count = text::count(queue.events.len(), "event");
        let detail = format!("{} is gone, and left {count} unsent", queue.agent);
        Check::fail("worktrees", detail, STRANDED_REMEDY)
    }));
    checks.push(match (mode, &situation.lost) {
        (Mode::Dual, _) if situation.hub.fetched_at.is_none() => {
            Check::fail("mirror", "the hub has never been heard", "Mend the link to it first.")
        }
        (Mode::Dual, _) => Check::unless(
            "mirror",
            &situation.discrepancies(),
            "build-state.json and the hub agree",
            "Repeat what the hub lacks with `trycore ops phase` and `trycore ops gate`.",
        ),
        (_, Some(lost)) => Check::fail(
            "lease",
            format!("lost on {}", lost.epic_code),
            "Run `trycore ops checkpoint`, and then `trycore ops claim`.",
        ),
        (_, None) => {
            let until = situation.slice().and(situation.hub.lease.expires_at.as_ref());
            Check::pass(
                "lease",
                until.map_or("none is held".to_owned(), |until| format!("held until {until}")),
            )
        }
    });
    Ok(checks)
}

fn token<T>(agent: &Agent, contact: &Result<T, Setback>) -> Check {
    match contact {
        Ok(_) => Check::pass(
            "token",
            format!("the hub knows it as {}", agent.owner().agent_key.unwrap_or_default()),
        ),
        Err(Setback::Unauthorized { cause }) => {
            Check::fail("token", cause, "Pipe a new token into `trycore ops register --force`.")
        }
        Err(Setback::Transient { cause, .. }) => Check::fail(
            "hub",
            cause,
            "Check the network, the proxy and the URL. Acts are queued meanwhile.",
        ),
    }
}

fn clock(hub_time: Timestamp, now: Timestamp) -> Check {
    let skew = now.duration_since(hub_time).as_secs().abs();
    let detail = format!("{skew} s from the hub's");
    if skew <= LARGEST_SKEW_S {
        Check::pass("clock", detail)
    } else {
        Check::fail("clock", detail, "Set this machine's clock.")
    }
}

fn context(agent: &Agent, situation: &Situation) -> [Check; 2] {
    const REMEDY: &str = "Run `trycore ops sync`.";
    let lock = Lock::load(agent.layout());
    let locked = lock.manifest_hash.as_deref().unwrap_or("missing");
    let freshness = match situation.hub.context.manifest_hash.as_deref() {
        Some(wanted) if wanted != locked => {
            Check::fail("context lock", format!("{locked}, and the hub is at {wanted}"), REMEDY)
        }
        _ => Check::pass("context lock", "current"),
    };
    let drifted: Vec<_> = lock
        .drifted(agent.layout())
        .iter()
        .map(|name| format!("{name} is not the hub's"))
        .collect();
    [freshness, Check::unless("drift", &drifted, "no governed file was edited", REMEDY)]
}

fn outbox(flushed: &Flushed, situation: &Situation, now: Timestamp) -> [Check; 2] {
    let queue = &situation.queue;
    let pending = match (&flushed.cause, queue.oldest_at) {
        (Some(cause), Some(oldest)) => {
            let (count, age) =
                (text::count(queue.pending, "event"), now.duration_since(oldest).as_secs());
            let detail = format!(
                "{count} left after a flush, {} bytes, the oldest {age} s old: {cause}",
                queue.bytes
            );
            Check::fail(
                "outbox",
                detail,
                "They are kept and retried. Mend the cause, and run `trycore outbox flush`.",
            )
        }
        _ => Check::pass("outbox", "empty"),
    };
    let refused = match &queue.last_rejection {
        Some(last) => Check::fail(
            "refused events",
            format!("{}; the latest is {}: {}", queue.rejected, last.event_type, last.reason),
            "See `trycore outbox list`, and then `retry` or `drop` them.",
        ),
        None => Check::pass("refused events", "none"),
    };
    [pending, refused]
}
