use std::fs::{self, DirBuilder};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{geteuid, getsid};
use socket2::{Domain, SockAddr, Socket, Type};

/// Always under `/tmp`: hooks, terminals and services disagree on `TMPDIR` and `XDG_RUNTIME_DIR`.
pub fn runtime_folder() -> PathBuf {
    format!("/tmp/trycore-{}", geteuid()).into()
}

pub fn address(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.sock"))
}

pub fn folder_fault(folder: &Path) -> Option<&'static str> {
    let metadata = fs::symlink_metadata(folder).ok()?;
    if metadata.is_symlink() {
        Some("is a symlink")
    } else if !metadata.is_dir() {
        Some("is not a folder")
    } else if metadata.uid() != geteuid().as_raw() {
        Some("belongs to another user")
    } else if metadata.mode() & 0o077 != 0 {
        Some("is open to other users")
    } else {
        None
    }
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn canonical_current_dir() -> io::Result<PathBuf> {
    std::env::current_dir()
}

pub fn parent_pid() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

pub fn terminal_pid() -> Option<u32> {
    let leader = u32::try_from(getsid(None).ok()?.as_raw()).ok()?;
    (leader > 1 && leader != std::process::id()).then_some(leader)
}

pub struct Stream(Socket);

pub fn connect(address: &Path, patience: Duration) -> io::Result<Stream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // Set first: connecting blocks once a frozen daemon's backlog is full.
    socket.set_write_timeout(Some(patience))?;
    socket.set_read_timeout(Some(patience))?;
    socket.connect(&SockAddr::unix(address)?)?;
    Ok(Stream(socket))
}

impl Stream {
    /// Writes `message` and lets `read` take the answer, within the connection's patience.
    pub fn converse<T>(
        mut self,
        message: Vec<u8>,
        read: fn(&mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        match self.0.write_all(&message) {
            // A daemon that refuses a request hangs up without reading it, and has said why.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => read(&mut self.0),
        }
    }
}
