//! A device in the place of a host. The engine runs here, as a thin would that has no machine: with
//! a thin's options, and only the files that a thin would be served.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Host;
use super::host::Answers;
use crate::data::hash::Algorithm::Sha256;
use crate::data::{Map, Value, locked, map};
use crate::device::{Device, Dial, Dialect, Proxy, describes_device};
use crate::roster::{Fields, Target};
use crate::runtime::engine::{self, Observer};
use crate::runtime::grains::SALT_VERSION;
use crate::runtime::{Controller, DEVICE, REPLAY, Remote, Scope, Setup};
use crate::ssh::Unreachable;
use crate::wire::{Call, Chunk, FileInfo, FileRef, FromThin, Level, Listing, Return, StateRun};

const KEY: &str = "proxy";
const RETRY: Duration = Duration::from_millis(200);
/// Salt gives each of these the value `proxy`.
const OF_NO_SYSTEM: [&str; 5] = ["kernel", "kernelrelease", "os", "os_family", "osrelease"];

/// Whether the roster says that a host is a device.
pub fn is_device(target: &Target) -> bool {
    let proxy = target.entry.get(KEY);
    proxy.is_some_and(|proxy| *proxy == Value::Bool(true) || describes_device(proxy))
}

pub struct Proxied {
    device: Arc<Device>,
    /// The roster's entry, under the login that `proxy` gives.
    pub target: Arc<Target>,
    /// A login that has failed is not tried again: a device may lock the account.
    grains: OnceLock<Result<Map, String>>,
}

/// The grains that need no login.
fn known_grains(target: &Target) -> Map {
    let mut grains = Map::from_iter(OF_NO_SYSTEM.map(|name| (name, "proxy")));
    grains.extend(target.grains.clone());
    grains.insert("id", &target.id);
    grains
}

impl Proxied {
    /// For a host of which `is_device` holds.
    pub fn of_roster(host: &Host) -> Result<Proxied> {
        let Target {
            id,
            minion_opts,
            entry,
            ..
        } = &*host.target;
        if let Some(proxy) = entry.get(KEY).filter(|it| describes_device(it)) {
            let place = || format!("{}: {id}: `{KEY}`", host.fleet.roster.source.display());
            return Proxied::new(host, proxy).with_context(place);
        }
        let master = host.fleet.master_of(id);
        let pillar = master.pillar_before_login(id, minion_opts, known_grains(&host.target))?;
        Proxied::of_pillar(host, &pillar)?
            .context("the roster says `proxy: True`, but pillar has no `proxy` with a `proxytype`")
    }

    /// For a host on which no thin has started. As it may only be down, this starts no program and
    /// asks no server.
    pub fn discover(host: &Host) -> Result<Option<Proxied>> {
        let Target {
            id, minion_opts, ..
        } = &*host.target;
        let master = host.fleet.master_of(id);
        // With a device's grains, a server that is down would match the pillar of the devices.
        let mut grains = host.target.grains.clone();
        grains.insert("id", id);
        let pillar = master.inert_pillar(id, minion_opts, grains);
        Proxied::of_pillar(host, &pillar.unwrap_or_default())
    }

    fn of_pillar(host: &Host, pillar: &Map) -> Result<Option<Proxied>> {
        let proxy = pillar.get(KEY).filter(|it| describes_device(it));
        let proxied = proxy.map(|proxy| Proxied::new(host, proxy));
        proxied.transpose().context("pillar's `proxy`")
    }

    fn new(host: &Host, written: &Value) -> Result<Proxied> {
        written
            .as_map()
            .inspect(|it| crate::secrets::mark_named(it));
        let (proxy, fleet) = (Proxy::read(written)?, &host.fleet);
        let mut entry = host.target.entry.clone();
        entry.extend(proxy.login.clone());
        let target = Arc::new(Target::new(&host.target.id, &entry, &fleet.opts)?);
        ensure!(
            target.pre_hook.is_none() && target.pre_flight.is_none() && !fleet.dialer.deploys_keys,
            "a device has no shell for ssh_pre_hook, ssh_pre_flight or --key-deploy; leave it out"
        );
        let dialect = Dialect::named(&proxy.dialect, |path| {
            let (saltenv, path) = ("base".into(), path.into());
            let content = fleet
                .master_of(&target.id)
                .read(&FileRef { saltenv, path })?;
            Ok(content.map(|content| content.to_vec()))
        })?;
        let dial = dial(host, target.clone());
        Ok(Proxied {
            device: Device::new(proxy, dialect, dial, fleet.runtime.clone()),
            target,
            grains: OnceLock::new(),
        })
    }

    pub fn grains(&self) -> Result<Map> {
        let learn = || {
            let Target {
                destination, entry, ..
            } = &*self.target;
            let mut grains = known_grains(&self.target);
            grains.extend(map! {
                "host" => &destination.host,
                "username" => entry.get("user"),
                "saltversion" => SALT_VERSION.map(|part| part.to_string()).join("."),
                "saltversioninfo" => SALT_VERSION.to_vec(),
            });
            grains.extend(self.device.grains().map_err(|error| format!("{error:#}"))?);
            grains.extend(self.target.grains.clone());
            grains.insert("id", &self.target.id);
            Ok(grains)
        };
        self.grains
            .get_or_init(learn)
            .clone()
            .map_err(anyhow::Error::msg)
    }

