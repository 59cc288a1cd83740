//! Git remotes, for gitfs and for pillar. The `git` program fetches each into a bare cache once in
//! a job, and each commit that is used is written out once, as a plain folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::tree::{Root, tidy};
use crate::data::pattern::{Pattern, fnmatch};
use crate::data::{Map, Value};
use crate::function::FromValue;
use crate::roster::Fields;

/// A commit's folder is removed when no job has used it for this long.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Remote {
    url: String,
    /// Its own options, over those for all remotes.
    pub options: Map,
    cache: PathBuf,
    /// The commit of each branch and tag.
    refs: OnceLock<Result<IndexMap<String, String>, String>>,
}

impl Remote {
    /// `entry` is a URL, or a URL with a list of options. The general options begin with `prefix`.
    pub fn new(entry: &Value, prefix: &str, opts: &Map) -> Result<Remote> {
        let (url, own) = entry
            .as_map()
            .and_then(|map| map.first())
            .unwrap_or((entry, &Value::Null));
        let mut url = url
            .as_str()
            .context("a remote must be a URL, or a URL with a list of options")?;
        let general = opts.iter().filter_map(|(key, value)| {
            Some((
                key.as_str()?.strip_prefix(prefix)?.strip_prefix('_')?,
                value,
            ))
        });
        let mut options: Map = general.collect();
        options.extend(
            Map::from_value(own.clone()).map_err(|error| anyhow!("a remote's options {error}"))?,
        );
        if let Some((branch, rest)) = url.split_once(' ').filter(|_| prefix == "git_pillar") {
            options.insert("branch", branch);
            url = rest.trim();
        }
        if let Some(option) = ["password", "passphrase"]
            .into_iter()
            .find(|option| options.is_set(option))
        {
            bail!(
                "brine cannot use the option {option}; give it to git through a credential \
                 helper or ssh-agent"
            );
        }
        let cache =
            Path::new(opts.get_str("cachedir").context("there is no cachedir")?).join("brine-git");
        Ok(Remote {
            url: url.into(),
            options,
            cache: cache.join(&hex::encode(Sha256::digest(url))[..20]),
            refs: OnceLock::new(),
        })
    }

    pub fn option(&self, name: &str) -> Option<String> {
        self.options
            .get(name)
            .filter(|value| value.is_truthy())
            .map(Value::to_string)
    }

    /// The branch that is the environment `base`.
    pub fn base(&self) -> String {
        self.option("base").unwrap_or("master".into())
    }

    /// `saltenv: [NAME: [ref: …, root: …, mountpoint: …]]`
    fn mapped(&self) -> Result<Map> {
        Map::from_value(self.options.get("saltenv").cloned().unwrap_or_default())
            .map_err(|error| anyhow!("saltenv {error}"))
    }

    pub fn environments(&self) -> Result<Vec<String>> {
        let named = self
            .refs()?
            .keys()
            .filter(|_| !self.options.is_set("disable_saltenv_mapping"));
        let named = named.map(|name| {
            if *name == self.base() {
                "base".into()
            } else {
                name.clone()
            }
        });
        Ok(named
            .chain(self.mapped()?.keys().map(Value::to_string))
            .filter(|name| self.offers(name))
            .collect())
    }

    fn offers(&self, environment: &str) -> bool {
        let [allowed, barred] = ["saltenv_whitelist", "saltenv_blacklist"]
            .map(|option| Fields(&self.options).list(option));
        let covers = |rule: &String| {
            let by_pattern = Pattern::new(&format!("(?:{rule})\\Z"), 0)
                .and_then(|pattern| Ok(pattern.match_start(environment)?.is_some()));
            fnmatch(environment, rule) || by_pattern.unwrap_or(false)
        };
        (allowed.is_empty() || allowed.iter().any(covers)) && !barred.iter().any(covers)
    }

    pub fn environment(&self, name: &str) -> Result<Option<Root>> {
        let own = Map::from_value(self.mapped()?.remove(name).unwrap_or_default())?;
        let by_name = if name == "base" {
            Some(self.base())
        } else {
            (!self.options.is_set("disable_saltenv_mapping")).then(|| name.into())
        };
        match self
            .option("all_saltenvs")
            .or(own.get("ref").map(Value::to_string))
            .or(by_name)
        {
            Some(revision) if self.offers(name) => self.root(&revision, &own),
            _ => Ok(None),
        }
    }

    /// The files of a branch, a tag or a commit. `None` if the remote has none of that name, and no
    /// `fallback`.
    pub fn root(&self, revision: &str, overrides: &Map) -> Result<Option<Root>> {
        let Some(commit) = self.commit(revision)?.or(self
            .option("fallback")
            .map(|name| self.commit(&name))
            .transpose()?
            .flatten())
        else {
            return Ok(None);
        };
        let checkout = self
            .check_out(&commit)
            .with_context(|| format!("cannot check out {revision} of {}", self.shown()))?;
        let option = |name| {
            overrides
                .get(name)
                .map(Value::to_string)
                .or(self.option(name))
                .unwrap_or_default()
        };
        let mountpoint = tidy(option("mountpoint").trim_start_matches("salt://"))?;
        Ok(Some(Root {
            folder: checkout.join(tidy(&option("root"))?),
            mountpoint,
            confines: Some(checkout),
        }))
    }

