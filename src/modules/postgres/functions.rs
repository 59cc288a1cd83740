//! The functions of `postgres`. Those that change something are the states at work, and answer
//! whether they did.

use super::client::Server;
use super::states::privileges::{self, Grant, OnServer};
use super::states::roles::{self, Powers, Role};
use super::states::{
    self as states, Cluster, Database, Extension, Named, NewCluster, NoExtension, Schema,
    Tablespace,
};
use crate::runtime::prelude::*;

arguments! {
    pub struct Login {
        /// The role to connect as.
        user: Option<String>,
        /// The server's name, or its socket's folder.
        host: Option<String>,
        /// The server's port.
        port: Option<String>,
        /// The database to connect to.
        maintenance_db: Option<String>,
        /// The password to connect with.
        password: Option<String>,
        /// The system user that `psql` runs as.
        runas: Option<String>,
    }
    pub struct One {
        /// Its name.
        name: String,
        login: Login,
    }
    pub struct User {
        /// The role.
        username: String,
        login: Login,
        powers: Powers,
        /// Its password.
        rolepassword: Option<String>,
    }
    pub struct Group {
        /// The role.
        groupname: String,
        login: Login,
        powers: Powers,
        /// Its password.
        rolepassword: Option<String>,
    }
    pub struct NewDatabase {
        one: One,
        /// Where its files go.
        tablespace: Option<String>,
        /// Its encoding.
        encoding: Option<String>,
        /// Its sort order.
        lc_collate: Option<String>,
        /// Its character classes.
        lc_ctype: Option<String>,
        /// The role that owns it.
        owner: Option<String>,
        /// Hand over what is in it too.
        owner_recurse: bool,
        /// The database to copy it from.
        template: Option<String>,
    }
    pub struct Privileges {
        grant: Grant,
        login: Login,
    }
}

exec! {
    /// The rows of a query, with every value as text.
    "postgres.psql_query" strict => psql_query(Query {
        /// The SQL.
        query: String,
        login: Login,
        /// Let it change data.
        write: bool,
    }),
    /// The server's version.
    "postgres.version" strict => version(Login),
    /// The databases.
    "postgres.db_list" strict => db_list(Login),
    /// Whether there is such a database.
    "postgres.db_exists" strict => db_exists(One),
    /// Create a database; false if it exists.
    #[positions(6, "")]
    "postgres.db_create" strict => db_create(NewDatabase),
    /// Change a database's owner or tablespace.
    #[positions(6, "")]
    "postgres.db_alter" strict => db_alter(NewDatabase),
    /// Drop a database.
    "postgres.db_remove" strict => db_remove(One),
    /// The roles.
    "postgres.user_list" strict => user_list(Login),
    /// A role, or `None`.
    "postgres.role_get" strict => role_get(One),
    /// Whether there is such a role.
    "postgres.user_exists" strict => user_exists(One),
    /// Create a role that can log in; false if it exists.
    #[positions(6, "")]
    "postgres.user_create" strict => user_create(User),
    /// Change a user.
    #[positions(6, "")]
    "postgres.user_update" strict => user_update(User),
    /// Drop a user.
    "postgres.user_remove" strict => user_remove(User),
    /// Create a role that cannot log in; false if it exists.
    #[positions(6, "")]
    "postgres.group_create" strict => group_create(Group),
    /// Change a group.
    #[positions(6, "")]
    "postgres.group_update" strict => group_update(Group),
    /// Drop a group.
    "postgres.group_remove" strict => group_remove(Group),
    /// Whether a database has a schema.
    #[positions(2, "user db_user db_password db_host")]
    "postgres.schema_exists" strict => schema_exists(Schema),
    /// Create a schema.
    #[positions(4, "db_user db_password")]
    "postgres.schema_create" strict => schema_create(Schema),
    /// Drop a schema.
    #[positions(2, "user db_user db_password db_host")]
    "postgres.schema_remove" strict => schema_remove(Schema),
    /// Whether the database has an extension.
    "postgres.is_installed_extension" strict => is_installed_extension(One),
    /// Install, move or update an extension.
    #[positions(1, "if_not_exists schema ext_version from_version user")]
    "postgres.create_extension" strict => create_extension(NewExtension {
        one: One,
        /// The schema that it lives in.
        schema: Option<String>,
        /// Its version.
        ext_version: Option<String>,
        /// One that is there is never an error.
        _if_not_exists: Needless,
    }),
    /// Drop an extension.
    #[positions(1, "if_exists restrict cascade user host")]
    "postgres.drop_extension" strict => drop_extension(OldExtension {
        one: One,
        /// Drop what depends on it too.
        cascade: bool,
        /// One that is missing is never an error.
        _if_exists: Needless,
        /// That is what happens without `cascade`.
        _restrict: Needless,
    }),
    /// The tablespaces.
    "postgres.tablespace_list" strict => tablespace_list(Login),
    /// Create a tablespace.
    "postgres.tablespace_create" strict => tablespace_create(NewTablespace {
        /// Its name.
        name: String,
        /// Its folder.
        location: String,
        /// Its settings.
        options: Map,
        /// The role that owns it.
        owner: Option<String>,
        login: Login,
    }),
    /// Drop a tablespace.
    "postgres.tablespace_remove" strict => tablespace_remove(One),
    /// Whether a role holds privileges.
    #[positions(6, "")]
    "postgres.has_privileges" strict => has_privileges(Privileges),
    /// Grant privileges.
    #[positions(6, "")]
    "postgres.privileges_grant" strict => privileges_grant(Privileges),
    /// Revoke privileges.
    #[positions(4, "prepend maintenance_db")]
    "postgres.privileges_revoke" strict => privileges_revoke(Privileges),
    /// Debian's clusters, each as `VERSION/NAME`.
    "postgres.cluster_list" strict => cluster_list(Clusters {
        /// Give the port, state and folder of each.
        verbose: bool,
    }),
    /// Create a cluster.
    "postgres.cluster_create" strict => cluster_create(NewCluster),
    /// Stop a cluster and delete it with its data.
    "postgres.cluster_remove" strict => cluster_remove(Cluster),
}

