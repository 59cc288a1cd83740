//! What is kept of a job, and running it again.

use serde_json::json;

use crate::site::Site;

const RECORDS: &str = "var/cache/salt/master/brine-jobs";

fn all_records(site: &Site) -> String {
    let files = site.path(RECORDS).read_dir().unwrap();
    files
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect()
}

#[test]
fn pillar_that_a_function_returns_is_printed_but_not_recorded() {
    let site = Site::new(&["a"]);
    site.write("pillar/top.sls", "base: {'*': [p]}");
    site.write("pillar/p.sls", "word: walnut-{{ grains.id }}");
    site.write("left", "word=walnut-a");
    assert_eq!(
        site.json("--jid=1 a file.read $SITE/left", 0),
        json!({"a": "word=walnut-a"})
    );
    assert_eq!(
        site.json("--show-job=1", 0),
        json!({"a": "word=<pillar 0>"})
    );
    site.json("a -r 'cat $SITE/left'", 0);
    assert!(!all_records(&site).contains("walnut"));
}

#[test]
fn a_record_starts_no_program_of_the_pillar() {
    let site = Site::new(&["a"]);
    site.write("pillar/top.sls", "base: {'*': [p]}");
    site.write(
        "pillar/p.sls",
        "word: {{ salt['cmd.shell']('echo walnut | tee $SITE/asked') }}",
    );
    site.json("--jid=1 a test.echo hello", 0);
    assert_eq!(
        (site.json("--show-job=1", 0), site.read("asked")),
        (json!({"a": "(not recorded)"}), String::new())
    );
}

#[test]
fn a_retry_must_be_given_the_secret_arguments_again() {
    let site = Site::new(&["a"]);
    site.json(
        "a cmd.run 'cat >$SITE/got; false' stdin=plum-4417 'env={WORD: pear-9021}'",
        20,
    );
    assert!(
        site.run("--retry-failed 'env={}'")
            .stderr
            .contains("stdin=…, which is not kept")
    );
    site.json("--retry-failed 'env={}' stdin=again", 20);
    let kept = all_records(&site);
    assert!(
        site.read("got") == "again" && !kept.contains("plum") && !kept.contains("pear"),
        "{kept}"
    );
}

#[test]
fn passwords_among_the_arguments_are_not_recorded() {
    let site = Site::new(&["a"]);
    site.json(
        "a test.arg password=plum-4417 connection_pass=pear-9021 user=walnut",
        0,
    );
    site.json("a -r 'echo --token plum-4417 >/dev/null'", 0);
    let kept = all_records(&site);
    assert!(
        kept.contains("walnut") && !kept.contains("plum") && !kept.contains("pear"),
        "{kept}"
    );
}

#[test]
fn a_retry_reads_the_roster_that_the_job_did_from_any_folder() {
    let site = Site::new(&["a", "b"]);
    let roster = site.read("roster");
    site.write("first/hosts", &roster);
    site.write("second/hosts", "a: {host: 127.0.0.1, port: 1}");
    let run_in = |folder, line| {
        site.command(line)
            .current_dir(site.path(folder))
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(
        run_in(
            "first",
            "--roster-file=hosts a -r 'echo ran >>$SITE/ran; false'"
        ),
        Some(20)
    );
    assert_eq!(
        run_in("second", "--retry-failed --out-file=shown"),
        Some(20)
    );
    assert_eq!(
        (
            site.read("ran").as_str(),
            site.read("second/shown").is_empty()
        ),
        ("ran\nran\n", false)
    );
}

#[test]
fn an_older_job_is_never_retried_in_place_of_one_without_a_record() {
    let site = Site::new(&["a"]);
    site.write("salt/plan.sls", "nothing: test.nop");
    site.write("quiet/Saltfile", "brine: {job_cache: False}");
    let failing = "a -r 'echo ran >>$SITE/ran; false'";
    for (jid, unrecorded) in [
        (1, "--orchestrate plan"),
        (2, "--saltfile quiet/Saltfile a -r true"),
        (3, "--jid=3 a -r true"),
    ] {
        site.json(&format!("--jid={jid} {failing}"), 20);
        site.json(unrecorded, 0);
        let retry = site.run("--retry-failed");
        assert!(
            retry.status == 2 && retry.stderr.contains("not on record"),
            "{unrecorded}: {}",
            retry.stderr
        );
    }
    for mistaken in ["nobody test.ping", "a test.ping tset=1"] {
        site.json(failing, 20);
        assert_eq!(site.run(mistaken).status, 2);
        assert!(
            site.run("--retry-failed").stderr.contains("not on record"),
            "{mistaken}"
        );
    }
    site.json(failing, 20);
    site.write(&format!("{RECORDS}/cut-short.jsonl"), "");
    assert_eq!(
        (
            site.run("--retry-failed").status,
            site.read("ran").lines().count()
        ),
        (2, 6)
    );
}

#[test]
fn a_record_of_format_1_as_it_was_first_released_opens_whole_and_can_be_retried() {
    let site = Site::new(&["a", "b"]);
    site.write(
        &format!("{RECORDS}/7.jsonl"),
        include_str!("records/format-1.jsonl"),
    );
    site.write(
        "salt/note.sls",
        "note:\n  cmd.run: [{name: 'echo $(basename $HOME) {{ pillar.word }} >>$SITE/ran'}]",
    );
    let shown = site.json("--show-job=7", 0);
    let results = ["a", "b"]
        .map(|id| shown[id].as_object().unwrap().values().next().unwrap()["result"].clone());
    assert_eq!(results, [true, false]);
    assert_eq!(
        site.json("--list-jobs", 0)["7"]["words"],
        json!(["*", "state.apply", "note"])
    );
    assert!(
        site.run("--retry-failed")
            .stderr
            .contains("pillar=…, which is not kept")
    );
    site.json("--retry-failed 'pillar={word: again}'", 0);
    assert_eq!(site.read("ran"), "b again\n");
}
