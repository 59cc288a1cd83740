//! `git.latest`: what the remote has, and the first clone. `update` brings an existing clone along.

use super::update::Checkout;
use super::{Story, arrow, is_hash, plan_clone};
use crate::modules::git::is_usable;
use crate::modules::git::repository::{Access, Repository};
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

state! {
    /// Keep a clone up to date with a branch, tag or commit. Local work is lost only where a
    /// `force_` argument says.
    #[needs(is_usable)]
    "git.latest" strict => latest(Latest {
        /// The address of the remote repository.
        name: String,
        /// Where the clone lives.
        target: AbsPath,
        /// A branch, tag or commit of the remote.
        rev: String = "HEAD",
        /// The local branch to have it on.
        branch: Option<String>,
        /// With `False`, fetch but leave the checkout where it is.
        update_head: bool = true,
        /// Discard edits that are in the way of a change of branch.
        force_checkout: bool,
        /// Empty `target` first, if it holds something other than a repository.
        force_clone: bool,
        /// Fetch branches whose history was rewritten.
        force_fetch: bool,
        /// Discard edits and local commits; with `remote-changes`, only when the remote has moved,
        /// and new files stay.
        force_reset: Value = false,
        /// Update the submodules too.
        submodules: bool,
        /// Clone without a working tree.
        bare: bool,
        /// Clone as a mirror, which is bare.
        mirror: bool,
        /// The clone's name for the remote.
        remote: String = "origin",
        /// Fetch all tags.
        fetch_tags: bool = true,
        /// Delete the tags that the remote no longer has.
        sync_tags: bool = true,
        /// Clone only this many commits.
        depth: Option<u32>,
        /// The branches to fetch.
        refspec_branch: String = "*",
        /// The tags to fetch.
        refspec_tag: String = "*",
        access: Access,
    }),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Head,
    Branch,
    Tag,
    Commit,
}

/// The revision that the state asks for, as the remote has it.
pub struct Goal {
    pub kind: Kind,
    /// Abbreviated, if the state abbreviated it.
    pub commit: String,
    /// Its name in comments, such as `origin/main (1a2b3c4)`.
    pub label: String,
    /// `REMOTE/BRANCH`, if it is a branch.
    pub upstream: Option<String>,
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

impl Goal {
    /// `None` if the remote is empty.
    fn find(wanted: &Latest, remote_refs: &Map) -> Result<Option<Goal>> {
        let Latest { rev, remote, .. } = wanted;
        let spellings = [
            (
                Kind::Head,
                if rev == "HEAD" {
                    rev.clone()
                } else {
                    String::new()
                },
            ),
            (Kind::Branch, format!("refs/heads/{rev}")),
            (Kind::Tag, format!("refs/tags/{rev}^{{}}")),
            (Kind::Tag, format!("refs/tags/{rev}")),
        ];
        let listed = spellings
            .into_iter()
            .find_map(|(kind, name)| Some((kind, remote_refs.get_str(&name)?.to_owned())));
        let found = listed.or_else(|| is_hash(rev).then(|| (Kind::Commit, rev.to_lowercase())));
        ensure!(
            wanted.depth.is_none() || matches!(found, Some((Kind::Branch | Kind::Tag, _))),
            "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the \
             remote repository"
        );
        ensure!(
            found.is_some() || rev == "HEAD",
            "No revision matching '{rev}' exists in the remote repository"
        );
        Ok(found.map(|(kind, commit)| {
            let upstream = (kind == Kind::Branch).then(|| format!("{remote}/{rev}"));
            let label = match kind {
                Kind::Head => format!("remote HEAD ({})", short(&commit)),
                Kind::Commit => short(&commit).to_owned(),
                _ => format!("{} ({})", upstream.as_ref().unwrap_or(rev), short(&commit)),
            };
            Goal {
                kind,
                commit,
                label,
                upstream,
            }
        }))
    }

    pub fn is_at(&self, commit: Option<&String>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }

    /// How a branch's tracking must change: the end of a sentence, and the option of `git branch`
    /// that does it.
    pub fn retracking(&self, current: Option<&String>) -> Option<(String, String)> {
        match (current, &self.upstream) {
            (Some(_), None) if self.kind != Kind::Head => {
                Some(("unset".into(), "--unset-upstream".into()))
            }
            (_, Some(new)) if current != Some(new) => {
                let verb = if current.is_some() { "updated" } else { "set" };
                Some((
                    format!("{verb} to {new}"),
                    format!("--set-upstream-to={new}"),
                ))
            }
            _ => None,
        }
    }

