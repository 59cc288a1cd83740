//! The look-ups of `dnsutil` and `dig`.

use std::net::IpAddr;

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;
use crate::sys::names;

arguments! {
    pub struct Lookup {
        /// The name.
        host: String,
        /// The server to ask, which needs `dig`; by default the host's own resolver.
        nameserver: Option<String>,
    }
}

exec! {
    /// A name's IPv4 addresses, or a sentence if it has none.
    "dnsutil.A" strict => dnsutil_a(Lookup),
    /// A name's IPv6 addresses, or a sentence if it has none.
    "dnsutil.AAAA" strict => dnsutil_aaaa(Lookup),
    /// A name's IPv4 addresses.
    "dig.A" | "dig.a" strict => dig_a(Lookup),
    /// A name's IPv6 addresses.
    "dig.AAAA" | "dig.aaaa" strict => dig_aaaa(Lookup),
    /// A zone's serial number in the form `YYYYMMDDnn`, kept in a grain.
    "dnsutil.serial" strict => serial(Serial {
        /// The zone.
        zone: String = "",
        /// Count up, and save the new number.
        update: bool,
    }),
}

impl Lookup {
    fn addresses(&self, host: &Host, v4: bool) -> Result<Value> {
        let found = match &self.nameserver {
            None => names::resolve(&self.host),
            Some(server) => {
                let dig = Command::new("dig").args([
                    "+short",
                    plain_name(&self.host)?,
                    if v4 { "A" } else { "AAAA" },
                ]);
                host.ask(dig.arg(format!("@{server}")).only_reads())?
                    .lines()
                    .filter_map(|line| line.parse().ok())
                    .collect()
            }
        };
        Ok(found
            .iter()
            .filter(|address| address.is_ipv4() == v4)
            .map(IpAddr::to_string)
            .collect())
    }

    fn addresses_or_sentence(&self, host: &Host, v4: bool) -> Result<Value> {
        Ok(Some(self.addresses(host, v4)?)
            .filter(Value::is_truthy)
            .unwrap_or_else(|| format!("Unable to resolve {}", self.host).into()))
    }
}

fn dnsutil_a(lookup: Lookup, host: &Host) -> Result<Value> {
    lookup.addresses_or_sentence(host, true)
}

fn dnsutil_aaaa(lookup: Lookup, host: &Host) -> Result<Value> {
    lookup.addresses_or_sentence(host, false)
}

fn dig_a(lookup: Lookup, host: &Host) -> Result<Value> {
    lookup.addresses(host, true)
}

fn dig_aaaa(lookup: Lookup, host: &Host) -> Result<Value> {
    lookup.addresses(host, false)
}

fn serial(Serial { zone, update }: Serial, live: &Live) -> Result<String> {
    let key = if zone.is_empty() {
        "dnsserial".to_owned()
    } else {
        format!("dnsserial_{zone}")
    };
    let today: u64 = live.ask(Query::new("date").arg("+%Y%m%d01"))?.parse()?;
    let stored = live.grain_text(&key)?.parse::<u64>().ok();
    if !update {
        return Ok(stored.unwrap_or(today).to_string());
    }
    let next = stored
        .map_or(today, |stored| today.max(stored.saturating_add(1)))
        .to_string();
    live.save_grains(map! {key => &next}, false).map(|_| next)
}
