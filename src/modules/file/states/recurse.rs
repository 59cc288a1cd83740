//! `file.recurse`: a `salt://` folder, file by file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Component;
use std::rc::Rc;

use super::clean;
use super::directory::Folder;
use super::links::Link;
use super::managed::{FileMode, render_unless_binary, template_variables, unable};
use super::manner::Manner;
use super::placement::{Placement, plan_attributes};
use crate::data::cores;
use crate::modules::file::ownership::{Owner, Wanted};
use crate::modules::file::patterns::{Patterns, selects};
use crate::runtime::http;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::sys::unix::paths;
use crate::sys::unix::removal::Removal;
use crate::wire::FileRef;

arguments! {
    pub struct Selection {
        /// The `salt://` folder; of a list, the first that exists.
        source: Vec<String>,
        /// Take every folder of the list; where they overlap, the first wins.
        merge: bool,
        /// Take only paths that match: shell patterns, or `E@` and a regular expression.
        include_pat: Patterns,
        /// Neither take nor clean paths that match.
        exclude_pat: Patterns,
        /// How many levels of folders to go down, in copying and in cleaning.
        maxdepth: Option<usize>,
        /// Create empty folders too.
        include_empty: bool,
        /// Copy links as links.
        keep_symlinks: bool,
    }
}

state! {
    /// Keep a folder as a copy of one under `salt://`. Only the files that differ travel.
    #[screen(super::screen::by_arguments)]
    "file.recurse" => recurse(Recurse {
        /// The folder's path.
        name: String,
        selection: Selection,
        owner: Owner,
        /// The mode of files, or `keep` for the source's.
        file_mode: Option<FileMode>,
        /// The mode of folders that are created for links.
        sym_mode: Option<Mode>,
        templating: Templating,
        /// Replace the content of existing files.
        replace: bool = true,
        /// Remove all that neither the source nor a required `file` state accounts for.
        clean: bool,
        /// Remove what is in the way of a link.
        force_symlinks: bool,
        manner: Manner,
        /// No copy of the source is kept on the host in any case.
        _keep_source: Needless,
        /// Further variables for the templates.
        kwargs: Rest,
    }),
}

/// What a folder should hold, by path on the host.
#[derive(Default)]
pub struct Tree {
    files: BTreeMap<PathBuf, FileRef>,
    folders: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// With `include_empty`, Salt also visits the folder itself as `.`.
    itself: Option<PathBuf>,
    /// Where the source has a link that leads to nothing to copy.
    unserved: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn list(root: &Path, selection: &Selection, scope: &Scope) -> Result<Tree> {
        let (mut tree, mut found) = (Tree::default(), false);
        for source in &selection.source {
            let invalid = || {
                format!(
                    "Invalid source '{}' (must be a salt:// URI)",
                    http::redact(source)
                )
            };
            let folder = FileRef::from_url(source, scope.saltenv())
                .with_context(invalid)?
                .tidied()?;
            let listing = scope.served_listing(&folder)?;
            ensure!(
                listing.files.iter().all(|(path, _)| *path != folder.path),
                "{source} is a file, not a folder; use file.managed for it"
            );
            if listing.files.is_empty() && listing.folders.is_empty() && listing.links.is_empty() {
                continue;
            }
            found = true;
            let place = |path: &str, tree: &Tree| -> Result<Option<PathBuf>> {
                let relative = Path::new(path)
                    .strip_prefix(&folder.path)?
                    .to_string_lossy();
                let is_taken =
                    |path: &Path| tree.files.contains_key(path) || tree.links.contains_key(path);
                let place = root.join(paths::from_text(&relative));
                let is_wanted = selection.takes(&relative)?
                    && !selection
                        .exclude_pat
                        .matches_absolute(&paths::to_text(&place))?;
                // Nothing is in the way of a folder that is in the tree already.
                let is_reachable = place.parent().is_none_or(|folder| {
                    tree.folders.contains(folder) || !folder.ancestors().any(is_taken)
                });
                let is_free = is_reachable && !tree.has_folder(&place) && !is_taken(&place);
                Ok((is_wanted && is_free).then_some(place))
            };
            let served: BTreeSet<_> = listing
                .files
                .iter()
                .map(|(path, _)| path)
                .chain(&listing.folders)
                .collect();
            let folders: BTreeSet<_> = listing.folders.iter().map(Path::new).collect();
            let mut kept_links = BTreeSet::new();
            for (path, target) in &listing.links {
                kept_links.extend(selection.keep_symlinks.then_some(Path::new(path)));
                let Some(place) = place(path, &tree)? else {
                    continue;
                };
                let target = paths::from_text(target);
                // An earlier source may have put something of the other kind at its target.
                let misleads = match folders.contains(Path::new(path)) {
                    true => tree.files.contains_key(&led_to(&place, &target)),
                    false => served.contains(path) && tree.has_folder(&led_to(&place, &target)),
                };
                if selection.keep_symlinks && !misleads {
                    tree.links.insert(place, target);
                } else if selection.keep_symlinks || !served.contains(path) {
                    tree.unserved.insert(place);
                }
            }
            let is_own = |path: &str| {
                !Path::new(path)
                    .ancestors()
                    .any(|it| kept_links.contains(it))
            };
            for (path, _) in listing.files.iter().filter(|(path, _)| is_own(path)) {
                if let Some(place) = place(path, &tree)? {
                    tree.folders.extend(place.parent().map(Path::to_owned));
                    tree.files.insert(
                        place,
                        FileRef {
                            saltenv: folder.saltenv.clone(),
                            path: path.clone(),
                        },
                    );
                }
            }
            if selection.include_empty {
                for path in listing.folders.iter().filter(|path| is_own(path)) {
                    let place = place(path, &tree)?;
                    tree.folders.extend(place);
                }
            } else {
                // Salt starts each link's target from the top of the source.
                let top = Path::new(&folder.path).join("link");
                tree.drop_links_to_nothing(|target| folders.contains(&*led_to(&top, target)));
            }
            if selection.include_empty && selection.include_pat.is_empty() {
                tree.itself = Some(root.join("."));
            }
            if !selection.merge {
                break;
            }
        }
        ensure!(found, "none of the specified sources were found");
        Ok(tree)
    }

