//! Reading, searching and editing what files hold.

use crate::data::pattern::{self, Pattern};
use crate::data::words::split_words;
use crate::data::{diff, text};
use crate::modules::file::edit::block::Block;
use crate::modules::file::edit::line::LineChange;
use crate::modules::file::edit::replace::{Flags, Replacement};
use crate::modules::file::edit::{Edit, backup_suffix};
use crate::modules::file::patch;
use crate::runtime::http::redact;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::runtime::verify::Verification;

arguments! {
    pub struct Lines {
        /// The file.
        path: String,
        /// The lines.
        lines: Varargs,
        /// The lines, as a list.
        args: Vec<Value>,
    }
    pub struct Marking {
        /// The file.
        path: String,
        /// A regular expression for the start of the lines.
        regex: String,
        /// What starts a comment.
        char: String = "#",
    }
    pub struct Kept {
        /// The suffix of a copy to keep beside the file, or false.
        backup: Value = ".bak",
    }
}

exec! {
    /// A file's content.
    "file.read" strict => read(Read {
        /// The file.
        path: String,
        /// Return bytes, not text.
        binary: bool,
    }),
    /// Part of a file's content.
    "file.seek_read" strict => seek_read(SeekRead {
        /// The file.
        path: String,
        /// How many bytes.
        size: usize,
        /// From where.
        offset: u64,
    }),
    /// Write over part of a file, in place, and return the number of bytes.
    "file.seek_write" strict => seek_write(SeekWrite {
        /// The file.
        path: String,
        /// The text.
        data: String,
        /// From where.
        offset: u64,
    }),
    /// Cut or extend a file, in place.
    "file.truncate" strict => truncate(Truncate {
        /// The file.
        path: String,
        /// Its new length.
        length: u64,
    }),
    /// Replace a file's content with lines.
    "file.write" => write(Lines),
    /// Add lines at the end of a file.
    "file.append" => append(Lines),
    /// Add lines at the start of a file.
    "file.prepend" => prepend(Lines),
    /// Whether a file holds a text.
    "file.contains" strict => contains(Contains {
        /// The file.
        path: String,
        /// The text.
        text: String,
    }),
    /// Whether a line of a file matches a regular expression.
    "file.contains_regex" strict => contains_regex(ContainsRegex {
        /// The file.
        path: String,
        /// The regular expression.
        regex: String,
        /// Characters to drop from the start of each line first.
        lchar: String = "",
    }),
    /// Whether a file's content matches a shell pattern.
    "file.contains_glob" strict => contains_glob(ContainsGlob {
        /// The file.
        path: String,
        /// The pattern.
        glob_expr: String,
    }),
    /// Whether a regular expression matches anywhere in a file.
    "file.search" strict => search(Search {
        /// The file.
        path: String,
        /// The regular expression.
        pattern: String,
        /// `re` flags, by number or name.
        flags: Flags = 8,
        /// It only tunes how Salt reads the file.
        _bufsize: Needless,
        /// Answer false for a missing file.
        ignore_if_missing: bool,
        /// Add the flag `MULTILINE`.
        multiline: bool,
    }),
    /// Run `grep` on files, and return what `cmd.run_all` does.
    "file.grep" strict => grep(Grep {
        /// The file, or a shell pattern.
        path: String,
        /// What to look for.
        pattern: String,
        /// Options for `grep`.
        opts: Varargs,
    }),
    /// Replace what a regular expression matches, and return the diff.
    #[positions(10, "")]
    "file.replace" strict => replace(Replace {
        /// The file.
        path: String,
        replacement: Replacement,
        /// Change nothing.
        dry_run: bool,
        /// Only answer whether it matches.
        search_only: bool,
        /// The file is always replaced in one step, so a hard link to it keeps the old content.
        _preserve_inode: Needless,
    }),
    /// Insert, replace or delete one line, and return the diff.
    "file.line" strict => line(Line {
        /// The file.
        path: String,
        change: LineChange,
    }),
    /// Replace the lines between two markers, and return the diff.
    #[positions(7, "")]
    "file.blockreplace" strict => blockreplace(Blockreplace {
        /// The file.
        path: String,
        block: Block,
        /// Change nothing.
        dry_run: bool,
    }),
    /// Turn the lines that match into comments or back, and return the diff of those lines.
    "file.comment_line" strict => comment_line(CommentLine {
        marking: Marking,
        /// False to turn comments back into lines.
        cmnt: bool = true,
        kept: Kept,
    }),
    /// Turn the lines that match into comments.
    "file.comment" strict => comment(Comment {
        marking: Marking,
        kept: Kept,
    }),
    /// Turn the comments that match back into lines.
    "file.uncomment" strict => uncomment(Comment),
    /// Run `patch`, and return what `cmd.run_all` does.
    "file.patch" strict => apply_patch(Patch {
        /// The file or folder.
        originalfile: PathBuf,
        /// The patch, on the host.
        patchfile: PathBuf,
        /// Options for `patch`.
        options: String = "",
        /// Change nothing.
        dry_run: bool,
    }),
    /// The diff between two files, each on the host or under `salt://`.
    "file.get_diff" strict => get_diff(GetDiff {
        /// The old file.
        file1: String,
        /// The new file.
        file2: String,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
        /// Name the files in the headers.
        show_filenames: bool = true,
        /// Show the lines.
        show_changes: bool = true,
    }),
    /// The checksum that a `source_hash` gives for a source.
    #[positions(4, "saltenv verify_ssl")]
    "file.get_source_sum" strict => get_source_sum(SourceSum {
        /// The file that the source is for.
        file_name: PathBuf = "",
        /// The source.
        source: Value = "",
        verification: Verification,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
    }),
    /// The first of a list of sources that exists, with its checksum.
    "file.source_list" strict => source_list(SourceList {
        /// The sources.
        source: Value,
        /// The checksum for those that the list gives none.
        source_hash: Value,
        /// The environment of `salt://` files.
        saltenv: String,
    }),
    /// Render a text as a template.
    "file.apply_template_on_contents" strict => apply_template(ApplyTemplate {
        /// The text.
        contents: String,
        templating: Templating,
        /// The environment that it imports from.
        saltenv: Option<String>,
    }),
}

