//! A shop's project in full swing: epics in every state, and a team that builds a run.

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake, Prompts};
use trycore_tests::runs::script::job;
use trycore_tests::sandbox::{Repo, Sandbox};

pub const GOAL: &str = "Let shoppers apply a discount code at checkout";
const CONFIG: &str = "\
[commands]
test = 'true'
[budget]
usd = 12
[stages.all]
turn_usd = 3
[stages.what]
usd = 2
[stages.design]
usd = 2
[stages.plan]
usd = 2
";
const TOTAL: &str = "\
export function total(cart) {
  const sum = cart.lines.reduce((sum, line) => sum + line.price * line.count, 0);
  return sum + shipping(cart);
}
";
const SCOPE: &str = "\
# Discount codes

Checkout adds up lines and shipping, and knows no discounts.

## In scope
- A valid code lowers the total, never below zero.
- An expired or unknown code is refused, with the reason.

## Out of scope
- Gift cards.

| Code | Takes off | Valid until | Combines with | Who may use it | Where it is kept |
|---|--:|---|---|---|---|
| `WELCOME` | 10% | Always | Nothing | Newcomers | `src/codes.js` |

![The checkout](https://shop.example/checkout.png) <b id=\"planted\">today</b>
";

/// Eleven epics, of which four are being built. The main clone holds none.
pub fn fill_board(repo: &Sandbox) {
    let epics = [
        ("Accounts and sign-in", ""),
        ("Product catalogue", ""),
        ("Cart that survives a reload", "1 2"),
        ("Search by name and brand", "2"),
        ("Address book", "1"),
        ("Stock levels from the warehouse", "2"),
        ("Pay by card", "3 5"),
        ("Order history", "1 7"),
        ("Refunds", "6 7"),
        ("Back-in-stock emails", "6"),
        ("Cookie banner", ""),
    ];
    let code = |number: &str| format!("EP-{number:0>3}");
    let epic = |((title, needs), number): (&(&str, &str), u32)| {
        json!({
            "code": code(&number.to_string()),
            "title": title,
            "description": "Works on a phone, and for a shopper who is not signed in.",
            "depends_on": needs.split_whitespace().map(code).collect::<Vec<_>>(),
            "files_scope": [format!("src/area{number}/**")],
            "stories": ["The usual case", "The service is down"],
        })
    };
    let bundle = json!({ "epics": epics.iter().zip(1..).map(epic).collect::<Vec<_>>() });
    repo.command("hub import -").stdin(bundle.to_string()).run().success();
    for _ in 0..2 {
        work(repo, &[], "pr");
        repo.close_gates();
        repo.ops("submit").success();
        repo.ops("archive").success();
    }
    let gates = ["dor", "coherence_link", "tdd", "journey_smoke", "wiring_verified"];
    work(&repo.worktree("cart"), &gates, "dod");
    work(&repo.worktree("search"), &gates[..2], "green");
    work(&repo.worktree("addresses"), &gates[..1], "change");
    let stock = repo.worktree("stock");
    work(&stock, &gates[..3], "smoke");
    stock.ops("gate journey_smoke fail --evidence 'The feed answers 403 from staging.'").success();
    stock.ops("escalate 'The feed needs a paid plan. May I read the nightly CSV?'").success();
}

fn work(repo: &Repo, gates: &[&str], phase: &str) {
    repo.ops("claim").success();
    for gate in gates {
        repo.pass(gate).success();
    }
    repo.ops(["phase", phase]).success();
}

#[track_caller]
pub fn propose_rule(repo: &Repo, content: &str) {
    let propose = "ops propose-asset --type-key arch.adr --path docs/adr/money.md --content-file -";
    repo.command(propose).stdin(content).run().success();
}

/// Creates the run `codes`. Its scope raises a question, and its plan has three tasks.
pub fn plan_run(repo: &Sandbox, gates: &str) -> Prompts {
    repo.write(".trycore/config.toml", CONFIG);
    repo.write("src/total.js", TOTAL);
    repo.commit_all("Add the checkout");
    let prompts = script().add_to(repo, "fake");
    let reviewer = json!({ "agent": "fake/lead", "duty": "reviews" });
    let team = json!({
        "agents": { "fake/lead": {}, "fake/backend": {}, "fake/frontend": {} },
        "teams": { "checkout": { "orchestrator": "fake/lead", "domains": [
            { "name": "api", "lead": "fake/backend" },
            { "name": "web", "lead": "fake/frontend", "members": [reviewer] },
        ] } },
    });
    repo.command("team import -").stdin(team.to_string()).run().success();
    repo.trycore(["run", "new", "codes", "--goal", GOAL, "--team", "checkout", "--gates", gates])
        .success();
    prompts
}

fn script() -> Fake {
    let result = |result: Value| Act::write(".trycore/out/result.json", result.to_string());
    let stage = |name: &str, document: &str, usd, outcome| {
        [Act::write(format!(".trycore/out/{name}.md"), document), result(outcome), Act::Cost(usd)]
    };
    let build = |file: &str, content: &str, usd, summary: &str| {
        [Act::write(file, content), result(json!({ "summary": summary })), Act::Cost(usd)]
    };
    let report = |summary: &str, risks: &[&str]| {
        [result(json!({ "summary": summary, "risks": risks })), Act::Cost(0.08)]
    };
    let design = json!({ "summary": "One pure function." });
    let lookup = "export const discount = (code, sum) => sum * (RATES.get(code) ?? 0);\n";
    let field = "<label>Code <input name=\"code\"></label>\n";
    let total = TOTAL.replace("return sum", "return Math.max(0, sum - discount(cart.code, sum))");
    let turns = [
        ("what", stage("what", SCOPE, 0.42, scope())),
        ("design", stage("design", "Add `discount(code, sum)`.\n", 1.71, design)),
        ("plan", stage("plan", "Two waves.\n", 0.35, plan())),
        ("task codes", build("src/codes.js", lookup, 1.12, "An unknown code takes nothing off.")),
        ("task field", build("src/field.html", field, 0.64, "The field sits above the total.")),
        ("task total", build("src/total.js", &total, 0.97, "The total never goes below zero.")),
    ];
    (turns.into_iter().fold(Fake::new(), |fake, (name, acts)| fake.when(&job(name), acts)))
        .when(&job("report api"), report("Codes lower the total.", &[]))
        .when(&job("report web"), report("The field is on the page.", &[]))
        .otherwise(report("Codes work end to end.", &["Rates are kept in the source."]))
}

fn scope() -> Value {
    let question = json!({
        "title": "Can a shopper use two codes on one order?",
        "why_asked": "There are welcome and seasonal codes, and nothing says whether they add up.",
        "options": [
            { "letter": "A", "text": "No, the better code wins" },
            { "letter": "B", "text": "Yes, up to half the price" },
        ],
        "recommendation": { "option": "A", "why": "It is simpler.", "src": "src/total.js:2" },
    });
    json!({ "summary": "A field at checkout.", "paths": ["src"], "questions": [question] })
}

fn plan() -> Value {
    let task = |id, domain, title, path: &str, needs: &[&str]| {
        json!({
            "id": id, "domain": domain, "title": title, "paths": [path], "depends_on": needs,
            "brief": format!("Change `{path}` and nothing else."),
        })
    };
    let tasks = [
        task("codes", "api", "Look codes up", "src/codes.js", &[]),
        task("field", "web", "Add the field to the checkout page", "src/field.html", &[]),
        task("total", "api", "Take the discount off the total", "src/total.js", &["codes"]),
    ];
    json!({ "summary": "Three tasks.", "tasks": tasks })
}
