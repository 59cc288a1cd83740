//! Proves to a server who we are: keys, certificates, the agent, passwords and
//! keyboard-interactive.

mod keys;

use std::path::PathBuf;

use anyhow::{Result, bail};
use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Reply};
use russh::{MethodKind, MethodSet};

use super::config::{Settings, USE_OPENSSH};
use super::handler::Handler;
use super::{Client, Destination, Echo};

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
    /// sshd counts each against `MaxAuthTries`.
    keys_refused: Vec<keys::Offer>,
    keys_accepted: Vec<keys::Offer>,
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
            keys_refused: Vec::new(),
            keys_accepted: Vec::new(),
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
        self.try_locked_keys().await?;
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

    fn record(&mut self, result: AuthResult, what: Option<String>) {
        match result {
            AuthResult::Success => self.is_done = true,
            AuthResult::Failure {
                remaining_methods,
                partial_success,
            } => {
                self.offered = Some(remaining_methods);
                if partial_success {
                    self.passed += 1;
                    // The server may take now what it would not take first.
                    self.keys_refused.clear();
                }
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
