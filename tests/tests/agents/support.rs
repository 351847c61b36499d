//! What the tests of `session` share.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;

use nix::sys::stat::Mode;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::sandbox::platform::{Signal, signal};
use trycore_tests::sandbox::{Repo, Run, Running, Sandbox, wait_until};

/// A repository with the agent `fake`, which does `acts` whatever it is asked.
pub fn with_fake(acts: impl IntoIterator<Item = Act>) -> Sandbox {
    let sandbox = Sandbox::initialised();
    Fake::new().otherwise(acts).add_to(&sandbox, "fake");
    sandbox
}

pub fn session(repo: &Repo, agent: &str) -> Run {
    repo.command(["session", "go", "--agent", agent])
}

#[track_caller]
pub fn await_output(running: &mut Running, text: &str) {
    wait_until(&format!("{text:?} in the output"), || {
        let (exited, output) = (running.has_exited(), running.output());
        assert!(output.text().contains(text) || !exited, "it exited before {text:?}\n{output}");
        output.text().contains(text)
    });
}

pub fn press_ctrl_c(pid: u32) {
    signal(pid, Signal::SIGINT);
}

/// A `sleep` that keeps a FIFO open. That shows whether it lives, even inside Codex's sandbox,
/// where its pid is another.
pub struct Sleeper(File);

impl Sleeper {
    pub const COMMAND: &str = "sleep 300 > sleeper.fifo";

    pub fn in_folder_of(repo: &Repo) -> Sleeper {
        let path = repo.path("sleeper.fifo");
        nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
        Sleeper(File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path).unwrap())
    }

    pub fn is_alive(&self) -> bool {
        (&self.0).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    #[track_caller]
    pub fn await_start(&self, session: &mut Running) {
        wait_until("the sleep to start", || {
            assert!(!session.has_exited(), "no sleep was started\n{}", session.output());
            self.is_alive()
        });
    }

    #[track_caller]
    pub fn await_end(&self) {
        wait_until("the sleep to be gone", || !self.is_alive());
    }
}
