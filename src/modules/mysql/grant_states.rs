//! The grants of MySQL and MariaDB.

use std::collections::BTreeSet;

use super::client::{Server, account, has_client, identifier};
use super::privileges::{self, ALL, GRANT_OPTION, Held, USAGE};
use super::requirement::{self, Requirement};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

arguments! {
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
        /// When privileges have to be granted, revoke the user's others on it.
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
    /// Keep privileges granted to a user.
    #[needs(has_client)]
    "mysql_grants.present" => grant(NamedGrant),
    /// Keep privileges from a user.
    #[needs(has_client)]
    "mysql_grants.absent" => no_grant(NamedGrant),
}

impl Grant {
    fn asked(&self) -> Result<Vec<String>> {
        let plain = |letter: char| letter.is_alphanumeric() || " _,()".contains(letter);
        let sneaky = words(&self.grant.to_uppercase())
            .iter()
            .any(|word| ["ON", "TO"].contains(word));
        ensure!(
            self.grant.chars().all(plain) && !sneaky,
            "Invalid grant : '{}'",
            self.grant
        );
        let option = self.grant_option.then(|| GRANT_OPTION.to_owned());
        Ok(privileges::parse(&self.grant)
            .into_iter()
            .chain(option)
            .collect())
    }

    fn object(&self) -> Result<String> {
        self.object_spelt(self.escape)
    }

    fn object_spelt(&self, escape: bool) -> Result<String> {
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
            quote(&if escape && table == "*" {
                database.replace('_', "\\_")
            } else {
                database.into()
            }),
            quote(table)
        ))
    }

    /// The privileges that the user holds on just this object, `GRANT OPTION` among them.
    fn held(&self, host: &Host) -> Result<Held> {
        let grants = self.server.grants(host, &self.user, &self.host)?;
        Ok(Held::read(&grants, &self.object()?))
    }

    pub fn is_held(&self, host: &Host) -> Result<bool> {
        let (mut asked, held) = (self.asked()?, self.held(host)?);
        // MySQL 8 shows a grant of everything on the whole server as a list, not as ALL.
        if self.object()? == "*.*" && !held.covers(ALL) && asked.iter().any(|it| it == ALL) {
            asked.retain(|privilege| privilege != ALL);
            asked.extend(privileges::all(
                &self.server.column(host, "SHOW PRIVILEGES")?,
            ));
        }
        Ok(asked.iter().all(|privilege| held.covers(privilege)))
    }

    /// The statement that makes `ssl_option` hold, unless it does.
    fn requirement(&self, host: &Host) -> Result<Option<String>> {
        let Some(Requirement { clause, stored }) = Requirement::of(&self.ssl_option)? else {
            return Ok(None);
        };
        let (user, from) = (&self.user, &self.host);
        let found = self
            .server
            .account_row(host, requirement::COLUMNS, user, from)?;
        let statement = format!("ALTER USER {} REQUIRE {clause};", account(user, from));
        Ok((found != Some(stored)).then_some(statement))
    }
}

pub fn grant(NamedGrant { name, grant }: NamedGrant, host: &Host) -> Result<Plan> {
    let (mut asked, whom) = (grant.asked()?, account(&grant.user, &grant.host));
    let subject = format!(
        "Grant {} on {} to {}@{}",
        grant.grant, grant.database, grant.user, grant.host
    );
    let (is_held, requirement) = (grant.is_held(host)?, grant.requirement(host)?);
    if is_held && requirement.is_none() {
        return Ok(Plan::already_right(format!("{subject} is already present")));
    }
    // ALL may have no other privilege beside it.
    let passes_on = asked.extract_if(.., |it| it == GRANT_OPTION).count() > 0;
    let object = grant.object()?;
    let granting = format!(
        "GRANT {} ON {object} TO {whom}{};",
        if asked.is_empty() {
            USAGE.into()
        } else {
            asked.join(", ")
        },
        if passes_on { " WITH GRANT OPTION" } else { "" },
    );
    let mut sql = requirement.unwrap_or_default() + &granting;
    // Only once the server has taken the grant, or a mistake in it would leave the user nothing.
    if grant.revoke_first && !is_held && grant.held(host)?.shares(ALL) {
        sql += &format!("REVOKE ALL PRIVILEGES ON {object} FROM {whom}; {granting}");
    }
    Ok(grant.server.plan(
        sql,
        format!("MySQL grant {name} is set to be created"),
        format!("{subject} has been added"),
        map! {name => "Present"},
    ))
}

pub fn no_grant(NamedGrant { name, grant }: NamedGrant, host: &Host) -> Result<Plan> {
    let whom = account(&grant.user, &grant.host);
    let grants = grant.server.grants(host, &grant.user, &grant.host)?;
    let mut sql = String::new();
    // A grant that was made by hand seldom escapes a `_`, and opens the database all the same.
    for object in BTreeSet::from([grant.object_spelt(true)?, grant.object_spelt(false)?]) {
        let (mut unwanted, held) = (grant.asked()?, Held::read(&grants, &object));
        unwanted.retain(|privilege| held.shares(privilege));
        // The server refuses to revoke from an account that has nothing left there.
        if unwanted.iter().any(|privilege| privilege == ALL) {
            unwanted.retain(|privilege| privilege == ALL || privilege == GRANT_OPTION);
        }
        sql.extend(
            unwanted
                .iter()
                .map(|it| format!("REVOKE {it} ON {object} FROM {whom};")),
        );
    }
    let subject = |word| {
        format!(
            "Grant {} on {} {word} {}@{}",
            grant.grant, grant.database, grant.user, grant.host
        )
    };
    if sql.is_empty() {
        return Ok(Plan::already_right(format!(
            "{} is not present, so it cannot be revoked",
            subject("to")
        )));
    }
    let done = format!("{} has been revoked", subject("for"));
    Ok(grant.server.plan(
        sql,
        format!("MySQL grant {name} is set to be revoked"),
        done,
        map! {name => "Absent"},
    ))
}
