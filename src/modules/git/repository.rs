//! Git, through the host's own `git`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::data::login_url::{LoginUrl, without_password};
use crate::runtime::fields::one_line;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

/// Answers git's questions from the environment, so that no password is on a command line or in a
/// repository.
const CREDENTIAL_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASS"; }; f"#;

/// For a name without a password, which is a token unless the host's own helpers know its password.
/// They are asked, but never told what worked.
const NAME_HELPER: &str = concat!(
    r#"!f() { [ "$1" = get ] || return 0; unset GIT_CONFIG_PARAMETERS; "#,
    r#"{ cat; printf 'username=%s\n' "$BRINE_GIT_USER"; } | git credential fill 2>/dev/null || "#,
    r#"printf 'username=%s\npassword=\n' "$BRINE_GIT_USER"; }; f"#,
);

arguments! {
    #[derive(Clone, Default)]
    pub struct Access {
        /// The user that git runs as.
        user: Option<String>,
        /// SSH private keys to try, as paths or `salt://` files.
        identity: Vec<String>,
        /// The user name for an HTTPS remote.
        https_user: Option<String>,
        /// Its password.
        https_pass: Option<String>,
        /// Only Windows needs the user's password.
        _password: Option<Needless>,
        /// Output is read as UTF-8.
        _output_encoding: Option<Needless>,
    }
}

/// A repository, which need not exist yet, and the means to reach its remotes.
#[derive(Clone)]
pub struct Repository {
    pub path: PathBuf,
    base: Command,
    has_https_user: bool,
    /// Holds the keys that came from `salt://`.
    _keys: Option<Rc<Scratch>>,
}

/// The local refs, from one command.
#[derive(Default)]
pub struct Refs {
    /// The commit of each, by full name.
    pub commits: BTreeMap<String, String>,
    pub upstreams: BTreeMap<String, String>,
    /// `None` while `HEAD` is detached or unborn.
    pub branch: Option<String>,
    pub head: Option<String>,
}

impl Refs {
    pub fn of_branch(&self, branch: &str) -> Option<&String> {
        self.commits.get(&format!("refs/heads/{branch}"))
    }

    pub fn names_under(&self, prefix: &str) -> Vec<&str> {
        self.commits
            .keys()
            .filter_map(|name| name.strip_prefix(prefix))
            .collect()
    }
}

/// Hides the `USER:PASSWORD@` of each HTTP address in a text.
pub fn redact(text: &str) -> String {
    let pattern = crate::data::pattern::Pattern::new(r"(https?)://[^/\s]+@", 0);
    pattern
        .and_then(|it| it.replace(text, r"\1://<redacted>@", 0))
        .map_or_else(|_| "<redacted>".into(), |(text, _)| text)
}

/// Gives git a login for the servers that a setting such as `credential.helper` is about. The
/// helpers that are configured are switched off, or they would store it.
fn with_login(git: Command, setting: &str, user: &str, password: Option<&str>) -> Result<Command> {
    let helper = if password.is_some() {
        CREDENTIAL_HELPER
    } else {
        NAME_HELPER
    };
    let password = password.unwrap_or_default();
    Ok(git
        .args([
            "-c",
            &format!("{setting}="),
            "-c",
            &format!("{setting}={helper}"),
        ])
        .env("BRINE_GIT_USER", one_line("git's user name", user)?)
        .env(
            "BRINE_GIT_PASS",
            one_line("git's password", password.trim_end_matches('\n'))?,
        ))
}

