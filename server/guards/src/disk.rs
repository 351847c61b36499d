//! The disk as a command will find it: what is there now, plus what earlier commands did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use trycore_proto::repo::Worktree;

use crate::action::Head;
use crate::earlier::Earlier;
use crate::secrets::UncommittedSecrets;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    /// Folders that did not exist before the call.
    pub new_folders: BTreeSet<PathBuf>,
    pub files: BTreeMap<PathBuf, Rc<Text>>,
    /// Repositories and worktrees that did not exist before the call.
    pub new_repos: Vec<Worktree>,
    /// By git directory.
    pub heads: BTreeMap<PathBuf, Head>,
    /// What `git checkout -` returns to, by git directory.
    pub previous_heads: BTreeMap<PathBuf, Head>,
    /// Branches made (true) or deleted, by common git directory and name.
    pub branches: BTreeMap<(PathBuf, String), bool>,
    /// Whether the call has fetched, after which any branch may exist on a remote.
    pub fetched: bool,
    /// Whether the call has run a git command that may have ended a merge.
    pub git_has_acted: bool,
    pub earlier: Rc<Earlier>,
    /// The common git directories of the repositories that the call began with `git init`.
    pub begun: BTreeSet<PathBuf>,
    /// Each `KEY=VALUE` that the call has given git, with the repository's common git directory.
    pub git_settings: Vec<(PathBuf, String)>,
    pub uncommitted: Rc<UncommittedSecrets>,
}

impl Disk {
    pub fn len(&self) -> usize {
        let git = self.new_repos.len() + self.heads.len() + self.branches.len();
        self.new_folders.len() + self.files.len() + self.git_settings.len() + git
    }

    /// What the call itself wrote to a file. Other files are not read.
    pub fn content(&self, path: &Path) -> Rc<Text> {
        self.files.get(path).cloned().unwrap_or_else(|| Rc::new(Text::unknown()))
    }

    /// The name under which `<(…)` offers its output.
    pub fn open_pipe(&mut self, output: Rc<Text>) -> Text {
        let name = format!("/dev/fd/{}", self.files.len());
        self.files.insert(name.clone().into(), output);
        name.into()
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        path.is_dir() || self.new_folders.contains(path)
    }

    pub fn make_folder(&mut self, path: &Path) {
        let missing =
            path.ancestors().take_while(|folder| folder.parent().is_some() && !folder.exists());
        self.new_folders.extend(missing.map(Path::to_owned));
    }

    /// Whether all that is under `path` was made by this call, and not moved there.
    pub fn is_new(&self, path: &Path) -> bool {
        let is_in_new = |path: &Path| path.ancestors().any(|it| self.new_folders.contains(it));
        crate::paths::is_known(path)
            && is_in_new(path)
            && !self.earlier.overflowed
            && !self.earlier.moves().any(|(_, to)| is_in_new(to))
    }

    /// Keeps what holds on both disks.
    pub fn merge(&mut self, other: &Disk) {
        self.new_folders.retain(|folder| other.new_folders.contains(folder));
        self.files.retain(|path, text| other.files.get(path) == Some(text));
        self.new_repos.retain(|repo| other.new_repos.contains(repo));
        self.branches.retain(|branch, exists| other.branches.get(branch) == Some(exists));
        self.fetched &= other.fetched;
        self.git_has_acted |= other.git_has_acted;
        if self.earlier != other.earlier {
            Rc::make_mut(&mut self.earlier).merge(&other.earlier);
        }
        self.begun.retain(|repo| other.begun.contains(repo));
        self.git_settings.retain(|setting| other.git_settings.contains(setting));
        merge_heads(&mut self.heads, &other.heads);
        merge_heads(&mut self.previous_heads, &other.previous_heads);
    }
}

fn merge_heads(ours: &mut BTreeMap<PathBuf, Head>, theirs: &BTreeMap<PathBuf, Head>) {
    let repos = ours.keys().chain(theirs.keys());
    let disputed: Vec<_> =
        repos.filter(|repo| ours.get(*repo) != theirs.get(*repo)).cloned().collect();
    ours.extend(disputed.into_iter().map(|repo| (repo, Head::unknown())));
}
