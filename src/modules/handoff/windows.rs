//! Salt's installer for Windows.

use std::time::{Duration, Instant};

use super::MIRROR_ENV;
use super::places::{CONFIG, WINDOWS_REPOSITORY};
use crate::data::hash::Checksum;
use crate::runtime::prelude::*;
use crate::runtime::source::Content;
use crate::sys::hives::Key;
use crate::sys::native::security::ensure_trusted;
use crate::wire::FileRef;

const DEADLINE: Duration = Duration::from_secs(1800);
/// The installer may return before a copy of it has ended.
const LINGERING: Duration = Duration::from_secs(30);

state! {
    "handoff.installed" strict => installed(Installer {
        version: String,
        repo: Option<String>,
        source_hash: Option<String>,
        through_ssh: Option<bool>,
    }),
}

/// A folder that the installer has noted.
fn noted(name: &str, host: &Host) -> Result<Option<String>> {
    let stored = host.stored(&Key::of_machine(r"SOFTWARE\Salt Project\Salt"), name)?;
    Ok(stored
        .and_then(|it| it.text())
        .map(|folder| host.expand_variables(&folder)))
}

/// A session's `PATH` is older than the installation.
pub fn salt_call(host: &Host) -> Result<Option<PathBuf>> {
    let program = noted("install_dir", host)?.map(|it| Path::new(&it).join("salt-call.exe"));
    Ok(program.filter(|program| host.is_file(program)))
}

/// Any account may make files in `C:\ProgramData`, and the minion would obey them as SYSTEM.
pub fn ensure_config_is_trusted(host: &Host) -> Result<()> {
    let own = Path::new(CONFIG).ancestors().take(3).map(PathBuf::from);
    for path in own.chain(host.descendants(CONFIG, false)?) {
        if crate::sys::READER.entry(&path)? != Entry::Missing {
            ensure_trusted(&path)?;
        }
    }
    Ok(())
}

/// Empty if there is none.
fn installed_version(host: &Host) -> Result<String> {
    let Some(program) = salt_call(host)? else {
        return Ok(String::new());
    };
    let said = host.ask(Query::new(program).arg("--version"))?;
    Ok(said.split_whitespace().nth(1).unwrap_or_default().into())
}

impl Installer {
    fn is_met_by(&self, version: &str) -> bool {
        let rest = version.strip_prefix(&self.version);
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    }

    fn repo(&self) -> &str {
        self.repo
            .as_deref()
            .unwrap_or(WINDOWS_REPOSITORY)
            .trim_end_matches('/')
    }

    fn checksum(&self) -> Result<Option<Checksum>> {
        ensure!(
            self.source_hash.is_some() || self.repo().starts_with("https://"),
            "nothing vouches for an installer that does not come over HTTPS; pass source_hash"
        );
        let parse = |given| Checksum::parse(given).context("`source_hash` must be TYPE=DIGEST");
        self.source_hash.as_deref().map(parse).transpose()
    }

    fn download(&self, folder: &Scratch, host: &Host) -> Result<PathBuf> {
        let name = format!("Salt-Minion-{}-Py3-AMD64-Setup.exe", self.version);
        let path = format!("{}/{name}", self.version);
        let url = format!("{}/{path}", self.repo());
        let is_silent = || anyhow::Ok(host.fetcher()?.status(&url, true).is_none());
        let through_ssh = self.through_ssh.map_or_else(is_silent, Ok)?;
        let mirrored = FileRef {
            saltenv: MIRROR_ENV.into(),
            path,
        };
        let file = folder.fill(&name, &mut |file| match through_ssh {
            true => host.controller().read(&mirrored, file),
            false => host.fetcher()?.download(&url, true, file),
        });
        let file = file.context("cannot fetch the installer; check `repo` and `version`")?;
        if let Some(checksum) = self.checksum()? {
            checksum.verify(&Content::at(file.clone()), &name, host)?;
        }
        Ok(file)
    }
}

fn installed(installer: Installer, host: &Host) -> Result<Plan> {
    let usual = Path::new(CONFIG)
        .parent()
        .unwrap_or(CONFIG.as_ref())
        .to_string_lossy();
    let root = noted("root_dir", host)?;
    let root = root.or_else(|| {
        host.exists(r"C:\salt\conf\minion")
            .then(|| r"C:\salt".into())
    });
    if let Some(root) = root.filter(|it| !it.trim_end_matches('\\').eq_ignore_ascii_case(&usual)) {
        bail!("this host's minion keeps its settings in {root}; move them to {usual} first");
    }
    ensure_config_is_trusted(host)?;
    let old = installed_version(host)?;
    if installer.is_met_by(&old) {
        return Ok(Plan::already_right(format!(
            "salt-minion {old} is installed"
        )));
    }
    ensure!(
        installer.version.contains('.'),
        "each installer for Windows is of one version; pass one such as version='{}.0'",
        installer.version
    );
    installer.checksum()?;
    let change = move |new: &str| map! {"salt-minion" => map! {"old" => &old, "new" => new}};
    let predicted = change(&installer.version);
    Ok(Plan::change(
        "salt-minion would be installed",
        predicted,
        move |live| {
            let folder = Scratch::new()?;
            // It must not start before it has its master and its keys.
            let setup =
                Command::new(installer.download(&folder, live)?).args(["/S", "/start-minion=0"]);
            live.must(setup.timeout(DEADLINE))?;
            let ended = Instant::now();
            while !installed_version(live).is_ok_and(|it| installer.is_met_by(&it))
                && ended.elapsed() < LINGERING
            {
                std::thread::sleep(Duration::from_secs(1));
            }
            let new = installed_version(live)?;
            ensure!(
                installer.is_met_by(&new),
                "salt-minion is at version '{new}' after the installation, not {}",
                installer.version
            );
            Ok(Outcome::ok(format!("salt-minion {new} was installed")).with_changes(change(&new)))
        },
    ))
}

/// A session may have neither ssh-keygen nor openssl on its `PATH`.
pub fn make_private_key(path: &Path, live: &Live) -> Result<()> {
    live.write_file(
        path,
        ask_x509("make private key", map! {"encoding" => "pem"}, live)?,
    )
}

pub fn public_key(private: &Path, host: &Host) -> Result<String> {
    let public = ask_x509("public key", map! {"key" => private}, host)?;
    Ok(public.trim_end().into())
}

fn ask_x509(topic: &str, asked: Map, host: &Host) -> Result<String> {
    String::from_value(host.fetcher()?.compute("x509", &(topic, asked))?)
}
