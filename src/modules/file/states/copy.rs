//! Copying and moving what is already on the host.

use super::placement::MOST_FORESEEN;
use crate::modules::file::ownership::{Owner, Wanted};
use crate::runtime::prelude::*;

state! {
    /// Copy a file or folder of the host, unless the target exists.
    #[screen(super::screen::by_arguments)]
    "file.copy" => copy(CopyPath {
        /// The target.
        name: String,
        /// The original.
        source: String,
        /// Replace the target, on every run.
        force: bool,
        /// Create missing parent folders.
        makedirs: bool,
        /// Give the copy the original's owner, group and mode.
        preserve: bool,
        owner: Owner,
        /// The copy's mode; else the original's.
        mode: Option<Mode>,
        /// The mode of the folders that are created.
        dir_mode: Option<Mode>,
        /// If the target is a folder, copy into it.
        subdir: bool,
    }),
    /// Move a file or folder, unless the target exists.
    #[screen(super::screen::by_arguments)]
    "file.rename" => rename(Rename {
        /// The new path.
        name: String,
        /// The old path.
        source: String,
        /// Replace the target.
        force: bool,
        /// Create missing parent folders.
        makedirs: bool,
    }),
}

fn is_kept(target: &Path) -> Plan {
    Plan::already_right(format!(
        "The target file \"{}\" exists and will not be overwritten",
        target.display()
    ))
}

fn prepare_parent(target: &Path, attributes: Option<Attributes>, live: &Live) -> Result<()> {
    let parent = target.parent().unwrap_or(target);
    ensure!(
        attributes.is_some() || live.is_folder(parent),
        "The target directory {} is not present",
        parent.display()
    );
    live.create_folders(parent, attributes.unwrap_or_default())
}

fn copy(args: CopyPath, host: &Host) -> Result<Plan> {
    let mut target: PathBuf = host.state_path(&args.name)?.components().collect();
    let source = host.expand_home(&args.source);
    let mut comment = format!("Copied \"{source}\" to \"{}\"", target.display());
    let original = Attributes::of(
        &host
            .metadata(&source)?
            .with_context(|| format!("Source file \"{source}\" is not present"))?,
    );
    let wanted = match args.preserve {
        true => Wanted::new(
            original.uid.map(Value::from),
            original.gid.map(Value::from),
            original.mode.map(Mode),
            host,
        ),
        false => args
            .owner
            .wanted_or_own(args.mode.or(original.mode.map(Mode)), host)?,
    };
    if args.subdir && host.is_folder(&target) {
        target.extend(Path::new(&source).file_name());
    }
    if host.entry(&target)? != Entry::Missing && !args.force {
        let kept = is_kept(&target).prediction(host)?;
        return Ok(Plan::predict(kept.clone(), move |_| {
            wanted.check().map(|()| kept)
        }));
    }
    let _checked = host.removal([&target], &[source.as_ref()])?;
    let real_source = host.real_path(&source);
    if host.is_file(&source)
        && crate::runtime::source::Content::at(real_source.clone()).is_at(&target, host)?
    {
        comment += " - files are identical but force flag is set";
    }
    foresee_copy(&real_source, &target, wanted.attributes(), host);
    Ok(Plan::change(
        format!(
            "File \"{source}\" is set to be copied to \"{}\"",
            target.display()
        ),
        Map::new(),
        move |live| {
            wanted.check()?;
            prepare_parent(
                &target,
                args.makedirs.then(|| wanted.for_parents(args.dir_mode)),
                live,
            )?;
            let mut changes = map! {&target => &source};
            let make = |copy: &Path| {
                if !live.is_folder(&real_source) {
                    return live.copy_file(&real_source, copy, wanted.attributes());
                }
                live.copy_tree(&real_source, copy, wanted.with_mode(None).attributes())?;
                live.set_attributes(copy, wanted.attributes())
            };
            // There no argument could give the file its access list back.
            if cfg!(windows) && live.is_file(&real_source) && live.entry(&target)? == Entry::File {
                make(&target)?;
            } else {
                live.swap_in(&target, &make)?;
            }
            if !args.preserve {
                changes.extend(wanted.differences_from(Attributes::own().or(original)));
            }
            Ok(wanted.confirm(Outcome::ok(comment).with_changes(changes)))
        },
    ))
}

/// Of a folder, later states can only guess what it will hold.
fn foresee_copy(source: &Path, target: &Path, attributes: Attributes, host: &Host) {
    let found = host
        .foresees()
        .then(|| host.link_metadata(source).ok()?)
        .flatten();
    let Some(found) = found.filter(Metadata::is_file) else {
        return;
    };
    let content = (found.len() <= MOST_FORESEEN)
        .then(|| host.read(source).ok()?)
        .flatten();
    let attributes = attributes.or(Attributes::of(&found));
    host.foresee(target, Thing::File(content.map(Into::into)), attributes);
}

fn rename(
    Rename {
        name,
        source,
        force,
        makedirs,
    }: Rename,
    host: &Host,
) -> Result<Plan> {
    let (target, source) = (host.state_path(&name)?, host.expand_home(&source));
    // There `/data` names nothing, and would count as moved.
    if cfg!(windows) {
        host.state_path(&source)?;
    }
    let [target, source_path] =
        [&*target, source.as_ref()].map(|path| path.components().collect::<PathBuf>());
    if host.entry(&source_path)? == Entry::Missing {
        return Ok(Plan::already_right(format!(
            "Source file \"{source}\" has already been moved out of place"
        )));
    }
    if host.entry(&target)? != Entry::Missing && !force {
        return Ok(is_kept(&target));
    }
    let _checked = host.removal([&target], &[&source_path])?;
    foresee_copy(&source_path, &target, Attributes::default(), host);
    host.foresee(&source_path, Thing::Gone, Attributes::default());
    Ok(Plan::change(
        format!("File \"{source}\" is set to be moved to \"{name}\""),
        Map::new(),
        move |live| {
            prepare_parent(&target, makedirs.then(Attributes::default), live)?;
            live.move_over(&source_path, &target, true)?;
            Ok(Outcome::ok(format!("Moved \"{source}\" to \"{name}\""))
                .with_changes(map! {name => source}))
        },
    ))
}
