//! Creating, moving and removing paths, and setting their attributes.

use super::{AtPath, absolute, absolute_as};
use crate::modules::file::ownership::Wanted;
use crate::runtime::prelude::*;

arguments! {
    pub struct Made {
        /// The owner.
        user: Option<Value>,
        /// The group.
        group: Option<Value>,
        /// The mode.
        mode: Option<Mode>,
    }
    pub struct Chown {
        /// The path.
        path: String,
        /// The owner.
        user: Option<Value>,
        /// The group.
        group: Option<Value>,
    }
    pub struct FromTo {
        /// The path that exists.
        src: String,
        /// The new path.
        dst: String,
    }
}

exec! {
    /// Set a path's mode.
    "file.set_mode" strict => set_mode(SetMode {
        /// The path.
        path: String,
        /// The mode, in octal.
        mode: Mode,
    }),
    /// Set a path's owner and group.
    "file.chown" strict => chown(Chown),
    /// Set the owner and group of a link itself.
    "file.lchown" strict => lchown(Chown),
    /// Set a path's group.
    "file.chgrp" strict => chgrp(Chgrp {
        /// The path.
        path: String,
        /// The group.
        group: Value,
    }),
    /// Add or remove `chattr` flags.
    "file.chattr" => chattr(Chattr {
        /// The files.
        files: Varargs,
        /// `add` or `remove`.
        operator: String,
        /// The flags.
        attributes: String,
        _flags: Unsupported,
        _version: Unsupported,
    }),
    /// Set parts of a file's SELinux context, and return the whole.
    "file.set_selinux_context" strict => set_selinux_context(SelinuxContext {
        /// The file.
        path: PathBuf,
        /// The SELinux user.
        user: Option<String>,
        /// The role.
        role: Option<String>,
        /// The type.
        r#type: Option<String>,
        /// The range.
        range: Option<String>,
        /// Add a rule, so that a relabelling keeps the context.
        persist: bool,
    }),
    /// Give a path the SELinux context that the policy has for it.
    "file.restorecon" strict => restorecon(Restorecon {
        /// The path.
        path: String,
        /// All below it too.
        recursive: bool,
    }),
    /// Create a folder and its missing parents.
    "file.mkdir" strict => mkdir(Mkdir {
        /// The folder.
        dir_path: String,
        made: Made,
    }),
    /// Create the missing folders that lead to a path. With a trailing slash, the path is one of
    /// them.
    "file.makedirs" strict => makedirs(Makedirs {
        /// The path.
        path: String,
        made: Made,
    }),
    /// Create a folder and its missing parents.
    "file.makedirs_perms" strict => makedirs_perms(MakedirsPerms {
        /// The folder.
        name: String,
        made: Made,
    }),
    /// Create a device file or a named pipe.
    "file.mknod" strict => mknod(Mknod {
        /// The path.
        name: String,
        /// `c`, `b` or `p`.
        ntype: String,
        /// The device's major number.
        major: u32 = 0,
        /// The device's minor number.
        minor: u32 = 0,
        made: Made,
    }),
    /// Give a path an owner, group and mode. Returns a state's result and, in a list with it, what
    /// the path had.
    "file.check_perms" strict => check_perms(CheckPerms {
        /// The path.
        name: String,
        /// A result to add the changes to.
        ret: Map,
        made: Made,
        _attrs: Unsupported,
        /// Change what a link points to, not the link.
        follow_symlinks: bool,
    }),
    /// Create an empty file, or set the times of what is there.
    "file.touch" strict => touch(Touch {
        /// The path.
        name: String,
        /// The access time, in seconds since 1970; else now.
        atime: Option<i64>,
        /// The modification time; else now.
        mtime: Option<i64>,
    }),
    /// Remove a file, a link, or a folder with all in it. False if nothing was there.
    "file.remove" => remove(Remove {
        /// The path.
        path: String,
        /// It matters only on Windows.
        _force: Needless,
    }),
    /// Remove a folder if it is empty.
    "file.rmdir" strict => rmdir(Rmdir {
        /// The folder.
        path: String,
        /// First remove the empty folders below it.
        recurse: bool,
        /// Return what was removed and what was not.
        verbose: bool,
        /// Only folders that have not changed for this many days.
        older_than: Option<i64>,
    }),
    /// Make a hard link.
    "file.link" strict => link(HardLink {
        /// The file.
        src: String,
        /// The link.
        path: String,
    }),
    /// Make a symbolic link.
    "file.symlink" strict => symlink(Symlink {
        /// What it points to.
        src: PathBuf,
        /// The link.
        path: String,
        /// Replace a file or link that is there.
        force: bool,
        /// The same as `force`.
        atomic: bool,
        /// Salt asks with this whether a dangling link is there; brine always sees one.
        _follow_symlinks: Needless,
    }),
    /// Rename within a file system.
    "file.rename" strict => rename(FromTo),
    /// Move a file or folder, into the new path if that is a folder.
    "file.move" strict => relocate(Move {
        paths: FromTo,
        /// Fail rather than copy to another file system.
        disallow_copy_and_unlink: bool,
    }),
    /// Copy a file or folder with its owner and mode.
    "file.copy" strict => copy(CopyPath {
        paths: FromTo,
        /// Copy a folder.
        recurse: bool,
        /// Replace a folder that is there, rather than add to it.
        remove_existing: bool,
    }),
}

