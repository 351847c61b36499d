//! The keys of a JSON value, without its contents.

use std::collections::BTreeSet;

use serde_json::Value;

/// A line for each leaf, as `.tasks[].id string`. A null is listed only where nothing else is known.
pub fn shape(value: &Value) -> BTreeSet<String> {
    let mut leaves = BTreeSet::new();
    collect(String::new(), value, &mut leaves);
    let is_known_better = |(path, kind): &(String, &str)| {
        let goes_on = |(other, other_kind): &(String, &str)| match other.strip_prefix(path) {
            Some("") => other_kind != kind,
            Some(rest) => rest.starts_with(['.', '[']),
            None => false,
        };
        matches!(*kind, "null" | "[]" | "{}") && leaves.iter().any(goes_on)
    };
    let best = leaves.iter().filter(|leaf| !is_known_better(leaf));
    best.map(|(path, kind)| format!("{path} {kind}").trim().to_owned()).collect()
}

fn collect(path: String, value: &Value, leaves: &mut BTreeSet<(String, &'static str)>) {
    let kind = match value {
        Value::Object(fields) if !fields.is_empty() => {
            return fields.iter().for_each(|(key, v)| collect(format!("{path}.{key}"), v, leaves));
        }
        Value::Array(items) if !items.is_empty() => {
            return items.iter().for_each(|item| collect(format!("{path}[]"), item, leaves));
        }
        Value::Object(_) => "{}",
        Value::Array(_) => "[]",
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    leaves.insert((path, kind));
}

#[test]
fn items_of_a_list_are_merged() {
    let value = serde_json::json!([{ "a": null, "b": null }, { "a": { "c": 1 }, "ab": [] }]);
    assert_eq!(Vec::from_iter(shape(&value)), ["[].a.c number", "[].ab []", "[].b null"]);
}
