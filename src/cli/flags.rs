//! The command line. A flag's ID is the name of its option in the master config and the Saltfile.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};

use crate::data::{Map, Value};

/// The flags that choose a kind of target; each ID is Salt's `tgt_type`.
pub const TARGET_KINDS: [&str; 10] = [
    "pcre",
    "list",
    "grain",
    "grain_pcre",
    "nodegroup",
    "compound",
    "pillar",
    "pillar_pcre",
    "ipcidr",
    "range",
];

/// Option, spellings, the name of the value if it takes one, and help.
type Flag = (&'static str, &'static str, &'static str, &'static str);

const OUTPUT: &str = "Output";
const LOCAL: &str = "This machine";
/// The flags of other sections than those two that mean something without SSH.
const ALSO_LOCAL: [&str; 5] = ["config_dir", "saltfile", "no_parse", "exit_changes", "jid"];

/// Each command that stays, with the sections and the further flags that mean something to it.
const STAYING: [(&str, &[&str], &str); 3] = [
    (
        "watch",
        &["Targets", "Logging in", "Connections"],
        "web web_port extra_filerefs ssh_max_procs ssh_run_pre_flight thin_extra_mods \
         thin_exclude_saltexts",
    ),
    ("events", &[], ""),
    ("web", &[], "web_port roster roster_file"),
];
const ALWAYS: &str = "config_dir saltfile log_level ssh_log_file log_level_logfile";

/// Each flag, and those that it cannot go with.
const EXCLUSIONS: [(&str, &str); 3] = [
    (
        "watch",
        "list_hosts preview_target persist_list persist_close ssh_update_roster",
    ),
    (
        "quiet",
        "why list_hosts preview_target list_jobs persist_list",
    ),
    (
        "why",
        "check orchestrate raw_shell handoff_master list_hosts preview_target retry_failed \
         show_job list_jobs ssh_key_deploy batch exit_changes",
    ),
];

