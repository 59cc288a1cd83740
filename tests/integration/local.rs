//! `--local`: this machine, with no SSH and no roster.

use serde_json::json;

use crate::site::Site;

fn site(minion: &str) -> Site {
    let site = Site::new(&[]);
    site.write(
        "minion",
        &format!("root_dir: $SITE\nborrow_salt: False\n{minion}"),
    );
    site
}

#[test]
fn a_tree_and_its_pillar_are_applied_under_the_id_that_is_given() {
    let site = site("grains: {role: web}");
    site.write("values/top.sls", "base: {web1: [p]}");
    site.write("values/p.sls", "word: walnut");
    site.write(
        "more/page.j2",
        "{{ grains.id }} {{ grains.role }} {{ pillar.word }}",
    );
    site.write(
        "states/page.sls",
        "$SITE/page: {file.managed: [source: 'salt://page.j2', template: jinja]}",
    );
    let flags = "--local --file-root states --file-root more --pillar-root values --id web1";
    site.json(
        &format!("{flags} state.apply page concurrent=True test=True"),
        0,
    );
    assert!(!site.path("page").exists());
    site.json(
        &format!("{flags} --exit-changes state.apply page concurrent=True"),
        2,
    );
    assert_eq!(site.read("page"), "web1 web walnut");
    site.json(
        &format!("{flags} --exit-changes state.apply page concurrent=True"),
        0,
    );
}

#[test]
fn the_id_comes_from_the_config_or_from_what_a_minion_left() {
    let site = site("");
    site.write("minion_id", "\u{feff}left\r\n");
    assert_eq!(
        site.json("--local grains.get id", 0),
        json!({"local": "left"})
    );
    site.write("minion.d/id.conf", "id: named");
    assert_eq!(
        site.json("--local grains.get id", 0),
        json!({"local": "named"})
    );
}

#[test]
fn the_exit_status_is_salt_calls() {
    let site = site("id: here");
    let failing = "state.single test.fail_without_changes x concurrent=True";
    for (line, plain, passed_through) in [
        ("test.ping", 0, 0),
        ("cmd.run 'exit 7'", 1, 7),
        ("test.retcode 256", 1, 1),
        (failing, 1, 2),
        ("state.apply missing", 1, 1),
    ] {
        site.json(&format!("--local {line}"), plain);
        site.json(
            &format!("--local --retcode-passthrough {line}"),
            passed_through,
        );
    }
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let site = site("id: here");
    for (line, message) in [
        (
            "--local --sudo test.ping",
            "--sudo has no meaning with --local",
        ),
        ("--id web1 '*' test.ping", "--id needs --local"),
        (
            "--local --file-root nowhere test.ping",
            "nowhere is not a folder",
        ),
        ("--local", "name a function"),
    ] {
        let ran = site.run(line);
        assert!(
            ran.status == 2 && ran.stderr.contains(message),
            "{line}: {}",
            ran.stderr
        );
    }
}
