//! The service control manager.

use std::io;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::{
    ERROR_SERVICE_ALREADY_RUNNING, ERROR_SERVICE_DOES_NOT_EXIST, ERROR_SERVICE_NOT_ACTIVE,
};
use windows_sys::Win32::System::Services::*;

use super::{checked, has_code, wide};
use crate::sys::{Caller, Disturbances, Host, Live};

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Stopped,
    Running,
    Paused,
    /// On its way from one of those to another.
    Changing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Automatic,
    Manual,
    Disabled,
}

#[derive(Clone, Copy)]
pub enum Order {
    Start,
    Stop,
    Continue,
    StartFromNowOn(Start),
}

struct Handle(SC_HANDLE);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is open, and has no other owner.
        unsafe { CloseServiceHandle(self.0) };
    }
}

fn open(name: &str, access: u32) -> io::Result<Handle> {
    let owned = |handle: SC_HANDLE| checked((!handle.is_null()).into()).map(|()| Handle(handle));
    let name = wide(name)?;
    // SAFETY: the name ends with a NUL, and the manager stays open through the second call.
    unsafe {
        let manager = owned(OpenSCManagerW(null(), null(), SC_MANAGER_CONNECT))?;
        owned(OpenServiceW(manager.0, name.as_ptr(), access))
    }
}

fn look_at(name: &str) -> io::Result<(Phase, Start)> {
    let service = open(name, SERVICE_QUERY_STATUS | SERVICE_QUERY_CONFIG)?;
    let mut status = SERVICE_STATUS::default();
    // The 8 kB that are the most that it can take, aligned for the struct at their start.
    let mut answer = [0u64; 1024];
    let (config, size) = (answer.as_mut_ptr().cast(), size_of_val(&answer) as u32);
    // SAFETY: the handle is open, and the calls write no more than they are given room for.
    let start = unsafe {
        checked(QueryServiceStatus(service.0, &mut status))?;
        checked(QueryServiceConfigW(service.0, config, size, &mut 0))?;
        (*config).dwStartType
    };
    let phase = match status.dwCurrentState {
        SERVICE_STOPPED => Phase::Stopped,
        SERVICE_RUNNING => Phase::Running,
        SERVICE_PAUSED => Phase::Paused,
        _ => Phase::Changing,
    };
    Ok(match start {
        SERVICE_DISABLED => (phase, Start::Disabled),
        SERVICE_DEMAND_START => (phase, Start::Manual),
        _ => (phase, Start::Automatic),
    })
}

fn control(name: &str, access: u32, code: u32) -> io::Result<()> {
    let service = open(name, access)?;
    // SAFETY: the handle is open, and the struct is the one that the call fills.
    checked(unsafe { ControlService(service.0, code, &mut SERVICE_STATUS::default()) })
}

fn set_start(name: &str, start: Start) -> io::Result<()> {
    let service = open(name, SERVICE_CHANGE_CONFIG)?;
    let start = match start {
        Start::Automatic => SERVICE_AUTO_START,
        Start::Manual => SERVICE_DEMAND_START,
        Start::Disabled => SERVICE_DISABLED,
    };
    let (same, kept) = (SERVICE_NO_CHANGE, null());
    // SAFETY: the handle is open, and a null pointer leaves its setting as it is.
    checked(unsafe {
        ChangeServiceConfigW(
            service.0,
            same,
            start,
            same,
            kept,
            kept,
            null_mut(),
            kept,
            kept,
            kept,
            kept,
        )
    })
}

fn give(name: &str, order: Order) -> io::Result<()> {
    let unless = |done: io::Result<()>, needless| match done {
        Err(error) if has_code(&error, needless) => Ok(()),
        done => done,
    };
    match order {
        Order::Start => {
            let service = open(name, SERVICE_START)?;
            // SAFETY: the handle is open, and there are no arguments.
            let started = checked(unsafe { StartServiceW(service.0, 0, null()) });
            unless(started, ERROR_SERVICE_ALREADY_RUNNING)
        }
        Order::Stop => unless(
            control(name, SERVICE_STOP, SERVICE_CONTROL_STOP),
            ERROR_SERVICE_NOT_ACTIVE,
        ),
        Order::Continue => control(name, SERVICE_PAUSE_CONTINUE, SERVICE_CONTROL_CONTINUE),
        Order::StartFromNowOn(start) => set_start(name, start),
    }
}

impl<C> Host<C> {
    /// `None` if there is no such service.
    pub fn windows_service(&self, name: &str) -> Result<Option<(Phase, Start)>> {
        match look_at(name) {
            Err(error) if has_code(&error, ERROR_SERVICE_DOES_NOT_EXIST) => Ok(None),
            found => (found.map(Some)).with_context(|| format!("cannot query the service {name}")),
        }
    }
}

impl<C: Caller> Live<C> {
    /// Does not wait for the service to obey.
    pub fn order_service(&self, name: &str, order: Order) -> io::Result<()> {
        self.before_command();
        self.shared(|count: &mut Disturbances| count.0 += 1);
        give(name, order)
    }
}
