//! OpenSSH's `authorized_keys` and `known_hosts` files.

use base64::Engine;

use crate::data::hash::Algorithm;
use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, unlines, words};
use crate::sys::accounts::User;
use crate::sys::paths;

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// With commas between them, as in the file.
    pub options: String,
    pub enc: String,
    pub blob: String,
    pub comment: String,
}

fn is_key_type(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"]
        .iter()
        .any(|start| word.starts_with(start))
}

/// The digest of a key as pairs of hex digits; `None` if it is not base 64.
pub fn fingerprint(blob: &str, hash: Option<&str>) -> Result<Option<String>> {
    let name = hash.unwrap_or("sha256").to_lowercase();
    let algorithm = Algorithm::named(&name)
        .with_context(|| format!("The fingerprint_hash_type {name} is not supported."))?;
    let Ok(bytes) = base64::prelude::BASE64_STANDARD.decode(blob) else {
        return Ok(None);
    };
    Ok(Some(
        algorithm
            .of_bytes(&bytes)
            .as_bytes()
            .chunks(2)
            .map(String::from_utf8_lossy)
            .collect::<Vec<_>>()
            .join(":"),
    ))
}

impl Key {
    /// Reads `[OPTIONS] TYPE KEY [COMMENT]`. Options may hold spaces between quotes.
    pub fn parse(line: &str) -> Option<Key> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let (mut quoted, mut escaped) = (false, false);
        let first_word_ends = line.find(|letter: char| {
            quoted ^= letter == '"' && !escaped;
            escaped = letter == '\\';
            letter.is_whitespace() && !quoted
        });
        let (options, rest) = line.split_at(if is_key_type(line) {
            0
        } else {
            first_word_ends?
        });
        let [enc, blob, ref comment @ ..] = words(rest)[..] else {
            return None;
        };
        is_key_type(enc).then(|| Key {
            options: options.into(),
            enc: enc.into(),
            blob: blob.into(),
            comment: comment.join(" "),
        })
    }

    /// `given` is a whole line, or a key with perhaps a comment. What it holds overrides the other
    /// arguments.
    pub fn from_parts(given: &str, enc: &str, comment: &str, options: &[String]) -> Result<Key> {
        let enc = match enc {
            "r" | "rsa" => "ssh-rsa",
            "d" | "dsa" | "dss" => "ssh-dss",
            "e" | "ecdsa" => "ecdsa-sha2-nistp256",
            "ed25519" => "ssh-ed25519",
            other => other,
        };
        ensure!(is_key_type(enc), "Incorrect encryption key type '{enc}'.");
        one_word("`enc`", enc, &[])?;
        one_line("a key", given.trim())?;
        let mut key = Key::parse(given)
            .or_else(|| Key::parse(&format!("{enc} {given}")))
            .context("the key is empty")?;
        if key.options.is_empty() {
            key.set_options(options)?;
        }
        if key.comment.is_empty() {
            key.comment = words(comment).join(" ");
        }
        Ok(key)
    }

    /// A space outside quotes would end the options, and make a key of what follows it.
    fn set_options(&mut self, options: &[String]) -> Result<()> {
        self.options = one_line("a key's options", &options.join(","))?.to_owned();
        let reads_back = Key::parse(&self.line()).is_some_and(|read| read == *self);
        ensure!(
            reads_back,
            "a key's options can hold spaces only between quotes; list each option by itself"
        );
        Ok(())
    }

    pub fn is_valid(&self) -> bool {
        matches!(fingerprint(&self.blob, None), Ok(Some(_)))
    }

    fn line(&self) -> String {
        format!(
            "{} {} {} {}",
            self.options, self.enc, self.blob, self.comment
        )
        .trim_start()
        .to_owned()
    }
}

/// A file of keys, and whom it belongs to.
pub struct KeyFile {
    pub path: PathBuf,
    owner: Option<User>,
    lines: Vec<String>,
}

