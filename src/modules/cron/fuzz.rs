use super::crontab::{Crontab, Job};
use crate::data::fuzz::Parser;

inventory::submit! {
    Parser {
        name: "crontab",
        seeds: &[
            b"1 * * * * own\n# Lines below here are managed by Salt, do not edit\nA=b\n# note SALT_CRON_IDENTIFIER:id\n*/5 1 * * * a\n#DISABLED#@daily b\n# end\n",
            b"# Lines below here are managed by Salt, do not edit\r",
            b"# Lines below here are managed by Salt, do not edit\n  @daily a b c d e\n",
        ],
        check,
    }
}

fn check(input: &[u8]) {
    let mut tab = Crontab::parse(&String::from_utf8_lossy(input));
    let job = Job {
        schedule: vec!["@weekly".into()],
        command: "added".into(),
        identifier: Some("added".into()),
        ..Job::default()
    };
    tab.set_job(job.clone()).unwrap();
    let mut read_back = Crontab::parse(&tab.render());
    let what_runs = |tab: &Crontab| {
        let line = |job: &Job| {
            format!(
                "{} {:?} {}",
                job.commented,
                job.schedule,
                job.command.trim()
            )
        };
        let mut lines: Vec<_> = tab.jobs.iter().map(line).collect();
        lines.sort();
        (lines, tab.variables.len(), tab.foreign.len())
    };
    assert_eq!(what_runs(&read_back), what_runs(&tab));
    assert!(!read_back.set_job(job).unwrap().changed());
}
