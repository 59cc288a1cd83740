//! The mail aliases file.

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;

/// A line's alias, its target, and its comment with the space before it.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    let (alias, rest) = line
        .split_once(':')
        .filter(|_| !line.starts_with(['#', ' ', '\t']))?;
    let target = rest
        .split_once(" #")
        .or(rest.split_once("\t#"))
        .map_or(rest, |(target, _)| target)
        .trim_end();
    Some((
        alias.trim(),
        target.trim_start(),
        rest[target.len()..].trim_end(),
    ))
}

pub fn check_alias(alias: &str, target: &str) -> Result<()> {
    let quoted = alias
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    one_word(
        "an alias",
        &quoted.map_or(alias.to_owned(), |inner| inner.replace(' ', "_")),
        &[':', ',', '#'],
    )?;
    ensure!(
        !one_line("an alias's target", target)?.is_empty(),
        "an alias's target cannot be empty"
    );
    Ok(())
}

impl Host {
    fn aliases_path(&self) -> Result<String> {
        Ok(self
            .setting("aliases.file")?
            .unwrap_or("/etc/aliases".into()))
    }

    pub fn aliases(&self) -> Result<Map> {
        let lines = self.lines_of(self.aliases_path()?)?;
        Ok(lines
            .iter()
            .filter_map(|line| split(line))
            .map(|(alias, target, _)| (alias, target))
            .collect())
    }
}

impl Live {
    /// No target removes the alias.
    pub fn set_alias(&self, alias: &str, target: Option<&str>) -> Result<()> {
        let path = self.aliases_path()?;
        target.map_or(Ok(()), |target| check_alias(alias, target))?;
        let mut pending = target.map(|target| format!("{alias}: {target}"));
        let (mut lines, mut replacing) = (Vec::new(), false);
        let before = self.lines_of(&path)?;
        for line in before.iter().cloned() {
            let own = split(&line).filter(|(own, ..)| *own == alias);
            // A line that starts with white space continues the one before it.
            replacing = own.is_some() || replacing && line.starts_with([' ', '\t']);
            match own {
                Some((.., comment)) => lines.extend(pending.take().map(|entry| entry + comment)),
                None if replacing => {}
                None => lines.push(line),
            }
        }
        lines.extend(pending);
        self.write_lines(&path, &lines)?;
        if self.has_program("newaliases") {
            let rebuilt = self
                .run(&Command::new("newaliases"))
                .and_then(Output::checked);
            if let Err(error) = rebuilt {
                // Or the next run would find the alias in the file, and take it for done.
                self.write_lines(&path, &before)?;
                return Err(error.context(format!("The change to {path} was undone")));
            }
        }
        Ok(())
    }
}
