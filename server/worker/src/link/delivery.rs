//! The requests that carry outbox rows, and what their replies say of each row.

use reqwest::Method;
use serde_json::{Value, json};
use trycore_base::{loose, text};
use trycore_proto::event::Event;

use super::{Fault, Link, encode};
use crate::outbox::{Channel, Direct, Row, Setback, State};

impl Link {
    /// Sends rows of one channel in one request. Returns the new state of each, in order.
    pub async fn send_batch(&self, rows: &[Row]) -> Result<Vec<State>, Fault> {
        let transitions: Vec<Value> = rows.iter().filter_map(transition).collect();
        let ack = if transitions.is_empty() {
            let events: Vec<_> = rows.iter().map(|row| &row.envelope).collect();
            self.post("/events", json!({ "events": events })).await?
        } else {
            let unknown = || Setback::transient("the hub has not told us the project's id");
            let path = self.project_path().ok_or_else(unknown)? + "/mirror/transitions";
            self.post(&path, json!({ "transitions": transitions })).await?
        };
        let states = rows.iter().enumerate().map(|(at, row)| {
            acknowledged(&ack, row.id()).unwrap_or_else(|| by_position(&ack, at, rows.len()))
        });
        let redact = |state| match state {
            State::Rejected { reason } => {
                State::Rejected { reason: self.credentials.token.redact(&reason) }
            }
            other => other,
        };
        Ok(states.map(redact).collect())
    }

    pub async fn send_direct(
        &self,
        row: &Row,
        direct: &Direct,
        graph_version: Option<i64>,
    ) -> Result<Value, Fault> {
        let mut body = with_id(row);
        if let Some(version) = graph_version.filter(|_| direct.stamp_graph_version) {
            body["graph_version"] = version.into();
        }
        self.ask(direct.method.parse().unwrap_or(Method::POST), &direct.path, Some(body)).await
    }
}

/// The path and body of the route that a verdict, a checkpoint or a submit has to itself.
pub fn own_route(row: &Row) -> Option<(String, Value)> {
    let slice_id = row.envelope.slice_id.as_deref()?;
    let mut body = with_id(row);
    let path = match row.event()? {
        Event::GateVerdict { .. } => format!("/slices/{}/verdicts", encode(slice_id)),
        Event::SliceSubmitted {} => format!("/slices/{}/submit", encode(slice_id)),
        Event::CheckpointRecorded { .. } => {
            body["slice_id"] = slice_id.into();
            "/checkpoints".to_owned()
        }
        _ => return None,
    };
    Some((path, body))
}

fn with_id(row: &Row) -> Value {
    let mut body = row.envelope.payload.as_object().cloned().unwrap_or_default();
    body.insert("client_event_id".to_owned(), row.id().into());
    Value::Object(body)
}

fn transition(row: &Row) -> Option<Value> {
    let Channel::Mirror { epic_code } = &row.channel else { return None };
    Some(json!({
        "client_event_id": row.id(),
        "epic_code": epic_code,
        "event_type": row.envelope.event_type,
        "payload": row.envelope.payload,
    }))
}

/// What the ack says of `id` by name.
fn acknowledged(ack: &Value, id: &str) -> Option<State> {
    let entry_in = |list: &str| {
        loose::items(&ack[list]).iter().find(|entry| *entry == id || entry["client_event_id"] == id)
    };
    let taken = entry_in("accepted").or_else(|| entry_in("duplicates"));
    (taken.map(|_| State::Delivered))
        .or_else(|| entry_in("rejected").map(rejection))
        .or_else(|| entry_in("results").map(result))
}

/// A mirror's results carry no ids, so they count only if there is one for each row.
fn by_position(ack: &Value, at: usize, sent: usize) -> State {
    let results = Some(loose::items(&ack["results"])).filter(|results| results.len() == sent);
    let unnamed =
        results.and_then(|all| all.get(at)).filter(|one| one["client_event_id"].is_null());
    unnamed.map_or(State::Pending, result)
}

fn result(entry: &Value) -> State {
    match entry["status"].as_str().map(str::to_lowercase).as_deref() {
        Some("rejected") => rejection(entry),
        Some("error" | "failed" | "pending") | None => State::Pending,
        Some(_) => State::Delivered,
    }
}

fn rejection(entry: &Value) -> State {
    let reason = loose::text(&entry["reason"]).unwrap_or_else(|| "no reason given".to_owned());
    State::Rejected { reason: text::excerpt(&reason) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ack_that_leaves_an_id_out_leaves_its_row_pending() {
        let ack = json!({"accepted": ["a"], "results": [{"client_event_id": "b", "status": "duplicate"}]});
        assert_eq!(acknowledged(&ack, "a"), Some(State::Delivered));
        assert_eq!(acknowledged(&ack, "b"), Some(State::Delivered));
        assert_eq!(acknowledged(&ack, "c"), None);
        assert_eq!(by_position(&ack, 0, 1), State::Pending);
    }
}
