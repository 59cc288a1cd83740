//! The commands and scripts that users write, with the options that Salt's `cmd` functions and states share.

use std::time::Duration;


use crate::data::words::split_words;
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::sys::unix::process::default_shell;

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
        /// Texts that make it a success if standard output holds one: a list, or with commas between.
        success_stdout: CommaList,
        /// The same for standard error.
        success_stderr: CommaList,
        /// brine logs neither commands nor their output.
        _output_loglevel: Needless,
        /// brine logs neither commands nor their output.
        _log_callback: Needless,
        /// It streams output into a minion's log, and brine logs no output.
        _use_vt: Needless,
        /// Only Windows needs one for `runas`.
        _password: Needless,
        /// Only PowerShell takes an encoded command.
        _encoded_cmd: Needless,
    }
    pub struct Rendering {
        templating: Templating,
        /// Pillar for the template, merged over the host's.
        pillar: Map,
        _pillarenv: Unsupported,
        /// Further variables for the template.
        kwargs: Rest,
    }
}

/// The folder with the stand-in for `salt-call`, made once in a job on a host that has no Salt.
#[derive(Default)]
struct StandIn(Option<Option<Scratch>>);

/// What a command left, after the options that change its status and output.
pub struct Finished {
    pub output: Output,
    in_background: bool,
}

impl From<Finished> for Map {
    fn from(Finished { output, in_background }: Finished) -> Map {
        let retcode = (!in_background).then_some(output.retcode);
        map! {"pid" => output.pid, "retcode" => retcode, "stdout" => output.stdout, "stderr" => output.stderr}
    }
}

impl Rendering {
    /// Without a template, nothing reads the further keywords.
    pub fn pass_over_unread(&self, function: &str, host: &Host) -> Result<()> {
        if self.templating.is_wanted() { Ok(()) } else { host.pass_over(function, &self.kwargs.0) }
    }

    fn variables(&self, host: &Host) -> Result<Map> {
        let mut variables = self.kwargs.0.clone();
        if !self.pillar.is_empty() {
            let mut pillar = Map::clone(&*host.pillar()?);
            crate::data::merge::update(&mut pillar, self.pillar.clone(), false);
            variables.insert("pillar", pillar);
        }
        Ok(variables)
    }

    /// Renders a command, and the folder that it runs in.
    pub fn command(&self, line: &Value, options: &mut Options, host: &Host) -> Result<Value> {
        if !self.templating.is_wanted() {
            return Ok(line.clone());
        }
        let variables = self.variables(host)?;
        let render = |text: &str| self.templating.render("the command", text, variables.clone(), host);
        options.cwd = options.cwd.as_deref().map(render).transpose()?;
        match line {
            Value::List(words) => words.iter().map(|word| render(&word.to_string())).collect(),
            line => Ok(render(&line.to_string())?.into()),
        }
    }
}

impl Options {
    pub fn shell_program(&self) -> String {
        self.shell.clone().filter(|shell| !shell.is_empty()).unwrap_or_else(default_shell)
    }

    /// `line` is text, or a list of words.
    pub fn command(&self, line: &Value, shell_by_default: bool, host: &Host) -> Result<Command> {
        let shell = self.shell_program();
        ensure!(host.which(&shell).is_some(), "The shell {shell} is not available");
        Ok(match line {
            Value::List(words) => Command::default().args(words.iter().map(Value::to_string)),
            line if self.python_shell.unwrap_or(shell_by_default) => Command::shell(&shell, &line.to_string()),
            line => Command::default().args(split_words(&line.to_string())?),
        })
    }

