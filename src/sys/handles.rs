//! The two handles on a machine. `Host` can only look; `Live` can change it, and a dry run never
//! gets one. Each also stands for its caller, whose own methods it offers.

use std::ops::Deref;
use std::sync::Mutex;

use super::foreseen::Sight;
use super::process::Logins;

/// What the machine needs to know of the state or function that it acts for.
pub trait Caller {
    /// Whoever can make one of these can make a `Live`.
    type Permit;

    fn runas(&self) -> Option<&str>;
    fn own_umask(&self) -> Option<u32>;
    fn logins(&self) -> &Mutex<Logins>;
    /// Lends out the job's one value of a type.
    fn shared<T: Default + Send + 'static, R>(&self, using: impl FnOnce(&mut T) -> R) -> R;
    /// Only in a dry run.
    fn own_sight(&self) -> Option<Sight> {
        None
    }
    /// A command may cut the link, as a reboot does.
    fn before_command(&self);
    /// A removal has failed after these went.
    fn partly_removed(&self, paths: Vec<std::path::PathBuf>);
}

/// Goes up whenever the job may have changed the machine. Kept with `Caller::shared`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Disturbances(pub usize);

pub struct Host<C>(C, Option<Sight>);

pub struct Live<C>(Host<C>);

/// For reading files outside any call, as grains do.
pub const READER: Host<()> = Host((), None);

impl<C> Host<C> {
    pub(super) fn sight(&self) -> Option<&Sight> {
        self.1.as_ref()
    }
}

#[cfg(test)]
impl Host<()> {
    pub fn seeing(sight: Sight) -> Host<()> {
        Host((), Some(sight))
    }
}

impl<C> Deref for Host<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.0
    }
}

impl<C> Deref for Live<C> {
    type Target = Host<C>;

    fn deref(&self) -> &Host<C> {
        &self.0
    }
}

impl<C: Caller> Live<C> {
    pub fn permitted(caller: C, _: C::Permit) -> Live<C> {
        let sight = caller.own_sight();
        Live(Host(caller, sight))
    }
}
