//! Mounted file systems and swap.

use super::mounts::{Fstab, Mount, Wanted, mount_point};
use crate::data::pattern::Pattern;
use crate::function::Binder;
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};

/// Options that the kernel does not list, so that their absence from its table means nothing.
const UNLISTED: &str = "_netdev actimeo auto bg bind comment credentials defaults delay_connect \
    direct-io-mode exec dev suid async intr loop noauto nobootwait nofail nointr nonempty \
    password port rbind reconnect retry secretfile soft transform_symlinks user users nouser";

state! {
    /// Keep a file system mounted, now and at boot.
    "mount.mounted" => mounted(Mounted {
        wanted: Wanted,
        fstab: Fstab,
        /// Create the mount point if it is missing.
        mkmnt: bool,
        /// Keep it in `fstab`.
        persist: bool = true,
        /// With `False`, only keep it in `fstab`.
        mount: bool = true,
        /// The user that `mount` runs as.
        user: Option<String>,
        /// The fields by which its line in `fstab` is known.
        match_on: Vec<String> = "auto",
        /// Regular expressions for other names of the device.
        device_name_regex: Vec<String>,
        /// Options that the kernel does not list.
        hidden_opts: CommaList,
        /// The same.
        extra_mount_invisible_options: Vec<String>,
        /// The same, whatever their value.
        extra_mount_invisible_keys: Vec<String>,
        /// The same, by type of file system.
        extra_mount_ignore_fs_keys: Map,
        /// What the kernel calls some options.
        extra_mount_translate_options: Map,
        /// A bind mount's options are always just those given.
        _bind_mount_copy_active_opts: Needless,
    }),
    /// Keep a mount point empty.
    "mount.unmounted" => unmounted(Unmounted {
        /// The mount point.
        name: String,
        /// Remove its line from `fstab` only if it is for this device.
        device: Option<String>,
        fstab: Fstab,
        /// Keep it out of `fstab` too.
        persist: bool,
        /// The user that `umount` runs as.
        user: Option<String>,
    }),
    /// Keep a device or file in use as swap.
    "mount.swap" strict => swap(Swap {
        /// The device or file.
        name: String,
        /// Keep it in `fstab`.
        persist: bool = true,
        fstab: Fstab,
    }),
    /// Remount the file system of `mount.mounted`, when a watched state has changed.
    "mount.mod_watch" => mod_watch(Watch {
        /// The watching function.
        sfun: String,
        /// Its arguments.
        kwargs: Rest,
    }),
}

fn mod_watch(
    Watch {
        sfun,
        kwargs: Rest(mut given),
    }: Watch,
    host: &Host,
) -> Result<Plan> {
    if sfun != "mounted" {
        return Ok(Plan::already_right(format!(
            "Watch not supported in {sfun} at this time"
        )));
    }
    given.extend(host.chunk().map(|own| ("name".into(), own.name.clone())));
    let Mounted { wanted, user, .. } =
        Binder::new("mount.mounted", given.into(), |_| true).bind()?;
    let entry = Mount::from(wanted);
    let (predicted, done) = (
        format!("{} would be remounted", entry.name),
        format!("{} remounted", entry.name),
    );
    Ok(Plan::step(predicted, done, Map::new(), move |live| {
        entry.mount(
            live,
            user.as_deref(),
            live.mounted_at(&entry.name)?.is_some(),
        )
    }))
}

/// An option as the kernel lists it: sizes in KiB, modes without zeros in front, owners by number.
fn as_listed(host: &Host, option: &str) -> String {
    let listed = match option.split_once('=') {
        None if option == "tcp" || option == "udp" => return format!("proto={option}"),
        Some(("size", size)) => size
            .split_at_checked(size.len().saturating_sub(1))
            .and_then(|(number, unit)| {
                Some(format!(
                    "size={}k",
                    number.parse::<u64>().ok()? << (10 * "kmg".find(&unit.to_lowercase())?)
                ))
            }),
        Some(("mode", mode)) => Some(format!("mode={}", mode.trim_start_matches('0'))),
        Some(("uid", name)) => host.user(name).map(|user| format!("uid={}", user.uid)),
        Some(("gid", name)) => host.group(name).map(|group| format!("gid={}", group.gid)),
        _ => None,
    };
    listed.unwrap_or(option.to_owned())
}

/// Finishes a comment with what is done about `fstab`.
fn persist(
    live: &Live,
    fstab: &Fstab,
    entry: &Mount,
    match_on: &[String],
    comment: String,
    if_there: &str,
) -> Result<Outcome> {
    let (change, told) = match fstab.set(live, entry, match_on)? {
        "new" => ("new", "Added new entry to the fstab."),
        "change" => ("update", "Updated the entry in the fstab."),
        _ => return Ok(Outcome::ok(comment + if_there)),
    };
    live.record("persist", change);
    Ok(Outcome::ok(format!("{comment}. {told}")))
}

