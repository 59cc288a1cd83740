//! Listing and unpacking tar and zip archives. Nothing in one can write outside the folder that it
//! is unpacked in.

use std::io::{BufRead, BufReader, Read};
use std::path::Component;

use serde_bytes::ByteBuf;

use crate::fetch::unpack::{Unzip, ZipStream};
use crate::runtime::prelude::*;
use crate::runtime::source::Content;
use crate::sys::os;
use crate::sys::paths;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Tar,
    Zip,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Link,
}

pub struct Member {
    /// As Python lists it: a folder's ends with a slash in a zip, and not in a tar.
    pub name: PathBuf,
    pub kind: Kind,
}

impl Format {
    pub fn of(given: Option<&str>, file_name: &str) -> Result<Format> {
        const TARS: [&str; 9] = [
            ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz", ".tar.zst",
        ];
        let name = file_name.to_lowercase();
        match given.map(str::to_lowercase).as_deref() {
            Some("tar") => Ok(Format::Tar),
            Some("zip") => Ok(Format::Zip),
            Some(other) => bail!("Invalid archive_format '{other}'. brine unpacks tar and zip."),
            None if TARS.iter().any(|suffix| name.ends_with(suffix)) => Ok(Format::Tar),
            None if name.ends_with(".zip") => Ok(Format::Zip),
            None => bail!(
                "Could not guess archive_format from the value of the 'source' argument. \
                 Please set this archive_format to one of the following: tar, zip"
            ),
        }
    }
}

impl Member {
    /// Its path below the folder, less `strip` leading parts; `None` if nothing is left of it.
    pub fn path(&self, strip: usize) -> Option<PathBuf> {
        let name = paths::to_text(&self.name);
        let parts = name
            .split('/')
            .filter(|part| !part.is_empty())
            .skip(strip)
            .filter(|part| *part != ".");
        Some(parts.map(paths::from_text).collect::<PathBuf>())
            .filter(|path| !path.as_os_str().is_empty())
    }

    /// As all members are in an archive made by `tar -C folder .`.
    pub fn is_under_dot(&self) -> bool {
        self.name.components().next() == Some(Component::CurDir)
    }
}

pub struct Archive {
    pub path: PathBuf,
    pub format: Format,
    pub password: Option<String>,
    /// Keeps a download in its scratch folder.
    pub _content: Content,
}

/// One member, ready to be written.
struct Unpacked<'a> {
    member: Member,
    /// What a link points to, or for a hard link the member that it repeats.
    target: Option<PathBuf>,
    attributes: Attributes,
    modified: Option<i64>,
    bytes: &'a mut dyn Read,
}

impl Archive {
    fn raw_path(&self) -> ByteBuf {
        ByteBuf::from(self.path.as_os_str().as_encoded_bytes())
    }

