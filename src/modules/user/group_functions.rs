//! The functions of `group`.

use super::functions::Getent;
use super::users::{NewGroup, Place};
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::sys::accounts::Group;

arguments! {
    pub struct Named {
        /// The group.
        name: String,
        place: Place,
    }
    pub struct Member {
        /// The group.
        name: String,
        /// The user.
        username: String,
        place: Place,
    }
}

exec! {
    /// Create a group.
    #[positions(4, "non_unique local")]
    "group.add" strict => add(Add {
        /// The group.
        name: String,
        /// Its number.
        gid: Option<u32>,
        /// Take its number from the range for services.
        system: bool,
        place: Place,
        /// Accept a `gid` that another group has.
        non_unique: bool,
    }),
    /// Remove a group.
    "group.delete" strict => delete(Named),
    /// A group's number and members; empty if there is no such group.
    "group.info" strict => info(Named),
    /// The same for every group.
    "group.getent" strict => getent(Getent),
    /// Change a group's number.
    #[positions(3, "non_unique")]
    "group.chgid" strict => chgid(Renumber {
        /// The group.
        name: String,
        /// The number.
        gid: u32,
        place: Place,
        /// Accept a number that another group has.
        non_unique: bool,
    }),
    /// Put a user in a group.
    "group.adduser" strict => adduser(Member),
    /// Take a user out of a group.
    "group.deluser" strict => deluser(Member),
    /// Replace a group's members.
    "group.members" strict => members(Members {
        /// The group.
        name: String,
        /// The users.
        members_list: CommaList,
        place: Place,
    }),
}

fn add(
    Add {
        name,
        gid,
        system,
        place,
        non_unique,
    }: Add,
    live: &Live,
) -> Result<bool> {
    let (accounts, group) = (
        live.accounts(&place),
        NewGroup {
            name: &name,
            gid,
            system,
            non_unique,
        },
    );
    Ok(accounts.group(&name)?.is_none() && accounts.add_group(live, &group).map(|()| true)?)
}

fn delete(Named { name, place }: Named, live: &Live) -> Result<bool> {
    let accounts = live.accounts(&place);
    Ok(accounts.group(&name)?.is_some() && accounts.delete_group(live, &name).map(|()| true)?)
}

fn info(Named { name, place }: Named, host: &Host) -> Result<Value> {
    Ok(host
        .accounts(&place)
        .group(&name)?
        .map_or(Map::new().into(), Value::from))
}

fn getent(Getent { place, .. }: Getent, host: &Host) -> Result<Vec<Group>> {
    host.accounts(&place).groups()
}

fn chgid(
    Renumber {
        name,
        gid,
        place,
        non_unique,
    }: Renumber,
    live: &Live,
) -> Result<bool> {
    live.accounts(&place)
        .set_gid(live, &name, gid, non_unique)
        .map(|()| true)
}

fn enrol(
    Member {
        name,
        username,
        place,
    }: Member,
    live: &Live,
    joins: bool,
) -> Result<bool> {
    let mut users = live.accounts(&place).existing_group(&name)?.members;
    users.retain(|user| *user != username);
    users.extend(joins.then_some(username));
    members(
        Members {
            name,
            members_list: CommaList(users),
            place,
        },
        live,
    )
}

fn adduser(member: Member, live: &Live) -> Result<bool> {
    enrol(member, live, true)
}

fn deluser(member: Member, live: &Live) -> Result<bool> {
    enrol(member, live, false)
}

fn members(
    Members {
        name,
        members_list,
        place,
    }: Members,
    live: &Live,
) -> Result<bool> {
    live.accounts(&place)
        .set_members(live, &name, &members_list.0)
        .map(|()| true)
}
