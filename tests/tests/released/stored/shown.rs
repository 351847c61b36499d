//! Comparing what a command prints today with what the release printed.

use serde::Deserialize;
use serde_json::{Value, json};
use trycore_tests::sandbox::Repo;

/// Keys whose values come from the clock or the running process, not from what was stored.
const PASSING: [&str; 6] = ["pid", "socket", "version", "attended", "lease", "stale"];
/// Keys whose values are sentences for a person, which may be reworded.
const PROSE: [&str; 3] = ["status_text", "warnings", "body"];

#[derive(Deserialize)]
struct Line {
    command: String,
    shown: Value,
}

/// Runs each command of a `shown-*.jsonl`. It may print more keys than it did, and nothing less.
#[track_caller]
pub fn shows_the_same(repo: &Repo, list: &str) {
    assert!(!list.is_empty());
    let lines = list.lines().map(|line| serde_json::from_str::<Line>(line).unwrap());
    let lost: Vec<_> = lines
        .flat_map(|line| losses(&line.command, &line.shown, &repo.json(line.command.as_str())))
        .collect();
    assert!(lost.is_empty(), "the release showed otherwise:\n{}", lost.join("\n"));
}

/// Each place at which `today` lacks what `released` has.
pub fn losses(place: &str, released: &Value, today: &Value) -> Vec<String> {
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            let of_key = |(key, value): (&String, &Value)| match today.get(key) {
                None => vec![format!("{place} .{key} is gone")],
                Some(_) if is_free(key, value) => Vec::new(),
                Some(today) => losses(&format!("{place} .{key}"), value, today),
            };
            released.iter().flat_map(of_key).collect()
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            let pairs = released.iter().zip(today).enumerate();
            pairs.flat_map(|(at, (a, b))| losses(&format!("{place} [{at}]"), a, b)).collect()
        }
        // A sum's last digit depends on how its parts were parsed.
        (Value::Number(a), Value::Number(b))
            if (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9 =>
        {
            Vec::new()
        }
        _ if released == today => Vec::new(),
        _ => vec![format!("{place} was {released}, and is {today}")],
    }
}

fn is_free(key: &str, value: &Value) -> bool {
    let is_context_version = key == "version" && value.is_number();
    PASSING.contains(&key) && !is_context_version || PROSE.contains(&key)
}

#[test]
fn a_new_key_is_no_loss_and_any_other_change_is() {
    let released = json!({ "runs": [{ "usd": 1, "team": null }], "pid": 7 });
    let lost = |today| losses("list", &released, &today).len();
    assert_eq!(lost(json!({ "runs": [{ "usd": 1.0, "team": null, "new": 1 }], "pid": 8 })), 0);
    assert_eq!(lost(json!({ "runs": [{ "usd": 2 }] })), 3);
    assert_eq!(lost(json!({ "runs": [], "pid": 7 })), 1);
}
