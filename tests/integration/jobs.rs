use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::site::Site;

const NOTE: &str = "echo $(basename $HOME) >>$SITE/ran";

#[test]
fn a_batch_starts_only_when_the_one_before_has_ended() {
    let site = Site::new(&["a", "b", "c", "d"]);
    // Each host waits until its whole batch has started, so hosts that ran one by one would never
    // end.
    let script = "echo start >>$SITE/ran; until [ $(($(grep -c start $SITE/ran) % 2)) = 0 ]; do \
        sleep 0.01; done; echo end >>$SITE/ran";
    site.json(&format!("--batch-size=50% * -r '{script}'"), 0);
    assert_eq!(site.read("ran"), "start\nstart\nend\nend\n".repeat(2));
}

#[test]
fn failhard_stops_at_a_failed_batch_and_retry_takes_up_the_rest() {
    let site = Site::new(&["a", "b", "c"]);
    site.write("hosts/b/broken", "");
    let returns = site.json(
        &format!("-b 1 --failhard * -r '{NOTE}; test ! -e broken'"),
        20,
    );
    assert_eq!(
        (site.read("ran").as_str(), &returns["c"]),
        (
            "a\nb\n",
            &json!("Not run: a host in an earlier batch failed")
        )
    );

    std::fs::remove_file(site.path("hosts/b/broken")).unwrap();
    site.json("--retry-failed", 0);
    assert_eq!(site.read("ran"), "a\nb\nb\nc\n");
    assert!(
        site.run("--retry-failed")
            .stderr
            .contains("nothing to run again")
    );
}

#[test]
fn without_failhard_later_batches_run_and_the_summary_names_the_failure() {
    let site = Site::new(&["a", "b"]);
    let ran = site.run(&format!(
        "-b 1 --summary * -r '{NOTE}; test $(basename $HOME) = b'"
    ));
    assert_eq!((ran.status, site.read("ran").as_str()), (20, "a\nb\n"));
    assert!(
        ran.stdout.contains("Hosts that succeeded: 1\n") && ran.stdout.contains("not run: 1 (a)\n"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_record_is_private_can_be_shown_again_and_holds_no_pillar() {
    let site = Site::new(&["a"]);
    site.write("pillar/top.sls", "base: {'*': [vault]}");
    site.write("pillar/vault.sls", "filed: walnut-harbour");
    site.write(
        "salt/use.sls",
        "use:\n  cmd.run:\n    - name: echo {{ pillar.filed }} {{ pillar.typed }} | base64; false",
    );
    site.json("--jid=1 a test.echo kept", 0);
    site.json("--jid=2 a pillar.items", 0);
    let run = site.json(
        "--jid=3 --passwd=hush-hush a state.apply use 'pillar={typed: ember-lantern}'",
        20,
    );
    assert!(
        run.to_string().contains("walnut-harbour ember-lantern"),
        "{run}"
    );

    assert_eq!(site.json("--show-job=1", 0), json!({"a": "kept"}));
    assert_eq!(site.json("--list-jobs", 0)["3"]["failed"], json!(["a"]));
    assert!(site.run("--retry-failed").stderr.contains("give it again"));
    for jid in 1..=3 {
        let name = format!("var/cache/salt/master/brine-jobs/{jid}.jsonl");
        assert_eq!(
            site.path(&name).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        for secret in ["walnut", "ember", "hush", "d2FsbnV0"] {
            assert!(!site.read(&name).contains(secret), "{}", site.read(&name));
        }
    }
}

#[test]
fn compound_targets_use_grains_and_pillar_and_ask_only_hosts_that_could_match() {
    let site = Site::new(&["web1", "web2", "db1"]);
    site.write("pillar/top.sls", "base: {web2: [live]}");
    site.write("pillar/live.sls", "tier: live");
    assert_eq!(
        site.json(
            "--preview-target -C 'web* and G@site_root:*/site and not I@tier:live'",
            0
        ),
        json!(["web1"])
    );
    assert_eq!(site.path("hosts/db1").read_dir().unwrap().count(), 0);
    assert_eq!(
        site.json("-I tier:live test.ping", 0),
        json!({"web2": true})
    );
    assert_eq!(
        site.json("-P 'site_root:.*/(db|mail)' test.ping", 0),
        json!({"db1": true})
    );
    assert_eq!(
        site.json("--preview-target -S 127.0.0.0/8", 0),
        json!(["web1", "web2", "db1"])
    );
}

#[test]
fn a_host_that_cannot_be_asked_for_its_grains_is_named_and_fails_the_run() {
    let mut site = Site::new(&["a"]);
    site.hosts
        .add_with("mute", std::sync::Arc::new(|_, _, _| Ok(1)))
        .unwrap();
    let returns = site.json("-G id:a test.ping", 20);
    assert_eq!(returns["a"], true);
    assert!(
        returns["mute"]
            .as_str()
            .unwrap()
            .starts_with("cannot tell whether this host matches"),
        "{returns}"
    );
}

#[test]
fn hosts_that_ask_each_other_through_the_mine_are_each_asked_once_even_one_at_a_time() {
    let site = Site::new(&["a", "b"]);
    site.write(
        "master.d/mine.conf",
        &format!("mine_functions: {{note: {{mine_function: cmd.run, cmd: '{NOTE}; echo up'}}}}"),
    );
    site.write(
        "salt/peers.sls",
        "{{ salt['mine.get']('*', 'note') | dictsort | map('join', '-') | join('+') }}: test.nop",
    );
    let returns = site.json("--max-procs=1 * state.apply peers", 0);
    assert_eq!(
        returns
            .to_string()
            .matches("\"__id__\":\"a-up+b-up\"")
            .count(),
        2,
        "{returns}"
    );
    assert_eq!(site.read("ran").lines().count(), 2);
}

#[test]
fn pillar_may_use_the_mine() {
    let site = Site::new(&["a", "b"]);
    site.write("pillar/top.sls", "base: {'*': [peers]}");
    site.write(
        "pillar/peers.sls",
        "peers: {{ salt['mine.get']('*', 'test.ping') | json }}",
    );
    assert_eq!(
        site.json("a pillar.get peers", 0),
        json!({"a": {"a": true, "b": true}})
    );
}
