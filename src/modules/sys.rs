//! What brine knows of its own functions, and the reference that is made from it.

use std::collections::BTreeSet;

use crate::data::pattern::fnmatch;
use crate::function::Field;
use crate::runtime::prelude::*;
use crate::runtime::registry::{self, Function};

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

fn module(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

impl Chosen {
    fn among(&self, names: Vec<&'static str>) -> impl Iterator<Item = &'static str> {
        let wanted = self.args.texts();
        let is_wanted = move |name: &&str| {
            wanted.is_empty()
                || wanted.iter().any(|it| fnmatch(name, it) || fnmatch(module(name), it.trim_end_matches('.')))
        };
        names.into_iter().filter(is_wanted)
    }
}

/// An argument's name, what it takes when left out, and what it is for.
fn argument_parts(field: &Field) -> (String, String, &str) {
    let default = match field.default.map(|make| make()).filter(|value| !value.is_null()) {
        Some(value) => format!(" (default `{}`)", value.repr()),
        None if field.required && field.default.is_none() => " (required)".into(),
        None => String::new(),
    };
    (
        format!("{}{}", field.prefix, field.name()),
        default,
        Some(field.doc.trim()).filter(|doc| !doc.is_empty()).unwrap_or(field.note),
    )
}

fn describe<Body>(function: &Function<Body>) -> String {
    let line = |field| {
        let (name, default, doc) = argument_parts(field);
        format!("\n{name}{}\n    {doc}", default.replace('`', ""))
    };
    format!("{}\n{}\n", function.doc.trim(), Field::flatten(function.fields).into_iter().map(line).collect::<String>())
}

fn specify<Body>(function: &Function<Body>) -> Map {
    let fields = Field::flatten(function.fields);
    let named = || fields.iter().filter(|field| field.prefix.is_empty());
    let optional = named().skip_while(|field| field.required && field.default.is_none());
    let has = |prefix| fields.iter().any(|field| field.prefix == prefix);
    map! {
        "args" => Some(named().map(|field| field.name()).collect::<Value>()).filter(Value::is_truthy),
        "defaults" => Some(optional.map(|field| field.default.map(|make| make())).collect::<Value>()).filter(Value::is_truthy),
        "varargs" => has("*").then_some(true),
        "kwargs" => (has("**") || !function.strict).then_some(true),
    }
}

fn on_the_controller() -> Result<()> {
    ensure!(cfg!(feature = "controller"), "a host has no documentation; ask for it on brine's command line");
    Ok(())
}

fn doc(chosen: Chosen, _: &Scope) -> Result<Map> {
    on_the_controller()?;
    Ok(chosen
        .among(registry::exec_names())
        .filter_map(|name| Some((name, describe(registry::find_exec(name)?))))
        .collect())
}

fn state_doc(chosen: Chosen, _: &Scope) -> Result<Map> {
    on_the_controller()?;
    Ok(chosen
        .among(registry::state_names())
        .filter_map(|name| Some((name, describe(&registry::find_state(name)?.0))))
        .collect())
}

fn argspec(InModule { module }: InModule, _: &Scope) -> Result<Map> {
    let chosen = Chosen { args: Varargs(module) };
    Ok(chosen
        .among(registry::exec_names())
        .filter_map(|name| Some((name, specify(registry::find_exec(name)?))))
        .collect())
}

fn state_argspec(InModule { module }: InModule, _: &Scope) -> Result<Map> {
    let chosen = Chosen { args: Varargs(module) };
    Ok(chosen
        .among(registry::state_names())
        .filter_map(|name| Some((name, specify(&registry::find_state(name)?.0))))
        .collect())
}

fn list_functions(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.among(registry::exec_names()).collect())
}

fn list_state_functions(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.among(registry::state_names()).collect())
}

fn list_modules(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.among(registry::exec_names()).map(module).collect::<BTreeSet<_>>().into_iter().collect())
}

