//! What the model is told when a session starts.

use trycore_base::{loose, text};

use crate::agent::Situation;
use crate::projection::{Slice, Wiring};
use crate::settings::Mode;

const WIRING_SHOWN: usize = 8;
const SHORT_WAY: &str = "To finish a slice, commit it with its tests and run `trycore ops done \
    --summary TEXT`. That runs the checks, and notices a test that was weakened.";

pub fn lines(situation: &Situation, warnings: &[String], has_checks: bool) -> Vec<String> {
    let mode = situation.settings.mode;
    let mut lines = vec![format!("trycore, in {mode} mode.")];
    let facts = [
        ("Git branch", situation.branch.clone()),
        ("Project phase", situation.work.project.harness_phase.clone()),
        ("Context version", loose::text(&situation.work.context.version)),
    ];
    lines.extend(labelled(facts));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    match (situation.slice(), mode) {
        (Some(slice), _) => lines.extend(slice_lines(situation, slice)),
        (None, Mode::Runtime) => {
            lines.push("No slice is claimed. `trycore ops claim` takes the next one.".to_owned())
        }
        (None, _) => lines.push(
            "build-state.json has no active slice. The building-a-slice skill opens one."
                .to_owned(),
        ),
    }
    if mode == Mode::Runtime && has_checks {
        lines.push(SHORT_WAY.to_owned());
    }
    lines
}

fn labelled(
    facts: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> impl Iterator<Item = String> {
    facts.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value?)))
}

fn slice_lines(situation: &Situation, slice: &Slice) -> impl Iterator<Item = String> {
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
    let open = slice.open_gates();
    let file = situation.file.as_ref();
    let tag =
        if file.is_some_and(|file| file.auto_continue) { " (continue without asking)" } else { "" };
    labelled([
        ("Active slice", Some(slice.name())),
        ("Description", slice.description.clone()),
        ("Stories", list(&slice.hus)),
        ("Change", slice.openspec_change.clone()),
        ("Phase", Some(slice.phase_name().to_owned())),
        ("Open gates", Some(if open.is_empty() { "none".to_owned() } else { open.join(", ") })),
        ("Failing wiring", failing(&slice.wiring_failing)),
        ("Unfinished sub-slices", list(&slice.sub_slices_pending)),
        ("Last note", file.and_then(|file| file.last_note.clone())),
        ("Resume hint", slice.resume_hint.as_ref().map(|hint| format!("{hint}{tag}"))),
        ("Answer to the escalation", slice.resolution.clone()),
        ("Reopened", slice.reopened.as_ref().map(|reopened| text::line(&reopened.reason, 300))),
        ("Branch drift", drift(situation, slice)),
        ("Next", Some("run `trycore ops next-step`.".to_owned())),
    ])
}

fn failing(wiring: &[Wiring]) -> Option<String> {
    let shown: Vec<_> = wiring.iter().take(WIRING_SHOWN).map(ToString::to_string).collect();
    let more = match wiring.len() - shown.len() {
        0 => String::new(),
        left => format!(" and {left} more"),
    };
    let (count, shown) = (wiring.len(), shown.join(", "));
    (count > 0).then(|| format!("{count}: {shown}{more}. The slice is not done while any fails."))
}

fn drift(situation: &Situation, slice: &Slice) -> Option<String> {
    // Some hubs name the branch to start from, such as `develop`, and none to work on.
    let own = slice.branch.as_ref().filter(|branch| branch.contains('/'))?;
    let current = situation.branch.as_ref()?;
    let paused =
        if situation.is_paused() { " The slice is paused while you work there." } else { "" };
    (current != own)
        .then(|| format!("the slice's branch is {own}, and you are on {current}.{paused}"))
}
