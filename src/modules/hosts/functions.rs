//! The functions of `hosts`.

use super::table::HostsFile;
use crate::runtime::prelude::*;

arguments! {
    pub struct Address {
        /// The address.
        ip: String,
    }
    pub struct Pair {
        address: Address,
        /// One name or several.
        alias: Vec<String>,
    }
}

exec! {
    /// The names of each address in `/etc/hosts`.
    "hosts.list_hosts" strict => list_hosts(NoArguments),
    /// The first address of a name; empty if it has none.
    "hosts.get_ip" strict => get_ip(GetIp {
        /// The name.
        host: String,
    }),
    /// The names of an address.
    "hosts.get_alias" strict => get_alias(Address),
    /// Whether an address has these names.
    "hosts.has_pair" strict => has_pair(Pair),
    /// Add names to an address.
    "hosts.add_host" strict => add_host(Pair),
    /// Take names off an address.
    "hosts.rm_host" strict => rm_host(Pair),
    /// Give an address just these names.
    "hosts.set_host" strict => set_host(SetHost {
        pair: Pair,
        /// A comment at the end of the line.
        comment: String = "",
    }),
    /// Set the comment on an address's line.
    "hosts.set_comment" strict => set_comment(SetComment {
        address: Address,
        /// The comment.
        comment: String,
    }),
}

fn edit(live: &Live, change: impl FnOnce(&mut HostsFile) -> Result<()>) -> Result<bool> {
    let mut file = live.hosts_file()?;
    change(&mut file)?;
    file.save(live).map(|()| true)
}

fn list_hosts(_: NoArguments, host: &Host) -> Result<Map> {
    let (mut listed, mut comments) = (Map::new(), 0..);
    for row in host.hosts_file()?.rows() {
        match (row.address.is_empty(), row.comment.is_empty()) {
            (true, _) => listed.insert(
                format!("comment-{}", comments.next().unwrap_or(0)),
                vec![row.comment],
            ),
            (false, true) => listed.insert(row.address, map! {"aliases" => row.names}),
            (false, false) => listed.insert(
                row.address,
                map! {"aliases" => row.names, "comment" => row.comment},
            ),
        };
    }
    Ok(listed)
}

fn get_ip(GetIp { host: name }: GetIp, host: &Host) -> Result<String> {
    Ok(host
        .hosts_file()?
        .rows()
        .into_iter()
        .find(|row| row.names.contains(&name))
        .unwrap_or_default()
        .address)
}

fn get_alias(Address { ip }: Address, host: &Host) -> Result<Vec<String>> {
    Ok(host.hosts_file()?.row(&ip).names)
}

fn has_pair(Pair { address, alias }: Pair, host: &Host) -> Result<bool> {
    host.hosts_file()
        .map(|file| alias.iter().all(|name| file.has(&address.ip, name)))
}

fn add_host(Pair { address, alias }: Pair, live: &Live) -> Result<bool> {
    edit(live, |file| {
        alias
            .iter()
            .try_for_each(|name| file.add(&address.ip, name))
    })
}

fn rm_host(Pair { address, alias }: Pair, live: &Live) -> Result<bool> {
    edit(live, |file| {
        alias.iter().for_each(|name| file.remove(&address.ip, name));
        Ok(())
    })
}

fn set_host(SetHost { pair, comment }: SetHost, live: &Live) -> Result<bool> {
    edit(live, |file| {
        file.set(&pair.address.ip, &pair.alias.join(" "), &comment)
    })
}

fn set_comment(
    SetComment {
        address: Address { ip },
        comment,
    }: SetComment,
    live: &Live,
) -> Result<bool> {
    Ok(!live.hosts_file()?.row(&ip).address.is_empty()
        && edit(live, |file| file.set_comment(&ip, &comment))?)
}
