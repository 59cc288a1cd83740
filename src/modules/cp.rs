//! Listing `salt://`, and copying from it and from the web.

use crate::data::hash::{Algorithm, Checksum};
use crate::modules::file::patterns::{Patterns, selects};
use crate::runtime::http;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::sys::paths;
use crate::wire::{FileRef, Listing};

arguments! {
    pub struct Below {
        /// The environment.
        saltenv: Option<String>,
        /// Only paths that start with this.
        prefix: String = "",
    }
    pub struct Located {
        /// The source.
        path: String,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
    }
    pub struct Get {
        /// The source.
        path: String,
        /// The file to write, or a folder to write it in; empty for the cache.
        dest: String = "",
        /// The environment of `salt://` files.
        saltenv: Option<String>,
        /// Create missing folders.
        makedirs: bool,
        /// `jinja`, to render the two paths first.
        template: Option<String>,
        /// The checksum that a source on the web must have.
        source_hash: Option<String>,
        /// It only compresses the transfer.
        _gzip: Needless,
    }
}

exec! {
    /// The files under `salt://`.
    "cp.list_master" strict => list_master(Below),
    /// The folders under `salt://`.
    "cp.list_master_dirs" strict => list_master_dirs(Below),
    /// The links under `salt://`, with their targets.
    "cp.list_master_symlinks" strict => list_master_symlinks(Below),
    /// The names of the SLS files under `salt://`.
    "cp.list_states" strict => list_states(Below),
    /// Copy a file to the host and return its path there; empty if there is no such file.
    #[positions(5, "gzip")]
    "cp.get_file" => get_file(Get),
    /// As `cp.get_file`; or with a `dest` of `None`, return the content and write nothing.
    "cp.get_url" => get_url(GetUrl {
        /// The source.
        path: String,
        /// The file to write, or a folder to write it in; empty for the cache.
        dest: Value = "",
        /// The environment of `salt://` files.
        saltenv: Option<String>,
        /// Create missing folders.
        makedirs: bool,
        /// The checksum that a source on the web must have.
        source_hash: Option<String>,
    }),
    /// Copy a `salt://` folder into a folder of the host, and return the paths there.
    #[positions(3, "template gzip")]
    "cp.get_dir" => get_dir(Get),
    /// Render a template to a file of the host and return its path.
    "cp.get_template" => get_template(GetTemplate {
        /// The source.
        path: String,
        /// The file to write.
        dest: String,
        /// The engine.
        template: String = "jinja",
        /// The environment of `salt://` files.
        saltenv: Option<String>,
        /// Create missing folders.
        makedirs: bool,
        /// Variables for the template.
        context: Map,
        /// Further variables.
        kwargs: Rest,
    }),
    /// A source's content as text; false if there is no such file.
    "cp.get_file_str" strict => get_file_str(Located),
    /// A source's SHA-256; empty if there is no such file.
    "cp.hash_file" strict => hash_file(Located),
    /// The mode of a `salt://` file.
    "cp.stat_file" strict => stat_file(StatFile {
        source: Located,
        /// Return it as octal text, not as a number.
        octal: bool = true,
    }),
    /// Copy a source to the host's cache and return its path there; false if there is no such file.
    "cp.cache_file" strict => cache_file(CacheFile {
        source: Located,
        /// The checksum that a source on the web must have.
        source_hash: Option<String>,
        /// Check the server's certificate.
        verify_ssl: bool = true,
        /// A source on the web is fetched anew each time.
        _use_etag: Needless,
    }),
    /// Copy several sources to the host's cache.
    "cp.cache_files" strict => cache_files(CacheFiles {
        /// The sources: a list, or with commas between.
        paths: Vec<String>,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
    }),
    /// Copy all below a `salt://` folder to the host's cache.
    "cp.cache_dir" strict => cache_dir(CacheDir {
        source: Located,
        _include_empty: Unsupported,
        /// Take only paths that match: shell patterns, or `E@` and a regular expression.
        include_pat: Patterns,
        /// Leave out paths that match.
        exclude_pat: Patterns,
    }),
    /// The path of a source's copy in the host's cache; empty if there is none.
    "cp.is_cached" strict => is_cached(Located),
}

impl Below {
    fn listing(&self, scope: &Scope) -> Result<Listing> {
        let path = self
            .prefix
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder)
            .to_owned();
        scope.controller().list(&FileRef {
            saltenv: self.saltenv.as_deref().unwrap_or(scope.saltenv()).into(),
            path,
        })
    }

    fn files(&self, scope: &Scope) -> Result<Vec<String>> {
        Ok(self
            .listing(scope)?
            .files
            .into_iter()
            .map(|(path, _)| path)
            .filter(|path| path.starts_with(&self.prefix))
            .collect())
    }
}

