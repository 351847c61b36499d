use std::fs::{self, DirBuilder};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{geteuid, getsid};
use socket2::{Domain, SockAddr, Socket, Type};

use super::socket_folder;

pub fn runtime_folder() -> PathBuf {
    socket_folder::usual(geteuid().as_raw()).into()
}

pub fn folder_fault(folder: &Path) -> Option<&'static str> {
    let found = fs::symlink_metadata(folder).ok()?;
    socket_folder::fault(found.mode(), found.uid(), geteuid().as_raw())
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
