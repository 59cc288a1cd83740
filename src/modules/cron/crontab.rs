//! Crontabs in the form that Salt keeps them: other people's lines, a marker, then variables and
//! jobs.

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, unlines};

const MARKER: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";
pub const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];
/// What `random` may become in each field. Every month has 28 days.
const RANGES: [(u32, u32); 5] = [(0, 59), (0, 23), (1, 28), (1, 12), (0, 6)];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// The five fields, or one word such as `@daily`.
    pub schedule: Vec<String>,
    pub command: String,
    pub identifier: Option<String>,
    pub comment: Option<String>,
    pub commented: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crontab {
    pub foreign: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub jobs: Vec<Job>,
    /// Comments and lines below the marker that belong to no job.
    rest: Vec<String>,
}

/// What an edit came to. The names are Salt's.
#[derive(Clone, Copy, PartialEq)]
pub enum Edited {
    New,
    Updated,
    Present,
    Removed,
    Absent,
}

impl Edited {
    pub fn changed(self) -> bool {
        !matches!(self, Edited::Present | Edited::Absent)
    }
}

impl Job {
    pub fn is_special(&self) -> bool {
        self.schedule.len() == 1
    }

    /// A job without an identifier is known by its command.
    fn answers_to(&self, command: &str, identifier: Option<&str>) -> bool {
        self.identifier
            .as_deref()
            .map_or(self.command == command, |own| Some(own) == identifier)
    }

    fn parse(line: &str) -> Option<Job> {
        let (commented, mut rest) = line
            .strip_prefix(DISABLED)
            .map_or((false, line), |rest| (true, rest));
        let mut schedule = Vec::new();
        for _ in 0..if rest.trim_start().starts_with('@') {
            1
        } else {
            5
        } {
            let (field, after) = rest.trim_start().split_once([' ', '\t'])?;
            schedule.push(field.to_owned());
            rest = after;
        }
        let is_job = !schedule[0].starts_with('#') && !schedule[0].contains('=');
        is_job.then(|| Job {
            schedule,
            command: rest.trim_start().to_owned(),
            commented,
            ..Job::default()
        })
    }

    fn render(&self) -> String {
        let comment = self
            .comment
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| format!(" {}", it.replace('\n', "\n# ")));
        let heading: String = comment
            .chain(
                self.identifier
                    .iter()
                    .map(|it| format!(" {IDENTIFIER}{it}")),
            )
            .collect();
        let heading = if heading.is_empty() {
            heading
        } else {
            format!("#{heading}\n")
        };
        format!(
            "{heading}{}{} {}",
            if self.commented { DISABLED } else { "" },
            self.schedule.join(" "),
            self.command
        )
    }

    /// Turns `random` and `LOW:HIGH` into numbers, keeping those that an earlier run chose.
    fn settle_chance(&mut self, old: Option<&Job>) {
        for (place, field) in self.schedule.iter_mut().enumerate() {
            let bounds = field
                .split_once(':')
                .and_then(|(a, b)| Some((a.parse::<u32>().ok()?, b.parse::<u32>().ok()?)));
            let Some((a, b)) = bounds.or((field == "random").then_some(RANGES[place])) else {
                continue;
            };
            let range = a.min(b)..=a.max(b);
            let chosen = old
                .filter(|old| !old.is_special())
                .map(|old| &old.schedule[place]);
            let fits = |it: &&String| {
                if bounds.is_some() {
                    it.parse().is_ok_and(|it| range.contains(&it))
                } else {
                    *it != "*"
                }
            };
            *field = chosen
                .filter(fits)
                .cloned()
                .unwrap_or_else(|| fastrand::u32(range).to_string());
        }
    }
}

