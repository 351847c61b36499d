//! Reading and writing descriptors.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use rustix::buffer::spare_capacity;
use rustix::fd::{AsFd, BorrowedFd};
use rustix::io::{self, Errno, retry_on_intr};

use super::start;

/// Enough for the usual payload or reply, and still little to touch.
pub(super) const CHUNK: usize = 2048;

pub(super) fn stdin() -> BorrowedFd<'static> {
    standard(0)
}

#[allow(unsafe_code)]
fn standard(number: i32) -> BorrowedFd<'static> {
    // SAFETY: the shim never closes one of these. If it was started without one, a call on it fails
    // or reaches a descriptor of its own.
    unsafe { BorrowedFd::borrow_raw(number) }
}

/// Stops soon after `limit` bytes.
pub fn read_to_end(source: impl AsFd, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(CHUNK);
    while bytes.len() < limit && read_more(&source, &mut bytes)? > 0 {}
    Ok(bytes)
}

pub(super) fn read_more(source: impl AsFd, bytes: &mut Vec<u8>) -> io::Result<usize> {
    bytes.reserve(1);
    retry_on_intr(|| io::read(&source, spare_capacity(bytes)))
}

/// A reader that has gone is an error, and no signal.
pub fn write_all(sink: impl AsFd, bytes: &[u8]) -> io::Result<()> {
    write_by(bytes, |rest| {
        start::ignore_closed_pipes();
        io::write(&sink, rest)
    })
}

pub(super) fn write_by(
    mut bytes: &[u8],
    write: impl Fn(&[u8]) -> io::Result<usize>,
) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[retry_on_intr(|| write(bytes))?..];
    }
    Ok(())
}

/// It allocates nothing, so a panic can use it.
pub fn print(stdout: &str, stderr: &str) {
    let _ = write_all(standard(1), stdout.as_bytes());
    let _ = write_all(standard(2), stderr.as_bytes());
}

/// The texts of errors are in the C library. These are the ones that a person meets.
pub fn describe(error: Errno) -> String {
    let text = match error {
        Errno::NOENT => "No such file or directory",
        Errno::ACCESS => "Permission denied",
        Errno::ISDIR => "Is a directory",
        Errno::NOTDIR => "Not a directory",
        Errno::NAMETOOLONG => "File name too long",
        Errno::NOEXEC => "Exec format error",
        _ => "The system refused",
    };
    format!("{text} (os error {})", error.raw_os_error())
}
