//! Making and changing users and groups. `Tools` knows one family's commands.

mod bsd;
mod busybox;
mod password;
mod shadow_utils;

use std::collections::BTreeSet;

pub use password::{Shadow, hash_like, hash_password, spell_sha256_crypt};

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;
use crate::sys::accounts::{Group, User};

/// The comma-separated parts of an account's comment, under Salt's names.
pub const GECOS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

arguments! {
    #[derive(Clone)]
    pub struct NewUser {
        /// The account.
        name: String,
        /// Its number. For an account that exists, 0 means any.
        uid: Option<u32>,
        /// Its primary group, by name or number.
        gid: Option<Value>,
        /// Its other groups.
        groups: Option<crate::function::CommaList>,
        /// Its home folder.
        home: Option<String>,
        /// Its login shell.
        shell: Option<String>,
        /// Refuse a `uid` that another account has.
        unique: bool = true,
        /// Take a new account's number from the range for services.
        system: bool,
        /// The person's name.
        fullname: Option<String>,
        /// The person's room.
        roomnumber: Option<String>,
        /// The person's number at work.
        workphone: Option<String>,
        /// The person's number at home.
        homephone: Option<String>,
        /// The last part of the account's comment.
        other: Option<String>,
        /// Create the home folder if it is missing.
        createhome: bool = true,
        /// The login class, on the BSDs.
        loginclass: Option<String>,
        /// Keep a new account out of the lastlog and faillog databases.
        nologinit: bool,
        /// Whether a new account gets a primary group of its own name. By default the system
        /// decides.
        usergroup: Option<bool>,
    }
}

impl NewUser {
    pub fn gecos(&self) -> [Option<&str>; 5] {
        [
            &self.fullname,
            &self.roomnumber,
            &self.workphone,
            &self.homephone,
            &self.other,
        ]
        .map(Option::as_deref)
    }
}

pub fn gecos_parts(gecos: &str) -> [&str; 5] {
    let mut parts = gecos.splitn(5, ',');
    [(); 5].map(|()| parts.next().unwrap_or(""))
}

/// A comment with some parts replaced.
pub fn merge_gecos(gecos: &str, wanted: [Option<&str>; 5]) -> String {
    let parts: Vec<_> = gecos_parts(gecos)
        .into_iter()
        .zip(wanted)
        .map(|(old, new)| new.unwrap_or(old))
        .collect();
    parts.join(",").trim_end_matches(',').to_owned()
}

/// One change to an account.
pub enum Edit {
    Name(String),
    Uid(u32),
    Gid(u32),
    Gecos(String),
    /// With whether to move the files.
    Home(String, bool),
    Shell(String),
    Groups(Vec<String>),
    Class(String),
    /// A hash.
    Password(String),
    /// A place in `Shadow::AGES`, and a number of days.
    Age(usize, i64),
}

pub struct NewGroup<'a> {
    pub name: &'a str,
    pub gid: Option<u32>,
    pub system: bool,
    pub non_unique: bool,
}

/// The commands come back unrun, unless a family has none for the job and its files must be edited.
trait Tools: Sync {
    /// Without the account's other groups, which are set afterwards.
    fn add_user(&self, accounts: &Accounts, user: &NewUser) -> Result<Command>;
    fn delete_user(&self, accounts: &Accounts, name: &str, purge: bool, force: bool) -> Command;
    fn edit_user(&self, accounts: &Accounts, live: &Live, name: &str, edit: Edit) -> Result<()>;
    fn add_group(&self, accounts: &Accounts, group: &NewGroup) -> Command;
    fn delete_group(&self, accounts: &Accounts, name: &str) -> Command;
    fn set_gid(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        gid: u32,
        non_unique: bool,
    ) -> Result<()>;
    fn set_members(
        &self,
        accounts: &Accounts,
        live: &Live,
        name: &str,
        members: &[String],
    ) -> Result<()>;
}

arguments! {
    #[derive(Clone, Default)]
    pub struct Place {
        /// The root of another file system, whose accounts are meant.
        root: Option<String>,
        /// Disregard accounts from a directory such as LDAP, and use libuser's tools.
        local: bool,
    }
}

pub struct Accounts<'a> {
    host: &'a Host,
    place: &'a Place,
}

impl Host {
    pub fn accounts<'a>(&'a self, place: &'a Place) -> Accounts<'a> {
        Accounts { host: self, place }
    }
}