#[rustfmt::skip]
const SECTIONS: [(&str, &[Flag]); 10] = [
    ("Options", &[
        ("config_dir", "-c --config-dir", "DIR",
            "The folder with `master` and `roster` [default: $SALT_CONFIG_DIR, else /etc/salt]"),
        ("saltfile", "--saltfile", "FILE",
            "Read options from this file [default: ./Saltfile, else ~/.salt/Saltfile]"),
        ("raw_shell", "-r --raw --raw-shell", "",
            "Hand the arguments to the login shell instead of calling a function"),
        ("orchestrate", "--orchestrate", "",
            "Run the orchestration SLS that is named in place of TARGET, with any keywords after \
             it"),
        ("handoff_master", "--handoff", "MASTER",
            "Then make each host whose job succeeded a minion of this Salt master"),
        ("no_parse", "--no-parse", "NAMES", "Keyword arguments to pass as text, not as YAML"),
        ("extra_filerefs", "--extra-filerefs", "URLS",
            "Further salt:// files that hosts may fetch"),
        ("ssh_max_procs", "--max-procs", "COUNT",
            "How many hosts to work on at once [default: 50 a core, up to 200]"),
        ("batch", "-b --batch-size --batch", "SIZE",
            "Work through the hosts in batches of a count or a percentage"),
        ("batch_wait", "--batch-wait", "SECONDS", "Pause between batches"),
        ("batch_failhard", "--failhard", "", "Start no further batch once a host has failed"),
        ("ssh_wait", "--wait", "SECONDS", "Keep trying hosts that do not answer yet"),
        ("ssh_persist", "--persist", "SECONDS",
            "Keep connections open for the next command, until idle for this long"),
        ("check", "--check", "",
            "Look for mistakes in the tree without connecting: --check [TARGET [SLS,SLS]]"),
        ("plan", "--plan", "FILE", "Make a dry run of the states, and save it for --apply-plan"),
        ("apply_plan", "--apply-plan", "FILE",
            "Apply a saved plan to each of its hosts that is still as it was reviewed"),
        ("show_plan", "--show-plan", "FILE", "Print a saved plan"),
        ("why", "--why", "",
            "Say where a value or a state comes from: --why TARGET pillar:KEY, or state:ID [SLS]"),
        ("grains_from", "--grains-from", "PROFILE|FILE",
            "The grains that --check pretends [default: debian-12]"),
        ("exit_changes", "--exit-changes", "",
            "Exit with 2 when a state changed something, or would have; a mistake then gives 64"),
        ("ssh_run_pre_flight", "--pre-flight", "",
            "Run the roster's ssh_pre_flight script even on hosts seen before"),
        ("ssh_wipe", "-w --wipe", "", "Leave nothing of brine on the hosts"),
        ("thin_extra_mods", "--thin-extra-modules", "NAMES",
            "Pack these Python libraries with a Salt that hosts borrow"),
        ("thin_exclude_saltexts", "--thin-exclude-saltexts", "",
            "Pack a Salt that hosts borrow without its extensions"),
        ("rand_thin_dir", "-W --rand-thin-dir", "",
            "Use a new folder on each host, and remove it afterwards"),
        ("jid", "--jid", "JID", "The job's ID, instead of the time"),
    ]),
    ("Targets", &[
        ("pcre", "-E --pcre", "", "TARGET is a regular expression"),
        ("list", "-L --list", "", "TARGET is a list of IDs"),
        ("grain", "-G --grain", "", "TARGET is GRAIN:GLOB"),
        ("grain_pcre", "-P --grain-pcre", "", "TARGET is GRAIN:REGEX"),
        ("pillar", "-I --pillar", "", "TARGET is PILLAR_KEY:GLOB"),
        ("pillar_pcre", "-J --pillar-pcre", "", "TARGET is PILLAR_KEY:REGEX"),
        ("ipcidr", "-S --ipcidr", "", "TARGET is an address or a subnet"),
        ("compound", "-C --compound", "",
            "TARGET is a compound expression, such as 'web* and not G@os:Arch'"),
        ("nodegroup", "-N --nodegroup", "",
            "TARGET is a group from the master config or an Ansible inventory"),
        ("range", "-R --range", "", "Refused: brine cannot ask a range server"),
        ("delimiter", "--delimiter", "TEXT",
            "What separates the keys of nested grains and pillar [default: :]"),
        ("preview_target", "--preview-target", "", "List the hosts that match, and run nothing"),
        ("list_hosts", "-H --hosts", "", "List the roster"),
        ("roster", "--roster", "FORMAT", "flat, dir, sshconfig, ansible or scan [default: flat]"),
        ("roster_file", "--roster-file", "FILE", "The roster, if it is not in the config folder"),
        ("ssh_update_roster", "--update-roster", "",
            "Add a host that is named outright to the flat roster"),
        ("ssh_scan_ports", "--scan-ports", "PORTS",
            "The ports that the scan roster tries [default: 22]"),
        ("ssh_scan_timeout", "--scan-timeout", "SECONDS",
            "How long the scan roster waits for each [default: 0.5]"),
    ]),
    (OUTPUT, &[
        ("output", "--out --output", "FORMAT",
            "highstate, nested, json, yaml, txt, raw, quiet, grouped, summary, profile, junit, \
             html or events; with --check, sarif"),
        ("quiet", "--quiet", "", "Print only the hosts that failed or changed, or would have"),
        ("output_indent", "--out-indent --output-indent", "COUNT",
            "Indentation of json and yaml; -1 gives one line"),
        ("output_file", "--out-file --output-file", "FILE", "Write the output to this file"),
        ("output_file_append", "--out-file-append --output-file-append", "",
            "Add to that file instead of replacing it"),
        ("static", "-s --static", "", "Print all returns together at the end"),
        ("state_output", "--state-output --state_output", "MODE",
            "full, terse, mixed, changes or filter"),
        ("state_verbose", "--state-verbose --state_verbose", "BOOL",
            "False hides states that had nothing to do"),
        ("show_secrets", "--show-secrets", "",
            "Print passwords and decrypted values, which are otherwise masked"),
        ("cli_summary", "--summary", "", "Count the hosts that succeeded and failed"),
        ("no_color", "--no-color --no-colour", "", "Never use colour"),
        ("force_color", "--force-color --force-colour", "", "Use colour even in a pipe"),
        ("verbose", "-v --verbose", "", "Print the job's ID"),
        ("log_level", "-l --log-level", "LEVEL",
            "quiet, error, warning, info, debug or trace [default: warning]"),
        ("ssh_log_file", "--log-file", "FILE", "Also log to this file"),
        ("log_level_logfile", "--log-file-level", "LEVEL",
            "The level for that file [default: warning]"),
    ]),
    ("Logging in", &[
        ("ssh_user", "--user", "USER",
            "The account, where the roster names none [default: ssh_config's, else root]"),
        ("ssh_priv", "--priv", "FILE", "The private key"),
        ("ssh_priv_passwd", "--priv-passwd", "TEXT", "Its passphrase"),
        ("ssh_passwd", "--passwd", "TEXT", "The password for the login and for sudo"),
        ("ssh_askpass", "--askpass", "", "Ask for that password on the terminal"),
        ("ssh_key_deploy", "--key-deploy", "",
            "Add the public key to each account's authorized_keys"),
        ("ssh_identities_only", "--identities-only", "",
            "Offer no keys from the agent but those that are named"),
        ("ssh_sudo", "--sudo", "", "Run through sudo"),
        ("ignore_host_keys", "-i --ignore-host-keys", "",
            "Accept and remember host keys that are not yet known"),
        ("no_host_keys", "--no-host-keys", "", "Neither check nor remember host keys"),
    ]),
    ("Connections", &[
        ("ssh_options", "--ssh-option", "OPTION", "An option as for `ssh -o`; may be repeated"),
        ("ssh_transport", "--ssh-transport", "NAME",
            "builtin, or openssh for the system's ssh [default: builtin]"),
        ("ssh_remote_port_forwards", "--remote-port-forwards", "SPECS",
            "Forwards as for `ssh -R`, separated by commas"),
        ("ssh_keepalive_interval", "--keepalive-interval", "SECONDS",
            "Probe a silent host this often [default: 60]"),
        ("ssh_keepalive_count_max", "--keepalive-count-max", "COUNT",
            "Give up after this many probes [default: 3]"),
        ("disable_keepalive", "--disable-keepalive", "", "Send no probes"),
        ("persist_list", "--persist-list", "", "List the connections that --persist holds"),
        ("persist_close", "--persist-close", "", "Close them"),
    ]),
    (LOCAL, &[
        ("local", "--local", "", "Run FUNCTION here, with no TARGET, as `salt-call --local` does"),
        ("file_root", "--file-root", "FOLDER", "A root of salt://; may be repeated"),
        ("pillar_root", "--pillar-root", "FOLDER", "A root of pillar files; may be repeated"),
        ("id", "--id", "ID", "This machine's ID [default: the minion config's, else its name]"),
        ("retcode_passthrough", "--retcode-passthrough", "",
            "Exit with the function's own status, instead of 1 for any failure"),
    ]),
    ("Events", &[
        ("watch", "--watch", "",
            "Stay connected to TARGET, and run its beacons, its schedules and the reactor"),
        ("events", "--events", "", "Print a watch's events as JSON lines: --events [GLOB]"),
        ("web", "--web", "", "Serve a page of hosts, jobs and events on the loopback"),
        ("web_port", "--web-port", "PORT", "Its port [default: any that is free]"),
    ]),
    ("Earlier jobs", &[
        ("list_jobs", "--list-jobs", "", "List the jobs on record"),
        ("show_job", "--show-job", "JID", "Print a job's returns again; `last` is the newest"),
        ("retry_failed", "--retry-failed", "",
            "Run the last job again on the hosts where it failed"),
    ]),
    ("Accepted for salt-ssh's sake, and needless without Python or a cache", &[
        ("refresh_cache", "--refresh --refresh-cache", "", ""),
        ("regen_thin", "-t --regen-thin --thin", "", ""),
        ("relenv", "--relenv", "", ""),
        ("min_extra_mods", "--min-extra-modules", "NAMES", ""),
        ("python2_bin", "--python2-bin", "FILE", ""),
        ("python3_bin", "--python3-bin", "FILE", ""),
        ("hard_crash", "--hard-crash", "", ""),
    ]),
    ("About brine", &[
        ("version", "-V --version --versions-report", "",
            "Print the version and the systems for which a thin is built in"),
        ("completions", "--completions", "SHELL",
            "Print completions for bash, zsh, fish, elvish or powershell"),
        ("man", "--man", "", "Print the manual page"),
    ]),
];

