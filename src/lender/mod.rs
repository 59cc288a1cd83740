//! The operator's own Salt, which lends what brine lacks. It is looked for only when something is
//! missing.

mod cache;
mod installation;
mod known;
pub mod needs;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, anyhow};
use indexmap::IndexSet;

use self::cache::{Bundle, Cache, Catalogue};
use crate::data::{Map, Value, locked, map};

/// Modules that would start Salt's engine or call a master, or that describe Salt and not brine.
const NEVER_LENT: [&str; 4] = ["state", "mine", "publish", "sys"];
const HOW_TO_BORROW: &str =
    "install Salt on the controller (the package salt-ssh), or name one with `borrow_salt`";

#[derive(Debug, PartialEq)]
pub enum Offer {
    Lent,
    /// Some Salt has it, but there is none to borrow from. With what to do.
    NeedsSalt(String),
    /// The operator's Salt lacks it too. With what to do, if another Salt has it.
    Lacking(Option<String>),
}

pub struct Lender {
    is_off: bool,
    python: OnceLock<Option<PathBuf>>,
    opts: Map,
    catalogue: OnceLock<Result<Catalogue, String>>,
    bundle: OnceLock<Result<Bundle, String>>,
    lent: Mutex<IndexSet<String>>,
}

impl Lender {
    pub fn new(opts: &Map) -> Result<Lender> {
        let choice = opts.get("borrow_salt").filter(|choice| !choice.is_null());
        let switch = choice.map_or(Ok(true), Value::as_flag);
        let python = match (choice, &switch) {
            (_, Ok(false)) => OnceLock::from(None),
            (Some(path), Err(_)) => OnceLock::from(Some(installation::named(&path.to_string())?)),
            _ => OnceLock::new(),
        };
        Ok(Lender {
            is_off: matches!(switch, Ok(false)),
            python,
            opts: opts.clone(),
            catalogue: OnceLock::new(),
            bundle: OnceLock::new(),
            lent: Mutex::default(),
        })
    }

    /// The interpreter that Salt is installed in. Looking for it starts no program.
    pub fn python(&self) -> Option<&Path> {
        self.python.get_or_init(installation::usual).as_deref()
    }

    /// What to do where there is no Salt to borrow from.
    pub fn advice(&self) -> &'static str {
        if self.is_off {
            "it could be borrowed from Salt, but `borrow_salt` is False"
        } else {
            HOW_TO_BORROW
        }
    }

    fn cache(&self) -> Result<Cache> {
        Cache::new(self.python().context(self.advice())?, &self.opts)
    }

    fn catalogue(&self) -> Result<&Catalogue> {
        let read = || self.cache()?.catalogue();
        let catalogue = self.catalogue.get_or_init(|| read().map_err(explained));
        catalogue.as_ref().map_err(|why| anyhow!("{why}"))
    }

    /// `kind` is `function` or `state`. Of other kinds, only Salt's loader can tell what it has.
    pub fn offer(&self, kind: &str, name: &str) -> Offer {
        let module = name.split('.').next().unwrap_or(name);
        if kind == "function" && NEVER_LENT.contains(&module) {
            return Offer::Lacking(None);
        }
        let (is_listed, home) = (
            ["function", "state"].contains(&kind),
            known::home(kind, name),
        );
        match (self.catalogue(), home) {
            (Ok(catalogue), _) if !is_listed || catalogue.has(kind, name) => Offer::Lent,
            (Ok(catalogue), home) => Offer::Lacking(home.map(|_| {
                format!(
                    "Salt {} lacks it too: install the saltext package that has `{module}` into \
                     it, or name a Salt that has it with `borrow_salt`",
                    catalogue.version
                )
            })),
            (Err(_), None) if is_listed && self.python().is_none() => Offer::Lacking(None),
            (Err(why), home) => Offer::NeedsSalt(format!("{}{why}", home.unwrap_or_default())),
        }
    }

    pub fn note(&self, what: String) {
        locked(&self.lent).insert(what);
    }

    pub fn take_lent(&self) -> IndexSet<String> {
        std::mem::take(&mut locked(&self.lent))
    }

    /// All that was borrowed, in one sentence.
    pub fn account(&self) -> Option<String> {
        let mut lent = Vec::from_iter(locked(&self.lent).iter().cloned());
        lent.sort();
        let version = &self.catalogue.get()?.as_ref().ok()?.version;
        let place = self.python()?.display();
        (!lent.is_empty()).then(|| {
            format!(
                "borrowed from Salt {version} ({place}): {}",
                lent.join(", ")
            )
        })
    }

    /// What `borrower.py` starts with. On the controller it uses Salt where it is installed.
    pub fn terms(&self, is_here: bool) -> Result<Map> {
        let mut terms = map! {
            "code" => include_str!("borrower.py"),
            "version" => &self.catalogue()?.version,
        };
        terms.extend(if is_here {
            map! {"python" => self.python().map(Path::to_owned), "home" => self.cache()?.folder}
        } else {
            let Bundle { sha256, files, .. } = self.bundle()?;
            map! {"bundle" => sha256, "count" => *files}
        });
        Ok(terms)
    }

    /// Salt, packed for hosts.
    pub fn bundle(&self) -> Result<&Bundle> {
        let pack = || self.cache()?.bundle(self.catalogue()?);
        let bundle = self.bundle.get_or_init(|| pack().map_err(explained));
        bundle.as_ref().map_err(|why| anyhow!("{why}"))
    }
}

fn explained(error: anyhow::Error) -> String {
    format!("{error:#}")
}
