//! Replacing the lines between two markers.

use super::Edit;
use crate::data::pattern::Pattern;
use crate::data::text::{line_ending, lines_with_endings, with_endings, without_ending};
use crate::runtime::prelude::*;

arguments! {
    pub struct Block {
        /// Text in the line that opens the block.
        marker_start: String = "#-- start managed zone --",
        /// Text in the line that closes it.
        marker_end: String = "#-- end managed zone --",
        /// What belongs between them.
        content: String = "",
        /// Add the block at the end if the markers are missing.
        append_if_not_found: bool,
        /// Add the block at the start if the markers are missing.
        prepend_if_not_found: bool,
        /// The suffix of a copy to keep beside the file, or false.
        backup: Value = ".bak",
        /// Show a diff.
        show_changes: bool = true,
        /// Whether to put a line ending between the content and the closing marker.
        append_newline: Option<bool>,
        /// If the markers are missing, add the block before the first line that matches this.
        insert_before_match: Option<String>,
        /// If the markers are missing, add the block after the first line that matches this.
        insert_after_match: Option<String>,
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether text that touches a word makes it a longer one, as `0` and `-old` do `web1`.
fn prolongs(mut beside: impl Iterator<Item = char>) -> bool {
    beside.next().is_some_and(|next| is_word(next) || ("-.:/@".contains(next) && beside.next().is_some_and(is_word)))
}

/// What stands before and after a marker in a line, unless it is only part of a longer word there.
fn around<'a>(line: &'a str, marker: &str, may_touch_content: bool) -> Option<(&'a str, &'a str)> {
    let (line, marker) = (without_ending(line), without_ending(marker));
    let mut places = line.match_indices(marker).map(|(at, _)| (&line[..at], &line[at + marker.len()..]));
    places.find(|(before, after)| {
        let runs_in = !may_touch_content && marker.starts_with(is_word) && before.ends_with(is_word);
        let runs_on = marker.ends_with(is_word) && prolongs(after.chars());
        !runs_in && !runs_on
    })
}

/// The lines that open and close a block, by number, and what stands before each marker.
struct Span<'a> {
    start: usize,
    end: usize,
    before_start: &'a str,
    before_end: &'a str,
}

impl Block {
    pub fn edit(&self, path: &Path, host: &Host) -> Result<Edit> {
        let places = [
            self.append_if_not_found,
            self.prepend_if_not_found,
            self.insert_before_match.is_some(),
            self.insert_after_match.is_some(),
        ];
        ensure!(
            places.into_iter().filter(|given| *given).count() < 2,
            "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted"
        );
        let mut edit = Edit::open(path, None, host)?;
        let ending = line_ending(&edit.old);
        let mut body = with_endings(&self.content, ending);
        if self.append_newline.unwrap_or(!body.ends_with('\n')) {
            body += ending;
        }
        match self.replaced(&edit.old, &body)? {
            Some(new) => edit.new = new,
            None => {
                self.add(&mut edit, [&self.marker_start, ending, &body, without_ending(&self.marker_end)].concat())?
            }
        }
        Ok(edit)
    }

    /// `None` if the text has no such block.
    fn replaced(&self, text: &str, body: &str) -> Result<Option<String>> {
        for marker in [&self.marker_start, &self.marker_end] {
            ensure!(
                !marker.trim().is_empty() && marker.trim_end().lines().count() == 1,
                "A marker must be one line of text"
            );
            ensure!(
                body.lines().all(|line| around(line, marker, false).is_none()),
                "The content holds the marker '{marker}', so the block could not be found again. Choose another marker"
            );
        }
        // Without a line ending of its own, the content's last line shares that of the closing marker.
        let shares_line = !body.is_empty() && !body.ends_with('\n');
        let lines = lines_with_endings(text);
        let spans = self.spans(&lines, shares_line)?;
        let (mut new, mut copied) = (String::new(), 0);
        for Span { start, end, before_start, before_end } in &spans {
            let is_content = shares_line || body.lines().next_back() == Some(before_end);
            let kept = match is_content {
                true if before_end.ends_with(before_start) => before_start,
                true => "",
                false => before_end,
            };
            new.extend(lines[copied..=*start].iter().copied());
            new.extend([body, kept, without_ending(&lines[*end][before_end.len()..]), line_ending(text)]);
            copied = end + 1;
        }
        Ok((!spans.is_empty()).then(|| new + &lines[copied..].concat()))
    }

