//! Names in `/etc/hosts`.

use std::net::IpAddr;

use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

state! {
    /// Keep a name at some addresses.
    "host.present" strict => present(Present {
        /// The name.
        name: String,
        /// One address or several.
        ip: Vec<String>,
        /// A comment at the end of the line.
        comment: String = "",
        /// Take the name off all other addresses.
        clean: bool,
    }),
    /// Keep a name off some addresses.
    "host.absent" strict => absent(Absent {
        /// The name.
        name: String,
        /// One address or several.
        ip: Vec<String>,
    }),
    /// Keep an address with just these names.
    "host.only" strict => only(Only {
        /// The address.
        name: String,
        /// Its names; none removes it.
        hostnames: Vec<String>,
    }),
}

fn present(
    Present {
        name,
        ip,
        comment,
        clean,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    ensure!(
        !ip.is_empty(),
        "host.present needs an address; add `- ip: ADDRESS`"
    );
    if let Some(invalid) = ip.iter().find(|address| {
        address
            .split('%')
            .next()
            .is_none_or(|it| it.parse::<IpAddr>().is_err())
    }) {
        bail!("Invalid IP Address for {name} ({invalid})");
    }
    let mut file = host.hosts_file()?;
    let uncommented: Vec<_> = ip
        .iter()
        .filter(|address| file.row(address).comment != comment || !file.has(address, &name))
        .filter(|_| !comment.is_empty())
        .collect();
    let right = ip
        .iter()
        .filter(|address| file.has(address, &name) && !uncommented.contains(address));
    let mut done: Vec<_> = right
        .map(|address| format!("Host {name} ({address}) already present"))
        .collect();
    let (mut predicted, mut changes, mut warnings) = (done.clone(), Map::new(), Vec::new());
    let mut note = |key: &str, address: &str, value: &str, would: String, did: String| {
        changes.child(key).insert(address, vec![value]);
        predicted.push(would);
        done.push(did);
    };
    for address in &ip {
        if !file.has(address, &name) {
            file.add(address, &name)?;
            note(
                "added",
                address,
                &name,
                format!("Host {name} ({address}) would be added"),
                format!("Added host {name} ({address})"),
            );
        }
    }
    for address in uncommented {
        file.set_comment(address, &comment)?;
        let subject = format!("{address} ({comment})");
        note(
            "comment_added",
            address,
            &comment,
            format!("Comment for {subject} would be added"),
            format!("Set comment for host {subject}"),
        );
    }
    for address in file
        .rows()
        .into_iter()
        .filter(|row| row.names.contains(&name) && !ip.contains(&row.address))
        .map(|row| row.address)
    {
        if clean {
            file.remove(&address, &name);
            note(
                "removed",
                &address,
                &name,
                format!("Host {name} ({address}) would be removed"),
                format!("Removed host {name} ({address})"),
            );
        } else {
            warnings.push(format!(
                "Host {name} present for IP address {address}. To get rid of this warning, \
                 either run this state with 'clean' set to True to remove {name} from \
                 {address}, or add {address} to the 'ip' argument."
            ));
        }
    }
    let outcome = |result, lines: Vec<String>| {
        let outcome = Outcome::new(result, lines.join("\n")).with_changes(changes.clone());
        if warnings.is_empty() {
            outcome
        } else {
            outcome.with_extra("warnings", warnings.clone())
        }
    };
    let done = outcome(Some(true), done);
    Ok(if changes.is_empty() {
        Plan::Settled(done)
    } else {
        Plan::predict(outcome(None, predicted), move |live| {
            file.save(live).map(|()| done)
        })
    })
}

fn absent(Absent { name, ip }: Absent, host: &Host) -> Result<Plan> {
    let mut file = host.hosts_file()?;
    let lines = |there: &dyn Fn(String) -> String| {
        let line =
            |address: &String| match (file.has(address, &name), format!("{name} ({address})")) {
                (true, subject) => there(subject),
                (false, subject) => format!("Host {subject} already absent"),
            };
        ip.iter().map(line).collect::<Vec<_>>().join("\n")
    };
    let (predicted, done) = (
        lines(&|it| format!("Host {it} needs to be removed")),
        lines(&|it| format!("Removed host {it}")),
    );
    let listed: Vec<_> = ip
        .iter()
        .filter(|address| file.has(address, &name))
        .collect();
    if listed.is_empty() {
        return Ok(Plan::already_right(done));
    }
    listed
        .into_iter()
        .for_each(|address| file.remove(address, &name));
    Ok(Plan::step(
        predicted,
        done,
        map! {"host" => name},
        move |live| file.save(live),
    ))
}

fn only(Only { name, hostnames }: Only, host: &Host) -> Result<Plan> {
    let mut file = host.hosts_file()?;
    let (old, new) = (
        file.row(&name).names.join(" "),
        crate::runtime::tools::words(&hostnames.join(" ")).join(" "),
    );
    if old == new {
        return Ok(Plan::already_right(format!(
            r#"IP address {name} already set to "{new}""#
        )));
    }
    file.set(&name, &hostnames.join(" "), "")?;
    let change = format!(r#"{name} from "{old}" to "{new}""#);
    let changes = map! {name => old_new(old, new)};
    Ok(Plan::step(
        format!("Would change {change}"),
        format!("successfully changed {change}"),
        changes,
        move |live| file.save(live),
    ))
}
