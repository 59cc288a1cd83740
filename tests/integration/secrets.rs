use crate::site::Site;

fn site() -> Site {
    let site = Site::new(&["a"]);
    site.write("pillar/top.sls", "base: {'*': [p]}");
    site.write("pillar/p.sls", "db: {password: plum-4417, name: orchard}");
    site.write(
        "salt/s.sls",
        "{% do salt['log.warning']('using ' ~ pillar.db.password) %}\nshow:\n  cmd.run: \
         [{name: 'echo {{ pillar.db.password }} $TOKEN {{ pillar.db.name }}'}, {env: {TOKEN: \
         pear-9021}}]",
    );
    site
}

#[test]
fn secrets_are_masked_in_every_format_and_in_the_log() {
    let site = site();
    for format in [
        "highstate",
        "json",
        "yaml",
        "txt",
        "raw",
        "grouped",
        "events",
    ] {
        let ran = site.run(&format!("--out={format} --log-file=log a state.apply s"));
        let all = ran.stdout + &ran.stderr + &site.read("log");
        assert!(
            all.contains("********** ********** orchard") && all.contains("using **********"),
            "{all}"
        );
        assert!(!all.contains("plum") && !all.contains("pear"), "{all}");
    }
}

#[test]
fn show_secrets_lifts_the_mask_on_the_screen_alone() {
    let site = site();
    let ran = site.run("--show-secrets --jid=1 --log-file=log a state.apply s");
    assert!(
        ran.stdout.contains("plum-4417 pear-9021") && ran.stderr.contains("using plum-4417"),
        "{}",
        ran.stdout
    );
    let kept = site.read("log") + &site.read("var/cache/salt/master/brine-jobs/1.jsonl");
    assert!(
        kept.contains("using") && kept.contains("retcode") && !kept.contains("plum"),
        "{kept}"
    );
}

#[test]
fn the_diff_that_a_function_returns_is_masked_without_a_record_too() {
    let site = site();
    site.write("Saltfile", "brine: {job_cache: False}");
    site.write("conf", "word plum-4417\nport 1\n");
    let diff = site.json("a file.replace $SITE/conf 'port 1' 'port 2'", 0)["a"].to_string();
    assert!(
        diff.contains("word **********") && diff.contains("+port 2"),
        "{diff}"
    );
}
