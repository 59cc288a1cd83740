//! Keeps new connections within what a stock sshd accepts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// sshd's default `MaxStartups` begins to drop connections at ten that have not logged in.
const LOGINS_AT_ONCE: usize = 8;
/// How often a connection is tried that the server drops before the login.
pub const ATTEMPTS: u32 = 6;

#[derive(Default)]
pub struct Pace(Mutex<HashMap<String, Arc<Semaphore>>>);

impl Pace {
    /// Waits for a turn at `server`, which lasts until the permit is dropped.
    pub async fn turn(&self, server: &str) -> OwnedSemaphorePermit {
        let gate = {
            let mut gates = self.0.lock().unwrap();
            gates
                .entry(server.to_owned())
                .or_insert_with(|| Arc::new(Semaphore::new(LOGINS_AT_ONCE)))
                .clone()
        };
        gate.acquire_owned()
            .await
            .expect("the semaphore is never closed")
    }
}

/// Random, so that hosts that were dropped together do not come back together.
pub async fn back_off(attempt: u32) {
    let longest = 100 << attempt;
    tokio::time::sleep(Duration::from_millis(fastrand::u64(longest / 2..longest))).await;
}
