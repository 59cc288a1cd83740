//! What only `cmd` does with a user's command: templates, scripts from a source, and chroots.

use crate::data::words::split_words;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::runtime::user_command::{Finished, Options};

arguments! {
    pub struct Rendering {
        templating: Templating,
        /// Pillar for the template, merged over the host's.
        pillar: Map,
        _pillarenv: Unsupported,
        /// Further variables for the template.
        kwargs: Rest,
    }
}

impl Rendering {
    /// Without a template, nothing reads the further keywords.
    pub fn pass_over_unread(&self, function: &str, host: &Host) -> Result<()> {
        if self.templating.is_wanted() {
            Ok(())
        } else {
            host.pass_over(function, &self.kwargs.0)
        }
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
        let render = |text: &str| {
            self.templating
                .render("the command", text, variables.clone(), host)
        };
        options.cwd = options.cwd.as_deref().map(render).transpose()?;
        match line {
            Value::List(words) => words.iter().map(|word| render(&word.to_string())).collect(),
            line => Ok(render(&line.to_string())?.into()),
        }
    }
}

impl Options {
    /// `None` if there is no such source.
    pub fn run_script(
        &self,
        source: &str,
        arguments: &Value,
        rendering: &Rendering,
        live: &Live,
    ) -> Result<Option<Finished>> {
        let source = Source::parse(source, live.saltenv())?;
        if matches!(&source, Source::Served(file) if live.served_info(file)?.is_none()) {
            return Ok(None);
        }
        let (fetched, variables) = (live.fetch(&source, true)?, rendering.variables(live)?);
        let script = rendering
            .templating
            .render_content(fetched, &source, variables, live)?
            .bytes(live)?;
        #[cfg(windows)]
        {
            use crate::runtime::windows_command::{interpreter, with_arguments};
            let name = source.file_name();
            let interpreter = interpreter(&name, &self.shell_program())?;
            let start = |path: &Path| with_arguments(interpreter.clone().arg(path), arguments);
            self.run_file(&name, &script, &start, live).map(Some)
        }
        #[cfg(unix)]
        self.run_unix_script(&source, &script, arguments, live)
            .map(Some)
    }

    #[cfg(unix)]
    fn run_unix_script(
        &self,
        source: &Source,
        script: &[u8],
        arguments: &Value,
        live: &Live,
    ) -> Result<Finished> {
        let first_line = script
            .split(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        ensure!(
            !(first_line.starts_with(b"#!") && first_line.ends_with(b"\r")),
            "{source} has Windows line endings (CRLF), which break its #! line; save it with LF"
        );
        let arguments = match arguments {
            Value::Str(line) => split_words(line)?,
            other => other.items().iter().map(Value::to_string).collect(),
        };
        let shell = (!script.starts_with(b"#!") && !script.starts_with(b"\x7fELF"))
            .then(|| self.shell_program());
        let start = |path: &Path| Command::default().args(&shell).arg(path).args(&arguments);
        self.run_file(&source.file_name(), script, &start, live)
    }
}

pub fn script_not_found() -> Map {
    map! {"pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true}
}

/// Runs a line below `root`, with the kernel's file systems and `binds` mounted there for just that
/// long.
pub fn chroot_command(
    root: &str,
    line: &str,
    binds: &[String],
    options: &mut Options,
    host: &Host,
) -> Command {
    // In a mount namespace of its own, so that nothing stays mounted however the command ends.
    const SCRIPT: &str = r#"root=$1 user=$2 shell=$3 line=$4; shift 4
        for bound do [ ! -d "$root$bound" ] || mount --rbind "$bound" "$root$bound" || exit; done
        exec chroot ${user:+"--userspec=$user"} "$root" "$shell" -c "$line""#;
    let user = options
        .runas
        .replace(String::new())
        .map(|user| format!("{user}:{}", options.group.take().unwrap_or_default()));
    let shell = if host.is_file(format!("{root}/bin/bash")) {
        "/bin/bash"
    } else {
        "/bin/sh"
    };
    let unshare = Command::new("unshare").args(["--mount", "sh", "-c", SCRIPT, "sh"]);
    unshare
        .args([
            root,
            &user.unwrap_or_default(),
            shell,
            line,
            "/dev",
            "/proc",
            "/sys",
        ])
        .args(binds)
}
