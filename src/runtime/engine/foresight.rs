//! Lets a dry run allow for its earlier states. Files that they would write are foreseen exactly. Of
//! a package or a command, it can only be guessed whether it brings what a later state lacks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::data::{Value, locked};
use crate::runtime::plan::Outcome;
use crate::sys::foreseen::{Foreseen, Notes, Sight, Thing};
use crate::wire::Chunk;

/// Words that say nothing of which package a path belongs to.
const COMMON: &str = "all app available bin cache client common conf config core data default dev \
    enabled etc file home http https lib local log main opt python root run sbin server service \
    share sites srv system tmp tools user usr utils var";
/// A program, and a word of the package that has it.
const KIN: [(&str, &str); 4] = [
    ("mysql", "mariadb"),
    ("npm", "nodejs"),
    ("gem", "ruby"),
    ("apache", "httpd"),
];
/// No package puts files there.
const USERS_OWN: [&str; 5] = ["/home", "/mnt", "/root", "/srv", "/tmp"];
/// The functions of `file` that change what is in a file, and make one if there is none.
const EDITING: [&str; 7] = [
    "append",
    "blockreplace",
    "keyvalue",
    "line",
    "prepend",
    "replace",
    "touch",
];
const GUESS: &str = "It depends on";
const REMOVING: [&str; 4] = ["absent", "dead", "purged", "removed"];

/// What the states of a module can bring, beyond the path or the name that they are given.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Programs, accounts, services, and files of the system.
    Software,
    /// The user's own code.
    Anything,
}

/// Declared by the modules, with their names.
pub struct Bringers(pub Reach, pub &'static [&'static str]);

inventory::collect!(Bringers);

fn declared_reach(chunk: &Chunk) -> Option<Reach> {
    let mut declared = inventory::iter::<Bringers>();
    let own = declared.find(|it| it.1.contains(&&*chunk.state));
    own.map(|it| it.0)
}

/// Whether it is the user's own code, of which a dry run says only that it would be run.
pub fn is_only_due(chunk: &Chunk, outcome: &Outcome) -> bool {
    declared_reach(chunk) == Some(Reach::Anything) && !outcome.comment.starts_with(GUESS)
}

/// A state that would change the host in ways that are not foreseen.
struct Pending {
    chunk: Arc<Chunk>,
    reach: Option<Reach>,
    /// Its name, and the other things that it is about.
    subjects: Vec<String>,
    words: Vec<String>,
}

#[derive(Default)]
pub struct Foresight {
    files: Arc<Mutex<Foreseen>>,
    pending: Mutex<Vec<Pending>>,
}

/// One state's turn in a dry run.
pub struct Turn<'a> {
    foresight: &'a Foresight,
    chunk: &'a Arc<Chunk>,
    /// The states that its requisites lead to, by their addresses.
    needs: &'a dyn Fn() -> HashSet<*const Chunk>,
    pub sight: Sight,
}

fn words(text: &str) -> Vec<String> {
    let all = text
        .split(|c: char| !c.is_ascii_alphabetic())
        .map(str::to_lowercase);
    let is_telling = |word: &String| word.len() > 2 && !COMMON.split(' ').any(|it| it == word);
    let mut words = Vec::from_iter(all.filter(is_telling));
    let kin = KIN
        .iter()
        .filter(|(_, other)| words.iter().any(|it| it.contains(other)));
    words.extend(Vec::from_iter(kin.map(|(program, _)| program.to_string())));
    words
}

/// Whether `text` has `word` with no letter or digit next to it.
fn mentions(text: &str, word: &str) -> bool {
    let is_apart = |next: Option<char>| next.is_none_or(|c| !c.is_alphanumeric());
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            is_apart(text[..at].chars().next_back())
                && is_apart(text[at + word.len()..].chars().next())
        })
}

impl Pending {
    fn of(chunk: &Arc<Chunk>, is_python: bool) -> Pending {
        let given = ["pkgs", "sources", "target", "home", "creates", "file"];
        let given = given
            .iter()
            // A link does not bring its target.
            .filter(|_| chunk.state != "file")
            .filter_map(|key| chunk.args.get(key))
            .flat_map(Value::items);
        let subjects = Vec::from_iter(given.chain([&chunk.name]).map(Value::to_string));
        Pending {
            chunk: chunk.clone(),
            reach: declared_reach(chunk).or(is_python.then_some(Reach::Anything)),
            words: words(&format!("{} {}", subjects.join(" "), chunk.state)),
            subjects,
        }
    }

