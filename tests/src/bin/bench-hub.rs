//! Times a served hub on each store, beside that store's own commits, and prints ratios.
//!
//! The method is in `docs/performance.md`.

#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use serde_json::{Value, json};
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::{AtLeast, AtMost};
use trycore_tests::bench::crowd::{Crowd, LEASE};
use trycore_tests::bench::race::{Contender, Timing, race};
use trycore_tests::sandbox::Sandbox;
use trycore_tests::served::{Agent, Caller, Store, Team, event, finishing_events};

const BATCH: usize = 100;
/// The events of each archived slice, its claim included.
const EVENTS_A_SLICE: usize = 250;
const NOTE: &str = "Wired the cart's total to the checkout form; 12 tests pass.";
const CREATE_TABLE: &str = "CREATE TABLE notes (note TEXT)";
const INSERT_ROW: &str = "INSERT INTO notes VALUES ($1)";

#[derive(Parser)]
#[command(about = "Measures a served hub's claims and events on SQLite and PostgreSQL")]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Epics in the large project, with 100 past events for each; the small one has a tenth
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(100..))]
    epics: u32,
    /// Agents that renew and report while claims are timed
    #[arg(long, default_value_t = 1000)]
    agents: usize,
    /// Measure only this part
    #[arg(long)]
    only: Option<Part>,
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    OneAgent,
    Crowds,
    Boards,
    Imports,
}

fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    let wants = |part| args.only.is_none_or(|only| only == part);
    let mut measure = |store, new_store: &dyn Fn() -> Store| {
        if wants(Part::OneAgent) {
            measure_one_agent(&args, &mut report, store, new_store);
        }
        if wants(Part::Crowds) {
            measure_crowds(&args, &mut report, store, new_store);
        }
        if wants(Part::Boards) {
            measure_boards(&args, &mut report, store, new_store);
        }
    };
    measure("SQLite", &|| Store::Sqlite);
    #[cfg(unix)]
    if let Some(cluster) = trycore_tests::served::Cluster::start() {
        measure("PostgreSQL", &|| Store::Postgres(cluster.create_database()));
    }
    if wants(Part::Imports) {
        measure_imports(&args, &mut report);
    }
    report.print(args.json);
}

/// `trycore import` of a long file and of one a tenth as long, each time into a new project.
fn measure_imports(args: &Args, report: &mut Report) {
    let binaries = std::path::absolute(&args.binaries).unwrap();
    let team = &Team::in_sandbox(Store::Sqlite, Sandbox::empty().with_binaries(&binaries));
    let item = |n: u32| format!("- [ ] Pay {n}\n  By card.\n  - [ ] The total includes VAT\n");
    let issue = |n: u32| {
        let parent =
            (n > 0).then(|| json!({ "depends_on_id": format!("b-{}", n - 1), "type": "blocks" }));
        format!(
            "{}\n",
            json!({ "id": format!("b-{n}"), "title": "Pay", "dependencies": parent.as_slice() })
        )
    };
    let formats: [(&str, &dyn Fn(u32) -> String); 2] =
        [("TODO.md", &item), ("issues.jsonl", &issue)];
    for (name, line) in formats {
        let contenders = [args.epics / 10, args.epics].map(|items| {
            let file =
                team.repo.write(format!("{items}/{name}"), String::from_iter((0..items).map(line)));
            Contender::new(&format!("import of {name}, {items} items"), move || {
                let project = uuid::Uuid::new_v4().to_string();
                team.api().post("/projects", json!({ "id": project })).ok();
                team.admin(["import", file.to_str().unwrap(), "--project", &project])
                    .success()
                    .elapsed
            })
        });
        let timings = race(5, contenders.into());
        let ratio = timings[1].p50_ms / timings[0].p50_ms;
        report.add(&format!("import of {name}, long ÷ short"), ratio, AtMost(12.0));
        report.timings.extend(timings);
    }
}

