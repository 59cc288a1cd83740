//! The functions of `git`.

use super::repository::{Access, Repository, redact, said};
use crate::data::login_url::{has_password, without_password};
use crate::data::words::split_words;
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct At {
        /// The repository.
        cwd: AbsPath,
    }
    pub struct How {
        /// Options for the git command.
        opts: Option<Value>,
        /// Options for git itself, before the command.
        git_opts: Option<Value>,
        access: Access,
        /// A failure is never logged apart from the answer.
        _ignore_retcode: Needless,
        /// The environment of an `identity` from `salt://`.
        saltenv: Option<String>,
    }
    pub struct Plain {
        at: At,
        how: How,
    }
}

fn options(given: &Option<Value>) -> Result<Vec<String>> {
    match given {
        Some(Value::Str(line)) => split_words(line),
        other => Vec::from_value(other.clone().into()),
    }
}

impl How {
    fn open(&self, host: &Host, at: &Path) -> Result<Repository> {
        let mut access = self.access.clone();
        for key in access
            .identity
            .iter_mut()
            .filter(|key| key.starts_with("salt://") && !key.contains('?'))
        {
            key.extend(
                self.saltenv
                    .iter()
                    .map(|saltenv| format!("?saltenv={saltenv}")),
            );
        }
        host.repository(at, &access)
    }

    fn command(&self, repository: &Repository, words: &[&str]) -> Result<Command> {
        Ok(repository
            .git(&[])
            .args(options(&self.git_opts)?)
            .args(words)
            .args(options(&self.opts)?))
    }

    fn run<'a>(
        &self,
        live: &Live,
        at: &Path,
        words: &[&str],
        operands: impl IntoIterator<Item = &'a String>,
    ) -> Result<String> {
        let (git, _keys) = self.with_operands(live, at, words, operands)?;
        said(live.run(&git)?).with_context(|| format!("git {} failed", words[0]))
    }

    fn read<'a>(
        &self,
        host: &Host,
        at: &Path,
        words: &[&str],
        operands: impl IntoIterator<Item = &'a String>,
    ) -> Result<String> {
        let (git, _keys) = self.with_operands(host, at, words, operands)?;
        said(host.probe(&git.only_reads())?).with_context(|| format!("git {} failed", words[0]))
    }

    /// `git WORDS OPTS OPERANDS`, and the repository, whose key files must outlast the command.
    fn with_operands<'a>(
        &self,
        host: &Host,
        at: &Path,
        words: &[&str],
        operands: impl IntoIterator<Item = &'a String>,
    ) -> Result<(Command, Repository)> {
        let operands = operands
            .into_iter()
            .map(|operand| plain_name(operand).map(String::from));
        let mut rest = [options(&self.opts)?, operands.collect::<Result<_>>()?].concat();
        let mut repository = self.open(host, at)?;
        // These may be given a remote by its address.
        if ["pull", "push", "submodule"].contains(&words[0]) {
            for word in &mut rest {
                repository = repository.reaching(word)?;
                *word = without_password(word);
            }
        }
        let git = repository.git(&[]).args(options(&self.git_opts)?);
        Ok((git.args(words).args(rest), repository))
    }
}

