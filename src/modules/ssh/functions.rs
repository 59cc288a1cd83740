//! The functions of `ssh`: authorized keys, known hosts and the host's own keys.

use super::keys::{Key, KeyFile, fingerprint, host_entries, or_none, with_port};
use super::known_host_states::{self, Present};
use crate::runtime::prelude::*;

arguments! {
    pub struct Authorized {
        /// The file, below the home folder unless absolute.
        config: String = ".ssh/authorized_keys",
        /// The hash for fingerprints; by default `sha256`.
        fingerprint_hash_type: Option<String>,
    }
    pub struct OneKey {
        /// The account.
        user: String,
        /// The key.
        key: String,
        /// Its type.
        enc: String = "ssh-rsa",
        /// A comment after it.
        comment: String = "",
        /// Options before it.
        options: Vec<String>,
        file: Authorized,
    }
    pub struct FromFile {
        /// The account.
        user: String,
        /// A file of keys.
        source: String,
        file: Authorized,
        /// Options in place of the file's.
        options: Vec<String>,
        /// The environment of a `salt://` source.
        saltenv: Option<String>,
    }
    pub struct Known {
        /// The account; by default the whole host.
        user: Option<String>,
        /// The server.
        hostname: String,
        /// The file, below the home folder unless absolute.
        config: Option<String>,
        /// The server's port.
        port: Option<u16>,
        /// The hash for fingerprints; by default `sha256`.
        fingerprint_hash_type: Option<String>,
    }
}

exec! {
    /// An account's authorized keys.
    "ssh.auth_keys" strict => auth_keys(AuthKeys {
        /// The account. For a list, or for all if none is given, the answer is by account.
        user: Option<Value>,
        file: Authorized,
    }),
    /// What a key needs: `add`, `update` or `exists`.
    #[positions(6, "")]
    "ssh.check_key" strict => check_key(OneKey),
    /// Authorize a key: `new`, `replace` or `no change`.
    #[positions(6, "")]
    "ssh.set_auth_key" strict => set_auth_key(OneKey),
    /// The same for a file of keys.
    #[positions(3, "saltenv fingerprint_hash_type")]
    "ssh.set_auth_key_from_file" => set_auth_key_from_file(FromFile),
    /// Remove an authorized key.
    "ssh.rm_auth_key" strict => rm_auth_key(RemoveKey {
        /// The account.
        user: String,
        /// The key.
        key: String,
        file: Authorized,
    }),
    /// The same for a file of keys.
    #[positions(3, "saltenv fingerprint_hash_type")]
    "ssh.rm_auth_key_from_file" strict => rm_auth_key_from_file(RemoveFromFile {
        /// The account.
        user: String,
        /// A file of keys.
        source: String,
        file: Authorized,
        /// The environment of a `salt://` source.
        saltenv: Option<String>,
    }),
    /// The host's own keys, by type.
    "ssh.host_keys" strict => host_keys(HostKeys {
        /// Where they are.
        keydir: String = "/etc/ssh",
        /// Include the private keys.
        private: bool = true,
        /// Include certificates.
        certs: bool = true,
    }),
    /// The known keys of a server, or `None`.
    "ssh.get_known_host_entries" strict => get_known_host_entries(Known),
    /// The keys that a server offers, or `None`.
    "ssh.recv_known_host_entries" strict => recv_known_host_entries(Receive {
        /// The server.
        hostname: String,
        /// Only this type of key.
        enc: Option<String>,
        /// The server's port.
        port: Option<u16>,
        /// Give its name hashed.
        hash_known_hosts: bool = true,
        /// Seconds to wait for it.
        timeout: u32 = 5,
        /// The hash for fingerprints; by default `sha256`.
        fingerprint_hash_type: Option<String>,
    }),
    /// What a server's entry needs: `add`, `update` or `exists`.
    "ssh.check_known_host" strict => check_known_host(CheckKnown {
        /// The account; by default the whole host.
        user: Option<String>,
        /// The server.
        hostname: String,
        /// The key that it should have.
        key: Option<String>,
        /// Or that key's fingerprint.
        fingerprint: Option<String>,
        /// The file, below the home folder unless absolute.
        config: Option<String>,
        /// The server's port.
        port: Option<u16>,
        /// The hash that fingerprints are made with.
        fingerprint_hash_type: Option<String>,
    }),
    /// Make a server's key known, as `ssh_known_hosts.present` does.
    "ssh.set_known_host" strict => set_known_host(SetKnown {
        /// The account; by default the whole host.
        user: Option<String>,
        /// The server.
        hostname: String,
        /// Accept only the key with this fingerprint.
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
        /// The hash that fingerprints are made with.
        fingerprint_hash_type: Option<String>,
    }),
    /// Forget a server's keys.
    "ssh.rm_known_host" strict => rm_known_host(Known),
}

