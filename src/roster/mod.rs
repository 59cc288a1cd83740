//! The hosts that brine knows, in each roster format, and those that a target expression picks.

mod ansible;
mod fields;
mod scan;
mod target;

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::net::ToSocketAddrs;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;

use crate::data::matcher::{Matcher, Subject};
use crate::data::{Map, Value, map, pattern, yaml};
use crate::runtime::sdb;
use crate::ssh::{ConfigFiles, expand_home};
pub use fields::Fields;
pub use target::Target;

/// Reads a file through its renderers.
pub type Render<'a> = &'a dyn Fn(&Path) -> Result<Value>;

/// A target as the operator gives it.
#[derive(Clone)]
pub struct Expression {
    /// Salt's `tgt_type`: `glob`, `list`, `grain`…
    pub kind: String,
    pub text: String,
}

pub struct Roster {
    /// The file or folder that was read.
    pub source: PathBuf,
    entries: IndexMap<String, Map>,
    /// What an Ansible inventory left unclear, which counts only for a host that is used.
    doubts: HashMap<String, ansible::Doubts>,
    /// The sshconfig roster's file, and the hosts that it names.
    ssh_config: Option<(ConfigFiles, HashSet<String>)>,
    groups: Map,
    opts: Map,
}

impl Roster {
    /// `networks` matters only to the scan roster, which lists what it finds there.
    pub fn load(opts: &Map, networks: &str, render: Render) -> Result<Self> {
        let master = Fields(opts);
        let path = |key, default: PathBuf| {
            anyhow::Ok(master.text(key)?.map_or(default, |path| expand_home(&path)))
        };
        let config_dir = path("config_dir", PathBuf::new())?;
        let mut source = path("roster_file", config_dir.join("roster"))?;
        let mut groups = master.map("nodegroups")?;
        groups.extend(master.map("ssh_list_nodegroups")?);
        let (mut doubts, mut ssh_config) = (HashMap::new(), None);
        let entries = match master.text("roster")?.as_deref().unwrap_or("flat") {
            // A host that is named outright needs no roster.
            "flat" if !source.exists() && master.text("roster_file")?.is_none() => IndexMap::new(),
            "flat" => flat(&source, render)?,
            "dir" => {
                source = path("roster_dir", config_dir.join("roster.d"))?;
                folder(&source, master.text("roster_domain")?, render)?
            }
            "sshconfig" => {
                source = path("ssh_config_file", expand_home("~/.ssh/config"))?;
                let found = source.metadata();
                found.with_context(|| format!("cannot read {}", source.display()))?;
                let files = ConfigFiles::new(vec![source.clone()]);
                let hosts = files.named_hosts()?;
                ssh_config = Some((files, hosts.iter().cloned().collect()));
                let entry = |host: String| (host.clone(), map! {"host" => host});
                hosts.into_iter().map(entry).collect()
            }
            "ansible" => {
                let inventory = ansible::Inventory::read(&source)?;
                groups.extend(inventory.groups());
                let entries = inventory.entries().into_iter();
                let entries = entries.map(|(id, (entry, unclear))| {
                    doubts.insert(id.clone(), unclear);
                    (id, entry)
                });
                entries.collect()
            }
            "scan" => {
                source = "the scan".into();
                scan::scan(networks, master)?
            }
            other => {
                bail!("there is no roster `{other}`; use flat, dir, sshconfig, ansible or scan")
            }
        };
        Ok(Self {
            source,
            entries,
            doubts,
            ssh_config,
            groups,
            opts: opts.clone(),
        })
    }

    /// One host that no file lists.
    pub fn of_one(id: &str, opts: &Map) -> Self {
        Self {
            source: "--local".into(),
            entries: IndexMap::from([(id.to_owned(), Map::new())]),
            doubts: HashMap::new(),
            ssh_config: None,
            groups: Map::new(),
            opts: opts.clone(),
        }
    }

    /// Each ID with its address.
    pub fn hosts(&self) -> Map {
        let address = |id: &String, entry: &Map| {
            entry
                .get("host")
                .cloned()
                .unwrap_or_else(|| id.as_str().into())
        };
        self.entries
            .iter()
            .map(|(id, entry)| (id.as_str(), address(id, entry)))
            .collect()
    }

