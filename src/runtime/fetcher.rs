//! The way to the work of `crate::fetch`. Its libraries would add half to the thin, so on a host it
//! is a program of its own, `brine-fetch`, which the controller sends when it is first needed.

use std::io::{self, PipeReader, Read};
use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Scope;
use crate::fetch;
use crate::sys::helpers::Filter;
use crate::sys::scratch::install_beside_thin;
use crate::wire::FileRef;

/// The environment in which the controller serves `brine-fetch`, gzipped, under the name of its
/// target.
pub const FETCHERS_ENV: &str = "brine/fetchers";

pub enum Fetcher {
    /// This program does the work itself.
    Own,
    Program(PathBuf),
}

#[derive(Default)]
struct Installed(Option<PathBuf>);

impl Scope {
    pub fn fetcher(&self) -> Result<Fetcher> {
        if cfg!(feature = "own-fetch") {
            return Ok(Fetcher::Own);
        }
        self.memo(|Installed(installed)| {
            let program = match installed {
                Some(program) => program,
                None => installed.insert(
                    self.install_fetcher()
                        .context("cannot install brine-fetch, which this needs")?,
                ),
            };
            Ok(Fetcher::Program(program.clone()))
        })
    }

    fn install_fetcher(&self) -> Result<PathBuf> {
        let file = FileRef {
            saltenv: FETCHERS_ENV.into(),
            path: env!("BRINE_TARGET").into(),
        };
        install_beside_thin(
            &format!(
                "fetch-{}{}",
                self.controller().hash(&file)?,
                std::env::consts::EXE_SUFFIX
            ),
            &mut |program| {
                let mut packed = Vec::new();
                self.controller().read(&file, &mut packed)?;
                io::copy(&mut flate2::read::GzDecoder::new(&*packed), program)?;
                Ok(())
            },
        )
    }
}

impl Fetcher {
    /// The answer of one of the verbs of `fetch::serve`.
    pub fn compute<A: DeserializeOwned>(
        &self,
        verb: &'static str,
        question: &impl Serialize,
    ) -> Result<A> {
        let mut answer = Vec::new();
        self.stream(verb, question)?.read_to_end(&mut answer)?;
        Ok(rmp_serde::from_slice(&answer)?)
    }

    /// The bytes that a verb writes. If it fails, so does the read that would find their end.
    pub fn stream(&self, verb: &'static str, question: &impl Serialize) -> Result<Box<dyn Read>> {
        self.start(verb, rmp_serde::to_vec(question)?)
    }

    fn start(&self, verb: &'static str, question: Vec<u8>) -> Result<Box<dyn Read>> {
        let Fetcher::Program(program) = self else {
            // Constant, so that the linker drops the libraries from a thin.
            ensure!(cfg!(feature = "own-fetch"), "this program cannot {verb}");
            let (output, mut into) = io::pipe()?;
            let work = std::thread::spawn(move || fetch::serve(verb, &question, &mut into));
            return Ok(Box::new(OwnWork(output, Some(work))));
        };
        let started = Filter::start(program.as_ref(), &[verb.as_ref()])
            .with_context(|| format!("cannot run {}; --wipe replaces it", program.display()))?;
        Ok(Box::new(started.answer_to(&question)))
    }
}

struct OwnWork(PipeReader, Option<JoinHandle<Result<()>>>);

impl Read for OwnWork {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let size = self.0.read(into)?;
        let has_ended = size == 0 && !into.is_empty();
        match self.1.take_if(|_| has_ended).map(JoinHandle::join) {
            None | Some(Ok(Ok(()))) => Ok(size),
            Some(Ok(Err(error))) => Err(io::Error::other(format!("{error:#}"))),
            Some(Err(_)) => Err(io::Error::other("the work broke off")),
        }
    }
}
