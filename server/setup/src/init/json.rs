//! Edits of JSON files that keep their author's layout.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};
use trycore_base::error::Result;
use trycore_base::files::{self, Object};

use super::hooks::HookedCli;

const BOM: &str = "\u{feff}";

/// A JSON object as it was saved. A missing or blank file is an empty one.
pub struct Document {
    tree: CstRootNode,
    has_bom: bool,
    pub value: Value,
}

impl Document {
    pub fn parse(path: &Path, bytes: Option<&[u8]>) -> Result<Document> {
        let bytes = bytes.unwrap_or_default();
        let text = files::decode(path, bytes)?;
        let text = if text.trim().is_empty() { "{}\n" } else { &text };
        // Gemini takes comments. Claude Code silently ignores a whole file that has one.
        if !path.ends_with(HookedCli::Gemini.settings_file()) {
            files::parse_json::<Object>(path, text)?;
        }
        let tree = CstRootNode::parse(text, &ParseOptions::default())
            .map_err(|error| files::unparsable(path, error))?;
        let value = tree.to_serde_value().filter(Value::is_object);
        let value = value.ok_or_else(|| files::unparsable(path, "it is not a JSON object"))?;
        Ok(Document { tree, has_bom: bytes.starts_with(BOM.as_bytes()), value })
    }

    /// The file that holds `wanted`, with whatever is unchanged left as it was written.
    pub fn saved_as(self, wanted: &Value) -> Vec<u8> {
        if let Some(root) = self.tree.value() {
            patch(&root, wanted);
        }
        // A key that is written twice can defeat the patch.
        let text = match self.tree.to_serde_value() {
            Some(patched) if patched == *wanted => self.tree.to_string(),
            _ => files::pretty(wanted),
        };
        [if self.has_bom { BOM } else { "" }, &text].concat().into_bytes()
    }
}

/// Makes `node` equal to `wanted`. False if it is of another kind, and must be replaced.
fn patch(node: &CstNode, wanted: &Value) -> bool {
    match (node.as_object(), node.as_array(), wanted) {
        (Some(object), _, Value::Object(wanted)) => patch_object(&object, wanted),
        (_, Some(array), Value::Array(wanted)) => patch_array(&array, wanted),
        _ => return node.to_serde_value().as_ref() == Some(wanted),
    }
    true
}

fn patch_object(object: &CstObject, wanted: &Object) {
    for property in object.properties() {
        match property.decoded_name().and_then(|name| wanted.get(&name)) {
            Some(value) if property.value().is_some_and(|node| patch(&node, value)) => {}
            Some(value) => property.set_value(input(value)),
            None => property.remove(),
        }
    }
    for (name, value) in wanted.iter().filter(|(name, _)| object.get(name).is_none()) {
        object.append(name, input(value));
    }
}

fn patch_array(array: &CstArray, wanted: &[Value]) {
    let mut placed = 0;
    for element in array.elements() {
        let value = element.to_serde_value();
        let Some(skipped) = wanted[placed..].iter().position(|w| Some(w) == value.as_ref()) else {
            element.remove();
            continue;
        };
        for (index, value) in wanted.iter().enumerate().skip(placed).take(skipped) {
            close_up_after(&array.insert(index, input(value)));
        }
        placed += skipped + 1;
    }
    for value in &wanted[placed..] {
        array.append(input(value));
    }
}

/// In the middle of a one-line list, jsonc-parser adds a space before the one that was there.
fn close_up_after(inserted: &CstNode) {
    if let Some(comma) = inserted.trailing_comma()
        && let Some(second_space) = comma.next_siblings().take_while(CstNode::is_whitespace).nth(1)
    {
        second_space.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}

/// A value is not of the kind that its reader documents.
#[derive(Debug, thiserror::Error)]
#[error("\"{key}\" must be {expected}")]
pub struct Misshapen {
    key: String,
    expected: &'static str,
}

/// The object under `key` of an object, created if it is missing or null.
pub fn object_at<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Value, Misshapen> {
    let child = Some(filled(&mut parent[key], json!({}))).filter(|child| child.is_object());
    child.ok_or_else(|| Misshapen { key: key.to_owned(), expected: "an object" })
}

/// As [`object_at`], for a list.
pub fn list_at<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Vec<Value>, Misshapen> {
    let child = filled(&mut parent[key], json!([])).as_array_mut();
    child.ok_or_else(|| Misshapen { key: key.to_owned(), expected: "a list" })
}

fn filled(slot: &mut Value, empty: Value) -> &mut Value {
    if slot.is_null() {
        *slot = empty;
    }
    slot
}

/// Takes the change from `before` to `written` out of `now`, and keeps every later change.
/// None stands for a key that is absent.
pub fn revert(
    before: Option<&Value>,
    written: Option<&Value>,
    now: Option<&Value>,
) -> Option<Value> {
    if now == written {
        return before.cloned();
    }
    match (written, now) {
        _ if before == written => now.cloned(),
        (Some(Value::Object(_)) | None, Some(Value::Object(fields))) => {
            let old_keys = before.and_then(Value::as_object).into_iter().flat_map(Object::keys);
            let reverted = fields.keys().chain(old_keys).filter_map(|key| {
                let [before, written] = [before, written].map(|value| value?.get(key));
                Some((key.clone(), revert(before, written, fields.get(key))?))
            });
            Some(Value::Object(reverted.collect()))
        }
        (Some(Value::Array(_)) | None, Some(Value::Array(now))) => {
            let [before, written] =
                [before, written].map(|v| v.map_or(&[][..], trycore_base::loose::items));
            let restored = before.iter().filter(|v| !written.contains(v) && !now.contains(v));
            let kept = now.iter().filter(|v| before.contains(v) || !written.contains(v));
            Some(restored.chain(kept).cloned().collect())
        }
        _ => now.cloned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(text: &str, wanted: Value) -> String {
        let document = Document::parse(Path::new("a.json"), Some(text.as_bytes())).unwrap();
        String::from_utf8(document.saved_as(&wanted)).unwrap()
    }

    #[test]
    fn an_edit_keeps_the_mark_indentation_line_ends_and_inline_lists() {
        let text = "\u{feff}{\r\n\t\"a\": [1, 3],\r\n\t\"b\": 1.50\r\n}";
        assert_eq!(
            saved(text, json!({"a": [1, 2, 3], "b": 1.5, "c": true})),
            "\u{feff}{\r\n\t\"a\": [1, 2, 3],\r\n\t\"b\": 1.50,\r\n\t\"c\": true\r\n}"
        );
    }

    #[test]
    fn reverting_keeps_what_was_changed_afterwards() {
        let before = json!({"list": ["old", "gone"], "mode": "a", "dropped": 1});
        let written = json!({"list": ["old", "ours"], "mode": "b", "new": {"ours": 1}});
        let now = json!({"list": ["old", "ours", "x"], "mode": "c", "new": {"ours": 1, "y": 2}});
        assert_eq!(
            revert(Some(&before), Some(&written), Some(&now)).unwrap(),
            json!({"list": ["gone", "old", "x"], "mode": "c", "new": {"y": 2}, "dropped": 1})
        );
    }
}