fn list_state_modules(chosen: Chosen, _: &Scope) -> Result<Value> {
    Ok(chosen.among(registry::state_names()).map(module).collect::<BTreeSet<_>>().into_iter().collect())
}

fn reload_modules(_: NoArguments, _: &Scope) -> Result<bool> {
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fmt::Write;

    use super::*;

    fn page<Body: 'static>(
        title: &str,
        names: Vec<&'static str>,
        find: fn(&str) -> Option<&'static Function<Body>>,
    ) -> String {
        let mut page =
            format!("# {title}\n\nMade from the declarations in the source; see [Functions](../functions.md).\n");
        for of_module in names.chunk_by(|a, b| module(a) == module(b)) {
            write!(page, "\n## {}\n", module(of_module[0])).unwrap();
            let mut listed: Vec<(&str, String)> = Vec::new();
            for &name in of_module {
                let function = find(name).unwrap();
                let line = |field| {
                    let (name, default, doc) = argument_parts(field);
                    format!("- `{name}`{default}: {doc}\n")
                };
                let arguments: String = Field::flatten(function.fields).into_iter().map(line).collect();
                assert!(
                    !function.doc.is_empty() && !arguments.contains(": \n"),
                    "{name} lacks documentation:\n{arguments}"
                );
                write!(page, "\n### {name}\n\n{}\n", function.doc.trim()).unwrap();
                match listed.iter().find(|(_, earlier)| *earlier == arguments && arguments.lines().count() > 2) {
                    Some((earlier, _)) => write!(page, "\nArguments as for `{earlier}`.\n").unwrap(),
                    None if arguments.is_empty() => {}
                    None => write!(page, "\n{arguments}").unwrap(),
                }
                listed.push((name, arguments));
            }
        }
        page
    }

    /// A row for each argument that is never read, with all the functions that have it.
    fn without_effect() -> String {
        let states =
            registry::state_names().into_iter().map(|name| (name, registry::find_state(name).unwrap().0.fields));
        let functions =
            registry::exec_names().into_iter().map(|name| (name, registry::find_exec(name).unwrap().fields));
        let mut rows: BTreeMap<(&str, &str), BTreeSet<&str>> = BTreeMap::new();
        for (name, fields) in states.chain(functions) {
            let is_idle =
                |field: &&Field| field.identifier.starts_with('_') && field.note != <Unsupported as FromValue>::NOTE;
            for field in Field::flatten(fields).into_iter().filter(is_idle) {
                rows.entry((field.name(), field.doc.trim())).or_default().insert(name);
            }
        }
        let unexplained: Vec<_> = rows.iter().filter(|((_, reason), _)| reason.is_empty()).collect();
        assert!(unexplained.is_empty(), "say why these cannot matter, or make them work: {unexplained:?}");
        let mut page = "# Arguments without effect\n\nMade from the declarations in the source. Each is accepted, and cannot \
                        matter here. [Settings](../settings.md) has the options.\n\n| Argument | Of | Why |\n| --- | --- | --- |\n"
            .to_owned();
        for ((argument, reason), names) in rows {
            let names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
            writeln!(page, "| `{argument}` | {} | {reason} |", names.join(", ")).unwrap();
        }
        page
    }

    #[test]
    fn the_reference_matches_the_declarations() {
        let states =
            page("State functions", registry::state_names(), |name| registry::find_state(name).map(|entry| &entry.0));
        let functions = page("Execution functions", registry::exec_names(), registry::find_exec);
        for (file, current) in
            [("states.md", states), ("functions.md", functions), ("without-effect.md", without_effect())]
        {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(file);
            if std::env::var_os("UPDATE_REFERENCE").is_some() {
                std::fs::write(&path, &current).unwrap();
            }
            let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored == current);
            assert!(
                is_current,
                "docs/reference/{file} is out of date: run `UPDATE_REFERENCE=1 cargo test --lib reference`"
            );
        }
    }
}
