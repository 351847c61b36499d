//! What git commands would do, worked out from their arguments and the files in `.git`.

mod branches;
mod push;

use std::path::PathBuf;

use trycore_proto::repo::Worktree;

use crate::action::{Action, Change, Discard, Head};
use crate::args::{Args, among};
use crate::git::{Config, is_ignored, repo};
use crate::paths;
use crate::shell::Status;
use crate::shell::programs::Process;
use crate::text::{Text, is_known, spaced};

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const COMMIT_VALUED: &str = "-m --message -F --file -C --reuse-message -c --reedit-message \
    -t --template --author --date --fixup --squash --cleanup --trailer";
/// Common commands that need no look at the aliases, since git lets none replace them.
const HARMLESS: &str = "add status log show merge tag config restore ls-files \
    grep blame cherry-pick revert describe rev-list cat-file apply reflog shortlog help version";
const MOST_ALIAS_STEPS: usize = 8;
/// `git clean` with more paths than this is not looked into.
const MOST_CLEANED: usize = 16;

/// One git command, with the global options read.
struct Git<'a, 'p> {
    process: &'a mut Process<'p>,
    dir: PathBuf,
    git_dir: Option<PathBuf>,
    /// The values of `-c`.
    settings: Vec<&'a str>,
}

/// The repository that a command addresses.
enum Place {
    Repo(Worktree),
    Outside,
    Unknown,
}

pub fn run(words: &[Text], process: &mut Process) {
    let (globals, command) = Args::leading(words, GLOBAL_VALUED);
    if globals.has("-h --help -v --version") {
        return;
    }
    let mut dir = process.state.cwd().to_owned();
    for step in globals.values("-C") {
        dir = paths::join(&paths::real(&dir), step);
    }
    let git_dir =
        globals.value("--git-dir").or(process.state.variable("GIT_DIR").map(|dir| &**dir));
    let git_dir = git_dir.map(|git_dir| paths::join(&dir, git_dir));
    Git { process, dir, git_dir, settings: globals.values("-c").collect() }.command(command, 0);
}

/// The commands of GitHub's CLI that change what is checked out.
pub fn run_gh(words: &[Text], process: &mut Process) {
    let args = Args::parse(words, "-b --branch -R --repo");
    let dir = process.state.cwd().to_owned();
    let mut git = Git { process, dir, git_dir: None, settings: Vec::new() };
    match args.operands.as_slice() {
        ["pr", "checkout", ..] => git.move_head(Head::named(args.value("-b --branch"))),
        ["pr", "merge", ..] if args.has("-d --delete-branch") => git.move_head(Head::unknown()),
        ["repo", "clone", ..] => git.clone_repo(&words[2..]),
        _ => {}
    }
}

impl Git<'_, '_> {
    fn command(&mut self, command: &[Text], alias_steps: usize) {
        let Some((name, words)) = command.split_first() else { return };
        if words.first().is_some_and(|word| among(word, "-h --help")) {
            return;
        }
        match &**name {
            "commit" => self.commit(&Args::parse(words, COMMIT_VALUED)),
            "push" => self.push(words),
            "subtree" => self.subtree(words),
            "checkout" => self.checkout(words),
            "switch" => self.switch(words),
            "branch" => self.branch(words),
            "worktree" => self.worktree(words),
            "init" => self.init(words),
            "clone" => self.clone_repo(words),
            "rebase" => self.rebase(words),
            "symbolic-ref" => self.symbolic_ref(words),
            "rev-parse" => self.rev_parse(words),
            "stash" | "flow" => self.start_branch(name, words),
            "reset" => self.reset(&Args::parse(words, "")),
            "clean" => self.clean(&Args::parse(words, "-e --exclude")),
            "rm" | "mv" => self.remove(name, &Args::parse(words, "")),
            "update-ref" => self.write_refs(Args::parse(words, "-m").operands.first().copied()),
            "fetch" | "pull" | "remote" => {
                self.write_refs(words.iter().filter_map(|word| Some(word.split_once(':')?.1)));
                self.process.state.disk_mut().fetched = true;
            }
            "diff" | "diff-index" | "show-ref" => self.process.status = Status::Either,
            _ if among(name, HARMLESS) => {}
            _ if !is_known(name) => self.opaque(&spaced(command), "git's subcommand is not known"),
            _ if alias_steps < MOST_ALIAS_STEPS => self.alias(name, words, alias_steps),
            _ => {}
        }
    }

