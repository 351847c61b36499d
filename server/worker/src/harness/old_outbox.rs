//! The harness's outbox: a folder with one JSON file for each event, in the order of their names.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use trycore_base::error::Result;
use trycore_base::files::{self, Kind, Object};
use trycore_base::layout::{self, Layout};
use trycore_base::{clock, loose, text};
use trycore_proto::event::MAX_TEXT_CHARS;

use super::translate::translate;
use crate::link;
use crate::outbox::{Channel, Direct, Owner, Row, State};

const REJECTED: &str = "rejected";
/// The type of a row that stands for a file which is no event. Its payload holds the file's text.
const UNREADABLE: &str = "unreadable_file";

fn event_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_event = |name: &str| !name.starts_with('.') && name.to_lowercase().ends_with(".json");
    let events = entries.filter(move |entry| is_event(&entry.file_name().to_string_lossy()));
    events.map(|entry| entry.path()).filter(|path| path.is_file())
}

/// What the harness had set aside, then what it had queued.
fn folders(layout: &Layout) -> [PathBuf; 2] {
    let folder = layout.own(layout::OLD_OUTBOX);
    [folder.join(REJECTED), folder]
}

pub fn has_files(layout: &Layout) -> bool {
    folders(layout).iter().any(|folder| event_files(folder).next().is_some())
}

/// Each file that can be read, with its row, in order.
pub fn read(layout: &Layout, owner: &Owner, now: Timestamp) -> Vec<(PathBuf, Row)> {
    let mut found = Vec::new();
    for folder in folders(layout) {
        let mut paths: Vec<_> =
            event_files(&folder).filter(|path| !is_being_written(path)).collect();
        paths.sort();
        for path in paths {
            match files::read(&path) {
                Ok(Some(bytes)) => {
                    found.push((path.clone(), row_of(&path, &bytes, owner.clone(), now)))
                }
                Ok(None) => {}
                Err(error) => tracing::warn!("{error}"),
            }
        }
    }
    found
}

fn is_being_written(path: &Path) -> bool {
    let is_new = |file: &fs::Metadata| {
        file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age < Duration::from_secs(1)))
    };
    fs::metadata(path).is_ok_and(|file| file.len() == 0 && is_new(&file))
}

fn row_of(path: &Path, bytes: &[u8], owner: Owner, now: Timestamp) -> Row {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let content = encoding_rs::UTF_8.decode(bytes).0;
    // A file without an id must get the same one again if we die before removing it.
    let derived_id = text::stable_id(&format!("{name}\n{content}"));
    let file = serde_json::from_str::<Object>(&content)
        .map(Value::Object)
        .map_err(|error| error.to_string());
    let typed = file.and_then(|file| match loose::first_text(&file, &["/type", "/event_type"]) {
        Some(event_type) => Ok((event_type, file)),
        None => Err("it has no type".to_owned()),
    });
    let (event_type, file) = match typed {
        Ok(typed) => typed,
        Err(cause) => {
            let row =
                Row::raw(UNREADABLE, json!({ "file": name, "content": content }), None, owner, now);
            return row.with_id(derived_id).unsendable(&format!("{name} is not an event: {cause}"));
        }
    };

    let slice_id = loose::first_text(&file, &["/slice_id", "/payload/slice_id"]);
    let at = loose::text(&file["enqueued_at"]).and_then(|at| at.parse().ok()).unwrap_or(now);
    let payload = Value::Object(file["payload"].as_object().cloned().unwrap_or_default());
    let row = Row::raw(&event_type, payload, slice_id.as_deref(), owner, at)
        .with_id(loose::text(&file["client_event_id"]).unwrap_or(derived_id));
    let row = routed(row, &file);
    if path.parent().is_some_and(|folder| folder.ends_with(REJECTED)) {
        let reason = loose::text(&file["rejected_reason"])
            .unwrap_or_else(|| "the harness set it aside".to_owned());
        return row.rejected(text::cut(&reason, MAX_TEXT_CHARS));
    }
    row
}

