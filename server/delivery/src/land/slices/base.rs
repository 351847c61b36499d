//! The commit from which a claimed slice begins.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_proto::backlog::Parent;

use super::REMOTE_PATIENCE;
use super::place::Place;
use crate::land::Target;
use crate::merge::{Merged, Merger};
use crate::refs;

#[derive(Clone, Debug)]
pub struct Base {
    pub commit: String,
    /// A reopened slice's own commit, if this clone has it.
    pub left_at: Option<String>,
    /// What the base lacks, and why.
    pub notes: Vec<String>,
}

impl Place {
    pub async fn base(&self, parents: &[Parent], left_at: Option<&str>) -> Result<Base> {
        let (merger, mut notes) = (Merger::new(&self.git), Vec::new());
        let mut commit = self.ground(&merger, &mut notes).await?;
        let landings =
            refs::present(&self.git, parents.iter().filter_map(|parent| parent.landed.as_deref()))
                .await?;
        let mut lacking = Vec::new();
        for parent in parents {
            let landing = parent.landed.as_deref().filter(|landing| landings.contains(landing));
            match (landing, parent.commit_sha.as_deref()) {
                (Some(landing), _) if merger.contains(&commit, landing).await? => {}
                (_, Some(work)) => lacking.push((parent, work)),
                (_, None) => {}
            }
        }
        let wanted = lacking
            .iter()
            .map(|(parent, work)| (*work, parent.branch.as_deref().unwrap_or_default()));
        let wanted: Vec<_> = wanted.chain(left_at.map(|commit| (commit, ""))).collect();
        let here = tokio::time::timeout(REMOTE_PATIENCE, self.obtain(&wanted)).await;
        let here = match here {
            Ok(here) => here?,
            Err(_) => refs::present(&self.git, wanted.iter().map(|(commit, _)| *commit))
                .await?
                .into_iter()
                .collect(),
        };
        for (Parent { code, .. }, work) in lacking {
            let without = |why: &str| format!("The base is without the work of {code}, {why}.");
            if !here.contains(work) {
                notes.push(without("which only the clone that did it has"));
            } else if merger.contains(work, &commit).await? {
                work.clone_into(&mut commit);
            } else if !merger.contains(&commit, work).await? {
                match merger.merge(&commit, work).await? {
                    Merged::Clean(tree) => {
                        commit = merger
                            .commit(&tree, &[&commit, work], "Merge a parent that has yet to land")
                            .await?
                    }
                    Merged::Conflict(paths) => notes.push(without(&format!(
                        "which conflicts in {}. Run `git merge {work:.12}`",
                        text::some_of(&paths)
                    ))),
                    Merged::Unrelated => notes.push(without("which shares no history with it")),
                }
            }
        }
        Ok(Base {
            commit,
            left_at: left_at.filter(|commit| here.contains(commit)).map(str::to_owned),
            notes,
        })
    }

    /// The tip of the landing branch, or of the default branch once that has all of it.
    async fn ground(&self, merger: &Merger, notes: &mut Vec<String>) -> Result<String> {
        let target = &self.target;
        let mut at =
            match tokio::time::timeout(REMOTE_PATIENCE, target.position(&self.git)).await {
                Ok(Ok(at)) => at,
                _ => {
                    notes.extend(target.remote.iter().map(|remote| {
                        format!("{remote} cannot be reached, so the base may be old.")
                    }));
                    Target { remote: None, ..target.clone() }.position(&self.git).await?
                }
            };
        let source = at.source.take();
        if let Some(tip) = at.tip.clone().filter(|_| target.publishes_local()) {
            target.trail(&self.git, &mut at, &tip).await.ok();
        }
        match source {
            Some(source) if merger.contains(&source, &at.ground).await? => Ok(source),
            _ => Ok(at.ground),
        }
    }
}
