//! `hub board` and `hub events`.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_hub::model::epic::Status;
use trycore_hub::model::log::{LoggedEvent, Origin};
use trycore_hub::requests::EventQuery;
use trycore_hub::views::{Board, Card, EventPage};
use trycore_proto::backlog::WaitKind;

use super::{Admin, cell, list, time};
use crate::cli::output;

type Cell = fn(&Card) -> Option<String>;

/// A column is left out while no epic has anything for it.
const COLUMNS: [(&str, Cell); 9] = [
    ("EPIC", |card| Some(card.spec.code.clone())),
    ("STATUS", |card| Some(status(card))),
    ("PHASE", |card| Some(cell(card.phase))),
    ("GATES", |card| Some(gates(card))),
    ("HOLDER", |card| Some(holder(card))),
    ("TITLE", |card| Some(card.spec.title.clone())),
    ("PROOF", |card| card.proof.map(|proof| proof.to_string())),
    ("LANDED", |card| card.landed.as_ref().map(|commit| format!("{commit:.10}"))),
    ("WHY IT WAITS", waits),
];

pub async fn show(admin: &Admin) -> Result<()> {
    let board: Board = admin.get(&["board"]).send().await?;
    admin.report(&board, |board| {
        if board.epics.is_empty() {
            return output::print(
                "No epics. Add one with `trycore hub epic add CODE --title TITLE`.",
            );
        }
        let is_shown = |(_, of): &&(&str, Cell)| board.epics.iter().any(|card| of(card).is_some());
        let (header, cells): (Vec<_>, Vec<_>) = COLUMNS.iter().filter(is_shown).copied().unzip();
        output::table(
            &header,
            board.epics.iter().map(|card| cells.iter().map(|of| cell(of(card)))),
        );
    })
}

fn status(card: &Card) -> String {
    match card.parked {
        Some(_) => "parked".to_owned(),
        None => card.status.to_string(),
    }
}

/// Why it is not begun, or has not landed. The status already tells of a wait for a person.
fn waits(card: &Card) -> Option<String> {
    let waits = card.waits.iter().filter(|wait| wait.kind != WaitKind::Person);
    let waits: Vec<_> = waits.collect();
    (!waits.is_empty()).then(|| text::some_of(&waits))
}

/// "2/6, next tdd".
fn gates(card: &Card) -> String {
    let count = |state| card.gates.values().filter(|gate| **gate == Some(state)).count();
    let tally = format!("{}/{}", count(true), count(true) + count(false));
    match card.gates.iter().find(|(_, state)| **state == Some(false)) {
        _ if card.gates.is_empty() => cell(None::<&str>),
        Some((next, _)) if card.status != Status::Archived => format!("{tally}, next {next}"),
        _ => tally,
    }
}

fn holder(card: &Card) -> String {
    let state = match &card.lease {
        Some(_) if card.mirrored => " (mirror)",
        Some(lease) if lease.expired => " (lease expired)",
        _ => "",
    };
    cell(card.holder.as_ref()) + state
}

/// Prints one epic in full, leaving out what it does not have.
pub fn describe(card: &Card) {
    let spec = &card.spec;
    let some = |text: String| (text != cell(None::<&str>)).then_some(text);
    let with_state =
        |state| list(card.gates.iter().filter(|it| *it.1 == Some(state)).map(|it| it.0));
    let wiring = card.wiring.iter().map(|item| format!("{} {}", item.item_id, item.status));
    let fields = [
        ("status", Some(status(card))),
        ("why it waits", waits(card)),
        ("description", spec.description.clone()),
        ("priority", spec.priority.map(|priority| priority.to_string())),
        ("depends on", some(list(&spec.depends_on))),
        ("scope", some(list(&spec.files_scope))),
        ("stories", some(list(spec.stories.iter().map(|story| &story.code)))),
        ("extra gates", some(list(&spec.optional_gates))),
        ("release line", spec.release_line.clone()),
        ("docs", spec.docs_ref.clone()),
        ("source", spec.source.clone()),
        ("phase", card.phase.map(|phase| phase.to_string())),
        ("gates passed", some(with_state(true))),
        ("gates open", some(with_state(false))),
        ("wiring", some(list(wiring))),
        ("holder", some(holder(card))),
        ("lease ends", card.lease.as_ref().map(|lease| time(lease.expires_at))),
        ("branch", card.branch.clone()),
        (
            "checkpoint",
            card.checkpoint.as_ref().map(|at| format!("{} on {}", at.commit_sha, at.branch)),
        ),
        ("proof", card.proof.map(|proof| proof.to_string())),
        ("delivered", card.commit_sha.clone()),
        ("pull request", card.pull_request.clone()),
        ("landed", card.landed.clone()),
        ("reopened", card.reopened.as_ref().map(|reopened| reopened.reason.clone())),
        ("cycles spent", (card.cycles_spent > 0).then(|| card.cycles_spent.to_string())),
        ("escalation", card.escalation.as_ref().map(|escalation| escalation.cause.clone())),
        ("resolution", card.resolution.as_ref().map(|it| format!("{}: {}", it.decision, it.note))),
    ];
    output::table(
        &[&spec.code, &spec.title],
        fields.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])),
    );
}

#[derive(Debug, clap::Args)]
pub struct Events {
    /// Only this epic's
    #[arg(long, value_name = "CODE")]
    epic: Option<String>,
    /// Only those after this number
    #[arg(long, value_name = "SEQ")]
    after: Option<i64>,
    /// Include the hub's own acts: claims, handovers, resolutions
    #[arg(long)]
    all: bool,
}

impl Events {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let (mut query, mut events) =
            (EventQuery { epic: self.epic, after: self.after, limit: None }, Vec::new());
        loop {
            let page: EventPage = admin.get(&["events"]).query(&query).send().await?;
            events.extend(
                page.events.into_iter().filter(|event| self.all || event.origin != Origin::Hub),
            );
            query.after = page.next;
            if query.after.is_none() {
                break;
            }
        }
        admin.report_list("events", &events, |events| {
            output::table(
                &["SEQ", "TIME", "EPIC", "AGENT", "EVENT", "PAYLOAD"],
                events.iter().map(event_row),
            );
        })
    }
}

fn event_row(event: &LoggedEvent) -> [String; 6] {
    const PAYLOAD_CHARS: usize = 80;
    let payload = text::excerpt(&event.payload.to_string());
    let more = if payload.chars().count() > PAYLOAD_CHARS { "…" } else { "" };
    [
        event.seq.to_string(),
        time(event.at),
        cell(event.epic_code.as_ref()),
        cell(event.agent_key.as_ref()),
        event.event_type.clone(),
        format!("{payload:.PAYLOAD_CHARS$}{more}"),
    ]
}
