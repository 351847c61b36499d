use std::fs::{self, File, Permissions};
use std::io::{self, PipeReader};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use nix::libc;
use nix::sys::signal::{self, Signal};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{ForkResult, Pid, fork, geteuid, setsid};
use tokio::signal::unix::{SignalKind, signal};

/// The variables without which a process cannot work on this system.
pub const SYSTEM_VARIABLES: &[&str] =
    &["PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub const HOW_TO_MAKE_PRIVATE: &str = "Run `chmod 600` on a file, or `chmod 700` on a folder.";

/// Leaves a file or a folder to its owner alone.
pub fn make_private(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
}

/// Options for creating a file that only its owner can read.
pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Keeps what we create from being writable by everyone, whatever the caller's umask.
pub fn restrict_new_files() {
    let inherited = umask(Mode::S_IWGRP | Mode::S_IWOTH);
    umask(if inherited.contains(Mode::S_IWOTH) {
        inherited
    } else {
        inherited | Mode::S_IWGRP | Mode::S_IWOTH
    });
}

pub fn make_readable(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

pub fn link_file(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o077 == 0)
}

/// Tells a file from another that later takes its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

pub fn file_id(path: &Path) -> Option<FileId> {
    fs::symlink_metadata(path).ok().map(|metadata| FileId(metadata.dev(), metadata.ino()))
}

/// Listens at `address`, in place of whatever is there. The caller holds the daemon's lock.
pub fn listen(address: &Path) -> io::Result<Listener> {
    let name = address.to_fs_name::<GenericFilePath>()?;
    let options = ListenerOptions::new().name(name).reclaim_name(false).try_overwrite(true);
    let listener = options.create_tokio()?;
    make_private(address)?;
    Ok(listener)
}

pub fn stop_listening(address: &Path) {
    let _ = fs::remove_file(address);
}

pub fn is_same_user(peer: &Stream) -> bool {
    peer.peer_creds().is_ok_and(|creds| creds.euid() == Some(geteuid().as_raw()))
}

/// Points an HTTP client at the daemon's endpoint.
pub fn dial(client: reqwest::ClientBuilder, _base: &str, address: &Path) -> reqwest::ClientBuilder {
    client.unix_socket(address)
}

/// Starts `command` and returns its stdout. It outlives whoever kills our process tree, as Claude
/// Code does to a slow hook.
#[allow(unsafe_code)]
pub fn spawn_detached(mut command: Command) -> io::Result<PipeReader> {
    let leave_tree = || {
        setsid()?;
        // SAFETY: the parent only exits, and the child goes straight on to `exec`.
        match unsafe { fork() }? {
            // SAFETY: `_exit` runs no handlers, so it may be called between `fork` and `exec`.
            ForkResult::Parent { .. } => unsafe { libc::_exit(0) },
            ForkResult::Child => Ok(()),
        }
    };
    // SAFETY: the closure allocates nothing and calls only async-signal-safe functions.
    unsafe { command.pre_exec(leave_tree) };
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer).stderr(Stdio::null()).status()?;
    Ok(reader)
}

/// Closes what a hook left open beyond stdio. Whoever reads those pipes would wait for us.
/// Call it before anything is opened.
#[allow(unsafe_code)]
pub fn close_inherited_descriptors() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|fd| fd.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: no object of this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
}

/// Resolves on SIGTERM or Ctrl-C, which are caught from this call on.
pub fn terminated() -> impl Future<Output = ()> {
    let signals = (signal(SignalKind::terminate()), signal(SignalKind::interrupt()));
    async move {
        let (Ok(mut terminate), Ok(mut interrupt)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

pub fn kill(pid: u32) -> io::Result<()> {
    // Zero and negative ids name whole groups.
    let pid = i32::try_from(pid).ok().filter(|pid| *pid > 0).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(signal::kill(Pid::from_raw(pid), Signal::SIGKILL)?)
}
