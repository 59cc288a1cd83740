//! Services. An `Init` knows one init system's commands.

#[cfg(unix)]
mod scripts;
mod survey;
mod systemd;
#[cfg(windows)]
mod windows;

pub use systemd::Systemd;

use crate::data::pattern::Pattern;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

#[derive(Clone, Default)]
pub struct Status {
    pub available: bool,
    pub running: bool,
    /// Its definition has changed since the init system read it.
    pub stale: bool,
}

pub trait Init: Sync {
    fn status(&self, host: &Host, name: &str) -> Result<Status>;

    /// Whether it starts at boot.
    fn enabled(&self, host: &Host, name: &str) -> Result<bool>;

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()>;

    /// The verb is `start`, `stop`, `restart`, `reload` or `force-reload`.
    #[cfg(unix)]
    fn command(&self, host: &Host, name: &str, verb: &str, no_block: bool) -> Command;

    fn all(&self, host: &Host) -> Result<Vec<String>>;

    /// The services that start at boot, or those that do not.
    fn all_enabled(&self, host: &Host, enabled: bool) -> Result<Vec<String>> {
        those(self.all(host)?, |name| {
            Ok(self.enabled(host, name)? == enabled)
        })
    }

    fn all_running(&self, host: &Host) -> Result<Vec<String>> {
        those(self.all(host)?, |name| Ok(self.status(host, name)?.running))
    }

    fn is_systemd(&self) -> bool {
        false
    }

    fn reread(&self, _: &Live) -> Result<()> {
        Ok(())
    }
}

fn those(names: Vec<String>, holds: impl Fn(&str) -> Result<bool>) -> Result<Vec<String>> {
    names
        .into_iter()
        .filter_map(|name| holds(&name).map(|holds| holds.then_some(name)).transpose())
        .collect()
}

#[derive(Clone)]
pub struct Service {
    pub name: String,
    init: &'static dyn Init,
    /// A pattern for the command line of its process, where the init system cannot be asked.
    signature: Option<String>,
    /// systemd is installed but not running, as in an image that is being built.
    offline: bool,
}

impl Host {
    pub fn runs_systemd(&self) -> bool {
        self.is_folder("/run/systemd/system") && !self.is_chroot()
    }

    fn is_chroot(&self) -> bool {
        let identity = |path| {
            self.metadata(path)
                .ok()
                .flatten()
                .map(|root| (root.dev(), root.ino()))
        };
        identity("/proc/1/root").is_some_and(|init| Some(init) != identity("/"))
    }

    #[cfg(unix)]
    fn chosen_init(&self) -> Result<Option<&'static dyn Init>> {
        let Some(provider) = self.provider("service")? else {
            return Ok(None);
        };
        Ok(Some(match provider.as_str() {
            "systemd_service" | "systemd" => &Systemd,
            "debian_service" | "rh_service" | "linux_service" | "service" => &scripts::SysV,
            "gentoo_service" => &scripts::OpenRc,
            "freebsdservice" | "netbsdservice" => &scripts::BsdRc,
            _ => bail!(
                "brine has no service `provider` '{provider}'; name one of systemd_service, \
                 debian_service, rh_service, gentoo_service, freebsdservice and netbsdservice"
            ),
        }))
    }

    #[cfg(unix)]
    pub fn init(&self) -> Result<&'static dyn Init> {
        Ok(match self.chosen_init()? {
            Some(chosen) => chosen,
            None if self.runs_systemd() => &Systemd,
            None if self.is_folder("/run/openrc") => &scripts::OpenRc,
            None if self.is_file("/etc/rc.subr") => &scripts::BsdRc,
            None => &scripts::SysV,
        })
    }

    pub fn service(&self, name: &str, signature: Option<String>) -> Result<Service> {
        ensure!(
            !plain_name(name)?.contains('/'),
            "{name} is a path; give the service's name alone"
        );
        let scripted = || self.is_file(Path::new("/etc/init.d").join(name)) && !self.is_chroot();
        let only_a_unit =
            || self.has_program("systemctl") && Systemd::has_unit_file(self, name) && !scripted();
        let init = match self.chosen_init()? {
            Some(chosen) => chosen,
            None if !self.runs_systemd() && only_a_unit() => &Systemd,
            None => self.init()?,
        };
        let offline = init.is_systemd() && !self.runs_systemd();
        let signature = signature.filter(|_| offline || !init.is_systemd());
        Ok(Service {
            name: name.to_owned(),
            init,
            signature,
            offline,
        })
    }

    /// The processes, other than this one, whose command line matches a regular expression.
    pub fn processes_matching(&self, signature: &str) -> Result<Vec<u32>> {
        let pattern = Pattern::new(signature, 0)?;
        let listing = self.ask(Query::new("ps").args(["-A", "-o", "pid=", "-o", "args="]))?;
        let mut found = Vec::new();
        for (pid, line) in listing
            .lines()
            .filter_map(|row| row.trim_start().split_once(' '))
        {
            if pattern.search(line)?.is_some() && !line.contains("-o pid= -o args=") {
                found.extend(
                    pid.parse::<u32>()
                        .ok()
                        .filter(|pid| *pid != crate::sys::os::pid()),
                );
            }
        }
        Ok(found)
    }
}

