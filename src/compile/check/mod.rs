//! `brine --check`: compiles each host's states for a pretended host, and looks them over.

pub mod profile;

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::complaint::Complaint;
use super::{Link, Master, Minion, Work};
use crate::data::matcher::Matcher;
use crate::data::{Arguments, Map, Value, locked, map};
use crate::function::Field;
use crate::roster::Target;
use crate::runtime::engine::keywords;
use crate::runtime::{Remote, python, registry};
use crate::template;
use crate::wire::{Call, Chunk, FileRef, Return};

/// Each finding, with the hosts that it holds for.
#[derive(Default)]
pub struct Findings {
    hosts: Vec<String>,
    errors: IndexMap<String, Vec<String>>,
    warnings: IndexMap<String, Vec<String>>,
}

/// Notes the calls that only a real host could answer.
struct Pretended {
    grains: Map,
    opts: Map,
    unanswered: Mutex<Vec<(Arc<str>, String)>>,
}

impl Link for Pretended {
    fn grains(&self) -> Result<Map> {
        Ok(self.grains.clone())
    }
}

impl Remote for Pretended {
    fn call(&self, Call { function, .. }: Call) -> Result<Return> {
        let stand_in: Value = match function.as_str() {
            // Asked only for slow grains that the profile lacks.
            "grains.item" => {
                return Ok(Return {
                    value: Ok(Map::new().into()),
                    retcode: 0,
                });
            }
            "cmd.run_all" => map! {"retcode" => 0, "stdout" => "", "stderr" => ""}.into(),
            "cmd.retcode" | "pkg.version_cmp" => 0.into(),
            "mine.get" | "user.info" | "group.info" | "network.interfaces" | "pkg.list_pkgs" => {
                Map::new().into()
            }
            name if registry::find_exec(name).is_some()
                || python::may_have(&self.opts, "function", name) =>
            {
                "".into()
            }
            name => bail!(registry::not_available(name, registry::exec_names())),
        };
        let note = format!(
            "{function} needs the host; the check went on as if it gave {}",
            stand_in.repr()
        );
        let located = template::call_site()
            .map(|place| (place.file.clone(), Complaint::at(&place, &note).explained));
        locked(&self.unanswered).push(located.unwrap_or(("".into(), note)));
        Ok(Return {
            value: Ok(stand_in),
            retcode: 0,
        })
    }
}

