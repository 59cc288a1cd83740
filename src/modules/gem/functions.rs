//! The functions of `gem`.

use crate::data::login_url::has_password;
use crate::function::CommaList;
use crate::runtime::fields::one_word;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Ruby {
        /// The `gem` to use.
        gem_bin: String = "gem",
        /// The user that it runs as.
        runas: Option<String>,
        /// A Ruby of RVM's or rbenv's; name its `gem` with `gem_bin`.
        _ruby: Unsupported,
    }
    pub struct Manner {
        /// A version, or a condition such as `>= 2`.
        version: Option<String>,
        /// Make RDoc pages.
        rdoc: bool,
        /// Make ri pages.
        ri: bool,
        /// Accept pre-releases.
        pre_releases: bool,
        /// A proxy's address.
        proxy: Option<String>,
        /// Another server.
        source: Option<String>,
    }
    pub struct Gems {
        /// The gems.
        gems: CommaList,
        ruby: Ruby,
    }
}

exec! {
    /// Install gems.
    "gem.install" strict => install(Install { gems: Gems, manner: Manner }),
    /// Uninstall every version of gems.
    "gem.uninstall" strict => uninstall(Gems),
    /// The versions of each installed gem.
    "gem.list" strict => list(List {
        /// Only those whose names start so.
        prefix: String = "",
        ruby: Ruby,
    }),
}

impl Ruby {
    pub fn gem(&self, words: &[&str]) -> Command {
        Command::new(&self.gem_bin)
            .args(words)
            .runas(self.runas.clone())
    }
}

impl Gems {
    fn command(&self, words: &[&str]) -> Result<Command> {
        let gems = self
            .gems
            .0
            .iter()
            .flat_map(|gems| gems.split_whitespace())
            .map(plain_name)
            .collect::<Result<Vec<_>>>()?;
        Ok(self.ruby.gem(words).args(gems))
    }
}

pub fn install(Install { gems, manner }: Install, live: &Live) -> Result<String> {
    let pages: Vec<_> = [("rdoc", manner.rdoc), ("ri", manner.ri)]
        .iter()
        .filter(|(_, wanted)| *wanted)
        .map(|(kind, _)| *kind)
        .collect();
    let pages = if pages.is_empty() {
        "--no-document".to_owned()
    } else {
        format!("--document={}", pages.join(","))
    };
    let mut gem = gems
        .command(&["install", &pages])?
        .option("--version", manner.version)
        .arg_if(manner.pre_releases, "--pre");
    // Both addresses may hold a password.
    for variable in ["http_proxy", "https_proxy"] {
        gem = manner
            .proxy
            .iter()
            .fold(gem, |gem, proxy| gem.env(variable, proxy));
    }
    let Some(source) = manner.source.as_ref().filter(|source| has_password(source)) else {
        return live.must(gem.option("--source", manner.source));
    };
    let folder = live.folder_for(gems.ruby.runas.as_deref())?;
    let settings = format!("install: --source {}\n", one_word("`source`", source, &[])?);
    live.must(gem.env("GEMRC", folder.add("gemrc", settings.as_bytes())?))
}

pub fn uninstall(gems: Gems, live: &Live) -> Result<String> {
    live.must(gems.command(&["uninstall", "--all", "--executables"])?)
}

fn list(List { prefix, ruby }: List, host: &Host) -> Result<Map> {
    let listing = host.ask(ruby.gem(&["list", "--local"]).only_reads())?;
    let rows = listing
        .lines()
        .filter(|line| line.starts_with(&prefix))
        .filter_map(|line| line.strip_suffix(')')?.split_once(" ("));
    Ok(rows
        .map(|(name, versions)| (name, versions.split(", ").collect::<Value>()))
        .collect())
}
