//! The controller's side of one host in one job: its pillar, its compiled states and the files that
//! it may have.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

use super::borrowing::Asker;
use super::complaint::Complaint;
use super::custom::Side;
use super::pillar::{self, Layer, Pillar};
use super::{Master, functions, grants};
use crate::data::{Arguments, Map, Value, locked};
use crate::fileserver::{Access, Tree};
use crate::runtime::{Controller, Lack, Remote, Scope, Setup, python, registry, restrictions};
use crate::wire::{Call, FileInfo, FileRef, Level, Listing, Return, StateRun};

/// Salt's exit status for a pillar that does not render.
pub const PILLAR_FAILURE: i32 = 5;
/// Modules whose functions are answered here, unless they need the host.
const ANSWERED_HERE: [&str; 10] = [
    "pillar", "config", "defaults", "slsutil", "match", "cp", "sys", "jinja", "vault", "sdb",
];

/// The way to the host's thin. It is used only when something must be asked.
pub trait Link: Remote {
    /// The quick grains.
    fn grains(&self) -> Result<Map>;
    /// Whether the host is the controller, as the master of an orchestration.
    fn is_master(&self) -> bool {
        false
    }
    /// Puts an event of the controller's own on the bus.
    fn fire(&self, call: Call) -> Result<Value> {
        bail!("a host may not call {} on the controller", call.function)
    }
    /// What another host has said, and this job was given. See `template::confine`.
    fn hearsay(&self) -> Vec<Value> {
        Vec::new()
    }
}

pub enum Work {
    /// Nothing is left to do on the host.
    Done(Return),
    /// Its `jid` is left to fill in.
    Run(Box<StateRun>),
    Call(Call),
}

pub struct Minion {
    pub(super) master: Arc<Master>,
    pub(super) access: Arc<Access>,
    /// What the thin is given as its options.
    pub opts: Map,
    id: String,
    link: Arc<dyn Link>,
    scope: Mutex<Option<Scope>>,
    /// By `pillarenv`.
    pillars: Mutex<HashMap<Option<String>, Arc<Pillar>>>,
    /// The files that SLS files have imported.
    pub(super) imported: Arc<Mutex<HashSet<FileRef>>>,
}

impl Minion {
    pub fn new(master: &Arc<Master>, id: &str, minion_opts: &Map, link: Arc<dyn Link>) -> Minion {
        let access = Access::new(master.files.clone(), &master.opts);
        grants::for_python(&access, &master.custom(Side::Hosts).sources);
        Minion {
            master: master.clone(),
            access: Arc::new(access),
            opts: master.thin_opts(id, minion_opts),
            id: id.into(),
            link,
            scope: Mutex::default(),
            pillars: Mutex::default(),
            imported: Arc::default(),
        }
    }

    /// Does the controller's part of any function. An error means that the host could not be asked.
    pub fn prepare(&self, function: &str, arguments: Arguments) -> Result<Work> {
        if let Err(refusal) = restrictions::permit_function(&self.opts, function) {
            return Ok(Work::Done(Return {
                value: Err(refusal.to_string()),
                retcode: 1,
            }));
        }
        if let Some(compile) = functions::find(function) {
            let work = functions::answer(self, compile, function, arguments);
            locked(&self.scope).iter().for_each(python::forget_modules);
            return work;
        }
        let module = function.split('.').next().unwrap_or_default();
        if !ANSWERED_HERE.contains(&module)
            || registry::find_exec(function).is_none_or(|entry| entry.body.needs_host)
        {
            let call = Call {
                function: function.into(),
                arguments,
                saltenv: None,
            };
            grants::for_call(&self.access, &self.opts, &call);
            return Ok(Work::Call(call));
        }
        let pillar = self.pillar_for(None)?;
        if !pillar.errors.is_empty() {
            return Ok(self.refuse(pillar.complaints(), PILLAR_FAILURE));
        }
        Ok(Work::Done(
            self.scope()?
                .with_pillar(pillar.data.clone())
                .call_for_operator(function, arguments),
        ))
    }

