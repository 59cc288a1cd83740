//! PostgreSQL's databases, schemas, extensions, tablespaces and clusters.

pub mod privileges;
pub mod roles;

use super::client::{Server, clause, identifier, literal};
use crate::modules::postgres::is_usable;
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};

arguments! {
    pub struct Named {
        /// Its name.
        name: String,
        server: Server,
    }
    pub struct Schema {
        /// The database.
        dbname: String,
        /// The schema.
        name: String,
        /// The role that owns a new schema.
        owner: Option<String>,
        server: Server,
    }
    pub struct Cluster {
        /// PostgreSQL's major version.
        version: String,
        /// The cluster.
        name: String,
    }
}

state! {
    /// Keep a database.
    #[needs(is_usable)]
    "postgres_database.present" strict => database(Database {
        named: Named,
        /// Where its files go.
        tablespace: Option<String>,
        /// Its encoding, which cannot change later.
        encoding: Option<String>,
        /// Its sort order, which cannot change later.
        lc_collate: Option<String>,
        /// Its character classes, which cannot change later.
        lc_ctype: Option<String>,
        /// The role that owns it.
        owner: Option<String>,
        /// When the owner changes, hand over its schemas, tables, views and functions too.
        owner_recurse: bool,
        /// The database to copy a new one from.
        template: Option<String>,
    }),
    /// Keep a database off the server.
    #[needs(is_usable)]
    "postgres_database.absent" strict => no_database(Named),
    /// Keep a schema in a database.
    #[needs(is_usable)]
    "postgres_schema.present" strict => schema(Schema),
    /// Keep a schema out of a database.
    #[needs(is_usable)]
    "postgres_schema.absent" strict => no_schema(Schema),
    /// Keep an extension in the `maintenance_db`.
    #[needs(is_usable)]
    "postgres_extension.present" strict => extension(Extension {
        named: Named,
        /// The schema that it lives in.
        schema: Option<String>,
        /// Its version.
        ext_version: Option<String>,
        /// The loose objects to make it from, before PostgreSQL 13.
        from_version: Option<String>,
        /// It is only created if it is missing.
        _if_not_exists: Needless,
    }),
    /// Keep an extension out of the `maintenance_db`.
    #[needs(is_usable)]
    "postgres_extension.absent" strict => no_extension(NoExtension {
        named: Named,
        /// Drop what depends on it too.
        cascade: bool,
        /// It is only dropped if it is there.
        _if_exists: Needless,
        /// This is so unless `cascade` is given.
        _restrict: Needless,
    }),
    /// Keep a tablespace.
    #[needs(is_usable)]
    "postgres_tablespace.present" strict => tablespace(Tablespace {
        named: Named,
        /// Its folder, which cannot change later.
        directory: String,
        /// Its settings, such as `seq_page_cost`.
        options: Map,
        /// The role that owns it.
        owner: Option<String>,
    }),
    /// Keep a tablespace off the server.
    #[needs(is_usable)]
    "postgres_tablespace.absent" strict => no_tablespace(Named),
    /// Keep a cluster, with Debian's tools.
    #[needs(is_usable)]
    "postgres_cluster.present" strict => cluster(NewCluster {
        cluster: Cluster,
        /// Its port.
        port: Option<String>,
        /// Its encoding.
        encoding: Option<String>,
        /// Its locale.
        locale: Option<String>,
        /// Its folder.
        datadir: Option<String>,
        /// Let the owner's group read that.
        allow_group_access: bool,
        /// Keep checksums of its pages.
        data_checksums: bool,
        /// The size of its log segments, in MiB.
        wal_segsize: Option<u32>,
    }),
    /// Keep a cluster and all its data off the host.
    #[needs(is_usable)]
    "postgres_cluster.absent" strict => no_cluster(Cluster),
}

const HAND_OVER: &str = r"
    SELECT format('ALTER SCHEMA %I OWNER TO %I', nspname, :owner) FROM pg_namespace WHERE :ours
    UNION ALL SELECT format('ALTER TABLE %s OWNER TO %I', c.oid::regclass, :owner)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE :ours AND relkind IN ('r', 'p', 'v', 'm')
    UNION ALL SELECT format('ALTER ROUTINE %s OWNER TO %I', p.oid::regprocedure, :owner)
        FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE :ours \gexec";

