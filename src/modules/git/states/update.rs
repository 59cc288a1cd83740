//! `git.latest` on a clone that exists.

use super::Story;
use super::latest::{Goal, Kind, Latest, short};
use crate::data::login_url::{has_password, without_password};
use crate::modules::git::repository::{Refs, Repository, redact, said};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

/// A clone as it was found, beside what is wanted of it.
pub struct Checkout {
    wanted: Latest,
    repository: Repository,
    goal: Goal,
    remote_refs: Map,
    refs: Refs,
    url: Option<String>,
    edited: bool,
    /// The branch to change to, if that is another.
    switch: Option<String>,
    /// The commit that the wanted branch is at.
    base: Option<String>,
    /// Whether the goal is here without a fetch.
    fetched: bool,
    /// `None` until that can be known.
    fast_forward: Option<bool>,
}

fn up_to_date(target: &AbsPath, story: &Story, tense: &str) -> Outcome {
    let told = if story.0.is_empty() {
        String::new()
    } else {
        format!("\n\nChanges {tense}made: {}", story.text())
    };
    Outcome::ok(format!("Repository {target} is up-to-date{told}"))
}

/// Returns whether any ref moved.
fn fetch(live: &Live, wanted: &Latest, repository: &Repository, force: bool) -> Result<bool> {
    let Latest {
        remote,
        refspec_branch: branches,
        refspec_tag: tags,
        ..
    } = wanted;
    // A bare repository has the remote's branches as its own.
    let copies = if wanted.bare {
        "refs/heads".to_owned()
    } else {
        format!("refs/remotes/{remote}")
    };
    let refspecs = [
        format!("refs/heads/{branches}:{copies}/{branches}"),
        format!("+refs/tags/{tags}:refs/tags/{tags}"),
    ];
    let refspecs = refspecs.iter().take(if wanted.mirror {
        0
    } else {
        1 + usize::from(wanted.fetch_tags)
    });
    let fetch = repository
        .git(&["fetch"])
        .arg_if(wanted.force_fetch || force, "--force")
        .arg(remote)
        .args(refspecs);
    let moved = Repository::fetch(live, fetch).map_err(|error| {
        anyhow!(
            "Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due \
             to not being able to fast-forward. Output of the fetch command follows:\n\n{error}"
        )
    });
    Ok(!moved?.is_empty())
}

fn plan_bare(wanted: Latest, repository: Repository, old: Option<String>) -> Plan {
    let fetched = |tense: &str| format!("Bare repository at {} {tense} fetched", wanted.target);
    let (predicted, done) = (
        up_to_date(
            &wanted.target,
            &Story(vec![fetched("would be")]),
            "that would be ",
        ),
        fetched("was"),
    );
    Plan::predict(predicted, move |live| {
        let story = Story(vec![
            done + if fetch(live, &wanted, &repository, false)? {
                ", resulting in updated refs"
            } else {
                ""
            },
        ]);
        Ok(match repository.commit(live, "HEAD")? {
            new if new == old => up_to_date(&wanted.target, &story, ""),
            new => Outcome::ok(story.text()).with_changes(map! {"revision" => old_new(old, new)}),
        })
    })
}

