//! Why a loss could not be determined, in which case it is taken to be one.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("what this destroys is known only when it runs. Write the path out.")]
    AtRunTime,
    #[error("what this would lose depends on what the same line does first. Run that by itself.")]
    Earlier,
    #[error("what this would lose was not found in time. Name fewer or smaller folders.")]
    TooLong,
    #[error("what this would lose cannot be read. See whether `git status` works there.")]
    Unreadable,
}

/// For `map_err`: the person is asked, whatever the cause.
pub fn unreadable<E>(_: E) -> Unknown {
    Unknown::Unreadable
}

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    start: Instant,
    patience: Duration,
}

impl Deadline {
    pub fn after(patience: Duration) -> Deadline {
        Deadline { start: Instant::now(), patience }
    }

    pub fn check(self) -> Result<(), Unknown> {
        if self.start.elapsed() < self.patience { Ok(()) } else { Err(Unknown::TooLong) }
    }
}
