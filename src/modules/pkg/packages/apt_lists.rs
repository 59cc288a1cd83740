//! A dry run's own copy of apt's lists, which it can refresh while the host's stay as they are.

use crate::runtime::prelude::*;

pub const LISTS: &str = "/var/lib/apt/lists";
const SETTINGS: &str = "apt.conf";

struct Folders {
    _lists: Scratch,
    /// Apart, since apt clears what it does not know from among its lists.
    settings: Scratch,
}

#[derive(Default)]
struct Copied(Option<Folders>);

/// Links will do: apt never writes into a list, but renames a new one over it.
fn copy(host: &Host) -> Result<Folders> {
    let (lists, settings) = (Scratch::within_reach()?, Scratch::new()?);
    // apt downloads as an account of its own.
    lists.let_others_pass()?;
    for list in host.children(LISTS)? {
        let name = list.file_name().unwrap_or_default().to_string_lossy();
        if name.contains('_') {
            lists.add_link(&name, &list)?;
        }
    }
    let text = format!(
        "Dir::State::lists \"{}\";\nDir::Cache::pkgcache \"{}/pkgcache.bin\";\n\
         Dir::Cache::srcpkgcache \"\";\n#clear APT::Update::Pre-Invoke;\n\
         #clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n",
        lists.path().display(),
        settings.path().display()
    );
    settings.add(SETTINGS, text.as_bytes())?;
    Ok(Folders {
        _lists: lists,
        settings,
    })
}

/// Says whether the refresh that is about to run goes to the copy.
pub fn prepare_refresh(host: &Host) -> Result<bool> {
    let is_dry_run = host.opts().is_set("test");
    host.memo(|Copied(folders): &mut Copied| {
        if !is_dry_run {
            *folders = None;
        } else if folders.is_none() {
            *folders = Some(copy(host)?);
        }
        Ok(is_dry_run)
    })
}

/// `apt-get` or `apt-cache`, on the lists that this run goes by.
pub fn tool(program: &str, host: &Host) -> Command {
    let settings = host.memo(|Copied(folders): &mut Copied| {
        let folders = folders.as_ref().filter(|_| host.opts().is_set("test"))?;
        Some(folders.settings.path().join(SETTINGS))
    });
    Command::new(program).option("-c", settings.as_deref().map(Path::display))
}
