//! Work that arrives while a commit is under way shares the next one.
//!
//! No thread of its own does this, and nobody waits for company: the first in line commits for all
//! who are in line with it, so one who comes alone is served at once.

use std::collections::HashMap;
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// Who waits, for each project whose commit is under way.
pub struct Groups<Job>(Mutex<HashMap<String, Vec<Member<Job>>>>);

struct Member<Job> {
    job: Job,
    tell: SyncSender<Word>,
}

enum Word {
    Lead,
    Ended(Result<()>),
}

impl<Job> Default for Groups<Job> {
    fn default() -> Self {
        Groups(Mutex::default())
    }
}

impl<Job> Groups<Job> {
    /// Returns what `commit`, the caller's or another member's, gave for the group with `job` in it.
    pub fn join(
        &self,
        project: &str,
        job: Job,
        commit: impl FnOnce(Vec<Job>) -> Result<()>,
    ) -> Result<()> {
        let (tell, told) = sync_channel(1);
        let mut lines = self.0.lock();
        let is_led = lines.contains_key(project);
        lines.entry(project.to_owned()).or_default().push(Member { job, tell });
        drop(lines);

        match if is_led { told.recv() } else { Ok(Word::Lead) } {
            Ok(Word::Lead) => Lead { groups: self, project }.serve(commit),
            Ok(Word::Ended(outcome)) => outcome,
            Err(_) => Err(Error::storage("the commit was broken off")),
        }
    }
}

/// The turn to commit. It passes on when dropped, so a panic does not stop the line.
struct Lead<'a, Job> {
    groups: &'a Groups<Job>,
    project: &'a str,
}

impl<Job> Lead<'_, Job> {
    fn serve(self, commit: impl FnOnce(Vec<Job>) -> Result<()>) -> Result<()> {
        let members = self.groups.0.lock().get_mut(self.project).map(std::mem::take);
        let (jobs, tells): (Vec<_>, Vec<_>) =
            members.into_iter().flatten().map(|member| (member.job, member.tell)).unzip();
        let outcome = commit(jobs);
        drop(self);
        for tell in tells {
            _ = tell.send(Word::Ended(outcome.clone()));
        }
        outcome
    }
}

impl<Job> Drop for Lead<'_, Job> {
    fn drop(&mut self) {
        let mut lines = self.groups.0.lock();
        match lines.get(self.project).and_then(|line| line.first()) {
            Some(next) => _ = next.tell.send(Word::Lead),
            None => _ = lines.remove(self.project),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::thread;

    use super::*;

    /// Has three jobs join while a first commit is under way. Returns what each was told.
    fn behind_a_commit(commit: impl Fn(Vec<u8>) -> Result<()> + Sync) -> Vec<Option<Result<()>>> {
        let (groups, commit) = (&Groups::default(), &commit);
        let outcomes = thread::scope(|scope| {
            let mut members = Vec::new();
            let first = groups.join("shop", 0, |jobs| {
                assert_eq!(jobs, [0]);
                for job in 1..=3 {
                    let join = AssertUnwindSafe(move || groups.join("shop", job, commit));
                    members.push(scope.spawn(move || catch_unwind(join).ok()));
                    while groups.0.lock()["shop"].len() < usize::from(job) {
                        thread::yield_now();
                    }
                }
                groups.join("another project", 9, |_| Ok(()))
            });
            assert_eq!(first, Ok(()));
            members.into_iter().map(|member| member.join().unwrap()).collect()
        });
        assert!(groups.0.lock().is_empty());
        outcomes
    }

    #[test]
    fn those_who_come_during_a_commit_share_the_next_and_its_outcome() {
        let outcomes = behind_a_commit(|jobs| Err(Error::invalid(format!("{jobs:?}"))));
        assert_eq!(outcomes, vec![Some(Err(Error::invalid("[1, 2, 3]"))); 3]);
    }

    #[test]
    fn a_panic_in_a_commit_fails_its_group_and_frees_the_line() {
        let broken = Some(Err(Error::storage("the commit was broken off")));
        assert_eq!(behind_a_commit(|_| panic!("a defect")), [None, broken.clone(), broken]);
    }
}
