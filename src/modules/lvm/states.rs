//! The states of `lvm`.

use super::functions::{
    self, GroupOptions, LvCreate, LvRemove, PhysicalOptions, PvRemove, Resize, VgCreate, VgExtend,
    VgRemove, Volume,
};
use super::reports::{GROUPS, group_of, logical_volume};
use crate::function::CommaList;
use crate::modules::disk;
use crate::runtime::prelude::*;

const SECTOR: f64 = 512.0;

arguments! {
    pub struct Named {
        /// The device, or the group's name.
        name: String,
    }
}

state! {
    /// Keep a device a physical volume. One that holds anything else is left alone, and fails.
    #[needs(super::is_usable)]
    "lvm.pv_present" => pv_present(PvPresent { named: Named, how: PhysicalOptions }),
    /// Keep a device from being a physical volume.
    #[needs(super::is_usable)]
    "lvm.pv_absent" strict => pv_absent(Named),
    /// Keep a volume group, with these devices among its own.
    #[needs(super::is_usable)]
    "lvm.vg_present" => vg_present(VgPresent { named: Named, how: GroupOptions }),
    /// Remove a volume group, with its logical volumes.
    #[needs(super::is_usable)]
    "lvm.vg_absent" strict => vg_absent(Named),
    /// Keep a logical volume of a size. It shrinks only with `force`.
    #[needs(super::is_usable)]
    "lvm.lv_present" => lv_present(LvPresent {
        /// Its name, or with `snapshot` that of the origin.
        name: String,
        volume: Volume,
        /// Resize its file system with it.
        resizefs: bool,
        /// Options of `lvcreate`, such as `stripes`.
        options: Rest,
    }),
    /// Remove a logical volume.
    #[needs(super::is_usable)]
    "lvm.lv_absent" strict => lv_absent(LvAbsent {
        /// Its name.
        name: String,
        /// Its group.
        vgname: String,
    }),
}

type Work = Box<dyn FnOnce(&Live) -> Result<Value>>;

/// A change in the words that all of these states share. The verb ends in `e`.
fn change(verb: &'static str, what: String, work: Work) -> Plan {
    let predicted = format!("{what} is set to be {verb}d");
    Plan::change(predicted, Map::new(), move |live| {
        let report = work(live).with_context(|| format!("Failed to {verb} {what}"))?;
        let comment = format!("{}{}d {what}", verb[..1].to_uppercase(), &verb[1..]);
        Ok(Outcome::ok(comment).with_changes(map! {format!("{verb}d") => report}))
    })
}

fn pv_present(PvPresent { named, how }: PvPresent, host: &Host) -> Result<Plan> {
    let what = format!("Physical Volume {}", named.name);
    if group_of(&named.name, host)?.is_some() {
        return Ok(Plan::already_right(format!("{what} already present")));
    }
    let command = how.command(&[named.name], host)?;
    Ok(change(
        "create",
        what,
        Box::new(|live| live.must(command).map(|_| true.into())),
    ))
}

fn pv_absent(Named { name }: Named, host: &Host) -> Result<Plan> {
    let what = format!("Physical Volume {name}");
    if group_of(&name, host)?.is_none() {
        return Ok(Plan::already_right(format!("{what} does not exist")));
    }
    let asked = PvRemove {
        devices: CommaList(vec![name]),
        r#override: true,
        force: true,
    };
    Ok(change(
        "remove",
        what,
        Box::new(|live| functions::pvremove(asked, live).map(Value::from)),
    ))
}

fn vg_present(
    VgPresent {
        named: Named { name },
        how,
    }: VgPresent,
    host: &Host,
) -> Result<Plan> {
    let what = format!("Volume Group {name}");
    if !GROUPS.all(host)?.contains_key(&name) {
        let asked = VgCreate { vgname: name, how };
        asked.command()?;
        let work = |live: &Live| functions::vgcreate(asked, live).map(Value::from);
        return Ok(change("create", what, Box::new(work)));
    }
    let mut comment = format!("{what} already present");
    let (mut free, mut is_possible) = (Vec::new(), true);
    for device in how.devices.0 {
        match group_of(&device, host)? {
            Some(group) if group == name => {
                comment += &format!("\n{device} is part of Volume Group")
            }
            Some(group) if group.is_empty() => free.push(device),
            Some(group) => {
                comment += &format!("\n{device} is part of {group}");
                is_possible = false;
            }
            None => {
                comment += &format!("\npv {device} is not present");
                is_possible = false;
            }
        }
    }
    let outcome = Outcome::new(Some(is_possible), comment);
    if free.is_empty() || !is_possible {
        return Ok(Plan::Settled(outcome));
    }
    let added = format!("added to {name}");
    let changes: Map = free.iter().map(|device| (device, &added)).collect();
    let asked = VgExtend {
        vgname: name,
        devices: CommaList(free),
        force: how.force,
    };
    Ok(Plan::change(
        outcome.comment.clone(),
        changes.clone(),
        move |live| functions::vgextend(asked, live).map(|_| outcome.with_changes(changes)),
    ))
}