impl Checkout {
    pub fn plan(
        host: &Host,
        wanted: Latest,
        repository: Repository,
        goal: Option<Goal>,
        remote_refs: Map,
    ) -> Result<Plan> {
        let refs = repository.refs(host)?;
        let goal = match goal {
            Some(goal) => goal,
            None if wanted.bare => return Ok(plan_bare(wanted, repository, refs.head)),
            None if refs.head.is_none() => {
                return Ok(Plan::Settled(up_to_date(
                    &wanted.target,
                    &Story::default(),
                    "",
                )));
            }
            None => bail!(
                "Remote repository is empty, cannot update from a non-empty to an empty repository"
            ),
        };
        let switch = wanted
            .branch
            .clone()
            .filter(|branch| refs.branch.as_ref() != Some(branch));
        let base = switch
            .as_ref()
            .map_or(refs.head.as_ref(), |it| {
                refs.of_branch(it).or(Some(&goal.commit))
            })
            .cloned();
        let (url, edited) = (
            repository.remote_url(host, &wanted.remote)?,
            repository.has_edits(host)?,
        );
        let (fetched, fast_forward) = (false, None);
        let mut checkout = Checkout {
            wanted,
            repository,
            goal,
            remote_refs,
            refs,
            url,
            edited,
            switch,
            base,
            fetched,
            fast_forward,
        };
        if let Some(outcome) = checkout.judge(host)? {
            return Ok(Plan::Settled(outcome));
        }
        Ok(Plan::predict(checkout.predict(), move |live| {
            Story::told_by(|story| checkout.update(live, story))
        }))
    }

    fn is_current(&self) -> bool {
        self.goal.is_at(self.refs.head.as_ref())
    }

    fn may_reset(&self) -> bool {
        self.wanted.force_reset.is_truthy()
    }

    fn descends(&self, host: &Host) -> Result<bool> {
        match &self.base {
            Some(base) if !self.goal.is_at(Some(base)) => {
                self.repository.is_ancestor(host, base, &self.goal.commit)
            }
            _ => Ok(true),
        }
    }

    /// Finds out what it can without fetching. An outcome means that there is no more to do.
    fn judge(&mut self, host: &Host) -> Result<Option<Outcome>> {
        let Checkout {
            wanted, goal, refs, ..
        } = &*self;
        if self.edited && self.is_current() && wanted.force_reset != Value::Bool(true) {
            return Ok(Some(Outcome::ok(format!(
                "Repository {} is up-to-date, but with uncommitted changes. Set 'force_reset' \
                 to True to purge uncommitted changes.",
                wanted.target
            ))));
        }
        let known =
            || Ok::<_, anyhow::Error>(self.repository.commit(host, &goal.commit)?.is_some());
        self.fetched = match (
            goal.kind,
            refs.commits.get(&format!("refs/tags/{}", wanted.rev)),
        ) {
            (Kind::Branch, _) => goal.is_at(
                refs.commits
                    .get(&format!("refs/remotes/{}/{}", wanted.remote, wanted.rev)),
            ),
            (Kind::Tag, Some(local)) if *local != goal.commit && !self.may_reset() && known()? => {
                bail!(
                    "'{}' is a tag, but the remote SHA1 for this tag ({}) doesn't match the \
                     local SHA1 ({}). Set 'force_reset' to True to force this update.",
                    wanted.rev,
                    short(&goal.commit),
                    short(local)
                )
            }
            (Kind::Tag, local) => goal.is_at(local),
            (Kind::Head | Kind::Commit, _) => goal.is_at(refs.head.as_ref()) || known()?,
        };
        if self.fetched && self.holds_back() {
            return Ok(Some(self.held_back()));
        }
        self.fast_forward = match self.edited && self.wanted.force_reset != *"remote-changes" {
            true => Some(false),
            false => self.fetched.then(|| self.descends(host)).transpose()?,
        };
        ensure!(
            self.fast_forward != Some(false) || self.may_reset(),
            self.refusal()
        );
        Ok(None)
    }

    fn holds_back(&self) -> bool {
        !self.is_current() && !self.wanted.update_head && self.switch.is_none()
    }

    fn short_head(&self) -> &str {
        self.refs.head.as_deref().map_or("None", short)
    }

    fn held_back(&self) -> Outcome {
        Outcome::ok(format!(
            "{} is already present and local HEAD ({}) does not match, but update_head=False. \
             HEAD has not been updated locally.",
            self.goal.label.replace("remote HEAD", "Remote head"),
            self.short_head()
        ))
    }

