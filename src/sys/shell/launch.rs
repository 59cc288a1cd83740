//! A command as the shell function `launch`. Its variables stay out of the list of processes.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Shell;
use super::script::Script;
use crate::sys::accounts::{User, find_line};
use crate::sys::machine::{Identity, Launch};

fn is_name(name: &OsStr) -> bool {
    let bytes = name.as_encoded_bytes();
    bytes.first().is_some_and(|first| !first.is_ascii_digit())
        && bytes
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

impl Shell {
    pub(super) fn launcher(&self, launch: &Launch) -> Result<Script> {
        // The shell's failure to go there would pass for the command's own answer.
        self.stat(launch.cwd, true)?;
        if !self.is_allowed(launch.cwd, "x") {
            return Err(io::Error::from_raw_os_error(libc::EACCES).into());
        }
        let mut words = self.program_words(launch)?;
        words.extend(launch.arguments.iter().cloned());
        if let Some(odd) = launch.environment.keys().find(|name| !is_name(name)) {
            bail!(
                "a shell cannot pass on a variable named {odd:?}; give it a name of letters, digits and `_`"
            );
        }
        let setting =
            |(name, value): (&OsString, &OsString)| [name.as_os_str(), value].join(OsStr::new("="));
        if let Some(identity) = &launch.identity {
            words = self.as_another(identity, words)?;
        }
        let script = Script::new("launch() { cd")
            .path(launch.cwd)
            .code("|| exit 126;");
        let script = script.code(format!("umask {:03o};", launch.umask.unwrap_or(self.umask)));
        let script = script
            .code("set -- $wrapper")
            .words(words)
            .code("; unset LC_ALL OLDPWD PATH PWD;");
        let export =
            |script: Script, variable| script.code("export").word(setting(variable)).code(";");
        Ok(launch
            .environment
            .iter()
            .fold(script, export)
            .code(r#"exec "$@"; };"#))
    }

    /// Fails as the system call would, since a shell's 127 could be the program's own.
    fn program_words(&self, launch: &Launch) -> io::Result<Vec<OsString>> {
        let program = Path::new(launch.program);
        let has_folder = launch.program.as_encoded_bytes().contains(&b'/');
        let path = launch
            .environment
            .get(OsStr::new("PATH"))
            .map_or(OsStr::new("/usr/bin:/bin"), |it| it);
        let folders = if has_folder {
            vec![PathBuf::new()]
        } else {
            std::env::split_paths(path).collect()
        };
        let candidates = Vec::from_iter(
            folders
                .iter()
                .map(|folder| launch.cwd.join(folder).join(program)),
        );
        if let Some(words) = self.own_script(program) {
            return Ok(words);
        } else if let Some(found) = self.first_program(candidates.clone()) {
            let is_found_by_name = launch.environment.contains_key(OsStr::new("PATH"))
                && !program.to_string_lossy().starts_with('-');
            // `env` would take a name with `=` for a setting.
            return Ok(match found.to_string_lossy().contains('=') {
                true => vec![
                    "/bin/sh".into(),
                    "-c".into(),
                    r#"exec "$0" "$@""#.into(),
                    found.into(),
                ],
                false if is_found_by_name => vec![program.into()],
                false => vec![found.into()],
            });
        }
        let is_there = candidates.iter().any(|file| self.stat(file, true).is_ok());
        Err(io::Error::from_raw_os_error(if is_there {
            libc::EACCES
        } else {
            libc::ENOENT
        }))
    }

    /// One that brine has put in a scratch folder, which may be `noexec`, and what is to read it.
    fn own_script(&self, file: &Path) -> Option<Vec<OsString>> {
        let folder = file.parent()?.file_name()?.to_str()?;
        self.stat(file, true)
            .ok()
            .filter(|found| folder.starts_with("brine-") && found.mode() & 0o777 == 0o500)?;
        let first = self
            .channel
            .ask(Script::new("dd bs=256 count=1 2>/dev/null <").path(file))
            .ok()?;
        let first = String::from_utf8_lossy(&first);
        let line = first
            .split('\n')
            .next()
            .filter(|line| !line.contains('\0'))?;
        let interpreter = line
            .strip_prefix("#!")
            .unwrap_or("/bin/sh")
            .trim()
            .splitn(2, [' ', '\t']);
        Some(
            interpreter
                .map(|word| word.trim().into())
                .chain([file.into()])
                .collect(),
        )
    }

    fn as_another(
        &self,
        Identity { uid, gid, groups }: &Identity,
        words: Vec<OsString>,
    ) -> Result<Vec<OsString>> {
        // BusyBox's `setpriv` cannot change IDs.
        let found = |test| {
            self.channel
                .ask(Script::new(test))
                .ok()
                .map(|path| OsString::from_vec(path.trim_ascii().into()))
        };
        if let Some(setpriv) = self
            .setpriv
            .get_or_init(|| found("works setpriv --reuid=0 true && command -v setpriv"))
        {
            let groups = Vec::from_iter(groups.iter().map(u32::to_string)).join(",");
            let options = [
                format!("--reuid={uid}"),
                format!("--regid={gid}"),
                format!("--groups={groups}"),
                "--".into(),
            ];
            return Ok([setpriv.clone()]
                .into_iter()
                .chain(options.map(OsString::from))
                .chain(words)
                .collect());
        }
        let user = find_line("passwd", 2, &uid.to_string()).and_then(|line| User::parse(&line));
        let user = user.with_context(|| format!("the user with uid {uid} has no account"))?;
        ensure!(
            user.gid == *gid,
            "to run a command in another group, a host without a thin needs util-linux's setpriv"
        );
        let su = found("command -v su")
            .context("to run a command as another user, a host without a thin needs su")?;
        let shell: &[&str] = if self.uname[0] == "Linux" {
            &["-s", "/bin/sh"]
        } else {
            &[]
        };
        let options = ["-m"]
            .iter()
            .chain(shell)
            .copied()
            .chain([&user.name, "-c"])
            .map(OsString::from);
        let line = OsString::from_vec(Script::new("exec").words(words).into_bytes()?);
        Ok([su].into_iter().chain(options).chain([line]).collect())
    }
}
