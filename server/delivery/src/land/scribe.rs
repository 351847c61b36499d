//! Makes the commits that join the target: plainly, or with the person's signing and hook.

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::{files, text};

use crate::merge::Merger;

pub(super) struct Scribe {
    pub merger: Merger,
    /// Git with the person's hooks.
    hooks: Option<Git>,
    signs: bool,
}

impl Scribe {
    pub async fn new(git: &Git, as_configured: Option<&Git>) -> Result<Scribe> {
        let signs = match as_configured {
            Some(git) => git.ask(&["config", "--type=bool", "commit.gpgsign"]).await?,
            None => None,
        };
        let hooks = as_configured.map(|git| git.clone().kept());
        Ok(Scribe { merger: Merger::new(git), hooks, signs: signs.as_deref() == Some("true") })
    }

    /// The inner error is the hook's refusal of this message. A key that cannot sign fails them all.
    pub async fn commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<Result<String, String>> {
        let message = match &self.hooks {
            None => message.to_owned(),
            Some(git) => match through_hook(git, message).await? {
                Ok(edited) => edited,
                refusal => return Ok(refusal),
            },
        };
        if !self.signs {
            return self.merger.commit(tree, parents, &message).await.map(Ok);
        }
        let signed = self.merger.signed(tree, parents, &message).await;
        signed.map(Ok).map_err(|error| error.hint("Unlock the signing key, and land again."))
    }
}

async fn through_hook(git: &Git, message: &str) -> Result<Result<String, String>> {
    let folder = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
    let file = folder.path().join("COMMIT_EDITMSG");
    files::write(&file, format!("{message}\n"), files::Kind::Cache)?;
    let args = ["hook", "run", "--ignore-missing", "commit-msg", "--"].map(std::ffi::OsStr::new);
    let exit = git.run(&[&args[..], &[file.as_os_str()]].concat(), &[]).await?;
    if exit.code != Some(0) {
        let subject = message.lines().next().unwrap_or_default();
        return Ok(Err(format!(
            "the commit-msg hook refused \"{subject}\": {}",
            text::line(&exit.stderr, 600)
        )));
    }
    files::read_text(&file).map(Ok)
}
