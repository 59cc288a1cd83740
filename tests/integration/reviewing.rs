//! What an operator is told of a run: places, reasons, and whether there was anything to tell.

use crate::site::Site;

fn site() -> Site {
    let site = Site::new(&["a", "b"]);
    site.write("pillar/top.sls", "base: {'*': [old, new]}");
    site.write("pillar/old.sls", "db: {password: hazelnut}");
    site.write("pillar/new.sls", "db: {password: chestnut}");
    site.write("salt/top.sls", "base: {'*': [site]}");
    site.write(
        "salt/site.sls",
        "calm: test.nop
drift:
  test.succeed_with_changes:
    - onlyif: test {{ grains.id }} = b -a {{ pillar.db.password }}
    - unless: exit 3",
    );
    site.write("salt/broken.sls", "\nbad: test.fail_without_changes");
    site
}

#[test]
fn quiet_prints_only_what_is_not_well() {
    let site = site();
    for format in ["highstate", "json", "events", "summary", "junit", "html"] {
        let ran = site.run(&format!("--quiet --summary --out={format} a state.apply"));
        assert_eq!((ran.status, ran.stdout + &ran.stderr), (0, String::new()));
    }
    let ran = site.run("--quiet --exit-changes * state.apply test=True");
    assert_eq!(ran.status, 2);
    assert!(ran.stdout.starts_with("b:") && ran.stdout.contains("ID: drift"));
    assert!(!ran.stdout.contains("calm") && !ran.stdout.contains("Summary for a"));
    assert!(
        site.run("--quiet a cmd.run 'echo oh; exit 1'")
            .stdout
            .contains("oh")
    );
    assert_eq!(site.run("--quiet --check").stdout, "");
}

#[test]
fn no_mistake_passes_for_a_change() {
    let site = site();
    let mistakes = [
        "--no-such-flag a test.ping",
        "a",
        "nobody test.ping",
        "a state.apply Test=True",
        "--out=sarif a test.ping",
        "--apply-plan absent",
        "--local",
    ];
    for line in mistakes {
        assert_eq!(site.run(line).status, 2, "{line}");
        assert_eq!(site.run(&format!("{line} --exit-ch")).status, 64, "{line}");
    }
    site.write("Saltfile", "salt-ssh: {exit_changes: true}");
    assert_eq!(site.run(mistakes[0]).status, 64);
    site.write("master", "[");
    assert_eq!(site.run("a test.ping").status, 64);

    site.write("minion", "root_dir: $SITE");
    let failing = "--local --retcode-passthrough --exit-changes state.single \
                   test.fail_without_changes x concurrent=True";
    assert_eq!(site.run(failing).status, 1);
}

#[test]
fn a_failed_state_shows_its_place() {
    let site = site();
    let logged = site.run("a state.apply broken").stderr;
    assert_eq!(
        logged,
        "[ERROR   ] a: broken.sls:2: test.fail_without_changes bad failed\n"
    );
    let ran = site.run("--out=summary * state.apply broken");
    assert_eq!(ran.stdout.matches("at broken.sls:2").count(), 1);
    assert_eq!(ran.stderr, "");
}

#[test]
fn the_debug_log_has_each_guard_and_its_answer() {
    let logged = site().run("-l debug b state.apply").stderr;
    for line in [
        "b: site.sls:3: drift: onlyif `test b = b -a **********`: exit status 0",
        "b: site.sls:3: drift: unless `exit 3`: exit status 3",
    ] {
        assert!(logged.contains(line), "{logged}");
    }
}

#[test]
fn why_masks_both_passwords_and_leaves_the_last_job_to_be_retried() {
    let site = site();
    site.json("a state.apply broken", 20);
    let wanted = "\
a:
  pillar:db:password:
    value: '**********'
    set by: new.sls:1 ('*' in top.sls:1)
    overrides:
      old.sls:1 ('*' in top.sls:1): '**********'
";
    assert_eq!(site.run("--why a pillar:db").stdout, wanted);
    assert!(
        site.run("--why a pillar:db --show-secrets")
            .stdout
            .contains("hazelnut")
    );
    let state = site.run("--why a state:drift").stdout;
    assert!(state.contains("test a = b -a **********"), "{state}");
    assert_eq!(site.run("--why a state:absent").status, 20);
    assert_eq!(site.run("--why a grain:os").status, 2);
    assert!(
        site.json("--retry-failed", 20)["a"]
            .to_string()
            .contains("bad")
    );
}
