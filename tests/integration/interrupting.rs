//! Ctrl-C, and what a terminal shows.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{SIGINT, kill};
use nix::unistd::Pid;

use crate::site::{Ran, Site, wait_until};

const STATES: &str = "
slow:
  cmd.run:
    - name: echo slow >>$SITE/ran; while [ -d $SITE ] && [ ! -e $SITE/go ]; do sleep 0.01; done
later:
  cmd.run:
    - name: echo later >>$SITE/ran
";

fn interrupted_in_the_slow_state(site: &Site) -> Child {
    site.write("salt/two.sls", STATES);
    let mut brine = site.command("--max-procs=1 --out=json --static * state.apply two");
    let child = brine
        .stdout(Stdio::piped())
        .stderr(File::create(site.path("said")).unwrap())
        .spawn()
        .unwrap();
    wait_until("the state starts", || !site.read("ran").is_empty());
    press_ctrl_c(&child);
    wait_until("brine takes note", || {
        site.read("said").contains("interrupted")
    });
    child
}

fn press_ctrl_c(child: &Child) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), SIGINT).unwrap();
}

#[test]
fn ctrl_c_lets_the_running_state_end_starts_nothing_and_reports_both() {
    let site = Site::new(&["a", "b"]);
    let child = interrupted_in_the_slow_state(&site);
    // The thin has read the cancellation once it has been left a moment with nothing else to do.
    std::thread::sleep(std::time::Duration::from_secs(1));
    site.write("go", "");
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.status, site.read("ran").as_str()), (130, "slow\n"));
    let returns = ran.json();
    let results: Vec<_> = returns["a"]
        .as_object()
        .unwrap()
        .values()
        .map(|state| (&state["__id__"], &state["result"]))
        .collect();
    assert_eq!(
        serde_json::json!(results),
        serde_json::json!([["slow", true], ["later", false]])
    );
    assert_eq!(returns["b"], "Not run: the job was interrupted");
}

#[test]
fn a_second_ctrl_c_quits_while_the_state_still_runs() {
    let site = Site::new(&["a"]);
    let mut child = interrupted_in_the_slow_state(&site);
    press_ctrl_c(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(
        site.json("--list-jobs", 0)
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()["failed"][0],
        "a"
    );
}

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<String>>,
}

impl Terminal {
    fn run(mut command: Command) -> Self {
        let size = nix::pty::Winsize {
            ws_row: 24,
            ws_col: 100,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = nix::pty::openpty(&size, None).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let child = command
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        let (keyboard, screen) = (File::from(pty.master), Arc::<Mutex<String>>::default());
        let (mut printed, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = printed.read(&mut bytes) {
                shown
                    .lock()
                    .unwrap()
                    .push_str(&String::from_utf8_lossy(&bytes[..count]));
            }
        });
        Self {
            child,
            keyboard,
            screen,
        }
    }

    fn wait_for(&self, text: &str) {
        wait_until(text, || self.screen.lock().unwrap().contains(text));
    }
}

#[test]
fn a_terminal_shows_the_state_that_each_host_is_on_and_then_colours() {
    let site = Site::new(&["a"]);
    site.write("salt/two.sls", STATES);
    let mut terminal = Terminal::run(site.command("a state.apply two"));
    terminal.wait_for("0/1 done, 0 failed, 1 running");
    terminal.wait_for("a: 1/2 cmd.run slow");
    site.write("go", "");
    terminal.wait_for("\x1b[0;32mSucceeded: 2");
    assert!(terminal.child.wait().unwrap().success());
    assert_eq!(site.run("a state.apply two").stderr, "");
}

#[test]
fn no_color_is_obeyed_on_a_terminal() {
    let site = Site::new(&["a"]);
    let mut brine = site.command("a -r true");
    brine.env("NO_COLOR", "1");
    let mut terminal = Terminal::run(brine);
    terminal.wait_for("a:\r\n    ----------\r\n");
    assert!(terminal.child.wait().unwrap().success());
}

#[test]
fn a_new_host_key_is_asked_about_once_for_two_entries_of_one_host() {
    let site = Site::new(&["a"]);
    site.write(
        "roster",
        &(site.read("roster") + &site.read("roster").replacen("a:", "b:", 1)),
    );
    site.write("known_hosts", "");
    let mut terminal = Terminal::run(site.command("* -r true"));
    terminal.wait_for("Trust it? (yes/no)");
    terminal.keyboard.write_all(b"yes\n").unwrap();
    assert!(terminal.child.wait().unwrap().success());
    assert_eq!(site.read("known_hosts").lines().count(), 1);
}
