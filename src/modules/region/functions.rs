//! The functions of `timezone` and `locale`.

use crate::runtime::prelude::*;

arguments! {
    pub struct Zone {
        /// The zone, such as `Europe/Berlin`.
        timezone: String,
    }
    pub struct Locale {
        /// The locale, such as `en_US.UTF-8`.
        locale: String,
    }
}

exec! {
    /// The host's time zone.
    "timezone.get_zone" strict => get_zone(NoArguments),
    /// Its abbreviation, such as `CET`.
    "timezone.get_zonecode" strict => get_zonecode(NoArguments),
    /// Its offset from UTC, such as `+0100`.
    "timezone.get_offset" strict => get_offset(NoArguments),
    /// Set the host's time zone.
    "timezone.set_zone" strict => set_zone(Zone),
    /// Whether the host is in a time zone.
    "timezone.zone_compare" strict => zone_compare(Zone),
    /// What the hardware clock keeps: `UTC` or `localtime`.
    "timezone.get_hwclock" strict => get_hwclock(NoArguments),
    /// Set what the hardware clock keeps.
    "timezone.set_hwclock" strict => set_hwclock(Clock {
        /// `UTC` or `localtime`.
        clock: String,
    }),
    /// The locales that are generated.
    "locale.list_avail" strict => list_avail(NoArguments),
    /// Whether a locale is generated.
    "locale.avail" strict => avail(Locale),
    /// Generate a locale.
    "locale.gen_locale" => gen_locale(Locale),
    /// The host's default locale.
    "locale.get_locale" strict => get_locale(NoArguments),
    /// Set the host's default locale.
    "locale.set_locale" strict => set_locale(Locale),
}

fn get_zone(_: NoArguments, host: &Host) -> Result<String> {
    host.zone()
}

fn get_zonecode(_: NoArguments, host: &Host) -> Result<String> {
    host.ask(Query::new("date").arg("+%Z"))
}

fn get_offset(_: NoArguments, host: &Host) -> Result<String> {
    host.ask(Query::new("date").arg("+%z"))
}

fn set_zone(Zone { timezone }: Zone, live: &Live) -> Result<bool> {
    live.set_zone(&timezone).map(|()| true)
}

fn zone_compare(Zone { timezone }: Zone, host: &Host) -> Result<bool> {
    host.is_in_zone(&timezone)
}

fn get_hwclock(_: NoArguments, host: &Host) -> Result<&'static str> {
    Ok(if host.clock_is_utc()? {
        "UTC"
    } else {
        "localtime"
    })
}

fn set_hwclock(Clock { clock }: Clock, live: &Live) -> Result<bool> {
    ensure!(
        clock == "UTC" || clock == "localtime",
        "Only 'UTC' and 'localtime' are allowed"
    );
    live.set_clock(clock == "UTC").map(|()| true)
}

fn list_avail(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.locales()
}

fn avail(Locale { locale }: Locale, host: &Host) -> Result<bool> {
    host.has_locale(&locale)
}

fn gen_locale(Locale { locale }: Locale, live: &Live) -> Result<bool> {
    live.generate_locale(&locale).map(|()| true)
}

fn get_locale(_: NoArguments, host: &Host) -> Result<String> {
    host.system_locale()
}

fn set_locale(Locale { locale }: Locale, live: &Live) -> Result<bool> {
    live.set_system_locale(&locale).map(|()| true)
}
