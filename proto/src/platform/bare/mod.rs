//! What the shim asks of a system, by Linux's system calls alone. Each function does what its
//! namesake in `hosted` or `unix` does.

pub mod io;
pub(crate) mod path;
mod socket;
pub mod start;

use alloc::borrow::ToOwned;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use rustix::fs::{self, FileType, Mode, OFlags};
use rustix::process::{self, Pid};
use rustix::rand::{GetRandomFlags, getrandom};
use uuid::Uuid;

pub(crate) use self::io::print;
use self::path::{Path, PathBuf};
pub(crate) use self::socket::ask;
use super::socket_folder;

pub(crate) fn var(name: &str) -> Option<String> {
    let value = |pair: &'static [u8]| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"=");
    str::from_utf8(start::variables().find_map(value)?).ok().map(str::to_owned)
}

pub(crate) fn path_var(name: &str) -> Option<PathBuf> {
    var(name).filter(|value| !value.is_empty())
}

pub(crate) fn variables() -> BTreeMap<String, String> {
    let pairs = start::variables().filter_map(|pair| str::from_utf8(pair).ok()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub(crate) fn new_id() -> Uuid {
    let mut bytes = [0; 16];
    getrandom(&mut bytes, GetRandomFlags::empty()).expect("the kernel has random bytes");
    uuid::Builder::from_random_bytes(bytes).into_uuid()
}

pub(crate) fn path_bytes(path: &Path) -> &[u8] {
    path.as_bytes()
}

pub(crate) fn canonical_current_dir() -> rustix::io::Result<PathBuf> {
    Ok(process::getcwd(Vec::new())?.to_string_lossy().into_owned())
}

/// By going there and back, which needs no `/proc`.
pub(crate) fn canonical(folder: &Path) -> Option<PathBuf> {
    let here = fs::open(".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    process::chdir(folder).ok()?;
    let there = canonical_current_dir();
    here.and_then(process::fchdir).ok();
    there.ok()
}

pub(crate) fn is_folder(path: &Path) -> Option<bool> {
    Some(FileType::from_raw_mode(fs::lstat(path).ok()?.st_mode) == FileType::Directory)
}

pub(crate) fn read_text(path: &Path) -> Option<String> {
    String::from_utf8(read_input(path, usize::MAX).ok()?).ok()
}

pub(crate) fn read_input(name: &str, limit: usize) -> Result<Vec<u8>, String> {
    let read = match name {
        "-" => io::read_to_end(io::stdin(), limit),
        path => fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
            .and_then(|file| io::read_to_end(file, limit)),
    };
    read.map_err(io::describe)
}

pub(crate) fn stdin_is_terminal() -> bool {
    rustix::termios::isatty(io::stdin())
}

pub(crate) fn runtime_folder() -> PathBuf {
    socket_folder::usual(process::geteuid().as_raw())
}

pub(crate) fn folder_fault(folder: &Path) -> Option<&'static str> {
    let found = fs::lstat(folder).ok()?;
    socket_folder::fault(found.st_mode, found.st_uid, process::geteuid().as_raw())
}

pub(crate) fn parent_pid() -> Option<u32> {
    Some(Pid::as_raw(process::getppid()).cast_unsigned())
}

pub(crate) fn terminal_pid() -> Option<u32> {
    // Rustix takes the answer for a valid id, which it is not when the leader is outside our
    // namespace of processes.
    let leader = u32::try_from(start::session_leader()).ok()?;
    (leader > 1 && leader != process::getpid().as_raw_pid().cast_unsigned()).then_some(leader)
}
