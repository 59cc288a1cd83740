//! How a user's command line or script becomes a command on Windows.

use super::prelude::*;
use crate::data::windows_words::{for_powershell, program_and_rest};

const POWERSHELL_FLAGS: [&str; 4] = [
    "-NonInteractive",
    "-NoProfile",
    "-ExecutionPolicy",
    "Bypass",
];

fn is_named(program: &str, names: &[&str]) -> bool {
    let stem = Path::new(program).file_stem().unwrap_or_default();
    names.iter().any(|name| stem.eq_ignore_ascii_case(name))
}

fn is_powershell(shell: &str) -> bool {
    is_named(shell, &["powershell", "pwsh"])
}

fn texts(words: &[Value]) -> Vec<String> {
    words.iter().map(Value::to_string).collect()
}

/// `line` is text, or a list of words. PowerShell reads it whenever it is the shell, as in Salt.
pub fn of_line(line: &Value, shell: &str, through_shell: bool) -> Result<Command> {
    let powershell = || Command::new(shell).args(POWERSHELL_FLAGS).arg("-Command");
    let text = line.to_string();
    Ok(match line {
        Value::List(words) if is_powershell(shell) => {
            powershell().arg(for_powershell(&texts(words)))
        }
        Value::List(words) => Command::default().args(texts(words)),
        _ if is_powershell(shell) => powershell().arg(text),
        _ if !through_shell => {
            let (program, rest) = program_and_rest(&text);
            Command::new(program).verbatim(rest)
        }
        _ if is_named(shell, &["cmd"]) => {
            ensure!(
                !text.trim().contains(['\n', '\r']),
                "cmd.exe would run only the first line; join the lines with &&, or use cmd.script"
            );
            Command::new(shell).verbatim(&format!(r#"/d /s /c "{}""#, text.trim()))
        }
        _ => Command::shell(shell, &text),
    })
}

/// What comes before the path of a script, which goes by its extension here.
pub fn interpreter(name: &str, shell: &str) -> Result<Command> {
    let extension = Path::new(name).extension().unwrap_or_default();
    match extension.to_string_lossy().to_lowercase().as_str() {
        "ps1" => {
            let shell = if is_powershell(shell) {
                shell
            } else {
                "powershell"
            };
            Ok(Command::new(shell).args(POWERSHELL_FLAGS).arg("-File"))
        }
        "bat" | "cmd" | "exe" | "com" => Ok(Command::default()),
        _ if is_powershell(shell) || is_named(shell, &["cmd"]) => {
            bail!(
                "Windows cannot run {name}; end its name in .ps1, .bat or .cmd, or name a `shell`"
            )
        }
        _ => Ok(Command::new(shell)),
    }
}

/// Text is passed on as it was written, and a list word by word.
pub fn with_arguments(command: Command, arguments: &Value) -> Command {
    match arguments {
        Value::Str(line) => command.verbatim(line),
        other => command.args(texts(other.items())),
    }
}

impl Host {
    /// `%NAME%` gives way to the variable, if that is set.
    pub fn expand_variables(&self, text: &str) -> String {
        let environment = self.environment();
        let piece = |(at, piece): (usize, &str)| {
            let name = std::ffi::OsString::from(piece.to_uppercase());
            match (at % 2, environment.get(&name)) {
                (0, _) => piece.to_owned(),
                (_, Some(value)) => value.to_string_lossy().into_owned(),
                (_, None) => format!("%{piece}%"),
            }
        };
        match text.matches('%').count() % 2 {
            0 => text.split('%').enumerate().map(piece).collect(),
            _ => text.into(),
        }
    }
}
