//! OpenSSH's client configuration: options and files, resolved for one host.

mod algorithms;
mod criteria;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Destination;
pub use parse::{ConfigFiles, matches_list};
use parse::{Entry, File, Line};
pub use tokens::expand_home;
use tokens::local_user;

pub const USE_OPENSSH: &str =
    "set `ssh_transport: openssh` for this host to connect with the system's ssh";

/// These change the route or the login unless they are `no` or `none`, and only OpenSSH implements
/// them.
const OPENSSH_ONLY: [&str; 8] = [
    "bindaddress",
    "bindinterface",
    "canonicalizehostname",
    "hostbasedauthentication",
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
#[derive(PartialEq)]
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
        settings.check_names()?;
        Ok(settings)
    }

    /// They reach a shell through `%h`, `%n` and `%r`.
    fn check_names(&self) -> Result<()> {
        check_host(&self.alias)?;
        let is_syntax = |c: char| "'`\";&<>|(){}\n".contains(c);
        if self.user.starts_with('-') || self.user.contains(is_syntax) {
            bail!("{:?} is not a user name", self.user);
        }
        Ok(())
    }

    fn new(alias: String) -> Self {
        Self {
            hostname: alias.clone(),
            alias,
            port: 22,
            user: local_user(),
            lines: HashMap::new(),
        }
    }

    fn collect(files: &ConfigFiles, destination: &Destination) -> Result<Self> {
        let alias = destination
            .host
            .trim_start_matches('[')
            .trim_end_matches(']')
            .to_owned();
        let mut settings = Self::new(alias);
        for option in &destination.options {
            settings.set(&Line::from_option(option)?)?;
        }
        let entries = files.entries()?;
        if settings.apply(files, entries, false)? {
            settings.apply(files, entries, true)?;
        }
        for option in &destination.fallbacks {
            settings.set(&Line::from_option(option)?)?;
        }
        Ok(settings)
    }

    /// Returns whether a `Match final` asks for a second pass.
    fn apply(&mut self, files: &ConfigFiles, file: &File, is_final: bool) -> Result<bool> {
        let name = if is_final {
            &self.hostname
        } else {
            &self.alias
        }
        .clone();
        let (mut active, mut wants_final_pass) = (true, file.wants_final_pass);
        for entry in file.entries_for(&name) {
            match entry {
                Entry::Host(line) => {
                    active = matches_list(line.words.iter().map(String::as_str), &name);
                }
                Entry::Match(line) => active = self.matches(line, is_final)?,
                Entry::Include(file) if active => {
                    wants_final_pass |= self.apply(files, file, is_final)?;
                }
                Entry::IncludeByHost(include) if active => {
                    for file in files.included(include, self)? {
                        wants_final_pass |= self.apply(files, &file, is_final)?;
                    }
                }
                Entry::Setting(line) if active => self.set(line)?,
                _ => {}
            }
        }
        Ok(wants_final_pass)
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
            .filter_map(|name| self.path(name))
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
            _ => self.path(name),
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
}

pub fn check_host(host: &str) -> Result<()> {
    let is_safe = |c: char| c.is_alphanumeric() || "._-:%[]@/+=".contains(c);
    if host.is_empty() || host.starts_with('-') || !host.chars().all(is_safe) {
        bail!("{host:?} is not a host name or address");
    }
    Ok(())
}

fn is_off(value: &str) -> bool {
    ["no", "false", "none", "off"]
        .iter()
        .any(|off| value.eq_ignore_ascii_case(off))
}
