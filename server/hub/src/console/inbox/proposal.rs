//! A proposal against what it would replace, and a person's verdict.

use std::time::Duration;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;
use similar::TextDiff;

use super::{Item, Review};
use crate::console::access::Posted;
use crate::console::parts::{self, Tone};
use crate::console::{Answer, Refusal, Visit, epic};
use crate::error::Result;
use crate::hub::Hub;
use crate::model::epic::{Draft, Spec};
use crate::model::proposal::{Overwrite, Proposal, Subject};

const DIFF_TIME: Duration = Duration::from_millis(200);

/// It blocks.
pub fn item(hub: &Hub, visit: &Visit, proposal: &Proposal) -> Result<Item> {
    let outlook = hub.outlook(&visit.person, proposal)?;
    let (seen, is_stale) = (outlook.fingerprint(), outlook.outdates(proposal));
    let (title, content) = match &proposal.subject {
        Subject::Asset(file) => {
            let verb = if outlook.file.is_some() { "Change" } else { "Publish" };
            let present = outlook.file.as_deref().unwrap_or_default();
            (format!("{verb} {}", file.path), change(present, &file.content))
        }
        Subject::Epic(new) => {
            let title = format!("Add the epic “{}”", proposal.subject.summary());
            (title, revision(visit, None, &Draft { code: "new".to_owned(), ..new.clone() }))
        }
        Subject::Graph(bundle) => {
            let revisions = html! {
                @for draft in &bundle.epics {
                    @let known = outlook.epics.iter().find(|it| it.code == draft.code);
                    h3 {
                        span.code { (draft.code) } " "
                        (parts::prose(known.map(|it| &it.title).or(draft.title.as_ref()).map_or("", String::as_str)))
                        @if known.is_none() { " " (parts::badge(Tone::Good, "new")) }
                    }
                    (revision(visit, known, draft))
                }
            };
            ("Change the graph of epics".to_owned(), revisions)
        }
    };
    let controls = html! {
        (parts::text_box("reason", "If you reject it, why"))
        div.actions {
            button.primary[!is_stale] name="verdict" value="approve" {
                @if is_stale { "Approve, and undo the newer change" } @else { "Approve" }
            }
            button name="verdict" value="reject" { "Reject" }
        }
    };
    let fields = [("id", proposal.id.as_str()), ("seen", &seen)];
    Ok(Item {
        id: format!("proposal-{}-{seen}", proposal.id),
        kind: if is_stale { "Stale proposal" } else { "Proposal" },
        tone: if is_stale { Tone::Warn } else { Tone::Busy },
        source: html! { (proposal.agent_key) },
        since: Some(proposal.proposed_at),
        title,
        body: html! {
            @if is_stale {
                p.notice.warn { "This was changed after the proposal was made. Approving undoes that." }
            }
            (content)
            (visit.form("decide", &fields, controls))
        },
    })
}

fn change(before: &str, after: &str) -> Markup {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    match diff.unified_diff().to_string().as_str() {
        "" => html! { p.quiet { "It changes nothing." } },
        hunks => parts::hunks(hunks.lines()),
    }
}

/// A new epic as it would be, or what a known one would gain and lose.
fn revision(visit: &Visit, known: Option<&Spec>, draft: &Draft) -> Markup {
    match (known, known.unwrap_or(&Spec::default()).revised(draft.clone())) {
        (None, Ok(new)) => epic::spec(visit, &new),
        (Some(old), Ok(new)) => change(&outline(old), &outline(&new)),
        (_, Err(error)) => html! { p.notice.bad { "It cannot be approved: " (error) "." } },
    }
}

/// An epic with each thing that can change on a line of its own.
fn outline(spec: &Spec) -> String {
    let description = spec.description.iter().flat_map(|it| it.lines());
    let fields: [(&str, Vec<String>); 10] = [
        ("Title", vec![spec.title.clone()]),
        ("Description", description.map(str::to_owned).collect()),
        ("Story", spec.stories.iter().map(epic::story).collect()),
        ("Depends on", spec.depends_on.clone()),
        ("Scope", spec.files_scope.clone()),
        ("Gate", spec.optional_gates.iter().map(ToString::to_string).collect()),
        ("Layer", vec![format!("{:?}", spec.layer)]),
        ("Priority", spec.priority.iter().map(ToString::to_string).collect()),
        ("Release line", Vec::from_iter(spec.release_line.clone())),
        ("Documents", Vec::from_iter(spec.docs_ref.clone())),
    ];
    let lines = fields.into_iter().flat_map(|(label, values)| {
        values.into_iter().map(move |value| format!("{label}: {value}\n"))
    });
    lines.collect()
}

#[derive(Deserialize)]
pub struct Deciding {
    id: String,
    seen: Option<String>,
    verdict: Review,
    reason: String,
}

pub async fn decide(
    State(hub): State<Hub>,
    Posted(visit, Deciding { id, seen, verdict, reason }): Posted<Deciding>,
) -> Answer {
    let decide = move || {
        let may = seen.map_or(Overwrite::Basis, Overwrite::Seen);
        let decided = match verdict {
            Review::Approve => hub.approve_over(&visit.person, &id, None, &may)?,
            Review::Reject => hub.reject(&visit.person, &id, reason)?,
        };
        let (subject, status) = (decided.subject.summary(), decided.status);
        let code = decided.assigned_code.map(|it| format!(", as epic {it}")).unwrap_or_default();
        visit.done(format_args!("The proposal of “{subject:.200}” is {status}{code}."))
    };
    tokio::task::spawn_blocking(decide).await.map_err(Refusal::failed)?
}
