//! The forms that a secret takes on its way through a template.

use base64::Engine;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::data::{Value, json};

/// Shorter text is too common inside other words to be masked there.
pub const SHORTEST_PART: usize = 4;
const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A text of several lines is looked for line by line, since a diff or an indent comes between
/// them.
pub fn of(secret: &str) -> Vec<String> {
    let trimmed = secret.trim();
    if trimmed.len() < SHORTEST_PART {
        // `x` and `*` stand for no password at all, and `no` or `22` for a setting beside one.
        let is_word = trimmed.len() > 1 && trimmed.contains(char::is_alphabetic);
        return Vec::from_iter((is_word && !is_flag(trimmed)).then(|| trimmed.to_owned()));
    }
    if is_flag(trimmed) || is_public_key(trimmed) {
        return Vec::new();
    }
    let lines = trimmed
        .lines()
        .map(str::trim)
        .filter(|line| line.len() >= SHORTEST_PART);
    let encoded = base64::engine::general_purpose::STANDARD_NO_PAD.encode(secret);
    lines.flat_map(quoted).chain([encoded]).collect()
}

fn is_flag(text: &str) -> bool {
    Value::from(text).as_flag().is_ok()
}

/// The encoded name of its algorithm starts each of SSH's public keys.
fn is_public_key(text: &str) -> bool {
    let starts = ["AAAAB3NzaC1", "AAAAC3NzaC1", "AAAAE2VjZHNh"];
    let is_key = |word: &str| starts.iter().any(|start| word.starts_with(start));
    text.lines().all(|line| line.split_whitespace().any(is_key))
}

/// As it is, and as it stands inside the quotes of JSON, Python, YAML or SQL, the shell, XML, and
/// in a URL.
fn quoted(line: &str) -> Vec<String> {
    let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let in_url = utf8_percent_encode(line, IN_A_URL).to_string();
    let in_xml = line
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let mut forms = vec![
        in_xml.replace('"', "&#34;").replace('\'', "&#39;"),
        in_xml,
        line.to_owned(),
        inside(json::dump(&line.into(), json::ONE_LINE)),
        inside(serde_json::Value::from(line).to_string()),
        inside(Value::from(line).repr()),
        line.replace('\'', "''"),
        line.replace('\'', r#"'"'"'"#),
        line.replace('\'', r"'\''"),
        in_url.replace("%2F", "/"),
        in_url.replace("%20", "+"),
        in_url,
    ];
    forms.sort();
    forms.dedup();
    forms
}
