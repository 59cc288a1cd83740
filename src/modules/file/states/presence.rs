//! States about whether something is at a path.

use crate::modules::file::ownership::Owner;
use crate::runtime::prelude::*;

state! {
    /// Remove a file, a link, or a folder with all in it.
    #[screen(super::screen::for_absent)]
    "file.absent" => absent(AtPath {
        /// The path.
        name: String,
    }),
    /// Fail unless something is at a path.
    "file.exists" => exists(AtPath),
    /// Fail if something is at a path.
    "file.missing" => missing(AtPath),
    /// Create an empty file, or set the times of what is there. It always counts as a change.
    "file.touch" strict => touch(Touch {
        /// The path.
        name: String,
        /// The access time, in seconds since 1970; else now.
        atime: Option<i64>,
        /// The modification time; else now.
        mtime: Option<i64>,
        /// Create missing parent folders.
        makedirs: bool,
    }),
    /// Keep a device file or a named pipe.
    "file.mknod" strict => mknod(Mknod {
        /// The path.
        name: String,
        /// `c` for a character device, `b` for a block device, `p` for a pipe.
        ntype: String,
        /// The device's major number.
        major: u32 = 0,
        /// The device's minor number.
        minor: u32 = 0,
        owner: Owner,
        /// The mode.
        mode: Mode = "0600",
    }),
}

fn absent(AtPath { name }: AtPath, host: &Host) -> Result<Plan> {
    let name = host.expand_home(&name);
    // Without a trailing slash, so that a link to a folder is removed rather than followed.
    let path: PathBuf = host.state_path(&name)?.components().collect();
    // A slash after the name of a file names nothing.
    let is_named = !name.ends_with('/') || host.is_folder(&path);
    let kind = match host.entry(&path)? {
        entry if entry == Entry::Missing || !is_named => {
            return Ok(Plan::already_right(format!("File {name} is not present")));
        }
        Entry::Folder if host.real_path(&path) == Path::new("/") => {
            bail!("Refusing to make \"/\" absent")
        }
        Entry::Folder => "Directory",
        _ => "File",
    };
    let removal = host.removal([&path], &[])?;
    host.foresee(&path, Thing::Gone, Attributes::default());
    Ok(Plan::change(
        format!("{kind} {name} is set for removal"),
        map! {"removed" => &name},
        move |live| {
            removal.carry_out(live)?;
            Ok(
                Outcome::ok(format!("Removed {} {name}", kind.to_lowercase()))
                    .with_changes(map! {"removed" => name}),
            )
        },
    ))
}

fn exists(AtPath { name }: AtPath, host: &Host) -> Result<Plan> {
    ensure!(
        host.exists(host.expand_home(&name)),
        "Specified path {name} does not exist"
    );
    Ok(Plan::already_right(format!("Path {name} exists")))
}

fn missing(AtPath { name }: AtPath, host: &Host) -> Result<Plan> {
    ensure!(
        !host.exists(host.expand_home(&name)),
        "Specified path {name} exists"
    );
    Ok(Plan::already_right(format!("Path {name} is missing")))
}

pub fn predict_creation(path: &Path) -> Outcome {
    Outcome::pending(format!("File {} is set to be created", path.display()))
        .with_changes(map! {"new" => path})
}

fn touch(
    Touch {
        name,
        atime,
        mtime,
        makedirs,
    }: Touch,
    host: &Host,
) -> Result<Plan> {
    let path = host.state_path(&name)?;
    if host.foresees() && !host.exists(&path) {
        host.foresee(&path, Thing::File(Some([].into())), Attributes::default());
    }
    let (prediction, outcome) = match host.metadata(&path)? {
        None => (
            predict_creation(&path),
            Outcome::ok(format!("Created empty file {name}")).with_changes(map! {"new" => &name}),
        ),
        Some(found) => {
            let prediction = match atime.or(mtime) {
                Some(_) => Outcome::pending(format!("Times set to be updated on file {name}"))
                    .with_changes(map! {"touched" => &name}),
                None => Outcome::ok(format!("File {name} exists and has the correct times"))
                    .with_changes(map! {"new" => &name}),
            };
            let kind = if found.is_dir() { "directory" } else { "file" };
            (
                prediction,
                Outcome::ok(format!("Updated times on {kind} {name}"))
                    .with_changes(map! {"touched" => &name}),
            )
        }
    };
    Ok(Plan::predict(prediction, move |live| {
        ensure!(
            makedirs || path.parent().is_none_or(|parent| live.is_folder(parent)),
            "Directory not present to touch file {name}"
        );
        live.create_parents(&path, Attributes::default())?;
        live.touch(&path, atime, mtime)?;
        Ok(outcome)
    }))
}

fn mknod(
    Mknod {
        name,
        ntype,
        major,
        minor,
        owner,
        mode,
    }: Mknod,
    host: &Host,
) -> Result<Plan> {
    let (path, wanted) = (host.state_path(&name)?, owner.wanted(Some(mode), host));
    let kind = crate::sys::copy::node_kind(&ntype)?;
    let is_kind = match ntype.as_str() {
        "c" => Metadata::is_char_device,
        "b" => Metadata::is_block_device,
        _ => Metadata::is_fifo,
    };
    let Some(found) = host.metadata(&path)? else {
        return Ok(Plan::change(
            format!("{kind} {name} is set to be created"),
            Map::new(),
            move |live| {
                wanted.check()?;
                live.create_node(&path, &ntype, (major, minor), wanted.attributes())?;
                Ok(Outcome::ok("").with_changes(map! {"new" => format!("{kind} {name} created.")}))
            },
        ));
    };
    ensure!(
        is_kind(&found),
        "File {name} exists and is not a {}. Refusing to continue",
        kind.to_lowercase()
    );
    let numbers = found.device_numbers();
    ensure!(
        ntype == "p" || numbers == (major, minor),
        "{kind} {name} exists and has a different major/minor {}/{}. Refusing to continue",
        numbers.0,
        numbers.1
    );
    let changes = wanted.differences(&path, true, host)?;
    if changes.is_empty() {
        return Ok(Plan::already_right(format!(
            "{kind} {name} is in the correct state"
        )));
    }
    Ok(Plan::change("", changes, move |live| {
        Ok(Outcome::ok("").with_changes(wanted.enforce(&path, true, live)?))
    }))
}