impl Authorized {
    fn open(&self, host: &Host, user: &str) -> Result<KeyFile> {
        host.key_file(Some(user), &self.config)?
            .with_context(|| format!("User '{user}' does not exist"))
    }

    fn describe(&self, host: &Host, user: &str) -> Result<Map> {
        let mut keys = Map::new();
        for Key {
            options,
            enc,
            blob,
            comment,
        } in host
            .key_file(Some(user), &self.config)?
            .iter()
            .flat_map(KeyFile::keys)
        {
            let Some(fingerprint) = fingerprint(&blob, self.fingerprint_hash_type.as_deref())?
            else {
                continue;
            };
            let options: Value = options.split_terminator(',').collect();
            keys.insert(
                blob,
                map! {
                    "enc" => enc,
                    "comment" => comment,
                    "options" => options,
                    "fingerprint" => fingerprint,
                },
            );
        }
        Ok(keys)
    }

    fn set(&self, live: &Live, user: &str, keys: &[Key]) -> Result<&'static str> {
        ensure!(keys.iter().all(Key::is_valid), "Invalid public key");
        let mut file = self.open(live, user)?;
        let statuses: Vec<_> = keys.iter().map(|key| file.set(key)).collect();
        let done = [("update", "replace"), ("add", "new")]
            .into_iter()
            .find(|(status, _)| statuses.contains(status));
        done.map_or(Ok("no change"), |(_, answer)| {
            file.save(live).map(|()| answer)
        })
    }

    fn remove(&self, live: &Live, user: &str, blobs: Vec<String>) -> Result<&'static str> {
        let mut file = self.open(live, user)?;
        let removed = blobs.iter().filter(|blob| file.remove(blob)).count();
        if removed > 0 {
            file.save(live).map(|()| "Key removed")
        } else {
            Ok("Key not present")
        }
    }
}

impl Known {
    fn open(&self, host: &Host) -> Result<KeyFile> {
        let (file, _) = known_host_states::open(host, self.user.as_deref(), self.config.clone())?;
        file.with_context(|| format!("User {} does not exist", Value::from(self.user.clone())))
    }

    fn entries(&self, host: &Host) -> Result<Vec<Map>> {
        host_entries(
            &self
                .open(host)?
                .lines_for(host, &self.hostname, self.port)?,
            self.fingerprint_hash_type.as_deref(),
        )
    }
}

fn auth_keys(AuthKeys { user, file }: AuthKeys, host: &Host) -> Result<Map> {
    let users = match user {
        Some(Value::List(users)) => users.iter().map(Value::to_string).collect(),
        Some(user) => return file.describe(host, &user.to_string()),
        None => host
            .accounts(&Default::default())
            .users()?
            .into_iter()
            .map(|user| user.name)
            .collect::<Vec<_>>(),
    };
    let mut all: Map = users
        .iter()
        .map(|user| Ok((user, file.describe(host, user)?)))
        .collect::<Result<_>>()?;
    all.retain(|_, keys| keys.is_truthy());
    Ok(all)
}

fn check_key(
    OneKey {
        user,
        key,
        enc,
        comment,
        options,
        file,
    }: OneKey,
    host: &Host,
) -> Result<&'static str> {
    Ok(file
        .open(host, &user)?
        .check(&Key::from_parts(&key, &enc, &comment, &options)?))
}

fn set_auth_key(
    OneKey {
        user,
        key,
        enc,
        comment,
        options,
        file,
    }: OneKey,
    live: &Live,
) -> Result<&'static str> {
    file.set(
        live,
        &user,
        &[Key::from_parts(&key, &enc, &comment, &options)?],
    )
}

