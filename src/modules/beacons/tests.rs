use std::fs;
use std::io::Write;
use std::time::Instant;

use super::*;
use crate::data::yaml;
use crate::runtime::standalone_scope;

struct Armed(Beacon, tempfile::TempDir);

impl Armed {
    /// `$AT` in the settings is a new folder, in which `prepare` has run.
    fn new(name: &str, settings: &str, prepare: &str) -> Armed {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings.replace("$AT", folder.path().to_str().unwrap());
        let mut armed = Armed(
            Beacon::read(name, &yaml::load(&settings).unwrap()).unwrap(),
            folder,
        );
        armed.shell(prepare);
        armed.0.sensor.arm(&standalone_scope()).unwrap();
        armed
    }

    fn shell(&self, line: &str) {
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell
                .args(["-ec", line])
                .current_dir(&self.1)
                .status()
                .unwrap()
                .success()
        );
    }

    /// The values of each event that follows the shell line.
    fn after(&mut self, line: &str) -> Vec<String> {
        self.shell(line);
        let mut seen = Seen::default();
        self.0.sensor.look(&standalone_scope(), &mut seen).unwrap();
        let shown = |event: &Map| Vec::from_iter(event.values().map(Value::to_string)).join(" ");
        let at = self.1.path().to_str().unwrap();
        seen.events
            .iter()
            .map(|event| shown(event).replace(at, "").trim().to_owned())
            .collect()
    }
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    for (name, settings, wanted) in [
        ("status", "[]", "brine has no beacon `status`"),
        ("load", "{averages: {}}", "must be a list"),
        ("load", "[averages: {2m: [0, 1]}]", "takes 1m, 5m and 15m"),
        ("memusage", "[percent: much]", "`much` is not a percentage"),
        (
            "memusage",
            "[percent: 5, interval: -1]",
            "`interval` must be a number of seconds",
        ),
        (
            "service",
            "[services: {a: {onchange: true}}]",
            "a has no setting `onchange`",
        ),
        (
            "inotify",
            "[files: {/a: {mask: [change]}}]",
            "`mask` cannot have change",
        ),
        ("inotify", "[files: {a: {}}]", "each of `files`"),
        (
            "mine",
            "[beacon_module: log, tags: {a: {regex: a}}]",
            "Missing parameter file",
        ),
    ] {
        let error = Beacon::read(name, &yaml::load(settings).unwrap())
            .err()
            .unwrap();
        assert!(format!("{error:#}").contains(wanted), "{error:#}");
    }
}

#[test]
fn a_file_stays_watched_however_it_is_replaced() {
    let mut beacon = Armed::new("inotify", "[files: {$AT/f: {mask: [modify]}}]", "touch f");
    for replacement in ["echo >new; mv new f", "mv f old; touch f", "rm f; touch f"] {
        assert_eq!(
            beacon.after(replacement),
            ["/f /f IN_IGNORED"],
            "{replacement}"
        );
        assert_eq!(
            beacon.after("echo a >f"),
            ["/f /f IN_MODIFY"],
            "{replacement}"
        );
    }
}

#[test]
fn new_folders_are_watched_with_what_was_made_in_them_meanwhile() {
    let settings = "[files: {$AT: {mask: [create], recurse: true, auto_add: true, exclude: ['*.swp', \
        {'~$': {regex: true}}, $AT/cache]}}]";
    let mut beacon = Armed::new("inotify", settings, "mkdir -p old/deep cache");
    assert_eq!(
        beacon.after("touch old/deep/a a.swp a~ cache/a; mkdir new; touch new/b"),
        [
            "/old/deep /old/deep/a IN_CREATE",
            "/new IN_CREATE|IN_ISDIR",
            "/new /new/b IN_CREATE"
        ]
    );
    assert_eq!(beacon.after("mv new moved"), [""; 0]);
    assert_eq!(beacon.after("touch moved/c"), ["/moved /moved/c IN_CREATE"]);
}

#[test]
fn an_overflow_of_the_kernels_queue_is_a_gap() {
    let mut beacon = Armed::new("inotify", "[files: {$AT: {mask: [modify]}}]", ":");
    let most = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let files = ["a", "b"].map(|name| fs::File::create(beacon.1.path().join(name)).unwrap());
    for turn in 0..=most.trim().parse::<usize>().unwrap() {
        (&files[turn % 2]).write_all(b"x").unwrap();
    }
    let mut seen = Seen::default();
    while seen.gap.is_none() {
        seen.events.clear();
        beacon
            .0
            .sensor
            .look(&standalone_scope(), &mut seen)
            .unwrap();
        assert!(seen.gap.is_some() || !seen.events.is_empty());
    }
}

#[test]
fn a_log_is_followed_through_half_lines_and_rotations() {
    let settings = "[file: $AT/log, tags: {bad: {regex: 'E\\d'}}]";
    let mut beacon = Armed::new("log", settings, "echo E0 >log");
    assert_eq!(
        beacon.after("printf 'E1\\r\\nok E\\nE2 ha' >>log"),
        ["bad yes E1"]
    );
    assert_eq!(
        beacon.after("echo lf >>log; mv log log.1; echo E3 long >log"),
        ["bad yes E2 half", "bad yes E3 long"]
    );
    assert_eq!(beacon.after("echo E4 >log"), ["bad yes E4"]);
}

#[test]
fn usage_is_reported_from_its_threshold_on() {
    assert_eq!(
        Armed::new("memusage", "[percent: 0%]", ":")
            .after(":")
            .len(),
        1
    );
    assert_eq!(
        Armed::new("memusage", "[percent: 101]", ":")
            .after(":")
            .len(),
        0
    );
    assert_eq!(
        Armed::new("diskusage", "[/proc: 0%, /: 101%]", ":").after(":")[0],
        "0.0 /proc"
    );
}

#[test]
fn a_change_of_a_service_is_told_once_after_its_delay() {
    let wishes = "{onchangeonly: true, emitatstartup: false, delay: 2, is_running_state: false}";
    let mut service = service::Service::new("a".into(), yaml::load(wishes).unwrap()).unwrap();
    let start = Instant::now();
    let seconds = (0..).map(|second| start + Duration::from_secs(second));
    let told = "10000111100000"
        .chars()
        .zip(seconds)
        .map(|(runs, now)| service.is_news(runs == '1', now));
    assert_eq!(
        String::from_iter(told.map(|told| if told { '!' } else { '.' })),
        "...!.......!.."
    );
}

#[test]
fn a_load_is_told_when_it_leaves_its_bounds() {
    let settings = yaml::load("{averages: {5m: [1, 2]}, onchangeonly: true}").unwrap();
    let mut load = usage::Load::new(Map::from_value(settings).unwrap()).unwrap();
    assert_eq!(
        [3.0, 4.0, 2.0, 2.5, 0.5, 0.1].map(|five| load.is_news([9.0, five, 9.0])),
        [true, false, false, true, true, false]
    );
}
