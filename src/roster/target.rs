//! One roster entry, with the master's defaults filled in.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Fields;
use crate::data::{Map, Value};
use crate::settings::{self, Side};
use crate::shim::{Launch, PreFlight, Sudo};
use crate::ssh::{Destination, Transport, expand_home};

/// Roster keys, each with the master's option that gives its default.
const DEFAULTED: [(&str, &str); 15] = [
    ("user", "ssh_user"),
    ("port", "ssh_port"),
    ("passwd", "ssh_passwd"),
    ("priv", "ssh_priv"),
    ("priv_passwd", "ssh_priv_passwd"),
    ("timeout", "ssh_timeout"),
    ("keepalive", "ssh_keepalive"),
    ("keepalive_interval", "ssh_keepalive_interval"),
    ("keepalive_count_max", "ssh_keepalive_count_max"),
    ("sudo", "ssh_sudo"),
    ("sudo_user", "ssh_sudo_user"),
    ("identities_only", "ssh_identities_only"),
    ("remote_port_forwards", "ssh_remote_port_forwards"),
    ("ssh_options", "ssh_options"),
    ("ssh_transport", "ssh_transport"),
];
const OTHER_KEYS: [&str; 18] = [
    "host",
    "doas",
    "tty",
    "thin",
    "thin_dir",
    "cmd_umask",
    "set_path",
    "grains",
    "minion_opts",
    "mine_functions",
    "ssh_pre_hook",
    "ssh_pre_flight",
    "ssh_pre_flight_args",
    "disable_wipe",
    "handoff",
    "proxy",
    "relenv",
    "winrm",
];
/// Holds what the sshconfig roster's file says of the host, beside the master's `ssh_options`.
pub const FROM_SSH_CONFIG: &str = "__ssh_config__";
/// Used where neither the roster, the master config nor ssh_config says otherwise.
const FALLBACKS: [&str; 4] = [
    "User=root",
    "ConnectTimeout=60",
    "ServerAliveInterval=60",
    "ServerAliveCountMax=3",
];

pub struct Target {
    pub id: String,
    pub destination: Destination,
    pub launch: Launch,
    pub umask: Option<u32>,
    /// How often the controller and the thin show each other that they live, and how long each
    /// waits for that.
    pub heartbeat: Option<(Duration, Duration)>,
    pub pre_hook: Option<String>,
    pub pre_flight: Option<PreFlight>,
    /// The private key whose public half `--key-deploy` installs.
    pub key: PathBuf,
    pub grains: Map,
    pub minion_opts: Map,
    /// The entry as written, over its defaults. It holds credentials.
    pub entry: Map,
}

impl Target {
    pub fn new(id: &str, written: &Map, opts: &Map) -> Result<Self> {
        let defaults = DEFAULTED
            .iter()
            .filter_map(|(key, option)| Some((*key, opts.get(option)?.clone())));
        let mut entry: Map = defaults.collect();
        entry.extend(Fields(opts).map("roster_defaults")?);
        entry.extend(written.clone());
        for written in entry.keys().filter_map(Value::as_str) {
            if let Some(meant) =
                known_keys().find(|known| *known != written && known.eq_ignore_ascii_case(written))
            {
                bail!("`{written}` would be ignored; write it as `{meant}`");
            }
        }
        let (host, master) = (Fields(&entry), Fields(opts));
        if host.is_on("winrm")? {
            bail!("brine reaches hosts over SSH only, not `winrm`");
        }

        let mut minion_opts = master.map("ssh_minion_opts")?;
        minion_opts.extend(host.map("minion_opts")?);
        let minion_opts = settings::read(minion_opts, Side::Minion).context("minion_opts")?;
        let mut grains = Fields(&minion_opts).map("grains")?;
        grains.extend(master.map("ssh_grains")?);
        grains.extend(host.map("grains")?);

        let named_key = host
            .text("priv")?
            .filter(|key| key != "agent-forwarding")
            .map(|key| expand_home(&key));
        let key = named_key.clone().map_or_else(|| default_key(master), Ok)?;
        let destination = Destination {
            host: host.text("host")?.unwrap_or_else(|| id.to_owned()),
            options: ssh_options(host, master, named_key)?,
            fallbacks: FALLBACKS.map(str::to_owned).into(),
            spare_key: host.text("priv")?.is_none().then(|| key.clone()),
            password: host.text("passwd")?,
            passphrase: host.text("priv_passwd")?,
            transport: match host.text("ssh_transport")?.as_deref() {
                None | Some("builtin") => Transport::Builtin,
                Some("openssh") => Transport::OpenSsh,
                Some(other) => bail!("`ssh_transport` must be builtin or openssh, not {other}"),
            },
        };
        let wipes = master.is_on("ssh_wipe")? && !host.is_on("disable_wipe")?;
        let doas = host.is_on("doas")?;
        let launch = Launch {
            sudo: (doas || host.is_on("sudo")?).then_some(Sudo {
                doas,
                user: host.text("sudo_user")?,
                password: host.text("passwd")?,
            }),
            // doas reads a password from nothing else.
            tty: host.is_on("tty")? || doas && destination.password.is_some(),
            thin_dir: host.text("thin_dir")?,
            set_path: host.text("set_path")?,
            timeout: host.seconds("timeout")?,
            wipe: wipes || master.is_on("rand_thin_dir")?,
            thin: host.switch("thin")?,
            random_dir: master.is_on("rand_thin_dir")?,
        };
        let (umask, pre_hook, pre_flight) = (
            host.number("cmd_umask")?,
            host.text("ssh_pre_hook")?,
            pre_flight(host, master)?,
        );
        let interval = Duration::from_secs(
            host.number::<u16>("keepalive_interval")?
                .unwrap_or(60)
                .into(),
        );
        let patience = interval
            * (u32::from(
                host.number::<u16>("keepalive_count_max")?
                    .unwrap_or(3)
                    .max(1),
            ) + 1);
        let heartbeat = Some((interval, patience)).filter(|_| !interval.is_zero());
        let heartbeat = heartbeat.filter(|_| !matches!(host.switch("keepalive"), Ok(Some(false))));
        Ok(Self {
            id: id.to_owned(),
            destination,
            launch,
            umask,
            heartbeat,
            pre_hook,
            pre_flight,
            key,
            grains,
            minion_opts,
            entry,
        })
    }
}

