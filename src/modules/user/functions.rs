//! The functions of `user`.

use super::users::{Edit, NewUser, Place, merge_gecos};
use crate::function::CommaList;
use crate::runtime::prelude::*;

arguments! {
    pub struct Named {
        /// The account.
        name: String,
        place: Place,
    }
}

exec! {
    /// Create an account.
    #[positions(16, "")]
    "user.add" strict => add(Add { user: NewUser, place: Place }),
    /// Remove an account.
    "user.delete" strict => delete(Delete {
        /// The account.
        name: String,
        /// Remove its home folder too.
        remove: bool,
        /// Remove it even while it is logged in.
        force: bool,
        place: Place,
    }),
    /// An account's settings; empty if there is no such account.
    "user.info" strict => info(Named),
    /// The settings of every account.
    "user.getent" strict => getent(Getent {
        /// Nothing is kept between calls.
        _refresh: Needless,
        place: Place,
    }),
    /// The names of all accounts.
    "user.list_users" | "shadow.list_users" strict => list_users(Place),
    /// The names of an account's groups.
    "user.list_groups" strict => list_groups(Named),
    /// The name of an account's primary group.
    "user.primary_group" strict => primary_group(Named),
    /// Change an account's home folder.
    "user.chhome" strict => chhome(Home {
        /// The account.
        name: String,
        /// The folder.
        home: String,
        /// Move the files there.
        persist: bool,
        place: Place,
    }),
    /// Change the groups that an account is in.
    "user.chgroups" strict => chgroups(Groups {
        /// The account.
        name: String,
        /// The groups.
        groups: CommaList,
        /// Stay in the others.
        append: bool,
        place: Place,
    }),
    /// Change an account's number.
    "user.chuid" strict => chuid(Uid {
        /// The account.
        name: String,
        /// The number.
        uid: u32,
        place: Place,
    }),
    /// Change an account's primary group.
    "user.chgid" strict => chgid(Gid {
        /// The account.
        name: String,
        /// The group, by name or number.
        gid: String,
        place: Place,
    }),
    /// Change an account's login shell.
    "user.chshell" strict => chshell(Shell {
        /// The account.
        name: String,
        /// The shell.
        shell: String,
        place: Place,
    }),
    /// Change an account's name.
    "user.rename" strict => rename(Rename {
        /// The account.
        name: String,
        /// The new name.
        new_name: String,
        place: Place,
    }),
    /// Change an account's login class, on the BSDs.
    "user.chloginclass" strict => chloginclass(Class {
        /// The account.
        name: String,
        /// The class.
        loginclass: String,
        place: Place,
    }),
}

/// Declares the function that changes one part of an account's comment.
macro_rules! gecos_functions {
    ($($name:literal $function:ident $arguments:ident $part:ident $place:literal,)*) => {$(
        exec! {
            /// Change one part of an account's comment.
            $name strict => $function($arguments {
                /// The account.
                name: String,
                /// The new text.
                $part: String,
                place: Place,
            }),
        }

        fn $function(given: $arguments, live: &Live) -> Result<bool> {
            let mut parts = [None; 5];
            parts[$place] = Some(given.$part.as_str());
            let gecos =
                merge_gecos(&live.accounts(&given.place).existing_user(&given.name)?.gecos, parts);
            edit(live, &given.place, &given.name, Edit::Gecos(gecos))
        }
    )*};
}

gecos_functions! {
    "user.chfullname" chfullname FullName fullname 0,
    "user.chroomnumber" chroomnumber RoomNumber roomnumber 1,
    "user.chworkphone" chworkphone WorkPhone workphone 2,
    "user.chhomephone" chhomephone HomePhone homephone 3,
    "user.chother" chother Other other 4,
}

pub fn edit(live: &Live, place: &Place, name: &str, edit: Edit) -> Result<bool> {
    let accounts = live.accounts(place);
    accounts
        .edit(live, &accounts.existing_user(name)?.name, edit)
        .map(|()| true)
}

fn add(Add { user, place }: Add, live: &Live) -> Result<bool> {
    let accounts = live.accounts(&place);
    Ok(accounts.user(&user.name)?.is_none() && accounts.add_user(live, &user).map(|()| true)?)
}

fn delete(
    Delete {
        name,
        remove,
        force,
        place,
    }: Delete,
    live: &Live,
) -> Result<bool> {
    let accounts = live.accounts(&place);
    Ok(accounts.user(&name)?.is_some()
        && accounts
            .delete_user(live, &name, remove, force)
            .map(|()| true)?)
}

fn info(Named { name, place }: Named, host: &Host) -> Result<Map> {
    let accounts = host.accounts(&place);
    accounts
        .user(&name)?
        .map_or(Ok(Map::new()), |user| accounts.describe(&user))
}

fn getent(Getent { place, .. }: Getent, host: &Host) -> Result<Vec<Map>> {
    let accounts = host.accounts(&place);
    accounts
        .users()?
        .iter()
        .map(|user| accounts.describe(user))
        .collect()
}

fn list_users(place: Place, host: &Host) -> Result<Vec<String>> {
    let mut names: Vec<_> = host
        .accounts(&place)
        .users()?
        .into_iter()
        .map(|user| user.name)
        .collect();
    names.sort();
    Ok(names)
}

fn list_groups(account: Named, host: &Host) -> Result<Value> {
    Ok(info(account, host)?
        .remove("groups")
        .unwrap_or(Value::List(Vec::new())))
}

fn primary_group(Named { name, place }: Named, host: &Host) -> Result<Option<String>> {
    Ok(host
        .find_group_by_gid(host.accounts(&place).existing_user(&name)?.gid)?
        .map(|group| group.name))
}

fn chhome(
    Home {
        name,
        home,
        persist,
        place,
    }: Home,
    live: &Live,
) -> Result<bool> {
    edit(live, &place, &name, Edit::Home(home, persist))
}

fn chgroups(
    Groups {
        name,
        groups: CommaList(mut groups),
        append,
        place,
    }: Groups,
    live: &Live,
) -> Result<bool> {
    let joined = live
        .accounts(&place)
        .groups()?
        .into_iter()
        .filter(|group| append && group.members.contains(&name));
    groups.extend(joined.map(|group| group.name));
    edit(live, &place, &name, Edit::Groups(groups))
}

fn chuid(Uid { name, uid, place }: Uid, live: &Live) -> Result<bool> {
    edit(live, &place, &name, Edit::Uid(uid))
}

fn chgid(Gid { name, gid, place }: Gid, live: &Live) -> Result<bool> {
    let number = live
        .accounts(&place)
        .gid_of(&gid)?
        .with_context(|| format!("Group '{gid}' does not exist"))?;
    edit(live, &place, &name, Edit::Gid(number))
}

fn chshell(Shell { name, shell, place }: Shell, live: &Live) -> Result<bool> {
    edit(live, &place, &name, Edit::Shell(shell))
}

fn rename(
    Rename {
        name,
        new_name,
        place,
    }: Rename,
    live: &Live,
) -> Result<bool> {
    edit(live, &place, &name, Edit::Name(new_name))
}

fn chloginclass(
    Class {
        name,
        loginclass,
        place,
    }: Class,
    live: &Live,
) -> Result<bool> {
    edit(live, &place, &name, Edit::Class(loginclass))
}
