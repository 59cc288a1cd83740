//! The settings under `proxy`, with the names that Salt's napalm and netmiko proxies give them.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::data::{Map, Value};
use crate::roster::Fields;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
/// Each key of the roster, with the names that it has here.
const OF_LOGIN: [(&str, &[&str]); 6] = [
    ("host", &["host", "hostname", "fqdn", "ip"]),
    ("user", &["username", "user"]),
    ("passwd", &["password", "passwd", "pass"]),
    ("port", &["port"]),
    ("priv", &["key_file"]),
    ("timeout", &["timeout"]),
];
/// They concern a process that outlives its jobs.
const MEANINGLESS: [&str; 2] = ["always_alive", "multiprocessing"];

pub struct Proxy {
    pub dialect: String,
    /// Keys of the roster, which win over the entry's own.
    pub login: Map,
    /// For `enable`.
    pub secret: Option<String>,
    /// For each answer.
    pub patience: Duration,
    pub saves: bool,
}

/// Others use the key `proxy` for a web proxy.
pub fn describes_device(proxy: &Value) -> bool {
    proxy.get("proxytype").is_some()
}

impl Proxy {
    pub fn read(written: &Value) -> Result<Proxy> {
        let mut rest = written.as_map().context("it must be a dict")?.clone();
        let optional = Fields(&rest).map("optional_args")?;
        rest.remove("optional_args");
        for (key, value) in optional {
            ensure!(rest.insert(&key, value).is_none(), "`{key}` is given twice");
        }
        let patience = Fields(&rest).seconds("timeout")?;
        let saves = Fields(&rest).switch("save")?.unwrap_or(true);
        rest.remove("save");
        rest.retain(|key, _| !MEANINGLESS.iter().any(|known| key == *known));

        let mut take = |names: &[&str]| {
            let given = Vec::from_iter(names.iter().filter(|name| rest.contains_key(name)));
            if let [one, other, ..] = given[..] {
                bail!("`{one}` and `{other}` mean the same; remove one");
            }
            let Some(name) = given.first() else {
                return Ok(None);
            };
            let text = Fields(&rest).text(name);
            rest.remove(name);
            text
        };
        let kind = take(&["proxytype"])?.context("`proxytype` is empty")?;
        let dialect = match &*kind {
            "napalm" => take(&["driver", "os"])?.context("napalm needs `driver`")?,
            "netmiko" => take(&["device_type"])?.context("netmiko needs `device_type`")?,
            _ => kind.clone(),
        };
        let (secret, mut login) = (take(&["secret"])?, Map::new());
        for (key, names) in OF_LOGIN {
            login.extend(take(names)?.map(|value| (key.into(), value.into())));
        }
        if let Some(unknown) = rest.keys().next() {
            bail!("brine does not use `{unknown}` with the proxytype {kind}; remove it");
        }
        Ok(Proxy {
            dialect,
            login,
            secret,
            patience: (patience.filter(|it| !it.is_zero())).unwrap_or(DEFAULT_PATIENCE),
            saves,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{map, yaml};

    fn read(text: &str) -> Result<Proxy> {
        Proxy::read(&yaml::load(text).unwrap())
    }

    #[test]
    fn each_proxytype_comes_to_the_same_login() {
        for text in [
            "{proxytype: napalm, driver: frr, fqdn: r1, user: a, passwd: b, optional_args: {port: 2}}",
            "{proxytype: netmiko, device_type: frr, ip: r1, username: a, password: b, port: 2}",
            "{proxytype: frr, host: r1, username: a, pass: b, port: 2, always_alive: false}",
        ] {
            let proxy = read(text).unwrap();
            let login = map! {"host" => "r1", "user" => "a", "passwd" => "b", "port" => "2"};
            assert_eq!((&*proxy.dialect, proxy.login), ("frr", login));
        }
    }

    #[test]
    fn no_setting_is_ignored() {
        for (text, named) in [
            ("{proxytype: frr, driver: ios}", "`driver`"),
            (
                "{proxytype: frr, optional_args: {transport: telnet}}",
                "`transport`",
            ),
            ("{proxytype: frr, host: a, ip: b}", "`host` and `ip`"),
            ("{proxytype: netmiko}", "`device_type`"),
        ] {
            assert!(read(text).err().unwrap().to_string().contains(named));
        }
    }
}
