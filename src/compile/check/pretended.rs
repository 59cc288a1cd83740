//! The host of a check. It makes up what only a real one could answer, and notes that it did.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::findings::{Finding, Kind};
use super::names;
use crate::compile::custom::Side;
use crate::compile::{Link, Master};
use crate::data::{Map, Value, locked, yaml};
use crate::runtime::{Lack, Remote};
use crate::template;
use crate::wire::{Call, Return};

/// For functions whose answers have a known shape.
const ANSWERS: [(&str, &str); 7] = [
    ("cmd.run_all", "{retcode: 0, stdout: '', stderr: ''}"),
    ("cmd.retcode pkg.version_cmp", "0"),
    ("mine.get network.interfaces pkg.list_pkgs", "{}"),
    ("network.ip_addrs network.ipaddrs", "[192.0.2.10]"),
    ("user.list_users", "[root]"),
    (
        "user.info",
        "{name: user, uid: 1000, gid: 1000, home: /home/user, shell: /bin/sh, groups: [user]}",
    ),
    ("group.info", "{name: user, gid: 1000, members: []}"),
];
/// For the others, one after another until a file renders.
const GUESSES: [&str; 4] = ["''", "'1'", "{}", "[{}]"];
/// It is one word, and base64 too.
const SECRET: &str = "c2VjcmV0";

pub struct Pretended {
    pub master: Arc<Master>,
    pub grains: Mutex<Map>,
    guess: AtomicUsize,
    notes: Mutex<Vec<Finding>>,
    /// How often it has made something up.
    pretences: AtomicUsize,
}

/// The end of some work for a pretended host.
pub struct Trial<T> {
    pub result: Result<T>,
    /// It used an answer that was made up.
    pub is_doubtful: bool,
    pub notes: Vec<Finding>,
}

impl Pretended {
    pub fn new(master: &Arc<Master>, grains: Map) -> Pretended {
        Pretended {
            master: master.clone(),
            grains: grains.into(),
            guess: AtomicUsize::default(),
            notes: Mutex::default(),
            pretences: AtomicUsize::default(),
        }
    }

    pub fn once<T>(&self, work: impl FnOnce() -> Result<T>) -> Trial<T> {
        self.pretences.store(0, Ordering::Relaxed);
        Trial {
            result: work(),
            is_doubtful: self.pretences.load(Ordering::Relaxed) > 0,
            notes: std::mem::take(&mut locked(&self.notes)),
        }
    }

    /// Where it fails after a guess, it is tried with the others.
    pub fn with_each_guess<T>(&self, work: &dyn Fn() -> Result<T>) -> Trial<T> {
        let first = self.once(work);
        let retry = |guess| {
            self.guess.store(guess, Ordering::Relaxed);
            Some(self.once(work)).filter(|trial| trial.result.is_ok())
        };
        let may_help = first.result.is_err() && first.is_doubtful;
        let better = may_help.then(|| (1..GUESSES.len()).find_map(retry));
        self.guess.store(0, Ordering::Relaxed);
        better.flatten().unwrap_or(first)
    }

    fn note(&self, finding: Finding) {
        let place = template::call_site();
        // Without the lines around it, which in pillar are secrets.
        let text = place.map(|place| format!("{place}: {}", finding.text));
        locked(&self.notes).push(Finding {
            text: text.unwrap_or(finding.text),
            ..finding
        });
    }

    fn answer(&self, function: &str, side: Side) -> Value {
        let known = ANSWERS
            .iter()
            .find(|(names, _)| names.split(' ').any(|name| name == function));
        let guess = GUESSES[self.guess.load(Ordering::Relaxed)];
        let answer = yaml::load(known.map_or(guess, |(_, answer)| answer)).unwrap_or_default();
        let verdict = names::judge(&self.master, side, "function", function);
        if !verdict.iter().any(|it| it.kind == Kind::Error) {
            let went_on = format!("the check went on as if it gave {}", answer.repr());
            let text = format!("{function} needs the host; {went_on}");
            self.note(Finding::new(Kind::Unchecked, text));
        }
        verdict.into_iter().for_each(|it| self.note(it));
        self.pretences.fetch_add(1, Ordering::Relaxed);
        answer
    }
}

impl Link for Pretended {
    fn grains(&self) -> Result<Map> {
        Ok(locked(&self.grains).clone())
    }
}

impl Remote for Pretended {
    fn call(&self, Call { function, .. }: Call) -> Result<Return> {
        let value = match function.as_str() {
            // Asked only for slow grains that the profile lacks.
            "grains.item" => Map::new().into(),
            _ => self.answer(&function, Side::Hosts),
        };
        Ok(Return {
            value: Ok(value),
            retcode: 0,
        })
    }

    fn make_up(&self, lack: Lack) -> Option<Value> {
        Some(match lack {
            Lack::Function(name) => self.answer(name, Side::Master),
            Lack::Key(program) => {
                let text = format!("{program} could not decrypt; the check made such values up");
                locked(&self.notes).push(Finding::new(Kind::Unchecked, text));
                self.pretences.fetch_add(1, Ordering::Relaxed);
                SECRET.into()
            }
        })
    }
}