const EXAMPLES: &str = "Examples:
  brine '*' test.ping
  brine 'web*' state.apply test=True
  brine --plan web.plan 'web*' state.apply && brine --apply-plan web.plan
  brine --why web1 pillar:app:port
  brine -G os:Debian --batch-size 25% --failhard state.apply nginx
  brine --watch '*' --web
  brine ops@db.example.com -r uptime
  brine --local --file-root salt state.apply nginx

Exit status: 0 success, 20 a host failed, 2 a mistake in the command, its config or its target, \
130 interrupted.";

pub fn command() -> Command {
    let flags = SECTIONS.iter().flat_map(|(heading, flags)| {
        flags
            .iter()
            .map(|flag| argument(flag).help_heading(*heading))
    });
    let words = Arg::new("words")
        .value_name("TARGET FUNCTION ARGUMENTS")
        .num_args(1..)
        .action(ArgAction::Append);
    Command::new("brine")
        .about("Run Salt functions and states on hosts over SSH")
        .override_usage(
            "brine [OPTIONS] TARGET FUNCTION [ARGUMENTS]...\n       \
             brine --local [OPTIONS] FUNCTION [ARGUMENTS]...",
        )
        .after_help(EXAMPLES)
        .infer_long_args(true)
        .args_override_self(true)
        .arg(
            words
                .allow_negative_numbers(true)
                .help("A glob of roster IDs, a function, and its arguments as YAML or KEY=VALUE"),
        )
        .args(flags)
        .group(ArgGroup::new("target_kind").args(TARGET_KINDS))
}

