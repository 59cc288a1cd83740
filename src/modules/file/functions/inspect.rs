//! What is known about a path, other than its content.

use std::collections::HashSet;

use super::{AtPath, absolute, absolute_as};
use crate::data::hash::{Algorithm, Checksum};
use crate::modules::file::ownership::Wanted;
use crate::runtime::prelude::*;

arguments! {
    pub struct Following {
        /// The path.
        path: String,
        /// Describe what a link points to, not the link.
        follow_symlinks: bool = true,
    }
    pub struct Node {
        /// The path.
        name: String,
    }
}

exec! {
    /// Whether a path is, or points to, a file.
    "file.file_exists" strict => file_exists(AtPath),
    /// Whether a path is, or points to, a folder.
    "file.directory_exists" strict => directory_exists(AtPath),
    /// Whether anything matches a shell pattern.
    "file.path_exists_glob" strict => path_exists_glob(AtPath),
    /// Whether a path is a symbolic link.
    "file.is_link" strict => is_link(IsLink {
        /// The path.
        path: String,
        /// It picks another way to the same answer.
        _nostat: Needless,
    }),
    /// Whether a file has more than one name.
    "file.is_hardlink" strict => is_hardlink(AtPath),
    /// Whether a path is a character device.
    "file.is_chrdev" strict => is_chrdev(Node),
    /// Whether a path is a block device.
    "file.is_blkdev" strict => is_blkdev(Node),
    /// Whether a path is a named pipe.
    "file.is_fifo" strict => is_fifo(Node),
    /// A device's major and minor numbers.
    "file.get_devmm" strict => get_devmm(Node),
    /// A path's owner, mode, size, times and type.
    "file.stats" strict => stats(Stats {
        /// The path.
        path: String,
        /// Add a checksum of this kind.
        hash_type: Option<Algorithm>,
        /// Describe what a link points to, not the link.
        follow_symlinks: bool = true,
    }),
    /// What `lstat` says of a path; empty if nothing is there.
    "file.lstat" strict => lstat(AtPath),
    /// What `statvfs` says of the file system that holds a path.
    "file.statvfs" strict => statvfs(AtPath),
    /// The name of a path's owner.
    "file.get_user" strict => get_user(Following),
    /// The name of a path's group.
    "file.get_group" strict => get_group(Following),
    /// The number of a path's owner.
    "file.get_uid" strict => get_uid(Following),
    /// The number of a path's group.
    "file.get_gid" strict => get_gid(Following),
    /// A path's mode, in octal.
    "file.get_mode" strict => get_mode(Following),
    /// A user's number; empty if there is no such user.
    "file.user_to_uid" strict => user_to_uid(UserName {
        /// The user.
        user: Value,
    }),
    /// A group's number; empty if there is no such group.
    "file.group_to_gid" strict => group_to_gid(GroupName {
        /// The group.
        group: Value,
    }),
    /// The name of the user with a number.
    "file.uid_to_user" strict => uid_to_user(Uid {
        /// The number.
        uid: u32,
    }),
    /// The name of the group with a number.
    "file.gid_to_group" strict => gid_to_group(Gid {
        /// The number.
        gid: u32,
    }),
    /// Whether the thin's user has a kind of access.
    "file.access" strict => access(Access {
        /// The path.
        path: String,
        /// `f` to exist, or `r`, `w` or `x`.
        mode: String,
    }),
    /// What a link points to.
    "file.readlink" strict => readlink(Readlink {
        /// The link.
        path: String,
        /// Follow links to the end.
        canonicalize: bool,
    }),
    /// The names in a folder, after `.` and `..`.
    "file.readdir" strict => readdir(AtPath),
    /// The bytes in the files at or below a path.
    "file.diskusage" strict => diskusage(AtPath),
    /// A file's checksum.
    "file.get_hash" | "file.get_sum" strict => get_hash(GetHash {
        /// The file.
        path: String,
        /// The kind of checksum.
        form: Algorithm = "sha256",
        /// It only tunes how Salt reads the file.
        _chunk_size: Needless,
    }),
    /// Whether a file has a checksum.
    "file.check_hash" strict => check_hash(CheckHash {
        /// The file.
        path: String,
        /// The checksum, bare or as `sha256=…`.
        file_hash: String,
    }),
    /// A file's `chattr` flags.
    "file.lsattr" strict => lsattr(AtPath),
    /// A file's SELinux context.
    "file.get_selinux_context" strict => get_selinux_context(AtPath),
}

