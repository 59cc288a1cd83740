//! What PostgreSQL's roles may do.

use super::run;
use crate::function::CommaList;
use crate::modules::postgres::client::{Server, identifier, literal};
use crate::modules::postgres::is_usable;
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const KNOWN: &str = "ALL INSERT CREATE TRUNCATE CONNECT TRIGGER SELECT USAGE TEMPORARY UPDATE \
    EXECUTE REFERENCES DELETE MAINTAIN";

arguments! {
    pub struct Grant {
        /// The role.
        name: String,
        /// The object; `ALL` for every table, sequence or function in the schema.
        object_name: String,
        /// `table`, `sequence`, `function`, `schema`, `database`, `tablespace`, `language`, or
        /// `group` for membership.
        object_type: String,
        /// Such as `SELECT`, or `ALL`.
        privileges: CommaList,
        /// Let the role pass them on.
        grant_option: bool,
        /// The schema of a table, sequence or function.
        prepend: String = "public",
    }
    pub struct OnServer {
        grant: Grant,
        server: Server,
    }
}

state! {
    /// Keep privileges granted to a role.
    #[needs(is_usable)]
    "postgres_privileges.present" strict => present(OnServer),
    /// Keep privileges from a role.
    #[needs(is_usable)]
    "postgres_privileges.absent" strict => absent(OnServer),
}

impl Grant {
    fn is_group(&self) -> bool {
        self.object_type.eq_ignore_ascii_case("group")
    }

    fn wanted(&self) -> Result<Vec<String>> {
        let wanted: Vec<_> = self
            .privileges
            .0
            .iter()
            .map(|it| it.to_uppercase())
            .map(|it| if it == "TEMP" { it + "ORARY" } else { it })
            .collect();
        let valid = wanted.is_empty() == self.is_group()
            && wanted
                .iter()
                .all(|privilege| words(KNOWN).contains(&privilege.as_str()));
        ensure!(
            valid,
            "Invalid privilege(s): {} provided for object {}",
            wanted.join(","),
            self.object_type
        );
        Ok(wanted)
    }

    fn is_whole_schema(&self) -> bool {
        self.object_name.eq_ignore_ascii_case("ALL")
            && ["table", "sequence", "function"].contains(&&*self.object_type.to_lowercase())
    }

    /// For each object: its name for SQL, whether the role owns it, what the role holds, and all
    /// that could be held.
    fn objects(&self, server: &Server, host: &Host) -> Result<Vec<Map>> {
        let (role, object) = (literal(&self.name), literal(&self.object_name));
        let grantee = if self.name.eq_ignore_ascii_case("public") {
            "0".into()
        } else {
            format!("(SELECT oid FROM pg_roles WHERE rolname = {role})")
        };
        let (catalog, prefix, code, spelling, kinds) =
            match self.object_type.to_lowercase().as_str() {
                "group" => {
                    let sql = format!(
                        "SELECT FROM pg_auth_members WHERE member = {grantee} AND \
                     pg_get_userbyid(roleid) = {object}"
                    );
                    let admin = if self.grant_option {
                        " AND admin_option"
                    } else {
                        ""
                    };
                    return server.rows(
                        host,
                        &format!(
                            "SELECT '' AS spelt, 'f' AS owns, count(*) AS held, 1 AS possible FROM \
                         ({sql}{admin}) m"
                        ),
                    );
                }
                "table" => (
                    "pg_class",
                    "rel",
                    'r',
                    "oid::regclass",
                    "relkind IN ('r', 'p', 'v', 'm', 'f')",
                ),
                "sequence" => ("pg_class", "rel", 's', "oid::regclass", "relkind = 'S'"),
                "function" => ("pg_proc", "pro", 'f', "oid::regprocedure", "prokind <> 'p'"),
                "schema" => ("pg_namespace", "nsp", 'n', "quote_ident(nspname)", ""),
                "database" => ("pg_database", "dat", 'd', "quote_ident(datname)", ""),
                "tablespace" => ("pg_tablespace", "spc", 't', "quote_ident(spcname)", ""),
                "language" => ("pg_language", "lan", 'l', "quote_ident(lanname)", ""),
                other => bail!("Invalid object_type: {other} provided"),
            };
        let owner = if catalog == "pg_database" {
            "datdba".to_owned()
        } else {
            format!("{prefix}owner")
        };
        let named = if self.is_whole_schema() {
            "true".into()
        } else {
            format!("{object} IN ({prefix}name::text, {spelling}::text)")
        };
        let schema = format!(
            "{prefix}namespace = (SELECT oid FROM pg_namespace WHERE nspname = {})",
            literal(&self.prepend)
        );
        let condition = if kinds.is_empty() {
            named
        } else {
            format!("{named} AND {kinds} AND {schema}")
        };
        let sql = format!(
            "SELECT {spelling} AS spelt, {owner} = {grantee} AS owns,
             (SELECT string_agg(privilege_type, ' ')
             FROM aclexplode(coalesce({prefix}acl, acldefault('{code}', {owner})))
              WHERE grantee = {grantee} AND (is_grantable OR NOT {})) AS held,
             (SELECT string_agg(privilege_type, ' ')
             FROM aclexplode(acldefault('{code}', {owner}))) AS possible
             FROM {catalog} WHERE {condition}",
            self.grant_option
        );
        server.rows(host, &sql)
    }