    fn has_folder(&self, path: &Path) -> bool {
        let next = self.folders.range(path.to_owned()..).next();
        next.is_some_and(|folder| folder.starts_with(path))
    }

    /// Leaves out the links to folders of the source that are not copied, and the links to those.
    fn drop_links_to_nothing(&mut self, is_folder: impl Fn(&Path) -> bool) {
        while let Some(link) = self.links.iter().find_map(|(link, target)| {
            let end = led_to(link, target);
            let is_copied = || {
                self.has_folder(&end)
                    || self.files.contains_key(&end)
                    || end.ancestors().any(|path| self.links.contains_key(path))
                    || self.links.keys().any(|path| path.starts_with(&end))
            };
            (is_folder(target) && !is_copied()).then(|| link.clone())
        }) {
            self.links.remove(&link);
            self.unserved.insert(link);
        }
    }

    /// All that the source accounts for.
    pub fn paths(&self, host: &Host) -> Result<Vec<PathBuf>> {
        let named = self
            .files
            .keys()
            .chain(&self.folders)
            .chain(self.links.keys());
        let mut paths: Vec<_> = named.chain(&self.unserved).cloned().collect();
        for folder in self
            .unserved
            .iter()
            .filter(|path| host.is_folder(path) && !host.is_link(path))
        {
            paths.extend(host.descendants(folder, false)?);
        }
        Ok(paths)
    }
}

/// Where a link leads, going by the names alone.
fn led_to(link: &Path, target: &Path) -> PathBuf {
    let mut end = link.with_file_name("");
    for part in target.components() {
        match part {
            Component::ParentDir => drop(end.pop()),
            part => end.push(part),
        }
    }
    end
}

impl Selection {
    fn takes(&self, relative: &str) -> Result<bool> {
        let depth = Path::new(relative).components().count();
        let is_shallow = depth > 0 && self.maxdepth.is_none_or(|deepest| depth - 1 <= deepest);
        Ok(is_shallow && selects(relative, &self.include_pat, &self.exclude_pat)?)
    }
}

struct Copying {
    root: PathBuf,
    tree: Tree,
    wanted: Wanted,
    for_links: Wanted,
    file_mode: Option<FileMode>,
    templating: Templating,
    variables: Map,
    manner: Manner,
    replace: bool,
    force_links: bool,
    clean: bool,
    maxdepth: Option<usize>,
    /// What is never removed.
    spared: Patterns,
}

