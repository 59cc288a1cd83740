//! The functions of `status` and `disk`: what the host is doing, and how full it is.

use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

arguments! {
    pub struct Flags {
        /// Letters for `df`, such as `l` for local file systems.
        args: Option<String>,
    }
}

exec! {
    /// The size and use of each file system, in KiB.
    "disk.usage" strict => usage(Flags),
    /// The inodes of each file system.
    "disk.inodeusage" strict => inodeusage(Flags),
    /// How full each file system is.
    "disk.percent" strict => percent(Percent {
        /// Only the one that is mounted here.
        args: Option<String>,
    }),
    /// The bytes that file systems have, and have free.
    "status.diskusage" strict => diskusage(DiskUsage {
        /// Paths, or patterns for types of file system; by default all.
        args: Varargs,
    }),
    /// How long the host has been up (Linux).
    "status.uptime" strict => uptime(NoArguments),
    /// The load averages (Linux).
    "status.loadavg" strict => loadavg(NoArguments),
    /// `/proc/meminfo`.
    "status.meminfo" strict => meminfo(NoArguments),
    /// `/proc/cpuinfo`, for the last processor.
    "status.cpuinfo" strict => cpuinfo(NoArguments),
    /// `/proc/vmstat`.
    "status.vmstats" strict => vmstats(NoArguments),
    /// The kernel's full version (Linux).
    "status.version" strict => version(NoArguments),
    /// The number of processors.
    "status.nproc" strict => nproc(NoArguments),
    /// The user and command line of each process.
    "status.procs" strict => procs(NoArguments),
    /// The IDs of the processes whose command line matches, one a line.
    "status.pid" strict => pid(Pid {
        /// A regular expression.
        sig: String,
    }),
    /// The host's time.
    "status.time" strict => time(Time {
        /// As `strftime` takes it.
        format: String = "%A, %d. %B %Y %I:%M%p",
    }),
}

/// By mount point. Both that and the file system's name may hold spaces.
fn df(host: &Host, mode: &str, flags: Option<String>, columns: [&str; 4]) -> Result<Map> {
    ensure!(
        flags
            .iter()
            .all(|flags| flags.chars().all(|flag| "aBhHiklPtTxv".contains(flag))),
        "Invalid flag passed to df"
    );
    let listing = host.readable_rows(
        Query::new("df")
            .arg(mode)
            .args(flags.map(|flags| format!("-{flags}"))),
    )?;
    let row = |line| {
        let cells = words(line);
        let share = cells
            .iter()
            .skip(4)
            .position(|cell| cell.ends_with('%') || *cell == "-")?
            + 4;
        let mut row = map! {"filesystem" => cells[..share - 3].join(" ")};
        row.extend(
            columns
                .into_iter()
                .zip(cells[share - 3..].iter().copied())
                .collect::<Map>(),
        );
        Some((cells[share + 1..].join(" "), row))
    };
    Ok(listing.lines().skip(1).filter_map(row).collect())
}

fn usage(Flags { args }: Flags, host: &Host) -> Result<Map> {
    df(
        host,
        "-kP",
        args,
        ["1K-blocks", "used", "available", "capacity"],
    )
}

fn inodeusage(Flags { args }: Flags, host: &Host) -> Result<Map> {
    df(host, "-iP", args, ["inodes", "used", "free", "use"])
}

fn percent(Percent { args }: Percent, host: &Host) -> Result<Value> {
    let mut all: Map = usage(Flags { args: None }, host)?
        .into_iter()
        .map(|(place, row)| (place, row.get("capacity").cloned()))
        .collect();
    Ok(match args {
        Some(place) => all.remove(&place).unwrap_or(Map::new().into()),
        None => all.into(),
    })
}

fn diskusage(DiskUsage { args }: DiskUsage, host: &Host) -> Result<Map> {
    let (mut places, types): (Vec<_>, Vec<_>) = args
        .texts()
        .into_iter()
        .partition(|word| word.starts_with('/'));
    let mounts = host
        .mounts()?
        .into_iter()
        .filter(|it| args.0.is_empty() || types.iter().any(|kind| fnmatch(&it.fstype, kind)));
    places.extend(mounts.map(|mount| mount.name));
    let measure = |place: String| {
        let found = host.file_system(place.as_ref()).ok()?;
        let bytes = |blocks| (u128::from(blocks) * u128::from(found.fragment_size())) as u64;
        Some((
            place,
            map! {"available" => bytes(found.blocks_available()), "total" => bytes(found.blocks())},
        ))
    };
    Ok(places.into_iter().filter_map(measure).collect())
}

fn from_proc(host: &Host, name: &str) -> Result<String> {
    host.read_text(format!("/proc/{name}"))?
        .context("This method is unsupported on the current operating system!")
}

fn uptime(_: NoArguments, host: &Host) -> Result<Map> {
    let seconds: i64 = from_proc(host, "uptime")?
        .split('.')
        .next()
        .unwrap_or_default()
        .parse()?;
    let since = jiff::Timestamp::now().as_second() - seconds;
    Ok(map! {
        "seconds" => seconds,
        "since_iso" => jiff::Timestamp::from_second(since)?.to_string().trim_end_matches('Z'),
        "since_t" => since,
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
        "users" =>
            if host.has_program("who") { host.ask(Query::new("who"))?.lines().count() } else { 0 },
    })
}

fn loadavg(_: NoArguments, host: &Host) -> Result<Map> {
    Ok(["1-min", "5-min", "15-min"]
        .into_iter()
        .zip(
            from_proc(host, "loadavg")?
                .split(' ')
                .map(|it| it.parse::<f64>().ok()),
        )
        .collect())
}

fn meminfo(_: NoArguments, host: &Host) -> Result<Map> {
    let amount = |text| {
        ["value", "unit"]
            .into_iter()
            .zip(words(text))
            .collect::<Map>()
    };
    let text = from_proc(host, "meminfo")?;
    Ok(text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, rest)| (name, amount(rest)))
        .collect())
}

fn cpuinfo(_: NoArguments, host: &Host) -> Result<Map> {
    let value = |name: &str, text: &str| {
        if name == "flags" {
            words(text).into()
        } else {
            Value::from(text.trim())
        }
    };
    let text = from_proc(host, "cpuinfo")?;
    Ok(text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, rest)| (name.trim(), value(name.trim(), rest)))
        .collect())
}

fn vmstats(_: NoArguments, host: &Host) -> Result<Map> {
    let text = from_proc(host, "vmstat")?;
    Ok(text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(name, count)| (name, count.parse::<u64>().ok()))
        .collect())
}

fn version(_: NoArguments, host: &Host) -> Result<String> {
    Ok(from_proc(host, "version")?.trim().to_owned())
}

fn nproc(_: NoArguments, host: &Host) -> Result<Option<Value>> {
    host.grain("num_cpus")
}

fn procs(_: NoArguments, host: &Host) -> Result<Map> {
    let listing =
        host.ask(Query::new("ps").args(["-A", "-o", "pid=", "-o", "user=", "-o", "args="]))?;
    let process = |line| match words(line)[..] {
        [pid, user, ref command @ ..] => {
            Some((pid, map! {"user" => user, "cmd" => command.join(" ")}))
        }
        _ => None,
    };
    Ok(listing.lines().filter_map(process).collect())
}

fn pid(Pid { sig }: Pid, host: &Host) -> Result<String> {
    Ok(host
        .processes_matching(&sig)?
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join("\n"))
}

fn time(Time { format }: Time, host: &Host) -> Result<String> {
    host.ask(Query::new("date").arg(format!("+{format}")))
}
