//! States that run a command or a script.

use super::shell::{Rendering, chroot_command, script_not_found};
use crate::data::json;
use crate::data::words::split_words;
use crate::runtime::prelude::*;
use crate::runtime::user_command::Options;

arguments! {
    pub struct Cmd {
        /// The command line. For a script: its source, then any arguments.
        name: String,
        options: Options,
        /// Take the result from the last line of output (`changed=yes comment=…`) or from JSON. A
        /// list with `test_name` gives a command to run in a dry run.
        stateful: Stateful,
        /// Count running out of time as a success.
        ignore_timeout: bool,
        /// Run the line in a chroot at this folder.
        root: Option<String>,
        /// Further folders to mount in the chroot.
        binds: Vec<String>,
        /// Mix standard error into the output.
        redirect_stderr: bool,
        /// Where the script is, if not in `name`.
        source: Option<String>,
        /// The script's arguments: a line to split, or a list.
        args: Value = (),
        rendering: Rendering,
    }
}

state! {
    /// Run a line with a shell. It always counts as a change, unless `stateful` says otherwise.
    "cmd.run" => run(Cmd),
    /// Fetch a script and run it.
    "cmd.script" => script(Cmd),
    /// Do nothing, but run the line when a watched state changes.
    "cmd.wait" | "cmd.watch" => wait(Cmd),
    /// Do nothing, but run the script when a watched state changes.
    "cmd.wait_script" => wait(Cmd),
    /// Run the command or script of a state whose watched states changed.
    "cmd.mod_watch" => mod_watch(Watch {
        /// The watching function.
        sfun: String,
        cmd: Cmd,
    }),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Line,
    Script,
}

pub struct Stateful {
    is_on: bool,
    test_name: Option<String>,
}

impl FromValue for Stateful {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Stateful> {
        Ok(match value {
            Value::List(settings) => {
                let test_name = settings
                    .first()
                    .and_then(|first| first.get("test_name"))
                    .map(Value::to_string);
                Stateful {
                    is_on: true,
                    test_name,
                }
            }
            flag => Stateful {
                is_on: flag.as_flag()?,
                test_name: None,
            },
        })
    }
}

fn run(args: Cmd, host: &Host) -> Result<Plan> {
    args.rendering.pass_over_unread("cmd.run", host)?;
    Ok(plan(args, Kind::Line))
}

fn script(args: Cmd, host: &Host) -> Result<Plan> {
    args.rendering.pass_over_unread("cmd.script", host)?;
    Ok(plan(args, Kind::Script))
}

fn wait(args: Cmd, host: &Host) -> Result<Plan> {
    args.rendering.pass_over_unread("cmd.wait", host)?;
    Ok(Plan::already_right(""))
}

fn mod_watch(Watch { sfun, cmd }: Watch, _: &Host) -> Result<Plan> {
    Ok(plan(
        cmd,
        if sfun.ends_with("script") {
            Kind::Script
        } else {
            Kind::Line
        },
    ))
}

fn plan(args: Cmd, kind: Kind) -> Plan {
    let args = std::rc::Rc::new(args);
    let work = {
        let args = args.clone();
        move |live: &Live| execute(&args, &args.name, kind, live)
    };
    if let Some(test_name) = args.stateful.test_name.clone() {
        let rehearse = move |live: &Live| {
            let mut outcome = execute(&args, &test_name, kind, live)?;
            if outcome.result == Some(true) && !outcome.changes.is_empty() {
                outcome.result = None;
            }
            Ok(outcome)
        };
        return Plan::UsersRehearsal(Box::new(rehearse), Box::new(work));
    }
    match kind {
        _ if args.stateful.is_on => Plan::change("", Map::new(), work),
        Kind::Line => Plan::change(
            format!("Command \"{}\" would have been executed", args.name),
            map! {"cmd" => &args.name},
            work,
        ),
        Kind::Script => Plan::change(
            format!("Command '{}' would have been executed", args.name),
            Map::new(),
            work,
        ),
    }
}

