//! Requests to web servers.

mod functions;
mod request;
mod states;

use std::time::{Duration, Instant};

use crate::runtime::prelude::*;

arguments! {
    pub struct Pace {
        /// Seconds between tries.
        request_interval: f64 = 0.5,
    }
}

fn seconds(name: &str, number: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(number)
        .ok()
        .with_context(|| format!("`{name}` must be a number of seconds"))
}

impl Pace {
    /// The first answer that `is_good`, or the last one within `wait_for` seconds.
    fn repeat(
        &self,
        wait_for: f64,
        ask: &dyn Fn() -> Result<Map>,
        is_good: &dyn Fn(&Map) -> bool,
    ) -> Result<Map> {
        let (began, limit) = (Instant::now(), seconds("wait_for", wait_for)?);
        let pause = seconds("request_interval", self.request_interval)?;
        loop {
            let answer = ask();
            if answer.as_ref().is_ok_and(is_good) || began.elapsed() >= limit {
                return answer;
            }
            std::thread::sleep(pause);
        }
    }
}
