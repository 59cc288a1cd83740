//! What a job knows about one host without looking at it: its ID, grains, pillar and options.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};

use super::grains;
use super::host::Invocation;
use crate::data::{Arguments, Map, Value, locked};
use crate::wire::{Call, FileInfo, FileRef, Level, Listing, Return};

/// Set in the options of a rendering that nobody asked for: it may start no program, ask no host
/// and log nothing.
pub const INERT: &str = "__inert__";
/// Set in the options where the controller renders a host's file template, only to see what it
/// asks. The template must not reach the controller's own machine.
pub const REPLAY: &str = "__replay__";
/// Set beside `REPLAY` where the controller runs functions and states for a device.
pub const DEVICE: &str = "__device__";
/// The keyword that gives the controller the tag of the state that asks.
pub const ASKING_STATE: &str = "__pub_state";

/// The controller as a job sees it: over the wire on a host, directly while rendering. See
/// `wire::Ask`.
pub trait Controller: Send + Sync {
    fn pillar(&self) -> Result<Map>;
    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>>;
    fn hash(&self, file: &FileRef) -> Result<String>;
    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()>;
    fn list(&self, folder: &FileRef) -> Result<Listing>;
    fn call(&self, call: Call) -> Result<Value>;
    fn log(&self, level: Level, message: String);
    /// Sends now what would wait for more.
    fn hurry_reports(&self) {}
}

/// A host's thin, as the controller sees it while rendering.
pub trait Remote: Send + Sync {
    fn call(&self, call: Call) -> Result<Return>;
    /// Only the host of `--check` does, so that rendering can go on.
    fn make_up(&self, _: Lack) -> Option<Value> {
        None
    }
}

