//! `useradd` and its kin, which nearly every Linux has.

use super::{Accounts, Edit, NewGroup, NewUser, Tools, merge_gecos};
use crate::runtime::prelude::*;

pub struct ShadowUtils;

fn tool(accounts: &Accounts, program: &str) -> Command {
    Command::new(program).option("--root", accounts.place.root.as_ref())
}

/// libuser's tools are named with an `l` in front.
fn maker(accounts: &Accounts, program: &str) -> Command {
    if accounts.place.local {
        Command::new(format!("l{program}"))
    } else {
        tool(accounts, program)
    }
}

/// The options that `useradd` and the BSDs' tools have in common.
pub fn user_options(command: Command, user: &NewUser) -> Command {
    command
        .option("-u", user.uid)
        .option("-g", user.gid.as_ref())
        .option("-d", user.home.as_ref())
        .option("-s", user.shell.as_ref().filter(|shell| !shell.is_empty()))
        .option(
            "-c",
            Some(merge_gecos("", user.gecos())).filter(|gecos| !gecos.is_empty()),
        )
        .arg_if(!user.unique && user.uid.is_some(), "-o")
}

/// The same for `usermod`. `None` for an edit that it does not make.
pub fn edit_options(command: Command, edit: &Edit) -> Option<Command> {
    Some(match edit {
        Edit::Name(name) => command.args(["-l", name]),
        Edit::Uid(uid) => command.option("-u", Some(uid)),
        Edit::Gid(gid) => command.option("-g", Some(gid)),
        Edit::Gecos(gecos) => command.args(["-c", gecos]),
        Edit::Home(home, moving) => command.args(["-d", home]).arg_if(*moving, "-m"),
        Edit::Shell(shell) => command.args(["-s", shell]),
        Edit::Groups(groups) => command.args(["-G", &groups.join(",")]),
        Edit::Class(class) => command.args(["-L", class]),
        Edit::Password(_) | Edit::Age(..) => return None,
    })
}

impl Tools for ShadowUtils {
    fn add_user(&self, accounts: &Accounts, user: &NewUser) -> Result<Command> {
        let local = accounts.place.local;
        Ok(user_options(maker(accounts, "useradd"), user)
            .arg_if(
                user.gid.is_none() && user.usergroup == Some(true) && !local,
                "-U",
            )
            .arg_if(
                user.usergroup == Some(false),
                if local { "-n" } else { "-N" },
            )
            .arg_if(user.createhome && !local, "-m")
            .arg_if(!user.createhome, "-M")
            .arg_if(user.nologinit, "-l")
            .arg_if(user.system, "-r")
            .arg(&user.name))
    }

    fn delete_user(&self, accounts: &Accounts, name: &str, purge: bool, force: bool) -> Command {
        maker(accounts, "userdel")
            .arg_if(purge, "-r")
            .arg_if(force && !accounts.place.local, "-f")
            .arg(name)
    }

    fn edit_user(&self, accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()> {
        let command = match &edit {
            Edit::Class(_) => None,
            Edit::Password(hash) if hash.is_empty() => {
                Some(tool(accounts, "passwd").args(["-d", name]))
            }
            Edit::Password(hash) => Some(
                tool(accounts, "chpasswd")
                    .arg("-e")
                    .stdin(format!("{name}:{hash}\n")),
            ),
            Edit::Age(place, days) => Some(
                tool(accounts, "chage")
                    .option(["-d", "-m", "-M", "-W", "-I", "-E"][*place], Some(days))
                    .arg(name),
            ),
            _ => edit_options(tool(accounts, "usermod"), &edit).map(|usermod| usermod.arg(name)),
        };
        live.must(command.context("only the BSDs have login classes")?)
            .map(drop)
    }

    fn add_group(&self, accounts: &Accounts, group: &NewGroup) -> Command {
        let groupadd = maker(accounts, "groupadd")
            .option("-g", group.gid)
            .arg_if(group.system, "-r");
        groupadd
            .arg_if(group.non_unique && group.gid.is_some(), "-o")
            .arg(group.name)
    }

    fn delete_group(&self, accounts: &Accounts, name: &str) -> Command {
        maker(accounts, "groupdel").arg(name)
    }

    fn set_gid(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        gid: u32,
        non_unique: bool,
    ) -> Result<()> {
        live.must(
            tool(accounts, "groupmod")
                .option("-g", Some(gid))
                .arg_if(non_unique, "-o")
                .arg(name),
        )
        .map(drop)
    }

    fn set_members(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        members: &[String],
    ) -> Result<()> {
        live.must(tool(accounts, "gpasswd").args(["--members", &members.join(","), name]))
            .map(drop)
    }
}
