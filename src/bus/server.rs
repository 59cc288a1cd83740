//! The watch's side of the socket.

use std::io::BufReader;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::socket::Hello;
use super::{Outlet, Readers};
use crate::wire;

/// Serves each client on a thread of its own, for as long as the process lives.
pub fn serve(listener: UnixListener, readers: Arc<Readers>, outlet: Arc<dyn Outlet>) {
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (readers, outlet) = (readers.clone(), outlet.clone());
            let attended = stream.and_then(|stream| {
                std::thread::Builder::new().spawn(move || attend(&stream, &readers, &*outlet).ok())
            });
            if let Err(error) = attended {
                log::error!("the bus cannot take another client: {error}");
                std::thread::sleep(Duration::from_secs(1));
            }
        }
    });
}

fn attend(stream: &UnixStream, readers: &Readers, outlet: &dyn Outlet) -> Result<()> {
    let mut input = BufReader::new(stream);
    match wire::read(&mut input)? {
        Some(Hello::Listen { from_recent }) => readers.add(from_recent).write_into(stream)?,
        Some(Hello::Publish) => {
            while let Some(event) = wire::read(&mut input)? {
                outlet.publish(event);
            }
        }
        None => {}
    }
    Ok(())
}
