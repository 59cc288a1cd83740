//! HTTP and HTTPS. Unless told otherwise, it trusts the machine's own certificate authorities and
//! honours `https_proxy`.

use std::fmt;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use ureq::config::{Config, RedirectAuthHeaders};
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use crate::sys::far::far;

/// How long a server may go without sending anything, where the whole request has no limit.
const SILENCE: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    #[serde(with = "serde_bytes")]
    pub body: Option<Vec<u8>>,
    pub verify_ssl: bool,
    /// The authorities to trust in place of the machine's, as PEM.
    pub ca_bundle: Option<String>,
    /// The client's certificates and its key, as PEM.
    pub identity: Option<String>,
    /// An address, in place of the environment's. If empty, none is used.
    pub proxy: Option<String>,
    pub connect_ms: u64,
    pub total_ms: Option<u64>,
    /// The most bytes of a response, which is held in memory.
    pub max_body: u64,
}

impl Request {
    pub fn new(method: &str, url: &str) -> Request {
        Request {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: None,
            verify_ssl: true,
            ca_bundle: None,
            identity: None,
            proxy: None,
            connect_ms: 20_000,
            total_ms: None,
            max_body: 32 << 20,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    /// The status's usual words, such as `Not Found`.
    pub reason: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.as_str())
    }
}

/// Why there is no response, in the words of Salt's client where scripts may look for them. None
/// holds the URL, which may hold a password.
#[derive(Debug, Serialize, Deserialize)]
pub enum Unanswered {
    /// Nothing was sent, and trying again would not help.
    Unsendable(String),
    TimedOut(String),
    Failed(String),
}

impl fmt::Display for Unanswered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unsendable(why) | Self::TimedOut(why) | Self::Failed(why)) = self;
        out.write_str(why)
    }
}

impl std::error::Error for Unanswered {}

#[derive(Debug)]
struct Getent;

impl Resolver for Getent {
    fn resolve(
        &self,
        uri: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let port = uri
            .port_u16()
            .unwrap_or(if uri.scheme_str() == Some("https") {
                443
            } else {
                80
            });
        let mut found = self.empty();
        for address in crate::sys::names::resolve(uri.host().unwrap_or_default())
            .into_iter()
            .take(16)
        {
            found.push(SocketAddr::new(address, port));
        }
        if found.is_empty() {
            Err(ureq::Error::HostNotFound)
        } else {
            Ok(found)
        }
    }
}

fn certificates(pem: &str) -> Result<Vec<Certificate<'static>>> {
    let mut found = Vec::new();
    for item in ureq::tls::parse_pem(pem.as_bytes()) {
        if let PemItem::Certificate(certificate) = item? {
            found.push(certificate);
        }
    }
    ensure!(!found.is_empty(), "it holds no certificate in PEM");
    Ok(found)
}

#[allow(
    deprecated,
    reason = "the other provider needs a C toolchain for each target, and would not fit the thin"
)]
fn tls(request: &Request) -> Result<TlsConfig> {
    let roots = match (&request.ca_bundle, far()) {
        (Some(pem), _) => certificates(pem).context("the CA bundle cannot be used")?,
        (None, Some(far)) => far
            .authorities()
            .and_then(|pem| certificates(&pem).ok())
            .unwrap_or_default(),
        (None, None) => (rustls_native_certs::load_native_certs().certs.iter())
            .map(|der| Certificate::from_der(der).to_owned())
            .collect(),
    };
    let identity = request.identity.as_deref().map(|pem| {
        let key = PrivateKey::from_pem(pem.as_bytes())?;
        anyhow::Ok(ClientCert::new_with_certs(&certificates(pem)?, key))
    });
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .client_cert(
            identity
                .transpose()
                .context("the client's certificate cannot be used")?,
        )
        .disable_verification(!request.verify_ssl)
        .build())
}

fn agent(request: &Request) -> Result<ureq::Agent> {
    let proxy = match request.proxy.as_deref() {
        None => far().map_or_else(|| Ok(ureq::Proxy::try_from_env()), super::tunnel::proxy)?,
        Some("") => None,
        Some(address) => Some(ureq::Proxy::new(address)?),
    };
    let config = Config::builder()
        .tls_config(tls(request)?)
        .proxy(proxy)
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .user_agent(concat!("brine/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(Duration::from_millis(request.connect_ms)))
        .timeout_global(request.total_ms.map(Duration::from_millis))
        .timeout_per_read(request.total_ms.is_none().then_some(SILENCE));
    if far().is_some() {
        return Ok(super::tunnel::agent(config.build()));
    }
    Ok(ureq::Agent::with_parts(
        config.build(),
        DefaultConnector::default(),
        Getent,
    ))
}

fn unanswered(error: ureq::Error, url: &str) -> Unanswered {
    let said = error.to_string().replace(url, "");
    match error {
        ureq::Error::Timeout(ureq::Timeout::Connect) => {
            Unanswered::TimedOut("Timeout while connecting".into())
        }
        ureq::Error::Timeout(_) => Unanswered::TimedOut("Timeout during request".into()),
        ureq::Error::HostNotFound => {
            Unanswered::Failed("[Errno -2] Name or service not known".into())
        }
        ureq::Error::Http(_) | ureq::Error::BadUri(_) => Unanswered::Unsendable(said),
        ureq::Error::Io(error) => {
            let said = error.to_string();
            let numbered = error.raw_os_error().zip(said.split_once(" (os error"));
            let pythons = numbered.map(|(number, (words, _))| format!("[Errno {number}] {words}"));
            Unanswered::Failed(pythons.unwrap_or(said))
        }
        _ => Unanswered::Failed(said),
    }
}

fn send(request: &Request) -> Result<ureq::http::Response<ureq::Body>, Unanswered> {
    let agent = agent(request).map_err(|error| Unanswered::Unsendable(format!("{error:#}")))?;
    let mut head = ureq::http::Request::builder()
        .method(request.method.as_str())
        .uri(&request.url);
    for (name, value) in &request.headers {
        head = head.header(name, value);
    }
    // Without a length these would be sent in chunks, which many servers cannot read.
    let expects_body = ["POST", "PUT", "PATCH"].contains(&request.method.as_str());
    let sent = match request.body.as_deref().or(expects_body.then_some(&[][..])) {
        Some(body) => head.body(body).map(|whole| agent.run(whole)),
        None => head.body(()).map(|whole| agent.run(whole)),
    };
    sent.unwrap_or_else(|error| Err(error.into()))
        .map_err(|error| unanswered(error, &request.url))
}

pub fn request(request: Request) -> Result<Response, Unanswered> {
    let (head, body) = send(&request)?.into_parts();
    let body = body
        .into_with_config()
        .limit(request.max_body)
        .read_to_vec();
    let headers = head.headers.iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        (name.to_string(), value.into_owned())
    });
    Ok(Response {
        status: head.status.as_u16(),
        reason: head.status.canonical_reason().unwrap_or("Unknown").into(),
        headers: headers.collect(),
        body: body.map_err(|error| unanswered(error, &request.url))?,
    })
}

/// Writes the body of a response that tells of success, however large.
pub fn download(request: Request, into: &mut dyn Write) -> Result<()> {
    let response = send(&request).map_err(|why| anyhow!(why))?;
    if !response.status().is_success() {
        bail!("HTTP {}", response.status());
    }
    std::io::copy(&mut response.into_body().into_reader(), into)?;
    Ok(())
}
