//! The keys that a JSON Schema describes, whatever its definitions are called.

use serde_json::Value;

/// A line for each key, and another for each that a caller must give or that has a fixed value.
pub fn request_fields(document: &Value, schema: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    collect(document, schema, "", &mut lines);
    lines
}

pub fn reply_fields(document: &Value, schema: &Value) -> Vec<String> {
    let all = request_fields(document, schema).into_iter();
    all.filter(|line| !line.contains(' ')).collect()
}

fn collect(document: &Value, schema: &Value, path: &str, lines: &mut Vec<String>) {
    if let Some(pointer) = schema["$ref"].as_str() {
        return collect(document, document.pointer(&pointer[1..]).unwrap(), path, lines);
    }
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        lines.push(format!("{path}.{key}"));
        collect(document, field, &format!("{path}.{key}"), lines);
    }
    let required = list("required").filter_map(Value::as_str);
    lines.extend(required.map(|key| format!("{path}.{key} required")));
    let values = list("enum").chain(schema.get("const")).filter_map(Value::as_str);
    lines.extend(values.map(|value| format!("{path} = {value}")));
    for variant in ["oneOf", "anyOf", "allOf"].into_iter().flat_map(list) {
        collect(document, variant, path, lines);
    }
    for (key, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[key].is_object() {
            collect(document, &schema[key], &format!("{path}{step}"), lines);
        }
    }
}
