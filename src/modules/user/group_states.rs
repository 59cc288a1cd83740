//! Groups.

use super::users::{NewGroup, Place};
use crate::runtime::prelude::*;

state! {
    /// Keep a group, with its number and members if they are given.
    "group.present" strict => present(Present {
        /// The group.
        name: String,
        /// Its number. For a group that exists, 0 means any, unless `non_unique` is set.
        gid: Option<u32>,
        /// Take a new group's number from the range for services.
        system: bool,
        /// Users who must be in it.
        addusers: Option<Vec<String>>,
        /// Users who must not be in it.
        delusers: Option<Vec<String>>,
        /// All of its members, in place of `addusers` and `delusers`.
        members: Option<Vec<String>>,
        /// Accept a `gid` that another group has.
        non_unique: bool,
        place: Place,
    }),
    /// Keep a group off the host.
    "group.absent" strict => absent(Absent {
        /// The group.
        name: String,
        place: Place,
    }),
}

fn outside(these: &[String], those: &[String]) -> Vec<String> {
    these
        .iter()
        .filter(|name| !those.contains(name))
        .cloned()
        .collect()
}

fn present(wanted: Present, host: &Host) -> Result<Plan> {
    let Present {
        name,
        gid,
        system,
        addusers,
        delusers,
        members,
        non_unique,
        place,
    } = wanted;
    ensure!(
        members.is_none() || addusers.is_none() && delusers.is_none(),
        "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can not \
         be used together. "
    );
    let (add, delete) = (addusers.unwrap_or_default(), delusers.unwrap_or_default());
    ensure!(
        outside(&add, &delete) == add,
        "Error. Same user(s) can not be added and deleted simultaneously"
    );
    let Some(group) = host.accounts(&place).group(&name)? else {
        return Ok(Plan::change(
            format!("Group {name} set to be added"),
            Map::new(),
            move |live| {
                let accounts = live.accounts(&place);
                if let Some(taken) = accounts
                    .groups()?
                    .iter()
                    .find(|other| Some(other.gid) == gid && !non_unique)
                {
                    bail!(
                        "Group {name} is not present but gid {} is already taken by group {}",
                        taken.gid,
                        taken.name
                    );
                }
                let made = accounts.add_group(
                    live,
                    &NewGroup {
                        name: &name,
                        gid,
                        system,
                        non_unique,
                    },
                );
                made.with_context(|| format!("Failed to create new group {name}"))?;
                let members = members.unwrap_or(add);
                if !members.is_empty() {
                    let failed = |_: &_| live.record("Failed", map! {"members" => members.clone()});
                    let filled = accounts
                        .set_members(live, &name, &members)
                        .inspect_err(failed);
                    filled.with_context(|| {
                        format!(
                            "Group {name} has been created but, some changes could not be applied"
                        )
                    })?;
                }
                let changes = Map::from_value(accounts.existing_group(&name)?.into())?;
                Ok(Outcome::ok(format!("New group {name} created")).with_changes(changes))
            },
        ));
    };
    let gid = gid.filter(|gid| *gid != group.gid && (*gid != 0 || non_unique));
    let new = members.clone().unwrap_or_else(|| {
        [
            outside(&group.members, &delete),
            outside(&add, &group.members),
        ]
        .concat()
    });
    let (joining, leaving) = (outside(&new, &group.members), outside(&group.members, &new));
    let regroup = !joining.is_empty() || !leaving.is_empty();
    let mut differences: Map = gid.map(|gid| ("gid", gid)).into_iter().collect();
    match members {
        // Salt prints a Python set here.
        Some(_) if regroup && new.is_empty() => {
            drop(differences.insert("delusers", format!("{{'{}'}}", leaving.join("', '"))))
        }
        Some(_) if regroup => drop(differences.insert("members", new.clone())),
        _ => differences.extend(
            [("addusers", joining), ("delusers", leaving)]
                .into_iter()
                .filter(|it| !it.1.is_empty())
                .collect::<Map>(),
        ),
    }
    if differences.is_empty() {
        return Ok(Plan::already_right(format!(
            "Group {name} is present and up to date"
        )));
    }
    let listed: String = differences
        .iter()
        .map(|(key, value)| format!("{key}: {value}\n"))
        .collect();
    let comment = format!("The following group attributes are set to be changed:\n{listed}");
    Ok(Plan::change(comment.clone(), Map::new(), move |live| {
        let accounts = live.accounts(&place);
        let done = gid.map_or(Ok(()), |gid| accounts.set_gid(live, &name, gid, non_unique));
        Ok(
            match done.and_then(|()| {
                if regroup {
                    accounts.set_members(live, &name, &new)
                } else {
                    Ok(())
                }
            }) {
                Ok(()) => Outcome::ok(comment)
                    .with_changes(map! {"Final" => "All changes applied successfully"}),
                Err(error) => Outcome::failed(format!(
                    "{comment}Some changes could not be applied: {error:#}"
                ))
                .with_changes(map! {"Failed" => differences}),
            },
        )
    }))
}

fn absent(Absent { name, place }: Absent, host: &Host) -> Result<Plan> {
    if host.accounts(&place).group(&name)?.is_none() {
        return Ok(Plan::already_right("Group not present"));
    }
    let (predicted, done) = (
        format!("Group {name} is set for removal"),
        format!("Removed group {name}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {&name => ""},
        move |live| {
            live.accounts(&place)
                .delete_group(live, &name)
                .with_context(|| format!("Failed to remove group {name}"))
        },
    ))
}
