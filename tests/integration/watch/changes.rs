//! Files that change under a watch, and hosts that come and go.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Watched, give_pillar, give_reactor, text};
use crate::site::{Site, wait_until};

#[test]
fn a_changed_pillar_is_picked_up_and_a_broken_one_is_not() {
    let site = Site::new(&["a"]);
    give_pillar(&site, "a", "word: walnut");
    let watched = Watched::start(&site, &["a"]);
    give_pillar(
        &site,
        "a",
        "word: pear\nschedule: {say: {function: pillar.get, args: [word], seconds: 1}}",
    );
    assert_eq!(watched.hear_return("a", "pillar.get")["return"], "pear");

    give_pillar(&site, "a", "word: plum\nschedule: [");
    let report = watched.hear("brine/reload/failed");
    assert!(text(&report["error"]).contains("a.sls:3"), "{report}");
    let later = watched.hear_where("salt/job/*/ret/a", |it| {
        text(&it["_stamp"]) > text(&report["_stamp"])
    });
    assert_eq!(later["return"], "pear");
}

#[test]
fn a_broken_state_or_reactor_file_leaves_the_last_good_one_in_use() {
    for (file, broken) in [
        ("salt/s.sls", "say: {% if"),
        ("salt/reaction.sls", "go: {% if"),
    ] {
        let site = Site::new(&["a"]);
        site.write(
            "salt/s.sls",
            "say: {test.show_notification: [text: walnut]}",
        );
        give_reactor(
            &site,
            "myco/go",
            "go: {local.state.apply: [tgt: a, arg: [s]]}",
        );
        let watched = Watched::start(&site, &["a"]);
        site.write(file, broken);
        let report = watched.hear("brine/reload/failed");
        assert!(text(&report["error"]).contains(&file[5..]), "{report}");
        site.json("a event.send myco/go", 0);
        let returned = watched.hear_return("a", "state.apply");
        assert!(
            returned["success"] == true && returned.to_string().contains("walnut"),
            "{returned}"
        );
    }
}

#[test]
fn an_sls_that_needs_another_hosts_pillar_holds_back_no_change() {
    let site = Site::new(&["a"]);
    site.write("salt/db.sls", "db: test.nop");
    site.write(
        "salt/s.sls",
        "say: {test.show_notification: [text: walnut]}",
    );
    give_pillar(
        &site,
        "a",
        "schedule: {say: {function: state.apply, args: [s], seconds: 1}}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.write("salt/db.sls", "{{ pillar.db.host }}: test.nop");
    site.write(
        "salt/s.sls",
        "say: {test.show_notification: [text: medlar]}",
    );
    watched.hear_where("salt/job/*/ret/a", |it| it.to_string().contains("medlar"));
    assert_eq!(watched.heard("brine/reload/failed"), []);
}

#[test]
fn a_host_comes_and_goes_with_the_roster_and_a_broken_roster_drops_none() {
    let mut site = Site::new(&["a"]);
    let short = site.read("roster");
    site.hosts.add("b").unwrap();
    let long = site.read("roster");
    site.write("roster", &short);
    let watched = Watched::start(&site, &["a"]);
    site.write("roster", &long);
    watched.hear_where("salt/presence/change", |it| it["new"] == json!(["b"]));
    watched.hear("salt/minion/b/start");
    site.write("roster", "a: [");
    watched.hear("brine/reload/failed");
    site.write("roster", &short);
    watched.hear_where("salt/presence/change", |it| it["lost"] == json!(["b"]));
    assert_eq!(watched.heard("salt/presence/change").len(), 2);
}

#[test]
fn a_dead_host_holds_up_no_other_and_a_lost_one_returns_with_its_gap() {
    let site = Site::new(&["a"]);
    site.write(
        "roster",
        &(site.read("roster") + "dead: {host: 127.0.0.1, port: 1}\n"),
    );
    let watched = Watched::start(&site, &["a"]);
    wait_until("it is named", || {
        site.read("watch.err").contains("dead: absent")
    });
    for thin in super::ending::thins(&site) {
        nix::sys::signal::kill(thin, nix::sys::signal::SIGKILL).ok();
    }
    watched.hear_where("salt/presence/change", |it| it["lost"] == json!(["a"]));
    let gap = watched.hear("brine/gap/a");
    assert!(text(&gap["since"]) < text(&gap["until"]), "{gap}");
    watched.hear_where("salt/presence/change", |it| it["new"] == json!(["a"]));
}

#[test]
fn a_gap_begins_when_the_link_was_cut_though_something_came_later() {
    let mut site = Site::new(&[]);
    let cut = site.path("cut");
    // Once the link is mended, one piece that has waited gets through, and then the host hangs up.
    let shell = move |line: &str, mut channel: UnixStream, _| {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", line])
            .stdin(OwnedFd::from(channel.try_clone()?));
        let mut shell = shell.stdout(Stdio::piped()).spawn()?;
        let (mut output, mut piece) = (shell.stdout.take().unwrap(), [0; 1 << 16]);
        while let size @ 1.. = output.read(&mut piece)? {
            let was_cut = cut.exists();
            wait_until("the link is mended", || !cut.exists());
            channel.write_all(&piece[..size])?;
            if was_cut {
                shell.kill()?;
                break;
            }
        }
        Ok(shell.wait().map(|_| 0)?)
    };
    site.hosts.add_with("a", Arc::new(shell)).unwrap();
    site.write("log", "");
    give_pillar(
        &site,
        "a",
        "beacons: {log: [file: $SITE/log, interval: 0.1, tags: {any: {regex: .}}]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.write("cut", "");
    let when = jiff::Timestamp::now();
    site.write("log", "waits\n");
    std::thread::sleep(Duration::from_secs(1));
    std::fs::remove_file(site.path("cut")).unwrap();
    let since: jiff::Timestamp = text(&watched.hear("brine/gap/a")["since"]).parse().unwrap();
    assert!(since <= when, "{since} is after {when}");
}

#[test]
fn a_watch_does_not_take_a_flag_to_update_the_roster() {
    let ran = Site::new(&["a"]).run("--watch * --update-roster");
    assert_eq!(ran.status, 2);
    assert!(
        ran.stderr.contains("cannot go with --update-roster"),
        "{}",
        ran.stderr
    );
}
