use super::*;

fn resolve(files: &[(&str, &str)], host: &str, options: &[&str]) -> Result<Settings> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let options = options.iter().map(ToString::to_string).collect();
    let destination = Destination {
        host: host.into(),
        options,
        fallbacks: vec!["User=root".into()],
        ..Default::default()
    };
    Settings::resolve(
        &ConfigFiles::new(vec![folder.path().join("config")]),
        &destination,
    )
}

#[test]
fn the_first_value_wins_and_options_come_before_files() {
    let config = "Host web* !web9\n  User deploy\n  Port 2222\nHost *\n  User other\n  HostName \
         %h.example.com\n";
    let web1 = resolve(&[("config", config)], "web1", &["Port=2200"]).unwrap();
    assert_eq!(
        (web1.hostname.as_str(), web1.user.as_str(), web1.port),
        ("web1.example.com", "deploy", 2200)
    );
    assert_eq!(
        resolve(&[("config", config)], "web9", &[]).unwrap().user,
        "other"
    );
    assert_eq!(resolve(&[], "web9", &[]).unwrap().user, "root");
}

#[test]
fn match_sees_the_host_name_and_user_set_so_far() {
    let config = "Host db\n HostName 10.0.0.5\n User pg\nMatch host 10.0.* user pg\n Port 5522\n\
                  Match !originalhost db\n Port 1\nMatch all\n IdentityFile /keys/%r@%h:%p-%n\n";
    let db = resolve(&[("config", config)], "db", &[]).unwrap();
    assert_eq!(
        db.identity_files(),
        [PathBuf::from("/keys/pg@10.0.0.5:5522-db")]
    );
    assert_eq!(resolve(&[("config", config)], "web", &[]).unwrap().port, 1);
}

#[test]
fn match_final_applies_after_everything_else() {
    let config = "Match final host real\n Port 7\nHost alias\n HostName real\n";
    assert_eq!(
        resolve(&[("config", config)], "alias", &[]).unwrap().port,
        7
    );
}

#[test]
fn an_include_counts_only_inside_a_block_that_matches() {
    let files = [
        (
            "config",
            "Host a\n Include *.conf missing\n User outer\nHost *\n Port 3\n",
        ),
        ("1.conf", "Port 2\nHost nobody\n User inner\n"),
    ];
    let a = resolve(&files, "a", &[]).unwrap();
    assert_eq!((a.port, a.user.as_str()), (2, "outer"));
    assert_eq!(resolve(&files, "b", &[]).unwrap().port, 3);
}

#[test]
fn match_runs_a_command_only_if_all_before_it_holds() {
    let config = "Match host=c exec \"kill -9 $$\"\n Port 1\nMatch exec \"test %h = a\"\n Port 2\n\
                  Match !exec=false localnetwork 192.0.2.0/24,127.0.0.0/8 sessiontype exec\n Port 3\n";
    let port = |host| resolve(&[("config", config)], host, &[]).map(|settings| settings.port);
    assert_eq!((port("a").unwrap(), port("b").unwrap()), (2, 3));
    let quoted = "HostName real\nMatch exec \"test %k\\ x = 'real x'\"\n Port 4\n";
    assert_eq!(resolve(&[("config", quoted)], "a", &[]).unwrap().port, 4);
    assert!(format!("{:#}", port("c").unwrap_err()).contains("config:1: Match exec: signal: 9"));
    assert!(format!("{:#}", port("a;b").unwrap_err()).contains("is not a host name"));
}

#[test]
fn an_include_may_name_the_host_and_variables() {
    let own = concat!(env!("CARGO_PKG_NAME"), "-%");
    let files = [
        (
            "config",
            "Include %h.conf ${NO_SUCH_VARIABLE}b.conf ${CARGO_PKG_NAME}-%%\n",
        ),
        ("a.conf", "Match final\n Port 2\n"),
        ("b.conf", "Port 3\n"),
        (own, "User ann\n"),
    ];
    let settings = |host| {
        resolve(&files, host, &[])
            .map(|it| (it.port, it.user))
            .unwrap()
    };
    assert_eq!(
        ["a", "b", "c"].map(settings),
        [2, 3, 22].map(|port| (port, "ann".to_owned()))
    );
    let error = resolve(
        &[("config", "Include %h\n"), ("a", "Include %h\n")],
        "a",
        &[],
    )
    .err();
    assert!(error.unwrap().to_string().contains("nested too deeply"));
}

#[test]
fn an_include_of_itself_is_refused() {
    let error = resolve(&[("config", "Include config\n")], "a", &[])
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("config:1: Include is nested too deeply"),
        "{error}"
    );
}

#[test]
fn quotes_comments_crlf_and_a_byte_order_mark_are_read() {
    let config =
        "\u{feff}Host a\r\n\r\n IdentityFile \"/my keys/id\" # work\r\n USER = CORP\\me\r\n";
    let a = resolve(&[("config", config)], "a", &[]).unwrap();
    assert_eq!(a.identity_files(), [PathBuf::from("/my keys/id")]);
    assert_eq!(a.user, "CORP\\me");
}

#[test]
fn what_only_openssh_can_do_points_to_it_when_it_applies() {
    for (config, named) in [
        (
            "Host a\n PKCS11Provider /lib/p11.so\n",
            "config:2: brine's own SSH client has no PKCS11Provider",
        ),
        (
            "Match version *9* host a\n Port 1\n",
            "config:1: brine's own SSH client has no Match version",
        ),
    ] {
        let error = resolve(&[("config", config)], "a", &[])
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(named) && error.contains("ssh_transport: openssh"),
            "{error}"
        );
        assert!(resolve(&[("config", config)], "b", &[]).is_ok());
    }
    assert!(
        resolve(
            &[(
                "config",
                "VisualHostKey yes\nNoSuchKeyword 1\nPKCS11Provider none\n"
            )],
            "a",
            &[]
        )
        .is_ok()
    );
}

#[test]
fn algorithm_lists_replace_add_and_remove() {
    let ciphers = |list: &str| {
        let offered = resolve(&[], "a", &[&format!("Ciphers={list}")])
            .unwrap()
            .algorithms(&[], false)
            .cipher;
        offered
            .iter()
            .map(|name| name.as_ref().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ciphers("aes256-ctr,unheard-of,aes128-ctr"),
        ["aes256-ctr", "aes128-ctr"]
    );
    assert_eq!(ciphers("+aes128-cbc").last().unwrap(), "aes128-cbc");
    assert_eq!(ciphers("-aes*"), ["chacha20-poly1305@openssh.com"]);
}
