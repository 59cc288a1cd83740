//! The host keys that an account, or the whole host, trusts.

use super::keys::{KeyFile, host_entries, or_none, with_port};
use crate::runtime::fields::one_word;
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

state! {
    /// Keep a server's key known, taking it from the server unless it is given.
    "ssh_known_hosts.present" strict => present(Present {
        /// The server.
        name: String,
        /// The account; by default the whole host.
        user: Option<String>,
        /// Accept only the key with this fingerprint, in hex with colons.
        fingerprint: Option<String>,
        /// The key, so that the server need not be asked.
        key: Option<String>,
        /// The server's port.
        port: Option<u16>,
        /// The type of key.
        enc: Option<String>,
        /// The file, below the home folder unless absolute.
        config: Option<String>,
        /// Write names hashed.
        hash_known_hosts: bool = true,
        /// Seconds to wait for the server.
        timeout: u32 = 5,
        /// The hash that `fingerprint` is made with; by default `sha256`.
        fingerprint_hash_type: Option<String>,
    }),
    /// Keep a server's keys unknown.
    "ssh_known_hosts.absent" strict => absent(Absent {
        /// The server.
        name: String,
        /// The account; by default the whole host.
        user: Option<String>,
        /// The file, below the home folder unless absolute.
        config: Option<String>,
    }),
}

/// The file unless its user is missing, and its name in comments.
pub fn open(
    host: &Host,
    user: Option<&str>,
    config: Option<String>,
) -> Result<(Option<KeyFile>, String)> {
    let config = config.unwrap_or(
        if user.is_some() {
            ".ssh/known_hosts"
        } else {
            "/etc/ssh/ssh_known_hosts"
        }
        .into(),
    );
    Ok((host.key_file(user, &config)?, config))
}

fn values<'a>(entries: &'a [Map], key: &str) -> std::collections::BTreeSet<&'a str> {
    entries
        .iter()
        .filter_map(|entry| entry.get_str(key))
        .collect()
}

impl Present {
    /// The lines to write and their description.
    fn obtain(&self, host: &Host) -> Result<(String, Vec<Map>)> {
        let Present {
            name, port, enc, ..
        } = self;
        if let Some((key, enc)) = self.key.as_ref().zip(enc.as_ref()) {
            let line = format!("{} {enc} {key}", with_port(name, *port));
            for (what, word) in [
                ("a host's name", &**name),
                ("`enc`", enc),
                ("`key`", key.trim_end()),
            ] {
                one_word(what, word, &['#'])?;
            }
            return Ok((
                line,
                vec![map! {"hostname" => name, "enc" => enc, "key" => key}],
            ));
        }
        let scanned = host.scan_keys(
            name,
            enc.as_deref(),
            *port,
            self.hash_known_hosts,
            self.timeout,
        )?;
        let mut entries = host_entries(&scanned, self.fingerprint_hash_type.as_deref())?;
        ensure!(!entries.is_empty(), "Unable to receive remote host keys");
        // A fingerprint vouches for one key, not for the others that came with it.
        entries.retain(|entry| {
            self.fingerprint.is_none()
                || entry.get_str("fingerprint") == self.fingerprint.as_deref()
        });
        ensure!(
            !entries.is_empty(),
            "Remote host public keys found but none of their fingerprints match the one you \
             have provided"
        );
        let line = |entry: &Map| {
            ["hostname", "enc", "key"]
                .map(|part| entry.get_str(part).unwrap_or(""))
                .join(" ")
                + "\n"
        };
        Ok((entries.iter().map(line).collect(), entries))
    }
}

pub fn present(mut wanted: Present, host: &Host) -> Result<Plan> {
    ensure!(
        wanted.key.is_none() || wanted.enc.is_some(),
        r#"Required argument "enc" if using "key" argument."#
    );
    let (name, (file, config)) = (
        plain_name(&wanted.name)?.to_owned(),
        open(host, wanted.user.as_deref(), wanted.config.take())?,
    );
    let lines = file.as_ref().map_or(Ok(String::new()), |file| {
        file.lines_for(host, &name, wanted.port)
    })?;
    let old = host_entries(&lines, wanted.fingerprint_hash_type.as_deref())?;
    let pinned = wanted
        .key
        .clone()
        .map(|key| ("key", key))
        .or(wanted.fingerprint.clone().map(|it| ("fingerprint", it)));
    let known = pinned.as_ref().map_or(!old.is_empty(), |(part, value)| {
        values(&old, part).contains(value.as_str())
    });
    let predicted = match known {
        true => Outcome::ok(format!("Host {name} is already in {config}")),
        false if old.is_empty() => {
            Outcome::pending(format!("Key for {name} is set to be added to {config}"))
        }
        false => Outcome::pending(format!("Key for {name} is set to be updated in {config}")),
    };
    Ok(Plan::predict(predicted, move |live| {
        let exists = Outcome::ok(format!("{name} already exists in {config}"));
        if known && pinned.is_some() {
            return Ok(exists);
        }
        let mut file = file
            .with_context(|| format!("User {} does not exist", Value::from(wanted.user.clone())))?;
        let (new_lines, new) = wanted.obtain(live)?;
        if values(&new, "key").is_subset(&values(&old, "key")) {
            return Ok(exists);
        }
        file.replace_host(
            &lines,
            new[0].get_str("enc").filter(|_| wanted.enc.is_some()),
            &new_lines,
        );
        file.save(live)?;
        if wanted.key.is_some() && wanted.hash_known_hosts {
            file.rewrite(live, &["-H"])?;
        }
        let comment = match (pinned, &wanted.enc) {
            (Some((part, value)), _) => format!("{name}'s key saved to {config} ({part}: {value})"),
            (None, Some(enc)) => {
                format!(
                    "{name}'s {enc} key saved to {config} (key: {})",
                    new[0].get_str("key").unwrap_or("")
                )
            }
            (None, None) => format!("{name}'s key(s) saved to {config}"),
        };
        Ok(Outcome::ok(comment).with_changes(old_new(or_none(old), new)))
    }))
}

fn absent(Absent { name, user, config }: Absent, host: &Host) -> Result<Plan> {
    let (file, config) = open(host, user.as_deref(), config)?;
    let lines = file
        .as_ref()
        .map_or(Ok(String::new()), |file| file.lines_for(host, &name, None))?;
    let old = host_entries(&lines, None)?;
    let Some(file) = file.filter(|_| !old.is_empty()) else {
        return Ok(Plan::already_right("Host is already absent"));
    };
    Ok(Plan::change(
        format!("Key for {name} is set to be removed from {config}"),
        Map::new(),
        move |live| {
            Ok(Outcome::ok(file.rewrite(live, &["-R", &name])?).with_changes(old_new(old, ())))
        },
    ))
}
