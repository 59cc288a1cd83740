//! The process's one minijinja environment. A template is translated and compiled once, however
//! many hosts use it.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, OutputSpan};

use super::budget::{self, Exhausted};
use super::python::{Py, Unknown};
use super::syntax::Syntax;
use super::translate::translate;
use super::{Failure, Place, Unavailable, confine, runtime, session};
use crate::data::locked;

/// The engine's steps in one rendering. Handling 64 bytes of text also counts as one.
const MAX_STEPS: u64 = 20_000_000;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_debug(false);
    environment.set_fuel(Some(MAX_STEPS));
    environment.set_syntax(
        SyntaxConfig::builder()
            .keep_trailing_newline(true)
            .build()
            .expect("the default syntax"),
    );
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment
        .set_loader(|key| Ok(Template::find(key).map(|template| template.translated.clone())));
    environment.set_formatter(|out, _, value| {
        Ok(out.write_str(&confine::print(value).map_err(to_engine)?)?)
    });
    for &(name, operation) in runtime::OPERATIONS.iter().chain(session::OPERATIONS) {
        runtime::install(&mut environment, name, operation);
    }
    environment
});

#[derive(Default)]
struct Known {
    by_source: HashMap<(Arc<str>, Arc<str>, Syntax), Arc<Template>>,
    /// A template's key is its place here.
    by_key: Vec<Arc<Template>>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

pub struct Template {
    /// Its name in the environment. Its path would not do: one path has other text in another
    /// saltenv.
    pub key: String,
    pub file: Arc<str>,
    pub imports: Vec<Option<String>>,
    source: Arc<str>,
    translated: String,
    line_ends: Vec<usize>,
}

impl Template {
    pub fn load(file: &str, text: &str, syntax: &Syntax) -> Result<Arc<Template>> {
        let (file, source): (Arc<str>, Arc<str>) = (file.into(), text.into());
        let identity = (file.clone(), source.clone(), syntax.clone());
        let mut known = locked(&KNOWN);
        if let Some(template) = known.by_source.get(&identity) {
            return Ok(template.clone());
        }
        let translation = translate(text, syntax.config()?).map_err(|mistake| {
            let place = Place {
                file: file.clone(),
                line: mistake.line,
                source: source.clone(),
            };
            Failure::at(place, format!("Jinja syntax error: {}", mistake.message))
        })?;
        let template = Arc::new(Template {
            key: known.by_key.len().to_string(),
            file,
            imports: translation.imports,
            source,
            line_ends: translation
                .source
                .match_indices('\n')
                .map(|(at, _)| at)
                .collect(),
            translated: translation.source,
        });
        known.by_key.push(template.clone());
        known.by_source.insert(identity, template.clone());
        Ok(template)
    }

    pub fn find(key: &str) -> Option<Arc<Template>> {
        locked(&KNOWN)
            .by_key
            .get(key.parse::<usize>().ok()?)
            .cloned()
    }

    /// The line of an offset into the translation, which is the same line of the source.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    pub fn place(&self, line: usize) -> Place {
        Place {
            file: self.file.clone(),
            line,
            source: self.source.clone(),
        }
    }

    pub fn render(&self, variables: Py) -> Result<(String, Vec<OutputSpan>), Failure> {
        let rendered = ENVIRONMENT
            .get_template(&self.key)
            .and_then(|template| template.render_with_spans(variables));
        let rendered = rendered.map_err(|error| self.explain(&error))?;
        budget::spend(0).map_err(|error| {
            let last = rendered.1.last().filter(|span| span.name() == self.key);
            let line = last.map_or(1, |span| self.line_at(span.source_range().start));
            Failure {
                is_discreet: true,
                ..Failure::at(self.place(line), error.to_string())
            }
        })?;
        Ok(rendered)
    }

    fn explain(&self, outermost: &Error) -> Failure {
        let (mut places, mut error) = (Vec::<Place>::new(), outermost);
        loop {
            let place = error.name().and_then(Template::find).map(|template| {
                template.place(error.range().map_or(error.line().unwrap_or(1), |range| {
                    template.line_at(range.start)
                }))
            });
            // Recursion would list the same few lines many times.
            places.retain(|seen| {
                place
                    .as_ref()
                    .is_none_or(|place| (&seen.file, seen.line) != (&place.file, place.line))
            });
            places.extend(place);
            match error.source().and_then(|source| source.downcast_ref()) {
                Some(inner) => error = inner,
                None => break,
            }
        }
        let detail = error
            .detail()
            .map_or_else(|| error.kind().to_string(), str::to_owned);
        let unknown = error
            .source()
            .and_then(|source| source.downcast_ref::<Unknown>());
        let mut failure = match error
            .source()
            .and_then(|source| source.downcast_ref::<Failure>())
        {
            Some(inner) => Failure {
                is_discreet: inner.is_discreet,
                ..Failure::at(inner.place.clone(), inner.message.clone())
            },
            None => {
                let (message, is_discreet) = match (error.kind(), unknown) {
                    (_, Some(unknown)) => (format!("Jinja variable {unknown}"), unknown.is_literal),
                    (ErrorKind::OutOfFuel, _) => {
                        (format!("rendering takes more than {MAX_STEPS} steps"), true)
                    }
                    _ if detail == "recursion limit exceeded" => (
                        "macros, includes or loops go too deep; does one call itself without end?"
                            .into(),
                        true,
                    ),
                    (ErrorKind::SyntaxError, _) => (format!("Jinja syntax error: {detail}"), true),
                    (kind, _) => (
                        format!("Jinja error: {detail}"),
                        kind == ErrorKind::TemplateNotFound
                            || (error.source())
                                .is_some_and(|it| it.is::<Unavailable>() || it.is::<Exhausted>()),
                    ),
                };
                Failure {
                    is_discreet,
                    ..Failure::at(places.pop().unwrap_or_else(|| self.place(1)), message)
                }
            }
        };
        failure.reached_from = places.into_iter().rev().collect();
        failure
    }
}

/// Carries an error through the engine, which adds the place.
pub fn to_engine(error: anyhow::Error) -> Error {
    // An error from inside a macro is only wrapped. Printing it at each level would double its
    // length each time.
    let error = match error.downcast::<Error>() {
        Ok(inner) => return Error::from(ErrorKind::InvalidOperation).with_source(inner),
        Err(other) => other,
    };
    let outer = Error::new(ErrorKind::InvalidOperation, format!("{error:#}"));
    if let Some(unknown) = error.downcast_ref::<Unknown>() {
        return outer.with_source(unknown.clone());
    }
    if let Some(exhausted) = error.downcast_ref::<Exhausted>() {
        return Error::new(ErrorKind::InvalidOperation, exhausted.to_string())
            .with_source(*exhausted);
    }
    if let Some(Unavailable(what)) = error.downcast_ref() {
        return outer.with_source(Unavailable(what.clone()));
    }
    match error.downcast::<Failure>() {
        Ok(failure) => outer.with_source(failure),
        Err(_) => outer,
    }
}
