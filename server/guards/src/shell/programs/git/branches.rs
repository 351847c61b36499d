//! The git commands that change, or report, what is checked out.

use std::path::PathBuf;

use trycore_proto::repo::Worktree;

use super::refs::branch_ref;
use super::{Git, Place};
use crate::action::{Action, Head, LANDING_BRANCH};
use crate::args::Args;
use crate::git::repo;
use crate::hazard::{Discard, Reach};
use crate::paths;
use crate::shell::Status;
use crate::text::{Text, is_known};

const SWITCH_FLAGS: &str = "--force --discard-changes --detach --track --patch --ours --theirs \
    --recurse-submodules";

impl Git<'_, '_> {
    pub(super) fn checkout(&mut self, words: &[Text]) {
        let args = Args::abbreviating(
            words,
            "-b -B --orphan --conflict --pathspec-from-file",
            SWITCH_FLAGS,
        );
        let has_paths = match args.before_dashes {
            Some(before) => args.operands.len() > before,
            None => args.operands.len() > 1,
        };
        if let Some(name) = args.value("-b -B --orphan") {
            self.start(name, &args, args.has("-B"));
        } else if has_paths || args.has("-p --patch --ours --theirs --pathspec-from-file") {
            self.check_out_paths(&args);
        } else {
            let name = args.operands.first().filter(|_| args.before_dashes.is_none());
            let is_path = name.is_some_and(|name| self.names_path(name));
            if is_path || name.is_some_and(|name| !is_known(name)) {
                self.check_out_paths(&args);
            }
            if !is_path {
                self.enter(&args);
            }
        }
    }

    pub(super) fn switch(&mut self, words: &[Text]) {
        let is_merging = |repo: &Worktree| repo.git_dir.join("MERGE_HEAD").exists();
        // Unlike `checkout`, it refuses then, even by force.
        if !self.process.state.disk.git_has_acted
            && matches!(self.place(), Place::Repo(repo) if is_merging(&repo))
        {
            self.process.status = Status::Failed;
            return;
        }
        let creating = "-c --create -C --force-create --orphan";
        let args = Args::abbreviating(words, creating, SWITCH_FLAGS);
        match args.value(creating) {
            Some(name) => self.start(name, &args, args.has("-C --force-create")),
            None => self.enter(&args),
        }
    }

