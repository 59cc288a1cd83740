//! Salt's module `net`.

use super::Device;
use super::loading::{Loading, Manner, Template, Verification, has_jinja, served_text};
use crate::data::locked;
use crate::runtime::prelude::*;

exec! {
    /// Whether a [device](../devices.md) answers at its prompt.
    "net.connected" strict => connected(NoArguments),
    /// Type commands on a device, up to the first that it rejects, and return each answer.
    "net.cli" strict => cli(Cli {
        /// The commands, each of one line.
        commands: Varargs,
        _cli_kwargs: Unsupported,
        _textfsm_parse: Unsupported,
    }),
    /// A device's configurations as text. One that it does not have is empty.
    "net.config" strict => config(Config {
        /// `running`, `startup` or `candidate`; else all.
        source: String = "all",
    }),
    /// Merge lines into a device's configuration, and undo them all if one is rejected.
    "net.load_config" strict => load_config(LoadConfig {
        /// The `salt://` URL of the lines.
        filename: Option<String>,
        /// The lines themselves.
        text: Option<String>,
        manner: Manner,
        _commit_jid: Unsupported,
        _inherit_napalm_device: Unsupported,
        /// The environment of `filename`.
        saltenv: Option<String>,
    }),
    /// Render a template, and load it as `net.load_config` does.
    "net.load_template" => load_template(LoadTemplate {
        template: Template,
        /// The environment of `template_name`.
        saltenv: Option<String>,
        verification: Verification,
        manner: Manner,
        /// Further variables for the template.
        template_vars: Rest,
    }),
}

fn connected(_: NoArguments, host: &Host) -> Result<Map> {
    let answered = Device::of(host)?.edit(|editor| editor.console.enter(""));
    Ok(map! {"out" => answered.is_ok()})
}

fn answer(out: Map, failure: Option<String>, device: &Device, scope: &Scope) -> Map {
    let mut texts = out
        .values()
        .filter_map(Value::as_str)
        .chain(failure.as_deref());
    *locked(&device.has_printed_jinja) |= texts.any(has_jinja);
    scope.set_retcode(failure.is_some().into());
    map! {
        "out" => out,
        "result" => failure.is_none(),
        "comment" => failure.unwrap_or_default(),
    }
}

fn cli(Cli { commands, .. }: Cli, live: &Live) -> Result<Map> {
    let device = Device::of(live)?;
    let commands = Vec::<String>::from_value(commands.0.into()).context("each command")?;
    ensure!(!commands.is_empty(), "net.cli needs a command");
    for (number, command) in (1..).zip(&commands) {
        (device.dialect.keystrokes(command))
            .with_context(|| format!("command {number} cannot be typed, so none was"))?;
    }
    let mut out = Map::new();
    let typed = device.edit(|editor| {
        for command in &commands {
            let was_configuring = !editor.console.mode().is_empty();
            let answer = editor.console.enter(command)?;
            out.insert(command, &answer);
            let is_setting = was_configuring && !command.starts_with("do ");
            ensure!(
                match is_setting {
                    true => editor.accepts(command, &answer),
                    false => !device.dialect.errors.matches_a_line_of(&answer),
                },
                "The device rejected this command, and no later one was typed:\n  {command}\n{answer}"
            );
        }
        Ok(())
    });
    let failure = typed.err().map(|error| error.to_string());
    Ok(answer(out, failure, &device, live))
}

fn config(Config { source }: Config, host: &Host) -> Result<Map> {
    let device = Device::of(host)?;
    let commands = [
        ("running", Some(&device.dialect.running)),
        ("startup", device.dialect.startup.as_ref()),
        ("candidate", None),
    ];
    ensure!(
        source == "all" || commands.iter().any(|it| it.0 == source && it.1.is_some()),
        "this device's dialect has no `{source}` configuration to show; ask for `running`"
    );
    let mut out = Map::new();
    for (name, command) in commands {
        let wanted = command.filter(|_| source == "all" || source == name);
        let text = wanted.map(|command| device.edit(|editor| editor.show(command)));
        out.insert(name, text.transpose()?.unwrap_or_default());
    }
    Ok(answer(out, None, &device, host))
}

fn load_config(args: LoadConfig, live: &Live) -> Result<Map> {
    let live = live.in_saltenv(args.saltenv.as_deref());
    let (label, text) = match (args.filename, args.text) {
        (Some(url), None) => (url.clone(), served_text(&url, &live)?.1),
        (None, Some(text)) => ("text".to_owned(), text),
        _ => bail!("net.load_config needs either `filename` or `text`"),
    };
    load(&label, &text, args.manner, &live)
}

fn load_template(args: LoadTemplate, live: &Live) -> Result<Map> {
    let live = live.in_saltenv(args.saltenv.as_deref());
    let LoadTemplate {
        template,
        verification: Verification { .. },
        template_vars: Rest(variables),
        manner,
        ..
    } = args;
    let (label, text) = template.render(variables, &live)?;
    load(&label, &text, manner, &live)
}

fn load(label: &str, text: &str, manner: Manner, live: &Live) -> Result<Map> {
    let is_test = manner.test || live.opts().is_set("test");
    let loading = Loading::new(label, text, &manner, live)?;
    let change = match is_test {
        true => loading.predict()?,
        false => loading.apply(live)?,
    };
    let has_succeeded = change.failure.is_none();
    live.set_retcode((!has_succeeded).into());
    let mut comment = vec![change.comment(is_test)];
    comment.extend(change.warnings);
    let comment = comment.join("\n").trim_start().to_owned();
    *locked(&Device::of(live)?.has_printed_jinja) |= has_jinja(&change.diff) || has_jinja(&comment);
    Ok(map! {
        "result" => has_succeeded,
        "comment" => comment,
        "already_configured" => has_succeeded && change.diff.is_empty(),
        "loaded_config" => loading.shown,
        "diff" => change.diff,
    })
}
