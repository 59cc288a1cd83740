//! One entry of PEM text, in its usual layout.

use crate::data::pattern::Pattern;
use crate::runtime::prelude::*;

/// Each entry's label and body. Pillar may have folded the lines, or written their ends as `\n`.
fn entries(text: &str) -> Vec<(&str, &str)> {
    let entry = |start: usize| {
        let (label, rest) = text[start..]
            .strip_prefix("-----BEGIN ")?
            .split_once("-----")?;
        Some((label, rest.split_once(&format!("-----END {label}-----"))?.0))
    };
    text.match_indices("-----BEGIN ")
        .filter_map(|(start, _)| entry(start))
        .collect()
}

fn laid_out(label: &str, body: &str) -> String {
    let body = body.replace("\\n", "\n");
    let (mut text, mut words) = (
        format!("-----BEGIN {label}-----\n"),
        body.split_whitespace(),
    );
    let mut digits = Vec::new();
    while let Some(word) = words.next() {
        match word {
            "Proc-Type:" => text += &format!("{word} {}\n", words.next().unwrap_or_default()),
            "DEK-Info:" => text += &format!("{word} {}\n\n", words.next().unwrap_or_default()),
            _ => digits.extend(word.chars()),
        }
    }
    for line in digits.chunks(64) {
        text.extend(line.iter().chain(&['\n']));
    }
    text + &format!("-----END {label}-----\n")
}

/// The entries of a file or a text whose labels match a regular expression. There is at least one.
/// Unlike Salt's, the error does not show the text.
pub fn entries_of(source: &str, kind: Option<&str>, host: &Host) -> Result<Vec<String>> {
    let file = host
        .is_file(source)
        .then(|| host.read_text(source))
        .transpose()?
        .flatten();
    let wanted = Pattern::new(&format!("(?:{})$", kind.unwrap_or("[0-9A-Z ]+")), 0)?;
    let mut found = Vec::new();
    for (label, body) in entries(file.as_deref().unwrap_or(source)) {
        if wanted.match_start(label)?.is_some() {
            found.push(laid_out(label, body));
        }
    }
    match kind {
        _ if !found.is_empty() => Ok(found),
        Some(kind) => bail!("PEM does not contain a single entry of type {kind}"),
        None => bail!("PEM text not valid"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_reads_the_same_however_its_lines_end() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..100 {
            let digits: String = (0..random.usize(1..200))
                .map(|_| random.alphanumeric())
                .collect();
            let usual = laid_out("EC KEY", &digits);
            let ending = random.choice(["", " ", "\r\n", "\\n", "\n\n  "]).unwrap();
            let text = format!("\u{feff}{}", usual.replace('\n', ending));
            assert_eq!(
                entries_of(&text, None, &Live::for_tests()).unwrap(),
                [usual]
            );
        }
    }
}