fn recurse(args: Recurse, host: &Host) -> Result<Plan> {
    let Rest(variables) = args.kwargs;
    ensure!(
        !variables.contains_key("mode"),
        "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'."
    );
    if !args.templating.is_wanted() {
        host.pass_over("file.recurse", &variables)?;
    }
    let root: PathBuf = host.state_path(&args.name)?.components().collect();
    let tree = Tree::list(&root, &args.selection, host).context("Recurse failed")?;
    ensure!(
        host.is_folder(&root) || !host.exists(&root),
        "The path {} exists and is not a directory",
        root.display()
    );
    let copying = Rc::new(Copying {
        root,
        tree,
        wanted: args.owner.clone().wanted(args.manner.dir_mode, host),
        for_links: args.owner.wanted_or_own(args.sym_mode, host)?,
        file_mode: args.file_mode,
        templating: args.templating,
        variables,
        manner: Manner {
            makedirs: true,
            ..args.manner
        },
        replace: args.replace,
        force_links: args.force_symlinks,
        clean: args.clean,
        maxdepth: args.selection.maxdepth,
        spared: args.selection.exclude_pat,
    });
    let for_dry_run = copying.clone();
    Ok(Plan::Deferred(
        Box::new(move |host| for_dry_run.predict(host)),
        Box::new(move |live| copying.carry_out(live)),
    ))
}

/// The outcomes of the parts, as one.
struct Summary {
    outcome: Outcome,
    comments: Vec<String>,
}

impl Summary {
    fn add(&mut self, path: &Path, part: Result<Outcome>) {
        let part = part.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
        if part.result == Some(false) || self.outcome.result == Some(true) {
            self.outcome.result = part.result;
        }
        if part.result != Some(true) && !part.comment.is_empty() {
            self.comments
                .push(format!("#### {} ####\n{}", path.display(), part.comment));
        }
        if !part.changes.is_empty() {
            self.outcome.changes.insert(path, part.changes);
        }
    }

    fn finish(self, root: &Path) -> Outcome {
        let comment = match self.comments.join("\n\n").trim() {
            _ if self.outcome.changes.is_empty() && self.outcome.result == Some(true) => {
                format!("The directory {} is in the correct state", root.display())
            }
            "" => format!("Recursively updated {}", root.display()),
            said => said.to_owned(),
        };
        Outcome {
            comment,
            ..self.outcome
        }
    }
}

impl Copying {
    fn predict(&self, host: &Host) -> Result<Outcome> {
        let mut summary = self.visit(host, &|plan| plan.prediction(host));
        let doomed: Vec<_> = self
            .doomed(host)?
            .paths()
            .iter()
            .inspect(|path| host.foresee(path, Thing::Gone, Attributes::default()))
            .map(|path| path.display().to_string())
            .collect();
        if !doomed.is_empty() {
            summary.add(
                Path::new("removed"),
                Ok(Outcome::pending(doomed.join("\n"))),
            );
        }
        Ok(summary.finish(&self.root))
    }

    fn carry_out(&self, live: &Live) -> Result<Outcome> {
        self.wanted.check()?;
        // A refusal comes before any change. What goes is settled afterwards, when the links are in
        // place.
        let _checked = self.doomed(live)?;
        live.create_folders(&self.root, self.wanted.attributes())?;
        let mut summary = self.visit(live, &|plan| plan.carry_out(live));
        // What is to go may be all that is left of a file that did not arrive.
        let is_complete = summary.outcome.result != Some(false);
        let removed = if is_complete {
            self.doomed(live)?.carry_out(live)?
        } else {
            Vec::new()
        };
        if !removed.is_empty() {
            summary.outcome.changes.insert("removed", removed);
        }
        Ok(summary.finish(&self.root))
    }

    /// Whether a large folder's files are all as they should be, which all cores can look at.
    fn has_every_file(&self, host: &Host) -> bool {
        let look = |&(path, file): &(&PathBuf, &FileRef)| {
            let source = Source::Served(file.clone());
            let mode = FileMode::resolve(self.file_mode, Some(&source), host)?;
            let found = host.link_metadata(path)?.context("it is missing")?;
            let wanted = self.wanted.with_mode(mode);
            ensure!(
                found.is_file()
                    && wanted.differences_from(Attributes::of(&found)).is_empty()
                    && self.manner.labels.differences(path, host)?.is_empty()
                    && host.fetch(&source, true)?.is_at(path, host)?,
                "it differs"
            );
            Ok(())
        };
        self.tree.files.len() > cores::FEW
            && !self.templating.is_wanted()
            && cores::map(&Vec::from_iter(&self.tree.files), look).is_ok()
    }

    fn prefetch_new(&self, host: &Host) {
        let new = self
            .tree
            .files
            .iter()
            .filter(|(path, _)| !host.exists(path));
        host.prefetch_served(new.map(|(_, file)| file).collect());
    }

