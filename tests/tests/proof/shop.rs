//! The project, and what the tests read of it.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;
use trycore_tests::sandbox::{Repo, Sandbox};

pub const CONFIG: &str = ".trycore/config.toml";
pub const TEST: &str = "test = 'sh check.sh'\n";
pub const REQUIRED: &str = "test = 'sh check.sh'\n[verify]\nrequired = true\n";
pub const TOTAL: &str = "total() { echo $(($1 + $2)); }\n";
pub const BROKEN: &str = "total() { echo 0; }\n";
pub const TOTAL_TEST: &str =
    ". ./src/total.sh\n[ \"$(total 1 2)\" = 3 ] || { echo wrong total; exit 1; }\n";

/// Its commands append their names to `$LOG`, which is outside it.
pub struct Shop(Sandbox);

impl Shop {
    /// On a branch of its own. `settings` follow `[commands]`.
    pub fn new(settings: &str) -> Shop {
        Shop::with(settings, |_| ())
    }

    /// `prepare` adds to the base.
    pub fn with<T>(settings: &str, prepare: impl FnOnce(&Sandbox) -> T) -> Shop {
        let repo = Sandbox::new();
        let (log, top) = (repo.top().join("log"), repo.top().to_owned());
        let repo = repo.with_env("LOG", log).with_env("TOP", top);
        repo.init();
        repo.write(CONFIG, format!("[commands]\n{settings}"));
        repo.write(
            "check.sh",
            "echo test >>\"$LOG\"\nfor t in tests/*.sh; do [ ! -e $t ] || sh $t || exit 1; done\n",
        );
        repo.write("src/total.sh", TOTAL);
        repo.write("tests/total.sh", TOTAL_TEST);
        prepare(&repo);
        repo.commit_all("Open the shop");
        repo.git("switch -q -c feature/work");
        Shop(repo)
    }

    /// Its one check is `script`.
    pub fn checked_by(script: &str) -> Shop {
        Shop::with(TEST, |repo| repo.write("check.sh", script))
    }

    /// Having claimed the epic EP-1, which was added with `flags`.
    pub fn claimed(self, flags: &str) -> Shop {
        self.trycore(format!("hub epic add EP-1 --title Doubling {flags}").as_str()).success();
        self.ops("claim").success();
        self
    }

    pub fn add_doubling(&self) {
        self.write("src/double.sh", "double() { echo $(($1 * 2)); }\n");
        self.write("tests/double.sh", ". ./src/double.sh\n[ \"$(double 2)\" = 4 ]\n");
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.top().join(name)
    }

    pub fn log(&self) -> Vec<String> {
        fs::read_to_string(self.outside("log"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn runs_of(&self, name: &str) -> usize {
        self.log().iter().filter(|line| *line == name).count()
    }
}

impl Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

#[track_caller]
pub fn passes(repo: &Repo) -> Value {
    let receipt = repo.json("ops verify");
    assert_eq!(receipt["passed"], true, "{receipt:#}");
    receipt
}

/// The tail of the check that failed.
#[track_caller]
pub fn fails(repo: &Repo) -> String {
    let receipt = repo.ops("verify --json").exits(6).json();
    assert_eq!(receipt["passed"], false, "{receipt:#}");
    receipt["checks"].as_array().unwrap().last().unwrap()["tail"].as_str().unwrap().to_owned()
}

pub fn kinds(receipt: &Value) -> Vec<&str> {
    let findings = receipt["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

pub fn ignore(repo: &Repo, patterns: &str) {
    let before = fs::read_to_string(repo.path(".gitignore")).unwrap_or_default();
    repo.write(".gitignore", before + patterns);
}
