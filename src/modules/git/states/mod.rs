//! Git repositories. `latest` and the settings have files of their own.

mod config;
mod latest;
mod update;

use super::repository::{Access, Repository, redact, said};
use crate::data::login_url::without_password;
use crate::modules::git::is_usable;
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

state! {
    /// Keep a clone, and never update it.
    #[needs(is_usable)]
    "git.cloned" strict => cloned(Cloned {
        /// The address of the remote repository.
        name: String,
        /// Where the clone lives.
        target: AbsPath,
        /// The branch to have checked out.
        branch: Option<String>,
        access: Access,
    }),
    /// Keep a clone checked out at one revision, on no branch.
    #[needs(is_usable)]
    "git.detached" strict => detached(Detached {
        /// The address of the remote repository.
        name: String,
        /// A branch, tag or commit.
        rev: String,
        /// Where the clone lives.
        target: AbsPath,
        /// The clone's name for the remote.
        remote: String = "origin",
        /// Empty `target` first, if it holds something other than a repository.
        force_clone: bool,
        /// Discard edits that are in the way of the checkout.
        force_checkout: bool,
        /// Fetch before looking for `rev`.
        fetch_remote: bool = true,
        /// Discard all edits first.
        hard_reset: bool,
        /// Update the submodules too.
        submodules: bool,
        access: Access,
    }),
    /// Keep a repository, which starts empty.
    #[needs(is_usable)]
    "git.present" strict => present(Present {
        /// Where it lives.
        name: AbsPath,
        /// Remove what is there, if it is not a repository.
        force: bool,
        /// Make it without a working tree.
        bare: bool = true,
        /// The folder that `git init` copies from.
        template: Option<String>,
        /// Where git keeps its own files.
        separate_git_dir: Option<String>,
        /// As `git init --shared` takes it.
        shared: Option<String>,
        access: Access,
    }),
}

/// What a state has done or would do, which is its comment.
#[derive(Default)]
struct Story(Vec<String>);

impl Story {
    fn add(&mut self, sentence: impl Into<String>) {
        self.0.push(redact(&sentence.into()));
    }

    fn text(&self) -> String {
        self.0.join(". ") + if self.0.len() > 1 { "." } else { "" }
    }

    /// Runs `work`. If it fails, the error tells what was done before that.
    fn told_by(work: impl FnOnce(&mut Story) -> Result<Outcome>) -> Result<Outcome> {
        let mut story = Story::default();
        work(&mut story).map_err(|error| match story.0.is_empty() {
            true => error,
            false => anyhow!("{error:#}\n\nChanges already made: {}", story.text()),
        })
    }
}

fn arrow(url: &str, repository: &Repository) -> String {
    format!("{} => {}", redact(url), repository.path.display())
}

/// `force` and `force_clone` remove what is not a repository. A bare one is one too, and so is a
/// working tree.
fn refuse_other_kind(host: &Host, path: &Path) -> Result<()> {
    let is_bare = host.is_file(path.join("HEAD")) && host.is_folder(path.join("objects"));
    ensure!(
        !is_bare && host.entry(path.join(".git"))? == Entry::Missing,
        "Target '{}' holds a {} repository, which is not the kind that this state asks for. \
         Change `bare`, or remove it first",
        path.display(),
        if is_bare { "bare" } else { "non-bare" }
    );
    Ok(())
}

/// The plan to clone into a folder that holds no repository; `clone` starts with the folder empty.
fn plan_clone(
    host: &Host,
    url: &str,
    repository: Repository,
    force: bool,
    clone: impl FnOnce(&Live, &Repository, &mut Story) -> Result<Outcome> + 'static,
) -> Result<Plan> {
    let (address, url, target) = (url.to_owned(), redact(url), repository.path.display());
    refuse_other_kind(host, &repository.path)?;
    ensure!(
        !host.is_file(&repository.path),
        "Target '{target}' exists and is a regular file, cannot proceed"
    );
    let (contents, forced) = (
        host.children(&repository.path)?,
        force && host.is_folder(&repository.path),
    );
    ensure!(
        contents.is_empty() || force,
        "Target '{target}' exists, is non-empty and is not a git repository. Set the \
         'force_clone' option to True to remove this directory's contents and proceed with \
         cloning the remote repository"
    );
    let local_source = Path::new(address.strip_prefix("file://").unwrap_or(&address));
    let removal = host.removal(
        &contents,
        local_source
            .is_absolute()
            .then_some(local_source)
            .as_slice(),
    )?;
    let predicted = match forced {
        true => format!(
            "Target directory {target} exists. Since force_clone=True, the contents of \
             {target} would be deleted, and {url} would be cloned into this directory."
        ),
        false => format!("Repository {url} would be cloned to {target}"),
    };
    let mut changes: Map = forced
        .then_some(("forced clone", true))
        .into_iter()
        .collect();
    changes.insert("new", arrow(&url, &repository));
    Ok(Plan::change(predicted, changes, move |live| {
        if !contents.is_empty() {
            repository.remote_refs(live, &address)?;
        }
        removal.carry_out(live)?;
        if forced {
            live.record("forced clone", true);
        }
        Story::told_by(|story| clone(live, &repository, story))
    }))
}

