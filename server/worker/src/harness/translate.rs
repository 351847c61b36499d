//! Events under the names and in the shapes that older harnesses queued.

use serde_json::{Value, json};
use trycore_base::loose::{first, first_text, items, text};
use trycore_base::text::cut;
use trycore_proto::event::{MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, WiringItem};

use crate::link::dialect;

/// The type and payload that a hub takes today; none for a type that no hub takes.
pub fn translate<'a>(event_type: &'a str, payload: &Value) -> Option<(&'a str, Value)> {
    let field = |places: &[&str]| first_text(payload, places).unwrap_or_default();
    let prose = |places: &[&str]| cut(&field(places), MAX_TEXT_CHARS);
    Some(match event_type {
        "tool_use_recorded" | "branch_drift" | "front_integration_reported" => return None,
        "verdict_reported" => {
            let mut verdict = json!({
                "gate": field(&["/gate"]),
                "verdict": field(&["/status", "/verdict"]).to_uppercase(),
                "evidence": prose(&["/evidence"]),
            });
            for key in ["cause", "details_ref"].into_iter().filter(|key| payload[key].is_string()) {
                verdict[key] = payload[key].clone();
            }
            ("gate_verdict", verdict)
        }
        "checkpoint_created" | "checkpoint_recorded" => {
            let summary = cut(&field(&["/summary", "/note"]), MAX_SUMMARY_CHARS);
            let (branch, commit_sha) = (field(&["/branch"]), field(&["/commit_sha"]));
            (
                "checkpoint_recorded",
                json!({ "branch": branch, "commit_sha": commit_sha, "summary": summary }),
            )
        }
        "escalation_raised" => {
            let (gate, phase) = (text(&payload["gate"]), text(&payload["phase"]));
            let cause =
                escalation_cause(gate.as_deref(), phase.as_deref(), &field(&["/reason", "/cause"]));
            ("slice_escalated", json!({ "cause": cause }))
        }
        "progress_note_recorded" => ("progress_noted", json!({ "note": prose(&["/note"]) })),
        "telemetry_gap" if payload["dropped"].is_null() => {
            let types = items(&payload["dropped_types"]).iter().filter_map(text);
            let counted = payload["dropped_types"]
                .as_object()
                .into_iter()
                .flat_map(|map| map.keys().cloned());
            let reason = format!(
                "dropped from the outbox: {}",
                types.chain(counted).collect::<Vec<_>>().join(", ")
            );
            let dropped = first(payload, &["/dropped_count"]).as_u64().unwrap_or(1).max(1);
            (
                event_type,
                json!({ "dropped": dropped, "window_h": 72.0, "reason": cut(&reason, MAX_TEXT_CHARS) }),
            )
        }
        "slice_submitted" | "slice_archived" => (event_type, json!({})),
        "wiring_checklist_seeded" => (event_type, json!({ "items": wiring_items(payload) })),
        _ => (event_type, payload.clone()),
    })
}

/// An escalation has one field, so its gate and phase go inside the text, where hubs look for them.
pub fn escalation_cause(gate: Option<&str>, phase: Option<&str>, reason: &str) -> String {
    let tag = |label: &str, value: Option<&str>| {
        value.map(|value| format!("[{label}: {value}] ")).unwrap_or_default()
    };
    cut(&format!("{}{}{reason}", tag("gate", gate), tag("fase", phase)), MAX_TEXT_CHARS)
}

/// The items of a checklist, given as an array or as `{items}`; none unless one has a name.
pub fn wiring_items(checklist: &Value) -> Vec<WiringItem> {
    let all = items(first(checklist, &["/items", ""]));
    if !all.iter().any(dialect::is_named) {
        return Vec::new();
    }
    let read = |(item_id, item): (String, &Value)| WiringItem {
        item_id,
        kind: text(&item["kind"]).unwrap_or_default(),
        reference: text(&item["ref"]).unwrap_or_default(),
    };
    dialect::wiring(all).map(read).collect()
}
