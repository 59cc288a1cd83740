//! The grains of a Windows host. They come from the registry, since WMI takes a second to answer.

use crate::data::{Map, Value, map};
use crate::sys::hives::Key;
use crate::sys::{READER, native, os, process};

const VERSION: &str = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion";
const BIOS: &str = r"HARDWARE\DESCRIPTION\System\BIOS";
const PROCESSORS: &str = r"HARDWARE\DESCRIPTION\System\CentralProcessor";
const FIRST_BUILD_OF_11: u32 = 22000;

fn setting(key: &str, name: &str) -> Option<String> {
    let stored = READER.stored(&Key::of_machine(key), name).ok()??;
    Some(stored.text()?.trim().to_owned())
}

/// As WMI gives it. The registry of Windows 11 still says 10.
fn caption(product: &str, build: u32) -> String {
    let product = product.trim_start_matches("Microsoft ");
    match build >= FIRST_BUILD_OF_11 {
        true => format!("Microsoft {}", product.replace("Windows 10", "Windows 11")),
        false => format!("Microsoft {product}"),
    }
}

/// `11`, `2022Server` or `2012ServerR2`.
fn release(caption: &str) -> String {
    let word = |fits: fn(&str) -> bool| caption.split(' ').find(|word| fits(word));
    let number = word(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let revision = word(|word| word == "R2").unwrap_or_default();
    match caption.contains("Server") {
        true => format!("{}Server{revision}", number.unwrap_or("2019")),
        false => number.unwrap_or("Unknown").into(),
    }
}

pub fn add(grains: &mut Map) {
    let [kernel, node, version, _, processor] = os::uname().unwrap_or_default();
    let numbers = native::os::version();
    let caption = caption(
        &setting(VERSION, "ProductName").unwrap_or_default(),
        numbers[2],
    );
    let release = release(&caption);
    let path = process::search_path().to_string_lossy().into_owned();
    let processors = READER.subkeys(&Key::of_machine(PROCESSORS)).ok().flatten();
    grains.extend(map! {
        "kernel" => &kernel,
        "os" => &kernel,
        "os_family" => &kernel,
        "init" => &kernel,
        "nodename" => node,
        "kernelrelease" => &version,
        "kernelversion" => &version,
        "osversion" => version,
        "cpuarch" => &processor,
        "osarch" => processor,
        "osfullname" => caption,
        "osfinger" => format!("Windows-{release}"),
        "osrelease_info" => release.split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse::<u32>().ok()).collect::<Value>(),
        "osrelease" => release,
        "osmanufacturer" => "Microsoft Corporation",
        "osservicepack" => setting(VERSION, "CSDVersion").filter(|it| !it.is_empty())
            .map(|it| it.replace("Service Pack ", "SP")),
        "manufacturer" => setting(BIOS, "SystemManufacturer"),
        "productname" => setting(BIOS, "SystemProductName"),
        "biosversion" => setting(BIOS, "BIOSVersion"),
        "cpu_model" => setting(&format!(r"{PROCESSORS}\0"), "ProcessorNameString"),
        "num_cpus" => processors.map(|all| all.len()),
        "mem_total" => native::os::memory().map(|bytes| bytes >> 20),
        "ps" => "tasklist.exe",
        "username" => os::variable("USERNAME"),
        "pid" => os::pid(),
        "cwd" => os::current_folder().unwrap_or_default(),
        "shell" => process::default_shell(),
        "systempath" => path.split(';').collect::<Value>(),
        "path" => path,
    });
    // These are read from Linux's files, and would claim that there are none.
    for unknown in ["ip_gw", "ip4_gw", "ip6_gw", "dns", "hwaddr_interfaces"] {
        grains.remove(unknown);
    }
}

pub fn add_slow(name: &str, known: &mut Map) {
    match name {
        "virtual" => drop(known.insert(name, virtual_kind())),
        "fqdn" | "domain" | "fqdn_ip4" | "fqdn_ip6" => {
            let fqdn = native::os::qualified_name().unwrap_or_else(os::hostname);
            let domain = fqdn.split_once('.').map_or("", |(_, domain)| domain);
            known.extend(map! {"fqdn" => &fqdn, "domain" => domain});
            super::network::add_named(name, known);
        }
        _ => {}
    }
}

fn virtual_kind() -> &'static str {
    let names = ["SystemManufacturer", "SystemProductName"];
    let maker = names
        .map(|name| setting(BIOS, name).unwrap_or_default())
        .join(" ");
    let marks = [
        ("QEMU", "kvm"),
        ("KVM", "kvm"),
        ("VMware", "VMware"),
        ("VirtualBox", "VirtualBox"),
        ("Xen", "Xen"),
        ("Parallels", "Parallels"),
        ("Amazon EC2", "EC2"),
        ("Google Compute", "gce"),
        ("Virtual Machine", "VirtualPC"),
    ];
    let found = marks.into_iter().find(|(mark, _)| maker.contains(mark));
    found.map_or("physical", |(_, kind)| kind)
}
