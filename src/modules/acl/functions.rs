use super::listing::{EXECUTE, FileAcl, Kind, Perms, READ, Subject, WRITE};
use super::{Edit, Names, edit, is_usable, read};
use crate::runtime::prelude::*;

arguments! {
    pub struct Paths {
        /// Absolute paths.
        args: Varargs,
        /// Take in all that is below them.
        recursive: bool,
    }
}

exec! {
    /// The ACLs of files and folders, by path. A path that does not exist is left out.
    "acl.getfacl" => getfacl(Paths),
    /// Add an entry to ACLs, or change it.
    "acl.modfacl" => modfacl(Modify {
        /// `user`, `group`, `mask` or `other`, or its first letter; `d:` before it for a default.
        acl_type: String,
        /// The user or group; empty for the file's own.
        acl_name: String = "",
        /// Letters of `rwxX-`, or an octal digit.
        perms: Perms,
        paths: Paths,
        /// A failure of `setfacl` is always an error.
        _raise_err: Needless,
    }),
    /// Remove an entry from ACLs.
    "acl.delfacl" => delfacl(Delete {
        /// `user`, `group` or `mask`, or its first letter; `d:` before it for a default.
        acl_type: String,
        /// The user or group.
        acl_name: String = "",
        paths: Paths,
    }),
}

impl Paths {
    fn checked(&self, host: &Host) -> Result<Vec<AbsPath>> {
        is_usable(host)?;
        ensure!(
            !self.args.0.is_empty(),
            "You need to specify at least one file or directory to work with!"
        );
        self.args
            .0
            .iter()
            .map(|path| AbsPath::from_value(path.clone()).context("a file"))
            .collect()
    }
}

fn getfacl(paths: Paths, host: &Host) -> Result<Map> {
    let mut by_path = Map::new();
    for path in paths.checked(host)?.iter().filter(|path| host.exists(path)) {
        for file in read(host, path, paths.recursive, Names::Words)? {
            by_path.insert(&file.path, describe(&file));
        }
    }
    Ok(by_path)
}

fn modfacl(
    Modify {
        acl_type,
        acl_name,
        perms,
        paths,
        ..
    }: Modify,
    live: &Live,
) -> Result<bool> {
    let subject = Subject::new(&acl_type, &acl_name)?;
    for path in paths.checked(live)? {
        edit(
            live,
            &path,
            paths.recursive,
            Edit::Set(&subject, &perms.text),
        )?;
    }
    Ok(true)
}

fn delfacl(
    Delete {
        acl_type,
        acl_name,
        paths,
    }: Delete,
    live: &Live,
) -> Result<bool> {
    let subject = Subject::new(&acl_type, &acl_name)?;
    for path in paths.checked(live)? {
        edit(live, &path, paths.recursive, Edit::Remove(&subject))?;
    }
    Ok(true)
}

/// In Salt's shape.
fn describe(file: &FileAcl) -> Map {
    let mut comment = map! {"file" => &file.path, "owner" => &file.owner, "group" => &file.group};
    if let Some(flags) = &file.flags {
        comment.insert("flags", flags);
    }
    let mut described = map! {"comment" => comment};
    described.extend(entries_by_kind(file, false));
    let flags = file.flags.as_deref().unwrap_or_default().chars();
    for (flag, name) in flags.zip(["suid", "sgid", "sticky"]) {
        if flag != '-' {
            described.insert(name, true);
        }
    }
    let defaults = entries_by_kind(file, true);
    if !defaults.is_empty() {
        described.insert("defaults", defaults);
    }
    described
}

fn entries_by_kind(file: &FileAcl, is_default: bool) -> Map {
    let mut by_kind = Map::new();
    for kind in [Kind::User, Kind::Group, Kind::Mask, Kind::Other] {
        let entries: Value = (file.entries.iter())
            .filter(|(subject, _)| subject.kind == kind && subject.is_default == is_default)
            .map(|(subject, bits)| map! {file.holder(subject) => describe_rights(*bits)})
            .collect();
        if entries.is_truthy() {
            by_kind.insert(kind.name(), entries);
        }
    }
    by_kind
}

fn describe_rights(bits: u8) -> Map {
    let has = |right| bits & right != 0;
    let permissions = map! {"read" => has(READ), "write" => has(WRITE), "execute" => has(EXECUTE)};
    map! {"permissions" => permissions, "octal" => i64::from(bits)}
}
