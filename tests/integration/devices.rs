//! Devices with only a command line, played by a stand-in that pages its answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::site::Site;
use crate::stand_in::Router;

const PAGE: usize = 3;
const STATES: &str = "
bgp:
  netconfig.managed:
    - template_name: salt://router/bgp.conf
    - peer: 10.0.0.2
told:
  test.succeed_with_changes:
    - onchanges: [{netconfig: bgp}]
";
const TEMPLATE: &str = "{% from 'numbers.jinja' import own %}
router bgp {{ own }}
 neighbor {{ peer }} remote-as 2
 neighbor {{ peer }} password {{ pillar.bgp_password }}
interface lo
 description {{ grains.os }} {{ grains.version }} {{ pillar.bgp_password }}
{{ pillar.get('more', '') }}
";

fn serve(router: &Mutex<Router>, mut screen: UnixStream) -> anyhow::Result<u32> {
    let mut keys = BufReader::new(screen.try_clone()?);
    router.lock().unwrap().log_in();
    write!(screen, "Hello.\r\n\r\n")?;
    loop {
        match router.lock().unwrap().mode() {
            "" => write!(screen, "r1# ")?,
            mode => write!(screen, "r1({mode})# ")?,
        }
        let mut line = String::new();
        if keys.read_line(&mut line)? == 0 {
            return Ok(0);
        }
        let line = line.trim_end().replace('\x16', "");
        write!(screen, "{line}\r\n")?;
        let answer = match &*line {
            "hang" => return Ok(keys.read_line(&mut String::new()).map(|_| 0)?),
            "flood" => loop {
                screen.write_all(&[b'x'; 1 << 16])?;
            },
            _ => router.lock().unwrap().answer(&line),
        };
        for (number, line) in (1..).zip(answer.lines()) {
            write!(screen, "{line}\r\n")?;
            if number % PAGE == 0 {
                write!(screen, "--More--")?;
                keys.read_exact(&mut [0])?;
                write!(screen, "\r        \r")?;
            }
        }
    }
}

/// `more` ends the roster's entry of `r1`.
fn site_with(more: &str) -> (Site, Arc<Mutex<Router>>) {
    let (mut site, router) = (Site::new(&[]), Arc::<Mutex<Router>>::default());
    let served = router.clone();
    let shell = move |command: &str, mut channel: UnixStream, _| {
        if command.is_empty() {
            return serve(&served, channel);
        }
        writeln!(channel, "% Unknown command")?;
        Ok(1)
    };
    site.hosts.add_with("r1", Arc::new(shell)).unwrap();
    site.write("roster", &format!("{}  {more}\n", site.read("roster")));
    let master = site.read("master").replace("state_queue: True\n", "");
    site.write("master", &master);
    site.write("salt/top.sls", "base: {'*': [router]}");
    site.write("salt/router/init.sls", STATES);
    site.write("salt/router/bgp.conf", TEMPLATE);
    site.write("salt/numbers.jinja", "{% set own = 65001 %}");
    site.write("pillar/top.sls", "base: {'*': [own]}");
    site.write("pillar/own.sls", "bgp_password: hunter22");
    (site, router)
}

fn site() -> (Site, Arc<Mutex<Router>>) {
    site_with("proxy: {proxytype: napalm, driver: frr}")
}

fn state<'a>(returns: &'a Value, id: &str) -> &'a Value {
    let results = returns["r1"].as_object().unwrap();
    let mut own = results
        .iter()
        .filter(|it| it.0.contains(&format!("_|-{id}_|-")));
    own.next().unwrap().1
}

#[test]
fn a_dry_run_an_apply_a_second_run_and_a_rejected_line() {
    let (site, router) = site();
    let running = || router.lock().unwrap().running();
    let empty = running();
    let dry = site.json("r1 state.apply test=True", 0);
    assert_eq!(state(&dry, "bgp")["result"], Value::Null);
    let diff = state(&dry, "bgp")["changes"]["diff"].as_str().unwrap();
    assert!(diff.starts_with("+router bgp 65001\n+ neighbor 10.0.0.2 remote-as 2\n"));
    assert!(diff.ends_with("+ description frr 8.4.4 **********"));
    assert!(!dry.to_string().contains("hunter22"));
    assert_eq!(running(), empty);

    let applied = site.json("r1 state.apply", 0);
    assert_eq!(
        state(&applied, "bgp")["comment"],
        "Configuration changed!\n"
    );
    assert_ne!(state(&applied, "told")["changes"], json!({}));
    let wanted = running();
    assert!(wanted.contains("\n neighbor 10.0.0.2 password hunter22\n"));
    assert_eq!(router.lock().unwrap().saved, wanted);
    assert_eq!(
        site.json("r1 net.config", 0)["r1"]["out"]["running"],
        wanted
    );

    let again = site.json("r1 state.apply", 0);
    assert_eq!(state(&again, "bgp")["comment"], "Already configured.");
    assert_eq!(state(&again, "told")["changes"], json!({}));

    let ran = site.run("r1 state.apply 'pillar={bgp_password: changed1, more: bogus}'");
    assert_ne!(ran.status, 0);
    assert!(
        ran.stdout
            .contains("bgp.conf as rendered:7: the device rejected this line")
    );
    assert!(ran.stdout.contains("The earlier configuration is restored"));
    assert_eq!(running(), wanted);
}

