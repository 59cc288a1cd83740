//! The users of MySQL and MariaDB.

use super::client::{Credential, Server, account, has_client, identifier, literal};
use super::passwords::{self, CACHING_SHA2, NATIVE};
use crate::runtime::prelude::*;

arguments! {
    pub struct Login {
        /// Where the user connects from.
        host: String = "localhost",
        /// The password.
        password: Option<String>,
        /// Its stored form, in place of `password`.
        password_hash: Option<String>,
        /// Accept having neither.
        allow_passwordless: bool,
        /// With no password, let the system user of the same name in.
        unix_socket: bool,
        /// Every supported server has the same column.
        _password_column: Needless,
        /// The plugin that checks the password. By default the one that `password_hash` is for, or
        /// the user's present one, or `mysql_native_password` where the server still has it.
        auth_plugin: Option<String>,
        server: Server,
    }
    pub struct User {
        /// The user.
        name: String,
        login: Login,
    }
}

state! {
    /// Keep a user, with a password.
    #[needs(has_client)]
    "mysql_user.present" => user(User),
    /// Keep a user off the server.
    #[needs(has_client)]
    "mysql_user.absent" => no_user(User),
}

fn usual_plugin(
    host: &Host,
    server: &Server,
    hash: Option<&str>,
    stored: Option<&Credential>,
) -> Result<String> {
    if let Some(plugin) = hash.and_then(passwords::plugin_of) {
        return Ok(plugin.to_owned());
    }
    // MySQL 8.4 has the native plugin switched off, and MySQL 9 has none.
    let active = server.column(
        host,
        "SELECT PLUGIN_NAME FROM information_schema.PLUGINS WHERE PLUGIN_STATUS = 'ACTIVE'",
    )?;
    let present = stored.map(|stored| stored.plugin.as_str());
    let present = present.filter(|plugin| passwords::PLUGINS.contains(plugin));
    let is_active = |plugin: &&str| active.iter().any(|own| own == plugin);
    let plugin = present.into_iter().chain([NATIVE]).find(is_active);
    Ok(plugin.unwrap_or(CACHING_SHA2).to_owned())
}

pub fn user(User { name, login }: User, host: &Host) -> Result<Plan> {
    let Login {
        host: from,
        password,
        password_hash,
        allow_passwordless,
        unix_socket,
        auth_plugin,
        server,
        ..
    } = login;
    let (password, label) = (
        password.filter(|password| !password.is_empty()),
        format!("{name}@{from}"),
    );
    let passwordless = password.is_none() && password_hash.is_none();
    ensure!(
        !passwordless || allow_passwordless,
        "Either password or password_hash must be specified, unless allow_passwordless is True"
    );
    let found = server.user(host, &name, &from)?;
    let stored = found.as_ref();
    let plugin = match auth_plugin {
        _ if passwordless && unix_socket => match server.is_mariadb(host)? {
            true => "unix_socket".to_owned(),
            false => "auth_socket".to_owned(),
        },
        Some(plugin) => plugin,
        None => usual_plugin(host, &server, password_hash.as_deref(), stored)?,
    };
    let stored = stored.filter(|stored| stored.plugin == plugin);
    let hash = match &password {
        Some(password) => (plugin == NATIVE).then(|| passwords::native(password)),
        None => password_hash,
    };
    let (right, secret) = match (hash, &password) {
        (Some(hash), _) => (
            stored.is_some_and(|stored| stored.hash == hash.as_bytes()),
            format!(" AS {}", literal(&hash)),
        ),
        (None, Some(password)) => {
            let right = stored.is_some_and(|stored| {
                passwords::verify(&stored.hash, password)
                    .unwrap_or_else(|| server.lets_in(host, &name, &from, password))
            });
            match server.is_mariadb(host)? {
                true => (right, format!(" USING PASSWORD({})", literal(password))),
                false => (right, format!(" BY {}", literal(password))),
            }
        }
        (None, None) => {
            // MySQL marks a password as expired if a plugin is named without one.
            let says_so =
                passwords::PLUGINS.contains(&plugin.as_str()) && !server.is_mariadb(host)?;
            let secret = if says_so { " BY ''" } else { "" };
            (
                stored.is_some_and(|it| it.hash.is_empty()),
                secret.to_owned(),
            )
        }
    };
    let sql = |verb| {
        format!(
            "{verb} USER {} IDENTIFIED WITH {}{secret}",
            account(&name, &from),
            identifier(&plugin)
        )
    };
    let (open, verb) = if passwordless {
        (" with passwordless login", "cleared")
    } else {
        ("", "changed")
    };
    Ok(match found {
        Some(_) if right && passwordless => {
            Plan::already_right(format!("User {label} is already present{open}"))
        }
        Some(_) if right => Plan::already_right(format!(
            "User {label} is already present with the desired password{}",
            if password.is_none() { " hash" } else { "" }
        )),
        Some(_) => {
            let comment = |tense| format!("Password for user {label} {tense} {verb}");
            server.plan(
                sql("ALTER"),
                comment("is set to be"),
                comment("has been"),
                map! {&name => "Updated"},
            )
        }
        None => {
            let (predicted, done) = (
                format!("User {label} is set to be added{open}"),
                format!("The user {label} has been added{open}"),
            );
            server.plan(sql("CREATE"), predicted, done, map! {&name => "Present"})
        }
    })
}

pub fn no_user(
    User {
        name,
        login: Login {
            host: from, server, ..
        },
    }: User,
    host: &Host,
) -> Result<Plan> {
    let subject = format!("User {name}@{from}");
    if server.user(host, &name, &from)?.is_none() {
        return Ok(Plan::already_right(format!(
            "{subject} is not present, so it cannot be removed"
        )));
    }
    let sql = format!("DROP USER {}", account(&name, &from));
    Ok(server.plan(
        sql,
        format!("{subject} is set to be removed"),
        format!("{subject} has been removed"),
        map! {name => "Absent"},
    ))
}
