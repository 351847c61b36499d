//! A sandbox together with the fake hub that it reports to.

use std::ops::Deref;

use super::{Dialect, FakeHub};
use crate::sandbox::Sandbox;

/// The daemon is stopped before the hub goes.
pub struct Enrolled {
    pub repo: Sandbox,
    pub hub: FakeHub,
}

impl Enrolled {
    /// Runtime mode, with no slice. The backlog holds `EP-001`.
    #[track_caller]
    pub fn idle(dialect: Dialect) -> Enrolled {
        Enrolled::join(Sandbox::new(), FakeHub::start(dialect))
    }

    /// Runtime mode, having claimed `EP-001`.
    #[track_caller]
    pub fn working(dialect: Dialect) -> Enrolled {
        Enrolled::idle(dialect).claimed()
    }

    /// As [`Enrolled::idle`], with a lease that is renewed every third of a second.
    #[track_caller]
    pub fn with_short_lease(dialect: Dialect) -> Enrolled {
        let hub = FakeHub::start(dialect);
        hub.with(|model| model.lease_ttl_s = 1);
        Enrolled::join(Sandbox::new(), hub)
    }

    /// As [`Enrolled::idle`], for a sandbox and a hub that the test has prepared.
    #[track_caller]
    pub fn join(repo: Sandbox, hub: FakeHub) -> Enrolled {
        hub.add_epic("EP-001");
        hub.enrol(&repo);
        Enrolled { repo, hub }
    }

    #[track_caller]
    pub fn claimed(self) -> Enrolled {
        self.ops("claim").success();
        self
    }

    /// Has the hub give `EP-001` to another agent.
    pub fn reassign(&self) {
        self.hub.with_slice("EP-001", |slice| slice.holder = Some("agent-2".to_owned()));
    }
}

impl Deref for Enrolled {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.repo
    }
}
