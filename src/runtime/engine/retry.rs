//! `retry`: a state's turn again, until it ends as wanted.

use std::time::{Duration, Instant};

use super::attempt::{Attempt, Report};
use crate::function::Binder;
use crate::runtime::prelude::*;
use crate::wire::Chunk;

arguments! {
    pub struct Retry {
        attempts: u64 = 2,
        interval: f64 = 30,
        splay: u32 = 0,
        until: bool = true,
    }
}

impl Retry {
    /// `None` if the state is tried once.
    pub fn of(chunk: &Chunk) -> Result<Option<Retry>> {
        let settings = match chunk.args.get("retry") {
            Some(settings @ (Value::Map(_) | Value::List(_))) => Map::from_value(settings.clone())?,
            Some(flag) if flag.as_flag()? => Map::new(),
            _ => return Ok(None),
        };
        let mut binder = Binder::new("retry", settings.into(), |_| false);
        let retry = binder.bind()?;
        match binder.leftovers().keys().next() {
            Some(unknown) => {
                bail!("it takes attempts, interval, splay and until, but not `{unknown}`")
            }
            None => Ok(Some(retry)),
        }
    }
}

/// A `retry` that cannot be read has failed the first try.
pub fn repeat(
    attempt: &Attempt,
    once: &dyn Fn() -> Report,
    is_stopped: &dyn Fn() -> bool,
) -> Report {
    let mut report = once();
    let Ok(Some(Retry {
        attempts,
        interval,
        splay,
        until,
    })) = Retry::of(&attempt.chunk)
    else {
        return report;
    };
    if attempt.test {
        report.outcome.comment += &format!(
            "  The state would be retried every {interval} seconds (with a splay of up to \
             {splay} seconds) a maximum of {attempts} times or until a result of {} is returned",
            Value::from(until)
        );
        return report;
    }
    let (started, clock, first) = (report.started.clone(), Instant::now(), report.duration);
    let mut history = String::new();
    for tried in 1..attempts {
        if report.outcome.result == Some(until)
            || !pause(interval + f64::from(fastrand::u32(..=splay)), is_stopped)
        {
            break;
        }
        let (result, comment) = (Value::from(report.outcome.result), &report.outcome.comment);
        history += &format!(
            "Attempt {tried}: Returned a result of \"{result}\", with the following comment: \
             \"{comment}\"\n"
        );
        report = once();
    }
    report.outcome.comment.insert_str(0, &history);
    Report {
        started,
        duration: first + clock.elapsed(),
        ..report
    }
}

/// Returns false if the run is stopped meanwhile.
fn pause(seconds: f64, is_stopped: &dyn Fn() -> bool) -> bool {
    for _ in (0..(seconds * 10.0) as u64).take_while(|_| !is_stopped()) {
        std::thread::sleep(Duration::from_millis(100));
    }
    !is_stopped()
}
