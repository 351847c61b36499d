//! From JSON to the protocol's types, for agents that are loose about its schema.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::Fault;

/// An object with the first member must have the second, which nothing here depends on. The third
/// stands in for it, as JSON.
const REQUIRED: [(&str, &str, &str); 12] = [
    ("cost", "size", "0"),
    ("cost", "used", "0"),
    ("currentValue", "type", r#""select""#),
    ("group", "name", BLANK),
    ("id", "name", BLANK),
    ("inputTokens", "totalTokens", "0"),
    ("optionId", "name", BLANK),
    ("sessionUpdate", "title", BLANK),
    ("toolCall", "sessionId", BLANK),
    ("update", "sessionId", BLANK),
    ("value", "name", BLANK),
    ("version", "name", BLANK),
];
const BLANK: &str = r#""""#;

/// A missing label must not cost an agent its turn, or a budget its figure.
pub fn read<T: DeserializeOwned>(what: &str, message: &Value) -> Result<T, Fault> {
    let mut message = if message.is_null() { json!({}) } else { message.clone() };
    complete(&mut message);
    serde_json::from_value(message)
        .map_err(|error| Fault::protocol(format!("its {what} is not valid ACP: {error}")))
}

fn complete(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(complete),
        Value::Object(members) => {
            let inner = members.iter_mut().filter(|(name, _)| !name.starts_with("raw"));
            inner.for_each(|(_, member)| complete(member));
            for (mark, name, default) in REQUIRED {
                if members.contains_key(mark) {
                    members.entry(name).or_insert(default.parse().unwrap_or_default());
                }
            }
        }
        _ => {}
    }
}
