//! Mounted file systems, swap, and `fstab`.

use crate::function::CommaList;
use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};

/// A line of `fstab`, or of the kernel's table, which has the same form.
#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub device: String,
    pub name: String,
    pub fstype: String,
    pub opts: Vec<String>,
    pub dump: String,
    pub pass_num: String,
}

arguments! {
    pub struct Wanted {
        /// The mount point.
        name: String,
        /// What is mounted there.
        device: String,
        /// The type of file system.
        fstype: String,
        /// Its options.
        opts: CommaList = "defaults",
        /// The `dump` field of `fstab`.
        dump: String = "0",
        /// When `fsck` checks it at boot.
        pass_num: String = "0",
    }
    #[derive(Clone)]
    pub struct Fstab {
        /// The file that lists what is mounted at boot.
        config: String = "/etc/fstab",
    }
}

/// The spelling by which mount points are compared.
pub fn mount_point(name: &str) -> &str {
    Some(name.trim_end_matches('/'))
        .filter(|trimmed| !trimmed.is_empty())
        .unwrap_or(name)
}

impl From<Wanted> for Mount {
    fn from(
        Wanted {
            name,
            device,
            fstype,
            opts,
            dump,
            pass_num,
        }: Wanted,
    ) -> Mount {
        Mount {
            device,
            name: mount_point(&name).to_owned(),
            fstype,
            opts: opts.0,
            dump,
            pass_num,
        }
    }
}

impl Mount {
    fn parse(line: &str) -> Option<Mount> {
        let mut fields = words(line)
            .into_iter()
            .map(|field| field.replace("\\040", " ").replace("\\011", "\t"));
        let (device, name, fstype, opts) = (
            fields.next().filter(|it| !it.starts_with('#'))?,
            fields.next()?,
            fields.next()?,
            fields.next()?,
        );
        let [dump, pass_num] = [(); 2].map(|()| fields.next().unwrap_or("0".into()));
        Some(Mount {
            device,
            name,
            fstype,
            opts: opts.split(',').map(String::from).collect(),
            dump,
            pass_num,
        })
    }

    fn line(&self) -> String {
        let Mount {
            dump,
            pass_num,
            fstype,
            ..
        } = self;
        let [device, name, opts] = [&self.device, &self.name, &self.opts.join(",")].map(|it| {
            it.replace("\\ ", " ")
                .replace(' ', "\\040")
                .replace('\t', "\\011")
        });
        format!("{device}\t\t{name}\t{fstype}\t{opts}\t{dump} {pass_num}")
    }

    /// The entry as its line reads back.
    fn as_written(&self) -> Result<Mount> {
        for (what, text) in [
            ("the device", &self.device),
            ("the mount point", &self.name),
            ("`opts`", &self.opts.join(",")),
        ] {
            ensure!(!one_line(what, text)?.is_empty(), "{what} cannot be empty");
        }
        for (what, word) in [
            ("`fstype`", &self.fstype),
            ("`dump`", &self.dump),
            ("`pass_num`", &self.pass_num),
        ] {
            one_word(what, word, &[])?;
        }
        Mount::parse(&self.line()).context("a device cannot start with '#'")
    }

    /// Whether the device is a disk or an image, which one line is about. A word such as `none`, a
    /// share, a volume with several parts and the source of a bind mount can each be on many lines.
    fn is_known_by_device(&self) -> bool {
        let is_path = self.device.starts_with('/') && !self.device.starts_with("//");
        let is_tag = ["UUID=", "LABEL=", "PARTUUID=", "PARTLABEL=", "ID="]
            .iter()
            .any(|tag| self.device.starts_with(tag));
        let is_part =
            |option: &String| option == "bind" || option == "rbind" || option.starts_with("subvol");
        let is_shared =
            words(SHARED_DEVICES).contains(&self.fstype.as_str()) || self.opts.iter().any(is_part);
        self.fstype == "swap" || (is_path || is_tag) && !is_shared
    }

