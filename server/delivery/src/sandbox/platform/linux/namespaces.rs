//! A network with nothing but loopback, and sockets covered over. Both are bare system calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::{fs, io, ptr};

/// Returns false, with nothing changed, where the system gives this user no namespaces.
/// The process must have a single thread.
pub fn enter(network: bool, covered: &[PathBuf]) -> io::Result<bool> {
    // Ubuntu lets a process in and then denies it the rest, and there is no way back. So a child
    // goes first.
    // SAFETY: there is no other thread whose locks the child could inherit.
    let child = checked(unsafe { libc::fork() })?;
    if child == 0 {
        let failed = move_in(network, covered).is_err();
        // SAFETY: ends the child, without running what its parent registered for its own exit.
        unsafe { libc::_exit(failed.into()) }
    }
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    checked(unsafe { libc::waitpid(child, &raw mut status, 0) })?;
    if status == 0 { move_in(network, covered).map(|()| true) } else { Ok(false) }
}

fn move_in(network: bool, covered: &[PathBuf]) -> io::Result<()> {
    let spaces = libc::CLONE_NEWNS | if network { 0 } else { libc::CLONE_NEWNET };
    // SAFETY: neither call takes an argument, or can fail.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    if unshare(spaces).is_err() {
        unshare(spaces | libc::CLONE_NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // What is mounted from here on stays in this namespace.
    mount(c"none", c"/", libc::MS_REC | libc::MS_SLAVE)?;
    for socket in covered.iter().filter(|socket| socket.exists()) {
        mount(c"/dev/null", &CString::new(socket.as_os_str().as_bytes())?, libc::MS_BIND)?;
    }
    if network { Ok(()) } else { raise_loopback() }
}

fn unshare(spaces: libc::c_int) -> io::Result<()> {
    // SAFETY: takes no pointer.
    checked(unsafe { libc::unshare(spaces) }).map(drop)
}

fn mount(source: &CStr, target: &CStr, flags: libc::c_ulong) -> io::Result<()> {
    let (source, target) = (source.as_ptr(), target.as_ptr());
    // SAFETY: both strings outlive the call, and these flags need no type and no data.
    checked(unsafe { libc::mount(source, target, ptr::null(), flags, ptr::null()) }).map(drop)
}

fn raise_loopback() -> io::Result<()> {
    let any_socket = UnixDatagram::unbound()?;
    // SAFETY: all zeroes is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads an `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(any_socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
        .map(drop)
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
