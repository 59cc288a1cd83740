//! When a scheduled job is due.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::{Timestamp, ZonedDateTime};

use crate::data::Value;
use crate::function::{FromValue, arguments};

arguments! {
    pub struct Written {
        seconds: u32 = 0,
        minutes: u32 = 0,
        hours: u32 = 0,
        days: u32 = 0,
        cron: Option<String>,
        splay: Option<Value>,
        run_on_start: Option<bool>,
    }
}

#[derive(Clone, PartialEq)]
pub struct Timing {
    rhythm: Rhythm,
    /// The least and the most seconds to add.
    splay: (u32, u32),
    pub runs_on_start: bool,
}

#[derive(Clone, PartialEq)]
enum Rhythm {
    Every(Duration),
    Cron(Box<Cron>),
}

/// An interval takes no notice of the wall clock, which may be set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    After(Instant),
    At(Timestamp),
    Never,
}

pub struct Now {
    pub instant: Instant,
    pub time: ZonedDateTime,
}

impl Now {
    pub fn read() -> Now {
        Now {
            instant: Instant::now(),
            time: ZonedDateTime::now(),
        }
    }

    pub fn has_reached(&self, due: Due) -> bool {
        match due {
            Due::After(instant) => self.instant >= instant,
            Due::At(time) => self.time.timestamp() >= time,
            Due::Never => false,
        }
    }
}

fn cron(text: &str) -> Result<Cron> {
    let mut fields = Vec::from_iter(text.split_whitespace());
    // Salt's croniter has the seconds last.
    if fields.len() == 6 {
        fields.rotate_right(1);
    }
    let parser = CronParser::builder()
        .year(Year::Disallowed)
        .sloppy_ranges(true);
    let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
    let cron = parser
        .parse(&fields.join(" "))
        .map_err(|error| anyhow!("`cron` is not valid: {error}"))?;
    ensure!(
        cron.find_next_occurrence(&ZonedDateTime::now(), false)
            .is_ok(),
        "`cron` names no time to come"
    );
    Ok(cron)
}

fn splay(given: Value) -> Option<(u32, u32)> {
    let seconds = |value: Option<&Value>| u32::from_value(value?.clone()).ok();
    match &given {
        _ if !given.is_truthy() => Some((0, 0)),
        Value::Map(range) => seconds(range.get("start"))
            .zip(seconds(range.get("end")))
            .filter(|it| it.0 <= it.1),
        most => seconds(Some(most)).map(|most| (most.min(1), most)),
    }
}

impl Timing {
    pub fn read(written: Written, usual_splay: &Value) -> Result<Timing> {
        let Written {
            seconds,
            minutes,
            hours,
            days,
            ..
        } = written;
        let parts = [(seconds, 1), (minutes, 60), (hours, 3600), (days, 86_400)];
        let interval = parts
            .iter()
            .map(|(count, unit)| u64::from(*count) * unit)
            .sum();
        let rhythm = match (interval, &written.cron) {
            (0, None) => {
                bail!("say when it is to run, with `seconds`, `minutes`, `hours`, `days` or `cron`")
            }
            (0, Some(text)) => Rhythm::Cron(cron(text)?.into()),
            (_, None) => Rhythm::Every(Duration::from_secs(interval)),
            (_, Some(_)) => bail!("`cron` cannot go with an interval; remove one of them"),
        };
        Ok(Timing {
            splay: splay(written.splay.unwrap_or(usual_splay.clone()))
                .context("`splay` must be a number of seconds, or have a `start` and an `end`")?,
            runs_on_start: written.run_on_start.unwrap_or(written.cron.is_none()),
            rhythm,
        })
    }

    /// The time after `last`, which has come. What was missed meanwhile is not made up for.
    pub fn next(&self, last: Option<Due>, now: &Now) -> Due {
        let splay = Duration::from_secs(fastrand::u32(self.splay.0..=self.splay.1).into());
        let due = match &self.rhythm {
            Rhythm::Every(interval) => {
                let from = match last {
                    Some(Due::After(last)) if now.instant - last < *interval / 2 => last,
                    _ => now.instant,
                };
                from.checked_add(*interval + splay).map(Due::After)
            }
            Rhythm::Cron(cron) => {
                let next = cron.find_next_occurrence(&now.time, false).ok();
                next.and_then(|next| next.timestamp().checked_add(splay).ok())
                    .map(Due::At)
            }
        };
        due.unwrap_or(Due::Never)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Map, yaml};
    use crate::function::Binder;

    fn timing(written: &str) -> Result<Timing> {
        let keywords = Map::from_value(yaml::load(written).unwrap())?;
        Timing::read(
            Binder::new("a", keywords.into(), |_| false).bind()?,
            &Value::Null,
        )
    }

    /// The wall clock's times of firing, for a clock that is read every ten seconds or less.
    fn firings(written: &str, from: &str, seconds: u64) -> Vec<String> {
        let (timing, start) = (timing(written).unwrap(), Instant::now());
        let zone = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let at = |passed: u64| Now {
            instant: start + Duration::from_millis(passed),
            time: ZonedDateTime::new(
                from.parse::<Timestamp>().unwrap() + Duration::from_millis(passed),
                zone.clone(),
            ),
        };
        let (mut random, mut passed, mut fired) = (fastrand::Rng::with_seed(5), 0, Vec::new());
        let mut due = timing.next(None, &at(0));
        while passed < seconds * 1000 {
            passed += random.u64(1..10_000);
            if at(passed).has_reached(due) {
                due = timing.next(Some(due), &at(passed));
                fired.push(at(passed).time.strftime("%d %H:%M").to_string());
            }
        }
        fired
    }

    #[test]
    fn an_hour_that_comes_twice_fires_once() {
        assert_eq!(
            firings("cron: 30 2 * * *", "2026-10-24T23:00:00Z", 30 * 3600),
            ["25 02:30", "26 02:30"]
        );
    }

    #[test]
    fn an_interval_does_not_drift() {
        assert_eq!(
            firings("minutes: 1", "2026-01-01T00:00:00Z", 6030).len(),
            100
        );
    }

    #[test]
    fn a_splay_delays_each_firing_and_adds_none() {
        let fired = firings(
            "{cron: '@hourly', splay: {start: 60, end: 100}}",
            "2026-01-01T00:10:00Z",
            2 * 3600,
        );
        assert_eq!(fired, ["01 02:01", "01 03:01"]);
    }

    #[test]
    fn a_sixth_field_is_the_second() {
        assert_eq!(
            firings("cron: 5 1 * * * 20", "2026-01-01T00:00:00Z", 3600),
            ["01 01:05"]
        );
    }

    #[test]
    fn a_time_that_cannot_be_kept_is_refused() {
        for written in [
            "{}",
            "cron: 61 * * * *",
            "cron: 0 0 31 2 *",
            "{cron: '@daily', hours: 1}",
            "seconds: -1",
            "{days: 1, splay: {start: 5, end: 1}}",
        ] {
            assert!(timing(written).is_err(), "{written}");
        }
    }
}
