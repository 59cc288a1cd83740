//! `file.directory`.

use std::collections::HashSet;

use super::clean;
use crate::modules::file::ownership::{Owner, Wanted};
use crate::modules::file::patterns::Patterns;
use crate::runtime::prelude::*;
use crate::sys::removal::Removal;

const RECURSE_KINDS: [&str; 6] = [
    "user",
    "group",
    "mode",
    "ignore_files",
    "ignore_dirs",
    "silent",
];

state! {
    /// Keep a folder, with its owner and mode and, if asked, those of all in it.
    #[screen(super::screen::by_arguments)]
    "file.directory" => directory(Directory {
        /// The folder's path.
        name: String,
        owner: Owner,
        /// The mode of folders.
        dir_mode: Option<Mode>,
        /// Another name for `dir_mode`.
        mode: Option<Mode>,
        /// The mode of files, under `recurse`; else `dir_mode`.
        file_mode: Option<Mode>,
        /// What to set on all below: `user`, `group`, `mode`; with `ignore_files`, `ignore_dirs` or
        /// `silent`.
        recurse: Vec<String>,
        /// How many levels `recurse` goes down.
        max_depth: Option<usize>,
        /// Create missing parents.
        makedirs: bool,
        /// Remove all in it that no required `file` state manages.
        clean: bool,
        /// What `clean` spares: shell patterns, or `E@` and a regular expression.
        exclude_pat: Patterns,
        /// Set the attributes of what links point to, not of the links.
        follow_symlinks: bool,
        /// Remove a file or link that is in the way.
        force: bool,
        /// Move a file or link that is in the way to this path.
        backupname: Option<PathBuf>,
        /// Accept a link to a folder.
        allow_symlink: bool = true,
        /// Leave the attributes of the folder itself alone.
        children_only: bool,
    }),
}

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    /// For the folder itself.
    pub wanted: Wanted,
    pub makedirs: bool,
    pub(super) options: Options,
}

#[derive(Default)]
pub struct Options {
    /// For the files and the folders below it.
    below: Option<(Option<Wanted>, Option<Wanted>)>,
    /// What `recurse` covers, which is all that Salt reports for the folder itself.
    reported: Option<Wanted>,
    max_depth: Option<usize>,
    clean: Option<Patterns>,
    follow_links: bool,
    children_only: bool,
    silent: bool,
    complaint: Option<String>,
}

fn directory(args: Directory, host: &Host) -> Result<Plan> {
    ensure!(
        !(args.clean && args.max_depth.is_some()),
        "Cannot specify both max_depth and clean"
    );
    let path: PathBuf = host.state_path(&args.name)?.components().collect();
    let wanted = args.owner.wanted(args.dir_mode.or(args.mode), host);
    let has = |kind: &str| args.recurse.iter().any(|given| given == kind);
    ensure!(
        args.recurse
            .iter()
            .all(|kind| RECURSE_KINDS.contains(&kind.as_str())),
        "Types for \"recurse\" limited to \"{}\".",
        RECURSE_KINDS.join("\", \"")
    );
    ensure!(
        !(has("ignore_files") && has("ignore_dirs")),
        "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same \
         time."
    );
    let covered = |mode: Option<Mode>| Wanted {
        user: wanted.user.clone().filter(|_| has("user")),
        group: wanted.group.clone().filter(|_| has("group")),
        mode: mode.filter(|_| has("mode")),
    };
    let (for_files, for_folders) = (
        covered(args.file_mode.or(wanted.mode)),
        covered(wanted.mode),
    );
    let unnamed = [("group", &wanted.group), ("user", &wanted.user)]
        .into_iter()
        .find(|(kind, named)| has(kind) && named.is_none());
    let options = Options {
        reported: (!args.recurse.is_empty()).then(|| for_folders.clone()),
        below: (!args.recurse.is_empty()).then(|| {
            (
                (!has("ignore_files")).then_some(for_files),
                (!has("ignore_dirs")).then_some(for_folders),
            )
        }),
        max_depth: args.max_depth,
        follow_links: args.follow_symlinks,
        children_only: args.children_only,
        silent: has("silent"),
        complaint: unnamed.map(|(kind, _)| {
            format!(
                "{kind} not specified, but configured as a target for recursive ownership \
                 management"
            )
        }),
        clean: args.clean.then_some(args.exclude_pat),
    };
    let folder = Folder {
        path,
        wanted,
        makedirs: args.makedirs,
        options,
    };
    let is_link = host.is_link(&folder.path);
    if host.is_file(&folder.path) || (is_link && (args.force || !args.allow_symlink)) {
        return folder.plan_clearing(args.force, args.backupname, host);
    }
    folder.plan(host)
}

