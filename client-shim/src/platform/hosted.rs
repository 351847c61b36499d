//! The shim on the standard library, for any system.

use std::env;
use std::io::{self, Write};
use std::panic::{self, UnwindSafe};
use std::process::{Command, Stdio};

use trycore_proto::local::Reply;

/// Without the program's name.
pub fn args() -> Vec<String> {
    env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect()
}

pub fn unless_it_panics(work: impl FnOnce() -> Reply + UnwindSafe, otherwise: Reply) -> Reply {
    panic::catch_unwind(work).unwrap_or(otherwise)
}

/// Runs `trycored` with our arguments, in our place.
pub fn become_trycored() -> Result<u8, String> {
    let become_it = || exec(trycored()?.args(env::args_os().skip(1)));
    become_it().map_err(|error| error.to_string())
}

/// What `trycored relay` prints for `input`.
pub fn relay(input: &[u8]) -> Result<Vec<u8>, String> {
    let run = || {
        let mut child =
            trycored()?.arg("relay").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input)?;
        }
        Ok(child.wait_with_output()?.stdout)
    };
    run().map_err(|error: io::Error| error.to_string())
}

fn trycored() -> io::Result<Command> {
    let name = format!("trycored{}", env::consts::EXE_SUFFIX);
    Ok(Command::new(env::current_exe()?.with_file_name(name)))
}

/// The entry point under glibc. Rust's own first reads `/proc/self/maps` and maps a stack for
/// reporting overflows, which takes longer than all that the shim does.
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
#[allow(unsafe_code)]
// SAFETY: under the same condition the crate is `no_main`, so nothing else has this name.
#[unsafe(export_name = "main")]
extern "C" fn start() -> std::ffi::c_int {
    use nix::sys::signal::{SigHandler, Signal, signal};

    // SAFETY: ignoring a signal installs no handler. A closed pipe is then an error, as is usual.
    let _ = unsafe { signal(Signal::SIGPIPE, SigHandler::SigIgn) };
    let reply = crate::run();
    reply.print();
    reply.code.into()
}

/// Becomes `command`.
#[cfg(unix)]
fn exec(command: &mut Command) -> io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Windows cannot replace a process, so this one stands in for `command`: it leaves Ctrl-C to it,
/// takes it along if killed, and returns its exit code.
#[cfg(windows)]
#[allow(unsafe_code)]
fn exec(command: &mut Command) -> io::Result<u8> {
    use std::os::windows::io::AsRawHandle;
    use std::ptr;

    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
        JobObjectExtendedLimitInformation, SetInformationJobObject,
    };

    let mut child = command.spawn()?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // A daemon that the command starts leaves the job.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (limits, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: the only pointer is to limits of the class and size given. The job's handle stays
    // open until this process ends. If a call fails, the command merely runs on its own.
    unsafe {
        SetConsoleCtrlHandler(None, true.into());
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        if SetInformationJobObject(job, JobObjectExtendedLimitInformation, limits, size) != 0 {
            AssignProcessToJobObject(job, child.as_raw_handle());
        }
    }
    let code = child.wait()?.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.unwrap_or(1))
}
