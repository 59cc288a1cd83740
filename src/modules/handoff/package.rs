//! Salt's signed repository and the minion's package, under apt or dnf.

use std::time::Duration;

use super::{Files, MIRROR_ENV, mirror};
use crate::runtime::http;
use crate::runtime::prelude::*;
use crate::wire::FileRef;

const PACKAGE: &str = "salt-minion";
/// How long the package manager may take, with its wait for another's lock.
const DEADLINE: Duration = Duration::from_secs(1800);

arguments! {
    pub struct Repository {
        /// The release, such as `3008`, or an exact version.
        version: String,
        /// The repository's address; else Salt's own.
        repo: Option<String>,
        /// The address of the key that signs it.
        key_url: String,
        /// Fetch through the SSH connection. By default, only if the host cannot reach the
        /// repository.
        through_ssh: Option<bool>,
    }
}

state! {
    /// A step of `minion.handoff`: add Salt's repository with its key, pin the version, and check
    /// that it is on offer.
    "handoff.repository" strict => repository(Repository),
    /// A step of `minion.handoff`: install the minion.
    "handoff.installed" strict => installed(Repository),
}

pub fn default_repository(os_family: &str) -> String {
    if cfg!(feature = "controller") && os_family == "Windows" {
        return super::places::WINDOWS_REPOSITORY.into();
    }
    format!(
        "https://packages.broadcom.com/artifactory/saltproject-{}",
        if os_family == "Debian" { "deb" } else { "rpm" }
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Apt,
    Dnf,
}

struct Source {
    manager: Manager,
    url: String,
    args: Repository,
}

impl Source {
    fn new(args: Repository, host: &Host) -> Result<Source> {
        let family = host.family()?;
        let manager = match family.as_str() {
            "Debian" => Manager::Apt,
            "RedHat" => Manager::Dnf,
            _ => bail!(
                "Salt has no repository for {family}; install {PACKAGE} with `pkg.install`, \
                 and hand the host over again"
            ),
        };
        let url = args.repo.clone().unwrap_or(default_repository(&family));
        ensure!(
            !url.contains(char::is_whitespace),
            "`repo` must be one address"
        );
        Ok(Source { manager, url, args })
    }

    /// A release stands for its latest version, and a version for any build of it.
    fn version_pattern(&self) -> String {
        format!(
            "{}{}",
            self.args.version,
            if self.args.version.contains('.') {
                ""
            } else {
                ".*"
            }
        )
    }

    fn key_path(&self, key: &[u8]) -> &'static str {
        match self.manager {
            // apt goes by the name to tell an armoured key.
            Manager::Apt if key.trim_ascii_start().starts_with(b"-----") => {
                "/etc/apt/keyrings/salt-archive-keyring.asc"
            }
            Manager::Apt => "/etc/apt/keyrings/salt-archive-keyring.gpg",
            Manager::Dnf => "/etc/pki/rpm-gpg/RPM-GPG-KEY-salt",
        }
    }

    fn stored_key(&self, host: &Host) -> Option<Vec<u8>> {
        [&b"-----"[..], b""]
            .into_iter()
            .find_map(|kind| host.read(self.key_path(kind)).ok()?)
    }

    /// The first is the one that names the repository.
    fn files(&self, url: &str, key: &[u8]) -> Files {
        let (key_path, version) = (self.key_path(key), self.version_pattern());
        let texts = match self.manager {
            Manager::Apt => vec![
                (
                    "/etc/apt/sources.list.d/salt.sources",
                    format!(
                        "Types: deb\nURIs: {url}\nSuites: stable\nComponents: main\nSigned-By: \
                         {key_path}\n"
                    ),
                ),
                (
                    "/etc/apt/preferences.d/salt-pin-1001",
                    format!("Package: salt-*\nPin: version {version}\nPin-Priority: 1001\n"),
                ),
            ],
            Manager::Dnf => vec![(
                "/etc/yum.repos.d/salt.repo",
                format!(
                    "[salt]\nname=Salt\nbaseurl={url}\nenabled=1\npriority=10\n\
                     skip_if_unavailable=0\ngpgcheck=1\ngpgkey=file://{key_path}\n\
                     includepkgs=salt*-{version}\n"
                ),
            )],
        };
        Files(
            texts
                .into_iter()
                .map(|(path, text)| (path.into(), text.into_bytes()))
                .chain([(key_path.into(), key.to_vec())])
                .collect(),
        )
    }

    fn is_out_of_reach(&self, host: &Host) -> Result<bool> {
        let is_silent = || {
            Ok(self.url.starts_with("http") && host.fetcher()?.status(&self.url, true).is_none())
        };
        self.args.through_ssh.map_or_else(is_silent, Ok)
    }

    fn fetch_key(&self, host: &Host) -> Result<Vec<u8>> {
        let direct = || host.fetch_bytes(&self.args.key_url);
        let through_ssh = || {
            let mut key = Vec::new();
            host.controller()
                .read(
                    &FileRef {
                        saltenv: MIRROR_ENV.into(),
                        path: String::new(),
                    },
                    &mut key,
                )
                .map(|()| key)
        };
        match self.args.through_ssh {
            Some(true) => through_ssh(),
            Some(false) => direct(),
            None => direct().or_else(|error| through_ssh().map_err(|_| error)),
        }
        .context("cannot fetch the repository's key; check `key_url`")
    }

    /// Runs `work` with this repository's index fresh. The file that names it holds its real
    /// address afterwards.
    fn with_index(&self, key: &[u8], live: &Live, work: &dyn Fn() -> Result<()>) -> Result<()> {
        let at = |url: &str| {
            let (path, text) = &self.files(url, key).0[0];
            live.put(&text.clone().into(), path)?;
            let done = self
                .refresh(path, live)
                .context("cannot use the repository; check `repo` and `key_url`")
                .and_then(|()| work());
            live.put(&self.files(&self.url, key).0[0].1.clone().into(), path)
                .and(done)
        };
        if self.is_out_of_reach(live)? {
            mirror::serve(live, at)
        } else {
            at(&self.url)
        }
    }

    fn tool(&self, host: &Host) -> Command {
        let command = match self.manager {
            Manager::Apt => Command::new("apt-get").args([
                "-q",
                "-y",
                "-oDPkg::Lock::Timeout=600",
                "-oAcquire::http::Proxy::127.0.0.1=DIRECT",
            ]),
            Manager::Dnf => Command::new(if host.has_program("dnf") {
                "dnf"
            } else {
                "yum"
            })
            .args(["-q", "-y"]),
        };
        command
            .env("DEBIAN_FRONTEND", "noninteractive")
            .env("no_proxy", "127.0.0.1")
            .timeout(DEADLINE)
    }

    /// Only this repository: another that is out of reach must not stop the handoff.
    fn refresh(&self, file: &Path, live: &Live) -> Result<()> {
        let only = Scratch::new()?;
        live.replace_link(only.path().join("salt.sources"), file)?;
        live.must(match self.manager {
            Manager::Apt => (self.tool(live).args([
                "update",
                "-oAPT::Update::Error-Mode=any",
                "-oAPT::Get::List-Cleanup=0",
            ]))
            .args([
                "-oDir::Etc::sourcelist=/dev/null",
                &format!("-oDir::Etc::sourceparts={}", only.path().display()),
            ]),
            Manager::Dnf => self.tool(live).args([
                "--disablerepo=*",
                "--enablerepo=salt",
                "--setopt=salt.metadata_expire=0",
                "makecache",
            ]),
        })
        .map(drop)
    }

    fn wanted_package(&self) -> String {
        format!(
            "{PACKAGE}{}{}",
            if self.manager == Manager::Apt {
                '='
            } else {
                '-'
            },
            self.version_pattern()
        )
    }

    fn check_offer(&self, host: &Host) -> Result<()> {
        let look = match self.manager {
            Manager::Apt => self
                .tool(host)
                .args(["install", "--simulate", "--allow-downgrades"]),
            Manager::Dnf => self
                .tool(host)
                .args(["--disablerepo=*", "--enablerepo=salt", "list"]),
        };
        host.ask(look.arg(self.wanted_package()).only_reads())
            .map(drop)
            .with_context(|| format!("the repository does not offer {}", self.wanted_package()))
    }

    fn installed_version(&self, host: &Host) -> Result<String> {
        let query = match self.manager {
            Manager::Apt => {
                Query::new("dpkg-query").args(["-W", "-f=${db:Status-Status} ${Version}", PACKAGE])
            }
            Manager::Dnf => Query::new("rpm").args(["-q", "--qf=installed %{VERSION}", PACKAGE]),
        };
        let said = host.look_up(query, &[1])?;
        Ok(said
            .strip_prefix("installed ")
            .unwrap_or_default()
            .trim()
            .to_owned())
    }

    fn is_wanted(&self, version: &str) -> bool {
        version
            .strip_prefix(&self.args.version)
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    }
}

