//! `brine --watch`, with `brine --events` to hear it.

mod beacons;
mod bus;
mod changes;
mod ending;
mod page;
mod reactors;
mod schedules;

use std::fs::File;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::site::{Site, wait_until};

/// A brine that stays, and writes to `NAME.out` and `NAME.err`. It ends with the test.
pub struct Staying(Child);

impl Staying {
    pub fn start(site: &Site, name: &str, line: &str) -> Staying {
        let file = |ending| File::create(site.path(&format!("{name}.{ending}"))).unwrap();
        let mut brine = site.command(line);
        Staying(
            brine
                .stdout(file("out"))
                .stderr(file("err"))
                .spawn()
                .unwrap(),
        )
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id().try_into().unwrap()), signal).unwrap();
    }

    pub fn status(&mut self) -> Option<i32> {
        wait_until("brine ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Staying {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub struct Watched<'a> {
    site: &'a Site,
    pub watch: Staying,
    pub reader: Staying,
}

impl Watched<'_> {
    /// Returns once these hosts are present and the reader hears.
    pub fn start<'a>(site: &'a Site, present: &[&str]) -> Watched<'a> {
        let watch = Staying::start(site, "watch", "--watch *");
        for id in present {
            let line = format!("{id}: present");
            wait_until(&line, || site.read("watch.err").contains(&line));
        }
        let reader = Staying::start(site, "events", "--events");
        let watched = Watched {
            site,
            watch,
            reader,
        };
        wait_until("the reader hears", || {
            site.run(&format!("{} event.send test/hello", present[0]));
            !watched.heard("test/hello").is_empty()
        });
        watched
    }

    /// The tags and data so far, of the events that match the glob.
    pub fn heard(&self, glob: &str) -> Vec<(String, Value)> {
        let (glob, lines) = (
            glob::Pattern::new(glob).unwrap(),
            self.site.read("events.out"),
        );
        let lines = lines
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        let events = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let events = events.map(|it| (it["tag"].as_str().unwrap().to_owned(), it["data"].clone()));
        events.filter(|(tag, _)| glob.matches(tag)).collect()
    }

    /// Waits for the first one whose data `fits`.
    pub fn hear_where(&self, glob: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let find = || self.heard(glob).into_iter().find(|(_, data)| fits(data));
        wait_until(glob, || find().is_some());
        find().unwrap().1
    }

    pub fn hear(&self, glob: &str) -> Value {
        self.hear_where(glob, |_| true)
    }

    pub fn hear_return(&self, id: &str, function: &str) -> Value {
        self.hear_where(&format!("salt/job/*/ret/{id}"), |it| it["fun"] == function)
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for file in ["watch.err", "events.err", "events.out"] {
                eprintln!("{file}:\n{:.6000}", self.site.read(file));
            }
        }
    }
}

pub fn give_pillar(site: &Site, id: &str, pillar: &str) {
    site.write(&format!("pillar/{id}.sls"), pillar);
    site.write("pillar/top.sls", &format!("base: {{{id}: [{id}]}}"));
}

/// The file is `salt/reaction.sls`.
pub fn give_reactor(site: &Site, glob: &str, file: &str) {
    site.write("salt/reaction.sls", file);
    let rule = format!("reactor: [{{'{glob}': ['salt://reaction.sls']}}]");
    site.write("master.d/reactor.conf", &rule);
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
