use std::ffi::OsString;
use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{env, slice};

use windows_sys::Win32::Foundation::{CloseHandle, HANDLE, LocalFree, WAIT_TIMEOUT};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SetKernelObjectSecurity,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, WRITE_DAC};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

/// A program that idles until its stdin closes.
pub const READS_STDIN: &str = "cmd.exe";

pub fn short_temp_dir() -> PathBuf {
    env::temp_dir()
}

/// Not canonical: people do not type the `\\?\` that canonical paths begin with.
pub fn real_path(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap()
}

pub fn base_environment(home: &Path, tmp: &Path) -> Vec<(String, OsString)> {
    let own = [("HOME", home), ("USERPROFILE", home), ("TEMP", tmp), ("TMP", tmp)];
    let is_needed = |name: &str| {
        ["SYSTEMROOT", "COMSPEC", "PATHEXT", "USERNAME"].contains(&name) || name.starts_with("WINE")
    };
    let needed = env::vars().filter(|(name, _)| is_needed(&name.to_uppercase()));
    let own = own.map(|(name, path)| (name.to_owned(), path.into()));
    needed.map(|(name, value)| (name, value.into())).chain(own).collect()
}

/// Ends a process without warning.
#[allow(unsafe_code)]
pub fn kill(pid: u32) {
    // SAFETY: the handle is open, with the right to terminate.
    with_process(pid, |process| unsafe { TerminateProcess(process, 1) });
}

#[allow(unsafe_code)]
pub fn is_alive(pid: u32) -> bool {
    // SAFETY: the handle is open, with the right to wait.
    with_process(pid, |process| unsafe { WaitForSingleObject(process, 0) }) == Some(WAIT_TIMEOUT)
}

#[allow(unsafe_code)]
fn with_process<T>(pid: u32, action: impl FnOnce(HANDLE) -> T) -> Option<T> {
    // SAFETY: the call takes no pointers, and gives null for a process that is gone.
    let process = unsafe { OpenProcess(PROCESS_TERMINATE | PROCESS_SYNCHRONIZE, 0, pid) };
    if process.is_null() {
        return None;
    }
    let result = action(process);
    // SAFETY: the handle was opened above and is not used again.
    unsafe { CloseHandle(process) };
    Some(result)
}

/// Pipes are in no folder, so a daemon that ignores `stop` is left to its idle exit.
pub fn listeners_in(_folder: &Path) -> Vec<u32> {
    Vec::new()
}

/// The accounts that the access list of a file, a folder or a pipe lets in, as SDDL names them.
#[allow(unsafe_code)]
pub fn admitted_to(path: &Path) -> Vec<String> {
    let mut options = File::options();
    options.read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let file = crate::sandbox::wait_for("a pipe that is not busy", || options.open(path).ok());
    let (mut buffer, mut text, mut length) = ([0u64; 512], null_mut(), 0);
    let (descriptor, what) = (buffer.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    // SAFETY: the buffer is of the size given, and on success `text` has `length` units.
    let sddl = unsafe {
        assert_ne!(
            GetKernelObjectSecurity(file.as_raw_handle(), what, descriptor, 4096, &mut 0),
            0
        );
        let converted = ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor,
            SDDL_REVISION_1,
            what,
            &mut text,
            &mut length,
        );
        assert_ne!(converted, 0);
        let sddl = String::from_utf16_lossy(slice::from_raw_parts(text, length as usize));
        LocalFree(text.cast());
        sddl
    };
    let allowing = sddl.split(['(', ')']).filter(|entry| entry.starts_with("A;"));
    allowing.map(|entry| entry.rsplit(';').next().unwrap().to_owned()).collect()
}

#[allow(unsafe_code)]
pub fn open_to_everyone(path: &Path) {
    let file = File::options().access_mode(WRITE_DAC).open(path).unwrap();
    let (sddl, mut descriptor) = (windows_sys::w!("D:(A;;FA;;;WD)"), null_mut());
    // SAFETY: the text ends in a NUL, and the descriptor is used only once it has been made.
    unsafe {
        let converted = ConvertStringSecurityDescriptorToSecurityDescriptorW(
            sddl,
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        );
        assert_ne!(converted, 0);
        let what = DACL_SECURITY_INFORMATION;
        assert_ne!(SetKernelObjectSecurity(file.as_raw_handle(), what, descriptor), 0);
        LocalFree(descriptor);
    }
}
