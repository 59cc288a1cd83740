//! States for one line of `fstab`.

use super::mounts::{Fstab, Mount, mount_point};
use crate::function::CommaList;
use crate::modules::disk;
use crate::runtime::prelude::*;

arguments! {
    pub struct Line {
        /// The device.
        name: String,
        /// The mount point.
        fs_file: String,
        /// Write the device as its `uuid`, `label`, `partuuid`, `partlabel` or `device`.
        mount_by: Option<String>,
        fstab: Fstab,
    }
}

state! {
    /// Keep a line in `fstab`.
    "mount.fstab_present" strict => present(Present {
        line: Line,
        /// The type of file system.
        fs_vfstype: String,
        /// Its options.
        fs_mntops: CommaList = "defaults",
        /// The `dump` field.
        fs_freq: String = "0",
        /// When `fsck` checks it at boot.
        fs_passno: String = "0",
        /// Mount it when the line is new.
        mount: bool = true,
        /// The fields by which the line is known.
        match_on: Vec<String> = "auto",
        /// Leave a line that is there as it is.
        not_change: bool,
        /// Only AIX has it.
        _fs_mount: Needless,
    }),
    /// Keep a line out of `fstab`.
    "mount.fstab_absent" strict => absent(Line),
}

impl Line {
    /// The device as `mount_by` names it, if just one answers to it.
    fn device(&self, host: &Host) -> Result<Option<String>> {
        let tag = self.mount_by.as_deref().unwrap_or_default().to_uppercase();
        let (name, is_path) = (self.name.as_str(), self.name.starts_with('/'));
        if tag.is_empty() || (tag == "DEVICE" && is_path) || name.starts_with(&format!("{tag}=")) {
            return Ok(Some(self.name.clone()));
        }
        let found = disk::identify(is_path.then_some(name), (!is_path).then_some(name), host)?;
        Ok(match found.first().filter(|_| found.len() == 1) {
            Some((device, _)) if tag == "DEVICE" => Some(device.to_string()),
            Some((_, tags)) => tags.get(&tag).map(|value| format!("{tag}={value}")),
            None => None,
        })
    }
}

fn present(wanted: Present, host: &Host) -> Result<Plan> {
    let Present {
        line,
        mount,
        match_on,
        ..
    } = wanted;
    let device = line.device(host)?.with_context(|| {
        let tag = line.mount_by.as_deref().unwrap_or_default();
        format!("Device {} cannot be converted to {tag}", line.name)
    })?;
    let entry = Mount {
        device,
        name: mount_point(&line.fs_file).to_owned(),
        fstype: wanted.fs_vfstype,
        opts: wanted.fs_mntops.0,
        dump: wanted.fs_freq,
        pass_num: wanted.fs_passno,
    };
    let (place, config) = (entry.name.clone(), line.fstab.config.clone());
    let what = format!("{} on {place}", line.name);
    let says = move |words: &str| format!("{place} entry {words} in {config}.");
    let status = line.fstab.with(host, &entry, &match_on)?.0;
    if status == "present" || (status == "change" && wanted.not_change) {
        let done = Outcome::ok(says("was already"));
        return Ok(Plan::predict(Outcome::ok(says("is already")), |_| Ok(done)));
    }
    let is_new = status == "new";
    // A second mount would hide what is there.
    let mounts = is_new && mount && host.mounted_at(&entry.name)?.is_none();
    let mut predicted = says(if is_new {
        "will be written"
    } else {
        "will be updated"
    });
    if mounts {
        predicted += &format!("\nWill mount {what}");
    }
    Ok(Plan::change(predicted, Map::new(), move |live| {
        live.record("persist", line.fstab.set(live, &entry, &match_on)?);
        let done = says(if is_new { "added" } else { "updated" });
        Ok(match mounts.then(|| entry.mount(live, None, false)) {
            None => Outcome::ok(done),
            Some(Ok(())) => Outcome::ok(format!("{done}\nMounted {what}")),
            Some(Err(error)) => Outcome::failed(format!("{done}\nError while mounting {error:#}")),
        })
    }))
}

fn absent(line: Line, host: &Host) -> Result<Plan> {
    // As in Salt, a device that is gone leaves the mount point to say which line is meant.
    let device = line.device(host)?;
    let (place, config) = (mount_point(&line.fs_file).to_owned(), &line.fstab.config);
    let mut entries = line.fstab.entries(host)?;
    entries.retain(|entry| mount_point(&entry.name) == place);
    let Some(first) = entries.first() else {
        return Ok(Plan::already_right(format!(
            "{place} entry is already missing in {config}."
        )));
    };
    if let Some(device) = &device
        && entries.iter().all(|entry| entry.device != *device)
    {
        return Ok(Plan::already_right(format!(
            "{place} entry for {device} is already missing in {config}. That for {} stays.",
            first.device
        )));
    }
    Ok(Plan::step(
        format!("{place} entry will be removed from {config}."),
        format!("{place} entry removed from {config}."),
        map! {"persist" => "removed"},
        move |live| line.fstab.remove(live, &place, device.as_deref()),
    ))
}
