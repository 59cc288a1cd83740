//! The functions of `lvm`.

use super::reports::{GROUPS, LOGICAL, PHYSICAL, group_of};
use crate::function::CommaList;
use crate::modules::disk::ensure_blank;
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};

/// The keywords that each command takes as options. One that ends in `!` has no value.
const PV_OPTIONS: &str = "metadatasize dataalignment dataalignmentoffset pvmetadatacopies \
    metadatacopies metadataignore restorefile norestorefile! labelsector setphysicalvolumesize";
const VG_OPTIONS: &str = "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes \
    metadatatype vgmetadatacopies metadatacopies physicalextentsize zero";
const LV_OPTIONS: &str = "activate chunksize contiguous discards stripes stripesize minor \
    persistent mirrors nosync! noudevsync! monitor ignoremonitoring! permission poolmetadatasize \
    readahead regionsize type virtualsize zero thin!";

arguments! {
    pub struct PhysicalOptions {
        /// Pass over a device that is a physical volume already.
        r#override: bool = true,
        /// Destroy whatever a device holds.
        force: bool,
        /// Options of `pvcreate`, such as `dataalignment`.
        options: Rest,
    }
    pub struct GroupOptions {
        /// Its devices.
        devices: CommaList,
        /// Answer yes to LVM's questions, such as whether to destroy what a device holds.
        force: bool,
        /// Options of `vgcreate`, such as `physicalextentsize`.
        options: Rest,
    }
    pub struct Volume {
        /// The volume group; for a thin volume, `GROUP/POOL`.
        vgname: String,
        /// Such as `10G`; a bare number is in MiB.
        size: Option<String>,
        /// The size in extents, or such as `100%FREE`.
        extents: Option<String>,
        /// Make a snapshot. The function takes its origin here, and the state its name.
        snapshot: Option<String>,
        /// The physical volume to take the space from.
        pv: Option<String>,
        /// Make a thin volume.
        thinvolume: bool,
        /// Make a thin pool.
        thinpool: bool,
        /// Answer yes to LVM's questions, and let the state shrink the volume.
        force: bool,
    }
    pub struct Resize {
        /// The new size, such as `10G` or `+1G`.
        size: Option<String>,
        /// The volume's path.
        lvpath: String,
        /// The new size in extents.
        extents: Option<String>,
        /// Answer yes to LVM's questions, such as whether to shrink it.
        force: bool,
        /// Resize its file system too.
        resizefs: bool,
    }
}

exec! {
    /// The physical volumes, by device.
    "lvm.pvdisplay" strict => pvdisplay(PvDisplay {
        /// Only this one.
        pvname: String = "",
        /// Name each by its path without links.
        real: bool,
        /// Nothing is logged in any case.
        _quiet: Needless,
    }),
    /// The volume groups, by name.
    "lvm.vgdisplay" strict => vgdisplay(VgDisplay {
        /// Only this one.
        vgname: String = "",
        /// Nothing is logged in any case.
        _quiet: Needless,
    }),
    /// The logical volumes, by path.
    "lvm.lvdisplay" strict => lvdisplay(LvDisplay {
        /// Only this one.
        lvname: String = "",
        /// Nothing is logged in any case.
        _quiet: Needless,
    }),
    /// Make physical volumes of devices that are blank.
    "lvm.pvcreate" => pvcreate(PvCreate {
        /// The devices.
        devices: CommaList,
        how: PhysicalOptions,
    }),
    /// Wipe the labels of physical volumes that are in no group.
    "lvm.pvremove" strict => pvremove(PvRemove {
        /// The devices.
        devices: CommaList,
        /// Pass over a device that is no physical volume.
        r#override: bool = true,
        /// Answer yes to LVM's questions.
        force: bool = true,
    }),
    /// Make a volume group.
    "lvm.vgcreate" => vgcreate(VgCreate {
        /// Its name.
        vgname: String,
        how: GroupOptions,
    }),
    /// Add devices to a volume group.
    "lvm.vgextend" strict => vgextend(VgExtend {
        /// Its name.
        vgname: String,
        /// The devices.
        devices: CommaList,
        /// Answer yes to LVM's questions.
        force: bool,
    }),
    /// Remove a volume group, with its logical volumes.
    "lvm.vgremove" strict => vgremove(VgRemove {
        /// Its name.
        vgname: String,
        /// Answer yes to LVM's questions.
        force: bool = true,
    }),
    /// Make a logical volume.
    "lvm.lvcreate" => lvcreate(LvCreate {
        /// Its name.
        lvname: String,
        volume: Volume,
        /// Options of `lvcreate`, such as `stripes`.
        options: Rest,
    }),
    /// Remove a logical volume.
    "lvm.lvremove" strict => lvremove(LvRemove {
        /// Its name.
        lvname: String,
        /// Its group.
        vgname: String,
        /// Answer yes to LVM's questions.
        force: bool = true,
    }),
    /// Change the size of a logical volume.
    "lvm.lvresize" strict => lvresize(Resize),
    /// Make a logical volume larger.
    "lvm.lvextend" strict => lvextend(Resize),
}