fn vg_absent(Named { name }: Named, host: &Host) -> Result<Plan> {
    let what = format!("Volume Group {name}");
    if !GROUPS.all(host)?.contains_key(&name) {
        return Ok(Plan::already_right(format!("{what} already absent")));
    }
    let asked = VgRemove {
        vgname: name,
        force: true,
    };
    Ok(change(
        "remove",
        what,
        Box::new(|live| functions::vgremove(asked, live).map(Value::from)),
    ))
}

/// A size as LVM reads it, where every unit is a power of two. One that starts with a sign would
/// change the volume on every run.
fn sectors_in(size: &str) -> Result<f64> {
    let lower = size.to_ascii_lowercase();
    let digits = lower.trim_end_matches(char::is_alphabetic);
    let bytes = match lower[digits.len()..].chars().next().unwrap_or('m') {
        's' => Some(SECTOR),
        unit => "bkmgtpe"
            .find(unit)
            .map(|power| (1u64 << (10 * power)) as f64),
    };
    let number = digits.parse::<f64>().ok();
    let number = number.filter(|number| *number > 0.0 && !size.starts_with('+'));
    let (number, bytes) = number
        .zip(bytes)
        .with_context(|| format!("Size {size} is invalid."))?;
    Ok(number * bytes / SECTOR)
}

fn lv_present(wanted: LvPresent, host: &Host) -> Result<Plan> {
    let LvPresent {
        mut name,
        mut volume,
        resizefs,
        options,
    } = wanted;
    ensure!(
        volume.size.is_none() || volume.extents.is_none(),
        "Only one of extents or size can be specified."
    );
    let sectors = volume.size.as_deref().map(sectors_in).transpose()?;
    if let Some(snapshot) = &mut volume.snapshot {
        std::mem::swap(snapshot, &mut name);
    }
    let what = format!("Logical Volume {name}");
    let Some(found) = logical_volume(volume.group(), &name, host)? else {
        let asked = LvCreate {
            lvname: name,
            volume,
            options,
        };
        asked.command()?;
        let work = |live: &Live| functions::lvcreate(asked, live).map(Value::from);
        return Ok(change("create", what, Box::new(work)));
    };
    let number =
        |column| f64::from_value(found.get(column).into()).context("lvdisplay gave no size");
    let has = number("Current Logical Extents Associated")?;
    let wants = match (sectors, &volume.extents) {
        // The size that is listed for a snapshot is its origin's.
        _ if volume.snapshot.is_some() => has,
        // LVM rounds up to whole extents.
        (Some(sectors), _) => (sectors * has / number("Logical Volume Size")?).ceil(),
        (None, Some(share)) if share.contains('%') => {
            let comment = format!("{what} already present, {share} won't be resized.");
            return Ok(Plan::already_right(comment));
        }
        (None, Some(extents)) => (extents.parse::<u32>().ok())
            .filter(|_| !extents.starts_with('+'))
            .with_context(|| format!("Extents {extents} are invalid."))?
            .into(),
        (None, None) => has,
    };
    // And further, to an equal share for each stripe.
    let stripes = Option::<f64>::from_value(options.0.get("stripes").into())?;
    if (wants..wants + stripes.unwrap_or(1.0).max(1.0)).contains(&has) {
        return Ok(Plan::already_right(format!("{what} already present")));
    }
    ensure!(
        wants > has || volume.force,
        "To reduce a Logical Volume option 'force' must be True."
    );
    let lvpath = format!("/dev/{}/{name}", volume.group());
    // `force` is often there only to get the volume made, and it may have been enlarged since.
    if wants < has
        && !resizefs
        && let Some(kinds) = disk::signatures(&lvpath, host)?
    {
        bail!("{lvpath} holds {kinds}, which would be cut short; set `resizefs`, or a larger size");
    }
    let asked = Resize {
        lvpath,
        size: volume.size,
        extents: volume.extents,
        force: volume.force,
        resizefs,
    };
    Ok(change(
        "resize",
        what,
        Box::new(|live| functions::lvresize(asked, live).map(Value::from)),
    ))
}

fn lv_absent(LvAbsent { name, vgname }: LvAbsent, host: &Host) -> Result<Plan> {
    let what = format!("Logical Volume {name}");
    if logical_volume(&vgname, &name, host)?.is_none() {
        return Ok(Plan::already_right(format!("{what} already absent")));
    }
    let asked = LvRemove {
        lvname: name,
        vgname,
        force: true,
    };
    Ok(change(
        "remove",
        what,
        Box::new(|live| functions::lvremove(asked, live).map(Value::from)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_as_lvm_reads_it() {
        for size in [
            "1536", "1536M", "1.5g", "1.5GB", "1.5GiB", "3145728s", "1572864k",
        ] {
            assert_eq!(sectors_in(size).unwrap(), 3_145_728.0, "{size}");
        }
        for size in ["+1G", "-1G", "0", "G", "1x", "inf", "1é", ""] {
            assert!(sectors_in(size).is_err(), "{size}");
        }
    }
}
