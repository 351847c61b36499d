pub mod access;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, ptr, thread};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Storage::FileSystem::SECURITY_IDENTIFICATION;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, PROCESS_BASIC_INFORMATION};

use self::access::User;

/// Where every named pipe is.
pub const PIPES: &str = r"\\.\pipe";

/// A pipe lies in no folder, so this one holds only the notes of failed starts.
pub fn runtime_folder() -> PathBuf {
    env::home_dir().unwrap_or_else(env::temp_dir).join(r"AppData\Local\trycore")
}

/// All users share the names of pipes, so the name holds the user's.
pub fn address(_folder: &Path, name: &str) -> PathBuf {
    let user = User::current().and_then(|user| user.sid_text()).unwrap_or_default();
    format!(r"{PIPES}\trycore-{user}-{name}").into()
}

/// No folder guards a pipe: [`connect`] checks the owner of the pipe itself.
pub fn folder_fault(_folder: &Path) -> Option<&'static str> {
    None
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    access::make_private(folder)
}

/// Windows remembers the folder as it was typed: in any letter case, or through a junction.
pub fn canonical_current_dir() -> io::Result<PathBuf> {
    dunce::canonicalize(".")
}

#[allow(unsafe_code)]
pub fn parent_pid() -> Option<u32> {
    let mut facts = PROCESS_BASIC_INFORMATION::default();
    let (buffer, size) = ((&raw mut facts).cast(), size_of_val(&facts) as u32);
    // SAFETY: the buffer is of the type and the size that this class of information has.
    let status = unsafe {
        let this = GetCurrentProcess();
        NtQueryInformationProcess(this, ProcessBasicInformation, buffer, size, ptr::null_mut())
    };
    u32::try_from(facts.InheritedFromUniqueProcessId).ok().filter(|_| status == 0)
}

/// A console has no leader, so the parent stands for the terminal.
pub fn terminal_pid() -> Option<u32> {
    None
}

/// Whether a pipe could not be opened because its server has yet to take the previous client.
pub fn is_busy(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed())
}

pub struct Stream {
    pipe: File,
    deadline: Instant,
}

pub fn connect(address: &Path, patience: Duration) -> io::Result<Stream> {
    let deadline = Instant::now() + patience;
    let mut options = File::options();
    // Without the flag, whoever serves the pipe could act as us.
    options.read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION);
    let pipe = loop {
        match options.open(address) {
            Err(error) if !is_busy(&error) => return Err(error),
            Err(_) if Instant::now() >= deadline => return Err(ErrorKind::TimedOut.into()),
            Err(_) => thread::sleep(Duration::from_millis(1)),
            Ok(pipe) => break pipe,
        }
    };
    if !access::is_ours(&pipe)? {
        return Err(io::Error::other("the pipe belongs to another user"));
    }
    Ok(Stream { pipe, deadline })
}

impl Stream {
    /// Writes `message` and lets `read` take the answer, within the connection's patience.
    pub fn converse<T: Send + 'static>(
        self,
        message: Vec<u8>,
        read: fn(&mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        let Stream { mut pipe, deadline } = self;
        let (answer, answered) = mpsc::channel();
        // A blocking pipe has no timeout, so a thread waits on it until either process ends.
        thread::Builder::new().spawn(move || {
            answer.send(match pipe.write_all(&message) {
                // A daemon that refuses a request hangs up without reading it, and has said why.
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
                _ => read(&mut pipe),
            })
        })?;
        answered.recv_timeout(deadline - Instant::now()).map_err(|_| ErrorKind::TimedOut)?
    }
}
