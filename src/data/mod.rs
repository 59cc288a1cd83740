//! Salt's values, and the formats they are read from and written to.

mod arguments;
pub mod cores;
pub mod dice;
pub mod diff;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hash;
pub mod ini;
pub mod json;
mod lock;
pub mod login_url;
mod lookup;
mod map;
pub mod matcher;
pub mod merge;
pub mod meter;
mod mistake;
pub mod nested;
pub mod pattern;
mod print;
#[cfg(test)]
pub mod random;
mod serde;
pub mod terminal;
pub mod text;
pub mod toml;
mod value;
#[cfg(any(windows, test))]
pub mod windows_words;
pub mod words;
pub mod yaml;

pub use arguments::Arguments;
pub use lock::locked;
pub use map::Map;
pub(crate) use map::map;
pub use mistake::Mistake;
pub use value::Value;
