//! Lets trials run side by side, without one failing for the other's sake.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tokio::sync::RwLock;
use trycore_base::error::Result;
use trycore_base::process::End;

use crate::copies::{Copies, Order, Trial};

const PORT_TAKEN: [&str; 6] = [
    "address already in use",
    "address in use",
    "addrinuse",
    "bindexception",
    "only one usage of each socket address",
    "port is already",
];

pub(super) struct Trials {
    pub copies: Copies,
    /// Shared by the trials that run side by side.
    floor: RwLock<()>,
    begun: AtomicU64,
    ended: AtomicU64,
    /// Whether the checks have been seen to need a port for themselves.
    one_at_a_time: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expecting {
    Pass,
    Failure,
}

/// Counts a trial as ended, even one that is dropped.
struct Running<'a>(&'a AtomicU64);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

impl Trials {
    pub fn new(copies_dir: PathBuf) -> Trials {
        Trials {
            copies: Copies::new(copies_dir),
            floor: RwLock::new(()),
            begun: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            one_at_a_time: AtomicBool::new(false),
        }
    }

    /// An unexpected failure in company counts only if it also happens alone: the two may have met
    /// on a port, a database or a lock. Also tells whether a pass followed an unexplained failure.
    pub async fn run(
        &self,
        order: &Order<'_>,
        checks: &[&str],
        expecting: Expecting,
    ) -> Result<(Trial, bool)> {
        let mut is_unexplained = false;
        if !self.one_at_a_time.load(Relaxed) {
            let (trial, was_alone) = self.in_company(order, checks).await?;
            let Some(failure) = trial.failure() else { return Ok((trial, false)) };
            let output = failure.tail.to_lowercase();
            let port_taken = PORT_TAKEN.iter().any(|words| output.contains(words));
            let is_doubtful = expecting == Expecting::Pass && matches!(failure.end, End::Exited(_));
            if was_alone || !(port_taken || is_doubtful) {
                return Ok((trial, false));
            }
            self.one_at_a_time.fetch_or(port_taken, Relaxed);
            is_unexplained = !port_taken;
        }
        let _floor = self.floor.write().await;
        let trial = self.copies.take().await?.try_out(order, checks).await?;
        let is_flaky = is_unexplained && trial.failure().is_none();
        Ok((trial, is_flaky))
    }

    async fn in_company(&self, order: &Order<'_>, checks: &[&str]) -> Result<(Trial, bool)> {
        let _floor = self.floor.read().await;
        let slot = self.copies.take().await?;
        let ended_before = self.ended.load(Relaxed);
        self.begun.fetch_add(1, Relaxed);
        let _running = Running(&self.ended);
        let trial = slot.try_out(order, checks).await?;
        Ok((trial, self.begun.load(Relaxed) == ended_before + 1))
    }
}
