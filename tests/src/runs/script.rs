//! What the fake agent does for each job of a run.

use serde_json::{Value, json};

use crate::agent_clis::fake::{Act, Fake};

pub const RESULT: &str = ".trycore/out/result.json";

/// The first line of the prompt for a job, such as `what`, `task T1` or `signer plan`.
pub fn job(name: &str) -> String {
    format!("# trycore: {name}\n")
}

/// After `first`: every job is done well. A stage costs $0.10, a task $0.25 and a report nothing.
pub fn diligent(first: Fake) -> Fake {
    let tasks = [task("T1", "api", &[]), task("T2", "web", &["T1"])];
    (first.when(&job("what"), stage("what", json!({ "paths": ["src"] }))))
        .when(&job("design"), stage("design", json!({})))
        .when(&job("plan"), plan(&tasks))
        .when("# trycore: task ", build("src/{folder}.txt", "built\n"))
        .otherwise([Act::Cost(0.0), Act::say("All is well.")])
}

pub fn result(result: Value) -> Act {
    Act::write(RESULT, result.to_string())
}

/// Writes the stage's document, and `fields` with a summary as its result.
pub fn stage(name: &str, mut fields: Value) -> Vec<Act> {
    fields["summary"] = json!(format!("The {name} in short."));
    let document = format!("# The {name}\n\nIt begins at [src: src/lib.txt:1].\n");
    vec![Act::write(format!(".trycore/out/{name}.md"), document), result(fields), Act::Cost(0.1)]
}

pub fn plan(tasks: &[Value]) -> Vec<Act> {
    stage("plan", json!({ "tasks": tasks }))
}

/// A task of a plan.
pub fn task(id: &str, domain: &str, after: &[&str]) -> Value {
    let (title, paths) = (format!("Build {id}"), ["src"]);
    json!({ "id": id, "title": title, "domain": domain, "paths": paths, "depends_on": after })
}

pub fn build(path: &str, content: &str) -> Vec<Act> {
    vec![Act::write(path, content), Act::Cost(0.25), Act::say("It is built.")]
}

/// It recommends B.
pub fn question() -> Value {
    json!({
        "title": "Do guests get a cart?",
        "why_asked": "The goal does not say.",
        "options": [{ "letter": "A", "text": "Yes" }, { "letter": "B", "text": "Members only" }],
        "recommendation": { "option": "B", "why": "It is simpler", "src": "src/lib.txt:2" },
    })
}

/// The stage `what`, with one question.
pub fn what_asking() -> Vec<Act> {
    stage("what", json!({ "paths": ["src"], "questions": [question()] }))
}
