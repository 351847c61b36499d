//! The merge queue. It keeps no state: the branch itself is the record of what has landed.

use std::collections::HashMap;

use async_trait::async_trait;
use trycore_base::error::{Error, Result};
use trycore_base::git::Git;

use super::batch::{Batch, Builder, Step};
use super::follow::Follower;
use super::plan::{self, Next, Search};
use super::scribe::Scribe;
use super::target::{Position, Style, Swap, Target};
use crate::merge::Landing;

/// How often in a row the branch may move under a batch before the queue gives up.
const MAX_LOST_RACES: usize = 25;

/// Finished work that waits to land.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub code: String,
    /// A full hash that this clone has.
    pub commit: String,
    /// The codes that must land first. One that is not among the entries counts as landed.
    pub after: Vec<String>,
    /// Parents that landed earlier, perhaps by a squash.
    pub builds_on: Vec<Landing>,
    pub message: String,
    /// The trailer that ends the message, by which the commit is found again.
    pub mark: String,
}

/// A tree that the branch may move to.
#[derive(Debug)]
pub struct Trial<'a> {
    pub commit: &'a str,
    pub tree: &'a str,
    /// The commit that the entries were merged onto. Its settings count.
    pub base: &'a str,
    /// The entries that are merged in. None, when the target itself is tried.
    pub codes: Vec<&'a str>,
    /// An earlier pass will not do: this is to tell a bad entry from a missing tool or an outage.
    pub afresh: bool,
}

