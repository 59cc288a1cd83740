//! The functions of `pip` and `virtualenv`.

use super::installer::{Installation, Python, Retired, normalize};
use super::states::Environment;
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

exec! {
    /// Install Python packages, and return what `cmd.run_all` would.
    #[positions(2, "bin_env use_wheel no_use_wheel log")]
    "pip.install" => install(Install {
        /// The requirements.
        pkgs: CommaList,
        how: Installation,
        python: Python,
        _retired: Retired,
        /// pip never looks for a newer pip.
        _disable_version_check: Needless,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
    }),
    /// Uninstall Python packages, and return what `cmd.run_all` would.
    #[positions(3, "log proxy timeout")]
    "pip.uninstall" strict => uninstall(Uninstall {
        /// The packages.
        pkgs: CommaList,
        /// Files that name more.
        requirements: CommaList,
        python: Python,
    }),
    /// The version of each installed package.
    "pip.list" => list(List {
        /// Only those whose names start so.
        prefix: String = "",
        python: Python,
    }),
    /// The installed packages as requirements.
    #[positions(3, "use_vt env_vars")]
    "pip.freeze" => freeze(Python),
    /// The newest version of each package that has a newer one, with its kind: `2.0 [wheel]`.
    "pip.list_upgrades" strict => list_upgrades(Python),
    /// pip's own version.
    #[positions(1, "cwd user")]
    "pip.version" strict => version(Python),
    /// Make a virtual environment, and return what `cmd.run_all` would.
    #[positions(1, "venv_bin system_site_packages distribute clear python")]
    "virtualenv.create" => create(Create {
        /// The environment's folder.
        path: Value,
        /// The user who is to own it.
        user: Option<String>,
        /// The arguments of `virtualenv.managed` that are about making it.
        options: Rest,
    }),
}

fn install(
    Install {
        pkgs,
        how,
        python,
        saltenv,
        ..
    }: Install,
    live: &Live,
) -> Result<Map> {
    pkgs.0
        .iter()
        .try_for_each(|package| plain_name(package).map(drop))?;
    Ok(live.reported(how.run(&live.in_saltenv(saltenv.as_deref()), &python, &pkgs.0)?))
}

fn uninstall(
    Uninstall {
        pkgs,
        requirements,
        python,
    }: Uninstall,
    live: &Live,
) -> Result<Map> {
    pkgs.0
        .iter()
        .try_for_each(|package| plain_name(package).map(drop))?;
    Ok(live.reported(python.with_requirements(
        live,
        python.pip(&["uninstall", "-y"]).args(pkgs.0),
        &requirements.0,
    )?))
}

fn list(List { prefix, python }: List, host: &Host) -> Result<Map> {
    Ok(python
        .installed(host)?
        .into_iter()
        .filter(|(name, _)| name.starts_with(&normalize(&prefix)))
        .collect())
}

fn freeze(python: Python, host: &Host) -> Result<Value> {
    Ok(host
        .ask(python.pip(&["freeze", "--all"]).only_reads())?
        .lines()
        .collect())
}

fn list_upgrades(python: Python, host: &Host) -> Result<Map> {
    let upgrade = |package: &Value| {
        let newest = format!(
            "{} [{}]",
            package.get("latest_version")?,
            package.get("latest_filetype")?
        );
        Some((package.get("name")?.clone(), newest))
    };
    Ok(python
        .described(host, &["--outdated"])?
        .items()
        .iter()
        .filter_map(upgrade)
        .collect())
}

fn version(python: Python, host: &Host) -> Result<Option<String>> {
    Ok(host
        .ask(python.pip(&["--version"]).only_reads())?
        .split(' ')
        .nth(1)
        .map(String::from))
}

fn create(
    Create {
        path,
        user,
        options: Rest(options),
    }: Create,
    live: &Live,
) -> Result<Map> {
    let mut binder = crate::function::Binder::new(
        "virtualenv.create",
        Arguments {
            positional: vec![path],
            keywords: options,
        },
        |_| false,
    );
    let environment: Environment = binder.bind()?;
    if let Some((unknown, _)) = binder.leftovers().first() {
        bail!("virtualenv.create does not support `{unknown}`");
    }
    Ok(live.reported(live.run(&environment.command(live)?.runas(user))?))
}
