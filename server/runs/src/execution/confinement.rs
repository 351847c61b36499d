//! Which autonomy a turn really has, and the confined shell that goes with `sandboxed`.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use trycore_base::process::Environment;
use trycore_delivery::sandbox::{self, Mode, Policy, Sandbox, Site};
use trycore_proto::repo::Worktree;

use super::Execution;
use crate::error::{Error, Result, refused};
use crate::run::{Job, Run};
use crate::store::blocking;
use crate::topology::{Autonomy, Seat, provider_of};

pub(super) struct Confinement {
    pub autonomy: Autonomy,
    pub shell: Option<Shell>,
    /// For the log, if the turn is not confined as was wanted, or is without anyone having asked.
    pub note: Option<String>,
}

/// It is removed when dropped, with its commands' temporary files.
pub(super) struct Shell {
    home: TempDir,
    _temp: TempDir,
}

impl Execution {
    /// `sandboxed` lets any command run, so it holds only together with a shell.
    pub(super) async fn confinement(
        &self,
        run: &Run,
        job: &Job,
        seat: &Seat,
        (folder, env): (&Path, &Environment),
    ) -> Result<Confinement> {
        let (policy, roster) = (run.config.checks()?.verify.policy(), &self.crew.roster);
        let is_picked = roster.topology.agent(&seat.reference).is_err();
        let is_wanted = seat.agent.autonomy == Autonomy::Sandboxed
            || (is_picked && policy.sandbox != Mode::Off);
        if !is_wanted {
            return Ok(Confinement { autonomy: seat.agent.autonomy, shell: None, note: None });
        }
        let standard = |note| Ok(Confinement { autonomy: Autonomy::Standard, shell: None, note });
        let because = |why: String| Some(format!("its autonomy is `standard`, since {why}"));
        let provider = provider_of(&seat.reference);
        if !matches!(job, Job::Task(_)) {
            return standard(None);
        } else if let Err(why) = sandbox::availability() {
            return standard(because(why.to_string()));
        } else if !roster.providers.iter().any(|it| it.id == provider && it.takes_a_shell) {
            return standard(because(format!("the commands of {provider} cannot be confined")));
        }
        let (root, folder, env) = (self.charter.root.clone(), folder.to_owned(), env.clone());
        let shell = blocking(move || Shell::new(policy, &root, &folder, &env)).await??;
        let note = Some("its commands run in the sandbox".to_owned());
        Ok(Confinement { autonomy: Autonomy::Sandboxed, shell: Some(shell), note })
    }
}

impl Shell {
    fn new(policy: Policy, root: &Path, folder: &Path, env: &Environment) -> Result<Shell> {
        let gone = || refused!("the run's checkout, {}, is gone. Begin a new run.", root.display());
        let repository = Worktree::discover(root).ok_or_else(gone)?;
        let make_in = |parent: &Path| {
            let made = tempfile::Builder::new().prefix(".trycore-").tempdir_in(parent);
            made.map_err(|error| Error::file("write in", parent, error))
        };
        // Beside the worktree, since `writable` may well name the folder for temporary files.
        let (home, temp) = (folder.parent().unwrap_or(root), std::env::temp_dir());
        let (home, temp) = (make_in(home)?, make_in(&temp)?);
        let site = Site { folder, temp: temp.path(), repository: &repository };
        let sandbox = Sandbox::for_checks(&Policy { sandbox: Mode::On, ..policy }, &site, env)?;
        let shell = Shell { home, _temp: temp };
        sandbox.write_shell(&shell.path())?;
        Ok(shell)
    }

    /// OpenCode tells a shell's kind by its name.
    pub fn path(&self) -> PathBuf {
        self.home.path().join("bash")
    }
}