fn cloned(
    Cloned {
        name,
        target,
        branch,
        access,
    }: Cloned,
    host: &Host,
) -> Result<Plan> {
    let repository = host.repository(&*target, &access)?.reaching(&name)?;
    if host.children(&target)?.is_empty() {
        let place = format!(
            "cloned to {target}{}",
            branch
                .as_ref()
                .map(|it| format!(" with branch '{it}'"))
                .unwrap_or_default()
        );
        let (shown, changes) = (redact(&name), map! {"new" => arrow(&name, &repository)});
        return Ok(Plan::change(
            format!("{shown} would be {place}"),
            changes.clone(),
            move |live| {
                repository.clone_from(
                    live,
                    &name,
                    &branch
                        .iter()
                        .flat_map(|it| ["--branch", it])
                        .collect::<Vec<_>>(),
                )?;
                Ok(Outcome::ok(format!("{shown} {place}")).with_changes(changes))
            },
        ));
    }
    let refs = repository
        .refs(host)
        .with_context(|| format!("{target} is not a usable repository"))?;
    let Some(branch) = branch else {
        return Ok(Plan::already_right(format!(
            "Repository already exists at {target}"
        )));
    };
    if refs.branch.as_ref() == Some(&branch) {
        return Ok(Plan::already_right(format!(
            "Repository already exists at {target} and is checked out to branch '{branch}'"
        )));
    }
    let changes = map! {"branch" => old_new(refs.branch.as_deref().unwrap_or("HEAD"), &branch)};
    Ok(Plan::change(
        format!("Branch would be changed to '{branch}'"),
        changes.clone(),
        move |live| {
            let switched = repository.change(live, &["checkout", plain_name(&branch)?, "--"]);
            switched.with_context(|| format!("Failed to change branch to '{branch}'"))?;
            Ok(Outcome::ok(format!("Branch changed to '{branch}'")).with_changes(changes))
        },
    ))
}

