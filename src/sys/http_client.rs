//! HTTP and HTTPS, trusting the machine's own certificate authorities and honouring `https_proxy`.
//! `brine-fetch` shares this file.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

const CONNECT: Duration = Duration::from_secs(20);
/// How long a server may go without sending anything.
const SILENCE: Duration = Duration::from_secs(300);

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
        for address in super::names::resolve(uri.host().unwrap_or_default())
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

#[allow(
    deprecated,
    reason = "the other provider needs a C toolchain for each target, and would not fit the thin"
)]
fn agent(verify_ssl: bool) -> ureq::Agent {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots
        .iter()
        .map(|der| Certificate::from_der(der).to_owned())
        .collect();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .disable_verification(!verify_ssl);
    let config = Config::builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .user_agent(concat!("brine/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT))
        .timeout_per_read(Some(SILENCE));
    ureq::Agent::with_parts(config.build(), DefaultConnector::default(), Getent)
}

/// Writes the body of a `GET`, or the status of a `HEAD`. No error holds the URL, which may hold a
/// password.
pub fn transfer(method: &str, url: &str, verify_ssl: bool, into: &mut dyn Write) -> Result<()> {
    let request = if method == "HEAD" {
        agent(verify_ssl).head(url)
    } else {
        agent(verify_ssl).get(url)
    };
    let response = request
        .call()
        .map_err(|error| anyhow!(error.to_string().replace(url, "")))?;
    if method == "HEAD" {
        return Ok(write!(into, "{}", response.status().as_u16())?);
    }
    ensure!(response.status().is_success(), "HTTP {}", response.status());
    std::io::copy(&mut response.into_body().into_reader(), into)?;
    Ok(())
}