    /// Why the update needs `force_reset`.
    fn refusal(&self) -> String {
        let (rev, local) = (
            &self.wanted.rev,
            self.refs.branch.as_deref().unwrap_or("HEAD"),
        );
        let (from, to) = (
            self.base.as_deref().map_or("None", short),
            short(&self.goal.commit),
        );
        let from = if self.edited && from != to {
            format!("from {from} ")
        } else {
            String::new()
        };
        let after = self
            .switch
            .as_ref()
            .map(|it| format!(" (after checking out local branch '{it}')"))
            .unwrap_or_default();
        let reason = match self.edited {
            true => {
                "there are uncommitted changes. Set 'force_reset' to True (or \
                 'remote-changes') to force this update and discard these changes"
            }
            false => {
                "this is not a fast-forward merge. Set 'force_reset' to True to force this update"
            }
        };
        let mut at_head = self
            .remote_refs
            .iter()
            .filter(|(_, commit)| self.remote_refs.get("HEAD") == Some(commit));
        let default = at_head.find_map(|(name, _)| name.as_str()?.strip_prefix("refs/heads/"));
        let hint = match default {
            _ if self.wanted.branch.is_some() => String::new(),
            _ if rev != "HEAD" && rev != local => format!(
                " The desired rev ({rev}) differs from the name of the local branch ({local}), \
                 if the desired rev is a branch name then a forced update could possibly be \
                 avoided by setting the 'branch' argument to '{rev}' instead."
            ),
            Some(default) if rev == "HEAD" && default != local => format!(
                " The default remote branch ({default}) differs from the local branch \
                 ({local}). To follow it, set the 'branch' and 'rev' arguments to '{default}'."
            ),
            _ => String::new(),
        };
        format!("Repository would be updated {from}to {to}{after}, but {reason}.{hint}")
    }

    /// A password in the address makes it no other remote.
    fn has_moved(&self) -> bool {
        self.url
            .as_deref()
            .is_none_or(|url| without_password(url) != without_password(&self.wanted.name))
    }

    /// Whether the clone stores a password that the state gives it anyway.
    fn stores_password(&self) -> bool {
        self.url.as_deref().is_some_and(has_password) && has_password(&self.wanted.name)
    }

    fn is_new_branch(&self) -> bool {
        self.switch
            .as_ref()
            .is_some_and(|branch| self.refs.of_branch(branch).is_none())
    }

    fn retracking(&self) -> Option<(String, String)> {
        let branch = self
            .switch
            .as_ref()
            .filter(|_| !self.is_new_branch())
            .or(self.refs.branch.as_ref())?;
        self.goal.retracking(self.refs.upstreams.get(branch))
    }

