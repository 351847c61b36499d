//! Merges the waiting entries one on top of another, before any check has run.

use std::collections::HashMap;

use trycore_base::error::Result;

use super::scribe::Scribe;
use super::{Entry, Fate, Judge, Style};
use crate::merge::Landing;
use crate::merge::Merged;

#[derive(Clone, Debug)]
pub(super) struct Point {
    pub commit: String,
    pub tree: String,
}

/// What an entry comes to, provided that the merges before it hold.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Merged(Point),
    Settled(Fate),
}

pub(super) struct Batch<'a> {
    /// The start, and then the result of each merge.
    pub points: Vec<Point>,
    /// For each entry: the number of merges that it rests on, its own included, and its step.
    pub steps: Vec<(&'a Entry, usize, Step)>,
}

pub(super) struct Builder<'a> {
    pub scribe: &'a Scribe,
    pub judge: &'a dyn Judge,
    pub style: Style,
    /// All the entries, by code.
    pub entries: HashMap<&'a str, &'a Entry>,
    /// The judge's word on each entry, which is asked for once.
    pub holds: HashMap<&'a str, Option<String>>,
}

impl<'a> Batch<'a> {
    pub fn merges(&self) -> usize {
        self.points.len() - 1
    }

    /// The codes that the tree at `depth` has merged in.
    pub fn codes(&self, depth: usize) -> Vec<&'a str> {
        let merged = self.steps.iter().filter(|(_, _, step)| matches!(step, Step::Merged(_)));
        merged.take(depth).map(|(entry, ..)| entry.code.as_str()).collect()
    }
}

impl Step {
    /// What the entry comes to once the merges up to it have landed.
    pub fn fate(&self) -> Fate {
        match self {
            Step::Merged(point) => Fate::Landed { commit: point.commit.clone() },
            Step::Settled(fate) => fate.clone(),
        }
    }
}

impl<'a> Builder<'a> {
    /// `waiting` has parents first, and `decided` the fates of earlier batches.
    pub async fn build(
        &mut self,
        start: &str,
        waiting: &[&'a Entry],
        decided: &HashMap<&'a str, Fate>,
    ) -> Result<Batch<'a>> {
        let mut top =
            Point { commit: start.to_owned(), tree: self.scribe.merger.tree(start).await? };
        let mut batch = Batch { points: vec![top.clone()], steps: Vec::new() };
        let mut fates = decided.clone();
        for entry in waiting {
            let parents = entry.after.iter().filter_map(|code| self.entries.get(code.as_str()));
            let landings = parents.map(|parent| match fates.get(parent.code.as_str()) {
                Some(Fate::Landed { commit }) => {
                    Ok(Landing { work: parent.commit.clone(), commit: commit.clone() })
                }
                _ => Err(parent.code.clone()),
            });
            let landings: Result<Vec<_>, _> =
                landings.chain(entry.builds_on.iter().cloned().map(Ok)).collect();
            let step = match landings {
                Ok(landings) => self.step(&top, entry, &landings).await?,
                Err(parent) => Step::Settled(Fate::Waits { parent }),
            };
            if let Step::Merged(point) = &step {
                top = point.clone();
                batch.points.push(top.clone());
            }
            fates.insert(&entry.code, step.fate());
            batch.steps.push((entry, batch.merges(), step));
        }
        Ok(batch)
    }

    async fn step(&mut self, top: &Point, entry: &'a Entry, parents: &[Landing]) -> Result<Step> {
        let merger = &self.scribe.merger;
        let landed = |commit: String| Ok(Step::Settled(Fate::Landed { commit }));
        let ours = merger.knowing(&top.commit, parents).await?;
        let others = [ours.as_str()];
        let (fork, merged) = tokio::try_join!(
            merger.fork_point(&entry.commit, &others),
            merger.merge(&ours, &entry.commit)
        )?;
        let Some(fork) = fork else { return Ok(Step::Settled(Fate::Unrelated)) };
        let adds_nothing = matches!(&merged, Merged::Clean(tree) if *tree == top.tree);
        // A merge is found again by its ancestry, and a squash only by its mark.
        if adds_nothing || self.style == Style::Squash {
            match merger.marked(&fork, &top.commit, &entry.mark).await? {
                Some(commit) => return landed(commit),
                None if adds_nothing => return landed(top.commit.clone()),
                None => {}
            }
        }
        let tree = match merged {
            Merged::Clean(tree) => tree,
            Merged::Unrelated => return Ok(Step::Settled(Fate::Unrelated)),
            Merged::Conflict(paths) => {
                let squash = merger.squash_of(&entry.commit, &top.commit, &paths).await?;
                return squash.map_or(Ok(Step::Settled(Fate::Conflict { paths })), landed);
            }
        };
        if !self.holds.contains_key(entry.code.as_str()) {
            self.holds.insert(&entry.code, self.judge.hold(entry, &fork).await?);
        }
        if let Some(Some(why)) = self.holds.get(entry.code.as_str()) {
            return Ok(Step::Settled(Fate::Held { why: why.clone() }));
        }
        let parents = [top.commit.as_str(), &entry.commit];
        let parents = if self.style == Style::Merge { &parents[..] } else { &parents[..1] };
        let message = format!("{}\n\n{}", entry.message.trim(), entry.mark);
        Ok(match self.scribe.commit(&tree, parents, &message).await? {
            Ok(commit) => Step::Merged(Point { commit, tree }),
            Err(why) => Step::Settled(Fate::Unmade { why }),
        })
    }
}