impl Located {
    /// `None` for a `salt://` or local file that is not there.
    fn find(&self, host: &Host) -> Result<Option<Source>> {
        let source = self.source(host)?;
        let exists = match &source {
            Source::Served(file) => host.served_info(file)?.is_some(),
            Source::Local(path) => host.is_file(path),
            Source::Web(_) => true,
        };
        Ok(exists.then_some(source))
    }

    fn source(&self, scope: &Scope) -> Result<Source> {
        Source::parse(
            &self.path,
            self.saltenv.as_deref().unwrap_or(scope.saltenv()),
        )
    }

    fn files_below(&self, scope: &Scope) -> Result<(FileRef, Vec<FileRef>)> {
        let Source::Served(folder) = self.source(scope)? else {
            bail!("{} is not under salt://", http::redact(&self.path))
        };
        let folder = folder.tidied()?;
        let files = scope
            .served_listing(&folder)?
            .files
            .into_iter()
            .map(|(path, _)| FileRef {
                path,
                ..folder.clone()
            })
            .collect();
        Ok((folder, files))
    }
}

fn list_master(below: Below, scope: &Scope) -> Result<Vec<String>> {
    below.files(scope)
}

fn list_master_dirs(below: Below, scope: &Scope) -> Result<Value> {
    Ok(below
        .listing(scope)?
        .folders
        .into_iter()
        .filter(|path| path.starts_with(&below.prefix))
        .collect())
}

fn list_master_symlinks(below: Below, scope: &Scope) -> Result<Map> {
    Ok(below
        .listing(scope)?
        .links
        .into_iter()
        .filter(|(path, _)| path.starts_with(&below.prefix))
        .collect())
}

fn list_states(below: Below, scope: &Scope) -> Result<Value> {
    let name = |path: &String| {
        Some(
            path.strip_suffix("/init.sls")
                .or(path.strip_suffix(".sls"))?
                .replace('/', "."),
        )
    };
    Ok(below
        .files(scope)?
        .iter()
        .filter_map(name)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect())
}

/// Where a copy goes, with its folder made if that is wanted.
fn destination(dest: &str, source: &Source, makedirs: bool, live: &Live) -> Result<PathBuf> {
    let mut path = if dest.is_empty() {
        live.cache_path(source)?
    } else {
        live.expand_home(dest).into()
    };
    if dest.ends_with('/') || live.is_folder(&path) {
        path.push(source.file_name());
    }
    let has_folder = path.parent().is_some_and(|folder| live.is_folder(folder));
    ensure!(
        has_folder || makedirs || dest.is_empty(),
        "the folder of {} does not exist; pass makedirs=True",
        path.display()
    );
    live.create_parents(&path, Attributes::default())
        .map(|()| path)
}

fn fetch(
    source: &Source,
    hash: Option<&str>,
    verify_ssl: bool,
    host: &Host,
) -> Result<crate::runtime::source::Content> {
    let content = host.fetch(source, verify_ssl)?;
    if let (Source::Web(_), Some(hash)) = (source, hash) {
        Checksum::parse(hash)
            .context("`source_hash` is not a checksum")?
            .verify(&content, source, host)?;
    }
    Ok(content)
}

impl Get {
    fn rendered(self, scope: &Scope) -> Result<Get> {
        let templating = Templating::plain(self.template.clone());
        let render = |path: &str| templating.render("the path", path, Map::new(), scope);
        Ok(Get {
            path: render(&self.path)?,
            dest: render(&self.dest)?,
            ..self
        })
    }
}

fn get_file(args: Get, live: &Live) -> Result<PathBuf> {
    let Get {
        path,
        dest,
        saltenv,
        makedirs,
        source_hash,
        ..
    } = args.rendered(live)?;
    let Some(source) = Located { path, saltenv }.find(live)? else {
        return Ok(PathBuf::new());
    };
    let path = destination(&dest, &source, makedirs, live)?;
    live.put(&fetch(&source, source_hash.as_deref(), true, live)?, &path)
        .map(|()| path)
}

fn get_url(
    GetUrl {
        path,
        dest,
        saltenv,
        makedirs,
        source_hash,
    }: GetUrl,
    live: &Live,
) -> Result<Value> {
    if !dest.is_null() {
        let dest = String::from_value(dest).context("`dest`")?;
        let get = Get {
            path,
            dest,
            saltenv,
            makedirs,
            template: None,
            source_hash,
            _gzip: Needless,
        };
        return get_file(get, live).map(Value::from);
    }
    let Some(source) = Located { path, saltenv }.find(live)? else {
        return Ok(false.into());
    };
    Ok(Value::text_or_bytes(
        fetch(&source, source_hash.as_deref(), true, live)?
            .bytes(live)?
            .to_vec(),
    ))
}

