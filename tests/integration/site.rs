//! A config folder with its own hosts, and brine run in it.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::hosts::Hosts;

pub struct Site {
    pub hosts: Hosts,
    folder: tempfile::TempDir,
    /// Apart from `folder`, since the path of a socket must be short.
    pub sockets: tempfile::TempDir,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    pub fn new(ids: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut hosts = Hosts::new(folder.path()).unwrap();
        ids.iter().for_each(|id| hosts.add(id).unwrap());
        hosts.write_master(folder.path()).unwrap();
        Self {
            hosts,
            folder,
            sockets: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `$SITE` in the text is the config folder.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), self.fill(text)).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn fill(&self, text: &str) -> String {
        text.replace("$SITE", self.folder.path().to_str().unwrap())
    }

    /// `line` is split as by a shell.
    pub fn command(&self, line: &str) -> Command {
        let mut brine = Command::new(env!("CARGO_BIN_EXE_brine"));
        brine
            .args(shlex::split(&self.fill(line)).unwrap())
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        brine
            .env("SALT_CONFIG_DIR", self.folder.path())
            .env("HOME", self.folder.path());
        brine
            .env("XDG_RUNTIME_DIR", self.sockets.path())
            .env("TERM", "xterm");
        brine
            .env_remove("SSH_AUTH_SOCK")
            .env_remove("NO_COLOR")
            .env_remove("SALT_SALTFILE");
        brine
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// The returns by host, from a run that must exit with `status`.
    pub fn json(&self, line: &str, status: i32) -> Value {
        let ran = self.run(&format!("--out=json --static {line}"));
        assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
        ran.json()
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.stdout, self.stderr))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// The deadline only keeps a broken test from hanging.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