fn file_exists(path: AtPath, host: &Host) -> Result<bool> {
    Ok(host.is_file(path.expanded(host)))
}

fn directory_exists(path: AtPath, host: &Host) -> Result<bool> {
    Ok(host.is_folder(path.expanded(host)))
}

fn path_exists_glob(AtPath { path }: AtPath, host: &Host) -> Result<bool> {
    Ok(!host.glob(&host.expand_home(&path))?.is_empty())
}

fn is_link(IsLink { path, .. }: IsLink, host: &Host) -> Result<bool> {
    Ok(host.is_link(host.expand_home(&path)))
}

fn is_hardlink(path: AtPath, host: &Host) -> Result<bool> {
    Ok(host
        .link_metadata(path.expanded(host))?
        .is_some_and(|found| found.nlink() > 1))
}

fn is_kind(Node { name }: Node, kind: fn(&Metadata) -> bool, host: &Host) -> Result<bool> {
    Ok(host
        .metadata(host.expand_home(&name))?
        .is_some_and(|found| kind(&found)))
}

fn is_chrdev(node: Node, host: &Host) -> Result<bool> {
    is_kind(node, Metadata::is_char_device, host)
}

fn is_blkdev(node: Node, host: &Host) -> Result<bool> {
    is_kind(node, Metadata::is_block_device, host)
}

fn is_fifo(node: Node, host: &Host) -> Result<bool> {
    is_kind(node, Metadata::is_fifo, host)
}

fn get_devmm(Node { name }: Node, host: &Host) -> Result<Vec<u32>> {
    let found = host.metadata(host.expand_home(&name))?;
    let (major, minor) = found.map_or((0, 0), |found| found.device_numbers());
    Ok(vec![major, minor])
}

fn describe(
    Following {
        path,
        follow_symlinks,
    }: &Following,
    host: &Host,
) -> Result<Metadata> {
    let path = host.expand_home(path);
    let followed = if *follow_symlinks {
        host.metadata(&path)?
    } else {
        None
    };
    followed
        .or(host.link_metadata(&path)?)
        .with_context(|| format!("Path not found: {path}"))
}

fn times(found: &Metadata) -> [f64; 3] {
    [
        (found.atime(), found.atime_nsec()),
        (found.mtime(), found.mtime_nsec()),
        (found.ctime(), found.ctime_nsec()),
    ]
    .map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 / 1e9)
}

fn stats(
    Stats {
        path,
        hash_type,
        follow_symlinks,
    }: Stats,
    host: &Host,
) -> Result<Map> {
    let found = describe(
        &Following {
            path: path.clone(),
            follow_symlinks,
        },
        host,
    )?;
    let (path, [accessed, modified, changed]) =
        (PathBuf::from(host.expand_home(&path)), times(&found));
    let kinds = [
        (found.is_dir(), "dir"),
        (found.is_symlink(), "link"),
        (found.is_char_device(), "char"),
        (found.is_block_device(), "block"),
        (found.is_fifo(), "pipe"),
        (found.is_socket(), "socket"),
    ];
    let mut stats = map! {
        "inode" => found.ino(),
        "uid" => found.uid(),
        "gid" => found.gid(),
        "group" => host.group_name(found.gid()),
        "user" => host.user_name(found.uid()),
        "atime" => accessed,
        "mtime" => modified,
        "ctime" => changed,
        "size" => found.len(),
        "mode" => Mode(found.mode() & 0o7777),
        "type" => kinds.into_iter().find(|known| known.0).map_or("file", |known| known.1),
        "target" =>
            if follow_symlinks { host.real_path(&path) } else { crate::sys::os::absolute(&path)? },
    };
    if let Some(algorithm) = hash_type {
        stats.insert("sum", host.digest(algorithm, &path)?);
    }
    Ok(stats)
}

fn lstat(AtPath { path }: AtPath, host: &Host) -> Result<Map> {
    let Some(found) = host.link_metadata(absolute(&path, host)?)? else {
        return Ok(Map::new());
    };
    let [accessed, modified, changed] = times(&found);
    Ok(map! {
        "st_atime" => accessed,
        "st_ctime" => changed,
        "st_gid" => found.gid(),
        "st_mode" => found.mode(),
        "st_mtime" => modified,
        "st_nlink" => found.nlink(),
        "st_size" => found.len(),
        "st_uid" => found.uid(),
    })
}

