//! What a simulated agent reports. Like a real one, it is mostly right.

use fastrand::Rng;
use strum::VariantArray;
use trycore_proto::event::{Event, Verdict};
use trycore_proto::slice::{Gate, Phase};

use crate::projection::Slice;

/// The events of one act on `slice`.
pub fn choose(slice: &Slice, rng: &mut Rng) -> Vec<Event> {
    let text = || "text".to_owned();
    let pass = |gate| Event::GateVerdict {
        gate,
        verdict: Verdict::Pass,
        evidence: text(),
        cause: None,
        details_ref: None,
    };
    let phases = slice.phase().steps_to(Phase::Pr).map(|to| Event::PhaseAdvanced { to });
    let next_gate = Gate::VARIANTS.iter().copied().find(|gate| slice.is_open(*gate));
    match rng.u8(..18) {
        0..5 => vec![next_gate.map_or(Event::SliceSubmitted {}, pass)],
        5 => vec![pass(Gate::Dod)],
        6 => vec![Event::SliceSubmitted {}],
        7..9 => {
            vec![Event::CheckpointRecorded { branch: text(), commit_sha: text(), summary: text() }]
        }
        9..12 => phases.take(rng.usize(1..4)).collect(),
        12..15 => vec![Event::ProgressNoted { note: text() }],
        15 => {
            let (tree, passed) = (text(), rng.bool());
            vec![Event::TreeVerified { tree, passed, summary: text(), findings: Vec::new() }]
        }
        _ => {
            let commit_sha = format!("{:x}", rng.u64(..));
            let delivery = Event::SliceDelivered { branch: text(), commit_sha };
            phases.chain([delivery, Event::SliceArchived {}]).collect()
        }
    }
}

/// What a merge queue says of a commit that was delivered, perhaps long ago.
pub fn judge(commit: &str, rng: &mut Rng) -> Event {
    let (text, delivered) = ("text".to_owned(), Some(commit.to_owned()));
    if rng.bool() {
        Event::SliceLanded { branch: text, commit_sha: commit.to_owned(), delivered }
    } else {
        Event::SliceReopened { reason: text, delivered }
    }
}