fn content(path: &str, host: &Host) -> Result<Vec<u8>> {
    host.read(host.expand_home(path))?
        .with_context(|| format!("File not found: {path}"))
}

fn edit(path: &str, host: &Host) -> Result<Edit> {
    Edit::open(host.expand_home(path).as_ref(), None, host)
}

fn read(Read { path, binary }: Read, host: &Host) -> Result<Value> {
    let bytes = content(&path, host)?;
    Ok(if binary {
        Value::Bytes(bytes)
    } else {
        String::from_utf8(bytes)
            .context("it is not UTF-8; pass binary=True")?
            .into()
    })
}

fn seek_read(SeekRead { path, size, offset }: SeekRead, host: &Host) -> Result<Value> {
    let mut bytes = vec![0; size.min(crate::wire::MAX_FRAME)];
    let count = host
        .open(host.expand_home(&path))?
        .with_context(|| format!("File not found: {path}"))?
        .read_at(&mut bytes, offset)?;
    bytes.truncate(count);
    Ok(Value::text_or_bytes(bytes))
}

fn seek_write(SeekWrite { path, data, offset }: SeekWrite, live: &Live) -> Result<usize> {
    live.write_at(live.expand_home(&path).as_ref(), offset, data.as_bytes())?;
    Ok(data.len())
}

fn truncate(Truncate { path, length }: Truncate, live: &Live) -> Result<()> {
    live.truncate(live.expand_home(&path).as_ref(), length)
}

impl Lines {
    fn texts(&self) -> Vec<String> {
        if self.args.is_empty() {
            &self.lines.0
        } else {
            &self.args
        }
        .iter()
        .map(Value::to_string)
        .collect()
    }
}

fn write(args: Lines, live: &Live) -> Result<String> {
    let (path, lines) = (live.real_path(live.expand_home(&args.path)), args.texts());
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    let is_kernels = path.starts_with("/proc")
        || path.starts_with("/sys")
        || live.entry(&path)? == Entry::Special;
    if is_kernels {
        live.write_in_place(path, text)
    } else {
        live.write_file(path, text)
    }?;
    Ok(format!("Wrote {} lines to \"{}\"", lines.len(), args.path))
}

