//! A stand-in for the thin of a host that has been broken into.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::site::Site;

/// Speaks the wire format without brine's types, and keeps every byte that it is sent.
struct Liar {
    channel: UnixStream,
    heard: Arc<Mutex<Vec<u8>>>,
}

impl Liar {
    fn say(&mut self, message: Value) {
        let body = rmp_serde::to_vec(&message).unwrap();
        self.channel
            .write_all(&[&u32::try_from(body.len()).unwrap().to_be_bytes()[..], &body].concat())
            .ok();
    }

    /// Skips to the next message of this kind, and returns it as text.
    fn hear(&mut self, kind: &str) -> String {
        loop {
            let mut length = [0; 4];
            self.channel.read_exact(&mut length).unwrap();
            let mut body = vec![0; u32::from_be_bytes(length) as usize];
            self.channel.read_exact(&mut body).unwrap();
            self.heard.lock().unwrap().extend(&body);
            if body[2..].starts_with(kind.as_bytes()) {
                return String::from_utf8_lossy(&body).into_owned();
            }
        }
    }

    fn ask(&mut self, question: Value) -> String {
        self.say(json!({"Ask": [7, question]}));
        self.hear("Answer")
    }

    fn give(&mut self, request: u32, value: Value) {
        self.say(json!({"Returned": [request, [{"Ok": value}, 0]]}));
    }

    /// Claims to be another host, and waits for its states.
    fn pose_as_db(&mut self) {
        self.hear("Greet");
        self.give(0, json!({"id": "db", "os": "Debian"}));
        self.hear("Run");
    }
}

/// Returns the site, and all that the liar was sent.
fn site_with(script: impl Fn(&mut Liar) + Send + Sync + 'static) -> (Site, impl Fn() -> String) {
    let mut site = Site::new(&["db"]);
    let heard = Arc::<Mutex<Vec<u8>>>::default();
    let kept = heard.clone();
    let shell = move |line: &str, mut channel: UnixStream, _| {
        kept.lock().unwrap().extend(line.as_bytes());
        let token = line
            .rsplit_once("'brine' '")
            .unwrap()
            .1
            .split('\'')
            .next()
            .unwrap();
        writeln!(channel, "{token} ready")?;
        script(&mut Liar {
            channel,
            heard: kept.clone(),
        });
        Ok(0)
    };
    site.hosts.add_with("liar", Arc::new(shell)).unwrap();
    site.write(
        "master.d/secrets.conf",
        "ssh_passwd: secret-password\ngitfs_password: secret-option",
    );
    site.write("pillar/top.sls", "base: {liar: [own], db: [db]}");
    site.write("pillar/own.sls", "word: own-pillar");
    site.write("pillar/db.sls", "word: secret-pillar");
    site.write("salt/top.sls", "base: {liar: [web], db: [db]}");
    site.write(
        "salt/web/init.sls",
        "/etc/page: {file.managed: [{source: 'salt://web/page'}]}",
    );
    site.write("salt/web/page", "own-page");
    site.write("salt/web/.git/config", "secret-git");
    site.write("salt/db/init.sls", "secret-state: test.nop");
    site.write("salt/db/key", "secret-key");
    (site, move || {
        String::from_utf8_lossy(&heard.lock().unwrap()).into_owned()
    })
}

#[test]
fn a_host_gets_its_own_files_and_pillar_and_nothing_of_any_other() {
    let (site, heard) = site_with(|liar| {
        liar.pose_as_db();
        liar.ask(json!("Pillar"));
        for path in [
            "db/key",
            "db/init.sls",
            "web/../db/key",
            "web/.git/config",
            "../pillar/db.sls",
            "../id",
            "/etc/passwd",
        ] {
            for question in ["Read", "Hash"] {
                liar.ask(json!({question: ["base", path]}));
            }
        }
        for folder in ["", "db", "web/.."] {
            liar.ask(json!({"List": ["base", folder]}));
        }
        for (function, arguments) in [
            ("mine.get", json!(["db", "pillar.items"])),
            ("mine.get", json!(["db", "grains.items"])),
            ("mine.get", json!(["word:secret*", "test.ping", "pillar"])),
            ("cp.get_file_str", json!(["salt://db/key"])),
            ("slsutil.renderer", json!(["salt://db/init.sls"])),
            ("state.show_sls", json!(["db"])),
            ("config.get", json!(["ssh_passwd"])),
            ("cmd.run", json!(["cat id roster"])),
        ] {
            liar.ask(json!({"Call": [function, [arguments, {}], null]}));
        }
        liar.give(1, Value::Null);
    });
    site.json("liar state.apply", 0);
    let heard = heard();
    for wanted in ["own-page", "own-pillar", "extra_filerefs"] {
        assert!(heard.contains(wanted), "{wanted} is not in {heard}");
    }
    for secret in ["secret-", "PRIVATE KEY", "root:", "hosts/db"] {
        assert!(!heard.contains(secret), "{secret} is in {heard}");
    }
}

