//! A slice's events in words.

use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value;
use trycore_proto::event::{Event, Verdict, WiringStatus};

use super::parts::{self, Happening, Tone};
use crate::error::Result;
use crate::hub::{Hub, Person};
use crate::model::log::LoggedEvent;
use crate::model::slice::Resolution;
use crate::requests::EventQuery;

const SHOWN: usize = 200;

pub(super) fn of(hub: &Hub, person: &Person, code: &str) -> Result<Markup> {
    let mut query = EventQuery { epic: Some(code.to_owned()), ..EventQuery::default() };
    let (mut latest, mut earlier) = (Vec::new(), 0);
    loop {
        let page = hub.timeline(person, &query)?;
        latest.extend(page.events);
        earlier += latest.drain(..latest.len().saturating_sub(SHOWN)).len();
        query.after = page.next;
        if query.after.is_none() {
            break;
        }
    }
    Ok(html! {
        @if latest.is_empty() { p.quiet { "No agent has claimed it yet." } }
        (parts::log(latest.into_iter().rev().map(logged)))
        @if earlier > 0 {
            p.quiet {
                (earlier) " more are in " code { "trycore hub events --all --epic " (code) } "."
            }
        }
    })
}

fn logged(LoggedEvent { at, event_type, payload, agent_key, .. }: LoggedEvent) -> Happening {
    let by = payload["by"].as_str().map(str::to_owned).or(agent_key);
    Happening { by, ..happening(at, &event_type, &payload) }
}

pub fn happening(at: Timestamp, event_type: &str, payload: &Value) -> Happening {
    let known = Event::from_wire(event_type, payload).ok().and_then(reported);
    let (tone, what, detail) = known.unwrap_or_else(|| other(event_type, payload));
    Happening { at, tone, what, by: None, detail }
}

/// A tone, a headline and the detail.
type Told = (Tone, String, String);

fn reported(event: Event) -> Option<Told> {
    Some(match event {
        Event::GateVerdict { gate, verdict: Verdict::Pass, evidence, .. } => {
            (Tone::Good, format!("Gate {gate} passed"), evidence)
        }
        Event::GateVerdict { gate, evidence, cause, .. } => {
            let cause = cause.filter(|cause| *cause != evidence);
            (Tone::Bad, format!("Gate {gate} failed"), lines(cause.into_iter().chain([evidence])))
        }
        Event::PhaseAdvanced { to } => (Tone::Busy, format!("Phase {to}"), String::new()),
        Event::CheckpointRecorded { branch, commit_sha, summary } => {
            (Tone::Plain, format!("Checkpoint {commit_sha:.10}"), lines([summary, branch]))
        }
        Event::SliceSubmitted {} => (Tone::Good, "Submitted".into(), String::new()),
        Event::SliceArchived {} => (Tone::Good, "Archived".into(), String::new()),
        Event::SliceEscalated { cause } => (Tone::Bad, "Escalated".into(), cause),
        Event::EscalationWithdrawn { .. } => {
            (Tone::Plain, "Escalation withdrawn".into(), String::new())
        }
        Event::WiringChecklistSeeded { items } => {
            (Tone::Plain, "Wiring checklist".into(), lines(items.into_iter().map(|it| it.item_id)))
        }
        Event::WiringItemUpdated { item_id, status, evidence, .. } => {
            let tone = if status == WiringStatus::Passing { Tone::Good } else { Tone::Warn };
            (tone, format!("Wiring {item_id} is {status}"), evidence)
        }
        Event::ProgressNoted { note } => (Tone::Plain, "Progress".into(), note),
        Event::HandoffRecorded { note, resume_hint, .. } => {
            (Tone::Plain, "Handoff".into(), lines([note, resume_hint]))
        }
        Event::TreeVerified { tree, passed, summary, findings } => {
            let (tone, outcome) = match (passed, findings.is_empty()) {
                (true, true) => (Tone::Good, "passed"),
                (true, false) => (Tone::Warn, "passed with findings"),
                (false, _) => (Tone::Bad, "failed"),
            };
            (tone, format!("Tree {tree:.10} {outcome}"), lines([summary, findings.join(", ")]))
        }
        Event::SliceDelivered { branch, commit_sha } => {
            (Tone::Plain, format!("Delivered {commit_sha:.10}"), branch)
        }
        Event::PullRequestLinked { url } => (Tone::Busy, "Pull request".into(), url),
        Event::SliceLanded { branch, commit_sha, .. } => {
            (Tone::Good, format!("Landed as {commit_sha:.10}"), branch)
        }
        Event::SliceReopened { reason, .. } => (Tone::Warn, "Reopened".into(), reason),
        Event::SliceParked { reason, command, .. } => {
            (Tone::Bad, "Parked".into(), lines([reason, command]))
        }
        Event::SliceGivenBack { note } => (Tone::Plain, "Given back".into(), note),
        Event::SliceResumed { note } => (Tone::Plain, "Resumed".into(), note),
        Event::ProjectFactUpdated { .. }
        | Event::TelemetryGap { .. }
        | Event::AgentTokenUsage { .. } => return None,
    })
}

/// The hub's own acts, and transitions that only a mirror sends.
fn other(event_type: &str, payload: &Value) -> Told {
    if let Ok(Resolution { decision, note }) = serde_json::from_value(payload.clone()) {
        return (Tone::Good, format!("Escalation {decision}"), note);
    }
    if let ("slice_reopened", Some(reason)) = (event_type, payload["reason"].as_str()) {
        return (Tone::Warn, "Reopened".into(), reason.to_owned());
    }
    let what = parts::sentence(&event_type.replace('_', " ")).trim_end_matches('.').to_owned();
    let fields = payload.as_object().into_iter().flatten().filter(|(key, _)| *key != "by");
    let detail = lines(fields.map(|(key, value)| format!("{key}: {value}")));
    (if event_type.starts_with("lease_") { Tone::Warn } else { Tone::Busy }, what, detail)
}

fn lines(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
