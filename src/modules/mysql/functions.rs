//! The functions of `mysql`. Those that change something are the states at work, and answer whether
//! they did.

use super::client::Server;
use super::database_states::{self, Database};
use super::grant_states::{self, Grant, NamedGrant};
use super::user_states::{self, Login, User};
use crate::runtime::prelude::*;

arguments! {
    pub struct Account {
        /// The user.
        user: String,
        login: Login,
    }
}

exec! {
    /// Run SQL, and return its `columns` and `results` as text.
    "mysql.query" => query(Query {
        /// The database.
        database: String,
        /// The SQL.
        query: String,
        server: Server,
    }),
    /// The server's version.
    "mysql.version" => version(Server),
    /// The databases.
    "mysql.db_list" => db_list(Server),
    /// Whether there is such a database.
    "mysql.db_exists" => db_exists(Database),
    /// Create a database; false if it exists.
    "mysql.db_create" => db_create(Database),
    /// Change a database's character set or collation.
    "mysql.alter_db" => alter_db(Database),
    /// Drop a database.
    "mysql.db_remove" => db_remove(Database),
    /// The users.
    "mysql.user_list" => user_list(Server),
    /// Whether there is such a user.
    #[positions(4, "passwordless unix_socket")]
    "mysql.user_exists" => user_exists(Account),
    /// Create a user; false if it exists.
    "mysql.user_create" => user_create(Account),
    /// Change a user's password.
    "mysql.user_chpass" => user_chpass(Account),
    /// Drop a user.
    "mysql.user_remove" => user_remove(Account),
    /// A user's grants, as SQL.
    "mysql.user_grants" => user_grants(Account),
    /// Whether a user holds privileges.
    "mysql.grant_exists" => grant_exists(Grant),
    /// Grant privileges.
    #[positions(6, "")]
    "mysql.grant_add" => grant_add(Grant),
    /// Revoke privileges.
    "mysql.grant_revoke" => grant_revoke(Grant),
}

fn query(
    Query {
        database,
        query,
        server,
    }: Query,
    live: &Live,
) -> Result<Map> {
    let mut rows = Server {
        connection_db: Some(database),
        ..server
    }
    .run(live, &query)?
    .into_iter();
    Ok(map! {
        "columns" => rows.next().unwrap_or_default(),
        "rows returned" => rows.len(),
        "results" => rows.collect::<Value>(),
    })
}

fn version(server: Server, host: &Host) -> Result<String> {
    Ok(server.column(host, "SELECT VERSION()")?.concat())
}

fn db_list(server: Server, host: &Host) -> Result<Vec<String>> {
    server.column(host, "SHOW DATABASES")
}

fn db_exists(Database { name, server, .. }: Database, host: &Host) -> Result<bool> {
    Ok(server.database(host, &name)?.is_some())
}

fn db_create(database: Database, live: &Live) -> Result<bool> {
    live.done_if(
        database.server.database(live, &database.name)?.is_none(),
        database_states::database(database, live),
    )
}

fn alter_db(database: Database, live: &Live) -> Result<bool> {
    live.done_if(
        database.server.database(live, &database.name)?.is_some(),
        database_states::database(database, live),
    )
}

fn db_remove(database: Database, live: &Live) -> Result<bool> {
    live.changed_by(database_states::no_database(database, live))
}

fn user_list(server: Server, host: &Host) -> Result<Value> {
    let rows = server
        .table(host, "SELECT User, Host FROM mysql.user")?
        .into_iter()
        .skip(1);
    Ok(rows
        .map(|row| ["User", "Host"].into_iter().zip(row).collect::<Map>())
        .collect())
}

fn user_exists(Account { user, login }: Account, host: &Host) -> Result<bool> {
    if login.password.is_some() || login.password_hash.is_some() {
        return Ok(matches!(
            user_states::user(User { name: user, login }, host)?,
            Plan::Settled(_)
        ));
    }
    Ok(login.server.user(host, &user, &login.host)?.is_some())
}

fn user_create(Account { user, login }: Account, live: &Live) -> Result<bool> {
    live.done_if(
        login.server.user(live, &user, &login.host)?.is_none(),
        user_states::user(User { name: user, login }, live),
    )
}

fn user_chpass(Account { user, login }: Account, live: &Live) -> Result<bool> {
    live.done_if(
        login.server.user(live, &user, &login.host)?.is_some(),
        user_states::user(User { name: user, login }, live),
    )
}

fn user_remove(Account { user, login }: Account, live: &Live) -> Result<bool> {
    live.changed_by(user_states::no_user(User { name: user, login }, live))
}

fn user_grants(Account { user, login }: Account, host: &Host) -> Result<Value> {
    let grants = login.server.grants(host, &user, &login.host)?;
    Ok(grants
        .iter()
        .filter_map(|grant| grant.split(" IDENTIFIED ").next())
        .collect())
}

fn grant_exists(grant: Grant, host: &Host) -> Result<bool> {
    grant.is_held(host)
}

fn grant_add(grant: Grant, live: &Live) -> Result<bool> {
    live.changed_by(grant_states::grant(
        NamedGrant {
            name: String::new(),
            grant,
        },
        live,
    ))
    .map(|_| true)
}

fn grant_revoke(grant: Grant, live: &Live) -> Result<bool> {
    live.changed_by(grant_states::no_grant(
        NamedGrant {
            name: String::new(),
            grant,
        },
        live,
    ))
}