impl Service {
    pub fn status(&self, host: &Host) -> Result<Status> {
        let mut status = match self.offline {
            true => Status {
                available: Systemd::has_unit_file(host, &self.name),
                ..Status::default()
            },
            false => self.init.status(host, &self.name)?,
        };
        if let Some(signature) = &self.signature {
            status.running = !host.processes_matching(signature)?.is_empty();
        }
        Ok(status)
    }

    pub fn enabled(&self, host: &Host) -> Result<bool> {
        self.init.enabled(host, &self.name)
    }

    /// Makes the init system read the service's definition again, if that has changed.
    pub fn freshen(&self, live: &Live) -> Result<()> {
        if live.runs_systemd() && self.status(live)?.stale {
            self.init.reread(live)
        } else {
            Ok(())
        }
    }

    pub fn set_enabled(&self, live: &Live, enabled: bool) -> Result<()> {
        self.freshen(live)?;
        self.init.set_enabled(live, &self.name, enabled)
    }

    /// Fails if nothing can start or stop it. In a chroot, `systemctl` would do nothing and report
    /// success.
    pub fn check_controllable(&self) -> Result<()> {
        ensure!(
            !self.offline,
            "systemd is not running, so the unit {} cannot be started or stopped. Boot the \
             host with systemd, or use service.enabled to have it start then",
            self.name
        );
        Ok(())
    }

    /// The error is what the init system said.
    pub fn control(&self, live: &Live, verb: &str, no_block: bool) -> Result<()> {
        self.check_controllable()?;
        self.freshen(live)?;
        #[cfg(windows)]
        return windows::control(live, &self.name, verb, no_block);
        #[cfg(unix)]
        self.run_command(live, verb, no_block)
    }

    #[cfg(unix)]
    fn run_command(&self, live: &Live, verb: &str, no_block: bool) -> Result<()> {
        let output = live.run(&self.init.command(live, &self.name, verb, no_block))?;
        match output.complaint() {
            _ if output.succeeded() => Ok(()),
            "" => bail!("Service {} failed to {verb}", self.name),
            said => bail!("{said}"),
        }
    }

    pub fn masked(&self, host: &Host, runtime: bool) -> Result<bool> {
        let link = format!(
            "/{}/systemd/system/{}",
            if runtime { "run" } else { "etc" },
            Systemd::unit(&self.name)
        );
        Ok(host.entry(link)? == Entry::Link("/dev/null".into()))
    }

    pub fn set_masked(&self, live: &Live, masked: bool, runtime: bool) -> Result<()> {
        if self.masked(live, runtime)? != masked {
            let verb = if masked { "mask" } else { "unmask" };
            let done =
                live.must(Systemd::command_for(verb, &self.name).arg_if(runtime, "--runtime"));
            done.with_context(|| format!("Failed to {verb} service '{}'", self.name))?;
        }
        Ok(())
    }
}

arguments! {
    #[derive(Clone, Copy)]
    pub struct Manner {
        /// Do not wait for systemd to finish.
        no_block: bool,
        /// Lift a mask first (systemd).
        unmask: bool,
        /// Lift a mask that lasts until the next boot first (systemd).
        unmask_runtime: bool,
    }
}

impl Manner {
    pub fn lift_masks(self, live: &Live, service: &Service) -> Result<()> {
        let mut masks = [(self.unmask, false), (self.unmask_runtime, true)]
            .into_iter()
            .filter(|(lift, _)| *lift);
        masks.try_for_each(|(_, runtime)| service.set_masked(live, false, runtime))
    }
}

#[cfg(windows)]
impl Host {
    fn chosen_init(&self) -> Result<Option<&'static dyn Init>> {
        self.init().map(Some)
    }

    pub fn init(&self) -> Result<&'static dyn Init> {
        Ok(&windows::Manager)
    }
}