fn argument((option, spellings, value, help): &Flag) -> Arg {
    let mut argument = Arg::new(*option).help(*help);
    for spelling in spellings.split(' ') {
        argument = match spelling.strip_prefix("--") {
            Some(long) if argument.get_long().is_none() => argument.long(long),
            Some(alias) => argument.alias(alias),
            None => argument.short(spelling.chars().nth(1).expect("a letter follows the dash")),
        };
    }
    match *value {
        "" => argument.action(ArgAction::SetTrue),
        "FILE" => argument
            .value_name(*value)
            .value_hint(clap::ValueHint::FilePath),
        "DIR" => argument
            .value_name(*value)
            .value_hint(clap::ValueHint::DirPath),
        "FOLDER" => argument
            .value_name(*value)
            .value_hint(clap::ValueHint::DirPath)
            .action(ArgAction::Append),
        "OPTION" => argument.value_name(*value).action(ArgAction::Append),
        _ => argument.value_name(*value).allow_hyphen_values(true),
    }
}

/// The long flag of an option.
pub fn spelling(option: &str) -> String {
    let mut flags = SECTIONS.iter().flat_map(|(_, flags)| *flags);
    let spellings = flags
        .find(|flag| flag.0 == option)
        .map_or(option, |flag| flag.1);
    let long = spellings.split(' ').find(|word| word.starts_with("--"));
    long.unwrap_or(spellings).into()
}

/// Whether an option changes only how a command reports.
pub fn is_about_output(option: &str) -> bool {
    let of_output = SECTIONS.iter().filter(|(section, _)| *section == OUTPUT);
    option == "exit_changes"
        || of_output
            .flat_map(|(_, flags)| *flags)
            .any(|it| it.0 == option)
}

