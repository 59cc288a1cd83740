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

/// The known name that is a slip or two of the finger away.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let slips = if wanted.len() < 8 { 1 } else { 2 };
    let wanted = wanted.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&wanted, name), name))
        .filter(|(distance, _)| *distance <= slips)
        .min()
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
