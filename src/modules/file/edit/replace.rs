//! Replacing what a regular expression matches.

use super::Edit;
use crate::data::pattern::{self, Pattern};
use crate::data::text;
use crate::runtime::prelude::*;

/// Python's `re` flags: a number, a name, or a list of names.
#[derive(Clone, Copy)]
pub struct Flags(pub i64);

impl FromValue for Flags {
    fn from_value(value: Value) -> Result<Flags> {
        let flag = |item: &Value| match item.to_string().to_uppercase().as_str() {
            "I" | "IGNORECASE" => Ok(pattern::IGNORECASE),
            "M" | "MULTILINE" => Ok(pattern::MULTILINE),
            "S" | "DOTALL" => Ok(pattern::DOTALL),
            "X" | "VERBOSE" => Ok(pattern::VERBOSE),
            "A" | "ASCII" | "U" | "UNICODE" | "L" | "LOCALE" => Ok(0),
            _ => item
                .as_int()
                .with_context(|| format!("holds an invalid re flag: {item}")),
        };
        value
            .items()
            .iter()
            .try_fold(0, |flags, item| Ok(flags | flag(item)?))
            .map(Flags)
    }
}

arguments! {
    pub struct Replacement {
        /// A Python regular expression.
        pattern: String,
        /// What replaces each match; `\1` and `\g<name>` stand for its groups.
        repl: Value,
        /// How many matches to replace; 0 for all.
        count: usize = 0,
        /// `re` flags, by number or name. The default is `MULTILINE`.
        flags: Flags = 8,
        /// It only tunes how Salt reads the file.
        _bufsize: Needless,
        /// Add a line at the end if nothing matches.
        append_if_not_found: bool,
        /// Add a line at the start if nothing matches.
        prepend_if_not_found: bool,
        /// The line to add; else `repl`.
        not_found_content: Option<String>,
        /// The suffix of a copy to keep beside the file, or false.
        backup: Value = ".bak",
        /// Show a diff.
        show_changes: bool = true,
        /// Take a missing file for one with nothing to change.
        ignore_if_missing: bool,
        /// Take backslashes in `repl` as they are.
        backslash_literal: bool,
        /// The file's encoding, if not UTF-8.
        encoding: Option<String>,
    }
}

impl Replacement {
    pub fn edit(&self, path: &Path, host: &Host) -> Result<Edit> {
        let adds = self.append_if_not_found || self.prepend_if_not_found;
        ensure!(
            !(self.append_if_not_found && self.prepend_if_not_found),
            "Only one of append and prepend_if_not_found is permitted"
        );
        let mut edit = Edit::open(path, self.encoding.clone(), host)?;
        let repl = self.repl.to_string();
        let template = if self.backslash_literal {
            repl.replace('\\', r"\\")
        } else {
            repl.clone()
        };
        // Without an encoding Salt matches bytes, so `\w` stops at a letter beyond ASCII.
        let seen = |text: &str| {
            if self.encoding.is_some() {
                text.to_owned()
            } else {
                text::bytewise(text)
            }
        };
        // Lest `.*` take the CR with it, or `$` miss. Whoever names the CR means to handle it.
        let names_cr = |text: &String| {
            ["\r", r"\r", r"\x0d", r"\x0D", r"\015"]
                .iter()
                .any(|cr| text.contains(cr))
        };
        let hides_cr = text::is_crlf(&edit.old) && !names_cr(&self.pattern);
        let old = if hides_cr {
            text::with_endings(&edit.old, "\n")
        } else {
            edit.old.clone()
        };
        let (mut replaced, matches) = Pattern::new(&seen(&self.pattern), self.flags.0)?.replace(
            &seen(&old),
            &template,
            self.count,
        )?;
        if hides_cr {
            replaced = text::with_endings(&replaced, "\r\n");
        }
        let bytes = text::encode(&replaced);
        let strays =
            |bytes: &[u8]| -> usize { bytes.utf8_chunks().map(|it| it.invalid().len()).sum() };
        // A group that is put in twice may repeat what was no UTF-8 before.
        let repeats = template.matches('\\').count() + 1;
        ensure!(
            strays(&bytes) <= strays(&text::encode(&old)) * repeats,
            "The pattern matches part of a character in {}. Give `encoding: utf-8` to match \
             whole characters",
            path.display()
        );
        (edit.new, edit.replaces_at) = (text::decode(&bytes), Some(path.to_owned()));
        let line = self.not_found_content.as_ref().unwrap_or(&repl);
        let is_there = || -> Result<bool> {
            let whole_line = Pattern::new(
                &format!(r"^{}\r?$", pattern::escape(line)),
                self.flags.0 | pattern::MULTILINE,
            )?;
            Ok(whole_line.search(&old)?.is_some())
        };
        match adds && matches == 0 && !is_there()? {
            true if self.prepend_if_not_found => edit.prepend(&[line]),
            true => edit.append(&[line]),
            false => {}
        }
        Ok(edit)
    }
}
