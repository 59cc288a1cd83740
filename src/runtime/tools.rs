//! Shorthands for the modules that drive a system's own programs and edit its small text files.

use super::prelude::*;
use super::templates::Templating;

/// A name that goes on a command line or into a line of a file, where it must not turn into an
/// option or a new line.
pub fn plain_name(name: &str) -> Result<&str> {
    let harmless = !name.is_empty() && !name.starts_with('-') && !name.contains(['\n', '\r', '\0']);
    ensure!(
        harmless,
        "{name:?} cannot be used as a name: it is empty, starts with a dash or holds a line break"
    );
    Ok(name)
}

pub fn old_new(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! {"old" => old.into(), "new" => new.into()}
}

pub fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// Each line with its line break.
pub fn unlines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines
        .into_iter()
        .fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

impl Output {
    /// What `cmd.run_all` returns.
    pub fn report(&self) -> Map {
        let (stdout, stderr) = (self.stdout.trim_end(), self.stderr.trim_end());
        map! {"pid" => self.pid, "retcode" => self.retcode, "stdout" => stdout, "stderr" => stderr}
    }
}

impl Host {
    pub fn has_program(&self, name: &str) -> bool {
        self.which(name).is_some()
    }

    /// None, if the file is missing.
    pub fn lines_of(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        Ok(self
            .read_text(path)?
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect())
    }

    pub fn family(&self) -> Result<String> {
        self.grain_text("os_family")
    }

    /// What `config.option` finds, if it is not empty.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let found = self.consult("config.option", vec![Value::from(name)].into())?;
        Ok(found.is_truthy().then(|| found.to_string()))
    }

    /// A scratch folder for files that a command run as `user` must read, and nobody else.
    pub fn folder_for(&self, user: Option<&str>) -> Result<Scratch> {
        let folder = Scratch::within_reach()?;
        let name = user.or(self.invocation.runas.as_deref());
        if let Some(user) = name.map_or(Ok(None), |name| self.find_user(name))? {
            folder.give_to(&user)?;
        }
        Ok(folder)
    }

    pub fn rendered_source(&self, source: &str, templating: &Templating) -> Result<String> {
        let label = source.strip_prefix("salt://").unwrap_or(source);
        templating.render(label, &self.source_text(source)?, Map::new(), self)
    }

    /// A small text file from any kind of source.
    pub fn source_text(&self, source: &str) -> Result<String> {
        let text = String::from_utf8(self.fetch_bytes(source)?)
            .with_context(|| format!("{source} is not UTF-8"))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }
}

impl Live {
    /// The output of a command that must succeed.
    pub fn must(&self, command: Command) -> Result<String> {
        self.run(&command)?.checked()
    }

    /// A command's report. If it failed, so does the function that returns this.
    pub fn reported(&self, output: Output) -> Map {
        self.set_retcode(output.retcode);
        output.report()
    }

    /// Carries out a state's plan for a function, and says whether that changed anything.
    pub fn changed_by(&self, plan: Result<Plan>) -> Result<bool> {
        Ok(!plan?.carry_out(self)?.changes.is_empty())
    }

    /// Carries out a plan for a function that only creates or only alters, and is false where it
    /// does not apply.
    pub fn done_if(&self, applies: bool, plan: Result<Plan>) -> Result<bool> {
        if applies {
            self.changed_by(plan).map(|_| true)
        } else {
            Ok(false)
        }
    }

    pub fn write_lines(&self, path: impl AsRef<Path>, lines: &[String]) -> Result<()> {
        self.create_parents(&path, Attributes::default())?;
        let text = unlines(lines);
        #[cfg(windows)]
        let text = crate::data::text::with_endings(&text, "\r\n");
        self.write_file(path, text)
    }

    /// Puts `line` in place of the lines that `stale` picks, or else at the end.
    pub fn set_line(
        &self,
        path: impl AsRef<Path>,
        stale: &dyn Fn(&str) -> bool,
        line: &str,
    ) -> Result<()> {
        let mut lines = self.lines_of(&path)?;
        if !lines.iter().any(|old| stale(old)) {
            lines.push(line.to_owned());
        }
        lines
            .iter_mut()
            .filter(|old| stale(old))
            .for_each(|old| *old = line.to_owned());
        self.write_lines(path, &lines)
    }
}

impl Plan {
    /// Work whose outcome is known beforehand, unless it fails. A dry run predicts no `changes`, as
    /// in most of Salt.
    pub fn step(
        predicted: impl Into<String>,
        done: impl Into<String>,
        changes: Map,
        work: impl FnOnce(&Live) -> Result<()> + 'static,
    ) -> Plan {
        let outcome = Outcome::ok(done).with_changes(changes);
        Plan::change(predicted, Map::new(), move |live| {
            work(live).map(|()| outcome)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_an_option_or_a_second_line() {
        assert_eq!(
            ["web-1", "--all", "a\nb", ""].map(|name| plain_name(name).is_ok()),
            [true, false, false, false]
        );
    }
}