enum Step {
    Nothing,
    Mount,
    /// With the options that are missing.
    Remount(String),
    /// With the device that is there.
    Replace(String),
}

fn mounted(arguments: Mounted, host: &Host) -> Result<Plan> {
    let Mounted {
        fstab,
        mkmnt,
        mount,
        user,
        match_on,
        ..
    } = arguments;
    let (entry, keeps) = (Mount::from(arguments.wanted), arguments.persist);
    let Mount {
        name,
        device,
        fstype,
        opts,
        ..
    } = &entry;
    let by_type = arguments
        .extra_mount_ignore_fs_keys
        .get(fstype)
        .map_or(&[][..], Value::items)
        .iter()
        .map(Value::to_string);
    let extra = [
        arguments.hidden_opts.0,
        arguments.extra_mount_invisible_options,
        arguments.extra_mount_invisible_keys,
        by_type.collect(),
    ]
    .concat();
    let is_hidden = |option: &str| {
        let key = option.split('=').next().unwrap_or(option);
        key.starts_with("x-")
            || fstype == "ramfs"
            || words(UNLISTED).contains(&key)
            || extra.iter().any(|it| it == option || it == key)
    };
    let active = host.mounted_at(name)?;
    let step = match active.as_ref().filter(|_| mount) {
        None if mount => Step::Mount,
        None => Step::Nothing,
        Some(active) => {
            let tagged = device.split_once('=').map(|(tag, id)| {
                format!(
                    "/dev/disk/by-{}/{}",
                    tag.to_lowercase(),
                    id.trim_matches('"')
                )
            });
            let real = |device: &str| {
                if device.starts_with('/') {
                    host.real_path(device)
                } else {
                    device.rsplit('#').next().unwrap_or(device).into()
                }
            };
            let mut same = real(tagged.as_ref().unwrap_or(device)) == real(&active.device)
                || active.device.starts_with("/dev/loop");
            // There the device is only a label, and mounting anew would lose all the files.
            same |= *fstype == active.fstype && ["tmpfs", "ramfs"].contains(&fstype.as_str());
            same |= opts.iter().any(|option| option.ends_with("bind"));
            for pattern in &arguments.device_name_regex {
                same |= Pattern::new(pattern, 0)?
                    .match_start(&active.device)?
                    .is_some();
            }
            let translated = opts.iter().map(|option| {
                arguments
                    .extra_mount_translate_options
                    .get_str(option)
                    .unwrap_or(option)
            });
            let mut missing: Vec<_> = translated
                .filter(|it| !is_hidden(it))
                .map(|option| as_listed(host, option))
                .collect();
            missing.retain(|option| {
                !active
                    .opts
                    .iter()
                    .any(|own| as_listed(host, own) == *option)
            });
            missing.sort();
            match (same, missing.is_empty()) {
                (false, _) => Step::Replace(active.device.clone()),
                (true, false) => Step::Remount(missing.join(",")),
                (true, true) => Step::Nothing,
            }
        }
    };
    let (would, did) = match (&step, host.exists(name), mkmnt) {
        (Step::Remount(options), ..) => (
            format!("Remount would be forced because options ({options}) changed"),
            "Target was already mounted".into(),
        ),
        (Step::Replace(_), ..) => (
            format!(
                "An umount would have been forced because devices do not match.  Watched: {device}"
            ),
            String::new(),
        ),
        (Step::Mount, true, _) => (format!("{name} would be mounted"), String::new()),
        (Step::Mount, false, true) => (
            format!("{name} would be created and mounted"),
            String::new(),
        ),
        (Step::Mount, false, false) => (
            format!("{name} does not exist and would not be created"),
            String::new(),
        ),
        (Step::Nothing, ..) if active.is_some() => (
            "Target was already mounted".into(),
            "Target was already mounted".into(),
        ),
        (Step::Nothing, true, _) => (
            format!("{name} would not be mounted"),
            format!("{name} not mounted"),
        ),
        (Step::Nothing, false, true) => (
            format!("{name} would be created, but not mounted"),
            format!("{name} was created, not mounted"),
        ),
        (Step::Nothing, false, false) => (
            format!("{name} does not exist and would neither be created nor mounted"),
            format!("{name} not present and not mounted"),
        ),
    };
    const LISTED: &str = ". Entry already exists in the fstab.";
    let subject = if mount {
        format!("{name} is mounted, but")
    } else {
        name.clone()
    };
    let predicted = match if keeps {
        fstab.with(host, &entry, &match_on)?.0
    } else {
        ""
    } {
        _ if !matches!(step, Step::Nothing) => Outcome::pending(would),
        "new" => Outcome::pending(format!(
            "{would}. {subject} needs to be written to the fstab in order to be made persistent."
        )),
        "change" if mount => Outcome::pending(format!(
            "{would}. {subject} its fstab entry must be updated."
        )),
        "change" => Outcome::pending(format!("{would}. The {name} fstab entry must be updated.")),
        _ => Outcome::new(
            (host.exists(name) || !mkmnt).then_some(true),
            would + if keeps { LISTED } else { "" },
        ),
    };
    Ok(Plan::predict(predicted, move |live| {
        let (name, user) = (&entry.name, user.as_deref());
        if mkmnt && !live.exists(name) {
            live.create_folders(name, Attributes::default())?;
        }
        let mut comment = did;
        if let Step::Replace(other) = &step {
            live.unmount(name, user, false)
                .context("Unable to unmount")?;
            live.record(
                "umount",
                format!(
                    "Forced unmount because devices don't match. Wanted: {}, current: {other}",
                    entry.device
                ),
            );
        }
        match step {
            Step::Nothing => {}
            Step::Remount(options) => {
                let afresh = entry.fstype.starts_with("fuse")
                    || ["nfs", "nfs4", "cvfs"].contains(&entry.fstype.as_str());
                afresh
                    .then(|| live.unmount(name, user, false))
                    .transpose()?;
                entry.mount(live, user, !afresh)?;
                let how = if afresh {
                    "unmount and mount"
                } else {
                    "remount"
                };
                live.record(
                    "umount",
                    format!("Forced {how} because options ({options}) changed"),
                );
            }
            Step::Mount | Step::Replace(_) => {
                ensure!(live.exists(name), "Mount directory is not present");
                entry.mount(live, user, false)?;
                live.record("mount", true);
                comment = "Target was successfully mounted".into();
            }
        }
        if keeps {
            persist(live, &fstab, &entry, &match_on, comment, LISTED)
        } else {
            Ok(Outcome::ok(comment))
        }
    }))
}

