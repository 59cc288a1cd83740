//! `ext_pillar`. A source that fails, or that is not to be had, fails the pillar: a missing secret must
//! not become an empty one.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;

use super::{Compiler, Layer, file_tree, stack, vault};
use crate::compile::custom::Side;
use crate::compile::{Master, discreetly};
use crate::data::{Map, Mistake, Value, json, yaml};
use crate::fileserver::Tree;
use crate::fileserver::git::Remote;
use crate::runtime::python;
use crate::template::Unavailable;

pub struct Source {
    name: String,
    kind: Kind,
}

enum Kind {
    Command(String, fn(&str) -> Result<Value, Mistake>),
    Git(Vec<Remote>),
    Stack(Value),
    FileTree(Value),
    Vault(Value),
    /// The operator's own, or one of Salt's.
    Python(Value),
}

fn sources(master: &Master) -> Result<Vec<Source>> {
    let (opts, own) = (&master.opts, &master.custom(Side::Master).sources);
    let excluded = opts.get("exclude_ext_pillar").map_or(&[][..], Value::items);
    let mut sources = Vec::new();
    for entry in opts.get("ext_pillar").map_or(&[][..], Value::items) {
        for (name, settings) in entry
            .as_map()
            .context("The \"ext_pillar\" option is malformed")?
        {
            let command = || settings.get("command").unwrap_or(settings).to_string();
            let kind = match name.to_string().as_str() {
                _ if excluded.contains(name) => continue,
                name if python::sources_of(own, "pillar", name).is_some() => {
                    Kind::Python(settings.clone())
                }
                "cmd_json" => Kind::Command(command(), json::load),
                "cmd_yaml" => Kind::Command(command(), yaml::load),
                "git" => Kind::Git(
                    settings
                        .items()
                        .iter()
                        .map(|entry| Remote::new(entry, "git_pillar", opts))
                        .collect::<Result<_>>()?,
                ),
                "stack" => Kind::Stack(settings.clone()),
                "vault" => Kind::Vault(settings.clone()),
                "file_tree" => Kind::FileTree(settings.clone()),
                _ => Kind::Python(settings.clone()),
            };
            sources.push(Source {
                name: name.to_string(),
                kind,
            });
        }
    }
    Ok(sources)
}

impl Compiler<'_> {
    pub fn add_external(&mut self, pillar: &mut Map) -> Result<()> {
        let master = self.master;
        let sources = master
            .pillars
            .external
            .get_or_init(|| sources(master).map_err(|error| format!("{error:#}")));
        for Source { name, kind } in sources.as_ref().map_err(|message| anyhow!("{message}"))? {
            let scope = self.scope.with_pillar(pillar.clone());
            let data = match kind {
                Kind::Command(line, parse) => from_command(line, scope.id(), *parse),
                Kind::Git(remotes) => self.read_git(remotes),
                Kind::Stack(settings) => stack::read(settings, &scope),
                Kind::Vault(settings) => vault::read(settings, &scope),
                Kind::FileTree(settings) => file_tree::read(settings, master, &scope),
                Kind::Python(settings) => {
                    python::plugins::pillar(&scope, name, settings, pillar).map_err(without_values)
                }
            };
            match data {
                Ok(data) => {
                    // Git's files have been noted one by one.
                    if !matches!(kind, Kind::Git(_)) {
                        self.layers
                            .push(Layer::given(&format!("ext_pillar {name}"), &data));
                    }
                    self.merging.merge(pillar, data)
                }
                Err(error) => self.errors.push(
                    format!("Failed to load ext_pillar {name}: {}", discreetly(&error)).into(),
                ),
            }
        }
        Ok(())
    }

    /// Each remote has its own top file, and may include from the others of its environment.
    fn read_git(&mut self, remotes: &[Remote]) -> Result<Map> {
        let mut chosen = Vec::new();
        for remote in remotes {
            let (branch, environment) = match (
                remote.option("branch").unwrap_or("master".into()),
                self.pillarenv,
            ) {
                (branch, wanted)
                    if branch == "__env__" || remote.options.is_set("all_saltenvs") =>
                {
                    let by_name = wanted
                        .filter(|name| *name != "base")
                        .map_or(remote.base(), str::to_owned);
                    (
                        remote.option("all_saltenvs").unwrap_or(by_name),
                        wanted.unwrap_or("base").to_owned(),
                    )
                }
                (branch, _) => (
                    branch.clone(),
                    if branch == remote.base() {
                        "base".into()
                    } else {
                        branch
                    },
                ),
            };
            let environment = remote.option("env").unwrap_or(environment);
            if self.pillarenv.is_none_or(|only| only == environment) {
                let root = remote
                    .root(&branch, &Map::new())?
                    .with_context(|| format!("{} has no branch or tag {branch}", remote.shown()))?;
                chosen.push((environment, root));
            }
        }
        let mut pillar = Map::new();
        let shares = self
            .master
            .opts
            .get("git_pillar_includes")
            .is_none_or(Value::is_truthy);
        for (environment, own) in chosen.iter().filter(|(_, root)| root.mountpoint.is_empty()) {
            let others = chosen
                .iter()
                .filter(|(other, _)| shares && other == environment)
                .map(|(_, root)| root);
            let tree = Arc::new(Tree::new(
                [own].into_iter().chain(others).cloned().collect(),
            ));
            let with_top = IndexMap::from([(environment.clone(), tree.clone())]);
            let data = self.read_top_files(
                &with_top,
                &|name| (name == environment).then(|| tree.clone()),
                &Map::new(),
            )?;
            self.merging.merge(&mut pillar, data);
        }
        Ok(pillar)
    }
}

/// Of Python's `FILE:LINE: TYPE: TEXT`, only the debug log gets the text.
fn without_values(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Unavailable>() || error.chain().count() > 1 {
        return error;
    }
    let whole = error.to_string();
    log::debug!("{whole}");
    let is_safe = |part: &&str| part.contains(".py:") || part.ends_with("Error");
    let parts = whole
        .split(": ")
        .take(2)
        .take_while(|it| is_safe(it) && !it.contains(' '));
    let shown: String = parts.map(|part| format!("{part}: ")).collect();
    anyhow!("{shown}an error whose text may hold a secret; -l debug shows it")
}

/// As in Salt, no shell reads the line. `%s` is the host's ID.
fn from_command(line: &str, id: &str, parse: fn(&str) -> Result<Value, Mistake>) -> Result<Map> {
    let words = shlex::split(line).context("the command has an unclosed quote")?;
    let mut words = words.iter().map(|word| word.replace("%s", id));
    let program = words.next().context("the command is empty")?;
    let output = std::process::Command::new(&program)
        .args(words)
        .output()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}): {}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    match parse(str::from_utf8(&output.stdout)?)
        .with_context(|| format!("the output of {program}"))?
    {
        Value::Map(data) => Ok(data),
        Value::Null => Ok(Map::new()),
        other => bail!("{program} printed a {}, not a dict", other.type_name()),
    }
}
