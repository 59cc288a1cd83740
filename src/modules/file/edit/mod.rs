//! Edits to text files. Each works on the text in memory; `Edit` shows the difference and writes
//! it.

pub mod block;
pub mod comment;
pub mod line;
mod markers;
pub mod replace;

use crate::data::pattern::{MULTILINE, Pattern};
use crate::data::{diff, text};
use crate::runtime::prelude::*;
use crate::sys::paths::with_suffix;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Edit {
    /// With links followed.
    pub path: PathBuf,
    /// Without any byte order mark, which is put back when the file is written.
    pub old: String,
    pub new: String,
    mark: &'static str,
    encoding: Option<String>,
    /// For `file.replace`, the path as given. Its backup is the login's own, and a link gets a link
    /// to that.
    replaces_at: Option<PathBuf>,
}

/// The suffix of a copy to keep beside the file, from an argument that may be false.
pub fn backup_suffix(given: &Value) -> Option<String> {
    given.as_flag().unwrap_or(true).then(|| given.to_string())
}

impl Edit {
    pub fn open(path: &Path, encoding: Option<String>, host: &Host) -> Result<Edit> {
        let path = host.real_path(path);
        let mut bytes = host
            .read(&path)?
            .with_context(|| format!("File not found: {}", path.display()))?;
        match &encoding {
            Some(encoding) => bytes = host.recode(bytes, encoding, "utf-8", "strict")?,
            None if diff::is_binary(&bytes) => {
                bail!(
                    "Cannot perform string replacements on a binary file: {}",
                    path.display()
                )
            }
            None => {}
        }
        let mut old = text::decode(&bytes);
        let mark = if old.starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        old.drain(..mark.len());
        Ok(Edit {
            path,
            new: old.clone(),
            old,
            mark,
            encoding,
            replaces_at: None,
        })
    }

    /// As `open`, taking a missing file for an empty one.
    pub fn open_or_new(path: &Path, encoding: Option<String>, host: &Host) -> Result<Edit> {
        if host.exists(path) {
            return Edit::open(path, encoding, host);
        }
        Ok(Edit {
            path: host.real_path(path),
            old: String::new(),
            new: String::new(),
            mark: "",
            encoding,
            replaces_at: None,
        })
    }

    pub fn changes(&self) -> bool {
        self.old != self.new
    }

    fn bytes_of(&self, text: &str) -> Vec<u8> {
        [self.mark.as_bytes(), &text::encode(text)].concat()
    }

    pub fn diff(&self) -> String {
        let [old, new] =
            [&self.old, &self.new].map(|side| text::decode_for_display(&self.bytes_of(side)));
        diff::unified(&old, &new)
    }

    /// The diff, or only whether there is one.
    pub fn report(&self, show_changes: bool) -> Value {
        if show_changes {
            self.diff().into()
        } else {
            self.changes().into()
        }
    }

    /// Whether the regular expression matches, where `$` also matches before a CRLF.
    pub fn holds(&self, regex: &str) -> Result<bool> {
        let pattern = Pattern::new(regex, MULTILINE)?;
        Ok(pattern.search(&self.new)?.is_some()
            || self.new.contains('\r')
                && pattern
                    .search(&text::with_endings(&self.new, "\n"))?
                    .is_some())
    }

    /// Each with the file's own line ending, also where it is several lines.
    fn ended(&self, lines: &[impl AsRef<str>]) -> String {
        let joined: String = lines
            .iter()
            .flat_map(|line| [line.as_ref(), "\n"])
            .collect();
        if text::line_ending(&self.new) == "\n" {
            joined
        } else {
            text::with_endings(&joined, "\r\n")
        }
    }

    pub fn append(&mut self, lines: &[impl AsRef<str>]) {
        let is_ended = self.new.is_empty() || self.new.ends_with('\n');
        let ending = if is_ended {
            ""
        } else {
            text::line_ending(&self.new)
        };
        let added = self.ended(lines);
        self.new.extend([ending, &added]);
    }

    pub fn prepend(&mut self, lines: &[impl AsRef<str>]) {
        self.new.insert_str(0, &self.ended(lines));
    }

    /// Tells the later states of a dry run of the new text.
    pub fn foresee(&self, host: &Host) {
        if host.foresees() {
            let content = self
                .encoding
                .is_none()
                .then(|| self.bytes_of(&self.new).into());
            host.foresee(&self.path, Thing::File(content), Attributes::default());
        }
    }

    /// Writes the file if it changes or is missing, first copying it to its name plus `backup`.
    pub fn commit(&self, backup: Option<&str>, live: &Live) -> Result<()> {
        let exists = live.exists(&self.path);
        if exists && !self.changes() {
            return Ok(());
        }
        let mut bytes = self.bytes_of(&self.new);
        if let Some(encoding) = &self.encoding {
            bytes = live.recode(bytes, "utf-8", encoding, "strict")?;
        }
        if let Some(suffix) = backup.filter(|_| exists) {
            let owner = if self.replaces_at.is_some() {
                Attributes::own()
            } else {
                Attributes::default()
            };
            live.duplicate(&self.path, &with_suffix(&self.path, suffix), owner)?;
            if let Some(given) = &self.replaces_at
                && let Entry::Link(target) = live.entry(given)?
            {
                let [link, target] = [given, &target].map(|path| with_suffix(path, suffix));
                live.replace_link(link, target)?;
            }
        }
        live.write_file(&self.path, bytes)
    }
}
