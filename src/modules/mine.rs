//! The mine, which only the controller can reach. It lasts for one job.

use crate::runtime::prelude::*;

/// Tells the controller that the call comes from a pillar file. It does not look at this in a
/// host's calls.
pub const FROM_PILLAR: &str = "__pub_from_pillar";
pub const GET: &str = "mine.get";
/// What else a host can ask of the controller, about its own entries only.
pub const KEEP: &str = "mine keep";
pub const FORGET: &str = "mine forget";
pub const DECLARED: &str = "mine declared";

exec! {
    /// Ask other hosts of the roster for one of their `mine_functions`.
    "mine.get" => get(Question {
        /// The target, the function or its alias, and optionally the `tgt_type`.
        args: Varargs,
        /// The same by name: `tgt`, `fun`, `tgt_type`.
        kwargs: Rest,
    }),
    /// Call a function now, and give its result to `mine.get` for the rest of the job.
    "mine.send" => send(Send {
        /// The function, or with `mine_function` the name of the entry.
        name: String,
        /// Its arguments.
        args: Varargs,
        /// Its keywords, and `mine_function`, `allow_tgt` and `allow_tgt_type`.
        kwargs: Rest,
    }),
    /// Make the next `mine.get` call this host's `mine_functions` anew.
    "mine.update" strict => update(Update {
        /// Also drop what `mine.send` gave.
        clear: bool,
        /// Functions to send now, in place of the declared ones.
        mine_functions: Option<Value>,
    }),
    /// Drop one entry of this host. A declared function is called again when it is next asked for.
    "mine.delete" strict => delete(Delete {
        /// Its name.
        fun: String,
    }),
    /// Drop all this host's entries.
    "mine.flush" strict => flush(NoArguments),
    /// The host's `mine_functions` that it can call.
    "mine.valid" strict => valid(NoArguments),
}

/// One of `mine_functions`.
pub struct Declaration {
    pub function: String,
    pub arguments: Arguments,
    /// `allow_tgt` and `allow_tgt_type`: who may read the result.
    pub readers: Map,
}

impl Declaration {
    /// It holds keywords or a list of arguments, and with `mine_function` among them its name is an
    /// alias.
    pub fn read(name: &str, declared: &Value) -> Declaration {
        let mut arguments = Arguments::default();
        for item in declared.items() {
            match item {
                Value::Map(keywords) => arguments.keywords.extend(keywords.clone()),
                other => arguments.positional.push(other.clone()),
            }
        }
        Declaration::of_call(name, arguments)
    }

    fn of_call(name: &str, mut arguments: Arguments) -> Declaration {
        let mut take = |key| arguments.keywords.remove(key).filter(Value::is_truthy);
        let function = take("mine_function").map_or(name.into(), |it| it.to_string());
        let readers = ["allow_tgt", "allow_tgt_type"].map(|key| Some((key, take(key)?)));
        Declaration {
            function,
            readers: readers.into_iter().flatten().collect(),
            arguments,
        }
    }

    fn send(self, name: &str, live: &Live) -> Result<bool> {
        let returned = live.call_for_return(&self.function, self.arguments)?;
        let value = returned.value.map_err(|error| anyhow!(error));
        let value = value.with_context(|| format!("{} failed", self.function))?;
        ensure!(returned.retcode == 0, "{} failed", self.function);
        tell(live, KEEP, vec![name.into(), value, self.readers.into()])?;
        Ok(true)
    }
}

fn tell(host: &Host, request: &str, words: Vec<Value>) -> Result<Value> {
    ensure!(
        host.masters_opts().is_none(),
        "only a host has entries in the mine; call this from a state"
    );
    host.ask_controller(request, words.into())
}

fn get(Question { args, kwargs }: Question, scope: &Scope) -> Result<Value> {
    let mut arguments = Arguments {
        positional: args.0,
        keywords: kwargs.0,
    };
    arguments
        .keywords
        .insert(FROM_PILLAR, scope.calls_stay_here());
    scope.ask_controller(GET, arguments)
}

fn send(Send { name, args, kwargs }: Send, live: &Live) -> Result<bool> {
    let arguments = Arguments {
        positional: args.0,
        keywords: kwargs.0,
    };
    Declaration::of_call(&name, arguments).send(&name, live)
}

fn declared(host: &Host) -> Result<Map> {
    Map::from_value(tell(host, DECLARED, Vec::new())?)
}

/// `None`, as in Salt, if there is nothing to update.
fn update(args: Update, live: &Live) -> Result<Option<bool>> {
    let (functions, is_given) = match args.mine_functions.filter(Value::is_truthy) {
        Some(Value::Map(given)) => (given, true),
        Some(names) => (names.items().iter().map(|it| (it, ())).collect(), true),
        None => (declared(live)?, false),
    };
    if functions.is_empty() {
        return Ok(None);
    }
    let stale = (!args.clear).then(|| Value::from_iter(functions.keys()));
    tell(live, FORGET, Vec::from_iter(stale))?;
    for (name, declared) in functions.iter().filter(|_| is_given) {
        let name = name.to_string();
        Declaration::read(&name, declared).send(&name, live)?;
    }
    Ok(Some(true))
}

fn delete(Delete { fun }: Delete, live: &Live) -> Result<bool> {
    tell(live, FORGET, vec![fun.into()]).map(|_| true)
}

fn flush(_: NoArguments, live: &Live) -> Result<bool> {
    tell(live, FORGET, Vec::new()).map(|_| true)
}

fn valid(_: NoArguments, host: &Host) -> Result<Option<Map>> {
    let declared = declared(host)?;
    let described = declared.iter().filter_map(|(name, written)| {
        let call = Declaration::read(&name.to_string(), written);
        host.has_function(&call.function).then_some(())?;
        if *name == *call.function {
            return Some((name, written.clone()));
        }
        let keywords = call.arguments.keywords.into_iter();
        let keywords = keywords.map(|(key, value)| map! {key => value}.into());
        let arguments = Value::from_iter(call.arguments.positional.into_iter().chain(keywords));
        Some((name, map! {call.function => arguments}.into()))
    });
    Ok((!declared.is_empty()).then(|| described.collect()))
}
