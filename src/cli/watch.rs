//! The commands that stay: `--watch`, `--events` and `--web`.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail, ensure};

use super::status::SUCCESS;
use super::{config, signals, terminal};
use crate::bus::{self, Address};
use crate::compile::Master;
use crate::data::pattern::fnmatch;
use crate::data::{Map, Value};
use crate::job;
use crate::roster::{Fields, Roster};
use crate::secrets;
use crate::ssh::{Client, ConfigFiles, Echo};
use crate::watch::{Sources, Watch};
use crate::web;

pub const FLAGS: [&str; 3] = ["watch", "events", "web"];

pub fn run(mut flags: Map, words: &[String]) -> Result<u8> {
    // A config file may use these names for its own purposes.
    let [watches, listens, serves] = FLAGS.map(|flag| flags.remove(flag).is_some());
    let mut opts = config::gather(flags.clone())?;
    opts.entry("log_level".into()).or_insert("info".into());
    terminal::start_logging(Fields(&opts))?;
    secrets::mark_config(&opts);
    if listens {
        ensure!(
            words.len() <= 1,
            "--events takes one glob of tags at most, as in: brine --events 'salt/job/*'"
        );
        return print_events(&opts, words.first().map_or("*", String::as_str));
    }
    let runtime = job::runtime()?;
    let watch = match (watches, words) {
        (true, [_]) => Some(Watch::new(
            sources(flags, &opts, words)?,
            runtime.handle().clone(),
        )?),
        (true, _) => bail!("--watch takes a target and nothing else, as in: brine --watch '*'"),
        (false, []) => None,
        (false, _) => bail!("--web takes no target"),
    };
    if serves {
        let port = Fields(&opts).number("web_port")?.unwrap_or(0);
        let url = web::start(&opts, port, roster_ids(&opts)?, &runtime)?;
        writeln!(std::io::stdout(), "{url}").context("cannot print the page's URL")?;
    }
    match watch {
        Some(watch) => {
            signals::guide(&watch, &runtime)?;
            watch.run();
        }
        None => signals::wait(&runtime)?,
    }
    runtime.shutdown_background();
    Ok(SUCCESS)
}

fn sources(mut flags: Map, opts: &Map, words: &[String]) -> Result<Sources> {
    if opts.is_set("ssh_askpass") {
        let ask = terminal::asker().context("--askpass needs a terminal")?;
        flags.insert("ssh_passwd", ask("Password: ", Echo::Hidden)?);
    }
    Ok(Sources {
        target: super::target(&flags, words),
        gather: Box::new(move || config::gather(flags.clone())),
        client: Client::new(ConfigFiles::standard(), terminal::asker()),
    })
}

/// The scan roster lists only what a target finds.
fn roster_ids(opts: &Map) -> Result<Vec<String>> {
    if opts.get_str("roster") == Some("scan") {
        return Ok(Vec::new());
    }
    let master = Master::new(opts)?;
    let roster = Roster::load(opts, "", &|path| master.render_local(path))?;
    Ok(roster.hosts().keys().map(Value::to_string).collect())
}

fn print_events(opts: &Map, glob: &str) -> Result<u8> {
    let folder = opts.get_str("config_dir").unwrap_or_default();
    let lines = Address::of(opts).listen(false)?;
    let lines = lines.with_context(|| {
        format!(
            "no watch is running with the config folder {folder}; start one with: brine --watch '*'"
        )
    })?;
    for line in lines.lines() {
        let line = line?;
        let Ok((tag, _)) = bus::parse(&line) else {
            break;
        };
        // What this reader has lost may have matched.
        let is_wanted = fnmatch(&tag, glob) || tag == bus::OWN_GAP;
        match is_wanted.then(|| writeln!(std::io::stdout(), "{line}")) {
            Some(Err(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => {
                return Ok(SUCCESS);
            }
            Some(Err(error)) => return Err(error).context("cannot write the output"),
            _ if tag == bus::STOPPED => return Ok(SUCCESS),
            _ => {}
        }
    }
    bail!("the watch has ended without a last event, so some may be missing")
}
