//! OpenSSH's client configuration: options and files, resolved for one host.

mod algorithms;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sha1::{Digest, Sha1};

use super::Destination;
pub use parse::{ConfigFiles, matches_list};
use parse::{Entry, File, Line};

pub const USE_OPENSSH: &str =
    "set `ssh_transport: openssh` for this host to connect with the system's ssh";

/// These change the route or the login unless they are `no` or `none`, and only OpenSSH implements
/// them.
const OPENSSH_ONLY: [&str; 9] = [
    "bindaddress",
    "bindinterface",
    "canonicalizehostname",
    "hostbasedauthentication",
    "knownhostscommand",
    "pkcs11provider",
    "proxyusefdpass",
    "refuseconnection",
    "revokedhostkeys",
];
const REPEATABLE: [&str; 4] = [
    "identityfile",
    "certificatefile",
    "remoteforward",
    "sendenv",
];
const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];

/// The settings for one host, by keyword in lower case.
pub struct Settings {
    alias: String,
    pub hostname: String,
    pub port: u16,
    pub user: String,
    lines: HashMap<String, Vec<Line>>,
}

impl Settings {
    /// Fails on a setting that brine's own client cannot honour.
    pub fn resolve(files: &ConfigFiles, destination: &Destination) -> Result<Self> {
        let settings = Self::collect(files, destination)?;
        for keyword in OPENSSH_ONLY {
            if let Some(line) = settings.line(keyword).filter(|line| !is_off(line.first())) {
                bail!(
                    "{}: brine's own SSH client has no {}; {USE_OPENSSH}",
                    line.origin,
                    line.written
                );
            }
        }
        if settings.user.starts_with('-')
            || settings
                .user
                .contains(|c: char| "'`\";&<>|(){}\n".contains(c))
        {
            bail!("{:?} is not a user name", settings.user);
        }
        Ok(settings)
    }

    fn collect(files: &ConfigFiles, destination: &Destination) -> Result<Self> {
        let alias = destination
            .host
            .trim_start_matches('[')
            .trim_end_matches(']')
            .to_owned();
        let mut settings = Self {
            hostname: alias.clone(),
            alias,
            port: 22,
            user: local_user(),
            lines: HashMap::new(),
        };
        for option in &destination.options {
            settings.set(&Line::from_option(option)?)?;
        }
        let entries = files.entries()?;
        settings.apply(entries, false)?;
        if entries.wants_final_pass {
            settings.apply(entries, true)?;
        }
        for option in &destination.fallbacks {
            settings.set(&Line::from_option(option)?)?;
        }
        Ok(settings)
    }

