//! What the system tells of itself, and the thin's own process.

use std::ptr::null_mut;

use anyhow::Result;
use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::SystemInformation::*;

use super::checked;

/// Keeps Ctrl-C and Ctrl-Break at the session's console from ending a state halfway. A handler is
/// not passed on to commands.
pub fn outlive_hangups() -> Result<()> {
    extern "system" fn carry_on(_: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing, so it is safe at any moment.
    Ok(checked(unsafe {
        SetConsoleCtrlHandler(Some(carry_on), 1)
    })?)
}

fn computer_name(format: COMPUTER_NAME_FORMAT) -> Option<String> {
    let mut name = [0; 512];
    let mut length = name.len() as u32;
    // SAFETY: the call writes at most `length` units.
    checked(unsafe { GetComputerNameExW(format, name.as_mut_ptr(), &mut length) }).ok()?;
    Some(String::from_utf16_lossy(&name[..length as usize]))
}

pub fn qualified_name() -> Option<String> {
    computer_name(ComputerNameDnsFullyQualified)
}

/// Major, minor and build. `GetVersionEx` would tell a program without a manifest that it is 6.2.
pub fn version() -> [u32; 3] {
    let mut found = OSVERSIONINFOW {
        dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32,
        ..Default::default()
    };
    // SAFETY: the struct tells its own size.
    unsafe { RtlGetVersion(&mut found) };
    [
        found.dwMajorVersion,
        found.dwMinorVersion,
        found.dwBuildNumber,
    ]
}

pub fn uname() -> Option<[String; 5]> {
    let version = version().map(|part| part.to_string()).join(".");
    Some([
        "Windows".into(),
        computer_name(ComputerNameDnsHostname)?,
        version.clone(),
        version,
        std::env::var("PROCESSOR_ARCHITECTURE").unwrap_or_default(),
    ])
}

/// In bytes.
pub fn memory() -> Option<u64> {
    let mut found = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the struct tells its own size.
    checked(unsafe { GlobalMemoryStatusEx(&mut found) }).ok()?;
    Some(found.ullTotalPhys)
}

/// A command's output as UTF-8. What is not that already is in the console's code page.
pub(super) fn as_utf8(output: Vec<u8>) -> Vec<u8> {
    if str::from_utf8(&output).is_ok() {
        return output;
    }
    let convert = |into, room| {
        // SAFETY: it reads the output, and writes at most `room` units.
        unsafe { MultiByteToWideChar(CP_OEMCP, 0, output.as_ptr(), output.len() as _, into, room) }
    };
    let mut units = vec![0; convert(null_mut(), 0) as usize];
    match convert(units.as_mut_ptr(), units.len() as _) {
        0 => output,
        _ => String::from_utf16_lossy(&units).into_bytes(),
    }
}
