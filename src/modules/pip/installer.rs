//! Python packages, through the host's pip.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::data::login_url::has_password;
use crate::function::CommaList;
use crate::runtime::fields::one_line;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    #[derive(Clone, Default)]
    pub struct Python {
        /// A virtual environment, or the `pip` or `python` to use.
        bin_env: Option<String>,
        /// The user that pip runs as.
        user: Option<String>,
        /// The folder that it runs in.
        cwd: Option<String>,
        /// Variables for it.
        env_vars: Map,
        /// A proxy's address.
        proxy: Option<Value>,
        /// Seconds to wait for the network.
        timeout: Option<u32>,
        /// A file for pip's log.
        log: Option<String>,
        /// Output is never streamed.
        _use_vt: Option<Needless>,
    }
    #[derive(Clone, Default)]
    pub struct Installation {
        /// Requirements files, on the host or from `salt://`.
        requirements: CommaList,
        /// Checkouts to install in editable mode.
        editable: CommaList,
        /// Folders or pages that hold packages.
        find_links: CommaList,
        /// The package index.
        index_url: Option<String>,
        /// A second index.
        extra_index_url: Option<String>,
        /// Use no index.
        no_index: bool,
        /// Install into this folder.
        target: Option<String>,
        /// Where editable checkouts go.
        source: Option<String>,
        /// Upgrade to the newest version that is allowed.
        upgrade: bool,
        /// Install again even if it is there.
        force_reinstall: bool,
        /// Install over what is there.
        ignore_installed: bool,
        /// What to do where a checkout is in the way: `s`, `i`, `w` or `b`.
        exists_action: Option<String>,
        /// Leave dependencies out.
        no_deps: bool,
        /// Options for `setup.py install`.
        install_options: CommaList,
        /// Options for `setup.py`.
        global_options: CommaList,
        /// Accept pre-releases.
        pre_releases: bool,
        /// A file of trusted certificates.
        cert: Option<String>,
        /// Hosts to trust without a valid certificate.
        trusted_host: CommaList,
        /// Use no cache.
        no_cache_dir: bool,
        /// Where the cache is.
        cache_dir: Option<String>,
        /// An older name of `cache_dir`.
        download_cache: Option<String>,
        /// Packages to build from source, or `:all:`.
        no_binary: CommaList,
        /// Further words for `pip install`, each alone or as `OPTION: VALUE`.
        extra_args: Vec<Value>,
    }
}

