//! The syntax of ssh_config(5).

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};

use super::tokens::depends_on_host;
use super::{Destination, Settings};

/// OpenSSH's own limit.
const INCLUDE_DEPTH: usize = 16;

#[derive(Clone, Hash, PartialEq)]
pub struct Line {
    pub keyword: String,
    /// The keyword as the user spelt it.
    pub written: String,
    /// All that follows the keyword, for the commands that go to a shell.
    pub rest: String,
    pub words: Vec<String>,
    pub origin: String,
}

#[derive(Hash)]
pub enum Entry {
    Host(Line),
    Match(Line),
    Include(File),
    IncludeByHost(Include),
    Setting(Line),
}

/// One pattern of an `Include` line.
#[derive(Hash)]
pub struct Include {
    pattern: String,
    /// What a relative pattern starts from.
    base: PathBuf,
    depth: usize,
    origin: String,
}

impl Include {
    fn paths(&self, settings: &Settings) -> Result<Vec<PathBuf>> {
        let Some(pattern) = settings.path_with(&self.pattern, &settings.tokens_while_reading())
        else {
            return Ok(Vec::new());
        };
        let found = glob::glob(&self.base.join(pattern).to_string_lossy())
            .with_context(|| self.origin.clone())?;
        Ok(found.flatten().filter(|path| path.is_file()).collect())
    }

    fn read(&self, path: &Path) -> Result<File> {
        read(path, &self.base, self.depth + 1)
    }
}

/// Its blocks are indexed, since a file may name thousands of hosts and is read for each.
#[derive(Default, Hash)]
pub struct File {
    entries: Vec<Entry>,
    /// Where the blocks start that name a host outright, by its name in lower case.
    by_name: BTreeMap<String, Vec<usize>>,
    /// Where the others start.
    general: Vec<usize>,
    pub wants_final_pass: bool,
    /// Whether what it means depends on more than its text: a program, a variable or another file.
    varies: bool,
}

impl File {
    fn new(entries: Vec<Entry>) -> File {
        let mut file = File::default();
        for (at, entry) in entries.iter().enumerate() {
            match entry {
                Entry::Host(line) if !line.words.iter().any(|word| is_pattern(word)) => {
                    for name in &line.words {
                        file.by_name
                            .entry(name.to_lowercase())
                            .or_default()
                            .push(at);
                    }
                }
                Entry::Host(_) | Entry::Match(_) => file.general.push(at),
                _ => file.general.extend((at == 0).then_some(0)),
            }
            file.wants_final_pass |= match entry {
                Entry::Match(line) => line.words.iter().any(|it| it.eq_ignore_ascii_case("final")),
                Entry::Include(inner) => inner.wants_final_pass,
                _ => false,
            };
            file.varies |= match entry {
                Entry::Match(line) => {
                    let criteria = line.rest.to_lowercase();
                    criteria.contains("exec") || criteria.contains("localnetwork")
                }
                Entry::Include(inner) => inner.varies,
                Entry::IncludeByHost(_) => true,
                Entry::Setting(line) => {
                    ["knownhostscommand", "proxycommand"].contains(&line.keyword.as_str())
                        || line.rest.contains('$')
                }
                Entry::Host(_) => false,
            };
        }
        File { entries, ..file }
    }

    /// All but the blocks of other hosts.
    pub fn entries_for(&self, name: &str) -> impl Iterator<Item = &Entry> {
        let own = self.by_name.get(&name.to_lowercase()).into_iter().flatten();
        let starts = std::collections::BTreeSet::from_iter(own.chain(&self.general));
        starts.into_iter().flat_map(|&start| {
            let is_inside = |entry: &&Entry| !matches!(entry, Entry::Host(_) | Entry::Match(_));
            let rest = self.entries[start + 1..].iter().take_while(is_inside);
            [&self.entries[start]].into_iter().chain(rest)
        })
    }
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '!'])
}

/// Client config files, read when first needed.
pub struct ConfigFiles {
    paths: Vec<PathBuf>,
    entries: OnceLock<Result<File, String>>,
    included_by_host: Mutex<HashMap<Reading, Arc<File>>>,
}

/// A file, when it was last changed, and how deep it is included.
type Reading = (PathBuf, SystemTime, usize);

impl Line {
    fn parse(text: &str, origin: String) -> Result<Self> {
        let (written, rest) = text.split_once([' ', '\t', '=']).unwrap_or((text, ""));
        let rest = rest.trim_start_matches([' ', '\t', '=']);
        let keyword = written.to_lowercase();
        let words = if keyword.ends_with("command") {
            Some(vec![rest.to_owned()])
        } else {
            split(rest)
        };
        let words = words.with_context(|| format!("{origin}: a quote is not closed"))?;
        if rest.is_empty() || words.is_empty() {
            bail!("{origin}: {written} needs a value");
        }
        Ok(Self {
            keyword,
            written: written.to_owned(),
            rest: rest.to_owned(),
            words,
            origin,
        })
    }

    pub fn from_option(option: &str) -> Result<Self> {
        Self::parse(option.trim(), format!("SSH option {option:?}"))
    }

    /// The words of a command that no shell reads.
    pub fn command_words(&self) -> Result<Vec<String>> {
        split(&self.rest).with_context(|| format!("{}: a quote is not closed", self.origin))
    }

    pub fn first(&self) -> &str {
        &self.words[0]
    }
}

