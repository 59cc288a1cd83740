//! The definitions of packages: SLS files below `winrepo_source_dir`, rendered for this host.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::ORDER;
use crate::function::Binder;
use crate::runtime::prelude::*;
use crate::runtime::served::winrepo;
use crate::template;
use crate::wire::{FileRef, Level};

arguments! {
    /// One version of a package.
    pub struct Definition {
        full_name: String,
        installer: Option<String>,
        install_flags: String = "",
        uninstaller: Option<String>,
        uninstall_flags: String = "",
        msiexec: Value = false,
        allusers: bool = true,
        source_hash: Option<String>,
        cache_dir: bool,
        cache_file: Option<String>,
        use_scheduler: bool,
    }
}

#[derive(Default)]
pub struct Winrepo {
    /// By name, then by version.
    pub packages: BTreeMap<String, BTreeMap<String, Definition>>,
    /// What is wrong with each file that could not be used.
    pub errors: Map,
    pub files: usize,
}

/// By saltenv.
#[derive(Default)]
struct Known(BTreeMap<String, Arc<Winrepo>>);

thread_local! {
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

impl Winrepo {
    /// Once for a job.
    pub fn of(host: &Host) -> Result<Arc<Winrepo>> {
        let saltenv = host.saltenv();
        if let Some(known) = host.memo(|Known(known)| known.get(saltenv).cloned()) {
            return Ok(known);
        }
        ensure!(
            !IS_READING.replace(true),
            "a package's definition cannot call `pkg`"
        );
        let read = Winrepo::read(host).map(Arc::new);
        IS_READING.set(false);
        let read = read?;
        host.memo(|Known(known)| known.insert(saltenv.into(), read.clone()));
        Ok(read)
    }

    fn read(host: &Host) -> Result<Winrepo> {
        let folder = winrepo(host.opts(), host.saltenv());
        let folder = folder.context("`winrepo_source_dir` must start with salt://")?;
        let listed = host.served_listing(&folder)?.files.into_iter();
        let paths = listed
            .map(|(path, _)| path)
            .filter(|path| path.ends_with(".sls"));
        let files = Vec::from_iter(paths.map(|path| FileRef {
            path,
            ..folder.clone()
        }));
        host.prefetch_served(files.iter().collect());
        let mut repo = Winrepo {
            files: files.len(),
            ..Winrepo::default()
        };
        for file in files {
            if let Err(error) = repo.add(&file, host) {
                let text = format!("salt://{} defines no package: {error:#}", file.path);
                host.log(Level::Warning, text);
                repo.errors.insert(file.path, vec![format!("{error:#}")]);
            }
        }
        Ok(repo)
    }

    fn add(&mut self, file: &FileRef, scope: &Scope) -> Result<()> {
        let bytes = scope.served_bytes(file)?.context("it is gone")?;
        let files = template::served_files(scope);
        let read =
            template::pipeline::read(&files, scope, &file.path, &bytes, Map::new(), "jinja|yaml")?;
        let mut packages = BTreeMap::new();
        for (name, versions) in Map::from_value(read.value)? {
            let name = name.to_string();
            ensure!(
                !self.packages.contains_key(&name),
                "package '{name}' already defined"
            );
            let mut definitions = BTreeMap::new();
            for (version, settings) in Map::from_value(versions)? {
                let Value::Str(version) = version else {
                    bail!("package '{name}', version number {version} is not a string");
                };
                let given = Map::from_value(settings)?.into();
                definitions.insert(version, Binder::new(&name, given, |_| false).bind()?);
            }
            packages.insert(name, definitions);
        }
        self.packages.extend(packages);
        Ok(())
    }

    /// Fails if a file that could not be used may be the one that defines it.
    pub fn versions(&self, name: &str) -> Result<Option<&BTreeMap<String, Definition>>> {
        let found = self.packages.get(name);
        ensure!(
            found.is_some() || self.errors.is_empty(),
            "Unable to locate package {name}, and some definitions are broken; pkg.refresh_db \
             lists them"
        );
        Ok(found)
    }

    /// The newest version that meets a condition. One named `latest` is newer than any.
    pub fn best(&self, name: &str, condition: Option<&str>) -> Result<(&String, &Definition)> {
        let versions = self.versions(name)?.with_context(|| {
            format!("Unable to locate package {name}; define it below `winrepo_source_dir`")
        })?;
        let mut offered = Vec::new();
        for (version, definition) in versions {
            match condition {
                None if version == "latest" => return Ok((version, definition)),
                Some(_) if version == "latest" => {}
                _ if super::meets(version, condition)? => offered.push((version, definition)),
                _ => {}
            }
        }
        let newest = offered.into_iter().max_by(|a, b| ORDER.compare(a.0, b.0));
        newest.with_context(|| {
            let known = Vec::from_iter(versions.keys().cloned()).join(", ");
            format!(
                "{name} has no version {}, only {known}",
                condition.unwrap_or("at all")
            )
        })
    }
}
