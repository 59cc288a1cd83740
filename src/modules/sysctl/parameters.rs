//! Kernel parameters: through `/proc` on Linux, through `sysctl` elsewhere.

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};

const LINUX: bool = cfg!(target_os = "linux");

/// Dots and slashes trade places, since an interface's name may hold a dot.
fn proc_file(name: &str) -> Result<PathBuf> {
    let parts: Vec<_> = plain_name(name)?
        .split('.')
        .map(|part| part.replace('/', "."))
        .collect();
    ensure!(
        parts
            .iter()
            .all(|part| !["", ".", ".."].contains(&part.as_str())),
        "sysctl {name} does not exist"
    );
    Ok(Path::new("/proc/sys").join(parts.join("/")))
}

fn setting(line: &str) -> Option<(&str, &str)> {
    line.split_once('=')
        .filter(|_| !line.trim_start().starts_with(['#', ';']))
        .map(|(key, value)| (key.trim(), value.trim()))
}

pub fn check_setting(name: &str, value: &str) -> Result<()> {
    one_word("a kernel parameter's name", name, &['=', '#', ';'])?;
    one_line("a kernel parameter's value", value.trim_end()).map(drop)
}

pub fn same(a: Option<&str>, b: &str) -> bool {
    a.is_some_and(|a| words(a) == words(b))
}

impl Host {
    pub fn sysctl(&self, name: &str) -> Result<Option<String>> {
        match LINUX {
            true => Ok(self
                .read_text(proc_file(name)?)?
                .map(|value| value.trim_end().to_owned())),
            false => self
                .probe(&Query::new("sysctl").args(["-n", plain_name(name)?]))?
                .answer(&[1]),
        }
    }

    pub fn sysctl_config(&self, given: Option<String>) -> String {
        given.unwrap_or(
            if self.runs_systemd() {
                "/etc/sysctl.d/99-salt.conf"
            } else {
                "/etc/sysctl.conf"
            }
            .into(),
        )
    }

    /// The parameters that a file sets, or else all of the kernel's.
    pub fn sysctls(&self, config: Option<&str>) -> Result<Map> {
        let text = match config {
            Some(config) => self.read_text(config)?.unwrap_or_default(),
            None => self.readable_rows(Query::new("sysctl").arg("-a"))?,
        };
        Ok(text.lines().filter_map(setting).collect())
    }
}

impl Live {
    pub fn assign_sysctl(&self, name: &str, value: &str) -> Result<()> {
        ensure!(self.sysctl(name)?.is_some(), "sysctl {name} does not exist");
        match LINUX {
            true => self.write_in_place(proc_file(name)?, format!("{value}\n")),
            false => self
                .must(Command::new("sysctl").args(["-w", &format!("{name}={value}")]))
                .map(drop),
        }
    }

    /// Returns whether anything changed. As in Salt, a value is saved even if the running kernel
    /// refuses it.
    pub fn persist_sysctl(&self, name: &str, value: &str, config: &str) -> Result<bool> {
        check_setting(name, value)?;
        let (running, saved) = (
            same(self.sysctl(name)?.as_deref(), value),
            same(self.sysctls(Some(config))?.get_str(name), value),
        );
        if !self.exists(config) {
            self.write_lines(
                config,
                &["#", "# Kernel sysctl configuration", "#"].map(String::from),
            )?;
        }
        if !saved {
            let line = format!("{name}{}{value}", if LINUX { " = " } else { "=" });
            self.set_line(
                config,
                &|old| setting(old).is_some_and(|(key, _)| key == name),
                &line,
            )?;
        }
        if !running {
            self.assign_sysctl(name, value)?;
        }
        Ok(!running || !saved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_below_proc_sys() {
        assert_eq!(
            proc_file("net.ipv4.conf.eth0/5.rp_filter").unwrap(),
            Path::new("/proc/sys/net/ipv4/conf/eth0.5/rp_filter")
        );
        assert!(proc_file("//.//.etc.passwd").is_err() && proc_file(".etc.passwd").is_err());
    }
}
