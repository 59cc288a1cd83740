//! Block devices, and what they hold.

mod functions;
mod states;

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Making {
        /// Given to `mkfs` as `-i`, for ext and XFS.
        inode_size: Option<u32>,
        /// For ext: 0 writes the inode tables at once.
        lazy_itable_init: Option<u32>,
        /// For FAT: 12, 16 or 32.
        fat: Option<u32>,
        /// Destroy whatever the device holds.
        force: bool,
    }
}

/// A line of `blkid`: `DEVICE: KEY="VALUE" …`.
fn tags_in(line: &str) -> Option<(&str, Map)> {
    let (device, rest) = line.split_once(": ")?;
    let tags = shlex::split(rest)?;
    Some((
        device,
        tags.iter().filter_map(|tag| tag.split_once('=')).collect(),
    ))
}

/// The tags of one device, of those with a token such as `LABEL=data`, or of all.
pub fn identify(device: Option<&str>, token: Option<&str>, host: &Host) -> Result<Map> {
    // Its cache may be stale, and a dry run must not write it.
    let query = Query::new("blkid").args(["-c", "/dev/null"]);
    let query = query
        .option("-t", token)
        .args(device.map(plain_name).transpose()?);
    Ok(host
        .look_up(query, &[2])?
        .lines()
        .filter_map(tags_in)
        .collect())
}

/// The file systems, partition tables and other signatures on a device. `blkid` would not do: it
/// says the same of a blank device and an unreadable one.
pub fn signatures(device: &str, host: &Host) -> Result<Option<String>> {
    let listing = host
        .ask(Query::new("wipefs").args(["--no-act", "--parsable", plain_name(device)?]))
        .with_context(|| format!("cannot tell whether {device} is blank, so it was left alone"))?;
    let rows = listing
        .lines()
        .filter(|row| !row.is_empty() && !row.starts_with('#'));
    let mut kinds: Vec<_> = rows.filter_map(|row| row.rsplit(',').next()).collect();
    kinds.dedup();
    Ok((!kinds.is_empty()).then(|| kinds.join(" and ")))
}

pub fn ensure_blank(device: &str, host: &Host) -> Result<()> {
    signatures(device, host)?.map_or(Ok(()), |kinds| {
        bail!(
            "{device} already holds {kinds}, so it was left alone. To destroy that, set \
             `force: True`"
        )
    })
}

impl Making {
    /// Fails for a device that may not be formatted.
    fn command(&self, device: &str, fs_type: &str, host: &Host) -> Result<Command> {
        if !self.force {
            ensure_blank(device, host)?;
        }
        let (is_ext, is_xfs) = (fs_type.starts_with("ext"), fs_type == "xfs");
        ensure!(
            (self.inode_size.is_none() || is_ext || is_xfs)
                && (self.lazy_itable_init.is_none() || is_ext)
                && (self.fat.is_none() || fs_type.ends_with("fat")),
            "{fs_type} has no use for `inode_size`, `lazy_itable_init` or `fat`; remove it"
        );
        let prefix = if is_xfs { "size=" } else { "" };
        Ok(Command::new("mkfs")
            .args(["-t", plain_name(fs_type)?])
            .option("-i", self.inode_size.map(|size| format!("{prefix}{size}")))
            .option(
                "-E",
                self.lazy_itable_init
                    .map(|it| format!("lazy_itable_init={it}")),
            )
            .option("-F", self.fat)
            .arg_if(self.force && is_ext, "-F")
            .arg_if(self.force && (is_xfs || fs_type == "btrfs"), "-f")
            .arg(plain_name(device)?))
    }
}

fn format(mkfs: Command, live: &Live) -> Result<()> {
    live.must(mkfs)?;
    live.must(Command::new("sync")).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_reads_back() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut letter = || random.choice(["a", " ", "\"", "\\", "=", ": "]).unwrap();
            let label: String = (0..5).map(|_| letter()).collect();
            let escaped = label.replace('\\', "\\\\").replace('"', "\\\"");
            assert_eq!(
                tags_in(&format!("/dev/a: LABEL=\"{escaped}\" TYPE=\"xfs\"")),
                Some(("/dev/a", map! {"LABEL" => label, "TYPE" => "xfs"}))
            );
        }
    }
}
