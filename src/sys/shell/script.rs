//! A piece of shell script, in which text stays text.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

/// For one `emit`.
const PIECE: usize = 32 << 10;

#[derive(Clone, Default)]
pub struct Script(Vec<u8>);

impl Script {
    pub fn new(code: &str) -> Script {
        Script::default().code(code)
    }

    /// brine's own, after a space.
    pub fn code(mut self, code: impl ToString) -> Script {
        self.0.push(b' ');
        self.0.extend(code.to_string().bytes());
        self
    }

    pub fn then(mut self, more: Script) -> Script {
        self.0.extend(more.0);
        self
    }

    /// Joined to what is before it.
    pub fn quoted(mut self, text: impl AsRef<OsStr>) -> Script {
        let parts = Vec::from_iter(
            text.as_ref()
                .as_encoded_bytes()
                .split(|byte| *byte == b'\''),
        );
        self.0
            .extend([b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat());
        self
    }

    pub fn word(self, text: impl AsRef<OsStr>) -> Script {
        self.code("").quoted(text)
    }

    pub fn words(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Script {
        words.into_iter().fold(self, Script::word)
    }

    /// It has a slash, and cannot be taken for an option.
    pub fn path(self, path: &Path) -> Script {
        match path.as_os_str().is_empty() {
            // A path that no file has.
            true => self.word("/dev/null/"),
            false => self.word(Path::new(".").join(path)),
        }
    }

    /// A command that prints these bytes.
    pub fn emit(self, bytes: &[u8]) -> Script {
        let mut script = self.code("{ true");
        for piece in bytes.chunks(PIECE) {
            script = script.code("&& emit '");
            for byte in piece {
                match byte {
                    b'\'' | b'\\' | b'-' | ..b' ' | 0x7f.. if *byte != b'\n' => {
                        script.0.extend([b'\\', b'0']);
                        script
                            .0
                            .extend([6, 3, 0].map(|shift| b'0' + (byte >> shift & 7)));
                    }
                    plain => script.0.push(*plain),
                }
            }
            script.0.push(b'\'');
        }
        script.code("; }")
    }

    /// A shell would pass over a NUL, and so act on another name.
    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self.0.contains(&0) {
            true => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a name or an argument holds a NUL byte",
            )),
            false => Ok(self.0),
        }
    }
}