    fn spans<'a>(&self, lines: &[&'a str], shares_line: bool) -> Result<Vec<Span<'a>>> {
        let opening = |line: &'a str| around(line, &self.marker_start, false);
        let has_exact = lines.iter().any(|line| opening(line).is_some_and(|(_, after)| after.trim().is_empty()));
        let (mut spans, mut open) = (Vec::new(), None);
        for (at, line) in lines.iter().enumerate() {
            // Words after a marker may be a remark, or the name of another block.
            let opens = opening(line).filter(|(_, after)| !(has_exact && after.trim_start().starts_with(is_word)));
            match (open, around(line, &self.marker_end, shares_line)) {
                (None, _) => open = opens.map(|(before, after)| (at, before, after)),
                (Some((start, before_start, after_start)), Some((before_end, after_end))) => {
                    let is_another =
                        after_start.trim() == after_end.trim() && after_end.trim_start().starts_with(is_word);
                    spans.extend((!is_another).then_some(Span { start, end: at, before_start, before_end }));
                    open = None;
                }
                (Some((start, ..)), None) => ensure!(
                    opens.is_none(),
                    "Unterminated marked block. Line {} opens it again before marker_end closes that of line {}",
                    at + 1,
                    start + 1
                ),
            }
        }
        ensure!(open.is_none(), "Unterminated marked block. End of file reached before marker_end.");
        Ok(spans)
    }

    fn add(&self, edit: &mut Edit, block: String) -> Result<()> {
        const MISSING: &str = "Cannot edit marked block. Markers were not found in file.";
        if self.prepend_if_not_found {
            edit.prepend(&[block]);
        } else if self.append_if_not_found {
            edit.append(&[block]);
        } else {
            let pattern = Pattern::new(
                self.insert_before_match.as_ref().or(self.insert_after_match.as_ref()).context(MISSING)?,
                0,
            )?;
            let lines = lines_with_endings(&edit.old);
            let matches = |line: &&str| {
                [*line, without_ending(line)].iter().any(|it| pattern.search(it).is_ok_and(|it| it.is_some()))
            };
            let at = lines.iter().position(matches).context(MISSING)? + usize::from(self.insert_after_match.is_some());
            let (head, tail) = (lines[..at].concat(), lines[at..].concat());
            let ending = line_ending(&edit.old);
            edit.new = [
                head.as_str(),
                if head.is_empty() || head.ends_with('\n') { "" } else { ending },
                &block,
                ending,
                &tail,
            ]
            .concat();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::function::Binder;

    fn replaced(markers: [&str; 2], text: &str, body: &str) -> Result<Option<String>> {
        let given = map! {"marker_start" => markers[0], "marker_end" => markers[1]};
        Binder::new("file.blockreplace", given.into(), |_| false).bind::<Block>()?.replaced(text, body)
    }

    #[test]
    fn text_before_the_closing_marker_stays() {
        let new = replaced(["BEGIN", "END"], "<!-- BEGIN -->\nBACKEND\n  </a> <!-- END -->\n", "new\n").unwrap();
        assert_eq!(new.unwrap(), "<!-- BEGIN -->\nnew\n  </a> <!-- END -->\n");
    }

    #[test]
    fn content_that_shares_the_closing_line_is_replaced() {
        assert_eq!(replaced(["BEGIN", "END"], "# BEGIN\nold# END\n", "new").unwrap().unwrap(), "# BEGIN\nnew# END\n");
    }

    #[test]
    fn a_block_that_is_opened_twice_and_content_with_a_marker_are_refused() {
        assert!(replaced(["# a", "# z"], "# a\nmine\n# a\nold\n# z\n", "new\n").is_err());
        assert!(replaced(["# a", "# z"], "# a\n# z\n", "# z\n").is_err());
    }

    #[test]
    fn only_the_block_of_that_very_name_changes() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..300 {
            let mut names = ["web1", "web10", "web1-old", "web1.example.com", "web1_b", "web1 spare", "web"];
            random.shuffle(&mut names);
            let (names, ending) = (&names[..random.usize(0..=names.len())], ["\n", "\r\n"][random.usize(0..2)]);
            let file = |own: &str| {
                let block = |name: &&str| {
                    format!("# begin {name}\n{}\n# end {name}\n", if *name == "web1" { own } else { "x" })
                };
                with_endings(&names.iter().map(block).collect::<String>(), ending)
            };
            let new = replaced(["# begin web1", "# end web1"], &file("old"), &format!("new{ending}")).unwrap();
            assert_eq!(new, names.contains(&"web1").then(|| file("new")), "{names:?}");
        }
    }
}
