//! Keeps a host's text as text in XML and HTML.

use super::escape;

/// Fit for an element, and for an attribute in quotes. XML has no way to write most control
/// characters, nor the last two of the first plane.
pub fn text(text: &str) -> String {
    let printable = escape(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    htmlize::escape_all_quotes(printable).into_owned()
}
