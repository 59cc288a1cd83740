//! PostgreSQL, through `psql`. Statements go in on standard input, and names and values are always
//! quoted.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::data::hash::Algorithm;
use crate::runtime::prelude::*;

arguments! {
    #[derive(Clone)]
    pub struct Server {
        /// The system user that `psql` runs as; by default `postgres` for a local server.
        user: Option<String>,
        /// The database to connect to.
        maintenance_db: Option<String>,
        /// The role to connect as.
        db_user: Option<String>,
        /// Its password.
        db_password: Option<String>,
        /// The server's name, or its socket's folder.
        db_host: Option<String>,
        /// The server's port.
        db_port: Option<String>,
    }
}

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// ` WORD VALUE`, if there is a value.
pub fn clause(word: &str, value: &Option<String>, quote: fn(&str) -> String) -> String {
    value
        .as_ref()
        .map(|value| format!(" {word} {}", quote(value)))
        .unwrap_or_default()
}

impl Server {
    pub fn in_database(self, name: &str) -> Server {
        Server {
            maintenance_db: Some(name.to_owned()),
            ..self
        }
    }

    /// What is not given comes from the settings `postgres.host` and so on.
    fn psql(&self, host: &Host, sql: &str) -> Result<Command> {
        let given = |value: &Option<String>, key: &str| {
            value.clone().map_or_else(
                || host.setting(&format!("postgres.{key}")),
                |it| Ok(Some(it)),
            )
        };
        let address = given(&self.db_host, "host")?;
        let local = address
            .as_ref()
            .is_none_or(|address| address.starts_with('/'));
        let program = host
            .setting("postgres.bins_dir")?
            .map(|folder| format!("{folder}/psql"))
            .filter(|_| !host.has_program("psql"));
        let psql = Command::new(program.as_deref().unwrap_or("psql"))
            .args([
                "-XAqw",
                "-F\x1f",
                "-R\x1e",
                "-Pfooter=off",
                "-vON_ERROR_STOP=1",
                "-vVERBOSITY=terse",
            ])
            .option("--host", address)
            .option("--port", given(&self.db_port, "port")?)
            .option("--username", given(&self.db_user, "user")?)
            .env(
                "PGDATABASE",
                given(&self.maintenance_db, "maintenance_db")?.unwrap_or("postgres".into()),
            )
            .env("PGCLIENTENCODING", "UTF8")
            .envs(
                &given(&self.db_password, "pass")?
                    .map(|password| ("PGPASSWORD", password))
                    .into_iter()
                    .collect(),
            );
        let limit = host
            .setting("postgres.timeout")?
            .map(|seconds| u64::from_value(seconds.into()))
            .transpose();
        let limit = limit
            .context("`postgres.timeout`")?
            .map(std::time::Duration::from_secs);
        let psql = limit.into_iter().fold(psql, Command::timeout);
        Ok(psql
            .runas(self.user.as_deref().or(local.then_some("postgres")))
            .cwd("/")
            .stdin(sql))
    }

    /// The rows of a query, with every value as text.
    pub fn rows(&self, host: &Host, sql: &str) -> Result<Vec<Map>> {
        Server::rows_in(host.probe(&self.psql(host, sql)?.only_reads())?)
    }

    /// As `rows`, for statements that may change something.
    pub fn run(&self, live: &Live, sql: &str) -> Result<Vec<Map>> {
        Server::rows_in(live.run(&self.psql(live, sql)?)?)
    }

    fn rows_in(output: Output) -> Result<Vec<Map>> {
        ensure!(
            !output.timed_out,
            "psql took longer than `postgres.timeout`"
        );
        ensure!(output.succeeded(), "psql: {}", output.complaint());
        let mut records = output
            .stdout
            .strip_suffix('\n')
            .unwrap_or(&output.stdout)
            .split('\x1e')
            .map(|record| record.split('\x1f'));
        let columns: Vec<_> = records.next().into_iter().flatten().collect();
        Ok(records
            .map(|cells| columns.iter().copied().zip(cells).collect())
            .collect())
    }

    /// The rows of a query by their first column.
    pub fn by_name(&self, host: &Host, sql: &str) -> Result<Map> {
        let named = |mut row: Map| Some((row.shift_remove_index(0)?.1, row));
        Ok(self
            .rows(host, sql)?
            .into_iter()
            .filter_map(named)
            .collect())
    }

    pub fn execute(&self, live: &Live, sql: &str) -> Result<()> {
        live.must(self.psql(live, sql)?).map(drop)
    }

    pub fn databases(&self, host: &Host) -> Result<Map> {
        self.by_name(
            host,
            r#"SELECT datname, pg_get_userbyid(datdba) AS "Owner",
            pg_encoding_to_char(encoding) AS "Encoding",
               datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges",
               spcname AS "Tablespace"
               FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"#,
        )
    }