/// The key that salt-ssh makes for itself, so that hosts it was deployed to stay in reach.
fn default_key(master: Fields) -> Result<PathBuf> {
    let home_key = expand_home("~/.ssh/id_rsa");
    if master.is_on("ssh_use_home_key")? && home_key.exists() {
        return Ok(home_key);
    }
    Ok(PathBuf::from(master.text("pki_dir")?.unwrap_or_default()).join("ssh/salt-ssh.rsa"))
}

fn pre_flight(host: Fields, master: Fields) -> Result<Option<PreFlight>> {
    let Some(script) = host.text("ssh_pre_flight")? else {
        return Ok(None);
    };
    let arguments = match host.0.get("ssh_pre_flight_args") {
        Some(Value::Str(line)) => {
            shlex::split(line).context("`ssh_pre_flight_args` has a quote that is not closed")?
        }
        _ => host.list("ssh_pre_flight_args"),
    };
    Ok(Some(PreFlight {
        script: expand_home(&script),
        arguments,
        always: master.is_on("ssh_run_pre_flight")?,
    }))
}

fn ssh_options(host: Fields, master: Fields, key: Option<PathBuf>) -> Result<Vec<String>> {
    let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let literal_path = |path: PathBuf| {
        quoted(
            std::path::absolute(&path)
                .unwrap_or(path)
                .display()
                .to_string()
                .replace('%', "%%"),
        )
    };
    let shown = |number: Option<u32>| number.map(|number| number.to_string());
    let keepalive = if host.switch("keepalive")? == Some(false) {
        Some(0)
    } else {
        host.number("keepalive_interval")?
    };
    let is_unchecked = master.is_on("no_host_keys")?;
    let is_builtin = host.text("ssh_transport")?.as_deref() != Some("openssh");
    let unchecked = |value: &str| is_unchecked.then(|| value.to_owned());
    let known_hosts = master
        .text("known_hosts_file")?
        .map(PathBuf::from)
        .filter(|path| path.is_file());
    let settings = [
        ("User", host.text("user")?.map(quoted)),
        (
            "Port",
            host.number::<u16>("port")?.map(|port| port.to_string()),
        ),
        ("IdentityFile", key.map(literal_path)),
        (
            "IdentitiesOnly",
            host.is_on("identities_only")?.then(|| "yes".to_owned()),
        ),
        (
            "ConnectTimeout",
            host.seconds("timeout")?
                .map(|time| time.as_secs_f64().ceil().to_string()),
        ),
        ("ServerAliveInterval", shown(keepalive)),
        (
            "ServerAliveCountMax",
            shown(host.number("keepalive_count_max")?),
        ),
        ("StrictHostKeyChecking", unchecked("no")),
        ("GlobalKnownHostsFile", unchecked("/dev/null")),
        // An older `ssh` would refuse the keyword.
        (
            "KnownHostsCommand",
            unchecked("none").filter(|_| is_builtin),
        ),
        (
            "UserKnownHostsFile",
            unchecked("/dev/null").or(known_hosts.map(literal_path)),
        ),
        (
            "StrictHostKeyChecking",
            master
                .is_on("ignore_host_keys")?
                .then(|| "accept-new".to_owned()),
        ),
    ];
    let mut options: Vec<_> = settings
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}={}", value?)))
        .collect();
    options.extend(
        host.comma_list("remote_port_forwards")
            .iter()
            .map(|forward| remote_forward(forward)),
    );
    options.extend(
        host.list("ssh_options")
            .iter()
            .flat_map(|option| unquote(option)),
    );
    options.extend(host.list(FROM_SSH_CONFIG));
    Ok(options)
}

