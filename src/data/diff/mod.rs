//! Unified diffs with the hunks that Salt shows. Those come from longest common runs, not from a
//! shortest edit script, so the usual diff crates would word the same change differently.

mod edits;

use std::fmt::Write;
use std::ops::Range;

const CONTEXT: usize = 3;
/// Past this size a change is reported without its lines.
pub const MAX_DIFFED: u64 = 8 << 20;

/// Salt's guess from the start of a file.
pub fn is_binary(content: &[u8]) -> bool {
    let start = &content[..content.len().min(512)];
    let is_utf8 = str::from_utf8(start).map_or_else(|error| error.error_len().is_none(), |_| true);
    let is_text = |byte: &&u8| {
        matches!(**byte, 32..=126 | b'\n' | b'\r' | b'\t' | 8 | 12) || (is_utf8 && **byte >= 128)
    };
    start.contains(&0)
        || (start.len() - start.iter().filter(is_text).count()) * 10 > start.len() * 3
}

/// What replacing a file's content amounts to; empty if nothing. For large files, pass
/// `describe_large` their starts.
pub fn describe(old: &[u8], new: &[u8]) -> String {
    match () {
        () if old == new => String::new(),
        () if is_binary(old) || is_binary(new) || old.len().max(new.len()) as u64 > MAX_DIFFED => {
            describe_large(old, new)
        }
        () => unified(
            &super::text::decode_for_display(old),
            &super::text::decode_for_display(new),
        ),
    }
}

pub fn describe_large(old: &[u8], new: &[u8]) -> String {
    match (is_binary(old), is_binary(new)) {
        (true, true) => "Replace binary file",
        (true, false) => "Replace binary file with text file",
        (false, true) => "Replace text file with binary file",
        (false, false) => "Replace large text file",
    }
    .into()
}

pub fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    unified_lines(&old, &new, "\n")
}

/// `ending` follows each header; the lines bring their own.
pub fn unified_lines(old: &[&str], new: &[&str], ending: &str) -> String {
    let edits = edits::between(old, new);
    let mut diff = if edits.is_empty() {
        String::new()
    } else {
        format!("--- {ending}+++ {ending}")
    };
    for hunk in edits.chunk_by(|before, after| after.old.start - before.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (lead, trail) = (
            first.old.start.min(CONTEXT),
            (old.len() - last.old.end).min(CONTEXT),
        );
        let old_span = span(first.old.start - lead..last.old.end + trail);
        let _ = write!(
            diff,
            "@@ -{old_span} +{} @@{ending}",
            span(first.new.start - lead..last.new.end + trail)
        );
        let mut show = |mark: char, lines: &[&str]| {
            lines
                .iter()
                .for_each(|line| diff.extend([mark].into_iter().chain(line.chars())))
        };
        let mut shown = first.old.start - lead;
        for edit in hunk {
            show(' ', &old[shown..edit.old.start]);
            show('-', &old[edit.old.clone()]);
            show('+', &new[edit.new.clone()]);
            shown = edit.old.end;
        }
        show(' ', &old[shown..shown + trail]);
    }
    diff
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_edits_read_as_in_pythons_difflib() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut pairs = Vec::new();
        for round in 0..1500 {
            let (size, kinds) = match round % 30 {
                0 => (400, 150),
                1 => (400, 60),
                other => (25, 2 + other / 3),
            };
            let old: Vec<String> = (0..random.usize(0..size))
                .map(|_| format!("{}\n", random.usize(0..kinds)))
                .collect();
            let mut new = old.clone();
            for _ in 0..random.usize(0..12) {
                let at = random.usize(0..=new.len());
                let end = (at + random.usize(0..3)).min(new.len());
                new.splice(
                    at..end,
                    (0..random.usize(0..3))
                        .map(|_| format!("{}\n", random.usize(0..kinds)))
                        .collect::<Vec<_>>(),
                );
            }
            pairs.push([old, new]);
        }
        let script = "import difflib, json, sys; json.dump([''.join(difflib.unified_diff(*p)) for \
            p in json.load(sys.stdin)], sys.stdout)";
        let mut input = tempfile::tempfile().unwrap();
        serde_json::to_writer(&input, &pairs).unwrap();
        std::io::Seek::rewind(&mut input).unwrap();
        let python = std::process::Command::new("python3")
            .args(["-c", script])
            .stdin(input)
            .output()
            .unwrap();
        let expected: Vec<String> = serde_json::from_slice(&python.stdout).unwrap();
        assert_eq!(
            pairs
                .iter()
                .map(|[old, new]| unified(&old.concat(), &new.concat()))
                .collect::<Vec<_>>(),
            expected
        );
    }
}