/// With `-qq`, LVM answers no to its own questions.
fn lvm(program: &str, force: bool) -> Command {
    Command::new(program).arg(if force { "--yes" } else { "-qq" })
}

fn with_names(command: Command, names: &[String]) -> Result<Command> {
    ensure!(!names.is_empty(), "at least one device is required");
    names
        .iter()
        .try_fold(command, |command, name| Ok(command.arg(plain_name(name)?)))
}

/// A volume's layout cannot be mended afterwards, so an unknown keyword is an error.
fn with_options(mut command: Command, known: &str, Rest(options): &Rest) -> Result<Command> {
    for (name, value) in options.iter().filter(|(_, value)| !value.is_null()) {
        let (known, flag) = (words(known), format!("--{name}"));
        command = match value {
            _ if known.contains(&&*format!("{name}!")) => command.arg_if(value.as_flag()?, flag),
            _ if !known.contains(&&flag[2..]) => {
                bail!("'{name}' is an invalid keyword argument; correct or remove it")
            }
            Value::Bool(yes) => command.args([flag.as_str(), if *yes { "y" } else { "n" }]),
            _ => command.option(&flag, Some(value)),
        };
    }
    Ok(command)
}

fn with_size(command: Command, size: &Option<String>, extents: &Option<String>) -> Result<Command> {
    match (size, extents) {
        (Some(size), None) => Ok(command.args(["-L", size])),
        (None, Some(extents)) => Ok(command.args(["-l", extents])),
        (None, None) => bail!("Either size or extents must be specified"),
        _ => bail!("Only one of extents or size can be specified."),
    }
}

fn pvdisplay(PvDisplay { pvname, real, .. }: PvDisplay, host: &Host) -> Result<Map> {
    let mut found = Map::new();
    for (mut device, mut row) in PHYSICAL.of(&pvname, host)? {
        if let Some(row) = row.as_map_mut().filter(|_| real) {
            device = host.real_path(device.to_string()).into();
            row.insert("Real Physical Volume Device", &device);
        }
        found.insert(device, row);
    }
    Ok(found)
}

fn vgdisplay(VgDisplay { vgname, .. }: VgDisplay, host: &Host) -> Result<Map> {
    GROUPS.of(&vgname, host)
}

fn lvdisplay(LvDisplay { lvname, .. }: LvDisplay, host: &Host) -> Result<Map> {
    LOGICAL.of(&lvname, host)
}

impl PhysicalOptions {
    /// Fails for a device that holds something. One that is not there yet is LVM's to refuse.
    pub fn command(&self, devices: &[String], host: &Host) -> Result<Command> {
        for device in devices.iter().filter(|it| !self.force && host.exists(it)) {
            ensure_blank(device, host)?;
        }
        let command = with_names(lvm("pvcreate", self.force), devices)?;
        with_options(command, PV_OPTIONS, &self.options)
    }
}

fn pvcreate(PvCreate { devices, how }: PvCreate, live: &Live) -> Result<bool> {
    ensure!(!devices.0.is_empty(), "at least one device is required");
    let mut new = Vec::new();
    for device in devices.0 {
        match group_of(&device, live)? {
            None => new.push(device),
            Some(_) if how.r#override => {}
            Some(_) => bail!("Device \"{device}\" is already an LVM physical volume."),
        }
    }
    if !new.is_empty() {
        live.must(how.command(&new, live)?)?;
    }
    Ok(true)
}