    fn field(&self, key: &str) -> Option<String> {
        let mut opts = self.opts.clone();
        opts.sort();
        let name = mount_point(&self.name).to_owned();
        let fields = [
            &self.device,
            &name,
            &self.fstype,
            &opts.join(","),
            &self.dump,
            &self.pass_num,
        ];
        KEYS.iter()
            .zip(fields)
            .find(|(own, _)| **own == key)
            .map(|(_, field)| field.clone())
    }

    pub fn mount(&self, live: &Live, user: Option<&str>, again: bool) -> Result<()> {
        let opts: Vec<_> = self
            .opts
            .iter()
            .map(String::as_str)
            .chain(again.then_some("remount"))
            .collect();
        let mount =
            Command::new("mount").option("-o", Some(opts.join(",")).filter(|it| !it.is_empty()));
        let mount = mount.option("-t", Some(&self.fstype).filter(|fstype| !fstype.is_empty()));
        live.must(
            mount
                .args([plain_name(&self.device)?, plain_name(&self.name)?])
                .runas(user),
        )
        .map(drop)
    }
}

const KEYS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];
/// Types whose device does not tell one mount from another.
const SHARED_DEVICES: &str = "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs \
    nfs4 glusterfs btrfs ceph ramfs bind overlay";

pub fn put(
    mut lines: Vec<String>,
    entry: &Mount,
    match_on: &[String],
) -> Result<(&'static str, Vec<String>)> {
    ensure!(
        match_on
            .iter()
            .all(|key| key == "auto" || KEYS.contains(&key.as_str())),
        "Unrecognized keys in match_on; use some of {}",
        KEYS.join(", ")
    );
    ensure!(
        !match_on.is_empty(),
        "`match_on` is empty, which would match any line; leave it out"
    );
    let wanted = entry.as_written()?;
    let agrees = |own: &Mount, key: &str| match key {
        "auto" if wanted.is_known_by_device() => {
            own.is_known_by_device() && own.device == wanted.device
        }
        "auto" => own.field("name") == wanted.field("name"),
        key => own.field(key) == wanted.field(key),
    };
    let entries: Vec<_> = lines.iter().map(|line| Mount::parse(line)).collect();
    if entries
        .iter()
        .flatten()
        .any(|own| KEYS.iter().all(|key| agrees(own, key)))
    {
        return Ok(("present", lines));
    }
    let matching = entries
        .iter()
        .enumerate()
        .filter_map(|(place, own)| Some((place, own.as_ref()?)));
    let matching = matching.filter(|(_, own)| match_on.iter().all(|key| agrees(own, key)));
    // Of several lines for one disk, the one for this mount point is meant.
    match matching.max_by_key(|(_, own)| agrees(own, "name")) {
        Some((place, _)) => {
            lines[place] = entry.line();
            Ok(("change", lines))
        }
        None => {
            lines.push(entry.line());
            Ok(("new", lines))
        }
    }
}

impl Fstab {
    pub fn entries(&self, host: &Host) -> Result<Vec<Mount>> {
        Ok(host
            .lines_of(&self.config)?
            .iter()
            .filter_map(|line| Mount::parse(line))
            .collect())
    }

    /// Salt's `present`, `change` or `new`, and the lines of the file with the entry in it.
    pub fn with(
        &self,
        host: &Host,
        entry: &Mount,
        match_on: &[String],
    ) -> Result<(&'static str, Vec<String>)> {
        put(host.lines_of(&self.config)?, entry, match_on)
    }

    pub fn set(&self, live: &Live, entry: &Mount, match_on: &[String]) -> Result<&'static str> {
        let (status, lines) = self.with(live, entry, match_on)?;
        if status == "present" {
            Ok(status)
        } else {
            live.write_lines(&self.config, &lines).map(|()| status)
        }
    }

    pub fn remove(&self, live: &Live, name: &str, device: Option<&str>) -> Result<()> {
        let mut lines = live.lines_of(&self.config)?;
        lines.retain(|line| {
            Mount::parse(line).is_none_or(|own| {
                mount_point(&own.name) != mount_point(name)
                    || device.is_some_and(|it| it != own.device)
            })
        });
        live.write_lines(&self.config, &lines)
    }
}

