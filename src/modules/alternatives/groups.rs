//! The alternatives system, which chooses among programs that do the same job.

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Group {
        /// The group of alternatives, such as `editor`.
        name: String,
    }
    pub struct Choice {
        group: Group,
        /// One of its programs.
        path: String,
    }
    pub struct Registration {
        group: Group,
        /// The link that leads to the chosen program.
        link: String,
        /// The program.
        path: String,
        /// In automatic mode, the highest is chosen.
        priority: i64,
    }
}

impl Group {
    fn command(&self, host: &Host, words: &[&str]) -> Result<Command> {
        plain_name(&self.name)?;
        Ok(Command::new(if host.has_program("alternatives") {
            "alternatives"
        } else {
            "update-alternatives"
        })
        .args(words))
    }

    /// What the tool prints about it, or its complaint.
    pub fn display(&self, host: &Host) -> Result<String> {
        let output = host.probe(
            &self
                .command(host, &["--display", &self.name])?
                .merge_stderr()
                .only_reads(),
        )?;
        let said = output.complaint().to_owned();
        // Red Hat's says nothing of a group that it does not know.
        let unknown =
            said.is_empty() || output.complains_of(&["no alternatives for", "No such file"]);
        output
            .answer_unless(|output| output.retcode == 2 && unknown)
            .map(|_| said)
    }

    pub fn offers(&self, host: &Host, path: &str) -> Result<bool> {
        Ok(self
            .display(host)?
            .lines()
            .any(|line| line.starts_with(&format!("{path} - "))))
    }

    pub fn current(&self, host: &Host) -> Result<Option<String>> {
        let entry = host.entry(Path::new("/etc/alternatives").join(&self.name))?;
        Ok(if let Entry::Link(target) = entry {
            Some(target.display().to_string())
        } else {
            None
        })
    }

    /// The verb is `--set`, `--remove` or `--auto`.
    pub fn change(&self, live: &Live, verb: &str, path: Option<&str>) -> Result<String> {
        live.must(self.command(live, &[verb, &self.name])?.args(path))
    }
}

impl Registration {
    pub fn install(&self, live: &Live) -> Result<String> {
        let Registration {
            group,
            link,
            path,
            priority,
        } = self;
        live.must(group.command(
            live,
            &["--install", link, &group.name, path, &priority.to_string()],
        )?)
    }
}
