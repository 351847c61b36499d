//! Reading JSON whose writers disagree on its shape: hubs of several ages, and agents' own edits.

use serde_json::Value;

/// The first value that is not null, among those at the given JSON pointers.
pub fn first<'a>(value: &'a Value, pointers: &[&str]) -> &'a Value {
    let found = pointers.iter().filter_map(|pointer| value.pointer(pointer));
    found.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// A string that is not blank, or a number as text.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn first_text(value: &Value, pointers: &[&str]) -> Option<String> {
    pointers.iter().find_map(|pointer| text(value.pointer(pointer)?))
}

/// The elements of an array; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
