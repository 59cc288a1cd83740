//! `archive.extracted`.

use indexmap::IndexSet;

use super::unpack::{Archive, Format, Kind, Member};
use crate::data::hash::{Algorithm, Checksum};
use crate::data::words::split_words;
use crate::modules::file::ownership::{Owner, Wanted};
use crate::runtime::prelude::*;
use crate::runtime::source::{Content, Source};
use crate::runtime::verify::Verification;
use crate::sys::os;
use crate::sys::removal::Removal;

/// The folder of the digests of what has been unpacked.
const RECORDS: &str = "archive_hash";

/// How many names to list at most.
pub struct Trim(Option<usize>);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Trim> {
        Ok(Trim(match value.to_string().parse() {
            Ok(limit) => Some(limit).filter(|limit| *limit > 0),
            Err(_) => value
                .as_flag()
                .ok()
                .context("must be True, False or a number")?
                .then_some(100),
        }))
    }
}

arguments! {
    pub struct Unpacking {
        /// Unpack even if all members are there.
        overwrite: bool,
        /// Remove what is in a member's place and of another kind.
        force: bool,
        /// First remove the archive's top-level members from the folder.
        clean: bool,
        /// First remove the whole folder.
        clean_parent: bool,
        /// Refuse an archive that is not one folder.
        enforce_toplevel: bool = true,
        /// Set the owner on this path and all below it, rather than on the members.
        enforce_ownership_on: Option<AbsPath>,
        /// Options for the host's `tar` or `unzip`, which then do the unpacking.
        options: Option<String>,
        /// Unpack a zip with the host's `unzip`.
        use_cmd_unzip: bool,
        /// Keep the modes that a zip records.
        extract_perms: bool = true,
        /// List at most this many members in the changes; true for 100.
        trim_output: Trim = false,
        /// Unpack again when the archive's checksum changes.
        source_hash_update: bool,
        /// Do nothing if an archive with this `source_hash` has been unpacked here.
        skip_files_list_verify: bool,
        /// Keep a download in the host's cache.
        keep_source: bool = true,
        /// An old name for `keep_source`.
        keep: bool = true,
        _excludes: Unsupported,
        /// They name a program to decompress with; brine tells the compression from the content.
        _list_options: Needless,
    }
}

state! {
    /// Unpack a tar or zip archive into a folder, unless all its members are there.
    "archive.extracted" => extracted(Extracted {
        /// The folder.
        name: AbsPath,
        /// The archive: `salt://`, `http(s)://` or a path on the host; of a list, the first that
        /// exists.
        source: Value,
        verification: Verification,
        /// `tar` or `zip`; else it is told from the name.
        archive_format: Option<String>,
        /// The password of a zip.
        password: Option<String>,
        /// Do nothing if this path exists.
        if_missing: Option<AbsPath>,
        owner: Owner,
        unpacking: Unpacking,
    }),
}

struct Extraction {
    folder: PathBuf,
    source: Source,
    checksum: Option<Checksum>,
    verification: Verification,
    format: Format,
    password: Option<String>,
    wanted: Wanted,
    how: Unpacking,
    /// The archive's top level is `.`, which stands for the folder itself.
    is_whole_folder: bool,
}

