//! `brine --web`: a page on the loopback that shows the job records and the bus, and changes nothing.

mod feed;
mod index;
mod pages;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::HOST;
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use percent_encoding::percent_decode_str;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use self::feed::Feed;
use self::index::Index;
use self::pages::Pages;
use crate::bus::Address;
use crate::data::{Map, locked};
use crate::job::Records;
use crate::roster::Fields;

/// With any port, since `ssh -L` may bring the page to another.
const OWN_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("content-security-policy", "frame-ancestors 'none'"),
];

struct Server {
    token: String,
    /// The roster's, for those that have had no job.
    hosts: Vec<String>,
    records: Records,
    index: Mutex<Index>,
    feed: Arc<Mutex<Feed>>,
}

/// Serves for as long as the runtime runs. Returns the URL.
pub fn start(
    opts: &Map,
    port: u16,
    hosts: Vec<String>,
    runtime: &tokio::runtime::Runtime,
) -> Result<String> {
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
    let listener = listener
        .with_context(|| format!("cannot listen on port {port}; give another --web-port"))?;
    let server = Arc::new(Server {
        token: crate::ssh::random_token() + &crate::ssh::random_token(),
        hosts,
        records: Records::new(Fields(opts))?,
        index: Mutex::default(),
        feed: Feed::follow(Address::of(opts)),
    });
    let url = format!("http://{}/{}/", listener.local_addr()?, server.token);
    runtime.spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(server.clone().attend(stream))),
                // There are no descriptors left, for now.
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    });
    Ok(url)
}

impl Server {
    async fn attend(self: Arc<Self>, stream: tokio::net::TcpStream) {
        let service = hyper::service::service_fn(|request: Request<_>| {
            let (server, (head, _)) = (self.clone(), request.into_parts());
            async move {
                let answer = tokio::task::spawn_blocking(move || server.answer(&head)).await;
                let fault = (StatusCode::INTERNAL_SERVER_ERROR, "brine has a fault");
                Ok::<_, Infallible>(response(answer.unwrap_or(Err(fault))))
            }
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), service)
            .await
            .ok();
    }

    fn answer(&self, request: &Parts) -> Result<String, (StatusCode, &'static str)> {
        let host = request.headers.get(HOST).and_then(|host| {
            host.to_str()
                .ok()?
                .parse::<hyper::http::uri::Authority>()
                .ok()
        });
        // Another name may be one that a stranger's DNS has pointed here.
        if !host
            .is_some_and(|host| OWN_NAMES.contains(&host.host()) && !host.as_str().contains('@'))
        {
            return Err((
                StatusCode::FORBIDDEN,
                "This page answers only to 127.0.0.1 and localhost.",
            ));
        }
        let mut parts = request.uri.path().split('/').skip(1);
        if !bool::from(
            parts
                .next()
                .unwrap_or_default()
                .as_bytes()
                .ct_eq(self.token.as_bytes()),
        ) {
            return Err((
                StatusCode::FORBIDDEN,
                "Use the whole URL that brine printed.",
            ));
        } else if ![Method::GET, Method::HEAD].contains(&request.method) {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "This page changes nothing."));
        }
        let page = request
            .uri
            .query()
            .and_then(|query| query.strip_prefix("page=")?.parse().ok());
        let (kind, name) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
        );
        let name = percent_decode_str(name).decode_utf8_lossy();
        let pages = Pages { token: &self.token };
        let overview = |host| {
            let jobs = locked(&self.index).refreshed(&self.records);
            pages.overview(
                &self.hosts,
                &jobs,
                &locked(&self.feed),
                host,
                page.unwrap_or(1),
            )
        };
        let found = match kind {
            "" => Some(overview(None)),
            "host" => Some(overview(Some(&name))),
            "job" => self
                .records
                .find(&name)
                .ok()
                .map(|record| pages.job(record)),
            _ => None,
        };
        found.ok_or((
            StatusCode::NOT_FOUND,
            "There is no such page. A job's record may have expired.",
        ))
    }
}

fn response(answer: Result<String, (StatusCode, &str)>) -> Response<Full<Bytes>> {
    let (status, kind, body) = match answer {
        Ok(page) => (StatusCode::OK, "text/html; charset=utf-8", page),
        Err((status, reason)) => (status, "text/plain; charset=utf-8", format!("{reason}\n")),
    };
    let headers = HEADERS.into_iter().chain([("content-type", kind)]);
    let response = headers.fold(Response::builder(), |response, (name, value)| {
        response.header(name, value)
    });
    response
        .status(status)
        .body(body.into())
        .expect("the headers are constants")
}
