//! Many agents work through a backlog while a replica is killed and the database crashes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use trycore_tests::sandbox::work::column;
use trycore_tests::sandbox::{wait_for, wait_until};
use trycore_tests::served::{Agent, Cluster, Reply, Store, Team, finishing_events};

const AGENTS: usize = 64;
const SLICES: usize = 500;
/// This many agents vanish half-way through their first slice, so that it must be handed on.
const DESERTERS: usize = 4;
const LEASE_TTL_S: &str = "20";

#[derive(Default)]
struct Progress {
    archived: AtomicUsize,
    unanswered: AtomicUsize,
    unavailable: AtomicUsize,
}

/// What the hub told one agent.
#[derive(Default)]
struct Told {
    given: BTreeSet<String>,
    /// Ids that were accepted or called duplicates, in the order of sending.
    acknowledged: Vec<String>,
}

struct Worker<'a> {
    replicas: [Agent; 2],
    deserts: bool,
    progress: &'a Progress,
    told: Told,
}

#[test]
fn sixty_four_agents_archive_500_slices_through_a_killed_replica_and_a_database_restart() {
    let Some(cluster) = Cluster::start() else { return };
    let store = Store::Postgres(cluster.create_database());
    let team = Team::with_env(store, "TRYCORE_LEASE_TTL_S", LEASE_TTL_S);
    let mut doomed = team.replica();
    let epics: Vec<_> = (0..SLICES).map(epic).collect();
    team.api().post("/import", json!({ "epics": epics })).ok();
    // On a slow machine leases run out often, which must not end in an escalation.
    team.admin("project set --cycle-budget 1000").success();

    let progress = &Progress::default();
    let workers: Vec<_> = (0..AGENTS)
        .map(|number| {
            let agent = team.agent(&number.to_string());
            let mut replicas = [agent.at(&doomed), agent];
            replicas.rotate_left(number % 2);
            Worker { replicas, deserts: number < DESERTERS, progress, told: Told::default() }
        })
        .collect();
    let told: Vec<Told> = thread::scope(|scope| {
        let threads: Vec<_> = workers.into_iter().map(|it| scope.spawn(|| it.work())).collect();
        wait_until("a quarter of the work", || progress.archived.load(Relaxed) >= SLICES / 4);
        doomed.kill();
        wait_until("half of the work", || progress.archived.load(Relaxed) >= SLICES / 2);
        cluster.crash();
        wait_until("an agent to notice", || progress.unavailable.load(Relaxed) > 0);
        cluster.resume();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(progress.unanswered.load(Relaxed) > 0, "no agent met the killed replica");

    let board = team.json("board");
    assert_eq!(column(board["epics"].as_array().unwrap(), "status"), ["archived"; SLICES]);
    let log = team.log();
    assert!((1..).zip(&log).all(|(seq, event)| event["seq"] == seq), "the log has a gap");
    assert!(count_handovers_of_one_holder_at_a_time(&log) >= DESERTERS);
    for (number, told) in told.iter().enumerate() {
        let name = number.to_string();
        let own = log.iter().filter(|event| event["agent_key"] == name);
        let (reported, by_hub): (Vec<_>, Vec<_>) =
            own.cloned().partition(|it| it["origin"] == "agent");
        assert_eq!(column(&reported, "client_event_id"), told.acknowledged, "agent {number}");
        let claimed = BTreeSet::from_iter(column(&by_hub, "slice_id"));
        assert!(told.given.is_subset(&claimed), "agent {number} was given a slice off the record");
    }
}

/// Epics share a scope with their neighbour, and some wait for an earlier one.
fn epic(number: usize) -> Value {
    let needs = number.checked_sub(100).filter(|_| number.is_multiple_of(5));
    json!({
        "code": format!("EP-{number}"),
        "title": "Pay by card",
        "files_scope": [format!("src/part{}/**", number / 2)],
        "depends_on": Vec::from_iter(needs.map(|earlier| format!("EP-{earlier}"))),
    })
}

/// Replays the log, and fails if a slice is claimed while held or worked by another than its holder.
fn count_handovers_of_one_holder_at_a_time(log: &[Value]) -> usize {
    let (mut holders, mut archived, mut handovers) = (BTreeMap::new(), BTreeSet::new(), 0);
    for event in log {
        let [kind, epic, agent] =
            ["event_type", "epic_code", "agent_key"].map(|key| event[key].as_str().unwrap());
        assert!(!archived.contains(epic), "after the archive: {event}");
        if kind == "slice_claimed" {
            assert_eq!(holders.insert(epic, agent), None, "a second holder: {event}");
            continue;
        }
        assert_eq!(holders.get(epic), Some(&agent), "not from the holder: {event}");
        match kind {
            "lease_expired" => handovers += 1,
            "slice_archived" => _ = archived.insert(epic),
            _ => continue,
        }
        holders.remove(epic);
    }
    handovers
}

impl Worker<'_> {
    fn work(mut self) -> Told {
        while let Some(slice) = self.next_slice() {
            self.told.given.insert(slice["slice_id"].as_str().unwrap().to_owned());
            let events = finishing_events(&slice);
            let (first, second) = events.split_at(events.len() / 2);
            let is_held = self.send(first);
            if self.deserts {
                break;
            }
            if is_held && self.send(second) {
                self.progress.archived.fetch_add(1, Relaxed);
            }
        }
        self.told
    }

    fn next_slice(&mut self) -> Option<Value> {
        wait_for("a slice, or the end of the work", || {
            if self.progress.archived.load(Relaxed) == SLICES {
                return Some(None);
            }
            let reply = self.call("/tasks/next", &json!({}));
            if reply.status == 204 {
                // Idle agents must not crowd out those that still work.
                thread::sleep(Duration::from_millis(500));
                return None;
            }
            Some(Some(reply.ok()))
        })
    }

    /// Returns whether the agent still held the slice.
    fn send(&mut self, events: &[Value]) -> bool {
        let ack = self.call("/events", &json!({ "events": events })).ok();
        for result in ack["results"].as_array().unwrap() {
            match result["reason"].as_str() {
                None => {
                    self.told.acknowledged.push(result["client_event_id"].as_str().unwrap().into())
                }
                Some(why) => {
                    assert!(why.contains("does not hold") || why.contains("is archived"), "{why}")
                }
            }
        }
        ack["rejected"] == json!([])
    }

    /// Repeats the request, at each replica in turn, until it is answered.
    fn call(&mut self, path: &str, body: &Value) -> Reply {
        wait_for("an answer from a replica", || {
            let failures = match self.replicas[0].send("POST", path, body.to_string()) {
                Ok(reply) if reply.status == 503 => &self.progress.unavailable,
                Ok(reply) => return Some(reply),
                Err(_) => &self.progress.unanswered,
            };
            failures.fetch_add(1, Relaxed);
            self.replicas.swap(0, 1);
            None
        })
    }
}
