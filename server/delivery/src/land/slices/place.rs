//! Where slices land, by settings that no agent's worktree can change.

use trycore_base::error::{Error, Result};
use trycore_base::files;
use trycore_base::git::Git;
use trycore_base::process::Environment;

use super::choice::Slice;
use super::report::{Cause, Standing};
use super::{Lander, Request};
use crate::land::remote::Remote;
use crate::land::{Fate, Settings, Style, Target, Via};
use crate::refs::{self, is_branch_name};
use crate::settings::CONFIG_FILE;
use crate::{forge, settings};

pub(super) struct Place {
    pub git: Git,
    pub env: Environment,
    pub settings: Settings,
    pub forge: forge::Settings,
    pub default_branch: String,
    pub target: Target,
}

impl Place {
    /// None before the first commit.
    pub async fn find(
        lander: &Lander,
        env: &Environment,
        request: &Request,
    ) -> Result<Option<Place>> {
        let repository = lander.verifier.repository();
        let git = repository.git(env);
        let Some(default) = repository.branches(env).await?.default else { return Ok(None) };
        let all = repository.settings(env, &default.tip).await?;
        let (settings, forge): (Settings, _) = (all.table("land")?, all.table("forge")?);
        let landing = settings.branch(&default.name);
        let branch = request.into.as_deref().unwrap_or(landing).to_owned();
        if !is_branch_name(&branch) {
            return Err(Error::new(format!("{branch:?} cannot be the name of a branch")));
        }
        let by_merge = settings.via == Via::Merge;
        // The landing branch takes what the person commits, and another all that has landed.
        let follows =
            if branch == landing { Some(&*default.name) } else { request.all.then_some(landing) };
        let target = Target {
            style: Style::Merge,
            follows: follows.filter(|follows| by_merge && *follows != branch).map(str::to_owned),
            remote: (!by_merge || settings.remote.is_some())
                .then(|| settings.remote_or_origin().to_owned()),
            as_configured: settings.sign_and_hooks.then(|| {
                Git::as_configured(git.folder(), env)
                    .with_setting("gc.auto=0")
                    .with_setting("maintenance.auto=false")
            }),
            begins_at: Some((default.name.clone(), default.tip)),
            branch,
        };
        Ok(Some(Place {
            git,
            env: env.clone(),
            settings,
            forge,
            default_branch: default.name,
            target,
        }))
    }

    /// The remote that other clones' slices come from, whether or not landing pushes there.
    pub fn remote(&self) -> Remote<'_> {
        Remote {
            git: self.target.as_configured.as_ref().unwrap_or(&self.git),
            name: self.settings.remote_or_origin(),
        }
    }

    /// What the queue's word means for a slice, when the branch stands at `tip`.
    pub async fn standing(&self, slice: &Slice, fate: Fate, tip: &str) -> Result<Standing> {
        if fate == Fate::Unrelated
            && self.git.text(&["rev-parse", "--is-shallow-repository"]).await? == "true"
        {
            let reason = "This clone is too shallow to see where it began.".to_owned();
            return Ok(Standing::Held {
                kind: Cause::Obstacle,
                reason,
                command: "git fetch --unshallow".to_owned(),
            });
        }
        let branch = &self.target.branch;
        let is_current_here = self.target.remote.is_none() || self.target.publishes_local();
        let name = if is_current_here {
            trycore_base::text::shell_word(branch)
        } else {
            format!("{tip:.12}")
        };
        Ok(Standing::of(slice, fate, branch, &name))
    }

    /// The commit that reverts the merge by which `work` landed, if that still stands. Git would
    /// leave the work out of any later merge of its branch.
    pub async fn revert_of(&self, work: &str) -> Result<Option<String>> {
        const REVERTS: &str = "This reverts commit ";
        let Some((_, default)) = self.target.begins_at.as_ref().filter(|(_, tip)| tip != work)
        else {
            return Ok(None);
        };
        let search = [
            "rev-list",
            "--ignore-missing",
            "--no-commit-header",
            "--format=%H %b%x00",
            "--grep",
            REVERTS,
        ];
        let (target, since) = (refs::head(&self.target.branch), format!("^{work}"));
        let found = self.git.names(&[&search[..], &[default, &target, &since]].concat()).await?;
        let reverts = found.iter().filter_map(|commit| {
            let (revert, body) = commit.trim_start().split_once(' ')?;
            let undone =
                body.split_once(REVERTS)?.1.split(|c: char| !c.is_ascii_hexdigit()).next()?;
            refs::is_hash(undone).then_some((revert, undone))
        });
        let reverts: Vec<(&str, &str)> = reverts.collect();
        for (revert, undone) in &reverts {
            let stands = reverts.iter().all(|(_, other)| other != revert);
            if stands && self.git.commit(&format!("{undone}^2")).await?.as_deref() == Some(work) {
                return Ok(Some((*revert).to_owned()));
            }
        }
        Ok(None)
    }

    /// What the person has that landing does not go by.
    pub async fn caveats(&self) -> Result<Vec<String>> {
        let (mut caveats, default) = (Vec::new(), &self.default_branch);
        let on_disk =
            files::read_optional_text(&self.git.folder().join(CONFIG_FILE)).ok().flatten();
        if let Some(on_disk) = on_disk.and_then(|text| settings::Settings::parse(&text).ok())
            && (on_disk.table("land").ok().as_ref() != Some(&self.settings)
                || on_disk.table("forge").ok().as_ref() != Some(&self.forge))
        {
            caveats.push(format!("Changes to [land] and [forge] in {CONFIG_FILE} count once they are committed on {default}."));
        }
        if let Some(remote) = &self.target.remote {
            let (there, here) = (format!("refs/remotes/{remote}/{default}"), refs::head(default));
            let unpushed =
                self.git.text(&["rev-list", "-1", &format!("{there}..{here}"), "--"]).await;
            if unpushed.is_ok_and(|commit| !commit.is_empty()) {
                caveats.push(format!("{default} has commits that {remote} lacks. Landing sees them once you push them."));
            }
        }
        Ok(caveats)
    }
}
