//! Git in a sandbox, and the little of it that can be done without the program.

use std::fs;

use super::{Args, Repo};

/// The commit at which every branch of a repository without git stands.
const ONLY_COMMIT: &str = "5f2d1c0b9a8877665544332211ffeeddccbbaa90";

impl Repo {
    /// Runs git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: impl Args) -> String {
        self.program("git", args).run().success().stdout.trim().to_owned()
    }

    /// Commits everything that is not ignored, and returns the commit's sha.
    #[track_caller]
    pub fn commit_all(&self, message: &str) -> String {
        self.git("add -A");
        self.git(["commit", "-q", "--allow-empty", "-m", message]);
        self.git("rev-parse HEAD")
    }

    /// Makes a new git repository at the root, with one commit on `main`.
    pub fn create_git_repo(&self) {
        self.write("README.md", "# Shop\n");
        self.git("init -q --template= -b main");
        self.commit_all("Begin");
    }

    pub(super) fn write_git_folder(&self) {
        self.write("README.md", "# Shop\n");
        self.write(".git/config", "[core]\n\trepositoryformatversion = 0\n\tbare = false\n");
        fs::create_dir(self.path(".git/objects")).unwrap();
        self.switch_without_git("main");
    }

    /// Checks `branch` out in a [`super::Sandbox::without_git`], and returns the sha of `HEAD`.
    pub fn switch_without_git(&self, branch: &str) -> &'static str {
        self.write(format!(".git/refs/heads/{branch}"), format!("{ONLY_COMMIT}\n"));
        self.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
        ONLY_COMMIT
    }
}