impl Login {
    fn server(self) -> Server {
        let Login {
            user: db_user,
            host: db_host,
            port: db_port,
            maintenance_db,
            password: db_password,
            runas: user,
        } = self;
        Server {
            user,
            maintenance_db,
            db_user,
            db_password,
            db_host,
            db_port,
        }
    }

    fn named(self, name: String) -> Named {
        Named {
            name,
            server: self.server(),
        }
    }

    fn role(self, name: String, powers: Powers, password: Option<String>) -> Role {
        Role {
            named: self.named(name),
            powers,
            password,
            default_password: None,
            refresh_password: true,
        }
    }
}

fn psql_query(
    Query {
        query,
        login,
        write,
    }: Query,
    live: &Live,
) -> Result<Vec<Map>> {
    login.server().run(
        live,
        &if write {
            query
        } else {
            format!("SET default_transaction_read_only = on; {query}")
        },
    )
}

fn version(login: Login, host: &Host) -> Result<Option<Value>> {
    Ok(login
        .server()
        .rows(host, "SHOW server_version")?
        .pop()
        .and_then(|mut row| row.remove("server_version")))
}

fn db_list(login: Login, host: &Host) -> Result<Map> {
    login.server().databases(host)
}

fn db_exists(One { name, login }: One, host: &Host) -> Result<bool> {
    Ok(db_list(login, host)?.contains_key(&name))
}

fn db_create(given: NewDatabase, live: &Live) -> Result<bool> {
    set_database(given, false, live)
}

fn db_alter(given: NewDatabase, live: &Live) -> Result<bool> {
    set_database(given, true, live)
}

fn set_database(given: NewDatabase, exists: bool, live: &Live) -> Result<bool> {
    let NewDatabase {
        one,
        tablespace,
        encoding,
        lc_collate,
        lc_ctype,
        owner,
        owner_recurse,
        template,
    } = given;
    let named = one.login.named(one.name);
    live.done_if(
        named.server.databases(live)?.contains_key(&named.name) == exists,
        states::database(
            Database {
                named,
                tablespace,
                encoding,
                lc_collate,
                lc_ctype,
                owner,
                owner_recurse,
                template,
            },
            live,
        ),
    )
}

fn db_remove(One { name, login }: One, live: &Live) -> Result<bool> {
    live.changed_by(states::no_database(login.named(name), live))
}

fn user_list(login: Login, host: &Host) -> Result<Map> {
    login.server().roles(host, false)
}

fn role_get(One { name, login }: One, host: &Host) -> Result<Option<Value>> {
    Ok(user_list(login, host)?.remove(&name))
}

fn user_exists(one: One, host: &Host) -> Result<bool> {
    Ok(role_get(one, host)?.is_some())
}

fn set_role(
    role: Role,
    exists: bool,
    keep: fn(Role, &Host) -> Result<Plan>,
    live: &Live,
) -> Result<bool> {
    live.done_if(
        role.named
            .server
            .roles(live, false)?
            .contains_key(&role.named.name)
            == exists,
        keep(role, live),
    )
}