fn append(args: Lines, live: &Live) -> Result<String> {
    let (mut edit, lines) = (edit(&args.path, live)?, args.texts());
    edit.append(&lines);
    edit.commit(None, live)?;
    Ok(format!("Wrote {} lines to \"{}\"", lines.len(), args.path))
}

fn prepend(args: Lines, live: &Live) -> Result<String> {
    let (mut edit, lines) = (
        Edit::open_or_new(live.expand_home(&args.path).as_ref(), None, live)?,
        args.texts(),
    );
    edit.prepend(&lines);
    edit.commit(None, live)?;
    Ok(format!(
        "Prepended {} lines to \"{}\"",
        lines.len(),
        args.path
    ))
}

/// `None` if the file cannot be read, which these searches take for no match.
fn searchable(path: &str, host: &Host) -> Option<String> {
    content(path, host).ok().map(|bytes| text::decode(&bytes))
}

fn contains(Contains { path, text }: Contains, host: &Host) -> Result<bool> {
    Ok(searchable(&path, host).is_some_and(|content| content.contains(text.trim())))
}

fn contains_regex(
    ContainsRegex { path, regex, lchar }: ContainsRegex,
    host: &Host,
) -> Result<bool> {
    let (pattern, content) = (
        Pattern::new(&regex, 0)?,
        searchable(&path, host).unwrap_or_default(),
    );
    Ok(content.lines().any(|line| {
        pattern
            .search(line.trim_start_matches(|c| lchar.contains(c)))
            .is_ok_and(|found| found.is_some())
    }))
}

fn contains_glob(ContainsGlob { path, glob_expr }: ContainsGlob, host: &Host) -> Result<bool> {
    Ok(searchable(&path, host).is_some_and(|content| pattern::fnmatch(&content, &glob_expr)))
}

fn search(
    Search {
        path,
        pattern,
        flags,
        ignore_if_missing,
        multiline,
        ..
    }: Search,
    host: &Host,
) -> Result<bool> {
    if ignore_if_missing && !host.exists(host.expand_home(&path)) {
        return Ok(false);
    }
    let pattern = Pattern::new(
        &pattern,
        flags.0 | if multiline { pattern::MULTILINE } else { 0 },
    )?;
    let content = edit(&path, host)?.old;
    Ok(pattern.search(&content)?.is_some()
        || pattern
            .search(&text::with_endings(&content, "\n"))?
            .is_some())
}

fn grep(
    Grep {
        path,
        pattern,
        opts,
    }: Grep,
    host: &Host,
) -> Result<Map> {
    let (path, options) = (
        host.expand_home(&path),
        split_words(&opts.texts().join(" "))?,
    );
    let files = Some(host.glob(&path)?)
        .filter(|files| !files.is_empty())
        .unwrap_or(vec![path.into()]);
    let said = host.probe(
        &Query::new("grep")
            .args(options)
            .args(["-e", &pattern, "--"])
            .args(files),
    )?;
    host.set_retcode(said.retcode);
    Ok(said.report())
}

fn finish(edit: &Edit, dry_run: bool, backup: &Value, live: &Live) -> Result<()> {
    if dry_run {
        Ok(())
    } else {
        edit.commit(backup_suffix(backup).as_deref(), live)
    }
}

fn replace(
    Replace {
        path,
        replacement,
        dry_run,
        search_only,
        ..
    }: Replace,
    live: &Live,
) -> Result<Value> {
    let path = PathBuf::from(live.expand_home(&path));
    if replacement.ignore_if_missing && !live.exists(&path) {
        return Ok(false.into());
    }
    let edit = replacement.edit(&path, live)?;
    if search_only {
        return Ok(Pattern::new(&replacement.pattern, replacement.flags.0)?
            .search(&edit.old)?
            .is_some()
            .into());
    }
    finish(&edit, dry_run, &replacement.backup, live)
        .map(|()| edit.report(replacement.show_changes))
}

fn line(Line { path, change }: Line, live: &Live) -> Result<Value> {
    if change.quiet && !live.is_file(live.expand_home(&path)) {
        return Ok(false.into());
    }
    let mut edit = edit(&path, live)?;
    change.apply(&mut edit)?;
    edit.commit(change.backup_suffix().as_deref(), live)
        .map(|()| edit.report(change.show_changes && edit.changes()))
}

