//! What is on the bus, and who may put it there.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::{SIGCONT, SIGSTOP};
use serde_json::json;

use super::{Staying, Watched, give_pillar, text};
use crate::site::{Site, wait_until};

#[test]
fn another_commands_job_is_announced_and_returned_with_salts_tags() {
    let site = Site::new(&["a", "b"]);
    let watched = Watched::start(&site, &["a", "b"]);
    site.json("* test.echo walnut", 0);
    let new = watched.hear_where("salt/job/*/new", |it| it["fun"] == "test.echo");
    assert_eq!(
        json!([new["tgt"], new["tgt_type"], new["arg"], new["minions"]]),
        json!(["*", "glob", ["walnut"], ["a", "b"]])
    );
    for id in ["a", "b"] {
        let ret = watched.hear(&format!("salt/job/{}/ret/{id}", text(&new["jid"])));
        assert_eq!(
            json!([
                ret["id"],
                ret["return"],
                ret["success"],
                ret["retcode"],
                ret["fun_args"]
            ]),
            json!([id, "walnut", true, 0, ["walnut"]])
        );
    }
}

#[test]
fn a_state_fires_its_result_and_a_watching_state_its_data() {
    let site = Site::new(&["a"]);
    site.write(
        "salt/s.sls",
        "one: {test.succeed_with_changes: [fire_event: myco/one]}
myco/two: {event.wait: [data: {n: 2}, watch: [one]]}
myco/never: {event.wait: []}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.json("a state.apply s", 0);
    watched.hear_return("a", "state.apply");
    let one = watched.hear("salt/state_result/*/a/myco/one");
    assert_eq!(one["data"]["ret"]["__id__"], "one");
    assert_eq!(watched.hear("myco/two")["data"]["n"], 2);
    assert_eq!(watched.heard("myco/never"), []);
}

#[test]
fn a_host_forges_neither_an_id_nor_a_tag() {
    let site = Site::new(&["a", "b"]);
    let watched = Watched::start(&site, &["a", "b"]);
    for tag in ["salt/beacon/b/load/", "salt/job/1/ret/b", "brine/gap/b"] {
        let refusal = site.json(&format!("a event.send {tag}"), 20);
        assert!(refusal.to_string().contains("may not send"), "{refusal}");
    }
    site.json("a event.send myco/x id=b", 0);
    let event = watched.hear("myco/x");
    assert_eq!([&event["id"], &event["data"]["id"]], ["a", "b"]);
    assert_eq!(watched.heard("salt/beacon/*"), []);
}

#[test]
fn readers_get_no_secret() {
    let site = Site::new(&["a"]);
    give_pillar(&site, "a", "db_password: walnut-and-pear");
    let watched = Watched::start(&site, &["a"]);
    site.json("a pillar.items", 0);
    site.json("a event.send myco/x with_pillar=True", 0);
    watched.hear_return("a", "pillar.items");
    assert_eq!(
        watched.hear("myco/x")["data"]["pillar"]["db_password"],
        "**********"
    );
    assert!(!site.read("events.out").contains("walnut"));
}

#[test]
fn without_a_watch_no_event_counts_as_sent() {
    let site = Site::new(&["a"]);
    let ran = site.run("--events");
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("no watch is running"), "{}", ran.stderr);
    assert_eq!(
        site.run("--out=json --static a event.send myco/x").json()["a"],
        false
    );
}

#[test]
fn the_bus_is_its_users_alone_and_has_one_watch() {
    let site = Site::new(&["a"]);
    let _watched = Watched::start(&site, &["a"]);
    let mut all = walkdir::WalkDir::new(site.path("var"))
        .into_iter()
        .flatten();
    let folder = all.find(|it| it.file_name() == "brine-bus").unwrap();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0);
    let second = site.run("--watch *");
    assert_eq!(second.status, 2);
    assert!(
        second.stderr.contains("another `brine --watch`"),
        "{}",
        second.stderr
    );
}

#[test]
fn a_reader_that_stands_still_holds_up_no_other_and_is_told_what_it_lost() {
    let site = Site::new(&["a"]);
    let watched = Watched::start(&site, &["a"]);
    let slow = Staying::start(&site, "slow", "--events myco/*");
    wait_until("it hears", || {
        site.run("a event.send myco/hello");
        !site.read("slow.out").is_empty()
    });
    slow.signal(SIGSTOP);
    site.write("large", &"line of text\n".repeat(70_000));
    for _ in 0..24 {
        site.json("a file.read $SITE/large", 0);
    }
    site.json("a event.send myco/last", 0);
    wait_until("the other hears all", || {
        site.read("events.out").contains("\"tag\": \"myco/last")
    });
    assert_eq!(watched.heard("brine/gap"), []);
    slow.signal(SIGCONT);
    wait_until("it is told", || site.read("slow.out").contains("brine/gap"));
}

#[test]
fn a_flood_is_limited_and_each_dropped_event_is_counted() {
    let site = Site::new(&["a", "b"]);
    site.write("log", "");
    give_pillar(
        &site,
        "a",
        "beacons: {log: [file: $SITE/log, interval: 0.1, tags: {any: {regex: .}}]}",
    );
    let watched = Watched::start(&site, &["b", "a"]);
    site.write("log", &"line\n".repeat(5000));
    let dropped = || -> usize {
        let gaps = watched.heard("brine/gap/a");
        gaps.iter()
            .map(|(_, gap)| gap["dropped"].as_u64().unwrap() as usize)
            .sum()
    };
    wait_until("each is heard or counted", || {
        watched.heard("salt/beacon/a/log/any").len() + dropped() == 5000
    });
    assert!(dropped() > 0);
    assert_eq!(site.json("b event.send myco/x", 0)["b"], true);
}
