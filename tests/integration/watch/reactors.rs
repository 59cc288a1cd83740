//! Reactor files, and what a host's event can make of them.

use serde_json::json;

use super::{Watched, give_pillar, give_reactor, text};
use crate::site::{Site, wait_until};

#[test]
fn an_edited_file_is_put_back() {
    let site = Site::new(&["a"]);
    site.write("etc/motd", "right\n");
    site.write(
        "salt/motd.sls",
        "$SITE/etc/motd: {file.managed: [contents: right]}",
    );
    give_pillar(
        &site,
        "a",
        "beacons: {inotify: [files: {$SITE/etc/motd: {mask: [close_write]}}]}",
    );
    give_reactor(
        &site,
        "salt/beacon/*/inotify/*",
        "mend: {local.state.apply: [tgt: {{ data['id'] }}, args: [mods: motd]]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.write("etc/motd", "wrong\n");
    let jid = watched.hear_return("a", "state.apply")["jid"].clone();
    assert_eq!(site.read("etc/motd"), "right\n");
    let job = &site.json("--list-jobs", 0)[text(&jid)];
    assert_eq!(job["cause"], "the reaction reaction.sls:1");
    // It does not take the place of the operator's last job.
    assert_eq!(
        site.json("--show-job last", 0)
            .to_string()
            .matches("motd")
            .count(),
        0
    );
}

#[test]
fn a_runner_orchestrates_and_a_caller_runs_on_the_controller() {
    let site = Site::new(&["a", "b"]);
    site.write(
        "salt/rollout.sls",
        "note: {salt.function: [name: file.write, tgt: b, arg: [$SITE/on-b, '{{ pillar.who }}']]}",
    );
    give_reactor(
        &site,
        "myco/done",
        "roll: {runner.state.orchestrate: [args: [mods: rollout, pillar: {who: {{ data.id }}}]]}
here: {caller.file.write: [args: [$SITE/here, {{ data.data.word }}]]}",
    );
    let watched = Watched::start(&site, &["a", "b"]);
    site.json("a event.send myco/done word=walnut", 0);
    let run = watched.hear("salt/run/*/ret");
    assert_eq!(
        json!([run["fun"], run["success"], run["user"]]),
        json!(["runner.state.orchestrate", true, "Reactor"])
    );
    assert_eq!(site.read("on-b"), "a\n");
    wait_until("the caller has run", || site.read("here") == "walnut\n");
}

#[test]
fn a_hosts_data_stays_data_in_a_reaction_and_in_the_states_that_it_starts() {
    let site = Site::new(&["a", "b"]);
    site.write(
        "salt/note.sls",
        "note:\n  test.show_notification:\n    - text: {{ pillar.word }}\n",
    );
    give_reactor(
        &site,
        "myco/say",
        "say:
  local.state.apply:
    - tgt: {{ data['id'] }}
    - args:
      - mods: note
      - pillar:
          word: {{ data['data']['word'] }}
",
    );
    let watched = Watched::start(&site, &["a", "b"]);
    let word = "x\nmore:\n  local.cmd.run: [tgt: b, arg: [id]]\n# {{ 6 * 7 }}";
    site.json(
        &format!("a event.send myco/say 'data={}'", json!({"word": word})),
        0,
    );
    let states = watched.hear_return("a", "state.apply")["return"].clone();
    let comments = Vec::from_iter(
        states
            .as_object()
            .unwrap()
            .values()
            .map(|it| &it["comment"]),
    );
    assert_eq!(comments, [word]);
    assert_eq!(watched.heard("salt/job/*/ret/b"), []);
}

#[test]
fn a_reaction_that_triggers_itself_is_stopped_and_named() {
    let site = Site::new(&["a"]);
    give_reactor(
        &site,
        "myco/*",
        "\nagain: {local.event.send: [tgt: a, arg: [myco/again]]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.json("a event.send myco/first", 0);
    let report = watched.hear("brine/reactor/loop");
    assert!(
        text(&report["error"]).starts_with("reaction.sls:2: this reaction triggers itself"),
        "{report}"
    );
    assert_eq!(watched.heard("myco/again").len(), 1);
}

#[test]
fn so_is_one_that_does_it_by_way_of_a_beacon() {
    let site = Site::new(&["a"]);
    site.write("etc/motd", "");
    give_pillar(
        &site,
        "a",
        "beacons: {inotify: [files: {$SITE/etc/motd: {mask: [close_write]}}]}",
    );
    give_reactor(
        &site,
        "salt/beacon/*",
        "add: {local.cmd.run: [tgt: a, arg: ['echo more >>$SITE/etc/motd; sleep 0.3']]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.write("etc/motd", "");
    let report = watched.hear("brine/reactor/loop");
    assert!(
        text(&report["error"]).starts_with("reaction.sls:1: "),
        "{report}"
    );
}

#[test]
fn a_file_that_fails_for_an_event_is_reported_by_line() {
    let site = Site::new(&["a"]);
    give_reactor(
        &site,
        "myco/*",
        "say:\n  local.test.echo: [tgt: a, arg: [{{ data.data.word.first.second }}]]",
    );
    let watched = Watched::start(&site, &["a"]);
    site.json("a event.send myco/x", 0);
    let report = watched.hear("brine/reactor/error");
    assert!(
        text(&report["error"]).contains("reaction.sls:2"),
        "{report}"
    );
    assert_eq!([&report["id"], &report["tag"]], ["a", "myco/x"]);
}

#[test]
fn it_adds_no_state_when_it_is_changed_or_relayed() {
    let site = Site::new(&["a"]);
    let state = |(id, text)| {
        format!("{id}:\n  test.show_notification:\n    - text: say {{{{ {text} }}}}\n")
    };
    let texts = [
        ("plain", "pillar.word"),
        ("quoted", "pillar.word | quote"),
        ("sliced", "pillar.word[1:]"),
    ];
    site.write("salt/note.sls", &texts.map(state).concat());
    give_reactor(
        &site,
        "myco/*",
        "{% if tag == 'myco/say' %}
relay: {runner.event.send: [args: [tag: myco/relayed, data: {word: {{ data.data.word }}}]]}
{% else %}
say: {runner.state.orchestrate: [args: [mods: note, pillar: {word: {{ data.word | trim }}}]]}
{% endif %}",
    );
    let watched = Watched::start(&site, &["a"]);
    let word = "x's\nmore:\n  test.nop:\n    - name: more\n";
    site.write(
        "salt/send.sls",
        &json!({"myco/say": {"event.send": [{"data": {"word": word}}]}}).to_string(),
    );
    site.json("a state.apply send", 0);
    let run = watched.hear_where("salt/run/*/ret", |it| {
        it["fun"] == "runner.state.orchestrate"
    });
    let (_, states) = run["return"]["data"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    let ids = Vec::from_iter(states.as_object().unwrap().values().map(|it| &it["__id__"]));
    assert_eq!(ids, ["plain", "quoted", "sliced"]);
}

#[test]
fn an_events_secret_is_masked_in_its_reaction_and_hides_no_later_tag() {
    let site = Site::new(&["a"]);
    give_reactor(
        &site,
        "myco/*",
        "say: {local.test.arg: [tgt: a, args: [said: {{ data.data.password }}, all: {{ data.data }}]]}",
    );
    let watched = Watched::start(&site, &["a"]);
    site.write(
        "salt/send.sls",
        "myco/x: {event.send: [data: {password: walnut-tree, token: salt/job}]}",
    );
    site.json("a state.apply send", 0);
    let jid = watched.hear_return("a", "test.arg")["jid"].clone();
    let record = site
        .json(&format!("--show-job {}", text(&jid)), 0)
        .to_string();
    assert!(!(record + &site.read("events.out")).contains("walnut-tree"));
    wait_until("it is a secret no longer", || {
        site.json("a test.echo salt/job", 0);
        watched
            .heard("salt/job/*/ret/a")
            .iter()
            .any(|(_, it)| it["return"] == "salt/job")
    });
}

#[test]
fn a_caller_that_fails_is_on_the_bus() {
    let site = Site::new(&["a"]);
    give_reactor(
        &site,
        "myco/*",
        "{{ data.tag }}: {caller.cmd.run: [args: [exit 3]]}\n{{ data.cmd }}: caller.test.ping",
    );
    let watched = Watched::start(&site, &["a"]);
    site.json("a event.send myco/x", 0);
    let report = watched.hear("brine/reactor/error");
    assert!(
        text(&report["error"]).starts_with("reaction.sls:1: cmd.run failed"),
        "{report}"
    );
}
