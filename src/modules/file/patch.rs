//! The host's `patch` program.

use crate::runtime::prelude::*;

/// Patches a file, or the files below a folder, and leaves no rejects beside them.
pub fn command(target: &Path, patch: &Path, options: &[String], host: &Host) -> Result<Command> {
    let program = host
        .which("patch")
        .context("patch executable not found on minion")?;
    let has = |prefixes: &[&str]| {
        options
            .iter()
            .any(|option| prefixes.iter().any(|prefix| option.starts_with(prefix)))
    };
    let command = Command::new(program)
        .args(options)
        .arg_if(!has(&["-R"]), "--forward");
    let command = command
        .arg_if(!has(&["-r", "--reject-file"]), "--reject-file=-")
        .arg("-i")
        .arg(patch);
    Ok(match host.is_folder(target) {
        true => command
            .arg("-d")
            .arg(target)
            .arg_if(!has(&["-p", "--strip"]), "--strip=0"),
        false => command.arg(target),
    })
}