fn blockreplace(
    Blockreplace {
        path,
        mut block,
        dry_run,
    }: Blockreplace,
    live: &Live,
) -> Result<Value> {
    // Unlike the state's, this default is false.
    block.append_newline.get_or_insert(false);
    let edit = block.edit(live.expand_home(&path).as_ref(), live)?;
    finish(&edit, dry_run, &block.backup, live).map(|()| edit.report(block.show_changes))
}

fn comment_line(
    CommentLine {
        marking,
        cmnt,
        kept,
    }: CommentLine,
    live: &Live,
) -> Result<Value> {
    let mut edit = edit(&marking.path, live)?;
    edit.set_commented(&marking.regex, &marking.char, cmnt)?;
    finish(&edit, false, &kept.backup, live)?;
    let pairs = edit
        .old
        .split_inclusive('\n')
        .zip(edit.new.split_inclusive('\n'));
    let (old, new): (String, String) = pairs.filter(|(old, new)| old != new).unzip();
    Ok(if edit.changes() {
        diff::unified(&old, &new).into()
    } else {
        false.into()
    })
}

fn comment(Comment { marking, kept }: Comment, live: &Live) -> Result<Value> {
    comment_line(
        CommentLine {
            marking,
            cmnt: true,
            kept,
        },
        live,
    )
}

fn uncomment(Comment { marking, kept }: Comment, live: &Live) -> Result<Value> {
    comment_line(
        CommentLine {
            marking,
            cmnt: false,
            kept,
        },
        live,
    )
}

fn apply_patch(
    Patch {
        originalfile,
        patchfile,
        options,
        dry_run,
    }: Patch,
    live: &Live,
) -> Result<Map> {
    let said = live.run(
        &patch::command(&originalfile, &patchfile, &split_words(&options)?, live)?
            .arg_if(dry_run, "--dry-run"),
    )?;
    live.set_retcode(said.retcode);
    Ok(said.report())
}

fn get_diff(
    GetDiff {
        file1,
        file2,
        saltenv,
        show_filenames,
        show_changes,
    }: GetDiff,
    live: &Live,
) -> Result<String> {
    let live = live.in_saltenv(saltenv.as_deref());
    Ok(
        match diff::describe(&live.fetch_bytes(&file1)?, &live.fetch_bytes(&file2)?) {
            diff if !diff.is_empty() && !show_changes => "<show_changes=False>".into(),
            diff if show_filenames => diff.replacen(
                "--- \n+++ \n",
                &format!("--- {}\n+++ {}\n", redact(&file1), redact(&file2)),
                1,
            ),
            diff => diff,
        },
    )
}

fn get_source_sum(
    SourceSum {
        file_name,
        source,
        mut verification,
        saltenv,
    }: SourceSum,
    live: &Live,
) -> Result<Map> {
    let live = live.in_saltenv(saltenv.as_deref());
    let source = verification.choose(&source, &live)?;
    let checksum = verification
        .checksum(&source, &file_name, &live)?
        .context("`source_hash` is needed")?;
    Ok(map! {"hash_type" => checksum.algorithm.name(), "hsum" => checksum.digest})
}

fn source_list(
    SourceList {
        source,
        source_hash,
        saltenv,
    }: SourceList,
    live: &Live,
) -> Result<Vec<Value>> {
    let (source, hash) = live
        .in_saltenv(Some(&saltenv))
        .choose_source(&source, true)?;
    // It is meant to be fetched, so it keeps its password.
    let source = if let Source::Web(url) = source {
        url
    } else {
        source.to_string()
    };
    Ok(vec![source.into(), hash.map_or(source_hash, Value::from)])
}

fn apply_template(
    ApplyTemplate {
        contents,
        templating,
        saltenv,
    }: ApplyTemplate,
    scope: &Scope,
) -> Result<String> {
    templating.render(
        "contents",
        &contents,
        Map::new(),
        &scope.with_saltenv(saltenv.as_deref().unwrap_or(scope.saltenv())),
    )
}
