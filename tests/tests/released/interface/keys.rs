//! The keys of each `--json`, and the types of their values.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::{Repo, Sandbox, bin_dir, platform, program, wait_until};

use super::pin_lines;
use super::shape::shape;

/// Runs each command with `--json`, and pins its exit code and keys as the snapshot `name`.
/// What follows a colon in a command is left out of the snapshot.
#[track_caller]
fn pin_keys(repo: &Repo, name: &str, commands: &[&str]) -> Value {
    let (mut lines, mut last) = (Vec::new(), Value::Null);
    let mut earlier: Vec<(&str, BTreeSet<String>)> = Vec::new();
    for command in commands {
        let (label, rest) = command.split_once(": ").unwrap_or((command, ""));
        let output = repo.command(label).args("--json").args(rest).run();
        last = output.json();
        lines.push(format!("{label} exits {}", output.code.unwrap()));
        let keys = shape(&last);
        match earlier.iter().find(|(_, theirs)| *theirs == keys) {
            Some((twin, _)) => lines.push(format!("{label} is as {twin}")),
            None => lines.extend(keys.iter().map(|key| format!("{label} {key}"))),
        }
        earlier.push((label, keys));
    }
    pin_lines("keys", name, lines);
    last
}

fn does(repo: &Repo, commands: &[&str]) {
    for command in commands {
        repo.trycore(*command).success();
    }
}

#[test]
fn setting_up_and_the_daemon_keep_their_keys() {
    let repo = Sandbox::new();
    pin_keys(&repo, "init", &["init --dry-run", "init"]);
    pin_keys(&repo, "daemon", &["stop", "status", "start", "console"]);
    pin_keys(&repo, "doctor", &["doctor"]);
    pin_keys(&repo, "gc", &["gc --dry-run"]);
    pin_keys(&repo, "guard", &["guard explain: 'git push origin main'"]);
    pin_keys(&repo, "service", &["service print: --manager systemd"]);
    pin_keys(&repo, "uninstall", &["uninstall --dry-run", "uninstall"]);
}

#[test]
fn undo_and_the_guards_log_keep_their_keys() {
    let repo = Sandbox::initialised();
    repo.write("cart.js", "old");
    repo.commit_all("Add the cart");
    repo.write("cart.js", "edited");
    repo.bash("git restore cart.js").asked();
    repo.git("restore cart.js");
    wait_until("the log", || repo.json("guard log") != json!([]));
    pin_keys(&repo, "undo", &["guard log", "undo --list", "undo"]);
}

#[test]
fn a_backlog_keeps_its_keys_from_import_to_digest() {
    let project = Project::new();
    project.write("../TODO.md", "- Cart\n- Pay\n");
    project.script(Fake::new().when("Pay", script::build("src/a.txt", "BROKEN")));
    let commands =
        ["import: ../TODO.md", "work --dry-run: --team shop", "work: --team shop", "work status"];
    let digest = pin_keys(&project, "work", &commands);
    assert_eq!(["landed", "parked"].map(|list| digest[list].as_array().unwrap().len()), [1, 1]);
}

