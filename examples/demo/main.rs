//! brine's main job, with nothing installed and no root: `cargo run --release --example demo`.
//!
//! It starts three SSH hosts on loopback and applies the state tree beside this file to a scratch
//! folder.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod hosts;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Result, ensure};

fn main() -> Result<ExitCode> {
    // Cargo builds no programs for an example, so this one is also brine, when it is started under
    // that name.
    if std::env::args_os()
        .next()
        .is_some_and(|name| name == "brine")
    {
        return Ok(brine::main());
    }
    // The thin must be able to run there, which a /tmp mounted noexec would prevent.
    let program = std::env::current_exe()?;
    let scratch = tempfile::Builder::new()
        .prefix("demo-")
        .tempdir_in(program.parent().unwrap_or(&program))?;
    let mut hosts = hosts::Hosts::new(scratch.path())?;
    for id in ["web1", "web2", "db1"] {
        hosts.add(id)?;
    }
    hosts.write_master(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/demo"))?;
    println!(
        "Three SSH hosts listen on loopback.\n\n$ export SALT_CONFIG_DIR={}",
        scratch.path().display()
    );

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
    for (purpose, arguments) in steps {
        let shown = arguments.iter().map(|word| {
            if word.contains(['*', ' ']) {
                format!("'{word}'")
            } else {
                word.to_string()
            }
        });
        println!(
            "\n# {purpose}\n$ brine {}",
            shown.collect::<Vec<_>>().join(" ")
        );
        let started = Instant::now();
        let mut brine = Command::new(&program);
        brine
            .arg0("brine")
            .args(arguments)
            .current_dir(&scratch)
            .env("SALT_CONFIG_DIR", scratch.path());
        // The hosts need none of your own SSH settings.
        let status = brine.env("HOME", scratch.path()).status()?;
        ensure!(status.success(), "brine failed: {status}");
        println!("({} ms)", started.elapsed().as_millis());
    }
    Ok(ExitCode::SUCCESS)
}
