//! The limits on what an event may carry.

use trycore_proto::event::{Event, MAX_REASON_CHARS, MAX_SUMMARY_CHARS, MAX_TEXT_CHARS};

use super::limits;
use crate::error::{Result, require};

/// Refuses an event whose text is over the protocol's limits, whatever the slice's state.
pub(crate) fn check_sizes(event: &Event) -> Result<()> {
    let fit = |texts: &[(&str, &str)]| {
        texts.iter().try_for_each(|(what, text)| limits::text(what, text, MAX_TEXT_CHARS))
    };
    let item = |id: &str, kind: &str, reference: &str| {
        limits::line("item_id", id)?;
        limits::text("kind", kind, limits::LINE_CHARS)?;
        fit(&[("ref", reference)])
    };
    match event {
        Event::GateVerdict { evidence, cause, details_ref, .. } => fit(&[
            ("evidence", evidence),
            ("cause", cause.as_deref().unwrap_or_default()),
            ("details_ref", details_ref.as_deref().unwrap_or_default()),
        ]),
        Event::CheckpointRecorded { branch, commit_sha, summary } => {
            limits::text("summary", summary, MAX_SUMMARY_CHARS)?;
            fit(&[("branch", branch), ("commit_sha", commit_sha)])
        }
        Event::SliceEscalated { cause } => fit(&[("cause", cause)]),
        Event::EscalationWithdrawn { run } => fit(&[("run", run)]),
        Event::WiringChecklistSeeded { items } => {
            limits::list("wiring items", items.len())?;
            items.iter().try_for_each(|it| item(&it.item_id, &it.kind, &it.reference))
        }
        Event::WiringItemUpdated { item_id, kind, reference, evidence, .. } => {
            item(item_id, kind, reference)?;
            fit(&[("evidence", evidence)])
        }
        Event::ProgressNoted { note }
        | Event::SliceGivenBack { note }
        | Event::SliceResumed { note } => fit(&[("note", note)]),
        Event::HandoffRecorded { note, resume_hint, stopped_at } => {
            fit(&[("note", note), ("resume_hint", resume_hint), ("stopped_at", stopped_at)])
        }
        Event::TelemetryGap { dropped, reason, .. } => {
            require!(*dropped >= 1, "a gap drops at least one event");
            fit(&[("reason", reason)])
        }
        Event::AgentTokenUsage { epic, .. } => {
            limits::line("the epic", epic)?;
            limits::text("the payload", &event.payload().to_string(), limits::DESCRIPTION_CHARS)
        }
        Event::TreeVerified { tree, summary, findings, .. } => {
            limits::list("findings", findings.len())?;
            findings.iter().try_for_each(|kind| limits::line("a finding", kind))?;
            fit(&[("tree", tree), ("summary", summary)])
        }
        Event::SliceDelivered { branch, commit_sha }
        | Event::SliceLanded { branch, commit_sha, .. } => {
            check_branch(branch)?;
            check_commit(commit_sha)
        }
        Event::PullRequestLinked { url } => fit(&[("url", url)]),
        Event::SliceReopened { reason, .. } => limits::text("reason", reason, MAX_REASON_CHARS),
        Event::SliceParked { kind, reason, command } => {
            limits::name("the kind", kind)?;
            limits::text("reason", reason, MAX_REASON_CHARS)?;
            fit(&[("command", command)])
        }
        Event::SliceSubmitted {}
        | Event::SliceArchived {}
        | Event::PhaseAdvanced { .. }
        | Event::ProjectFactUpdated { .. } => Ok(()),
    }
}

// Other clones hand these two to git, which must not take them for options or revisions.

fn check_branch(name: &str) -> Result<()> {
    limits::line("the branch", name)?;
    let is_plain = !name.starts_with('-') && !name.contains([' ', ':', '~', '^']);
    require!(is_plain, "{name:?} is not the name of a branch");
    Ok(())
}

pub(crate) fn check_commit(id: &str) -> Result<()> {
    let is_hash = (4..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_hexdigit());
    require!(is_hash, "a commit is named by its hash");
    Ok(())
}
