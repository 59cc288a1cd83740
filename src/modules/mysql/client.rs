//! MySQL and MariaDB, through their client. Statements go in on standard input, and names and
//! values are always quoted.

use crate::runtime::prelude::*;

arguments! {
    #[derive(Clone)]
    pub struct Server {
        /// The server's name.
        connection_host: Option<String>,
        /// Its port.
        connection_port: Option<String>,
        /// Its socket.
        connection_unix_socket: Option<String>,
        /// The user to connect as.
        connection_user: Option<String>,
        /// That user's password.
        connection_pass: Option<String>,
        /// The database to connect to.
        connection_db: Option<String>,
        /// A file of the client's options.
        connection_default_file: Option<String>,
        /// Text always travels as UTF-8.
        _connection_charset: Option<Needless>,
        /// Text always travels as UTF-8.
        _connection_use_unicode: Option<Needless>,
    }
}

/// How the server checks an account's logins.
pub struct Credential {
    pub plugin: String,
    pub hash: Vec<u8>,
}

pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn account(user: &str, host: &str) -> String {
    format!("{}@{}", literal(user), literal(host))
}

/// Undoes the client's escapes in a cell.
fn unescape(cell: &str) -> String {
    cell.split("\\\\")
        .map(|part| part.replace("\\n", "\n").replace("\\t", "\t"))
        .collect::<Vec<_>>()
        .join("\\")
}

pub fn has_client(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("mariadb") || host.has_program("mysql"),
        "mysql module could not be loaded: install the client, `mariadb` or `mysql`"
    );
    Ok(())
}

impl Server {
    /// What is not given comes from the settings `mysql.host` and so on.
    fn client(&self, host: &Host, sql: &str) -> Result<Command> {
        let given = |value: &Option<String>, key: &str| {
            value
                .clone()
                .map_or_else(|| host.setting(&format!("mysql.{key}")), |it| Ok(Some(it)))
        };
        let mut client = Command::new(if host.has_program("mariadb") {
            "mariadb"
        } else {
            "mysql"
        });
        for (option, value, key) in [
            (
                "defaults-extra-file",
                &self.connection_default_file,
                "default_file",
            ),
            ("host", &self.connection_host, "host"),
            ("port", &self.connection_port, "port"),
            ("socket", &self.connection_unix_socket, "unix_socket"),
            ("user", &self.connection_user, "user"),
            ("database", &self.connection_db, "db"),
        ] {
            client = client.args(given(value, key)?.map(|value| format!("--{option}={value}")));
        }
        // `literal` counts on backslash escapes, and binary mode keeps the client from reading
        // commands into the text.
        let sql = format!("SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');\n{sql}");
        let password =
            given(&self.connection_pass, "pass")?.map(|password| ("MYSQL_PWD", password));
        // A password in ~/.my.cnf would be used in place of that one.
        if password.is_some() && given(&self.connection_user, "user")?.is_some() {
            client = client.env("HOME", "/nonexistent");
        }
        Ok(client
            .args([
                "--batch",
                "--binary-mode",
                "--default-character-set=utf8mb4",
            ])
            .envs(&password.into_iter().collect())
            .stdin(sql))
    }

    /// The column names and then the rows of a query, as text. Nothing if there are no rows.
    pub fn table(&self, host: &Host, sql: &str) -> Result<Vec<Vec<String>>> {
        Server::table_in(host.probe(&self.client(host, sql)?.only_reads())?)
    }

    /// As `table`, for statements that may change something.
    pub fn run(&self, live: &Live, sql: &str) -> Result<Vec<Vec<String>>> {
        Server::table_in(live.run(&self.client(live, sql)?)?)
    }

    fn table_in(output: Output) -> Result<Vec<Vec<String>>> {
        // The client also repeats the statement that failed, which may hold a password.
        let error = output
            .stderr
            .lines()
            .find(|line| line.starts_with("ERROR"))
            .unwrap_or("the client failed");
        ensure!(
            output.succeeded(),
            "MySQL {}",
            error.split(" near '").next().unwrap_or(error)
        );
        Ok(output
            .stdout
            .lines()
            .map(|line| line.split('\t').map(unescape).collect())
            .collect())
    }

    pub fn first_row(&self, host: &Host, sql: &str) -> Result<Option<Vec<String>>> {
        Ok(self.table(host, sql)?.into_iter().nth(1))
    }

    pub fn column(&self, host: &Host, sql: &str) -> Result<Vec<String>> {
        Ok(self
            .table(host, sql)?
            .into_iter()
            .skip(1)
            .filter_map(|row| row.into_iter().next())
            .collect())
    }

    pub fn execute(&self, live: &Live, sql: &str) -> Result<()> {
        self.run(live, sql).map(drop)
    }

    /// A database's character set and collation.
    pub fn database(&self, host: &Host, name: &str) -> Result<Option<Vec<String>>> {
        let columns = "DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME";
        self.first_row(
            host,
            &format!(
                "SELECT {columns} FROM information_schema.SCHEMATA WHERE BINARY SCHEMA_NAME = {}",
                literal(name)
            ),
        )
    }

    pub fn plan(self, sql: String, predicted: String, done: String, changes: Map) -> Plan {
        Plan::step(predicted, done, changes, move |live| {
            self.execute(live, &sql)
        })
    }

    pub fn is_mariadb(&self, host: &Host) -> Result<bool> {
        Ok(self
            .column(host, "SELECT VERSION()")?
            .concat()
            .contains("MariaDB"))
    }

    /// Columns of an account's row in `mysql.user`.
    pub fn account_row(
        &self,
        host: &Host,
        columns: &str,
        user: &str,
        from: &str,
    ) -> Result<Option<Vec<String>>> {
        // The server keeps a host's name in small letters.
        let (user, from) = (literal(user), literal(&from.to_lowercase()));
        let sql = format!("SELECT {columns} FROM mysql.user WHERE User = {user} AND Host = {from}");
        self.first_row(host, &sql)
    }

    pub fn user(&self, host: &Host, user: &str, from: &str) -> Result<Option<Credential>> {
        let columns = "plugin, HEX(IFNULL(authentication_string, ''))";
        let Some(row) = self.account_row(host, columns, user, from)? else {
            return Ok(None);
        };
        Ok(Some(Credential {
            plugin: row[0].clone(),
            hash: hex::decode(row[1..].concat())?,
        }))
    }

    /// Whether a login from here with this password comes to just that account.
    pub fn lets_in(&self, host: &Host, user: &str, from: &str, password: &str) -> bool {
        let as_user = Server {
            connection_user: Some(user.to_owned()),
            connection_pass: Some(password.to_owned()),
            connection_db: Some("information_schema".to_owned()),
            ..self.clone()
        };
        let account = as_user.column(host, "SELECT CURRENT_USER()");
        account.is_ok_and(|account| account == [format!("{user}@{}", from.to_lowercase())])
    }

    pub fn grants(&self, host: &Host, user: &str, from: &str) -> Result<Vec<String>> {
        match self.user(host, user, from)? {
            // The session's settings decide how names are quoted.
            Some(_) => self.column(
                host,
                &format!(
                    "SET sql_mode = '', sql_quote_show_create = 1; SHOW GRANTS FOR {}",
                    account(user, from)
                ),
            ),
            None => Ok(Vec::new()),
        }
    }
}
