//! Which of several programs does a job.

use super::groups::{Choice, Group, Registration};
use crate::runtime::prelude::*;

state! {
    /// Keep a program registered as an alternative.
    "alternatives.install" strict => install(Registration),
    /// Keep a program from being an alternative.
    "alternatives.remove" strict => remove(Choice),
    /// Keep an alternative chosen.
    "alternatives.set" strict => set(Choice),
    /// Let priorities choose.
    "alternatives.auto" strict => auto(Group),
}

fn install(wanted: Registration, host: &Host) -> Result<Plan> {
    let (link, path, priority) = (wanted.link.clone(), wanted.path.clone(), wanted.priority);
    let plan = register(wanted, host)?.with_extra("link", link);
    Ok(plan
        .with_extra("path", path)
        .with_extra("priority", priority))
}

fn remove(choice: Choice, host: &Host) -> Result<Plan> {
    let path = choice.path.clone();
    Ok(withdraw(choice, host)?.with_extra("path", path))
}

fn set(choice: Choice, host: &Host) -> Result<Plan> {
    let path = choice.path.clone();
    Ok(choose(choice, host)?.with_extra("path", path))
}

fn register(wanted: Registration, host: &Host) -> Result<Plan> {
    let Registration {
        group: group @ Group { name },
        path,
        priority,
        ..
    } = &wanted;
    if group.offers(host, path)? {
        return Ok(Plan::already_right(format!(
            "Alternative {path} for {name} is already registered"
        )));
    }
    Ok(Plan::change(
        format!("Alternative will be set for {name} to {path} with priority {priority}"),
        Map::new(),
        move |live| {
            wanted.install(live)?;
            let Registration {
                group: group @ Group { name },
                link,
                path,
                priority,
            } = &wanted;
            let comment = match group.current(live)?.as_ref() == Some(path) {
                true => {
                    format!("Alternative for {name} set to path {path} with priority {priority}")
                }
                false => {
                    format!(
                        "Alternative {path} for {name} registered with priority {priority} and \
                         not set to default"
                    )
                }
            };
            Ok(Outcome::ok(comment).with_changes(
                map! {"name" => name, "link" => link, "path" => path, "priority" => *priority},
            ))
        },
    ))
}

fn withdraw(Choice { group, path }: Choice, host: &Host) -> Result<Plan> {
    let name = group.name.clone();
    if !group.offers(host, &path)? {
        return Ok(Plan::already_right(match group.current(host)? {
            Some(current) => {
                format!("Alternative for {name} is set to it's default path {current}")
            }
            None => format!("Alternative for {name} doesn't exist"),
        }));
    }
    Ok(Plan::change(
        format!("Alternative for {name} will be removed"),
        Map::new(),
        move |live| {
            group.change(live, "--remove", Some(&path))?;
            let current = group.current(live)?;
            let fallback = current
                .as_ref()
                .map(|current| format!(". Falling back to path {current}"))
                .unwrap_or_default();
            Ok(
                Outcome::ok(format!("Alternative for {name} removed{fallback}"))
                    .with_changes(map! {"path" => current}),
            )
        },
    ))
}

fn choose(Choice { group, path }: Choice, host: &Host) -> Result<Plan> {
    let subject = format!("Alternative for {}", group.name);
    if group.current(host)?.as_ref() == Some(&path) {
        return Ok(Plan::already_right(format!(
            "{subject} already set to {path}"
        )));
    }
    let (predicted, done) = (
        format!("{subject} will be set to path {path}"),
        format!("{subject} set to path {path}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"path" => &path},
        move |live| {
            ensure!(
                group.offers(live, &path)?,
                "Alternative {path} for {} doesn't exist",
                group.name
            );
            group.change(live, "--set", Some(&path)).map(drop)
        },
    ))
}

fn auto(group: Group, host: &Host) -> Result<Plan> {
    if group
        .display(host)?
        .lines()
        .next()
        .is_some_and(|first| first.ends_with(" auto mode") || first.ends_with(" is auto."))
    {
        return Ok(Plan::already_right(format!(
            "{} already in auto mode",
            group.name
        )));
    }
    Ok(Plan::change(
        format!("{} will be put in auto mode", group.name),
        Map::new(),
        move |live| {
            Ok(
                Outcome::ok("")
                    .with_changes(map! {"result" => group.change(live, "--auto", None)?}),
            )
        },
    ))
}
