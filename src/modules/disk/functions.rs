//! The functions of `disk` for block devices.

use super::{Making, identify};
use crate::runtime::prelude::*;

exec! {
    /// The UUID, label and type of each block device.
    "disk.blkid" strict => blkid(Blkid {
        /// Only of this one.
        device: Option<String>,
        /// Only of those with this, such as `TYPE=ext4`.
        token: Option<String>,
    }),
    /// Make a file system on a device that is blank.
    "disk.format" strict => format(Format {
        /// The device.
        device: String,
        /// The type of file system.
        fs_type: String = "ext4",
        making: Making,
    }),
}

fn blkid(Blkid { device, token }: Blkid, host: &Host) -> Result<Map> {
    identify(device.as_deref(), token.as_deref(), host)
}

fn format(asked: Format, live: &Live) -> Result<bool> {
    let mkfs = asked.making.command(&asked.device, &asked.fs_type, live)?;
    super::format(mkfs, live).map(|()| true)
}
