//! The functions of `mount`.

use super::mounts::{Fstab, Mount, Wanted};
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Named {
        /// The mount point, or for swap the device or file.
        name: String,
    }
    pub struct Now {
        /// The mount point.
        name: String,
        /// What to mount there.
        device: String,
        /// Create the mount point if it is missing.
        mkmnt: bool,
        /// The type of file system.
        fstype: String = "",
        /// Its options.
        opts: CommaList = "defaults",
        /// The user that `mount` runs as.
        user: Option<String>,
    }
}

exec! {
    /// What is mounted, by mount point.
    "mount.active" strict => active(NoArguments),
    /// Whether something is mounted at a place.
    "mount.is_mounted" strict => is_mounted(Named),
    /// The entries of `fstab`, by mount point.
    "mount.fstab" strict => fstab(Fstab),
    /// Add or change an entry of `fstab`: `new`, `change` or `present`.
    "mount.set_fstab" => set_fstab(SetFstab {
        wanted: Wanted,
        fstab: Fstab,
        /// Only answer.
        test: bool,
        /// The fields by which the entry is known.
        match_on: Vec<String> = "auto",
        /// Leave an entry that is there as it is.
        not_change: bool,
    }),
    /// Remove an entry of `fstab`.
    "mount.rm_fstab" strict => rm_fstab(RemoveFstab {
        named: Named,
        /// Its device.
        device: String,
        fstab: Fstab,
    }),
    /// Mount a file system.
    "mount.mount" strict => mount(Now),
    /// Change a mounted file system's options, or else mount it.
    "mount.remount" strict => remount(Now),
    /// Unmount a file system.
    #[positions(3, "util lazy")]
    "mount.umount" strict => umount(Unmount {
        named: Named,
        /// The mount point says which.
        _device: Needless,
        /// The user that `umount` runs as.
        user: Option<String>,
        /// Detach it now, and finish when it is no longer busy.
        lazy: bool,
    }),
    /// The swap that is in use.
    "mount.swaps" strict => swaps(NoArguments),
    /// Start using swap.
    "mount.swapon" strict => swapon(SwapOn {
        named: Named,
        /// Higher is used first.
        priority: Option<i32>,
    }),
    /// Stop using swap; `None` if it was not in use.
    "mount.swapoff" strict => swapoff(Named),
}

fn active(_: NoArguments, host: &Host) -> Result<Map> {
    let describe = |it: Mount| {
        (
            it.name,
            map! {
                "alt_device" => &it.device,
                "device" => it.device,
                "fstype" => it.fstype,
                "opts" => it.opts,
            },
        )
    };
    Ok(host.mounts()?.into_iter().map(describe).collect())
}

fn is_mounted(Named { name }: Named, host: &Host) -> Result<bool> {
    Ok(host.mounted_at(&name)?.is_some())
}

fn fstab(fstab: Fstab, host: &Host) -> Result<Map> {
    let describe = |Mount {
                        device,
                        name,
                        fstype,
                        opts,
                        dump,
                        pass_num,
                    }| {
        (
            name,
            map! {
                "device" => device,
                "fstype" => fstype,
                "opts" => opts,
                "dump" => dump,
                "pass" => pass_num,
            },
        )
    };
    Ok(fstab.entries(host)?.into_iter().map(describe).collect())
}

fn set_fstab(
    SetFstab {
        wanted,
        fstab,
        test,
        match_on,
        not_change,
    }: SetFstab,
    live: &Live,
) -> Result<&'static str> {
    let entry = Mount::from(wanted);
    match fstab.with(live, &entry, &match_on)?.0 {
        "change" if not_change => Ok("present"),
        status if test => Ok(status),
        _ => fstab.set(live, &entry, &match_on),
    }
}

fn rm_fstab(
    RemoveFstab {
        named,
        device,
        fstab,
    }: RemoveFstab,
    live: &Live,
) -> Result<bool> {
    fstab
        .remove(live, &named.name, Some(&device))
        .map(|()| true)
}

fn attach(
    Now {
        name,
        device,
        mkmnt,
        fstype,
        opts,
        user,
    }: Now,
    live: &Live,
    again: bool,
) -> Result<bool> {
    if mkmnt {
        live.create_folders(&name, Attributes::default())?;
    }
    let again = again && live.mounted_at(&name)?.is_some();
    let entry = Mount {
        device,
        name,
        fstype,
        opts: opts.0,
        dump: String::new(),
        pass_num: String::new(),
    };
    entry.mount(live, user.as_deref(), again).map(|()| true)
}

fn mount(now: Now, live: &Live) -> Result<bool> {
    attach(now, live, false)
}

fn remount(now: Now, live: &Live) -> Result<bool> {
    attach(now, live, true)
}

fn umount(
    Unmount {
        named: Named { name },
        user,
        lazy,
        ..
    }: Unmount,
    live: &Live,
) -> Result<Value> {
    if live.mounted_at(&name)?.is_none() {
        return Ok(format!("{name} does not have anything mounted").into());
    }
    live.unmount(&name, user.as_deref(), lazy)
        .map(|()| true.into())
}

fn swaps(_: NoArguments, host: &Host) -> Result<Map> {
    host.swaps()
}

fn swapon(
    SwapOn {
        named: Named { name },
        priority,
    }: SwapOn,
    live: &Live,
) -> Result<Map> {
    let new = !live.swaps()?.contains_key(&name);
    if new {
        live.must(
            Command::new("swapon")
                .option("-p", priority)
                .arg(plain_name(&name)?),
        )?;
    }
    Ok(map! {"stats" => live.swaps()?.remove(&name), "new" => new})
}

fn swapoff(Named { name }: Named, live: &Live) -> Result<Option<bool>> {
    live.swaps()?
        .contains_key(&name)
        .then(|| live.must(Command::new("swapoff").arg(&name)).map(|_| true))
        .transpose()
}
