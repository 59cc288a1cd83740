//! What a record keeps of a diff. It lies on disk, so more is masked than on the screen: all pillar,
//! and whatever looks like a secret that only the host knew.

use std::cell::OnceCell;

use super::redact::SHORTEST_SECRET;
use crate::data::Value;
use crate::secrets::{self, MASK, Mask};

const LARGEST_DIFF: usize = 256 << 10;
/// What states say in place of a diff.
const PHRASES: [&str; 3] = ["New file", "Replace binary file", "<show_changes=False>"];
/// This many letters and digits in a row, with both among them, are a key or a hash.
const SHORTEST_OPAQUE: usize = 16;

pub struct Veil<'a> {
    pillar: &'a Value,
    /// Most runs have no diff, and need none.
    mask: OnceCell<Mask>,
}

impl<'a> Veil<'a> {
    pub fn new(pillar: &'a Value) -> Veil<'a> {
        Veil {
            pillar,
            mask: OnceCell::new(),
        }
    }

    /// `None` if nothing of it may be kept.
    pub fn over(&self, diff: &str) -> Option<String> {
        if PHRASES.contains(&diff) {
            return Some(diff.into());
        } else if !diff.contains("\n@@ -")
            || diff.len() > LARGEST_DIFF
            || diff.contains("PRIVATE KEY")
        {
            return None;
        }
        let mask = self.mask.get_or_init(|| {
            let (mut mask, texts) = (Mask::default(), secrets::texts_in(self.pillar));
            let lines = texts
                .iter()
                .flat_map(|text| text.lines().map(str::trim).chain([text.as_str()]));
            mask.add(
                lines
                    .filter(|line| line.len() >= SHORTEST_SECRET)
                    .map(String::from),
            );
            mask
        });
        Some(
            mask.value(&diff.into())
                .as_str()?
                .split_inclusive('\n')
                .map(veiled_line)
                .collect(),
        )
    }
}

fn veiled_line(line: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    let (sign, rest) = line.split_at(usize::from(line.starts_with(['+', '-'])));
    let mut kept = sign.to_owned();
    for word in rest.split_inclusive(|c: char| c.is_whitespace() || "=:>\"',".contains(c)) {
        let is_opaque = word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
            run.len() >= SHORTEST_OPAQUE
                && run.contains(char::is_numeric)
                && run.contains(char::is_alphabetic)
        });
        let names_secret = secrets::names_a_secret(word.trim_matches(|c| !is_name(c)));
        kept += if is_opaque { "" } else { word };
        if is_opaque || names_secret && !word.ends_with('\n') {
            return kept + MASK + if line.ends_with('\n') { "\n" } else { "" };
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    #[test]
    fn a_diff_keeps_its_plain_lines_and_neither_pillar_nor_what_looks_secret() {
        let pillar = yaml::load("{word: walnut, workers: 8}").unwrap();
        let lines = [
            ("--- \n+++ \n@@ -1,5 +1,5 @@", "--- \n+++ \n@@ -1,5 +1,5 @@"),
            ("-workers = 1", "-workers = 1"),
            ("+workers = 8", "+workers = 8"),
            ("-word: the old one", "-word: M"),
            ("+word: walnut", "+word: M"),
            ("+coded d2FsbnV0", "+coded M"),
            ("-db_password = \"known to the host\"", "-db_password M"),
            (" <secret>as is this</secret>", " <secret>M"),
            ("+ops:$6$ab$Zx81kQpL0aWm55TtYy/x:19000", "+ops:M"),
        ];
        let [diff, kept] = [0, 1]
            .map(|side| String::from_iter(lines.map(|it| [it.0, it.1][side].to_owned() + "\n")));
        assert_eq!(
            Veil::new(&pillar).over(&diff),
            Some(kept.replace('M', MASK))
        );
    }
}
