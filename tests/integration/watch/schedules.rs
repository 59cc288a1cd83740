//! Schedules of a pillar and of the master file.

use serde_json::json;

use super::{Watched, give_pillar};
use crate::site::Site;

#[test]
fn a_hosts_job_returns_under_its_name_and_the_masters_is_a_runner() {
    let site = Site::new(&["a"]);
    give_pillar(
        &site,
        "a",
        "schedule: {greet: {function: test.echo, args: [walnut], seconds: 1}}",
    );
    site.write(
        "master.d/schedule.conf",
        "schedule: {tick: {function: event.send, args: [myco/tick], cron: '* * * * * *'}}",
    );
    let watched = Watched::start(&site, &["a"]);
    let returned = watched.hear_return("a", "test.echo");
    assert_eq!(
        json!([returned["schedule"], returned["return"]]),
        json!(["greet", "walnut"])
    );
    watched.hear("myco/tick");
}

#[test]
fn no_more_run_at_once_than_maxrunning() {
    let site = Site::new(&["a"]);
    let slow = "echo ran >>$SITE/ran; while [ -d $SITE ]; do sleep 0.1; done";
    give_pillar(
        &site,
        "a",
        &format!(
            "schedule: {{slow: {{function: cmd.run, args: ['{slow}'], kwargs: {{python_shell: True}}, seconds: 1, maxrunning: 2}}}}"
        ),
    );
    let watched = Watched::start(&site, &["a"]);
    assert_eq!(
        watched.hear("brine/schedule/a/skipped")["reason"],
        "maxrunning"
    );
    crate::site::wait_until("both run", || site.read("ran").len() >= 8);
    assert_eq!(site.read("ran"), "ran\nran\n");
}

#[test]
fn a_mistake_in_the_master_files_stops_the_start() {
    let site = Site::new(&["a"]);
    site.write(
        "master.d/schedule.conf",
        "schedule: {tick: {function: event.send, cron: '61 * * * *'}}",
    );
    let ran = site.run("--watch *");
    assert_eq!(ran.status, 2);
    assert!(
        ran.stderr
            .contains("the schedule tick: `cron` is not valid"),
        "{}",
        ran.stderr
    );
}
