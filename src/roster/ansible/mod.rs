//! An Ansible inventory as a roster: INI, YAML, or a script that prints JSON.

mod variables;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};

pub use self::variables::Doubts;
use self::variables::Variables;
use crate::data::{Map, Value, json, yaml};

/// Ansible's variables, less `ansible_` or `ansible_ssh_`, with the roster key that each stands
/// for.
const RENAMED: [(&str, &str); 11] = [
    ("host", "host"),
    ("port", "port"),
    ("user", "user"),
    ("pass", "passwd"),
    ("password", "passwd"),
    ("private_key_file", "priv"),
    ("become", "sudo"),
    ("sudo", "sudo"),
    ("become_user", "sudo_user"),
    ("become_method", "become_method"),
    ("timeout", "timeout"),
];
/// The groups that every inventory has.
const IMPLICIT: [&str; 2] = ["all", "ungrouped"];
const PRIORITY: &str = "ansible_group_priority";
const LONGEST_RANGE: usize = 100_000;

#[derive(Default)]
struct Group {
    hosts: IndexSet<String>,
    children: IndexSet<String>,
    variables: Map,
}

#[derive(Default)]
pub struct Inventory {
    /// Where `group_vars` and `host_vars` would be.
    folder: PathBuf,
    hosts: IndexMap<String, Map>,
    groups: IndexMap<String, Group>,
}

