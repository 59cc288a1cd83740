//! `brine --check`: compiles each host's states for a pretended host, and looks them over. It goes
//! on past each mistake. What may be the fault of a made-up answer is counted as unchecked.

mod doubt;
mod findings;
mod names;
mod pretended;
pub mod profile;
mod skim;
mod states;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

pub use self::findings::Findings;
use self::findings::{Finding, Kind};
use self::pretended::Pretended;
use self::profile::Profile;
use self::skim::Skim;
use super::complaint::Complaint;
use super::custom::Side;
use super::high::Loader;
use super::{Master, Minion, functions, grants, low};
use crate::data::matcher::Matcher;
use crate::data::{Map, Value, locked, map};
use crate::roster::Target;
use crate::runtime::python;
use crate::template::pipeline::Document;

/// The check of one host.
struct Check<'a> {
    minion: &'a Minion,
    host: &'a Pretended,
    found: RefCell<Vec<Finding>>,
    /// The SLS files that used a made-up answer or did not render, by their paths.
    doubtful: RefCell<HashMap<String, Skim>>,
    /// Part of the pillar is missing, so any later failure may follow from that.
    lacks_pillar: Cell<bool>,
    /// The grains that states set, which later templates may read.
    grains_to_come: RefCell<Vec<String>>,
    templates: Cell<usize>,
}

impl Findings {
    /// Checks one host, if `wanted` picks it. `mods` are the SLS names; without them, the top
    /// file's.
    pub fn check(
        &mut self,
        master: &Arc<Master>,
        target: &Target,
        profile: &Profile,
        wanted: &Matcher,
        mods: Option<&str>,
    ) -> Result<()> {
        let host = Arc::new(Pretended::new(master, profile.for_host(target, Map::new())));
        let new_minion = || Minion::new(master, &target.id, &target.minion_opts, host.clone());
        let mut found = Vec::new();
        if !profile.is_saved {
            let own = own_grains(&new_minion(), &mut found)?;
            *locked(&host.grains) = profile.for_host(target, own);
        }
        let minion = new_minion();
        let check = Check {
            minion: &minion,
            host: &host,
            found: found.into(),
            doubtful: RefCell::default(),
            lacks_pillar: Cell::default(),
            grains_to_come: RefCell::default(),
            templates: Cell::default(),
        };
        let pillar = check.pillar()?;
        let scope = minion.scope()?.with_pillar(pillar.clone());
        if !scope.is_matched_by(wanted, &target.id)? {
            return Ok(());
        }
        match check.states(mods, pillar) {
            Ok(count) => self.states += count,
            Err(error) => check.fail(format!("{error:#}"), false),
        }
        python::forget_modules(&scope);
        check.add(master.lender.take_lent().into_iter().map(|what| {
            Finding::new(Kind::Borrowed, format!("{what}, on the controller")).of(&what)
        }));
        self.templates += check.templates.get();
        self.add(&target.id, check.found.take(), &|file| check.find(file));
        Ok(())
    }
}

/// The tree's `_grains` run here, so that at least their names are right.
fn own_grains(minion: &Minion, found: &mut Vec<Finding>) -> Result<Map> {
    let master = &minion.master;
    let Some(modules) = master.custom(Side::Hosts).sources.get("grain") else {
        return Ok(Map::new());
    };
    let urls = modules
        .as_map()
        .into_iter()
        .flat_map(|it| it.values())
        .flat_map(Value::items);
    found.extend(urls.filter_map(|url| names::of_module(master, Side::Hosts, url.as_str()?)));
    let scope = minion.scope()?.with_calls_here();
    let grains = python::plugins::grains(&scope, &*scope.grains()?);
    python::forget_modules(&scope);
    master.lender.take_lent();
    let text = match &grains {
        Ok(_) => "the tree's _grains ran on this machine; a host's may differ".into(),
        Err(error) => format!("the tree's _grains did not run on this machine: {error:#}"),
    };
    found.push(Finding::new(Kind::Unchecked, text));
    Ok(grains.unwrap_or_default())
}

