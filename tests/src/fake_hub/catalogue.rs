//! The shape that each request body and each event must have.

use serde_json::Value;

use super::model::{GATES, PHASES};

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text of at most this many characters.
    Upto(usize),
    OneOf(&'static [&'static str]),
    Positive,
    List,
    Object,
    Anything,
}

use Shape::{Anything, List, Object, OneOf, Positive, Text, Upto};

/// Keys with their shapes. A key that ends in `?` may be absent or null.
pub type Fields = &'static [(&'static str, Shape)];

const PROSE: Shape = Upto(2000);
const ITEM: Fields = &[("item_id", Text), ("kind", Text), ("ref", Text)];

fn payload_fields(event_type: &str) -> Option<Fields> {
    Some(match event_type {
        "gate_verdict" => &[
            ("gate", OneOf(GATES)),
            ("verdict", OneOf(&["PASS", "FAIL"])),
            ("evidence", PROSE),
            ("cause?", PROSE),
            ("details_ref?", Text),
        ],
        "checkpoint_recorded" => &[("branch", Text), ("commit_sha", Text), ("summary", Upto(1000))],
        "slice_submitted" | "slice_archived" => &[],
        "slice_escalated" => &[("cause", PROSE)],
        "wiring_checklist_seeded" => &[("items", List)],
        "wiring_item_updated" => &[
            ("item_id", Text),
            ("status", OneOf(&["passing", "failing"])),
            ("kind", Text),
            ("ref", Text),
            ("evidence", PROSE),
        ],
        "progress_noted" => &[("note", PROSE)],
        "handoff_recorded" => &[("note", Text), ("resume_hint", Text), ("stopped_at", Text)],
        "phase_advanced" => &[("to", OneOf(PHASES))],
        "project_fact_updated" => {
            &[("fact", Text), ("value", Anything), ("source", OneOf(&["AGENT"]))]
        }
        "telemetry_gap" => &[("dropped", Positive), ("window_h", Positive), ("reason", PROSE)],
        _ => return None,
    })
}

pub fn is_slice_scoped(event_type: &str) -> bool {
    !["project_fact_updated", "telemetry_gap"].contains(&event_type)
}

/// Checks one element of a `POST /events`.
pub fn check_event(event: &Value) -> Result<(), String> {
    const ENVELOPE: Fields = &[
        ("client_event_id", Upto(64)),
        ("event_type", Text),
        ("payload", Object),
        ("slice_id?", Text),
    ];
    check(event, ENVELOPE)?;
    let event_type = event["event_type"].as_str().unwrap();
    if is_slice_scoped(event_type) == event["slice_id"].is_null() {
        return Err(format!("{event_type} with slice_id {}", event["slice_id"]));
    }
    check_payload(event_type, &event["payload"])
}

pub fn check_payload(event_type: &str, payload: &Value) -> Result<(), String> {
    check(payload, payload_fields(event_type).ok_or(format!("unknown type {event_type}"))?)?;
    match event_type {
        "wiring_checklist_seeded" => match payload["items"].as_array().unwrap().as_slice() {
            [] => Err("an empty checklist".to_owned()),
            items => items.iter().try_for_each(|item| check(item, ITEM)),
        },
        "project_fact_updated" => check_fact(payload["fact"].as_str().unwrap(), &payload["value"]),
        _ => Ok(()),
    }
}

fn check_fact(fact: &str, value: &Value) -> Result<(), String> {
    let known = match fact {
        "project_kind" => fits(value, OneOf(&["greenfield", "brownfield"])),
        "harness_phase" => fits(value, OneOf(&["authoring", "building"])),
        "foundation" | "design_source_applies" => value.is_boolean(),
        _ => false,
    };
    known.then_some(()).ok_or(format!("an agent cannot set {fact} to {value}"))
}

/// Checks that `value` has these fields and no others.
pub fn check(value: &Value, fields: Fields) -> Result<(), String> {
    let object = value.as_object().ok_or("not a JSON object")?;
    let is_known = |key: &str| fields.iter().any(|(name, _)| name.trim_end_matches('?') == key);
    if let Some(key) = object.keys().find(|key| !is_known(key)) {
        return Err(format!("unknown key {key}"));
    }
    let is_wrong = |(name, shape): &&(&str, Shape)| match &value[name.trim_end_matches('?')] {
        Value::Null => !name.ends_with('?'),
        field => !fits(field, *shape),
    };
    fields.iter().find(is_wrong).map_or(Ok(()), |(name, _)| Err(format!("missing or bad {name}")))
}

fn fits(value: &Value, shape: Shape) -> bool {
    match shape {
        Text => value.is_string(),
        Upto(limit) => value.as_str().is_some_and(|text| text.chars().count() <= limit),
        OneOf(names) => value.as_str().is_some_and(|name| names.contains(&name)),
        Positive => value.as_f64().is_some_and(|number| number >= 1.0),
        List => value.is_array(),
        Object => value.is_object(),
        Anything => true,
    }
}