impl Host {
    pub fn repository(&self, path: impl Into<PathBuf>, access: &Access) -> Result<Repository> {
        let mut base = Command::new("git")
            .runas(access.user.clone())
            .env("GIT_TERMINAL_PROMPT", "0");
        if let Some(user) = &access.https_user {
            base = with_login(
                base,
                "credential.helper",
                user,
                access.https_pass.as_deref().or(Some("")),
            )?;
        }
        let mut ssh = "ssh -oBatchMode=yes -oIdentitiesOnly=yes -oStrictHostKeyChecking=accept-new"
            .to_owned();
        let mut keys = None;
        for (number, identity) in access.identity.iter().enumerate() {
            let mut key = self.expand_home(identity);
            if identity.starts_with("salt://") {
                let folder: &Scratch = match &mut keys {
                    Some(folder) => folder,
                    none => none.insert(self.folder_for(access.user.as_deref())?),
                };
                key = folder
                    .add(&number.to_string(), &self.fetch_bytes(identity)?)?
                    .display()
                    .to_string();
            }
            ensure!(
                key.starts_with('/'),
                "identity '{identity}' is not an absolute path"
            );
            ssh += &format!(" -i {}", shlex::try_quote(&key)?);
        }
        if !access.identity.is_empty() {
            base = base.env("GIT_SSH_COMMAND", ssh);
        }
        Ok(Repository {
            path: path.into(),
            base,
            has_https_user: access.https_user.is_some(),
            _keys: keys.map(Rc::new),
        })
    }
}

/// Git's output, or an error in git's own words.
pub fn said(output: Output) -> Result<String> {
    ensure!(output.succeeded(), "{}", redact(output.complaint()));
    output.checked()
}

/// The same for a question, to which git says no by ending with 1.
fn answered(output: Output) -> Result<Option<String>> {
    let complaint = redact(output.complaint());
    output.answer(&[1]).map_err(|error| {
        if complaint.is_empty() {
            error
        } else {
            anyhow!(complaint)
        }
    })
}

/// One of `files` that is also one of `others`, or a folder above one.
fn clash<'a>(files: &BTreeSet<String>, others: &'a BTreeSet<String>) -> Option<&'a str> {
    let files: BTreeSet<_> = files.iter().map(|file| file.trim_matches('"')).collect();
    let places = others
        .iter()
        .flat_map(|other| Path::new(other.trim_matches('"')).ancestors());
    places
        .filter_map(Path::to_str)
        .find(|place| files.contains(place))
}

impl Repository {
    /// Takes the login for a remote from its address, if it has one. Git is only ever given the
    /// address without it.
    pub fn reaching(mut self, url: &str) -> Result<Repository> {
        if let Some(LoginUrl {
            user,
            password,
            server,
            ..
        }) = LoginUrl::parse(url)
            && (password.is_some() || !self.has_https_user)
        {
            self.base = with_login(
                self.base,
                &format!("credential.{server}.helper"),
                &user,
                password.as_deref(),
            )?;
        }
        Ok(self)
    }

    /// Git outside any repository.
    pub fn outside(&self) -> Command {
        self.base.clone()
    }

    pub fn git(&self, words: &[&str]) -> Command {
        self.outside().cwd(&self.path).args(words)
    }

    pub fn read(&self, host: &Host, words: &[&str]) -> Result<String> {
        said(host.probe(&self.git(words).only_reads())?)
    }

    pub fn change(&self, live: &Live, words: &[&str]) -> Result<String> {
        said(live.run(&self.git(words))?)
    }

    /// A working tree has a `.git` folder, or a file of that name that points to one.
    pub fn exists(&self, host: &Host, bare: bool) -> bool {
        host.exists(self.path.join(if bare { "refs" } else { ".git" }))
    }