impl Host {
    /// `None` if there is no such user. `config` may hold `%u` and `%h`, and is below the home
    /// folder unless absolute.
    pub fn key_file(&self, user: Option<&str>, config: &str) -> Result<Option<KeyFile>> {
        let (path, owner) = match user.map(|name| self.find_user(name)).transpose()? {
            Some(None) => return Ok(None),
            Some(Some(user)) => {
                let parts: Vec<_> = config
                    .split("%%")
                    .map(|it| it.replace("%u", &user.name).replace("%h", &user.home))
                    .collect();
                (Path::new(&user.home).join(parts.join("%")), Some(user))
            }
            None if config.starts_with('/') => (config.into(), None),
            None => bail!(r#"If not specifying a "user", specify an absolute "config"."#),
        };
        if let Some(user) = owner.as_ref().filter(|user| user.uid != 0) {
            self.refuse_planted_link(&path, user)?;
        }
        Ok(Some(KeyFile {
            lines: self.lines_of(&path)?,
            path,
            owner,
        }))
    }

    /// A user could otherwise point `~/.ssh` at root's, and have root write their key there.
    fn refuse_planted_link(&self, path: &Path, user: &User) -> Result<()> {
        let owner = |found: Result<Option<Metadata>>| found.ok().flatten().map(|found| found.uid());
        let planted = path
            .ancestors()
            .any(|part| self.is_link(part) && owner(self.link_metadata(part)) == Some(user.uid));
        let reached = self
            .real_path(path)
            .ancestors()
            .find_map(|part| owner(self.metadata(part)));
        ensure!(
            !planted || reached == Some(user.uid),
            "{} leads through a link of {}'s to another's file",
            path.display(),
            user.name
        );
        Ok(())
    }

    pub fn keys_in_source(&self, source: &str, options: &[String]) -> Result<Vec<Key>> {
        let mut keys: Vec<_> = self
            .source_text(source)?
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(Key::parse)
            .filter(Key::is_valid)
            .collect();
        ensure!(
            !keys.is_empty(),
            "No keys detected in {source}. Is file properly formatted?"
        );
        keys.iter_mut()
            .filter(|_| !options.is_empty())
            .try_for_each(|key| key.set_options(options))?;
        Ok(keys)
    }

    /// What a server offers, as lines for `known_hosts`.
    pub fn scan_keys(
        &self,
        name: &str,
        enc: Option<&str>,
        port: Option<u16>,
        hashed: bool,
        timeout: u32,
    ) -> Result<String> {
        let scan = Command::new("ssh-keyscan")
            .option("-p", port)
            .option("-t", enc)
            .option("-T", Some(timeout));
        self.look_up(
            scan.arg_if(hashed, "-H")
                .arg(one_word("a host's name", plain_name(name)?, &[])?)
                .only_reads(),
            &[1],
        )
    }
}

impl KeyFile {
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.lines.iter().filter_map(|line| Key::parse(line))
    }

