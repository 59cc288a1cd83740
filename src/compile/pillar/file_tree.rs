//! `file_tree`: the files under `nodegroups/NAME` and `hosts/ID`, with folders as keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use crate::compile::Master;
use crate::data::matcher::Matcher;
use crate::data::pattern::fnmatch;
use crate::data::{Map, Value, merge};
use crate::function::{Binder, Needless, Unsupported, arguments};
use crate::runtime::Scope;
use crate::template::{Files, pipeline};

arguments! {
    pub struct Settings {
        root_dir: PathBuf,
        follow_dir_links: bool,
        keep_newline: Value = false,
        template: bool,
        render_default: String = pipeline::DEFAULT,
        /// Salt has dropped what it logged.
        _debug: Needless,
        _renderer_blacklist: Unsupported,
        _renderer_whitelist: Unsupported,
    }
}

pub fn read(settings: &Value, master: &Master, scope: &Scope) -> Result<Map> {
    let keywords = settings.as_map().cloned().context("it needs root_dir")?;
    let mut binder = Binder::new("file_tree", keywords.into(), |_| false);
    let settings: Settings = binder.bind()?;
    if let Some(unknown) = binder.leftovers().keys().next() {
        bail!("it has no option `{unknown}`");
    }
    let roots = match scope.opts().get_str("pillarenv") {
        _ if settings.root_dir.is_absolute() => vec![settings.root_dir.clone()],
        pillarenv => {
            let folders = master
                .pillars
                .roots
                .folders(pillarenv.context("a relative root_dir needs a pillarenv")?);
            folders
                .iter()
                .map(|folder| folder.join(&settings.root_dir))
                .filter(|root| root.is_dir())
                .collect()
        }
    };
    let (mut pillar, nodegroups) = (Map::new(), master.nodegroups());
    for root in roots {
        ensure!(root.is_dir(), "root_dir {} is not a folder", root.display());
        for group in nodegroups
            .keys()
            .map(Value::to_string)
            .filter(|group| root.join("nodegroups").join(group).is_dir())
        {
            if scope.is_matched_by(
                &Matcher::parse("nodegroup", &group, &nodegroups)?,
                scope.id(),
            )? {
                merge::update(
                    &mut pillar,
                    settings.folder(&root.join("nodegroups").join(group), scope)?,
                    false,
                );
            }
        }
        let own = root.join("hosts").join(scope.id());
        if own.is_dir() {
            merge::update(&mut pillar, settings.folder(&own, scope)?, false);
        }
    }
    Ok(pillar)
}

impl Settings {
    fn folder(&self, top: &Path, scope: &Scope) -> Result<Map> {
        let mut pillar = Map::new();
        for entry in WalkDir::new(top)
            .min_depth(1)
            .follow_links(self.follow_dir_links)
            .sort_by_file_name()
        {
            let path = entry?.into_path();
            let relative = path.strip_prefix(top)?.to_string_lossy();
            let (folders, name) = relative.rsplit_once('/').unwrap_or(("", &relative));
            let holder = folders
                .split_terminator('/')
                .fold(&mut pillar, |holder, folder| holder.child(folder));
            if path.is_dir() {
                holder.child(name);
            } else if path.is_file() {
                holder.insert(name, self.content(&path, &relative, scope)?);
            }
        }
        Ok(pillar)
    }

    fn content(&self, path: &Path, relative: &str, scope: &Scope) -> Result<Value> {
        let mut bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let keeps_newline = match &self.keep_newline {
            Value::List(patterns) => patterns
                .iter()
                .any(|pattern| fnmatch(relative, &pattern.to_string())),
            flag => flag
                .as_flag()
                .ok()
                .context("keep_newline must be True, False or a list of globs")?,
        };
        bytes.pop_if(|last| *last == b'\n' && !keeps_newline);
        if !self.template {
            return Ok(Value::text_or_bytes(bytes));
        }
        let no_imports: Files = Arc::new(|_| Ok(None));
        Ok(pipeline::read(
            &no_imports,
            scope,
            &path.to_string_lossy(),
            &bytes,
            Map::new(),
            &self.render_default,
        )?
        .value)
    }
}
