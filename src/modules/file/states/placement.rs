//! Putting content at a path: what `file.managed`, `file.serialize` and `file.recurse` have in
//! common.

use std::sync::Arc;

use super::manner::Manner;
use crate::data::diff;
use crate::modules::file::ownership::Wanted;
use crate::runtime::prelude::*;
use crate::runtime::source::Content;

const HIDDEN_DIFF: &str = "<show_changes=False>";

/// Of a larger file, a dry run remembers only that it will be there.
pub const MOST_FORESEEN: u64 = 1 << 20;
/// How much of its new files' content one dry run shows.
const MOST_PREVIEWED: usize = 4 << 20;

#[derive(Default)]
struct Previewed(usize);

pub struct Placement {
    pub path: PathBuf,
    /// `None` leaves an existing file's content alone, and makes a new one empty.
    pub content: Option<Content>,
    /// Salt reports the mode of a new file that has a source, even if none was asked for.
    pub has_source: bool,
    pub wanted: Wanted,
    pub manner: Manner,
}

/// What is at the path, measured against the content.
enum Found {
    Nothing,
    Same,
    Different(String),
    /// With the diff from what the link leads to, which may be empty.
    LinkInTheWay(String),
}

type Check = Box<dyn FnOnce(&Content, &Host) -> Result<()>>;

impl Placement {
    pub fn plan(self, host: &Host) -> Result<Plan> {
        self.plan_checked(Box::new(|_, _| Ok(())), host)
    }

    /// `check` may refuse the content, just before it would be written.
    pub fn plan_checked(mut self, check: Check, host: &Host) -> Result<Plan> {
        let found = self.look(host)?;
        let name = self.path.display().to_string();
        let mut predicted = match &found {
            Found::Nothing if self.manner.new_file_diff => {
                map! {"diff" => self.describe(None, host).map(|diff| self.shown(&diff))?}
            }
            Found::Nothing => map! {"newfile" => &name},
            Found::Same => Map::new(),
            Found::LinkInTheWay(diff) if diff.is_empty() => Map::new(),
            Found::Different(diff) | Found::LinkInTheWay(diff) => map! {"diff" => self.shown(diff)},
        };
        if !matches!(found, Found::Nothing) {
            predicted.extend(self.wanted.differences(
                &self.path,
                self.manner.follow_symlinks,
                host,
            )?);
            predicted.extend(self.manner.labels.differences(&self.path, host)?);
        }
        let prediction = if predicted.is_empty() && !matches!(found, Found::LinkInTheWay(_)) {
            Outcome::ok(format!("The file {name} is in the correct state"))
        } else {
            let note =
                "Note: No changes made, actual changes may\nbe different due to other states.";
            let preview = self.foresee(&found, host)?;
            let comment = format!("The file {name} is set to be changed\n{note}{preview}");
            self.muted(&found, Outcome::pending(comment).with_changes(predicted))
        };
        Ok(Plan::predict(prediction, move |live| {
            self.carry_out(found, check, live)
        }))
    }

    /// Tells the later states of a dry run of the content. Returns a new file's, for the comment:
    /// `changes` keep Salt's form, which scripts read.
    fn foresee(&self, found: &Found, host: &Host) -> Result<String> {
        if !host.foresees() {
            return Ok(String::new());
        }
        let content = match (&self.content, found) {
            (None, Found::Nothing) => Some([].into()),
            (None, _) => return Ok(String::new()),
            (Some(content), _) if content.size(host)? > MOST_FORESEEN => None,
            (Some(content), _) => content.bytes(host).ok(),
        };
        let path = match self.manner.follow_symlinks {
            true => host.real_path(&self.path),
            false => self.path.clone(),
        };
        host.foresee(
            &path,
            Thing::File(content.clone()),
            self.wanted.attributes(),
        );
        let is_private = self.wanted.mode.is_some_and(|Mode(mode)| mode & 0o044 == 0);
        let is_wanted = self.manner.shows_changes() && !self.manner.new_file_diff && !is_private;
        let shown = content.filter(|it| is_wanted && !it.is_empty() && !diff::is_binary(it));
        let fits = |content: &Arc<[u8]>| {
            host.memo(|Previewed(size)| {
                *size += content.len();
                *size <= MOST_PREVIEWED
            })
        };
        let shown = shown
            .filter(|_| matches!(found, Found::Nothing))
            .filter(fits);
        Ok(shown.map_or_else(String::new, |it| {
            format!("\n{}", diff::describe(&[], &it).trim_end())
        }))
    }