    pub fn target(&self, id: &str) -> Result<Target> {
        let place = || format!("{}: {id}", self.source.display());
        let entry = self
            .entries
            .get(id)
            .with_context(|| format!("{} has no host {id}", self.source.display()))?;
        for (key, known) in target::likely_misspellings(entry) {
            log::warn!(
                "{}: brine does not use the key `{key}`; did you mean `{known}`?",
                place()
            );
        }
        let doubts = self.doubts.get(id);
        doubts.map_or(Ok(()), |it| it.raise()).with_context(place)?;
        let mut entry = self.looked_up(entry.clone()).with_context(place)?;
        // Only now, since a `Match exec` runs a program for each host.
        if let Some((files, _)) = self.ssh_config.as_ref().filter(|it| it.1.contains(id)) {
            entry.insert(target::FROM_SSH_CONFIG, files.options_for(id)?);
        }
        Target::new(id, &entry, &self.opts).with_context(place)
    }

    /// With the value of each `sdb://`. One in `minion_opts` may name a profile of the host's own.
    fn looked_up(&self, mut entry: Map) -> Result<Map> {
        // `--check` logs in nowhere.
        for (key, value) in entry.iter_mut().filter(|_| !self.opts.is_set("check")) {
            let unknown = |profile: &str| match key.as_str() {
                Some(key) if ["host", "user", "passwd", "priv", "priv_passwd"].contains(&key) => {
                    bail!("the master config has no sdb profile '{profile}' of env, yaml or vault")
                }
                _ => Ok(()),
            };
            sdb::resolve(value, &self.opts, &["env", "yaml", "vault"], &unknown)
                .with_context(|| format!("`{key}`"))?;
        }
        Ok(entry)
    }

    pub fn matcher(&self, Expression { kind, text }: &Expression) -> Result<Matcher> {
        let master = Fields(&self.opts);
        match kind.as_str() {
            _ if master.text("roster")?.as_deref() == Some("scan") => Ok(Matcher::Glob("*".into())),
            "list" => {
                let ids: Vec<String> = text
                    .split([',', ' '])
                    .filter(|id| !id.is_empty())
                    .map(Into::into)
                    .collect();
                for id in ids.iter().filter(|id| !self.entries.contains_key(*id)) {
                    log::warn!("{} has no host {id}", self.source.display());
                }
                Ok(Matcher::List(ids))
            }
            "range" => bail!("brine cannot ask a range server; pass the hosts it lists to -L"),
            _ => Matcher::with_delimiter(
                kind,
                text,
                master.text("delimiter")?.as_deref().unwrap_or(":"),
                &self.groups,
            ),
        }
    }

    /// The IDs that may match, each with whether it must first be asked for its grains or pillar.
    pub fn candidates(&self, matcher: &Matcher) -> Vec<(String, bool)> {
        let judged = self.entries.keys().map(|id| (id, by_id(matcher, id)));
        judged
            .filter(|(_, verdict)| *verdict != Some(false))
            .map(|(id, verdict)| (id.clone(), verdict.is_none()))
            .collect()
    }

    /// Takes `USER@HOST`, or a name that only DNS or ssh_config knows, as a target. Returns its ID.
    pub fn adopt(&mut self, text: &str, ssh_config: &ConfigFiles) -> Result<Option<String>> {
        if self.entries.contains_key(text) {
            return Ok(None);
        }
        let (user, host) = text
            .rsplit_once('@')
            .map_or((None, text), |(user, host)| (Some(user), host));
        if !self.entries.contains_key(host) {
            let is_known = || ssh_config.names_host(host) || (host, 22).to_socket_addrs().is_ok();
            if pattern::is_glob(host)
                || !is_known()
                || Fields(&self.opts).text("roster")?.as_deref() == Some("scan")
            {
                return Ok(None);
            }
            self.entries.insert(host.to_owned(), map! {"host" => host});
            if Fields(&self.opts).is_on("ssh_update_roster")? {
                self.append(host, user)
                    .with_context(|| format!("cannot add {host} to {}", self.source.display()))?;
            }
        }
        self.entries[host].extend(user.map(|user| (Value::from("user"), Value::from(user))));
        Ok(Some(host.to_owned()))
    }

