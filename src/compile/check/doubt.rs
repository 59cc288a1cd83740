//! Tells a real mistake from one that may be the fault of a made-up answer.

use std::collections::HashSet;

use super::findings::{Finding, Kind};
use super::{Check, names, skim};
use crate::compile::complaint::Complaint;
use crate::compile::custom::Side;
use crate::data::Value;
use crate::data::pattern::fnmatch;
use crate::runtime::engine::graph::reference;
use crate::runtime::engine::keywords::REQUISITES;
use crate::wire::Chunk;

/// No answer of a host's could mend a mistake whose message has one of these.
const CERTAIN: [&str; 4] = [
    "Jinja syntax error",
    "brine has no ",
    "there is no test named",
    "is not available",
];

impl Check<'_> {
    pub fn fail(&self, text: String, is_doubtful: bool) {
        let is_certain = CERTAIN.iter().any(|words| text.contains(words));
        let excuse = match () {
            () if is_certain => None,
            () if is_doubtful || self.lacks_own_grain(&text) => Some("the host"),
            () => self.lacks_pillar.get().then_some("some pillar"),
        };
        self.add([match excuse {
            Some(what) => Finding::new(
                Kind::Unchecked,
                format!("perhaps only for want of {what}: {text}"),
            ),
            None => Finding::new(Kind::Error, text),
        }]);
    }

    /// Whether a message is about a key that the tree's `_grains` may give only on a host.
    fn lacks_own_grain(&self, text: &str) -> bool {
        let key = text
            .split("has no attribute '")
            .nth(1)
            .and_then(|it| it.split('\'').next());
        let Some(key) = key else { return false };
        let modules = self.minion.master.custom(Side::Hosts).sources.get("grain");
        let mut names = modules
            .and_then(Value::as_map)
            .into_iter()
            .flat_map(|it| it.keys());
        names.any(|name| {
            let name = format!("{name}.{key}");
            !names::own_modules(&self.minion.master, Side::Hosts, "grain", &name).is_empty()
        })
    }

    pub fn doubts(&self, chunk: &Chunk) -> bool {
        self.doubtful.borrow().contains_key(&chunk.origin.file)
    }

    /// Whether a real host's answers could bring a state or an SLS of this name.
    fn may_appear(&self, module: &str, target: &str) -> bool {
        self.doubtful.borrow().values().any(|skim| {
            let includes = |it: &skim::Mention| it.kind == "include" && !it.is_certain;
            let has_module = module == "id" || skim.text.contains(&format!(" {module}."));
            let names = skim.text.lines().map(|line| {
                let line = line
                    .trim_start_matches([' ', '-'])
                    .trim_start_matches("name:");
                line.trim_matches([' ', ':', '"', '\'', '\r'])
            });
            skim.mentions.iter().any(includes)
                || has_module && names.into_iter().any(|name| fnmatch(target, name))
        }) || module == "sls" && self.is_doubtful_sls(target)
    }

    fn is_doubtful_sls(&self, name: &str) -> bool {
        let path = name.replace('.', "/");
        let doubtful = self.doubtful.borrow();
        [".sls", "/init.sls"]
            .iter()
            .any(|end| doubtful.contains_key(&format!("{path}{end}")))
    }

    /// So that the order of the others can still be checked.
    pub fn set_doubtful_requisites_aside(&self, chunks: &mut [Chunk]) {
        if self.doubtful.borrow().is_empty() {
            return;
        }
        let mut present = HashSet::new();
        for chunk in chunks.iter() {
            for name in [chunk.id.clone(), chunk.name.to_string()] {
                present.extend([(chunk.state.clone(), name.clone()), ("id".into(), name)]);
            }
            let files = chunk.sls.iter().chain(&chunk.included_from);
            present.extend(files.map(|sls| ("sls".into(), sls.clone())));
        }
        for chunk in chunks {
            let (origin, doubtful) = (chunk.origin.clone(), self.doubtful.borrow());
            let own_text = doubtful.get(&origin.file).map(|skim| &skim.text);
            let stays = |entry: &Value| {
                let (module, target) = reference(entry);
                let wanted = (module, target.to_string());
                let is_computed = own_text.is_some_and(|text| !text.contains(&wanted.1));
                if present.contains(&wanted)
                    || !is_computed && !self.may_appear(&wanted.0, &wanted.1)
                {
                    return true;
                }
                let text = format!(
                    "{origin}: only a host can tell if there is a {}: {target}",
                    wanted.0
                );
                self.add([Finding::new(Kind::Unchecked, text)]);
                false
            };
            for keyword in REQUISITES {
                if let Some(Value::List(entries)) = chunk.args.get_mut(keyword) {
                    entries.retain(stays);
                }
            }
        }
    }

    /// A mistake in putting the files together.
    pub fn report(
        &self,
        Complaint {
            explained,
            sentence,
        }: Complaint,
    ) {
        let extended = sentence.strip_prefix("Cannot extend ID '");
        let extended = extended.and_then(|rest| rest.split("' in '").next());
        let place = Finding::new(Kind::Error, &explained).location(&|file| self.find(file));
        let is_in_doubtful = place.is_some_and(|it| self.doubtful.borrow().contains_key(&it.file));
        let is_doubtful = match extended {
            Some(id) => self.may_appear("id", id),
            None => is_in_doubtful && !sentence.starts_with("Referenced"),
        };
        self.fail(explained, is_doubtful);
    }
}