impl Crontab {
    pub fn parse(text: &str) -> Crontab {
        let is_marker = |line: &str| line.trim_end_matches('\r') == MARKER;
        let mut lines = text.lines();
        let foreign = lines
            .by_ref()
            .take_while(|line| !is_marker(line))
            .map(String::from)
            .collect();
        let mut tab = Crontab {
            foreign,
            ..Crontab::default()
        };
        let mut heading: Vec<&str> = Vec::new();
        for line in lines.filter(|line| !line.trim().is_empty() && !is_marker(line)) {
            if let Some(mut job) = Job::parse(line) {
                let text = heading
                    .iter()
                    .map(|line| line.trim_start_matches(['#', ' ']))
                    .collect::<Vec<_>>()
                    .join("\n");
                let (comment, identifier) = text.split_once(IDENTIFIER).unwrap_or((&text, ""));
                job.comment = (!heading.is_empty()).then(|| comment.trim_end().to_owned());
                job.identifier = identifier.lines().next().map(String::from);
                tab.jobs.push(job);
                heading.clear();
            } else if line.starts_with('#') {
                heading.push(line);
            } else if let Some((name, value)) = line.split_once('=') {
                tab.variables.push((name.to_owned(), value.to_owned()));
            } else {
                tab.rest.push(line.to_owned());
            }
        }
        tab.rest.extend(heading.into_iter().map(String::from));
        tab
    }

    pub fn render(&self) -> String {
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let (special, timed): (Vec<&Job>, _) = self.jobs.iter().partition(|job| job.is_special());
        let own = variables.chain(timed.into_iter().chain(special).map(Job::render));
        unlines(&self.foreign) + MARKER + "\n" + &unlines(own) + &unlines(&self.rest)
    }

    /// A job that changes moves to the end, and keeps its comment unless it is given another.
    pub fn set_job(&mut self, mut job: Job) -> Result<Edited> {
        let broken = job
            .schedule
            .iter()
            .chain([&job.command])
            .chain(&job.identifier)
            .any(|text| text.contains(['\n', '\r']));
        ensure!(
            !broken,
            "a cron job cannot hold a line break; put it in a script"
        );
        for field in &mut job.schedule {
            *field = one_word("each part of a job's time", field.trim(), &['#', '='])?.to_owned();
        }
        let starts_with_word = job
            .schedule
            .first()
            .is_some_and(|first| first.starts_with('@'));
        ensure!(
            starts_with_word == job.is_special(),
            "`special`, and no other part of a job's time, must start with @"
        );
        job.schedule
            .iter_mut()
            .for_each(|field| field.make_ascii_lowercase());
        let namesake = self
            .jobs
            .iter()
            .position(|old| old.identifier.is_some() && old.identifier == job.identifier);
        let place = namesake.or(self
            .jobs
            .iter()
            .position(|old| old.answers_to(&job.command, None)));
        let old = place.map(|place| &self.jobs[place]);
        job.settle_chance(old);
        job.comment = job
            .comment
            .map(|it| it.trim_end().to_owned())
            .or_else(|| old?.comment.clone());
        if old.is_some_and(|old| old.render() == job.render()) {
            return Ok(Edited::Present);
        }
        self.jobs.push(job);
        Ok(place
            .map(|place| self.jobs.remove(place))
            .map_or(Edited::New, |_| Edited::Updated))
    }

