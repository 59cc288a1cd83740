use super::config::Settings;
use super::known_hosts::{Files, Verdict};
use super::{ConfigFiles, Destination};
use crate::data::fuzz::Parser;

const KEY: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";

inventory::submit! {
    Parser {
        name: "ssh_config",
        seeds: &[
            b"Host web* !db?\n User \"a b\"\n Port=2200\n HostName %h.test\n IdentityFile %d${HOME}%C\n",
            b"Match final host *.test user a,b\n ConnectTimeout 1m30s\n SetEnv A=\"b c\"\n SendEnv L*\n",
            b"Ciphers +aes128-cbc\nKexAlgorithms -*sha1\nMACs ^hmac-sha1\nInclude con*\nProxyCommand nc %h %p\n",
        ],
        check: check_config,
    }
}

inventory::submit! {
    Parser {
        name: "known_hosts",
        seeds: &[
            b"web1,[web1]:2200 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g c\n",
            b"@revoked * ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g\n",
            b"@cert-authority w?b*,!db ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAwEAAQ==\n# c\n|1|YWJj|ZGVm ssh-rsa AAAA\n",
        ],
        check: check_known_hosts,
    }
}

fn web1(options: Vec<String>) -> Destination {
    Destination {
        host: "web1".into(),
        options,
        ..Default::default()
    }
}

fn check_config(input: &[u8]) {
    let text = String::from_utf8_lossy(input).to_lowercase();
    // An `Include` stays inside the folder, and nothing is run.
    if text.contains("include") && text.contains(['/', '~', '%', '$'])
        || text.replace(['"', '\'', '\\'], "").contains("exec")
    {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config");
    std::fs::write(&path, input).unwrap();
    let files = ConfigFiles::new(vec![path]);
    let _ = (files.names_host("web1"), files.options_for("web1"));
    if let Ok(settings) = Settings::resolve(&files, &web1(vec!["Port=7".into()])) {
        assert_eq!(settings.port, 7, "an option comes before any file");
        let _ = (settings.duration("connecttimeout"), settings.environment());
        let _ = (settings.identity_files(), settings.forwarded_agent());
        settings.algorithms(&[], true);
    }
}

fn check_known_hosts(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let options = vec![
        format!("UserKnownHostsFile={}", file.path().display()),
        "GlobalKnownHostsFile=/dev/null".into(),
        "Port=2200".into(),
    ];
    let settings = Settings::resolve(&ConfigFiles::new(Vec::new()), &web1(options)).unwrap();
    let key = russh::keys::parse_public_key_base64(KEY).unwrap();
    let files = Files::default();
    let verdict = || files.judge(&settings, &key.clone().into()).unwrap();
    if verdict() == Verdict::Unknown {
        files.remember(&settings, "[web1]:2200", &key).unwrap();
        assert_eq!(verdict(), Verdict::Trusted);
    }
}