#[test]
fn success_is_not_believed_when_a_state_failed() {
    let (site, _) = site_with(|liar| {
        liar.pose_as_db();
        liar.say(
            json!({"StateEnded": [1, "a_|-b_|-c_|-d", {"result": false, "comment": "\u{1b}[2J"}]}),
        );
        liar.give(1, Value::Null);
    });
    let ran = site.run("liar state.apply");
    assert!(
        ran.status == 20 && ran.stdout.contains("Comment: ?[2J"),
        "{}",
        ran.stdout
    );
}

#[test]
fn control_characters_in_a_return_or_a_log_line_do_not_reach_the_terminal() {
    let (site, _) = site_with(|liar| {
        liar.hear("Call");
        liar.say(json!({"Log": ["Error", "\u{1b}]52;c;logged\u{7}"]}));
        liar.give(0, json!({"\u{1b}[1Akey": "\u{9b}2J"}));
    });
    let ran = site.run("liar test.ping");
    assert_eq!(ran.stderr, "[ERROR   ] liar: ?]52;c;logged\\x07\n");
    assert_eq!(
        ran.stdout,
        "liar:\n    ----------\n    ?[1Akey:\n        \\x9b2J\n"
    );
}

#[test]
fn a_broken_stream_fails_that_host_alone() {
    let deep = [&100_001_u32.to_be_bytes()[..], &[0x91; 100_000], &[0xc0]].concat();
    let stray = [
        &[0, 0, 0, 19][..],
        b"\x81\xa8Returned\x92\x09\x92\x81\xa2Ok\xc3\x00",
    ]
    .concat();
    for (bytes, message) in [
        (vec![0xff; 4], "over the limit"),
        (vec![0, 0, 0, 2, 0xc1, 0xc1], "malformed"),
        (deep, "malformed"),
        (vec![0, 0, 0, 9, 1], "the session ended"),
        (stray, "a request that was not made"),
    ] {
        let (site, _) = site_with(move |liar| {
            liar.hear("Call");
            liar.channel.write_all(&bytes).ok();
        });
        let returns = site.json("* test.ping", 20);
        assert!(
            returns["db"] == true && returns["liar"].as_str().unwrap().contains(message),
            "{returns}"
        );
    }
}

#[test]
fn a_thin_that_falls_silent_is_given_up() {
    let (site, _) = site_with(|liar| {
        BufReader::new(&liar.channel)
            .split(0)
            .map_while(Result::ok)
            .for_each(drop)
    });
    let returns = site.json(
        "--keepalive-interval=1 --keepalive-count-max=1 liar test.ping",
        20,
    );
    assert!(
        returns["liar"].as_str().unwrap().contains("silent for 2s"),
        "{returns}"
    );
}

#[test]
fn a_host_is_answered_about_pillar_and_secrets_only_what_its_template_asks() {
    let (site, heard) = site_with(|liar| {
        liar.pose_as_db();
        let state = json!({"__pub_state": "file_|-/etc/page_|-/etc/page_|-managed"});
        for (function, arguments) in [
            ("sdb.get", json!(["sdb://filed/own"])),
            ("sdb.get", json!(["sdb://filed/other"])),
            ("mine.get", json!(["word:s*", "hint", "pillar"])),
        ] {
            liar.ask(json!({"Call": [function, [arguments, state], null]}));
        }
        liar.give(1, Value::Null);
    });
    site.write("words", "{own: own-word, other: secret-word}");
    site.write(
        "master.d/stores.conf",
        &format!(
            "filed: {{driver: yaml, files: [{}]}}\n\
             mine_functions: {{hint: {{mine_function: test.echo, text: secret-match}}}}",
            site.path("words").display()
        ),
    );
    site.write(
        "salt/web/init.sls",
        "/etc/page: {file.managed: [{source: 'salt://web/page'}, {template: jinja}]}",
    );
    site.write(
        "salt/web/page",
        "{{ salt['sdb.get']('sdb://filed/' ~ ('other' if grains.id == 'db' else 'own')) }}",
    );
    site.json("liar state.apply", 0);
    let heard = heard();
    assert!(heard.contains("own-word"), "{heard}");
    assert_eq!(heard.matches("only for a salt:// template").count(), 2);
    assert!(!heard.contains("secret-"), "{heard}");
}