/// What the controller lacks while it renders.
pub enum Lack<'a> {
    Function(&'a str),
    /// For this program to decrypt with.
    Key(&'a str),
}

pub struct Setup {
    pub id: String,
    pub opts: Map,
    /// With a `remote`, the grains from its hello. Without, those that override this machine's own.
    pub grains: Map,
    pub umask: Option<u32>,
    pub controller: Arc<dyn Controller>,
    /// Where slow grains come from, and where functions that need the host run. `None`: this
    /// machine is the host.
    pub remote: Option<Arc<dyn Remote>>,
}

struct Shared {
    setup: Setup,
    grains: Mutex<Option<Arc<Map>>>,
    slow_grains: Mutex<Map>,
    memos: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// Cheap to clone. Each `with_…` gives another view of the same job.
#[derive(Clone)]
pub struct Scope {
    shared: Arc<Shared>,
    pillar: Arc<Mutex<Option<Arc<Map>>>>,
    opts: Arc<Map>,
    saltenv: Arc<str>,
    calls_stay_here: bool,
    pub invocation: Arc<Invocation>,
}

impl Scope {
    pub fn new(mut setup: Setup) -> Scope {
        let opts = Arc::new(std::mem::take(&mut setup.opts));
        let grains = setup
            .remote
            .is_some()
            .then(|| Arc::new(std::mem::take(&mut setup.grains)));
        Scope {
            pillar: Arc::default(),
            saltenv: opts.get_str("saltenv").unwrap_or("base").into(),
            opts,
            calls_stay_here: setup.remote.is_none(),
            invocation: Arc::new(Invocation {
                umask: setup.umask,
                ..Invocation::default()
            }),
            shared: Arc::new(Shared {
                setup,
                grains: Mutex::new(grains),
                slow_grains: Mutex::default(),
                memos: Mutex::default(),
            }),
        }
    }

    /// On a host: the same job with nothing remembered but the grains, for a beacon's next look.
    pub fn anew(&self) -> Scope {
        let setup = &self.shared.setup;
        let scope = Scope::new(Setup {
            id: setup.id.clone(),
            opts: Map::clone(&self.opts),
            grains: setup.grains.clone(),
            umask: setup.umask,
            controller: setup.controller.clone(),
            remote: None,
        });
        *locked(&scope.shared.grains) = self.grains().ok();
        Scope {
            pillar: self.pillar.clone(),
            ..scope
        }
    }

    pub fn with_pillar(&self, pillar: impl Into<Arc<Map>>) -> Scope {
        Scope {
            pillar: Arc::new(Mutex::new(Some(pillar.into()))),
            ..self.clone()
        }
    }

    pub fn with_saltenv(&self, saltenv: &str) -> Scope {
        Scope {
            saltenv: saltenv.into(),
            ..self.clone()
        }
    }

    pub fn with_opts(&self, opts: impl Into<Arc<Map>>) -> Scope {
        Scope {
            opts: opts.into(),
            ..self.clone()
        }
    }

    /// For pillar files: the host's grains, but every function runs on the controller.
    pub fn with_calls_here(&self) -> Scope {
        Scope {
            calls_stay_here: true,
            ..self.clone()
        }
    }

    pub(super) fn with_invocation(&self, invocation: Invocation) -> Scope {
        Scope {
            invocation: Arc::new(invocation),
            ..self.clone()
        }
    }

    /// False while an SLS file is rendered, when the host is another machine.
    pub fn calls_stay_here(&self) -> bool {
        self.calls_stay_here
    }

    /// The host, where it is another machine and calls go to it.
    pub(super) fn remote(&self) -> Option<&dyn Remote> {
        self.shared
            .setup
            .remote
            .as_deref()
            .filter(|_| !self.calls_stay_here)
    }

    pub fn is_for_device(&self) -> bool {
        cfg!(feature = "controller") && self.opts.is_set(DEVICE)
    }

    /// Under `--check`, a value to go on with.
    pub fn make_up(&self, lack: Lack) -> Option<Value> {
        self.shared.setup.remote.as_ref()?.make_up(lack)
    }

    pub fn id(&self) -> &str {
        &self.shared.setup.id
    }

    pub fn opts(&self) -> &Arc<Map> {
        &self.opts
    }

    pub fn saltenv(&self) -> &str {
        &self.saltenv
    }

    pub fn controller(&self) -> &dyn Controller {
        &*self.shared.setup.controller
    }

    pub fn ask_controller(&self, function: &str, mut arguments: Arguments) -> Result<Value> {
        if let Some(chunk) = &self.invocation.chunk {
            arguments.keywords.insert(ASKING_STATE, chunk.tag());
        }
        self.controller().call(Call {
            function: function.into(),
            arguments,
            saltenv: None,
        })
    }

    /// The master's options, where the controller renders its own files. Under `--local` a minion's
    /// stand for them.
    pub fn masters_opts(&self) -> Option<&Map> {
        let is_own = self.opts.get_str("__role") == Some("master")
            || self.shared.setup.remote.is_some() && !self.opts.is_set(REPLAY);
        let apart = self.opts.get("__master_opts__").and_then(Value::as_map);
        apart.or(is_own.then_some(&self.opts))
    }

    /// Whether this is the controller, at work for a host that is not trusted.
    pub fn is_for_another_machine(&self) -> bool {
        // Of a job under `--local`, the options of pillar say so, and those of states lack a master.
        let is_over_ssh = self.opts.is_set(REPLAY)
            || self.opts.contains_key("__master_opts__")
            || self.opts.get_str("__role") == Some("master") && !self.opts.is_set("__local__");
        self.shared.setup.remote.is_some() && is_over_ssh
    }

    /// Fetched from the controller when first read.
    pub fn pillar(&self) -> Result<Arc<Map>> {
        let mut slot = locked(&self.pillar);
        match &*slot {
            Some(pillar) => Ok(pillar.clone()),
            None => Ok(slot.insert(Arc::new(self.controller().pillar()?)).clone()),
        }
    }

    /// All grains but the slow ones, `grains::SLOW`.
    pub fn grains(&self) -> Result<Arc<Map>> {
        let mut slot = locked(&self.shared.grains);
        match &*slot {
            Some(grains) => Ok(grains.clone()),
            None => Ok(slot
                .insert(Arc::new(grains::quick(self, &self.shared.setup.grains)?))
                .clone()),
        }
    }

    /// One top-level grain, computed now if it is a slow one.
    pub fn grain(&self, name: &str) -> Result<Option<Value>> {
        let quick = self.grains()?.get(name).cloned();
        if quick.is_some() || !grains::SLOW.contains(&name) {
            return Ok(quick);
        }
        Ok(self.slow_grains(&[name])?.remove(name))
    }

    /// A grain as text, empty if there is none.
    pub fn grain_text(&self, name: &str) -> Result<String> {
        Ok(self
            .grain(name)?
            .map(|value| value.to_string())
            .unwrap_or_default())
    }

    /// The quick grains and the slow ones.
    pub fn all_grains(&self) -> Result<Map> {
        let mut all = Map::clone(&*self.grains()?);
        for (name, value) in self.slow_grains(grains::SLOW)? {
            all.entry(name).or_insert(value);
        }
        Ok(all)
    }

    fn slow_grains(&self, names: &[&str]) -> Result<Map> {
        let mut known = locked(&self.shared.slow_grains);
        let missing: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| !known.contains_key(name))
            .collect();
        match &self.shared.setup.remote {
            _ if missing.is_empty() => {}
            None => missing
                .into_iter()
                .for_each(|name| grains::add_slow(name, &mut known)),
            Some(remote) => {
                let arguments = missing
                    .into_iter()
                    .map(Value::from)
                    .collect::<Vec<_>>()
                    .into();
                let returned = remote.call(Call {
                    function: "grains.item".into(),
                    arguments,
                    saltenv: None,
                })?;
                let value = returned.value.map_err(|message| anyhow!(message))?;
                known.extend(
                    value
                        .as_map()
                        .context("the host's grains are not a dict")?
                        .clone(),
                );
            }
        }
        Ok(names
            .iter()
            .filter_map(|name| Some((*name, known.get(name)?)))
            .collect())
    }

    /// Makes the next read compute this machine's grains anew, as after a change to
    /// `/etc/salt/grains`.
    pub fn reload_grains(&self) {
        if self.shared.setup.remote.is_none() {
            *locked(&self.shared.grains) = None;
            locked(&self.shared.slow_grains).clear();
        }
    }

    /// Lends out the job's one value of a type, for caches. `using` must not ask for the same type
    /// again.
    pub fn memo<T: Default + Send + 'static, R>(&self, using: impl FnOnce(&mut T) -> R) -> R {
        let make = || Arc::new(Mutex::new(T::default())) as Arc<dyn Any + Send + Sync>;
        let slot = locked(&self.shared.memos)
            .entry(TypeId::of::<T>())
            .or_insert_with(make)
            .clone();
        using(&mut locked(
            slot.downcast_ref().expect("stored under its own type"),
        ))
    }

    /// Tells the operator, on standard error, with the running state's file and line.
    pub fn log(&self, level: Level, message: String) {
        if self.opts.is_set(INERT) {
            return;
        }
        let origin = self
            .invocation
            .chunk
            .as_ref()
            .map(|chunk| format!("{}: ", chunk.origin));
        self.controller()
            .log(level, origin.unwrap_or_default() + &message);
    }

    /// Makes the running execution function fail although it returns a value, as Salt's
    /// `__context__['retcode']` does.
    pub fn set_retcode(&self, retcode: i32) {
        locked(&self.invocation.progress).retcode = retcode;
    }
}
