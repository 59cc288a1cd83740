//! States that call execution functions.

use crate::function::Field;
use crate::runtime::prelude::*;
use crate::runtime::registry;
use crate::wire::Return;

arguments! {
    pub struct Module {
        /// In the old form, the function. Its arguments are the state's; `m_name` stands for its
        /// own `name`.
        name: String,
        _returner: Unsupported,
        /// In the new form, each function as a key, with a list of its arguments.
        kwargs: Rest,
    }
}

state! {
    /// Call execution functions, up to the first that fails. A false return, or a failing `result`
    /// or `retcode` in it, is a failure.
    "module.run" | "module.mod_watch" => run(Module),
    /// Do nothing, but call the functions when a watched state changes.
    "module.wait" | "module.watch" => wait(Module),
}

fn wait(_: Module, _: &Host) -> Result<Plan> {
    Ok(Plan::already_right(""))
}

fn run(
    Module {
        name,
        kwargs: Rest(given),
        ..
    }: Module,
    host: &Host,
) -> Result<Plan> {
    let is_new_form = !given.is_empty() && given.keys().all(|key| key.to_string().contains('.'));
    if is_new_form {
        run_several(given, host)
    } else {
        run_one(name, given, host)
    }
}

fn run_one(function: String, mut given: Map, host: &Host) -> Result<Plan> {
    ensure!(
        host.has_function(&function),
        "Module function {function} is not available"
    );
    let mut arguments = Arguments::default();
    let extra = Map::from_value(given.remove("kwargs").unwrap_or_default()).context("'kwargs'")?;
    for (key, value) in given {
        let key = key.to_string();
        let own = key
            .strip_prefix("m_")
            .filter(|own| ["name", "names", "fun", "state", "saltenv"].contains(own));
        arguments.keywords.insert(own.unwrap_or(&key), value);
    }
    if let Some(entry) = registry::find_exec(&function)
        .filter(|_| !crate::runtime::python::may_have(host.opts(), "function", &function))
    {
        let fields = Field::flatten(entry.fields);
        // `*args` can only follow arguments that are given by position too.
        if let Some(at) = fields
            .iter()
            .position(|field| field.prefix == "*" && arguments.keywords.contains_key(field.name()))
        {
            let mut take = |field: &Field| {
                arguments
                    .keywords
                    .remove(field.name())
                    .or(field.default.map(|make| make()))
                    .unwrap_or_default()
            };
            arguments.positional = fields[..at].iter().map(|field| take(field)).collect();
            arguments
                .positional
                .extend(take(fields[at]).items().iter().cloned());
        }
        let (known, unknown) = arguments
            .keywords
            .into_iter()
            .partition(|(key, _)| fields.iter().any(|field| key == field.name()));
        arguments.keywords = Map::from_pairs(known);
        for (key, _) in unknown {
            entry.pass_over(&key.to_string(), host)?;
        }
    }
    arguments.keywords.extend(extra);
    Ok(Plan::change(
        format!("Module function {function} is set to execute"),
        Map::new(),
        move |live| {
            let value = live.call(&function, arguments).with_context(|| {
                format!("Module function {function} threw an exception. Exception")
            })?;
            Ok(Outcome::new(
                Some(succeeded(&value)),
                format!("Module function {function} executed"),
            )
            .with_changes(map! {"ret" => value}))
        },
    ))
}

fn run_several(calls: Map, host: &Host) -> Result<Plan> {
    // `cmd.run:second` lets one state call a function twice.
    let function_of = |key: &Value| {
        key.to_string()
            .split(':')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    // Salt names the state by all its keywords, those that a watch adds included.
    let is_reaction = host.chunk().is_some_and(|own| own.fun == "mod_watch");
    let added = [
        ("sfun", is_reaction),
        ("__reqs__", !host.invocation.triggers.is_empty()),
    ];
    let names: Value = calls
        .keys()
        .cloned()
        .chain(added.into_iter().filter(|it| it.1).map(|it| it.0.into()))
        .collect();
    let (known, missing): (Vec<_>, Vec<_>) = calls
        .keys()
        .map(function_of)
        .partition(|function| host.has_function(function));
    // Salt means to write a plural "s" here.
    let plural = |functions: &[String]| if functions.len() > 1 { "True" } else { "" };
    if !missing.is_empty() {
        let comment = format!(
            "Unavailable function{}: {}.",
            plural(&missing),
            missing.join(", ")
        );
        return Ok(Plan::Settled(
            Outcome::failed(comment).with_extra("name", names),
        ));
    }
    let prediction = Outcome::pending(format!(
        "Function{} {} to be executed.",
        plural(&known),
        known.join(", ")
    ));
    Ok(Plan::predict(
        prediction.with_extra("name", &names),
        move |live| {
            let (mut failures, mut successes) = (Vec::new(), Vec::new());
            let count = calls.len();
            for (index, (key, given)) in calls.into_iter().enumerate() {
                if !failures.is_empty() {
                    failures.push(format!("'{key}' was not run"));
                    continue;
                }
                let mut arguments = Arguments::default();
                for item in given.items() {
                    match item {
                        Value::Map(keywords) => arguments.keywords.extend(keywords.clone()),
                        other => arguments.positional.push(other.clone()),
                    }
                }
                let comment = |value: &Value, default: &str| match value {
                    Value::Map(map) => map.get("comment").map_or(default.into(), Value::to_string),
                    other => other.to_string(),
                };
                let Return { value, retcode } =
                    live.call_for_return(&function_of(&key), arguments)?;
                match value {
                    Err(error) => failures.push(format!("'{key}' failed: {error}")),
                    Ok(Value::Bool(false)) => failures.push(format!("'{key}': False")),
                    Ok(value) if !succeeded(&value) => failures.push(format!(
                        "'{key}' failed: {}",
                        comment(&value, "(error message N/A)")
                    )),
                    // Salt overlooks a command's exit status here. What follows may count on the
                    // command's work.
                    Ok(value) if retcode != 0 && index + 1 < count => {
                        failures.push(format!("'{key}' failed with status {retcode}: {value}"))
                    }
                    Ok(value) => {
                        successes.push(format!("{key}: {}", comment(&value, "Success")));
                        live.record(key, value);
                    }
                }
            }
            Ok(Outcome::new(
                Some(failures.is_empty()),
                [failures, successes].concat().join(", "),
            )
            .with_extra("name", names))
        },
    ))
}

fn succeeded(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::Map(map) => map.iter().all(|(key, value)| match key.as_str() {
            Some("result") if *value == Value::Bool(false) => false,
            Some("retcode") => *value == Value::Int(0),
            _ => value.as_map().is_none() || succeeded(value),
        }),
        _ => true,
    }
}
