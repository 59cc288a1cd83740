//! PostgreSQL's users and groups, which are both roles.

use super::{Named, drop_if};
use crate::function::CommaList;
use crate::modules::postgres::client::{clause, identifier, literal, verifier};
use crate::modules::postgres::is_usable;
use crate::runtime::prelude::*;

arguments! {
    pub struct Powers {
        /// Whether it may create databases.
        createdb: Option<bool>,
        /// Whether it may create roles.
        createroles: Option<bool>,
        /// Whether it is a superuser.
        superuser: Option<bool>,
        /// Whether it may stream the server's log.
        replication: Option<bool>,
        /// Whether it has its groups' privileges.
        inherit: Option<bool>,
        /// Whether it may log in.
        login: Option<bool>,
        /// How its password is stored: `md5` or `scram-sha-256`.
        encrypted: Value = (),
        /// When its password expires.
        valid_until: Option<String>,
        /// Groups that it must be in.
        groups: CommaList,
        /// How many connections it may have; -1 for any number.
        connlimit: Option<i64>,
    }
    pub struct Role {
        named: Named,
        powers: Powers,
        /// Its password, or that password's stored form.
        password: Option<String>,
        /// A password for a new role only.
        default_password: Option<String>,
        /// Set the password on every run, for servers that do not show the stored one.
        refresh_password: bool,
    }
}

state! {
    /// Keep a role that can log in.
    #[needs(is_usable)]
    "postgres_user.present" strict => user(Role),
    /// Keep a role that cannot log in.
    #[needs(is_usable)]
    "postgres_group.present" strict => group(Role),
    /// Keep a user off the server.
    #[needs(is_usable)]
    "postgres_user.absent" strict => no_user(Named),
    /// Keep a group off the server.
    #[needs(is_usable)]
    "postgres_group.absent" strict => no_group(Named),
}

pub fn user(role: Role, host: &Host) -> Result<Plan> {
    keep(role, host, "User")
}

pub fn group(role: Role, host: &Host) -> Result<Plan> {
    keep(role, host, "Group")
}

pub fn no_user(named: Named, host: &Host) -> Result<Plan> {
    Ok(drop_if(
        named.server.roles(host, false)?.contains_key(&named.name),
        named,
        "User",
        "ROLE",
        "",
    ))
}

pub fn no_group(named: Named, host: &Host) -> Result<Plan> {
    Ok(drop_if(
        named.server.roles(host, false)?.contains_key(&named.name),
        named,
        "Group",
        "ROLE",
        "",
    ))
}

fn keep(
    Role {
        named: Named { name, server },
        powers,
        password,
        default_password,
        refresh_password,
    }: Role,
    host: &Host,
    noun: &str,
) -> Result<Plan> {
    let found = server
        .roles(host, password.is_some() && !refresh_password)?
        .remove(&name);
    let own = |key: &str| found.as_ref().and_then(|role| role.get(key));
    let (mut changes, mut options) = (Map::new(), String::new());
    for (key, column, word, wanted) in [
        (
            "createdb",
            "can create databases",
            "CREATEDB",
            powers.createdb,
        ),
        ("inherit", "inherits privileges", "INHERIT", powers.inherit),
        (
            "login",
            "can login",
            "LOGIN",
            powers.login.or(found.is_none().then_some(noun == "User")),
        ),
        (
            "createroles",
            "can create roles",
            "CREATEROLE",
            powers.createroles,
        ),
        (
            "replication",
            "replication",
            "REPLICATION",
            powers.replication,
        ),
        ("superuser", "superuser", "SUPERUSER", powers.superuser),
    ] {
        if let Some(wanted) =
            wanted.filter(|wanted| own(column).and_then(Value::as_bool) != Some(*wanted))
        {
            options += &format!(" {}{word}", if wanted { "" } else { "NO" });
            changes.insert(key, wanted);
        }
    }
    if let Some(limit) = powers
        .connlimit
        .filter(|limit| own("connections").and_then(Value::as_int) != Some(*limit))
    {
        options += &format!(" CONNECTION LIMIT {limit}");
        changes.insert("connlimit", limit);
    }
    let stored = own("password").and_then(Value::as_str).unwrap_or("");
    let password = password
        .or(default_password.filter(|_| found.is_none()))
        .filter(|password| !password.is_empty());
    let password = password
        .map(|password| verifier(host, &name, &password, &powers.encrypted, stored))
        .transpose()?;
    if password.as_ref().is_some_and(|new| new != stored) {
        options += &clause("PASSWORD", &password, literal);
        changes.insert("password", true);
    }
    if let Some(until) = &powers.valid_until {
        let moment = server.rows(
            host,
            &format!("SELECT {}::timestamptz::timestamp(0) AS at", literal(until)),
        )?;
        if moment.first().and_then(|row| row.get("at")) != own("expiry time") {
            options += &clause("VALID UNTIL", &powers.valid_until, literal);
            changes.insert("valid_until", until);
        }
    }
    let is_member = |group: &&String| {
        own("groups").is_some_and(|groups| groups.items().contains(&Value::from(*group)))
    };
    let joining: Vec<_> = powers
        .groups
        .0
        .iter()
        .filter(|group| !is_member(group))
        .collect();
    let grants: String = joining
        .iter()
        .map(|group| format!("GRANT {} TO {};", identifier(group), identifier(&name)))
        .collect();
    changes.extend((!joining.is_empty()).then(|| ("groups".into(), joining.into())));
    if changes.is_empty() {
        return Ok(Plan::already_right(format!(
            "{noun} {name} is already present"
        )));
    }
    let (statement, verb) = if found.is_some() {
        ("ALTER", "updated")
    } else {
        ("CREATE", "created")
    };
    let sql = format!(
        "BEGIN; {statement} ROLE {}{options};{grants} COMMIT",
        identifier(&name)
    );
    let (foreseen, changes) = if found.is_some() {
        (map! {&name => changes.clone()}, changes.into())
    } else {
        (Map::new(), Value::from("Present"))
    };
    let done = Outcome::ok(format!(
        "The {} {name} has been {verb}",
        noun.to_lowercase()
    ))
    .with_changes(map! {&name => changes});
    Ok(Plan::change(
        format!("{noun} {name} is set to be {verb}"),
        foreseen,
        move |live| server.execute(live, &sql).map(|()| done),
    ))
}
