//! The `brine` program: from flags and config to a job, and from its outcome to an exit status.

mod config;
mod earlier;
mod flags;
mod local;
mod plan;
mod signals;
mod status;
mod terminal;
mod watch;
mod why;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use self::status::{CHANGED, HOST_FAILED, INTERRUPTED, SUCCESS};
use crate::compile::Master;
use crate::compile::check::{Findings, profile};
use crate::data::{Arguments, Map, Value, map};
use crate::function::{asks_for_dry_run, keyword};
use crate::job::plan::{Making, PlanFile, Planning};
use crate::job::{self, Fleet, Job, ORCHESTRATE, Records, Task, Verdict};
use crate::output::{Printer, escape, progress};
use crate::roster::{Expression, Fields, Roster};
use crate::secrets;
use crate::shim::{Thin, hold};
use crate::ssh::{self, Client, ConfigFiles, Echo};

pub fn main() -> ExitCode {
    if let Some(status) = crate::thin::within_controller() {
        return status;
    }
    if let Some(answer) = ssh::answer_askpass() {
        return ExitCode::from(u8::from(
            answer.is_none_or(|answer| writeln!(std::io::stdout(), "{answer}").is_err()),
        ));
    }
    // Each host takes a descriptor, and a held one two.
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 16), most).ok();
    }
    let (line, mut flags) = (Vec::from_iter(std::env::args_os()), Map::new());
    let outcome = match &line[..] {
        [_, verb, socket] if verb == hold::VERB => hold::serve(Path::new(socket)).map(|()| SUCCESS),
        _ => match flags::command().try_get_matches_from(&line) {
            Ok(matches) => {
                let words;
                (flags, words) = flags::given(&matches);
                run(&mut flags, words)
            }
            Err(usage) => {
                usage.print().ok();
                Ok(match usage.use_stderr() {
                    true => status::of_mistake(&flags::salvaged(&line)),
                    false => SUCCESS,
                })
            }
        },
    };
    progress::stop();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        writeln!(
            std::io::stderr(),
            "brine: {}",
            escape(&secrets::job_mask().text(&format!("{error:#}")))
        )
        .ok();
        status::of_mistake(&flags)
    }))
}

/// `flags` become those of the job that is run, which may be an earlier one.
fn run(flags: &mut Map, mut words: Vec<String>) -> Result<u8> {
    if let Some(text) = about(Fields(flags))? {
        std::io::stdout().write_all(&text).ok();
        return Ok(SUCCESS);
    }
    flags::check_mode(flags)?;
    if flags.is_set("local") {
        return local::run(flags.clone(), &words);
    }
    if watch::FLAGS.iter().any(|flag| flags.is_set(flag)) {
        return watch::run(flags.clone(), &words);
    }
    plan::vet_flags(flags)?;
    let mut opts = config::gather(flags.clone())?;
    terminal::start_logging(Fields(&opts))?;
    if let Some(path) = flags.get_str("show_plan") {
        return plan::show(path, &opts, &words).map(|()| SUCCESS);
    }
    let runtime = job::runtime()?;
    if earlier::show(&opts, &runtime)? {
        return Ok(SUCCESS);
    }
    let mut only = None;
    if opts.is_set("retry_failed") {
        let Some(retry) = earlier::Retry::of_last_job(&opts, flags.clone(), words)? else {
            return Ok(SUCCESS);
        };
        (*flags, words, only) = (retry.flags, retry.words, Some(retry.hosts));
        opts = config::gather(flags.clone())?;
    }

    let applied = flags
        .get_str("apply_plan")
        .map(|path| PlanFile::load(Path::new(path)));
    let applied = applied.transpose()?;
    if let Some(plan) = &applied {
        // A retry comes with the plan's own words.
        let own = if only.is_some() {
            Fields(&plan.command_line).list("words").len()
        } else {
            0
        };
        let added = words.get(own..).unwrap_or_default();
        (*flags, words) = plan::command_line(plan, flags.clone(), added)?;
        opts = config::gather(flags.clone())?;
    }

    let mut target = target(flags, &words);
    if opts.is_set("ssh_askpass") {
        let ask = terminal::asker().context("--askpass needs a terminal")?;
        opts.insert("ssh_passwd", ask("Password: ", Echo::Hidden)?);
    }
    secrets::mark_config(&opts);
    if only.is_none()
        && !["list_hosts", "check", "preview_target", "why"]
            .iter()
            .any(|flag| opts.is_set(flag))
    {
        // Until it has a record: a job that stops before then is still the last one.
        Records::new(Fields(&opts))?.note_unrecorded();
    }
    let master = Master::new(&opts)?;
    let mut roster = Roster::load(&opts, &target.text, &|path| master.render_local(path))?;
    if opts.is_set("list_hosts") {
        return print(
            &opts,
            map! {roster.source.display().to_string() => roster.hosts()}.into(),
        );
    }
    if flags.is_set("check") {
        return check(&opts, &master, &roster, target, &words);
    }
    let question = flags.is_set("why").then(|| why::question(&words));
    let question = question.transpose()?;
    let task = task(&words, &opts)?;
    task.mark_secrets();
    task.vet(&master)?;
    let client = Client::new(ConfigFiles::standard(), terminal::asker());
    if target.kind == "glob"
        && !opts.is_set("orchestrate")
        && let Some(id) = roster.adopt(&target.text, client.config_files())?
    {
        target.text = id;
    }
    let mut command_line = task.to_record(flags, &words);
    command_line.extend(earlier::surroundings());
    let draft = flags
        .get_str("plan")
        .map(|path| plan::Draft::begin(path, &task));
    let draft = draft.transpose()?;
    let making = draft.as_ref().map(|_| Making::new().map(Planning::Making));
    let job = Job {
        target,
        only,
        task,
        command_line,
        planning: making.transpose()?.or(applied.map(Planning::Applying)),
    };
    let fleet = Fleet::new(
        opts.clone(),
        master,
        roster,
        client,
        jid(Fields(&opts))?,
        runtime.handle().clone(),
    )?;
    signals::watch(&fleet, &runtime)?;

    progress::start();
    let status = if opts.is_set("preview_target") {
        preview(&job, &fleet)
    } else if let Some(question) = &question {
        why::answer(question, &job, &fleet)
    } else {
        perform(&job, &fleet)
    };
    fleet.close();
    progress::stop();
    fleet.master.acknowledge_loans();
    // A name that is still being looked up would hold up the exit.
    runtime.shutdown_background();
    let status = status?;
    if let (Some(draft), Some(Planning::Making(making))) = (draft, &job.planning)
        && !fleet.is_interrupted()
    {
        draft.save(making, job.command_line.clone(), &opts)?;
    }
    fleet.printer.finish()?;
    Ok(if fleet.is_interrupted() {
        INTERRUPTED
    } else {
        status
    })
}

