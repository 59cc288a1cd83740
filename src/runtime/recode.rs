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
            _ => {}
        }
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
