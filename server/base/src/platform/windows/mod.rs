mod detach;
mod pipe;

use std::fs::{self, File};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;

pub use detach::spawn_detached;
pub use pipe::{dial, is_same_user, listen, stop_listening};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
pub use trycore_proto::platform::access::make_private;
use trycore_proto::platform::access::{self, succeeded};
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};

/// The variables without which a process cannot work on this system.
pub const SYSTEM_VARIABLES: &[&str] = &[
    "PATH",
    "PATHEXT",
    "COMSPEC",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "USERNAME",
    "USERPROFILE",
    "HOME",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
];

pub const HOW_TO_MAKE_PRIVATE: &str =
    "Under Properties, Security, disable inheritance and remove every account but yours.";

/// Options for creating a file in a private folder, whose access it inherits.
pub fn private_file() -> fs::OpenOptions {
    File::options()
}

/// There is no umask: a new file inherits its folder's access.
pub fn restrict_new_files() {}

/// A temporary file has its folder's access already.
pub fn make_readable(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn link_file(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

pub fn is_private(path: &Path) -> bool {
    access::is_private(path).unwrap_or(false)
}

/// Tells a file from another that later takes its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

/// A pipe has none: nobody can delete it from under its server, and opening it would connect.
pub fn file_id(path: &Path) -> Option<FileId> {
    if path.starts_with(trycore_proto::platform::PIPES) {
        return None;
    }
    let facts = winapi_util::file::information(&File::open(path).ok()?).ok()?;
    Some(FileId(facts.volume_serial_number(), facts.file_index()))
}

/// There are none to close: [`spawn_detached`] passes on its pipe and nothing else.
pub fn close_inherited_descriptors() {}

/// Resolves on Ctrl-C, Ctrl-Break or the closing of the console, which are caught from this call on.
pub fn terminated() -> impl Future<Output = ()> {
    let events = (ctrl_c(), ctrl_break(), ctrl_close());
    async move {
        let (Ok(mut interrupt), Ok(mut broken), Ok(mut closed)) = events else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = broken.recv() => {}
            _ = closed.recv() => {}
        }
    }
}

#[allow(unsafe_code)]
pub fn kill(pid: u32) -> io::Result<()> {
    // SAFETY: a handle that is not null is open, has the right to terminate, and is ours to close.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        succeeded((!process.is_null()).into())?;
        let process = OwnedHandle::from_raw_handle(process);
        succeeded(TerminateProcess(process.as_raw_handle(), 1))
    }
}