fn statvfs(AtPath { path }: AtPath, host: &Host) -> Result<Map> {
    let system = host.file_system(&absolute(&path, host)?)?;
    Ok(map! {
        "f_bavail" => system.blocks_available(),
        "f_bfree" => system.blocks_free(),
        "f_blocks" => system.blocks(),
        "f_bsize" => system.block_size(),
        "f_favail" => system.files_available(),
        "f_ffree" => system.files_free(),
        "f_files" => system.files(),
        "f_flag" => system.flags(),
        "f_frsize" => system.fragment_size(),
        "f_namemax" => system.name_max(),
    })
}

fn get_user(path: Following, host: &Host) -> Result<Value> {
    Ok(host.user_name(get_uid(path, host)?))
}

fn get_group(path: Following, host: &Host) -> Result<Value> {
    Ok(host.group_name(get_gid(path, host)?))
}

fn get_uid(path: Following, host: &Host) -> Result<u32> {
    Ok(describe(&path, host)?.uid())
}

fn get_gid(path: Following, host: &Host) -> Result<u32> {
    Ok(describe(&path, host)?.gid())
}

fn get_mode(path: Following, host: &Host) -> Result<Mode> {
    Ok(Mode(describe(&path, host)?.mode() & 0o7777))
}

fn user_to_uid(UserName { user }: UserName, host: &Host) -> Result<Value> {
    Ok(Wanted::new(Some(user), None, None, host)
        .attributes()
        .uid
        .map_or("".into(), Value::from))
}

fn group_to_gid(GroupName { group }: GroupName, host: &Host) -> Result<Value> {
    Ok(Wanted::new(None, Some(group), None, host)
        .attributes()
        .gid
        .map_or("".into(), Value::from))
}

fn uid_to_user(Uid { uid }: Uid, host: &Host) -> Result<Value> {
    Ok(host.user_name(uid))
}

fn gid_to_group(Gid { gid }: Gid, host: &Host) -> Result<Value> {
    Ok(host.group_name(gid))
}

fn access(Access { path, mode }: Access, host: &Host) -> Result<bool> {
    ensure!(
        ["f", "r", "w", "x"].contains(&&*mode),
        "Invalid mode specified. It must be f, r, w or x"
    );
    Ok(host.may_access(&absolute(&path, host)?, &mode))
}

fn readlink(Readlink { path, canonicalize }: Readlink, host: &Host) -> Result<PathBuf> {
    let link = absolute_as("Path to link", &path, host)?;
    let Entry::Link(target) = host.entry(&link)? else {
        bail!("A valid link was not specified: {path}")
    };
    Ok(if canonicalize {
        host.real_path(link)
    } else {
        target
    })
}

fn readdir(AtPath { path }: AtPath, host: &Host) -> Result<Value> {
    let folder = absolute(&path, host)?;
    ensure!(
        host.is_folder(&folder),
        "A valid directory was not specified: {path}"
    );
    let names = host
        .children(folder)?
        .into_iter()
        .filter_map(|path| path.file_name().map(PathBuf::from));
    Ok([".", ".."]
        .map(PathBuf::from)
        .into_iter()
        .chain(names)
        .collect())
}

fn diskusage(path: AtPath, host: &Host) -> Result<u64> {
    let (root, mut seen) = (path.expanded(host), HashSet::new());
    let found = host
        .descendants(&root, false)?
        .into_iter()
        .chain([root])
        .filter_map(|path| host.metadata(path).ok()?);
    Ok(found
        .filter(|found| !found.is_dir() && seen.insert(found.ino()))
        .map(|found| found.len())
        .sum())
}

fn get_hash(GetHash { path, form, .. }: GetHash, host: &Host) -> Result<String> {
    host.digest(form, host.expand_home(&path).as_ref())
}

fn check_hash(CheckHash { path, file_hash }: CheckHash, host: &Host) -> Result<bool> {
    let checksum = Checksum::parse(&file_hash).with_context(|| {
        format!("Hash {file_hash} could not be matched to a supported hash type")
    })?;
    Ok(host.digest(checksum.algorithm, host.expand_home(&path).as_ref())? == checksum.digest)
}

fn lsattr(path: AtPath, host: &Host) -> Result<Map> {
    Ok(map! {
        &path.path =>
            host.file_flags(&path.expanded(host))?.chars().map(String::from).collect::<Value>(),
    })
}

fn get_selinux_context(path: AtPath, host: &Host) -> Result<String> {
    Ok(host
        .selinux_context(&path.expanded(host))
        .unwrap_or(format!(
            "No selinux context information is available for {}",
            path.path
        )))
}