    pub fn start_branch(&self, repository: &Repository, branch: &str) -> Command {
        repository.git(&[
            "checkout",
            "-b",
            branch,
            self.upstream.as_ref().unwrap_or(&self.commit),
        ])
    }
}

fn latest(mut wanted: Latest, host: &Host) -> Result<Plan> {
    if wanted.force_reset != *"remote-changes" {
        let flag = wanted.force_reset.as_flag().ok();
        wanted.force_reset = flag
            .context("'force_reset' must be one of True, False, or 'remote-changes'")?
            .into();
    }
    wanted.bare |= wanted.mirror;
    ensure!(
        wanted.rev == "HEAD" || !wanted.bare,
        "'rev' is not compatible with the 'mirror' and 'bare' arguments"
    );
    [&wanted.name, &wanted.rev, &wanted.remote]
        .into_iter()
        .chain(&wanted.branch)
        .try_for_each(|it| plain_name(it).map(drop))?;
    let secure = wanted.access.https_user.is_none() || wanted.name.starts_with("https://");
    ensure!(secure, "Basic Auth only supported for HTTPS");
    let repository = host
        .repository(&*wanted.target, &wanted.access)?
        .reaching(&wanted.name)?;
    let remote_refs = repository.remote_refs(host, &wanted.name)?;
    let goal = if wanted.bare {
        None
    } else {
        Goal::find(&wanted, &remote_refs)?
    };
    if repository.exists(host, wanted.bare) {
        return Checkout::plan(host, wanted, repository, goal, remote_refs);
    }
    plan_clone(
        host,
        &wanted.name.clone(),
        repository,
        wanted.force_clone,
        move |live, repository, story| clone(live, &wanted, repository, goal, story),
    )
}

fn clone(
    live: &Live,
    wanted: &Latest,
    repository: &Repository,
    goal: Option<Goal>,
    story: &mut Story,
) -> Result<Outcome> {
    let (mut options, manner) = match (wanted.mirror, wanted.bare) {
        (true, _) => (vec!["--mirror"], " as mirror"),
        (_, true) => (vec!["--bare"], " as bare repository"),
        _ => (Vec::new(), ""),
    };
    options.extend(
        ["--origin", &wanted.remote]
            .into_iter()
            .filter(|_| wanted.remote != "origin"),
    );
    let depth = wanted.depth.map(|depth| depth.to_string());
    options.extend(
        depth
            .iter()
            .flat_map(|depth| ["--depth", depth, "--branch", &wanted.rev]),
    );
    repository.clone_from(live, &wanted.name, &options)?;
    live.record("new", arrow(&wanted.name, repository));
    story.add(format!(
        "{} cloned to {}{manner}",
        wanted.name, wanted.target
    ));
    let mut refs = repository.refs(live)?;
    if let Some(goal) = goal {
        if let Some(branch) = wanted
            .branch
            .as_ref()
            .filter(|branch| refs.of_branch(branch).is_none())
        {
            crate::modules::git::repository::said(
                live.run(&goal.start_branch(repository, branch))?,
            )?;
            story.add(format!(
                "Branch '{branch}' checked out, with {} as a starting point",
                goal.label
            ));
            refs = repository.refs(live)?;
        }
        ensure!(
            refs.head.is_some(),
            "Remote HEAD refers to a ref that does not exist; set the 'branch' argument"
        );
        if !goal.is_at(refs.head.as_ref()) {
            repository.change(live, &["reset", "--hard", &goal.commit])?;
            story.add(format!("Repository was reset to {}", goal.label));
            refs.head = repository.commit(live, "HEAD")?;
        }
        if let Some((what, option)) = refs
            .branch
            .as_ref()
            .and_then(|branch| goal.retracking(refs.upstreams.get(branch)))
        {
            repository.change(live, &["branch", &option])?;
            story.add(format!("Tracking branch was {what}"));
        }
        if wanted.submodules {
            repository.update_submodules(live)?;
        }
    }
    if let Some(head) = refs.head {
        live.record("revision", old_new((), head));
    }
    Ok(Outcome::ok(story.text()))
}