fn execute(args: &Cmd, name: &str, kind: Kind, live: &Live) -> Result<Outcome> {
    let mut options = args.options.clone();
    let line = if kind == Kind::Line {
        args.rendering.command(&name.into(), &mut options, live)?
    } else {
        name.into()
    };
    if let Some(cwd) = options
        .cwd
        .as_ref()
        .filter(|cwd| !cwd.is_empty() && !live.is_folder(cwd))
    {
        bail!("Desired working directory \"{cwd}\" is not available");
    }
    let (mut finished, comment) = if kind == Kind::Script {
        let (first_word, rest) = name
            .split_once(' ')
            .map_or((name, Value::Null), |(first, rest)| (first, rest.into()));
        let source = args.source.as_deref().unwrap_or(first_word);
        let arguments = if args.args.is_truthy() {
            &args.args
        } else {
            &rest
        };
        let Some(finished) = options.run_script(source, arguments, &args.rendering, live)? else {
            let comment = format!(
                "Unable to cache script {source} from saltenv '{}'",
                live.saltenv()
            );
            return Ok(Outcome::failed(comment).with_changes(script_not_found()));
        };
        (finished, format!("Command '{name}' run"))
    } else {
        let mut command = match &args.root {
            Some(root) => chroot_command(root, &line.to_string(), &args.binds, &mut options, live),
            None => options.command(&line, true, live)?,
        };
        command.streams.merge_stderr = args.redirect_stderr;
        (
            options.run(command, line, live)?,
            format!("Command \"{name}\" run"),
        )
    };
    if args.ignore_timeout && finished.output.timed_out {
        finished.output.retcode = 0;
    }
    let outcome =
        Outcome::new(Some(finished.output.succeeded()), comment).with_changes(finished.into());
    Ok(if args.stateful.is_on {
        as_reported(outcome)
    } else {
        outcome
    })
}

/// Replaces an outcome's comment and changes with those that the command's output states.
fn as_reported(ran: Outcome) -> Outcome {
    let stdout = ran.changes.get_str("stdout").unwrap_or_default();
    if stdout.is_empty() {
        return Outcome::new(
            ran.result,
            ran.changes.get_str("stderr").unwrap_or_default(),
        );
    }
    let (mut reported, before) = match json::load(stdout) {
        Ok(Value::Map(reported)) => (reported, String::new()),
        Ok(_) => return Outcome::failed("script JSON output must be a JSON object (e.g., {})!"),
        Err(_) => {
            // Of a single line, Salt keeps all but the last character.
            let all_but_last = || {
                (
                    &stdout[..stdout.char_indices().last().map_or(0, |(at, _)| at)],
                    stdout,
                )
            };
            let (before, last_line) = stdout.rsplit_once('\n').unwrap_or_else(all_but_last);
            let pair = |word: String| {
                word.split_once('=')
                    .map(|(key, value)| (key.to_owned(), value.to_owned()))
            };
            let Some(reported) = split_words(last_line)
                .ok()
                .and_then(|words| words.into_iter().map(pair).collect())
            else {
                let comment = "Failed parsing script output! Stdout must be JSON or a line of \
                    name=value pairs.";
                return Outcome::failed(comment).with_changes(ran.changes);
            };
            (reported, before.to_owned())
        }
    };
    let outcome = Outcome::new(
        ran.result,
        reported
            .remove("comment")
            .map(|it| it.to_string())
            .unwrap_or_default(),
    );
    match reported
        .get("changed")
        .map_or("no".into(), Value::to_string)
        .to_lowercase()
        .as_str()
    {
        "false" | "no" | "0" => outcome,
        "true" | "yes" | "1" => {
            for (key, value) in ran.changes {
                reported.entry(key).or_insert(value);
            }
            reported.insert("stdout", before);
            outcome.with_changes(reported)
        }
        other => Outcome::failed(format!("Failed parsing boolean value: {other}")),
    }
}
