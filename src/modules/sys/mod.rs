//! What brine knows of its own functions, and the reference that is made from it.

#[cfg(all(test, feature = "controller"))]
mod reference;

use std::collections::BTreeSet;

use crate::data::pattern::fnmatch;
use crate::function::Field;
use crate::runtime::manuals::{self, Manual};
use crate::runtime::prelude::*;

exec! {
    /// The documentation of execution functions. Not for use in a state: hosts have none.
    "sys.doc" strict => doc(Chosen {
        /// Modules, functions or shell patterns; none for all.
        args: Varargs,
    }),
    /// The documentation of state functions. Not for use in a state: hosts have none.
    "sys.state_doc" strict => state_doc(Chosen),
    /// The names of execution functions.
    "sys.list_functions" => list_functions(Chosen),
    /// The names of state functions.
    "sys.list_state_functions" => list_state_functions(Chosen),
    /// The names of execution modules.
    "sys.list_modules" strict => list_modules(Chosen),
    /// The names of state modules.
    "sys.list_state_modules" strict => list_state_modules(Chosen),
    /// The arguments of execution functions, with their defaults.
    "sys.argspec" strict => argspec(InModule {
        /// A module, a function or a shell pattern; none for all.
        module: Vec<Value>,
    }),
    /// The arguments of state functions, with their defaults.
    "sys.state_argspec" strict => state_argspec(InModule),
    /// Do nothing: brine's modules are always current.
    "sys.reload_modules" strict => reload_modules(NoArguments),
}

impl Chosen {
    fn among(&self, mut manuals: Vec<Manual>) -> std::vec::IntoIter<Manual> {
        let patterns = self.args.texts();
        let matches = |manual: &Manual, pattern: &str| {
            fnmatch(manual.name, pattern) || fnmatch(manual.module(), pattern.trim_end_matches('.'))
        };
        if !patterns.is_empty() {
            manuals.retain(|manual| patterns.iter().any(|pattern| matches(manual, pattern)));
        }
        manuals.into_iter()
    }

    fn names(&self, manuals: Vec<Manual>) -> Value {
        self.among(manuals).map(|manual| manual.name).collect()
    }

    fn modules(&self, manuals: Vec<Manual>) -> Value {
        let modules: BTreeSet<_> = self.among(manuals).map(|manual| manual.module()).collect();
        modules.into_iter().collect()
    }

    fn by_name(&self, manuals: Vec<Manual>, show: fn(&Manual) -> Value) -> Map {
        self.among(manuals)
            .map(|manual| (manual.name, show(&manual)))
            .collect()
    }
}

/// An argument's name, what it takes when left out, and what it is for.
fn argument_parts(field: &Field) -> (String, String, &str) {
    let default = match field
        .default
        .map(|make| make())
        .filter(|value| !value.is_null())
    {
        Some(value) => format!(" (default `{}`)", value.repr()),
        None if field.required && field.default.is_none() => " (required)".into(),
        None => String::new(),
    };
    (
        format!("{}{}", field.prefix, field.name()),
        default,
        Some(field.doc.trim())
            .filter(|doc| !doc.is_empty())
            .unwrap_or(field.note),
    )
}

fn describe(function: &Manual) -> Value {
    let line = |field| {
        let (name, default, doc) = argument_parts(field);
        format!("\n{name}{}\n    {doc}", default.replace('`', ""))
    };
    let arguments: String = function.fields.iter().copied().map(line).collect();
    format!("{}\n{arguments}\n", function.doc.trim()).into()
}

fn specify(function: &Manual) -> Value {
    let fields = &function.fields;
    let named = || fields.iter().filter(|field| field.prefix.is_empty());
    let optional = named().skip_while(|field| field.required && field.default.is_none());
    let has = |prefix| fields.iter().any(|field| field.prefix == prefix);
    map! {
        "args" => Some(named().map(|field| field.name()).collect::<Value>())
            .filter(Value::is_truthy),
        "defaults" => Some(optional.map(|field| field.default.map(|make| make())).collect::<Value>())
            .filter(Value::is_truthy),
        "varargs" => has("*").then_some(true),
        "kwargs" => (has("**") || !function.strict).then_some(true),
    }.into()
}

fn on_the_controller() -> Result<()> {
    ensure!(
        cfg!(feature = "controller"),
        "a host has no documentation; ask for it on brine's command line"
    );
    Ok(())
}

fn doc(chosen: Chosen, _: &Scope) -> Result<Map> {
    on_the_controller()?;
    Ok(chosen.by_name(manuals::functions(), describe))
}

fn state_doc(chosen: Chosen, _: &Scope) -> Result<Map> {
    on_the_controller()?;
    Ok(chosen.by_name(manuals::states(), describe))
}

fn argspec(InModule { module }: InModule, _: &Scope) -> Result<Map> {
    Ok(Chosen {
        args: Varargs(module),
    }
    .by_name(manuals::functions(), specify))
}

fn state_argspec(InModule { module }: InModule, _: &Scope) -> Result<Map> {
    Ok(Chosen {
        args: Varargs(module),
    }
    .by_name(manuals::states(), specify))
}

fn list_functions(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.names(manuals::functions()))
}

fn list_state_functions(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.names(manuals::states()))
}

fn list_modules(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.modules(manuals::functions()))
}

fn list_state_modules(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.modules(manuals::states()))
}

fn reload_modules(_: NoArguments, _: &Scope) -> Result<bool> {
    Ok(true)
}