    fn commit(&self, revision: &str) -> Result<Option<String>> {
        let is_hash = revision.len() >= 7 && revision.chars().all(|c| c.is_ascii_hexdigit());
        let by_hash = || {
            run(self
                .git()
                .args(["rev-parse", "--verify", &format!("{revision}^{{commit}}")]))
            .ok()
        };
        Ok(self
            .refs()?
            .get(revision)
            .cloned()
            .or_else(|| is_hash.then(by_hash)?))
    }

    /// The URL without any password in it.
    pub fn shown(&self) -> String {
        let hidden = self
            .url
            .split_once("://")
            .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1)));
        hidden.unwrap_or(self.url.clone())
    }

    fn refs(&self) -> Result<&IndexMap<String, String>> {
        let fetch = || {
            self.fetch().map_err(|error| {
                format!("cannot fetch {}: {error:#}", self.shown())
                    .replace(&self.url, &self.shown())
            })
        };
        self.refs
            .get_or_init(fetch)
            .as_ref()
            .map_err(|message| anyhow!("{message}"))
    }

    fn git(&self) -> Command {
        let mut git = Command::new("git");
        // brine may be run from a Git hook, whose variables name another repository.
        for inherited in ["GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"] {
            git.env_remove(inherited);
        }
        git.env("GIT_DIR", self.cache.join("repository"))
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null());
        git
    }

    fn fetch(&self) -> Result<IndexMap<String, String>> {
        std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700)
            .create(&self.cache)?;
        let lock = File::create(self.cache.join("lock"))?;
        lock.lock()?;
        if !self.cache.join("repository/info/attributes").exists() {
            run(self
                .git()
                .args(["init", "--quiet", "--bare", "--template="]))?;
            // Files are served as they were committed, whatever the repository's attributes ask.
            fs::create_dir_all(self.cache.join("repository/info"))?;
            fs::write(
                self.cache.join("repository/info/attributes"),
                "* -text -filter -ident -working-tree-encoding\n",
            )?;
        }
        let mut fetch = self.git();
        // The URL may hold a token, so it stays out of the argument list.
        fetch
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "remote.origin.url")
            .env("GIT_CONFIG_VALUE_0", &self.url);
        if let Some(key) = self.option("privkey") {
            fetch.env(
                "GIT_SSH_COMMAND",
                format!("ssh -o IdentitiesOnly=yes -i {}", shlex::try_quote(&key)?),
            );
        }
        if self.options.get("ssl_verify") == Some(&false.into()) {
            fetch.env("GIT_SSL_NO_VERIFY", "1");
        }
        fetch.envs(
            self.option("proxy")
                .iter()
                .flat_map(|proxy| [("http_proxy", proxy), ("https_proxy", proxy)]),
        );
        run(fetch.args([
            "fetch",
            "--quiet",
            "--prune",
            "origin",
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        ]))?;
        self.forget_old_checkouts()?;

        let kinds = Fields(&self.options).list("ref_types");
        let wanted = [("branch", "refs/heads"), ("tag", "refs/tags")]
            .into_iter()
            .filter(|(kind, _)| kinds.is_empty() || kinds.iter().any(|wanted| wanted == kind));
        let listed = run(self
            .git()
            .args(["for-each-ref", "--format=%(refname:strip=2) %(objectname)"])
            .args(wanted.map(|(_, refs)| refs)))?;
        let mut refs = IndexMap::new();
        for (name, commit) in listed.lines().filter_map(|line| line.split_once(' ')) {
            refs.entry(name.to_owned()).or_insert(commit.to_owned());
        }
        Ok(refs)
    }

    fn forget_old_checkouts(&self) -> Result<()> {
        for entry in fs::read_dir(self.cache.join("checkouts"))
            .into_iter()
            .flatten()
        {
            let folder = entry?.path();
            if folder
                .metadata()?
                .modified()?
                .elapsed()
                .is_ok_and(|unused| unused > KEPT_FOR)
            {
                // Renamed first, so that a removal cut short leaves nothing that passes for a whole
                // checkout.
                let doomed = folder.with_extension("old");
                fs::rename(&folder, &doomed)?;
                fs::remove_dir_all(doomed)?;
            }
        }
        Ok(())
    }

    fn check_out(&self, commit: &str) -> Result<PathBuf> {
        let folder = self.cache.join("checkouts").join(commit);
        if !folder.exists() {
            fs::create_dir_all(self.cache.join("checkouts"))?;
            let scratch = tempfile::tempdir_in(self.cache.join("checkouts"))?;
            let files = scratch.path().join("files");
            fs::create_dir(&files)?;
            let mut git = self.git();
            run(git
                .env("GIT_INDEX_FILE", scratch.path().join("index"))
                .env("GIT_WORK_TREE", &files)
                .args(["read-tree", "--reset", "-u", commit]))?;
            // Another job may have got there first.
            fs::rename(files, &folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        }
        File::open(&folder)?.set_modified(SystemTime::now())?;
        Ok(folder.canonicalize()?)
    }
}

fn run(git: &mut Command) -> Result<String> {
    let output = git.output().context("cannot start git; install it")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