    /// `thing` is a path, a name, or a command line. With `loosely`, `cloud` is a word of
    /// `cloudwatch`.
    fn may_bring(&self, thing: &str, is_needed: bool, loosely: bool) -> bool {
        let path = Some(Path::new(thing)).filter(|path| path.is_absolute());
        let names = |subject: &String| match path {
            Some(path) if subject.starts_with('/') => path.starts_with(subject),
            Some(path) => path.starts_with(Path::new("/home").join(subject)),
            None => mentions(thing, subject),
        };
        let is_part = |part: &String, whole: &String| match loosely {
            true => whole.contains(part),
            false => {
                whole.ends_with(part) || whole.starts_with(part) && whole.len() < part.len() + 3
            }
        };
        let is_akin = |word: &String| {
            self.words
                .iter()
                .any(|own| is_part(word, own) || is_part(own, word))
        };
        let is_users_own = path.is_some_and(|it| USERS_OWN.iter().any(|own| it.starts_with(own)));
        let file = path.and_then(Path::file_name).and_then(|it| it.to_str());
        self.subjects.iter().any(names)
            || match self.reach {
                None => false,
                Some(Reach::Software) => {
                    is_needed && !is_users_own || words(thing).iter().any(is_akin)
                }
                Some(Reach::Anything) => {
                    is_needed
                        || self
                            .subjects
                            .iter()
                            .any(|it| mentions(it, file.unwrap_or(thing)))
                }
            }
    }
}

impl Foresight {
    pub fn turn<'a>(
        &'a self,
        chunk: &'a Arc<Chunk>,
        needs: &'a dyn Fn() -> HashSet<*const Chunk>,
    ) -> Turn<'a> {
        let sight = Sight {
            foreseen: Some(self.files.clone()),
            notes: Arc::default(),
        };
        Turn {
            foresight: self,
            chunk,
            needs,
            sight,
        }
    }
}

impl Turn<'_> {
    /// The ID of the last of the earlier states that may bring one of these.
    fn bringer(&self, things: &[String], loosely: bool) -> Option<String> {
        let pending = locked(&self.foresight.pending);
        if things.is_empty() || pending.is_empty() {
            return None;
        }
        let needs = (self.needs)();
        let brings = |state: &&Pending| {
            let is_needed = needs.contains(&Arc::as_ptr(&state.chunk));
            things
                .iter()
                .any(|thing| state.may_bring(thing, is_needed, loosely))
        };
        pending
            .iter()
            .rfind(brings)
            .map(|state| state.chunk.id.clone())
    }

    fn after(id: &str, now: &str) -> Outcome {
        let now = now.trim_end();
        Outcome::pending(format!(
            "{GUESS} what '{id}' will do. As the host is now: {now}"
        ))
    }

    /// For a state whose module cannot work on the host as it is.
    pub fn despite_lack(&self, reason: &str) -> Option<Outcome> {
        let mut things = locked(&self.sight.notes).missed.clone();
        things.push(self.chunk.state.clone());
        self.bringer(&things, true)
            .map(|id| Turn::after(&id, reason))
    }

    /// For a state that its guards hold back now. They are commands, and see nothing foreseen.
    pub fn despite_guards(&self, veto: &str) -> Option<Outcome> {
        let has_vetoed =
            |(keyword, words): &(&'static str, &str)| veto.contains(words).then_some(*keyword);
        let keywords = [
            ("onlyif", "onlyif condition is false"),
            ("unless", "unless condition is true"),
        ];
        // With `creates` among them, it stays held back.
        let keyword = keywords
            .iter()
            .find_map(has_vetoed)
            .filter(|_| !veto.contains(" exist"))?;
        let guards = self.chunk.args.get(keyword)?.to_string();
        let files = locked(&self.foresight.files);
        let mut changing = files.paths().map(|path| path.display().to_string());
        if let Some(path) = changing.find(|path| mentions(&guards, path)) {
            return Some(Outcome::pending(format!(
                "{GUESS} {path}, which will change. As the host is now: {veto}"
            )));
        }
        drop(changing);
        drop(files);
        // States mostly add things, which makes an `onlyif` hold sooner than an `unless` fail.
        let parts = guards
            .split([' ', '\'', '"', ';'])
            .filter(|it| it.starts_with('/'));
        let things = Vec::from_iter(parts.chain([&*guards]).map(String::from));
        let id = self
            .bringer(&things, true)
            .filter(|_| keyword == "onlyif")?;
        Some(Turn::after(&id, veto))
    }

    /// Turns a failure, or a state with nothing to do, into a change where an earlier one may.
    pub fn judge(&self, outcome: Outcome) -> Outcome {
        let notes = locked(&self.sight.notes);
        let (name, comment) = (self.chunk.name.to_string(), &outcome.comment);
        let things = match outcome.result {
            Some(false) if trips_over_foreseen(&notes, comment) => {
                return Outcome::pending(format!(
                    "{GUESS} a file that is yet to be made. As the host is now: {comment}"
                ));
            }
            Some(false) => lacking(&notes, comment, self.chunk),
            Some(true) if outcome.changes.is_empty() => {
                let source = self
                    .chunk
                    .args
                    .get_str("source")
                    .filter(|_| self.chunk.fun == "rename");
                let subject = source.unwrap_or(&name).trim_end_matches('/');
                Vec::from_iter(notes.missed.iter().find(|it| *it == subject).cloned())
            }
            _ => Vec::new(),
        };
        match self.bringer(&things, outcome.result == Some(false)) {
            Some(id) => Turn::after(&id, comment),
            None => outcome,
        }
    }

    /// Whether it keeps content in a file that is missing now, and that an earlier state may bring.
    fn builds_on_what_is_to_come(&self, path: &Path) -> bool {
        let Chunk {
            state, fun, args, ..
        } = &**self.chunk;
        let sources = ["source", "contents", "contents_pillar", "contents_grains"];
        let keeps = args.get("replace").is_some_and(|it| !it.is_truthy())
            || !sources.iter().any(|key| args.contains_key(key));
        let edits = state == "ini" || EDITING.contains(&&**fun) || fun == "managed" && keeps;
        edits
            && !crate::sys::READER.exists(path)
            && !locked(&self.foresight.files).brings(path)
            && self.bringer(&[path.display().to_string()], true).is_some()
    }

    /// Remembers what the state would do, for those after it.
    pub fn end(self, outcome: &Outcome, is_python: bool) -> Vec<(PathBuf, Thing)> {
        let mut effects = std::mem::take(&mut locked(&self.sight.notes).effects);
        if outcome.result.is_some() {
            return Vec::new();
        }
        for (path, thing, _) in &mut effects {
            if matches!(thing, Thing::File(_)) && self.builds_on_what_is_to_come(path) {
                *thing = Thing::File(None);
            }
        }
        let moves_folder =
            self.chunk.fun == "rename" && matches!(effects[..], [(_, Thing::Gone, _)]);
        if (effects.is_empty() || moves_folder) && !REMOVING.contains(&&*self.chunk.fun) {
            locked(&self.foresight.pending).push(Pending::of(self.chunk, is_python));
        }
        let mut files = locked(&self.foresight.files);
        let mut made = Vec::new();
        for (path, thing, attributes) in effects {
            // Each file of a new folder names it again.
            if !matches!(thing, Thing::Folder) || !files.has_folder(&path) {
                files.add(path.clone(), thing.clone(), attributes);
                made.push((path, thing));
            }
        }
        made
    }
}