fn run(server: Server, sql: String, predicted: String, done: String, changes: Map) -> Plan {
    Plan::step(predicted, done, changes, move |live| {
        server.execute(live, &sql)
    })
}

/// `noun` is as comments have it, and `keyword` as SQL does.
fn drop_if(
    exists: bool,
    Named { name, server }: Named,
    noun: &str,
    keyword: &str,
    ending: &str,
) -> Plan {
    if !exists {
        return Plan::already_right(format!(
            "{noun} {name} is not present, so it cannot be removed"
        ));
    }
    let sql = format!("DROP {keyword} {}{ending}", identifier(&name));
    run(
        server,
        sql,
        format!("{noun} {name} is set to be removed"),
        format!("{noun} {name} has been removed"),
        map! {name => "Absent"},
    )
}

fn differs(found: &Value, key: &str, wanted: &Option<String>) -> bool {
    wanted
        .as_deref()
        .is_some_and(|wanted| found.get(key).is_none_or(|own| own != wanted))
}

pub fn database(wanted: Database, host: &Host) -> Result<Plan> {
    let Database {
        named: Named { name, server },
        tablespace,
        encoding,
        lc_collate,
        lc_ctype,
        owner,
        owner_recurse,
        template,
    } = wanted;
    let quoted = identifier(&name);
    let Some(found) = server.databases(host)?.remove(&name) else {
        let names = [
            ("TABLESPACE", &tablespace),
            ("OWNER", &owner),
            ("TEMPLATE", &template),
        ]
        .map(|(word, it)| clause(word, it, identifier));
        let texts = [
            ("ENCODING", &encoding),
            ("LC_COLLATE", &lc_collate),
            ("LC_CTYPE", &lc_ctype),
        ]
        .map(|(word, it)| clause(word, it, literal));
        let sql = format!(
            "CREATE DATABASE {quoted}{}{}",
            names.concat(),
            texts.concat()
        );
        let (predicted, done) = (
            format!("Database {name} is set to be created"),
            format!("The database {name} has been created"),
        );
        return Ok(run(server, sql, predicted, done, map! {name => "Present"}));
    };
    let encoding = encoding.map(|encoding| encoding.to_uppercase().replace("UTF-8", "UTF8"));
    let fixed = [
        ("Encoding", &encoding),
        ("Collate", &lc_collate),
        ("Ctype", &lc_ctype),
    ];
    ensure!(
        !fixed.iter().any(|(key, it)| differs(&found, key, it)),
        "Database {name} has wrong parameters which couldn't be changed on fly."
    );
    let edits = [
        ("Owner", "OWNER TO", &owner),
        ("Tablespace", "SET TABLESPACE", &tablespace),
    ]
    .into_iter()
    .filter(|(key, _, it)| differs(&found, key, it));
    let sql: String = edits
        .map(|(_, word, value)| {
            format!(
                "ALTER DATABASE {quoted}{};",
                clause(word, value, identifier)
            )
        })
        .collect();
    if sql.is_empty() {
        return Ok(Plan::already_right(format!(
            "Database {name} is already present"
        )));
    }
    let (predicted, done) = (
        format!("Database {name} exists, but parameters need to be changed"),
        format!("Parameters for database {name} have been changed"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {&name => "Parameters changed"},
        move |live| {
            server.execute(live, &sql)?;
            let Some(owner) = owner.filter(|_| owner_recurse) else {
                return Ok(());
            };
            let sql = HAND_OVER
                .replace(
                    ":ours",
                    "nspname !~ '^pg_' AND nspname <> 'information_schema'",
                )
                .replace(":owner", &literal(&owner));
            server.in_database(&name).execute(live, &sql)
        },
    ))
}

pub fn no_database(named: Named, host: &Host) -> Result<Plan> {
    Ok(drop_if(
        named.server.databases(host)?.contains_key(&named.name),
        named,
        "Database",
        "DATABASE",
        "",
    ))
}

/// In a dry run, an earlier state may not have made the database that a listing is about.
fn listed_in(host: &Host, server: &Server, list: fn(&Server, &Host) -> Result<Map>) -> Result<Map> {
    list(server, host).or_else(|error| {
        match error.to_string().contains("database \"")
            && error.to_string().contains("does not exist")
        {
            true => Ok(Map::new()),
            false => Err(error),
        }
    })
}

