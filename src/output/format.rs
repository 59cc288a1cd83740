//! The formats of `--out`, and what each can show.

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Highstate for the results of states, and nested for the rest.
    Fitting,
    Nested,
    Json,
    Yaml,
    Txt,
    Raw,
    Quiet,
    Grouped,
    Summary,
    Profile,
    Junit,
    Html,
    Sarif,
    Events,
}

const NAMES: [(&str, Format); 14] = [
    ("highstate", Format::Fitting),
    ("nested", Format::Nested),
    ("json", Format::Json),
    ("yaml", Format::Yaml),
    ("txt", Format::Txt),
    ("raw", Format::Raw),
    ("quiet", Format::Quiet),
    ("grouped", Format::Grouped),
    ("summary", Format::Summary),
    ("profile", Format::Profile),
    ("junit", Format::Junit),
    ("html", Format::Html),
    ("sarif", Format::Sarif),
    ("events", Format::Events),
];

impl Format {
    pub fn named(name: Option<&str>) -> Result<Format> {
        let name = match name {
            None => return Ok(Format::Fitting),
            Some("text") => "txt",
            Some(name) => name,
        };
        match NAMES.iter().find(|(known, _)| *known == name) {
            Some((_, format)) => Ok(*format),
            None => bail!(
                "--out takes {}; not {name}",
                NAMES.map(|(known, _)| known).join(", ")
            ),
        }
    }

    pub fn name(self) -> &'static str {
        let found = NAMES.iter().find(|(_, format)| *format == self);
        found.map_or("", |(name, _)| name)
    }

    /// One text about all hosts, in a layout of brine's own.
    pub fn is_overview(self) -> bool {
        matches!(
            self,
            Format::Summary | Format::Profile | Format::Junit | Format::Html
        )
    }

    /// A line of prose would do it no harm.
    pub fn is_for_people(self) -> bool {
        matches!(
            self,
            Format::Fitting | Format::Nested | Format::Grouped | Format::Summary | Format::Profile
        )
    }

    /// Whether it can show something else than the returns of hosts, such as the roster.
    pub fn shows_any_value(self) -> bool {
        !matches!(
            self,
            Format::Profile | Format::Junit | Format::Html | Format::Sarif
        )
    }
}
