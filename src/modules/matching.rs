//! Whether a target expression picks this host.

use super::defaults::over;
use crate::data::matcher::Matcher;
use crate::runtime::prelude::*;

arguments! {
    pub struct ById {
        /// The expression.
        tgt: Value,
        /// An ID to try in place of the host's own.
        minion_id: Option<String>,
    }
    pub struct ByValue {
        /// The path and the pattern, such as `os:Deb*`.
        tgt: Value,
        /// What separates them.
        delimiter: String = ":",
    }
    pub struct Trial {
        /// The kind of the expressions.
        tgt_type: String = "compound",
        /// An ID to try in place of the host's own.
        minion_id: Option<String>,
    }
}

macro_rules! matchers {
    ($($(#[doc = $doc:literal])* $name:literal => $kind:ident($arguments:ident)),* $(,)?) => {$(
        exec! { $(#[doc = $doc])* $name strict => $kind($arguments) }

        fn $kind(args: $arguments, scope: &Scope) -> Result<bool> {
            args.matches(stringify!($kind), scope)
        }
    )*};
}

matchers! {
    /// Whether a compound expression picks the host.
    "match.compound" => compound(ById),
    /// Whether the host's ID matches a glob.
    "match.glob" => glob(ById),
    /// Whether the host's ID matches a regular expression.
    "match.pcre" => pcre(ById),
    /// Whether the host's ID is in a list.
    "match.list" => list(ById),
    /// Whether the host has an address, or one in a subnet.
    "match.ipcidr" => ipcidr(ById),
    /// Whether a grain matches a glob.
    "match.grain" => grain(ByValue),
    /// Whether a grain matches a regular expression.
    "match.grain_pcre" => grain_pcre(ByValue),
    /// Whether a pillar value matches a glob.
    "match.pillar" => pillar(ByValue),
    /// Whether a pillar value matches a regular expression.
    "match.pillar_pcre" => pillar_pcre(ByValue),
}

exec! {
    /// The first entry of a table whose key picks the host.
    "match.filter_by" strict => filter_by(FilterBy {
        /// The table.
        lookup: Map,
        trial: Trial,
        /// A dict to merge over the entry.
        merge: Option<Value>,
        /// Add to lists instead of replacing them.
        merge_lists: bool,
        /// The key of the entry for when none matches.
        default: String = "default",
    }),
    /// The keys of a table under which some expression picks the host.
    "match.search_by" strict => search_by(SearchBy {
        /// The table, with a list of expressions under each key.
        lookup: Map,
        trial: Trial,
    }),
    /// The value after the first condition that holds. A condition is true, false or an expression.
    "match.ifelse" strict => if_else(IfElse {
        /// Pairs of a condition and a value, then a default.
        args: Varargs,
        trial: Trial,
    }),
}

fn is_match(
    kind: &str,
    target: &Value,
    delimiter: &str,
    id: Option<&str>,
    scope: &Scope,
) -> Result<bool> {
    let words: Vec<String> = target.items().iter().map(Value::to_string).collect();
    let expression = words.join(if kind == "list" { "," } else { " " });
    let nodegroups = scope
        .opts()
        .get("nodegroups")
        .and_then(Value::as_map)
        .cloned()
        .unwrap_or_default();
    scope.is_matched_by(
        &Matcher::with_delimiter(kind, &expression, delimiter, &nodegroups)?,
        id.unwrap_or(scope.id()),
    )
}

impl ById {
    fn matches(&self, kind: &str, scope: &Scope) -> Result<bool> {
        is_match(kind, &self.tgt, ":", self.minion_id.as_deref(), scope)
    }
}

impl ByValue {
    fn matches(&self, kind: &str, scope: &Scope) -> Result<bool> {
        is_match(kind, &self.tgt, &self.delimiter, None, scope)
    }
}

impl Trial {
    fn passes(&self, target: &Value, scope: &Scope) -> Result<bool> {
        target.as_bool().map_or_else(
            || {
                is_match(
                    &self.tgt_type,
                    target,
                    ":",
                    self.minion_id.as_deref(),
                    scope,
                )
            },
            Ok,
        )
    }
}

fn filter_by(args: FilterBy, scope: &Scope) -> Result<Value> {
    for (target, entry) in &args.lookup {
        if args.trial.passes(target, scope)? {
            return args
                .merge
                .filter(Value::is_truthy)
                .map_or(Ok(entry.clone()), |upper| {
                    over(entry.clone(), upper, args.merge_lists)
                });
        }
    }
    Ok(args.lookup.get(&args.default).into())
}

fn search_by(SearchBy { lookup, trial }: SearchBy, scope: &Scope) -> Result<Option<Vec<Value>>> {
    let mut found = Vec::new();
    for (key, target) in lookup
        .iter()
        .flat_map(|(key, targets)| targets.items().iter().map(move |target| (key, target)))
    {
        found.extend(trial.passes(target, scope)?.then(|| key.clone()));
    }
    Ok(Some(found).filter(|found| !found.is_empty()))
}

fn if_else(IfElse { args, trial }: IfElse, scope: &Scope) -> Result<Value> {
    ensure!(
        args.0.len() % 2 == 1,
        "The ifelse function must have an odd number of arguments!"
    );
    for pair in args.0.chunks_exact(2) {
        if trial.passes(&pair[0], scope)? {
            return Ok(pair[1].clone());
        }
    }
    Ok(args.0.last().into())
}
