//! Colours, and making a host's text safe for a terminal.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Colour {
    Red,
    LightRed,
    Green,
    Yellow,
    Cyan,
}

/// All text from a host reaches the terminal through `paint`.
#[derive(Clone, Copy)]
pub struct Palette {
    pub is_on: bool,
}

impl Palette {
    pub fn paint(self, colour: Colour, text: &str) -> String {
        let code = match colour {
            _ if !self.is_on => return escape(text),
            Colour::Red => "0;31",
            Colour::LightRed => "0;1;31",
            Colour::Green => "0;32",
            Colour::Yellow => "0;1;33",
            Colour::Cyan => "0;36",
        };
        format!("\x1b[{code}m{}\x1b[0;0m", escape(text))
    }
}

/// Control characters, and those that reverse the direction of writing, could redraw what other
/// hosts returned.
fn is_dangerous(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace_dangerous(text: &str, write: impl Fn(&mut String, u32) -> std::fmt::Result) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_dangerous(c) {
            write(&mut safe, c.into()).expect("a String takes any text");
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The escape character becomes `?`, as in Salt.
pub fn escape(text: &str) -> String {
    replace_dangerous(text, |safe, code| match code {
        0x1b => safe.write_char('?'),
        _ if code < 0x100 => write!(safe, "\\x{code:02x}"),
        _ => write!(safe, "\\u{code:04x}"),
    })
}

/// JSON lets some of them stand in a string; written this way they mean the same.
pub fn escape_json(json: &str) -> String {
    replace_dangerous(json, |safe, code| write!(safe, "\\u{code:04x}"))
}

/// Lines as Python splits them: a lone carriage return ends one too.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}