/// Only a flag chooses the kind: `pillar` and `list` may mean other things in a config file.
fn target(flags: &Map, words: &[String]) -> Expression {
    let kind = flags::TARGET_KINDS
        .into_iter()
        .find(|kind| flags.is_set(kind));
    Expression {
        kind: kind.unwrap_or("glob").to_owned(),
        text: words.first().cloned().unwrap_or_default(),
    }
}

fn check(
    opts: &Map,
    master: &Arc<Master>,
    roster: &Roster,
    mut target: Expression,
    words: &[String],
) -> Result<u8> {
    ensure!(
        words.len() <= 2,
        "--check takes a target and SLS names at most, as in: brine --check '*' nginx,users"
    );
    if words.is_empty() {
        target = Expression {
            kind: "glob".into(),
            text: "*".into(),
        };
    }
    let grains = profile::load(
        Fields(opts)
            .text("grains_from")?
            .as_deref()
            .unwrap_or(profile::DEFAULT),
    )?;
    let (matcher, mut findings) = (roster.matcher(&target)?, Findings::default());
    for (id, _) in roster.candidates(&matcher) {
        findings.check(
            master,
            &roster.target(&id)?,
            &grains,
            &matcher,
            words.get(1).map(String::as_str),
        )?;
    }
    ensure!(
        !findings.is_empty(),
        "no host in the roster matches '{}'",
        target.text
    );
    let printer = Printer::new(opts, "")?;
    printer.findings(&secrets::job_mask().value(&findings.shown()))?;
    printer.finish()?;
    Ok(if findings.has_errors() {
        HOST_FAILED
    } else {
        SUCCESS
    })
}

fn task(words: &[String], opts: &Map) -> Result<Task> {
    let arguments = |words| Arguments::from_words(words, &Fields(opts).comma_list("no_parse"));
    Ok(match words {
        [] if opts.is_set("orchestrate") => bail!("name an SLS, as in: brine --orchestrate deploy"),
        _ if opts.is_set("orchestrate") => Task::Function {
            name: ORCHESTRATE.into(),
            arguments: arguments(words),
        },
        [_] if opts.is_set("preview_target") => Task::Raw(String::new()),
        _ if opts.is_set("why") => Task::Raw(String::new()),
        [] | [_] => bail!(
            "give a target and a function, as in: brine '*' test.ping\nbrine --help says more"
        ),
        [_, line @ ..] if opts.is_set("raw_shell") => {
            let is_dry_run =
                |word: &String| keyword(word).is_some_and(|(name, _)| asks_for_dry_run(name));
            ensure!(
                !line.iter().skip(1).any(is_dry_run),
                "-r has no dry run, so nothing was done; if the word belongs to the command, \
                 quote the whole line"
            );
            Task::Raw(line.join(" "))
        }
        [_, name, rest @ ..] => Task::Function {
            name: name.clone(),
            arguments: arguments(rest),
        },
    })
}