    fn doomed(&self, host: &Host) -> Result<Removal> {
        if !self.clean {
            return Ok(Removal::default());
        }
        let kept = [self.tree.paths(host)?, self.too_deep(host)?].concat();
        clean::unaccounted(&self.root, kept, &self.spared, host)
    }

    /// The folders that `maxdepth` does not go into, with all in them.
    fn too_deep(&self, host: &Host) -> Result<Vec<PathBuf>> {
        let Some(maxdepth) = self.maxdepth else {
            return Ok(Vec::new());
        };
        let mut paths = Vec::new();
        for path in host.descendants(&self.root, false)? {
            let folders_above = path.strip_prefix(&self.root)?.components().count() - 1;
            if folders_above + usize::from(host.entry(&path)? == Entry::Folder) > maxdepth {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// The removal of what is at a path and of the wrong kind.
    fn obstacle(&self, path: &Path, host: &Host) -> Result<Removal> {
        let protected = clean::protected(&self.root, &self.spared, host)?;
        let within: Vec<&Path> = protected
            .iter()
            .map(PathBuf::as_path)
            .filter(|it| it.starts_with(path))
            .collect();
        host.removal([path], &within)
    }

    /// Plans each part just before `settle` predicts it or carries it out.
    fn visit(&self, host: &Host, settle: &dyn Fn(Plan) -> Result<Outcome>) -> Summary {
        let mut summary = Summary {
            outcome: Outcome::ok(""),
            comments: Vec::new(),
        };
        let mut part =
            |path: &Path, in_the_way: bool, obstacle: String, plan: &dyn Fn() -> Result<Plan>| {
                if in_the_way && self.clean {
                    let cleared = self.obstacle(path, host).and_then(|removal| {
                        settle(Plan::change(obstacle, Map::new(), |live| {
                            removal.carry_out(live).map(|_| Outcome::ok(""))
                        }))
                    });
                    if cleared.as_ref().ok().and_then(|cleared| cleared.result) != Some(true) {
                        return summary.add(path, cleared);
                    }
                }
                summary.add(path, plan().and_then(settle));
            };
        for path in self.tree.folders.iter().chain(&self.tree.itself) {
            part(
                path,
                host.is_file(path),
                format!("Replacing {} with a directory", path.display()),
                &|| {
                    ensure!(
                        !host.is_file(path),
                        "Specified location {} exists and is a file",
                        path.display()
                    );
                    Folder {
                        path: path.clone(),
                        wanted: self.wanted.clone(),
                        makedirs: true,
                        ..Folder::default()
                    }
                    .plan(host)
                },
            );
        }
        let is_complete = self.has_every_file(host);
        if !is_complete {
            self.prefetch_new(host);
        }
        for (path, file) in self.tree.files.iter().filter(|_| !is_complete) {
            let obstacle = format!("Replacing directory {} with a file", path.display());
            part(
                path,
                self.clean && self.replace && host.is_folder(path),
                obstacle,
                &|| self.plan_file(path, file, host),
            );
        }
        for (path, target) in &self.tree.links {
            let link = Link::new(path.clone(), target.clone(), self.for_links.clone());
            let plan = || {
                if self.force_links && host.entry(path)? == Entry::Folder {
                    let _checked = self.obstacle(path, host)?;
                }
                Link {
                    makedirs: true,
                    force: self.force_links,
                    ..link
                }
                .plan(host)
            };
            summary.add(path, plan().and_then(settle));
        }
        summary
    }

    fn plan_file(&self, path: &Path, file: &FileRef, host: &Host) -> Result<Plan> {
        ensure!(
            !host.is_folder(path),
            "Specified target {} is a directory",
            path.display()
        );
        let source = Source::Served(file.clone());
        let wanted = self
            .wanted
            .with_mode(FileMode::resolve(self.file_mode, Some(&source), host)?);
        if !self.replace && host.exists(path) {
            return plan_attributes(path.to_owned(), wanted, self.manner.clone(), host);
        }
        let mut content = host.fetch(&source, true)?;
        if self.templating.is_wanted() {
            let mut variables = self.variables.clone();
            variables.extend(template_variables(path, &source, &wanted, host));
            content =
                match render_unless_binary(&self.templating, content, &source, variables, host) {
                    Ok(rendered) => rendered,
                    Err(error) => return Ok(unable(error)),
                };
        }
        Placement {
            path: path.to_owned(),
            content: Some(content),
            has_source: true,
            wanted,
            manner: self.manner.clone(),
        }
        .plan(host)
    }
}
