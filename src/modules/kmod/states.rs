//! Kernel modules.

use super::loaded::{check_module, normal};
use crate::runtime::prelude::*;

arguments! {
    pub struct Modules {
        /// The module.
        name: String,
        /// At boot too.
        persist: bool,
        /// Several, in place of `name`.
        mods: Vec<String>,
    }
}

state! {
    /// Keep kernel modules loaded.
    "kmod.present" strict => present(Modules),
    /// Keep kernel modules unloaded.
    "kmod.absent" strict => absent(Absent {
        modules: Modules,
        /// Comment their lines out rather than delete them.
        comment: bool = true,
    }),
}

/// "module a", or "modules a, b", and the verb to go with it.
fn phrase(names: &[String]) -> (String, &'static str) {
    if let [one] = names {
        (format!("module {one}"), "is")
    } else {
        (format!("modules {}", names.join(", ")), "are")
    }
}

fn sentence(names: &[String], ending: &str) -> Option<String> {
    let (subject, verb) = phrase(names);
    (!names.is_empty()).then(|| format!("Kernel {subject} {verb} {ending}"))
}

fn named(name: String, mods: Vec<String>) -> Result<Vec<String>> {
    let modules = if mods.is_empty() { vec![name] } else { mods };
    modules
        .iter()
        .try_for_each(|module| check_module(module).map(drop))?;
    Ok(modules)
}

fn present(
    Modules {
        name,
        persist,
        mods,
    }: Modules,
    host: &Host,
) -> Result<Plan> {
    let (loaded, saved) = (host.loaded_modules()?, host.saved_modules()?);
    let is_there = |module: &String| {
        loaded.contains(&normal(module)) && (!persist || saved.contains(&normal(module)))
    };
    let (there, missing): (Vec<_>, Vec<_>) = named(name, mods)?.into_iter().partition(is_there);
    let with = |last: Option<String>| {
        sentence(&there, "already present")
            .into_iter()
            .chain(last)
            .collect::<Vec<_>>()
            .join("\n")
    };
    if missing.is_empty() {
        return Ok(Plan::already_right(with(None)));
    }
    let (predicted, done) = (
        with(sentence(&missing, "set to be loaded")),
        with(Some(format!("Loaded kernel {}", phrase(&missing).0))),
    );
    Ok(Plan::step(predicted, done, Map::new(), move |live| {
        for module in missing {
            let loaded = live
                .load_module(&module, persist)
                .with_context(|| format!("Failed to load kernel module {module}"))?;
            loaded
                .into_iter()
                .for_each(|name| live.record(name, "loaded"));
        }
        Ok(())
    }))
}

fn absent(
    Absent {
        modules: Modules {
            name,
            persist,
            mods,
        },
        comment,
    }: Absent,
    host: &Host,
) -> Result<Plan> {
    let (loaded, saved) = (host.loaded_modules()?, host.saved_modules()?);
    let is_there = |module: &String| {
        loaded.contains(&normal(module)) || persist && saved.contains(&normal(module))
    };
    let (there, gone): (Vec<_>, Vec<_>) = named(name, mods)?.into_iter().partition(is_there);
    let Some(predicted) = sentence(&there, "set to be removed") else {
        return Ok(Plan::already_right(
            sentence(&gone, "already removed").unwrap_or_default(),
        ));
    };
    Ok(Plan::step(
        predicted,
        format!("Removed kernel {}", phrase(&there).0),
        Map::new(),
        move |live| {
            for module in there {
                let removed = live
                    .remove_module(&module, persist, comment)
                    .with_context(|| format!("Failed to remove kernel module {module}"))?;
                removed
                    .into_iter()
                    .for_each(|name| live.record(name, "removed"));
            }
            Ok(())
        },
    ))
}