    fn scope(&self, host: &Arc<Host>) -> Result<Scope> {
        let mut opts = host.minion.opts.clone();
        opts.extend(map! {DEVICE => true, REPLAY => true});
        let link = Arc::new(FilesAndPillar(Answers(Arc::downgrade(host))));
        let scope = Scope::new(Setup {
            id: self.target.id.clone(),
            opts,
            grains: self.grains()?,
            umask: None,
            controller: link.clone(),
            remote: Some(link),
        });
        self.device.attach_to(&scope);
        Ok(scope.with_calls_here())
    }

    pub fn call(&self, host: &Arc<Host>, call: Call) -> Result<Return> {
        let scope = self.scope(host)?;
        let scope = scope.with_saltenv(call.saltenv.as_deref().unwrap_or(scope.saltenv()));
        let loads = call.function.starts_with("net.load_");
        let _lock = loads.then(|| self.lock(host, false)).transpose()?;
        Ok(scope.call_for_operator(&call.function, call.arguments))
    }

    /// Reports as a thin does.
    pub fn run(
        &self,
        host: &Arc<Host>,
        run: StateRun,
        observe: &mut (dyn FnMut(FromThin) + Send),
    ) -> Result<Return> {
        let scope = self.scope(host)?;
        let _lock = (!run.concurrent)
            .then(|| self.lock(host, run.queue))
            .transpose()?;
        // The engine's own lock is the controller's, and nothing is borrowed for a device.
        let run = StateRun {
            concurrent: true,
            borrowed: Vec::new(),
            ..run
        };
        let (value, retcode) = match engine::run(run, &scope, &Relay(host, Mutex::new(observe))) {
            Ok(has_succeeded) => (Value::Null, if has_succeeded { 0 } else { 2 }),
            Err(errors) => (errors.into(), 1),
        };
        let value = Ok(value);
        Ok(Return { value, retcode })
    }

    /// One run's undo would take another's lines for its own.
    fn lock(&self, host: &Host, queues: bool) -> Result<File> {
        let cache = Fields(&host.fleet.opts)
            .text("cachedir")?
            .unwrap_or_default();
        let folder = Path::new(&cache).join("brine-devices");
        let port = Fields(&self.target.entry).text("port")?;
        let address = format!(
            "{}:{}",
            self.target.destination.host,
            port.as_deref().unwrap_or("22")
        );
        let path = folder.join(Sha256.of_bytes(address.as_bytes()));
        let file = std::fs::create_dir_all(&folder).and_then(|()| File::create(&path));
        let file = file.with_context(|| format!("cannot open the lock {}", path.display()))?;
        let queues =
            queues || host.fleet.errand.is_some() || host.minion.opts.is_set("state_queue");
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if queues && !host.fleet.is_interrupted() => {
                    std::thread::sleep(RETRY)
                }
                Err(TryLockError::WouldBlock) => bail!(
                    "Another job is at work on {address}. Wait for it to end, or pass queue=True \
                     to a state run"
                ),
                Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
            }
        }
    }

    pub fn log_out(&self) {
        self.device.log_out();
    }
}

/// It dials after an interrupt too, since an undo may need a new login.
fn dial(host: &Host, target: Arc<Target>) -> Dial {
    let (dialer, runtime) = (host.fleet.dialer.clone(), host.fleet.runtime.clone());
    Box::new(move || {
        let began = Instant::now();
        loop {
            let log_in = async {
                dialer
                    .client
                    .connect(&target.destination)
                    .await?
                    .shell()
                    .await
            };
            let may_wait = || began.elapsed() < dialer.wait && !dialer.is_interrupted();
            match runtime.block_on(log_in) {
                Err(error) if error.is::<Unreachable>() && may_wait() => std::thread::sleep(RETRY),
                remote => return remote,
            }
        }
    })
}

struct Relay<'a>(&'a Host, Mutex<&'a mut (dyn FnMut(FromThin) + Send)>);

impl Observer for Relay<'_> {
    fn started(&self, chunk: &Chunk, total: usize) {
        locked(&self.1)(FromThin::StateStarted {
            run: 0,
            id: chunk.id.clone(),
            function: chunk.function(),
            total: total.try_into().unwrap_or(u32::MAX),
        });
    }

    fn ended(&self, tag: String, result: Map) {
        locked(&self.1)(FromThin::StateEnded {
            run: 0,
            tag,
            result,
        });
    }

    fn is_stopped(&self) -> bool {
        self.0.fleet.is_interrupted()
    }
}

/// A thin's controller, without the mine, secret stores and borrowing.
struct FilesAndPillar(Answers);

impl Controller for FilesAndPillar {
    fn pillar(&self) -> Result<Map> {
        self.0.pillar()
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        self.0.info(file)
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        self.0.hash(file)
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        self.0.read(file, into)
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        self.0.list(folder)
    }

    fn call(&self, call: Call) -> Result<Value> {
        bail!(
            "{} is not answered for a device; call it in the SLS file, and pass the result in \
             `context`",
            call.function
        )
    }

    fn log(&self, level: Level, message: String) {
        self.0.log(level, message);
    }
}

/// As calls stay in the scope, this is asked only for slow grains, which a device has none of.
impl Remote for FilesAndPillar {
    fn call(&self, _: Call) -> Result<Return> {
        Ok(Return {
            value: Ok(Map::new().into()),
            retcode: 0,
        })
    }
}