    fn alias(&mut self, name: &str, words: &[Text], steps: usize) {
        let config = self.config();
        let Some(definition) = config.last(&format!("alias.{}", name.to_lowercase())) else {
            return;
        };
        match definition.strip_prefix('!') {
            Some(script) => {
                let arguments: Vec<_> =
                    words.iter().map(|word| crate::shell::quoted(word)).collect();
                let script = format!("{script} {}", arguments.join(" "));
                self.process.then_run = Some((self.dir.clone(), script.into()));
            }
            None => {
                let expanded =
                    shlex::split(definition).unwrap_or_default().into_iter().map(Text::from);
                self.command(&Vec::from_iter(expanded.chain(words.iter().cloned())), steps + 1);
            }
        }
    }

    fn opaque(&mut self, command: &str, why: &str) {
        self.process.act(Action::Opaque { text: format!("git {command}").into(), why: why.into() });
    }

    fn commit(&mut self, args: &Args) {
        if args.has("--dry-run --short --porcelain -h --help") {
            return;
        }
        let (repo, head) = match self.place() {
            Place::Outside => return,
            Place::Unknown => (paths::unknown(), Head::unknown()),
            Place::Repo(repo) => {
                let head = self.head_in(&repo);
                if let Head::Unborn(name) = &head {
                    self.set_head(&repo, Head::Branch(name.clone()));
                }
                (repo.root, head)
            }
        };
        self.process.act(Action::Commit { repo, head });
    }

    fn reset(&mut self, args: &Args) {
        if args.has("--hard") {
            self.process.act(Action::Discard(Discard::HardReset));
        }
    }

    /// `-X` removes only what git ignores.
    fn clean(&mut self, args: &Args) {
        let sweeping = args.has("-f --force") && args.has("-d -x") && !args.has("-n --dry-run -X");
        let ignored = |path: &&str| {
            is_ignored(&paths::real_parent(&paths::join(&self.dir, path)), self.process.context)
        };
        let names_paths = (1..=MOST_CLEANED).contains(&args.operands.len());
        if sweeping && !(names_paths && args.operands.iter().all(ignored)) {
            self.process.act(Action::Discard(Discard::Clean));
        }
    }

    fn remove(&mut self, name: &str, args: &Args) {
        let sources = args.operands.len().saturating_sub(usize::from(name == "mv"));
        for file in args.operands[..sources].iter().filter(|_| !args.has("--cached -n --dry-run")) {
            self.process.edit(&Text::from(&*paths::join(&self.dir, file)), Change::Delete);
        }
    }

    fn place(&self) -> Place {
        let start = self.git_dir.as_ref().unwrap_or(&self.dir);
        if !paths::is_known(start) || start.to_string_lossy().contains('*') {
            return Place::Unknown;
        }
        let is_canonical = start == self.process.context.root;
        let start = if is_canonical { start.clone() } else { paths::real(start) };
        let existing = match &self.git_dir {
            Some(_) => repo::at_git_dir(&start),
            None => repo::containing(&start),
        };
        let new =
            self.process.state.disk.new_repos.iter().filter(|new| start.starts_with(&new.root));
        let innermost =
            existing.into_iter().chain(new.cloned()).max_by_key(|r| r.root.as_os_str().len());
        innermost.map_or(Place::Outside, Place::Repo)
    }

    fn head_in(&self, repo: &Worktree) -> Head {
        let moved = self.process.state.disk.heads.get(&repo.git_dir);
        moved.cloned().unwrap_or_else(|| repo::head(repo))
    }

    /// None outside a repository.
    fn head(&self) -> Option<Head> {
        match self.place() {
            Place::Repo(repo) => Some(self.head_in(&repo)),
            Place::Unknown => Some(Head::unknown()),
            Place::Outside => None,
        }
    }

    fn set_head(&mut self, repo: &Worktree, head: Head) {
        self.process.state.disk_mut().heads.insert(repo.git_dir.clone(), head);
    }

    fn config(&self) -> Config {
        let repo = match self.place() {
            Place::Repo(repo) => Some(repo),
            _ => None,
        };
        Config::read(self.process.context.home, repo.as_ref(), &self.settings)
    }
}