fn is_hash(rev: &str) -> bool {
    rev.len() <= 64 && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Detached {
    fn commit(&self, host: &Host, repository: &Repository) -> Result<Option<String>> {
        let Detached { rev, remote, .. } = self;
        let spellings = [
            format!("refs/remotes/{remote}/{rev}"),
            format!("refs/tags/{rev}"),
        ];
        let mut spellings = spellings.iter().chain(is_hash(rev).then_some(rev));
        spellings
            .find_map(|spelling| repository.commit(host, spelling).transpose())
            .transpose()
    }

    fn must_fetch(&self, host: &Host, repository: &Repository) -> Result<bool> {
        Ok(self.fetch_remote && !(is_hash(&self.rev) && self.commit(host, repository)?.is_some()))
    }

    /// `old` is the commit that is checked out, if any.
    fn check_out(
        &self,
        live: &Live,
        repository: &Repository,
        old: Option<String>,
        story: &mut Story,
    ) -> Result<Outcome> {
        let Detached {
            rev,
            remote,
            target,
            ..
        } = self;
        if self.must_fetch(live, repository)? {
            let branches = format!("refs/heads/*:refs/remotes/{remote}/*");
            let fetch = repository.git(&[
                "fetch",
                "--force",
                remote,
                &branches,
                "+refs/tags/*:refs/tags/*",
            ]);
            if !Repository::fetch(live, fetch)
                .context("Fetch failed")?
                .is_empty()
            {
                story.add(format!(
                    "Remote {remote} was fetched, resulting in updated refs"
                ));
            }
        }
        let commit = self
            .commit(live, repository)?
            .with_context(|| format!("Revision '{rev}' does not exist"))?;
        if self.hard_reset {
            repository.change(live, &["reset", "--hard", "HEAD"])?;
            story.add("Repository was reset to HEAD before checking out revision");
        }
        let moves = old.as_ref() != Some(&commit);
        if moves {
            said(
                live.run(
                    &repository
                        .git(&["checkout"])
                        .arg_if(self.force_checkout, "--force")
                        .arg(&commit),
                )?,
            )?;
            story.add(format!(
                "Commit ID {} was checked out at {target}",
                if is_hash(rev) { rev } else { &commit }
            ));
            live.record("HEAD", old_new(old, &commit));
        }
        if self.submodules {
            repository.update_submodules(live)?;
            story.add("Submodules were updated");
        }
        if !moves {
            story.add("Already checked out at correct revision");
        }
        Ok(Outcome::ok(story.text()))
    }
}

fn detached(wanted: Detached, host: &Host) -> Result<Plan> {
    let repository = host
        .repository(&*wanted.target, &wanted.access)?
        .reaching(&wanted.name)?;
    let (url, remote, target) = (
        wanted.name.clone(),
        plain_name(&wanted.remote)?.to_owned(),
        wanted.target.clone(),
    );
    if !repository.exists(host, false) {
        let plan = plan_clone(
            host,
            &url,
            repository,
            wanted.force_clone,
            move |live, repository, story| {
                repository.clone_from(
                    live,
                    &wanted.name,
                    &["--no-checkout", "--origin", &remote],
                )?;
                story.add(format!("{} cloned to {target}", wanted.name));
                wanted.check_out(live, repository, None, story)
            },
        );
        return plan.map(|plan| match plan {
            Plan::Change(predicted, work) => Plan::Change(predicted.with_changes(Map::new()), work),
            other => other,
        });
    }
    let (head, old_url) = (
        repository.commit(host, "HEAD")?,
        repository.remote_url(host, &remote)?,
    );
    let is_here = is_hash(&wanted.rev) && wanted.commit(host, &repository)?.is_some();
    let moved =
        !is_here && old_url.as_deref().map(without_password) != Some(without_password(&url));
    let predicted = match wanted.commit(host, &repository)? {
        _ if moved => Outcome::pending(format!("Remote {remote} would be set to {}", redact(&url))),
        _ if wanted.must_fetch(host, &repository)? => {
            Outcome::pending(format!("Repository remote {remote} would be fetched"))
        }
        None => Outcome::failed(format!("Revision '{}' does not exist", wanted.rev)),
        Some(_) if wanted.hard_reset => {
            Outcome::pending(format!("Hard reset to HEAD would be performed on {target}"))
        }
        commit if commit == head => Outcome::ok("Already checked out at correct revision"),
        Some(commit) => Outcome::pending(format!(
            "Commit ID {commit} would be checked out at {target}"
        ))
        .with_changes(map! {"HEAD" => old_new(head.clone(), commit)}),
    };
    Ok(Plan::predict(predicted, move |live| {
        Story::told_by(|story| {
            if moved {
                repository.set_remote(live, &remote, &url)?;
                story.add(format!(
                    "Remote {remote} updated from '{}' to '{url}'",
                    Value::from(old_url)
                ));
            }
            wanted.check_out(live, &repository, head, story)
        })
    }))
}

fn present(
    Present {
        name,
        force,
        bare,
        template,
        separate_git_dir,
        shared,
        access,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    if host.exists(name.join(if bare { "HEAD" } else { ".git" })) {
        return Ok(Plan::already_right(""));
    }
    refuse_other_kind(host, &name)?;
    let (forced, kind) = (
        force && host.is_folder(&name),
        if bare { "bare " } else { "" },
    );
    ensure!(
        forced || host.children(&name)?.is_empty(),
        "Target '{name}' exists, is non-empty, and is not a git repository. Set the 'force' \
         option to True to remove this directory's contents and proceed with initializing a \
         repository"
    );
    let needed: Vec<_> = template
        .iter()
        .map(Path::new)
        .filter(|folder| folder.is_absolute())
        .collect();
    let removal = host.removal(forced.then_some(&name), &needed)?;
    let mut changes = map! {"new" => name.to_string()};
    let mut predicted = format!("New {kind}repository would be created");
    if forced {
        changes.insert("forced init", true);
        predicted = format!(
            "Target directory {name} exists. Since force=True, the contents of {name} would be \
             deleted, and a {kind}repository would be initialized in its place."
        );
    }
    Ok(Plan::change(predicted, changes.clone(), move |live| {
        removal.carry_out(live)?;
        let init = live
            .repository(&*name, &access)?
            .outside()
            .arg("init")
            .arg_if(bare, "--bare");
        let init = init
            .option("--template", template.as_ref())
            .option("--separate-git-dir", separate_git_dir.as_ref());
        said(
            live.run(
                &init
                    .args(shared.map(|shared| format!("--shared={}", shared.to_lowercase())))
                    .arg(&*name),
            )?,
        )?;
        let mut story = Story(vec![format!("Initialized {kind}repository in {name}")]);
        story
            .0
            .extend(template.map(|template| format!("Template directory set to {template}")));
        story
            .0
            .extend(separate_git_dir.map(|folder| format!("Gitdir set to {folder}")));
        Ok(Outcome::ok(story.text()).with_changes(changes))
    }))
}
