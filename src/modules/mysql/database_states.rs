//! The databases of MySQL and MariaDB.

use super::client::{Server, has_client, identifier, literal};
use crate::runtime::prelude::*;

arguments! {
    pub struct Database {
        /// The database.
        name: String,
        /// Its character set.
        character_set: Option<String>,
        /// Its collation.
        collate: Option<String>,
        server: Server,
    }
}

state! {
    /// Keep a database.
    #[needs(has_client)]
    "mysql_database.present" => database(Database),
    /// Keep a database off the server.
    #[needs(has_client)]
    "mysql_database.absent" => no_database(Database),
}

pub fn database(
    Database {
        name,
        character_set,
        collate,
        server,
    }: Database,
    host: &Host,
) -> Result<Plan> {
    let settings = [
        ("charset", "CHARACTER SET", character_set),
        ("collate", "COLLATE", collate),
    ];
    let options: String = settings
        .iter()
        .filter_map(|(_, word, value)| Some(format!(" {word} {}", literal(value.as_ref()?))))
        .collect();
    let sql = |verb| format!("{verb} DATABASE {}{options}", identifier(&name));
    let Some(found) = server.database(host, &name)? else {
        let (predicted, done) = (
            format!("Database {name} is not present and needs to be created"),
            format!("The database {name} has been created"),
        );
        return Ok(server.plan(sql("CREATE"), predicted, done, map! {&name => "Present"}));
    };
    let normal = |text: &str| text.to_lowercase().replace("utf8mb3", "utf8");
    let changed = settings
        .iter()
        .zip(found)
        .filter(|((.., new), old)| new.as_ref().is_some_and(|new| normal(new) != normal(old)));
    let changes: Map = changed
        .map(|((key, _, new), old)| (*key, map! {"before" => old, "after" => new.clone()}))
        .collect();
    if changes.is_empty() {
        return Ok(Plan::already_right(format!(
            "Database {name} is already present"
        )));
    }
    Ok(server.plan(
        sql("ALTER"),
        format!("Database {name} is going to be updated"),
        format!("Database {name} has been updated"),
        changes,
    ))
}

pub fn no_database(Database { name, server, .. }: Database, host: &Host) -> Result<Plan> {
    if server.database(host, &name)?.is_none() {
        return Ok(Plan::already_right(format!(
            "Database {name} is not present, so it cannot be removed"
        )));
    }
    let (predicted, done) = (
        format!("Database {name} is present and needs to be removed"),
        format!("Database {name} has been removed"),
    );
    Ok(server.plan(
        format!("DROP DATABASE {}", identifier(&name)),
        predicted,
        done,
        map! {name => "Absent"},
    ))
}
