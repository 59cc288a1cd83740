//! The keys that may log in to an account.

use super::keys::{Key, KeyFile};
use crate::runtime::prelude::*;

arguments! {
    pub struct Keys {
        /// The key, or a whole line of `authorized_keys`.
        name: String,
        /// The account.
        user: String,
        /// The key's type.
        enc: String = "ssh-rsa",
        /// A comment after the key.
        comment: String = "",
        /// A file of keys, in place of `name`.
        source: String = "",
        /// Options before the key, such as `no-pty`.
        options: Vec<String>,
        /// The file, below the home folder unless absolute. `%u` is the user and `%h` the home.
        config: String = ".ssh/authorized_keys",
        /// Keys are compared whole.
        _fingerprint_hash_type: Needless,
    }
}

state! {
    /// Keep a key authorized.
    "ssh_auth.present" => present(Keys),
    /// Keep a key from being authorized.
    "ssh_auth.absent" strict => absent(Keys),
    /// Keep just these keys authorized, and no others.
    "ssh_auth.manage" => manage(Manage {
        keys: Keys,
        /// The keys, each as `ssh_auth.present` takes its name.
        ssh_keys: Vec<String>,
    }),
}

impl Keys {
    fn key(&self, given: &str) -> Result<Key> {
        Key::from_parts(given, &self.enc, &self.comment, &self.options)
    }

    /// The keys, and what comments call them.
    fn read(&self, host: &Host) -> Result<(Vec<Key>, String)> {
        if !self.source.is_empty() {
            return Ok((
                host.keys_in_source(&self.source, &self.options)?,
                self.name.clone(),
            ));
        }
        self.key(&self.name)
            .map(|key| (vec![key.clone()], key.blob))
    }

    fn file(&self, host: &Host) -> Result<Option<KeyFile>> {
        host.key_file(Some(&self.user), &self.config)
    }
}

/// Sets the keys in the file as it would be, and returns Salt's `add`, `update` or `exists` for
/// each.
fn set_all(file: &mut Option<KeyFile>, keys: &[Key]) -> Vec<&'static str> {
    keys.iter()
        .map(|key| file.as_mut().map_or("add", |file| file.set(key)))
        .collect()
}

fn save(live: &Live, file: Option<KeyFile>, keys: &[Key]) -> Result<()> {
    let file = file.context(
        "Failed to add the ssh key. Is the home directory available, and/or does the key \
             file exist?",
    )?;
    ensure!(
        keys.iter().all(Key::is_valid),
        "Invalid public ssh key, most likely has spaces or invalid syntax"
    );
    file.save(live)
}

fn already_present(name: &str, user: &str) -> String {
    format!("The authorized host key {name} is already present for user {user}")
}

fn present(wanted: Keys, host: &Host) -> Result<Plan> {
    let ((keys, name), mut file, Keys { user, source, .. }) =
        (wanted.read(host)?, wanted.file(host)?, wanted);
    let statuses = set_all(&mut file, &keys);
    let (verb, change) = match ["update", "add"]
        .into_iter()
        .find(|status| statuses.contains(status))
    {
        Some("update") => ("updated", "Updated"),
        Some(_) => ("added", "New"),
        None if source.is_empty() => return Ok(Plan::already_right(already_present(&name, &user))),
        None => {
            let predicted = Outcome::ok(format!(
                "All host keys in file {source} are already present"
            ));
            return Ok(Plan::predict(predicted, move |_| {
                Ok(Outcome::ok(already_present(&name, &user)))
            }));
        }
    };
    let pending = keys
        .iter()
        .zip(statuses)
        .filter(|(_, status)| *status != "exists");
    let predicted = match source.is_empty() {
        true => format!("Key {name} for user {user} is set to be {verb}"),
        false => pending
            .map(|(key, status)| format!("Set to {status}: {}\n", key.blob))
            .collect(),
    };
    let done = format!("The authorized host key {name} for user {user} was {verb}");
    Ok(Plan::step(
        predicted,
        done,
        map! {name => change},
        move |live| save(live, file, &keys),
    ))
}

fn absent(wanted: Keys, host: &Host) -> Result<Plan> {
    let ((mut keys, name), mut file, Keys { user, source, .. }) =
        (wanted.read(host)?, wanted.file(host)?, wanted);
    keys.retain(|key| file.as_mut().is_some_and(|file| file.remove(&key.blob)));
    let predicted = match (keys.is_empty(), source.is_empty()) {
        (true, true) => "Key is already absent".to_owned(),
        (true, false) => format!("All host keys in file {source} are already absent"),
        (false, true) => format!("Key {name} for user {user} is set for removal"),
        (false, false) => keys
            .iter()
            .map(|key| format!("Set to remove: {}\n", key.blob))
            .collect(),
    };
    Ok(match keys.is_empty() {
        true => Plan::predict(Outcome::ok(predicted), |_| {
            Ok(Outcome::ok("Key not present"))
        }),
        false => Plan::step(
            predicted,
            "Key removed",
            map! {name => "Removed"},
            move |live| save(live, file, &[]),
        ),
    })
}

fn manage(
    Manage {
        keys: wanted,
        ssh_keys,
    }: Manage,
    host: &Host,
) -> Result<Plan> {
    let (mut file, user) = (wanted.file(host)?, &wanted.user);
    let mut keys = ssh_keys
        .iter()
        .map(|given| wanted.key(given))
        .collect::<Result<Vec<_>>>()?;
    if !wanted.source.is_empty() {
        keys.extend(wanted.read(host)?.0);
    }
    let (mut predicted, mut done, mut changes) = (Vec::new(), Vec::new(), Map::new());
    if let Some(file) = &mut file {
        let unwanted: Vec<_> = file
            .keys()
            .filter(|own| keys.iter().all(|key| key.blob != own.blob))
            .collect();
        for Key { blob, .. } in unwanted {
            file.remove(&blob);
            predicted.push(format!("{blob} Key set for removal"));
            changes.insert(blob, "Key removed");
        }
    }
    for (Key { blob, .. }, status) in keys.iter().zip(set_all(&mut file, &keys)) {
        if status == "exists" {
            predicted.push(already_present(blob, user));
            done.push(already_present(blob, user));
        } else {
            let (verb, change) = if status == "add" {
                ("added", "New")
            } else {
                ("updated", "Updated")
            };
            predicted.push(format!("Key {blob} for user {user} is set to be {verb}"));
            changes.insert(blob, change);
        }
    }
    let done = Outcome::ok(done.join("\n"))
        .with_extra("name", "")
        .with_changes(changes);
    Ok(match done.changes.is_empty() {
        true => Plan::Settled(done),
        false => Plan::predict(
            Outcome::pending(predicted.join("\n")).with_extra("name", ""),
            move |live| save(live, file, &keys).map(|()| done),
        ),
    })
}
