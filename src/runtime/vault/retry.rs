//! When and how soon a request is made again, by the `client` settings of `saltext.vault`.

use std::time::Duration;

use anyhow::Result;

use crate::data::{Arguments, Map};
use crate::function::{Binder, Needless, arguments};

const TOO_MANY_REQUESTS: u16 = 429;
const USUAL_STATUSES: [i64; 5] = [412, 500, 502, 503, 504];

arguments! {
    pub struct Retry {
        /// How often to ask again.
        max_retries: i64 = 5,
        /// The first pause, in seconds. Each further one is twice as long.
        backoff_factor: f64 = 0.1,
        /// The longest pause.
        backoff_max: f64 = 10.0,
        /// At most this much is added to each, by chance.
        backoff_jitter: f64 = 0.2,
        /// Ask again for a token too, although the first request may have made one.
        retry_post: bool,
        /// The statuses after which to ask again, besides 429.
        retry_status: Option<Vec<i64>>,
        /// Wait as long as the server says.
        respect_retry_after: bool = true,
        /// But no longer than this.
        retry_after_max: f64 = 60.0,
        /// The server's settings have it.
        _connect_timeout: Needless,
        /// The server's settings have it.
        _read_timeout: Needless,
    }
}

impl Retry {
    pub fn read(mut client: Map) -> Result<Retry> {
        client.retain(|_, value| !value.is_null());
        let mut binder = Binder::new("client", Arguments::from(client), |_| false);
        let retry = binder.bind()?;
        if let Some(unknown) = binder.leftovers().keys().next() {
            anyhow::bail!("`client` has no setting `{unknown}`");
        }
        Ok(retry)
    }

    /// `None` if the answer stands.
    pub fn pause(
        &self,
        retries: i32,
        is_post: bool,
        status: u16,
        retry_after: Option<f64>,
    ) -> Option<Duration> {
        let statuses = self.retry_status.as_deref().unwrap_or(&USUAL_STATUSES);
        let may_pass = status == TOO_MANY_REQUESTS
            || statuses.contains(&status.into()) && (self.retry_post || !is_post);
        if !may_pass || i64::from(retries) >= self.max_retries {
            return None;
        }
        let own = self.backoff_factor * 2_f64.powi(retries) + self.backoff_jitter * fastrand::f64();
        let seconds = match retry_after.filter(|_| self.respect_retry_after) {
            Some(wanted) => wanted.min(self.retry_after_max),
            None => own.min(self.backoff_max),
        };
        Duration::try_from_secs_f64(seconds).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    #[test]
    fn pauses_double_until_the_retries_are_spent() {
        let settings = map! {"max_retries" => 3, "backoff_jitter" => 0, "backoff_max" => 0.3};
        let retry = Retry::read(settings).unwrap();
        let pause = |retries, is_post, status| {
            let pause = retry.pause(retries, is_post, status, None);
            pause.map(|pause| pause.as_millis())
        };
        assert_eq!(
            [0, 1, 2, 3].map(|retries| pause(retries, false, 503)),
            [Some(100), Some(200), Some(300), None]
        );
        assert_eq!(
            [
                pause(0, true, 503),
                pause(0, true, 429),
                pause(0, false, 403)
            ],
            [None, Some(100), None]
        );
        assert!(Retry::read(map! {"max_retry" => 1}).is_err());
    }
}