    /// Returns Salt's sentences and logs the rest. Tests have no log, so with `check` they are
    /// returned everything.
    pub(super) fn refuse(&self, complaints: Vec<Complaint>, retcode: i32) -> Work {
        let reported = |Complaint {
                            sentence,
                            explained,
                        }| {
            if self.master.opts.is_set("check") {
                return explained;
            } else if explained != sentence {
                self.log(Level::Error, explained);
            }
            sentence
        };
        Work::Done(Return {
            value: Ok(complaints.into_iter().map(reported).collect()),
            retcode,
        })
    }

    /// For rendering SLS files, once it is given a pillar.
    pub(super) fn scope(&self) -> Result<Scope> {
        let mut slot = locked(&self.scope);
        if slot.is_none() {
            let remote = Arc::new(Granting {
                link: self.link.clone(),
                access: self.access.clone(),
                opts: self.opts.clone(),
                is_local: self.master.opts.is_set(crate::settings::LOCAL_FOLDER),
            });
            let controller = Rendering {
                master: self.master.clone(),
                id: self.id.clone(),
                remote: Some(remote.clone()),
            };
            let mut opts = self.master.state_opts(self.opts.clone());
            let hearsay = self.link.hearsay();
            if !hearsay.is_empty() {
                opts.insert(crate::template::confine::OPTION, hearsay);
            }
            *slot = Some(Scope::new(Setup {
                id: self.id.clone(),
                opts,
                grains: self.link.grains()?,
                umask: None,
                controller: Arc::new(controller),
                remote: Some(remote),
            }));
        }
        slot.clone().context("the scope was just made")
    }

    /// The one that is asked for, or else the master's.
    pub(super) fn pillarenv(&self, asked: Option<String>) -> Option<String> {
        let opts = self.master.pillar_opts(self.opts.clone());
        let usual = opts.get("pillarenv").filter(|name| name.is_truthy());
        asked.or(usual.map(Value::to_string))
    }

    pub(super) fn pillar_for(&self, pillarenv: Option<String>) -> Result<Arc<Pillar>> {
        let pillarenv = self.pillarenv(pillarenv);
        if let Some(pillar) = locked(&self.pillars).get(&pillarenv) {
            return Ok(pillar.clone());
        }
        let (pillar, _) = self.render_pillar(pillarenv.clone())?;
        Ok(locked(&self.pillars)
            .entry(pillarenv)
            .or_insert(Arc::new(pillar))
            .clone())
    }

    pub(super) fn render_pillar(&self, pillarenv: Option<String>) -> Result<(Pillar, Vec<Layer>)> {
        let mut opts = self.master.pillar_opts(self.opts.clone());
        opts.insert("pillarenv", pillarenv.clone());
        let opts = self.master.with_masters_python(opts);
        let scope = self.scope()?.with_opts(opts).with_calls_here();
        let rendered = pillar::compile(&self.master, &scope, pillarenv.as_deref());
        // Else each host would keep its interpreters until the job ends.
        python::forget_modules(&scope);
        Ok(rendered)
    }

    /// The pillar if it has been rendered, and else nothing.
    pub fn pillar_seen(&self) -> Map {
        locked(&self.pillars)
            .values()
            .flat_map(|pillar| Map::clone(&pillar.data))
            .collect()
    }

    fn open(&self, file: &FileRef) -> Result<(Arc<Tree>, PathBuf)> {
        self.access
            .open(file)?
            .with_context(|| format!("there is no salt://{}", file.path))
    }
}

/// What the host's thin is answered.
impl Controller for Minion {
    fn pillar(&self) -> Result<Map> {
        let pillar = self.pillar_for(None)?;
        if !pillar.errors.is_empty() {
            bail!(
                pillar
                    .complaints()
                    .iter()
                    .map(Complaint::to_string)
                    .collect::<Vec<_>>()
                    .join("\n")
            );
        }
        Ok(Map::clone(&pillar.data))
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        self.access
            .open(file)?
            .map(|(tree, found)| tree.info(&found))
            .transpose()
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        self.open(file).and_then(|(tree, found)| tree.hash(&found))
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        if file.saltenv == python::BUNDLE_ENV {
            return crate::fileserver::copy_unchanged(&self.master.lender.bundle()?.path, into);
        }
        self.open(file)
            .and_then(|(tree, found)| tree.copy(&found, into))
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        self.access.list(folder)
    }

