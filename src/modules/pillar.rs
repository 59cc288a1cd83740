//! Reading pillar.

use super::defaults::Table;
use crate::data::merge;
use crate::runtime::prelude::*;
use crate::sys::READER;

const MASK: &str = "**********";

exec! {
    /// A value from the pillar.
    "pillar.get" | "pillar.fetch" strict => get(Get {
        /// Its path, such as `app:servers:0`.
        key: String,
        /// What to return if there is none.
        default: Value = "",
        /// If both are dicts, return the default with the value merged over it.
        merge: bool,
        /// What separates the steps of the path.
        delimiter: String = ":",
        /// With `merge`, add to lists instead of replacing them.
        merge_nested_lists: bool,
        /// A value that is asked for by name is never masked.
        _unmask: Needless,
    }),
    /// The whole pillar, or what is under one top-level key.
    "pillar.items" | "pillar.raw" | "pillar.data" strict => items(Items {
        /// The key.
        key: Option<String>,
        /// A value that is asked for by name is never masked.
        _unmask: Needless,
    }),
    /// The values of the named keys. On the command line their values are masked.
    "pillar.item" strict => item(Item {
        /// The keys.
        args: Varargs,
        /// What to give for one that is missing, instead of leaving it out.
        default: Option<Value>,
        /// What separates the steps of a key that is a path.
        delimiter: String = ":",
    }),
    /// The top-level keys.
    "pillar.ls" strict => ls(NoArguments),
    /// The pillar with the type of each value in its place.
    "pillar.obfuscate" strict => obfuscate(NoArguments),
    /// The keys of a dict in the pillar.
    "pillar.keys" strict => keys(Keys {
        /// Its path.
        key: String,
        /// What separates the steps of the path.
        delimiter: String = ":",
    }),
    /// Choose an entry of a table by a value in the pillar.
    "pillar.filter_by" strict => filter_by(FilterBy {
        /// The table. Its keys may be globs.
        lookup_dict: Map,
        /// The path of the value.
        pillar: String,
        table: Table,
    }),
    /// Whether `pillar_roots` has a file. Only the controller can tell.
    "pillar.file_exists" strict => file_exists(FileExists {
        /// The path, from the roots.
        path: PathBuf,
        /// The environment. Default: any.
        saltenv: Option<String>,
    }),
}

fn get(args: Get, scope: &Scope) -> Result<Value> {
    Ok(
        match (
            scope
                .pillar()?
                .traverse(&args.key, &args.delimiter)
                .cloned(),
            args.default,
        ) {
            (Some(Value::Map(found)), Value::Map(mut default)) if args.merge => {
                merge::update(&mut default, found, args.merge_nested_lists);
                default.into()
            }
            (found, default) => found.unwrap_or(default),
        },
    )
}

fn items(args: Items, scope: &Scope) -> Result<Value> {
    let pillar = scope.pillar()?;
    Ok(args.key.map_or_else(
        || Map::clone(&pillar).into(),
        |key| pillar.get(&key).cloned().unwrap_or(Map::new().into()),
    ))
}

fn item(
    Item {
        args,
        default,
        delimiter,
    }: Item,
    scope: &Scope,
) -> Result<Value> {
    let pillar = scope.pillar()?;
    let found = Value::Map(
        args.0
            .iter()
            .filter_map(|key| {
                Some((
                    key,
                    pillar
                        .traverse(&key.to_string(), &delimiter)
                        .or(default.as_ref())?,
                ))
            })
            .collect(),
    );
    let mask = |value: &Value| {
        if value.is_truthy() {
            MASK.into()
        } else {
            value.clone()
        }
    };
    Ok(if scope.invocation.from_operator {
        replace_scalars(&found, &mask)
    } else {
        found
    })
}

fn ls(_: NoArguments, scope: &Scope) -> Result<Value> {
    Ok(scope.pillar()?.keys().collect())
}

fn obfuscate(_: NoArguments, scope: &Scope) -> Result<Value> {
    Ok(replace_scalars(
        &Map::clone(&*scope.pillar()?).into(),
        &|value| format!("<{}>", value.type_name()).into(),
    ))
}

fn replace_scalars(value: &Value, replace: &dyn Fn(&Value) -> Value) -> Value {
    match value {
        Value::Map(map) => Value::Map(
            map.iter()
                .map(|(key, item)| (key, replace_scalars(item, replace)))
                .collect(),
        ),
        Value::List(items) => items
            .iter()
            .map(|item| replace_scalars(item, replace))
            .collect(),
        scalar => replace(scalar),
    }
}

fn keys(Keys { key, delimiter }: Keys, scope: &Scope) -> Result<Value> {
    let pillar = scope.pillar()?;
    let found = pillar
        .traverse(&key, &delimiter)
        .with_context(|| format!("Pillar key not found: {key}"))?;
    Ok(found
        .as_map()
        .with_context(|| format!("Pillar value in key {key} is not a dict"))?
        .keys()
        .collect())
}

fn filter_by(args: FilterBy, scope: &Scope) -> Result<Value> {
    args.table.choose(
        &args.lookup_dict,
        scope.pillar()?.traverse(&args.pillar, ":"),
    )
}

fn file_exists(FileExists { path, saltenv }: FileExists, scope: &Scope) -> Result<bool> {
    let opts = scope
        .masters_opts()
        .context("No pillar_roots found. Call pillar.file_exists from a pillar or SLS file")?;
    let usual = map! {"base" => "/srv/pillar"};
    let roots = opts.get("pillar_roots").and_then(Value::as_map);
    let roots = roots.unwrap_or(&usual);
    let saltenv = saltenv.filter(|name| !name.is_empty());
    let listed: Vec<&Value> = match &saltenv {
        Some(name) => Vec::from_iter(roots.get(name).or(roots.get("__env__"))),
        None => roots.values().collect(),
    };
    let environment = saltenv.as_deref().unwrap_or(scope.saltenv());
    for root in listed.into_iter().flat_map(Value::items) {
        let folders = READER.glob(&root.to_string().replace("__env__", environment))?;
        if folders.iter().any(|it| READER.is_file(it.join(&path))) {
            return Ok(true);
        }
    }
    Ok(false)
}