    /// Whether the role holds all of the privileges on every object, whether it holds any, and the
    /// objects for SQL.
    pub fn survey(&self, server: &Server, host: &Host) -> Result<(bool, bool, String)> {
        let (wanted, objects) = (self.wanted()?, self.objects(server, host)?);
        let (mut all, mut any) = (!objects.is_empty() || self.is_whole_schema(), false);
        for object in &objects {
            let [held, possible] =
                ["held", "possible"].map(|key| words(object.get_str(key).unwrap_or("")));
            let asked = if wanted.iter().all(|it| it == "ALL") {
                possible
            } else {
                wanted.iter().map(String::as_str).collect()
            };
            all &= object.get_str("owns") == Some("t")
                || asked.iter().all(|privilege| held.contains(privilege));
            any |= asked.iter().any(|privilege| held.contains(privilege));
        }
        let spelt: Vec<_> = objects
            .iter()
            .filter_map(|object| object.get_str("spelt"))
            .collect();
        let target = match spelt.is_empty() {
            _ if self.is_group() => return Ok((all, any, identifier(&self.object_name))),
            true => identifier(&self.object_name),
            false => spelt.join(", "),
        };
        Ok((
            all,
            any,
            format!(
                "{} ON {} {target}",
                wanted.join(","),
                self.object_type.to_uppercase()
            ),
        ))
    }

    fn grantee(&self) -> String {
        if self.name.eq_ignore_ascii_case("public") {
            "PUBLIC".into()
        } else {
            identifier(&self.name)
        }
    }

    fn plan(&self, server: Server, sql: String, verb: &str, change: &str) -> Plan {
        let what = if self.is_group() {
            self.object_name.clone()
        } else {
            self.privileges.0.join(",")
        };
        let comment = |tense| format!("The privilege(s): {what} {tense} {verb} {}", self.name);
        run(
            server,
            sql,
            comment("are set to be"),
            comment("have been"),
            map! {&self.name => change},
        )
    }
}

pub fn present(OnServer { grant, server }: OnServer, host: &Host) -> Result<Plan> {
    let (all, _, what) = grant.survey(&server, host)?;
    if all {
        return Ok(Plan::already_right(
            "The requested privilege(s) are already set",
        ));
    }
    let option = if !grant.grant_option {
        ""
    } else if grant.is_group() {
        " WITH ADMIN OPTION"
    } else {
        " WITH GRANT OPTION"
    };
    Ok(grant.plan(
        server,
        format!("GRANT {what} TO {}{option}", grant.grantee()),
        "granted to",
        "Present",
    ))
}

pub fn absent(OnServer { grant, server }: OnServer, host: &Host) -> Result<Plan> {
    let (_, any, what) = grant.survey(&server, host)?;
    if !any {
        return Ok(Plan::already_right(
            "The requested privilege(s) are not set so cannot be revoked",
        ));
    }
    Ok(grant.plan(
        server,
        format!("REVOKE {what} FROM {}", grant.grantee()),
        "revoked from",
        "Absent",
    ))
}
