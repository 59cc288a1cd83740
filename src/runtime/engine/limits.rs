//! What a host's settings say of its state runs: which states may run, and how many at once.

use std::sync::{Condvar, Mutex, PoisonError};

use super::keywords;
use crate::data::locked;
use crate::data::matcher::Matcher;
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::restrictions;
use crate::wire::Chunk;

/// The grain that lists SLS names, globs of state functions, and `highstate`.
pub const DISABLED: &str = "state_runs_disabled";
pub const SALTENV_IS_LOCKED: &str = "lock_saltenv is enabled, saltenv cannot be changed";

/// Read once, before the first state.
pub struct Limits {
    disabled: Vec<String>,
    /// For each key of `global_state_conditions` that has conditions, whether the host meets one.
    conditions: Vec<(String, bool)>,
    hides_diffs: bool,
}

/// Salt's sentence, if an entry of the grain disables this SLS.
pub fn sls_refusal(disabled: &[String], sls: &str) -> Option<String> {
    let covers = |entry: &&String| {
        *entry == sls
            || entry
                .strip_suffix('*')
                .is_some_and(|start| start.ends_with('.') && sls.starts_with(start))
    };
    let entry = disabled.iter().find(covers)?;
    Some(format!(
        "The state file \"{sls}\" is currently disabled by \"{entry}\" in the grain {DISABLED}"
    ))
}

impl Limits {
    pub fn of(scope: &Scope) -> Result<Limits> {
        let hides_diffs = scope
            .restriction("obfuscate_templates", true)?
            .unwrap_or_default()
            .as_flag();
        Ok(Limits {
            disabled: restrictions::list(scope.grain(DISABLED)?.as_ref()),
            conditions: conditions(scope).context("global_state_conditions")?,
            hides_diffs: hides_diffs.context("obfuscate_templates")?,
        })
    }

    /// The outcome of a state that may not run on this host.
    pub fn objection(&self, chunk: &Chunk, opts: &Map) -> Option<Outcome> {
        // A reaction to a watch is held back with its state.
        let function = format!(
            "{}.{}",
            chunk.state,
            chunk.args.get_str("sfun").unwrap_or(&chunk.fun)
        );
        let functions = [function, chunk.function()];
        if let Err(refusal) = self.permit(chunk, &functions, opts) {
            return Some(Outcome::failed(format!("{refusal:#}")));
        }
        let applies = |key: &String| key == "*" || *key == chunk.state || functions.contains(key);
        let met = self
            .conditions
            .iter()
            .filter(|(key, _)| applies(key))
            .map(|(_, is_met)| *is_met);
        let is_unmet = met.reduce(|one, other| one || other) == Some(false);
        is_unmet
            .then(|| Outcome::pending("Failed to meet global state conditions. State not called."))
    }

    fn permit(&self, chunk: &Chunk, functions: &[String; 2], opts: &Map) -> Result<()> {
        #[cfg(feature = "controller")]
        crate::runtime::machineless::permit_state(opts, chunk)?;
        let function = &functions[0];
        if let Some(glob) = self
            .disabled
            .iter()
            .find(|glob| functions.iter().any(|name| fnmatch(name, glob)))
        {
            bail!(
                "The state function \"{function}\" is currently disabled by \"{glob}\" in the \
                 grain {DISABLED}"
            );
        }
        if let Some(refusal) = chunk
            .sls
            .as_ref()
            .and_then(|sls| sls_refusal(&self.disabled, sls))
        {
            bail!(refusal);
        }
        restrictions::permit_state(opts, &chunk.state)
            .with_context(|| format!("State '{function}' may not run"))?;
        if let Some(named) = chunk
            .args
            .get("saltenv")
            .filter(|named| named.is_truthy() && opts.is_set("lock_saltenv"))
        {
            ensure!(named.to_string() == chunk.saltenv, SALTENV_IS_LOCKED);
        }
        keywords::check(&chunk.args).with_context(|| chunk.origin.to_string())
    }

    /// `obfuscate_templates`
    pub fn conceal(&self, chunk: &Chunk, changes: &mut Map) {
        for (key, value) in changes
            .iter_mut()
            .filter(|_| self.hides_diffs && chunk.state == "file")
        {
            match value {
                Value::Str(diff) if key == "diff" && diff.contains("\n@@") => {
                    *diff = "<Obfuscated Template>".into()
                }
                Value::Map(of_one_file) => self.conceal(chunk, of_one_file),
                _ => {}
            }
        }
    }
}

fn conditions(scope: &Scope) -> Result<Vec<(String, bool)>> {
    let mut judged = Vec::new();
    for (key, expressions) in Map::from_value(
        scope
            .restriction("global_state_conditions", true)?
            .unwrap_or_default(),
    )? {
        for expression in Vec::<String>::from_value(expressions)? {
            let matcher = Matcher::parse("compound", &expression, &Map::new())?;
            judged.push((key.to_string(), scope.is_matched_by(&matcher, scope.id())?));
        }
    }
    Ok(judged)
}

/// `state_max_parallel`
pub struct Seats {
    free: Mutex<usize>,
    freed: Condvar,
}

pub struct Seat<'a>(&'a Seats);

impl Seats {
    pub fn of(opts: &Map) -> Seats {
        let most = opts
            .get("state_max_parallel")
            .and_then(Value::as_int)
            .and_then(|most| usize::try_from(most).ok());
        Seats {
            free: Mutex::new(most.filter(|most| *most > 0).unwrap_or(usize::MAX)),
            freed: Condvar::new(),
        }
    }

    pub fn wait_for_one(&self) -> Seat<'_> {
        *self
            .freed
            .wait_while(locked(&self.free), |free| *free == 0)
            .unwrap_or_else(PoisonError::into_inner) -= 1;
        Seat(self)
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        *locked(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