impl Host {
    pub fn mounts(&self) -> Result<Vec<Mount>> {
        let table = self
            .read("/proc/self/mounts")?
            .map(|bytes| Ok(String::from_utf8_lossy(&bytes).into_owned()));
        Ok(table
            .unwrap_or_else(|| self.ask(Query::new("mount").arg("-p")))?
            .lines()
            .filter_map(Mount::parse)
            .collect())
    }

    /// What is on top at a mount point.
    pub fn mounted_at(&self, name: &str) -> Result<Option<Mount>> {
        let place = self.real_path(name);
        Ok(self
            .mounts()?
            .into_iter()
            .rfind(|mount| Path::new(&mount.name) == place))
    }

    pub fn swaps(&self) -> Result<Map> {
        let listing = match self.real_path("/sbin/swapon").ends_with("busybox") {
            // BusyBox's has no `-s`.
            true => self.read_text("/proc/swaps")?.unwrap_or_default(),
            false => self.ask(Query::new("swapon").arg("-s"))?,
        };
        let row = |line| {
            words(line).split_first().map(|(name, rest)| {
                (
                    *name,
                    ["type", "size", "used", "priority"]
                        .into_iter()
                        .zip(rest.iter().copied())
                        .collect::<Map>(),
                )
            })
        };
        Ok(listing.lines().skip(1).filter_map(row).collect())
    }
}

impl Live {
    pub fn unmount(&self, name: &str, user: Option<&str>, lazy: bool) -> Result<()> {
        self.must(
            Command::new("umount")
                .arg_if(lazy, "-l")
                .arg(plain_name(name)?)
                .runas(user),
        )
        .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(entries: &[&str]) -> Vec<String> {
        let add = |lines, line: &&str| {
            put(lines, &Mount::parse(line).unwrap(), &["auto".into()])
                .unwrap()
                .1
        };
        entries
            .iter()
            .fold(Vec::new(), add)
            .iter()
            .map(|line| words(line)[..2].join(" "))
            .collect()
    }

    #[test]
    fn mounts_that_share_a_source_keep_a_line_each() {
        for (device, rest) in [
            ("none", "ramfs ro"),
            ("//nas/a", "cifs ro"),
            ("/srv", "auto bind"),
            ("x", "hugetlbfs ro"),
        ] {
            let [a, b] = ["/a", "/b"].map(|place| format!("{device} {place} {rest}"));
            assert_eq!(
                after(&[&a, &b, &a]),
                [format!("{device} /a"), format!("{device} /b")]
            );
        }
        assert_eq!(
            after(&["/one none swap sw", "/two none swap sw"]),
            ["/one none", "/two none"]
        );
    }

    #[test]
    fn a_disk_that_moves_takes_its_line_along() {
        assert_eq!(
            after(&["/dev/sdb /a ext4 ro", "/dev/sdb /b ext4 ro"]),
            ["/dev/sdb /b"]
        );
    }

    #[test]
    fn an_entry_is_refused_or_is_one_line_that_reads_back() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut text = || {
                format!(
                    "a{}b",
                    random
                        .choice(["", "", "", "", "é", " ", "\t", "\n", "\r"])
                        .unwrap()
                )
            };
            let [device, name, fstype, option, dump, pass_num] = [(); 6].map(|()| text());
            let entry = Mount {
                device,
                name,
                fstype,
                opts: vec![option],
                dump,
                pass_num,
            };
            if let Ok((_, lines)) = put(Vec::new(), &entry, &["auto".into()]) {
                assert_eq!(
                    lines.concat().lines().map(Mount::parse).collect::<Vec<_>>(),
                    [Some(entry)]
                );
            }
        }
    }
}
