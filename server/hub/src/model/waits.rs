//! What keeps an epic from being begun, or from landing.

use trycore_proto::backlog::{Status, Wait, WaitKind};

use super::epic::Epic;
use super::front::Front;

/// What the project has under way.
pub(crate) struct Underway {
    /// The slices that are begun, most urgent first.
    pub live: Vec<Epic>,
    /// The front that is open or draining.
    pub front: Option<Front>,
}

impl Underway {
    /// All that `epic` waits for. `parents` are the epics that it depends on.
    pub fn waits(&self, epic: &Epic, parents: &[Epic]) -> Vec<Wait> {
        let wait = |kind, on: &str| Wait { kind, on: on.to_owned() };
        let (code, status) = (&epic.spec.code, epic.status());
        let mut waits = Vec::new();
        if epic.slice.as_ref().is_some_and(|slice| slice.escalation.is_some()) {
            waits.push(wait(WaitKind::Person, code));
        }
        if epic.holder().is_some() || epic.landed().is_some() {
            return waits;
        }
        for parent in parents.iter().filter(|parent| !parent.is_settled()) {
            // A slice that is begun no longer waits for an archive.
            let is_needed = parent.status() != Status::Archived && !epic.is_live();
            let kind = if is_needed { WaitKind::Dependency } else { WaitKind::Landing };
            waits.push(wait(kind, &parent.spec.code));
        }
        if status == Status::Ready {
            let front = self.front.as_ref().filter(|front| !front.may_begin(code));
            waits.extend(front.map(|front| wait(WaitKind::Front, &front.id)));
            let sharer = epic.first_overlap(&self.live);
            waits.extend(sharer.map(|other| wait(WaitKind::Scope, &other.spec.code)));
        }
        waits
    }
}
