//! The states of `timezone` and `locale`.

use crate::runtime::prelude::*;

arguments! {
    pub struct Locale {
        /// The locale, such as `en_US.UTF-8`.
        name: String,
    }
}

state! {
    /// Keep the host in a time zone.
    "timezone.system" strict => timezone(Timezone {
        /// The zone, such as `Europe/Berlin`.
        name: String,
        /// Keep the hardware clock in UTC. With `False` it is left as it is.
        utc: bool = true,
    }),
    /// Keep a locale generated.
    "locale.present" strict => locale_present(Locale),
    /// Keep a locale as the host's default.
    "locale.system" strict => locale_system(Locale),
}

fn timezone(Timezone { name, utc }: Timezone, host: &Host) -> Result<Plan> {
    let (rezone, reclock) = (!host.is_in_zone(&name)?, utc && !host.clock_is_utc()?);
    let list = |zone: Option<String>, clock: Option<String>| {
        zone.into_iter().chain(clock).collect::<Vec<_>>().join(", ")
    };
    if !rezone && !reclock {
        let comment = list(
            Some(format!("Timezone {name} already set")),
            utc.then(|| format!("UTC already set to {name}")),
        );
        return Ok(Plan::already_right(comment));
    }
    let predicted = list(
        rezone.then(|| format!("Timezone {name} needs to be set")),
        reclock.then(|| "UTC needs to be set to True".into()),
    );
    let done = list(
        rezone.then(|| format!("Set timezone {name}")),
        reclock.then(|| "Set UTC to True".into()),
    );
    Ok(Plan::step(predicted, done, Map::new(), move |live| {
        if rezone {
            live.set_zone(&name)?;
            live.record("timezone", name);
        }
        if reclock {
            live.set_clock(true)?;
            live.record("utc", true);
        }
        Ok(())
    }))
}

fn locale_present(Locale { name }: Locale, host: &Host) -> Result<Plan> {
    if host.has_locale(&name)? {
        return Ok(Plan::already_right(format!(
            "Locale {name} is already present"
        )));
    }
    let (predicted, done) = (
        format!("Locale {name} needs to be generated"),
        format!("Generated locale {name}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"locale" => &name},
        move |live| {
            live.generate_locale(&name)
                .with_context(|| format!("Failed to generate locale {name}"))
        },
    ))
}

fn locale_system(Locale { name }: Locale, host: &Host) -> Result<Plan> {
    if host.system_locale()? == name {
        return Ok(Plan::already_right(format!(
            "System locale {name} already set"
        )));
    }
    let (predicted, done) = (
        format!("System locale {name} needs to be set"),
        format!("Set system locale {name}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"locale" => &name},
        move |live| live.set_system_locale(&name),
    ))
}
