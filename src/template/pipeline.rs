//! Salt's renderers, in the order that a file's `#!` line gives.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::confine::Holes;
use super::{Failure, Files, Place, Surroundings};
use crate::data::yaml::{self, Outline};
use crate::data::{Map, Mistake, Value, json};

pub const DEFAULT: &str = "jinja|yaml";

/// A file's data, and where each part of it was written.
pub struct Document {
    pub value: Value,
    pub outline: Outline,
    /// The YAML that the outline is of.
    pub yaml: Option<Arc<str>>,
    /// By line of the text that was parsed. Empty if that is the file as written.
    origins: Vec<Place>,
    start: Place,
}

impl Document {
    /// For data that no file holds.
    pub fn given(label: &str, value: Value) -> Document {
        let start = Place {
            file: label.into(),
            line: 0,
            source: "".into(),
        };
        Document {
            value,
            outline: Outline::default(),
            yaml: None,
            origins: Vec::new(),
            start,
        }
    }

    /// Where the user wrote a line of the outline.
    pub fn place(&self, line: usize) -> Place {
        let origin = line
            .checked_sub(1)
            .and_then(|index| self.origins.get(index).or(self.origins.last()));
        origin.cloned().unwrap_or_else(|| Place {
            line,
            ..self.start.clone()
        })
    }

    fn failure(&self, format: &str, mistake: Mistake, parsed: &str) -> Failure {
        let place = self.place(mistake.line);
        let line =
            |text: &str, number: usize| Some(text.lines().nth(number.checked_sub(1)?)?.to_owned());
        let rendered = line(parsed, mistake.line)
            .filter(|rendered| Some(rendered) != line(&place.source, place.line).as_ref());
        Failure {
            rendered,
            ..Failure::at(place, format!("{format} error: {}", mistake.message))
        }
    }
}

/// `default` is the pipeline for a file with no `#!` line.
pub fn read(
    files: &Files,
    surroundings: &dyn Surroundings,
    file: &str,
    bytes: &[u8],
    variables: Map,
    default: &str,
) -> Result<Document> {
    let (mut document, holes) =
        read_with_holes(files, surroundings, file, bytes, variables, default)?;
    document.value = holes.fill(document.value);
    Ok(document)
}

/// Leaves the holes of `confine` open, for a reader that gives meaning to parts of a text.
pub fn read_with_holes(
    files: &Files,
    surroundings: &dyn Surroundings,
    file: &str,
    bytes: &[u8],
    variables: Map,
    default: &str,
) -> Result<(Document, Holes)> {
    let text = str::from_utf8(bytes)
        .ok()
        .with_context(|| format!("{file} is not UTF-8 text; save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let start = Place {
        file: file.into(),
        line: 1,
        source: text.as_str().into(),
    };
    let unsealed = |text: &str, place: &Place| {
        let plain = surroundings.decrypt_file(text);
        plain.map_err(|error| Failure::at(place.clone(), format!("{error:#}")))
    };
    // Unless it is told otherwise, sops encrypts the `#!sops` line too, as any comment.
    let is_sealed = text.starts_with("#ENC[AES256_GCM,")
        && forbidding_option(surroundings.opts(), "sops").is_none();
    let plain = is_sealed.then(|| unsealed(&text, &start)).transpose()?;
    let shebang = plain
        .as_ref()
        .filter(|plain| plain.starts_with("#!sops"))
        .unwrap_or(&text)
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"))
        .filter(|line| !line.starts_with('/'));
    let stages = match shebang.unwrap_or(default).trim() {
        "yaml_jinja" => DEFAULT,
        "json_jinja" => "jinja|json",
        stages => stages,
    };
    let mut document = Document {
        value: text.as_str().into(),
        outline: Outline::default(),
        yaml: None,
        origins: Vec::new(),
        start,
    };
    let mut holes = Holes::default();
    for stage in stages.split('|').map(str::trim) {
        if let Some(option) = forbidding_option(surroundings.opts(), stage) {
            bail!(Failure::at(
                document.start,
                format!("{option} forbids the renderer '{stage}'; use another, or allow it")
            ));
        }
        let value = std::mem::take(&mut document.value);
        document.value = match (stage, value) {
            ("jinja", Value::Str(text)) => {
                let mut rendered =
                    super::render_from(files, surroundings, file, &text, variables.clone())?;
                if let Some(notes) = rendered
                    .notes
                    .take()
                    .filter(|_| cfg!(feature = "controller") && holes.is_empty())
                {
                    (rendered, holes) = notes.cut_holes(rendered);
                }
                document.origins = rendered.origins();
                rendered.text.into()
            }
            // JSON has no unquoted words, and YAML reads it too.
            (_, Value::Str(text)) if stage == "yaml" || stage == "json" && !holes.is_empty() => {
                let (value, outline) =
                    yaml::load_outlined(&text, &mut |word| holes.read_plain(word))
                        .map_err(|mistake| document.failure("YAML", mistake, &text))?;
                (document.outline, document.yaml) = (outline, Some(text.into()));
                if value.is_truthy() {
                    value
                } else {
                    Map::new().into()
                }
            }
            ("json", Value::Str(text)) => {
                let body = if text.starts_with("#!") {
                    text.find('\n').map_or("", |end| &text[end..])
                } else {
                    &text
                };
                let body = if body.trim().is_empty() { "{}" } else { body };
                json::load(body).map_err(|mistake| document.failure("JSON", mistake, &text))?
            }
            ("sops", Value::Str(text)) => unsealed(&text, &document.start)?.into(),
            ("gpg", value) => surroundings
                .decrypt(value)
                .map_err(|error| Failure::at(document.start.clone(), format!("{error:#}")))?,
            ("jinja" | "yaml" | "json" | "py" | "sops", value) if value.as_str().is_none() => {
                bail!(Failure::at(
                    document.start,
                    format!("{stage} needs text, so it must come earlier")
                ))
            }
            (_, value) => surroundings
                .render_python(stage, file, value, variables.clone())
                .map_err(|error| Failure::of_call(document.start.clone(), &error))?,
        };
    }
    if stages.contains("yaml") {
        mark_ordered(&mut document.value);
    }
    Ok((document, holes))
}

fn forbidding_option(opts: &Map, renderer: &str) -> Option<&'static str> {
    [("renderer_blacklist", true), ("renderer_whitelist", false)]
        .into_iter()
        .find_map(|(option, forbids_listed)| {
            let names = opts.get(option).filter(|names| names.is_truthy())?.items();
            let renderer = renderer.split(' ').next()?;
            (names.contains(&renderer.into()) == forbids_listed).then_some(option)
        })
}

fn mark_ordered(value: &mut Value) {
    match value {
        Value::Map(map) => {
            map.is_ordered = true;
            map.values_mut().for_each(mark_ordered);
        }
        Value::List(items) => items.iter_mut().for_each(mark_ordered),
        _ => {}
    }
}
