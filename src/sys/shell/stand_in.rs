//! Makes this process stand in for a host's thin.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::script::Script;
use super::{Shell, sandbox};
use crate::sys::far::{self, Far};
use crate::sys::machine::{ELSEWHERE, Machine};
use crate::sys::{READER, os};

/// Where systems keep all the authorities that they trust, in one file.
const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/openssl/certs/ca-certificates.crt",
];

static IS_LEAVING: AtomicBool = AtomicBool::new(false);

struct Reach {
    shell: Arc<Shell>,
    socket: PathBuf,
}

/// POSIX's form of a fixed zone, from `+0130CET`.
fn time_zone(said: &str) -> Option<String> {
    let (hours, minutes, name) = (
        said.get(..3)?.parse::<i8>().ok()?,
        said.get(3..5)?.parse::<u8>().ok()?,
        said.get(5..)?,
    );
    let is_name = (3..9).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    let sign = if said.starts_with('-') { '+' } else { '-' };
    is_name.then(|| format!("<{name}>{sign}{}:{minutes:02}", hours.unsigned_abs()))
}

/// Runs `serve` with the host as the machine. The first connection to `socket` leads to its shell;
/// each later one names a port that the host is to connect to.
#[expect(unsafe_code)]
pub fn within<T>(socket: &Path, serve: impl FnOnce() -> Result<T>) -> Result<T> {
    let stream = UnixStream::connect(socket)?;
    sandbox::enter()?;
    let (running, ended) = std::sync::mpsc::channel::<()>();
    // No state may go on, and report failures that are only the link's.
    let lost = move |reason: &str| {
        let _running = running;
        if !IS_LEAVING.load(Ordering::SeqCst) {
            eprintln!("{reason}");
            std::process::exit(1);
        }
    };
    let shell = Shell::greet(stream.try_clone()?, stream, lost)?;
    // SAFETY: the process has just begun, and its one other thread only sorts bytes.
    unsafe { std::env::set_var("TZ", time_zone(&shell.zone).unwrap_or("UTC0".into())) };
    os::FOLDER.get_or_init(|| shell.folder.clone());
    ELSEWHERE.get_or_init(|| Box::new(shell.clone()));
    far::FAR.get_or_init(|| {
        Box::new(Reach {
            shell: shell.clone(),
            socket: socket.into(),
        })
    });
    let served = serve();
    IS_LEAVING.store(true, Ordering::SeqCst);
    if shell.channel.tell("exit\n").is_ok() {
        ended.recv_timeout(Duration::from_secs(30)).ok();
    }
    served
}

impl Far for Reach {
    fn open(&self, path: &Path) -> io::Result<Box<dyn far::Content>> {
        self.shell.open(path)
    }

    fn getent(&self, name: &str) -> String {
        let script = Script::new("set --").word(name);
        let said = self
            .shell
            .channel
            .ask(script.code(r#"; getent ahosts "$1" 2>/dev/null || getent hosts "$1""#));
        String::from_utf8_lossy(&said.unwrap_or_default()).into_owned()
    }

    fn variable(&self, name: &str) -> Option<String> {
        os::variable(name)
    }

    fn authorities(&self) -> Option<String> {
        let mut files = os::variable("SSL_CERT_FILE")
            .into_iter()
            .chain(BUNDLES.map(String::from));
        files.find_map(|file| READER.read_text(file).ok()?)
    }

    fn connect(&self, host: &str, port: u16, limit: Duration) -> io::Result<std::net::TcpStream> {
        let mut stream = UnixStream::connect(&self.socket)?;
        stream.set_read_timeout(Some(limit))?;
        writeln!(
            stream,
            "{port} {}",
            host.trim_matches(['[', ']']).replace('\n', " ")
        )?;
        let mut refusal = String::new();
        // A byte at a time, since the server may speak first.
        match BufReader::with_capacity(1, &stream).read_line(&mut refusal) {
            // It reads, writes and waits as one of those does.
            Ok(1) => Ok(std::os::fd::OwnedFd::from(stream).into()),
            Ok(_) => Err(io::Error::other(refusal.trim())),
            Err(_) => Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_zone_keeps_its_offset_and_cannot_name_a_file() {
        for (said, wanted) in [
            ("+0530IST", "+0530 IST"),
            ("-0030-0030", "-0030 -0030"),
            ("+0000UTC", "+0000 UTC"),
        ] {
            let zone = jiff::tz::TimeZone::posix(&time_zone(said).unwrap()).unwrap();
            let time = jiff::ZonedDateTime::new(jiff::Timestamp::UNIX_EPOCH, zone);
            assert_eq!(time.strftime("%z %Z").to_string(), wanted);
        }
        assert_eq!(time_zone("+0000/etc/x"), None);
    }
}
