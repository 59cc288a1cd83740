//! The commands that users write, with the options that Salt's `cmd` functions, states and guards
//! share.

use std::time::Duration;

use super::prelude::*;
use super::stand_in;
use crate::data::words::split_words;
use crate::function::CommaList;
use crate::sys::process::default_shell;

arguments! {
    #[derive(Clone)]
    pub struct Options {
        /// The folder to run in; else the user's home.
        cwd: Option<String>,
        /// Text for standard input, where `\n` stands for a new line.
        stdin: Option<String>,
        /// The user to run as, with that user's login environment.
        runas: Option<String>,
        /// The group to run as.
        group: Option<String>,
        /// The shell; else the login's.
        shell: Option<String>,
        /// Whether a shell reads the line, or it is only split into words.
        python_shell: Option<bool>,
        /// Environment variables to add.
        env: Map,
        /// Start from an empty environment.
        clean_env: bool,
        /// A folder to put first on `PATH`.
        prepend_path: Option<String>,
        /// Drop white space from the end of the output.
        rstrip: bool = true,
        /// The umask, in octal.
        umask: Option<Mode>,
        /// The encoding of the output, if not UTF-8.
        output_encoding: Option<String>,
        /// Return no output.
        hide_output: bool,
        /// Seconds after which the command, and all that it started, is killed.
        timeout: Option<f64>,
        /// Run in the C locale.
        reset_system_locale: bool = true,
        /// Do not fail the run for the exit status.
        ignore_retcode: bool,
        /// Start the command and do not wait for it.
        bg: bool,
        /// Leave `\n` in `stdin` as it is.
        stdin_raw_newlines: bool,
        /// Exit statuses that count as 0.
        success_retcodes: CommaList,
        /// Texts that make it a success if standard output holds one: a list, or with commas
        /// between.
        success_stdout: CommaList,
        /// The same for standard error.
        success_stderr: CommaList,
        /// brine logs neither commands nor their output.
        _output_loglevel: Needless,
        /// brine logs neither commands nor their output.
        _log_callback: Needless,
        /// It streams output into a minion's log, and brine logs no output.
        _use_vt: Needless,
        /// Only Windows would need one for `runas`, and there both are refused.
        _password: Needless,
        /// Only PowerShell takes an encoded command, and on Windows this is refused.
        _encoded_cmd: Needless,
    }
}

/// What a command left, after the options that change its status and output.
pub struct Finished {
    pub output: Output,
    in_background: bool,
}

impl From<Finished> for Map {
    fn from(
        Finished {
            output,
            in_background,
        }: Finished,
    ) -> Map {
        let retcode = (!in_background).then_some(output.retcode);
        map! {
            "pid" => output.pid,
            "retcode" => retcode,
            "stdout" => output.stdout,
            "stderr" => output.stderr,
        }
    }
}

impl Options {
    pub fn shell_program(&self) -> String {
        self.shell
            .clone()
            .filter(|shell| !shell.is_empty())
            .unwrap_or_else(default_shell)
    }

    /// `line` is text, or a list of words.
    pub fn command(&self, line: &Value, shell_by_default: bool, host: &Host) -> Result<Command> {
        let shell = self.shell_program();
        ensure!(
            host.which(&shell).is_some(),
            "The shell {shell} is not available"
        );
        #[cfg(windows)]
        return super::windows_command::of_line(
            line,
            &shell,
            self.python_shell.unwrap_or(shell_by_default),
        );
        #[cfg(unix)]
        Ok(match line {
            Value::List(words) => Command::default().args(words.iter().map(Value::to_string)),
            line if self.python_shell.unwrap_or(shell_by_default) => {
                Command::shell(&shell, &line.to_string())
            }
            line => Command::default().args(split_words(&line.to_string())?),
        })
    }

