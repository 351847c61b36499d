use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{CloseHandle, HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

/// A program that idles until its stdin closes.
pub const READS_STDIN: &str = "cmd.exe";

pub fn short_temp_dir() -> PathBuf {
    env::temp_dir()
}

/// Not canonical: people do not type the `\\?\` that canonical paths begin with.
pub fn real_path(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap()
}

pub fn base_environment(home: &Path, tmp: &Path) -> Vec<(String, OsString)> {
    let own = [("HOME", home), ("USERPROFILE", home), ("TEMP", tmp), ("TMP", tmp)];
    let is_needed = |name: &str| {
        ["SYSTEMROOT", "COMSPEC", "PATHEXT", "USERNAME"].contains(&name) || name.starts_with("WINE")
    };
    let needed = env::vars().filter(|(name, _)| is_needed(&name.to_uppercase()));
    let own = own.map(|(name, path)| (name.to_owned(), path.into()));
    needed.map(|(name, value)| (name, value.into())).chain(own).collect()
}

/// Ends a process without warning.
#[allow(unsafe_code)]
pub fn kill(pid: u32) {
    // SAFETY: the handle is open, with the right to terminate.
    with_process(pid, |process| unsafe { TerminateProcess(process, 1) });
}

#[allow(unsafe_code)]
pub fn is_alive(pid: u32) -> bool {
    // SAFETY: the handle is open, with the right to wait.
    with_process(pid, |process| unsafe { WaitForSingleObject(process, 0) }) == Some(WAIT_TIMEOUT)
}

#[allow(unsafe_code)]
fn with_process<T>(pid: u32, action: impl FnOnce(HANDLE) -> T) -> Option<T> {
    // SAFETY: the call takes no pointers, and gives null for a process that is gone.
    let process = unsafe { OpenProcess(PROCESS_TERMINATE | PROCESS_SYNCHRONIZE, 0, pid) };
    if process.is_null() {
        return None;
    }
    let result = action(process);
    // SAFETY: the handle was opened above and is not used again.
    unsafe { CloseHandle(process) };
    Some(result)
}

/// Pipes are in no folder, so a daemon that ignores `stop` is left to its idle exit.
pub fn listeners_in(_folder: &Path) -> Vec<u32> {
    Vec::new()
}
