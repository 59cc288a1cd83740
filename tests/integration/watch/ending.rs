//! The end of a watch.

use nix::sys::signal::{SIGKILL, SIGTERM};
use nix::unistd::Pid;

use super::{Watched, give_pillar, give_reactor};
use crate::site::{Site, wait_until};

/// The processes of the programs that the site's hosts were sent.
pub fn thins(site: &Site) -> Vec<Pid> {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let own = processes.filter(|it| {
        std::fs::read_link(it.path().join("exe"))
            .is_ok_and(|program| program.starts_with(site.path("hosts")))
    });
    own.filter_map(|it| Some(Pid::from_raw(it.file_name().to_str()?.parse().ok()?)))
        .collect()
}

#[test]
fn on_sigterm_the_running_state_ends_first() {
    let site = Site::new(&["a"]);
    site.write(
        "salt/slow.sls",
        "slow: {cmd.run: [name: 'echo began >$SITE/ran; while [ -d $SITE ] && [ ! -e $SITE/go ]; do sleep 0.01; done; echo ended >>$SITE/ran']}",
    );
    give_reactor(
        &site,
        "myco/go",
        "go: {local.state.apply: [tgt: a, arg: [slow]]}",
    );
    let mut watched = Watched::start(&site, &["a"]);
    site.json("a event.send myco/go", 0);
    wait_until("the state starts", || !site.read("ran").is_empty());
    watched.watch.signal(SIGTERM);
    wait_until("brine takes note", || {
        site.read("watch.err").contains("interrupted")
    });
    site.write("go", "");
    assert_eq!(
        (watched.watch.status(), watched.reader.status()),
        (Some(0), Some(0))
    );
    assert_eq!(site.read("ran"), "began\nended\n");
    assert_eq!(watched.hear_return("a", "state.apply")["success"], true);
}

#[test]
#[cfg(target_os = "linux")]
fn a_thin_does_not_outlive_its_controller_and_a_reader_fails() {
    let site = Site::new(&["a"]);
    give_pillar(
        &site,
        "a",
        "beacons: {inotify: [files: {$SITE/pillar: {}}]}",
    );
    let mut watched = Watched::start(&site, &["a"]);
    assert_ne!(thins(&site), []);
    watched.watch.signal(SIGKILL);
    wait_until("the thin exits", || thins(&site).is_empty());
    assert_eq!(watched.reader.status(), Some(2));
}
