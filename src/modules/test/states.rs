//! States that touch nothing: for trying requisites, and for failing on purpose.

use crate::runtime::prelude::*;

state! {
    /// Succeed and change nothing.
    "test.nop" => nop(Nop {
        /// A state that only pretends takes any argument.
        _kwargs: Rest,
    }),
    /// Succeed and change nothing.
    "test.succeed_without_changes" => succeed_without_changes(Pretend {
        /// The comment to report.
        comment: Option<String>,
        /// A state that only pretends takes any argument.
        _kwargs: Rest,
    }),
    /// Succeed, and report a change that was not made.
    "test.succeed_with_changes" => succeed_with_changes(Pretend),
    /// Fail and change nothing.
    "test.fail_without_changes" => fail_without_changes(Pretend),
    /// Fail, and report a change that was not made.
    "test.fail_with_changes" => fail_with_changes(Pretend),
    /// Report whatever the arguments say.
    "test.configurable_test_state" strict => configurable(Configurable {
        /// Whether to report a change: true, false or `Random`.
        changes: Value = true,
        /// The result: true, false or `Random`.
        result: Value = true,
        /// The comment to report.
        comment: String = "",
        /// Warnings to report.
        warnings: Vec<String>,
        /// Let a false `result` fail a dry run too.
        allow_test_mode_failure: bool,
    }),
    /// Show a text among the results.
    "test.show_notification" => show_notification(Notification {
        /// What to show.
        text: String,
    }),
    /// Fail unless pillar has these keys, with these types. As in Salt 3008, true and non-zero
    /// scalars count as text.
    "test.check_pillar" strict => check_pillar(CheckPillar {
        /// Keys that must be there.
        present: Vec<String>,
        /// Keys that must hold a boolean.
        boolean: Vec<String>,
        /// Keys that must hold an integer.
        integer: Vec<String>,
        /// Keys that must hold text.
        string: Vec<String>,
        /// Keys that must hold a list.
        listing: Vec<String>,
        /// Keys that must hold a dict.
        dictionary: Vec<String>,
        /// Also list the keys that pass.
        verbose: bool,
    }),
    /// Report which watched states changed.
    "test.mod_watch" => mod_watch(Watch {
        /// The result to report.
        result: bool = true,
        /// The comment to report.
        comment: String = "Watch statement fired.",
        /// The changes to report instead.
        changes: Value = (),
    }),
}

fn pretended() -> Map {
    map! {"testing" => map! {"old" => "Unchanged", "new" => "Something pretended to change"}}
}

fn nop(_: Nop, _: &Host) -> Result<Plan> {
    Ok(Plan::already_right("Success!"))
}

fn succeed_without_changes(Pretend { comment, .. }: Pretend, _: &Host) -> Result<Plan> {
    Ok(Plan::already_right(comment.unwrap_or("Success!".into())))
}

fn succeed_with_changes(Pretend { comment, .. }: Pretend, _: &Host) -> Result<Plan> {
    let outcome = Outcome::ok(comment.unwrap_or("Success!".into())).with_changes(pretended());
    Ok(Plan::change(
        "If we weren't testing, this would be successful with changes",
        pretended(),
        |_| Ok(outcome),
    ))
}

fn fail_without_changes(Pretend { comment, .. }: Pretend, _: &Host) -> Result<Plan> {
    let outcome = Outcome::failed(comment.unwrap_or("Failure!".into()));
    Ok(Plan::predict(
        Outcome::failed("If we weren't testing, this would be a failure!"),
        |_| Ok(outcome),
    ))
}

fn fail_with_changes(Pretend { comment, .. }: Pretend, _: &Host) -> Result<Plan> {
    let outcome = Outcome::failed(comment.unwrap_or("Failure!".into())).with_changes(pretended());
    Ok(Plan::change(
        "If we weren't testing, this would be failed with changes",
        pretended(),
        |_| Ok(outcome),
    ))
}

fn configurable(args: Configurable, _: &Host) -> Result<Plan> {
    let choose = |keyword, value: &Value| match value {
        Value::Bool(flag) => Ok(*flag),
        other if other.to_string().eq_ignore_ascii_case("random") => Ok(fastrand::bool()),
        _ => Err(anyhow!("`{keyword}` must be True, False or 'Random'")),
    };
    let mut outcome = Outcome::new(Some(choose("result", &args.result)?), args.comment);
    if choose("changes", &args.changes)? {
        outcome.changes = pretended();
    }
    if !args.warnings.is_empty() {
        outcome.extra.insert("warnings", args.warnings);
    }
    let mut prediction = outcome.clone();
    if !(args.allow_test_mode_failure && args.result == Value::Bool(false)) {
        prediction.result = (args.changes == Value::Bool(false)).then_some(true);
    }
    if prediction.comment.is_empty() {
        prediction.comment = "This is a test".into();
    }
    Ok(Plan::predict(prediction, |_| Ok(outcome)))
}

fn show_notification(Notification { text }: Notification, _: &Host) -> Result<Plan> {
    Ok(Plan::already_right(text))
}

fn check_pillar(args: CheckPillar, host: &Host) -> Result<Plan> {
    let checks = [
        (args.present, "", "None"),
        (args.boolean, "bool", "<class 'bool'>"),
        (args.integer, "int", "<class 'int'>"),
        (args.string, "str", "(<class 'str'>,)"),
        (args.listing, "list", "<class 'list'>"),
        (args.dictionary, "dict", "<class 'dict'>"),
    ];
    ensure!(
        checks.iter().any(|(keys, ..)| !keys.is_empty()),
        "test.check_pillar needs keys to check, as in `present`"
    );
    let (pillar, mut faults, mut passes) = (host.pillar()?, String::new(), String::new());
    for (keys, kind, label) in checks {
        for key in keys {
            // Salt 3008 looks at the value after masking it, which turns a true or non-zero scalar
            // into text.
            let is_masked = |value: &Value| {
                value.is_truthy() && value.as_list().is_none() && value.as_map().is_none()
            };
            let value = pillar.traverse(&key, ":").unwrap_or(&Value::Null);
            match if is_masked(value) {
                "str"
            } else {
                value.type_name()
            } {
                "NoneType" => faults += &format!("Pillar key \"{key}\" is missing.\n"),
                found if kind.is_empty() || found == kind || (found, kind) == ("bool", "int") => {
                    passes += &format!("- {key} ({label})\n")
                }
                _ => faults += &format!("Pillar key \"{key}\" is not {label}.\n"),
            }
        }
    }
    let mut outcome = Outcome::new(Some(faults.is_empty()), faults);
    if args.verbose && !passes.is_empty() {
        outcome.comment += &format!("Those keys passed the check:\n{passes}");
    }
    Ok(Plan::Settled(outcome))
}

fn mod_watch(
    Watch {
        result,
        comment,
        changes,
    }: Watch,
    host: &Host,
) -> Result<Plan> {
    let triggers = host
        .invocation
        .triggers
        .iter()
        .map(|chunk| format!("{}: {}", chunk.state, chunk.id));
    let changes = changes
        .as_map()
        .cloned()
        .unwrap_or_else(|| map! {"Requisites with changes" => triggers.collect::<Value>()});
    Ok(Plan::Settled(
        Outcome::new(Some(result), comment).with_changes(changes),
    ))
}
