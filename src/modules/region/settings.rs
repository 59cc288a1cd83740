//! The time zone, the hardware clock and locales.

use crate::data::pattern::{MULTILINE, Pattern, escape};
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

const LOCALTIME: &str = "/etc/localtime";
const ZONES: &str = "/usr/share/zoneinfo";
const ADJTIME: &str = "/etc/adjtime";
const LOCALE_LIST: &str = "/etc/locale.gen";

/// `en_US.UTF-8 UTF-8` as `locale -a` lists it: `en_US.utf8`.
fn normal_locale(locale: &str) -> String {
    locale
        .split(' ')
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .replace('-', "")
}

impl Host {
    pub fn zone(&self) -> Result<String> {
        if let Entry::Link(target) = self.entry(LOCALTIME)?
            && let Some((_, zone)) = target.to_string_lossy().split_once("zoneinfo/")
        {
            return Ok(zone.to_owned());
        }
        let noted = ["/etc/timezone", "/var/db/zoneinfo"]
            .iter()
            .find_map(|file| self.read_text(file).ok()?);
        let unset = (!self.exists(LOCALTIME)).then(|| "UTC".to_owned());
        noted
            .map(|zone| zone.trim().to_owned())
            .or(unset)
            .context("Unable to determine timezone")
    }

    pub fn is_in_zone(&self, zone: &str) -> Result<bool> {
        if self.is_link(LOCALTIME) || !self.exists(LOCALTIME) {
            return Ok(self.zone().is_ok_and(|own| own == zone));
        }
        Ok(self.read(LOCALTIME)? == self.read(Path::new(ZONES).join(zone))?)
    }

    pub fn clock_is_utc(&self) -> Result<bool> {
        Ok(!self.lines_of(ADJTIME)?.iter().any(|line| line == "LOCAL"))
    }

    pub fn locales(&self) -> Result<Vec<String>> {
        Ok(self
            .ask(Query::new("locale").arg("-a"))?
            .lines()
            .map(String::from)
            .collect())
    }

    pub fn has_locale(&self, locale: &str) -> Result<bool> {
        Ok(self
            .locales()?
            .iter()
            .any(|own| normal_locale(own) == normal_locale(locale)))
    }

    fn locale_file(&self) -> Result<&'static str> {
        Ok(if self.family()? == "Debian" {
            "/etc/default/locale"
        } else {
            "/etc/locale.conf"
        })
    }

    fn locale_settings(&self) -> Result<Map> {
        let lines = self.lines_of(self.locale_file()?)?;
        let settings = lines
            .iter()
            .filter(|line| line.starts_with('L'))
            .filter_map(|line| line.split_once('='));
        Ok(settings
            .map(|(name, value)| (name, value.trim().trim_matches(['"', '\''])))
            .collect())
    }

    pub fn system_locale(&self) -> Result<String> {
        Ok(self
            .locale_settings()?
            .get_str("LANG")
            .unwrap_or("")
            .to_owned())
    }
}

impl Live {
    pub fn set_zone(&self, zone: &str) -> Result<()> {
        let file = format!("{ZONES}/{}", plain_name(zone)?);
        ensure!(
            self.is_file(&file) && !zone.contains(".."),
            "Zone does not exist: {file}"
        );
        if self.exists("/etc/timezone") || self.family()? == "Debian" {
            self.write_file("/etc/timezone", format!("{zone}\n"))?;
        }
        if self.exists("/etc/sysconfig/clock") {
            let key = if self.family()? == "Suse" {
                "TIMEZONE="
            } else {
                "ZONE="
            };
            self.set_line(
                "/etc/sysconfig/clock",
                &|line| line.starts_with(key),
                &format!("{key}\"{zone}\""),
            )?;
        }
        if self.runs_systemd() {
            // This only tells running programs, and fails without D-Bus.
            self.run(&Command::new("timedatectl").args(["set-timezone", zone]))?;
        }
        // Last, since the next run goes by this link.
        self.replace_link(LOCALTIME, file)
    }

    pub fn set_clock(&self, utc: bool) -> Result<()> {
        if self.runs_systemd() {
            return self
                .must(Command::new("timedatectl").args(["set-local-rtc", &(!utc).to_string()]))
                .map(drop);
        }
        if !self.exists(ADJTIME) {
            self.write_file(ADJTIME, "0.0 0 0\n0\n")?;
        }
        self.set_line(
            ADJTIME,
            &|line| line == "LOCAL" || line == "UTC",
            if utc { "UTC" } else { "LOCAL" },
        )
    }

    pub fn set_system_locale(&self, locale: &str) -> Result<()> {
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "_.-@".contains(letter);
        ensure!(
            locale.chars().all(plain),
            "{locale:?} is not a locale's name"
        );
        let mut settings = self.locale_settings()?;
        settings.insert("LANG", locale);
        let localectl = Command::new("localectl")
            .arg("set-locale")
            .args(settings.iter().map(|(name, it)| format!("{name}={it}")));
        // Debian 13 forbids this, and nothing reads the setting but from the file.
        if self.runs_systemd()
            && self.run(&localectl)?.succeeded()
            && self.system_locale()? == locale
        {
            return Ok(());
        }
        self.set_line(
            self.locale_file()?,
            &|line| line.starts_with("LANG="),
            &format!("LANG=\"{locale}\""),
        )
    }

    pub fn generate_locale(&self, locale: &str) -> Result<()> {
        let (name, charmap) = plain_name(locale)?.split_once(' ').unwrap_or((locale, ""));
        let (language, codeset) = name.split_once('.').unwrap_or((name, ""));
        let charmap = if charmap.is_empty() { codeset } else { charmap };
        let Some(list) = self
            .read_text(LOCALE_LIST)?
            .filter(|_| self.has_program("locale-gen"))
        else {
            return self
                .must(Command::new("localedef").args(["-i", language, "-f", charmap, name]))
                .map(drop);
        };
        let supported = self.lines_of("/usr/share/i18n/SUPPORTED")?;
        let entry = supported
            .iter()
            .find(|entry| normal_locale(entry) == normal_locale(name));
        let entry =
            entry.with_context(|| format!("/usr/share/i18n/SUPPORTED does not list {locale}"))?;
        if !list.lines().any(|line| line.trim() == entry) {
            let commented = Pattern::new(&format!(r"^\s*#\s*{}\s*$", escape(entry)), MULTILINE)?;
            let (list, count) = commented.replace(&list, &format!("{entry}\n"), 0)?;
            self.duplicate(
                LOCALE_LIST.as_ref(),
                format!("{LOCALE_LIST}.bak").as_ref(),
                Attributes::default(),
            )?;
            self.write_file(
                LOCALE_LIST,
                if count > 0 {
                    list
                } else {
                    format!("{}\n{entry}\n", list.trim_end())
                },
            )?;
        }
        self.must(Command::new("locale-gen"))?;
        ensure!(self.has_locale(locale)?, "locale-gen did not make it");
        Ok(())
    }
}