    fn tar(&self, host: &Host) -> Result<tar::Archive<Box<dyn Read>>> {
        let mut input = BufReader::new(host.open_existing(&self.path)?);
        Ok(tar::Archive::new(match input.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            [b'B', b'Z', b'h', ..] => host.fetcher()?.stream("unbzip2", &self.raw_path())?,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                host.fetcher()?.stream("unxz", &self.raw_path())?
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                let scratch = Scratch::new()?;
                let plain = scratch.path().join("archive.tar");
                host.probe(
                    &Query::new("zstd")
                        .args(["-d", "-q", "-o"])
                        .arg(&plain)
                        .arg(&self.path),
                )?
                .checked()?;
                Box::new(BufReader::new(host.open_existing(&plain)?))
            }
            _ => Box::new(input),
        }))
    }

    fn each(
        &self,
        host: &Host,
        with_content: bool,
        visit: &mut dyn FnMut(Unpacked) -> Result<()>,
    ) -> Result<()> {
        match self.format {
            Format::Tar => self.each_of_tar(host, visit),
            Format::Zip => self.each_of_zip(host, with_content, visit),
        }
    }

    fn each_of_tar(
        &self,
        host: &Host,
        visit: &mut dyn FnMut(Unpacked) -> Result<()>,
    ) -> Result<()> {
        let mut ids = std::collections::HashMap::new();
        for entry in self.tar(host)?.entries()? {
            let mut entry = entry?;
            let (header, name) = (
                entry.header(),
                paths::from_text(paths::to_text(&entry.path()?).trim_end_matches('/')),
            );
            let kind = match header.entry_type() {
                tar::EntryType::Directory => Kind::Folder,
                tar::EntryType::Symlink => Kind::Link,
                tar::EntryType::XGlobalHeader => continue,
                tar::EntryType::Char | tar::EntryType::Block | tar::EntryType::Fifo => {
                    bail!("{} is a device or a pipe", name.display())
                }
                _ => Kind::File,
            };
            let names = [header.username(), header.groupname()]
                .map(|name| name.ok().flatten().unwrap_or_default().to_owned());
            if !ids.contains_key(&names) {
                let (user, group) = (host.find_user(&names[0])?, host.find_group(&names[1])?);
                ids.insert(
                    names.clone(),
                    (user.map(|it| it.uid), group.map(|it| it.gid)),
                );
            }
            let (uid, gid) = ids[&names];
            let [uid, gid] = [(uid, header.uid()), (gid, header.gid())].map(|(named, number)| {
                named
                    .or(number.ok().and_then(|number| number.try_into().ok()))
                    .filter(|_| os::is_root())
            });
            let attributes = Attributes {
                uid,
                gid,
                mode: Some(header.mode()? & 0o7777),
            };
            let (modified, target) = (
                header.mtime().ok().map(|time| time as i64),
                entry.link_name()?.map(|it| it.into_owned()),
            );
            visit(Unpacked {
                member: Member { name, kind },
                target,
                attributes,
                modified,
                bytes: &mut entry,
            })?;
        }
        Ok(())
    }

    fn each_of_zip(
        &self,
        host: &Host,
        with_content: bool,
        visit: &mut dyn FnMut(Unpacked) -> Result<()>,
    ) -> Result<()> {
        let asked = Unzip {
            path: self.raw_path(),
            password: self.password.clone(),
            with_content,
        };
        let mut zip = ZipStream::new(host.fetcher()?.stream("unzip", &asked)?);
        while let Some(file) = zip.next_member()? {
            let kind = if file.is_link {
                Kind::Link
            } else if file.is_folder {
                Kind::Folder
            } else {
                Kind::File
            };
            let mut target = Vec::new();
            if kind == Kind::Link {
                (&mut zip).take(4096).read_to_end(&mut target)?;
            }
            let target = (kind == Kind::Link).then(|| paths::from_bytes(target));
            let attributes = Attributes {
                mode: file
                    .mode
                    .map(|mode| mode & 0o7777)
                    .filter(|mode| *mode != 0),
                ..Attributes::default()
            };
            let name = paths::from_bytes(file.name.into_vec());
            let member = Member { name, kind };
            visit(Unpacked {
                member,
                target,
                attributes,
                modified: None,
                bytes: &mut zip,
            })?;
        }
        Ok(())
    }

    /// Fails for an archive with a member that would land outside its folder, whoever unpacks it.
    pub fn members(&self, host: &Host) -> Result<Vec<Member>> {
        let (mut members, mut links) = (Vec::new(), std::collections::HashSet::new());
        self.each(host, false, &mut |Unpacked { member, target, .. }| {
            let climbs = |path: &Path| {
                path.components()
                    .any(|part| matches!(part, Component::ParentDir | Component::RootDir))
            };
            // A colon starts a drive or a stream, and Windows drops a name's last dots and spaces.
            #[cfg(windows)]
            let climbs = |path: &Path| {
                let is_odd = |part: Component| {
                    let name = part.as_os_str().to_string_lossy();
                    part != Component::CurDir && (name.contains(':') || name.ends_with(['.', ' ']))
                };
                climbs(path) || path.components().any(is_odd)
            };
            let through_link = |path: &Path| {
                path.ancestors()
                    .skip(1)
                    .any(|folder| links.contains(folder))
            };
            let paths = [
                Some(member.name.clone()),
                member.path(0),
                target.filter(|_| member.kind == Kind::File),
            ];
            ensure!(
                !paths
                    .iter()
                    .flatten()
                    .any(|path| climbs(path) || through_link(path)),
                "its member {} leads out of the folder",
                member.name.display()
            );
            links.extend(member.path(0).filter(|_| member.kind == Kind::Link));
            members.push(member);
            Ok(())
        })
        .context("the archive is refused")?;
        Ok(members)
    }

    /// Each file is put in place whole. Without `keep_modes`, modes come from the umask.
    pub fn unpack(&self, folder: &Path, keep_modes: bool, live: &Live) -> Result<()> {
        let root = live.real_path(folder);
        let inside = |relative: &Path| {
            let path = root.join(relative);
            let is_inside = path
                .parent()
                .is_some_and(|parent| live.real_path(parent).starts_with(&root));
            is_inside.then_some(path).with_context(|| {
                format!(
                    "{} leads out of {} through a link",
                    relative.display(),
                    root.display()
                )
            })
        };
        let mut folders = Vec::new();
        self.each(live, true, &mut |unpacked| {
            let Unpacked {
                member,
                target,
                attributes,
                modified,
                bytes,
            } = unpacked;
            let Some(path) = member.path(0).as_deref().map(inside).transpose()? else {
                return Ok(());
            };
            let attributes = Attributes {
                mode: attributes.mode.filter(|_| keep_modes),
                ..attributes
            };
            live.create_parents(&path, Attributes::default())?;
            match (member.kind, target) {
                (Kind::Folder, _) => {
                    live.create_folders(&path, Attributes::default())?;
                    folders.push((path, attributes));
                    Ok(())
                }
                (Kind::Link, target) => live
                    .replace_link(&path, target.unwrap_or_default())
                    .and_then(|()| live.set_link_owner(&path, attributes)),
                (Kind::File, Some(original)) => live.replace_hard_link(&path, inside(&original)?),
                (Kind::File, None) => {
                    live.replace_file(&path, attributes, &mut |draft| {
                        Ok(std::io::copy(bytes, draft).map(drop)?)
                    })?;
                    live.set_times(&path, modified, modified)
                }
            }
        })?;
        // Last, since a folder may not be writable.
        folders
            .into_iter()
            .rev()
            .filter(|(path, _)| !live.is_link(path))
            .try_for_each(|(path, attributes)| live.set_attributes(path, attributes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Members as (name, link target), written past the tar crate's own refusal of such names.
    fn archive(folder: &Path, members: &[(&str, Option<&str>)]) -> Archive {
        let path = folder.join("archive.tar");
        let mut builder = tar::Builder::new(std::fs::File::create(&path).unwrap());
        for (name, target) in members {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_mode(0o644);
            header.set_size(0);
            if let Some(target) = target {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
            }
            header.set_cksum();
            builder.append(&header, std::io::empty()).unwrap();
        }
        builder.finish().unwrap();
        Archive {
            path,
            format: Format::Tar,
            password: None,
            _content: Vec::new().into(),
        }
    }

    #[test]
    fn members_that_lead_out_of_the_folder_are_refused() {
        let (live, scratch) = (Live::for_tests(), tempfile::tempdir().unwrap());
        for members in [
            &[("../out", None)][..],
            &[("/out", None)],
            &[("./up", Some("..")), ("up/out", None)],
        ] {
            let error = archive(scratch.path(), members)
                .members(&live)
                .err()
                .unwrap();
            assert!(
                format!("{error:#}").contains("leads out of the folder"),
                "{members:?}"
            );
        }
        assert_eq!(
            archive(
                scratch.path(),
                &[("app/log", Some("/var/log")), ("app/file", None)]
            )
            .members(&live)
            .unwrap()
            .len(),
            2
        );
    }

    #[test]
    fn a_member_of_a_zip_that_fails_its_checksum_is_not_written() {
        use std::io::Write;
        let (live, scratch) = (Live::for_tests(), tempfile::tempdir().unwrap());
        let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        for (name, byte) in [("good", b'a'), ("bad", b'b')] {
            writer.start_file(name, stored).unwrap();
            writer.write_all(&[byte; 200_000]).unwrap();
        }
        let mut bytes = writer.finish().unwrap().into_inner();
        bytes[300_000] = b'c';
        let zip = Archive {
            format: Format::Zip,
            ..archive(scratch.path(), &[])
        };
        std::fs::write(&zip.path, bytes).unwrap();
        assert_eq!(zip.members(&live).unwrap().len(), 2);
        assert!(zip.unpack(scratch.path(), true, &live).is_err());
        assert_eq!(
            std::fs::read(scratch.path().join("good")).unwrap(),
            [b'a'; 200_000]
        );
        assert!(!scratch.path().join("bad").exists());
    }

    #[test]
    fn a_link_that_was_already_in_the_folder_is_not_written_through() {
        let (live, scratch) = (Live::for_tests(), tempfile::tempdir().unwrap());
        let folder = scratch.path().join("into");
        live.create_folders(&folder, Attributes::default()).unwrap();
        live.replace_link(folder.join("up"), "..").unwrap();
        assert!(
            archive(scratch.path(), &[("up/out", None)])
                .unpack(&folder, true, &live)
                .is_err()
        );
        assert!(!scratch.path().join("out").exists());
    }
}