impl Made {
    fn attributes(self, default_mode: Option<u32>, host: &Host) -> Result<Attributes> {
        let wanted = Wanted::new(
            self.user,
            self.group,
            self.mode.or(default_mode.map(Mode)),
            host,
        );
        wanted.check_exist().map(|()| wanted.attributes())
    }
}

fn set_mode(SetMode { path, mode }: SetMode, live: &Live) -> Result<Mode> {
    ensure!(
        live.exists(live.expand_home(&path)),
        "{path}: File not found"
    );
    live.set_attributes(live.expand_home(&path), Attributes::mode(mode.0))
        .map(|()| mode)
}

fn set_owner(Chown { path, user, group }: Chown, follow_links: bool, live: &Live) -> Result<()> {
    let (path, wanted) = (
        AtPath { path }.expanded(live),
        Wanted::new(user, group, None, live),
    );
    wanted.check_exist()?;
    ensure!(
        live.entry(&path)? != Entry::Missing,
        "{}: File not found",
        path.display()
    );
    wanted.enforce(&path, follow_links, live).map(drop)
}

fn chown(args: Chown, live: &Live) -> Result<()> {
    set_owner(args, true, live)
}

fn lchown(args: Chown, live: &Live) -> Result<()> {
    set_owner(args, false, live)
}

fn chgrp(Chgrp { path, group }: Chgrp, live: &Live) -> Result<()> {
    chown(
        Chown {
            path,
            user: None,
            group: Some(group),
        },
        live,
    )
}

fn chattr(
    Chattr {
        files,
        operator,
        attributes,
        ..
    }: Chattr,
    live: &Live,
) -> Result<bool> {
    let sign = match operator.as_str() {
        "add" => '+',
        "remove" => '-',
        _ => bail!("Need an operator: 'add' or 'remove' to modify attributes."),
    };
    files.texts().iter().try_for_each(|file| {
        live.change_file_flags(&absolute(file, live)?, &format!("{sign}{attributes}"))
    })?;
    Ok(true)
}

