//! The daemon's routes, called as the release called them.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use trycore_tests::runs::Project;
use trycore_tests::sandbox::{DEADLINE, Repo, Sandbox, binary, is_alive, wait_until};

use super::pin_lines;
use super::shape::shape;

/// A program that speaks HTTP on the daemon's socket, and notes the shape of each reply.
struct Program<'a> {
    repo: &'a Repo,
    socket: String,
    lines: Vec<String>,
}

impl Program<'_> {
    fn at(repo: &Repo) -> Program<'_> {
        repo.start_daemon();
        let socket = repo.status()["socket"].as_str().unwrap().to_owned();
        Program { repo, socket, lines: Vec::new() }
    }

    fn environment(&self) -> Value {
        let variables = self.repo.environment().iter();
        variables.map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect()
    }

    /// Returns the status and the body.
    fn send(&self, route: &str, body: &Value) -> (String, String) {
        let root = self.repo.root();
        let caller = json!({
            "root": root, "cwd": root, "parent_pid": null, "terminal_pid": null, "env": {},
        });
        let (mut stream, body) = (UnixStream::connect(&self.socket).unwrap(), body.to_string());
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        // A daemon makes way for no older program.
        let version = if route == "POST /v1/yield" { env!("CARGO_PKG_VERSION") } else { "0.1.0" };
        let request = format!(
            "{route} HTTP/1.0\r\ntrycore-version: {version}\r\ntrycore-caller: {caller}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().to_owned(), body.to_owned())
    }

    fn call(&mut self, route: &str, body: Value) -> Value {
        let (status, reply) = self.send(route, &body);
        // No body and a null say the same.
        let reply = serde_json::from_str::<Value>(&reply).ok().filter(|reply| !reply.is_null());
        self.lines.push(format!("{route} {status}"));
        self.lines.extend(reply.iter().flat_map(shape).map(|key| format!("{route} gives {key}")));
        reply.unwrap_or_default()
    }

    /// For a reply whose keys are pinned elsewhere. It must hold `text`.
    fn expect(&mut self, route: &str, body: Value, text: &str) {
        let (status, reply) = self.send(route, &body);
        assert!(reply.contains(text), "{route} gave {status} without {text}: {reply}");
        self.lines.push(format!("{route} {status}"));
    }
}

#[test]
fn the_routes_of_hooks_ops_and_the_queue_answer_as_they_did() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-1");
    repo.ops("claim").success();
    repo.ops("submit").exits(6);
    let mut program = Program::at(&repo);
    let command = json!({ "tool_name": "Bash", "tool_input": { "command": "git commit -m x" } });
    let denial = program.call("POST /v1/hook/PreToolUse", repo.payload("PreToolUse", command));
    assert_eq!(denial["code"], 2);
    program.call("POST /v1/statusline", repo.payload("", json!({})));
    let op = json!({ "id": uuid::Uuid::new_v4(), "args": ["mode"], "files": {} });
    assert_eq!(program.call("POST /v1/ops", op)["stdout"], "runtime\n");
    for route in ["GET /v1/ping", "GET /v1/status", "GET /v1/outbox", "POST /v1/connect"] {
        program.call(route, Value::Null);
    }
    program.call("POST /v1/doctor", Value::Null);
    program.call("POST /v1/outbox/flush", Value::Null);
    program.call("POST /v1/outbox/retry", json!({ "ids": [] }));
    program.call("POST /v1/outbox/drop", json!({ "ids": [] }));
    program.call("POST /v1/hub/prepare", Value::Null);
    program.expect("GET /api/admin/board", Value::Null, "EP-1");
    let opener = json!({ "name": "Ana", "env": program.environment() });
    program.call("POST /v1/console", json!({ "port": null, "opener": opener }));
    let mut lines = program.lines;

    // Each of these ends the daemon.
    for route in ["POST /v1/outbox/hand-back", "POST /v1/yield", "POST /v1/stop"] {
        let pid = repo.start_daemon();
        let mut program = Program::at(&repo);
        program.call(route, Value::Null);
        wait_until("the daemon to end", || !is_alive(pid));
        lines.extend(program.lines);
    }
    pin_lines("local-routes", "daemon", lines);
}

#[test]
fn the_routes_of_runs_answer_as_they_did() {
    let project = Project::new();
    let mut program = Program::at(&project);
    let env = program.environment();
    let asking = |what| json!({ "env": env, "what": what });

    let team = json!({ "CreateTeam": { "name": "blog", "description": null } });
    program.call("POST /v1/runs/edit", asking(team));
    program.expect("POST /v1/runs/roster", asking(Value::Null), "blog");
    let new = json!({
        "root": project.root(), "shape": { "Staged": { "slug": "cart", "from_queue": false } },
        "goal": "Add a cart", "team": "shop", "gates": [], "budget": null,
        "config": { "commands": { "test": "true" }, "budget": {}, "stages": {}, "notify": null },
    });
    program.call("POST /v1/runs/create", asking(new));
    let run = program.call("POST /v1/runs/list", asking(Value::Null))["Ok"][0]["id"].take();
    let raise = json!({ "Raise": { "stage": null, "turn": false, "usd": 60.0, "tokens": null } });
    program.call("POST /v1/runs/act", asking(json!({ "run": run, "act": raise, "by": "Ana" })));
    let launch = json!({
        "mode": "auto", "parallel": 2, "wait_answers": null, "wait_gates": null, "wait_quota": null,
        "retry_failed": 0, "max_usd": null, "notify_every": null, "detached": true, "force": false,
        "reattached": false,
    });
    program.call("POST /v1/runs/launch", asking(json!({ "run": run, "launch": launch })));
    let cursor = asking(json!({ "run": run, "after": 0 }));
    program.expect("POST /v1/runs/follow", cursor.clone(), "gate.requested");
    program.expect("POST /v1/runs/log", cursor, "budget.raised");
    program.call("POST /v1/runs/figures", asking(Value::Null));
    program.call("POST /v1/runs/stop", asking(run));
    pin_lines("local-routes", "runs", program.lines);
}

#[test]
fn the_routes_of_a_turn_answer_as_they_did() {
    let project = Project::new();
    let mut program = Program::at(&project);
    let agent = json!({
        "id": "alpha", "name": "alpha", "dialect": "acp", "version_args": ["--version"],
        "program": binary("fake-agent"), "args": [project.scratch("alpha.json")],
        "versions": null, "install": null, "login": null,
    });
    let id = "0a8de3fd-8fae-409d-83dc-19a4fe7dd74a";
    let order = json!({
        "id": id, "agent": agent, "prompt": "Hello", "profile": null, "model": null, "resume": null,
        "environment": program.environment(),
    });
    program.expect("POST /v1/turns", order, "All is well.");
    program.call(&format!("POST /v1/turns/{id}"), json!("cancel"));
    pin_lines("local-routes", "turns", program.lines);
}
