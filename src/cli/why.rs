//! `--why`: asks each host's pillar or states where something came from. It is not a job, so it
//! leaves no record, and `--retry-failed` still finds the job that raised the question.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::status::{HOST_FAILED, SUCCESS};
use crate::compile::Question;
use crate::data::{Arguments, Map};
use crate::job::{Fleet, Job};

pub fn question(words: &[String]) -> Result<Question> {
    let [_, asked, rest @ ..] = words else {
        bail!("--why takes a target and a question, as in: brine --why web1 pillar:app:port");
    };
    let arguments = Arguments::from_words(rest, &[]);
    crate::secrets::mark_named(&arguments.keywords);
    Question::new(asked, arguments)
}

pub fn answer(question: &Question, job: &Job, fleet: &Arc<Fleet>) -> Result<u8> {
    let (matched, unknown) = job.select(fleet)?;
    for report in &unknown {
        log::error!("{}: {}", report.id, report.value);
    }
    let answers = fleet.each(
        &matched,
        |host| {
            let answer = host.explain(question);
            host.release();
            answer
        },
        |id, answer| {
            let answer = answer.inspect_err(|error| log::error!("{id}: {error:#}"));
            Some((id.to_owned(), answer.ok()?))
        },
    );
    let is_whole = unknown.is_empty() && answers.iter().all(Option::is_some);
    let answers = Map::from_iter(answers.into_iter().flatten());
    fleet.printer.explanations(answers)?;
    Ok(if is_whole { SUCCESS } else { HOST_FAILED })
}
