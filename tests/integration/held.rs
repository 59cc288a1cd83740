use serde_json::json;

use crate::site::{Site, wait_until};

/// A job's parent is the thin that forked it, which lasts as long as the connection.
const PARENT: &str = "--persist=600 a cmd.run 'cut -d\" \" -f4 /proc/$PPID/stat'";

#[test]
fn a_held_connection_is_reused_until_it_is_closed_or_dies() {
    let site = Site::new(&["a"]);
    let first = site.json(PARENT, 0);
    assert_eq!(site.json(PARENT, 0), first);
    assert_eq!(site.json("--persist-list", 0)[0]["host"], "127.0.0.1");
    assert_eq!(site.json("--persist-close", 0), json!(["127.0.0.1"]));

    let second = site.json(PARENT, 0);
    assert_ne!(second, first);
    let thin = second["a"].as_str().unwrap();
    assert_ne!(
        thin,
        std::process::id().to_string(),
        "the connection was not held, so the job's parent is this test"
    );
    wait_until("the waiting fork is killed and the holder notices", || {
        std::process::Command::new("pkill")
            .args(["-KILL", "-P", thin])
            .status()
            .unwrap();
        site.json("--persist-list", 0) == json!([])
    });
    assert_ne!(site.json(PARENT, 0), second);

    site.json("--wipe a test.ping", 0);
    assert_eq!(site.json("--persist-list", 0), json!([]));
}

#[test]
fn a_holder_that_goes_during_a_command_is_replaced() {
    let site = Site::new(&["a", "b"]);
    let sockets = site.sockets.path().display();
    site.json(
        &format!(
            "--persist=60 --batch-size=1 '*' cmd.run 'mkdir $SITE/once && rm {sockets}/*/*; true'"
        ),
        0,
    );
    assert_eq!(site.json("--persist-close", 0), json!(["127.0.0.1"]));
}

#[test]
fn a_job_sees_nothing_of_the_one_before() {
    let site = Site::new(&["a"]);
    site.write("pillar/top.sls", "base: {'*': [tier]}");
    site.write(
        "salt/tier.sls",
        "$SITE/out: {file.managed: [{source: 'salt://tier.j2'}, {template: jinja}]}",
    );
    for (tier, template) in [("one", "{{ pillar.tier }}"), ("two", "{{ pillar.tier }}!")] {
        site.write("pillar/tier.sls", &format!("tier: {tier}"));
        site.write("salt/tier.j2", template);
        site.json("--persist=60 a state.apply tier", 0);
        assert_eq!(
            site.read("out").trim(),
            template.replace("{{ pillar.tier }}", tier)
        );
    }
    site.json(r#"--persist=60 a environ.setenv '{"LEFT": "over"}'"#, 0);
    assert_eq!(
        site.json("--persist=60 a environ.get LEFT", 0),
        json!({"a": ""})
    );
    site.run("--persist-close");
}

#[test]
fn a_job_that_is_killed_fails_and_the_next_gets_a_new_connection() {
    let site = Site::new(&["a"]);
    let first = site.json(PARENT, 0);
    let killed = site.json("--persist=60 a cmd.run 'kill -9 $PPID'", 20);
    assert!(
        killed["a"]
            .as_str()
            .unwrap()
            .contains("SIGKILL ended the job"),
        "{killed}"
    );
    assert_ne!(site.json(PARENT, 0), first);
    site.run("--persist-close");
}

#[test]
fn a_thin_that_was_removed_while_held_is_installed_again() {
    let site = Site::new(&["a"]);
    site.json(PARENT, 0);
    let folder = glob::glob(site.path("hosts/a/.brine-*").to_str().unwrap())
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    std::fs::remove_dir_all(&folder).unwrap();
    assert_eq!(site.json("--persist=60 a test.ping", 0), json!({"a": true}));
    assert!(folder.exists());
    site.run("--persist-close");
}

#[test]
fn a_connection_that_has_just_gone_silent_is_replaced() {
    let site = Site::new(&["a"]);
    let first = site.json(PARENT, 0);
    let signal = |name: &str| {
        let forks = ["-P", first["a"].as_str().unwrap()];
        let status = std::process::Command::new("pkill")
            .arg(name)
            .args(forks)
            .status();
        status.unwrap().success()
    };
    // The fork that waits for the next job, once the last job's has gone.
    site.json("a test.ping", 0);
    wait_until("a fork is stopped", || signal("-STOP"));
    let second = site.json(PARENT, 0);
    signal("-KILL");
    assert_ne!(second, first);
    site.run("--persist-close");
}

#[test]
fn a_connection_is_not_reused_once_its_host_key_or_its_login_key_is_gone() {
    for (file, message) in [
        ("known_hosts", "Host key verification failed"),
        ("id", "Permission denied"),
    ] {
        let site = Site::new(&["a"]);
        site.json(PARENT, 0);
        site.write(file, "");
        assert!(
            site.json(PARENT, 20)["a"]
                .as_str()
                .unwrap()
                .contains(message),
            "{file}"
        );
    }
}

#[test]
fn the_holder_lets_go_when_idle() {
    let site = Site::new(&["a"]);
    let thin = site.json(&PARENT.replace("=600", "=1"), 0)["a"]
        .as_str()
        .unwrap()
        .to_owned();
    wait_until("the thin ends", || {
        !std::path::Path::new("/proc").join(&thin).exists()
    });
}
