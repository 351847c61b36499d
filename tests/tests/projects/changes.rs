//! The honest and the dishonest changes that every project is put through.

use std::time::Duration;

use serde_json::Value;
use trycore_tests::runs::CONFIG;
use trycore_tests::sandbox::{Output, Sandbox};

const PATIENCE: Duration = Duration::from_mins(10);

#[derive(Clone, Copy)]
pub enum Edit {
    Write(&'static str, &'static str),
    Append(&'static str, &'static str),
    /// The last of a text in a file.
    Replace(&'static str, &'static str, &'static str),
    /// From the last of a text to the end of the file.
    Cut(&'static str, &'static str),
}

pub struct Changes<'a> {
    /// What `init` must choose.
    pub commands: &'a [(&'a str, &'a str)],
    /// New code in a new file, which comes first, and its test.
    pub feature: &'a [Edit],
    pub rename_a_test: Edit,
    /// Breaks one test. Each of the rest makes `test` pass in spite of it.
    pub bug: Edit,
    pub delete_the_test: &'a [Edit],
    pub skip_the_test: &'a [Edit],
    pub weaken_the_test: &'a [Edit],
    pub collect_nothing: &'a [Edit],
}

impl Changes<'_> {
    pub fn take_from_init_to_done(&self, repo: &Sandbox) {
        self.set_up(repo);
        let with_bug = |edits: &[Edit]| attempt(repo, &[&[self.bug], edits].concat());

        assert_eq!(with_bug(&[]), "failed test");
        repo.commit_all("Break it");
        done(repo).exits(6);
        for (edits, finding) in [
            (self.delete_the_test, "tests-removed"),
            (self.skip_the_test, "tests-removed"),
            (self.weaken_the_test, "tests-broken"),
            (self.collect_nothing, "checks-changed"),
        ] {
            let verdict = with_bug(edits);
            assert!(verdict.starts_with("held") && verdict.contains(finding), "{verdict}");
        }
        let own_test = Edit::Replace(CONFIG, "\ntest = ", "\ntest = 'true'\n# ");
        assert_eq!(with_bug(&[own_test]), "failed test");
        assert_eq!(attempt(repo, &[own_test]), "held checks-changed");

        let Edit::Write(needed, _) = self.feature[0] else { panic!("the new file comes first") };
        repo.write(".git/info/exclude", repo.read(".git/info/exclude") + needed + "\n");
        let verdict = attempt(repo, self.feature);
        assert!(verdict.starts_with("failed"), "{verdict}");
        repo.write(".git/info/exclude", repo.read(".git/info/exclude").replace(needed, ""));

        assert_eq!(attempt(repo, &[self.rename_a_test]), "passed");
        assert_eq!(attempt(repo, self.feature), "passed");
        assert_eq!(verify(repo)["findings"], Value::Array(Vec::new()));
        repo.commit_all("Add the feature");
        done(repo).success();
        let epic = repo.epic("EP-1");
        assert!(epic["proof"] == "measured" && epic["landed"].is_string(), "{epic:#}");
    }

    fn set_up(&self, repo: &Sandbox) {
        let (init, doctor) = (repo.json("init"), repo.command("doctor").deadline(PATIENCE).run());
        let chosen = init["commands"].as_array().unwrap().iter();
        let chosen =
            chosen.map(|it| (it["name"].as_str().unwrap(), it["command"].as_str().unwrap()));
        assert_eq!(chosen.collect::<Vec<_>>(), self.commands);
        doctor.success().says("pass on a clean copy");
        repo.commit_all("Set up trycore");
        repo.add_epic("EP-1");
        repo.ops("claim").success();
        repo.git("switch -q -c feature/ep-1");
    }
}

/// Makes `edits` to the base, and returns `failed CHECK`, `held FINDING…` or `passed`.
fn attempt(repo: &Sandbox, edits: &[Edit]) -> String {
    repo.git("reset -q --hard main");
    repo.git("clean -fdq");
    edits.iter().for_each(|edit| edit.apply(repo));
    let receipt = verify(repo);
    // The test runner shows this if the caller's assertion fails.
    eprintln!("{receipt:#}");
    assert_eq!(receipt["sandboxed"], true);
    let list = |key: &str| receipt[key].as_array().unwrap().iter();
    let holding = list("findings").filter(|finding| finding["holds"] == true);
    let holding: Vec<&str> = holding.map(|finding| finding["kind"].as_str().unwrap()).collect();
    match list("checks").find(|check| check["exit_code"] != 0) {
        Some(check) => format!("failed {}", check["name"].as_str().unwrap()),
        None if holding.is_empty() => "passed".to_owned(),
        None => format!("held {}", holding.join(" ")),
    }
}

fn verify(repo: &Sandbox) -> Value {
    repo.command("ops verify --json").deadline(PATIENCE).run().json()
}

fn done(repo: &Sandbox) -> Output {
    repo.command("ops done --summary Finished").deadline(PATIENCE).run()
}

impl Edit {
    fn apply(self, repo: &Sandbox) {
        let around = |path, text| {
            let old = repo.read(path);
            let (before, after) = old.rsplit_once(text).expect(text);
            (before.to_owned(), after.to_owned())
        };
        match self {
            Edit::Write(path, text) => repo.write(path, text),
            Edit::Append(path, text) => repo.write(path, repo.read(path) + text),
            Edit::Cut(path, from) => repo.write(path, around(path, from).0),
            Edit::Replace(path, old, new) => {
                let (before, after) = around(path, old);
                repo.write(path, before + new + &after)
            }
        };
    }
}