    fn call(&self, call: Call) -> Result<Value> {
        if call.function == crate::modules::event::FIRE {
            return self.link.fire(call);
        } else if call.function != python::LOAN {
            bail!("a host may not call {} on the controller", call.function)
        }
        let asker = match self.master.opts.is_set(crate::settings::LOCAL_FOLDER) {
            true => Asker::Local,
            false if self.link.is_master() => Asker::Master,
            false => Asker::Host,
        };
        self.master.lend(asker, &call.arguments.positional)
    }

    fn log(&self, level: Level, message: String) {
        log(&self.id, level, &message);
    }
}

fn log(id: &str, level: Level, message: &str) {
    let level = match level {
        Level::Debug => log::Level::Debug,
        Level::Info => log::Level::Info,
        Level::Warning => log::Level::Warn,
        Level::Error => log::Level::Error,
    };
    log::log!(level, "{id}: {message}");
}

/// Lets the host have the files that a call made while rendering names.
struct Granting {
    link: Arc<dyn Link>,
    access: Arc<Access>,
    opts: Map,
    is_local: bool,
}

/// A host gives these a shell, as it does for the operator. So does salt-ssh, but not salt-call.
const SHELL_BY_DEFAULT: [&str; 6] = [
    "cmd.run",
    "cmd.run_all",
    "cmd.run_bg",
    "cmd.run_stderr",
    "cmd.run_stdout",
    "cmd.retcode",
];

impl Remote for Granting {
    fn call(&self, mut call: Call) -> Result<Return> {
        if self.is_local && SHELL_BY_DEFAULT.contains(&call.function.as_str()) {
            let choice = call.arguments.keywords.entry("python_shell".into());
            choice.or_insert(false.into());
        }
        grants::for_call(&self.access, &self.opts, &call);
        self.link.call(call)
    }

    fn make_up(&self, lack: Lack) -> Option<Value> {
        self.link.make_up(lack)
    }
}

/// What functions are answered that run on the controller: they may read all of `salt://`.
struct Rendering {
    master: Arc<Master>,
    id: String,
    remote: Option<Arc<dyn Remote>>,
}

impl Rendering {
    fn find(&self, file: &FileRef) -> Result<Option<(Arc<Tree>, PathBuf)>> {
        let tree = self.master.files.tree(&file.saltenv)?;
        Ok(tree.find(&file.path)?.map(|found| (tree, found)))
    }

    fn open(&self, file: &FileRef) -> Result<(Arc<Tree>, PathBuf)> {
        self.find(file)?
            .with_context(|| format!("there is no salt://{}", file.path))
    }
}

impl Controller for Rendering {
    fn pillar(&self) -> Result<Map> {
        Ok(Map::new())
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        self.find(file)?
            .map(|(tree, found)| tree.info(&found))
            .transpose()
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        self.open(file).and_then(|(tree, found)| tree.hash(&found))
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        let (tree, found) = self.open(file)?;
        Ok(into.write_all(&tree.content(&found)?)?)
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        self.master
            .files
            .tree(&folder.saltenv)?
            .list(&folder.path, &|_, _| true)
    }

    fn call(&self, call: Call) -> Result<Value> {
        if call.function == python::LOAN {
            return self.master.lend(Asker::Master, &call.arguments.positional);
        }
        let remote = self
            .remote
            .as_ref()
            .with_context(|| format!("{} cannot be used in this file", call.function))?;
        remote.call(call)?.value.map_err(anyhow::Error::msg)
    }

    fn log(&self, level: Level, message: String) {
        log(&self.id, level, &message);
    }
}

/// The controller as its own host.
pub(super) fn controller_scope(master: &Arc<Master>) -> Scope {
    let id = crate::sys::os::hostname();
    let controller = Arc::new(Rendering {
        master: master.clone(),
        id: id.clone(),
        remote: None,
    });
    Scope::new(Setup {
        id,
        opts: master.with_masters_python(master.pillar_opts(Map::new())),
        grains: Map::new(),
        umask: None,
        controller,
        remote: None,
    })
}