/// Unlike a shell, OpenSSH keeps a backslash that escapes nothing, as in `DOMAIN\user`.
fn split(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut chars = text.chars().peekable();
    loop {
        while chars.next_if(|c| c.is_whitespace()).is_some() {}
        if matches!(chars.peek(), None | Some('#')) {
            return Some(words);
        }
        let (mut word, mut quote) = (String::new(), None);
        while let Some(c) = chars.next_if(|c| quote.is_some() || !c.is_whitespace()) {
            match c {
                '\\' => word.push(
                    chars
                        .next_if(|next| "\\\"'".contains(*next) || *next == ' ' && quote.is_none())
                        .unwrap_or(c),
                ),
                '"' | '\'' if quote.is_none() => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                _ => word.push(c),
            }
        }
        if quote.is_some() {
            return None;
        }
        words.push(word);
    }
}

impl ConfigFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            entries: OnceLock::new(),
            included_by_host: Mutex::default(),
        }
    }

    /// The files that `ssh` reads.
    pub fn standard() -> Self {
        Self::new(vec![
            super::expand_home("~/.ssh/config"),
            "/etc/ssh/ssh_config".into(),
        ])
    }

    pub(super) fn entries(&self) -> Result<&File> {
        let read_all = || {
            let present = self.paths.iter().filter(|path| path.exists());
            let files = present
                .map(|path| read(path, path.parent().unwrap_or(path), 0).map(Entry::Include));
            files
                .collect::<Result<_>>()
                .map(File::new)
                .map_err(|error| format!("{error:#}"))
        };
        self.entries
            .get_or_init(read_all)
            .as_ref()
            .map_err(|error| anyhow!("{error}"))
    }

    pub(super) fn included(&self, include: &Include, host: &Settings) -> Result<Vec<Arc<File>>> {
        let mut known = self.included_by_host.lock().unwrap();
        let mut files = Vec::new();
        for path in include.paths(host)? {
            let reading = (path.clone(), path.metadata()?.modified()?, include.depth);
            if !known.contains_key(&reading) {
                known.insert(reading.clone(), Arc::new(include.read(&path)?));
            }
            files.push(known[&reading].clone());
        }
        Ok(files)
    }

    /// Whether a login may go otherwise although these files stay the same.
    pub fn vary(&self) -> bool {
        self.entries().is_ok_and(|file| file.varies)
    }

    /// Every name on a `Host` line that is not a pattern.
    pub fn named_hosts(&self) -> Result<Vec<String>> {
        fn collect(file: &File) -> Vec<String> {
            let names = file.entries.iter().flat_map(|entry| match entry {
                Entry::Host(line) => line.words.clone(),
                Entry::Include(file) => collect(file),
                _ => Vec::new(),
            });
            names.filter(|name| !is_pattern(name)).collect()
        }
        Ok(collect(self.entries()?))
    }

    /// Whether the files name `host`, or give it an address or a route by a pattern.
    pub fn names_host(&self, host: &str) -> bool {
        let is_named = self
            .named_hosts()
            .is_ok_and(|hosts| hosts.iter().any(|named| named == host));
        let is_routed = |settings: Settings| {
            ["hostname", "proxyjump", "proxycommand"]
                .iter()
                .any(|key| settings.line(key).is_some())
        };
        is_named || self.settings_for(host).is_ok_and(is_routed)
    }

    fn settings_for(&self, host: &str) -> Result<Settings> {
        Settings::collect(
            self,
            &Destination {
                host: host.to_owned(),
                ..Default::default()
            },
        )
    }

    /// What these files set for `host`, as options for `ssh -o`.
    pub fn options_for(&self, host: &str) -> Result<Vec<String>> {
        let settings = self.settings_for(host)?;
        let mut lines: Vec<&Line> = settings.lines.values().flatten().collect();
        lines.sort_by_key(|line| &line.keyword);
        Ok(lines
            .iter()
            .map(|line| format!("{}={}", line.written, line.rest))
            .collect())
    }
}

impl std::hash::Hash for ConfigFiles {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.entries().ok().hash(state);
    }
}

fn read(path: &Path, base: &Path, depth: usize) -> Result<File> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut entries = Vec::new();
    for (index, text) in String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .lines()
        .enumerate()
    {
        let text = text.trim();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let line = Line::parse(text, format!("{}:{}", path.display(), index + 1))?;
        match line.keyword.as_str() {
            "host" => entries.push(Entry::Host(line)),
            "match" => entries.push(Entry::Match(line)),
            "include" if depth == INCLUDE_DEPTH => {
                bail!("{}: Include is nested too deeply", line.origin)
            }
            "include" => {
                for pattern in &line.words {
                    let include = Include {
                        pattern: pattern.clone(),
                        base: base.to_owned(),
                        depth,
                        origin: line.origin.clone(),
                    };
                    if depends_on_host(pattern) {
                        entries.push(Entry::IncludeByHost(include));
                        continue;
                    }
                    for path in include.paths(&Settings::new(String::new()))? {
                        entries.push(Entry::Include(include.read(&path)?));
                    }
                }
            }
            _ => entries.push(Entry::Setting(line)),
        }
    }
    Ok(File::new(entries))
}

/// Whether one of the patterns matches and no `!pattern` does.
pub fn matches_list<'a>(patterns: impl Iterator<Item = &'a str>, name: &str) -> bool {
    // Only `*` and `?` are special: brackets are part of `[host]:port`.
    let matches = |pattern: &str| match pattern.is_ascii() && !is_pattern(pattern) {
        true => pattern.eq_ignore_ascii_case(name),
        false => wildmatch::WildMatch::new_case_insensitive(pattern).matches(name),
    };
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded) => return false,
            Some(_) => {}
            None => found = found || matches(pattern),
        }
    }
    found
}
