//! What git commands would do, worked out from their arguments and the files in `.git`.

mod branches;
mod discard;
mod push;
mod refs;
mod settings;
mod staging;

use std::path::PathBuf;

use trycore_proto::repo::Worktree;

use self::settings::NO_VERIFY;
use crate::action::{Action, Head};
use crate::args::{Args, among};
use crate::git::repo;
use crate::paths;
use crate::shell::Status;
use crate::shell::programs::Process;
use crate::temporary::Temporary;
use crate::text::{Text, is_known, spaced};

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const COMMIT_VALUED: &str = "-m --message -F --file -C --reuse-message -c --reedit-message \
    -t --template --author --date --fixup --squash --cleanup --trailer";
const COMMIT_FLAGS: &str = "--all --allow-empty --dry-run --short --porcelain";
/// Common commands that need no look at the aliases, since git lets none replace them.
const HARMLESS: &str = "status log show config ls-files grep blame describe rev-list cat-file \
    apply shortlog help version";
const MOST_ALIAS_STEPS: usize = 8;

/// One git command, with the global options read.
struct Git<'a, 'p> {
    process: &'a mut Process<'p>,
    dir: PathBuf,
    git_dir: Option<PathBuf>,
    work_tree: Option<PathBuf>,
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
    let folder = |option: &str, variable: &str| {
        let folder = globals.value(option).or(process.state.variable(variable).map(|it| &**it));
        folder.map(|folder| paths::join(&dir, folder))
    };
    let (git_dir, work_tree) =
        (folder("--git-dir", "GIT_DIR"), folder("--work-tree", "GIT_WORK_TREE"));
    let settings = globals.values("-c").collect();
    Git { process, dir, git_dir, work_tree, settings }.command(command, 0);
    let acts = command.first().is_some_and(|name| !among(name, HARMLESS));
    if acts && !process.state.disk.git_has_acted {
        process.state.disk_mut().git_has_acted = true;
    }
}

/// The commands of GitHub's CLI that change what is checked out.
pub fn run_gh(words: &[Text], process: &mut Process) {
    let args = Args::parse(words, "-b --branch -R --repo");
    let dir = process.state.cwd().to_owned();
    let mut git = Git { process, dir, git_dir: None, work_tree: None, settings: Vec::new() };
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
        self.note_settings(name, words);
        if &**name == "merge" {
            let by_option = Args::parse(words, "-m").has(NO_VERIFY);
            self.note_skipped("pre-merge-commit commit-msg", by_option);
        }
        match &**name {
            "commit" => self.commit(words),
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
            "flow" => self.flow(words),
            "add" | "stage" => {
                self.stage_secrets(words);
                self.add(words);
            }
            "stash" => self.stash(words),
            "reset" => self.reset(words),
            "restore" => self.restore(words),
            "clean" => self.clean(words),
            "rm" | "mv" => self.remove(name, words),
            "read-tree" | "checkout-index" => self.plumbing(name, words),
            "submodule" => self.submodule(words),
            "merge" | "cherry-pick" | "revert" | "am" => self.combine(name, words),
            "tag" => self.tag(words),
            "update-ref" => self.update_ref(words),
            "reflog" | "gc" | "prune" => self.expire(name, words),
            "filter-branch" | "filter-repo" => self.rewrite(words),
            "fetch" | "pull" | "remote" => {
                self.fetch(words);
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
                let command = Vec::from_iter(expanded.chain(words.iter().cloned()));
                self.process.note_rules("git", &command);
                self.command(&command, steps + 1);
            }
        }
    }

    fn opaque(&mut self, command: &str, why: &str) {
        self.process.act(Action::Opaque { text: format!("git {command}").into(), why: why.into() });
    }

    fn commit(&mut self, words: &[Text]) {
        let args = Args::abbreviating(words, COMMIT_VALUED, COMMIT_FLAGS);
        if args.has("--dry-run --short --porcelain -h --help") {
            return;
        }
        // The value of `-u` or `-S` is joined to it, as in `-uno`.
        let is_joined = |word: &Text| word.starts_with("-u") || word.starts_with("-S");
        let has_n = args.has("-n") && !words.iter().any(|it| is_joined(it) && it.contains('n'));
        self.note_skipped("pre-commit commit-msg", has_n || args.has(NO_VERIFY));
        self.commit_secrets(&args);
        let (repo, head) = match self.place() {
            Place::Outside => return,
            Place::Unknown => (paths::unknown(), Head::unknown()),
            Place::Repo(repo) => {
                let head = self.head_in(&repo);
                self.grow(&repo, &head);
                self.note_commit(&repo, &args);
                if let Head::Unborn(name) = &head {
                    self.set_head(&repo, Head::Branch(name.clone()));
                }
                if self.is_scratch(&repo) {
                    return;
                }
                (repo.root, head)
            }
        };
        self.process.act(Action::Commit { repo, head });
    }

    /// Whether the call has begun the repository, in a temporary folder.
    fn is_scratch(&self, repo: &Worktree) -> bool {
        self.process.state.disk.begun.contains(&repo.common_dir)
            && Temporary::of(self.process.context).holds(&repo.root)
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
}
