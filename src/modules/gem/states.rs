//! Ruby gems.

use super::functions::{Gems, Install, Manner, Ruby, install, uninstall};
use crate::data::pattern::escape;
use crate::function::CommaList;
use crate::runtime::prelude::*;

arguments! {
    pub struct Gem {
        /// The gem.
        name: String,
        /// The user that `gem` runs as.
        user: Option<String>,
        ruby: Ruby,
    }
}

state! {
    /// Keep a gem installed.
    "gem.installed" strict => installed(Installed { gem: Gem, manner: Manner }),
    /// Keep a gem uninstalled.
    "gem.removed" strict => removed(Gem),
}

impl Gem {
    /// Whether it is there, and the same as the functions take it.
    fn look(self, host: &Host, version: Option<&String>) -> Result<(bool, Gems)> {
        let ruby = Ruby {
            runas: self.user.or(self.ruby.runas),
            ..self.ruby
        };
        let query = ruby
            .gem(&["list", "--installed", &format!("^{}$", escape(&self.name))])
            .option("--version", version);
        // Its own errors end with 1 too.
        let missing = |output: &Output| {
            output.retcode == 1 && (output.stdout.trim() == "false" || output.stderr.is_empty())
        };
        let there = host.has_program(&ruby.gem_bin)
            && host
                .probe(&query.only_reads())?
                .answer_unless(missing)?
                .is_some();
        Ok((
            there,
            Gems {
                gems: CommaList(vec![self.name]),
                ruby,
            },
        ))
    }
}

fn installed(Installed { gem, manner }: Installed, host: &Host) -> Result<Plan> {
    let (name, (there, gems)) = (gem.name.clone(), gem.look(host, manner.version.as_ref())?);
    if there {
        return Ok(Plan::already_right("Gem is already installed."));
    }
    let predicted = format!("The gem {name} would have been installed");
    Ok(Plan::step(
        predicted,
        "Gem was successfully installed",
        map! {name => "Installed"},
        |live| install(Install { gems, manner }, live).map(drop),
    ))
}

fn removed(gem: Gem, host: &Host) -> Result<Plan> {
    let (name, (there, gems)) = (gem.name.clone(), gem.look(host, None)?);
    if !there {
        return Ok(Plan::already_right("Gem is not installed."));
    }
    let predicted = format!("The gem {name} would have been removed");
    Ok(Plan::step(
        predicted,
        "Gem was successfully removed.",
        map! {name => "Removed"},
        |live| uninstall(gems, live).map(drop),
    ))
}
