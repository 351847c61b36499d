//! A small project whose slices are quick to make and to check, for the tests and the benchmark of
//! landing.

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;

use crate::sandbox::{Output, Repo, Sandbox};

pub const LANDED: &str = "trycore/landed";
const CONFIG: &str = ".trycore/config.toml";
/// It counts its runs, and then does what the test has put in `meanwhile.sh`. A tree fails if a file
/// in `parts` says "broken", or if two of them say "the only seat".
const CHECK: &str = r#"echo run >>"$1/runs"
[ ! -f "$1/meanwhile.sh" ] || sh "$1/meanwhile.sh"
if grep -rl broken parts; then echo "a part is broken"; exit 1; fi
if [ "$(grep -rl 'the only seat' parts | wc -l)" -gt 1 ]; then echo "two parts want one seat"; exit 1; fi
"#;

/// It dereferences to the person's clone.
pub struct Shop {
    pub sandbox: Sandbox,
    /// The worktree in which slices are made.
    pub desk: Repo,
}

impl Shop {
    /// With the embedded hub. `settings` is added to the configuration.
    pub fn new(settings: &str) -> Shop {
        Shop::within(Sandbox::initialised(), settings)
    }

    pub fn within(sandbox: Sandbox, settings: &str) -> Shop {
        sandbox.write("check.sh", CHECK);
        sandbox.write("parts/frame", "wood\n");
        let test = format!("sh check.sh {}", sandbox.top().display());
        sandbox.write(CONFIG, format!("[commands]\ntest = '{test}'\n{settings}\n"));
        sandbox.commit_all("Set up");
        Shop { desk: sandbox.worktree("desk"), sandbox }
    }

    /// Commits the configuration with `from` replaced.
    pub fn reconfigure(&self, from: &str, to: &str) {
        self.write(CONFIG, self.read(CONFIG).replacen(from, to, 1));
        self.commit_all("Change the settings");
    }

    /// Adds an epic, and archives a slice for it that writes one part. Returns its commit.
    #[track_caller]
    pub fn slice(&self, code: &str, part: &str, content: &str) -> String {
        self.slice_with(code, "", part, content)
    }

    /// The slice `EP-PART` for each part.
    #[track_caller]
    pub fn sound_slices(&self, parts: &[&str]) {
        for part in parts {
            self.slice(&format!("EP-{part}"), part, "sound");
        }
    }

    /// `flags` are those of `hub epic add`.
    #[track_caller]
    pub fn slice_with(&self, code: &str, flags: &str, part: &str, content: &str) -> String {
        self.trycore(format!("hub epic add {code} --title 'Add {part}' {flags}")).success();
        self.desk.begin(code);
        self.desk.archive(part, content)
    }

    /// How often the check has run.
    pub fn runs(&self) -> usize {
        std::fs::read_to_string(self.top().join("runs")).unwrap_or_default().lines().count()
    }

    /// Has the next run of the check begin with these shell commands.
    pub fn during_the_next_check(&self, commands: &str) {
        self.write("../meanwhile.sh", format!("rm \"$0\" || exit 0\n{commands}\n"));
    }

    /// A bare repository that has `main`, as the remote `origin`.
    pub fn add_origin(&self) -> PathBuf {
        let origin = self.top().join("origin.git");
        self.git(["init", "-q", "--bare", "-b", "main", origin.to_str().unwrap()]);
        self.git(["remote", "add", "origin", origin.to_str().unwrap()]);
        self.git("push -q origin main");
        origin
    }
}

impl Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Repo {
    /// Claims `code`, and runs the branch command that the claim prints.
    #[track_caller]
    pub fn begin(&self, code: &str) -> Output {
        let claim = self.ops(["claim", "--epic", code]).success();
        self.go_to_branch(&claim);
        claim
    }

    #[track_caller]
    pub fn go_to_branch(&self, claim: &Output) {
        let line = claim.stdout.lines().find_map(|line| line.strip_prefix("Work on its branch: "));
        for command in line.into_iter().flat_map(|line| line.split(" && ")) {
            self.git(command.strip_prefix("git ").unwrap());
        }
    }

    /// Commits one part, and archives the slice with no check. Returns the commit.
    #[track_caller]
    pub fn archive(&self, part: &str, content: &str) -> String {
        let commit = self.commit_part(part, content);
        self.ops("archive").success();
        self.drain();
        commit
    }

    #[track_caller]
    pub fn commit_part(&self, part: &str, content: &str) -> String {
        self.write(format!("parts/{part}"), format!("{content}\n"));
        self.commit_all(&format!("Write {part}"))
    }

    /// The report of `trycore land ARGS`, which must exit with `code`.
    #[track_caller]
    pub fn land(&self, args: &str, code: i32) -> Value {
        self.trycore(format!("land --json {args}")).exits(code).json()
    }

    /// The epics that `branch` has landed, in order.
    pub fn landings(&self, branch: &str) -> Vec<String> {
        let format = "--format=%(trailers:key=Trycore-Epic,valueonly)";
        let trailers = self.git(["log", "--topo-order", "--reverse", format, branch, "--"]);
        trailers.split_whitespace().map(str::to_owned).collect()
    }

    pub fn parts(&self, commit: &str) -> String {
        self.git(["ls-tree", "--name-only", &format!("{commit}:parts")]).replace('\n', " ")
    }
}

/// The codes in one of a report's lists.
pub fn codes(list: &Value) -> Vec<&str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item.as_str().or(item["code"].as_str()).unwrap()).collect()
}
