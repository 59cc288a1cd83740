//! Grains of the kernel, the operating system and the account that the thin runs as.

use super::{SALT_VERSION, ask, distribution, read};
use crate::data::hash::Algorithm;
use crate::data::{Map, Value, map};
use crate::sys::READER;
use crate::sys::{accounts, os, process};

pub fn add(grains: &mut Map) {
    let names = [
        "kernel",
        "nodename",
        "kernelrelease",
        "kernelversion",
        "cpuarch",
    ];
    grains.extend(
        names
            .into_iter()
            .zip(os::uname().into_iter().flatten())
            .collect::<Map>(),
    );
    let text = |grains: &Map, name| grains.get_str(name).unwrap_or_default().to_owned();
    match text(grains, "kernel").as_str() {
        "Linux" => add_linux(grains),
        kernel => add_bsd(kernel, &text(grains, "kernelrelease"), grains),
    }
    let architecture =
        distribution::package_architecture(&text(grains, "os_family"), &text(grains, "cpuarch"))
            .to_owned();
    // A 32-bit Debian on a 64-bit kernel, as on many a Raspberry Pi, shows in the libraries that it
    // has.
    let differs = text(grains, "os_family") == "Debian"
        && !READER.exists(format!("/lib/{}-linux-gnu", text(grains, "cpuarch")));
    grains.insert(
        "osarch",
        differs
            .then(|| ask("dpkg", &["--print-architecture"]))
            .flatten()
            .unwrap_or(architecture),
    );
    add_account(grains);
}

pub fn add_salt(id: &str, grains: &mut Map) {
    let digest = Algorithm::Sha256.of_bytes(id.as_bytes());
    grains.extend(map! {
        "server_id" =>
            u32::from_str_radix(&digest[digest.len() - 8..], 16).unwrap_or_default() & 0x7fff_ffff,
        "master" => "salt",
        "saltversion" => format!("{}.{}", SALT_VERSION[0], SALT_VERSION[1]),
        "saltversioninfo" => SALT_VERSION.to_vec(),
    });
}

fn add_linux(grains: &mut Map) {
    let os_release = ["/etc/os-release", "/usr/lib/os-release"]
        .into_iter()
        .map(read)
        .find(|text| !text.is_empty());
    grains.extend(distribution::describe(
        &os_release.unwrap_or_default(),
        &read("/etc/lsb-release"),
    ));
    let parameter = |word: String| match word.split('=').collect::<Vec<_>>()[..] {
        [name, value] => vec![Value::from(name), value.into()],
        ref parts => vec![parts[0].into(), Value::Null],
    };
    grains.extend(map! {
        "init" => init_system(),
        "ps" => "ps -efHww",
        "machine_id" => read("/etc/machine-id"),
        "kernelparams" => shlex::split(&read("/proc/cmdline")).unwrap_or_default()
            .into_iter().map(parameter).collect::<Value>(),
        "transactional" => has_program("transactional-update"),
    });
    if has_program("selinuxenabled") {
        let mode = match read("/sys/fs/selinux/enforce").as_str() {
            "1" => "Enforcing",
            "0" => "Permissive",
            _ => "Disabled",
        };
        grains.insert(
            "selinux",
            map! {"enabled" => mode != "Disabled", "enforced" => mode},
        );
    }
}

fn add_bsd(kernel: &str, kernel_release: &str, grains: &mut Map) {
    let release = ask("freebsd-version", &["-u"]).unwrap_or_else(|| kernel_release.to_owned());
    let version = release.split('-').next().unwrap_or_default();
    let full_name = format!("{kernel} {version}");
    grains.extend(map! {
        "os" => kernel,
        "os_family" => kernel,
        "osfullname" => &full_name,
        "ps" => "ps auxwww",
    });
    grains.extend(distribution::release_grains(kernel, &full_name, version));
}

fn has_program(name: &str) -> bool {
    process::find_program(name, &process::search_path()).is_some()
}

fn init_system() -> &'static str {
    if READER.exists("/run/systemd/system") {
        return "systemd";
    }
    let command_line = read("/proc/1/cmdline");
    let words: Vec<_> = command_line
        .split(['\0', ' '])
        .map(|word| word.rsplit('/').next().unwrap_or_default())
        .collect();
    if words[0] == "init" {
        let program = read("/sbin/init").to_lowercase();
        return ["upstart", "sysvinit", "systemd"]
            .into_iter()
            .find(|name| program.contains(name))
            .unwrap_or("unknown");
    }
    let known = [
        ("supervisord", "supervisord"),
        ("dumb-init", "dumb-init"),
        ("tini", "tini"),
        ("runit", "runit"),
        ("my_init", "runit"),
    ];
    known
        .into_iter()
        .find(|(program, _)| words.contains(program))
        .map_or("unknown", |(_, name)| name)
}

fn add_account(grains: &mut Map) {
    let (uid, gid) = os::own_ids();
    let name = |database, id: u32| {
        let line = accounts::find_line(database, 2, &id.to_string());
        line.and_then(|line| Some(line.split_once(':')?.0.to_owned()))
            .unwrap_or(id.to_string())
    };
    let path = process::search_path().to_string_lossy().into_owned();
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(os::variable)
        .unwrap_or_default();
    // Python makes this of the C locale.
    let (language, encoding) = locale
        .split_once('.')
        .filter(|(language, _)| *language != "C")
        .unwrap_or(("en_US", "UTF-8"));
    grains.extend(map! {
        "username" => name("passwd", uid),
        "groupname" => name("group", gid),
        "uid" => uid,
        "gid" => gid,
        "pid" => os::pid(),
        "cwd" => os::current_folder().unwrap_or_default(),
        "shell" => process::default_shell(),
        "systempath" => path.split(':').collect::<Value>(),
        "path" => path,
        "locale_info" => map! {
            "defaultlanguage" => language,
            "defaultencoding" => encoding,
            "detectedencoding" => "utf-8",
            "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
        },
    });
}

pub fn add_systemd(known: &mut Map) {
    let Some(said) = ask("systemctl", &["--version"]) else {
        return;
    };
    let (version, features) = (said.split_whitespace().nth(1), said.lines().nth(1));
    known.insert(
        "systemd",
        map! {"version" => version, "features" => features.unwrap_or_default()},
    );
}

/// Formulas choose package names by the Python version. Without one on the host, it is the Python
/// that Salt bundles.
pub fn add_python(known: &mut Map) {
    const BUNDLED: &str = "Python 3.14.0";
    let said = ask("python3", &["--version"]).unwrap_or(BUNDLED.into());
    let numbers = said
        .split([' ', '.'])
        .filter_map(|part| part.parse::<i64>().ok())
        .map(Value::from);
    known.insert(
        "pythonversion",
        numbers.chain(["final".into(), 0.into()]).collect::<Value>(),
    );
    known.extend(
        process::find_program("python3", &process::search_path())
            .map(|path| ("pythonexecutable".into(), path.into())),
    );
}
