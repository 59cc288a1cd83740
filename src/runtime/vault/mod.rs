//! Reading HashiCorp Vault's KV engines, on the controller only.
//!
//! As under Salt, the master's login only issues tokens. What is read for a host is read with a
//! token that has that host's policies, and is good for that one read.

mod config;
pub mod patterns;
mod retry;

use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::config::{Config, Login};
use super::{INERT, Scope};
use crate::data::{Map, Value, json, locked, map};
use crate::fetch::http::{self, Request, Response};
use crate::secrets;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');
const OK: u16 = 200;
const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;

/// What the master's AppRole login gave. A process runs one job.
static APPROLE_TOKEN: Mutex<Option<String>> = Mutex::new(None);

/// An answer of the server's that is about the secret, and not about the login or the server.
#[derive(Debug)]
pub enum Withheld {
    Missing(String),
    /// With the host's policies.
    Denied(String, String),
}

impl std::fmt::Display for Withheld {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Withheld::Missing(path) => write!(out, "Vault has no {path}"),
            Withheld::Denied(path, policies) => write!(
                out,
                "Vault denies {path} to the host's policies ({policies}); see `vault:policies`"
            ),
        }
    }
}

impl std::error::Error for Withheld {}

pub struct Vault {
    config: Config,
    /// What to ask for in a host's token. `None`: the master reads for itself.
    issue: Option<Map>,
}

struct Reply {
    status: u16,
    body: Value,
}

impl Reply {
    fn success(self) -> Result<Value> {
        let said = self.body.get("errors").map_or(&[][..], Value::items);
        let said = Vec::from_iter(said.iter().map(Value::to_string)).join(" ");
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        ensure!(self.status == OK, "Vault answers {} {said}", self.status);
        Ok(self.body)
    }

    fn token(self) -> Result<String> {
        let body = self.success()?;
        let token = body.get("auth").and_then(|auth| auth.get("client_token"));
        let token = token.context("Vault's answer has no token")?;
        secrets::mark(token);
        Ok(token.to_string())
    }
}

impl Vault {
    pub fn of_master(opts: &Map) -> Result<Vault> {
        ensure!(!opts.is_set(INERT), "this needs Vault");
        Ok(Vault {
            config: Config::read(opts).context("`vault` in the master config")?,
            issue: None,
        })
    }

    /// For the host that is being rendered for, if there is one.
    pub fn of_scope(scope: &Scope) -> Result<Vault> {
        ensure!(!scope.opts().is_set(INERT), "this needs Vault");
        let master = scope
            .masters_opts()
            .context("only the controller reads Vault")?;
        let mut vault = Vault::of_master(master)?;
        if scope.is_for_another_machine() {
            vault.issue = Some(vault.config.token_request(scope)?);
        }
        Ok(vault)
    }

    /// A secret's keys and values, which are marked. `metadata` and `version` are KV 2's.
    pub fn read(&self, path: &str, metadata: bool, version: Option<u64>) -> Result<Value> {
        let query = version.map_or(String::new(), |version| format!("?version={version}"));
        let (mut data, is_versioned) = self.get(path, "data", &query)?;
        ensure!(
            is_versioned || version.unwrap_or(0) == 0,
            "Cannot request secret versions on KV v1"
        );
        let secret = match is_versioned {
            true => data.get("data").context("Vault's answer has no data")?,
            false => &data,
        };
        secrets::mark(secret);
        if !metadata {
            data = secret.clone();
        }
        Ok(data)
    }

    pub fn list(&self, path: &str) -> Result<Value> {
        let (data, _) = self.get(path, "metadata", "?list=true")?;
        let keys = data.get("keys").cloned();
        keys.context("Vault's answer has no keys")
    }

    /// The answer's `data`, and whether the engine is KV 2, where it comes from below `section`.
    fn get(&self, path: &str, section: &str, query: &str) -> Result<(Value, bool)> {
        let path = path.trim_matches('/');
        ensure!(
            !path.split('/').any(|step| matches!(step, "" | "." | "..")),
            "a path in Vault cannot have an empty step, `.` or `..`"
        );
        let attempt = |token: &str| {
            let mount = self.versioned_mount(path, token)?;
            let place = mount.as_ref().map(|it| in_section(path, it, section));
            let reply = self.ask(place.as_deref().unwrap_or(path), query, token, None)?;
            Ok((reply, mount.is_some()))
        };
        let (reply, is_versioned) = match &self.issue {
            Some(request) => attempt(&self.issue_token(request)?)?,
            None => self.as_master(attempt)?,
        };
        match (reply.status, &self.issue) {
            (NOT_FOUND, _) => bail!(Withheld::Missing(path.into())),
            (FORBIDDEN, Some(request)) => {
                let policies = request.get("policies").map_or(&[][..], Value::items);
                let policies = Vec::from_iter(policies.iter().map(Value::to_string));
                bail!(Withheld::Denied(path.into(), policies.join(", ")))
            }
            _ => {}
        }
        let body = reply
            .success()
            .with_context(|| format!("cannot read {path}"))?;
        let data = body.get("data").context("Vault's answer has no data")?;
        Ok((data.clone(), is_versioned))
    }