    /// Returns the revision that a switch with these arguments goes to.
    fn force<'w>(&mut self, args: &Args<'w>) -> &'w str {
        let target = args.operands.first().copied().unwrap_or("HEAD");
        if args.has("-f --force --discard-changes") {
            self.overwrite(&[], Reach::All, Some(target));
            self.recurse(args);
        }
        target
    }

    fn start(&mut self, name: &str, args: &Args, resets: bool) {
        let target = self.force(args);
        if !args.has("--orphan") {
            self.set_ref(branch_ref(name), target, resets);
        }
        self.create_and_enter(name, resets);
    }

    pub(super) fn create_and_enter(&mut self, name: &str, resets: bool) {
        let Place::Repo(repo) = self.place() else { return };
        self.write_refs([name]);
        self.process.may_be_refused = !resets && self.has_branch(&repo, name);
        self.process.status = Status::Succeeded;
        self.note_branch(&repo, name, true);
        let unborn = matches!(self.head_in(&repo), Head::Unborn(_));
        self.move_head(if unborn { Head::Unborn(name.into()) } else { Head::Branch(name.into()) });
    }

    fn enter(&mut self, args: &Args) {
        let target = self.force(args);
        let Place::Repo(repo) = self.place() else { return };
        let head = match args.operands.first().copied() {
            _ if args.has("-d --detach") => Head::Detached,
            None | Some("HEAD" | "@") => return,
            Some(name) if args.has("-t --track") => {
                Head::Branch(name.split_once('/').map_or(name, |(_, branch)| branch).into())
            }
            Some(name) if self.has_branch(&repo, name) => {
                self.process.status = Status::Succeeded;
                Head::Branch(name.into())
            }
            Some(name) => {
                let head = self.head_at(&repo, name);
                let is_by_name = head.branch().and_then(Text::known) == Some(name);
                self.process.may_be_refused = is_by_name
                    && !self.process.state.disk.fetched
                    && !repo::has_remote_branch(&repo, name);
                head
            }
        };
        if head == Head::Detached {
            self.detach_at(&repo, target);
        }
        self.move_head(head);
    }

    /// Whether an operand that could be either is a path, and not a revision.
    pub(super) fn names_path(&self, name: &str) -> bool {
        let is_revision = |repo: &Worktree| {
            self.has_branch(repo, name)
                || !paths::join(&self.dir, name).exists()
                    && self.head_at(repo, name) == Head::Detached
        };
        (name.contains('*') || self.is_path(name))
            && !matches!(self.place(), Place::Repo(repo) if is_revision(&repo))
    }

    /// A deleted file can be checked out too, so a name with an extension counts.
    fn is_path(&self, name: &str) -> bool {
        let path = paths::join(&self.dir, name);
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let has_extension = extension.len() > 1 && extension.starts_with(char::is_alphabetic);
        let is_work_branch = self.process.context.policy().accepts_prefix_of(name);
        path.exists() || name.starts_with([':', '.']) || has_extension && !is_work_branch
    }

    /// What is checked out by a name that may not be a local branch. One that names nothing is
    /// taken for a branch that git may find on a remote.
    fn head_at(&self, repo: &Worktree, name: &str) -> Head {
        if matches!(name, "-" | "@{-1}") {
            let previous = self.process.state.disk.previous_heads.get(&repo.git_dir).cloned();
            return previous.or_else(|| repo::previous_head(repo)).unwrap_or_else(Head::unknown);
        }
        let is_ref = |kind| repo.has_ref(&format!("refs/{kind}/{name}"));
        let detaches = name.contains(['~', '^', '{'])
            || ["origin/", "upstream/", "tags/", "refs/", "FETCH_HEAD"]
                .iter()
                .any(|p| name.starts_with(p))
            || repo::is_object_name(name)
            || ["tags", "remotes"].into_iter().any(is_ref);
        if detaches && !self.has_branch(repo, name) {
            Head::Detached
        } else {
            Head::Branch(name.into())
        }
    }

    pub(super) fn move_head(&mut self, head: Head) {
        let Place::Repo(repo) = self.place() else { return };
        let left = self.head_in(&repo);
        if left == Head::Detached && head != left {
            self.delete_refs(vec!["HEAD".to_owned()], true);
        }
        self.process.state.disk_mut().previous_heads.insert(repo.git_dir.clone(), left);
        self.set_head(&repo, head);
    }

    fn has_branch(&self, repo: &Worktree, name: &str) -> bool {
        let noted =
            self.process.state.disk.branches.get(&(repo.common_dir.clone(), name.to_owned()));
        is_known(name)
            && noted.copied().unwrap_or_else(|| repo.has_ref(&format!("refs/heads/{name}")))
    }

    /// Notes a command that writes the refs with these names.
    pub(super) fn write_refs<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        if names.into_iter().any(|name| name.trim_start_matches("refs/heads/") == LANDING_BRANCH) {
            self.process.act(Action::MoveLanding);
        }
    }

    fn note_branch(&mut self, repo: &Worktree, name: &str, exists: bool) {
        self.process
            .state
            .disk_mut()
            .branches
            .insert((repo.common_dir.clone(), name.to_owned()), exists);
    }

    pub(super) fn branch(&mut self, words: &[Text]) {
        let args = Args::abbreviating(
            words,
            "-u --set-upstream-to --contains --sort --format",
            "--delete --force --move --copy --remotes --all --list --track --show-current",
        );
        if args.has("--show-current") {
            return self.print_head("", "");
        } else if args.operands.is_empty() {
            return;
        }
        self.change_branches(&args);
        let Place::Repo(repo) = self.place() else { return };
        let head = self.head_in(&repo);
        match args.operands.as_slice() {
            names if args.has("-d -D --delete -m -M --move") => {
                self.write_refs(names.iter().copied())
            }
            [name, ..] if args.has("-f --force") => self.write_refs([*name]),
            _ => {}
        }
        match args.operands.as_slice() {
            names if args.has("-d -D --delete") => {
                names.iter().for_each(|name| self.note_branch(&repo, name, false));
            }
            [old @ .., new] if args.has("-m -M --move") => {
                self.note_branch(&repo, new, true);
                let is_current = |name: &Text| old.first().is_none_or(|old| *old == &**name);
                match head {
                    Head::Branch(name) if is_current(&name) => {
                        self.set_head(&repo, Head::Branch((*new).into()))
                    }
                    Head::Unborn(name) if is_current(&name) => {
                        self.set_head(&repo, Head::Unborn((*new).into()))
                    }
                    _ => {}
                }
            }
            [name, ..] if !args.has("-l --list -a -r") => self.note_branch(&repo, name, true),
            _ => {}
        }
    }

    /// `git flow KIND start NAME`.
    pub(super) fn flow(&mut self, words: &[Text]) {
        if let [kind, "start", name, ..] = Args::parse(words, "").operands[..] {
            self.create_and_enter(&format!("{kind}/{name}"), false);
        }
    }

    pub(super) fn rebase(&mut self, words: &[Text]) {
        let args = Args::abbreviating(
            words,
            "--onto -x --exec -s --strategy -X --strategy-option",
            "--abort --skip",
        );
        self.abandon(&args, Reach::All);
        if let ([_, branch], Place::Repo(repo)) = (args.operands.as_slice(), self.place())
            && *branch != "HEAD"
        {
            self.move_head(self.head_at(&repo, branch));
        }
        self.drop_in_rebase(&args);
    }

    pub(super) fn symbolic_ref(&mut self, words: &[Text]) {
        let args = Args::parse(words, "-m");
        match args.operands.as_slice() {
            ["HEAD"] => self.print_head(if args.has("--short") { "" } else { "refs/heads/" }, ""),
            ["HEAD", target] => {
                self.create_and_enter(target.trim_start_matches("refs/heads/"), true)
            }
            _ => {}
        }
    }

    pub(super) fn rev_parse(&mut self, words: &[Text]) {
        let args = Args::parse(words, "");
        match (args.operands.as_slice(), self.place()) {
            (["HEAD" | "@"], _) if args.has("--abbrev-ref") => self.print_head("", "HEAD"),
            ([], Place::Repo(repo)) if args.has("--show-toplevel") => {
                self.process.print_line(&Text::from(&*repo.root));
            }
            _ => {}
        }
    }

    fn print_head(&mut self, prefix: &str, when_detached: &str) {
        match self.head().as_ref().map(Head::branch) {
            Some(Some(name)) => self.process.print_line(&format!("{prefix}{}", &**name)),
            Some(None) => self.process.print_line(when_detached),
            None => return,
        }
        self.process.status = Status::Succeeded;
    }

    pub(super) fn worktree(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, "-b -B --reason", "--force --detach");
        if let ["remove", name] = args.operands[..] {
            let (path, forced) =
                (paths::real(&paths::join(&self.dir, name)), args.has("-f --force"));
            return self.discard(|_, _| Discard::Worktree { path, name: name.to_owned(), forced });
        }
        let (["add", path, start @ ..], Place::Repo(repo)) =
            (args.operands.as_slice(), self.place())
        else {
            return;
        };
        if let Some(name) = args.value("-b -B") {
            self.set_ref(branch_ref(name), start.first().unwrap_or(&"HEAD"), args.has("-B"));
        }
        let folder = paths::join(&self.dir, path);
        let head = match (args.value("-b -B"), start.first()) {
            (Some(name), _) => Head::Branch(name.into()),
            _ if args.has("-d --detach") => Head::Detached,
            (None, Some(&"HEAD")) => Head::Detached,
            (None, Some(start)) => self.head_at(&repo, start),
            (None, None) => Head::Branch(
                folder.file_name().unwrap_or_default().to_string_lossy().as_ref().into(),
            ),
        };
        if let Some(name) = head.branch() {
            self.note_branch(&repo, name, true);
        }
        self.add_repo(folder, Some(repo.common_dir), head);
    }

    pub(super) fn init(&mut self, words: &[Text]) {
        let args = Args::parse(words, "-b --initial-branch --template --separate-git-dir");
        let folder = paths::join(&self.dir, args.operands.first().unwrap_or(&"."));
        if !folder.join(".git").exists() {
            let config = self.config();
            let name = args.value("-b --initial-branch").or(config.last("init.defaultBranch"));
            self.process.state.disk_mut().begun.insert(paths::real(&folder).join(".git"));
            self.add_repo(folder, None, Head::Unborn(name.unwrap_or("master").into()));
        }
    }

    pub(super) fn clone_repo(&mut self, words: &[Text]) {
        let args = Args::parse(
            words,
            "-b --branch -o --origin -c --config --depth --filter --reference -j",
        );
        // After `--`, gh takes options for git.
        let operands = args.operands.split(|operand| operand.starts_with('-')).next();
        let folder = match operands.unwrap_or_default() {
            [_, folder] => folder,
            [url] => {
                let url = url.trim_end_matches('/').trim_end_matches(".git");
                url.rsplit(['/', ':']).next().unwrap_or(url)
            }
            _ => return,
        };
        let head = Head::named(args.value("-b --branch"));
        self.process.state.disk_mut().fetched = true;
        self.add_repo(paths::join(&self.dir, folder), None, head);
    }

    fn add_repo(&mut self, folder: PathBuf, common_dir: Option<PathBuf>, head: Head) {
        let root = paths::real(&folder);
        let git_dir = root.join(".git");
        let repo =
            Worktree { common_dir: common_dir.unwrap_or_else(|| git_dir.clone()), git_dir, root };
        self.set_head(&repo, head);
        let disk = self.process.state.disk_mut();
        disk.make_folder(&folder);
        disk.new_repos.push(repo);
    }
}
