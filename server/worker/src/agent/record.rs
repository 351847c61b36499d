//! What an agent remembers between daemons. It is kept in the git directory, out of `git clean`'s way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use trycore_base::layout::{self, Layout};
use trycore_base::stored::Document;
use trycore_proto::event::Event;
use trycore_proto::slice::{Gate, Phase};

use crate::context::RouteForms;
use crate::projection::{Projection, Slice};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Where the worktree was last seen.
    pub root: PathBuf,
    /// The hub's last word, with our own undelivered acts applied.
    pub projection: Arc<Projection>,
    /// The slice whose lease was lost. Only a new claim clears it.
    pub lost: Option<Slice>,
    /// Gates marked `na`, by slice. That mark does not travel, so the hub still calls them open.
    pub not_applicable: Vec<(String, Gate)>,
    pub registration: Option<Registration>,
    pub route_forms: RouteForms,
    /// In dual mode, the epic and the last phase that were mirrored.
    pub mirrored: Option<(String, Phase)>,
    /// Counts claims, so that a late reply about an earlier lease is told from one about this.
    pub claims: u64,
    pub start: Option<Start>,
}

/// Where the slice that was last claimed begins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub slice_id: String,
    pub base: String,
    /// Its own commit, if it was reopened.
    pub left_at: Option<String>,
}

/// Who the hub said that a token is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub hub: String,
    pub token_fingerprint: String,
    pub agent_key: Option<String>,
}

pub fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join("agents")
}

/// Where each agent that has a record was last seen.
pub fn roots(state_dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder(state_dir)).into_iter().flatten().flatten();
    let records = entries.filter_map(|entry| Record::read_file(&entry.path()).ok()?);
    records.map(|record| record.root).collect()
}

impl Record {
    pub fn path(layout: &Layout) -> PathBuf {
        folder(&layout.worktree.state_dir()).join(format!("{}.json", layout.agent_id()))
    }

    /// The stored record, or a new one that starts from the projection that the harness left.
    pub fn load(layout: &Layout) -> Record {
        Record::read_file(&Record::path(layout)).ok().flatten().unwrap_or_else(|| {
            let inherited = Projection::read_file(&layout.own(layout::PROJECTION)).ok().flatten();
            Record { projection: Arc::new(inherited.unwrap_or_default()), ..Record::default() }
        })
    }

    pub fn anticipate(&mut self, slice_id: Option<&str>, event: &Event) {
        if let Event::GateVerdict { gate, .. } = event {
            self.not_applicable
                .retain(|(id, marked)| (Some(id.as_str()), marked) != (slice_id, gate));
        }
        Arc::make_mut(&mut self.projection).anticipate(slice_id, event);
    }

    /// Takes the hub's account. With `leased`, a slice that is no longer ours counts as lost.
    pub fn adopt(&mut self, mut fresh: Projection, leased: bool) {
        if let Some(held) = &self.projection.active_slice {
            match &mut fresh.active_slice {
                Some(same) if same.slice_id == held.slice_id => same.inherit(held),
                None if leased => self.lost = Some(held.clone()),
                _ => {}
            }
        }
        self.projection = Arc::new(fresh);
        self.apply_marks();
    }

    pub fn set_marks(&mut self, not_applicable: Vec<(String, Gate)>) {
        self.not_applicable = not_applicable;
        self.apply_marks();
    }

    fn apply_marks(&mut self) {
        let Some(slice) = &mut Arc::make_mut(&mut self.projection).active_slice else { return };
        for (slice_id, gate) in &self.not_applicable {
            if *slice_id == slice.slice_id && slice.is_open(*gate) {
                slice.gates.insert(gate.to_string(), None);
            }
        }
    }
}