fn user_create(
    User {
        username,
        login,
        powers,
        rolepassword,
    }: User,
    live: &Live,
) -> Result<bool> {
    set_role(
        login.role(username, powers, rolepassword),
        false,
        roles::user,
        live,
    )
}

fn user_update(
    User {
        username,
        login,
        powers,
        rolepassword,
    }: User,
    live: &Live,
) -> Result<bool> {
    set_role(
        login.role(username, powers, rolepassword),
        true,
        roles::user,
        live,
    )
}

fn user_remove(
    User {
        username, login, ..
    }: User,
    live: &Live,
) -> Result<bool> {
    live.changed_by(roles::no_user(login.named(username), live))
}

fn group_create(
    Group {
        groupname,
        login,
        powers,
        rolepassword,
    }: Group,
    live: &Live,
) -> Result<bool> {
    set_role(
        login.role(groupname, powers, rolepassword),
        false,
        roles::group,
        live,
    )
}

fn group_update(
    Group {
        groupname,
        login,
        powers,
        rolepassword,
    }: Group,
    live: &Live,
) -> Result<bool> {
    set_role(
        login.role(groupname, powers, rolepassword),
        true,
        roles::group,
        live,
    )
}

fn group_remove(
    Group {
        groupname, login, ..
    }: Group,
    live: &Live,
) -> Result<bool> {
    live.changed_by(roles::no_group(login.named(groupname), live))
}

fn schema_exists(
    Schema {
        dbname,
        name,
        server,
        ..
    }: Schema,
    host: &Host,
) -> Result<bool> {
    Ok(server
        .in_database(&dbname)
        .schemas(host)?
        .contains_key(&name))
}

fn schema_create(schema: Schema, live: &Live) -> Result<bool> {
    live.changed_by(states::schema(schema, live))
}

fn schema_remove(schema: Schema, live: &Live) -> Result<bool> {
    live.changed_by(states::no_schema(schema, live))
}

fn is_installed_extension(One { name, login }: One, host: &Host) -> Result<bool> {
    Ok(login.server().extensions(host)?.contains_key(&name))
}

fn create_extension(
    NewExtension {
        one,
        schema,
        ext_version,
        ..
    }: NewExtension,
    live: &Live,
) -> Result<bool> {
    let wanted = Extension {
        named: one.login.named(one.name),
        schema,
        ext_version,
        from_version: None,
        _if_not_exists: Needless,
    };
    live.changed_by(states::extension(wanted, live))
        .map(|_| true)
}

fn drop_extension(OldExtension { one, cascade, .. }: OldExtension, live: &Live) -> Result<bool> {
    let unwanted = NoExtension {
        named: one.login.named(one.name),
        cascade,
        _if_exists: Needless,
        _restrict: Needless,
    };
    live.changed_by(states::no_extension(unwanted, live))
        .map(|_| true)
}

fn tablespace_list(login: Login, host: &Host) -> Result<Map> {
    login.server().tablespaces(host)
}

fn tablespace_create(
    NewTablespace {
        name,
        location,
        options,
        owner,
        login,
    }: NewTablespace,
    live: &Live,
) -> Result<bool> {
    live.changed_by(states::tablespace(
        Tablespace {
            named: login.named(name),
            directory: location,
            options,
            owner,
        },
        live,
    ))
}

fn tablespace_remove(One { name, login }: One, live: &Live) -> Result<bool> {
    live.changed_by(states::no_tablespace(login.named(name), live))
}

fn has_privileges(Privileges { grant, login }: Privileges, host: &Host) -> Result<bool> {
    Ok(grant.survey(&login.server(), host)?.0)
}

fn privileges_grant(Privileges { grant, login }: Privileges, live: &Live) -> Result<bool> {
    live.changed_by(privileges::present(
        OnServer {
            grant,
            server: login.server(),
        },
        live,
    ))
}

fn privileges_revoke(Privileges { grant, login }: Privileges, live: &Live) -> Result<bool> {
    live.changed_by(privileges::absent(
        OnServer {
            grant,
            server: login.server(),
        },
        live,
    ))
}

fn cluster_list(Clusters { verbose }: Clusters, host: &Host) -> Result<Value> {
    let clusters = states::clusters(host)?;
    Ok(if verbose {
        clusters.into()
    } else {
        clusters.keys().cloned().collect()
    })
}

fn cluster_create(cluster: NewCluster, live: &Live) -> Result<bool> {
    live.changed_by(states::cluster(cluster, live))
}

fn cluster_remove(cluster: Cluster, live: &Live) -> Result<bool> {
    live.changed_by(states::no_cluster(cluster, live))
}