fn set_auth_key_from_file(
    FromFile {
        user,
        source,
        file,
        options,
        saltenv,
    }: FromFile,
    live: &Live,
) -> Result<&'static str> {
    let live = &live.in_saltenv(saltenv.as_deref());
    file.set(live, &user, &live.keys_in_source(&source, &options)?)
}

fn rm_auth_key(RemoveKey { user, key, file }: RemoveKey, live: &Live) -> Result<&'static str> {
    file.remove(live, &user, vec![key])
}

fn rm_auth_key_from_file(
    RemoveFromFile {
        user,
        source,
        file,
        saltenv,
    }: RemoveFromFile,
    live: &Live,
) -> Result<&'static str> {
    let live = &live.in_saltenv(saltenv.as_deref());
    file.remove(
        live,
        &user,
        live.keys_in_source(&source, &[])?
            .into_iter()
            .map(|key| key.blob)
            .collect(),
    )
}

fn host_keys(
    HostKeys {
        keydir,
        private,
        certs,
    }: HostKeys,
    host: &Host,
) -> Result<Map> {
    let mut keys = Map::new();
    for path in host.children(keydir)? {
        let name = path.file_name().and_then(|name| {
            name.to_str()?
                .strip_prefix("ssh_host_")?
                .rsplit_once("_key")
        });
        if let Some((kind, ending)) = name.filter(|(_, it)| {
            *it == ".pub" || it.is_empty() && private || *it == "-cert.pub" && certs
        }) {
            keys.insert(
                format!("{kind}{ending}"),
                host.read_text(&path)?.unwrap_or_default().trim(),
            );
        }
    }
    Ok(keys)
}

fn get_known_host_entries(known: Known, host: &Host) -> Result<Value> {
    known.entries(host).map(or_none)
}

fn recv_known_host_entries(asked: Receive, host: &Host) -> Result<Value> {
    let lines = host.scan_keys(
        &asked.hostname,
        asked.enc.as_deref(),
        asked.port,
        asked.hash_known_hosts,
        asked.timeout,
    )?;
    host_entries(&lines, asked.fingerprint_hash_type.as_deref()).map(or_none)
}

fn check_known_host(asked: CheckKnown, host: &Host) -> Result<&'static str> {
    let CheckKnown {
        user,
        hostname,
        key,
        fingerprint,
        config,
        port,
        fingerprint_hash_type,
    } = asked;
    let entries = Known {
        user,
        hostname,
        config,
        port,
        fingerprint_hash_type,
    }
    .entries(host)?;
    let has = |part, wanted: Option<String>| {
        wanted.is_none_or(|it| entries.iter().any(|entry| entry.get_str(part) == Some(&it)))
    };
    Ok(match has("key", key) && has("fingerprint", fingerprint) {
        _ if entries.is_empty() => "add",
        true => "exists",
        false => "update",
    })
}

fn set_known_host(asked: SetKnown, live: &Live) -> Result<Map> {
    let SetKnown {
        user,
        hostname,
        fingerprint,
        key,
        port,
        enc,
        config,
        hash_known_hosts,
        timeout,
        fingerprint_hash_type,
    } = asked;
    let known = Known {
        user,
        hostname,
        config,
        port,
        fingerprint_hash_type,
    };
    let keys: Value = known
        .entries(live)?
        .into_iter()
        .filter_map(|mut entry| entry.remove("key"))
        .collect();
    let Known {
        user,
        hostname: name,
        config,
        port,
        fingerprint_hash_type,
    } = known;
    let wanted = Present {
        name,
        user,
        fingerprint,
        key,
        port,
        enc,
        config,
        hash_known_hosts,
        timeout,
        fingerprint_hash_type,
    };
    let mut answer = known_host_states::present(wanted, live)?
        .carry_out(live)?
        .changes;
    let known = answer.is_empty();
    answer.extend(if known {
        map! {"status" => "exists", "keys" => keys}
    } else {
        map! {"status" => "updated"}
    });
    Ok(answer)
}

fn rm_known_host(known: Known, live: &Live) -> Result<Map> {
    let said = known
        .open(live)?
        .rewrite(live, &["-R", &with_port(&known.hostname, known.port)])?;
    Ok(map! {"status" => "removed", "comment" => said})
}