impl Accounts<'_> {
    fn tools(&self) -> &'static dyn Tools {
        match self.host.is_file("/etc/master.passwd") {
            true if self.host.has_program("pw") => &bsd::Pw,
            true => &bsd::NetBsd,
            false if !self.host.has_program("useradd") && self.host.has_program("adduser") => {
                &busybox::BusyBox
            }
            false => &shadow_utils::ShadowUtils,
        }
    }

    fn file(&self, database: &str) -> PathBuf {
        Path::new(self.place.root.as_deref().unwrap_or("/"))
            .join("etc")
            .join(database)
    }

    fn file_lines(&self, database: &str) -> Result<Vec<String>> {
        let content = self.host.read(self.file(database))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&content)
            .lines()
            .map(String::from)
            .collect())
    }

    /// Whether all accounts are in the files, so that no process needs to be asked.
    fn only_files(&self) -> Result<bool> {
        let plain =
            |line: &String| match line.split('#').next().and_then(|line| line.split_once(':')) {
                Some(("passwd" | "group" | "initgroups", it)) => it
                    .split_whitespace()
                    .all(|it| ["files", "systemd"].contains(&it) || it.starts_with('[')),
                _ => true,
            };
        Ok(self.is_confined() || self.host.lines_of("/etc/nsswitch.conf")?.iter().all(plain))
    }

    fn is_confined(&self) -> bool {
        self.place.local || self.place.root.is_some()
    }

    fn all_lines(&self, database: &str) -> Result<Vec<String>> {
        match self.only_files()? {
            true => self.file_lines(database),
            false => Ok(self
                .host
                .ask(Query::new("getent").arg(database))?
                .lines()
                .map(String::from)
                .collect()),
        }
    }

    pub fn users(&self) -> Result<Vec<User>> {
        Ok(self
            .all_lines("passwd")?
            .iter()
            .filter_map(|line| User::parse(line))
            .collect())
    }

    pub fn groups(&self) -> Result<Vec<Group>> {
        Ok(self
            .all_lines("group")?
            .iter()
            .filter_map(|line| Group::parse(line))
            .collect())
    }

    pub fn user(&self, name: &str) -> Result<Option<User>> {
        Ok(if self.is_confined() {
            self.users()?.into_iter().find(|user| user.name == name)
        } else {
            self.host.find_user(name)?
        })
    }

    pub fn group(&self, name: &str) -> Result<Option<Group>> {
        Ok(if self.is_confined() {
            self.groups()?.into_iter().find(|it| it.name == name)
        } else {
            self.host.find_group(name)?
        })
    }

    pub fn existing_user(&self, name: &str) -> Result<User> {
        self.user(name)?
            .with_context(|| format!("User '{name}' does not exist"))
    }

    pub fn existing_group(&self, name: &str) -> Result<Group> {
        self.group(name)?
            .with_context(|| format!("Group '{name}' does not exist"))
    }

    /// The number of a group that is given by name or number.
    pub fn gid_of(&self, group: &str) -> Result<Option<u32>> {
        group
            .parse()
            .map(Some)
            .or_else(|_| Ok(self.group(group)?.map(|group| group.gid)))
    }

    /// A user's groups, the primary one among them, by name.
    pub fn groups_of(&self, user: &User) -> Result<Vec<Group>> {
        let mut groups: Vec<_> = match self.only_files()? {
            true => self
                .groups()?
                .into_iter()
                .filter(|it| it.gid == user.gid || it.members.contains(&user.name))
                .collect(),
            false => {
                let named = |gid| self.host.find_group_by_gid(gid).transpose();
                self.host
                    .group_ids(user)?
                    .into_iter()
                    .filter_map(named)
                    .collect::<Result<_>>()?
            }
        };
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(groups)
    }

    pub fn group_names(&self, user: &User) -> Result<BTreeSet<String>> {
        Ok(self
            .groups_of(user)?
            .into_iter()
            .map(|group| group.name)
            .collect())
    }

    /// What `user.info` returns.
    pub fn describe(&self, user: &User) -> Result<Map> {
        let mut info = map! {
            "gid" => user.gid,
            "groups" => self.group_names(user)?.into_iter().collect::<Value>(),
            "home" => &user.home,
            "name" => &user.name,
            "passwd" => &user.password,
            "shell" => &user.shell,
            "uid" => user.uid,
        };
        info.extend(
            GECOS
                .into_iter()
                .zip(gecos_parts(&user.gecos))
                .collect::<Map>(),
        );
        Ok(info)
    }

    pub fn add_user(&self, live: &Live, user: &NewUser) -> Result<()> {
        let mut user = user.clone();
        let groups = user.groups.take().unwrap_or_default().0;
        // The tools refuse to make a group of the account's name if there is one already.
        let joins_namesake = groups.contains(&user.name)
            || user.usergroup == Some(true) && self.group(&user.name)?.is_some();
        user.gid = user
            .gid
            .filter(|gid| *gid != *"")
            .or_else(|| joins_namesake.then(|| Value::from(&user.name)));
        plain_name(&user.name)?;
        let fields = user.gecos().into_iter().chain([
            Some(&*user.name),
            user.home.as_deref(),
            user.shell.as_deref(),
        ]);
        fields
            .flatten()
            .try_for_each(|text| check_field(&user.name, text))?;
        live.must(self.tools().add_user(self, &user)?)?;
        // Its primary group alone does not list it as a member.
        let own = self.group_names(&self.existing_user(&user.name)?)?;
        if groups.iter().all(|group| own.contains(group)) {
            return Ok(());
        }
        self.edit(live, &user.name, Edit::Groups(groups))
    }

    pub fn delete_user(&self, live: &Live, name: &str, purge: bool, force: bool) -> Result<()> {
        let output = live.run(
            &self
                .tools()
                .delete_user(self, plain_name(name)?, purge, force),
        )?;
        // Debian's userdel complains of a mail spool that never was, after it has done its work.
        if output.retcode == 12 && output.stderr.contains("/mail") {
            Ok(())
        } else {
            output.checked().map(drop)
        }
    }

    pub fn edit(&self, live: &Live, name: &str, edit: Edit) -> Result<()> {
        if let Edit::Name(text)
        | Edit::Gecos(text)
        | Edit::Home(text, _)
        | Edit::Shell(text)
        | Edit::Password(text) = &edit
        {
            check_field(name, text)?;
        }
        self.tools().edit_user(self, live, plain_name(name)?, edit)
    }

    pub fn add_group(&self, live: &Live, group: &NewGroup) -> Result<()> {
        check_field(group.name, plain_name(group.name)?)?;
        live.must(self.tools().add_group(self, group)).map(drop)
    }

    pub fn delete_group(&self, live: &Live, name: &str) -> Result<()> {
        live.must(self.tools().delete_group(self, plain_name(name)?))
            .map(drop)
    }

    pub fn set_gid(&self, live: &Live, name: &str, gid: u32, non_unique: bool) -> Result<()> {
        self.tools()
            .set_gid(self, live, plain_name(name)?, gid, non_unique)
    }

    pub fn set_members(&self, live: &Live, name: &str, members: &[String]) -> Result<()> {
        for member in members {
            check_field(name, member)?;
            ensure!(
                !member.contains(','),
                "'{member}' is not one member of {name}; list each by itself"
            );
        }
        self.tools()
            .set_members(self, live, plain_name(name)?, members)
    }

    /// The text of one of the account files after a change to the fields of each line.
    fn edited(&self, database: &str, change: &dyn Fn(&mut Vec<String>)) -> Result<Vec<String>> {
        let edit = |line: &String| {
            let mut fields = line.split(':').map(String::from).collect();
            change(&mut fields);
            fields.join(":")
        };
        Ok(self
            .host
            .lines_of(self.file(database))?
            .iter()
            .map(edit)
            .collect())
    }

    fn set_field(
        &self,
        live: &Live,
        database: &str,
        name: &str,
        column: usize,
        value: &str,
    ) -> Result<()> {
        live.write_lines(
            self.file(database),
            &self.edited(database, &field_setter(name, column, value))?,
        )
    }

    /// For the families whose tools cannot do it.
    fn write_members(&self, live: &Live, name: &str, members: &[String]) -> Result<()> {
        members
            .iter()
            .try_for_each(|member| self.existing_user(member).map(drop))?;
        self.set_field(live, "group", name, 3, &members.join(","))
    }
}

fn check_field(account: &str, text: &str) -> Result<()> {
    ensure!(
        !text.contains([':', '\n', '\r']),
        "no field of the account {account} can hold a colon or a line break"
    );
    Ok(())
}

fn field_setter(name: &str, column: usize, value: &str) -> impl Fn(&mut Vec<String>) {
    move |fields| {
        if fields[0] == name && column < fields.len() {
            fields[column] = value.to_owned();
        }
    }
}

impl From<Group> for Value {
    fn from(group: Group) -> Value {
        map! {
            "name" => group.name,
            "passwd" => group.password,
            "gid" => group.gid,
            "members" => group.members,
        }
        .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_keeps_the_parts_that_are_not_named() {
        assert_eq!(
            merge_gecos("Ann,7,,,a, b", [None, Some("8"), None, None, None]),
            "Ann,8,,,a, b"
        );
        assert_eq!(
            merge_gecos("Ann,7", [None, Some(""), None, None, None]),
            "Ann"
        );
    }
}
