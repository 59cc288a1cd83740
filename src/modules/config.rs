//! Settings, from wherever they are given: options, then grains, then pillar.

use crate::data::merge::Strategy;
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::sdb::{self, Reader};

arguments! {
    pub struct Omit {
        /// Skip the options.
        omit_opts: bool,
        /// Skip the pillar.
        omit_pillar: bool,
        /// Skip what the pillar has under `master`.
        omit_master: bool,
        /// Skip the grains.
        omit_grains: bool,
    }
}

exec! {
    /// A setting, by its path. A value like `sdb://PROFILE/NAME` is looked up.
    "config.get" strict => get(Get {
        /// The path, such as `mail:relay`.
        key: String,
        /// What to return if there is none.
        default: Value = "",
        /// What separates the steps of the path.
        delimiter: String = ":",
        /// `recurse` or `overwrite`, to merge what all the sources have instead of taking the
        /// first.
        merge: Option<String>,
        omit: Omit,
    }),
    /// A setting, by its top-level name.
    #[positions(3, "omit_grains omit_pillar omit_master")]
    "config.option" strict => option(Named {
        /// The name.
        value: String,
        /// What to return if there is none.
        default: Option<Value>,
        omit: Omit,
        /// Skip all the sources.
        omit_all: bool,
        /// Take the name as a glob, and return a dict of all that match.
        wildcard: bool,
    }),
    /// A setting that is a dict or a list, with what the options and the pillar have put together.
    #[positions(3, "omit_master omit_pillar")]
    "config.merge" strict => merge(Merged {
        /// The name.
        value: String,
        /// What to return if there is none.
        default: Value = "",
        omit: Omit,
    }),
    /// The settings whose names begin with a word and a dot.
    "config.dot_vals" strict => dot_vals(DotVals {
        /// The word.
        value: String,
    }),
    /// The host's options.
    "config.items" strict => items(NoArguments),
    /// A file mode as four octal digits.
    "config.manage_mode" strict => manage_mode(ManageMode {
        /// The mode.
        mode: Option<Mode>,
    }),
    /// A value from a profile whose `driver` is `env`, `yaml` or `vault`.
    "sdb.get" strict => sdb_get(SdbGet {
        /// `sdb://PROFILE/NAME`. Anything else is returned as it is.
        uri: Value,
        /// Fail on anything else.
        strict: bool,
    }),
}

/// Formulas ask for these options of a minion, and must not get a pillar key of the same name.
fn option_or_its_default(name: &str, scope: &Scope) -> Result<Option<Value>> {
    match (scope.opts().get(name), name) {
        (None, "user") => scope.grain("username"),
        (None, "master") => Ok(Some("salt".into())),
        (given, _) => Ok(given.cloned()),
    }
}

impl Omit {
    /// What each source has under a top-level name, the strongest first.
    fn values(&self, name: &str, scope: &Scope) -> Result<Vec<Value>> {
        let mut found = Vec::new();
        if !self.omit_opts {
            found.extend(option_or_its_default(name, scope)?);
        }
        if !self.omit_grains {
            found.extend(scope.grain(name)?);
        }
        let pillar = scope.pillar()?;
        found.extend(pillar.get(name).filter(|_| !self.omit_pillar).cloned());
        found.extend(
            pillar
                .get("master")
                .and_then(|master| master.get(name))
                .filter(|_| !self.omit_master)
                .cloned(),
        );
        Ok(found)
    }
}

fn get(args: Get, scope: &Scope) -> Result<Value> {
    let name = args.key.split(&args.delimiter).next().unwrap_or_default();
    let mut sources: Vec<Map> = args
        .omit
        .values(name, scope)?
        .into_iter()
        .map(|value| map! {name => value})
        .collect();
    if let Some(strategy) = &args.merge {
        let (strategy, mut merged) = (
            if strategy == "overwrite" {
                Strategy::Overwrite
            } else {
                Strategy::Recurse
            },
            Map::new(),
        );
        sources
            .drain(..)
            .rev()
            .for_each(|source| strategy.merge(&mut merged, source, false));
        sources.push(merged);
    }
    let found = sources
        .iter()
        .find_map(|source| source.traverse(&args.key, &args.delimiter));
    let Some(found) = found else {
        return Ok(args.default);
    };
    ensure!(
        !is_sealed(found),
        "{} is encrypted by ansible-vault, which brine cannot read; move it to pillar",
        args.key
    );
    // A host chooses its own grains, and must not choose what the controller looks up.
    let is_in = |grain: Value| crate::secrets::texts_in(&grain).contains(&found.to_string());
    ensure!(
        sdb::parts(found).is_none()
            || !scope.is_for_another_machine()
            || !scope.grain(name)?.is_some_and(is_in),
        "{} is a grain, and the controller does not look up an sdb:// of the host's choosing; \
         move it to pillar",
        args.key
    );
    sdb::look_up(found.clone(), scope, Reader::Controller)
}

/// How an Ansible inventory gives an encrypted value.
fn is_sealed(value: &Value) -> bool {
    value.get(crate::data::yaml::ANSIBLE_VAULT).is_some()
}

fn option(args: Named, scope: &Scope) -> Result<Value> {
    let first = |name: &str| {
        Ok::<_, anyhow::Error>(
            args.omit
                .values(name, scope)?
                .into_iter()
                .next()
                .filter(|_| !args.omit_all),
        )
    };
    if !args.wildcard {
        return Ok(first(&args.value)?
            .or(args.default.clone())
            .unwrap_or("".into()));
    }
    let (mut matching, grains, pillar) = (Map::new(), scope.grains()?, scope.pillar()?);
    for name in scope
        .opts()
        .keys()
        .chain(grains.keys())
        .chain(pillar.keys())
        .filter_map(Value::as_str)
    {
        if fnmatch(name, &args.value) {
            matching.extend(first(name)?.map(|value| (name.into(), value)));
        }
    }
    Ok(args
        .default
        .clone()
        .filter(|_| matching.is_empty())
        .unwrap_or(matching.into()))
}

fn merge(args: Merged, scope: &Scope) -> Result<Value> {
    let values = Omit {
        omit_grains: true,
        ..args.omit
    }
    .values(&args.value, scope)?;
    let joined = values
        .into_iter()
        .reduce(|stronger, weaker| match (stronger, weaker) {
            (Value::Map(stronger), Value::Map(weaker)) => {
                Value::Map(weaker.into_iter().chain(stronger).collect())
            }
            (Value::List(stronger), Value::List(weaker)) => [stronger, weaker].concat().into(),
            (stronger, _) => stronger,
        });
    Ok(joined.unwrap_or(args.default))
}

fn dot_vals(DotVals { value }: DotVals, scope: &Scope) -> Result<Map> {
    Ok(scope
        .opts()
        .iter()
        .filter(|(name, _)| name.to_string().starts_with(&format!("{value}.")))
        .collect())
}

fn items(_: NoArguments, scope: &Scope) -> Result<Map> {
    Ok(scope
        .opts()
        .iter()
        .filter(|(name, _)| *name != "__master_opts__" && *name != crate::runtime::python::SOURCES)
        .collect())
}

fn manage_mode(ManageMode { mode }: ManageMode, _: &Scope) -> Result<Option<String>> {
    Ok(mode.map(|Mode(bits)| format!("{bits:04o}")))
}

fn sdb_get(SdbGet { uri, strict }: SdbGet, scope: &Scope) -> Result<Value> {
    ensure!(
        !strict || uri.to_string().starts_with("sdb://"),
        "SDB uri must start with \"sdb://\""
    );
    sdb::look_up(uri, scope, Reader::Host)
}