    pub fn tablespaces(&self, host: &Host) -> Result<Map> {
        self.by_name(
            host,
            r#"SELECT spcname, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL",
            spcoptions AS "Opts",
               pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#,
        )
    }

    pub fn schemas(&self, host: &Host) -> Result<Map> {
        self.by_name(
            host,
            "SELECT nspname, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace",
        )
    }

    pub fn extensions(&self, host: &Host) -> Result<Map> {
        let sql = "SELECT extname, extversion, nspname AS schema_name FROM pg_extension JOIN \
             pg_namespace n ON n.oid = extnamespace";
        self.by_name(host, sql)
    }

    /// Only a superuser may read the passwords.
    pub fn roles(&self, host: &Host, passwords: bool) -> Result<Map> {
        let sql = format!(
            r#"SELECT rolname, rolsuper AS superuser, rolinherit AS "inherits privileges",
            rolcreaterole AS "can create roles",
               rolcreatedb AS "can create databases", rolcanlogin AS "can login",
               rolreplication AS replication,
               rolconnlimit AS connections, rolvaliduntil::timestamp(0) AS "expiry time",
               '' AS "can update system catalogs",
               coalesce((SELECT rolconfig FROM pg_roles WHERE oid = r.oid)::text, '')
               AS "defaults variables",
               to_json(ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid))
               AS groups{} r"#,
            if passwords {
                ", rolpassword AS password FROM pg_authid"
            } else {
                " FROM pg_roles"
            }
        );
        let mut roles = self.by_name(host, &sql)?;
        for (key, value) in roles
            .values_mut()
            .filter_map(Value::as_map_mut)
            .flat_map(|role| role.iter_mut())
        {
            match (key.as_str(), value.as_str()) {
                (Some("groups"), Some(list)) => *value = crate::data::json::load(list)?,
                (Some("connections"), Some(limit)) => *value = limit.parse::<i64>()?.into(),
                (Some("expiry time" | "can update system catalogs"), Some("")) => {
                    *value = Value::Null
                }
                (_, Some(flag @ ("t" | "f"))) => *value = (flag == "t").into(),
                _ => {}
            }
        }
        Ok(roles)
    }
}

fn scram(password: &str, salt: &[u8], rounds: u32) -> Result<String> {
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, rounds);
    let key = |label: &str| {
        Hmac::<Sha256>::new_from_slice(&salted)
            .map(|mac| mac.chain_update(label).finalize().into_bytes())
    };
    let (stored, server) = (Sha256::digest(key("Client Key")?), key("Server Key")?);
    let [salt, stored, server] =
        [salt, &stored, &server].map(|bytes| BASE64_STANDARD.encode(bytes));
    Ok(format!("SCRAM-SHA-256${rounds}:{salt}${stored}:{server}"))
}

/// What the server is to store for a password. It is `stored` itself if that is for the same
/// password.
pub fn verifier(
    host: &Host,
    role: &str,
    password: &str,
    method: &Value,
    stored: &str,
) -> Result<String> {
    if password.starts_with("SCRAM-SHA-256$") || password.starts_with("md5") && password.len() == 35
    {
        return Ok(password.to_owned());
    }
    let earlier = stored.split('$').nth(1).and_then(|it| it.split_once(':'));
    let earlier = earlier.and_then(|(rounds, salt)| {
        Some((BASE64_STANDARD.decode(salt).ok()?, rounds.parse().ok()?))
    });
    let md5 = || {
        format!(
            "md5{}",
            Algorithm::Md5.of_bytes(format!("{password}{role}").as_bytes())
        )
    };
    match (method, earlier) {
        // No server since version 10 stores a password in the clear.
        (Value::Bool(false), _) if stored == md5() => Ok(md5()),
        (Value::Null | Value::Bool(true), _) => Ok(md5()),
        (method, _) if *method == *"md5" => Ok(md5()),
        (Value::Str(other), _) if other != "scram-sha-256" => {
            bail!("Unknown password algorithm: {other}")
        }
        (_, Some((salt, rounds))) if scram(password, &salt, rounds)? == stored => {
            Ok(stored.to_owned())
        }
        _ => scram(password, &host.noise()?, 4096),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verifier_is_kept_for_the_same_password_and_only_for_that() {
        let (live, method) = (Live::for_tests(), Value::from("scram-sha-256"));
        let stored = verifier(&live, "app", "secret", &method, "").unwrap();
        assert_eq!(
            verifier(&live, "app", "secret", &method, &stored).unwrap(),
            stored
        );
        assert_ne!(
            verifier(&live, "app", "other", &method, &stored).unwrap(),
            stored
        );
    }
}