    /// Whatever the command does is the user's doing, so this is a `Host`'s: guards run in a dry run too.
    pub fn run(&self, mut command: Command, line: impl Into<Value>, host: &Host) -> Result<Finished> {
        let line = line.into();
        let words: Vec<_> = line.items().iter().map(Value::to_string).collect();
        host.permit_command(&words.join(" "))?;
        let label = line.to_string();
        let text = |value: &Value| if value.is_null() { String::new() } else { value.to_string() };
        command.env.extend(self.env.iter().map(|(name, value)| (name.to_string().into(), text(value).into())));
        command.cwd = self.cwd.as_ref().filter(|cwd| !cwd.is_empty()).map(PathBuf::from);
        // A command that reads `PATH`, perhaps to save it, should not see a folder that is gone after the run.
        if label.contains("salt-call") || !label.contains("PATH") {
            command.append_path = host.memo(|stand_in: &mut StandIn| {
                let folder = stand_in.0.get_or_insert_with(|| make_stand_in(host));
                folder.as_ref().map(|folder| folder.path().to_owned())
            });
        }
        (command.runas, command.group) = (self.runas.clone(), self.group.clone());
        (command.login_shell, command.prepend_path) = (Some(self.shell_program()), self.prepend_path.clone());
        (command.clean_env, command.keep_locale) = (self.clean_env, !self.reset_system_locale);
        command.umask = self.umask.map(|Mode(mask)| mask);
        let streams = &mut command.streams;
        let stdin = self
            .stdin
            .as_ref()
            .map(|text| if self.stdin_raw_newlines { text.clone() } else { text.replace(r"\n", "\n") });
        streams.stdin = stdin.filter(|_| !self.bg).map(String::into_bytes);
        streams.timeout =
            self.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|it| !it.is_zero());
        (streams.background, streams.latin1) = (self.bg, self.output_encoding.is_some());
        let mut output = host.probe(&command)?;
        if output.timed_out {
            let stdout = format!("{label} : Timed out after {} seconds", self.timeout.unwrap_or_default());
            output = Output { stdout, stderr: String::new(), retcode: 1, ..output };
        } else {
            self.settle(&mut output, host)?;
        }
        if self.hide_output {
            (output.stdout, output.stderr) = Default::default();
        }
        host.set_retcode(if self.ignore_retcode { 0 } else { output.retcode });
        Ok(Finished { output, in_background: self.bg })
    }

    fn settle(&self, output: &mut Output, host: &Host) -> Result<()> {
        for text in [&mut output.stdout, &mut output.stderr] {
            if let Some(encoding) = &self.output_encoding {
                let bytes = host.recode(text.chars().map(|c| c as u8).collect(), encoding, "utf-8", "ignore")?;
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

    /// Runs content from a file that lasts only as long as the command. `start` makes the command from its path.
    pub fn run_file(
        &self,
        name: &str,
        content: &[u8],
        start: &dyn Fn(&Path) -> Command,
        host: &Host,
    ) -> Result<Finished> {
        let runas = self.runas.as_ref().or(host.invocation.runas.as_ref()).filter(|name| !name.is_empty());
        let user = runas.map_or(Ok(None), |name| host.find_user(name))?;
        // Another user cannot enter the thin's own folder.
        let folder = if user.is_some() { Scratch::within_reach()? } else { Scratch::new()? };
        let path = folder.add_program(name, content, user.as_ref())?;
        let finished = self.run(start(&path), name, host);
        if self.bg {
            // It may not have been read yet.
            folder.keep();
        }
        finished
    }

    /// `None` if there is no such source.
    pub fn run_script(
        &self,
        source: &str,
        arguments: &Value,
        rendering: &Rendering,
        host: &Host,
    ) -> Result<Option<Finished>> {
        let source = Source::parse(source, host.saltenv())?;
        if matches!(&source, Source::Served(file) if host.served_info(file)?.is_none()) {
            return Ok(None);
        }
        let (fetched, variables) = (host.fetch(&source, true)?, rendering.variables(host)?);
        let script = rendering.templating.render_content(fetched, &source, variables, host)?.bytes(host)?;
        let first_line = script.split(|&byte| byte == b'\n').next().unwrap_or_default();
        ensure!(
            !(first_line.starts_with(b"#!") && first_line.ends_with(b"\r")),
            "{source} has Windows line endings (CRLF), which break its #! line; save it with LF"
        );
        let arguments = match arguments {
            Value::Str(line) => split_words(line)?,
            other => other.items().iter().map(Value::to_string).collect(),
        };
        let shell = (!script.starts_with(b"#!") && !script.starts_with(b"\x7fELF")).then(|| self.shell_program());
        let start = |path: &Path| Command::default().args(&shell).arg(path).args(&arguments);
        self.run_file(&source.file_name(), &script, &start, host).map(Some)
    }
}

pub fn script_not_found() -> Map {
    map! {"pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true}
}

fn make_stand_in(host: &Host) -> Option<Scratch> {
    let thin = crate::sys::unix::os::THIN.get().filter(|_| host.which("salt-call").is_none())?;
    let folder = Scratch::new().ok()?;
    folder.add_link("salt-call", thin).ok()?;
    Some(folder)
}

/// Runs a line below `root`, with the kernel's file systems and `binds` mounted there for just that long.
pub fn chroot_command(root: &str, line: &str, binds: &[String], options: &mut Options, host: &Host) -> Command {
    // In a mount namespace of its own, so that nothing stays mounted however the command ends.
    const SCRIPT: &str = r#"root=$1 user=$2 shell=$3 line=$4; shift 4
        for bound do [ ! -d "$root$bound" ] || mount --rbind "$bound" "$root$bound" || exit; done
        exec chroot ${user:+"--userspec=$user"} "$root" "$shell" -c "$line""#;
    let user =
        options.runas.replace(String::new()).map(|user| format!("{user}:{}", options.group.take().unwrap_or_default()));
    let shell = if host.is_file(format!("{root}/bin/bash")) { "/bin/bash" } else { "/bin/sh" };
    let unshare = Command::new("unshare").args(["--mount", "sh", "-c", SCRIPT, "sh"]);
    unshare.args([root, &user.unwrap_or_default(), shell, line, "/dev", "/proc", "/sys"]).args(binds)
}
