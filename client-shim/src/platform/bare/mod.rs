//! The shim with no C library, whose start would take longer than all that a hook does. Each
//! function does what its namesake in `hosted` does.

#![allow(unsafe_code)]

mod memory;

use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::c_char;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use rustix::io::{self, Errno};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{WaitOptions, waitpid};
use rustix::stdio::{dup2_stdin, dup2_stdout};
use trycore_proto::local::Reply;
use trycore_proto::platform::io::{describe, read_to_end, write_all};
use trycore_proto::platform::start;

/// The answer to a panic. It is made beforehand, since the cause may be a lack of memory.
static LAST_WORDS: AtomicPtr<Reply> = AtomicPtr::new(ptr::null_mut());

#[unsafe(naked)]
// SAFETY: no C runtime is linked, so nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    core::arch::naked_asm!("mov rdi, rsp", "call {}", sym enter)
}

unsafe extern "C" fn enter(stack: *const *const c_char) -> ! {
    // SAFETY: `_start` passes the stack pointer before anything has moved it.
    unsafe { start::begin(stack) };
    leave(&crate::run())
}

fn leave(reply: &Reply) -> ! {
    reply.print();
    start::exit(reply.code)
}

#[panic_handler]
fn panicked(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it is null, or what `unless_it_panics` leaked.
    match unsafe { LAST_WORDS.swap(ptr::null_mut(), Relaxed).as_ref() } {
        Some(reply) => leave(reply),
        None => start::exit(1),
    }
}

pub fn args() -> Vec<String> {
    start::args().iter().map(|arg| arg.to_string_lossy().into_owned()).collect()
}

pub fn unless_it_panics(work: impl FnOnce() -> Reply, otherwise: Reply) -> Reply {
    LAST_WORDS.store(Box::leak(Box::new(otherwise)), Relaxed);
    work()
}

pub fn become_trycored() -> Result<u8, String> {
    trycored().and_then(|program| Err(start::exec(&program, start::args()))).map_err(describe)
}

pub fn relay(input: &[u8]) -> Result<Vec<u8>, String> {
    let run = || {
        let program = trycored()?;
        let (its_input, to_it) = pipe_with(PipeFlags::CLOEXEC)?;
        let (from_it, its_output) = pipe_with(PipeFlags::CLOEXEC)?;
        let Some(child) = start::fork()? else {
            LAST_WORDS.store(ptr::null_mut(), Relaxed);
            if dup2_stdin(&its_input).and(dup2_stdout(&its_output)).is_ok() {
                let _ = start::exec(&program, &[c"relay"]);
            }
            start::exit(1)
        };
        drop((its_input, its_output));
        write_all(to_it, input)?;
        let output = read_to_end(from_it, usize::MAX);
        waitpid(Some(child), WaitOptions::empty()).ok();
        output
    };
    run().map_err(describe)
}

fn trycored() -> io::Result<CString> {
    let mut path = rustix::fs::readlink(c"/proc/self/exe", Vec::new())?.into_bytes();
    path.truncate(path.iter().rposition(|byte| *byte == b'/').unwrap_or_default());
    path.extend(b"/trycored");
    let path = CString::new(path).map_err(|_| Errno::INVAL)?;
    // A child could not say why it failed to become it.
    rustix::fs::access(&path, rustix::fs::Access::EXEC_OK)?;
    Ok(path)
}
