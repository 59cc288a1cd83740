//! Commands: what to run, as whom, and in what surroundings.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::accounts::User;
use super::machine::{Environment, Identity, Launch, Streams, machine};
use super::os;
use crate::data::{Map, locked};
use crate::sys::{Caller, Host, Live};

/// Appended to a login's `PATH`, which often lacks them, as Salt does.
const SYSTEM_PATH: [&str; 6] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];
const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// Set to `C` so that output can be parsed.
const LOCALE_VARIABLES: [&str; 13] = [
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_MESSAGES",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
    "LANGUAGE",
];

/// Variables that the job has set (`Some`) or removed (`None`) for all its later commands. Kept
/// with `Scope::memo`.
#[derive(Default)]
pub struct JobEnvironment(pub BTreeMap<String, Option<String>>);

/// What logging in has given each user, by uid. It is kept for one state only, since the next may
/// find it changed.
#[derive(Default)]
pub struct Logins {
    environments: BTreeMap<(u32, String), Environment>,
    groups: BTreeMap<u32, Vec<u32>>,
}

/// An argument list; no shell reads it unless it is made with `Command::shell`.
///
/// It runs in the C locale, in the home folder, with the state's `runas` and `umask`, and with
/// nothing on its input.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub clean_env: bool,
    pub keep_locale: bool,
    pub prepend_path: Option<String>,
    pub append_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub runas: Option<String>,
    pub group: Option<String>,
    /// The shell whose login gives `runas` its environment; else `/bin/sh`.
    pub login_shell: Option<String>,
    pub umask: Option<u32>,
    pub streams: Streams,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub program: String,
    pub pid: u32,
    /// Negative for the signal that ended it.
    pub retcode: i32,
    /// As written, with U+FFFD for bytes that are not UTF-8.
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.retcode == 0
    }

    /// Standard output without trailing white space, or an error with what the command said.
    /// Arguments are not shown.
    pub fn checked(mut self) -> Result<String> {
        ensure!(!self.timed_out, "{} ran out of time", self.program);
        ensure!(
            self.succeeded(),
            "{} failed with status {}: {}",
            self.program,
            self.retcode,
            self.complaint()
        );
        self.stdout.truncate(self.stdout.trim_end().len());
        Ok(self.stdout)
    }

    /// Standard error, or standard output if that is empty.
    pub fn complaint(&self) -> &str {
        Some(self.stderr.trim())
            .filter(|said| !said.is_empty())
            .unwrap_or(self.stdout.trim())
    }
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Command {
        Command::default().arg(program)
    }

    /// A line that the user wrote to be read by a shell.
    pub fn shell(shell: &str, line: &str) -> Command {
        Command {
            login_shell: Some(shell.into()),
            ..Command::new(shell).args(["-c", line])
        }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Command {
        self.argv.push(argument.as_ref().to_owned());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        arguments.into_iter().fold(self, Command::arg)
    }

    /// Ends the command line with text that the program gets as it was written.
    #[cfg(windows)]
    pub fn verbatim(mut self, text: &str) -> Command {
        let quoted =
            |word: &OsString| crate::data::windows_words::for_program(&word.to_string_lossy());
        self.argv
            .iter_mut()
            .skip(1)
            .for_each(|word| *word = quoted(word).into());
        self.streams.is_verbatim = true;
        self.arg_if(!text.is_empty(), text)
    }

    pub fn arg_if(self, wanted: bool, argument: impl AsRef<OsStr>) -> Command {
        if wanted { self.arg(argument) } else { self }
    }

    /// `FLAG VALUE`, if there is a value.
    pub fn option(self, flag: &str, value: Option<impl ToString>) -> Command {
        match value {
            Some(value) => self.arg(flag).arg(value.to_string()),
            None => self,
        }
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Command {
        self.env
            .push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    pub fn envs(self, variables: &Map) -> Command {
        variables.iter().fold(self, |command, (name, value)| {
            command.env(name.to_string(), value.to_string())
        })
    }

    pub fn cwd(self, folder: impl Into<PathBuf>) -> Command {
        Command {
            cwd: Some(folder.into()),
            ..self
        }
    }

    pub fn runas(self, user: Option<impl Into<String>>) -> Command {
        Command {
            runas: user.map(Into::into),
            ..self
        }
    }

    /// The way to hand a command a secret.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Command {
        self.streams.stdin = Some(bytes.into());
        self
    }

    /// Sends standard error to standard output.
    pub fn merge_stderr(mut self) -> Command {
        self.streams.merge_stderr = true;
        self
    }

    /// After this long, the command and all that it started are killed.
    pub fn timeout(mut self, limit: Duration) -> Command {
        self.streams.timeout = Some(limit);
        self
    }

    pub(in crate::sys) fn run_plainly(&self) -> Result<Output> {
        let mut environment = inherited_environment();
        environment.insert("LC_ALL".into(), "C".into());
        self.launch(environment, Path::new("/"), None, None)
    }

    fn launch(
        &self,
        environment: Environment,
        cwd: &Path,
        identity: Option<Identity>,
        umask: Option<u32>,
    ) -> Result<Output> {
        let (program, arguments) = self.argv.split_first().context("the command is empty")?;
        let streams = &self.streams;
        let ended = machine().run(Launch {
            program,
            arguments,
            environment,
            cwd,
            identity,
            umask,
            streams,
        });
        let program = program.to_string_lossy().into_owned();
        let ended = ended.with_context(|| format!("Unable to run '{program}'"))?;
        let text = |bytes: Vec<u8>| match streams.latin1 {
            true => bytes.into_iter().map(char::from).collect(),
            false => String::from_utf8_lossy(&bytes).into_owned(),
        };
        Ok(Output {
            program,
            pid: ended.pid,
            retcode: ended.retcode,
            stdout: text(ended.stdout),
            stderr: text(ended.stderr),
            timed_out: ended.timed_out,
        })
    }
}

fn inherited_environment() -> Environment {
    let mut environment = machine().environment();
    environment.insert("PATH".into(), search_path());
    environment
}

/// The `PATH` that commands get.
pub fn search_path() -> OsString {
    let own = machine()
        .environment()
        .remove(OsStr::new("PATH"))
        .unwrap_or_default();
    if cfg!(windows) {
        return own;
    }
    let mut folders: Vec<PathBuf> = std::env::split_paths(&own)
        .filter(|folder| folder.is_absolute())
        .collect();
    let missing: Vec<_> = SYSTEM_PATH
        .map(PathBuf::from)
        .into_iter()
        .filter(|it| !folders.contains(it))
        .collect();
    folders.extend(missing);
    std::env::join_paths(folders).unwrap_or(own)
}

/// The shell that reads users' command lines.
pub fn default_shell() -> String {
    match cfg!(windows) {
        true => os::variable("COMSPEC").unwrap_or("cmd.exe".into()),
        false => os::variable("SHELL").unwrap_or("/bin/sh".into()),
    }
}

pub fn find_program(name: &str, path: &OsStr) -> Option<PathBuf> {
    if name.contains(std::path::is_separator) {
        return machine().find_program(&mut std::iter::once(name.into()));
    }
    machine().find_program(&mut std::env::split_paths(path).map(|folder| folder.join(name)))
}

impl<C: Caller> Host<C> {
    pub(in crate::sys) fn start_and_wait(&self, command: &Command) -> Result<Output> {
        let runas = command
            .runas
            .as_deref()
            .or(self.runas())
            .filter(|name| !name.is_empty());
        ensure!(
            !cfg!(windows) || runas.is_none(),
            "`runas` is not supported on Windows; log in as that account"
        );
        let user = runas.map(|name| {
            self.find_user(name)?
                .with_context(|| format!("User '{name}' is not available"))
        });
        let user = user.transpose()?;
        let cwd = match &command.cwd {
            Some(cwd) if cwd.is_absolute() && self.is_folder(cwd) => cwd.clone(),
            Some(cwd) => bail!(
                "Specified cwd '{}' either not absolute or does not exist",
                cwd.display()
            ),
            None => {
                let home = PathBuf::from(
                    user.as_ref()
                        .map_or_else(|| self.expand_home("~"), |user| user.home.clone()),
                );
                if machine().may_access(&home.join("."), "r") {
                    home
                } else {
                    "/".into()
                }
            }
        };
        let identity = self.identity(user.as_ref(), command.group.as_deref())?;
        let environment = self.environment_for(command, user.as_ref());
        self.before_command();
        command.launch(
            environment,
            &cwd,
            identity,
            command.umask.or(self.own_umask()),
        )
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let found = find_program(program, self.environment().get(OsStr::new("PATH"))?);
        found.is_none().then(|| self.missed(program));
        found
    }

    /// The environment that the job's commands start from.
    pub fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut environment = inherited_environment();
        self.shared(|job: &mut JobEnvironment| {
            for (name, value) in &job.0 {
                #[cfg(windows)]
                let name = &name.to_ascii_uppercase();
                match value {
                    Some(value) => environment.insert(name.into(), value.into()),
                    None => environment.remove(OsStr::new(name)),
                };
            }
        });
        environment
    }

    fn identity(&self, user: Option<&User>, group: Option<&str>) -> Result<Option<Identity>> {
        let own_uid = os::own_ids().0;
        if group.is_none() && user.is_none_or(|user| user.uid == own_uid) {
            return Ok(None);
        }
        ensure!(
            os::is_root(),
            "only root can run a command as another user or group; set `sudo: True` in the roster"
        );
        let user = user.cloned().map_or_else(|| self.own_user(), Ok)?;
        let gid = match group {
            Some(name) => {
                self.find_group(name)?
                    .with_context(|| format!("Group '{name}' is not available"))?
                    .gid
            }
            None => user.gid,
        };
        let known = locked(self.logins()).groups.get(&user.uid).cloned();
        let groups = known.map_or_else(|| self.group_ids(&user), Ok)?;
        locked(self.logins())
            .groups
            .insert(user.uid, groups.clone());
        Ok(Some(Identity {
            uid: user.uid,
            gid,
            groups,
        }))
    }

    fn environment_for(&self, command: &Command, user: Option<&User>) -> Environment {
        let mut environment = if command.clean_env {
            Environment::new()
        } else {
            self.environment()
        };
        if !command.keep_locale && !cfg!(windows) {
            environment.extend(LOCALE_VARIABLES.map(|name| (name.into(), "C".into())));
        }
        if let Some(user) = user {
            let shell = command.login_shell.as_deref().unwrap_or("/bin/sh");
            let mut logins = locked(self.logins());
            let known = logins.environments.entry((user.uid, shell.into()));
            environment.extend(
                known
                    .or_insert_with(|| login_environment(user, shell))
                    .clone(),
            );
        }
        #[cfg(unix)]
        environment.extend(command.env.iter().cloned());
        #[cfg(windows)]
        environment.extend(
            command
                .env
                .iter()
                .map(|(name, value)| (name.to_ascii_uppercase(), value.clone())),
        );
        if let Some(user) = user {
            environment.extend(
                [("USER", &user.name), ("HOME", &user.home)]
                    .map(|(name, value)| (name.into(), value.into())),
            );
        }
        if let Some(folder) = &command.prepend_path {
            let rest = environment
                .remove(OsStr::new("PATH"))
                .unwrap_or_else(search_path);
            environment.insert(
                "PATH".into(),
                [OsStr::new(folder), &rest].join(OsStr::new(PATH_SEPARATOR)),
            );
        }
        if let (Some(folder), Some(path)) = (
            &command.append_path,
            environment.get_mut(OsStr::new("PATH")),
        ) {
            path.extend([OsStr::new(PATH_SEPARATOR), folder.as_os_str()]);
        }
        environment
    }
}

/// What the user's profile sets. Empty if `su` cannot tell, as in Salt.
fn login_environment(user: &User, shell: &str) -> Environment {
    if !os::is_root() {
        return Environment::new();
    }
    // The NULs set the variables apart from whatever the profile prints.
    let su = Command::new("su").option("-s", cfg!(target_os = "linux").then_some(shell));
    let su = su
        .args(["-", &user.name, "-c", r"printf '\0\0'; exec env -0"])
        .timeout(Duration::from_secs(10));
    let said = su
        .run_plainly()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let variables = said
        .rsplit_once("\0\0")
        .map_or("", |(_, variables)| variables);
    variables
        .split('\0')
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

impl<C: Caller> Live<C> {
    /// Runs a command that may change the host. A failing status is not an error: see
    /// `Output::checked`.
    pub fn run(&self, command: &Command) -> Result<Output> {
        let output = self.start_and_wait(command);
        self.shared(|count: &mut crate::sys::Disturbances| count.0 += 1);
        output
    }
}
