//! Running a package's installer or uninstaller, and seeing that it did its work.

use std::time::{Duration, Instant};

use super::winrepo::{Definition, Winrepo};
use super::{meets, software};
use crate::data::hash::Checksum;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::tools::old_new;
use crate::wire::FileRef;

/// Some installers hand their work to a copy of themselves, and return.
const LINGERING: Duration = Duration::from_secs(10);
const REBOOT_REQUIRED: i32 = 3010;
const REBOOT_INITIATED: i32 = 1641;

impl Definition {
    /// The copy stays, since Windows Installer returns to it for a repair.
    fn fetch(&self, named: &str, is_installer: bool, live: &Live) -> Result<PathBuf> {
        let cache = |source: &Source| live.cache(source, &live.fetch(source, true)?);
        let source = match Source::parse(named, live.saltenv())? {
            Source::Local(_) => Source::Local(live.expand_variables(named).into()),
            other => other,
        };
        if let (true, Source::Served(file)) = (self.cache_dir, &source) {
            let served = |path: &str| FileRef {
                path: path.into(),
                ..file.clone()
            };
            let folder = served(file.path.rsplit_once('/').map_or("", |(folder, _)| folder));
            for (path, _) in live.served_listing(&folder)?.files {
                cache(&Source::Served(served(&path)))?;
            }
        }
        if let Some(other) = &self.cache_file {
            cache(&Source::parse(other, live.saltenv())?)?;
        }
        let content = live.fetch(&source, true)?;
        if let Some(given) = self.source_hash.as_ref().filter(|_| is_installer) {
            let checksum = match given.contains("://") {
                true => Checksum::pick(&live.source_text(given)?, &[&source.file_name()]),
                false => Checksum::parse(given),
            };
            let checksum =
                checksum.context("`source_hash` gives no checksum; write TYPE=DIGEST")?;
            checksum.verify(&content, &source, live)?;
        }
        // msiexec takes a forward slash for the start of an option.
        Ok(live.cache(&source, &content)?.components().collect())
    }

    fn msiexec(&self) -> Option<&str> {
        let program = self
            .msiexec
            .as_str()
            .filter(|_| self.msiexec.as_flag().is_err());
        program.or(self.msiexec.as_flag().unwrap_or(false).then_some("msiexec"))
    }

    /// `verb` is msiexec's. Returns what there is to say of a reboot.
    fn run(&self, file: &Path, verb: &str, flags: &str, live: &Live) -> Result<Option<&str>> {
        let mut command = match self.msiexec() {
            Some(program) => {
                Command::new(program).verbatim(&format!(r#"{verb} "{}" {flags}"#, file.display()))
            }
            None => Command::new(file).verbatim(flags),
        };
        // An uninstaller cannot remove the folder that it runs in.
        command.cwd = file.parent().filter(|_| verb == "/I").map(Into::into);
        let output = live.run(&command)?;
        match output.retcode {
            REBOOT_REQUIRED => Ok(Some("success, reboot required")),
            REBOOT_INITIATED => Ok(Some("success, reboot initiated")),
            _ => output.checked().map(|_| None),
        }
    }

    fn ensure_direct(&self) -> Result<()> {
        ensure!(
            !self.use_scheduler,
            "brine does not install through the task scheduler; take `use_scheduler` out of the \
             definition"
        );
        Ok(())
    }
}

/// Does some work, and waits until `is_done` holds for a package's versions, which it returns. All
/// that came or went is recorded, even if the work fails.
fn observing(
    name: &str,
    live: &Live,
    work: impl FnOnce() -> Result<Option<(&'static str, String)>>,
    is_done: impl Fn(&[String]) -> bool,
) -> Result<Vec<String>> {
    let old = software::installed(live)?;
    let (worked, ended) = (work(), Instant::now());
    let versions = loop {
        let versions = software::versions(live, name)?;
        if worked.is_err() || is_done(&versions) || ended.elapsed() > LINGERING {
            break versions;
        }
        std::thread::sleep(Duration::from_millis(250));
    };
    let new = software::installed(live)?;
    for changed in old
        .keys()
        .chain(new.keys())
        .filter(|it| old.get(*it) != new.get(*it))
    {
        let [old, new] = [&old, &new].map(|all| all.get(changed).map(|it| it.join(",")));
        live.record(
            changed,
            old_new(old.unwrap_or_default(), new.unwrap_or_default()),
        );
    }
    if let Some((key, status)) = worked? {
        let mut change = live.recorded().child(name).clone();
        change.insert(key, status);
        live.record(name, change);
    }
    Ok(versions)
}

pub fn install(name: &str, version: &str, extra_flags: &str, live: &Live) -> Result<()> {
    let repo = Winrepo::of(live)?;
    let (version, definition) = repo.best(name, Some(version).filter(|it| *it != "latest"))?;
    definition.ensure_direct()?;
    let installer = definition.installer.as_ref();
    let installer = installer.with_context(|| format!("{name} {version} has no `installer`"))?;
    let file = definition.fetch(installer, true, live)?;
    let for_all = definition.allusers && definition.msiexec().is_some();
    let flags = [
        if for_all { "ALLUSERS=1" } else { "" },
        &definition.install_flags,
        extra_flags,
    ];
    let work = || {
        let status = definition.run(&file, "/I", flags.join(" ").trim(), live)?;
        Ok(status.map(|status| ("install status", status.into())))
    };
    let wanted = Some(version.as_str()).filter(|version| *version != "latest");
    let is_there = |have: &[String]| have.iter().any(|it| meets(it, wanted).unwrap_or(false));
    let have = observing(name, live, work, is_there)?;
    ensure!(
        is_there(&have),
        "its installer succeeded, but Windows lists no '{}' of version {version}; check \
         `full_name` and the version in the definition",
        definition.full_name
    );
    Ok(())
}

pub fn remove(name: &str, version: &str, live: &Live) -> Result<()> {
    let repo = Winrepo::of(live)?;
    let defined = repo.versions(name)?;
    let definition = defined.and_then(|all| all.get(version).or(all.get("latest")));
    let definition = definition
        .with_context(|| format!("no definition says how to remove {name} {version}; add one"))?;
    definition.ensure_direct()?;
    let named = definition
        .uninstaller
        .as_ref()
        .or(definition.installer.as_ref());
    let named = named.with_context(|| format!("{name} {version} has no `uninstaller`"))?;
    let file = match named.starts_with('{') && definition.msiexec().is_some() {
        true => PathBuf::from(named),
        false => definition.fetch(named, Some(named) == definition.installer.as_ref(), live)?,
    };
    let work = || {
        let status = definition.run(&file, "/X", &definition.uninstall_flags, live)?;
        Ok(status.map(|status| ("uninstall status", status.into())))
    };
    let is_gone = |have: &[String]| !have.iter().any(|it| it == version);
    let have = observing(name, live, work, is_gone)?;
    ensure!(
        is_gone(&have),
        "its uninstaller succeeded, but Windows still lists it"
    );
    Ok(())
}