fn extracted(mut args: Extracted, host: &Host) -> Result<Plan> {
    let (folder, how): (PathBuf, _) = (args.name.components().collect(), args.unpacking);
    ensure!(
        !host.is_file(&folder),
        "{} exists and is not a directory",
        folder.display()
    );
    ensure!(
        !(how.clean && how.clean_parent),
        "Only one of 'clean' and 'clean_parent' can be set to True"
    );
    let is_within = how
        .enforce_ownership_on
        .as_ref()
        .is_none_or(|path| path.starts_with(&folder));
    ensure!(
        is_within,
        "Value for 'enforce_ownership_on' must be within {}/",
        folder.display()
    );
    if let Some(path) = args.if_missing.filter(|path| host.exists(path)) {
        return Ok(Plan::already_right(format!("Path {path} exists")));
    }
    let wanted = args.owner.wanted(None, host);
    wanted.check_exist()?;
    let source = args.verification.choose(&args.source, host)?;
    let format = Format::of(args.archive_format.as_deref(), &source.file_name())?;
    ensure!(
        args.password.is_none() || format == Format::Zip,
        "The 'password' argument is only supported for zip archives"
    );
    let options = how.options.as_deref().unwrap_or_default();
    ensure!(
        args.password.is_none() || options.is_empty(),
        "'options' need the host's unzip, whose arguments would show the password; give only \
         one of the two"
    );
    ensure!(
        !(how.clean || how.force)
            || !split_words(options)?
                .iter()
                .any(|option| moves_members(option)),
        "With these 'options' brine cannot tell where members land, nor what 'clean' or \
         'force' may remove; use 'clean_parent' instead"
    );
    let checksum = args.verification.checksum(&source, Path::new(""), host)?;
    let job = Extraction {
        folder,
        source,
        checksum,
        verification: args.verification,
        format,
        password: args.password,
        wanted,
        how,
        is_whole_folder: false,
    };
    let known = job
        .checksum
        .as_ref()
        .filter(|_| job.how.skip_files_list_verify);
    if known.is_some_and(|checksum| job.last_digest(host).as_ref() == Some(&checksum.digest))
        && host.is_folder(&job.folder)
    {
        return Ok(Plan::already_right(format!(
            "Archive {} existing source sum is the same as the expected one and \
             skip_files_list_verify argument was set to True. Extraction is not needed",
            job.source
        )));
    }
    if let Source::Local(path) = &job.source {
        ensure!(
            host.is_file(path),
            "Source file '{}' does not exist",
            job.source
        );
        let content = host.fetch(&job.source, true)?;
        return job.plan(content, host);
    }
    let comment = format!(
        "Archive {} would be cached (if necessary) and checked to discover if extraction is needed",
        job.source
    );
    Ok(Plan::change(comment, Map::new(), move |live| {
        let content = job.obtain(live)?;
        let source = job.source.clone();
        let plan = job.plan(content, live);
        // What failed its checksum or signature must not wait for another reader of the cache.
        if plan.is_err() {
            live.uncache(&source)?;
        }
        plan?.carry_out(live)
    }))
}

/// Whether an option of `tar` or `unzip` puts members elsewhere than their names say.
fn moves_members(option: &str) -> bool {
    [
        "--transform",
        "--xform",
        "--one-top-level",
        "--directory",
        "-C",
    ]
    .iter()
    .any(|it| option.starts_with(it))
}

impl Extraction {
    /// From the cache if that is known to be current.
    fn obtain(&self, live: &Live) -> Result<Content> {
        let cached = Content::at(live.cache_path(&self.source)?);
        let is_current = |checksum: &Checksum| {
            cached
                .digest(checksum.algorithm, live)
                .is_ok_and(|digest| digest == checksum.digest)
        };
        if matches!(self.source, Source::Web(_)) && self.checksum.as_ref().is_some_and(is_current) {
            return Ok(cached);
        }
        let content = live.fetch(&self.source, self.verification.verify_ssl)?;
        if self.how.keep_source && self.how.keep {
            live.cache(&self.source, &content).map(|_| cached)
        } else {
            Ok(content)
        }
    }

    /// Of the file that holds the digest of the archive that was last unpacked into this folder
    /// from this source's name.
    fn record_name(&self) -> String {
        Algorithm::Sha256.of_bytes(format!("{}\0{}", self.folder.display(), self.source).as_bytes())
    }

    fn last_digest(&self, host: &Host) -> Option<String> {
        let mut folders = host
            .lasting_folder(RECORDS)
            .into_iter()
            .chain([os::own_folder().join(RECORDS)]);
        folders.find_map(|folder| host.read_text(folder.join(self.record_name())).ok()?)
    }

    fn options(&self) -> Result<Vec<String>> {
        split_words(self.how.options.as_deref().unwrap_or_default())
    }

