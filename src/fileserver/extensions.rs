//! `extension_modules`, `module_dirs` and their kin, seen as trees with `_modules`, `_pillar` and
//! so on.

use std::path::{Path, PathBuf};

use super::tree::{Root, Tree};
use crate::data::Map;
use crate::roster::Fields;
use crate::ssh::expand_home;

/// The environment of the extensions that every host may have.
pub const FOR_HOSTS: &str = "brine/extensions";
/// That of all of them. No host is served it.
pub const FOR_MASTER: &str = "brine/master-extensions";

/// A kind of Salt's plug-ins.
pub struct Plugins {
    pub folder: &'static str,
    /// The option that names further folders of this kind.
    option: &'static str,
    pub goes_to_hosts: bool,
}

const fn plugins(folder: &'static str, option: &'static str, goes_to_hosts: bool) -> Plugins {
    Plugins {
        folder,
        option,
        goes_to_hosts,
    }
}

pub const PLUGINS: [Plugins; 12] = [
    plugins("modules", "module_dirs", true),
    plugins("states", "states_dirs", true),
    plugins("grains", "grains_dirs", true),
    plugins("utils", "utils_dirs", true),
    plugins("renderers", "render_dirs", true),
    plugins("returners", "returner_dirs", true),
    plugins("serializers", "serializers_dirs", true),
    plugins("matchers", "matchers_dirs", true),
    plugins("sdb", "sdb_dirs", false),
    plugins("pillar", "pillar_dirs", false),
    plugins("tops", "top_dirs", false),
    plugins("runners", "runner_dirs", false),
];

/// In the order of Salt's loader.
pub fn tree(opts: &Map, is_for_hosts: bool) -> Tree {
    let paths = |option| {
        let names = Fields(opts).list(option);
        names.into_iter().map(|name| expand_home(&name))
    };
    let mut roots = Vec::new();
    for kind in PLUGINS
        .iter()
        .filter(|it| it.goes_to_hosts || !is_for_hosts)
    {
        let mountpoint = format!("_{}", kind.folder);
        let nested = paths("module_dirs")
            .rev()
            .flat_map(|folder| [folder.join(kind.folder), folder.join(&mountpoint)]);
        let folders = nested
            .chain(paths("extension_modules").map(|named| placed(opts, named).join(kind.folder)))
            .chain(paths(kind.option));
        roots.extend(folders.filter(|folder| folder.is_dir()).map(|folder| Root {
            mountpoint: mountpoint.clone(),
            ..folder.into()
        }));
    }
    Tree::new(roots)
}

/// Salt looks below `root_dir`.
fn placed(opts: &Map, named: PathBuf) -> PathBuf {
    let root = expand_home(opts.get_str("root_dir").unwrap_or("/"));
    let below = root.join(named.strip_prefix("/").unwrap_or(Path::new(&named)));
    if below.is_dir() || named.is_relative() {
        below
    } else {
        named
    }
}