impl Inventory {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
        let text = text.trim_start_matches('\u{feff}');
        let mut inventory = Self {
            folder: path.parent().unwrap_or(path).into(),
            ..Self::default()
        };
        let is_yaml = path
            .extension()
            .is_some_and(|end| ["yml", "yaml", "json"].iter().any(|known| end == *known));
        let tree = if text.starts_with("#!") && path.metadata()?.permissions().mode() & 0o111 != 0 {
            let listed = Command::new(std::path::absolute(path)?)
                .arg("--list")
                .stderr(Stdio::inherit())
                .output()?;
            ensure!(listed.status.success(), "{shown} --list failed");
            json::load(&String::from_utf8_lossy(&listed.stdout))
                .with_context(|| format!("{shown} --list"))?
        } else if is_yaml || text.starts_with("---") || text.starts_with("all:") {
            yaml::load_as_ansible(text).with_context(|| shown.to_string())?
        } else {
            let mut section = ("ungrouped".to_owned(), String::new());
            for (index, line) in text.lines().enumerate() {
                inventory
                    .read_ini(line.trim(), &mut section)
                    .with_context(|| format!("{shown}:{}", index + 1))?;
            }
            return Ok(inventory);
        };
        inventory
            .read_groups(&tree)
            .with_context(|| shown.to_string())?;
        Ok(inventory)
    }

    fn read_ini(&mut self, line: &str, section: &mut (String, String)) -> Result<()> {
        if line.is_empty() || line.starts_with(['#', ';']) {
            return Ok(());
        }
        if let Some(header) = line.strip_prefix('[') {
            let (header, _) = header
                .split_once(']')
                .context("the section's name lacks its `]`")?;
            let (group, kind) = header.split_once(':').unwrap_or((header, ""));
            *section = (group.to_owned(), kind.to_owned());
            return Ok(());
        }
        let variable = |pair: &str| {
            let (name, value) = pair
                .split_once('=')
                .context("a variable is written NAME=VALUE")?;
            anyhow::Ok((
                Value::from(name.trim()),
                Value::from(value.trim().trim_matches(['"', '\''])),
            ))
        };
        let words = || {
            shlex::split(line)
                .filter(|words| !words.is_empty())
                .context("a quote is not closed")
        };
        let group = self.groups.entry(section.0.clone()).or_default();
        match section.1.as_str() {
            "vars" => group.variables.extend([variable(line)?]),
            "children" => group.children.extend([words()?.remove(0)]),
            "" => {
                let words = words()?;
                let variables = words[1..]
                    .iter()
                    .map(|pair| variable(pair))
                    .collect::<Result<_>>()?;
                self.add_hosts(&section.0, &words[0], &variables)?;
            }
            other => bail!("a section holds hosts, `vars` or `children`, not `{other}`"),
        }
        Ok(())
    }

    /// A YAML inventory nests mappings where a script's JSON has lists of names.
    fn read_groups(&mut self, groups: &Value) -> Result<()> {
        for (name, group) in named(Some(groups)) {
            if name == "_meta" {
                for (host, variables) in named(group.get("hostvars")) {
                    self.hosts
                        .entry(host)
                        .or_default()
                        .extend(variables.as_map().cloned().unwrap_or_default());
                }
                continue;
            }
            for (hosts, variables) in named(group.get("hosts").or(group.as_list().map(|_| group))) {
                self.add_hosts(&name, &hosts, variables.as_map().unwrap_or(&Map::new()))?;
            }
            let entry = self.groups.entry(name).or_default();
            entry.variables.extend(
                group
                    .get("vars")
                    .and_then(Value::as_map)
                    .cloned()
                    .unwrap_or_default(),
            );
            entry.children.extend(
                named(group.get("children"))
                    .into_iter()
                    .map(|(child, _)| child),
            );
            if let Some(children) = group.get("children") {
                self.read_groups(children)?;
            }
        }
        Ok(())
    }

    fn add_hosts(&mut self, group: &str, pattern: &str, variables: &Map) -> Result<()> {
        for name in expand_ranges(pattern)? {
            let with_port = name
                .split_once(':')
                .filter(|(_, port)| port.parse::<u16>().is_ok());
            let name = with_port.map_or(name.as_str(), |(name, _)| name);
            let host = self.hosts.entry(name.to_owned()).or_default();
            host.extend(
                with_port.map(|(_, port)| (Value::from("ansible_port"), Value::from(port))),
            );
            host.extend(variables.clone());
            self.groups
                .entry(group.to_owned())
                .or_default()
                .hosts
                .insert(name.to_owned());
        }
        Ok(())
    }

    /// The group and all groups below it.
    fn family<'a>(&'a self, group: &'a str) -> IndexSet<&'a str> {
        let mut family = IndexSet::from([group]);
        let mut next = 0;
        while let Some(name) = family.get_index(next).copied() {
            family.extend(
                self.groups
                    .get(name)
                    .into_iter()
                    .flat_map(|group| &group.children)
                    .map(String::as_str),
            );
            next += 1;
        }
        family
    }

    fn members(&self, group: &str) -> IndexSet<&String> {
        if group == "all" {
            return self.hosts.keys().collect();
        } else if group == "ungrouped" {
            let own = self
                .groups
                .iter()
                .filter(|it| !IMPLICIT.contains(&it.0.as_str()));
            let grouped: IndexSet<_> = own.flat_map(|(_, group)| &group.hosts).collect();
            return self
                .hosts
                .keys()
                .filter(|it| !grouped.contains(it))
                .collect();
        }
        self.family(group)
            .iter()
            .filter_map(|name| self.groups.get(*name))
            .flat_map(|group| &group.hosts)
            .collect()
    }

    pub fn groups(&self) -> Map {
        let names = self.groups.keys().map(String::as_str).chain(["all"]);
        names
            .map(|name| {
                (
                    name,
                    Value::from_iter(self.members(name).into_iter().cloned()),
                )
            })
            .collect()
    }

    /// The longest way down from `all`. The count of rounds ends a circle.
    fn depths(&self) -> IndexMap<&str, usize> {
        let names = self.groups.keys().map(String::as_str).chain(IMPLICIT);
        let mut depths: IndexMap<_, _> = names.map(|it| (it, usize::from(it != "all"))).collect();
        for _ in 0..self.groups.len() {
            let mut is_settled = true;
            for (name, group) in &self.groups {
                let below = depths[name.as_str()] + 1;
                for child in &group.children {
                    if let Some(depth) = depths.get_mut(child.as_str()).filter(|it| **it < below) {
                        (*depth, is_settled) = (below, false);
                    }
                }
            }
            if is_settled {
                break;
            }
        }
        depths
    }

    /// In Ansible's order, each over the last: the inventory's variables of groups, `group_vars`,
    /// the inventory's of the host, and `host_vars`. A group wins over those above it.
    pub fn entries(&self) -> IndexMap<String, (Map, Doubts)> {
        let inline = |name: &str| self.groups.get(name).map(|group| &group.variables);
        let mut order = Vec::from_iter(self.depths());
        order.sort_by_cached_key(|&(name, depth)| {
            let priority = inline(name).and_then(|it| it.get(PRIORITY)?.to_string().parse().ok());
            (depth, priority.unwrap_or(1), name)
        });
        let filed = |kind: &str, name: &str| Variables::read(&self.folder.join(kind), name);
        let groups = order
            .iter()
            .map(|(name, _)| (self.members(name), inline(name), filed("group_vars", name)));
        let groups = Vec::from_iter(groups);
        let entry = |(host, own): (&String, &Map)| {
            let inherited = groups.iter().filter(|it| it.0.contains(host));
            let mut all = Variables::default();
            inherited
                .clone()
                .filter_map(|it| it.1)
                .for_each(|it| all.set(it));
            inherited.for_each(|it| all.add(&it.2));
            all.set(own);
            all.add(&filed("host_vars", host));
            let (values, doubts) = all.for_login(host);
            (host.clone(), (roster_entry(values.iter()), doubts))
        };
        self.hosts.iter().map(entry).collect()
    }
}

