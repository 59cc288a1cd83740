//! Helpers for SLS files.

use crate::data::merge::{self, Strategy};
use crate::data::{json, toml, yaml};
use crate::runtime::prelude::*;
use crate::sys::READER;
use crate::template::{self, Side, pad, pipeline, wrap};
use crate::wire::FileRef;

arguments! {
    pub struct How {
        /// `smart` or `recurse`, `overwrite`, `list` or `none`.
        strategy: String = "smart",
        /// It only chooses `aggregate` for `yamlex`, which brine refuses.
        _renderer: Needless,
        /// Add to lists instead of replacing them.
        merge_lists: bool,
    }
}

exec! {
    /// Merge one dict over another. In a template, `dest` itself changes.
    "slsutil.update" strict => update(Update {
        /// The lower dict.
        dest: Map,
        /// The upper dict.
        upd: Map,
        /// Merge at every depth.
        recursive_update: bool = true,
        /// Add to lists instead of replacing them.
        merge_lists: bool,
    }),
    /// A new dict, of one merged over another.
    "slsutil.merge" strict => merge_two(Merge {
        /// The lower dict.
        obj_a: Map,
        /// The upper dict.
        obj_b: Map,
        how: How,
    }),
    /// A new dict, of several merged in turn.
    "slsutil.merge_all" strict => merge_all(MergeAll {
        /// The dicts, lowest first.
        lst: Vec<Map>,
        how: How,
    }),
    /// Put a file or a text through Salt's renderers.
    "slsutil.renderer" => renderer(Renderer {
        /// A `salt://` URL, or a path on the machine that renders.
        path: Option<String>,
        /// The text, if there is no path.
        string: Option<String>,
        /// The renderers, unless a `#!` line names others.
        default_renderer: String = pipeline::DEFAULT,
        /// The environment.
        saltenv: Option<String>,
        /// Variables for Jinja.
        context: Map,
        /// More of them.
        kwargs: Rest,
    }),
    /// Write a value as YAML, JSON or TOML.
    "slsutil.serialize" strict => serialize(Serialize {
        /// `yaml`, `json` or `toml`.
        serializer: String,
        /// The value.
        obj: Value,
        /// YAML: brackets everywhere, or nowhere. Without it, only around scalars.
        default_flow_style: Option<bool>,
        /// YAML: write letters beyond ASCII as they are.
        allow_unicode: bool,
        /// YAML: begin with `---`.
        explicit_start: bool,
        /// YAML: where long lines fold.
        width: i32 = 80,
        /// Spaces per level.
        indent: Option<u16>,
        /// Sort the keys. YAML does unless told not to.
        sort_keys: Option<bool>,
    }),
    /// Read YAML, JSON or TOML.
    "slsutil.deserialize" strict => deserialize(Deserialize {
        /// `yaml`, `json` or `toml`.
        serializer: String,
        /// The text.
        stream_or_string: String,
    }),
    /// One of two words, for a value that is true or false.
    "slsutil.boolstr" strict => boolstr(Boolstr {
        /// The value.
        value: Value,
        /// The word if it is true.
        r#true: Value = "true",
        /// The word if it is false.
        r#false: Value = "false",
    }),
    /// A boxed comment for the top of a managed file.
    "slsutil.banner" strict => banner(Banner {
        /// Its width in characters.
        width: u16 = 72,
        /// What begins and ends each line.
        commentchar: String = "#",
        /// What its top and bottom are drawn with.
        borderchar: String = "#",
        /// A line to put before it.
        blockstart: Option<String>,
        /// A line to put after it.
        blockend: Option<String>,
        /// Its heading, which is centred.
        title: String = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT",
        /// Its text.
        text: String = "The contents of this file are managed by Salt. Any changes to this file \
            may be overwritten automatically and without warning.",
        /// End with a newline.
        newline: bool,
    }),
    /// Whether `salt://` has such a file.
    "slsutil.file_exists" strict => file_exists(Served {
        /// The path, from the roots.
        path: String,
        /// The environment.
        saltenv: String = "base",
    }),
    /// Whether `salt://` has such a folder.
    "slsutil.dir_exists" strict => dir_exists(Served),
    /// Whether `salt://` has such a file or folder.
    "slsutil.path_exists" strict => path_exists(Served),
    /// The nearest file of some name, in a `salt://` folder or above it.
    "slsutil.findup" strict => find_up(FindUp {
        /// The folder to start in.
        startpath: String = "",
        /// The names to look for.
        filenames: Vec<String>,
        /// The environment.
        saltenv: String = "base",
    }),
}

fn update(mut args: Update, _: &Scope) -> Result<Map> {
    match args.recursive_update {
        true => merge::update(&mut args.dest, args.upd, args.merge_lists),
        false => args.dest.extend(args.upd),
    }
    Ok(args.dest)
}

fn merge_two(
    Merge {
        mut obj_a,
        obj_b,
        how,
    }: Merge,
    _: &Scope,
) -> Result<Map> {
    Strategy::named(&how.strategy)?.merge(&mut obj_a, obj_b, how.merge_lists);
    Ok(obj_a)
}

fn merge_all(MergeAll { lst, how }: MergeAll, _: &Scope) -> Result<Map> {
    let (strategy, mut merged) = (Strategy::named(&how.strategy)?, Map::new());
    lst.into_iter()
        .for_each(|layer| strategy.merge(&mut merged, layer, how.merge_lists));
    Ok(merged)
}