    fn look(&mut self, host: &Host) -> Result<Found> {
        Ok(match &self.content {
            Some(_) if !self.manner.follow_symlinks && host.is_link(&self.path) => {
                Found::LinkInTheWay(self.describe(Some(&self.path.clone()), host)?)
            }
            _ if host.metadata(&self.path)?.is_none() => Found::Nothing,
            Some(content) if !content.is_at(&self.path, host)? => {
                let needs_diff = self.manner.shows_changes() || self.ignores_some_changes();
                Found::Different(if needs_diff {
                    self.describe(Some(&self.path.clone()), host)?
                } else {
                    String::new()
                })
            }
            _ => Found::Same,
        })
    }

    fn describe(&mut self, old: Option<&Path>, host: &Host) -> Result<String> {
        let Some(content) = &mut self.content else {
            return Ok(String::new());
        };
        let old_size = old
            .and_then(|old| host.metadata(old).ok()?)
            .filter(|found| found.is_file())
            .map(|found| found.len());
        let old = old.filter(|_| old_size.is_some());
        if old_size.unwrap_or(0).max(content.size(host)?) > diff::MAX_DIFFED {
            let start = old
                .map(|old| host.start_of(old))
                .transpose()?
                .unwrap_or_default();
            return Ok(diff::describe_large(&start, &start));
        }
        // Kept, so that it is fetched once.
        let new = content.bytes(host)?;
        *content = Content::Bytes(new.clone());
        Ok(diff::describe(
            &old.map(|old| host.read(old))
                .transpose()?
                .flatten()
                .unwrap_or_default(),
            &new,
        ))
    }

    fn shown(&self, diff: &str) -> String {
        if self.manner.shows_changes() {
            diff
        } else {
            HIDDEN_DIFF
        }
        .to_owned()
    }

    fn ignores_some_changes(&self) -> bool {
        self.manner.ignore_ordering
            || self.manner.ignore_whitespace
            || !self.manner.ignore_comment_characters.is_empty()
    }

    /// Marks an outcome whose changes should not set other states off.
    fn muted(&self, found: &Found, outcome: Outcome) -> Outcome {
        let Found::Different(diff) = found else {
            return outcome;
        };
        let essence = |mark: char| {
            let lines = diff
                .lines()
                .skip(2)
                .filter_map(|line| line.strip_prefix(mark));
            let uncommented = |line: &str| {
                let marks = self.manner.ignore_comment_characters.iter();
                let line = marks.fold(line, |line, mark| {
                    line.split(mark.as_str()).next().unwrap_or_default()
                });
                if self.manner.ignore_whitespace {
                    line.trim()
                } else {
                    line
                }
                .to_owned()
            };
            let mut lines: Vec<_> = lines
                .map(uncommented)
                .filter(|line| !line.is_empty())
                .collect();
            lines.sort();
            lines
        };
        let is_cosmetic =
            self.ignores_some_changes() && diff.starts_with("---") && essence('+') == essence('-');
        if is_cosmetic {
            outcome.with_extra("skip_req", true)
        } else {
            outcome
        }
    }