fn get_dir(args: Get, live: &Live) -> Result<Vec<PathBuf>> {
    let Get {
        path,
        dest,
        saltenv,
        ..
    } = args.rendered(live)?;
    let (folder, files) = Located { path, saltenv }.files_below(live)?;
    let above = Path::new(&folder.path).parent().unwrap_or(Path::new(""));
    let copy = |file: FileRef| {
        let path = Path::new(&live.expand_home(&dest))
            .join(paths::from_text(&file.path).strip_prefix(above)?);
        live.create_parents(&path, Attributes::default())?;
        live.put(&live.fetch(&Source::Served(file), true)?, &path)
            .map(|()| path)
    };
    files.into_iter().map(copy).collect()
}

fn get_template(
    GetTemplate {
        path,
        dest,
        template,
        saltenv,
        makedirs,
        context,
        kwargs,
    }: GetTemplate,
    live: &Live,
) -> Result<PathBuf> {
    let Some(source) = Located { path, saltenv }.find(live)? else {
        return Ok(PathBuf::new());
    };
    let templating = Templating {
        template: Some(template),
        context,
        defaults: kwargs.0,
    };
    let content =
        templating.render_content(live.fetch(&source, true)?, &source, Map::new(), live)?;
    let path = destination(&dest, &source, makedirs, live)?;
    live.put(&content, &path).map(|()| path)
}

fn get_file_str(located: Located, scope: &Scope) -> Result<Value> {
    match located.source(scope)? {
        Source::Served(file) => Ok(scope
            .served_bytes(&file)?
            .map_or(false.into(), |bytes| Value::text_or_bytes(bytes.to_vec()))),
        _ => scope.on_host(
            "cp.get_file_str",
            vec![Value::from(&located.path)].into(),
            |host| {
                let Some(source) = located.find(host)? else {
                    return Ok(false.into());
                };
                Ok(Value::text_or_bytes(
                    host.fetch(&source, true)?.bytes(host)?.to_vec(),
                ))
            },
        ),
    }
}

fn hash_file(located: Located, scope: &Scope) -> Result<Value> {
    let report =
        |digest: String| map! {"hash_type" => Algorithm::Sha256.name(), "hsum" => digest}.into();
    match located.source(scope)? {
        Source::Served(file) if scope.served_info(&file)?.is_none() => Ok("".into()),
        Source::Served(file) => scope.served_hash(&file).map(report),
        source => scope.on_host(
            "cp.hash_file",
            vec![Value::from(&located.path)].into(),
            |host| {
                host.fetch(&source, true)?
                    .digest(Algorithm::Sha256, host)
                    .map(report)
            },
        ),
    }
}

fn stat_file(StatFile { source, octal }: StatFile, host: &Host) -> Result<Option<Value>> {
    Ok(host.source_mode(&source.source(host)?)?.map(|mode| {
        if octal {
            Mode(mode).into()
        } else {
            mode.into()
        }
    }))
}

fn cache_file(
    CacheFile {
        source,
        source_hash,
        verify_ssl,
        ..
    }: CacheFile,
    live: &Live,
) -> Result<Value> {
    let Some(source) = source.find(live)? else {
        return Ok(false.into());
    };
    Ok(live
        .cache(
            &source,
            &fetch(&source, source_hash.as_deref(), verify_ssl, live)?,
        )?
        .into())
}

fn cache_files(CacheFiles { paths, saltenv }: CacheFiles, live: &Live) -> Result<Vec<Value>> {
    let one = |path: &str| {
        live.call(
            "cp.cache_file",
            vec![Value::from(path), saltenv.as_ref().into()].into(),
        )
    };
    paths
        .iter()
        .flat_map(|paths| paths.split(','))
        .map(one)
        .collect()
}

fn cache_dir(
    CacheDir {
        source,
        include_pat,
        exclude_pat,
        ..
    }: CacheDir,
    live: &Live,
) -> Result<Vec<PathBuf>> {
    let cache = |source: Source| live.cache(&source, &live.fetch(&source, true)?);
    let mut paths = Vec::new();
    for file in source.files_below(live)?.1 {
        if selects(&file.path, &include_pat, &exclude_pat)? {
            paths.push(cache(Source::Served(file))?);
        }
    }
    Ok(paths)
}

fn is_cached(located: Located, host: &Host) -> Result<PathBuf> {
    Ok(Some(host.cache_path(&located.source(host)?)?)
        .filter(|path| host.is_file(path))
        .unwrap_or_default())
}
