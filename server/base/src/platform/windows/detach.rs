//! Starting the daemon so that it holds nothing of the hook that started it.
//!
//! `Command::spawn` would pass on every inheritable handle, among them the hook's own stdout, and
//! an agent waits until that is closed. Only `CreateProcessW` itself takes a list of handles.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Command;
use std::{iter, ptr};

use trycore_proto::platform::access::succeeded;
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, LPPROC_THREAD_ATTRIBUTE_LIST,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW,
    UpdateProcThreadAttribute,
};

/// Starts `command`, with only the variables that were set on it, and returns its stdout.
///
/// It gets a console of its own that has no window, so neither it nor a `git` of its shows one.
pub fn spawn_detached(command: Command) -> io::Result<PipeReader> {
    let (reader, writer) = io::pipe()?;
    let stdout = writer.as_raw_handle();
    // SAFETY: the handle is open.
    succeeded(unsafe { SetHandleInformation(stdout, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })?;
    let mut attributes = Attributes::inheriting(&stdout)?;
    let mut startup = STARTUPINFOEXW { lpAttributeList: attributes.list(), ..Default::default() };
    startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdOutput = stdout;

    let flags = CREATE_NO_WINDOW
        | CREATE_NEW_PROCESS_GROUP
        | CREATE_UNICODE_ENVIRONMENT
        | EXTENDED_STARTUPINFO_PRESENT;
    // A terminal or an agent may keep its processes in a job, and end them all with it.
    match create_process(&command, flags | CREATE_BREAKAWAY_FROM_JOB, &startup) {
        Err(refusal) if refusal.kind() == io::ErrorKind::PermissionDenied => {
            create_process(&command, flags, &startup)?;
        }
        outcome => outcome?,
    }
    Ok(reader)
}

fn create_process(command: &Command, flags: u32, startup: &STARTUPINFOEXW) -> io::Result<()> {
    let (program, mut line) = (terminated(command.get_program()), command_line(command));
    let folder = command.get_current_dir().map(|folder| terminated(folder.as_os_str()));
    let (environment, mut child) = (environment(command), PROCESS_INFORMATION::default());
    // SAFETY: each string ends in a NUL and outlives the call, and `startup` is whole and valid.
    // On success both handles in `child` are ours to close.
    unsafe {
        succeeded(CreateProcessW(
            program.as_ptr(),
            line.as_mut_ptr(),
            ptr::null(),
            ptr::null(),
            true.into(),
            flags,
            environment.as_ptr().cast(),
            folder.as_ref().map_or(ptr::null(), Vec::as_ptr),
            ptr::from_ref(startup).cast(),
            &mut child,
        ))?;
        drop([child.hProcess, child.hThread].map(|handle| OwnedHandle::from_raw_handle(handle)));
    }
    Ok(())
}

/// The words are flags and paths, which hold no quote. A backslash is special only before one.
fn command_line(command: &Command) -> Vec<u16> {
    let [space, quote, backslash] = [b' ', b'"', b'\\'].map(u16::from);
    let quoted = |word: &OsStr| {
        let word: Vec<u16> = word.encode_wide().collect();
        let last_backslashes = word.iter().rev().take_while(|unit| **unit == backslash).count();
        [vec![quote], word, vec![backslash; last_backslashes], vec![quote]].concat()
    };
    let words = iter::once(command.get_program()).chain(command.get_args());
    [words.map(quoted).collect::<Vec<_>>().join(&space), vec![0]].concat()
}

fn environment(command: &Command) -> Vec<u16> {
    let entries = command
        .get_envs()
        .filter_map(|(name, value)| Some(terminated(&[name, value?].join(OsStr::new("=")))));
    entries.flatten().chain([0, 0]).collect()
}

fn terminated(text: &OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

/// A list of process attributes, which points to the one handle that may be inherited.
struct Attributes<'a> {
    memory: Vec<usize>,
    handle: &'a HANDLE,
}

impl Attributes<'_> {
    fn inheriting(handle: &HANDLE) -> io::Result<Attributes<'_>> {
        let mut size = 0;
        // SAFETY: given no list, the call only says what size one needs.
        unsafe { InitializeProcThreadAttributeList(ptr::null_mut(), 1, 0, &mut size) };
        let mut memory = vec![0; size.div_ceil(size_of::<usize>())];
        let list = memory.as_mut_ptr().cast();
        // SAFETY: the memory is of that size.
        succeeded(unsafe { InitializeProcThreadAttributeList(list, 1, 0, &mut size) })?;
        let attributes = Attributes { memory, handle };
        // SAFETY: the list has room for one attribute, and the handle is borrowed for its life.
        succeeded(unsafe {
            UpdateProcThreadAttribute(
                list,
                0,
                PROC_THREAD_ATTRIBUTE_HANDLE_LIST as usize,
                ptr::from_ref(attributes.handle).cast(),
                size_of::<HANDLE>(),
                ptr::null_mut(),
                ptr::null(),
            )
        })?;
        Ok(attributes)
    }

    fn list(&mut self) -> LPPROC_THREAD_ATTRIBUTE_LIST {
        self.memory.as_mut_ptr().cast()
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: the list was initialised before `self` was made.
        unsafe { DeleteProcThreadAttributeList(self.list()) };
    }
}
