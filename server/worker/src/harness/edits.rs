//! Changing `build-state.json`, which agents also edit by hand and without a lock.

use std::path::Path;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind, Object};
use trycore_base::layout::{self, Layout};
use trycore_base::{clock, loose};
use trycore_proto::event::Event;

use crate::link::dialect;

const ATTEMPTS: usize = 20;

/// Applies `change` to the state; none if there is no file. Should the file change meanwhile,
/// `change` is applied again to the new content.
pub async fn edit<T: Send + 'static>(
    layout: &Layout,
    change: impl Fn(&mut Object) -> T + Send + 'static,
) -> Result<Option<T>> {
    let path = layout.own(layout::BUILD_STATE);
    tokio::task::spawn_blocking(move || edit_file(&path, change)).await.map_err(Error::new)?
}

/// As [`edit`], for the active slice; none if there is none.
pub async fn edit_slice<T: Send + 'static>(
    layout: &Layout,
    change: impl Fn(&mut Object) -> T + Send + 'static,
) -> Result<Option<T>> {
    let in_slice = move |state: &mut Object| active_slice(state).map(&change);
    Ok(edit(layout, in_slice).await?.flatten())
}

fn edit_file<T>(path: &Path, change: impl Fn(&mut Object) -> T) -> Result<Option<T>> {
    static OUR_TURN: Mutex<()> = Mutex::new(());
    let _turn = OUR_TURN.lock();
    for _ in 0..ATTEMPTS {
        let Some(before) = files::read(path)? else { return Ok(None) };
        let text = files::decode(path, &before)?;
        let parsed: Object = match files::parse_json(path, &text) {
            Ok(parsed) => parsed,
            Err(error) if is_settled(path, &before) => return Err(error),
            Err(_) => continue,
        };
        let mut state = parsed.clone();
        let result = change(&mut state);
        let unchanged = || files::read(path).is_ok_and(|now| now.as_ref() == Some(&before));
        if state == parsed
            || files::write_if(path, render(state, &text).as_bytes(), Kind::Document, unchanged)?
        {
            return Ok(Some(result));
        }
    }
    Err(Error::new(format!("{} keeps changing", path.display())).hint("Try again."))
}

/// An editor that writes in place leaves the file half written for a moment.
fn is_settled(path: &Path, seen: &[u8]) -> bool {
    std::thread::sleep(std::time::Duration::from_millis(20));
    files::read(path).is_ok_and(|now| now.as_deref() == Some(seen))
}

/// Two-space JSON, with the line ends that the file had.
fn render(state: Object, old: &str) -> String {
    let text = format!("{:#}{}", Value::Object(state), if old.ends_with('\n') { "\n" } else { "" });
    if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}

fn active_slice(state: &mut Object) -> Option<&mut Object> {
    state.get_mut("active_slice")?.as_object_mut()
}

fn continuity(slice: &mut Object, changes: Value) {
    let held = slice.entry("session_continuity").or_insert(Value::Null);
    let mut merged = held.as_object().cloned().unwrap_or_default();
    merged.extend(changes.as_object().cloned().unwrap_or_default());
    *held = Value::Object(merged);
}

/// The entries of a list. A lone value in its place counts as one, so that a write keeps it.
fn list(slice: &Object, key: &str) -> Vec<Value> {
    match slice.get(key) {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(entries)) => entries.clone(),
        Some(lone) => vec![lone.clone()],
    }
}

fn log(slice: &mut Object, by: &str, note: &str, now: Timestamp) {
    let mut entries = list(slice, "progress_log");
    entries.push(json!({ "at": clock::to_seconds(now), "by": by, "note": note }));
    slice.insert("progress_log".to_owned(), entries.into());
}

/// Whether the log already ends with this event's note.
pub fn is_last_note(slice: &Object, event: &Event) -> bool {
    let last = list(slice, "progress_log").pop().unwrap_or_default();
    matches!(event, Event::ProgressNoted { note } if last["note"] == **note)
}

/// Writes an act of wiring, progress or checkpoint into the slice. Agents write the others by hand.
pub fn record(slice: &mut Object, event: &Event, now: Timestamp) {
    match event {
        Event::ProgressNoted { note } => log(slice, "trycore", note, now),
        Event::CheckpointRecorded { branch, commit_sha, summary } => {
            let mut changes = json!({ "last_session": format!("{branch}@{commit_sha}"), "stopped_at": clock::to_seconds(now) });
            if !summary.is_empty() {
                changes["resume_hint"] = json!(summary);
            }
            continuity(slice, changes);
        }
        Event::WiringChecklistSeeded { items } => {
            let items = items.iter().map(|it| new_item(&it.item_id, &it.kind, &it.reference));
            slice.insert("wiring_checklist".to_owned(), items.collect());
        }
        Event::WiringItemUpdated { item_id, status, kind, reference, evidence } => {
            let mut items = list(slice, "wiring_checklist");
            let known = dialect::wiring(&items).position(|(id, _)| id == *item_id);
            let at = known.unwrap_or_else(|| {
                items.push(Value::Null);
                items.len() - 1
            });
            if !items[at].is_object() {
                items[at] = new_item(item_id, kind, reference);
            }
            items[at]["status"] = json!(status);
            let given = [("kind", kind), ("ref", reference), ("evidence", evidence)];
            for (key, value) in given.into_iter().filter(|(_, value)| !value.is_empty()) {
                items[at][key] = json!(value);
            }
            slice.insert("wiring_checklist".to_owned(), items.into());
        }
        _ => {}
    }
}

/// An item with every key that the file's schema asks for.
fn new_item(id: &str, kind: &str, reference: &str) -> Value {
    let kind = if kind.is_empty() { "integration_point" } else { kind };
    let reference = if reference.is_empty() { id } else { reference };
    json!({ "id": id, "kind": kind, "ref": reference, "status": "failing", "evidence": "" })
}

/// Writes the context monitor's handoff.
pub fn record_handoff(slice: &mut Object, handoff: &Event, auto_continue: bool, now: Timestamp) {
    if let Event::HandoffRecorded { note, resume_hint, stopped_at } = handoff {
        let changes = json!({
            "stopped_at": stopped_at,
            "resume_hint": resume_hint,
            "critical_recorded": true,
            "auto_continue": auto_continue,
        });
        continuity(slice, changes);
        log(slice, "context-monitor", note, now);
    }
}

/// What the start of a session puts right.
pub fn start_session(
    state: &mut Object,
    session_id: &str,
    branch: Option<&str>,
    has_package_json: bool,
) {
    const WHOLE: [&str; 5] = ["version", "harness_phase", "active_slice", "history", "releases"];
    if WHOLE.iter().all(|key| state.contains_key(*key)) {
        state.insert(
            "harness_phase".to_owned(),
            json!(if has_package_json { "active" } else { "authoring" }),
        );
    }
    let Some(slice) = active_slice(state) else { return };
    for item in
        slice.get_mut("wiring_checklist").and_then(Value::as_array_mut).into_iter().flatten()
    {
        if item["status"] == "passing" && loose::text(&item["evidence"]).is_none() {
            item["status"] = json!("failing");
        }
    }
    match (branch, slice.get("branch").and_then(Value::as_str)) {
        (Some(current), Some(own)) if current == own => drop(slice.shift_remove("branch_drift")),
        (Some(current), Some(_)) => drop(slice.insert("branch_drift".to_owned(), json!(current))),
        _ => {}
    }
    if slice.get("session_continuity").is_none_or(|held| held["last_session"] != session_id) {
        continuity(slice, json!({ "last_session": session_id, "critical_recorded": false }));
    }
}