/// The name under which an index knows a package.
pub fn normalize(name: &str) -> String {
    name.to_lowercase()
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

/// The numbers of the release, then how early or late within it: `dev`, `a`, `b`, `rc`, the release
/// itself, `post`.
fn version_key(version: &str) -> (Vec<u64>, usize, u64) {
    let version = version.split('+').next().unwrap_or_default();
    let (release, suffix) =
        version.split_at(version.find(char::is_alphabetic).unwrap_or(version.len()));
    let mut numbers: Vec<u64> = release
        .split('.')
        .filter_map(|number| number.parse().ok())
        .collect();
    while numbers.pop_if(|number| *number == 0).is_some() {}
    let phase = ["dev", "a", "b", "rc"]
        .iter()
        .position(|phase| suffix.starts_with(phase));
    let serial = suffix
        .split(|letter: char| !letter.is_ascii_digit())
        .find_map(|digits| digits.parse().ok());
    (
        numbers,
        phase.unwrap_or(if suffix.is_empty() { 4 } else { 5 }),
        serial.unwrap_or(0),
    )
}

/// Such as `django[bcrypt]>=4,<5`, or a path or address.
pub struct Requirement {
    pub text: String,
    /// `None` for a path or address that does not name its package.
    pub package: Option<String>,
    conditions: Vec<(String, String)>,
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Requirement> {
        let end = plain_name(text)?
            .find(|it: char| !it.is_alphanumeric() && !"-_.".contains(it))
            .unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        let mut requirement = Requirement {
            text: text.to_owned(),
            package: Some(normalize(name)),
            conditions: Vec::new(),
        };
        if text.contains('/') {
            let egg = text
                .split_once("egg=")
                .and_then(|(_, egg)| egg.split(['&', '[']).next());
            requirement.package = egg
                .or(rest.trim_start().starts_with('@').then_some(name))
                .map(normalize);
            return Ok(requirement);
        }
        let conditions = rest
            .split(';')
            .next()
            .and_then(|rest| rest.rsplit(']').next())
            .unwrap_or_default();
        for condition in conditions
            .split(',')
            .map(str::trim)
            .filter(|condition| !condition.is_empty())
        {
            let version = condition.trim_start_matches(['<', '>', '=', '!', '~']);
            let operator = &condition[..condition.len() - version.len()];
            ensure!(
                operator != "=",
                "Invalid version specification in package {text}. '=' is not supported, use \
                 '==' instead."
            );
            requirement
                .conditions
                .push((operator.to_owned(), version.trim().to_owned()));
        }
        Ok(requirement)
    }

    pub fn is_met(&self, installed: &BTreeMap<String, String>) -> bool {
        let Some(have) = self
            .package
            .as_ref()
            .and_then(|package| installed.get(package))
        else {
            return false;
        };
        let within = |series: &str| format!("{have}.0.").starts_with(&format!("{series}."));
        self.conditions.iter().all(|(operator, version)| {
            let order = version_key(have).cmp(&version_key(version));
            let equal = version.strip_suffix(".*").map_or(order.is_eq(), within);
            match operator.as_str() {
                "==" | "===" => equal,
                "!=" => !equal,
                "~=" => {
                    order.is_ge()
                        && version
                            .rsplit_once('.')
                            .is_some_and(|(series, _)| within(series))
                }
                "<" | "<=" | ">" | ">=" => {
                    operator.contains(["<", "=", ">"][(order as i8 + 1) as usize])
                }
                _ => false,
            }
        })
    }
}

fn versions(described: &Value) -> BTreeMap<String, String> {
    let pair = |package: &Value| {
        Some((
            normalize(package.get("name")?.as_str()?),
            package.get("version")?.to_string(),
        ))
    };
    described.items().iter().filter_map(pair).collect()
}

/// Takes the addresses that hold a password off pip's command line. Returns them as the lines of a
/// requirements file.
fn take_passwords(pip: &mut Command) -> Result<String> {
    const IN_FILES: &str = "-e --editable -f --find-links -i --index-url --extra-index-url -r \
        --requirement -c --constraint";
    let mut lines = String::new();
    for word in std::mem::take(&mut pip.argv) {
        let Some(secret) = word.to_str().filter(|word| has_password(word)) else {
            pip.argv.push(word);
            continue;
        };
        let takes_it = |option: &mut OsString| {
            *option == "--proxy" || IN_FILES.split(' ').any(|known| *option == known)
        };
        let line = match pip.argv.pop_if(takes_it) {
            Some(option) => format!("{} {secret}", option.display()),
            None if secret.starts_with("--") => secret.replacen('=', " ", 1),
            None => secret.to_owned(),
        };
        match one_line("an address", &line)?.strip_prefix("--proxy ") {
            Some(proxy) => pip.env.push(("PIP_PROXY".into(), proxy.into())),
            None => lines += &format!("{line}\n"),
        }
    }
    Ok(lines)
}

impl Python {
    /// What pip needs to run and the host lacks. In a dry run, earlier states have not made it.
    pub fn lacks(&self, host: &Host) -> Result<Option<String>> {
        if let Some(user) = &self.user
            && host.find_user(user)?.is_none()
        {
            return Ok(Some(format!("User '{user}'")));
        }
        Ok(self
            .cwd
            .as_ref()
            .filter(|folder| !host.is_folder(folder))
            .map(|folder| format!("The folder {folder}")))
    }

    /// Whether the Python is there. One that is not has no packages.
    pub fn exists(&self, host: &Host) -> bool {
        self.pip(&[])
            .argv
            .first()
            .is_some_and(|program| host.has_program(&program.to_string_lossy()))
    }

    pub fn pip(&self, words: &[&str]) -> Command {
        let module = |python: &Path| Command::new(python).args(["-m", "pip"]);
        let pip = match self.bin_env.as_deref().map(Path::new) {
            None => module(Path::new("python3")),
            Some(folder) if crate::sys::READER.is_folder(folder) => {
                module(&folder.join("bin/python")).env("VIRTUAL_ENV", folder)
            }
            Some(program)
                if program
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().contains("python")) =>
            {
                module(program)
            }
            Some(program) => Command::new(program),
        };
        // The address may hold a password.
        let proxy: Map = self
            .proxy
            .iter()
            .filter(|proxy| proxy.is_truthy())
            .map(|it| ("PIP_PROXY", it.clone()))
            .collect();
        let pip = pip
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .envs(&proxy)
            .envs(&self.env_vars)
            .runas(self.user.clone());
        Command {
            cwd: self.cwd.as_ref().map(PathBuf::from),
            ..pip
        }
        .args(words)
        .option("--timeout", self.timeout)
        .option("--log", self.log.as_ref())
    }

    /// The packages that `pip list` gives with these options.
    pub fn described(&self, host: &Host, options: &[&str]) -> Result<Value> {
        Ok(crate::data::json::load(
            &host.ask(
                self.pip(&["list", "--format=json"])
                    .args(options)
                    .only_reads(),
            )?,
        )?)
    }

    /// The installed version of each, by its normalized name.
    pub fn listed(&self, host: &Host, options: &[&str]) -> Result<BTreeMap<String, String>> {
        Ok(versions(&self.described(host, options)?))
    }

    /// What pip prints, or `None` if there is no pip.
    fn ask_any_pip(&self, host: &Host, query: Query) -> Result<Option<String>> {
        if !self.exists(host) {
            host.missed("pip");
            return Ok(None);
        }
        let lacks_pip = |output: &Output| output.stderr.trim_end().ends_with("No module named pip");
        let answer = host.probe(&query)?.answer_unless(lacks_pip)?;
        if answer.is_none() {
            host.missed("pip");
        }
        Ok(answer)
    }

    pub fn has_pip(&self, host: &Host) -> Result<bool> {
        let version = Python {
            user: None,
            cwd: None,
            ..self.clone()
        }
        .pip(&["--version"]);
        Ok(self.ask_any_pip(host, version.only_reads())?.is_some())
    }

    /// As `listed`, but `None` if there is no pip, and empty while its user or folder is still to
    /// be made.
    pub fn listed_so_far(
        &self,
        host: &Host,
        options: &[&str],
    ) -> Result<Option<BTreeMap<String, String>>> {
        if self.lacks(host)?.is_some() {
            return Ok(self.has_pip(host)?.then(BTreeMap::new));
        }
        let listing = self.ask_any_pip(
            host,
            self.pip(&["list", "--format=json"])
                .args(options)
                .only_reads(),
        )?;
        listing
            .map(|listing| Ok(versions(&crate::data::json::load(&listing)?)))
            .transpose()
    }

    pub fn installed(&self, host: &Host) -> Result<BTreeMap<String, String>> {
        self.listed(host, &[])
    }

    /// Runs pip with `--requirement` for each file; those from `salt://` are lent to its user for
    /// that long.
    pub fn with_requirements(&self, live: &Live, pip: Command, files: &[String]) -> Result<Output> {
        let (pip, _lent) = self.lend(live, pip, files)?;
        live.run(&pip)
    }

    /// What an installation would do.
    pub fn trial(&self, host: &Host, install: Command) -> Result<Output> {
        let (pip, _lent) = self.lend(host, install.arg("--dry-run"), &[])?;
        host.probe(&pip.only_reads())
    }

    fn lend(&self, host: &Host, mut pip: Command, files: &[String]) -> Result<(Command, Scratch)> {
        let folder = host.folder_for(self.user.as_deref())?;
        for (number, file) in files.iter().enumerate() {
            pip = pip
                .arg("--requirement")
                .arg(match file.starts_with("salt://") {
                    true => folder.add(&format!("{number}.txt"), &host.fetch_bytes(file)?)?,
                    false => file.into(),
                });
        }
        let secret = take_passwords(&mut pip)?;
        if !secret.is_empty() {
            pip = pip
                .arg("--requirement")
                .arg(folder.add("addresses.txt", secret.as_bytes())?);
        }
        Ok((pip, folder))
    }
}