/// Declares the functions that run one git command with their arguments as its operands, and return
/// what it prints.
macro_rules! commands {
    ($($(#[doc = $doc:literal])* $(#[positions($kept:literal, $next:literal)])?
        $name:literal => $function:ident($arguments:ident) $words:tt
        { $($(#[doc = $about:literal])* $operand:ident $(= $default:literal)?),* })*) => {$(
        exec! {
            $(#[doc = $doc])*
            $(#[positions($kept, $next)])?
            $name strict => $function($arguments { at: At,
                $($(#[doc = $about])* $operand: Option<String> $(= $default)?,)*
                how: How }),
        }

        fn $function(given: $arguments, live: &Live) -> Result<String> {
            let operands: Vec<Option<String>> = vec![$(given.$operand),*];
            given.how.run(live, &given.at.cwd, &$words, operands.iter().flatten())
        }
    )*};
}

commands! {
    /// Stage a file.
    #[positions(5, "password")]
    "git.add" => add(Add) ["add", "--verbose"] { /** The file. */ filename }
    /// Remove a file.
    #[positions(5, "password")]
    "git.rm" => rm(Rm) ["rm"] { /** The file. */ filename }
    /// The branch that is checked out.
    #[positions(1, "user password ignore_retcode output_encoding")]
    "git.current_branch" => current_branch(CurrentBranch) ["rev-parse", "--abbrev-ref", "HEAD"] {}
    /// A commit's name after the nearest tag.
    #[positions(2, "user password ignore_retcode output_encoding")]
    "git.describe" => describe(Describe) ["describe", "--always"]
        { /** The commit. */ rev = "HEAD" }
    /// Discard the edits below a path.
    #[positions(2, "user password ignore_retcode output_encoding")]
    "git.discard_local_changes" => discard(Discard) ["checkout", "--"]
        { /** The path. */ path = "." }
    /// Merge a revision.
    #[positions(5, "password")]
    "git.merge" => merge(Merge) ["merge"] { /** The revision. */ rev }
    /// Fetch and merge.
    #[positions(4, "password identity")]
    "git.pull" => pull(Pull) ["pull"] {}
    /// Push.
    #[positions(6, "")]
    "git.push" => push(Push) ["push"] { /** The remote. */ remote, /** What to push. */ r#ref }
    /// Rebase on a revision.
    #[positions(5, "password")]
    "git.rebase" => rebase(Rebase) ["rebase"] { /** The revision. */ rev = "master" }
    /// Run `git reset`.
    #[positions(4, "password identity")]
    "git.reset" => reset(Reset) ["reset"] {}
    /// Run `git rev-parse`.
    #[positions(5, "password")]
    "git.rev_parse" => rev_parse(RevParse) ["rev-parse"] { /** The revision. */ rev }
    /// Run `git stash`.
    #[positions(5, "password")]
    "git.stash" => stash(Stash) ["stash"] { /** Such as `pop`. */ action = "save" }
    /// Read or set a symbolic ref.
    #[positions(6, "")]
    "git.symbolic_ref" => symbolic_ref(SymbolicRef) ["symbolic-ref"]
        { /** The ref. */ r#ref, /** Its new target. */ value }
}

exec! {
    /// Clone a repository.
    #[positions(6, "")]
    "git.clone" strict => clone(CloneInto {
        at: At,
        /// The remote's address.
        url: String,
        /// A folder below `cwd` to clone into.
        name: Option<String>,
        how: How,
    }),
    /// Make an empty repository.
    #[positions(8, "")]
    "git.init" strict => init(Init {
        at: At,
        /// Without a working tree.
        bare: bool,
        /// The folder to copy from.
        template: Option<String>,
        /// Where git keeps its own files.
        separate_git_dir: Option<String>,
        /// As `git init --shared` takes it.
        shared: Option<String>,
        how: How,
    }),
    /// The differences between two commits, or from one to the working tree.
    #[positions(6, "")]
    "git.diff" strict => diff(Diff {
        at: At,
        /// A commit.
        item1: Option<String>,
        /// Another.
        item2: Option<String>,
        how: How,
        /// Compare with what is staged.
        cached: bool,
        /// Only these paths.
        paths: CommaList,
    }),
    /// Run `git branch`.
    #[positions(5, "password")]
    "git.branch" strict => branch(Branch {
        at: At,
        /// The branch.
        name: Option<String>,
        how: How,
    }),
    /// Check out a revision.
    #[positions(6, "")]
    "git.checkout" strict => checkout(Checkout {
        at: At,
        /// The revision.
        rev: Option<String>,
        /// Discard edits that are in the way.
        force: bool,
        how: How,
    }),
    /// Commit what is staged.
    #[positions(5, "password")]
    "git.commit" strict => commit(Commit {
        at: At,
        /// The message.
        message: String,
        how: How,
        /// Commit only this file.
        filename: Option<String>,
    }),
    /// Make a tag.
    #[positions(7, "")]
    "git.tag" strict => tag(Tag {
        at: At,
        /// The tag.
        name: String,
        /// What it points to.
        r#ref: String = "HEAD",
        /// A message, which makes it an annotated tag.
        message: Option<String>,
        how: How,
    }),
    /// Fetch, and return the refs that moved.
    #[positions(7, "")]
    "git.fetch" strict => fetch(Fetch {
        at: At,
        /// The remote.
        remote: Option<String>,
        /// Accept rewritten history.
        force: bool,
        /// What to fetch.
        refspecs: CommaList,
        how: How,
    }),
    /// Run a command of `git submodule`.
    #[positions(5, "password")]
    "git.submodule" => submodule(Submodule {
        at: At,
        /// Such as `update`.
        command: String,
        how: How,
        /// Give `opts=--init` instead.
        _init: Unsupported,
    }),
    /// A revision's commit.
    #[positions(3, "user password ignore_retcode")]
    "git.revision" strict => revision(Revision {
        at: At,
        /// The revision.
        rev: String = "HEAD",
        /// Abbreviate it.
        short: bool,
        how: How,
    }),
    /// The best common ancestor of commits.
    #[positions(2, "octopus is_ancestor independent fork_point")]
    "git.merge_base" strict => merge_base(MergeBase {
        at: At,
        /// The commits.
        refs: CommaList,
        /// Answer whether the first is an ancestor of the second.
        is_ancestor: bool,
        how: How,
    }),
    /// The files that are modified, new, deleted or untracked.
    #[positions(1, "user password ignore_retcode output_encoding")]
    "git.status" strict => status(Plain),
    /// Whether a folder is a second working tree of a repository.
    #[positions(1, "user password output_encoding")]
    "git.is_worktree" strict => is_worktree(Plain),
    /// The branches.
    #[positions(2, "user password ignore_retcode output_encoding")]
    "git.list_branches" strict => list_branches(ListBranches {
        at: At,
        /// Those of the remotes.
        remote: bool,
        how: How,
    }),
    /// The tags.
    #[positions(1, "user password ignore_retcode output_encoding")]
    "git.list_tags" strict => list_tags(Plain),
    /// The addresses of each remote, without passwords.
    #[positions(1, "user password redact_auth ignore_retcode output_encoding")]
    "git.remotes" strict => remotes(Plain),
    /// The addresses of one remote, without passwords.
    #[positions(2, "user password redact_auth ignore_retcode")]
    "git.remote_get" strict => remote_get(RemoteGet {
        at: At,
        /// The remote.
        remote: String = "origin",
        how: How,
    }),
    /// Set a remote's address.
    #[positions(3, "user password https_user")]
    "git.remote_set" strict => remote_set(RemoteSet {
        at: At,
        /// The address.
        url: String,
        /// The remote.
        remote: String = "origin",
        how: How,
    }),
    /// The refs at an address.
    #[positions(3, "user password identity")]
    "git.remote_refs" strict => remote_refs(RemoteRefs {
        /// The address.
        url: String,
        /// Only branches.
        heads: bool,
        /// Only tags.
        tags: bool,
        how: How,
    }),
    /// The refs of a remote.
    #[positions(6, "")]
    "git.ls_remote" strict => ls_remote(LsRemote {
        /// The repository, unless `remote` is an address.
        cwd: AbsPath = "/",
        /// The remote.
        remote: String = "origin",
        /// Only the refs that match.
        r#ref: Option<String>,
        how: How,
    }),
    /// Git's version.
    "git.version" strict => version(NoArguments),
}

fn clone(CloneInto { at, url, name, how }: CloneInto, live: &Live) -> Result<bool> {
    let target = name.map_or(at.cwd.to_path_buf(), |name| at.cwd.join(name));
    let repository = how.open(live, Path::new("/"))?.reaching(&url)?;
    let clone = how
        .command(&repository, &["clone"])?
        .args(["--", &without_password(&url)])
        .arg(target);
    said(live.run(&clone)?)
        .context("git clone failed")
        .map(|_| true)
}

fn init(
    Init {
        at,
        bare,
        template,
        separate_git_dir,
        shared,
        how,
    }: Init,
    live: &Live,
) -> Result<String> {
    let init = how
        .command(&how.open(live, Path::new("/"))?, &["init"])?
        .arg_if(bare, "--bare");
    let init = init
        .option("--template", template)
        .option("--separate-git-dir", separate_git_dir);
    said(
        live.run(
            &init
                .args(shared.map(|shared| format!("--shared={}", shared.to_lowercase())))
                .arg(&*at.cwd),
        )?,
    )
}

fn diff(
    Diff {
        at,
        item1,
        item2,
        how,
        cached,
        paths,
    }: Diff,
    host: &Host,
) -> Result<String> {
    let commits = item1
        .iter()
        .chain(&item2)
        .map(|item| plain_name(item))
        .collect::<Result<Vec<_>>>()?;
    let diff = how
        .command(&how.open(host, &at.cwd)?, &["diff"])?
        .arg_if(cached, "--cached");
    said(host.probe(&diff.args(commits).arg("--").args(paths.0).only_reads())?)
}

fn branch(Branch { at, name, how }: Branch, live: &Live) -> Result<bool> {
    how.run(live, &at.cwd, &["branch"], &name).map(|_| true)
}

fn checkout(
    Checkout {
        at,
        rev,
        force,
        how,
    }: Checkout,
    live: &Live,
) -> Result<String> {
    let checkout = how
        .command(&how.open(live, &at.cwd)?, &["checkout"])?
        .arg_if(force, "--force");
    said(
        live.run(
            &checkout
                .args(rev.as_deref().map(plain_name).transpose()?)
                .merge_stderr(),
        )?,
    )
}

fn commit(
    Commit {
        at,
        message,
        how,
        filename,
    }: Commit,
    live: &Live,
) -> Result<String> {
    how.run(live, &at.cwd, &["commit", "-m", &message], &filename)
}

fn tag(
    Tag {
        at,
        name,
        r#ref,
        message,
        how,
    }: Tag,
    live: &Live,
) -> Result<String> {
    let words: Vec<_> = ["tag"]
        .into_iter()
        .chain(message.iter().flat_map(|message| ["-m", message]))
        .collect();
    let deleting = options(&how.opts)?
        .iter()
        .any(|option| option == "-d" || option == "--delete");
    how.run(
        live,
        &at.cwd,
        &words,
        [&name].into_iter().chain((!deleting).then_some(&r#ref)),
    )
}

fn fetch(
    Fetch {
        at,
        remote,
        force,
        refspecs,
        how,
    }: Fetch,
    live: &Live,
) -> Result<Map> {
    let repository = how
        .open(live, &at.cwd)?
        .reaching(remote.as_deref().unwrap_or_default())?;
    let remote = remote.as_deref().map(without_password);
    Repository::fetch(
        live,
        how.command(&repository, &["fetch"])?
            .arg_if(force, "--force")
            .arg("--")
            .args(remote)
            .args(refspecs.0),
    )
}

fn submodule(
    Submodule {
        at, command, how, ..
    }: Submodule,
    live: &Live,
) -> Result<String> {
    how.run(live, &at.cwd, &["submodule", &command], None)
}

fn revision(
    Revision {
        at,
        rev,
        short,
        how,
    }: Revision,
    host: &Host,
) -> Result<String> {
    how.read(
        host,
        &at.cwd,
        &["rev-parse", if short { "--short" } else { "--verify" }],
        [&rev],
    )
}

fn merge_base(
    MergeBase {
        at,
        refs,
        is_ancestor,
        how,
    }: MergeBase,
    host: &Host,
) -> Result<Value> {
    match &refs.0[..] {
        [older, newer] if is_ancestor => how
            .open(host, &at.cwd)?
            .is_ancestor(host, older, newer)
            .map(Value::from),
        _ if is_ancestor => bail!("`is_ancestor` needs two refs"),
        refs => how
            .read(host, &at.cwd, &["merge-base"], refs)
            .map(Value::from),
    }
}

fn status(Plain { at, how }: Plain, host: &Host) -> Result<Map> {
    let listing = how.read(
        host,
        &at.cwd,
        &["status", "-z", "--porcelain", "--no-renames"],
        None,
    )?;
    let mut files = indexmap::IndexMap::<&str, Vec<&str>>::new();
    for (code, file) in listing
        .split('\0')
        .filter_map(|entry| entry.split_at_checked(3))
    {
        let words = [
            ("M", "modified"),
            ("A", "new"),
            ("D", "deleted"),
            ("??", "untracked"),
        ];
        files
            .entry(
                words
                    .iter()
                    .find(|word| word.0 == code.trim())
                    .map_or(code.trim(), |word| word.1),
            )
            .or_default()
            .push(file);
    }
    Ok(files.into_iter().collect())
}

fn is_worktree(Plain { at, .. }: Plain, host: &Host) -> Result<bool> {
    let pointer = at.cwd.join(".git");
    Ok(host.is_file(&pointer)
        && host
            .read_text(pointer)?
            .is_some_and(|text| text.contains("/worktrees/")))
}

fn list_branches(ListBranches { at, remote, how }: ListBranches, host: &Host) -> Result<Value> {
    Ok(how
        .open(host, &at.cwd)?
        .refs(host)?
        .names_under(if remote {
            "refs/remotes/"
        } else {
            "refs/heads/"
        })
        .into())
}

fn list_tags(Plain { at, how }: Plain, host: &Host) -> Result<Value> {
    Ok(how
        .open(host, &at.cwd)?
        .refs(host)?
        .names_under("refs/tags/")
        .into())
}

fn remotes(Plain { at, how }: Plain, host: &Host) -> Result<Map> {
    let mut remotes = Map::new();
    for (name, rest) in how
        .read(host, &at.cwd, &["remote", "--verbose"], None)?
        .lines()
        .filter_map(|it| it.split_once('\t'))
    {
        if let Some((url, usage)) = rest.trim_end_matches(')').rsplit_once(" (") {
            remotes.child(name).insert(usage, redact(url));
        }
    }
    Ok(remotes)
}

fn remote_get(RemoteGet { at, remote, how }: RemoteGet, host: &Host) -> Result<Value> {
    let missing = format!(
        "Remote '{remote}' not present in git checkout located at {}",
        at.cwd
    );
    remotes(Plain { at, how }, host)?
        .remove(&remote)
        .context(missing)
}

fn remote_set(
    RemoteSet {
        at,
        url,
        remote,
        how,
    }: RemoteSet,
    live: &Live,
) -> Result<Value> {
    if has_password(&url) || how.access.https_pass.is_some() {
        let advice = "the password is not stored; give `https_user` and `https_pass` to git.fetch, \
             git.pull and git.push";
        live.log(crate::wire::Level::Warning, advice.into());
    }
    how.open(live, &at.cwd)?.set_remote(live, &remote, &url)?;
    remote_get(RemoteGet { at, remote, how }, live)
}

fn remote_refs(
    RemoteRefs {
        url,
        heads,
        tags,
        how,
    }: RemoteRefs,
    host: &Host,
) -> Result<Map> {
    let repository = how.open(host, Path::new("/"))?.reaching(&url)?;
    let listing = how
        .command(&repository, &["ls-remote"])?
        .arg_if(heads, "--heads")
        .arg_if(tags, "--tags");
    Repository::listed(host, listing.arg(plain_name(&without_password(&url))?))
}

fn ls_remote(
    LsRemote {
        cwd,
        remote,
        r#ref,
        how,
    }: LsRemote,
    host: &Host,
) -> Result<Map> {
    let repository = how.open(host, &cwd)?.reaching(&remote)?;
    let remote = without_password(&remote);
    Repository::listed(
        host,
        how.command(&repository, &["ls-remote"])?
            .arg(plain_name(&remote)?)
            .args(r#ref),
    )
}

fn version(_: NoArguments, host: &Host) -> Result<Option<String>> {
    Ok(host
        .ask(Query::new("git").arg("--version"))?
        .split(' ')
        .nth(2)
        .map(String::from))
}