/// On a system that Salt has no repository for, a minion that is already there will do.
fn is_from_the_distribution(host: &Host) -> Result<bool> {
    Ok(!["Debian", "RedHat"].contains(&host.family()?.as_str()) && host.has_program(PACKAGE))
}

fn repository(args: Repository, host: &Host) -> Result<Plan> {
    if is_from_the_distribution(host)? {
        return Ok(Plan::already_right(
            "The minion comes from the host's own distribution",
        ));
    }
    let source = Source::new(args, host)?;
    let is_installed = source.is_wanted(&source.installed_version(host)?);
    let key = source
        .stored_key(host)
        .filter(|_| is_installed)
        .map_or_else(|| source.fetch_key(host), Ok)?;
    let (files, shown) = (source.files(&source.url, &key), http::redact(&source.url));
    let predicted = files.predict(host)?;
    if predicted.is_empty() {
        return Ok(Plan::already_right(format!(
            "The repository {shown} is in place"
        )));
    }
    Ok(Plan::change(
        format!("The repository {shown} would be added"),
        predicted.clone(),
        move |live| {
            let before = files
                .0
                .iter()
                .map(|(path, _)| Ok((path, live.read(path)?)))
                .collect::<Result<Vec<_>>>()?;
            let added = files
                .write(0o644, live)
                .and_then(|()| source.with_index(&key, live, &|| source.check_offer(live)));
            for (path, content) in before.into_iter().filter(|_| added.is_err()) {
                content.map_or_else(
                    || live.remove(path).map(drop),
                    |content| live.write_file(path, content),
                )?;
            }
            added.map(|()| {
                Outcome::ok(format!("The repository {shown} was added")).with_changes(predicted)
            })
        },
    ))
}

