//! Creating a run.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_base::git::Git;
use trycore_base::process::Environment;

use super::{Engine, act};
use crate::crew::Crew;
use crate::error::{Result, refused, usage};
use crate::ports::Slice;
use crate::run::budget::Usd;
use crate::run::config::Config;
use crate::run::event::Event;
use crate::run::{Charter, Policy, Run, StageName, Status, plan};
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewRun {
    /// The checkout whose `HEAD` it builds on.
    pub root: PathBuf,
    pub shape: Shape,
    /// With a slice, whatever is to be said beside it.
    pub goal: Option<String>,
    pub team: Option<String>,
    /// These outrank the settings.
    pub gates: Vec<(StageName, Policy)>,
    pub budget: Option<Usd>,
    pub config: Config,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shape {
    /// Only a build, with a task for each domain.
    ByDomain,
    /// All four stages.
    Staged { slug: String, from_queue: bool },
    /// One task, for a slice that the caller has claimed and will close.
    Quick { slug: String, slice: Slice },
    /// All four stages, for such a slice.
    Full { slug: String, slice: Slice },
}

impl NewRun {
    fn policies(&self) -> Result<Vec<(StageName, Policy)>> {
        let asked =
            |stage| self.gates.iter().rfind(|(name, _)| *name == stage).map(|(_, policy)| *policy);
        if let Shape::Staged { .. } | Shape::Full { .. } = self.shape {
            let policy = |stage| {
                asked(stage).or(self.config.stage(stage).gate).unwrap_or(stage.default_policy())
            };
            return Ok(StageName::ALL.map(|stage| (stage, policy(stage))).into());
        }
        if let Some((stage, _)) = self.gates.iter().find(|(stage, _)| *stage != StageName::Build) {
            return Err(usage!("this run only builds, so it has no {stage} gate."));
        }
        let policy = asked(StageName::Build).or(self.config.stage(StageName::Build).gate);
        Ok(vec![(StageName::Build, policy.unwrap_or(Policy::Auto))])
    }
}

impl Engine {
    /// Nothing is claimed until all else has been checked.
    pub async fn create(&self, new: NewRun, env: &Environment) -> Result<Arc<Run>> {
        let crew = Crew { roster: self.roster(env).await?, env: env.clone() };
        let team = match &new.team {
            Some(name) => crew.roster.topology.team_for_run(name)?,
            None => crew.roster.solo_team()?,
        };
        if let Some(name) = new.team.as_ref().filter(|_| team.domains.is_empty()) {
            return Err(usage!(
                "team `{name}` has no domain. Add one: `trycore team domain {name} DOMAIN AGENT`."
            ));
        }
        let gates = new.policies()?;
        for signer in gates.iter().filter_map(|(stage, _)| new.config.stage(*stage).signer) {
            crew.roster.topology.agent(&signer)?;
        }
        let goal = new.goal.as_deref().map(|goal| act::words("the goal", goal)).transpose()?;
        let (slug, from_queue) = match &new.shape {
            Shape::ByDomain => (text::slug(goal.as_deref().unwrap_or_default()), false),
            Shape::Staged { slug, from_queue } => (slug.clone(), *from_queue),
            Shape::Quick { slug, .. } | Shape::Full { slug, .. } => (slug.clone(), true),
        };
        text::check_name("run", &slug)?;
        if goal.is_none() && !from_queue {
            return Err(usage!("a run needs a goal: give --goal, or --from-queue."));
        }

        let _alone = self.creating.lock().await;
        let (id, branch) = self.free_id(&slug, &new, env).await?;
        let slice = match &new.shape {
            Shape::Quick { slice, .. } | Shape::Full { slice, .. } => Some(slice.clone()),
            _ if from_queue => Some(self.claim(&new, env).await?),
            _ => None,
        };
        let goal = text::join(slice.iter().map(|slice| &slice.goal).chain(&goal), "\n\n");
        let tasks = match &new.shape {
            Shape::ByDomain => Some(plan::by_domain(&team, &goal)),
            Shape::Quick { slice, .. } => Some(plan::one_for_a_slice(&team, slice)),
            Shape::Staged { .. } | Shape::Full { .. } => None,
        };
        let (root, budget) = (new.root, new.budget);
        let charter =
            Box::new(Charter { id, goal, root, branch, team: new.team, gates, budget, slice });
        let store = self.store().await?;
        let created = Event::Created { charter, config: Box::new(new.config), team };
        let planned = tasks.map(|tasks| Event::TasksPlanned { tasks });
        let run = store.create([created].into_iter().chain(planned).collect()).await?;
        let staff = move |run: &Run| {
            Ok(run.tasks.iter().flat_map(|task| crew.recheck(run, task)).collect())
        };
        let run = store.commit(run.id(), staff).await?;
        self.mind_lease(&run).await?;
        Ok(run)
    }

    /// `yymmdd-slug`, numbered if that run or its branch exists; and the branch.
    async fn free_id(
        &self,
        slug: &str,
        new: &NewRun,
        env: &Environment,
    ) -> Result<(String, String)> {
        let (runs, git) = (self.list().await?, Git::new(&new.root, env));
        if git.commit("HEAD").await?.is_none() {
            return Err(refused!(
                "a run builds on a commit, and git finds none in {}.",
                new.root.display()
            ));
        }
        let prefix = self.site.host.branch_prefix(&new.root).await?;
        let plain = format!("{}-{slug}", Timestamp::now().strftime("%y%m%d"));
        let (mut id, mut number) = (plain.clone(), 1);
        while runs.iter().any(|run| run.id.eq_ignore_ascii_case(&id))
            || git.tip(&format!("{prefix}{id}")).await?.is_some()
        {
            number += 1;
            id = format!("{plain}-{number}");
        }
        Ok((id.clone(), prefix + &id))
    }

    async fn claim(&self, new: &NewRun, env: &Environment) -> Result<Slice> {
        let slice = self.site.queue.claim(&new.root, env).await?;
        let runs = self.list().await?;
        for listed in runs.iter().filter(|run| run.slice.as_ref() == Some(&slice.id)) {
            let (id, epic) = (&listed.id, &slice.epic);
            if listed.is_open() {
                return Err(refused!(
                    "run {id} already works on {epic}. Go on with `trycore run auto {id}`, or cancel it."
                ));
            }
            // A slice that was archived is claimed again only if it has been reopened.
            let was_archived = |run: Arc<Run>| run.closing.as_ref().is_some_and(|it| it.archived);
            if listed.status == Status::Completed && !self.run(id).await.is_ok_and(was_archived) {
                return Err(refused!(
                    "run {id} has built {epic}, which is still claimed. Close it with `trycore run \
                     resume {id}`, or finish it with `trycore ops next-step`."
                ));
            }
        }
        Ok(slice)
    }
}
