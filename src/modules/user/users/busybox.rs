//! BusyBox, as on Alpine. It can add and delete; other changes are made in the files.

use super::{Accounts, Edit, NewGroup, NewUser, Tools, merge_gecos};
use crate::runtime::prelude::*;

pub struct BusyBox;

/// Makes `name` a member of just these groups.
pub fn write_groups(accounts: &Accounts, live: &Live, name: &str, groups: &[String]) -> Result<()> {
    groups
        .iter()
        .try_for_each(|group| accounts.existing_group(group).map(drop))?;
    let enrol = |fields: &mut Vec<String>| {
        if let [group, _, _, members] = &mut fields[..] {
            let others = members
                .split(',')
                .filter(|member| !member.is_empty() && *member != name);
            *members = others
                .chain(groups.contains(group).then_some(name))
                .collect::<Vec<_>>()
                .join(",");
        }
    };
    live.write_lines(accounts.file("group"), &accounts.edited("group", &enrol)?)
}

impl Tools for BusyBox {
    fn add_user(&self, accounts: &Accounts, user: &NewUser) -> Result<Command> {
        ensure!(
            accounts.place.root.is_none() && user.unique,
            "BusyBox's adduser has neither `root` nor `unique: False`"
        );
        let given = user
            .gid
            .as_ref()
            .map(Value::to_string)
            .or((user.usergroup == Some(false)).then(|| "users".into()));
        let by_number = given.as_ref().and_then(|gid| gid.parse().ok());
        let by_number = by_number.map_or(Ok(None), |gid| accounts.host.find_group_by_gid(gid))?;
        Ok(Command::new("adduser")
            .args(["-D", "-g", &merge_gecos("", user.gecos())])
            .option("-u", user.uid)
            .option("-G", by_number.map(|group| group.name).or(given))
            .option("-h", user.home.as_ref())
            .option("-s", user.shell.as_ref())
            .arg_if(!user.createhome, "-H")
            .arg_if(user.system, "-S")
            .arg(&user.name))
    }

    fn delete_user(&self, _: &Accounts, name: &str, purge: bool, _: bool) -> Command {
        Command::new("deluser")
            .arg_if(purge, "--remove-home")
            .arg(name)
    }

    fn edit_user(&self, accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()> {
        let (database, column, value) = match edit {
            Edit::Name(_) => bail!("BusyBox cannot rename an account; install the shadow package"),
            Edit::Class(_) => bail!("only the BSDs have login classes"),
            Edit::Groups(groups) => return write_groups(accounts, live, name, &groups),
            Edit::Uid(uid) => ("passwd", 2, uid.to_string()),
            Edit::Gid(gid) => ("passwd", 3, gid.to_string()),
            Edit::Gecos(gecos) => ("passwd", 4, gecos),
            Edit::Home(home, moving) => {
                let old = accounts.existing_user(name)?.home;
                if moving && live.is_folder(&old) && !live.exists(&home) {
                    live.must(Command::new("mv").args(["--", &old, &home]))?;
                }
                ("passwd", 5, home)
            }
            Edit::Shell(shell) => ("passwd", 6, shell),
            Edit::Password(hash) => ("shadow", 1, hash),
            Edit::Age(place, days) => (
                "shadow",
                place + 2,
                if days < 0 {
                    String::new()
                } else {
                    days.to_string()
                },
            ),
        };
        accounts.set_field(live, database, name, column, &value)
    }

    fn add_group(&self, _: &Accounts, group: &NewGroup) -> Command {
        Command::new("addgroup")
            .option("-g", group.gid)
            .arg_if(group.system, "-S")
            .arg(group.name)
    }

    fn delete_group(&self, _: &Accounts, name: &str) -> Command {
        Command::new("delgroup").arg(name)
    }

    fn set_gid(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        gid: u32,
        non_unique: bool,
    ) -> Result<()> {
        ensure!(
            non_unique || accounts.host.find_group_by_gid(gid)?.is_none(),
            "another group has the gid {gid}"
        );
        let old = accounts.existing_group(name)?.gid;
        accounts.set_field(live, "group", name, 2, &gid.to_string())?;
        let mut followers = accounts.users()?.into_iter().filter(|user| user.gid == old);
        followers.try_for_each(|user| accounts.edit(live, &user.name, Edit::Gid(gid)))
    }

    fn set_members(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        members: &[String],
    ) -> Result<()> {
        accounts.write_members(live, name, members)
    }
}
