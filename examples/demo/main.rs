//! brine's main job, with nothing installed and no root: `cargo run --release --example demo`.
//!
//! It starts three SSH hosts on loopback and applies the state tree beside this file to a scratch
//! folder. After `-- --watch` it shows a beacon, a reactor and the web page instead.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod hosts;
mod watch;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Result, bail, ensure};

const HOSTS: [&str; 3] = ["web1", "web2", "db1"];

fn main() -> Result<ExitCode> {
    let words = Vec::from_iter(std::env::args_os());
    let show = match &words[..] {
        // Cargo builds no programs for an example, so this one is also brine, when it is started
        // under that name.
        [name, ..] if name == "brine" => return Ok(brine::main()),
        [_] => show_jobs,
        [_, flag] if flag == "--watch" => watch::show,
        _ => bail!("the demo takes --watch, or nothing"),
    };
    // The thin must be able to run there, which a /tmp mounted noexec would prevent.
    let program = std::env::current_exe()?;
    let scratch = tempfile::Builder::new()
        .prefix("demo-")
        .tempdir_in(program.parent().unwrap_or(&program))?;
    let mut hosts = hosts::Hosts::new(scratch.path())?;
    for id in HOSTS {
        hosts.add(id)?;
    }
    hosts.write_master(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/demo"))?;
    println!(
        "Three SSH hosts listen on loopback.\n\n$ export SALT_CONFIG_DIR={}",
        scratch.path().display()
    );
    show(scratch.path())?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the command line, too.
fn brine(folder: &Path, purpose: &str, arguments: &[&str]) -> Result<Command> {
    let shown = arguments.iter().map(|word| {
        if word.contains(['*', ' ']) {
            format!("'{word}'")
        } else {
            word.to_string()
        }
    });
    println!("\n# {purpose}\n$ brine {}", Vec::from_iter(shown).join(" "));
    let mut brine = Command::new(std::env::current_exe()?);
    brine.arg0("brine").args(arguments).current_dir(folder);
    // The hosts need none of your own SSH settings.
    brine.env("SALT_CONFIG_DIR", folder).env("HOME", folder);
    Ok(brine)
}

fn run(folder: &Path, purpose: &str, arguments: &[&str]) -> Result<()> {
    let started = Instant::now();
    let status = brine(folder, purpose, arguments)?.status()?;
    ensure!(status.success(), "brine failed: {status}");
    println!("({} ms)", started.elapsed().as_millis());
    Ok(())
}

fn show_jobs(folder: &Path) -> Result<()> {
    let steps: [(&str, &[&str]); 6] = [
        ("Reach every host", &["*", "test.ping"]),
        (
            "See what the states would do",
            &["db1", "state.apply", "test=True", "--state-output=terse"],
        ),
        ("Apply them to one host", &["db1", "state.apply"]),
        (
            "And to the others",
            &["web*", "state.apply", "--state-output=terse"],
        ),
        (
            "Apply them again: nothing changes, or this would exit with 2",
            &["*", "state.apply", "--state-output=terse", "--exit-changes"],
        ),
        (
            "Look at the result",
            &["*", "cmd.run", "cat $HOME/site/site.conf", "--out=txt"],
        ),
    ];
    steps
        .iter()
        .try_for_each(|(purpose, arguments)| run(folder, purpose, arguments))
}
