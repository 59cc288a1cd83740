//! The `%` tokens, `${VARIABLES}` and `~` of ssh_config(5).

use std::path::PathBuf;

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};

use super::Settings;

/// The tokens that are the same for every host.
const LOCAL_TOKENS: &str = "%dilLu";

impl Settings {
    /// Fills in the `%` tokens.
    pub fn expand(&self, text: &str) -> String {
        self.expand_with(text, &[])
    }

    /// Fills in the variables too. `more` are the tokens that only one keyword has.
    pub fn expand_fully(&self, text: &str, more: &[(char, &str)]) -> Result<String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) = after
                .split_once('}')
                .with_context(|| format!("{text:?} has a ${{ that is not closed"))?;
            let value = std::env::var(name).with_context(|| format!("${{{name}}} in {text:?}"))?;
            expanded += &(self.expand_with(before, more) + &value);
            rest = after;
        }
        Ok(expanded + &self.expand_with(rest, more))
    }

    /// Nothing for a path that names a variable which is not set.
    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        self.path_with(name, &[])
    }

    /// In `Match exec` and `Include`, `%k` falls back on the host's address and not on its alias.
    pub(super) fn tokens_while_reading(&self) -> [(char, &str); 1] {
        [('k', self.text("hostkeyalias").unwrap_or(&self.hostname))]
    }

    pub(super) fn path_with(&self, name: &str, more: &[(char, &str)]) -> Option<PathBuf> {
        let expanded = self.expand_fully(name, more);
        let expanded = expanded.inspect_err(|error| log::warn!("ssh_config: {error:#}"));
        Some(expand_home(&expanded.ok()?))
    }

    pub(super) fn expand_with(&self, text: &str, more: &[(char, &str)]) -> String {
        let mut expanded = String::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                expanded.push(c);
                continue;
            }
            let token = chars.next().unwrap_or('%');
            expanded += &match more.iter().find(|(own, _)| *own == token) {
                Some((_, value)) => (*value).to_owned(),
                None => self.token(token),
            };
        }
        expanded
    }

    fn token(&self, token: char) -> String {
        let local_host = || {
            let name = nix::unistd::gethostname().unwrap_or_default();
            name.to_string_lossy().into_owned()
        };
        match token {
            '%' => "%".to_owned(),
            'h' => self.hostname.clone(),
            'n' => self.alias.clone(),
            'k' => self.text("hostkeyalias").unwrap_or(&self.alias).to_owned(),
            'p' => self.port.to_string(),
            'r' => self.user.clone(),
            'j' => self.text("proxyjump").unwrap_or_default().to_owned(),
            'u' => local_user(),
            'i' => nix::unistd::getuid().to_string(),
            'd' => expand_home("~").display().to_string(),
            'l' => local_host(),
            'L' => local_host().split('.').next().unwrap_or_default().into(),
            'C' => hex::encode(Sha1::digest(self.expand("%l%h%p%r%j"))),
            other => format!("%{other}"),
        }
    }
}

pub fn depends_on_host(text: &str) -> bool {
    let text = text.replace("%%", "");
    let mut after_signs = text.split('%').skip(1);
    after_signs.any(|after| after.starts_with(|token| !LOCAL_TOKENS.contains(token)))
}

pub fn local_user() -> String {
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
