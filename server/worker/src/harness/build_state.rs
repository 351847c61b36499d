//! Reading `build-state.json`, which decides in legacy and dual mode.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use trycore_base::error::Result;
use trycore_base::files::{self, Object};
use trycore_base::loose::{items, text};
use trycore_proto::slice::Phase;

use crate::link::dialect;
use crate::projection::{Nudge, Projection};

/// The harness asks for a release once this many epics wait for one.
const RELEASE_THRESHOLD: usize = 2;

#[derive(Clone, Debug)]
pub struct BuildState {
    /// The file, in the terms of a hub's account.
    pub projection: Arc<Projection>,
    pub last_note: Option<String>,
    pub auto_continue: bool,
    /// The epic of the latest slice in the history.
    pub last_archived: Option<String>,
}

impl BuildState {
    pub fn parse(path: &Path, content: &str) -> Result<BuildState> {
        let state = Value::Object(files::parse_json::<Object>(path, content)?);
        let slice = &state["active_slice"];
        let last_note = items(&slice["progress_log"]).last().and_then(|entry| {
            let note = text(&entry["note"])?;
            Some(text(&entry["by"]).map_or(note.clone(), |by| format!("{note} ({by})")))
        });
        Ok(BuildState {
            projection: Arc::new(Projection {
                project: dialect::project(&state, &state),
                active_slice: dialect::slice(slice),
                nudges: nudges(&state),
                ..Projection::default()
            }),
            last_note,
            auto_continue: slice["session_continuity"]["auto_continue"] == true,
            last_archived: items(&state["history"]).last().and_then(|slice| text(&slice["epica"])),
        })
    }
}

fn nudges(state: &Value) -> Vec<Nudge> {
    let history = items(&state["history"]);
    let unreflected =
        history.iter().filter(|slice| slice.is_object() && slice["reflected"] != true);
    let released = items(&state["releases"]).iter().flat_map(|release| items(&release["epicas"]));
    let released: BTreeSet<String> = released.filter_map(text).collect();
    let archived: BTreeSet<String> =
        history.iter().filter_map(|slice| text(&slice["epica"])).collect();
    let waiting: Vec<String> = archived.difference(&released).cloned().collect();
    let release =
        Some(waiting).filter(|epics| epics.len() >= RELEASE_THRESHOLD).and_then(Nudge::release);
    Nudge::reflect(unreflected.count()).into_iter().chain(release).collect()
}

/// Where the hub's slice differs from the file's. A gate that either leaves null is no difference.
pub fn discrepancies(file: &Projection, hub: &Projection) -> Vec<String> {
    let (local, remote) = match (&file.active_slice, &hub.active_slice) {
        (None, None) => return Vec::new(),
        (Some(local), None) => {
            return vec![format!("{} is active in the file only", local.epic_code)];
        }
        // An archive is not mirrored, so the hub keeps a finished slice in its last phase.
        (None, Some(remote)) if remote.phase() >= Phase::Pr => return Vec::new(),
        (None, Some(remote)) => {
            return vec![format!("{} is active at the hub only", remote.epic_code)];
        }
        (Some(local), Some(remote)) => (local, remote),
    };
    let differing = |what: &str, here: &str, there: &str| {
        (here != there).then(|| format!("{what} is {here} in the file and {there} at the hub"))
    };
    if let Some(epic) = differing("the epic", &local.epic_code, &remote.epic_code) {
        return vec![epic];
    }
    let word = |passed: bool| if passed { "passed" } else { "open" };
    let gates = local.gates.iter().filter_map(|(gate, state)| {
        differing(&format!("gate {gate}"), word((*state)?), word((*remote.gates.get(gate)?)?))
    });
    differing("the phase", local.phase_name(), remote.phase_name())
        .into_iter()
        .chain(gates)
        .collect()
}