    pub fn run(
        &self,
        mut command: Command,
        line: impl Into<Value>,
        live: &Live,
    ) -> Result<Finished> {
        let line = line.into();
        let words: Vec<_> = line.items().iter().map(Value::to_string).collect();
        live.permit_command(&words.join(" "))?;
        let label = line.to_string();
        let text = |value: &Value| {
            if value.is_null() {
                String::new()
            } else {
                value.to_string()
            }
        };
        command.env.extend(
            self.env
                .iter()
                .map(|(name, value)| (name.to_string().into(), text(value).into())),
        );
        command.cwd = self
            .cwd
            .as_ref()
            .filter(|cwd| !cwd.is_empty())
            .map(PathBuf::from);
        if !self.sets_own_path() {
            command.append_path = stand_in::folder(live);
        }
        (command.runas, command.group) = (self.runas.clone(), self.group.clone());
        (command.login_shell, command.prepend_path) =
            (Some(self.shell_program()), self.prepend_path.clone());
        (command.clean_env, command.keep_locale) = (self.clean_env, !self.reset_system_locale);
        command.umask = self.umask.map(|Mode(mask)| mask);
        let streams = &mut command.streams;
        let stdin = self.stdin.as_ref().map(|text| {
            if self.stdin_raw_newlines {
                text.clone()
            } else {
                text.replace(r"\n", "\n")
            }
        });
        streams.stdin = stdin.filter(|_| !self.bg).map(String::into_bytes);
        streams.timeout = self
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .filter(|it| !it.is_zero());
        (streams.background, streams.latin1) = (self.bg, self.output_encoding.is_some());
        let mut output = live.run(&command)?;
        if output.timed_out {
            let stdout = format!(
                "{label} : Timed out after {} seconds",
                self.timeout.unwrap_or_default()
            );
            output = Output {
                stdout,
                stderr: String::new(),
                retcode: 1,
                ..output
            };
        } else {
            self.settle(&mut output, live)?;
        }
        if self.hide_output {
            (output.stdout, output.stderr) = Default::default();
        }
        live.set_retcode(if self.ignore_retcode {
            0
        } else {
            output.retcode
        });
        Ok(Finished {
            output,
            in_background: self.bg,
        })
    }

    fn sets_own_path(&self) -> bool {
        self.clean_env || self.prepend_path.is_some() || self.env.contains_key("PATH")
    }

    fn settle(&self, output: &mut Output, host: &Host) -> Result<()> {
        for text in [&mut output.stdout, &mut output.stderr] {
            if let Some(encoding) = &self.output_encoding {
                let bytes = host.recode(
                    text.chars().map(|c| c as u8).collect(),
                    encoding,
                    "utf-8",
                    "ignore",
                )?;
                *text = String::from_utf8_lossy(&bytes).into_owned();
            }
            if self.rstrip {
                text.truncate(text.trim_end().len());
            }
        }
        let mut codes = self.success_retcodes.0.iter();
        let holds = |said: &str, texts: &[String]| texts.iter().any(|text| said.contains(text));
        if codes.any(|code| code.trim().parse() == Ok(output.retcode))
            || holds(&output.stdout, &self.success_stdout.0)
            || holds(&output.stderr, &self.success_stderr.0)
        {
            output.retcode = 0;
        }
        Ok(())
    }

    /// Runs content from a file that lasts only as long as the command. `start` makes the command
    /// from its path.
    pub fn run_file(
        &self,
        name: &str,
        content: &[u8],
        start: &dyn Fn(&Path) -> Command,
        live: &Live,
    ) -> Result<Finished> {
        let runas = self
            .runas
            .as_ref()
            .or(live.invocation.runas.as_ref())
            .filter(|name| !name.is_empty());
        let user = runas.map_or(Ok(None), |name| live.find_user(name))?;
        // Another user cannot enter the thin's own folder.
        let folder = if user.is_some() {
            Scratch::within_reach()?
        } else {
            Scratch::new()?
        };
        let path = folder.add_program(name, content, user.as_ref())?;
        let finished = self.run(start(&path), name, live);
        if self.bg {
            // It may not have been read yet.
            folder.keep();
        }
        finished
    }
}
