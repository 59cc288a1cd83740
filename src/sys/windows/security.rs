//! Owners and access lists: keeping a file's, and making a folder private.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::{CreateDirectoryW, READ_CONTROL, WRITE_DAC};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{checked, files, wide};
use crate::sys::{Caller, Live};

const SYSTEM: &str = "S-1-5-18";
const ADMINISTRATORS: &str = "S-1-5-32-544";

/// Memory that the system has allocated for an answer.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: it is null or came from `LocalAlloc`, and nothing else frees it.
        unsafe { LocalFree(self.0) };
    }
}

/// For the calls that return the error's number.
fn succeeded(code: u32) -> io::Result<()> {
    match code {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code as i32)),
    }
}

/// # Safety
///
/// `sid` must point to a SID.
unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the caller vouches for the SID, and the answer ends with a NUL.
    unsafe {
        checked(ConvertSidToStringSidW(sid, &mut text))?;
        let _freed = Allocated(text.cast());
        let units = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0);
        Ok(String::from_utf16_lossy(&Vec::from_iter(units)))
    }
}

fn own_sid() -> io::Result<String> {
    // Aligned for a `TOKEN_USER`, with room for the longest SID behind it.
    let mut answer = [0usize; 32];
    let (mut token, mut size) = (null_mut(), size_of_val(&answer) as u32);
    // SAFETY: the token is closed once, and the call writes at most `size` bytes.
    unsafe {
        checked(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        let _closed = OwnedHandle::from_raw_handle(token);
        let into = answer.as_mut_ptr().cast();
        checked(GetTokenInformation(token, TokenUser, into, size, &mut size))?;
        sid_text((*into.cast::<TOKEN_USER>()).User.Sid)
    }
}

/// A security descriptor. The pointers lead into it.
struct Descriptor {
    whole: Allocated,
    owner: PSID,
    list: *mut ACL,
}

impl Descriptor {
    fn of(file: &File) -> io::Result<Descriptor> {
        let (mut whole, mut owner, mut list) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the handle is open, and each pointer is to a place for one.
        succeeded(unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut list,
                null_mut(),
                &mut whole,
            )
        })?;
        let whole = Allocated(whole);
        Ok(Descriptor { whole, owner, list })
    }

    /// All rights for this account, the system and administrators, and none from the folder above.
    fn private() -> io::Result<Descriptor> {
        let grants = [&own_sid()?, SYSTEM, ADMINISTRATORS].map(|it| format!("(A;OICI;FA;;;{it})"));
        let text = wide(format!("D:P{}", grants.concat()))?;
        let (mut whole, mut list) = (Allocated(null_mut()), null_mut());
        // SAFETY: the text ends with a NUL, and the second call reads what the first has made.
        unsafe {
            checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut whole.0,
                null_mut(),
            ))?;
            checked(GetSecurityDescriptorDacl(
                whole.0, &mut 0, &mut list, &mut 0,
            ))?;
        }
        let owner = null_mut();
        Ok(Descriptor { whole, owner, list })
    }

    /// `None` on a file system without owners.
    fn owner(&self) -> io::Result<Option<String>> {
        // SAFETY: it leads into the descriptor, which is alive.
        let text = (!self.owner.is_null()).then(|| unsafe { sid_text(self.owner) });
        text.transpose()
    }

    /// Gives a file this access list, and this owner if `more` asks for it.
    fn apply(&self, file: &File, more: OBJECT_SECURITY_INFORMATION) -> io::Result<()> {
        let mut control = 0;
        // SAFETY: the descriptor is alive, and the handle open.
        unsafe {
            checked(GetSecurityDescriptorControl(
                self.whole.0,
                &mut control,
                &mut 0,
            ))?;
            let inheritance = match control & SE_DACL_PROTECTED {
                0 => UNPROTECTED_DACL_SECURITY_INFORMATION,
                _ => PROTECTED_DACL_SECURITY_INFORMATION,
            };
            succeeded(SetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION | inheritance | more,
                self.owner,
                null_mut(),
                self.list,
                null(),
            ))
        }
    }
}

pub(super) fn copy(from: &File, to: &File) -> io::Result<()> {
    let wanted = Descriptor::of(from)?;
    match wanted.owner()? == Descriptor::of(to)?.owner()? {
        true => wanted.apply(to, 0),
        false => wanted.apply(to, OWNER_SECURITY_INFORMATION),
    }
}

/// Gives a copy the access list of its original, which no mode stands for.
pub(super) fn guard_like(original: &Path, copy: &File) -> io::Result<()> {
    Descriptor::of(&files::handle_on(original, READ_CONTROL, true)?)?.apply(copy, 0)
}

pub(in crate::sys) fn guard_folder_like(original: &Path, copy: &Path) -> io::Result<()> {
    guard_like(
        original,
        &files::handle_on(copy, READ_CONTROL | WRITE_DAC, true)?,
    )
}

pub(super) fn make_private_folder(path: &Path) -> io::Result<()> {
    let (path, descriptor) = (wide(path)?, Descriptor::private()?);
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.whole.0,
        bInheritHandle: 0,
    };
    // SAFETY: the path ends with a NUL, and the descriptor outlives the call.
    checked(unsafe { CreateDirectoryW(path.as_ptr(), &attributes) })
}

/// Fails for what another account has made, as any may in `C:\ProgramData`.
pub fn ensure_trusted(path: &Path) -> io::Result<()> {
    let owner = Descriptor::of(&files::handle_on(path, READ_CONTROL, false)?)?.owner()?;
    let owner = owner.unwrap_or("nobody".into());
    if [&own_sid()?, SYSTEM, ADMINISTRATORS].contains(&&*owner) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "{} belongs to {owner}, not to this account or the Administrators; check what it holds, \
         then remove it or take it over",
        path.display()
    )))
}

/// Shuts all but this account, the system and administrators out of a folder.
pub fn make_private(folder: &Path) -> io::Result<()> {
    ensure_trusted(folder)?;
    let folder = files::handle_on(folder, READ_CONTROL | WRITE_DAC, false)?;
    Descriptor::private()?.apply(&folder, 0)
}

impl<C: Caller> Live<C> {
    pub fn make_private(&self, folder: &Path) -> io::Result<()> {
        make_private(folder)
    }
}
