//! The functions of `apache`, with Debian's sites, modules and configuration snippets.

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

/// What can be switched on and off: its word in comments, its tools' ending, and its folder.
#[derive(Clone, Copy)]
pub struct Kind(pub &'static str, &'static str, &'static str);

pub const SITE: Kind = Kind("site", "site", "sites");
pub const MODULE: Kind = Kind("module", "mod", "mods");
pub const CONF: Kind = Kind("conf", "conf", "conf");

impl Kind {
    pub fn is_enabled(self, host: &Host, name: &str) -> bool {
        let name = name.trim_end_matches(".conf").trim_end_matches(".load");
        let file = format!("{name}.{}", if self.1 == "mod" { "load" } else { "conf" });
        ["", "000-"]
            .iter()
            .any(|prefix| host.is_link(format!("/etc/apache2/{}-enabled/{prefix}{file}", self.2)))
    }

    pub fn switch(self, live: &Live, name: &str, on: bool) -> Result<()> {
        let tool = Command::new(format!("a2{}{}", if on { "en" } else { "dis" }, self.1));
        live.must(
            tool.arg_if(!on && self.1 == "mod", "--force")
                .arg(plain_name(name)?),
        )
        .map(drop)
    }

    fn report(self, live: &Live, name: &str, on: bool) -> Result<Map> {
        let (noun, verb) = (
            self.1[..1].to_uppercase() + &self.1[1..],
            if on { "Enable" } else { "Disable" },
        );
        self.switch(live, name, on)?;
        let status = format!("{noun} {name} {}d", verb.to_lowercase());
        Ok(map! {"Name" => format!("Apache2 {verb} {noun}"), noun => name, "Status" => status})
    }
}

macro_rules! switches {
    ($($kind:ident $arguments:ident $field:ident: $check:literal $is:ident,
        $enable:literal $on:ident, $disable:literal $off:ident;)*) => {$(
        exec! {
            /// Whether it is enabled.
            $check strict => $is($arguments {
                /// Its name.
                $field: String,
            }),
            /// Enable it.
            $enable strict => $on($arguments),
            /// Disable it.
            $disable strict => $off($arguments),
        }

        fn $is(given: $arguments, host: &Host) -> Result<bool> {
            Ok($kind.is_enabled(host, &given.$field))
        }

        fn $on(given: $arguments, live: &Live) -> Result<Map> {
            $kind.report(live, &given.$field, true)
        }

        fn $off(given: $arguments, live: &Live) -> Result<Map> {
            $kind.report(live, &given.$field, false)
        }
    )*};
}

switches! {
    SITE Site site: "apache.check_site_enabled" site_enabled,
        "apache.a2ensite" a2ensite, "apache.a2dissite" a2dissite;
    MODULE Module r#mod: "apache.check_mod_enabled" mod_enabled,
        "apache.a2enmod" a2enmod, "apache.a2dismod" a2dismod;
    CONF Conf conf: "apache.check_conf_enabled" conf_enabled,
        "apache.a2enconf" a2enconf, "apache.a2disconf" a2disconf;
}

exec! {
    /// Apache's version.
    "apache.version" strict => version(NoArguments),
    /// The modules that Apache loads, under `static` and `shared`.
    "apache.modules" strict => modules(NoArguments),
    /// Run a command of `apachectl`.
    "apache.signal" strict => signal(Signal {
        /// Such as `graceful` or `configtest`.
        signal: String,
    }),
}

fn version(_: NoArguments, host: &Host) -> Result<Option<String>> {
    Ok(host
        .ask(Query::new("apachectl").arg("-v"))?
        .lines()
        .find_map(|line| Some(line.split_once(": ")?.1.to_owned())))
}

fn modules(_: NoArguments, host: &Host) -> Result<Map> {
    let listing = host.ask(Query::new("apachectl").arg("-M"))?;
    let under = |kind: &str| {
        listing
            .lines()
            .filter_map(|line| line.trim().strip_suffix(&format!(" ({kind})")))
            .collect::<Value>()
    };
    Ok(map! {"static" => under("static"), "shared" => under("shared")})
}

fn signal(Signal { signal }: Signal, live: &Live) -> Result<String> {
    live.must(
        Command::new("apachectl")
            .arg(plain_name(&signal)?)
            .merge_stderr(),
    )
}