#[test]
fn a_plan_is_applied_only_to_the_device_as_it_was_reviewed() {
    let (site, router) = site();
    site.run("--plan one.plan r1 state.apply");
    site.json("r1 net.load_config 'text=router bgp 65001'", 0);
    assert!(
        site.run("--apply-plan one.plan")
            .stdout
            .contains("no longer as it was reviewed")
    );
    site.run("--plan two.plan r1 state.apply");
    assert_eq!(site.run("--apply-plan two.plan").status, 0);
    assert!(router.lock().unwrap().running().contains("remote-as 2"));
}

#[test]
fn pillar_may_describe_the_device_with_or_without_a_word_in_the_roster() {
    for more in ["proxy: True", ""] {
        let (site, _) = site_with(more);
        site.write(
            "pillar/own.sls",
            "proxy: {proxytype: netmiko, device_type: frr}",
        );
        assert_eq!(site.json("r1 test.ping", 0), json!({"r1": true}));
        assert_eq!(
            site.json("-G os:frr pillar.get proxy:device_type", 0),
            json!({"r1": "frr"})
        );
    }
}

#[test]
fn a_host_that_starts_no_thin_does_not_match_the_pillar_of_all_devices() {
    let (site, _) = site_with("");
    site.write(
        "pillar/top.sls",
        "base: {'os_family:proxy': [match: grain, own]}",
    );
    site.write("pillar/own.sls", "proxy: {proxytype: frr}");
    assert!(site.json("r1 test.ping", 20)["r1"].is_string());
}

#[test]
fn a_second_job_does_not_change_a_device_that_is_locked() {
    let (site, router) = site();
    site.json("r1 state.apply test=True", 0);
    let mut locks = site
        .path("var/cache/salt/master/brine-devices")
        .read_dir()
        .unwrap();
    let held = std::fs::File::open(locks.next().unwrap().unwrap().path()).unwrap();
    held.lock().unwrap();
    for call in ["state.apply", "net.load_config 'text=router bgp 1'"] {
        assert!(
            site.run(&format!("r1 {call}"))
                .stdout
                .contains("Another job is at work")
        );
    }
    assert_eq!(
        router.lock().unwrap().running(),
        Router::default().running()
    );
}

#[test]
fn an_operator_adds_a_dialect() {
    let (site, _) = site_with("proxy: {proxytype: acme}");
    assert!(
        site.run("r1 test.ping")
            .stdout
            .contains("salt://_dialects/acme.yaml")
    );
    let dialect = include_str!("../../src/device/dialects/frr.yaml").replace("os: frr", "os: acme");
    site.write("salt/_dialects/acme.yaml", &dialect);
    assert_eq!(site.json("r1 grains.get os", 0), json!({"r1": "acme"}));
}

#[test]
fn commands_stop_at_a_rejection_and_none_is_typed_if_one_has_a_control_character() {
    let (site, router) = site();
    let ran = site.run("--out=json r1 net.cli 'show version' bogus 'write memory'");
    let out = json!({
        "show version": "FRRouting 8.4.4 (r1) on Linux(6.1).",
        "bogus": "% Unknown command: bogus",
    });
    assert_eq!((ran.status != 0, &ran.json()["r1"]["out"]), (true, &out));
    let ran = site.run("r1 net.cli 'write memory' 'show\tversion'");
    assert!(ran.stdout.contains("command 2 cannot be typed"));
    assert_eq!(router.lock().unwrap().saved, "");
}

#[test]
fn silence_and_a_flood_end_in_an_undo_over_a_new_login() {
    for (line, timeout, reason) in [
        ("hang", 3, "no prompt came"),
        ("flood", 60, "more than 16 MiB"),
    ] {
        let (site, router) = site_with(&format!("proxy: {{proxytype: frr, timeout: {timeout}}}"));
        let ran = site.run(&format!(
            "r1 net.load_config 'text=\"router bgp 1\\n {line}\"'"
        ));
        assert!(
            ran.status != 0 && ran.stdout.contains(reason),
            "{}",
            ran.stdout
        );
        assert!(ran.stdout.contains("is restored"));
        assert_eq!(
            router.lock().unwrap().running(),
            Router::default().running()
        );
    }
}

