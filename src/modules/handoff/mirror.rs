//! A repository on the host's loopback whose files come over the SSH connection, for a host with no
//! route to it.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::runtime::prelude::*;
use crate::sys::scratch;
use crate::wire::FileRef;

/// Stands in a `FileRef` for the repository. No real environment can have this name.
pub const MIRROR_ENV: &str = "minion.handoff/repository";

/// Serves for as long as `using` runs, which is given the address.
pub fn serve<T>(scope: &Scope, using: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    // An address as text would link glibc's resolver into the thin.
    crate::sys::helpers::ensure_here()?;
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on the loopback")?;
    let (address, is_over) = (listener.local_addr()?, AtomicBool::new(false));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for client in listener
                .incoming()
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .flatten()
            {
                threads.spawn(|| answer(client, scope));
            }
        });
        let used = using(&format!("http://{address}"));
        is_over.store(true, Ordering::Relaxed);
        // Wakes the listener.
        let _ = TcpStream::connect(address);
        used
    })
}

fn answer(mut client: TcpStream, scope: &Scope) -> Result<()> {
    client.set_read_timeout(Some(Duration::from_secs(30)))?;
    let lines = BufReader::new((&client).take(1 << 16))
        .lines()
        .map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head
        .first()
        .and_then(|request| request.strip_prefix("GET /")?.split(' ').next())
        .context("not a GET")?;
    let mut body = scratch::spool()?;
    let fetched = scope.controller().read(
        &FileRef {
            saltenv: MIRROR_ENV.into(),
            path: path.into(),
        },
        &mut body,
    );
    let (status, length) = if fetched.is_ok() {
        ("200 OK", body.stream_position()?)
    } else {
        ("404 Not Found", 0)
    };
    write!(
        client,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )?;
    body.rewind()?;
    std::io::copy(&mut body.take(length), &mut client)?;
    Ok(())
}
