//! Offers keys and certificates, from files and from the agent, each at most once.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use russh::MethodKind;
use russh::client::AuthResult;
use russh::keys::agent::AgentIdentity;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{
    Certificate, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, load_openssh_certificate,
};

use super::Login;
use crate::ssh::agent::{self, Agent};
use crate::ssh::keys::{Loaded, public_half};
use crate::sys::paths::with_suffix;

/// sshd hangs up after six failures, so keys must leave room for a password.
const KEYS_BEFORE_A_PASSWORD: usize = 4;

/// What a server is asked to accept.
#[derive(Clone, PartialEq)]
pub enum Offer {
    Key(KeyData, Option<HashAlg>),
    Certificate(Box<Certificate>),
}

impl Login<'_> {
    fn wants_another_key(&self) -> bool {
        let saves_a_try = self.destination.password.is_some() && self.wants(MethodKind::Password);
        self.wants(MethodKind::PublicKey)
            && !(saves_a_try && self.keys_refused.len() >= KEYS_BEFORE_A_PASSWORD)
    }

    fn may_offer(&self, offer: &Offer) -> bool {
        self.wants_another_key()
            && !self.keys_refused.contains(offer)
            && !self.keys_accepted.contains(offer)
    }

    fn record_offer(&mut self, offer: Offer, result: AuthResult, what: String) {
        let passed = self.passed;
        self.record(result, Some(what));
        if self.passed > passed {
            self.keys_accepted.push(offer);
        } else {
            self.keys_refused.push(offer);
        }
    }

    pub(super) async fn try_keys(&mut self) -> Result<()> {
        let is_named = self.settings.line("identityfile").is_some();
        let spare = self.destination.spare_key.as_ref();
        let files = spare.cloned().into_iter();
        let (mut left_to_the_agent, mut tried) = (Vec::new(), Vec::new());
        for path in files.chain(self.settings.identity_files()) {
            if !self.wants_another_key() {
                return Ok(());
            }
            if !path.exists() && (!is_named || Some(&path) == spare) {
                continue;
            }
            let passphrase = self.destination.passphrase.as_deref();
            let shown = path.display();
            match self.client.keys.load(&path, passphrase).await {
                // The private half of a security key's file is only a handle, which the agent can
                // use.
                Loaded::Key(key) if !key.algorithm().as_str().starts_with("sk-") => {
                    self.try_key(&path, key.clone()).await?;
                    tried.push((path, key));
                    continue;
                }
                Loaded::Key(_) => self
                    .notes
                    .push(format!("{shown} must be added to the agent")),
                Loaded::Unusable(why) => self.notes.push(format!("{shown}: {why}")),
                Loaded::NeedsPassphrase => self.locked.push(path.clone()),
            }
            left_to_the_agent.extend(public_half(&path));
        }
        let socket = self.settings.agent_socket();
        if let Some(socket) = socket.filter(|_| self.wants_another_key()) {
            let host = self.handle.agent_session_binding();
            match agent::connect(&socket, host, agent::Use::Login).await {
                Ok(agent) => self.try_agent(agent, &left_to_the_agent).await?,
                Err(error) => self
                    .notes
                    .push(format!("no agent at {}: {error}", socket.display())),
            }
        }
        // Few servers need it, so every other key goes first.
        for (path, key) in tried {
            self.try_weaker_hash(&path, key).await?;
        }
        Ok(())
    }

    /// Older sshds announce SHA-512 even when they are set to take only SHA-256.
    async fn try_weaker_hash(&mut self, path: &Path, key: Arc<PrivateKey>) -> Result<()> {
        let stronger = Offer::Key(key.public_key().key_data().clone(), Some(HashAlg::Sha512));
        if self.settings.line("identityfile").is_some() && self.keys_refused.contains(&stronger) {
            self.sign(path, key, Some(HashAlg::Sha256)).await?;
        }
        Ok(())
    }

    /// Asks for the passphrases of the keys that the agent has not offered already.
    pub(super) async fn try_locked_keys(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.locked) {
            if !self.wants(MethodKind::PublicKey) {
                break;
            }
            if let Some(key) = public_half(&path) {
                let offer = Offer::Key(key.key_data().clone(), self.hash_for(&key).await?);
                if self.keys_refused.contains(&offer) {
                    continue;
                }
            }
            let loaded = if self.may_ask() {
                self.client.keys.unlock(self.client, &path).await
            } else {
                Loaded::NeedsPassphrase
            };
            let shown = path.display();
            match loaded {
                Loaded::Key(key) => {
                    self.try_key(&path, key.clone()).await?;
                    self.try_weaker_hash(&path, key).await?;
                }
                Loaded::Unusable(why) => self.notes.push(format!("{shown}: {why}")),
                Loaded::NeedsPassphrase => self.notes.push(format!("{shown} needs `priv_passwd`")),
            }
        }
        Ok(())
    }

    async fn try_key(&mut self, path: &Path, key: Arc<PrivateKey>) -> Result<()> {
        let hash = self.hash_for(key.public_key()).await?;
        for certificate in self.certificates(key.public_key(), Some(path)) {
            let offer = Offer::Certificate(certificate.clone().into());
            if self.may_offer(&offer) {
                let signer = PrivateKeyWithHashAlg::new(key.clone(), hash);
                let result = self
                    .handle
                    .authenticate_openssh_cert(&self.settings.user, signer, certificate)
                    .await?;
                let what = format!("the certificate of {}", path.display());
                self.record_offer(offer, result, what);
            }
        }
        self.sign(path, key, hash).await
    }

    /// The key is used without asking first whether the server takes it, which saves a round trip.
    async fn sign(
        &mut self,
        path: &Path,
        key: Arc<PrivateKey>,
        hash: Option<HashAlg>,
    ) -> Result<()> {
        let offer = Offer::Key(key.public_key().key_data().clone(), hash);
        if self.may_offer(&offer) {
            let signer = PrivateKeyWithHashAlg::new(key, hash);
            let result = self
                .handle
                .authenticate_publickey_direct(&self.settings.user, signer)
                .await?;
            self.record_offer(offer, result, path.display().to_string());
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

    async fn try_agent(&mut self, mut agent: Agent, named: &[PublicKey]) -> Result<()> {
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
            let what = format!("the agent's key {:?}", identity.comment());
            let hash = self.hash_for(&identity.public_key()).await?;
            let offer = match &identity {
                AgentIdentity::PublicKey { key, .. } => Offer::Key(key.key_data().clone(), hash),
                AgentIdentity::Certificate { certificate, .. } => {
                    Offer::Certificate(certificate.clone().into())
                }
            };
            if !self.may_offer(&offer) {
                continue;
            }
            let user = &self.settings.user;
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
                Ok(result) => self.record_offer(offer, result, what),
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
}
