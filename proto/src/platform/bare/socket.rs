//! One request on the daemon's socket.

use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use rustix::fd::OwnedFd;
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};

use super::io;
use super::path::Path;
use crate::failure::Failure;
use crate::response;

pub fn ask(
    address: &Path,
    patience: Duration,
    message: Vec<u8>,
) -> core::result::Result<(u16, Vec<u8>), Failure> {
    let socket = connect(address, patience).map_err(|error| match error {
        Errno::NOENT | Errno::CONNREFUSED => Failure::Absent,
        Errno::ACCESS | Errno::PERM => Failure::Forbidden,
        Errno::AGAIN | Errno::TIMEDOUT => Failure::TimedOut,
        _ => Failure::Refused(format!("cannot connect to {address}: {}", io::describe(error))),
    })?;
    converse(&socket, &message).map_err(|error| match error {
        Errno::AGAIN | Errno::TIMEDOUT => Failure::TimedOut,
        _ => Failure::Broken,
    })
}

fn connect(address: &Path, patience: Duration) -> Result<OwnedFd> {
    let socket =
        net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    // Set first: connecting blocks once a frozen daemon's backlog is full.
    set_socket_timeout(&socket, Timeout::Send, Some(patience))?;
    set_socket_timeout(&socket, Timeout::Recv, Some(patience))?;
    net::connect(&socket, &SocketAddrUnix::new(address)?)?;
    Ok(socket)
}

fn converse(socket: &OwnedFd, message: &[u8]) -> Result<(u16, Vec<u8>)> {
    match io::write_by(message, |rest| net::send(socket, rest, SendFlags::NOSIGNAL)) {
        // A daemon that refuses a request hangs up without reading it, and has said why.
        Ok(()) | Err(Errno::PIPE) => {}
        Err(error) => return Err(error),
    }
    let mut received = Vec::with_capacity(io::CHUNK / 4);
    while io::read_more(socket, &mut received)? > 0 {
        if let Some((status, body)) = response::complete(&received) {
            return Ok((status, body.to_vec()));
        }
    }
    Err(Errno::CONNRESET)
}
