//! Replacing the lines between two markers.

use super::Edit;
use super::markers::{Markers, Span};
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

/// Splits what stands before a closing marker into text, and the sign that starts its comment.
fn split_comment_sign<'a>(span: &Span<'a>) -> (&'a str, &'a str) {
    let (before, sign) = (span.end.before, span.start.before.trim());
    let text = match before.trim_end().strip_suffix(sign) {
        Some(text) if !sign.is_empty() => text,
        _ if before.trim().chars().all(|c| "#;/*<!-%".contains(c)) && span.end.starts_with_word => {
            &before[..before.len() - before.trim_start().len()]
        }
        _ => before,
    };
    before.split_at(text.len())
}

/// The content, and what stays before the closing marker. Text that touches the marker is old
/// content, which lacked a last line ending. Text that white space parts from it is the user's.
fn filling(span: &Span, body: &str, ending: &str) -> String {
    let (text, sign) = split_comment_sign(span);
    let shares_line = !body.is_empty() && !body.ends_with('\n');
    let stays = if text.trim().is_empty() {
        !shares_line
    } else {
        text.ends_with(char::is_whitespace) && body.lines().next_back() != Some(text)
    };
    match stays {
        true if shares_line => [body, ending, text, sign].concat(),
        true => [body, text, sign].concat(),
        false => [body, sign].concat(),
    }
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
            "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and \
             insert_after_match is permitted"
        );
        let mut edit = Edit::open(path, None, host)?;
        let ending = line_ending(&edit.old);
        let mut body = with_endings(&self.content, ending);
        if self.append_newline.unwrap_or(!body.ends_with('\n')) {
            body += ending;
        }
        // Text that white space parts from the closing marker would not be known as content again.
        if body.ends_with([' ', '\t']) {
            body += ending;
        }
        match self.replaced(&edit.old, &body)? {
            Some(new) => edit.new = new,
            None => self.add(
                &mut edit,
                [
                    &self.marker_start,
                    ending,
                    &body,
                    without_ending(&self.marker_end),
                ]
                .concat(),
            )?,
        }
        Ok(edit)
    }

    /// `None` if the text has no such block.
    fn replaced(&self, text: &str, body: &str) -> Result<Option<String>> {
        let shares_line = !body.is_empty() && !body.ends_with('\n');
        let markers = Markers {
            start: &self.marker_start,
            end: &self.marker_end,
            shares_line,
        };
        markers.check(body)?;
        let (lines, ending) = (lines_with_endings(text), line_ending(text));
        let spans = markers.spans(&lines)?;
        let (mut new, mut copied) = (String::new(), 0);
        for span in &spans {
            let from_marker = without_ending(&lines[span.end.number][span.end.before.len()..]);
            new.extend(lines[copied..=span.start.number].iter().copied());
            new.extend([&filling(span, body, ending), from_marker, ending]);
            copied = span.end.number + 1;
        }
        Ok((!spans.is_empty()).then(|| new + &lines[copied..].concat()))
    }

    fn add(&self, edit: &mut Edit, block: String) -> Result<()> {
        const MISSING: &str = "Cannot edit marked block. Markers were not found in file.";
        if self.prepend_if_not_found {
            edit.prepend(&[block]);
        } else if self.append_if_not_found {
            edit.append(&[block]);
        } else {
            let pattern = Pattern::new(
                self.insert_before_match
                    .as_ref()
                    .or(self.insert_after_match.as_ref())
                    .context(MISSING)?,
                0,
            )?;
            let lines = lines_with_endings(&edit.old);
            let matches = |line: &&str| {
                [*line, without_ending(line)]
                    .iter()
                    .any(|it| pattern.search(it).is_ok_and(|it| it.is_some()))
            };
            let at = lines.iter().position(matches).context(MISSING)?
                + usize::from(self.insert_after_match.is_some());
            let (head, tail) = (lines[..at].concat(), lines[at..].concat());
            let ending = line_ending(&edit.old);
            edit.new = [
                head.as_str(),
                if head.is_empty() || head.ends_with('\n') {
                    ""
                } else {
                    ending
                },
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
        Binder::new("file.blockreplace", given.into(), |_| false)
            .bind::<Block>()?
            .replaced(text, body)
    }

    #[test]
    fn text_before_the_closing_marker_stays() {
        let new = replaced(
            ["BEGIN", "END"],
            "<!-- BEGIN -->\nBACKEND\n  </a> <!-- END -->\n",
            "new\n",
        )
        .unwrap();
        assert_eq!(new.unwrap(), "<!-- BEGIN -->\nnew\n  </a> <!-- END -->\n");
    }

    #[test]
    fn content_that_shares_the_closing_line_is_replaced() {
        assert_eq!(
            replaced(["BEGIN", "END"], "# BEGIN\nold# END\n", "new")
                .unwrap()
                .unwrap(),
            "# BEGIN\nnew# END\n"
        );
    }

    #[test]
    fn white_space_tells_the_users_text_from_old_content() {
        for (closing, body, expected) in [
            ("keep=1 # END", "new", "new\nkeep=1 # END"),
            ("keep=1 # END", "new\n", "new\nkeep=1 # END"),
            ("keep=1 # END", "", "keep=1 # END"),
            ("allow old# END", "new\n", "new\n# END"),
            ("  # END", "new", "new# END"),
        ] {
            for markers in [["# BEGIN", "# END"], ["BEGIN", "END"]] {
                let new = replaced(markers, &format!("# BEGIN\nold\n{closing}\n"), body)
                    .unwrap()
                    .unwrap();
                assert_eq!(new, format!("# BEGIN\n{expected}\n"), "{markers:?}");
                assert_eq!(replaced(markers, &new, body).unwrap().unwrap(), new);
            }
        }
    }

    #[test]
    fn words_after_a_marker_fail_unless_they_are_a_warning_or_the_block_is_elsewhere() {
        let replace = |text: &str| replaced(["# BEGIN web", "# END"], text, "new\n");
        let spare = "# BEGIN web spare\nx\n# END\n";
        assert!(
            replace(spare)
                .unwrap_err()
                .to_string()
                .starts_with("Line 1 goes on")
        );
        for rest in ["", " ---", "-->", " (do not edit)", ": Managed by Salt"] {
            let file = |own: &str| format!("{spare}# BEGIN web{rest}\n{own}\n# END\n{spare}");
            assert_eq!(replace(&file("old")).unwrap(), Some(file("new")));
        }
        assert!(replace(&format!("# BEGIN web\nmine\n{spare}")).is_err());
    }

    #[test]
    fn a_marker_does_not_match_the_end_of_a_longer_name() {
        let text = "# web-app start\nx\n# web-app end\n";
        assert_eq!(
            replaced(["app start", "app end"], text, "new\n").unwrap(),
            None
        );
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
            let mut names = [
                "",
                "0",
                "-old",
                ".example.com",
                "_b",
                " spare",
                " (staging)",
                " - prod",
                "++",
                "#",
            ]
            .map(|rest| format!("web1{rest}"));
            random.shuffle(&mut names);
            let (names, ending) = (
                &names[..random.usize(0..=names.len())],
                ["\n", "\r\n"][random.usize(0..2)],
            );
            let file = |own: &str| {
                let block = |name: &String| {
                    format!(
                        "# begin {name}\n{}\n# end {name}\n",
                        if *name == "web1" { own } else { "x" }
                    )
                };
                with_endings(&names.iter().map(block).collect::<String>(), ending)
            };
            let new = replaced(
                ["# begin web1", "# end web1"],
                &file("old"),
                &format!("new{ending}"),
            )
            .unwrap();
            assert_eq!(
                new,
                names.contains(&"web1".into()).then(|| file("new")),
                "{names:?}"
            );
        }
    }
}
