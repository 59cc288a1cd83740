//! Finding the lines that open and close one block, among those of blocks with like names.

use crate::data::text::without_ending;
use crate::runtime::prelude::*;

/// The words of a remark such as "do not edit", which names no other block.
const WARNING_WORDS: &str = "auto automatically below block brine by change delete do don dont \
    edit generated hand is line lines managed manually modify not please remove salt saltstack \
    section t this touch warning";

/// How well a line agrees with a marker, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// With punctuation, such as `-->`, or a warning.
    Decorated,
    /// With further words, which may name another block.
    Worded,
}

/// A marker in a line.
#[derive(Clone, Copy)]
pub struct Mark<'a> {
    pub number: usize,
    pub before: &'a str,
    /// Whether the marker leaves out the sign that starts its comment.
    pub starts_with_word: bool,
    after: &'a str,
    fit: Fit,
}

pub struct Span<'a> {
    pub start: Mark<'a>,
    pub end: Mark<'a>,
}

pub struct Markers<'a> {
    pub start: &'a str,
    pub end: &'a str,
    /// Whether content may run into the closing marker, as it does without a last line ending.
    pub shares_line: bool,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// Whether text that touches a word makes it a longer one, as `0` and `-old` do `web1`.
fn prolongs(mut beside: impl Iterator<Item = char>) -> bool {
    match beside.next() {
        Some('-' | '.' | ':' | '/' | '@') => beside.next().is_some_and(is_word),
        next => next.is_some_and(is_word),
    }
}

/// Whether signs after a word are part of a name, as in `c++`, rather than the end of a comment.
fn is_suffix(after: &str) -> bool {
    let closes = ["*/", "*)", "**", "#}", "#>", "##"]
        .iter()
        .any(|closer| after.starts_with(closer));
    after.starts_with(['+', '#', '*', '@', '$']) && !closes
}

fn is_warning(text: &str) -> bool {
    let is_usual = |word: &str| {
        WARNING_WORDS
            .split(' ')
            .any(|it| it.eq_ignore_ascii_case(word))
    };
    words(text).count() > 1 && words(text).all(is_usual)
}

impl<'a> Mark<'a> {
    /// `None` where the marker is only part of a longer name.
    fn find(
        number: usize,
        line: &'a str,
        marker: &str,
        may_touch_content: bool,
    ) -> Option<Mark<'a>> {
        let (line, marker) = (without_ending(line), without_ending(marker));
        let is_whole = |(before, after): &(&str, &str)| {
            let runs_in = marker.starts_with(is_word) && prolongs(before.chars().rev());
            let runs_on =
                marker.ends_with(is_word) && (prolongs(after.chars()) || is_suffix(after));
            (may_touch_content || !runs_in) && !runs_on
        };
        let sides = |(at, _)| (&line[..at], &line[at + marker.len()..]);
        let (before, after) = line.match_indices(marker).map(sides).find(is_whole)?;
        let starts_with_word = marker.starts_with(is_word);
        let follows_words = starts_with_word && words(before).next().is_some();
        let fit = if words(after).next().is_some() && !is_warning(after) {
            Fit::Worded
        } else if follows_words || !after.trim().is_empty() {
            Fit::Decorated
        } else {
            Fit::Exact
        };
        Some(Mark {
            number,
            before,
            starts_with_word,
            after,
            fit,
        })
    }
}

impl Markers<'_> {
    /// Fails unless a block with this content could be found again.
    pub fn check(&self, body: &str) -> Result<()> {
        for (marker, may_touch_content) in [(self.start, false), (self.end, self.shares_line)] {
            let is_one_line = !marker.trim().is_empty() && marker.trim_end().lines().count() == 1;
            ensure!(is_one_line, "A marker must be one line of text");
            ensure!(
                body.lines()
                    .all(|line| Mark::find(0, line, marker, may_touch_content).is_none()),
                "The content holds the marker '{marker}', so the block could not be found again. \
                 Choose another marker"
            );
        }
        Ok(())
    }

    /// The blocks whose opening lines fit best.
    pub fn spans<'a>(&self, lines: &[&'a str]) -> Result<Vec<Span<'a>>> {
        let opening = |number: usize| Mark::find(number, lines[number], self.start, false);
        let closing = |number: usize| Mark::find(number, lines[number], self.end, self.shares_line);
        let Some(best) = (0..lines.len())
            .filter_map(opening)
            .map(|mark| mark.fit)
            .min()
        else {
            return Ok(Vec::new());
        };
        let (mut spans, mut open) = (Vec::new(), None);
        for number in 0..lines.len() {
            match (open, closing(number)) {
                (None, _) => open = opening(number).filter(|mark| mark.fit == best),
                (Some(start), Some(end)) => {
                    spans.push(Span { start, end });
                    open = None;
                }
                (Some(_), None) if best == Fit::Worded => open = opening(number).or(open),
                (Some(start), None) => ensure!(
                    opening(number).is_none(),
                    "Unterminated marked block. Line {} opens it again before marker_end closes \
                     that of line {}",
                    number + 1,
                    start.number + 1
                ),
            }
        }
        if best == Fit::Worded {
            spans.iter().try_for_each(Span::check_is_anothers)?;
            return Ok(Vec::new());
        }
        ensure!(
            open.is_none(),
            "Unterminated marked block. End of file reached before marker_end."
        );
        Ok(spans)
    }
}

impl Span<'_> {
    /// Words after a marker name another block if its closing line repeats them.
    fn check_is_anothers(&self) -> Result<()> {
        ensure!(
            words(self.start.after).next() == words(self.end.after).next(),
            "Line {} goes on after marker_start, so it may open another block. If it opens this \
             one, give its whole text as marker_start; if not, choose a marker that it lacks",
            self.start.number + 1
        );
        Ok(())
    }
}