/// An error from either method means that nothing could be judged. It blames nobody.
#[async_trait]
pub trait Judge: Sync {
    /// Why the tree fails its checks, with the end of their output; none if it passes.
    async fn check(&self, trial: &Trial<'_>) -> Result<Option<String>>;

    /// What keeps the entry for a person to see. Its own work begins at `base`.
    async fn hold(&self, _entry: &Entry, _base: &str) -> Result<Option<String>> {
        Ok(None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Now, or before.
    Landed {
        commit: String,
    },
    Conflict {
        paths: Vec<String>,
    },
    /// It fails on a tree that passes without it.
    Failed {
        output: String,
    },
    /// It shares no history with the target.
    Unrelated,
    Held {
        why: String,
    },
    Waits {
        parent: String,
    },
    /// A hook refused its commit.
    Unmade {
        why: String,
    },
    /// The target is in trouble, so nothing is known of the entry.
    Stalled,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The branch's tip, or where it begins, before and after. A rehearsal gives what would be.
    pub before: String,
    pub commit: String,
    /// Whether the branch did not exist before.
    pub is_new: bool,
    /// One for each entry, parents first.
    pub fates: Vec<(String, Fate)>,
    /// What is wrong with the target itself.
    pub trouble: Option<String>,
    pub notes: Vec<String>,
}

pub struct Queue<'a> {
    git: &'a Git,
    target: &'a Target,
    judge: &'a dyn Judge,
    moves: bool,
}

/// How far the checks let a batch go.
enum Ruling {
    AllGreen,
    Blame { depth: usize, output: String },
    TargetRed { output: String },
}

impl<'a> Queue<'a> {
    pub fn new(git: &'a Git, target: &'a Target, judge: &'a dyn Judge) -> Queue<'a> {
        Queue { git, target, judge, moves: true }
    }

    /// The same merges and checks, with no ref moved and no hook run.
    pub fn rehearsal(self) -> Queue<'a> {
        Queue { moves: false, ..self }
    }

    /// Lands all that can land. Whatever landed before an error or a crash is found by the next call.
    pub async fn land(&self, entries: &[Entry]) -> Result<Outcome> {
        let (git, target) = (self.git, self.target);
        let scribe = Scribe::new(git, target.as_configured.as_ref().filter(|_| self.moves)).await?;
        let follower = Follower { git, target, scribe: &scribe };
        let mut builder = Builder {
            scribe: &scribe,
            judge: self.judge,
            style: target.style,
            entries: entries.iter().map(|entry| (entry.code.as_str(), entry)).collect(),
            holds: HashMap::new(),
        };
        let order: Vec<&Entry> = plan::order(entries).into_iter().map(|at| &entries[at]).collect();
        let (mut decided, mut outcome) = (HashMap::new(), Outcome::default());
        for _ in 0..MAX_LOST_RACES {
            let mut at = target.position(git).await?;
            if outcome.before.is_empty() {
                outcome.before.clone_from(&at.ground);
                outcome.is_new = at.tip.is_none() && at.local.is_none();
            }
            let swap = if order.is_empty() && at.tip.is_none() && at.local.is_none() {
                Swap::Won
            } else {
                match follower.start(&at, &mut outcome.notes).await? {
                    Ok(start) => {
                        self.drain(start, &mut at, &mut builder, &order, &mut decided, &mut outcome)
                            .await?
                    }
                    Err(trouble) => {
                        outcome.trouble = Some(trouble);
                        Swap::Won
                    }
                }
            };
            if let Swap::Won = swap {
                let mut fate = |code: &str| decided.remove(code).unwrap_or(Fate::Stalled);
                outcome.fates =
                    order.iter().map(|entry| (entry.code.clone(), fate(&entry.code))).collect();
                outcome.notes.dedup();
                return Ok(Outcome { commit: at.ground, ..outcome });
            }
        }
        let restless =
            format!("{} moved {MAX_LOST_RACES} times while work was being checked", target.branch);
        Err(Error::new(restless).hint("Land again when it is quieter."))
    }

    /// Lands batch after batch, until every entry is decided or someone else moves the branch.
    async fn drain<'e>(
        &self,
        mut start: String,
        at: &mut Position,
        builder: &mut Builder<'e>,
        order: &[&'e Entry],
        decided: &mut HashMap<&'e str, Fate>,
        outcome: &mut Outcome,
    ) -> Result<Swap> {
        let mut start_is_green = self.target.style == Style::Squash;
        loop {
            let is_open = |entry: &&Entry| !decided.contains_key(entry.code.as_str());
            let waiting: Vec<&Entry> = order.iter().copied().filter(is_open).collect();
            let batch = builder.build(&start, &waiting, decided).await?;
            let is_at_start = at.tip.as_ref() == Some(&start);
            let needs_no_check = batch.merges() == 0 && is_at_start;
            let (depth, failure) = match self.rule(&batch, start_is_green || needs_no_check).await?
            {
                Ruling::AllGreen => (batch.merges(), None),
                Ruling::Blame { depth, output } => (depth - 1, Some(output)),
                Ruling::TargetRed { output } => {
                    outcome.trouble = Some(self.red(is_at_start, &output));
                    let is_in = |(_, depth, step): &&(_, usize, Step)| {
                        is_at_start
                            && *depth == 0
                            && matches!(step, Step::Settled(Fate::Landed { .. }))
                    };
                    let landed = batch.steps.iter().filter(is_in);
                    decided
                        .extend(landed.map(|(entry, _, step)| (entry.code.as_str(), step.fate())));
                    return Ok(Swap::Won);
                }
            };
            start.clone_from(&batch.points[depth].commit);
            if !self.moves {
                (at.tip, at.ground) = (Some(start.clone()), start.clone());
            } else if let Swap::Lost =
                self.target.swap(self.git, at, &start, &mut outcome.notes).await?
            {
                return Ok(Swap::Lost);
            }
            let mut steps = batch.steps.iter().peekable();
            while let Some((entry, _, step)) = steps.next_if(|(_, rests_on, _)| *rests_on <= depth)
            {
                decided.insert(&entry.code, step.fate());
            }
            let (Some((culprit, ..)), Some(output)) = (steps.next(), failure) else {
                return Ok(Swap::Won);
            };
            decided.insert(&culprit.code, Fate::Failed { output });
            start_is_green = true;
        }
    }

    async fn rule(&self, batch: &Batch<'_>, start_is_green: bool) -> Result<Ruling> {
        // Reopening an epic costs an agent's turn, so its failure is seen twice first.
        let proof = if self.target.style == Style::Merge { 2 } else { 1 };
        let mut search = Search::new(batch.merges(), proof);
        if start_is_green {
            search.record(0, true);
        }
        let mut outputs = HashMap::new();
        loop {
            let mut output = |depth| outputs.remove(&depth).unwrap_or_default();
            let depth = match search.next() {
                Next::Check(depth) => depth,
                Next::AllGreen => return Ok(Ruling::AllGreen),
                Next::Blame(depth) => return Ok(Ruling::Blame { depth, output: output(depth) }),
                Next::TargetRed => return Ok(Ruling::TargetRed { output: output(0) }),
            };
            let (point, base) = (&batch.points[depth], &batch.points[0].commit);
            let trial = Trial {
                commit: &point.commit,
                tree: &point.tree,
                base,
                codes: batch.codes(depth),
                afresh: depth == 0 && !outputs.is_empty(),
            };
            let failure = self.judge.check(&trial).await?;
            search.record(depth, failure.is_none());
            outputs.extend(failure.map(|output| (depth, output)));
        }
    }

    fn red(&self, is_at_start: bool, output: &str) -> String {
        let branch = &self.target.branch;
        let what = match &self.target.follows {
            Some(source) if !is_at_start => format!("{branch}, with {source} merged in,"),
            _ => branch.clone(),
        };
        let default = self.target.begins_at.as_ref().map(|(name, _)| name);
        let place = default.filter(|_| self.target.follows.as_ref() == default).unwrap_or(branch);
        format!(
            "{what} fails by itself, so no slice is blamed. Mend that, on this machine or by a commit on {place}, and land again.\n{output}"
        )
    }
}
