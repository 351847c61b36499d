//! The socket and its folder: deleted, unsafe, or refused by a sandbox.

use std::fs;
use std::os::unix::fs::MetadataExt;

use trycore_tests::sandbox::platform::{self, procfs};
use trycore_tests::sandbox::work::{CREDENTIALS, STATE_DIR};
use trycore_tests::sandbox::{Sandbox, files_under, skip, wait_until};

use crate::support::{NOBODY, after_shell, can_use, forbidden_call, socket_of, working, wrapped};

#[test]
fn the_daemon_listens_again_when_its_socket_or_folder_is_deleted() {
    let repo = working();
    let (socket, pid) = (socket_of(&repo), repo.daemon_pid());
    fs::remove_file(&socket).unwrap();
    wait_until("a new socket", || socket.exists());
    repo.note("one");

    fs::rename(repo.runtime_dir(), repo.runtime_dir().with_extension("gone")).unwrap();
    repo.bash("git commit -m x").denied();
    repo.note("two");
    assert_eq!((repo.daemon_pid(), platform::mode(repo.runtime_dir())), (pid, 0o700));
}

fn is_refused(spoil: impl FnOnce(&std::path::Path)) {
    let repo = Sandbox::initialised();
    repo.trycore("stop").success();
    let folder = repo.runtime_dir().with_extension("bad");
    fs::create_dir(&folder).unwrap();
    platform::set_mode(&folder, 0o700);
    spoil(&folder);

    let caller = repo.env("TRYCORE_RUNTIME_DIR", &folder);
    for command in ["start", "ops status"] {
        caller.trycore(command).exits(1).says(folder.to_str().unwrap()).says("TRYCORE_RUNTIME_DIR");
    }
    caller.bash("git commit -m x").denied();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    assert_eq!(procfs::daemons_under(repo.top()), [0; 0]);
}

#[test]
fn a_folder_that_is_open_to_others_is_refused() {
    is_refused(|folder| platform::set_mode(folder, 0o777));
}

#[test]
fn a_folder_that_is_a_symlink_is_refused() {
    is_refused(|folder| {
        fs::rename(folder, folder.with_extension("real")).unwrap();
        platform::symlink(&folder.with_extension("real"), folder);
    });
}

#[test]
fn a_folder_of_another_user_is_refused() {
    if !platform::is_root() {
        return skip("only root can give a folder away");
    }
    is_refused(|folder| std::os::unix::fs::chown(folder, NOBODY.parse().ok(), None).unwrap());
}

#[test]
fn under_umask_000_what_we_create_is_private() {
    let repo = Sandbox::new();
    for command in ["init", "hub epic add EP-001 --title Pay", "ops claim"] {
        after_shell(&repo, "umask 000", command).run().success();
    }
    assert_eq!(platform::mode(&repo.path(CREDENTIALS)), 0o600);
    assert_eq!(platform::mode(repo.runtime_dir()), 0o700);
    assert_eq!(platform::mode(&repo.path(STATE_DIR)), 0o700);
    for file in files_under(&repo.path(".claude/state")) {
        assert_eq!(platform::mode(&file) & 0o022, 0, "others can write {}", file.display());
    }
}

/// Makes every `connect` fail as it does in an agent's sandbox.
const NO_SOCKETS: &str = "strace -f -o /dev/null -e trace=connect -e inject=connect:error=EPERM";

#[test]
fn in_a_sandbox_that_refuses_the_socket_nothing_is_started_or_unlinked() {
    let repo = working();
    if !can_use(&repo, NO_SOCKETS) {
        return;
    }
    let (socket, pid) = (socket_of(&repo), repo.start_daemon());
    let inode = socket.metadata().unwrap().ino();
    let act = || wrapped(&repo, NO_SOCKETS, "ops progress x").run().exits(1);
    act().says("sandbox").says("allowUnixSockets").says(socket.to_str().unwrap());
    wrapped(&repo, NO_SOCKETS, "hook PreToolUse").stdin(forbidden_call(&repo)).run().denied();
    assert_eq!((socket.metadata().unwrap().ino(), repo.daemon_pid()), (inode, Some(pid)));

    repo.trycore("stop").success();
    act();
    assert_eq!(repo.daemon_pid(), None);
    assert!(repo.hub_notes().is_empty());
}
