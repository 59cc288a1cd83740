//! Apache's sites, modules and configuration snippets on Debian, and its password files.

use super::functions::{CONF, Kind, MODULE, SITE};
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

arguments! {
    pub struct Named {
        /// Its name, as `a2ensite` and its kin take it.
        name: String,
    }
}

macro_rules! switches {
    ($($doc:literal $name:literal $function:ident $kind:ident $on:literal,)*) => {$(
        state! { #[doc = $doc] #[needs(super::is_usable)] $name strict => $function(Named) }

        fn $function(Named { name }: Named, host: &Host) -> Result<Plan> {
            Ok(plan(host, $kind, name, $on))
        }
    )*};
}

switches! {
    " Keep an Apache site enabled." "apache_site.enabled" enable_site SITE true,
    " Keep an Apache site disabled." "apache_site.disabled" disable_site SITE false,
    " Keep an Apache module enabled." "apache_module.enabled" enable_module MODULE true,
    " Keep an Apache module disabled." "apache_module.disabled" disable_module MODULE false,
    " Keep an Apache configuration snippet enabled." "apache_conf.enabled" enable_conf CONF true,
    " Keep an Apache configuration snippet disabled."
        "apache_conf.disabled" disable_conf CONF false,
}

state! {
    /// Keep a user in an `htpasswd` file.
    "webutil.user_exists" strict => user_exists(WebUser {
        /// The user.
        name: String,
        /// The password.
        password: String,
        /// The file.
        htpasswd_file: AbsPath,
        /// Letters for `htpasswd`, such as `B` for bcrypt.
        options: String = "",
        /// Write the entry on every run.
        force: bool,
        /// Write it again if the password differs.
        update: bool,
    }),
}

fn plan(host: &Host, kind: Kind, name: String, on: bool) -> Plan {
    let verb = if on { "enable" } else { "disable" };
    if kind.is_enabled(host, &name) == on {
        return Plan::already_right(format!("{name} already {verb}d."));
    }
    let changes = if on {
        old_new((), &name)
    } else {
        old_new(&name, ())
    };
    Plan::change(
        format!("Apache {} {name} is set to be {verb}d.", kind.0),
        changes.clone(),
        move |live| {
            kind.switch(live, &name, on)
                .with_context(|| format!("Failed to {verb} {name} Apache {}", kind.0))?;
            Ok(Outcome::ok("").with_changes(changes))
        },
    )
}

fn user_exists(
    WebUser {
        name,
        password,
        htpasswd_file: file,
        options,
        force,
        update,
    }: WebUser,
    host: &Host,
) -> Result<Plan> {
    const WRONG_PASSWORD: i32 = 3;
    let htpasswd = |flags: String| {
        Ok::<_, anyhow::Error>(
            Command::new("htpasswd")
                .arg(flags)
                .arg(&*file)
                .arg(plain_name(&name)?)
                .stdin(&*password),
        )
    };
    let known = host
        .lines_of(&file)?
        .iter()
        .any(|line| line.split(':').next() == Some(&name));
    if known
        && !force
        && (!update || host.confirms(htpasswd("-vi".into())?.only_reads(), &[WRONG_PASSWORD])?)
    {
        return Ok(Plan::already_right("User already known"));
    }
    let write = htpasswd(format!(
        "-i{options}{}",
        if host.exists(&file) { "" } else { "c" }
    ))?;
    let changes = map! {&name => true};
    Ok(Plan::change(
        format!("User '{name}' is set to be added to htpasswd file"),
        changes.clone(),
        move |live| Ok(Outcome::ok(live.must(write.merge_stderr())?).with_changes(changes)),
    ))
}