/// From the form of `ssh -R`, `[BIND:]PORT:HOST:PORT`, to that of ssh_config.
fn remote_forward(forward: &str) -> String {
    let host_end = forward.rfind(':').unwrap_or(0);
    let host_start = if forward[..host_end].ends_with(']') {
        forward.rfind(":[")
    } else {
        forward[..host_end].rfind(':')
    };
    match host_start {
        Some(at) => format!("RemoteForward={} {}", &forward[..at], &forward[at + 1..]),
        None => format!("RemoteForward={forward}"),
    }
}

/// Salt puts each option on a command line after `-o`, so users write a shell's quotes, and
/// sometimes further `-o`s.
fn unquote(option: &str) -> Vec<String> {
    let is_options = |words: &Vec<String>| {
        words.len() % 2 == 1 && words.iter().skip(1).step_by(2).all(|word| word == "-o")
    };
    shlex::split(option).filter(is_options).map_or_else(
        || vec![option.to_owned()],
        |words| words.into_iter().step_by(2).collect(),
    )
}

fn known_keys() -> impl Iterator<Item = &'static str> {
    DEFAULTED.iter().map(|(key, _)| *key).chain(OTHER_KEYS)
}

/// Rosters may hold keys of their own, so only one that is close to a known key earns a warning.
pub fn likely_misspellings(entry: &Map) -> Vec<(String, &'static str)> {
    let unknown = entry
        .keys()
        .map(Value::to_string)
        .filter(|key| known_keys().all(|known| known != key));
    let nearest = |key: String| {
        let scored =
            known_keys().map(|known| (strsim::jaro_winkler(&key.to_lowercase(), known), known));
        let (score, known) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (score > 0.88).then_some((key, known))
    };
    unknown.filter_map(nearest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    fn target(entry: &str, master: &str) -> Result<Target> {
        let map = |text| yaml::load(text).unwrap().as_map().unwrap().clone();
        Target::new("web1", &map(entry), &map(master))
    }

    #[test]
    fn an_entry_overrides_roster_defaults_which_override_the_master() {
        let master =
            "{ssh_user: a, ssh_port: '2', ssh_timeout: 9, roster_defaults: {user: b, port: 3}}";
        let web1 = target("{user: c}", master).unwrap();
        assert_eq!(web1.destination.host, "web1");
        assert_eq!(
            web1.destination.options,
            ["User=\"c\"", "Port=3", "ConnectTimeout=9"]
        );
    }

    #[test]
    fn ssh_options_are_read_as_a_shell_would_or_as_ssh_config_would() {
        assert_eq!(
            unquote(r#"ProxyCommand="ssh -W %h:%p gate""#),
            ["ProxyCommand=ssh -W %h:%p gate"]
        );
        assert_eq!(
            unquote("ProxyCommand=ssh -o A=b -W %h:%p gate"),
            ["ProxyCommand=ssh -o A=b -W %h:%p gate"]
        );
        assert_eq!(unquote("A=1 -o B=2"), ["A=1", "B=2"]);
        assert_eq!(unquote("Compression yes"), ["Compression yes"]);
    }

    #[test]
    fn remote_forwards_take_a_bind_address_and_ipv6() {
        assert_eq!(
            remote_forward("80:mirror:8080"),
            "RemoteForward=80 mirror:8080"
        );
        assert_eq!(
            remote_forward("[::1]:80:[fd00::2]:8080"),
            "RemoteForward=[::1]:80 [fd00::2]:8080"
        );
    }

    #[test]
    fn a_value_of_the_wrong_kind_is_named() {
        for (entry, message) in [
            ("{port: 70000}", "`port` must be"),
            ("{sudo: maybe}", "`sudo` must be True or False"),
        ] {
            assert!(
                target(entry, "{}")
                    .err()
                    .unwrap()
                    .to_string()
                    .starts_with(message)
            );
        }
    }

    #[test]
    fn a_key_or_a_minions_option_in_the_wrong_letter_case_is_named() {
        let error = |entry| format!("{:#}", target(entry, "{}").err().unwrap());
        assert_eq!(
            error("{Sudo: true}"),
            "`Sudo` would be ignored; write it as `sudo`"
        );
        assert_eq!(
            error("{minion_opts: {Test: true}}"),
            "minion_opts: `Test` would be ignored; write it as `test`"
        );
    }

    #[test]
    fn only_keys_near_a_known_one_are_reported() {
        let entry = yaml::load("{sudo_usr: a, password: b, rack: c, owner: d, host: e}").unwrap();
        let found = likely_misspellings(entry.as_map().unwrap());
        assert_eq!(
            found,
            [
                ("sudo_usr".to_owned(), "sudo_user"),
                ("password".to_owned(), "passwd")
            ]
        );
    }
}