/// The roster key that one of Ansible's own variables stands for.
fn roster_key(variable: &str) -> Option<&'static str> {
    let short = variable.strip_prefix("ansible_")?;
    match short.strip_prefix("ssh_").unwrap_or(short) {
        "common_args" | "extra_args" => Some("ssh_options"),
        short => Some(RENAMED.iter().find(|(known, _)| *known == short)?.1),
    }
}

/// As in Salt, variables that are not Ansible's own become `minion_opts`.
fn roster_entry<'a>(variables: impl Iterator<Item = (&'a Value, &'a Value)>) -> Map {
    let mut entry = Map::new();
    for (name, value) in variables {
        let name = name.to_string();
        match roster_key(&name) {
            Some(key @ "ssh_options") => entry.insert(key, options_among(&value.to_string())),
            Some(key) => entry.insert(key, value.clone()),
            None if name.starts_with("ansible_") => None,
            None => entry.child("minion_opts").insert(name, value.clone()),
        };
    }
    if let Some(method) = entry.remove("become_method")
        && method.to_string().rsplit('.').next() == Some("doas")
        && let Some(becomes) = entry.get("sudo").cloned()
    {
        entry.insert("doas", becomes);
    }
    entry
}

/// The `-o` and `-J` arguments of an `ssh` command line, as `ssh_options`.
fn options_among(line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap_or_default();
    let options = words.windows(2).filter_map(|pair| match pair[0].as_str() {
        "-o" => Some(pair[1].clone()),
        "-J" => Some(format!("ProxyJump={}", pair[1])),
        _ => None,
    });
    options.collect()
}

fn named(collection: Option<&Value>) -> Vec<(String, &Value)> {
    match collection {
        Some(Value::Map(map)) => map
            .iter()
            .map(|(name, value)| (name.to_string(), value))
            .collect(),
        Some(Value::List(names)) => names.iter().map(|name| (name.to_string(), name)).collect(),
        _ => Vec::new(),
    }
}