impl Installation {
    pub fn command(&self, python: &Python, packages: &[String]) -> Command {
        let mut pip = python.pip(&["install"]);
        for (variable, address) in [
            ("PIP_INDEX_URL", &self.index_url),
            ("PIP_EXTRA_INDEX_URL", &self.extra_index_url),
        ] {
            pip = address
                .iter()
                .fold(pip, |pip, address| pip.env(variable, address));
        }
        let lists = [
            ("editable", &self.editable),
            ("find-links", &self.find_links),
            ("install-option", &self.install_options),
            ("global-option", &self.global_options),
            ("trusted-host", &self.trusted_host),
            ("no-binary", &self.no_binary),
        ];
        let extra = self
            .extra_args
            .iter()
            .flat_map(|given| match given.as_map() {
                Some(pairs) => pairs
                    .iter()
                    .flat_map(|(option, value)| [option, value])
                    .collect(),
                None => vec![given],
            });
        pip.args(lists.iter().flat_map(|(option, values)| {
            values
                .0
                .iter()
                .map(move |value| format!("--{option}={value}"))
        }))
        .option("--target", self.target.as_ref())
        .option("--src", self.source.as_ref())
        .option("--exists-action", self.exists_action.as_ref())
        .option("--cert", self.cert.as_ref())
        .option(
            "--cache-dir",
            self.cache_dir.as_ref().or(self.download_cache.as_ref()),
        )
        .arg_if(self.no_index, "--no-index")
        .arg_if(self.upgrade, "--upgrade")
        .arg_if(self.force_reinstall, "--force-reinstall")
        .arg_if(self.ignore_installed, "--ignore-installed")
        .arg_if(self.no_deps, "--no-deps")
        .arg_if(self.pre_releases, "--pre")
        .arg_if(self.no_cache_dir, "--no-cache-dir")
        .args(extra.map(Value::to_string))
        .args(packages)
    }