#[test]
fn nothing_acts_on_the_controller() {
    let (site, _) = site();
    site.write("private", "the controller's own");
    site.write(
        "salt/_modules/own.py",
        "open('$SITE/touched', 'w')\ndef f(): pass",
    );
    site.write(
        "salt/_states/own.py",
        "open('$SITE/touched', 'w')\ndef f(name): pass",
    );
    site.write("salt/_grains/own.py", "open('$SITE/touched', 'w')");
    let template = |code| format!("netconfig.managed: [template_source: \"{{{{ {code} }}}}\"]");
    let refused = [
        ("cmd.run", "cmd.run: [name: touch $SITE/touched]".into()),
        ("file.touch", "file.touch: [name: $SITE/touched]".into()),
        ("own.f", "own.f: []".into()),
        (
            "salt.function",
            "salt.function: [name: test.ping, tgt: r1]".into(),
        ),
        ("onlyif", "test.nop: [onlyif: touch $SITE/touched]".into()),
        (
            "unless",
            "test.nop: [unless: [false, touch $SITE/touched]]".into(),
        ),
        (
            "check_cmd",
            "test.nop: [check_cmd: [touch $SITE/touched]]".into(),
        ),
        ("creates", "test.nop: [creates: $SITE/private]".into()),
        (
            "file.read",
            "test.nop: [onlyif: [{fun: file.read, path: $SITE/private}]]".into(),
        ),
        (
            "cmd.run",
            "test.nop: [name: '__slot__:salt:cmd.run(\"touch $SITE/touched\")']".into(),
        ),
        (
            "file.touch",
            "module.run: [file.touch: [$SITE/touched]]".into(),
        ),
        ("own.f", "module.run: [own.f: []]".into()),
        (
            "salt://",
            "netconfig.managed: [template_name: $SITE/private]".into(),
        ),
        (
            "py",
            "netconfig.managed: [template_source: x, template_engine: py]".into(),
        ),
        (
            "cmd.run",
            template("salt['cmd.run']('touch $SITE/touched')"),
        ),
        ("own.f", template("salt['own.f']()")),
        (
            "slsutil.renderer",
            template("salt['slsutil.renderer']('$SITE/private')"),
        ),
        (
            "cp.get_file_str",
            template("salt['cp.get_file_str']('$SITE/private')"),
        ),
        ("this machine", template("'$SITE/private' | file_hashsum")),
    ];
    let lines = refused.iter().enumerate();
    let sls = String::from_iter(lines.map(|(id, (_, state))| format!("s{id}:\n  {state}\n")));
    site.write("salt/all.sls", &format!("{{% raw %}}\n{sls}{{% endraw %}}"));
    for test in [true, false] {
        let ran = site.run(&format!("--out=json r1 state.apply all test={test}"));
        let returns = ran.json();
        for (id, (named, text)) in refused.iter().enumerate() {
            let result = state(&returns, &format!("s{id}"));
            // A dry run of `module.run` calls nothing.
            if !(test && text.starts_with("module.run")) {
                assert_eq!(result["result"], false, "{text}");
                assert!(result["comment"].to_string().contains(named), "{result}");
            }
        }
        assert!(!ran.stdout.contains("controller's own"));
    }
    site.write(
        "salt/early.sls",
        "{% do salt['cmd.run']('touch $SITE/touched') %}",
    );
    for (call, named) in [
        ("cmd.run 'touch $SITE/touched'", "cmd.run"),
        ("cp.get_file_str $SITE/private", "cp.get_file_str"),
        ("grains.setval a b", "grains.setval"),
        ("own.f", "own.f"),
        ("state.apply early", "cmd.run"),
    ] {
        let ran = site.run(&format!("r1 {call}"));
        let said = ran.stdout + &ran.stderr;
        assert!(
            ran.status != 0 && said.contains(&format!("'{named}' is not available")),
            "{said}"
        );
    }
    assert!(!site.path("touched").exists());
}

#[test]
fn what_the_device_prints_is_never_rendered() {
    let (site, router) = site();
    for line in [
        "configure terminal",
        "interface lo",
        "description {{ 6 * 7 }}",
    ] {
        router.lock().unwrap().answer(line);
    }
    let sls = |argument: &str| {
        let found = "{% set text = salt['net.config']().out.running.split('\\n')[5] %}";
        format!("{found}\ncopy:\n  netconfig.managed:\n    - {argument}")
    };
    site.write(
        "salt/pasted.sls",
        &sls("template_source: {{ ('interface b\\n' ~ text) | json }}"),
    );
    assert!(
        site.run("r1 state.apply pasted")
            .stdout
            .contains("is not rendered")
    );
    site.write("salt/copy.conf", "interface b\n{{ text }}");
    site.write(
        "salt/passed.sls",
        &sls("template_name: salt://copy.conf\n    - text: {{ text | json }}"),
    );
    let passed = site.json("r1 state.apply passed", 0);
    assert_eq!(
        state(&passed, "copy")["changes"]["diff"],
        "+interface b\n+ description {{ 6 * 7 }}"
    );
}
