//! Jinja as Salt runs it, on the controller and in the thin.

mod budget;
pub mod confine;
mod engine;
mod failure;
mod library;
pub mod pipeline;
mod python;
mod runtime;
mod salt;
mod session;
mod surroundings;
mod syntax;
mod translate;

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
pub use failure::{Failure, Place, Unavailable};
use minijinja::OutputSpanKind;

pub use self::python::text::{Side, pad, wrap};
use self::session::Session;
pub use self::session::{folder, join};
pub use self::surroundings::{Machine, Surroundings};
use crate::data::Map;

/// Enough for the engine at its deepest, unoptimised. Only what is touched takes memory.
pub const STACK_SIZE: usize = 64 << 20;
/// How often a template may call a function that renders another, such as `slsutil.renderer`.
const MAX_NESTED_RENDERS: usize = 20;

thread_local! {
    static NESTED_RENDERS: Cell<usize> = const { Cell::new(0) };
    static HAS_ROOM: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread that renders on its own stack. Any other starts one per template, which costs as
/// much as a small one.
pub fn spawn_renderer(
    work: impl FnOnce() + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(|| {
            HAS_ROOM.set(true);
            work()
        })
}

/// Reads a file that a template imports. `None` if there is none.
pub type Files = Arc<dyn Fn(&str) -> Result<Option<Arc<[u8]>>> + Send + Sync>;

/// The `salt://` files of the job's environment.
pub fn served_files(surroundings: &dyn Surroundings) -> Files {
    let surroundings = surroundings.share();
    Arc::new(move |path| surroundings.served_file(path))
}

/// Renders with `salt`, `grains`, `pillar`, `opts`, `saltenv` and the variables. `file` is a
/// `salt://` path or a label.
pub fn render(
    surroundings: &dyn Surroundings,
    file: &str,
    text: &str,
    variables: Map,
) -> Result<String> {
    Ok(render_from(
        &served_files(surroundings),
        surroundings,
        file,
        text,
        variables,
    )?
    .text)
}

/// A mistake in a template is a [`Failure`].
pub fn render_from(
    files: &Files,
    surroundings: &dyn Surroundings,
    file: &str,
    text: &str,
    variables: Map,
) -> Result<Rendered> {
    let syntax = syntax::Syntax::of(surroundings.opts(), variables.is_set("sls"));
    let (syntax, text) = syntax.with_header(text.replace("\r\n", "\n"));
    if syntax.is_plain(&text) {
        return Ok(Rendered {
            text,
            pieces: Vec::new(),
            notes: None,
        });
    }
    let depth = NESTED_RENDERS.get() + 1;
    ensure!(
        depth <= MAX_NESTED_RENDERS,
        "{file}: templates render one another more than {MAX_NESTED_RENDERS} deep"
    );
    let session = Session::new(surroundings.share(), files.clone(), syntax, &variables);
    let run = || {
        budget::within(surroundings.share(), variables, text.len(), || {
            run(session, file, &text)
        })
    };
    if HAS_ROOM.get() && depth == 1 {
        NESTED_RENDERS.set(depth);
        let rendered = run();
        NESTED_RENDERS.set(0);
        runtime::CALL_SITE.set(None);
        return rendered;
    }
    std::thread::scope(|threads| {
        let worker = std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(threads, || {
                NESTED_RENDERS.set(depth);
                run()
            });
        worker
            .context("cannot start a thread")?
            .join()
            .map_err(|_| anyhow!("{file}: the template engine failed"))?
    })
}

fn run(session: Arc<Session>, file: &str, text: &str) -> Result<Rendered> {
    let template = engine::Template::load(file, text, &session.syntax)?;
    library::SURROUNDINGS.set(Some(session.surroundings.clone()));
    let (rendered, notes) = confine::noting(session.surroundings.opts(), || {
        template.render(session.variables())
    });
    library::SURROUNDINGS.set(None);
    session.finish()?;
    let (mut output, spans) = rendered?;
    // Jinja drops a template's last newline, and Salt puts it back.
    output.extend(text.ends_with('\n').then_some('\n'));
    let pieces = spans.iter().filter_map(|span| {
        let template = if span.name() == template.key {
            template.clone()
        } else {
            engine::Template::find(span.name())?
        };
        let (line, is_verbatim) = (
            template.line_at(span.source_range().start),
            span.kind() == OutputSpanKind::Raw,
        );
        Some(Piece {
            start: span.output_range().start,
            end: span.output_range().end,
            template,
            line,
            is_verbatim,
        })
    });
    Ok(Rendered {
        text: output,
        pieces: pieces.collect(),
        notes,
    })
}

/// The paths of the files that a template imports or includes; `None` for one whose name is
/// computed.
pub fn imports(opts: &Map, file: &str, text: &str) -> Vec<Option<String>> {
    let (syntax, text) = syntax::Syntax::of(opts, false).with_header(text.replace("\r\n", "\n"));
    let template = (!syntax.is_plain(&text))
        .then(|| engine::Template::load(file, &text, &syntax).ok())
        .flatten();
    let path = |name: &String| {
        join(
            if name.starts_with('.') {
                folder(file)
            } else {
                ""
            },
            name,
        )
    };
    template
        .iter()
        .flat_map(|template| &template.imports)
        .map(|name| name.as_ref().and_then(path))
        .collect()
}

/// Where the template that this thread renders made its latest call.
pub fn call_site() -> Option<Place> {
    let (key, line) = runtime::CALL_SITE.get()?;
    Some(engine::Template::find(&key.to_string())?.place(line))
}

/// A stretch of output, and the line that it came from.
struct Piece {
    start: usize,
    end: usize,
    template: Arc<engine::Template>,
    line: usize,
    is_verbatim: bool,
}

pub struct Rendered {
    pub text: String,
    pieces: Vec<Piece>,
    notes: Option<confine::Notes>,
}

impl Rendered {
    /// For each line of the output, the file and line that wrote its first word. Empty if the text
    /// had no Jinja.
    pub fn origins(&self) -> Vec<Place> {
        let mut start = 0;
        let origin = |line: &str| {
            let at = start + line.trim_end_matches('\n').len()
                - line.trim_end_matches('\n').trim_start().len();
            start += line.len();
            let piece = &self.pieces[self
                .pieces
                .partition_point(|piece| piece.start <= at)
                .checked_sub(1)?];
            Some((piece, at))
        };
        // Counting on from the last line keeps this linear in a long stretch of plain text.
        let (mut counted, mut newlines) = (0, 0);
        let place = |(piece, at): (&Piece, usize)| {
            if counted <= piece.start {
                (counted, newlines) = (piece.start, 0);
            }
            newlines += self.text[counted..at].matches('\n').count();
            counted = at;
            piece
                .template
                .place(piece.line + if piece.is_verbatim { newlines } else { 0 })
        };
        self.text
            .split_inclusive('\n')
            .filter_map(origin)
            .map(place)
            .collect()
    }
}