    pub fn run(&self, live: &Live, python: &Python, packages: &[String]) -> Result<Output> {
        python.with_requirements(live, self.command(python, packages), &self.requirements.0)
    }
}

arguments! {
    pub struct Retired {
        /// pip no longer has it.
        _use_wheel: Unsupported,
        /// pip no longer has it.
        _no_use_wheel: Unsupported,
        /// pip no longer has it.
        _mirrors: Unsupported,
        /// pip no longer has it.
        _build: Unsupported,
        /// pip no longer has it.
        _download: Unsupported,
        /// pip no longer has it.
        _no_install: Unsupported,
        /// pip no longer has it.
        _no_download: Unsupported,
        /// pip no longer has it.
        _allow_all_external: Unsupported,
        /// pip no longer has it.
        _allow_external: Unsupported,
        /// pip no longer has it.
        _allow_unverified: Unsupported,
        /// pip no longer has it.
        _process_dependency_links: Unsupported,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_with_passwords_leave_the_command_line() {
        let words = "install --find-links=https://u:p@a/x -i https://u:p@b --proxy http://u:p@c \
             git+https://u:p@d/x#egg=x six";
        let mut pip = Command::new("pip").args(words.split(' '));
        let lines = take_passwords(&mut pip).unwrap();
        assert_eq!(
            lines,
            "--find-links https://u:p@a/x\n-i https://u:p@b\ngit+https://u:p@d/x#egg=x\n"
        );
        assert_eq!(pip.argv, ["pip", "install", "six"]);
        assert_eq!(pip.env, [("PIP_PROXY".into(), "http://u:p@c".into())]);
    }

    #[test]
    fn requirements_are_met_as_pip_would_judge() {
        let installed = [("my-app".to_owned(), "1.4.0".to_owned())].into();
        let met = |text| Requirement::parse(text).unwrap().is_met(&installed);
        let yes = [
            "My_App",
            "my.app[x] ==1.4",
            "my-app>1.4rc1,<1.4.post1",
            "my-app~=1.2",
            "my-app==1.*",
            "git+https://a/b#egg=my_app",
        ];
        assert!(yes.into_iter().all(met));
        assert!(
            ![
                "other",
                "my-app~=1.2.0",
                "my-app!=1.4.*",
                "my-app>=1.10",
                "/srv/my-app"
            ]
            .into_iter()
            .any(met)
        );
        assert!(Requirement::parse("my-app=1").is_err());
    }
}
