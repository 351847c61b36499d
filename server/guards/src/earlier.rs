//! What a call has already done that changes what its later commands would lose.
//!
//! A loss is looked for on the disk as it is before the call, so each event speaks of that disk.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::scope::Scope;
use crate::text::{HOLE, is_known};

/// Past this many events, what the rest of the call would lose is not worked out.
const MOST_EVENTS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Earlier {
    events: Vec<Rc<Event>>,
    commits: usize,
    pub overflowed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    /// All that was here has surely been moved away.
    Vacated(PathBuf),
    /// What this pathspec names may now be in the index.
    Added(PathBuf),
    /// What was staged may no longer be.
    Unstaged,
    /// What this pathspec names may no longer be tracked.
    Unindexed(PathBuf),
    /// All of the worktree's work is in a stash or a commit.
    Saved {
        root: PathBuf,
        scope: Scope,
        by: Saving,
    },
    /// The work that the pathspec `path` names may be in a new stash, and nowhere else.
    Stashed {
        root: PathBuf,
        path: PathBuf,
        scope: Scope,
    },
    /// The call has stashed and popped. If there was nothing to stash, it popped an older stash.
    Popped {
        root: PathBuf,
        scope: Scope,
    },
    /// The worktree has been given work that is now nowhere else, as by `git stash pop`.
    Unsettled {
        root: PathBuf,
    },
    /// The stashes have other numbers than before.
    Restacked,
    Set(Ref, Tip),
    /// The ref keeps nothing any more; but git may have refused to delete it.
    Dropped(Ref),
    /// The current branch now reaches this.
    Merged(Tip),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving {
    Stash,
    Commit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ref {
    /// The git directory that holds it.
    pub dir: PathBuf,
    pub name: String,
}

/// What a ref points to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    /// A revision, as it would be read before the call.
    pub base: String,
    /// The number of the last commit that the call has put on top of it.
    pub grown: Option<usize>,
}

impl Tip {
    pub fn at(base: impl Into<String>) -> Tip {
        Tip { base: base.into(), grown: None }
    }

    pub fn unknown() -> Tip {
        Tip { base: HOLE.into(), grown: Some(0) }
    }

    pub fn is_surely(&self, other: &Tip) -> bool {
        self == other && is_known(&self.base)
    }
}

impl Event {
    /// Whether it rests on a command that often fails.
    fn needs_success(&self) -> bool {
        matches!(
            self,
            Event::Saved { by: Saving::Commit, .. } | Event::Merged(_) | Event::Vacated(_)
        )
    }
}

impl Earlier {
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter().map(|event| &**event)
    }

    pub fn has(&self, event: &Event) -> bool {
        self.events().any(|had| had == event)
    }

    pub fn record(&mut self, event: Event) {
        self.events.retain(|had| match (&**had, &event) {
            (Event::Set(old, _) | Event::Dropped(old), Event::Set(new, _)) => old != new,
            (Event::Saved { root, .. }, Event::Unsettled { root: same }) => root != same,
            (had, _) => *had != event,
        });
        match self.events.len() {
            MOST_EVENTS => self.overflowed = true,
            _ => self.events.push(Rc::new(event)),
        }
    }

    pub fn moves(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.events().filter_map(|event| match event {
            Event::Moved { from, to } => Some((from.as_path(), to.as_path())),
            _ => None,
        })
    }

    pub fn added(&self) -> impl Iterator<Item = &Path> {
        self.events().filter_map(|event| match event {
            Event::Added(path) => Some(path.as_path()),
            _ => None,
        })
    }

    pub fn unindexed(&self) -> impl Iterator<Item = &Path> {
        self.events().filter_map(|event| match event {
            Event::Unindexed(path) => Some(path.as_path()),
            _ => None,
        })
    }

    pub fn has_vacated(&self, file: &Path) -> bool {
        self.events().any(|event| matches!(event, Event::Vacated(place) if file.starts_with(place)))
    }

    /// What was moved to `source` before moves on with it.
    pub fn record_move(&mut self, source: &Path, target: &Path) {
        let onward = |(from, to): (&Path, &Path)| match source.strip_prefix(to) {
            Ok(part) => Some((from.join(part), target.to_owned())),
            Err(_) => Some((from.to_owned(), target.join(to.strip_prefix(source).ok()?))),
        };
        let onward: Vec<_> = self.moves().filter_map(onward).collect();
        for (from, to) in onward.into_iter().chain([(source.to_owned(), target.to_owned())]) {
            self.record(Event::Moved { from, to });
        }
    }

    pub fn tip(&self, wanted: &Ref) -> Option<&Tip> {
        self.events().find_map(|event| match event {
            Event::Set(name, tip) if name == wanted => Some(tip),
            _ => None,
        })
    }

    pub fn record_commit(&mut self, on: Ref) {
        let parent = self.tip(&on).cloned().unwrap_or_else(|| Tip::at(&on.name));
        self.commits += 1;
        self.record(Event::Set(on, Tip { grown: Some(self.commits), ..parent }));
    }

    /// Undoes the last stash that the call made in this worktree, if there is one.
    pub fn take_stash(&mut self, worktree: &Path) -> bool {
        let last = self.events.iter().enumerate().rev().find_map(|(at, event)| match &**event {
            Event::Saved { root, scope, by: Saving::Stash } if root == worktree => {
                Some((at, *scope))
            }
            _ => None,
        });
        let Some((at, scope)) = last else { return false };
        self.events.remove(at);
        self.record(Event::Popped { root: worktree.to_owned(), scope });
        true
    }

    pub fn counts_on_success(&self) -> bool {
        self.events().any(Event::needs_success)
    }

    pub fn doubt_success(&mut self) {
        self.events.retain(|event| !event.needs_success());
    }

    /// Keeps the risks of either, and the savings of both.
    pub fn merge(&mut self, other: &Earlier) {
        let all = self.events().chain(other.events());
        let disputed = all.filter(|event| !self.has(event) || !other.has(event));
        let disputed: Vec<Event> = disputed.cloned().collect();
        self.events.retain(|event| other.has(event));
        self.commits = self.commits.max(other.commits);
        self.overflowed |= other.overflowed;
        for event in disputed {
            match event {
                Event::Saved { root, scope, by: Saving::Stash } => {
                    self.record(Event::Stashed { path: root.clone(), root, scope });
                    self.record(Event::Restacked);
                }
                Event::Saved { .. } | Event::Merged(_) | Event::Vacated(_) => {}
                Event::Set(name, _) => self.record(Event::Set(name, Tip::unknown())),
                risk => self.record(risk),
            }
        }
    }
}