fn keep_schema(
    Schema {
        dbname,
        name,
        owner,
        server,
    }: Schema,
    host: &Host,
    wanted: bool,
) -> Result<Plan> {
    let server = server.in_database(&dbname);
    let exists = listed_in(host, &server, Server::schemas)?.contains_key(&name);
    let outcome = |result, what: &str, ending: &str| {
        Outcome::new(
            result,
            format!("Schema {name} {what} database {dbname}{ending}"),
        )
        .with_extra("dbname", &dbname)
    };
    let (sql, predicted, done) = match (wanted, exists) {
        (true, true) => return Ok(Plan::Settled(outcome(Some(true), "already exists in", ""))),
        (false, false) => {
            return Ok(Plan::Settled(outcome(
                Some(true),
                "is not present in",
                ", so it cannot be removed",
            )));
        }
        (true, false) => (
            format!(
                "CREATE SCHEMA {}{}",
                identifier(&name),
                clause("AUTHORIZATION", &owner, identifier)
            ),
            outcome(None, "is set to be created in", "."),
            outcome(Some(true), "has been created in", "").with_changes(map! {&name => "Present"}),
        ),
        (false, true) => (
            format!("DROP SCHEMA {}", identifier(&name)),
            outcome(None, "is set to be removed from", ""),
            outcome(Some(true), "has been removed from", "").with_changes(map! {&name => "Absent"}),
        ),
    };
    Ok(Plan::predict(predicted, move |live| {
        server.execute(live, &sql).map(|()| done)
    }))
}

pub fn schema(schema: Schema, host: &Host) -> Result<Plan> {
    keep_schema(schema, host, true)
}

pub fn no_schema(schema: Schema, host: &Host) -> Result<Plan> {
    keep_schema(schema, host, false)
}

pub fn extension(
    Extension {
        named: Named { name, server },
        schema,
        ext_version,
        from_version,
        ..
    }: Extension,
    host: &Host,
) -> Result<Plan> {
    let quoted = identifier(&name);
    let (sql, verb) = match listed_in(host, &server, Server::extensions)?.get(&name) {
        None => {
            let options = [
                clause("SCHEMA", &schema, identifier),
                clause("VERSION", &ext_version, literal),
                clause("FROM", &from_version, literal),
            ];
            (
                format!("CREATE EXTENSION {quoted}{}", options.concat()),
                "Installed",
            )
        }
        Some(found) => {
            let moved = differs(found, "schema_name", &schema)
                .then(|| clause("SET SCHEMA", &schema, identifier));
            let updated = differs(found, "extversion", &ext_version)
                .then(|| clause("UPDATE TO", &ext_version, literal));
            (
                moved
                    .into_iter()
                    .chain(updated)
                    .map(|edit| format!("ALTER EXTENSION {quoted}{edit};"))
                    .collect(),
                "Upgraded",
            )
        }
    };
    if sql.is_empty() {
        return Ok(Plan::already_right(format!(
            "Extension {name} is already present"
        )));
    }
    let done = verb.to_lowercase();
    Ok(run(
        server,
        sql,
        format!("Extension {name} is set to be {done}"),
        format!("The extension {name} has been {done}"),
        map! {name => verb},
    ))
}

pub fn no_extension(NoExtension { named, cascade, .. }: NoExtension, host: &Host) -> Result<Plan> {
    let exists = listed_in(host, &named.server, Server::extensions)?.contains_key(&named.name);
    Ok(drop_if(
        exists,
        named,
        "Extension",
        "EXTENSION",
        if cascade { " CASCADE" } else { "" },
    ))
}

