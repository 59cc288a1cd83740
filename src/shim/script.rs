//! The command lines that go to a host's login shell, whichever shell that is.

use std::sync::LazyLock;

use anyhow::{Result, ensure};

use super::{Launch, Thin};

static SHIM: LazyLock<String> = LazyLock::new(|| one_line(include_str!("shim.sh")));

/// Quotes a word alike for sh, bash, zsh, fish and tcsh. Between single quotes fish still reads
/// backslashes and tcsh still reads `!`, so those go outside. tcsh takes no newline at all.
pub fn quote(word: &str) -> Result<String> {
    ensure!(
        !word.contains(['\n', '\r', '\0']),
        "{word:?} cannot be passed to a login shell: it has several lines"
    );
    let escaped = word.chars().map(|c| {
        if "'\\!".contains(c) {
            format!("'\\{c}'")
        } else {
            c.to_string()
        }
    });
    Ok(format!("'{}'", escaped.collect::<String>()))
}

/// Joins the lines of a script that keeps each command on one line.
pub fn one_line(script: &str) -> String {
    let lines = script
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let opens_block =
        |line: &str| ["{", "do", "then", "else"].contains(&line.rsplit(' ').next().unwrap_or(line));
    lines
        .flat_map(|line| [line, if opens_block(line) { " " } else { ";" }])
        .collect()
}

/// The command that runs `script` in `sh` with these arguments.
pub fn sh(script: &str, arguments: &[&str]) -> Result<String> {
    let words = [script, "brine"]
        .into_iter()
        .chain(arguments.iter().copied())
        .map(quote);
    Ok(format!(
        "/bin/sh -c {}",
        words.collect::<Result<Vec<_>>>()?.join(" ")
    ))
}

pub fn command(launch: &Launch, token: &str, holds: bool) -> Result<String> {
    let ids: Vec<String> = Thin::all().into_iter().map(|thin| thin.id).collect();
    let on = |is_on: bool| if is_on { "1" } else { "" };
    let suffix = if launch.random_dir {
        &format!("-{token}")
    } else {
        ""
    };
    let (parent, ids) = (
        launch.thin_dir.as_deref().unwrap_or_default(),
        ids.join(" "),
    );
    let settings = [
        token,
        &ids,
        parent,
        suffix,
        on(launch.tty),
        on(launch.wipe),
        on(holds),
        on(launch.thin == Some(false)),
    ];
    // Salt expands variables in `set_path`, which is how users keep the old `$PATH`.
    let path = launch
        .set_path
        .as_ref()
        .map(|path| format!("export PATH=\"{}\";", path.trim_matches(['"', '\''])));
    let path = path.unwrap_or_default();
    let mut command = sh(&format!("{path}{}", *SHIM), &settings)?;
    if let Some(sudo) = &launch.sudo {
        // sudo may itself be on that path.
        command = format!("{} {command}", sudo.prefix(token, &path, launch.tty)?);
    }
    Ok(format!("{}exec {command}", super::windows::GUARD))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_reaches_sh_unchanged_through_each_installed_login_shell() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet: Vec<char> = "ab '\"\\!$`*?~{}()[];&|<>#%^=é\t".chars().collect();
        let words: Vec<String> = (0..200)
            .map(|n| {
                (0..n % 12)
                    .filter_map(|_| random.choice(&alphabet))
                    .collect()
            })
            .collect();
        let command = sh(
            "printf '%s\\n' \"$@\"",
            &words.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .unwrap();
        for shell in ["sh", "bash", "zsh", "fish", "tcsh"] {
            match std::process::Command::new(shell)
                .args(["-c", &command])
                .output()
            {
                Ok(printed) => {
                    assert_eq!(
                        String::from_utf8_lossy(&printed.stdout)
                            .lines()
                            .collect::<Vec<_>>(),
                        words,
                        "{shell}"
                    )
                }
                Err(error) => assert_ne!(shell, "sh", "{error}"),
            }
        }
        assert!(quote("two\nlines").is_err());
    }
}