fn unmounted(
    Unmounted {
        name,
        device,
        fstab,
        persist,
        user,
    }: Unmounted,
    host: &Host,
) -> Result<Plan> {
    let active = host.mounted_at(&name)?.is_some();
    let mut listed = fstab.entries(host)?;
    listed.retain(|entry| mount_point(&entry.name) == mount_point(&name));
    let (purge, ending) = match &device {
        _ if !persist => (false, String::new()),
        _ if listed.is_empty() => (false, ". fstab entry not found".into()),
        Some(device) if listed.iter().all(|entry| entry.device != *device) => (
            false,
            format!(". fstab entry for device {device} not found"),
        ),
        _ => (true, ". Removed target from fstab".into()),
    };
    let done = format!(
        "Target was {} unmounted{ending}",
        if active { "successfully" } else { "already" }
    );
    let predicted = match (active, purge) {
        (false, false) => return Ok(Plan::already_right(done)),
        (true, _) => format!("Mount point {name} is mounted but should not be"),
        (false, true) => format!(
            "Mount point {name} is unmounted but needs to be purged from {} to be made persistent",
            fstab.config
        ),
    };
    Ok(Plan::step(predicted, done, Map::new(), move |live| {
        if active {
            live.unmount(&name, user.as_deref(), false)?;
            live.record("umount", true);
        }
        if purge {
            fstab.remove(live, &name, device.as_deref())?;
            live.record("persist", "purged");
        }
        Ok(())
    }))
}

fn swap(
    Swap {
        name,
        persist: keeps,
        fstab,
    }: Swap,
    host: &Host,
) -> Result<Plan> {
    let device = host.real_path(plain_name(&name)?).display().to_string();
    let active = host.swaps()?.contains_key(&device);
    let unlisted = keeps
        && !fstab
            .entries(host)?
            .iter()
            .any(|entry| entry.device == name && entry.fstype == "swap");
    let comment = format!(
        "Swap {name} {}",
        if active {
            "already active"
        } else {
            "activated"
        }
    );
    let predicted = match (active, unlisted) {
        (true, false) => return Ok(Plan::already_right(comment)),
        (true, true) => format!("Swap {name} is set to be added to the fstab and to be activated"),
        (false, _) => format!("Swap {name} is set to be activated"),
    };
    Ok(Plan::change(predicted, Map::new(), move |live| {
        if !active {
            live.must(Command::new("swapon").arg(&device))
                .with_context(|| format!("Swap {name} failed to activate"))?;
            Map::from_value(live.swaps()?.remove(&device).into())?
                .into_iter()
                .for_each(|(key, value)| live.record(key, value));
        }
        let [place, fstype, defaults, dump, pass_num] =
            ["none", "swap", "defaults", "0", "0"].map(String::from);
        let entry = Mount {
            device: name,
            name: place,
            fstype,
            opts: vec![defaults],
            dump,
            pass_num,
        };
        if unlisted {
            persist(live, &fstab, &entry, &["device".into()], comment, "")
        } else {
            Ok(Outcome::ok(comment))
        }
    }))
}