/// Fails for a flag that `--local`, its absence or another flag would leave without effect.
pub fn check_mode(given: &Map) -> anyhow::Result<()> {
    for (flag, others) in EXCLUSIONS.iter().filter(|it| given.is_set(it.0)) {
        if let Some(other) = others.split(' ').find(|other| given.is_set(other)) {
            anyhow::bail!("{} cannot go with {}", spelling(flag), spelling(other));
        }
    }
    anyhow::ensure!(
        given.is_set("web") || !given.contains_key("web_port"),
        "--web-port needs --web"
    );
    let staying = STAYING.iter().find(|(command, ..)| given.is_set(command));
    for (section, flags) in SECTIONS {
        for (option, ..) in flags.iter().filter(|flag| given.contains_key(flag.0)) {
            let flag = spelling(option);
            if let Some((command, sections, others)) = staying {
                let mut known = others.split(' ').chain(ALWAYS.split(' ')).chain([*command]);
                anyhow::ensure!(
                    sections.contains(&section) || known.any(|known| known == *option),
                    "{flag} has no meaning with {}",
                    spelling(command)
                );
            }
            if !given.is_set("local") {
                anyhow::ensure!(section != LOCAL, "{flag} needs --local");
                continue;
            }
            let is_local = [LOCAL, OUTPUT].contains(&section) || ALSO_LOCAL.contains(option);
            anyhow::ensure!(
                is_local && *option != "cli_summary",
                "{flag} has no meaning with --local"
            );
        }
    }
    Ok(())
}

/// The options that were given, and the other words.
pub fn given(matches: &ArgMatches) -> (Map, Vec<String>) {
    let texts = |id: &str| {
        matches
            .get_many::<String>(id)
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
    };
    let flags = SECTIONS.iter().flat_map(|(_, flags)| *flags);
    let options =
        flags.filter(|flag| matches.value_source(flag.0) == Some(ValueSource::CommandLine));
    let options = options.map(|(option, _, value, _)| match *value {
        "" => (*option, Value::Bool(true)),
        "OPTION" | "FOLDER" => (*option, texts(option).into()),
        _ => (*option, texts(option).pop().into()),
    });
    (options.collect(), texts("words"))
}

/// What can be read of a command line that has a mistake.
pub fn salvaged(line: &[OsString]) -> Map {
    let matches = command().ignore_errors(true).try_get_matches_from(line);
    let mut flags = matches.map(|it| given(&it).0).unwrap_or_default();
    // clap stops at the mistake.
    let words = line.iter().filter_map(|word| word.to_str());
    for word in words.take_while(|word| *word != "--") {
        let flag = word.split('=').next().unwrap_or(word);
        if flag.starts_with("--exi") {
            flags.insert("exit_changes", true);
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    #[test]
    fn each_flag_that_does_nothing_has_its_reason_among_the_settings() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md"))
                .unwrap();
        for (option, ..) in SECTIONS
            .iter()
            .flat_map(|(_, flags)| *flags)
            .filter(|flag| flag.3.is_empty())
        {
            let row = page
                .lines()
                .find(|row| row.contains(&format!("`{option}`")));
            assert!(
                row.is_some_and(|row| row.contains("No meaning.")),
                "{option}"
            );
        }
    }

    #[test]
    fn flags_may_stand_anywhere_and_be_shortened() {
        let line = "brine -iw web* --out-indent -1 test.arg --max-p=3 -5 a=b --ssh-option A=1 \
             --ssh-option B=2 -- -x";
        let (options, words) = given(&command().get_matches_from(line.split(' ')));
        assert_eq!(words, ["web*", "test.arg", "-5", "a=b", "-x"]);
        let wanted = map! {
            "ssh_max_procs" => "3",
            "ssh_wipe" => true,
            "output_indent" => "-1",
            "ignore_host_keys" => true,
            "ssh_options" => vec!["A=1", "B=2"],
        };
        assert_eq!(options, wanted);
    }
}
