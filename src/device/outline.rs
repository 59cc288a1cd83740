//! A configuration as lines within sections, and the difference between two.

use std::fmt::Write;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::dialect::Dialect;

const DEEPEST: usize = 16;
const MOST_LINES: usize = 500_000;

/// A line as it was written, with those that are indented below it.
pub struct Line {
    pub number: usize,
    pub text: String,
    pub children: Vec<Line>,
    /// Whether a line such as `exit` follows it.
    pub is_closed: bool,
}

pub fn parse(text: &str, dialect: &Dialect) -> Result<Vec<Line>> {
    let (mut top, mut open) = (Vec::new(), Vec::<(usize, Line)>::new());
    let mut close_down_to = |indent: usize, open: &mut Vec<(usize, Line)>| {
        while let Some((_, line)) = open.pop_if(|(own, _)| *own >= indent) {
            match open.last_mut() {
                Some((_, parent)) => parent.children.push(line),
                None => top.push(line),
            }
        }
    };
    for (number, written) in (1..).zip(text.lines()) {
        ensure!(number <= MOST_LINES, "it has more than {MOST_LINES} lines");
        let text = written.trim_start_matches([' ', '\t']);
        let (indent, text) = (written.len() - text.len(), text.trim_end());
        if dialect.closers.matches(text) {
            (open.last_mut().into_iter()).for_each(|(_, line)| line.is_closed = true);
        } else if !text.is_empty() && !dialect.comments.matches(text) {
            close_down_to(indent, &mut open);
            ensure!(open.len() < DEEPEST, "line {number} is indented too deeply");
            let words = text.split(' ');
            let words = words.filter(|word| !(dialect.joins_words && word.is_empty()));
            let line = Line {
                number,
                text: Vec::from_iter(words).join(" "),
                children: Vec::new(),
                is_closed: false,
            };
            open.push((indent, line));
        }
    }
    close_down_to(0, &mut open);
    Ok(top)
}

/// Each line once. Two that differ only in order are equal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline(pub IndexMap<String, Outline>);

impl Outline {
    pub fn parse(text: &str, dialect: &Dialect) -> Result<Outline> {
        let mut outline = Outline::default();
        outline.add(parse(text, dialect)?);
        Ok(outline)
    }

    fn add(&mut self, lines: Vec<Line>) {
        for line in lines {
            self.0.entry(line.text).or_default().add(line.children);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, other: &Outline) -> bool {
        let has =
            |(line, below): (&String, _)| self.0.get(line).is_some_and(|it| it.contains(below));
        other.0.iter().all(has)
    }

    pub fn is_in_order_of(&self, other: &Outline) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        pairs.all(|(own, other)| own.0 == other.0 && own.1.is_in_order_of(other.1))
    }

    /// The lines that go and come, under the sections that they stand in. Empty if there are none.
    pub fn diff(&self, new: &Outline) -> String {
        let mut diff = String::new();
        self.write_diff(new, 0, &mut diff);
        diff.trim_end().to_owned()
    }

    fn write_diff(&self, new: &Outline, depth: usize, diff: &mut String) {
        let nothing = Outline::default();
        let gone = self.0.keys().filter(|line| !new.0.contains_key(*line));
        for line in gone.chain(new.0.keys()) {
            let (old, new) = (self.0.get(line), new.0.get(line));
            let sign = match (old, new) {
                _ if old == new => continue,
                (None, _) => '+',
                (_, None) => '-',
                _ => ' ',
            };
            writeln!(diff, "{sign}{:depth$}{line}", "").ok();
            (old.unwrap_or(&nothing)).write_diff(new.unwrap_or(&nothing), depth + 1, diff);
        }
    }
}
