//! The databases, users and grants of MySQL and MariaDB.

use sha1::{Digest, Sha1};

use super::client::{Server, account, has_client, identifier, literal};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const NATIVE: &str = "mysql_native_password";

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
        /// The plugin that checks the password.
        auth_plugin: String = NATIVE,
        server: Server,
    }
    pub struct User {
        /// The user.
        name: String,
        login: Login,
    }
    pub struct Grant {
        /// Privileges, with commas between them.
        grant: String,
        /// Such as `shop.*`.
        database: String,
        /// The user.
        user: String,
        /// Where the user connects from.
        host: String = "localhost",
        /// Let the user pass them on.
        grant_option: bool,
        /// Take a `_` in the database's name for itself, not for any letter.
        escape: bool = true,
        /// Revoke the user's other privileges on it.
        revoke_first: bool,
        /// What the connection must have: a list of `SSL`, `X509`, `CIPHER`, `ISSUER` or `SUBJECT`,
        /// each with a value.
        ssl_option: Map,
        server: Server,
    }
    pub struct NamedGrant {
        /// A name for the grant in comments.
        name: String,
        grant: Grant,
    }
}

state! {
    /// Keep a database.
    #[needs(has_client)]
    "mysql_database.present" => database(Database),
    /// Keep a database off the server.
    #[needs(has_client)]
    "mysql_database.absent" => no_database(Database),
    /// Keep a user, with a password.
    #[needs(has_client)]
    "mysql_user.present" => user(User),
    /// Keep a user off the server.
    #[needs(has_client)]
    "mysql_user.absent" => no_user(User),
    /// Keep privileges granted to a user.
    #[needs(has_client)]
    "mysql_grants.present" => grant(NamedGrant),
    /// Keep privileges from a user.
    #[needs(has_client)]
    "mysql_grants.absent" => no_grant(NamedGrant),
}