    /// How many leading parts `tar` is told to drop from each name.
    fn strip(&self) -> usize {
        let after = self
            .how
            .options
            .as_deref()
            .and_then(|options| options.split_once("--strip"))
            .map_or("", |(_, after)| after);
        after
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|digits| digits.parse().ok())
            .unwrap_or(0)
    }

    fn plan(mut self, content: Content, host: &Host) -> Result<Plan> {
        let (path, content) = content.on_disk(&self.source.file_name(), host)?;
        let mut mismatch = self
            .checksum
            .as_ref()
            .and_then(|sum| sum.verify(&content, &self.source, host).err());
        // That of a local archive matters only if there is something to do.
        if let Some(error) = mismatch.take_if(|_| !matches!(self.source, Source::Local(_))) {
            return Err(error);
        }
        self.verification
            .check(&content, None, &self.source, host)?;
        let archive = Archive {
            path,
            format: self.format,
            password: self.password.clone(),
            _content: content,
        };
        let members = archive
            .members(host)
            .map_err(|error| mismatch.take().unwrap_or(error))?;
        let placed: Vec<(PathBuf, Kind)> = members
            .iter()
            .filter_map(|member| Some((member.path(self.strip())?, member.kind)))
            .collect();
        let tops: IndexSet<PathBuf> = placed
            .iter()
            .map(|(path, _)| self.folder.join(path.iter().next().unwrap_or_default()))
            .collect();
        let name = format!("{}/", self.folder.display());
        self.is_whole_folder = self.strip() == 0 && members.iter().all(Member::is_under_dot);
        let has_loose_file = placed
            .iter()
            .any(|(path, kind)| *kind == Kind::File && path.iter().count() == 1);
        let is_one_folder = self.is_whole_folder || (tops.len() < 2 && !has_loose_file);
        ensure!(
            is_one_folder || !self.how.enforce_toplevel,
            "Archive does not have a single top-level directory. To allow this archive to be \
             extracted, set 'enforce_toplevel' to False. To avoid a '{}-bomb' it may also be \
             advisable to set a top-level directory by adding it to the 'name' value (for \
             example, setting 'name' to {name}some_dir instead of {name}).",
            if self.format == Format::Zip {
                "zip"
            } else {
                "tar"
            }
        );
        let (any_missing, misfits) = self.survey(&placed, host)?;
        let is_updated = self.how.source_hash_update
            && self
                .checksum
                .as_ref()
                .zip(self.last_digest(host))
                .is_some_and(|(now, last)| now.digest != last);
        let reason = match (any_missing, is_updated) {
            (true, _) => ", due to absence of one or more files/dirs",
            (_, true) => ", due to source_hash update",
            _ => "",
        };
        let is_in_place = reason.is_empty() && misfits.is_empty() && !self.how.overwrite;
        if let Some(error) = mismatch {
            if !is_in_place || !self.wrongly_owned(&tops, host)?.is_empty() {
                return Err(error);
            }
            // It was not this archive that was unpacked, so its checksum is not noted.
            self.checksum = None;
        }
        if is_in_place {
            return self.plan_owner(tops, host);
        }
        ensure!(
            !members.is_empty(),
            "No files were extracted from {}",
            self.source
        );
        let removal = self.obstacles(misfits, &tops, &archive, host)?;
        let cleaning = if self.how.clean {
            ", after cleaning destination path(s)"
        } else {
            ""
        };
        Ok(Plan::change(
            format!(
                "Archive {} would be extracted to {name}{cleaning}{reason}",
                self.source
            ),
            Map::new(),
            move |live| {
                self.clear(removal, &placed, live)?;
                if !live.is_folder(&self.folder) {
                    live.create_folders(
                        &self.folder,
                        Attributes {
                            gid: None,
                            ..self.wanted.attributes()
                        },
                    )?;
                    live.record("directories_created", vec![&name]);
                }
                let mut names = match self.unpack(&archive, members, live)? {
                    Ok(names) => names,
                    Err(said) => return Ok(Outcome::failed("").with_changes(said.report())),
                };
                let Trim(limit) = self.how.trim_output;
                if let Some(limit) = limit.filter(|limit| *limit < names.len()) {
                    names.truncate(limit);
                    let note = format!("List trimmed after {limit} files.");
                    names.extend((self.format == Format::Zip).then_some(note.into()));
                }
                live.record("extracted_files", names);
                self.finish(&tops, live)?;
                let trimmed = limit
                    .map(|limit| format!(". Output was trimmed to {limit} number of lines"))
                    .unwrap_or_default();
                Ok(Outcome::ok(format!(
                    "{} extracted to {name}{reason}{trimmed}",
                    self.source
                )))
            },
        ))
    }

    /// Whether any member is missing, and the paths where something of another kind is.
    fn survey(&self, placed: &[(PathBuf, Kind)], host: &Host) -> Result<(bool, Vec<PathBuf>)> {
        let (mut any_missing, mut misfits) = (false, Vec::new());
        for (path, kind) in placed {
            // What lies beyond a link that is in the way is not the archive's.
            if misfits
                .iter()
                .any(|misfit: &PathBuf| path.starts_with(misfit))
            {
                any_missing |= !host.exists(self.folder.join(path));
                continue;
            }
            match (host.entry(self.folder.join(path))?, kind) {
                (Entry::Missing, _) => {
                    any_missing = true;
                    // An archive need not list the folders of its members.
                    let mut above = path.ancestors().skip(1);
                    let blocking = above.find(|it| host.is_file(self.folder.join(it)));
                    misfits.extend(blocking.map(Path::to_owned));
                }
                (Entry::Folder, Kind::Folder)
                | (Entry::Link(_), Kind::Link)
                | (Entry::File | Entry::Special, Kind::File) => {}
                _ => misfits.push(path.clone()),
            }
        }
        ensure!(
            misfits.is_empty() || self.how.force || self.how.clean || self.how.clean_parent,
            "The below paths (relative to {}/) exist, but are the incorrect type (file instead \
             of directory, symlink instead of file, etc.). To proceed with extraction, set \
             'force' to True. Note that this will remove these paths before extracting.\n{}",
            self.folder.display(),
            misfits
                .iter()
                .map(|path| format!("\n- {}", path.display()))
                .collect::<String>()
        );
        Ok((
            any_missing,
            misfits
                .into_iter()
                .map(|path| self.folder.join(path))
                .collect(),
        ))
    }

    /// What must go before unpacking.
    fn obstacles(
        &self,
        misfits: Vec<PathBuf>,
        tops: &IndexSet<PathBuf>,
        archive: &Archive,
        host: &Host,
    ) -> Result<Removal> {
        if self.how.clean_parent {
            return host.removal([&self.folder], &[&archive.path]);
        } else if self.how.clean {
            return host.removal(tops, &[&archive.path]);
        }
        let root = host.real_path(&self.folder);
        for misfit in &misfits {
            ensure!(
                misfit
                    .parent()
                    .is_some_and(|parent| host.real_path(parent).starts_with(&root)),
                "{} leads out of {} through a link, so it is not removed",
                misfit.display(),
                root.display()
            );
        }
        host.removal(misfits, &[&archive.path])
    }

    fn clear(&self, removal: Removal, placed: &[(PathBuf, Kind)], live: &Live) -> Result<()> {
        let folders: IndexSet<_> = placed
            .iter()
            .filter(|(_, kind)| *kind == Kind::Folder)
            .map(|(path, _)| self.folder.join(path))
            .collect();
        let slash = |path: &PathBuf| {
            if folders.contains(path) || (self.how.clean && live.is_folder(path)) {
                "/"
            } else {
                ""
            }
        };
        let names: Vec<_> = removal
            .paths()
            .iter()
            .map(|path| format!("{}{}", Value::from(path), slash(path)))
            .collect();
        if removal.carry_out(live)?.is_empty() {
            return Ok(());
        }
        let whole = format!(
            "Directory {}/ was removed prior to the extraction",
            self.folder.display()
        );
        live.record(
            "removed",
            if self.how.clean_parent {
                Value::from(whole)
            } else {
                names.into()
            },
        );
        Ok(())
    }

    /// The names of what was unpacked, or what the host's tool said as it failed.
    fn unpack(
        &self,
        archive: &Archive,
        members: Vec<Member>,
        live: &Live,
    ) -> Result<Result<Vec<PathBuf>, Output>> {
        let mut options = self.options()?;
        // A password would show in `unzip`'s arguments.
        if (options.is_empty() && !self.how.use_cmd_unzip) || self.password.is_some() {
            archive.unpack(
                &self.folder,
                self.how.extract_perms || self.format == Format::Tar,
                live,
            )?;
            return Ok(Ok(members.into_iter().map(|member| member.name).collect()));
        }
        let command = if self.format == Format::Zip {
            Command::new("unzip")
                .args(options)
                .arg(&archive.path)
                .arg("-d")
                .arg(&self.folder)
        } else {
            options.retain(|option| !["v", "-v", "--verbose"].contains(&option.as_str()));
            let letters = options
                .first()
                .filter(|first| !first.starts_with('-'))
                .map(|letters| letters.replace(['x', 'f', 'v'], ""));
            let rest = &options[usize::from(letters.is_some())..];
            Command::new("tar")
                .arg(format!("xv{}", letters.unwrap_or_default()))
                .args(rest)
                .arg("-f")
                .arg(&archive.path)
        };
        let said = live.run(&command.cwd(&self.folder))?;
        Ok(if said.succeeded() {
            Ok(said.stdout.lines().map(PathBuf::from).collect())
        } else {
            Err(said)
        })
    }

    fn wrongly_owned(&self, tops: &IndexSet<PathBuf>, host: &Host) -> Result<Vec<PathBuf>> {
        let Attributes { uid, gid, .. } = self.wanted.attributes();
        let tops = match &self.how.enforce_ownership_on {
            _ if uid.or(gid).is_none() => Vec::new(),
            Some(path) => vec![path.to_path_buf()],
            None => tops.iter().cloned().collect(),
        };
        let owns_folder = self.is_whole_folder && self.how.enforce_ownership_on.is_none();
        let mut paths = Vec::from_iter(owns_folder.then(|| host.real_path(&self.folder)));
        for top in tops {
            paths.extend(if host.entry(&top)? == Entry::Folder {
                host.descendants(&top, false)?
            } else {
                Vec::new()
            });
            paths.push(top);
        }
        let differs = |found: Metadata| {
            uid.is_some_and(|uid| uid != found.uid()) || gid.is_some_and(|gid| gid != found.gid())
        };
        Ok(paths
            .into_iter()
            .filter(|path| host.link_metadata(path).ok().flatten().is_some_and(differs))
            .collect())
    }

    fn plan_owner(self, tops: IndexSet<PathBuf>, host: &Host) -> Result<Plan> {
        const PRESENT: &str = "All files in archive are already present";
        let prediction = match self.wrongly_owned(&tops, host)?.is_empty() {
            true => Outcome::ok(PRESENT),
            false => Outcome::pending(format!(
                "{PRESENT}. Ownership would be updated on one or more files/directories."
            ))
            .with_changes(map! {"updated ownership" => true}),
        };
        Ok(Plan::predict(prediction, move |live| {
            self.finish(&tops, live).map(|()| Outcome::ok(PRESENT))
        }))
    }

    /// Sets owners, and only then notes the checksum, so that an interrupted run is repeated.
    fn finish(&self, tops: &IndexSet<PathBuf>, live: &Live) -> Result<()> {
        for path in self.wrongly_owned(tops, live)? {
            // As in Salt, a file at the top loses its set-ID bits to its new owner.
            let plain = live
                .link_metadata(&path)?
                .filter(|found| found.is_file() && tops.contains(&path))
                .map(|found| Mode(found.mode() & 0o1777));
            self.wanted.with_mode(plain).enforce(&path, false, live)?;
            live.record("updated ownership", true);
        }
        let Some(checksum) = self
            .checksum
            .as_ref()
            .filter(|_| self.how.source_hash_update || self.how.skip_files_list_verify)
        else {
            return Ok(());
        };
        // An account without a home has only the thin's folder.
        let folder = live
            .create_lasting_folder(RECORDS)
            .unwrap_or_else(|_| os::own_folder().join(RECORDS));
        live.create_folders(&folder, Attributes::mode(0o700))?;
        live.put(
            &checksum.digest.clone().into_bytes().into(),
            &folder.join(self.record_name()),
        )
    }
}
