//! A file is edited by hand, a beacon sees it, a reactor puts it back, and the page shows all three.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::signal::unix::{SignalKind, signal};

use crate::{HOSTS, brine, run};

const REACTOR: &str = "reactor: [{'salt/beacon/*/inotify/*': ['salt://reactor/mend.sls']}]\n";

/// It ends with the demo.
struct Watch(Child);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn lines(pipe: Option<impl Read>) -> Result<impl Iterator<Item = String>> {
    Ok(BufReader::new(pipe.context("no pipe")?)
        .lines()
        .map_while(Result::ok))
}

pub fn show(folder: &Path) -> Result<()> {
    std::fs::create_dir(folder.join("master.d"))?;
    std::fs::write(folder.join("master.d/reactor.conf"), REACTOR)?;
    run(
        folder,
        "Apply the states",
        &["*", "state.apply", "--out=summary"],
    )?;

    let purpose = "Keep watch, with the beacon of pillar/watch.sls and salt/reactor/mend.sls";
    let mut command = brine(folder, purpose, &["--watch", "*", "--web"])?;
    let mut watch = Watch(
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?,
    );
    let mut log = lines(watch.0.stderr.take())?.inspect(|line| println!("{line}"));
    let present = log.by_ref().filter(|line| line.ends_with(": present"));
    ensure!(
        present.take(HOSTS.len()).count() == HOSTS.len(),
        "the watch has ended"
    );
    let url = lines(watch.0.stdout.take())?.next().context("no URL")?;

    let file = folder.join("hosts/web1/site/site.conf");
    println!(
        "\n# Edit a managed file by hand\n$ echo 'workers = 1' >{}",
        file.display()
    );
    let (right, edited) = (std::fs::read(&file)?, Instant::now());
    std::fs::write(&file, "workers = 1\n")?;
    while std::fs::read(&file)? != right {
        ensure!(
            edited.elapsed() < Duration::from_secs(60),
            "the file was not put back"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
    let (time, content) = (
        edited.elapsed().as_millis(),
        String::from_utf8_lossy(&right),
    );
    println!("\n# After {time} ms it is as it was\n{content}");
    log.next();
    std::thread::spawn(move || log.count());

    tokio::runtime::Runtime::new()?.block_on(async {
        let (mut interrupt, mut terminate) = (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        );
        println!(
            "\nThe page has the beacon's event, the reactor's job and its diff:\n\n    {url}\n"
        );
        println!("Edit the file again and watch. Ctrl-C ends the demo.");
        tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    })
}
