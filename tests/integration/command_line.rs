use std::process::Stdio;

use serde_json::json;

use crate::site::{Ran, Site, wait_until};

#[test]
fn a_mistake_in_the_command_or_config_is_named_and_nothing_runs() {
    let site = Site::new(&["a"]);
    site.write("broken/master", "file_roots:\n\tbase: []\n");
    for (line, message) in [
        ("--max-procs=many", "`ssh_max_procs` must be a whole number"),
        ("--out=xml", "--out takes highstate"),
        ("--batch-size=0", "a batch size is a count"),
        ("--roster=cloud", "there is no roster `cloud`"),
        ("--roster-file=nowhere", "nowhere"),
        ("-c $SITE/broken", "broken/master:2:"),
        ("-c $SITE/nowhere", "nowhere does not exist"),
        ("--jid=../x", "--jid takes letters"),
        ("--askpass", "--askpass needs a terminal"),
        ("--out-file=$SITE/no/such/folder", "cannot write"),
    ] {
        let ran = site.run(&format!("{line} a -r 'touch $SITE/ran'"));
        assert!(
            ran.status == 2 && ran.stderr.contains(message),
            "{line}: {}",
            ran.stderr
        );
    }
    assert!(!site.path("ran").exists());
}

#[test]
fn a_dry_run_that_cannot_be_had_runs_nothing() {
    let site = Site::new(&["a"]);
    for line in [
        "a -r 'touch $SITE/ran' test=True",
        "a cmd.run 'touch $SITE/ran' template=jinja dry_run=True",
        "a state.single cmd.run 'touch $SITE/ran' 'test= '",
        "a state.single cmd.run 'touch $SITE/ran' 'test=[]'",
    ] {
        assert_eq!(
            (site.run(line).status, site.path("ran").exists()),
            (2, false),
            "{line}"
        );
    }
}

#[test]
fn a_roster_and_master_saved_on_windows_work() {
    let site = Site::new(&["a"]);
    for name in ["roster", "master"] {
        site.write(
            name,
            &format!("\u{feff}{}", site.read(name).replace('\n', "\r\n\r\n")),
        );
    }
    assert_eq!(site.json("a test.ping", 0), json!({"a": true}));
}

#[test]
fn the_example_roster_is_valid() {
    let listed = Site::new(&[]).json(
        concat!(
            "-H --roster-file=",
            env!("CARGO_MANIFEST_DIR"),
            "/roster.example"
        ),
        0,
    );
    assert_eq!(
        listed.as_object().unwrap().values().next().unwrap()["cache3"],
        "cache3.example.com"
    );
}

#[test]
fn a_closed_pipe_does_not_stop_the_job_but_a_full_disk_fails_it() {
    let site = Site::new(&["a", "b"]);
    let mut child = site.command("--max-procs=1 * -r 'echo x >>$SITE/ran'");
    let mut child = child
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(
        (ran.status, ran.stderr.as_str(), site.read("ran").as_str()),
        (0, "", "x\nx\n")
    );

    let ran = site.run("--out-file=/dev/full a -r true");
    assert!(
        ran.status == 2 && ran.stderr.contains("cannot write the output"),
        "{}",
        ran.stderr
    );
}

#[test]
fn debug_logging_goes_to_standard_error_and_holds_no_secret() {
    let site = Site::new(&["a"]);
    let ran = site.run(
        "-l debug --log-file=log --log-file-level=debug --passwd=hush-hush --out=json a test.ping",
    );
    assert_eq!(ran.json(), json!({"a": true}));
    for log in [ran.stderr, site.read("log")] {
        assert!(
            log.contains("logged in as root") && !log.contains("hush-hush"),
            "{log}"
        );
    }
}

#[test]
fn completions_and_the_manual_cover_the_flags() {
    let site = Site::new(&[]);
    for line in [
        "--completions bash",
        "--completions zsh",
        "--completions fish",
        "--man",
    ] {
        assert!(
            site.run(line)
                .stdout
                .replace('\\', "")
                .contains("retry-failed"),
            "{line}"
        );
    }
}

#[test]
fn the_scan_roster_finds_the_port_that_is_open() {
    let site = Site::new(&["a"]);
    let port = site
        .read("roster")
        .lines()
        .find_map(|line| line.strip_prefix("  port: "))
        .unwrap()
        .to_owned();
    let found = site.json(
        &format!("--roster=scan --scan-ports={port} --priv=id 127.0.0.1/32 -r 'echo here'"),
        0,
    );
    assert_eq!(found["127.0.0.1"]["stdout"], "here\n");
}

#[test]
fn a_damaged_thin_is_replaced() {
    let site = Site::new(&["a"]);
    site.json("a test.ping", 0);
    let thin = glob::glob(site.path("hosts/a/.brine-*/thin-*").to_str().unwrap())
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let sound = std::fs::read(&thin).unwrap();
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&[][..], &sound[..sound.len() / 2], &flipped] {
        // The last run's thin may not have ended yet, and a running program cannot be written to.
        wait_until("the thin ends", || std::fs::write(&thin, damaged).is_ok());
        assert_eq!(site.json("a test.ping", 0), json!({"a": true}));
        assert!(std::fs::read(&thin).unwrap() == sound);
    }
}

#[test]
fn an_unknown_or_unusable_argument_stops_the_job_before_any_login() {
    let site = Site::new(&["a"]);
    site.write("salt/s.sls", "nothing: test.nop");
    for (line, reason) in [
        ("a state.apply s Test=True", "Did you mean 'test'?"),
        ("a state.apply s test=", "has no value"),
        ("a state.apply s test=maybe", "must be True or False"),
        ("a state.highstate True test=False", "twice"),
        ("--orchestrate s tset=True", "Did you mean 'test'?"),
        (
            "a state.single file.managed name=$SITE/made tset=True template=jinja",
            "Did you mean 'test'?",
        ),
        (
            "a state.single file.managed name=$SITE/made contnets=x",
            "Did you mean 'contents'?",
        ),
        ("a pkg.install tree test=True", "has no dry run"),
        (
            "a cmd.script salt://x template=jinja test=True",
            "has no dry run",
        ),
        ("a cmd.run true runs=ops", "Did you mean 'runas'?"),
        ("a cmd.run true timeout=soon", "must be a number"),
    ] {
        let ran = site.run(line);
        assert!(
            ran.status == 2 && ran.stderr.contains(reason),
            "{line}: {}",
            ran.stderr
        );
    }
    assert_eq!(site.path("hosts/a").read_dir().unwrap().count(), 0);
}