fn set_selinux_context(args: SelinuxContext, live: &Live) -> Result<String> {
    let parts = [
        ("seuser", args.user),
        ("serole", args.role),
        ("setype", args.r#type),
        ("serange", args.range),
    ];
    live.set_selinux_context(
        &args.path,
        &parts
            .into_iter()
            .filter_map(|(key, part)| Some((key, part?)))
            .collect(),
        args.persist,
    )?;
    live.selinux_context(&args.path)
}

fn restorecon(Restorecon { path, recursive }: Restorecon, live: &Live) -> Result<bool> {
    Ok(live
        .run(
            &Command::new("restorecon")
                .arg(if recursive { "-FR" } else { "-F" })
                .arg(absolute(&path, live)?),
        )?
        .succeeded())
}

fn mkdir(Mkdir { dir_path, made }: Mkdir, live: &Live) -> Result<bool> {
    live.create_folders(live.expand_home(&dir_path), made.attributes(None, live)?)
        .map(|()| true)
}

fn makedirs(Makedirs { path, made }: Makedirs, live: &Live) -> Result<Option<String>> {
    let path = live.expand_home(&path);
    let folder = path.rsplit_once('/').map_or(
        ".",
        |(folder, _)| if folder.is_empty() { "/" } else { folder },
    );
    if live.is_folder(folder) {
        return Ok(Some(format!("Directory '{folder}' already exists")));
    }
    live.create_folders(folder, made.attributes(None, live)?)
        .map(|()| None)
}

fn makedirs_perms(MakedirsPerms { name, made }: MakedirsPerms, live: &Live) -> Result<()> {
    live.create_folders(live.expand_home(&name), made.attributes(Some(0o755), live)?)
}

fn mknod(
    Mknod {
        name,
        ntype,
        major,
        minor,
        made,
    }: Mknod,
    live: &Live,
) -> Result<Map> {
    let kind = crate::sys::copy::node_kind(&ntype)?;
    live.create_node(
        &absolute(&name, live)?,
        &ntype,
        (major, minor),
        made.attributes(Some(0o600), live)?,
    )?;
    Ok(map! {
        "changes" => map! {"new" => format!("{kind} {name} created.")},
        "name" => name,
        "comment" => "",
        "result" => true,
    })
}

fn check_perms(
    CheckPerms {
        name,
        mut ret,
        made,
        follow_symlinks,
        ..
    }: CheckPerms,
    live: &Live,
) -> Result<Vec<Map>> {
    let (path, wanted) = (
        absolute(&name, live)?,
        Wanted::new(made.user, made.group, made.mode, live),
    );
    let had = Attributes::of(
        &live
            .metadata(&path)?
            .with_context(|| format!("Path not found: {name}"))?,
    );
    let (user, group) = (
        had.uid.map(|uid| live.user_name(uid)),
        had.gid.map(|gid| live.group_name(gid)),
    );
    if ret.is_empty() {
        ret = map! {"name" => name, "comment" => "", "result" => true};
    }
    // Custom states leave the dry run to this function.
    let is_dry = live.opts().is_set("test");
    let changes = if is_dry {
        wanted.differences(&path, follow_symlinks, live)
    } else {
        wanted.enforce(&path, follow_symlinks, live)
    }?;
    ret.child("changes").extend(changes);
    if is_dry && ret.is_set("changes") {
        ret.insert("result", ());
    }
    Ok(vec![
        ret,
        map! {"luser" => user, "lgroup" => group, "lmode" => had.mode.map(Mode)},
    ])
}

fn touch(Touch { name, atime, mtime }: Touch, live: &Live) -> Result<bool> {
    live.touch(live.expand_home(&name).as_ref(), atime, mtime)
        .map(|()| true)
}

fn remove(Remove { path, .. }: Remove, live: &Live) -> Result<bool> {
    let path: PathBuf = absolute(&path, live)?.components().collect();
    ensure!(
        live.is_link(&path) || live.real_path(&path) != Path::new("/"),
        "Refusing to remove \"/\""
    );
    live.remove(path)
}

fn rmdir(
    Rmdir {
        path,
        recurse,
        verbose,
        older_than,
    }: Rmdir,
    live: &Live,
) -> Result<Value> {
    let folder = absolute(&path, live)?;
    ensure!(
        live.is_folder(&folder),
        "A valid directory was not specified: {path}"
    );
    let (removed, left) = live.prune(&folder, recurse, older_than)?;
    let result = left.is_empty() && (recurse || !removed.is_empty());
    Ok(if verbose {
        map! {"deleted" => removed, "errors" => left, "result" => result}.into()
    } else {
        result.into()
    })
}

fn link(HardLink { src, path }: HardLink, live: &Live) -> Result<bool> {
    ensure!(
        live.entry(&path)? == Entry::Missing,
        "Could not create '{path}': it exists"
    );
    live.replace_hard_link(path, absolute(&src, live)?)
        .map(|()| true)
}

fn symlink(
    Symlink {
        src,
        path,
        force,
        atomic,
        ..
    }: Symlink,
    live: &Live,
) -> Result<bool> {
    let link = absolute_as("Link path", &path, live)?;
    match live.entry(&link)? {
        Entry::Link(target) if target == src => return Ok(true),
        Entry::Missing => {}
        _ if force || atomic => {
            drop(live.removal([&link], &[&link.with_file_name("").join(&src)])?)
        }
        Entry::Link(_) => bail!("Found existing symlink: {path}"),
        _ => bail!("Existing path is not a symlink: {path}"),
    }
    live.replace_link(link, src).map(|()| true)
}

fn rename(FromTo { src, dst }: FromTo, live: &Live) -> Result<bool> {
    let (from, to) = (absolute(&src, live)?, live.expand_home(&dst));
    let _checked = live.removal([&to], &[&from])?;
    live.rename(from, to).map(|()| true)
}

fn relocate(
    Move {
        paths,
        disallow_copy_and_unlink,
    }: Move,
    live: &Live,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(paths, live).map(Value::from);
    }
    let (from, mut to) = (absolute(&paths.src, live)?, absolute(&paths.dst, live)?);
    if live.is_folder(&to) {
        to.extend(from.file_name());
        ensure!(
            !live.exists(&to),
            "Destination path '{}' already exists",
            to.display()
        );
    }
    let _checked = live.removal([&to], &[&from])?;
    ensure!(
        !live.is_folder(&from) || live.is_link(&from) || !live.exists(&to),
        "Cannot move a folder onto a file"
    );
    live.relocate(&from, &to)?;
    Ok(
        map! {"result" => true, "comment" => format!("'{}' moved to '{}'", paths.src, paths.dst)}
            .into(),
    )
}

fn copy(
    CopyPath {
        paths,
        recurse,
        remove_existing,
    }: CopyPath,
    live: &Live,
) -> Result<bool> {
    let (from, to) = (
        live.real_path(absolute(&paths.src, live)?),
        live.real_path(live.expand_home(&paths.dst)),
    );
    let original = live
        .metadata(&from)?
        .with_context(|| format!("No such file or directory '{}'", paths.src))?;
    ensure!(
        recurse || !(original.is_dir() || live.is_folder(&to)),
        "Cannot copy overwriting a directory without recurse flag set to true!"
    );
    let copy = |to: &Path| live.copy_tree(&from, to, Attributes::default());
    if !(remove_existing && original.is_dir()) {
        return copy(&to).map(|()| true);
    }
    let _checked = live.removal([&to], &[&from])?;
    live.swap_in(&to, &copy).map(|()| true)
}
