//! The functions of `cron`. Those that edit answer `new`, `updated`, `present`, `removed` or
//! `absent`.

use super::crontab::{Crontab, Edited, FIELDS, Job};
use crate::runtime::prelude::*;

arguments! {
    pub struct Whose {
        /// Whose crontab.
        user: String,
    }
    pub struct Fields {
        /// As in a crontab.
        minute: Option<String>,
        /// As in a crontab.
        hour: Option<String>,
        /// As in a crontab.
        daymonth: Option<String>,
        /// As in a crontab.
        month: Option<String>,
        /// As in a crontab.
        dayweek: Option<String>,
    }
    pub struct Work {
        /// The command.
        cmd: String,
        /// Keep the job, but commented out.
        commented: bool,
        /// A comment above the job.
        comment: Option<String>,
        /// What the job is known by when its command changes.
        identifier: Option<String>,
    }
}

exec! {
    /// A crontab as text.
    "cron.raw_cron" strict => raw_cron(Whose),
    /// A crontab's lines, sorted into `pre`, `env`, `crons` and `special`.
    "cron.list_tab" | "cron.ls" strict => list_tab(Whose),
    /// One job, or `False`.
    "cron.get_entry" strict => get_entry(GetEntry {
        whose: Whose,
        /// What the job is known by.
        identifier: Option<String>,
        /// Or else its command.
        cmd: Option<String>,
    }),
    /// Add or change a job.
    "cron.set_job" strict => set_job(SetJob { whose: Whose, fields: Fields, work: Work }),
    /// Add or change a job that has a special time.
    "cron.set_special" strict => set_special(SetSpecial {
        whose: Whose,
        /// A time such as `@daily`.
        special: String,
        work: Work,
    }),
    /// Remove a job, if it has whichever times are given.
    "cron.rm_job" | "cron.rm" strict => rm_job(RemoveJob {
        whose: Whose,
        /// The command.
        cmd: String,
        fields: Fields,
        /// What the job is known by.
        identifier: Option<String>,
    }),
    /// Remove a job that has a special time.
    "cron.rm_special" strict => rm_special(RemoveSpecial {
        whose: Whose,
        /// The command.
        cmd: String,
        /// Only if it has this time.
        special: Option<String>,
        /// What the job is known by.
        identifier: Option<String>,
    }),
    /// Set a variable.
    "cron.set_env" strict => set_env(SetEnv {
        whose: Whose,
        /// The variable.
        name: String,
        /// Its value.
        value: String = "",
    }),
    /// Remove a variable.
    "cron.rm_env" strict => rm_env(RemoveEnv {
        whose: Whose,
        /// The variable.
        name: String,
    }),
    /// Replace a crontab with a file on the host.
    "cron.write_cron_file" strict => write_cron_file(WriteFile {
        whose: Whose,
        /// The file.
        path: AbsPath,
    }),
}

impl Fields {
    fn all(self) -> [Option<String>; 5] {
        [
            self.minute,
            self.hour,
            self.daymonth,
            self.month,
            self.dayweek,
        ]
    }
}

fn describe(job: &Job) -> Map {
    let keys: &[&str] = if job.is_special() { &["spec"] } else { &FIELDS };
    let mut described: Map = keys.iter().copied().zip(&job.schedule).collect();
    described.extend(map! {
        "cmd" => &job.command,
        "identifier" => job.identifier.clone(),
        "comment" => job.comment.clone(),
        "commented" => job.commented,
    });
    described
}

fn edit(
    live: &Live,
    whose: Whose,
    change: impl FnOnce(&mut Crontab) -> Result<Edited>,
) -> Result<&'static str> {
    let mut tab = live.crontab(&whose.user)?;
    let edited = change(&mut tab)?;
    if edited.changed() {
        live.write_crontab(&whose.user, tab.render())?;
    }
    Ok(["new", "updated", "present", "removed", "absent"][edited as usize])
}

fn raw_cron(Whose { user }: Whose, host: &Host) -> Result<String> {
    host.crontab_text(&user)
}

fn list_tab(Whose { user }: Whose, host: &Host) -> Result<Map> {
    let Crontab {
        foreign,
        variables,
        jobs,
        ..
    } = host.crontab(&user)?;
    let jobs = |special| {
        jobs.iter()
            .filter(|job| job.is_special() == special)
            .map(describe)
            .collect::<Value>()
    };
    let variables: Value = variables
        .into_iter()
        .map(|(name, value)| map! {"name" => name, "value" => value})
        .collect();
    Ok(map! {"pre" => foreign, "crons" => jobs(false), "special" => jobs(true), "env" => variables})
}

fn get_entry(
    GetEntry {
        whose,
        identifier,
        cmd,
    }: GetEntry,
    host: &Host,
) -> Result<Value> {
    let meant = |job: &&Job| {
        if identifier.is_some() {
            job.identifier == identifier
        } else {
            Some(&job.command) == cmd.as_ref()
        }
    };
    Ok(host
        .crontab(&whose.user)?
        .jobs
        .iter()
        .find(meant)
        .map_or(false.into(), |job| describe(job).into()))
}

fn set(live: &Live, whose: Whose, schedule: Vec<String>, work: Work) -> Result<&'static str> {
    let Work {
        cmd: command,
        commented,
        comment,
        identifier,
    } = work;
    edit(live, whose, |tab| {
        tab.set_job(Job {
            schedule,
            command,
            identifier,
            comment,
            commented,
        })
    })
}

fn set_job(
    SetJob {
        whose,
        fields,
        work,
    }: SetJob,
    live: &Live,
) -> Result<&'static str> {
    set(
        live,
        whose,
        fields.all().map(|field| field.unwrap_or("*".into())).into(),
        work,
    )
}

fn set_special(
    SetSpecial {
        whose,
        special,
        work,
    }: SetSpecial,
    live: &Live,
) -> Result<&'static str> {
    set(live, whose, vec![special], work)
}

fn rm_job(
    RemoveJob {
        whose,
        cmd,
        fields,
        identifier,
    }: RemoveJob,
    live: &Live,
) -> Result<&'static str> {
    let fields = fields.all();
    let timed = |job: &Job| {
        !job.is_special()
            && fields
                .iter()
                .zip(&job.schedule)
                .all(|(a, b)| a.iter().all(|a| a == b))
    };
    edit(live, whose, |tab| {
        Ok(tab.remove_job(&cmd, identifier.as_deref(), &timed))
    })
}

fn rm_special(
    RemoveSpecial {
        whose,
        cmd,
        special,
        identifier,
    }: RemoveSpecial,
    live: &Live,
) -> Result<&'static str> {
    let timed =
        |job: &Job| job.is_special() && special.iter().all(|special| job.schedule[0] == *special);
    edit(live, whose, |tab| {
        Ok(tab.remove_job(&cmd, identifier.as_deref(), &timed))
    })
}

fn set_env(SetEnv { whose, name, value }: SetEnv, live: &Live) -> Result<&'static str> {
    edit(live, whose, |tab| tab.set_variable(&name, &value))
}

fn rm_env(RemoveEnv { whose, name }: RemoveEnv, live: &Live) -> Result<&'static str> {
    edit(live, whose, |tab| Ok(tab.remove_variable(&name)))
}

fn write_cron_file(WriteFile { whose, path }: WriteFile, live: &Live) -> Result<bool> {
    live.write_crontab(&whose.user, live.source_text(&path.to_string())?)
        .map(|()| true)
}
