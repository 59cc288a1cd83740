//! `/etc/hosts`, edited into the same bytes as Salt leaves.

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

pub struct HostsFile {
    path: String,
    lines: Vec<String>,
}

/// An address with the names from all of its lines, or a line that is only a comment, which has no
/// address.
#[derive(Default)]
pub struct Row {
    pub address: String,
    pub names: Vec<String>,
    pub comment: String,
}

impl Row {
    fn parse(line: &str) -> Row {
        let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
        match words(entry).split_first() {
            Some((address, names)) => Row {
                address: address.to_string(),
                names: names.iter().map(|name| name.to_string()).collect(),
                comment: comment.trim().to_owned(),
            },
            None => Row {
                comment: line.trim().to_owned(),
                ..Row::default()
            },
        }
    }

    fn line(&self) -> String {
        match (self.address.as_str(), self.comment.as_str()) {
            ("", comment) => comment.to_owned(),
            (address, "") if self.names.is_empty() => address.to_owned(),
            (address, "") => format!("{address}\t\t{}", self.names.join(" ")),
            (address, comment) => format!("{address}\t\t{}\t\t# {comment}", self.names.join(" ")),
        }
    }
}

impl Host {
    pub fn hosts_file(&self) -> Result<HostsFile> {
        #[cfg(unix)]
        let usual = "/etc/hosts".into();
        #[cfg(windows)]
        let usual = crate::sys::os::variable("SYSTEMROOT").context("SystemRoot is not set")?
            + r"\System32\drivers\etc\hosts";
        let path = self.setting("hosts.file")?.unwrap_or(usual);
        Ok(HostsFile {
            lines: self.lines_of(&path)?,
            path,
        })
    }
}

impl HostsFile {
    pub fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        for row in self
            .lines
            .iter()
            .filter(|line| !line.trim().is_empty())
            .map(|line| Row::parse(line))
        {
            match rows
                .iter_mut()
                .find(|earlier| !row.address.is_empty() && earlier.address == row.address)
            {
                Some(earlier) => {
                    earlier.names.extend(row.names);
                    earlier.comment = if row.comment.is_empty() {
                        std::mem::take(&mut earlier.comment)
                    } else {
                        row.comment
                    };
                }
                None => rows.push(row),
            }
        }
        rows
    }

    pub fn row(&self, address: &str) -> Row {
        self.rows()
            .into_iter()
            .find(|row| row.address == address)
            .unwrap_or_default()
    }

    pub fn has(&self, address: &str, name: &str) -> bool {
        self.row(address).names.iter().any(|own| own == name)
    }

    /// Changes an address's row, which lays the whole file out anew.
    fn edit(&mut self, address: &str, change: impl FnOnce(&mut Row)) {
        let mut rows = self.rows();
        let place = rows
            .iter()
            .position(|row| row.address == address)
            .unwrap_or_else(|| {
                rows.push(Row {
                    address: address.to_owned(),
                    ..Row::default()
                });
                rows.len() - 1
            });
        change(&mut rows[place]);
        self.lines = rows.iter().map(Row::line).collect();
    }

    pub fn add(&mut self, address: &str, name: &str) -> Result<()> {
        one_word("an address", address, &['#'])?;
        one_word("a host's name", name, &['#'])?;
        if !self.has(address, name) {
            self.edit(address, |row| row.names.push(name.to_owned()));
        }
        Ok(())
    }

    pub fn set_comment(&mut self, address: &str, comment: &str) -> Result<()> {
        one_line("a comment", comment)?;
        self.edit(address, |row| row.comment = comment.to_owned());
        Ok(())
    }

    pub fn remove(&mut self, address: &str, name: &str) {
        self.lines.retain_mut(|line| {
            let row = Row::parse(line);
            if row.address != address {
                return true;
            }
            let others: String = row
                .names
                .iter()
                .filter(|own| *own != name)
                .map(|own| format!("{own} "))
                .collect();
            *line = format!(
                "{address}\t\t{others}{}{}",
                if row.comment.is_empty() { "" } else { "# " },
                row.comment
            );
            !others.is_empty()
        });
    }

    /// Gives an address just these names; none removes it.
    pub fn set(&mut self, address: &str, names: &str, comment: &str) -> Result<()> {
        one_word("an address", address, &['#'])?;
        one_line("a comment", comment)?;
        for name in words(one_line("a host's name", names.trim())?) {
            one_word("a host's name", name, &['#'])?;
        }
        let row = Row {
            comment: comment.to_owned(),
            ..Row::parse(&format!("{address} {names}"))
        };
        let first = self
            .lines
            .iter()
            .position(|line| Row::parse(line).address == address);
        self.lines
            .retain(|line| Row::parse(line).address != address);
        if !row.names.is_empty() {
            self.lines
                .insert(first.unwrap_or(self.lines.len()), row.line());
        }
        Ok(())
    }

    pub fn save(&self, live: &Live) -> Result<()> {
        live.write_lines(&self.path, &self.lines)
    }
}
