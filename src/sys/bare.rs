//! A caller with no job behind it, for the tests of this layer.

use std::path::PathBuf;
use std::sync::Mutex;

use super::process::Logins;
use super::{Caller, Live};

#[derive(Default)]
pub struct Bare(Mutex<Logins>);

pub fn live() -> Live<Bare> {
    Live::permitted(Bare::default(), ())
}

impl Caller for Bare {
    type Permit = ();

    fn runas(&self) -> Option<&str> {
        None
    }

    fn own_umask(&self) -> Option<u32> {
        None
    }

    fn logins(&self) -> &Mutex<Logins> {
        &self.0
    }

    fn shared<T: Default + Send + 'static, R>(&self, using: impl FnOnce(&mut T) -> R) -> R {
        using(&mut T::default())
    }

    fn before_command(&self) {}

    fn partly_removed(&self, _: Vec<PathBuf>) {}
}
