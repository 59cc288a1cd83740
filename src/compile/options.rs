//! What `opts` holds in each place that renders.

use super::Master;
use super::custom::Side;
use crate::data::{Map, map};
use crate::runtime::python::SOURCES;
use crate::settings;

/// The master's govern what the controller renders, and a minion's what its host does.
const JINJA: [&str; 4] = [
    "jinja_env",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "jinja_lstrip_blocks",
];

impl Master {
    /// On the host: a minion's defaults, under what the master sets for every host, under the
    /// roster's `minion_opts`.
    pub(super) fn thin_opts(&self, id: &str, minion_opts: &Map) -> Map {
        let mut opts = map! {
            "__cli" => "salt-call",
            "__role" => "minion",
            "file_client" => "local",
            "root_dir" => "/",
            "config_dir" => "/etc/salt",
            "conf_file" => "/etc/salt/minion",
            "cachedir" => "/var/cache/salt/minion",
            "master" => "salt",
            "master_port" => 4506,
            "pki_dir" => "/etc/salt/pki/minion",
            "hash_type" => "sha256",
            "renderer" => self.renderer(),
            "saltenv" => (),
            "pillarenv" => (),
            "test" => false,
            "failhard" => false,
        };
        opts.extend(settings::for_every_host(&self.opts));
        opts.extend(minion_opts.clone());
        if self.opts.is_set("test") {
            opts.insert("test", true);
        }
        opts.insert("id", id);
        let sources = &self.custom(Side::Hosts).sources;
        opts.extend((!sources.is_empty()).then(|| (SOURCES.into(), sources.clone().into())));
        opts
    }

    /// With the master's options for Jinja in place of a minion's.
    pub fn rendering_here(&self, mut opts: Map) -> Map {
        opts.retain(|name, _| !JINJA.iter().any(|option| name == *option));
        let own = JINJA.into_iter().chain(["allow_undefined"]);
        opts.extend(own.filter_map(|name| Some((name.into(), self.opts.get(name)?.clone()))));
        opts
    }

    /// In SLS files. Formulas look at `__master_opts__` to tell that they run under salt-ssh.
    pub(super) fn state_opts(&self, opts: Map) -> Map {
        let mut opts = self.rendering_here(opts);
        let shared = ["file_roots", "pillar_roots", "nodegroups"];
        opts.extend(
            shared
                .iter()
                .filter_map(|&key| Some((key.into(), self.opts.get(key)?.clone()))),
        );
        opts.entry("gpg_keydir".into())
            .or_insert(crate::runtime::gpg::key_folder(&self.opts).into());
        if !self.opts.is_set(settings::LOCAL_FOLDER) {
            opts.insert("__master_opts__", self.pillar_opts(Map::new()));
        }
        opts
    }

    /// In pillar files, where the master's options win.
    pub(super) fn pillar_opts(&self, opts: Map) -> Map {
        let mut opts = self.rendering_here(opts);
        opts.remove("pillarenv");
        let id = opts.get("id").cloned();
        opts.extend(self.opts.clone());
        opts.extend(map! {"__cli" => "salt-ssh", "__role" => "master"});
        opts.extend(
            id.into_iter()
                .flat_map(|id| map! {"id" => &id, "minion_id" => id}),
        );
        opts
    }
}