    pub fn remove_job(
        &mut self,
        command: &str,
        identifier: Option<&str>,
        also: &dyn Fn(&Job) -> bool,
    ) -> Edited {
        let place = self
            .jobs
            .iter()
            .position(|job| job.answers_to(command, identifier) && also(job));
        place
            .map(|place| self.jobs.remove(place))
            .map_or(Edited::Absent, |_| Edited::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<Edited> {
        one_word("a variable's name", name, &['=', '#'])?;
        one_line(&format!("the value of {name}"), value)?;
        let variable = (
            plain_name(name)?.to_owned(),
            if value.is_empty() { "\"\"" } else { value }.to_owned(),
        );
        if self.variables.contains(&variable) {
            return Ok(Edited::Present);
        }
        let replaced = self.remove_variable(name).changed();
        self.variables.push(variable);
        Ok(if replaced {
            Edited::Updated
        } else {
            Edited::New
        })
    }

    pub fn remove_variable(&mut self, name: &str) -> Edited {
        let before = self.variables.len();
        self.variables.retain(|(own, _)| own != name);
        if self.variables.len() < before {
            Edited::Removed
        } else {
            Edited::Absent
        }
    }
}

fn crontab(host: &Host, user: &str) -> Result<Command> {
    Ok(Command::new("crontab").option(
        "-u",
        (host.own_user()?.name != user).then_some(plain_name(user)?),
    ))
}

impl Host {
    /// Empty if there is none, or as yet no such user or no cron: in a dry run, earlier states have
    /// not made them.
    pub fn crontab_text(&self, user: &str) -> Result<String> {
        if self.find_user(user)?.is_none() || !self.has_program("crontab") {
            return Ok(String::new());
        }
        let output = self.probe(&crontab(self, user)?.arg("-l").only_reads())?;
        // Any other failure must not pass for an empty crontab, which would then be written back.
        let none = ["no crontab", "No such file"]
            .iter()
            .any(|message| output.stderr.contains(message));
        ensure!(
            output.succeeded() || none,
            "cannot read the crontab of {user}: {}",
            output.complaint()
        );
        ensure!(
            !output.stdout.contains('\u{fffd}'),
            "the crontab of {user} is not UTF-8; convert it first"
        );
        let banner = output
            .stdout
            .starts_with("# DO NOT EDIT THIS FILE - edit the master");
        Ok(output
            .stdout
            .split_inclusive('\n')
            .skip(if banner { 3 } else { 0 })
            .collect())
    }

    pub fn crontab(&self, user: &str) -> Result<Crontab> {
        Ok(Crontab::parse(&self.crontab_text(user)?))
    }
}

impl Live {
    pub fn write_crontab(&self, user: &str, text: String) -> Result<()> {
        self.must(crontab(self, user)?.arg("-").stdin(text))
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(schedule: &str, command: &str, identifier: Option<&str>) -> Job {
        let schedule = schedule.split(' ').map(String::from).collect();
        Job {
            schedule,
            command: command.into(),
            identifier: identifier.map(String::from),
            ..Job::default()
        }
    }

    #[test]
    fn whatever_is_set_reads_back_as_present() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut tab = Crontab::parse("# mine\n\n5 4 * * * /bin/mine\n");
        for _ in 0..300 {
            let schedule = random
                .choice(["@daily", "1 2 * * *", "random 3:5 * * MON"])
                .unwrap();
            let command = random.choice(["a", "A=1 b  c # d", "é %"]).unwrap();
            let mut wanted = job(
                schedule,
                command,
                random.choice([None, Some("x"), Some("y z")]).unwrap(),
            );
            wanted.comment = random
                .choice([None, Some("why"), Some("two\nlines\n")])
                .unwrap()
                .map(String::from);
            wanted.commented = random.bool();
            tab.set_job(wanted.clone()).unwrap();
            tab = Crontab::parse(&tab.render());
            let again = tab.clone().set_job(wanted.clone()).unwrap();
            assert!(again == Edited::Present, "{wanted:?} in {}", tab.render());
        }
        assert_eq!(tab.foreign, ["# mine", "", "5 4 * * * /bin/mine"]);
    }

    #[test]
    fn lines_that_salt_would_drop_are_kept() {
        let text = format!("{MARKER}\n1\t2\t*\t*\t*\t/bin/tabs\n# a last word\n");
        assert_eq!(
            Crontab::parse(&text).render(),
            format!("{MARKER}\n1 2 * * * /bin/tabs\n# a last word\n")
        );
    }

    #[test]
    fn a_command_cannot_smuggle_in_a_second_job() {
        assert!(
            Crontab::default()
                .set_job(job("@daily", "a\n* * * * * b", None))
                .is_err()
        );
        let shifted = Job {
            schedule: ["1 2", "*", "*", "*", "*"].map(String::from).into(),
            ..job("@daily", "a", None)
        };
        assert!(Crontab::default().set_job(shifted).is_err());
        assert!(
            Crontab::default()
                .set_variable("* * * * * b A", "1")
                .is_err()
        );
    }
}
