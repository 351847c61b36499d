//! One consistent picture of an agent's state, from which every report and notice is written.

use std::sync::Arc;

use trycore_base::{http, text};

use super::Agent;
use crate::harness::{self, BuildState};
use crate::outbox::{Setback, Summary};
use crate::projection::{Projection, Slice};
use crate::settings::{Mode, Settings};

pub struct Situation {
    pub settings: Settings,
    /// What decides: the hub's account in runtime mode, the state file's otherwise.
    pub work: Arc<Projection>,
    pub hub: Arc<Projection>,
    pub file: Option<BuildState>,
    pub branch: Option<String>,
    pub lost: Option<Slice>,
    pub queue: Summary,
    /// How old the hub's data is, if that is too old.
    pub stale: Option<String>,
    pub trouble: Option<Setback>,
    /// Files that do not parse, and other faults of the set-up.
    pub problems: Vec<String>,
}

/// Something that someone should know. A newer text of the same kind replaces the older.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub kind: &'static str,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Audience {
    Agent,
    Person,
}

impl Agent {
    pub fn situation(&self, settings: Settings) -> Situation {
        let record = self.view.record();
        let mode = settings.mode;
        let mut problems = self.view.settings.problems(&settings);
        let parsed = (mode != Mode::Runtime).then(|| self.view.build_state()).flatten();
        let file =
            parsed.and_then(|parsed| (*parsed).clone().map_err(|why| problems.push(why)).ok());
        if mode != Mode::Legacy && self.lacks_own_identity() {
            problems.push(
                "This worktree has no token of its own. Pipe one into `trycore ops register`."
                    .to_owned(),
            );
        }
        let hub_url = record.registration.as_ref().map(|known| &known.hub).or(self
            .services
            .setup
            .hub
            .as_ref());
        problems.extend(
            hub_url.filter(|_| mode != Mode::Legacy).and_then(|url| http::plaintext_warning(url)),
        );
        Situation {
            work: match (mode, &file) {
                (Mode::Runtime, _) => record.projection.clone(),
                (_, Some(file)) => file.projection.clone(),
                (_, None) => Arc::default(),
            },
            hub: record.projection.clone(),
            file,
            branch: self.layout().worktree.branch(),
            lost: record.lost.clone().filter(|_| mode == Mode::Runtime),
            queue: self.outbox.summary(),
            stale: self.view.staleness(&settings, self.now()),
            trouble: self.passing.lock().trouble.clone().filter(|_| mode != Mode::Legacy),
            problems,
            settings,
        }
    }
}

impl Situation {
    pub fn slice(&self) -> Option<&Slice> {
        self.work.active_slice.as_ref()
    }

    /// Whether the checkout is on a fix or a chore beside the slice.
    pub fn is_paused(&self) -> bool {
        self.slice()
            .zip(self.branch.as_ref())
            .is_some_and(|(slice, branch)| slice.is_paused_on(branch))
    }

    /// In dual mode, where the hub differs from the state file.
    pub fn discrepancies(&self) -> Vec<String> {
        let comparable = self.settings.mode == Mode::Dual
            && self.file.is_some()
            && self.hub.fetched_at.is_some();
        if comparable { harness::discrepancies(&self.work, &self.hub) } else { Vec::new() }
    }

    /// Everything that is wrong, for a report that shows it all.
    pub fn warnings(&self) -> Vec<String> {
        let unreachable = self.trouble.as_ref().filter(|t| matches!(t, Setback::Transient { .. }));
        let offline = unreachable.map(|trouble| {
            format!(
                "The last contact with the hub failed: {}. Acts are queued until it answers.",
                trouble.cause()
            )
        });
        let alarms = self.alarms().into_iter().map(|notice| notice.text);
        alarms.chain(offline).chain(self.stale.clone()).collect()
    }

    /// What `audience` should hear, once for each change.
    pub fn notices(&self, audience: Audience) -> Vec<Notice> {
        match audience {
            Audience::Agent => self
                .alarms()
                .into_iter()
                .filter(|n| matches!(n.kind, "lease" | "refused"))
                .collect(),
            Audience::Person => self.alarms().into_iter().chain(self.nudges()).collect(),
        }
    }

    /// Faults that do not mend by themselves.
    fn alarms(&self) -> Vec<Notice> {
        let lease = self.lost.as_ref().map(|slice| {
            format!(
                "The lease on {} is lost. Commit your work, run `trycore ops checkpoint`, and then \
                 `trycore ops claim` again.",
                slice.epic_code
            )
        });
        let refused = self.queue.last_rejection.as_ref().map(|last| {
            format!(
                "{} refused; the latest is {}: {}. See `trycore outbox list`.",
                text::count(self.queue.rejected, "event"),
                last.event_type,
                last.reason
            )
        });
        let token = self.trouble.as_ref().filter(|t| matches!(t, Setback::Unauthorized { .. })).map(|t| {
            format!(
                "A new token is needed: {}. Pipe one into `trycore ops register --force`; queued \
                 events are kept.",
                t.cause()
            )
        });
        let differences =
            Some(self.discrepancies()).filter(|d| !d.is_empty() && self.queue.pending == 0);
        let differences = differences.map(|all| {
            format!("Discrepancy between build-state.json and the hub: {}.", all.join("; "))
        });
        let problems = (!self.problems.is_empty()).then(|| self.problems.join(" "));
        let all = [
            ("lease", lease),
            ("refused", refused),
            ("token", token),
            ("discrepancy", differences),
            ("setup", problems),
        ];
        all.into_iter().filter_map(|(kind, text)| Some(Notice { kind, text: text? })).collect()
    }

    /// Work that is waiting.
    fn nudges(&self) -> Vec<Notice> {
        let gates = self.slice().filter(|slice| !slice.open_gates().is_empty()).map(|slice| {
            let (epic, open) = (&slice.epic_code, slice.open_gates().join(", "));
            if self.is_paused() {
                format!("{epic} is paused, with open gates: {open}.")
            } else {
                let phase = slice.phase_name();
                format!("{epic} is in phase {phase} with open gates: {open}. It is not ready to archive.")
            }
        });
        let from_hub = |kind: &str| {
            let matching = self.work.nudges.iter().filter(|nudge| nudge.kind == kind);
            let text =
                matching.map(|nudge| text::excerpt(&nudge.message)).collect::<Vec<_>>().join(" ");
            (!text.is_empty()).then_some(text)
        };
        let all = [
            ("gates", gates),
            ("reflect", from_hub("reflect")),
            ("release", from_hub("release_gate")),
        ];
        all.into_iter().filter_map(|(kind, text)| Some(Notice { kind, text: text? })).collect()
    }
}
