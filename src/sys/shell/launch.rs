//! A command as the shell function `launch`. Its variables stay out of the list of processes.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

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
        let mut words = self.program_words(launch)?;
        words.extend(launch.arguments.iter().cloned());
        let (named, odd): (Vec<_>, Vec<_>) = launch
            .environment
            .iter()
            .partition(|(name, _)| is_name(name));
        let setting =
            |(name, value): (&OsString, &OsString)| [name.as_os_str(), value].join(OsStr::new("="));
        if !odd.is_empty() {
            words.splice(
                ..0,
                ["/usr/bin/env".into(), "--".into()]
                    .into_iter()
                    .chain(odd.into_iter().map(setting)),
            );
        }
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
        Ok(named
            .into_iter()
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
        if let Some(found) = self.first_program(candidates.clone()) {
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
        let (file, found) = candidates
            .iter()
            .find_map(|file| Some((file, self.stat(file, true).ok()?)))
            .ok_or(io::Error::from_raw_os_error(libc::ENOENT))?;
        let is_own_script = file.starts_with(&self.folder)
            || file
                .parent()
                .and_then(Path::file_name)
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"brine-"));
        if !(is_own_script && found.is_file() && found.mode() & 0o100 != 0) {
            return Err(io::Error::from_raw_os_error(libc::EACCES));
        }
        // brine has put it there, and every folder may be `noexec`.
        let first = self.channel.ask(Script::new("head -n 1").path(file))?;
        let first = String::from_utf8_lossy(&first);
        let interpreter = first
            .strip_prefix("#!")
            .unwrap_or("/bin/sh")
            .trim()
            .splitn(2, [' ', '\t']);
        Ok(interpreter
            .map(|word| word.trim().into())
            .chain([file.into()])
            .collect())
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
