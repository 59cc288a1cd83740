//! Gives templates what they need of a job and of this machine.

use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{REPLAY, Scope, gpg, grains, python, sops};
use crate::data::hash::Algorithm;
use crate::data::{Arguments, Map, Value};
use crate::sys::accounts::{User, find_line};
use crate::sys::process;
use crate::sys::{READER, names};
use crate::template::{Machine, Surroundings};
use crate::wire::FileRef;

/// These read nothing of the machine that they run on. In a replay the host answers all others.
const REPLAYED_HERE: [&str; 14] = [
    "config.",
    "defaults.",
    "grains.",
    "hashutil.",
    "jinja.",
    "log.",
    "match.",
    "mine.get",
    "pillar.",
    "random.",
    "sdb.",
    "slsutil.merge",
    "slsutil.update",
    "vault.",
];

fn is_replay(scope: &Scope) -> bool {
    cfg!(feature = "controller") && scope.opts().is_set(REPLAY)
}

impl Surroundings for Scope {
    fn share(&self) -> Arc<dyn Surroundings> {
        Arc::new(self.clone())
    }

    fn opts(&self) -> &Map {
        Scope::opts(self)
    }

    fn saltenv(&self) -> &str {
        Scope::saltenv(self)
    }

    fn pillar(&self) -> Result<Arc<Map>> {
        Scope::pillar(self)
    }

    fn quick_grains(&self) -> Result<Arc<Map>> {
        self.grains()
    }

    fn slow_grains(&self, wanted: Option<&str>) -> Result<Map> {
        match wanted {
            Some(name) if !grains::SLOW.contains(&name) => Ok(Map::new()),
            Some(name) => Ok(self
                .grain(name)?
                .map(|value| (name, value))
                .into_iter()
                .collect()),
            None => self.all_grains(),
        }
    }

    fn served_file(&self, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.served_bytes(&FileRef {
            saltenv: self.saltenv().into(),
            path: path.into(),
        })
    }

    fn has_function(&self, name: &str) -> bool {
        Scope::has_function(self, name)
    }

    fn call(&self, function: &str, arguments: Arguments) -> Result<Value> {
        let is_harmless = || REPLAYED_HERE.iter().any(|it| function.starts_with(it));
        if is_replay(self) && !self.is_for_device() && !is_harmless() {
            return self.on_host(function, arguments, |_| bail!("there is no host"));
        }
        Scope::call(self, function, arguments)
    }

    fn call_here(&self, function: &str, arguments: Arguments) -> Result<Value> {
        ensure!(!self.is_for_device(), "{function} needs a machine");
        ensure!(!is_replay(self), "{function} is not replayed");
        let call = || Scope::call(&self.with_calls_here(), function, arguments);
        self.make_up(super::Lack::Function(function))
            .map_or_else(call, Ok)
    }

    fn compute(&self, verb: &'static str, question: &[Value]) -> Result<Value> {
        self.fetcher()?.compute(verb, &question)
    }

    fn render_python(
        &self,
        renderer: &str,
        file: &str,
        content: Value,
        variables: Map,
    ) -> Result<Value> {
        python::plugins::render(self, renderer, file, content, variables)
    }

    fn decrypt(&self, value: Value) -> Result<Value> {
        gpg::decrypt(value, self)
    }

    fn decrypt_file(&self, text: &str) -> Result<String> {
        sops::decrypt(text, self)
    }

    fn machine(&self) -> Option<&'static dyn Machine> {
        (!is_replay(self)).then_some(&ThisMachine)
    }
}

struct ThisMachine;

impl Machine for ThisMachine {
    fn find_program(&self, name: &str) -> Option<PathBuf> {
        process::find_program(name, &process::search_path())
    }

    fn uid_of(&self, user: &str) -> Option<u32> {
        Some(User::parse(&find_line("passwd", 0, user)?)?.uid)
    }

    fn file_digest(&self, path: &Path, algorithm: Algorithm) -> Result<String> {
        READER.digest(algorithm, path)
    }

    fn file_size(&self, path: &Path) -> Option<u64> {
        Some(READER.metadata(path).ok()??.len())
    }

    fn file_start(&self, path: &Path, length: u64) -> Option<Vec<u8>> {
        let mut start = Vec::new();
        READER
            .open_existing(path)
            .ok()?
            .take(length)
            .read_to_end(&mut start)
            .ok()?;
        Some(start)
    }

    fn descendants(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        READER.descendants(folder, true)
    }

    fn addresses_of(&self, name: &str) -> Vec<IpAddr> {
        names::resolve(name)
    }

    fn answers_at(&self, address: SocketAddr) -> bool {
        crate::sys::far::answers_at(address, Duration::from_secs(2))
    }

    fn random_bytes(&self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        crate::sys::os::fill_randomly(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests;