impl Check<'_> {
    fn add(&self, findings: impl IntoIterator<Item = Finding>) {
        self.found.borrow_mut().extend(findings);
    }

    /// Where a file of the states, or else of the pillar, is on disk.
    fn find(&self, file: &str) -> Option<PathBuf> {
        let files = &self.minion.master.files;
        let in_states = |name: &String| files.tree(name).ok()?.find(file).ok()?;
        let found = files.local_environments().iter().find_map(in_states);
        found.or_else(|| self.minion.master.pillars.find(file))
    }

    fn pillar(&self) -> Result<Arc<Map>> {
        let trial = self.host.once(|| self.minion.pillar_for(None));
        let pillar = trial.result?;
        let find = |file: &str| self.minion.master.pillars.find(file);
        let file_of = |finding: &Finding| finding.location(&find).map(|place| place.file);
        // A value that was not decrypted has no place.
        let doubtful: HashSet<_> = trial.notes.iter().map(file_of).collect();
        self.add(trial.notes);
        for Complaint { explained, .. } in &pillar.errors {
            if let Some(rest) = explained.strip_prefix("Failed to load ext_pillar ") {
                self.fail_external(rest.split(':').next().unwrap_or(rest), explained);
                continue;
            }
            let place = Finding::new(Kind::Error, explained).location(&find);
            let is_doubtful = match &place {
                Some(place) => doubtful.contains(&Some(place.file.clone())),
                None => doubtful.contains(&None) && explained.contains("to a dictionary"),
            };
            self.fail(explained.clone(), is_doubtful);
            let source = place
                .as_ref()
                .and_then(|it| std::fs::read_to_string(it.path.as_ref()?).ok());
            if let Some((place, source)) = place.zip(source) {
                self.report_mentions(&place.file, &skim::skim(&source), Side::Master, true);
            }
        }
        self.lacks_pillar.set(!pillar.errors.is_empty());
        Ok(pillar.data.clone())
    }

    /// Each source sees the pillar so far, so the failure of one may cause that of the next.
    fn fail_external(&self, source: &str, explained: &str) {
        let (master, name) = (&self.minion.master, format!("{source}.ext_pillar"));
        let own = python::sources_of(&master.custom(Side::Master).sources, "pillar", source);
        let mut lacks = match own.is_some() || explained.contains("is not available") {
            true => names::judge(master, Side::Master, "pillar", &name),
            false => Vec::new(),
        };
        lacks.retain(|it| it.kind == Kind::Error);
        if lacks.is_empty() {
            self.fail(explained.into(), false);
        }
        self.add(lacks);
        self.lacks_pillar.set(true);
    }

    /// Returns how many there are.
    fn states(&self, mods: Option<&str>, pillar: Arc<Map>) -> Result<usize> {
        let top = self
            .host
            .once(|| functions::to_apply(self.minion, mods, pillar));
        self.add(top.notes);
        let (scope, matches) = top.result?;
        let read = |path: &str, content: &[u8], render: &dyn Fn() -> Result<Document>| {
            Ok(self.read(path, content, render))
        };
        let mut loader = Loader::new(self.minion, &scope);
        loader.reader = &read;
        loader.load_all(&matches);
        let (mut high, mut errors) = (loader.high, loader.errors);
        high.apply_extensions(false, &mut errors);
        for (id, declaration) in &high.declarations {
            declaration.check_functions(id, &mut errors);
        }
        high.resolve_requisites(false, &mut errors);
        high.apply_exclusions();
        let chunks = low::chunks(high, &mut errors).into_iter();
        let mut chunks = Vec::from_iter(chunks.map(low::for_host));
        chunks.iter().for_each(super::secret_arguments::mark);
        self.set_doubtful_requisites_aside(&mut chunks);
        errors.extend(low::sort(&chunks).err().unwrap_or_default());
        errors.into_iter().for_each(|error| self.report(error));

        let setting = chunks.iter().filter(|chunk| chunk.state == "grains");
        self.grains_to_come
            .replace(setting.map(|chunk| chunk.name.to_string()).collect());
        grants::for_run(self.minion, &chunks);
        let pillar = low::with_text_keys(&*scope.pillar()?);
        let on_host = scope
            .with_opts(self.minion.opts.clone())
            .with_pillar(pillar);
        chunks
            .iter()
            .for_each(|chunk| self.look_over(chunk, &on_host));
        if chunks.is_empty() && self.doubtful.borrow().is_empty() {
            self.add([Finding::new(Kind::Warning, "there are no states to run")]);
        }
        self.drop_repeated_mentions();
        Ok(chunks.len())
    }

    /// In place of a file that does not render come the includes that it surely has.
    fn read(&self, path: &str, content: &[u8], render: &dyn Fn() -> Result<Document>) -> Document {
        let trial = self.host.with_each_guess(render);
        self.add(trial.notes);
        let result = match trial.result {
            Ok(document) if !trial.is_doubtful => return document,
            result => result,
        };
        let skim = skim::skim(&String::from_utf8_lossy(content));
        self.report_mentions(path, &skim, Side::Hosts, result.is_err());
        let document = result.unwrap_or_else(|error| {
            let message = format!("Rendering failed: {error:#}");
            let is_doubtful = trial.is_doubtful && !skim.surely_fails(path, &message);
            self.fail(message, is_doubtful);
            let sure = skim
                .mentions
                .iter()
                .filter(|it| it.kind == "include" && it.is_certain);
            let include = Value::from_iter(sure.map(|it| &it.name));
            Document::given(path, map! {"include" => include}.into())
        });
        self.doubtful.borrow_mut().insert(path.into(), skim);
        document
    }

    /// What is missing or borrowed among the names in a file's text.
    fn report_mentions(&self, path: &str, skim: &Skim, side: Side, is_unrendered: bool) {
        let is_call = |kind| kind == "function" || kind == "state" && side == Side::Hosts;
        for mention in skim.mentions.iter().filter(|it| is_call(it.kind)) {
            for mut finding in names::judge(&self.minion.master, side, mention.kind, &mention.name)
            {
                finding.text = format!("{path}:{}: {}", mention.line, finding.text);
                if finding.kind == Kind::Error && !(is_unrendered && mention.is_certain) {
                    finding.kind = Kind::Warning;
                    finding.text += " (if this line counts on the host)";
                }
                self.add([finding]);
            }
        }
    }

    /// A name that was met while rendering is also found in the text.
    fn drop_repeated_mentions(&self) {
        let mut found = self.found.borrow_mut();
        let key = |it: &Finding| Some((it.name.clone()?, it.text.split(": ").next()?.to_owned()));
        let sure: HashSet<_> = found
            .iter()
            .filter(|it| it.kind != Kind::Warning)
            .filter_map(key)
            .collect();
        let mut seen = HashSet::new();
        found.retain(|it| {
            key(it).is_none_or(|key| {
                !(it.kind == Kind::Warning && sure.contains(&key)) && seen.insert(key)
            })
        });
    }
}
