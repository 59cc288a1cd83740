//! Downloads and other requests over HTTP.

use std::io::Write;

use anyhow::{Context, Result};

use super::fetcher::Fetcher;
pub use crate::fetch::http::{Request, Response, Unanswered};

impl Fetcher {
    /// Any status is an answer. Where none came, the error is an `Unanswered`.
    pub fn request(&self, request: &Request) -> Result<Response> {
        Ok(self.compute::<Result<Response, Unanswered>>("request", request)??)
    }

    pub fn download(&self, url: &str, verify_ssl: bool, into: &mut dyn Write) -> Result<()> {
        let request = Request {
            verify_ssl,
            ..Request::new("GET", url)
        };
        self.stream("download", &request)
            .and_then(|mut body| Ok(std::io::copy(&mut body, into).map(drop)?))
            .with_context(|| format!("Failed to cache {}", redact(url)))
    }

    /// `None` if no server answers.
    pub fn status(&self, url: &str, verify_ssl: bool) -> Option<u16> {
        let request = Request {
            verify_ssl,
            ..Request::new("HEAD", url)
        };
        Some(self.request(&request).ok()?.status)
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
        Fetcher::Own.download(&url, true, &mut body).map(|()| body)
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