#[test]
fn ops_and_the_outbox_keep_their_keys() {
    let repo = Sandbox::new();
    let mut hub = repo.serve_hub();
    hub.enrol(&repo);
    hub.admin("epic add EP-1 --title Cart --story HU-1 --scope src --description Totals").success();
    pin_keys(&repo, "ops-claim", &["ops claim"]);
    repo.write("wiring.json", r#"[{"item_id": "a", "kind": "hu_ac", "ref": "HU-1"}]"#);
    does(&repo, &["ops wiring seed --file wiring.json", "ops checkpoint --note Begun"]);
    pin_keys(&repo, "ops", &["ops mode", "ops next-step"]);
    repo.ops("submit").exits(6);
    pin_keys(&repo, "status", &["ops status", "status"]);
    hub.kill();
    repo.pass("dor").exits(5);
    pin_keys(
        &repo,
        "outbox",
        &["outbox list", "outbox flush", "outbox drop --all", "outbox retry"],
    );
}

#[test]
fn a_receipt_keeps_its_keys() {
    let repo = Sandbox::initialised();
    repo.write(".trycore/config.toml", "[commands]\ntest = 'git version'\n");
    repo.commit_all("Declare the test");
    does(&repo, &["hub epic add A --title Cart", "ops claim"]);
    repo.git("switch -q -c feature/cart");
    repo.write("cart.py", "TOTAL = 0\n");
    repo.commit_all("Add a cart");
    pin_keys(&repo, "ops-verify", &["ops verify", "ops done: --summary Adds"]);
}

#[test]
fn the_hubs_epics_and_decisions_keep_their_keys() {
    let repo = Sandbox::initialised();
    repo.write_json("../epics.json", &json!({ "epics": [{ "code": "B", "title": "Pay" }] }));
    let add = "hub epic add: A --title Cart --story HU-1 --scope src --gate api --priority 1";
    pin_keys(&repo, "hub-epic-add", &[add, "hub epic edit: A --title Basket"]);
    pin_keys(&repo, "hub-import", &["hub import: ../epics.json"]);
    let front = ["hub front plan: F A", "hub front open: F", "hub front list"];
    pin_keys(&repo, "hub-front", &front);
    repo.write("wiring.json", r#"[{"item_id": "a", "kind": "hu_ac", "ref": "HU-1"}]"#);
    does(
        &repo,
        &["ops claim", "ops wiring seed --file wiring.json", "ops checkpoint --note Begun"],
    );
    does(&repo, &["ops gate dor pass --evidence Clear", "ops escalate Stuck"]);
    for path in ["docs/1.md", "docs/2.md"] {
        let propose = "propose-asset --type-key arch.adr --content-file README.md --path";
        repo.command("ops").args(propose).args(path).run().success();
    }
    pin_keys(&repo, "hub-board", &["hub board"]);
    pin_keys(&repo, "hub-events", &["hub events"]);
    pin_keys(&repo, "hub-inbox", &["hub inbox"]);
    let epic = ["hub resolve: A accepted --note Go", "hub epic show: A", "hub epic remove: B"];
    pin_keys(&repo, "hub-epic", &epic);

    let proposals = pin_keys(&repo, "hub-proposal-list", &["hub proposal list"]);
    let [first, second] = [0, 1].map(|at| proposals[at]["id"].as_str().unwrap());
    let show = format!("hub proposal show: {first}");
    let approve = format!("hub proposal approve: {first}");
    let reject = format!("hub proposal reject: {second} --reason No");
    pin_keys(&repo, "hub-proposal", &[&show, &approve, &reject]);

    for gate in ["security", "smell", "ux", "coherence", "stack_arch", "integration"] {
        repo.ops(format!("release verdict R {gate} pass --evidence Read")).success();
    }
    pin_keys(&repo, "hub-release", &["hub release show: R", "hub release close: R"]);
    pin_keys(&repo, "hub-release-list", &["hub release list"]);
    pin_keys(&repo, "hub-epic-release", &["hub epic release: A"]);
    pin_keys(&repo, "hub-front-close", &["hub front drain: F", "hub front close: F --force"]);
}

#[test]
fn the_hubs_administration_keeps_its_keys() {
    let sandbox = Sandbox::new();
    let hub = sandbox.serve_hub();
    let repo =
        sandbox.env("TRYCORE_HUB_URL", hub.url()).env("TRYCORE_ADMIN_TOKEN", hub.admin_token());
    let project = ["hub project set: --cycle-budget 3", "hub cutover", "hub project create: blog"];
    pin_keys(&repo, "hub-project", &project);
    pin_keys(&repo, "hub-project-list", &["hub project list"]);
    pin_keys(&repo, "hub-fact", &["hub fact", "hub fact scaffold_confirmed true"]);
    pin_keys(&repo, "hub-token", &["hub token create: a", "hub token revoke: a", "hub token list"]);
    repo.write("../context/rules/a.md", "Tabs.");
    repo.write("../context/rules/b.md", "Spaces.");
    let publish = ["hub context publish: ../context", "hub context remove: rules/b.md"];
    pin_keys(&repo, "hub-context-publish", &publish);
    hub.enrol(&sandbox);
    repo.ops("sync").success();
    let context = ["hub context list", "hub context versions", "hub context drift"];
    pin_keys(&repo, "hub-context", &context);
    pin_keys(&repo, "hub-audit", &["hub audit"]);
    let transfer = ["hub export: ../all.jsonl", "hub restore: ../all.jsonl --project blog"];
    pin_keys(&repo, "hub-transfer", &transfer);
}

/// With no agent CLI on `PATH`, so that each machine shows the same.
fn project() -> Project {
    let sandbox = Sandbox::new();
    let bin = sandbox.top().join("bin");
    std::fs::create_dir(&bin).unwrap();
    for name in ["git", "sh", "grep"] {
        platform::symlink(&program(name).unwrap(), &bin.join(name));
    }
    let sandbox = sandbox.with_env("PATH", bin).with_binaries(&bin_dir());
    sandbox.init();
    Project::within(sandbox)
}

#[test]
fn the_fleet_and_the_teams_keep_their_keys() {
    let repo = project();
    let mark = "conformance mark: --agent alpha --scenario local-model --note Fine";
    pin_keys(&repo, "conformance", &[mark]);
    pin_keys(&repo, "fleet", &["fleet add: mine -- sh --acp", "fleet remove: mine", "fleet"]);
    pin_keys(&repo, "session", &["session: Hello --agent alpha"]);
    let profile = [
        "profile add: opencode p --base-url http://127.0.0.1:1/v1 --model m --key-env KEY",
        "profile use: opencode p",
        "profile list",
        "profile remove: opencode p",
    ];
    pin_keys(&repo, "profile", &profile);
    let workspace = [
        "workspace describe: alpha --focus All",
        "workspace disable: beta",
        "workspace enable: beta",
        "workspace show: alpha",
        "workspace list",
    ];
    pin_keys(&repo, "workspace", &workspace);
    let agent = [
        "agent create: alpha new",
        "agent set-role: alpha/new Tester",
        "agent set-model: alpha/new m1",
        "agent set-profile: alpha/new clear",
        "agent set-prompt: alpha/new Test",
        "agent set-tools: alpha/new edit",
        "agent set-capabilities: alpha/new rust",
        "agent set-autonomy: alpha/new full",
        "agent set-orchestrator: alpha/new",
        "agent disable: alpha/new",
        "agent enable: alpha/new",
        "agent show: alpha/new",
        "agent list",
        "agent remove: alpha/new",
    ];
    pin_keys(&repo, "agent", &agent);
    repo.write("../team.json", repo.trycore("team export").success().stdout);
    let team = [
        "team create: blog --description Posts",
        "team orchestrator: blog alpha/chief",
        "team domain: blog api alpha/dev --path src",
        "team add-member: blog api beta/dev Reviews",
        "team show: blog",
        "team list",
        "team export: blog",
        "team remove-member: blog api beta/dev",
        "team remove-domain: blog api",
        "team disable: blog",
        "team enable: blog",
        "team remove: blog",
        "team import: ../team.json --replace",
    ];
    pin_keys(&repo, "team", &team);
}

#[test]
fn a_run_of_stages_keeps_its_keys() {
    let repo = project();
    repo.configure("[notify]\ncommand = 'sh -c true'\nevents = ['run.finished']");
    pin_keys(&repo, "notify", &["notify test"]);
    repo.script(Fake::new().when(&script::job("what"), script::what_asking()));
    pin_keys(&repo, "run-new", &["run new: cart --goal 'Add a cart' --team shop"]);
    pin_keys(&repo, "run-auto", &["next", "run auto"]);
    pin_keys(&repo, "answer", &["answer: Q1 B", "reject: --note Less"]);
    repo.script(Fake::new());
    repo.trycore("run auto").exits(4);
    pin_keys(&repo, "approve", &["approve"]);
    pin_keys(&repo, "budget", &["budget raise: 60", "budget show"]);
    repo.trycore("run auto").exits(4);
    pin_keys(&repo, "run-output", &["run output"]);
    repo.trycore("approve").success();
    repo.trycore("run auto").exits(4);
    repo.trycore("approve").success();

    pin_keys(&repo, "run-status", &["run status", "run show"]);
    pin_keys(&repo, "run-list", &["run list"]);
    pin_keys(&repo, "run-tasks", &["run tasks", "run task: T2"]);
    pin_keys(&repo, "run-report", &["run report", "run domain: cart api", "run messages"]);
    pin_keys(&repo, "cost", &["cost", "cost --stories"]);
    pin_keys(&repo, "ship", &["ship"]);
    let log = repo.json("replay");
    let entries = log.as_array().unwrap().iter();
    let name = |entry: &Value| entry["event"].as_str().unwrap().to_owned();
    let keys = entries.flat_map(|e| shape(e).into_iter().map(|key| format!("{} {key}", name(e))));
    pin_lines(
        "keys",
        "replay",
        keys.filter(|key| !key.contains(" .seq ") && !key.contains(" .at ")),
    );
}

#[test]
fn a_run_by_domain_keeps_its_keys() {
    let repo = project();
    let mend = [
        "orchestrate: shop 'Add a cart'",
        "run cancel-task: web",
        "run retry",
        "run reassign: web alpha/dev",
        "run reload",
        "run stop",
        "run attend: host",
    ];
    pin_keys(&repo, "run-mend", &mend);
    pin_keys(&repo, "drive", &["drive", "next --prepare"]);
    pin_keys(&repo, "run-cancel", &["run cancel"]);
    pin_keys(&repo, "run-start", &["run start: shop 'Add a total'", "run watch"]);
}