fn run(server: Server, sql: String, predicted: String, done: String, changes: Map) -> Plan {
    Plan::step(predicted, done, changes, move |live| {
        server.execute(live, &sql)
    })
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
        return Ok(run(
            server,
            sql("CREATE"),
            predicted,
            done,
            map! {&name => "Present"},
        ));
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
    Ok(run(
        server,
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
    Ok(run(
        server,
        format!("DROP DATABASE {}", identifier(&name)),
        predicted,
        done,
        map! {name => "Absent"},
    ))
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
    let mariadb = || {
        Ok::<_, anyhow::Error>(
            server
                .column(host, "SELECT VERSION()")?
                .concat()
                .contains("MariaDB"),
        )
    };
    let plugin = if !(passwordless && unix_socket) {
        &auth_plugin
    } else if mariadb()? {
        "unix_socket"
    } else {
        "auth_socket"
    };
    let native = |password: &String| {
        format!(
            "*{}",
            hex::encode_upper(Sha1::digest(Sha1::digest(password)))
        )
    };
    let (right, secret) = match &password {
        // Other plugins salt their hashes, so only a login can tell.
        Some(password) if plugin != NATIVE => {
            let as_user = Server {
                connection_user: Some(name.clone()),
                connection_pass: Some(password.clone()),
                ..server.clone()
            };
            let secret = if mariadb()? {
                format!(" USING PASSWORD({})", literal(password))
            } else {
                format!(" BY {}", literal(password))
            };
            (as_user.table(host, "DO 1").is_ok(), secret)
        }
        _ => {
            let hash = password
                .as_ref()
                .map(native)
                .or(password_hash)
                .unwrap_or_default();
            (
                found.as_deref() == Some(&[plugin.to_owned(), hash.clone()]),
                if passwordless {
                    hash
                } else {
                    format!(" AS {}", literal(&hash))
                },
            )
        }
    };
    let sql = |verb| {
        format!(
            "{verb} USER {} IDENTIFIED WITH {}{secret}",
            account(&name, &from),
            identifier(plugin)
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
            run(
                server.clone(),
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
            run(
                server.clone(),
                sql("CREATE"),
                predicted,
                done,
                map! {&name => "Present"},
            )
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
    Ok(run(
        server,
        sql,
        format!("{subject} is set to be removed"),
        format!("{subject} has been removed"),
        map! {name => "Absent"},
    ))
}

/// Splits at the commas that are outside a list of columns.
fn privileges(text: &str) -> Vec<String> {
    let mut depth = 0;
    let between = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    let normal = |privilege: &str| {
        words(
            &privilege
                .to_uppercase()
                .replace('`', "")
                .replace('(', " (")
                .replace(',', ", "),
        )
        .join(" ")
    };
    text.split(between)
        .map(normal)
        .map(|privilege| {
            if privilege == "ALL" {
                privilege + " PRIVILEGES"
            } else {
                privilege
            }
        })
        .collect()
}

impl Grant {
    /// `PRIVILEGES ON OBJECT`.
    fn spelt(&self) -> Result<String> {
        let plain = |letter: char| letter.is_alphanumeric() || " _,()".contains(letter);
        let sneaky = words(&self.grant.to_uppercase())
            .iter()
            .any(|word| ["ON", "TO"].contains(word));
        ensure!(
            self.grant.chars().all(plain) && !sneaky,
            "Invalid grant : '{}'",
            self.grant
        );
        Ok(format!(
            "{} ON {}",
            privileges(&self.grant).join(", "),
            self.object()?
        ))
    }

    fn object(&self) -> Result<String> {
        let (database, table) = self
            .database
            .rsplit_once('.')
            .context("`database` must be like NAME.* or NAME.TABLE")?;
        let quote = |name: &str| {
            if name == "*" {
                name.to_owned()
            } else {
                identifier(name.trim_matches('`'))
            }
        };
        Ok(format!(
            "{}.{}",
            quote(&if self.escape && table == "*" {
                database.replace('_', "\\_")
            } else {
                database.into()
            }),
            quote(table)
        ))
    }

    /// The privileges that the user holds on just this object, `GRANT OPTION` among them.
    fn held(&self, host: &Host) -> Result<Vec<String>> {
        let (mut held, object) = (Vec::new(), format!(" ON {} TO ", self.object()?));
        for line in self.server.grants(host, &self.user, &self.host)? {
            if let Some((granted, rest)) = line.trim_start_matches("GRANT ").split_once(&object) {
                held.extend(
                    privileges(granted).into_iter().chain(
                        rest.contains("WITH GRANT OPTION")
                            .then(|| "GRANT OPTION".into()),
                    ),
                );
            }
        }
        Ok(held)
    }

    pub fn is_held(&self, host: &Host) -> Result<bool> {
        let held = self.held(host)?;
        let has = |privilege: &str| held.iter().any(|own| own == privilege);
        let all = privileges(&self.grant).iter().all(|privilege| {
            has(privilege) || has("ALL PRIVILEGES") && privilege != "GRANT OPTION"
        });
        Ok(all && (!self.grant_option || has("GRANT OPTION")))
    }

    fn requirement(&self) -> Result<String> {
        let part = |(key, value): (&Value, &Value)| match key.to_string().to_uppercase() {
            flag if flag == "SSL" || flag == "X509" => Ok(flag),
            key if ["CIPHER", "ISSUER", "SUBJECT"].contains(&key.as_str()) => {
                Ok(format!("{key} {}", literal(&value.to_string())))
            }
            other => bail!("Invalid SSL option : '{other}'"),
        };
        let parts = self
            .ssl_option
            .iter()
            .filter(|(_, value)| value.as_flag().unwrap_or(true))
            .map(part)
            .collect::<Result<Vec<_>>>()?;
        Ok(if parts.is_empty() {
            String::new()
        } else {
            format!(
                "; ALTER USER {} REQUIRE {}",
                account(&self.user, &self.host),
                parts.join(" AND ")
            )
        })
    }
}

pub fn grant(NamedGrant { name, grant }: NamedGrant, host: &Host) -> Result<Plan> {
    let (what, whom) = (grant.spelt()?, account(&grant.user, &grant.host));
    let subject = format!(
        "Grant {} on {} to {}@{}",
        grant.grant, grant.database, grant.user, grant.host
    );
    if grant.is_held(host)? {
        return Ok(Plan::already_right(format!("{subject} is already present")));
    }
    let clear = grant.revoke_first && !grant.held(host)?.is_empty();
    let clear = if clear {
        format!("REVOKE ALL PRIVILEGES ON {} FROM {whom};", grant.object()?)
    } else {
        String::new()
    };
    let sql = format!(
        "{clear}GRANT {what} TO {whom}{}{}",
        if grant.grant_option {
            " WITH GRANT OPTION"
        } else {
            ""
        },
        grant.requirement()?
    );
    Ok(run(
        grant.server,
        sql,
        format!("MySQL grant {name} is set to be created"),
        format!("{subject} has been added"),
        map! {name => "Present"},
    ))
}

pub fn no_grant(NamedGrant { name, grant }: NamedGrant, host: &Host) -> Result<Plan> {
    let (what, held) = (grant.spelt()?, grant.held(host)?);
    let subject = |word| {
        format!(
            "Grant {} on {} {word} {}@{}",
            grant.grant, grant.database, grant.user, grant.host
        )
    };
    let everything = |list: &[String]| list.iter().any(|privilege| privilege == "ALL PRIVILEGES");
    let (unwanted, some) = (
        privileges(&grant.grant),
        held.iter()
            .any(|own| own != "USAGE" && own != "GRANT OPTION"),
    );
    if !(everything(&held)
        || everything(&unwanted) && some
        || unwanted.iter().any(|privilege| held.contains(privilege)))
    {
        return Ok(Plan::already_right(format!(
            "{} is not present, so it cannot be revoked",
            subject("to")
        )));
    }
    let (sql, done) = (
        format!("REVOKE {what} FROM {}", account(&grant.user, &grant.host)),
        format!("{} has been revoked", subject("for")),
    );
    Ok(run(
        grant.server,
        sql,
        format!("MySQL grant {name} is set to be revoked"),
        done,
        map! {name => "Absent"},
    ))
}
