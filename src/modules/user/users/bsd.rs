//! FreeBSD's `pw`, and the `useradd` of NetBSD and OpenBSD.

use super::shadow_utils::{edit_options, user_options};
use super::{Accounts, Edit, NewGroup, NewUser, Tools, busybox, field_setter};
use crate::runtime::prelude::*;
use crate::runtime::tools::unlines;

pub struct Pw;
pub struct NetBsd;

/// Changes a field that the tools take only on the command line, or not at all.
fn edit_master(accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()> {
    let (column, value) = match edit {
        Edit::Password(hash) => (1, hash),
        Edit::Age(5, days) => (6, days.max(0).saturating_mul(86_400).to_string()),
        _ => bail!("of the ageing settings, the BSDs have only `expire`"),
    };
    let draft = accounts.file("master.passwd.brine");
    let lines = accounts.edited("master.passwd", &field_setter(name, column, &value))?;
    live.write_file_as(&draft, unlines(lines), Attributes::mode(0o600))?;
    let installed = live.must(
        Command::new("pwd_mkdb")
            .arg("-p")
            .option("-d", accounts.place.root.as_ref())
            .arg(&draft),
    );
    live.remove(&draft)?;
    installed.map(drop)
}

fn pw(accounts: &Accounts, verb: &str, name: &str) -> Command {
    Command::new("pw")
        .option("-R", accounts.place.root.as_ref())
        .args([verb, "-n", name])
}

impl Tools for Pw {
    fn add_user(&self, accounts: &Accounts, user: &NewUser) -> Result<Command> {
        let useradd = user_options(pw(accounts, "useradd", &user.name), user);
        Ok(useradd
            .option("-L", user.loginclass.as_ref())
            .arg_if(user.createhome, "-m"))
    }

    fn delete_user(&self, accounts: &Accounts, name: &str, purge: bool, _: bool) -> Command {
        pw(accounts, "userdel", name).arg_if(purge, "-r")
    }

    fn edit_user(&self, accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()> {
        match edit_options(pw(accounts, "usermod", name), &edit) {
            Some(usermod) => live.must(usermod).map(drop),
            None => edit_master(accounts, live, name, edit),
        }
    }

    fn add_group(&self, accounts: &Accounts, group: &NewGroup) -> Command {
        pw(accounts, "groupadd", group.name)
            .option("-g", group.gid)
            .arg_if(group.non_unique, "-o")
    }

    fn delete_group(&self, accounts: &Accounts, name: &str) -> Command {
        pw(accounts, "groupdel", name)
    }

    fn set_gid(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        gid: u32,
        _: bool,
    ) -> Result<()> {
        live.must(pw(accounts, "groupmod", name).option("-g", Some(gid)))
            .map(drop)
    }

    fn set_members(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        members: &[String],
    ) -> Result<()> {
        live.must(pw(accounts, "groupmod", name).args(["-M", &members.join(",")]))
            .map(drop)
    }
}

impl Tools for NetBsd {
    fn add_user(&self, accounts: &Accounts, user: &NewUser) -> Result<Command> {
        ensure!(
            accounts.place.root.is_none(),
            "this system's useradd has no `root`"
        );
        Ok(user_options(Command::new("useradd"), user)
            .option(
                "-g",
                (user.gid.is_none() && user.usergroup == Some(true)).then_some("=uid"),
            )
            .option("-L", user.loginclass.as_ref())
            .arg_if(user.createhome, "-m")
            .arg(&user.name))
    }

    fn delete_user(&self, _: &Accounts, name: &str, purge: bool, _: bool) -> Command {
        Command::new("userdel").arg_if(purge, "-r").arg(name)
    }

    fn edit_user(&self, accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()> {
        match (edit_options(Command::new("usermod"), &edit), edit) {
            // Here `usermod -G` only ever adds.
            (_, Edit::Groups(groups)) => busybox::write_groups(accounts, live, name, &groups),
            (Some(usermod), _) => live.must(usermod.arg(name)).map(drop),
            (None, edit) => edit_master(accounts, live, name, edit),
        }
    }

    fn add_group(&self, _: &Accounts, group: &NewGroup) -> Command {
        Command::new("groupadd")
            .option("-g", group.gid)
            .arg_if(group.non_unique, "-o")
            .arg(group.name)
    }

    fn delete_group(&self, _: &Accounts, name: &str) -> Command {
        Command::new("groupdel").arg(name)
    }

    fn set_gid(
        &self,
        _: &Accounts,
        live: &Live,
        name: &str,
        gid: u32,
        non_unique: bool,
    ) -> Result<()> {
        live.must(
            Command::new("groupmod")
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
        accounts.write_members(live, name, members)
    }
}
