//! Proves to a server who we are: keys, certificates, the agent, passwords and
//! keyboard-interactive.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Reply};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{
    Certificate, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, load_openssh_certificate,
};
use russh::{MethodKind, MethodSet};
use tokio::net::UnixStream;

use super::config::{Settings, USE_OPENSSH};
use super::handler::Handler;
use super::keys::{Loaded, public_half};
use super::{Client, Destination, Echo};
use crate::sys::unix::paths::with_suffix;

/// sshd hangs up after six failures, so keys must leave room for a password.
const KEYS_BEFORE_A_PASSWORD: usize = 4;
/// A server could otherwise keep asking for ever.
const INTERACTIVE_ROUNDS: usize = 8;

pub struct Login<'a> {
    client: &'a Client,
    settings: &'a Settings,
    destination: &'a Destination,
    handle: &'a mut Handle<Handler>,
    may_send_secrets: bool,
    /// What the server last said that it takes.
    offered: Option<MethodSet>,
    is_done: bool,
    /// How many methods have passed, on a server that wants several.
    passed: usize,
    keys_tried: usize,
    has_sent_password: bool,
    locked: Vec<PathBuf>,
    /// What was tried or could not be, for the error.
    notes: Vec<String>,
}

impl<'a> Login<'a> {
    pub fn new(
        client: &'a Client,
        settings: &'a Settings,
        destination: &'a Destination,
        handle: &'a mut Handle<Handler>,
        may_send_secrets: bool,
    ) -> Self {
        Self {
            client,
            settings,
            destination,
            handle,
            may_send_secrets,
            offered: None,
            is_done: false,
            passed: 0,
            keys_tried: 0,
            has_sent_password: false,
            locked: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub async fn run(mut self) -> Result<()> {
        loop {
            let passed = self.passed;
            self.try_each_method().await?;
            if self.is_done {
                return Ok(());
            }
            if self.passed == passed || self.passed > 3 {
                break;
            }
        }
        let offered: Vec<&str> = self
            .offered
            .iter()
            .flat_map(|set| set.iter())
            .map(<&str>::from)
            .collect();
        let mut advice = "Check `user`, `priv` and `passwd` in the roster".to_owned();
        if offered
            .iter()
            .any(|method| method.starts_with("gssapi") || *method == "hostbased")
        {
            advice += &format!("; for Kerberos or host-based logins, {USE_OPENSSH}");
        }
        self.notes.dedup();
        let tried = if self.notes.is_empty() {
            "no key or password to try".to_owned()
        } else {
            self.notes.join("; ")
        };
        let Settings { user, hostname, .. } = self.settings;
        bail!(
            "Permission denied for {user}@{hostname} ({}): {tried}. {advice}",
            offered.join(",")
        )
    }

    async fn try_each_method(&mut self) -> Result<()> {
        if self.wants(MethodKind::PublicKey) {
            self.try_keys().await?;
        }
        if !self.is_done && self.offered.is_none() {
            let result = self.handle.authenticate_none(&self.settings.user).await?;
            self.record(result, None);
        }
        let password = self
            .destination
            .password
            .as_deref()
            .filter(|_| self.may_send_secrets);
        if let Some(password) =
            password.filter(|_| self.wants(MethodKind::Password) && !self.has_sent_password)
        {
            self.has_sent_password = true;
            let result = self
                .handle
                .authenticate_password(&self.settings.user, password)
                .await?;
            self.record(result, Some("the password".into()));
        }
        for path in std::mem::take(&mut self.locked) {
            if self.wants(MethodKind::PublicKey) {
                let loaded = if self.may_ask() {
                    self.client.keys.unlock(self.client, &path).await
                } else {
                    Loaded::NeedsPassphrase
                };
                match loaded {
                    Loaded::Key(key) => self.try_key(&path, key).await?,
                    Loaded::Unusable(why) => self.notes.push(format!("{}: {why}", path.display())),
                    Loaded::NeedsPassphrase => self
                        .notes
                        .push(format!("{} needs `priv_passwd`", path.display())),
                }
            }
        }
        // A password that was refused is not sent a second way: repeating it locks accounts.
        let password = password.filter(|_| !self.has_sent_password);
        let has_answers =
            password.is_some() || self.may_ask() && (self.passed > 0 || !self.has_sent_password);
        if self.wants(MethodKind::KeyboardInteractive) && self.may_send_secrets && has_answers {
            self.answer_questions(password).await?;
        }
        Ok(())
    }

    fn may_ask(&self) -> bool {
        self.client.ask.is_some() && !self.settings.is_on("batchmode", false)
    }

    fn wants(&self, method: MethodKind) -> bool {
        let keyword = match method {
            MethodKind::PublicKey => "pubkeyauthentication",
            MethodKind::Password => "passwordauthentication",
            _ => "kbdinteractiveauthentication",
        };
        let preferred = self.settings.text("preferredauthentications");
        !self.is_done
            && !self.handle.is_closed()
            && self.settings.is_on(keyword, true)
            && preferred
                .is_none_or(|list| list.split(',').any(|name| name == <&str>::from(&method)))
            && self
                .offered
                .as_ref()
                .is_none_or(|offered| offered.contains(&method))
    }

    fn wants_another_key(&self) -> bool {
        let saves_a_try = self.destination.password.is_some() && self.wants(MethodKind::Password);
        self.wants(MethodKind::PublicKey)
            && !(saves_a_try && self.keys_tried >= KEYS_BEFORE_A_PASSWORD)
    }

    fn record(&mut self, result: AuthResult, what: Option<String>) {
        match result {
            AuthResult::Success => self.is_done = true,
            AuthResult::Failure {
                remaining_methods,
                partial_success,
            } => {
                self.offered = Some(remaining_methods);
                self.passed += usize::from(partial_success);
                let outcome = if partial_success {
                    "was not enough"
                } else {
                    "was refused"
                };
                self.notes
                    .extend(what.map(|what| format!("{what} {outcome}")));
            }
        }
    }

    async fn try_keys(&mut self) -> Result<()> {
        let is_named = self.settings.line("identityfile").is_some();
        let files: Vec<_> = self
            .destination
            .spare_key
            .iter()
            .cloned()
            .chain(self.settings.identity_files())
            .collect();
        let mut left_to_the_agent = Vec::new();
        for path in &files {
            if !self.wants_another_key() {
                return Ok(());
            }
            if !path.exists() && (!is_named || Some(path) == self.destination.spare_key.as_ref()) {
                continue;
            }
            match self
                .client
                .keys
                .load(path, self.destination.passphrase.as_deref())
                .await
            {
                // The private half of a security key's file is only a handle, which the agent can
                // use.
                Loaded::Key(key) if !key.algorithm().as_str().starts_with("sk-") => {
                    self.try_key(path, key).await?
                }
                unusable => {
                    left_to_the_agent.extend(public_half(path));
                    match unusable {
                        Loaded::Unusable(why) => {
                            self.notes.push(format!("{}: {why}", path.display()))
                        }
                        Loaded::NeedsPassphrase => self.locked.push(path.clone()),
                        Loaded::Key(_) => self
                            .notes
                            .push(format!("{} must be added to the agent", path.display())),
                    }
                }
            }
        }
        if let Some(socket) = self
            .settings
            .agent_socket()
            .filter(|_| self.wants_another_key())
        {
            match AgentClient::connect_uds(&socket).await {
                Ok(agent) => self.try_agent(agent, &left_to_the_agent).await?,
                Err(error) => self
                    .notes
                    .push(format!("no agent at {}: {error}", socket.display())),
            }
        }
        Ok(())
    }

    /// The key is used without asking first whether the server takes it, which saves a round trip.
    async fn try_key(&mut self, path: &Path, key: Arc<PrivateKey>) -> Result<()> {
        let user = &self.settings.user;
        let signer =
            PrivateKeyWithHashAlg::new(key.clone(), self.hash_for(key.public_key()).await?);
        for certificate in self.certificates(key.public_key(), Some(path)) {
            let result = self
                .handle
                .authenticate_openssh_cert(user, signer.clone(), certificate)
                .await?;
            self.record(
                result,
                Some(format!("the certificate of {}", path.display())),
            );
            if !self.wants(MethodKind::PublicKey) {
                return Ok(());
            }
        }
        // Older sshds announce SHA-512 even when they are set to take only SHA-256.
        let weaker = signer.hash_alg() == Some(HashAlg::Sha512)
            && self.settings.line("identityfile").is_some();
        let weaker = weaker.then(|| PrivateKeyWithHashAlg::new(key, Some(HashAlg::Sha256)));
        let passed = self.passed;
        for signer in [signer].into_iter().chain(weaker) {
            if self.wants_another_key() && self.passed == passed {
                self.keys_tried += 1;
                let result = self
                    .handle
                    .authenticate_publickey_direct(user, signer)
                    .await?;
                self.record(result, Some(path.display().to_string()));
            }
        }
        Ok(())
    }

    fn certificates(&self, key: &PublicKey, beside: Option<&Path>) -> Vec<Certificate> {
        let paths = self.settings.paths("certificatefile", &[]).into_iter();
        let paths = paths.chain(beside.map(|path| with_suffix(path, "-cert.pub")));
        let found = paths.filter_map(|path| load_openssh_certificate(path).ok());
        found
            .filter(|certificate| certificate.public_key() == key.key_data())
            .collect()
    }

    async fn try_agent(
        &mut self,
        mut agent: AgentClient<UnixStream>,
        named: &[PublicKey],
    ) -> Result<()> {
        let mut identities = Vec::new();
        for identity in agent.request_identities().await.unwrap_or_default() {
            identities.extend(
                self.certificates(&identity.public_key(), None)
                    .into_iter()
                    .map(AgentIdentity::from),
            );
            identities.push(identity);
        }
        let is_named = |identity: &AgentIdentity| {
            named
                .iter()
                .any(|key| key.key_data() == identity.public_key().key_data())
        };
        identities.sort_by_key(|identity| !is_named(identity));
        identities
            .retain(|identity| is_named(identity) || !self.settings.is_on("identitiesonly", false));
        for identity in identities {
            if !self.wants_another_key() {
                break;
            }
            self.keys_tried += 1;
            let what = format!("the agent's key {:?}", identity.comment());
            let (user, hash) = (
                &self.settings.user,
                self.hash_for(&identity.public_key()).await?,
            );
            let result = match identity {
                AgentIdentity::PublicKey { key, .. } => {
                    self.handle
                        .authenticate_publickey_with(user, key, hash, &mut agent)
                        .await
                }
                AgentIdentity::Certificate { certificate, .. } => {
                    self.handle
                        .authenticate_certificate_with(user, certificate, hash, &mut agent)
                        .await
                }
            };
            match result {
                Ok(result) => self.record(result, Some(what)),
                Err(error) => self.notes.push(format!("{what}: {error}")),
            }
        }
        Ok(())
    }

    async fn hash_for(&mut self, key: &PublicKey) -> Result<Option<HashAlg>> {
        if !key.algorithm().is_rsa() {
            return Ok(None);
        }
        Ok(self.handle.best_supported_rsa_hash().await?.flatten())
    }

    /// The first hidden question gets the password; the others, such as a one-time code, go to the
    /// operator.
    async fn answer_questions(&mut self, mut password: Option<&str>) -> Result<()> {
        let Settings { user, hostname, .. } = self.settings;
        let mut reply = self
            .handle
            .authenticate_keyboard_interactive_start(user, None)
            .await?;
        for _ in 0..INTERACTIVE_ROUNDS {
            let result = match reply {
                Reply::Success => AuthResult::Success,
                Reply::Failure {
                    remaining_methods,
                    partial_success,
                } => AuthResult::Failure {
                    remaining_methods,
                    partial_success,
                },
                Reply::InfoRequest { prompts, .. } => {
                    let mut answers = Vec::new();
                    for prompt in prompts {
                        let mut answer = password.take_if(|_| !prompt.echo).map(str::to_owned);
                        self.has_sent_password |= answer.is_some();
                        if answer.is_none() && self.may_ask() {
                            let _terminal = self.client.terminal.lock().await;
                            let echo = if prompt.echo {
                                Echo::Shown
                            } else {
                                Echo::Hidden
                            };
                            answer = self
                                .client
                                .ask(format!("({user}@{hostname}) {}", prompt.prompt), echo)
                                .await;
                        }
                        let Some(answer) = answer else {
                            bail!(
                                "Permission denied for {user}@{hostname}: it asks {:?}, which \
                                 needs a terminal",
                                prompt.prompt
                            )
                        };
                        answers.push(answer);
                    }
                    reply = self
                        .handle
                        .authenticate_keyboard_interactive_respond(answers)
                        .await?;
                    continue;
                }
            };
            self.record(result, Some("the keyboard-interactive answer".into()));
            break;
        }
        Ok(())
    }
}