impl Findings {
    /// Checks one host, if `wanted` picks it. `mods` are the SLS names; without them, the top
    /// file's.
    pub fn check(
        &mut self,
        master: &Arc<Master>,
        target: &Target,
        profile: &Map,
        wanted: &Matcher,
        mods: Option<&str>,
    ) -> Result<()> {
        let sources = [
            profile::named(&target.id),
            profile.clone(),
            target.grains.clone(),
            map! {"id" => &target.id},
        ];
        let opts = master.thin_opts(&target.id, &target.minion_opts);
        let host = Arc::new(Pretended {
            grains: sources.into_iter().flatten().collect(),
            opts,
            unanswered: Mutex::default(),
        });
        let minion = Minion::new(master, &target.id, &target.minion_opts, host.clone());
        if !minion
            .scope()?
            .with_pillar(minion.pillar_for(None)?.data.clone())
            .is_matched_by(wanted, &target.id)?
        {
            return Ok(());
        }
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        match minion.prepare(
            "state.apply",
            Arguments::from(Vec::from_iter(mods.map(Value::from))),
        )? {
            Work::Run(run) => run
                .chunks
                .iter()
                .for_each(|chunk| look_over(chunk, &minion, &mut errors, &mut warnings)),
            Work::Done(Return {
                value: Ok(Value::Map(_)),
                ..
            }) => warnings.push("there are no states to run".into()),
            Work::Done(Return { value, .. }) => errors.extend(
                value
                    .unwrap_or_else(Value::from)
                    .items()
                    .iter()
                    .map(Value::to_string),
            ),
            Work::Call(call) => bail!("{} was not compiled", call.function),
        }
        for (file, note) in locked(&host.unanswered).drain(..) {
            // What fails to render after a pretended answer may well render after a real one.
            let doubtful = errors.extract_if(.., |error| {
                error.starts_with("Rendering") && error.contains(&format!("{file}:"))
            });
            warnings.extend(
                doubtful
                    .map(|error| format!("perhaps only for want of the host: {error}"))
                    .collect::<Vec<_>>(),
            );
            warnings.push(note);
        }
        for (kind, found) in [(&mut self.errors, errors), (&mut self.warnings, warnings)] {
            for finding in indexmap::IndexSet::<String>::from_iter(found) {
                kind.entry(finding).or_default().push(target.id.clone());
            }
        }
        self.hosts.push(target.id.clone());
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn shown(&self) -> Value {
        let list = |found: &IndexMap<String, Vec<String>>| -> Value {
            found
                .iter()
                .map(|(finding, hosts)| map! {"finding" => finding, "hosts" => hosts.clone()})
                .collect()
        };
        map! {
            "checked" => self.hosts.clone(),
            "errors" => list(&self.errors),
            "warnings" => list(&self.warnings),
        }
        .into()
    }
}

fn look_over(chunk: &Chunk, minion: &Minion, errors: &mut Vec<String>, warnings: &mut Vec<String>) {
    let (function, origin) = (chunk.function(), &chunk.origin);
    if let Err(error) = check_source(chunk, minion) {
        errors.push(format!("{origin}: {error:#}"));
    }
    if let Err(error) = keywords::check(&chunk.args) {
        errors.push(format!("{origin}: {error:#}"));
    }
    let entry = match registry::find_state(&function) {
        _ if python::may_have(&minion.opts, "state", &function) => return,
        Some(entry) => &entry.0,
        None => {
            return errors.push(format!(
                "{origin}: {}",
                registry::not_available(&function, registry::state_names())
            ));
        }
    };
    let fields = Field::flatten(entry.fields);
    let is_given = |field: &&Field| field.name() == "name" || chunk.args.contains_key(field.name());
    for field in fields
        .iter()
        .filter(|field| field.required && field.default.is_none() && !is_given(field))
    {
        errors.push(format!(
            "{origin}: {function} needs the argument {}",
            field.name()
        ));
    }
    if let Err(error) = entry.screen(&chunk.args) {
        return errors.push(format!("{origin}: {error:#}"));
    }
    if entry.reads_any_keyword(&chunk.args) {
        return;
    }
    for keyword in entry
        .undeclared(&chunk.args)
        .into_iter()
        .filter(|key| !keywords::is_global_or_of_guards(key))
    {
        let found = if entry.strict {
            &mut *errors
        } else {
            &mut *warnings
        };
        found.push(format!("{origin}: {}", entry.unknown_keyword(&keyword)));
    }
}

/// Of several sources, one is enough. If that is a template, it must parse.
fn check_source(chunk: &Chunk, minion: &Minion) -> Result<()> {
    let saltenv = chunk.args.get_str("saltenv").unwrap_or(&chunk.saltenv);
    let sources = chunk.args.get("source").map_or(&[][..], Value::items);
    let served: Option<Vec<_>> = sources
        .iter()
        .map(|source| FileRef::from_url(source.as_str()?, saltenv))
        .collect();
    let Some(served) = served.filter(|served| !served.is_empty()) else {
        return Ok(());
    };
    for file in &served {
        match minion.access.open(file)? {
            Some((tree, found)) if chunk.args.get_str("template") == Some("jinja") => {
                return template::check_syntax(
                    &minion.opts,
                    &file.path,
                    &String::from_utf8_lossy(&tree.content(&found)?),
                );
            }
            None if minion.access.list(file)?.folders.is_empty() => {}
            _ => return Ok(()),
        }
    }
    bail!(
        "there is no {} in saltenv '{saltenv}'",
        sources
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join(", nor ")
    )
}
