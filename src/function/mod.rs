//! Calls as Salt makes them, and how their arguments reach a function's typed struct.

mod bind;
mod convert;
mod declare;
mod words;

pub use bind::{Binder, Field, Param, Rest, Varargs};
pub use convert::{AbsPath, CommaList, FromValue, Mode, Needless, Unsupported};
pub(crate) use declare::arguments;
pub use declare::{NoArguments, prose};
pub use words::keyword;

/// The known name that a misspelt one most likely stands for.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(wanted, name), name))
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, name)| name)
}

/// Whether a keyword is `test`, in any letter case, with two letters swapped, or as other tools say
/// it.
pub fn asks_for_dry_run(keyword: &str) -> bool {
    [
        "test", "etst", "tset", "tets", "dry_run", "dry-run", "dryrun",
    ]
    .iter()
    .any(|spelling| keyword.eq_ignore_ascii_case(spelling))
}