    pub fn commit(&self, host: &Host, rev: &str) -> Result<Option<String>> {
        let parse = self.git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            &format!("{}^{{commit}}", plain_name(rev)?),
        ]);
        answered(host.probe(&parse.only_reads())?)
    }

    pub fn refs(&self, host: &Host) -> Result<Refs> {
        let format = "--format=%(HEAD)%09%(refname)%09%(objectname)%09%(*objectname)%09%(upstream:short)%09.";
        let mut refs = Refs::default();
        for line in self.read(host, &["for-each-ref", format])?.lines() {
            let [mark, name, object, peeled, upstream, _] =
                line.split('\t').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let short = name.trim_start_matches("refs/heads/").to_owned();
            if mark == "*" {
                (refs.branch, refs.head) = (Some(short.clone()), Some(object.to_owned()));
            }
            if !upstream.is_empty() {
                refs.upstreams.insert(short, upstream.to_owned());
            }
            refs.commits.insert(
                name.to_owned(),
                if peeled.is_empty() { object } else { peeled }.to_owned(),
            );
        }
        if refs.head.is_none() {
            refs.head = self.commit(host, "HEAD")?;
        }
        Ok(refs)
    }

    /// The object of each ref that `git ls-remote` lists.
    pub fn listed(host: &Host, ls_remote: Command) -> Result<Map> {
        let listing = said(host.probe(&ls_remote.only_reads())?)?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(object, name)| (name, object))
            .collect())
    }

    pub fn remote_url(&self, host: &Host, remote: &str) -> Result<Option<String>> {
        answered(
            host.probe(
                &self
                    .config(false)
                    .args(["--includes", "--get", &format!("remote.{remote}.url")])
                    .only_reads(),
            )?,
        )
    }

    pub fn set_remote(&self, live: &Live, remote: &str, url: &str) -> Result<()> {
        let verb = if self.remote_url(live, remote)?.is_some() {
            "set-url"
        } else {
            "add"
        };
        self.change(
            live,
            &[
                "remote",
                verb,
                plain_name(remote)?,
                plain_name(&without_password(url))?,
            ],
        )
        .map(drop)
    }

    /// Whether a tracked file differs from `HEAD`, in the working tree or only in the index.
    pub fn has_edits(&self, host: &Host) -> Result<bool> {
        let status = self
            .git(&["status", "--porcelain", "--untracked-files=no"])
            .env("GIT_OPTIONAL_LOCKS", "0");
        Ok(!said(host.probe(&status.only_reads())?)?.is_empty())
    }

    /// The paths that a command lists. Git quotes any that is not ASCII, and reads it back so.
    fn paths(&self, host: &Host, words: &[&str]) -> Result<BTreeSet<String>> {
        let output = host.probe(
            &self
                .git(&["-c", "core.quotePath=true"])
                .args(words)
                .only_reads(),
        )?;
        let paths = output.stdout.lines().map(String::from).collect();
        said(output).map(|_| paths)
    }

    fn change_paths<'a>(
        &self,
        live: &Live,
        words: &[&str],
        paths: impl Iterator<Item = &'a String>,
    ) -> Result<()> {
        let lines: String = paths.map(|path| format!("{path}\n")).collect();
        said(live.run(&self.git(words).arg("--stdin").stdin(lines))?).map(drop)
    }

    /// What the index has and `HEAD` lacks, even if it was only announced with `git add -N`.
    fn new_files(&self, host: &Host) -> Result<BTreeSet<String>> {
        self.paths(
            host,
            &[
                "diff-index",
                "--cached",
                "--name-only",
                "--diff-filter=A",
                "HEAD",
                "--",
            ],
        )
    }

    /// Discards the unstaged edits of the files that `HEAD` has.
    pub fn discard_edits(&self, live: &Live) -> Result<()> {
        let edited = self.paths(live, &["diff", "--no-renames", "--name-only", "--"])?;
        let restore = ["checkout-index", "--force", "--index"];
        self.change_paths(live, &restore, edited.difference(&self.new_files(live)?))
    }

    /// Takes the new files out of the index, so that a hard reset to `commit` leaves them on disk.
    /// Fails if that commit needs the place of one.
    pub fn unstage_new_files(&self, live: &Live, commit: &str) -> Result<()> {
        let new = self.new_files(live)?;
        let incoming = self.paths(live, &["ls-tree", "-r", "--name-only", commit])?;
        if let Some(path) = clash(&new, &incoming).or_else(|| clash(&incoming, &new)) {
            bail!(
                "The update would overwrite '{path}', which was added but never committed. Move \
                 it away, or set 'force_reset' to True to discard it."
            );
        }
        self.change_paths(live, &["update-index", "--force-remove"], new.iter())
    }

    pub fn is_ancestor(&self, host: &Host, older: &str, newer: &str) -> Result<bool> {
        Ok(answered(
            host.probe(
                &self
                    .git(&["merge-base", "--is-ancestor", older, newer])
                    .only_reads(),
            )?,
        )?
        .is_some())
    }

    pub fn remote_refs(&self, host: &Host, url: &str) -> Result<Map> {
        let ls_remote = self
            .outside()
            .args(["ls-remote", plain_name(&without_password(url))?]);
        Repository::listed(host, ls_remote).context("Failed to check remote refs")
    }

    pub fn clone_from(&self, live: &Live, url: &str, options: &[&str]) -> Result<()> {
        let clone = self
            .outside()
            .arg("clone")
            .args(options)
            .args(["--", &without_password(url)])
            .arg(&self.path);
        said(live.run(&clone)?).context("Clone failed").map(drop)
    }

    /// Runs a `git fetch`, and returns the refs that it moved.
    pub fn fetch(live: &Live, fetch: Command) -> Result<Map> {
        let mut moved = Map::new();
        for line in said(live.run(&fetch.merge_stderr())?)?.lines() {
            let Some((before, _)) = line.split_once(" -> ") else {
                continue;
            };
            let Some((summary, name)) = before
                .trim()
                .trim_start_matches(['*', '+', 't', ' '])
                .rsplit_once(' ')
            else {
                continue;
            };
            let key = match (summary.trim(), summary.trim().split_once("..")) {
                ("[new tag]", _) => "new tags",
                ("[new branch]", _) => "new branches",
                ("[tag update]", _) => "updated tags",
                (_, Some((old, new))) => {
                    moved.child("updated branches").insert(
                        name,
                        crate::runtime::tools::old_new(old, new.trim_start_matches('.')),
                    );
                    continue;
                }
                _ => continue,
            };
            let names = moved
                .get(key)
                .map_or(&[][..], Value::items)
                .iter()
                .cloned()
                .chain([name.into()])
                .collect::<Value>();
            moved.insert(key, names);
        }
        Ok(moved)
    }

    pub fn update_submodules(&self, live: &Live) -> Result<()> {
        self.change(live, &["submodule", "update", "--init", "--recursive"])
            .context("Failed to update submodules")
            .map(drop)
    }

    /// `git config` on the repository's settings, or on the user's.
    pub fn config(&self, global: bool) -> Command {
        if global {
            self.outside().args(["config", "--global"])
        } else {
            self.git(&["config", "--local"])
        }
    }

    /// The values of each key that matches a regular expression.
    pub fn settings(
        &self,
        host: &Host,
        global: bool,
        keys: &str,
        values: Option<&str>,
    ) -> Result<BTreeMap<String, Vec<String>>> {
        let output = host.probe(
            &self
                .config(global)
                .args(["--null", "--get-regexp", "--", keys])
                .args(values)
                .only_reads(),
        )?;
        let listing = answered(output)?.unwrap_or_default();
        let mut settings = BTreeMap::<String, Vec<String>>::new();
        for (key, value) in listing
            .split_terminator('\0')
            .map(|entry| entry.split_once('\n').unwrap_or((entry, "")))
        {
            settings
                .entry(key.to_owned())
                .or_default()
                .push(value.to_owned());
        }
        Ok(settings)
    }

    pub fn values(&self, host: &Host, global: bool, key: &str) -> Result<Option<Vec<String>>> {
        let output = host.probe(
            &self
                .config(global)
                .args(["--null", "--get-all", "--", key])
                .only_reads(),
        )?;
        Ok(answered(output)?
            .map(|listing| listing.split_terminator('\0').map(String::from).collect()))
    }

    pub fn set_values(
        &self,
        live: &Live,
        global: bool,
        key: &str,
        values: &[String],
        replace: bool,
    ) -> Result<()> {
        for (number, value) in values.iter().enumerate() {
            let mode = if number == 0 && replace {
                "--replace-all"
            } else {
                "--add"
            };
            said(live.run(&self.config(global).args([mode, "--", key, value]))?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_in_addresses_are_hidden() {
        assert_eq!(
            redact("see https://a:b@c@example.org/x@1"),
            "see https://<redacted>@example.org/x@1"
        );
        assert_eq!(redact("git@example.org:x"), "git@example.org:x");
    }
}
