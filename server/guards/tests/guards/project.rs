//! A throwaway project, with all that a [`Context`] borrows.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use trycore_guards::{Allowlist, Context, Policy, ProjectState, Ruling, ToolCall, judge};

pub const POLICY: &str = ".claude/config/policy.json";
pub const ALLOWLIST: &str = ".claude/config/stack-allowlist.json";

pub struct Project {
    _folder: TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub policy: Result<Policy, String>,
    pub allowlist: Option<Result<Allowlist, String>>,
    pub state: ProjectState,
    pub stale: Option<&'static str>,
    pub governed: Vec<String>,
}

impl Project {
    /// A repository with one commit, on `branch` and with no other.
    pub fn on(branch: &str) -> Project {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let top = folder.path().canonicalize().expect("the folder exists");
        let project = Project {
            _folder: folder,
            root: top.join("app"),
            home: top.join("home"),
            policy: Ok(Policy::default()),
            allowlist: None,
            state: ProjectState::Idle,
            stale: None,
            governed: Vec::new(),
        };
        project.write(".gitignore", "node_modules/\ndist\n/target\n__pycache__/\n*.egg-info\n");
        project.write("src/app.ts", "export {};\n");
        project.write("README.md", "# App\n");
        project.write("../home/.gitconfig", "");
        project.add_repo(".", branch);
        project
    }

    pub fn add_repo(&self, path: &str, branch: &str) {
        self.git(&["init", "-q", "--template=", "-b", branch, path]);
        self.git(&["-C", path, "commit", "-q", "--allow-empty", "-m", "start"]);
    }

    pub fn git(&self, arguments: &[&str]) {
        let output = self.try_git(arguments);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {arguments:?}: {said}");
    }

    pub fn try_git(&self, arguments: &[&str]) -> Output {
        Command::new("git")
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("HOME", &self.home)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .current_dir(&self.root)
            .output()
            .expect("git is installed")
    }

    /// Writes a file, and reads it again as the daemon would if it holds settings.
    pub fn configure(&mut self, path: &str, text: &str) {
        self.write(path, text);
        match path {
            POLICY => self.policy = Policy::parse(text).map_err(|error| error.to_string()),
            ALLOWLIST => self.allowlist = Some(Allowlist::parse(text).map_err(|e| e.to_string())),
            _ => {}
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a folder is made");
        fs::write(path, text).expect("a file is written");
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            root: &self.root,
            cwd: &self.root,
            home: Some(&self.home),
            tmpdir: None,
            policy: self.policy.as_ref().map_err(String::as_str),
            allowlist: self.allowlist.as_ref().map(|list| list.as_ref().map_err(String::as_str)),
            project: self.state.clone(),
            stale: self.stale,
            governed: &self.governed,
        }
    }

    pub fn shell(&self, command: &str) -> Ruling {
        judge(&ToolCall::shell(command), &self.context())
    }

    pub fn tool(&self, name: &str, input: Value) -> Ruling {
        judge(&ToolCall::from_hook(name, &input).expect("a valid input"), &self.context())
    }

    pub fn overwrite(&self, path: &str, content: &str) -> Ruling {
        self.tool("Write", json!({"file_path": self.root.join(path), "content": content}))
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> Ruling {
        self.tool(
            "Edit",
            json!({"file_path": self.root.join(path), "old_string": old, "new_string": new}),
        )
    }
}

#[track_caller]
pub fn assert_denies(verdict: Ruling, words: &str) {
    assert!(matches!(&verdict, Ruling::Deny(reason) if reason.contains(words)), "{verdict:?}");
}

#[track_caller]
pub fn assert_asks(verdict: Ruling, words: &str) {
    assert!(matches!(&verdict, Ruling::Ask(reason) if reason.contains(words)), "{verdict:?}");
}
