//! Pillar, top files and SLS files → the low state of one host.

mod borrowing;
pub mod check;
mod complaint;
mod custom;
mod declaration;
mod explain;
mod extend;
mod functions;
mod grants;
mod high;
mod low;
mod manuals;
mod master_tops;
mod minion;
mod needs;
mod options;
mod pillar;
mod requisites;
mod restrictions;
#[cfg(test)]
mod sample;
mod secret_arguments;
mod sources;
mod top;
mod unread_pillar;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
pub use explain::Question;
pub use functions::{state_call_parameters, vet_state_call};
pub use minion::{Link, Minion, Work};
pub use unread_pillar::PillarCost;

use crate::data::{Map, Value};
use crate::fileserver::{Fileserver, Root, Roots, Snapshot, Tree};
use crate::lender::Lender;
use crate::template::pipeline;

/// What all the hosts of a job share.
pub struct Master {
    opts: Map,
    files: Arc<Fileserver>,
    pillars: pillar::Sources,
    lender: Lender,
    /// By `custom::Side`.
    custom: [OnceLock<custom::Custom>; 2],
}

impl Master {
    pub fn new(opts: &Map) -> Result<Arc<Master>> {
        Master::frozen(opts, Arc::default())
    }

    /// The folders that a snapshot of it covers: those of states, and those of pillar.
    pub fn folders(opts: &Map) -> Result<[Vec<PathBuf>; 2]> {
        Ok([
            Roots::from_opts(opts, "file_roots", "/srv/salt")?.all_folders(),
            Roots::from_opts(opts, "pillar_roots", "/srv/pillar")?.all_folders(),
        ])
    }

    pub fn frozen(opts: &Map, snapshot: Arc<Snapshot>) -> Result<Arc<Master>> {
        let pillar_roots = Roots::from_opts(opts, "pillar_roots", "/srv/pillar")?;
        let files = Arc::new(Fileserver::new(opts, &pillar_roots)?.frozen(snapshot.clone()));
        Ok(Arc::new(Master {
            opts: opts.clone(),
            files,
            pillars: pillar::Sources::new(pillar_roots, snapshot),
            lender: Lender::new(opts)?,
            custom: Default::default(),
        }))
    }

    /// Reads a file of the controller's, such as a roster, through its renderers. Its functions run
    /// here.
    pub fn render_local(self: &Arc<Self>, path: &Path) -> Result<Value> {
        let content =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let beside = Arc::new(Tree::new(vec![Root::from(
            path.parent().unwrap_or(path).to_owned(),
        )]));
        let (scope, name) = (self.scope(), path.to_string_lossy());
        let document = pipeline::read(
            &beside.files(),
            &scope,
            &name,
            &content,
            Map::new(),
            self.renderer(),
        );
        Ok(document
            .map_err(|error| anyhow::anyhow!(discreetly(&error)))?
            .value)
    }

    /// The controller as its own host, with the master's options and Python.
    pub fn scope(self: &Arc<Self>) -> crate::runtime::Scope {
        minion::controller_scope(self)
    }

    pub fn has_salt(&self) -> bool {
        self.lender.python().is_some()
    }

    /// A `salt://` file, for the controller's own use.
    pub fn read(&self, file: &crate::wire::FileRef) -> Result<Option<Arc<[u8]>>> {
        self.files.tree(&file.saltenv)?.read(&file.path)
    }

    pub fn renderer(&self) -> &str {
        self.opts.get_str("renderer").unwrap_or(pipeline::DEFAULT)
    }

    fn nodegroups(&self) -> Map {
        self.opts
            .get("nodegroups")
            .and_then(Value::as_map)
            .cloned()
            .unwrap_or_default()
    }

    /// The path of the top file, in states and in pillar.
    fn top_file(&self) -> &str {
        self.opts
            .get_str("state_top")
            .unwrap_or("top.sls")
            .trim_start_matches("salt://")
    }
}

/// An error in a file that holds secrets: its place, and its cause if that shows no value. The log
/// gets the rest.
pub fn discreetly(error: &anyhow::Error) -> String {
    let Some(failure) = error.downcast_ref::<crate::template::Failure>() else {
        return format!("{error:#}");
    };
    log::debug!("{failure}");
    let cause = if failure.is_discreet {
        &failure.message
    } else {
        "an error whose text may hold a secret; -l debug shows it"
    };
    let chain: String = failure
        .reached_from
        .iter()
        .map(|place| format!("\n  reached from {place}"))
        .collect();
    format!("{}: {cause}{chain}", failure.place)
}

/// `sls`, `tpldir` and their kin.
fn path_variables(sls: &str, path: &str) -> Map {
    let folder = crate::template::folder(path);
    let [dotted, colons, underscores] =
        [".", ":", "_"].map(|separator| folder.replace('/', separator));
    crate::data::map! {
        "sls" => sls,
        "slspath" => folder,
        "slsdotpath" => &dotted,
        "slscolonpath" => colons,
        "sls_path" => underscores,
        "tplpath" => path,
        "tplfile" => path,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => dotted,
    }
}

#[cfg(test)]
mod tests;