impl Folder {
    fn plan_clearing(self, force: bool, backup: Option<PathBuf>, host: &Host) -> Result<Plan> {
        let (name, is_file) = (self.path.display().to_string(), host.is_file(&self.path));
        host.foresee(&self.path, Thing::Folder, self.wanted.attributes());
        let (kind, mut predicted) = (if is_file { "File" } else { "Symlink" }, Map::new());
        let Some(backup) = backup.map(|backup| self.path.with_file_name("").join(backup)) else {
            ensure!(
                force,
                "Specified location {name} exists and is a {}",
                kind.to_lowercase()
            );
            let removal = host.removal([&self.path], &[])?;
            predicted.insert("forced", format!("{kind} would be forcibly replaced"));
            predicted.insert(&name, map! {"directory" => "new"});
            return Ok(Plan::change(
                format!("The following files will be changed:\n{name}: directory - new\n"),
                predicted,
                move |live| {
                    self.wanted.check()?;
                    removal.carry_out(live)?;
                    live.record("forced", format!("{kind} was forcibly replaced"));
                    self.create(live)
                },
            ));
        };
        if host.entry(&backup)? != Entry::Missing {
            ensure!(
                force,
                "File exists where the backup target {} should go",
                backup.display()
            );
            let _checked = host.removal([&backup], &[&self.path])?;
            predicted.insert(
                "forced",
                format!(
                    "Existing file at backup path {} would be removed",
                    backup.display()
                ),
            );
        }
        predicted.insert(
            "backup",
            format!("{name} would be renamed to {}", backup.display()),
        );
        predicted.insert(&name, map! {"directory" => "new"});
        Ok(Plan::change(
            format!("{name} would be backed up and replaced with a new directory"),
            predicted,
            move |live| {
                self.wanted.check()?;
                live.move_over(&self.path, &backup, true)?;
                self.create(live)
            },
        ))
    }

    pub fn plan(self, host: &Host) -> Result<Plan> {
        if !host.is_folder(&self.path) {
            host.foresee(&self.path, Thing::Folder, self.wanted.attributes());
            let predicted = map! {&self.path => map! {"directory" => "new"}};
            return Ok(Plan::change(
                list_changes(&predicted),
                predicted,
                move |live| self.create(live),
            ));
        }
        let follow = self.options.follow_links;
        let mut predicted = Map::new();
        let mut due = Vec::new();
        for (path, wanted) in self.below(host)? {
            let changes = wanted.differences(&path, follow, host)?;
            if !changes.is_empty() {
                predicted.insert(&path, changes);
                due.push((path, wanted.clone()));
            }
        }
        let own = if self.options.children_only {
            Map::new()
        } else {
            self.wanted.differences(&self.path, follow, host)?
        };
        if !own.is_empty() {
            let reported = self
                .options
                .reported
                .as_ref()
                .unwrap_or(&self.wanted)
                .differences(&self.path, follow, host)?;
            // Where Salt would report nothing at all, it would also leave the folder as it is.
            let shown = if reported.is_empty() && predicted.is_empty() {
                own
            } else {
                reported
            };
            predicted.extend(
                Some((Value::from(&self.path), shown.into()))
                    .filter(|(_, shown): &(_, Value)| shown.is_truthy()),
            );
            due.insert(0, (self.path.clone(), self.wanted.clone()));
        }
        let doomed = self
            .options
            .clean
            .as_ref()
            .map(|spared| clean::unaccounted(&self.path, Vec::new(), spared, host));
        let doomed = doomed.transpose()?.unwrap_or_default();
        for path in doomed.paths() {
            host.foresee(path, Thing::Gone, Attributes::default());
        }
        predicted.extend(doomed.paths().iter().map(|path| {
            (
                path.into(),
                map! {"removed" => "Removed due to clean"}.into(),
            )
        }));
        if predicted.is_empty() {
            return Ok(Plan::already_right(format!(
                "The directory {} is in the correct state",
                self.path.display()
            )));
        }
        Ok(Plan::change(
            list_changes(&predicted),
            predicted.clone(),
            move |live| self.mend(predicted, due, doomed, live),
        ))
    }

