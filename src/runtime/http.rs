//! Downloads. TLS would be a sixth of the thin, and most hosts never need it, so there it is a
//! program of its own, `brine-fetch`, which the controller sends when it is first needed.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::sys::http_client;
use crate::sys::unix::helpers::Filter;
use crate::sys::unix::scratch::install_beside_thin;
use crate::wire::FileRef;

/// The environment in which the controller serves `brine-fetch`, gzipped, under the name of its
/// target.
pub const FETCHERS_ENV: &str = "brine/fetchers";

pub enum Client {
    /// That of this program.
    Own,
    Fetcher(PathBuf),
}

#[derive(Default)]
struct InstalledFetcher(Option<PathBuf>);

impl Scope {
    pub fn http(&self) -> Result<Client> {
        if cfg!(feature = "own-http") {
            return Ok(Client::Own);
        }
        self.memo(|InstalledFetcher(installed)| {
            if installed.is_none() {
                *installed = Some(
                    self.install_fetcher()
                        .context("cannot install brine-fetch, which downloads need")?,
                );
            }
            installed
                .clone()
                .map(Client::Fetcher)
                .context("it was just installed")
        })
    }

    fn install_fetcher(&self) -> Result<PathBuf> {
        let file = FileRef {
            saltenv: FETCHERS_ENV.into(),
            path: env!("BRINE_TARGET").into(),
        };
        install_beside_thin(
            &format!("fetch-{}", self.controller().hash(&file)?),
            &mut |program| {
                let mut packed = Vec::new();
                self.controller().read(&file, &mut packed)?;
                std::io::copy(&mut flate2::read::GzDecoder::new(&*packed), program)?;
                Ok(())
            },
        )
    }
}

impl Client {
    pub fn download(&self, url: &str, verify_ssl: bool, into: &mut dyn Write) -> Result<()> {
        self.transfer("GET", url, verify_ssl, into)
            .with_context(|| format!("Failed to cache {}", redact(url)))
    }

    /// `None` if no server answers.
    pub fn status(&self, url: &str, verify_ssl: bool) -> Option<u16> {
        let mut status = Vec::new();
        self.transfer("HEAD", url, verify_ssl, &mut status).ok()?;
        String::from_utf8_lossy(&status).parse().ok()
    }

    fn transfer(
        &self,
        method: &str,
        url: &str,
        verify_ssl: bool,
        into: &mut dyn Write,
    ) -> Result<()> {
        let Client::Fetcher(program) = self else {
            // Constant, so that the linker drops the client from a thin.
            ensure!(
                cfg!(feature = "own-http"),
                "this program has no HTTP client"
            );
            return http_client::transfer(method, url, verify_ssl, into);
        };
        let started = Filter::start(
            program.as_ref(),
            &[method.as_ref(), verify_ssl.to_string().as_ref()],
        );
        let fetcher = started
            .with_context(|| format!("cannot run {}; --wipe replaces it", program.display()))?;
        Ok(fetcher.run(url.as_bytes(), into)?)
    }
}

/// A URL without its user and password, for messages.
pub fn redact(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    // A password with a slash in it, which should have been escaped, leaves something that is no
    // port.
    let is_cut = authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.ends_with(']'));
    match authority
        .rfind('@')
        .or_else(|| rest.rfind('@').filter(|_| is_cut))
    {
        Some(at) => format!("{scheme}://<redacted>{}", &rest[at..]),
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;

    use super::*;

    fn download_from(reply: &'static str) -> Result<Vec<u8>> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://ops:hunter2@{}/file", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(reply.as_bytes()).unwrap();
        });
        let mut body = Vec::new();
        Client::Own.download(&url, true, &mut body).map(|()| body)
    }

    #[test]
    fn a_password_is_hidden_whatever_it_holds() {
        for password in ["plain", "with@at", "with/slash", "with#hash"] {
            assert_eq!(
                redact(&format!("https://ops:{password}@example.com/a")),
                "https://<redacted>@example.com/a"
            );
        }
        assert_eq!(
            redact("https://example.com:8443/@scope/a"),
            "https://example.com:8443/@scope/a"
        );
    }

    #[test]
    fn a_body_that_is_cut_short_is_an_error_without_the_password() {
        assert_eq!(
            download_from("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfour").unwrap(),
            b"four"
        );
        let error = format!(
            "{:#}",
            download_from("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nfour").unwrap_err()
        );
        assert!(
            error.contains("<redacted>@127.0.0.1") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