/// The row on its channel and in today's terms, or rejected if it can go nowhere.
fn routed(mut row: Row, file: &Value) -> Row {
    if file["channel"] == "direct" {
        // Anything but a path would let the file choose the host that gets the token.
        let Some(path) = loose::text(&file["path"]).filter(|path| path.starts_with('/')) else {
            return row.unsendable("a direct request needs a path that starts with /");
        };
        row.channel = Channel::Direct(Direct {
            method: loose::text(&file["method"])
                .map_or("POST".to_owned(), |method| method.to_uppercase()),
            path,
            stamp_graph_version: file["stamp_graph_version"] == true,
            graph_409: file["graph_409"]
                .as_u64()
                .and_then(|count| count.try_into().ok())
                .unwrap_or(0),
            graph_409_at_version: file["graph_409_at_version"].as_i64(),
        });
        return row;
    }
    if let Some(epic_code) = loose::text(&file["epic_code"]).filter(|_| file["channel"] == "mirror")
    {
        row.channel = Channel::Mirror { epic_code };
    }
    match translate(&row.envelope.event_type.clone(), &row.envelope.payload) {
        Some((event_type, payload)) => {
            (row.envelope.event_type, row.envelope.payload) = (event_type.to_owned(), payload);
            row
        }
        None => row.unsendable("hubs have no equivalent of this type"),
    }
}

/// Writes rows as files whose names keep their order.
pub fn write(layout: &Layout, rows: &[Row]) -> Result<()> {
    let [rejected, pending] = folders(layout);
    let mut stamp = Timestamp::UNIX_EPOCH;
    for row in rows {
        stamp = row.enqueued_at.max(stamp + SignedDuration::from_micros(1));
        let name = format!("{}-{}.json", stamp.strftime("%Y%m%d%H%M%S%6f"), link::encode(row.id()));
        let mut file = json!({
            "client_event_id": row.id(),
            "type": row.envelope.event_type,
            "payload": row.envelope.payload,
            "enqueued_at": format!("{:.6}", row.enqueued_at),
        });
        let slice = row.envelope.slice_id.as_ref().map(|id| json!({ "slice_id": id }));
        let has_route = !matches!(row.channel, Channel::Events | Channel::Nowhere);
        let channel = has_route.then(|| json!(row.channel));
        let refusal = match (&row.state, &row.channel) {
            (State::Rejected { reason }, _) => Some(reason.as_str()),
            // The harness would post it as an event without a slice.
            (_, Channel::Mirror { .. }) => {
                Some("an undelivered mirror, which the harness does not queue")
            }
            _ => None,
        };
        let extras = [slice, channel, refusal.map(|reason| json!({ "rejected_reason": reason }))];
        for (key, value) in extras.iter().flatten().filter_map(Value::as_object).flatten() {
            file[key] = value.clone();
        }
        let folder = if refusal.is_some() { &rejected } else { &pending };
        match row.envelope.payload["content"]
            .as_str()
            .filter(|_| row.envelope.event_type == UNREADABLE)
        {
            Some(content) => files::write(&folder.join(name), content, Kind::Document)?,
            None => files::write(&folder.join(name), files::pretty(&file), Kind::Document)?,
        }
    }
    Ok(())
}

/// Leaves the reply to a direct request where the harness's proposal commands look for it.
pub fn write_ack(layout: &Layout, row: &Row, response: &Value, now: Timestamp) -> Result<()> {
    let ack = json!({
        "client_event_id": row.id(),
        "type": row.envelope.event_type,
        "status": "acked",
        "response": response,
        "acked_at": clock::to_seconds(now),
    });
    let name = format!("{}.json", row.id().replace(['/', '\\'], "_"));
    files::write(
        &layout.own(layout::OLD_OUTBOX).join("acks").join(name),
        files::pretty(&ack),
        Kind::Document,
    )
}
