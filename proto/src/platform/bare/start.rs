//! What the kernel gives a new process, and the system calls that rustix has no stable form of.

#![allow(unsafe_code)]

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::arch::asm;
use core::ffi::{CStr, c_char};
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use rustix::io::{Errno, Result};
use rustix::process::Pid;

// The numbers are those of x86-64.
const RT_SIGACTION: usize = 13;
const FORK: usize = 57;
const EXECVE: usize = 59;
const GETSID: usize = 124;
const EXIT_GROUP: usize = 231;

static START: AtomicPtr<Start> = AtomicPtr::new(ptr::null_mut());

struct Start {
    args: Vec<&'static CStr>,
    variables: Vec<&'static CStr>,
}

/// Notes the arguments and the variables.
///
/// # Safety
///
/// `stack` is the stack pointer as the kernel set it: at a count, which is followed by two lists
/// of strings that each end in a null.
pub unsafe fn begin(stack: *const *const c_char) {
    let mut next = stack;
    let [args, variables] = [4, 128].map(|usual| {
        let mut list = Vec::with_capacity(usual);
        loop {
            // SAFETY: this stops at the second null, and the strings are never changed or freed.
            unsafe {
                next = next.add(1);
                if (*next).is_null() {
                    return list;
                }
                list.push(CStr::from_ptr(*next));
            }
        }
    });
    START.store(Box::leak(Box::new(Start { args, variables })), Relaxed);
}

fn start() -> Option<&'static Start> {
    // SAFETY: it is null, or what `begin` leaked.
    unsafe { START.load(Relaxed).as_ref() }
}

/// Without the program's name.
pub fn args() -> &'static [&'static CStr] {
    start().and_then(|start| start.args.get(1..)).unwrap_or_default()
}

/// Each is `NAME=VALUE`.
pub(super) fn variables() -> impl Iterator<Item = &'static [u8]> {
    raw_variables().iter().map(|pair| pair.to_bytes())
}

fn raw_variables() -> &'static [&'static CStr] {
    start().map_or(&[], |start| &start.variables)
}

/// Becomes `program`, with this process's variables, or says why it cannot.
pub fn exec(program: &CStr, args: &[&CStr]) -> Errno {
    let list = |strings: &[&CStr]| -> Vec<*const c_char> {
        strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
    };
    let (args, variables) = (list(&[&[program], args].concat()), list(raw_variables()));
    let [args, variables] = [&args, &variables].map(|list| list.as_ptr() as usize);
    // SAFETY: all three outlive the call, and both lists end in a null.
    errno(unsafe { syscall(EXECVE, [program.as_ptr() as usize, args, variables, 0]) })
}

/// None in the child.
pub fn fork() -> Result<Option<Pid>> {
    // SAFETY: the shim has one thread, so the child inherits nothing that is half done.
    match unsafe { syscall(FORK, [0; 4]) } {
        failure @ ..0 => Err(errno(failure)),
        pid => Ok(Pid::from_raw(pid as i32)),
    }
}

pub fn exit(code: u8) -> ! {
    loop {
        // SAFETY: it takes no pointer.
        unsafe { syscall(EXIT_GROUP, [code.into(), 0, 0, 0]) };
    }
}

pub(super) fn session_leader() -> isize {
    // SAFETY: it takes no pointer.
    unsafe { syscall(GETSID, [0; 4]) }
}

pub(super) fn ignore_closed_pipes() {
    const SIGPIPE: usize = 13;
    // The handler `SIG_IGN`, and no flags, restorer or mask.
    let action: [usize; 4] = [1, 0, 0, 0];
    // SAFETY: that is the kernel's form of an action, and it installs no code.
    unsafe { syscall(RT_SIGACTION, [SIGPIPE, action.as_ptr() as usize, 0, size_of::<u64>()]) };
}

fn errno(failure: isize) -> Errno {
    Errno::from_raw_os_error(-failure as i32)
}

/// # Safety
///
/// The arguments are valid for that call.
unsafe fn syscall(number: usize, [a, b, c, d]: [usize; 4]) -> isize {
    let result;
    // SAFETY: these are the registers that the kernel reads and overwrites.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}
