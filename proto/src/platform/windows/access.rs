//! Who owns a file or a pipe, and who may open it.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::{ERROR_SUCCESS, LocalFree, WIN32_ERROR};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, EqualSid, GetAce, GetTokenInformation,
    IsWellKnownSid, OWNER_SECURITY_INFORMATION, PSID, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER,
    TokenUser, WinBuiltinAdministratorsSid, WinLocalSystemSid,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, READ_CONTROL};
use windows_sys::Win32::System::SystemServices::ACCESS_ALLOWED_ACE_TYPE;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

/// The account that this process runs as: a `TOKEN_USER`, and after it the SID that it points to.
pub struct User(Box<[usize; 16]>);

impl User {
    pub fn current() -> io::Result<User> {
        let (mut token, mut user, mut written) = (null_mut(), User(Box::default()), 0);
        // SAFETY: `token` is written to, and on success is a handle that nobody else owns.
        let token = unsafe {
            succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
            OwnedHandle::from_raw_handle(token)
        };
        let (buffer, size) = (user.0.as_mut_ptr().cast(), size_of_val(&*user.0) as u32);
        // SAFETY: the token is open, and the buffer is of the size given.
        succeeded(unsafe {
            GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, size, &mut written)
        })?;
        Ok(user)
    }

    fn sid(&self) -> PSID {
        // SAFETY: `current` had the buffer, which is aligned for pointers, filled with that type.
        unsafe { (*self.0.as_ptr().cast::<TOKEN_USER>()).User.Sid }
    }

    /// Such as `S-1-5-21-…`.
    pub fn sid_text(&self) -> io::Result<String> {
        let mut text = Allocation(null_mut());
        // SAFETY: the SID is valid, and on success `text` is a string that ends in a NUL.
        unsafe {
            succeeded(ConvertSidToStringSidW(self.sid(), (&raw mut text.0).cast()))?;
            Ok(U16CStr::from_ptr_str(text.0.cast()).to_string_lossy())
        }
    }

    /// A security descriptor, in SDDL, by which the user owns an object and alone may use it.
    pub fn sole_access(&self) -> io::Result<U16CString> {
        let sid = self.sid_text()?;
        Ok(U16CString::from_str_truncate(format!("O:{sid}D:P(A;OICI;FA;;;{sid})")))
    }
}

/// Leaves a file, or a folder and all that is later created in it, to this user alone.
pub fn make_private(path: &Path) -> io::Result<()> {
    let sddl = User::current()?.sole_access()?;
    // Only the canonical form may be longer than 260 characters.
    let path = U16CString::from_os_str(path.canonicalize()?).map_err(io::Error::other)?;
    let mut descriptor = Allocation(null_mut());
    // SAFETY: both strings end in a NUL, and the descriptor is used only once it has been made.
    unsafe {
        succeeded(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            sddl.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        ))?;
        succeeded(SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor.0))
    }
}

/// Whether only this user may open `path`, besides those who can take any file anyway.
pub fn is_private(path: &Path) -> io::Result<bool> {
    let mut options = File::options();
    options.access_mode(READ_CONTROL).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let (user, security) = (User::current()?, Security::of(&options.open(path)?)?);
    // SAFETY: the list is part of `security`. With none at all, everyone has access.
    let Some(list) = (unsafe { security.list.as_ref() }) else { return Ok(false) };
    for index in 0..list.AceCount {
        let mut entry = null_mut();
        // SAFETY: the entry is in the list, begins with a header, and if it allows has a SID there.
        let admits_another = unsafe {
            succeeded(GetAce(security.list, index.into(), &mut entry))?;
            let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
            let sid = (&raw mut (*entry).SidStart).cast();
            u32::from((*entry).Header.AceType) == ACCESS_ALLOWED_ACE_TYPE
                && EqualSid(sid, user.sid()) == 0
                && IsWellKnownSid(sid, WinLocalSystemSid) == 0
                && IsWellKnownSid(sid, WinBuiltinAdministratorsSid) == 0
        };
        if admits_another {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether this user owns an open file or pipe.
pub fn is_ours(file: &File) -> io::Result<bool> {
    let (user, security) = (User::current()?, Security::of(file)?);
    // SAFETY: both SIDs live as long as `user` and `security`.
    Ok(!security.owner.is_null() && unsafe { EqualSid(security.owner, user.sid()) } != 0)
}

/// An object's owner and access list. Either may be null, and both point into the descriptor.
struct Security {
    owner: PSID,
    list: *mut ACL,
    _descriptor: Allocation,
}

impl Security {
    fn of(file: &File) -> io::Result<Security> {
        let (mut owner, mut list, mut descriptor) =
            (null_mut(), null_mut(), Allocation(null_mut()));
        // SAFETY: the handle is open, and each pointer is null or may be written to.
        no_error(unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut list,
                null_mut(),
                &mut descriptor.0,
            )
        })?;
        Ok(Security { owner, list, _descriptor: descriptor })
    }
}

/// Memory that the system allocated for us, or null.
struct Allocation(*mut c_void);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the calls that fill one say to free it so, and null is ignored.
        unsafe { LocalFree(self.0) };
    }
}

/// The outcome of a call that returns false on failure.
pub fn succeeded(result: BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn no_error(code: WIN32_ERROR) -> io::Result<()> {
    match code {
        ERROR_SUCCESS => Ok(()),
        code => Err(io::Error::from_raw_os_error(code.cast_signed())),
    }
}