    fn carry_out(mut self, found: Found, check: Check, live: &Live) -> Result<Outcome> {
        self.wanted.check()?;
        let name = self.path.display().to_string();
        let mut changes = match &found {
            Found::Same => match self.manner.enforce(&self.path, &self.wanted, live)? {
                Ok(changes) => changes,
                Err(refusal) => return Ok(refusal),
            },
            _ => {
                let mut changes = match &found {
                    Found::LinkInTheWay(diff) if diff.is_empty() => {
                        map! {"diff" => "Replace symbolic link with regular file"}
                    }
                    Found::Different(diff) | Found::LinkInTheWay(diff) => {
                        map! {"diff" => self.shown(diff)}
                    }
                    _ if self.content.is_none() => map! {"new" => format!("file {name} created")},
                    _ if self.manner.new_file_diff => {
                        map! {"diff" => self.describe(None, live).map(|diff| self.shown(&diff))?}
                    }
                    _ => map! {"diff" => "New file"},
                };
                let content = self.content.clone().unwrap_or_else(|| Vec::new().into());
                check(&content, live)?;
                if let Some(refusal) =
                    self.manner
                        .vet(&self.path, &content, self.wanted.attributes(), live)?
                {
                    return Ok(refusal);
                }
                changes.extend(self.write(&content, live)?);
                changes
            }
        };
        let outcome = match self
            .manner
            .labels
            .enforce(&self.path, live)
            .map(|labelled| changes.extend(labelled))
        {
            Err(error) => Outcome::failed(format!("{error:#}")),
            Ok(()) if changes.contains_key("new") => Outcome::ok("Empty file"),
            Ok(()) if changes.is_empty() => {
                Outcome::ok(format!("File {name} is in the correct state"))
            }
            Ok(()) => Outcome::ok(format!("File {name} updated")),
        };
        Ok(self.muted(&found, self.wanted.confirm(outcome.with_changes(changes))))
    }

    /// Returns how the attributes differ from those of the old file, or of one that Salt has just
    /// created.
    fn write(&self, content: &Content, live: &Live) -> Result<Map> {
        let path = if self.manner.follow_symlinks {
            live.real_path(&self.path)
        } else {
            self.path.clone()
        };
        if !path.parent().is_some_and(|parent| live.is_folder(parent)) {
            ensure!(self.manner.makedirs, "Parent directory not present");
            live.create_parents(&path, self.wanted.for_parents(self.manner.dir_mode))?;
        }
        let mut draft = live.draft_for(&path)?;
        content
            .copy_to(&mut draft, live)
            .with_context(|| format!("cannot write {}", path.display()))?;
        let changes = match live.metadata(&path)? {
            Some(old) => self.wanted.differences_from(Attributes::of(&old)),
            None => {
                let mode = self
                    .wanted
                    .mode
                    .or(self.has_source.then(|| Mode(0o666 & !live.umask())));
                self.wanted
                    .with_mode(mode)
                    .differences_from(Attributes::of(&draft.metadata()?))
            }
        };
        if self.manner.keeps_backup(live)? && live.is_file(&path) {
            live.keep_backup(&path)?;
        }
        self.manner.labels.unlocking(&path, live, || {
            live.install(draft, &path, self.wanted.attributes())
        })?;
        Ok(changes)
    }
}

/// For a file whose content is not in question: only its owner, mode and labels.
pub fn plan_attributes(path: PathBuf, wanted: Wanted, manner: Manner, host: &Host) -> Result<Plan> {
    let name = path.display().to_string();
    let mut predicted = wanted.differences(&path, manner.follow_symlinks, host)?;
    predicted.extend(manner.labels.differences(&path, host)?);
    let comment = match (
        predicted.get("mode"),
        host.metadata(&path)?
            .and_then(|found| Attributes::of(&found).mode),
    ) {
        (Some(mode), Some(old)) => {
            format!(
                "File {name} will be updated with permissions {mode} from its current state of {}",
                Mode(old)
            )
        }
        _ => format!("File {name} not updated"),
    };
    let prediction =
        Outcome::new(predicted.is_empty().then_some(true), comment).with_changes(predicted);
    Ok(Plan::predict(prediction, move |live| {
        wanted.check()?;
        let mut changes = match manner.enforce(&path, &wanted, live)? {
            Ok(changes) => changes,
            Err(refusal) => return Ok(refusal),
        };
        changes.extend(manner.labels.enforce(&path, live)?);
        let comment = changes
            .is_empty()
            .then(|| format!("File {name} exists with proper permissions. No changes made."));
        Ok(wanted.confirm(Outcome::ok(comment.unwrap_or_default()).with_changes(changes)))
    }))
}
