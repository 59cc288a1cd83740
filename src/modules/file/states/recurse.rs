//! `file.recurse`: a `salt://` folder, file by file.

use std::rc::Rc;

use super::clean;
use super::directory::Folder;
use super::links::Link;
use super::managed::{FileMode, render_unless_binary, template_variables, unable};
use super::manner::Manner;
use super::placement::{Placement, plan_attributes};
use super::served_tree::{Selection, Tree};
use crate::data::cores;
use crate::modules::file::ownership::{Owner, Wanted};
use crate::modules::file::patterns::Patterns;
use crate::runtime::prelude::*;
use crate::runtime::source::Source;
use crate::runtime::templates::Templating;
use crate::sys::removal::Removal;
use crate::wire::FileRef;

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
        let has_every_file = self.has_every_file(host);
        if !has_every_file {
            self.prefetch_new(host);
        }
        for (path, file) in self.tree.files.iter().filter(|_| !has_every_file) {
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