fn measure_one_agent(args: &Args, report: &mut Report, store: &str, new_store: impl Fn() -> Store) {
    let epics = args.epics as usize;
    eprintln!("{store}: writing the past");
    let [small, large] = [epics / 10, epics].map(|epics| with_a_past(args, new_store(), epics));
    let writer = large.agent("writer");
    let slice = writer.ask_for_work().ok();

    eprintln!("{store}: timing");
    let name = |what: &str| format!("{store}: {what}");
    let contenders = vec![
        Contender::new(&name("commit of one row"), bare_commits(new_store(), large.repo.top())),
        Contender::new(&name("claim, small project"), claims(small.agent("claimer"))),
        Contender::new(&name("claim"), claims(large.agent("claimer"))),
        Contender::new(&name("one event"), batches(&writer, &slice, 1)),
        Contender::new(&name(&format!("batch of {BATCH} events")), batches(&writer, &slice, BATCH)),
    ];
    // Each round uses up one of the small project's ready epics.
    let timings = race(args.epics / 25, contenders);
    let [commits, small_claims, claims, events, batches] =
        std::array::from_fn(|at| per_second(&timings[at]));
    let batched = batches * BATCH as f64;
    report.add(&name("single-row commits a second"), commits, None);
    report.add(&name("claims a second"), claims, None);
    report.add(&name("events a second, one at a time"), events, None);
    report.add(&name("events a second, batched"), batched, None);
    report.add(&name("batched events ÷ commits"), batched / commits, AtLeast(2.0));
    report.add(&name("claim's time, large project ÷ small"), small_claims / claims, AtMost(2.0));
    report.timings.extend(timings);
}

fn measure_crowds(args: &Args, report: &mut Report, store: &str, new_store: impl Fn() -> Store) {
    let rounds = args.epics / 25;
    let [quiet, busy] = [(); 2].map(|()| {
        let repo = sandbox(args).with_env("TRYCORE_LEASE_TTL_S", LEASE.as_secs().to_string());
        with_epics(Team::in_sandbox(new_store(), repo), args.agents + 2 * rounds as usize + 64)
    });
    let name = |what: &str| format!("{store}: {what}");

    eprintln!("{store}: {} agents", args.agents);
    let pause = || thread::sleep(LEASE / rounds);
    let contenders = vec![
        Contender::new(&name("claim, alone"), claims(quiet.agent("claimer"))).after(pause),
        Contender::new(&name("claim, in a crowd"), claims(busy.agent("claimer"))).after(pause),
    ];
    let timings = Crowd::of(&busy, args.agents).working(|| race(rounds, contenders));
    let ratio = timings[1].p99_ms / timings[0].p99_ms;
    report.add(&name("p99 of a claim, in a crowd ÷ alone"), ratio, AtMost(10.0));
    report.timings.extend(timings);

    let (crowd, mut commit) = (Crowd::of(&quiet, 64), bare_commits(new_store(), quiet.repo.top()));
    let commits = move || (0..100).map(|_| commit()).sum::<Duration>() / 100;
    let contenders = vec![
        Contender::new(&name("commit, mean of 100"), commits),
        Contender::new(&name("event, 64 agents at once"), || crowd.time_an_event()),
    ];
    let timings = race(rounds / 40 + 1, contenders);
    let [commits, events] = std::array::from_fn(|at| per_second(&timings[at]));
    report.add(&name("events a second, 64 agents"), events, None);
    report.add(&name("events of 64 agents ÷ commits"), events / commits, AtLeast(2.0));
    report.timings.extend(timings);
}

