//! States that add text at either end of a file.

use super::presence::predict_creation;
use crate::data::diff;
use crate::data::pattern;
use crate::data::text::{for_display, with_endings};
use crate::function::Binder;
use crate::modules::file::edit::Edit;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::runtime::verify::Verification;

arguments! {
    pub struct Sources {
        /// A file that holds the text.
        source: Option<String>,
        /// Its checksum.
        source_hash: Option<String>,
        /// Several such files.
        sources: Vec<String>,
        /// Their checksums.
        source_hashes: Vec<String>,
        /// The engine that renders them, or none.
        template: Value = "jinja",
        /// Variables for the templates.
        context: Map,
        /// Variables that `context` overrides.
        defaults: Map,
    }
    pub struct Addition {
        /// The file, which is created if it is missing.
        name: String,
        /// A text, or a list of texts, each added unless the file has it.
        text: Vec<Value>,
        sources: Sources,
        /// Create missing parent folders.
        makedirs: bool,
        /// Show a diff.
        show_changes: bool = true,
    }
}

state! {
    /// Add text at the end of a file, unless it is there.
    "file.append" strict => append(Append {
        addition: Addition,
        /// Take a text for present if only its white space differs. If false, it is sought as a
        /// regular expression.
        ignore_whitespace: bool = true,
    }),
    /// Add text at the start of a file, unless it is there.
    "file.prepend" strict => prepend(Prepend {
        addition: Addition,
        /// Take the text for present only at the very start.
        header: bool,
    }),
}

impl Sources {
    pub fn texts(self, host: &Host) -> Result<Vec<String>> {
        ensure!(
            self.source.is_none() || self.sources.is_empty(),
            "source and sources are mutually exclusive"
        );
        let template = self
            .template
            .as_flag()
            .unwrap_or(true)
            .then(|| self.template.to_string());
        let templating = Templating {
            template,
            context: self.context,
            defaults: self.defaults,
        };
        let mut hashes = self.source_hash.iter().chain(&self.source_hashes);
        let text = |given: &String| {
            let source = Source::parse(given, host.saltenv())?;
            let content = host
                .fetch(&source, true)
                .with_context(|| format!("Failed to load template file {source}"))?;
            if let (Some(hash), Source::Web(_)) =
                (hashes.next().filter(|hash| !hash.is_empty()), &source)
            {
                let given = map! {"source_hash" => hash};
                let verification: Verification =
                    Binder::new("the source", given.into(), |_| false).bind()?;
                verification.check(
                    &content,
                    verification
                        .checksum(&source, Path::new(""), host)?
                        .as_ref(),
                    &source,
                    host,
                )?;
            }
            Ok(String::from_utf8(
                templating
                    .render_content(content, &source, Map::new(), host)?
                    .bytes(host)?
                    .to_vec(),
            )?)
        };
        self.source.iter().chain(&self.sources).map(text).collect()
    }
}

/// Whether the text stands on whole lines, with any white space between its words.
fn holds_loosely(edit: &Edit, text: &str) -> Result<bool> {
    const SPACE: &str = r"[ \t\r\n]*";
    let words: Vec<_> = text.split_whitespace().map(pattern::escape).collect();
    edit.holds(&format!("^{SPACE}{}{SPACE}$", words.join(SPACE)))
}

/// Whether a file already has one text, given all the texts.
type IsPresent<'a> = &'a dyn Fn(&Edit, &[String], &str) -> Result<bool>;
/// Adds lines to an edit, and returns its diff.
type Add = fn(&mut Edit, &[&str]) -> String;

fn plan_addition(
    args: Addition,
    verb: &str,
    is_present: IsPresent,
    add: Add,
    host: &Host,
) -> Result<Plan> {
    let Addition {
        name,
        text,
        sources,
        makedirs,
        show_changes,
    } = args;
    let mut edit = Edit::open_or_new(&host.state_path(&name)?, None, host)?;
    let mut texts = sources.texts(host)?;
    if texts.is_empty() {
        texts = text.iter().map(Value::to_string).collect();
    }
    ensure!(
        !texts.is_empty(),
        "No text found to append. Nothing appended"
    );
    let mut lines = Vec::new();
    for text in &texts {
        if !is_present(&edit, &texts, text)? {
            lines.extend(text.lines());
        }
    }
    let is_new = !host.exists(&edit.path);
    if lines.is_empty() && !is_new {
        return Ok(Plan::already_right(format!(
            "File {name} is in correct state"
        )));
    }
    let diff = for_display(&add(&mut edit, &lines));
    edit.foresee(host);
    let changes = map! {"diff" => if show_changes { &diff } else { "<show_changes=False>" }};
    let prediction = match is_new {
        true => predict_creation(Path::new(&name)),
        false => Outcome::pending(format!("File {name} is set to be updated"))
            .with_changes(changes.clone()),
    };
    let outcome = Outcome::ok(format!("{verb} {} lines", lines.len())).with_changes(changes);
    Ok(Plan::predict(prediction, move |live| {
        ensure!(
            makedirs
                || edit
                    .path
                    .parent()
                    .is_some_and(|parent| live.is_folder(parent)),
            "{name}: file not found"
        );
        live.create_parents(&edit.path, Attributes::default())?;
        edit.commit(None, live)?;
        Ok(outcome)
    }))
}

fn append(
    Append {
        addition,
        ignore_whitespace,
    }: Append,
    host: &Host,
) -> Result<Plan> {
    let is_present = |edit: &Edit, _: &[String], text: &str| match ignore_whitespace {
        true => holds_loosely(edit, text),
        // Salt would add a text that does not match itself as a regular expression on every run.
        false => Ok(
            with_endings(&edit.old, "\n").contains(&with_endings(text, "\n"))
                || edit.holds(text).unwrap_or(false),
        ),
    };
    let add: Add = |edit, lines| {
        edit.append(lines);
        // Salt joins these lines itself, after the headers have had their endings.
        let [old, new] = [&edit.old, &edit.new].map(|text| {
            let ending = if text.is_empty() || text.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            text.replace("\r\n", "\n") + ending
        });
        let [old, new] = [&old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let mut diff = diff::unified_lines(&old, &new, "\n\n");
        diff.pop();
        diff
    };
    plan_addition(addition, "Appended", &is_present, add, host)
}

fn prepend(Prepend { addition, header }: Prepend, host: &Host) -> Result<Plan> {
    let is_present = |edit: &Edit, all: &[String], text: &str| {
        let mut start = edit.old.lines();
        if header {
            Ok(all
                .iter()
                .flat_map(|text| text.lines())
                .all(|line| start.next() == Some(line)))
        } else {
            holds_loosely(edit, text)
        }
    };
    let add: Add = |edit, lines| {
        edit.prepend(lines);
        edit.diff()
    };
    plan_addition(addition, "Prepended", &is_present, add, host)
}