fn installed(args: Repository, host: &Host) -> Result<Plan> {
    if is_from_the_distribution(host)? {
        return Ok(Plan::already_right(format!("{PACKAGE} is installed")));
    }
    let source = Source::new(args, host)?;
    let old = source.installed_version(host)?;
    if source.is_wanted(&old) {
        return Ok(Plan::already_right(format!("{PACKAGE} {old} is installed")));
    }
    let change = move |new: &str| map! {PACKAGE => map! {"old" => &old, "new" => new}};
    Ok(Plan::change(
        format!("{PACKAGE} would be installed"),
        change(&source.version_pattern()),
        move |live| {
            let key = source
                .stored_key(live)
                .context("the repository's key is missing")?;
            let options = ["--allow-downgrades", "-oDpkg::Options::=--force-confold"]
                .into_iter()
                .filter(|_| source.manager == Manager::Apt);
            let install = source
                .tool(live)
                .arg("install")
                .args(options)
                .arg(source.wanted_package());
            if source.manager == Manager::Apt {
                // apt does nothing while an installation that was cut off is unfinished.
                live.run(
                    &Command::new("dpkg")
                        .args(["--configure", "-a", "--force-confold"])
                        .env("DEBIAN_FRONTEND", "noninteractive")
                        .timeout(DEADLINE),
                )?;
            }
            source.with_index(&key, live, &|| live.must(install.clone()).map(drop))?;
            let new = source.installed_version(live)?;
            ensure!(
                source.is_wanted(&new),
                "{PACKAGE} is at version '{new}' after the installation, not {}",
                source.args.version
            );
            Ok(Outcome::ok(format!("{PACKAGE} {new} was installed")).with_changes(change(&new)))
        },
    ))
}
