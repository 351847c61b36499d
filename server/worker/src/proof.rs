//! What has been measured of a worktree's slice. It is kept in the clone, since not every hub is told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::files::{self, Kind};
use trycore_base::layout::Layout;
use trycore_delivery::Settings;
use trycore_delivery::settings::CONFIG_FILE;
use trycore_proto::backlog::Proof;
use trycore_proto::slice::Gate;

use crate::projection::Slice;

const FOLDER: &str = "proofs/v1";

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dossier {
    slice_id: String,
    epic: String,
    /// Reopening a slice voids what was measured before.
    reopenings: u32,
    /// The latest tree, and whether it passed.
    pub latest: Option<(String, bool)>,
    /// A hub lists only the items that are failing, so all passing would look like none.
    pub has_checklist: bool,
}

impl Dossier {
    fn path(layout: &Layout) -> PathBuf {
        layout.worktree.state_dir().join(FOLDER).join(format!("{}.json", layout.agent_id()))
    }

    pub fn load(layout: &Layout, slice: &Slice) -> Dossier {
        let reopenings = slice.reopened.as_ref().map_or(0, |reopened| reopened.times);
        let stored = files::read_json::<Dossier>(&Dossier::path(layout)).ok().flatten();
        let stored = stored.filter(|stored| stored.slice_id == slice.slice_id).unwrap_or_default();
        let latest = stored.latest.filter(|_| stored.reopenings == reopenings);
        let (slice_id, epic) = (slice.slice_id.clone(), slice.epic_code.clone());
        Dossier { slice_id, epic, reopenings, latest, ..stored }
    }

    /// The epic that was last measured in this worktree.
    pub fn last_epic(layout: &Layout) -> Option<String> {
        Some(files::read_json::<Dossier>(&Dossier::path(layout)).ok()??.epic)
    }

    pub fn save(&self, layout: &Layout) -> Result<()> {
        let path = Dossier::path(layout);
        let kind = if path.exists() { Kind::Cache } else { Kind::Document };
        files::write(&path, files::pretty(self), kind)
    }
}

pub(crate) fn of(layout: &Layout, slice: &Slice) -> Option<Proof> {
    match Dossier::load(layout, slice).latest {
        Some((_, true)) => Some(Proof::Measured),
        Some((_, false)) => Some(Proof::Failed),
        None => [Gate::Tdd, Gate::Dod]
            .into_iter()
            .any(|gate| slice.has_passed(gate))
            .then_some(Proof::Claimed),
    }
}

/// Whether the files on disk declare a check. This is for advice, and starts no git.
pub(crate) fn has_checks(layout: &Layout) -> bool {
    settings_on_disk(layout)
        .any(|text| Settings::parse(&text).is_ok_and(|settings| !settings.checks().is_empty()))
}

/// Whether the files on disk have gates measured, or cannot be read and may have.
pub(crate) fn may_be_required(layout: &Layout) -> bool {
    settings_on_disk(layout).any(|text| match Settings::parse(&text) {
        Ok(settings) => settings.verify.required && !settings.checks().is_empty(),
        Err(_) => text.lines().any(|line| line.trim() == "[verify]"),
    })
}

fn settings_on_disk(layout: &Layout) -> impl Iterator<Item = String> {
    layout
        .inherited(CONFIG_FILE)
        .into_iter()
        .filter_map(|path| files::read_optional_text(&path).ok()?)
}
