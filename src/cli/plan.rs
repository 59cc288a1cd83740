//! The flags of plans: `--plan`, `--apply-plan` and `--show-plan`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use super::{earlier, flags};
use crate::data::{Map, Value};
use crate::function::keyword;
use crate::job::plan::{Making, PLANNABLE, PlanFile};
use crate::job::{Task, named_arguments};
use crate::output::Printer;
use crate::roster::Fields;
use crate::ssh::expand_home;

const FLAGS: [&str; 3] = ["plan", "apply_plan", "show_plan"];
/// They choose something else than a run of states on the roster's hosts.
const OTHER_JOBS: [&str; 8] = [
    "check",
    "handoff_master",
    "list_hosts",
    "orchestrate",
    "preview_target",
    "raw_shell",
    "ssh_key_deploy",
    "why",
];

/// Fails for flags that do not go together. A plan is shown as a summary, unless a flag says how.
pub fn vet_flags(given: &mut Map) -> Result<()> {
    let chosen = Vec::from_iter(FLAGS.into_iter().filter(|flag| given.contains_key(flag)));
    let other = OTHER_JOBS.into_iter().find(|flag| given.is_set(flag));
    if let (Some(flag), Some(other)) = (chosen.first(), chosen.get(1).copied().or(other)) {
        bail!(
            "{} cannot go with {}",
            flags::spelling(flag),
            flags::spelling(other)
        );
    }
    for flag in chosen {
        let path = std::path::absolute(expand_home(given.get_str(flag).unwrap_or_default()));
        given.insert(
            flag,
            path.with_context(|| format!("{} needs a file", flags::spelling(flag)))?,
        );
        if flag != "apply_plan" {
            given.entry("output".into()).or_insert("summary".into());
        }
    }
    Ok(())
}

/// A plan that is being made. Its file is begun first, so that a wrong path shows before any work.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    pub fn begin(path: &str, task: &Task) -> Result<Draft> {
        let is_plannable = PLANNABLE.contains(&task.function());
        let (Task::Function { name, arguments }, true) = (task, is_plannable) else {
            bail!("--plan takes a function that runs states, as in: --plan FILE '*' state.apply");
        };
        ensure!(
            !named_arguments(name, arguments)
                .iter()
                .any(|(name, _)| name == "test"),
            "--plan is always a dry run; leave `test` out"
        );
        let path = PathBuf::from(path);
        ensure!(
            !path.exists() || PlanFile::load(&path).is_ok() || path.metadata()?.len() == 0,
            "{} is there and is no plan, so it is kept; name another file",
            path.display()
        );
        let file = NamedTempFile::with_prefix_in(".plan-", path.parent().unwrap_or(&path));
        let file = file.with_context(|| format!("cannot write the plan {}", path.display()))?;
        Ok(Draft { file, path })
    }

    pub fn save(self, making: &Making, mut command_line: Map, opts: &Map) -> Result<()> {
        let mut kept = Fields(&command_line).map("flags")?;
        kept.retain(|flag, _| !flags::is_about_output(&flag.to_string()) && flag != "plan");
        earlier::make_paths_absolute(&mut kept)?;
        kept.insert("config_dir", opts.get("config_dir"));
        command_line.insert("flags", kept);
        making.finish(command_line).save(self.file, &self.path)
    }
}

/// The plan's command line, with the flags and the keyword arguments given now on top.
pub fn command_line(plan: &PlanFile, given: Map, words: &[String]) -> Result<(Map, Vec<String>)> {
    let saved = Fields(&plan.command_line);
    let withheld = saved.list("withheld");
    for word in words {
        let name = keyword(word).map(|(name, _)| name.to_owned());
        ensure!(
            name.is_some_and(|name| name == "test" || name == "queue" || withheld.contains(&name)),
            "--apply-plan takes the hosts and the states from the plan, so {word:?} has no place"
        );
    }
    for name in &withheld {
        ensure!(
            !name.is_empty(),
            "an argument of the plan held a secret, and is not in it; make a plan with the secret \
             in pillar"
        );
        ensure!(
            words
                .iter()
                .any(|word| keyword(word).is_some_and(|(given, _)| given == name)),
            "the plan was made with {name}=…, which is not kept in it; give it again"
        );
    }
    let mut flags = saved.map("flags")?;
    let is_new = |kind: &&str| given.is_set(kind) && !flags.is_set(kind);
    if let Some(kind) = flags::TARGET_KINDS.into_iter().find(is_new) {
        bail!(
            "--apply-plan takes the hosts from the plan, so {} has no place",
            flags::spelling(kind)
        );
    }
    flags.extend(given);
    Ok((flags, [saved.list("words"), words.to_vec()].concat()))
}

pub fn show(path: &str, opts: &Map, words: &[String]) -> Result<()> {
    ensure!(words.is_empty(), "--show-plan takes only the file");
    let plan = PlanFile::load(Path::new(path))?;
    let (saved, printer) = (Fields(&plan.command_line), Printer::new(opts, "")?);
    let spelt = saved.map("flags")?.into_iter().flat_map(|(flag, value)| {
        let flag = flags::spelling(&flag.to_string());
        let each = |value: &Value| match value {
            Value::Bool(_) => flag.clone(),
            value => format!("{flag}={value}"),
        };
        Vec::from_iter(value.items().iter().map(each))
    });
    let words = Vec::from_iter(spelt.chain(saved.list("words")));
    let line = shlex::try_join(words.iter().map(String::as_str))?;
    printer.note(&format!("Planned at {}: brine {line}", plan.made));
    for host in plan.hosts {
        printer.report(host.report, "state.apply");
    }
    printer.finish()
}
