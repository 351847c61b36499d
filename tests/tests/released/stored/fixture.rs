//! Laying a fixture out in a sandbox. `tests/fixtures/released/README.md` has the format.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use trycore_tests::sandbox::work::{CREDENTIALS, STATE_DIR};
use trycore_tests::sandbox::{Sandbox, files_under, fixture, platform};

const RELEASE: &str = "released/c380678";

/// It dereferences to its sandbox.
pub struct Fixture {
    sandbox: Sandbox,
    folder: PathBuf,
    places: Vec<(&'static str, String)>,
}

impl Fixture {
    /// Nothing is laid out yet.
    pub fn named(name: &str) -> Fixture {
        let sandbox = Sandbox::empty();
        let top = sandbox.top().to_str().unwrap().to_owned();
        let places = vec![
            ("@TOP@", top.clone()),
            ("@MAKE@", top),
            ("@ENDPOINT@", endpoint_name(&sandbox.path(".git"))),
        ];
        Fixture { sandbox, folder: fixture(RELEASE).join(name), places }
    }

    pub fn put_hub_at(&mut self, url: &str) {
        self.places.push(("http://@HUB@", url.to_owned()));
    }

    /// One of its files, with this sandbox's values in their places.
    pub fn text(&self, name: impl AsRef<Path>) -> String {
        self.fill(fs::read_to_string(self.folder.join(name)).unwrap())
    }

    /// Makes the repository, its worktrees and the home folder.
    pub fn lay_out(&self) {
        self.git("init -q --template= -b main");
        self.program("git", "fast-import").stdin(self.text("history.fi")).run().success();
        self.git("reset -q --hard");
        for line in self.text("worktrees.txt").lines().skip(1) {
            let (branch, folder) = line.split_once(' ').unwrap();
            self.git(["worktree", "add", folder, branch]);
        }
        for file in ["shop", "home"].iter().flat_map(|top| files_under(&self.folder.join(top))) {
            self.lay_out_file(file.strip_prefix(&self.folder).unwrap().to_str().unwrap());
        }
        platform::set_mode(&self.path(STATE_DIR), 0o700);
        platform::set_mode(&self.path(CREDENTIALS), 0o600);
    }

    pub fn lay_out_file(&self, name: &str) -> PathBuf {
        let place = self.fill(name.replace("/dot.", "/."));
        let Some(database) = place.strip_suffix(".sql") else {
            return self.write(self.top().join(place), self.text(name));
        };
        let path = self.write(self.top().join(database), "");
        rusqlite::Connection::open(&path).unwrap().execute_batch(&self.text(name)).unwrap();
        path
    }

    fn fill(&self, text: String) -> String {
        self.places.iter().fold(text, |text, (place, value)| text.replace(place, value))
    }
}

impl Deref for Fixture {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// The folder of a repository's task worktrees, as the release named it: FNV-1a of this path.
fn endpoint_name(git_dir: &Path) -> String {
    let bytes = git_dir.as_os_str().as_encoded_bytes().iter();
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}
