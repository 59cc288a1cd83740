//! The functions of `shadow`: passwords and their ageing.

use super::functions::{Named, edit};
use super::users::{Edit, Place, Shadow, hash_password};
use crate::runtime::prelude::*;

exec! {
    /// An account's password hash and ageing.
    "shadow.info" strict => info(Named),
    /// The hash of an account whose password was never set.
    "shadow.default_hash" strict => default_hash(NoArguments),
    /// Hash a password for `shadow.set_password`.
    "shadow.gen_password" strict => gen_password(GenPassword {
        /// The password.
        password: String,
        /// The salt; random by default.
        crypt_salt: Option<String>,
        /// `sha512` or `sha256`.
        algorithm: String = "sha512",
    }),
    /// Set an account's password hash.
    "shadow.set_password" strict => set_password(SetPassword {
        /// The account.
        name: String,
        /// The hash.
        password: String,
        /// The hash never goes on a command line.
        _use_usermod: Needless,
        place: Place,
    }),
    /// Let an account log in without a password.
    "shadow.del_password" strict => del_password(Named),
    /// Lock an account's password.
    "shadow.lock_password" strict => lock_password(Named),
    /// Unlock an account's password.
    "shadow.unlock_password" strict => unlock_password(Named),
}

/// Declares the function that sets one of `Shadow::AGES`.
macro_rules! age_functions {
    ($($doc:literal $name:literal $function:ident $arguments:ident
        $days:ident $place:literal,)*) => {$(
        exec! {
            #[doc = $doc]
            $name strict => $function($arguments {
                /// The account.
                name: String,
                /// Days, which for a date count from 1970; -1 unsets it.
                $days: i64,
                place: Place,
            }),
        }

        fn $function(given: $arguments, live: &Live) -> Result<bool> {
            edit(live, &given.place, &given.name, Edit::Age($place, given.$days))
        }
    )*};
}

age_functions! {
    " Set the day of a password's last change." "shadow.set_date" set_date Date date 0,
    " Set the days before a password may be changed."
        "shadow.set_mindays" set_mindays MinDays mindays 1,
    " Set the days before a password must be changed."
        "shadow.set_maxdays" set_maxdays MaxDays maxdays 2,
    " Set the days of warning before a password expires."
        "shadow.set_warndays" set_warndays WarnDays warndays 3,
    " Set the days from a password's expiry to its lock."
        "shadow.set_inactdays" set_inactdays Inactive inactdays 4,
    " Set the day on which an account expires." "shadow.set_expire" set_expire Expire expire 5,
}

fn info(Named { name, place }: Named, host: &Host) -> Result<Map> {
    let blank = || {
        ["name", "passwd"]
            .into_iter()
            .chain(Shadow::AGES)
            .map(|key| (key, ""))
            .collect()
    };
    Ok(host
        .accounts(&place)
        .shadow(&name)?
        .map_or_else(blank, |shadow| shadow.describe(&name)))
}

fn default_hash(_: NoArguments, host: &Host) -> Result<&'static str> {
    Ok(if host.is_file("/etc/master.passwd") {
        "*"
    } else {
        "!"
    })
}

fn gen_password(
    GenPassword {
        password,
        crypt_salt,
        algorithm,
    }: GenPassword,
    host: &Host,
) -> Result<String> {
    hash_password(host, &password, crypt_salt.as_deref(), &algorithm)
}

fn set_password(
    SetPassword {
        name,
        password,
        place,
        ..
    }: SetPassword,
    live: &Live,
) -> Result<bool> {
    edit(live, &place, &name, Edit::Password(password))
}

fn del_password(Named { name, place }: Named, live: &Live) -> Result<bool> {
    edit(live, &place, &name, Edit::Password(String::new()))
}

fn lock_password(Named { name, place }: Named, live: &Live) -> Result<bool> {
    live.accounts(&place)
        .set_locked(live, &name, true)
        .map(|()| true)
}

fn unlock_password(Named { name, place }: Named, live: &Live) -> Result<bool> {
    live.accounts(&place)
        .set_locked(live, &name, false)
        .map(|()| true)
}