    fn predict(&self) -> Outcome {
        let Checkout {
            wanted:
                Latest {
                    target,
                    remote,
                    name,
                    update_head,
                    ..
                },
            goal,
            ..
        } = self;
        if self.edited && self.is_current() {
            let comment = format!(
                "{target} is up-to-date, but with uncommitted changes. Since 'force_reset' is \
                 set to True, these local changes would be reset. To only reset when there are \
                 changes in the remote repository, set 'force_reset' to 'remote-changes'."
            );
            return Outcome::pending(comment).with_changes(map! {"forced update" => true});
        }
        let (mut story, mut changes) = (Story::default(), Map::new());
        let (from, to) = (self.short_head(), short(&goal.commit));
        let moves = !self.is_current() && (*update_head || self.switch.is_some());
        if moves {
            changes.insert("revision", old_new(self.refs.head.clone(), &goal.commit));
        }
        let action = self.fast_forward.map_or("updated", |forward| {
            if forward {
                "fast-forwarded"
            } else {
                "hard-reset"
            }
        });
        if self.has_moved() {
            story.add(format!(
                "Remote '{remote}' would be changed from {} to {name}",
                Value::from(self.url.clone())
            ));
            story
                .0
                .extend((!self.fetched).then(|| "Remote would be fetched".into()));
            story
                .0
                .extend(moves.then(|| format!("Repository would be {action} to {to}")));
            if moves && self.fast_forward == Some(false) {
                changes.insert("forced update", true);
            }
        } else {
            story
                .0
                .extend((!self.fetched).then(|| format!("Remote '{remote}' would be fetched")));
            match &self.switch {
                Some(branch) if self.is_new_branch() => {
                    story.add(format!(
                        "New branch '{branch}' would be checked out, with {} as a starting point",
                        goal.label
                    ));
                    story.0.extend(
                        goal.upstream
                            .iter()
                            .map(|upstream| format!("Tracking branch would be set to {upstream}")),
                    );
                }
                Some(branch) => story.add(format!(
                    "Branch '{branch}' would be checked out and {action} to {to}"
                )),
                None if moves => {
                    story.add(format!(
                        "Repository would be {} from {from} to {to}",
                        if self.fetched { action } else { "updated" }
                    ));
                }
                None if self.holds_back() => story.add(format!(
                    "Local HEAD ({from}) does not match {} but update_head=False, HEAD would \
                     not be updated locally",
                    goal.label
                )),
                None => {}
            }
            story.0.extend(
                self.retracking()
                    .map(|(what, _)| format!("Tracking branch would be {what}")),
            );
        }
        match moves {
            true => Outcome::pending(story.text()).with_changes(changes),
            false if self.holds_back() => Outcome::ok(story.text()),
            false => up_to_date(target, &story, "that would be "),
        }
    }

    /// Returns whether the tags differed.
    fn sync_tags(&self, live: &Live, story: &mut Story) -> Result<bool> {
        let local = self.refs.names_under("refs/tags/");
        let remote = self
            .remote_refs
            .keys()
            .filter_map(|name| name.as_str()?.strip_prefix("refs/tags/"));
        let remote: Vec<_> = remote.filter(|tag| !tag.ends_with("^{}")).collect();
        let new: Vec<_> = remote
            .iter()
            .copied()
            .filter(|tag| self.wanted.fetch_tags && !local.contains(tag))
            .collect();
        let gone: Vec<_> = local
            .iter()
            .copied()
            .filter(|tag| self.wanted.sync_tags && !remote.contains(tag))
            .collect();
        if !new.is_empty() {
            // Salt returns a Python set, which reaches the operator as its text.
            live.record("new_tags", format!("{{'{}'}}", new.join("', '")));
        }
        if !gone.is_empty() {
            self.repository
                .change(live, &[&["tag", "--delete", "--"], &gone[..]].concat())?;
            story.add(format!(
                "The following tags were removed from the local checkout: {}",
                gone.join(", ")
            ));
            live.record("deleted_tags", gone);
        }
        Ok(!new.is_empty())
    }

    fn change_branch(&self, live: &Live, branch: &str, story: &mut Story) -> Result<()> {
        ensure!(
            !self.edited || self.wanted.force_checkout,
            "Local branch '{}' has uncommitted changes. Set 'force_checkout' to True to \
             discard them and proceed.",
            self.refs.branch.as_deref().unwrap_or("HEAD")
        );
        let (checkout, told) = match self.is_new_branch() {
            true => (
                self.goal.start_branch(&self.repository, branch),
                format!(
                    "New branch '{branch}' was checked out, with {} as a starting point",
                    self.goal.label
                ),
            ),
            false => (
                self.repository.git(&["checkout", branch]),
                format!("'{branch}' was checked out"),
            ),
        };
        said(
            live.run(
                &checkout
                    .arg_if(self.wanted.force_checkout, "--force")
                    .arg("--"),
            )?,
        )?;
        story.add(told);
        Ok(())
    }

