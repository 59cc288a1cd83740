//! `blockdev.formatted`.

use super::{Making, format};
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

state! {
    /// Keep a file system on a device. One that holds anything else is left alone, and fails.
    "blockdev.formatted" strict => formatted(Formatted {
        /// The device.
        name: String,
        /// The type of file system.
        fs_type: String = "ext4",
        making: Making,
    }),
}

/// Empty if there is none. Two are an error even with `force`, since one may be the wanted one.
fn file_system(device: &str, host: &Host) -> Result<String> {
    let probe = Query::new("blkid").args(["-p", "-o", "value", "-s", "TYPE", plain_name(device)?]);
    Ok(host.look_up(probe, &[2])?.trim().to_owned())
}

fn formatted(
    Formatted {
        name,
        fs_type,
        making,
    }: Formatted,
    host: &Host,
) -> Result<Plan> {
    ensure!(host.exists(&name), "{name} does not exist");
    if file_system(&name, host)? == fs_type {
        return Ok(Plan::already_right(format!(
            "{name} already formatted with {fs_type}"
        )));
    }
    ensure!(
        host.has_program(&format!("mkfs.{fs_type}")),
        "Invalid fs_type: {fs_type}"
    );
    if making.force {
        // With `force`, a probe that failed must not pass for another file system.
        host.open_existing(name.as_ref())?;
    }
    let mkfs = making.command(&name, &fs_type, host)?;
    Ok(Plan::step(
        format!("Changes to {name} will be applied "),
        format!("{name} has been formatted with {fs_type}"),
        // Salt looks for the old one after the change.
        old_new(&fs_type, &fs_type),
        move |live| {
            format(mkfs, live).with_context(|| format!("Failed to format {name}"))?;
            ensure!(
                file_system(&name, live)? == fs_type,
                "Failed to format {name}"
            );
            Ok(())
        },
    ))
}
