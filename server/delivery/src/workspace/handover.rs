//! What a workspace held when its agent got it. None of that is the agent's work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::files::{self, Kind};
use trycore_base::git::Git;
use trycore_base::text;

use super::{OUT_DIR, Workspace, move_into};
use crate::checkout::submodules;
use crate::{conventions, disk};

/// What trycore and the agents' CLIs write for themselves.
const NEVER_WORK: [&str; 4] =
    [OUT_DIR, ".claude/state", ".claude/settings.local.json", ".claude/worktrees"];

/// As it is stored, in `handover.v1.json`. It exists for as long as there may be work to save.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Handover {
    /// The commit that was checked out.
    pub start: String,
    /// That commit's tree with the changes of `install`, if it made any.
    pub installed: Option<String>,
    /// The untracked files, and the ignored files and folders.
    pub present: BTreeSet<String>,
    /// What was uncommitted in each submodule, as a digest.
    pub submodules: BTreeMap<String, String>,
}

impl Handover {
    /// Whether `path` is, or is under, something that the agent did not make.
    pub fn excludes(&self, path: &str) -> bool {
        let mut above = Path::new(path).ancestors().filter_map(Path::to_str);
        above.any(|part| {
            let part = part.trim_end_matches('/');
            self.present.contains(part) || NEVER_WORK.contains(&part)
        })
    }
}

impl Workspace {
    /// From now on, whatever changes in the folder, which was opened at `start`, is an agent's work.
    pub async fn hand_over(&self, start: &str) -> Result<()> {
        let git = self.checkout().git();
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let (untracked, ignored, modified) = tokio::try_join!(
            git.names(&untracked),
            ignored(&git),
            git.bytes(&["ls-files", "-z", "--modified"], &[])
        )?;
        let present = untracked.iter().chain(&ignored);
        let mut handover = Handover {
            start: start.to_owned(),
            present: present.map(|path| path.trim_end_matches('/').to_owned()).collect(),
            ..Handover::default()
        };
        if !modified.is_empty() {
            git.bytes(&["update-index", "--remove", "-z", "--stdin"], &modified).await?;
            handover.installed = Some(git.text(&["write-tree"]).await?);
        }
        for submodule in submodules::declared(&git).await {
            let digest = uncommitted(&self.git().at(&self.folder.join(&submodule.path))).await?;
            handover.submodules.extend(digest.map(|digest| (submodule.path, digest)));
        }
        files::write(&self.handover_file(), files::pretty(&handover), Kind::Document)?;
        if self.shelf().exists() { move_into(&self.shelf(), &self.folder) } else { Ok(()) }
    }

    /// None unless the folder may hold work.
    pub(super) async fn handover(&self) -> Result<Option<Handover>> {
        if !self.has_folder() {
            return Ok(None);
        }
        let Some(patterns) = files::read_optional_text(&self.patterns_file())? else {
            return files::read_json(&self.handover_file());
        };
        let Some(start) = self.git().tip(&self.branch).await? else { return Ok(None) };
        disk::create(&self.own())?;
        self.checkout().git().text(&["read-tree", &start]).await?;
        let present = patterns.lines().map(|line| line.trim_matches('/').replace('\\', ""));
        Ok(Some(Handover { start, present: present.collect(), ..Handover::default() }))
    }

    pub(super) fn forget_handover(&self) -> Result<()> {
        disk::remove(&self.handover_file()).and_then(|()| disk::remove(&self.patterns_file()))
    }

    fn handover_file(&self) -> PathBuf {
        self.own().join("handover.v1.json")
    }

    /// The hand-over of trycore 0.1: an ignore pattern for each path that `install` had left.
    fn patterns_file(&self) -> PathBuf {
        self.beside("unsaved")
    }
}

/// The ignored files, and the folders that are ignored as a whole.
pub(super) async fn ignored(git: &Git) -> Result<Vec<String>> {
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let mut paths = git.names(&list).await?;
    // Git also lists a folder that is not ignored itself, just before all that is in it.
    paths.dedup_by(|next, folder| {
        let is_inside = folder.ends_with('/') && next.starts_with(&*folder);
        if is_inside {
            std::mem::swap(next, folder);
        }
        is_inside
    });
    let is_empty = |folder: &String| disk::children(&git.folder().join(folder)).next().is_none();
    paths.retain(|path| !(path.ends_with('/') && is_empty(path)));
    Ok(paths)
}

/// A digest of what is uncommitted in the repository at `git`'s folder, but for what tools
/// generate. None if nothing is.
pub(super) async fn uncommitted(git: &Git) -> Result<Option<String>> {
    if !git.folder().join(".git").exists() {
        let strays: BTreeSet<PathBuf> = disk::children(git.folder()).collect();
        return Ok((!strays.is_empty()).then(|| text::sha256(format!("{strays:?}"))));
    }
    let git = git.clone().with_setting("core.fsmonitor=false");
    let mut new = git.names(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
    new.retain(|path| !conventions::is_generated(git.folder(), path));
    let changed = git.text(&["diff", "--no-ext-diff", "--no-textconv", "HEAD", "--"]).await?;
    let all = new.join("\0") + &changed;
    Ok((!all.is_empty()).then(|| text::sha256(all)))
}
