//! Grains of the processor, memory, disks and firmware, and whether the machine is a virtual one.

use super::{ask, read};
use crate::data::{Map, Value, map};
use crate::sys::READER;
use crate::sys::files::Entry;

const FIRMWARE: [(&str, &str); 8] = [
    ("biosversion", "bios_version"),
    ("biosvendor", "bios_vendor"),
    ("biosreleasedate", "bios_date"),
    ("boardname", "board_name"),
    ("productname", "product_name"),
    ("manufacturer", "sys_vendor"),
    ("serialnumber", "product_serial"),
    ("uuid", "product_uuid"),
];

pub fn add(grains: &mut Map) {
    grains.extend(map! {"num_gpus" => 0, "gpus" => Value::List(Vec::new())});
    if READER.exists("/proc/meminfo") {
        grains.extend(processor(&read("/proc/cpuinfo")));
        let memory = read("/proc/meminfo");
        for (grain, key) in [("mem_total", "MemTotal"), ("swap_total", "SwapTotal")] {
            let kibibytes = fields(&memory)
                .find(|field| field.0 == key)
                .and_then(|field| field.1.split(' ').next()?.parse().ok());
            grains.insert(grain, kibibytes.unwrap_or(0u64) / 1024);
        }
        add_firmware_and_disks(grains);
    } else {
        let number = |key| ask("sysctl", &["-n", key]).and_then(|said| said.parse::<u64>().ok());
        grains.extend(map! {
            "num_cpus" => number("hw.ncpu").unwrap_or(0),
            "cpu_model" => ask("sysctl", &["-n", "hw.model"]).unwrap_or("Unknown".into()),
            "cpu_flags" => Value::List(Vec::new()),
            "mem_total" =>
                number("hw.physmem64").or_else(|| number("hw.physmem")).unwrap_or(0) >> 20,
        });
    }
}

fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(key, value)| (key.trim(), value.trim()))
}

fn processor(cpuinfo: &str) -> Map {
    let last = |keys: &[&str]| {
        fields(cpuinfo)
            .filter(|field| keys.contains(&field.0))
            .last()
            .map(|field| field.1)
    };
    map! {
        "num_cpus" => fields(cpuinfo).filter(|field| field.0 == "processor").count(),
        "cpu_model" => last(&["vendor_id", "model name", "cpu"]).unwrap_or("Unknown"),
        "cpu_flags" => last(&["flags", "Features"]).unwrap_or_default()
            .split_whitespace().collect::<Value>(),
    }
}

fn add_firmware_and_disks(grains: &mut Map) {
    for (grain, file) in FIRMWARE {
        let value = read(&format!("/sys/class/dmi/id/{file}"));
        if !value.is_empty() {
            grains.insert(
                grain,
                if grain == "uuid" {
                    value.to_lowercase()
                } else {
                    value
                },
            );
        }
    }
    let secure_boot =
        READER.read("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c");
    grains.insert("efi", READER.exists("/sys/firmware/efi"));
    grains.insert(
        "efi-secure-boot",
        secure_boot.is_ok_and(|variable| variable.is_some_and(|bytes| bytes.ends_with(&[1]))),
    );
    let is_virtual = |device| match READER.entry(device) {
        Ok(Entry::Link(to)) => to.starts_with("../devices/virtual"),
        _ => false,
    };
    let mut devices = READER.children("/sys/block").unwrap_or_default();
    devices.retain(|device| !is_virtual(device.clone()));
    let disks = devices
        .iter()
        .filter_map(|device| Some(device.file_name()?.to_string_lossy().into_owned()));
    let (spinning, solid): (Vec<_>, Vec<_>) =
        disks.partition(|name| read(&format!("/sys/block/{name}/queue/rotational")) == "1");
    grains.extend(map! {"disks" => spinning, "ssds" => solid});
}

pub fn add_virtual(known: &mut Map) {
    let detected = ask("systemd-detect-virt", &[]).unwrap_or_else(guess_virtual);
    let (kind, subtype) = match detected.as_str() {
        "none" => ("physical", None),
        "vmware" => ("VMware", None),
        "microsoft" => ("VirtualPC", None),
        "amazon" => ("Nitro", Some("Amazon EC2")),
        "google" => ("gce", None),
        "lxc" | "lxc-libvirt" => ("container", Some("LXC")),
        "podman" => ("container", Some("Podman")),
        "docker" => ("container", Some("Docker")),
        other => (other, None),
    };
    known.insert("virtual", kind);
    known.extend(subtype.map(|subtype| ("virtual_subtype".into(), subtype.into())));
}

/// In the words of `systemd-detect-virt`, for a machine without it.
fn guess_virtual() -> String {
    let marks = [
        ("/.dockerenv", "docker"),
        ("/run/.containerenv", "podman"),
        ("/dev/lxd", "lxc"),
        ("/proc/xen", "xen"),
    ];
    let vendors = [
        ("QEMU", "kvm"),
        ("VMware", "vmware"),
        ("innotek", "oracle"),
        ("Amazon", "amazon"),
        ("Google", "google"),
    ];
    let vendor = read("/sys/class/dmi/id/sys_vendor");
    let found = marks.into_iter().find(|mark| READER.exists(mark.0));
    found
        .or_else(|| vendors.into_iter().find(|known| vendor.contains(known.0)))
        .map_or("none", |found| found.1)
        .into()
}
