//! All that a template can reach beyond its own text.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::data::hash::Algorithm;
use crate::data::{Arguments, Map, Value};

/// The job that a template is rendered for.
pub trait Surroundings: Send + Sync {
    /// A handle that the template's values can keep.
    fn share(&self) -> Arc<dyn Surroundings>;

    fn opts(&self) -> &Map;
    fn saltenv(&self) -> &str;
    fn pillar(&self) -> Result<Arc<Map>>;
    fn quick_grains(&self) -> Result<Arc<Map>>;
    /// What `quick_grains` left out: the grain of that name if there is one, or else all.
    fn slow_grains(&self, wanted: Option<&str>) -> Result<Map>;
    /// A `salt://` file of this environment. `None` if there is none.
    fn served_file(&self, path: &str) -> Result<Option<Arc<[u8]>>>;

    fn has_function(&self, name: &str) -> bool;
    fn call(&self, function: &str, arguments: Arguments) -> Result<Value>;

    /// Calls it on the machine that renders, whatever it needs.
    fn call_here(&self, function: &str, arguments: Arguments) -> Result<Value>;
    /// A verb of `fetch::serve`.
    fn compute(&self, verb: &'static str, question: &[Value]) -> Result<Value>;

    /// Salt's `py` renderer, or one that is borrowed from Salt.
    fn render_python(
        &self,
        renderer: &str,
        file: &str,
        content: Value,
        variables: Map,
    ) -> Result<Value>;
    /// Salt's `gpg` renderer.
    fn decrypt(&self, value: Value) -> Result<Value>;
    /// The `sops` renderer.
    fn decrypt_file(&self, text: &str) -> Result<String>;

    /// `None` where the template is not meant for this machine.
    fn machine(&self) -> Option<&'static dyn Machine>;
}

/// The machine that renders: the controller for an SLS file, the host for a file template.
pub trait Machine {
    fn find_program(&self, name: &str) -> Option<PathBuf>;
    fn uid_of(&self, user: &str) -> Option<u32>;
    fn file_digest(&self, path: &Path, algorithm: Algorithm) -> Result<String>;
    /// `None` if nothing is there.
    fn file_size(&self, path: &Path) -> Option<u64>;
    /// At most `length` bytes. `None` if the file cannot be read.
    fn file_start(&self, path: &Path, length: u64) -> Option<Vec<u8>>;
    /// All below a folder, through links too.
    fn descendants(&self, folder: &Path) -> Result<Vec<PathBuf>>;
    fn addresses_of(&self, name: &str) -> Vec<IpAddr>;
    fn answers_at(&self, address: SocketAddr) -> bool;
    /// Fit for a password.
    fn random_bytes(&self, length: usize) -> Result<Vec<u8>>;
}
