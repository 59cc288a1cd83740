//! Jobs and variables in users' crontabs.

use super::crontab::{Crontab, Edited, Job};
use crate::data::diff;
use crate::data::hash::Checksum;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::runtime::tools::unlines;

state! {
    /// Keep a job in a crontab.
    #[needs(super::is_usable)]
    "cron.present" strict => present(Present {
        /// The command.
        name: String,
        /// Whose crontab.
        user: String = "root",
        /// As in a crontab; or `random` or `LOW:HIGH`, for a number that is chosen once.
        minute: String = "*",
        /// Like `minute`.
        hour: String = "*",
        /// Like `minute`.
        daymonth: String = "*",
        /// Like `minute`.
        month: String = "*",
        /// Like `minute`.
        dayweek: String = "*",
        /// A comment above the job.
        comment: Option<String>,
        /// Keep the job, but commented out.
        commented: bool,
        /// What the job is known by when its command changes; by default the command.
        identifier: Value = false,
        /// A time such as `@reboot`, in place of the five fields.
        special: Option<String>,
    }),
    /// Keep a job out of a crontab.
    #[needs(super::is_usable)]
    "cron.absent" => absent(Absent {
        /// The command.
        name: String,
        /// Whose crontab.
        user: String = "root",
        /// What the job is known by; by default the command.
        identifier: Value = false,
        /// Remove it only if it has this special time.
        special: Option<String>,
    }),
    /// Keep a whole crontab the same as a file.
    #[needs(super::is_usable)]
    "cron.file" => file(File {
        /// The file, from any kind of source.
        name: String,
        /// The checksum that the file must have.
        source_hash: Option<String>,
        /// Whose crontab.
        user: String = "root",
        templating: Templating,
        /// With `False`, leave a crontab that exists alone.
        replace: bool = true,
        /// A name to look up in a file of checksums; give the checksum itself.
        _source_hash_name: Unsupported,
        /// Salt backs up only a temporary copy.
        _backup: Needless,
    }),
    /// Keep a variable in a crontab.
    #[needs(super::is_usable)]
    "cron.env_present" strict => env_present(EnvPresent {
        /// The variable.
        name: String,
        /// Its value.
        value: String = "",
        /// Whose crontab.
        user: String = "root",
    }),
    /// Keep a variable out of a crontab.
    #[needs(super::is_usable)]
    "cron.env_absent" strict => env_absent(EnvAbsent {
        /// The variable.
        name: String,
        /// Whose crontab.
        user: String = "root",
    }),
}

fn known_as(identifier: &Value, command: &str) -> Option<String> {
    match identifier {
        Value::Bool(false) => Some(command.to_owned()),
        Value::Null => None,
        given => Some(given.to_string()).filter(|given| !given.is_empty()),
    }
}

/// `kind` is "Cron" or "Cron env".
fn plan(kind: &str, name: String, user: String, tab: Crontab, edited: Edited) -> Plan {
    let subject = format!("{kind} {name}");
    let (predicted, done) = match edited {
        Edited::Present => {
            return Plan::Settled(
                Outcome::ok(format!("{subject} already present")).with_extra("name", name),
            );
        }
        Edited::Absent => {
            let predicted = Outcome::ok(format!("{subject} is absent"));
            return Plan::predict(predicted, move |_| {
                Ok(Outcome::ok(format!("{subject} already absent")))
            });
        }
        Edited::New => ("added", format!("added to {user}'s crontab")),
        Edited::Updated => ("updated", "updated".to_owned()),
        Edited::Removed => ("removed", format!("removed from {user}'s crontab")),
    };
    let predicted =
        Outcome::pending(format!("{subject} is set to be {predicted}")).with_extra("name", &name);
    Plan::predict(predicted, move |live| {
        live.write_crontab(&user, tab.render())
            .with_context(|| format!("{subject} for user {user} failed to commit"))?;
        Ok(Outcome::ok(format!("{subject} {done}"))
            .with_changes(map! {user => &name})
            .with_extra("name", name))
    })
}

fn present(wanted: Present, host: &Host) -> Result<Plan> {
    let Present {
        name,
        user,
        minute,
        hour,
        daymonth,
        month,
        dayweek,
        comment,
        commented,
        identifier,
        special,
    } = wanted;
    let name = name.trim().to_owned();
    let schedule = special.map_or_else(
        || vec![minute, hour, daymonth, month, dayweek],
        |special| vec![special],
    );
    let mut tab = host.crontab(&user)?;
    let identifier = known_as(&identifier, &name);
    let edited = tab.set_job(Job {
        schedule,
        command: name.clone(),
        identifier,
        comment,
        commented,
    })?;
    Ok(plan("Cron", name, user, tab, edited))
}

fn absent(
    Absent {
        name,
        user,
        identifier,
        special,
    }: Absent,
    host: &Host,
) -> Result<Plan> {
    let (name, mut tab) = (name.trim().to_owned(), host.crontab(&user)?);
    let at_that_time = |job: &Job| {
        special
            .as_ref()
            .is_none_or(|special| job.schedule[0] == *special)
    };
    let edited = tab.remove_job(
        &name,
        known_as(&identifier, &name).as_deref(),
        &at_that_time,
    );
    Ok(plan("Cron", name, user, tab, edited))
}

fn file(
    File {
        name,
        source_hash,
        user,
        templating,
        replace,
        ..
    }: File,
    host: &Host,
) -> Result<Plan> {
    let old = host.crontab_text(&user)?;
    if !replace && !old.is_empty() {
        return Ok(Plan::already_right(format!(
            "User {user} already has a crontab. No changes made"
        )));
    }
    let source = Source::parse(&name, host.saltenv())?;
    let content = host.fetch(&source, true)?;
    if let Some(hash) = source_hash.filter(|hash| !hash.is_empty()) {
        Checksum::parse(&hash)
            .context("`source_hash` must be a checksum")?
            .verify(&content, &source, host)?;
    }
    let new = templating
        .render_content(content, &source, Map::new(), host)?
        .bytes(host)?;
    let new = unlines(
        str::from_utf8(&new)
            .with_context(|| format!("{source} is not UTF-8"))?
            .lines(),
    );
    if new == old {
        return Ok(Plan::already_right(format!(
            "Crontab for user {user} is in the correct state"
        )));
    }
    // Salt shows a missing crontab as one empty line.
    let mut changes =
        map! {"diff" => diff::unified(if old.is_empty() { "\n" } else { &old }, &new)};
    // And it reports giving its temporary copy to the user.
    if let Some(owner) = host
        .user(&user)
        .filter(|owner| Some(owner.uid) != Attributes::own().uid)
    {
        changes.extend(map! {"user" => &user, "group" => host.group_name(owner.gid)});
    }
    let (predicted, done) = (
        format!("Crontab for user {user} is set to be updated"),
        format!("Crontab for user {user} was updated"),
    );
    Ok(Plan::step(predicted, done, changes, move |live| {
        live.write_crontab(&user, new)
    }))
}

fn env_present(EnvPresent { name, value, user }: EnvPresent, host: &Host) -> Result<Plan> {
    let mut tab = host.crontab(&user)?;
    let edited = tab.set_variable(&name, &value)?;
    Ok(plan("Cron env", name, user, tab, edited))
}

fn env_absent(EnvAbsent { name, user }: EnvAbsent, host: &Host) -> Result<Plan> {
    let mut tab = host.crontab(&user)?;
    let edited = tab.remove_variable(name.trim());
    Ok(plan("Cron env", name, user, tab, edited))
}