/// `web[01:03]` and `db-[a:c]`, with an optional stride.
fn expand_ranges(pattern: &str) -> Result<Vec<String>> {
    let Some((before, (range, after))) = pattern
        .split_once('[')
        .and_then(|(a, rest)| Some((a, rest.split_once(']')?)))
    else {
        return Ok(vec![pattern.to_owned()]);
    };
    let bounds: Vec<&str> = range.split(':').collect();
    let stride = bounds.get(2).map_or(Ok(1), |stride| {
        stride.parse::<std::num::NonZeroUsize>().map(usize::from)
    })?;
    let (first, last) = (bounds[0], bounds.get(1).copied().unwrap_or_default());
    let items: Vec<String> = match (
        first.parse::<usize>(),
        last.parse::<usize>(),
        first.parse::<char>(),
        last.parse::<char>(),
    ) {
        (Ok(from), Ok(to), ..) if to < LONGEST_RANGE => (from..=to)
            .map(|n| format!("{n:0>0$}", first.len()))
            .collect(),
        (.., Ok(from), Ok(to)) => (from..=to).map(String::from).collect(),
        _ => bail!("[{range}] is not a range such as [01:20] or [a:f]"),
    };
    let endings = expand_ranges(after)?;
    ensure!(
        items.len() * endings.len() <= LONGEST_RANGE,
        "{pattern} names over {LONGEST_RANGE} hosts"
    );
    let names = items.iter().step_by(stride).flat_map(|item| {
        endings
            .iter()
            .map(move |end| format!("{before}{item}{end}"))
    });
    Ok(names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, text: &str) -> Result<Inventory> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        Inventory::read(&folder.path().join(name))
    }

    #[test]
    fn ini_and_yaml_inventories_give_the_same_roster() {
        let ini = "[web]\r\nw[08:09] ansible_port=2\r\n[web:vars]\r\nansible_user=inner\r\n\
             [live:children]\r\nweb\r\n[live:vars]\r\nansible_user=outer\r\nrack=r1\r\n";
        let yaml = "live:\n  vars: {ansible_user: outer, rack: r1}\n  children:\n    web:\n      \
             vars: {ansible_user: inner}\n      hosts:\n        w[08:09]: {ansible_port: '2'}\n";
        let wanted = yaml::load("{user: inner, minion_opts: {rack: r1}, port: '2'}").unwrap();
        for inventory in [
            read("hosts", ini).unwrap(),
            read("hosts.yml", yaml).unwrap(),
        ] {
            assert_eq!(Value::from(inventory.entries()["w09"].0.clone()), wanted);
            assert_eq!(
                inventory.groups().get("live"),
                Some(&Value::from(vec!["w08", "w09"]))
            );
        }
    }

    fn entries(files: &[(&str, &str)]) -> IndexMap<String, (Map, Doubts)> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let inventory = Inventory::read(&folder.path().join("hosts")).unwrap();
        inventory.entries()
    }

    /// The values are those that `ansible-inventory` gives.
    #[test]
    fn files_of_variables_have_ansibles_precedence() {
        let entries = entries(&[
            (
                "hosts",
                "alone\n[web]\nw e=own f=own\n[app]\nw\n[live:children]\nweb\napp\n\
                [web:vars]\na=inline\n[app:vars]\nansible_group_priority=2\n",
            ),
            ("group_vars/all.yml", "\u{feff}a: all\r\nb: all\r\n"),
            ("group_vars/ungrouped", "b: first\nb: ungrouped"),
            ("group_vars/live.json", r#"{"b": "live", "c": "live"}"#),
            ("group_vars/web/1.yml", "{c: one, d: web, g: {x: 1}}"),
            ("group_vars/web/2/x", "{c: two, e: web, g: {y: !unsafe z}}"),
            ("group_vars/web/3.txt", "c: unread"),
            ("group_vars/web.yml", "c: unread"),
            ("group_vars/app.yaml", "d: app"),
            ("host_vars/w.yml", "f: file"),
        ]);
        for (host, wanted) in [
            (
                "w",
                "{a: all, b: live, c: two, d: app, e: own, f: file, g: {y: z}}",
            ),
            ("alone", "{a: all, b: ungrouped}"),
        ] {
            let found = entries[host].0.get("minion_opts").unwrap();
            assert_eq!(found, &yaml::load(wanted).unwrap());
        }
    }

    #[test]
    fn what_cannot_be_read_stops_only_a_host_that_needs_it_to_log_in() {
        let entries = entries(&[
            ("hosts", "fine\nsealed\ncircle\nbroken\n"),
            (
                "group_vars/all/vault.yml",
                "$ANSIBLE_VAULT;1.1;AES256\n3132",
            ),
            (
                "group_vars/all/vars.yml",
                "word: !vault |\n  3132\nansible_password: '{{ word }}'\n\
                domain: example.org\nansible_host: '{{inventory_hostname}}.{{ domain }}'",
            ),
            ("host_vars/sealed", "ansible_user: '{{ word }}'"),
            ("host_vars/circle", "ansible_user: '{{ ansible_user }}'"),
            ("host_vars/broken", "a: 1\nb: c: d"),
        ]);
        let (fine, doubts) = &entries["fine"];
        doubts.raise().unwrap();
        assert_eq!(fine.get_str("host"), Some("fine.example.org"));
        assert_eq!(fine.get("passwd"), None);
        for (host, complaint) in [
            ("sealed", "`ansible_user`: it is encrypted by ansible-vault"),
            ("circle", "stands for itself"),
            ("broken", "host_vars/broken:2: "),
        ] {
            let error = entries[host].1.raise().unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }

    #[test]
    fn a_mistake_names_its_line() {
        let error = format!("{:#}", read("hosts", "[web]\nw1\nw2 port\n").err().unwrap());
        assert!(
            error.ends_with("hosts:3: a variable is written NAME=VALUE"),
            "{error}"
        );
    }
}
