//! The master's `vault` option, in the layout of `saltext.vault` or in that of Salt 3006.

use anyhow::{Context, Result, bail, ensure};

use super::retry::Retry;
use super::{facts, patterns};
use crate::data::{Map, Value, map};
use crate::function::FromValue;
use crate::runtime::Scope;
use crate::secrets;
use crate::sys::READER;

pub enum Login {
    Token(String),
    /// Its mount, and `role_id` with any `secret_id`.
    AppRole(String, Map),
}

pub struct Server {
    pub url: String,
    pub namespace: String,
    pub verifies: bool,
    /// As PEM.
    pub authorities: Option<String>,
    pub connect_ms: u64,
    pub read_ms: u64,
}

pub struct Config {
    pub server: Server,
    pub login: Login,
    pub token_role: Option<String>,
    pub retry: Retry,
    written: Written,
}

struct Written(Map);

impl Written {
    /// The first that is set of some spellings, with spaces between. As in Salt, the old one wins.
    fn find(&self, paths: &str) -> Option<&Value> {
        let found = paths.split(' ').map(|path| self.0.traverse(path, ":"));
        found.flatten().find(|value| !value.is_null())
    }

    fn text(&self, paths: &str) -> Result<Option<String>> {
        let name = paths.rsplit(' ').next().unwrap_or(paths);
        let text = self.find(paths).cloned().map(String::from_value);
        let text = text.transpose().with_context(|| format!("`{name}`"))?;
        ensure!(
            !text.as_ref().is_some_and(|text| text.starts_with("sdb://")),
            "`{name}` names an sdb profile that is missing, or whose driver is not env or yaml"
        );
        Ok(text)
    }

    fn milliseconds(&self, path: &str, default: f64) -> Result<u64> {
        let seconds = self.find(path).cloned().map(f64::from_value);
        let seconds = seconds.transpose().with_context(|| format!("`{path}`"))?;
        Ok((seconds.unwrap_or(default) * 1000.0) as u64)
    }

    fn server(&self) -> Result<Server> {
        let url = self.text("url server:url")?;
        let url = url.context("`server:url` is missing")?;
        let verify = self.find("verify server:verify");
        let verifies = verify.map_or(Ok(true), Value::as_flag);
        let authorities = match verify.and_then(Value::as_str) {
            _ if verifies.is_ok() => None,
            Some(pem) if pem.trim_start().starts_with("-----BEGIN") => Some(pem.to_owned()),
            Some(file) => Some(
                READER
                    .read_text(file)?
                    .with_context(|| format!("there is no {file}, which `verify` names"))?,
            ),
            None => bail!("`verify` must be True, False, a file or a certificate"),
        };
        let namespace = self.text("namespace server:namespace")?;
        Ok(Server {
            url: url.trim_end_matches('/').into(),
            namespace: namespace.unwrap_or_default(),
            verifies: verifies.unwrap_or(true),
            authorities,
            connect_ms: self.milliseconds("client:connect_timeout", 9.2)?,
            read_ms: self.milliseconds("client:read_timeout", 30.0)?,
        })
    }

    fn login(&self) -> Result<Login> {
        let (token, secret_id) = (self.text("auth:token")?, self.text("auth:secret_id")?);
        secrets::mark(&vec![token.clone(), secret_id.clone()].into());
        match self.text("auth:method")?.as_deref() {
            None | Some("token") => {
                let token = token.filter(|token| !token.is_empty());
                Ok(Login::Token(token.context("`auth:token` is missing")?))
            }
            Some("approle") => {
                let role = self.text("auth:role_id")?;
                let mut credentials =
                    map! {"role_id" => role.context("`auth:role_id` is missing")?};
                credentials.extend(secret_id.map(|secret| ("secret_id".into(), secret.into())));
                let mount = self.text("auth:approle_mount")?;
                Ok(Login::AppRole(
                    mount.unwrap_or("approle".into()),
                    credentials,
                ))
            }
            Some(other) => bail!("brine has no `auth:method` {other}; use token or approle"),
        }
    }
}

impl Config {
    pub fn read(opts: &Map) -> Result<Config> {
        let written = opts.get("vault").and_then(Value::as_map).cloned();
        let written = Written(written.context("it is missing; add the server and a login")?);
        let client = written.find("client").and_then(Value::as_map).cloned();
        Ok(Config {
            server: written.server()?,
            login: written.login()?,
            token_role: written.text("role_name issue:token:role_name")?,
            retry: Retry::read(client.unwrap_or_default())?,
            written,
        })
    }

    /// What `auth/token/create` is asked for a host.
    pub fn token_request(&self, scope: &Scope) -> Result<Map> {
        let written = &self.written;
        ensure!(
            written.text("issue:type")?.is_none_or(|it| it == "token"),
            "brine issues tokens, not AppRoles; set `vault:issue:type` to token"
        );
        let mut facts = facts(scope)?;
        let mut policies = Vec::new();
        for pattern in self.policy_patterns() {
            let names = patterns::expand(&pattern.to_string(), &facts)?;
            policies.extend(names.iter().map(|name| name.to_lowercase()));
        }
        // With none, Vault would give the token all the master's policies.
        ensure!(!policies.is_empty(), "no `vault:policies` fit the host");

        facts.extend(map! {"jid" => "<no jid set>", "user" => "<no user set>"});
        let mut meta = map! {"saltstack-minion" => scope.id()};
        let wanted = written.find("metadata:secret").and_then(Value::as_map);
        for (key, pattern) in wanted.into_iter().flatten() {
            let texts = patterns::expand(&pattern.to_string(), &facts)?;
            meta.insert(key, texts.join(","));
        }
        let params = written.find("issue:token:params").and_then(Value::as_map);
        let mut request = params.cloned().unwrap_or_default();
        let life = written.find("auth:ttl issue:token:params:explicit_max_ttl");
        // A batch token cannot count its uses, so 0 is kept.
        let uses = written.find("auth:uses issue:token:params:num_uses");
        request.extend(map! {
            "policies" => policies,
            "meta" => meta,
            "explicit_max_ttl" => life.map(Value::to_string),
            "num_uses" => i32::from(uses.is_none_or(Value::is_truthy)),
        });
        request.retain(|_, value| !value.is_null());
        Ok(request)
    }

    fn policy_patterns(&self) -> Vec<Value> {
        let policies = self.written.find("policies");
        let assigned = match policies {
            Some(Value::Map(_)) => self.written.find("policies:assign"),
            listed => listed,
        };
        let usual = || vec!["saltstack/minions".into(), "saltstack/{minion}".into()];
        assigned.map_or_else(usual, |patterns| patterns.items().to_vec())
    }
}
