//! HTTP for a host without a thin: it is spoken here, over connections that the host's sshd makes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::*;
use ureq::{Agent, Error, Proxy};

use crate::sys::far::{Far, far};

#[derive(Debug)]
struct Tunnels;

#[derive(Debug)]
struct Tunnel(TcpStream, LazyBuffers);

pub fn agent(config: Config) -> Agent {
    let connector = ().chain(ConnectProxyConnector::default()).chain(Tunnels);
    Agent::with_parts(config, connector.chain(RustlsConnector::default()), Tunnels)
}

/// From the host's variables, in the order in which a thin reads its own.
pub fn proxy(far: &dyn Far) -> anyhow::Result<Option<Proxy>> {
    let variable = |name: &str| {
        far.variable(&name.to_uppercase())
            .or_else(|| far.variable(name))
    };
    let Some(address) = ["all_proxy", "https_proxy", "http_proxy"]
        .into_iter()
        .find_map(variable)
    else {
        return Ok(None);
    };
    let plain = Proxy::new(&address)?;
    let mut proxy = Proxy::builder(plain.protocol())
        .host(plain.host())
        .port(plain.port());
    if let Some((name, password)) = plain.username().zip(plain.password()) {
        proxy = proxy.username(name).password(password);
    }
    let exempt = variable("no_proxy").unwrap_or_default();
    Ok(Some(
        exempt
            .split(',')
            .fold(proxy, |proxy, host| proxy.no_proxy(host.trim()))
            .build()?,
    ))
}

impl Resolver for Tunnels {
    /// The host's sshd looks the name up.
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let mut unused = self.empty();
        unused.push(([0, 0, 0, 0], 0).into());
        Ok(unused)
    }
}

fn limit(timeout: NextTimeout) -> Option<Duration> {
    timeout.not_zero().map(|limit| *limit)
}

fn or_late<T>(done: io::Result<T>, timeout: NextTimeout) -> Result<T, Error> {
    done.map_err(|error| match error.kind() {
        ErrorKind::TimedOut | ErrorKind::WouldBlock => Error::Timeout(timeout.reason),
        _ => error.into(),
    })
}

impl<In: Transport> Connector<In> for Tunnels {
    type Out = Either<In, Tunnel>;

    fn connect(
        &self,
        to: &ConnectionDetails,
        by_proxy: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        let (Some(far), None) = (far(), &by_proxy) else {
            return Ok(by_proxy.map(Either::A));
        };
        let port = to
            .uri
            .port_u16()
            .unwrap_or(if to.needs_tls() { 443 } else { 80 });
        let stream = far.connect(
            to.uri.host().unwrap_or_default(),
            port,
            limit(to.timeout).unwrap_or(Duration::MAX),
        );
        let buffers = LazyBuffers::new(
            to.config.input_buffer_size(),
            to.config.output_buffer_size(),
        );
        Ok(Some(Either::B(Tunnel(
            or_late(stream, to.timeout)?,
            buffers,
        ))))
    }
}

impl Transport for Tunnel {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.1
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.set_write_timeout(limit(timeout))?;
        or_late(self.0.write_all(&self.1.output()[..amount]), timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.0.set_read_timeout(limit(timeout))?;
        let size = or_late(self.0.read(self.1.input_append_buf()), timeout)?;
        self.1.input_appended(size);
        Ok(size > 0)
    }

    /// So none is used a second time.
    fn is_open(&mut self) -> bool {
        false
    }
}