    fn apply(&mut self, file: &File, is_final: bool) -> Result<()> {
        let name = if is_final {
            &self.hostname
        } else {
            &self.alias
        }
        .clone();
        let mut active = true;
        for entry in file.entries_for(&name) {
            match entry {
                Entry::Host(line) => {
                    active = matches_list(line.words.iter().map(String::as_str), &name);
                }
                Entry::Match(line) => active = self.matches(line, is_final)?,
                Entry::Include(file) if active => self.apply(file, is_final)?,
                Entry::Setting(line) if active => self.set(line)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn matches(&self, line: &Line, is_final: bool) -> Result<bool> {
        let mut unsupported = None;
        let mut words = line.words.iter();
        while let Some(word) = words.next() {
            let criterion = word.trim_start_matches('!').to_lowercase();
            let met = match criterion.as_str() {
                "all" => true,
                "final" | "canonical" => is_final,
                _ => {
                    let patterns = words
                        .next()
                        .with_context(|| format!("{}: Match {word} needs a value", line.origin))?;
                    let subject = match criterion.as_str() {
                        "host" => self.hostname.clone(),
                        "originalhost" => self.alias.clone(),
                        "user" => self.user.clone(),
                        "localuser" => local_user(),
                        "tagged" => self.text("tag").unwrap_or_default().to_owned(),
                        _ => {
                            unsupported = Some(criterion);
                            continue;
                        }
                    };
                    matches_list(patterns.split(','), &subject)
                }
            };
            if met == word.starts_with('!') {
                return Ok(false);
            }
        }
        match unsupported {
            Some(criterion) => bail!(
                "{}: brine's own SSH client has no Match {criterion}; {USE_OPENSSH}",
                line.origin
            ),
            None => Ok(true),
        }
    }

    fn set(&mut self, line: &Line) -> Result<()> {
        let keyword = line.keyword.as_str();
        let is_taken = match keyword {
            "proxyjump" | "proxycommand" => self
                .line("proxyjump")
                .or(self.line("proxycommand"))
                .is_some(),
            _ if REPEATABLE.contains(&keyword) => {
                self.all(keyword).any(|earlier| earlier.words == line.words)
            }
            _ => self.line(keyword).is_some(),
        };
        if is_taken {
            return Ok(());
        }
        match keyword {
            "hostname" => self.hostname = self.expand(line.first()),
            "user" => self.user = line.first().to_owned(),
            "port" => {
                self.port = line
                    .first()
                    .parse()
                    .with_context(|| format!("{}: bad port", line.origin))?
            }
            _ => {}
        }
        self.lines
            .entry(line.keyword.clone())
            .or_default()
            .push(line.clone());
        Ok(())
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &Line> {
        self.lines.get(keyword).into_iter().flatten()
    }

    pub fn line(&self, keyword: &str) -> Option<&Line> {
        self.all(keyword).next()
    }

    pub fn text(&self, keyword: &str) -> Option<&str> {
        self.line(keyword).map(Line::first)
    }

    pub fn is_on(&self, keyword: &str, default: bool) -> bool {
        self.text(keyword).map_or(default, |value| !is_off(value))
    }

    /// A time such as `30` or `1m30s`; `None` when unset or zero.
    pub fn duration(&self, keyword: &str) -> Result<Option<Duration>> {
        let Some(line) = self.line(keyword).filter(|line| !is_off(line.first())) else {
            return Ok(None);
        };
        let time = match line.first().parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => {
                let time = line.first().parse::<jiff::SignedDuration>();
                time.with_context(|| {
                    format!("{}: {} needs a time in seconds", line.origin, line.written)
                })?
                .unsigned_abs()
            }
        };
        Ok(Some(time).filter(|time| !time.is_zero()))
    }

    /// The files that `keyword` names, or else `defaults`.
    pub fn paths(&self, keyword: &str, defaults: &[&str]) -> Vec<PathBuf> {
        let named: Vec<&str> = self
            .all(keyword)
            .flat_map(|line| &line.words)
            .map(String::as_str)
            .collect();
        let names = if named.is_empty() { defaults } else { &named };
        names
            .iter()
            .filter(|name| **name != "none")
            .map(|name| self.path(name))
            .collect()
    }

    pub fn identity_files(&self) -> Vec<PathBuf> {
        self.paths("identityfile", &DEFAULT_KEYS)
    }

    pub fn agent_socket(&self) -> Option<PathBuf> {
        self.socket(self.text("identityagent").unwrap_or("SSH_AUTH_SOCK"))
    }

    pub fn forwarded_agent(&self) -> Option<PathBuf> {
        match self.text("forwardagent").filter(|value| !is_off(value))? {
            "yes" | "true" => self.agent_socket(),
            socket => self.socket(socket),
        }
    }

    fn socket(&self, name: &str) -> Option<PathBuf> {
        match name {
            "none" => None,
            "SSH_AUTH_SOCK" => std::env::var_os(name).map(PathBuf::from),
            _ if name.starts_with('$') && !name.starts_with("${") => {
                std::env::var_os(&name[1..]).map(PathBuf::from)
            }
            _ => Some(self.path(name)),
        }
    }

    /// The variables that `SendEnv` and `SetEnv` pass to the host.
    pub fn environment(&self) -> Vec<(String, String)> {
        let patterns = || {
            self.all("sendenv")
                .flat_map(|line| &line.words)
                .map(String::as_str)
        };
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let set = self
            .all("setenv")
            .flat_map(|line| &line.words)
            .filter_map(|pair| pair.split_once('='));
        own.filter(|(name, _)| matches_list(patterns(), name))
            .chain(set.map(|(name, value)| (name.to_owned(), value.to_owned())))
            .collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        let mut name = self.expand(name);
        let mut from = 0;
        while let Some(start) = name[from..].find("${").map(|at| at + from)
            && let Some(end) = name[start..].find('}').map(|at| at + start)
        {
            let value = std::env::var(&name[start + 2..end]).unwrap_or_default();
            name.replace_range(start..=end, &value);
            from = start + value.len();
        }
        expand_home(&name)
    }

    /// Fills in the `%` tokens of ssh_config(5).
    pub fn expand(&self, text: &str) -> String {
        let local_host = || {
            nix::unistd::gethostname()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let mut expanded = String::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                expanded.push(c);
                continue;
            }
            expanded += &match chars.next() {
                Some('%') | None => "%".to_owned(),
                Some('h') => self.hostname.clone(),
                Some('n') => self.alias.clone(),
                Some('k') => self.text("hostkeyalias").unwrap_or(&self.alias).to_owned(),
                Some('p') => self.port.to_string(),
                Some('r') => self.user.clone(),
                Some('j') => self.text("proxyjump").unwrap_or_default().to_owned(),
                Some('u') => local_user(),
                Some('i') => nix::unistd::getuid().to_string(),
                Some('d') => expand_home("~").display().to_string(),
                Some('l') => local_host(),
                Some('L') => local_host()
                    .split('.')
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                Some('C') => hex::encode(Sha1::digest(self.expand("%l%h%p%r%j"))),
                Some(other) => format!("%{other}"),
            };
        }
        expanded
    }
}

fn is_off(value: &str) -> bool {
    ["no", "false", "none", "off"]
        .iter()
        .any(|off| value.eq_ignore_ascii_case(off))
}

fn local_user() -> String {
    static NAME: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let uid = nix::unistd::getuid();
        nix::unistd::User::from_uid(uid)
            .ok()
            .flatten()
            .map_or_else(|| uid.to_string(), |user| user.name)
    });
    NAME.clone()
}

/// `~` is `$HOME`.
pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix('~'), std::env::home_dir()) {
        (Some(""), Some(home)) => home,
        (Some(rest), Some(home)) if rest.starts_with('/') => {
            home.join(rest.trim_start_matches('/'))
        }
        _ => path.into(),
    }
}
