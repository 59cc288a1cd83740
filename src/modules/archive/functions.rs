//! Packing, listing and unpacking archives.

use std::collections::BTreeSet;

use super::unpack::{Archive, Format, Kind};
use crate::data::words::split_words;
use crate::runtime::prelude::*;

exec! {
    /// The members of an archive.
    "archive.list" strict => list(List {
        /// The archive: `salt://`, `http(s)://` or a path.
        name: String,
        /// `tar` or `zip`; else it is told from the name.
        archive_format: Option<String>,
        /// They name a program to decompress with; brine tells the compression from the content.
        _options: Needless,
        /// How many leading parts to drop from each name.
        strip_components: usize = 0,
        /// No copy of the archive is kept in any case.
        _clean: Needless,
        /// Sort them into files, folders and links.
        verbose: bool,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
        _source_hash: Unsupported,
        /// An archive on the web is fetched anew each time.
        _use_etag: Needless,
    }),
    /// Unpack a zip, and return the names of its members.
    "archive.unzip" strict => unzip(Unzip {
        /// The archive.
        zip_file: String,
        /// The folder.
        dest: PathBuf,
        _excludes: Unsupported,
        _options: Unsupported,
        _template: Unsupported,
        _runas: Unsupported,
        /// Return at most this many names.
        trim_output: usize = 0,
        /// The archive's password.
        password: Option<String>,
        /// Keep the modes that it records.
        extract_perms: bool = true,
    }),
    /// Run `tar`, and return its lines of output.
    "archive.tar" strict => tar(Tar {
        /// Its options, ending with `f`.
        options: String,
        /// The archive.
        tarfile: String,
        /// What to pack: a list, or with commas between. Shell patterns are expanded.
        sources: Vec<String>,
        /// The folder to unpack in.
        dest: Option<String>,
        /// The folder to run in.
        cwd: Option<PathBuf>,
        _template: Unsupported,
        /// The user to run as.
        runas: Option<String>,
    }),
    /// Run `gzip` on a file.
    "archive.gzip" strict => gzip(Gzip {
        /// The file.
        sourcefile: String,
        how: Compressing,
    }),
    /// Run `gunzip` on a file.
    "archive.gunzip" strict => gunzip(Gunzip {
        /// The file.
        gzipfile: String,
        how: Compressing,
    }),
}

arguments! {
    pub struct Compressing {
        _template: Unsupported,
        /// The user to run as.
        runas: Option<String>,
        /// Options for the program.
        options: String = "",
    }
}

fn open(
    source: &str,
    format: Option<&str>,
    password: Option<String>,
    host: &Host,
) -> Result<Archive> {
    let (path, content) = host.fetch_to_disk(source)?;
    Ok(Archive {
        format: Format::of(format, &path.to_string_lossy())?,
        path,
        password,
        _content: content,
    })
}

fn list(args: List, live: &Live) -> Result<Value> {
    let members = open(
        &args.name,
        args.archive_format.as_deref(),
        None,
        &live.in_saltenv(args.saltenv.as_deref()),
    )?
    .members(live)?;
    let of_kind = |wanted: Kind| -> BTreeSet<String> {
        let paths = members
            .iter()
            .filter(|member| member.kind == wanted)
            .filter_map(|member| member.path(args.strip_components));
        paths
            .map(|path| {
                format!(
                    "{}{}",
                    Value::from(path),
                    if wanted == Kind::Folder { "/" } else { "" }
                )
            })
            .collect()
    };
    let [folders, files, links] = [Kind::Folder, Kind::File, Kind::Link].map(of_kind);
    let all: BTreeSet<&String> = folders.iter().chain(&files).chain(&links).collect();
    if !args.verbose {
        return Ok(all.into_iter().collect());
    }
    let top_folders: BTreeSet<_> = all
        .iter()
        .filter_map(|path| Some(format!("{}/", path.split_once('/')?.0)))
        .collect();
    let at_top = |paths: &BTreeSet<String>| {
        paths
            .iter()
            .filter(|path| !path.contains('/'))
            .collect::<Value>()
    };
    let listed = |paths: &BTreeSet<String>| paths.iter().collect::<Value>();
    Ok(Value::Map(map! {
        "dirs" => listed(&folders),
        "files" => listed(&files),
        "links" => listed(&links),
        "top_level_dirs" => listed(&top_folders),
        "top_level_files" => at_top(&files),
        "top_level_links" => at_top(&links),
    }))
}

fn unzip(args: Unzip, live: &Live) -> Result<Value> {
    let archive = open(&args.zip_file, Some("zip"), args.password, live)?;
    let members = archive.members(live)?;
    archive.unpack(&args.dest, args.extract_perms, live)?;
    Ok(members
        .into_iter()
        .map(|member| member.name)
        .take(if args.trim_output == 0 {
            usize::MAX
        } else {
            args.trim_output
        })
        .collect())
}

fn lines_of(command: Command, live: &Live) -> Result<Value> {
    let said = live.run(&command.merge_stderr())?;
    live.set_retcode(said.retcode);
    Ok(said.stdout.lines().collect())
}

fn tar(
    Tar {
        options,
        tarfile,
        sources,
        dest,
        cwd,
        runas,
        ..
    }: Tar,
    live: &Live,
) -> Result<Value> {
    let mut command = Command::new("tar")
        .args(split_words(&options)?)
        .arg(tarfile)
        .runas(runas);
    for source in sources
        .iter()
        .flat_map(|sources| sources.split(','))
        .map(str::trim)
    {
        let found = if source.starts_with('/') {
            live.glob(source)?
        } else {
            Vec::new()
        };
        command = if found.is_empty() {
            command.arg(source)
        } else {
            command.args(found)
        };
    }
    lines_of(
        Command {
            cwd,
            ..command.option("-C", dest)
        },
        live,
    )
}

impl Compressing {
    fn run(self, program: &str, file: &str, live: &Live) -> Result<Value> {
        lines_of(
            Command::new(program)
                .args(split_words(&self.options)?)
                .args(["--", file])
                .runas(self.runas),
            live,
        )
    }
}

fn gzip(Gzip { sourcefile, how }: Gzip, live: &Live) -> Result<Value> {
    how.run("gzip", &sourcefile, live)
}

fn gunzip(Gunzip { gzipfile, how }: Gunzip, live: &Live) -> Result<Value> {
    how.run("gunzip", &gzipfile, live)
}
