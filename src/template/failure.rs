//! A mistake in a template, shown at the line that the user wrote.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

const MAX_SHOWN: usize = 200;

/// A line of a file.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
    pub source: Arc<str>,
}

impl Place {
    /// The line with a marker, between its neighbours.
    pub fn excerpt(&self) -> String {
        let nearby = (1..)
            .zip(self.source.lines())
            .skip(self.line.saturating_sub(2))
            .take_while(|(n, _)| *n <= self.line + 1);
        let show = |(number, text): (usize, &str)| {
            let marker = if number == self.line {
                "    <======================"
            } else {
                ""
            };
            format!(
                "\n{number:>5} | {}{marker}",
                text.chars().take(MAX_SHOWN).collect::<String>()
            )
        };
        nearby.map(show).collect()
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub place: Place,
    pub message: String,
    /// The line as Jinja left it, for a mistake in the YAML or JSON.
    pub rendered: Option<String>,
    /// The message holds no computed value, so it can be shown for a pillar file.
    pub is_discreet: bool,
    /// The imports and calls that led there, innermost first.
    pub reached_from: Vec<Place>,
}

impl Failure {
    /// For an error of other code, whose text may hold a value unless it only names what is missing.
    pub fn of_call(place: Place, error: &anyhow::Error) -> Failure {
        let unavailable = error.downcast_ref::<Unavailable>();
        Failure {
            is_discreet: unavailable.is_some(),
            ..Failure::at(
                place,
                unavailable.map_or_else(|| format!("{error:#}"), Unavailable::to_string),
            )
        }
    }

    pub fn at(place: Place, message: String) -> Failure {
        Failure {
            place,
            message,
            rendered: None,
            is_discreet: true,
            reached_from: Vec::new(),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}: {}{}",
            self.place,
            self.message,
            self.place.excerpt()
        )?;
        if let Some(rendered) = &self.rendered {
            write!(
                out,
                "\n  rendered as: {}",
                rendered.trim().chars().take(MAX_SHOWN).collect::<String>()
            )?;
        }
        self.reached_from
            .iter()
            .try_for_each(|place| write!(out, "\n  reached from {place}"))
    }
}

impl std::error::Error for Failure {}

/// Why there is no function or renderer of a name. It holds no value.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl Display for Unavailable {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}