/// A project of five times `--epics`, and one of a tenth of that.
fn measure_boards(args: &Args, report: &mut Report, store: &str, new_store: impl Fn() -> Store) {
    eprintln!("{store}: boards");
    let sizes = [args.epics / 2, args.epics * 5];
    let teams =
        sizes.map(|it| with_epics(Team::in_sandbox(new_store(), sandbox(args)), it as usize));
    let mut compare = |what: &str, rounds, target, each: [Box<dyn FnMut() -> Duration + '_>; 2]| {
        let named =
            |(once, epics)| Contender::new(&format!("{store}: {what}, {epics} epics"), once);
        let timings = race(rounds, each.into_iter().zip(sizes).map(named).collect());
        let name = format!("{store}: {what}, {} epics ÷ {}", sizes[1], sizes[0]);
        report.add(&name, timings[1].p50_ms / timings[0].p50_ms, AtMost(target));
        report.timings.extend(timings);
    };
    let (teams, rounds) = (teams.each_ref(), args.epics / 100);
    compare(
        "hub board",
        5,
        12.0,
        teams.map(|it| Box::new(|| it.admin("board").success().elapsed) as _),
    );
    compare("claim", rounds, 2.0, teams.map(|it| Box::new(claims(it.agent("claimer"))) as _));
    let page = |console: Caller| Box::new(move || timed(|| console.page("/board")).1) as _;
    compare("the console's board", rounds, 2.0, teams.map(Team::console).map(page));
}

fn sandbox(args: &Args) -> Sandbox {
    let binaries = std::path::absolute(&args.binaries).unwrap();
    Sandbox::empty().with_binaries(&binaries).with_env("TRYCORE_RATE_LIMIT", "0")
}

/// Each epic has a scope of its own.
fn with_epics(team: Team, epics: usize) -> Team {
    let epic = |n| json!({ "code": format!("EP-{n}"), "title": "Pay", "files_scope": [format!("src/{n}")] });
    team.api().post("/import", json!({ "epics": Vec::from_iter((0..epics).map(epic)) })).ok();
    team
}

fn per_second(timing: &Timing) -> f64 {
    1e3 / timing.p50_ms
}

/// A hub whose project has `epics` epics, each with a scope, and 100 past events for each. They
/// came through the API, from the slices of the epics that are archived.
fn with_a_past(args: &Args, store: Store, epics: usize) -> Team {
    let team = with_epics(Team::in_sandbox(store, sandbox(args)), epics);
    let agents = ["first", "second"].map(|name| team.agent(name));
    let slices_each = (epics * 100).div_ceil(EVENTS_A_SLICE * agents.len());
    thread::scope(|scope| {
        for agent in &agents {
            scope.spawn(|| (0..slices_each).for_each(|_| archive_a_slice(agent)));
        }
    });
    assert!(team.api().get("/project").ok()["last_seq"].as_u64() >= Some(epics as u64 * 100));
    team
}

fn archive_a_slice(agent: &Agent) {
    let slice = agent.ask_for_work().ok();
    let last = finishing_events(&slice);
    agent.deliver(&[notes(&slice, EVENTS_A_SLICE - 1 - last.len()), last].concat());
}

fn notes(slice: &Value, count: usize) -> Vec<Value> {
    (0..count).map(|_| event(slice, "progress_noted", json!({ "note": NOTE }))).collect()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

/// Each claim begins a new slice, which is then archived, untimed.
fn claims(agent: Agent) -> impl FnMut() -> Duration {
    move || {
        let (reply, took) = timed(|| agent.ask_for_work());
        agent.finish(&reply.ok());
        took
    }
}

fn batches(agent: &Agent, slice: &Value, size: usize) -> impl FnMut() -> Duration {
    move || {
        let batch = notes(slice, size);
        timed(|| agent.deliver(&batch)).1
    }
}

/// One prepared insert in a transaction of its own, as durable as the hub's.
fn bare_commits(store: Store, folder: &Path) -> Box<dyn FnMut() -> Duration> {
    match store {
        Store::Sqlite => {
            let file = rusqlite::Connection::open(folder.join("bare.db")).unwrap();
            let durable = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
                           PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
            file.execute_batch(&format!("{durable}; {CREATE_TABLE}")).unwrap();
            let commit = move || file.prepare_cached(INSERT_ROW).unwrap().execute([NOTE]).unwrap();
            Box::new(move || timed(&commit).1)
        }
        Store::Postgres(url) => {
            let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
            client.batch_execute(CREATE_TABLE).unwrap();
            let insert = client.prepare(INSERT_ROW).unwrap();
            Box::new(move || timed(|| client.execute(&insert, &[&NOTE]).unwrap()).1)
        }
    }
}
