use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use nix::sys::signal::Signal;
use nix::unistd::Pid;

/// A program that idles until its stdin closes.
pub const READS_STDIN: &str = "cat";

pub fn short_temp_dir() -> PathBuf {
    "/tmp".into()
}

pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap()
}

pub fn base_environment(home: &Path, tmp: &Path) -> Vec<(String, OsString)> {
    vec![("HOME".to_owned(), home.into()), ("TMPDIR".to_owned(), tmp.into())]
}

/// Signals a process that the test started, itself or through the shim.
pub fn signal(pid: u32, signal: Signal) {
    assert!(pid > 1, "{pid} is not one process of ours");
    let _ = nix::sys::signal::kill(Pid::from_raw(pid.try_into().unwrap()), signal);
}

/// Ends a process without warning.
pub fn kill(pid: u32) {
    signal(pid, Signal::SIGKILL);
}

/// A zombie counts as dead: a container's first process may never reap an orphan.
pub fn is_alive(pid: u32) -> bool {
    if cfg!(target_os = "linux") {
        // A zombie's other threads may still be closing its files.
        let status = fs::read_to_string(format!("/proc/{pid}/status"));
        return status.is_ok_and(|s| !(s.contains("State:\tZ") && s.contains("Threads:\t1\n")));
    }
    let ps = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    ps.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// The other processes that listen on the sockets in `folder`.
pub fn listeners_in(folder: &Path) -> Vec<u32> {
    let sockets: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    let ask = async {
        let mut pids = Vec::new();
        for socket in sockets {
            let stream = tokio::net::UnixStream::connect(socket.path()).await.ok();
            pids.extend(stream.and_then(|s| u32::try_from(s.peer_cred().ok()?.pid()?).ok()));
        }
        pids.retain(|pid| *pid > 1 && *pid != std::process::id());
        pids
    };
    // On a thread of its own, because the caller may be inside another runtime.
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(ask)).join().unwrap())
}

/// The permission bits of a file.
pub fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn symlink(target: &Path, link: &Path) {
    std::os::unix::fs::symlink(target, link).unwrap();
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}