/// A command, or a read of content that is not known, has met a file that is only foreseen.
fn trips_over_foreseen(notes: &Notes, comment: &str) -> bool {
    let signs = [
        "No such file or directory",
        crate::sys::files::NOT_YET_KNOWN,
    ];
    notes.has_foreseen && signs.iter().any(|sign| comment.contains(sign))
}

/// What a state has failed for want of: that which it did not find, and which its message names.
fn lacking(notes: &Notes, comment: &str, chunk: &Chunk) -> Vec<String> {
    let is_of_template = chunk.args.is_set("template") && comment.contains("Jinja");
    let is_target = |missed: &String| Path::new(&chunk.name.to_string()).starts_with(missed);
    let is_cause = |missed: &&String| {
        if is_of_template {
            !is_target(missed)
        } else {
            mentions(comment, missed)
        }
    };
    let mut things = Vec::from_iter(notes.missed.iter().filter(is_cause).cloned());
    for program in notes.refused.iter().filter_map(|it| it.rsplit('/').next()) {
        if is_of_template || mentions(comment, program) {
            things.extend([program.to_owned(), chunk.state.clone()]);
        }
    }
    things
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    fn pending(state: &str, name: &str) -> Pending {
        let args = map! {};
        let chunk = Chunk {
            state: state.into(),
            name: name.into(),
            args,
            ..Chunk::default()
        };
        Pending::of(&chunk.into(), false)
    }

    #[test]
    fn a_repository_brings_its_list() {
        let chunk = Chunk {
            state: "pkgrepo".into(),
            args: map! {"file" => "/etc/apt/sources.list.d/a.list"},
            ..Chunk::default()
        };
        let repository = Pending::of(&chunk.into(), false);
        assert!(repository.may_bring("/etc/apt/sources.list.d/a.list", false, true));
        assert!(!repository.may_bring("/etc/apt/sources.list.d/b.list", false, true));
    }

    #[test]
    fn a_state_brings_only_what_it_is_about_or_what_needs_it() {
        for (state, name, thing, is_needed, brings) in [
            ("pkg", "openssh-server", "/etc/ssh/sshd_config", false, true),
            ("pkg", "mariadb-server", "mysql_database", false, true),
            ("pkg", "tree", "/etc/app/server.conf", false, false),
            ("pkg", "tree", "/etc/app/server.conf", true, true),
            ("pkg", "tree", "/srv/site.conf", true, false),
            ("pkg", "cloudwatch", "/etc/cloud.cfg", false, false),
            ("cmd", "make >/srv/out.conf", "/srv/out.conf", false, true),
            ("cmd", "make >/srv/out.log", "/srv/out.conf", false, false),
            ("user", "al", "al", false, true),
            ("user", "al", "/home/al/.profile", false, true),
            ("user", "al", "alice", true, false),
            ("archive", "/opt/app", "/opt/app/conf", false, true),
            ("archive", "/opt/app", "/opt/apple", true, false),
        ] {
            assert_eq!(
                pending(state, name).may_bring(thing, is_needed, false),
                brings,
                "{name} {thing}"
            );
        }
    }
}
