//! Looks up users and groups. A static program has no NSS, so those not in `/etc` come from
//! `getent`.

use std::path::Path;

use anyhow::{Context, Result};

use super::os;
use super::process::{find_program, search_path};
use crate::sys::{Caller, Host, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub name: String,
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl User {
    pub fn parse(line: &str) -> Option<User> {
        let [name, password, uid, gid, gecos, home, shell] =
            line.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [name, password, gecos, home, shell] =
            [name, password, gecos, home, shell].map(String::from);
        Some(User {
            name,
            password,
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            gecos,
            home,
            shell,
        })
    }
}

impl Group {
    pub fn parse(line: &str) -> Option<Group> {
        let (name, password, gid, members) = match line.split(':').collect::<Vec<_>>()[..] {
            [name, password, gid, members] => (name, password, gid, members),
            // So the BSDs' and Alpine's `getent` print a group without members.
            [name, password, gid] => (name, password, gid, ""),
            _ => return None,
        };
        let members = members
            .split(',')
            .filter(|member| !member.is_empty())
            .map(String::from)
            .collect();
        Some(Group {
            name: name.into(),
            password: password.into(),
            gid: gid.parse().ok()?,
            members,
        })
    }
}

/// The line of `/etc/passwd` or `/etc/group` whose field number `column` is `key`, else what
/// `getent` says.
fn look_up(database: &str, column: usize, key: &str) -> Result<Option<String>> {
    const NO_SUCH_KEY: i32 = 2;
    if cfg!(windows) {
        return Ok(None);
    }
    let find = |text: &str| {
        text.lines()
            .find(|line| line.split(':').nth(column) == Some(key))
            .map(String::from)
    };
    let file = Path::new("/etc").join(database);
    let local = super::READER.read(file)?.unwrap_or_default();
    let found = find(&String::from_utf8_lossy(&local));
    // The BSDs' and Alpine's `getent` would take a `--` for a key.
    if found.is_some() || key.starts_with('-') || find_program("getent", &search_path()).is_none() {
        return Ok(found);
    }
    let said = Query::new("getent")
        .args([database, key])
        .run_plainly()?
        .answer(&[NO_SUCH_KEY]);
    let said = said
        .with_context(|| format!("cannot tell whether '{key}' is in {database}"))?
        .unwrap_or_default();
    // A directory may answer to another spelling of a name, but a number must not be taken for a
    // name.
    Ok(find(&said).or_else(|| {
        said.lines()
            .next()
            .filter(|_| key.parse::<u32>().is_err())
            .map(String::from)
    }))
}

fn find_entry<T>(
    database: &str,
    column: usize,
    key: &str,
    parse: fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let damaged = || format!("the entry for '{key}' in {database} is damaged; mend it first");
    look_up(database, column, key)?
        .map(|line| parse(&line).with_context(damaged))
        .transpose()
}

/// For showing a name or a number, where a look-up that fails is as good as none.
pub fn find_line(database: &str, column: usize, key: &str) -> Option<String> {
    look_up(database, column, key).ok()?
}

/// The `find_` methods tell a missing account from a look-up that failed, and so are the ones to
/// decide a change by. The others are for a caller that fails either way, or that only shows the
/// answer.
impl<C: Caller> Host<C> {
    pub fn find_user(&self, name: &str) -> Result<Option<User>> {
        let found = find_entry("passwd", 0, name, User::parse)?;
        found.is_none().then(|| self.missed(name));
        Ok(found)
    }

    pub fn find_group(&self, name: &str) -> Result<Option<Group>> {
        let found = find_entry("group", 0, name, Group::parse)?;
        found.is_none().then(|| self.missed(name));
        Ok(found)
    }

    pub fn find_group_by_gid(&self, gid: u32) -> Result<Option<Group>> {
        find_entry("group", 2, &gid.to_string(), Group::parse)
    }

    pub fn user(&self, name: &str) -> Option<User> {
        self.find_user(name).ok()?
    }

    pub fn user_by_uid(&self, uid: u32) -> Option<User> {
        User::parse(&find_line("passwd", 2, &uid.to_string())?)
    }

    pub fn group(&self, name: &str) -> Option<Group> {
        self.find_group(name).ok()?
    }

    pub fn group_by_gid(&self, gid: u32) -> Option<Group> {
        self.find_group_by_gid(gid).ok()?
    }

    /// The user that the thin runs as.
    pub fn own_user(&self) -> Result<User> {
        let uid = os::own_ids().0;
        if cfg!(windows) {
            let [name, home] = ["USERNAME", "USERPROFILE"].map(os::variable);
            return Ok(User {
                name: name.unwrap_or_default(),
                password: String::new(),
                uid,
                gid: uid,
                gecos: String::new(),
                home: home.context("USERPROFILE is not set")?,
                shell: super::process::default_shell(),
            });
        }
        let found = find_entry("passwd", 2, &uid.to_string(), User::parse)?;
        found.with_context(|| format!("the user with uid {uid} has no account"))
    }

    /// The IDs of all of a user's groups, as a login would get them.
    pub fn group_ids(&self, user: &User) -> Result<Vec<u32>> {
        let listed = Query::new("id")
            .args(["-G", "--", &user.name])
            .run_plainly()?
            .checked()?;
        Ok(listed
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()?)
    }

    /// Python's `os.path.expanduser`.
    pub fn expand_home(&self, path: &str) -> String {
        let Some(rest) = path.strip_prefix('~') else {
            return path.to_owned();
        };
        let (name, below) = rest.split_at(rest.find(std::path::is_separator).unwrap_or(rest.len()));
        let home = match name {
            "" => os::variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
                .or_else(|| Some(self.own_user().ok()?.home)),
            name => self.user(name).map(|user| user.home),
        };
        home.map_or_else(|| path.to_owned(), |home| home + below)
    }
}