    fn move_head(&self, live: &Live, forward: bool, story: &mut Story) -> Result<()> {
        let Checkout {
            repository,
            goal,
            wanted,
            ..
        } = self;
        let spares_new_files = self.edited && wanted.force_reset == *"remote-changes";
        if spares_new_files && forward {
            // This leaves what is staged, as Salt does. The merge below fails rather than overwrite
            // it.
            repository.discard_edits(live)?;
        } else if !forward || self.edited {
            if spares_new_files {
                repository.unstage_new_files(live, &goal.commit)?;
            }
            repository.change(
                live,
                &[
                    "reset",
                    "--hard",
                    if forward { "HEAD" } else { &goal.commit },
                ],
            )?;
        }
        story.0.extend(
            self.edited
                .then(|| "Uncommitted changes were discarded".into()),
        );
        if !forward {
            live.record("forced update", true);
            story.add(format!("Repository was hard-reset to {}", goal.label));
        }
        if let Some((what, option)) = self.retracking().filter(|_| !self.is_new_branch()) {
            repository.change(live, &["branch", &option])?;
            story.add(format!("Tracking branch was {what}"));
        }
        if forward && !goal.is_at(self.base.as_ref()) {
            let follows = matches!(goal.kind, Kind::Head | Kind::Branch);
            ensure!(
                !follows
                    || self.switch.is_some()
                    || self.refs.branch.is_some()
                    || self.refs.head.is_none(),
                "Unable to fast-forward, HEAD is detached"
            );
            repository.change(live, &["merge", "--ff-only", &goal.commit])?;
            story.add(match follows {
                true => format!("Repository was fast-forwarded to {}", goal.label),
                false => format!("Repository was reset to {} (fast-forward)", wanted.rev),
            });
        }
        Ok(())
    }

    fn update(&self, live: &Live, story: &mut Story) -> Result<Outcome> {
        let Checkout {
            repository,
            goal,
            wanted: wanted @ Latest {
                name, remote, rev, ..
            },
            ..
        } = self;
        if self.has_moved() {
            repository.set_remote(live, remote, name)?;
            // A shallow clone follows only the branch that it was made from.
            repository.change(live, &["remote", "set-branches", remote, "*"])?;
            match &self.url {
                Some(old) => story.add(format!("Remote '{remote}' changed from {old} to {name}")),
                None => {
                    story.add(format!("Remote '{remote}' set to {name}"));
                    live.record("new", format!("{} => {remote}", redact(name)));
                }
            }
        } else if self.stores_password() {
            repository.set_remote(live, remote, name)?;
            story.add(format!(
                "The password was removed from the stored address of '{remote}'"
            ));
        }
        let mut forward = self.fast_forward == Some(true);
        if self.sync_tags(live, story)? || !self.fetched {
            // The copies of another remote's branches are no history to keep.
            if fetch(
                live,
                wanted,
                repository,
                self.has_moved() || !wanted.fetch_tags,
            )? {
                story.add(format!("{name} was fetched, resulting in updated refs"));
            }
            let arrived = repository.commit(live, &goal.commit)?.is_some();
            ensure!(
                arrived,
                "Fetch did not successfully retrieve rev '{rev}' from {}",
                redact(name)
            );
            if self.holds_back() {
                return Ok(self.held_back());
            }
            forward = self.descends(live)?;
            ensure!(forward || self.may_reset(), self.refusal());
        }
        if let Some(branch) = &self.switch {
            self.change_branch(live, branch, story)?;
        }
        self.move_head(live, forward, story)?;
        if wanted.submodules {
            repository.update_submodules(live)?;
        }
        let head = if story.0.is_empty() {
            self.refs.head.clone()
        } else {
            repository.commit(live, "HEAD")?
        };
        ensure!(goal.is_at(head.as_ref()), "Failed to update repository");
        if head == self.refs.head {
            return Ok(up_to_date(&wanted.target, story, ""));
        }
        live.record("revision", old_new(self.refs.head.clone(), head));
        Ok(Outcome::ok(story.text()))
    }
}