    /// Unlike Salt, this never writes the password down.
    fn append(&self, host: &str, user: Option<&str>) -> Result<()> {
        let master = Fields(&self.opts);
        if master
            .text("roster")?
            .is_some_and(|format| format != "flat")
        {
            bail!("--update-roster needs a flat roster");
        }
        let mut entry = map! {"host" => host};
        if let Some(user) = user.map(str::to_owned).or(master.text("ssh_user")?) {
            entry.insert("user", user);
        }
        let text = std::fs::read_to_string(&self.source).unwrap_or_default();
        let is_flow = |line: &str| {
            line.starts_with('{') && !line.starts_with("{%") && !line.starts_with("{#")
        };
        if text
            .lines()
            .find(|line| !line.starts_with('#'))
            .is_some_and(is_flow)
        {
            bail!("a roster written between braces cannot be appended to");
        }
        let added = yaml::dump(&map! {host => entry}.into(), yaml::Flow::Never);
        let mut file = std::fs::File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&self.source)?;
        Ok(file.write_all(format!("\n# Added by --update-roster\n{added}").as_bytes())?)
    }
}

/// What the ID alone says. `web* and G@os:Debian` need not ask `db1`.
fn by_id(matcher: &Matcher, id: &str) -> Option<bool> {
    let combine = |parts: &[Matcher], decisive: bool| {
        let verdicts: Vec<_> = parts.iter().map(|part| by_id(part, id)).collect();
        if verdicts.contains(&Some(decisive)) {
            Some(decisive)
        } else {
            (!verdicts.contains(&None)).then_some(!decisive)
        }
    };
    match matcher {
        Matcher::Not(inner) => by_id(inner, id).map(|verdict| !verdict),
        Matcher::All(parts) => combine(parts, false),
        Matcher::Any(parts) => combine(parts, true),
        _ if matcher.needs_pillar() || !matcher.grains_read().is_empty() => None,
        _ => Some(matcher.matches(Subject {
            id,
            grains: &Map::new(),
            pillar: &Map::new(),
        })),
    }
}

fn flat(path: &Path, render: Render) -> Result<IndexMap<String, Map>> {
    let hosts = match render(path)? {
        Value::Null => Map::new(),
        Value::Map(hosts) => hosts,
        other => {
            bail!(
                "{}: a roster maps each ID to its settings, but this is a {}",
                path.display(),
                other.type_name()
            )
        }
    };
    hosts
        .into_iter()
        .map(|(id, written)| entry(path, id.to_string(), written))
        .collect()
}

fn entry(path: &Path, id: String, written: Value) -> Result<(String, Map)> {
    match written {
        Value::Map(entry) => Ok((id, entry)),
        Value::Str(host) => Ok((id, map! {"host" => host})),
        Value::Null => Ok((id, Map::new())),
        _ => bail!(
            "{}: {id} needs an address, or settings such as `host: ADDRESS`",
            path.display()
        ),
    }
}

fn folder(path: &Path, domain: Option<String>, render: Render) -> Result<IndexMap<String, Map>> {
    let mut entries = IndexMap::new();
    for file in walkdir::WalkDir::new(path)
        .min_depth(1)
        .max_depth(1)
        .follow_links(true)
        .sort_by_file_name()
    {
        let file = file?;
        let id = file.file_name().to_string_lossy().into_owned();
        if file.file_type().is_file() && !id.starts_with('.') && !id.ends_with('~') {
            let (id, mut entry) = entry(file.path(), id, render(file.path())?)?;
            if let Some(domain) = domain.as_ref().filter(|_| !entry.contains_key("host")) {
                entry.insert("host", format!("{id}.{domain}"));
            }
            entries.insert(id, entry);
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_asked_only_when_its_id_leaves_the_match_open() {
        let matcher =
            Matcher::parse("compound", "web* and not G@os:Arch or db1", &Map::new()).unwrap();
        assert_eq!(
            ["web1", "db1", "db2"].map(|id| by_id(&matcher, id)),
            [None, Some(true), Some(false)]
        );
    }
}