    /// `add`, `update` or `exists`.
    pub fn check(&self, key: &Key) -> &'static str {
        // sshd tries each line of a key, so one without the options would undo those of another.
        let lines: Vec<_> = self.keys().filter(|own| own.blob == key.blob).collect();
        match lines.iter().all(|own| own == key) {
            _ if lines.is_empty() => "add",
            true => "exists",
            false => "update",
        }
    }

    /// Returns what `check` said before.
    pub fn set(&mut self, key: &Key) -> &'static str {
        let status = self.check(key);
        let same = |line: &&mut String| Key::parse(line).is_some_and(|own| own.blob == key.blob);
        match status {
            "add" => self.lines.push(key.line()),
            "update" => self
                .lines
                .iter_mut()
                .filter(same)
                .for_each(|line| *line = key.line()),
            _ => {}
        }
        status
    }

    pub fn remove(&mut self, blob: &str) -> bool {
        let before = self.lines.len();
        self.lines
            .retain(|line| Key::parse(line).is_none_or(|key| key.blob != blob));
        self.lines.len() < before
    }

    pub fn save(&self, live: &Live) -> Result<()> {
        if live.exists(&self.path) {
            return live.write_lines(&self.path, &self.lines);
        }
        let homeless = self
            .owner
            .as_ref()
            .is_some_and(|user| self.path.starts_with(&user.home) && !live.is_folder(&user.home));
        ensure!(
            !homeless,
            "Failed to add the ssh key. Is the home directory available, and/or does the key \
             file exist?"
        );
        let (uid, gid) = self.owner.as_ref().map(|user| (user.uid, user.gid)).unzip();
        let (folder, file) = if self.owner.is_some() {
            (0o700, 0o600)
        } else {
            (0o755, 0o644)
        };
        live.create_parents(
            self.path.parent().unwrap_or(&self.path),
            Attributes::default(),
        )?;
        live.create_parents(
            &self.path,
            Attributes {
                uid,
                gid,
                mode: Some(folder),
            },
        )?;
        live.write_file_as(
            &self.path,
            unlines(&self.lines),
            Attributes {
                uid,
                gid,
                mode: Some(file),
            },
        )?;
        if live.has_program("restorecon") {
            live.run(&Command::new("restorecon").args(self.path.ancestors().take(2)))?;
        }
        Ok(())
    }

    /// The lines of a `known_hosts` file about a host. `ssh-keygen` knows the patterns and the
    /// hashed names.
    pub fn lines_for(&self, host: &Host, name: &str, port: Option<u16>) -> Result<String> {
        if self.lines.is_empty() {
            return Ok(String::new());
        }
        host.look_up(
            Query::new("ssh-keygen")
                .args(["-F", &with_port(name, port), "-f"])
                .arg(&self.path),
            &[1],
        )
    }

    /// Swaps those of the `old` lines that have this type of key, or any type, for the `new` ones.
    pub fn replace_host(&mut self, old: &str, enc: Option<&str>, new: &str) {
        let of_type = |line: &&str| {
            !line.starts_with(['#', '@']) && enc.is_none_or(|enc| words(line).get(1) == Some(&enc))
        };
        let stale: Vec<_> = old.lines().filter(of_type).map(words).collect();
        self.lines.retain(|line| !stale.contains(&words(line)));
        self.lines.extend(
            new.lines()
                .filter(|line| !line.starts_with('#'))
                .map(String::from),
        );
    }

    /// Runs `ssh-keygen` on a copy, since it would give the file to root.
    pub fn rewrite(&self, live: &Live, options: &[&str]) -> Result<String> {
        let name = self.path.display().to_string();
        let before = live
            .read(&self.path)?
            .with_context(|| format!("Known hosts file {name} does not exist"))?;
        let scratch = Scratch::new()?;
        let copy = scratch.add("known_hosts", &before)?;
        let keygen = Command::new("ssh-keygen").args(options).arg("-f");
        let said = live.must(keygen.arg(&copy).merge_stderr())?;
        let after = live.read(&copy)?.context("ssh-keygen left no file")?;
        if after != before {
            let backup = paths::with_suffix(&self.path, ".old");
            ensure!(
                live.entry(&backup)? != Entry::Folder,
                "{name}.old is a folder"
            );
            live.swap_in(&backup, &|draft| {
                live.duplicate(&self.path, draft, Attributes::default())
            })?;
            live.write_file(&self.path, after)?;
        }
        Ok(said.replace(&copy.display().to_string(), &name))
    }
}

pub fn with_port(name: &str, port: Option<u16>) -> String {
    port.filter(|port| *port != 22)
        .map_or(name.to_owned(), |port| format!("[{name}]:{port}"))
}

/// Lines of `known_hosts` as Salt describes them.
pub fn host_entries(lines: &str, hash: Option<&str>) -> Result<Vec<Map>> {
    let mut entries = Vec::new();
    for line in lines.lines().filter(|line| !line.starts_with(['#', '@'])) {
        if let [name, enc, key, ..] = words(line)[..]
            && let Some(fingerprint) = fingerprint(key, hash)?
        {
            entries.push(
                map! {"hostname" => name, "key" => key, "enc" => enc, "fingerprint" => fingerprint},
            );
        }
    }
    Ok(entries)
}

pub fn or_none(entries: Vec<Map>) -> Value {
    if entries.is_empty() {
        Value::Null
    } else {
        entries.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_hold_spaces_quotes_and_key_types() {
        let line = r#"command="echo \" ssh-rsa x",no-pty ssh-ed25519 AAAA two words"#;
        let key = Key::parse(line).unwrap();
        assert_eq!(
            (&*key.blob, &*key.comment, &*key.line()),
            ("AAAA", "two words", line)
        );
    }

    #[test]
    fn removing_a_key_keeps_lines_that_are_not_understood() {
        let lines = ["ssh-rsa AAAA", "", "1024 35 123 old", "# ssh-rsa AAAA"]
            .map(String::from)
            .to_vec();
        let mut file = KeyFile {
            path: PathBuf::new(),
            owner: None,
            lines: lines.clone(),
        };
        assert!(file.remove("AAAA"));
        assert_eq!(file.lines, lines[1..]);
    }
}