pub fn tablespace(
    Tablespace {
        named: Named { name, server },
        directory,
        mut options,
        owner,
    }: Tablespace,
    host: &Host,
) -> Result<Plan> {
    let (quoted, found) = (identifier(&name), server.tablespaces(host)?.remove(&name));
    let current = found
        .as_ref()
        .and_then(|found| found.get("Opts")?.as_str())
        .unwrap_or("");
    options.retain(|key, value| {
        !current
            .split(['{', ',', '}'])
            .any(|own| own == format!("{key}={value}"))
    });
    let setting = |(key, value): (&Value, &Value)| {
        format!(
            "ALTER TABLESPACE {quoted} SET ({} = {});",
            identifier(&key.to_string()),
            literal(&value.to_string())
        )
    };
    let mut sql: String = options.iter().map(setting).collect();
    let Some(found) = found else {
        let sql = format!(
            "CREATE TABLESPACE {quoted}{} LOCATION {};{sql}",
            clause("OWNER", &owner, identifier),
            literal(&directory)
        );
        let (predicted, done) = (
            format!("Tablespace {name} is set to be created"),
            format!("The tablespace {name} has been created"),
        );
        return Ok(run(server, sql, predicted, done, map! {name => "Present"}));
    };
    ensure!(
        !differs(&found, "Location", &Some(directory)),
        "Tablespace {name} is not at the right location. This is unfixable without dropping \
         and recreating the tablespace."
    );
    let (mut changes, what) = if options.is_empty() {
        (Map::new(), "owner")
    } else {
        (map! {"options" => options}, "opts")
    };
    if differs(&found, "Owner", &owner) {
        sql += &format!(
            "ALTER TABLESPACE {quoted}{};",
            clause("OWNER TO", &owner, identifier)
        );
        changes.insert("owner", owner);
    }
    if changes.is_empty() {
        return Ok(Plan::already_right(format!(
            "Tablespace {name} is already present"
        )));
    }
    Ok(run(
        server,
        sql,
        format!("Tablespace {name} {what} to be altered"),
        format!("Tablespace {name} {what} changed"),
        map! {name => changes},
    ))
}

pub fn no_tablespace(named: Named, host: &Host) -> Result<Plan> {
    Ok(drop_if(
        named.server.tablespaces(host)?.contains_key(&named.name),
        named,
        "Tablespace",
        "TABLESPACE",
        "",
    ))
}

/// By `VERSION/NAME`.
pub fn clusters(host: &Host) -> Result<Map> {
    let listing = host.ask(Query::new("pg_lsclusters").arg("--no-header"))?;
    let row = |line| match words(line)[..] {
        [version, name, ref rest @ ..] => Some((
            format!("{version}/{name}"),
            ["port", "status", "user", "datadir", "log"]
                .into_iter()
                .zip(rest.iter().copied())
                .collect::<Map>(),
        )),
        _ => None,
    };
    Ok(listing.lines().filter_map(row).collect())
}

pub fn cluster(wanted: NewCluster, host: &Host) -> Result<Plan> {
    let Cluster { version, name } = &wanted.cluster;
    let both = format!("{version}/{name}");
    if let Some(found) = clusters(host)?.get(&both) {
        let right =
            !differs(found, "port", &wanted.port) && !differs(found, "datadir", &wanted.datadir);
        ensure!(
            right,
            "Cluster {both} has wrong parameters which couldn't be changed on fly."
        );
        return Ok(Plan::already_right(format!(
            "Cluster {both} is already present"
        )));
    }
    let create = Command::new("pg_createcluster")
        .option("--port", wanted.port)
        .option("--locale", wanted.locale)
        .option("--encoding", wanted.encoding)
        .option("--datadir", wanted.datadir)
        .args([plain_name(version)?, plain_name(name)?, "--"])
        .arg_if(wanted.allow_group_access, "--allow-group-access")
        .arg_if(wanted.data_checksums, "--data-checksums")
        .option("--wal-segsize", wanted.wal_segsize);
    let (predicted, done) = (
        format!("Cluster {both} is set to be created"),
        format!("The cluster {both} has been created"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {both => "Present"},
        |live| live.must(create).map(drop),
    ))
}

pub fn no_cluster(Cluster { version, name }: Cluster, host: &Host) -> Result<Plan> {
    let subject = format!("Cluster {version}/{name}");
    if !clusters(host)?.contains_key(&format!("{version}/{name}")) {
        return Ok(Plan::already_right(format!(
            "{subject} is not present, so it cannot be removed"
        )));
    }
    let remove = Command::new("pg_dropcluster").args(["--stop", &version, &name]);
    Ok(Plan::step(
        format!("{subject} is set to be removed"),
        format!("{subject} has been removed"),
        map! {name => "Absent"},
        |live| live.must(remove).map(drop),
    ))
}
