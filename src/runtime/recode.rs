//! Text in other encodings than UTF-8.

use super::prelude::*;

impl Host {
    /// Converts between two of Python's encodings, with the host's `iconv`. `errors` is `strict`,
    /// `ignore` or `replace`.
    pub fn recode(&self, bytes: Vec<u8>, from: &str, to: &str, errors: &str) -> Result<Vec<u8>> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        let [from, to] = [from, to].map(|name| {
            let name = name
                .to_lowercase()
                .replace('_', "-")
                .replace("latin-", "latin")
                .replace("utf8", "utf-8");
            name.replace("-le", "le").replace("-be", "be")
        });
        match (from.as_str(), to.as_str()) {
            (from, to) if from == to => return Ok(bytes),
            ("utf-8", "utf-8-sig") => return Ok([MARK, &bytes].concat()),
            ("utf-8-sig", "utf-8") => {
                return Ok(bytes.strip_prefix(MARK).unwrap_or(&bytes).to_vec());
            }
            // Windows has no iconv, and many files in UTF-16.
            #[cfg(windows)]
            ("utf-8", "utf-16" | "utf-16le") => {
                let mark = (to == "utf-16").then_some(0xfeff);
                let units = mark
                    .into_iter()
                    .chain(str::from_utf8(&bytes)?.encode_utf16());
                return Ok(units.flat_map(u16::to_le_bytes).collect());
            }
            #[cfg(windows)]
            ("utf-16" | "utf-16le", "utf-8") if !bytes.starts_with(b"\xfe\xff") => {
                let (pairs, odd) = bytes
                    .strip_prefix(b"\xff\xfe")
                    .unwrap_or(&bytes)
                    .as_chunks();
                let units = Vec::from_iter(pairs.iter().map(|pair| u16::from_le_bytes(*pair)));
                let is_sound = odd.is_empty() && String::from_utf16(&units).is_ok();
                ensure!(is_sound || errors != "strict", "the text is not {from}");
                return Ok(String::from_utf16_lossy(&units).into_bytes());
            }
            _ => {}
        }
        ensure!(
            !cfg!(windows),
            "on Windows brine converts only between UTF-8 and UTF-16, not {from} to {to}"
        );
        let to = if errors == "replace" {
            format!("{to}//TRANSLIT")
        } else {
            to
        };
        let mut iconv = Command::new("iconv")
            .arg_if(errors == "ignore", "-c")
            .args(["-f", &from, "-t", &to])
            .stdin(bytes);
        iconv.streams.latin1 = true;
        let output = self.probe(&iconv.runas(Some("")).only_reads())?;
        ensure!(
            output.stderr.is_empty(),
            "cannot convert from {from} to {to}: {}",
            output.complaint()
        );
        Ok(output.stdout.chars().map(|c| c as u8).collect())
    }
}