fn renderer(args: Renderer, scope: &Scope) -> Result<Value> {
    let scope = scope.with_saltenv(args.saltenv.as_deref().unwrap_or(scope.saltenv()));
    let (label, content) = match (args.path, args.string) {
        (Some(path), _) => match FileRef::from_url(&path, scope.saltenv()) {
            Some(file) => (
                file.path.clone(),
                scope
                    .served_bytes(&file)?
                    .with_context(|| format!("there is no {path}"))?
                    .to_vec(),
            ),
            None => (
                path.clone(),
                READER
                    .read(path.trim_start_matches("file://"))?
                    .with_context(|| format!("there is no {path}"))?,
            ),
        },
        (None, string) => (
            "<string>".into(),
            string
                .context("Must pass either path or string")?
                .into_bytes(),
        ),
    };
    let variables = args.kwargs.0.into_iter().chain(args.context).collect();
    Ok(pipeline::read(
        &template::served_files(&scope),
        &scope,
        &label,
        &content,
        variables,
        &args.default_renderer,
    )?
    .value)
}

fn serialize(args: Serialize, _: &Scope) -> Result<String> {
    let value = if args.sort_keys.unwrap_or(args.serializer == "yaml") {
        args.obj.sorted()
    } else {
        args.obj
    };
    Ok(match args.serializer.as_str() {
        "json" => json::dump(
            &value,
            json::Style {
                indent: args.indent.map(usize::from),
                ..json::ONE_LINE
            },
        ),
        "toml" => toml::dump(&value)?,
        "yaml" => {
            let flow = args
                .default_flow_style
                .map_or(yaml::Flow::Innermost, |flow| {
                    if flow {
                        yaml::Flow::Always
                    } else {
                        yaml::Flow::Never
                    }
                });
            let (indent, unicode) = (args.indent.map_or(2, i32::from), args.allow_unicode);
            let style = yaml::Style {
                indent,
                unicode,
                width: args.width,
                explicit_start: args.explicit_start,
                ..flow.into()
            };
            yaml::dump_with(&value, style)
                .trim_end_matches('\n')
                .to_owned()
        }
        other => bail!("Serializer '{other}' not found. brine has yaml, json and toml."),
    })
}

fn deserialize(
    Deserialize {
        serializer,
        stream_or_string,
    }: Deserialize,
    scope: &Scope,
) -> Result<Value> {
    Ok(match serializer.as_str() {
        "json" => json::load(&stream_or_string)?,
        "toml" => scope
            .fetcher()?
            .compute("load_toml", &(stream_or_string, ""))?,
        "yaml" => yaml::load(&stream_or_string)?,
        other => bail!("Serializer '{other}' not found. brine has yaml, json and toml."),
    })
}

fn boolstr(args: Boolstr, _: &Scope) -> Result<Value> {
    Ok(if args.value.is_truthy() {
        args.r#true
    } else {
        args.r#false
    })
}

fn banner(args: Banner, _: &Scope) -> Result<String> {
    let (mark, width) = (args.commentchar.as_str(), usize::from(args.width));
    let (left, right) = (mark.trim_end(), mark.trim());
    let inner = width
        .checked_sub(left.len() + right.len() + 2)
        .filter(|&inner| inner > 0);
    let inner = inner.context("Width is too small to render banner")?;
    let border = format!(
        "{mark}{}{right}",
        String::from_iter(args.borderchar.chars().take(1)).repeat(inner + 2)
    );
    let spacer = format!(
        "{mark}{}{mark}",
        " ".repeat(width.saturating_sub(mark.len() * 2))
    );
    let boxed = |text: &str, side| {
        let lines = wrap(&text.replace('\n', " "), inner, true, true);
        lines
            .into_iter()
            .map(move |line| format!("{left} {} {right}", pad(&line, inner, ' ', side)))
    };
    let mut lines = Vec::from_iter(args.blockstart);
    lines.extend(
        [border.clone(), spacer.clone()]
            .into_iter()
            .chain(boxed(&args.title, Side::Both)),
    );
    lines.extend(
        [spacer]
            .into_iter()
            .chain(boxed(&args.text, Side::Right))
            .chain([border])
            .chain(args.blockend),
    );
    Ok(lines.join("\n") + if args.newline { "\n" } else { "" })
}

fn file_exists(Served { path, saltenv }: Served, scope: &Scope) -> Result<bool> {
    Ok(scope.served_info(&FileRef { saltenv, path })?.is_some())
}

fn dir_exists(Served { path, saltenv }: Served, scope: &Scope) -> Result<bool> {
    Ok(!scope
        .served_listing(&FileRef { saltenv, path })?
        .folders
        .is_empty())
}

fn path_exists(Served { path, saltenv }: Served, scope: &Scope) -> Result<bool> {
    Ok(file_exists(
        Served {
            path: path.clone(),
            saltenv: saltenv.clone(),
        },
        scope,
    )? || dir_exists(Served { path, saltenv }, scope)?)
}

fn find_up(
    FindUp {
        startpath,
        filenames,
        saltenv,
    }: FindUp,
    scope: &Scope,
) -> Result<String> {
    for folder in Path::new(&startpath).ancestors() {
        for path in filenames
            .iter()
            .filter_map(|name| template::join(&folder.to_string_lossy(), name))
        {
            if path_exists(
                Served {
                    path: path.clone(),
                    saltenv: saltenv.clone(),
                },
                scope,
            )? {
                return Ok(path);
            }
        }
    }
    bail!("File pattern(s) not found in path ancestry")
}
