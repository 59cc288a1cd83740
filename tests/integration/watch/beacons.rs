//! Beacons, in a real thin.

use serde_json::json;

use super::{Watched, give_pillar, text};
use crate::site::Site;

#[test]
fn inotify_follows_a_file_that_an_editor_replaces() {
    let site = Site::new(&["a"]);
    site.write("etc/motd", "");
    give_pillar(
        &site,
        "a",
        "beacons: {inotify: [files: {$SITE/etc/motd: {mask: [modify, attrib]}}]}",
    );
    let watched = Watched::start(&site, &["a"]);
    let tag = format!("salt/beacon/a/inotify/{}", site.path("etc/motd").display());
    site.write("etc/new", "");
    std::fs::rename(site.path("etc/new"), site.path("etc/motd")).unwrap();
    crate::site::wait_until("the new file is watched", || {
        site.write("etc/motd", "edited");
        watched
            .heard(&tag)
            .iter()
            .any(|(_, it)| it["change"] == "IN_MODIFY")
    });
    let event = watched.hear(&tag);
    assert_eq!(
        json!([event["id"], event["path"]]),
        json!(["a", site.path("etc/motd")])
    );
}

#[test]
fn what_a_state_changes_is_not_told_where_the_beacon_rests_during_states() {
    let site = Site::new(&["a"]);
    site.write("etc/by-hand", "");
    give_pillar(
        &site,
        "a",
        "beacons: {inotify: [files: {$SITE/etc: {}}, disable_during_state_run: True]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.json(
        "a state.single file.managed $SITE/etc/by-state contents=x",
        0,
    );
    // Another test may be running states, on what is the same machine.
    crate::site::wait_until("the edit is told", || {
        site.write("etc/by-hand", "edited");
        !watched.heard("salt/beacon/*").is_empty()
    });
    for (_, event) in watched.heard("salt/beacon/*") {
        assert_eq!(event["path"], json!(site.path("etc/by-hand")));
    }
}

#[test]
fn the_gauges_report_and_a_broken_beacon_is_named_and_stops_no_other() {
    let site = Site::new(&["a"]);
    give_pillar(
        &site,
        "a",
        "beacons:
  memusage: [percent: 0%]
  diskusage: [/: 0%]
  load: [averages: {1m: [1000, 2000]}]
  sensehat: []",
    );
    let watched = Watched::start(&site, &["a"]);
    assert!(watched.hear("salt/beacon/a/memusage/")["memusage"].as_f64() > Some(0.0));
    assert_eq!(watched.hear("salt/beacon/a/diskusage/")["mount"], "/");
    let load = watched.hear("salt/beacon/a/load/");
    assert!(load["15m"].is_f64() && text(&load["id"]) == "a", "{load}");
    assert!(
        site.read("watch.err")
            .contains("a: the beacon sensehat: brine has no beacon")
    );
}