    /// Where the path's engine is mounted, if it is KV 2. Asking uses up nothing of a token.
    fn versioned_mount(&self, path: &str, token: &str) -> Result<Option<String>> {
        let reply = self.ask(&format!("sys/internal/ui/mounts/{path}"), "", token, None)?;
        if matches!(reply.status, FORBIDDEN | NOT_FOUND) {
            return Ok(None);
        }
        let body = reply.success()?;
        let mount = body.get("data").and_then(Value::as_map);
        let mount = mount.context("the server does not answer as Vault does")?;
        let is_versioned = mount.traverse("options:version", ":") == Some(&"2".into());
        let place = mount.get_str("path").filter(|_| is_versioned);
        Ok(place.map(|place| place.trim_matches('/').into()))
    }

    fn issue_token(&self, request: &Map) -> Result<String> {
        let role = self.config.token_role.iter().map(|role| format!("/{role}"));
        let path = format!("auth/token/create{}", String::from_iter(role));
        let create = |token: &str| Ok((self.ask(&path, "", token, Some(request))?, ()));
        self.as_master(create)?.0.token().with_context(|| {
            format!("cannot issue the host's token: the master's login needs to update {path}")
        })
    }

    /// An AppRole's token may run out during a job, so one that is refused is replaced once.
    fn as_master<T>(&self, attempt: impl Fn(&str) -> Result<(Reply, T)>) -> Result<(Reply, T)> {
        let (mount, credentials) = match &self.config.login {
            Login::Token(token) => return attempt(token),
            Login::AppRole(mount, credentials) => (mount, credentials),
        };
        let token_but = |refused: Option<&String>| -> Result<String> {
            let mut known = locked(&APPROLE_TOKEN);
            if let Some(token) = known.as_ref().filter(|token| Some(*token) != refused) {
                return Ok(token.clone());
            }
            let reply = self.ask(&format!("auth/{mount}/login"), "", "", Some(credentials))?;
            let token = reply.token().context("cannot log in with the AppRole")?;
            Ok(known.insert(token).clone())
        };
        let token = token_but(None)?;
        match attempt(&token)? {
            (reply, _) if reply.status == FORBIDDEN => attempt(&token_but(Some(&token))?),
            answered => Ok(answered),
        }
    }

    fn ask(&self, path: &str, query: &str, token: &str, body: Option<&Map>) -> Result<Reply> {
        let (mut response, mut retries) = (self.ask_once(path, query, token, body)?, 0);
        let pause = |response: &Response, retries| {
            let wanted = response
                .header("retry-after")
                .and_then(|it| it.parse().ok());
            (self.config.retry).pause(retries, body.is_some(), response.status, wanted)
        };
        while let Some(pause) = pause(&response, retries) {
            std::thread::sleep(pause);
            match self.ask_once(path, query, token, body)? {
                // The failure used up the host's token. That must not pass for a denial.
                again if again.status == FORBIDDEN => break,
                again => (response, retries) = (again, retries + 1),
            }
        }
        // The 404 of another server, such as a proxy, must not pass for a secret that is missing.
        let body = json::load(&String::from_utf8_lossy(&response.body)).ok();
        let body = body.filter(|body| body.get("errors").or(body.get("data")).is_some());
        let (status, shown) = (
            response.status,
            super::http::redact(&self.config.server.url),
        );
        let body = body.with_context(|| format!("{shown} answers {status}, but not as Vault"))?;
        Ok(Reply { status, body })
    }

    fn ask_once(
        &self,
        path: &str,
        query: &str,
        token: &str,
        body: Option<&Map>,
    ) -> Result<Response> {
        let server = &self.config.server;
        let path = utf8_percent_encode(path, ESCAPED);
        let headers = [
            ("X-Vault-Request", "true"),
            ("X-Vault-Token", token),
            ("X-Vault-Namespace", &server.namespace),
        ];
        let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());
        let method = if body.is_some() { "POST" } else { "GET" };
        let response = http::request(Request {
            headers: Vec::from_iter(headers.map(|(name, value)| (name.into(), value.into()))),
            body: body.map(|body| json::dump(&body.clone().into(), json::ONE_LINE).into()),
            verify_ssl: server.verifies,
            ca_bundle: server.authorities.clone(),
            connect_ms: server.connect_ms,
            total_ms: Some(server.connect_ms.saturating_add(server.read_ms)),
            ..Request::new(method, &format!("{}/v1/{path}{query}", server.url))
        });
        let shown = super::http::redact(&server.url);
        response.with_context(|| format!("cannot reach Vault at {shown}"))
    }
}

/// As in Salt, a path may have `data` or `metadata` in it already.
fn in_section(path: &str, mount: &str, section: &str) -> String {
    let below = path.strip_prefix(mount).unwrap_or(path);
    let below = below.trim_start_matches('/');
    let below = match below.split_once('/').unwrap_or((below, "")) {
        ("data" | "metadata", rest) => rest,
        _ => below,
    };
    format!("{mount}/{section}/{below}")
}

/// What a pattern's `{minion}`, `{grains[…]}` and `{pillar[…]}` stand for.
pub fn facts(scope: &Scope) -> Result<Map> {
    Ok(map! {
        "minion" => scope.id(),
        "grains" => Map::clone(&*scope.grains()?),
        "pillar" => Map::clone(&*scope.pillar()?),
    })
}