pub fn pvremove(asked: PvRemove, live: &Live) -> Result<bool> {
    let mut old = Vec::new();
    for device in asked.devices.0 {
        match group_of(&device, live)? {
            Some(_) => old.push(device),
            None => ensure!(asked.r#override, "{device} is not a physical volume"),
        }
    }
    if !old.is_empty() {
        live.must(with_names(lvm("pvremove", asked.force), &old)?)?;
    }
    Ok(true)
}

impl VgCreate {
    pub fn command(&self) -> Result<Command> {
        let command = lvm("vgcreate", self.how.force).arg(plain_name(&self.vgname)?);
        with_options(
            with_names(command, &self.how.devices.0)?,
            VG_OPTIONS,
            &self.how.options,
        )
    }
}

pub fn vgcreate(asked: VgCreate, live: &Live) -> Result<Map> {
    live.must(asked.command()?)?;
    let mut report = GROUPS.of(&asked.vgname, live)?;
    let said = format!("Volume group \"{}\" successfully created", asked.vgname);
    report.insert("Output from vgcreate", said);
    Ok(report)
}

pub fn vgextend(
    VgExtend {
        vgname,
        devices,
        force,
    }: VgExtend,
    live: &Live,
) -> Result<Map> {
    live.must(with_names(
        lvm("vgextend", force).arg(plain_name(&vgname)?),
        &devices.0,
    )?)?;
    Ok(map! {"Output from vgextend" => format!("Volume group \"{vgname}\" successfully extended")})
}

pub fn vgremove(VgRemove { vgname, force }: VgRemove, live: &Live) -> Result<String> {
    live.must(lvm("vgremove", force).arg(one_name(&vgname)?))?;
    Ok(format!("Volume group \"{vgname}\" successfully removed"))
}

/// LVM would read `@tag` as all that have the tag, and a group's name alone as all its volumes.
fn one_name(name: &str) -> Result<&str> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "+_.-".contains(letter);
    ensure!(
        plain_name(name)?.chars().all(is_legal),
        "{name:?} is not a name that LVM allows"
    );
    Ok(name)
}

impl LvCreate {
    pub fn command(&self) -> Result<Command> {
        let (volume, name) = (&self.volume, one_name(&self.lvname)?);
        let command = lvm("lvcreate", volume.force);
        let command = match (volume.thinvolume, volume.thinpool) {
            (true, true) => bail!("Please set only one of thinvolume or thinpool to True"),
            (true, false) => command.args(["--thin", "-n", name]),
            (false, true) => command.args(["--thinpool", name]),
            (false, false) => command.args(["-n", name]),
        };
        let command = match &volume.snapshot {
            Some(origin) => {
                command.args(["-s", &format!("{}/{origin}", plain_name(&volume.vgname)?)])
            }
            None => command.arg(plain_name(&volume.vgname)?),
        };
        let command = match (volume.thinvolume, &volume.size, &volume.extents) {
            (true, Some(size), None) => command.args(["-V", size]),
            (true, _, Some(_)) => bail!("Thin volume size cannot be specified as extents"),
            _ => with_size(command, &volume.size, &volume.extents)?,
        };
        let pv = volume.pv.as_deref().filter(|pv| !pv.is_empty());
        with_options(
            command.args(pv.map(plain_name).transpose()?),
            LV_OPTIONS,
            &self.options,
        )
    }
}

impl Volume {
    pub fn group(&self) -> &str {
        self.vgname.split('/').next().unwrap_or_default()
    }
}

pub fn lvcreate(asked: LvCreate, live: &Live) -> Result<Map> {
    live.must(asked.command()?)?;
    let name = &asked.lvname;
    let mut report = LOGICAL.of(&format!("/dev/{}/{name}", asked.volume.group()), live)?;
    report.insert(
        "Output from lvcreate",
        format!("Logical volume \"{name}\" created."),
    );
    Ok(report)
}

pub fn lvremove(
    LvRemove {
        lvname,
        vgname,
        force,
    }: LvRemove,
    live: &Live,
) -> Result<String> {
    let path = format!("{}/{}", one_name(&vgname)?, one_name(&lvname)?);
    live.must(lvm("lvremove", force).arg(path))?;
    Ok(format!("Logical volume \"{lvname}\" successfully removed"))
}

impl Resize {
    fn run(&self, command: Command, program: &str, done: &str, live: &Live) -> Result<Map> {
        let command = command.arg_if(self.resizefs, "--resizefs");
        let path = plain_name(&self.lvpath)?;
        live.must(with_size(command, &self.size, &self.extents)?.arg(path))?;
        let said = format!("Logical volume \"{path}\" successfully {done}.");
        Ok(map! {format!("Output from {program}") => said})
    }
}

pub fn lvresize(asked: Resize, live: &Live) -> Result<Map> {
    let command = Command::new("lvresize").arg(if asked.force { "--force" } else { "-qq" });
    asked.run(command, "lvresize", "resized", live)
}

fn lvextend(asked: Resize, live: &Live) -> Result<Map> {
    asked.run(lvm("lvextend", asked.force), "lvextend", "extended", live)
}