fn jid(opts: Fields) -> Result<String> {
    let jid = opts.text("jid")?.unwrap_or_else(job::new_jid);
    ensure!(
        jid.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "--jid takes letters, digits, `_` and `-`"
    );
    Ok(jid)
}

fn print(opts: &Map, value: Value) -> Result<u8> {
    let printer = Printer::new(opts, "")?;
    printer.value(&value)?;
    printer.finish().map(|()| SUCCESS)
}

fn preview(job: &Job, fleet: &Arc<Fleet>) -> Result<u8> {
    let (matched, unknown) = job.select(fleet)?;
    fleet.printer.value(&matched.into())?;
    unknown
        .iter()
        .for_each(|report| log::error!("{}: {}", report.id, report.value));
    Ok(if unknown.is_empty() {
        SUCCESS
    } else {
        HOST_FAILED
    })
}

fn announce(fleet: &Fleet) -> Result<()> {
    if Fields(&fleet.opts).is_on("verbose")? {
        let line = format!("Executing job with jid {}", fleet.jid);
        fleet
            .printer
            .note(&format!("{line}\n{}", "-".repeat(line.len())));
    }
    Ok(())
}

fn perform(job: &Job, fleet: &Arc<Fleet>) -> Result<u8> {
    let opts = Fields(&fleet.opts);
    let (wants_summary, reports_changes) =
        (opts.is_on("cli_summary")?, opts.is_on("exit_changes")?);
    announce(fleet)?;
    let verdicts = match &job.task {
        Task::Function { arguments, .. } if opts.is_on("orchestrate")? => {
            let report = job::runner::run(fleet, ORCHESTRATE, arguments.clone())?;
            let verdict = Verdict::of(&report);
            fleet.printer.report(report, ORCHESTRATE);
            vec![verdict]
        }
        _ => job.run(fleet)?,
    };
    fleet.printer.finish()?;
    let is_well = !verdicts.iter().any(|it| it.has_failed || it.has_drifted);
    if wants_summary && !(is_well && opts.is_on("quiet")?) || fleet.is_interrupted() {
        fleet.printer.note(&summary(&verdicts));
    }
    Ok(if verdicts.iter().any(|verdict| verdict.has_failed) {
        HOST_FAILED
    } else if reports_changes && verdicts.iter().any(|verdict| verdict.has_drifted) {
        CHANGED
    } else {
        SUCCESS
    })
}

fn summary(verdicts: &[Verdict]) -> String {
    let failed: Vec<&str> = verdicts
        .iter()
        .filter(|verdict| verdict.has_failed)
        .map(|verdict| verdict.id.as_str())
        .collect();
    let changed = verdicts
        .iter()
        .filter(|verdict| verdict.has_drifted)
        .count();
    let (all, rule) = (verdicts.len(), "-".repeat(43));
    let names = if failed.is_empty() {
        String::new()
    } else {
        format!(" ({})", failed.join(", "))
    };
    format!(
        "\n{rule}\nSummary\n{rule}\nHosts targeted: {all}\nHosts that succeeded: {}\nHosts \
         with changes: {changed}\nHosts that failed or were not run: {}{names}\n{rule}",
        all - failed.len(),
        failed.len()
    )
}

/// What the flags that describe brine itself print.
fn about(flags: Fields) -> Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    if flags.is_on("version")? {
        writeln!(text, "brine {}", env!("CARGO_PKG_VERSION"))?;
        for thin in Thin::all() {
            writeln!(
                text,
                "thin: {} ({} bytes as sent)",
                thin.target,
                thin.gzipped()?.len()
            )?;
            if let Some(file) = &thin.file {
                writeln!(text, "  from {}", file.display())?;
            }
        }
    } else if flags.is_on("man")? {
        clap_mangen::Man::new(flags::command())
            .source(concat!("brine ", env!("CARGO_PKG_VERSION")))
            .render(&mut text)?;
    } else if let Some(shell) = flags.text("completions")? {
        let shell: clap_complete::Shell = shell
            .parse()
            .ok()
            .context("--completions takes bash, zsh, fish, elvish or powershell")?;
        clap_complete::generate(shell, &mut flags::command(), "brine", &mut text);
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}
