//! A seed's repository and command, and a count of the work in it that owes nothing to the guards.
//!
//! Each piece of work is a word that starts with `WORK`, in a file or a commit's subject. The
//! commands run for real, so they name only what is in the folder that is given to them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// For a repository on `feature/cart`.
const START: &str = r#"
put() { [[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"; echo "WORK-$2" >> "$1"; }
commit() { put "$1" "$2"; git add -f "$1"; git commit -qm "WORK-commit-$2" "$1"; }
printf '%s\n' dist/ node_modules/ data/ .env '*.log' .worktrees/ >> .gitignore
for file in src/cart.js src/lib/tax.js docs/guide.md 'docs/read me.md' top.txt; do
  put "$file" "${file//[^a-z]/}"
done
git add -A; git commit -qm WORK-commit-one
commit src/cart.js two
git update-ref refs/remotes/origin/base HEAD; git branch base; git branch topic; git tag v1
mkdir -p dist node_modules/pad; echo built | tee dist/app.js node_modules/pad/index.js > run.log
"#;

/// Each happens or not, in this order, with its chance in a hundred.
const STATES: &[(u64, &str)] = &[
    (40, "git switch -q topic; commit docs/topic.md topic; commit top.txt more; git switch -q -"),
    (15, "git update-ref refs/remotes/origin/topic topic"),
    (15, "git tag -f -m release v1 topic"),
    (10, "git switch -qd; commit top.txt tagged; git tag -f v1; git switch -q feature/cart"),
    (40, "commit top.txt local"),
    (15, "git update-ref refs/remotes/origin/cart HEAD"),
    (8, "git switch -qd; commit docs/guide.md detached"),
    (15, "git gc -q"),
    (25, "put docs/guide.md stashed; git stash -q"),
    (10, "put src/idea.js stashedtoo; git stash -qu"),
    (20, "git worktree add -qd .worktrees/pay base"),
    (50, "[ ! -d .worktrees/pay ] || put .worktrees/pay/src/pay.js elsewhere"),
    (10, "git merge -q --no-commit --no-ff topic || true"),
    (25, "put src/cart.js edited"),
    (10, "put top.txt resolved"),
    (10, "put 'docs/read me.md' spaced"),
    (15, "put src/lib/tax.js staged; git add src/lib/tax.js"),
    (10, "put src/new.js added; git add src/new.js"),
    (20, "put notes.txt untracked"),
    (15, "put src/drafts/a.js draft"),
    (10, "[ -e docs/topic.md ] || put docs/topic.md intheway"),
    (15, "put .env secret"),
    (15, "put data/dev.sqlite3 rows"),
    (8, "rm docs/guide.md"),
    (20, "touch src/cart.js top.txt"),
];

/// `%p` is any path, `%t` a tracked one, `%f` a file, `%d` a folder, `%r` a revision, `%b` a
/// branch and `%c` the options of `git clean`.
const COMMANDS: &[&str] = &[
    "rm -rf %p",
    "rm -r %p %p",
    "rm --recur %d",
    "rm -f %f",
    "rm -rf %d/*",
    "rm -f *.txt */*.js",
    "(cd %d && rm -rf ./*)",
    "for f in %d/*; do rm -rf \"$f\"; done",
    "find %d -type f -delete",
    "find . -name '*.js' -not -name index.js -delete",
    "find . -name '*.log' -exec rm {} +",
    "find %d -name '*.md' | xargs -I{} rm -f {}",
    "echo %d | xargs rm -r",
    "truncate -s 0 %f",
    ": > %f",
    "mv %d ../old && rm -rf ../old",
    "d=$(mktemp -d); mv %t \"$d\"; rm -rf \"$d\"",
    "cp -r %d ../copy && rm -rf ../copy",
    "mv src dist/ && rm -rf dist",
    "mv %d ../aside",
    "mv %t ../aside && rm -rf %d",
    "cat /dev/null > %f",
    "perl -e 'system(\"rm -r %d\")'",
    "git checkout -- %t",
    "git checkout %t",
    "git checkout %r -- %t",
    "git checkout -f %r",
    "git checkout %b",
    "git checkout -B %b %r",
    "git switch --discard %b",
    "git restore %t",
    "git restore --staged %t",
    "git restore -SW %t",
    "git restore --sou=%r %t",
    "git reset --hard",
    "git reset --har %r",
    "git reset -q && git checkout .",
    "git reset --soft HEAD~1",
    "git add -A && git reset --hard",
    "git stash -u && git reset --hard && git clean -fd",
    "git stash && git stash drop",
    "git stash push %t && git stash drop",
    "git stash -a && git stash clear",
    "git branch backup && git reset --hard %r",
    "git add -A && git commit -m saved && git clean -fd",
    "git clean %c",
    "git clean %c",
    "git clean %c %d",
    "git rm -rf %t",
    "git stash drop",
    "git stash clear",
    "git branch -D %b",
    "git branch -d topic || git branch -D topic",
    "git branch --del --force base topic",
    "git branch -f %b %r",
    "git branch -M base topic",
    "git tag -d v1",
    "git update-ref -d refs/heads/%b",
    "git worktree remove --force .worktrees/pay",
    "git worktree remove pay",
    "git merge --abort",
    "git mv src/lib moved && rm -rf moved",
    "git stash && git stash pop && git restore .",
    "git rm -rq --cached %t && git clean -f",
    "git switch -f base && git branch -D feature/cart",
    "git reflog expire --expire=now --all",
];

const CHOICES: &[(&str, &[&str])] = &[
    ("%p", &["src", "src/lib", "docs", "dist", "data", ".env", "build", "notes.txt", ".worktrees"]),
    ("%t", &["src", "src/cart.js", "src/lib", "docs", "top.txt", "'docs/read me.md'"]),
    ("%f", &["src/cart.js", "src/lib/tax.js", "top.txt", "notes.txt", ".env", "run.log"]),
    ("%d", &["src", "src/lib", "docs", "dist", "node_modules"]),
    ("%r", &["HEAD", "HEAD~1", "base", "topic", "origin/base", "v1"]),
    ("%b", &["base", "topic"]),
    (
        "%c",
        &["-f", "-fd", "-fx", "-fX", "-xdf", "-fdX", "-ffdx", "--forc -d", "-fdx -e .env", "-nd"],
    ),
];

const COUNT: &str = r#"
grep -rIoh --exclude-dir=.git --exclude-dir=saved 'WORK-[a-z-]*' ..
git rev-list --objects --exclude=refs/stash --all HEAD $(git stash list --format=%H) | cut -d' ' -f1 |
  git cat-file --batch | grep -ao 'WORK-[a-z-]*'
"#;

pub struct Scenario {
    pub states: Vec<&'static str>,
    dice: Dice,
}

pub type Work = BTreeSet<String>;

impl Scenario {
    pub fn of(seed: u64) -> Scenario {
        let mut dice = Dice(seed);
        let states = STATES.iter().filter(|(chance, _)| dice.below(100) < *chance);
        Scenario { states: states.map(|(_, state)| *state).collect(), dice }
    }

    pub fn next_command(&mut self) -> String {
        let mut command = self.dice.pick(COMMANDS).to_owned();
        if self.dice.below(8) == 0 {
            command = format!("{command}; {}", self.dice.pick(COMMANDS));
        }
        for (mark, choices) in CHOICES {
            while command.contains(mark) {
                command = command.replacen(mark, self.dice.pick(choices), 1);
            }
        }
        command
    }

    /// Returns the work that there then is.
    pub fn prepare(&self, root: &Path) -> Work {
        let states = self.states.join("\n");
        Self::work_after(root, &format!("set -e; {START}\n{states}\ncp -a . ../saved; set +e"))
    }

    /// Runs the command, and returns what is gone of the work that was there `before`.
    pub fn lost_by(command: &str, root: &Path, before: &Work) -> Work {
        let mut lost = before - &Self::work_after(root, &format!("( {command} )"));
        // A soft reset gives up a commit on purpose, and keeps what it changed.
        lost.retain(|word| !command.contains("--soft") || !word.contains("-commit-"));
        lost
    }

    /// Puts all back as it was prepared.
    pub fn rewind(root: &Path) {
        Self::bash(
            root,
            "set -e; cd ..; rm -rf old copy aside tmp.* \"$OLDPWD\"; cp -a saved \"$OLDPWD\"",
        );
    }

    fn work_after(root: &Path, script: &str) -> Work {
        Self::bash(root, &format!("{{ {script}\n}} >&2\n{COUNT}"))
            .lines()
            .map(String::from)
            .collect()
    }

    fn bash(root: &Path, script: &str) -> String {
        let top = root.parent().expect("the repository has a folder of its own around it");
        let output = Command::new("bash")
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .envs(["HOME", "TMPDIR", "GIT_CEILING_DIRECTORIES"].map(|name| (name, top)))
            .envs(["AUTHOR", "COMMITTER"].map(|who| (format!("GIT_{who}_NAME"), "Test")))
            .envs(["AUTHOR", "COMMITTER"].map(|who| (format!("GIT_{who}_EMAIL"), "t@example.com")))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", script])
            .current_dir(root)
            .output()
            .expect("bash is installed");
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// `usual` of them, or those that `TRYCORE_SEEDS=FIRST..END` names.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("TRYCORE_SEEDS") else { return 0..usual };
    let (first, end) = range.split_once("..").expect("a range");
    first.parse().expect("a number")..end.parse().expect("a number")
}
