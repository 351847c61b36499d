//! What in `.trycore/config.toml` lets less be proved, more be spent, or work land elsewhere.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const USUAL_CHECKS: [&str; 4] = ["build", "typecheck", "lint", "test"];
const USUAL_HOLDS: [&str; 4] = ["tests-broken", "tests-removed", "checks-changed", "out-of-scope"];
/// A ceiling that is not set, in dollars. One in tokens is a million for each.
const RUN_USD: f64 = 50.0;
const STAGE_USD: f64 = 15.0;
const TURN_USD: f64 = 10.0;

/// Each value, by its path of keys.
type Settings = BTreeMap<Vec<String>, Value>;

pub fn loosening(before: &str, after: &str) -> Option<String> {
    let (old, new) = match (parse(before), parse(after)) {
        (_, Err(error)) => return super::broken(error.message()),
        (Err(_), _) => return Some("replaces settings that are broken".to_owned()),
        (Ok(old), Ok(new)) => (old, new),
    };
    let mut keys = old.keys().chain(new.keys());
    let key = keys.find(|key| {
        let path = Vec::from_iter(key.iter().map(String::as_str));
        let (was, is) = (effective(&old, &path), effective(&new, &path));
        was != is && !is_harmless(&path, &was, &is)
    })?;
    let (name, table) = key.split_last()?;
    let verb = if new.contains_key(key) { "changes" } else { "removes" };
    Some(format!("{verb} {name} under [{}]", table.join(".")))
}

fn parse(text: &str) -> Result<Settings, toml::de::Error> {
    let mut settings = Settings::new();
    let mut unread: Vec<(Vec<String>, Value)> = vec![(Vec::new(), toml::from_str(text)?)];
    while let Some((key, value)) = unread.pop() {
        match value {
            Value::Object(table) => {
                for (name, value) in table {
                    unread.push((key.iter().cloned().chain([name]).collect(), value));
                }
            }
            value => drop(settings.insert(key, value)),
        }
    }
    Ok(settings)
}

/// The value that counts, which is null where no default matters here.
fn effective(settings: &Settings, path: &[&str]) -> Value {
    let get = |path: &[&str]| settings.get(&Vec::from_iter(path.iter().map(|key| key.to_string())));
    let ceiling = |usd: f64, name: &str| json!(if name.ends_with("usd") { usd } else { usd * 1e6 });
    get(path).cloned().unwrap_or_else(|| match path {
        ["verify", "required"] => json!(false),
        ["verify", "network"] => json!(true),
        ["verify", "sandbox"] => json!("off"),
        ["verify", "hold"] => json!(USUAL_HOLDS),
        ["verify", "checks"] => {
            USUAL_CHECKS.into_iter().filter(|name| get(&["commands", name]).is_some()).collect()
        }
        ["land", "branch"] => json!(crate::action::LANDING_BRANCH),
        ["land", "via"] => json!("merge"),
        ["land", "sign_and_hooks"] => json!(false),
        ["budget", name] => ceiling(RUN_USD, name),
        ["stages", stage, name] if *stage != "all" => effective(settings, &["stages", "all", name]),
        ["stages", _, name @ ("usd" | "tokens")] => ceiling(STAGE_USD, name),
        ["stages", _, name @ ("turn_usd" | "turn_tokens")] => ceiling(TURN_USD, name),
        _ => Value::Null,
    })
}

/// Whether a change is known to loosen nothing.
fn is_harmless(path: &[&str], was: &Value, is: &Value) -> bool {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let is_within =
        |few: &Value, all: &Value| items(few).iter().all(|item| items(all).contains(item));
    match path {
        ["commands", _] => was.is_null(),
        ["verify", "required"] | ["land", "sign_and_hooks"] => *is == true,
        ["verify", "network"] => *is == false,
        ["verify", "sandbox"] => *is == "on" || *was == "off",
        ["verify", "checks" | "hold"] => is_within(was, is),
        ["verify", "tests"] => !items(was).is_empty() && is_within(was, is),
        ["verify", "readable" | "writable" | "variables" | "copy"] => is_within(is, was),
        ["verify", "timeout"] | ["stages", _, "model" | "effort" | "inputs_max_bytes"] => true,
        ["land", "via"] => *is == "pull-request",
        ["stages", _, "gate"] => *is == "human",
        ["budget" | "stages" | "work", ..] => {
            is.as_f64().zip(was.as_f64()).is_some_and(|(is, was)| is <= was)
        }
        ["commands" | "verify" | "land" | "forge", ..] => false,
        _ => true,
    }
}