    fn below(&self, host: &Host) -> Result<Vec<(PathBuf, &Wanted)>> {
        let Some((for_files, for_folders)) = &self.options.below else {
            return Ok(Vec::new());
        };
        let deepest = self
            .options
            .max_depth
            .map_or(usize::MAX, |depth| depth + self.path.components().count());
        let mut found: Vec<_> = host
            .descendants(&self.path, false)?
            .into_iter()
            .map(|path| (host.is_folder(&path), path))
            .collect();
        // Salt lists a folder's files, then its folders, and then goes into those.
        found.sort_by(|a, b| (a.1.parent(), a.0).cmp(&(b.1.parent(), b.0)));
        let within = found
            .into_iter()
            .filter(|(_, path)| path.components().count() <= deepest);
        Ok(within
            .filter_map(|(is_folder, path)| {
                Some((
                    path,
                    if is_folder { for_folders } else { for_files }.as_ref()?,
                ))
            })
            .collect())
    }

    fn create(&self, live: &Live) -> Result<Outcome> {
        self.wanted.check()?;
        let has_parent = self
            .path
            .parent()
            .is_some_and(|parent| live.is_folder(parent));
        let changes = map! {&self.path => map! {"directory" => "new"}};
        if !has_parent && !self.makedirs {
            // Salt's failure keeps the changes that it foresaw.
            return Ok(Outcome::failed(format!(
                "No directory to create {} in",
                self.path.display()
            ))
            .with_changes(changes));
        }
        live.create_folders(&self.path, self.wanted.attributes())?;
        Ok(Outcome::ok("").with_changes(changes))
    }

    fn mend(
        &self,
        predicted: Map,
        due: Vec<(PathBuf, Wanted)>,
        doomed: Removal,
        live: &Live,
    ) -> Result<Outcome> {
        self.wanted.check()?;
        let mut changes = if self.options.silent {
            map! {"recursion" => "Changes silenced"}
        } else {
            predicted
        };
        let mut errors = String::new();
        let going: HashSet<_> = doomed.paths().iter().map(PathBuf::as_path).collect();
        for (path, wanted) in due {
            let made = match path.ancestors().any(|it| going.contains(it)) {
                true => wanted.differences(&path, self.options.follow_links, live),
                false => wanted.enforce(&path, self.options.follow_links, live),
            };
            match made {
                Ok(_) if self.options.silent && path == self.path => {}
                Ok(made) => changes.extend(made),
                Err(error) => errors += &format!("\n- {}: {error:#}", path.display()),
            }
        }
        let name = self.path.display();
        let mut comment = format!(
            "Directory {name}{} updated",
            if self.options.children_only { "/*" } else { "" }
        );
        if !doomed.paths().is_empty() {
            changes.insert("removed", doomed.carry_out(live)?);
            comment = format!("Files cleaned from directory {name}");
        }
        let errors = (!errors.is_empty())
            .then(|| format!("{comment}\n\nThe following errors were encountered:\n{errors}"));
        let outcome = errors
            .or(self.options.complaint.clone())
            .map_or(Outcome::ok(comment), Outcome::failed);
        Ok(self.wanted.confirm(outcome.with_changes(changes)))
    }
}

fn list_changes(changes: &Map) -> String {
    let of_path = |(path, changes): (&Value, &Value)| {
        changes
            .as_map()
            .into_iter()
            .flatten()
            .map(|(key, value)| format!("{path}: {key} - {value}\n"))
            .collect::<String>()
    };
    format!(
        "The following files will be changed:\n{}",
        changes.iter().map(of_path).collect::<String>()
    )
}
