//! The functions of `npm`.

use crate::data::json;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    #[derive(Clone)]
    pub struct Project {
        /// The project's folder; by default the global packages are meant.
        dir: Option<AbsPath>,
        /// The user that npm runs as.
        runas: Option<String>,
        /// A registry other than the usual one.
        registry: Option<String>,
        /// Variables for npm.
        env: Map,
    }
}

exec! {
    /// Install Node packages, or all that the project needs, and return what npm reports.
    "npm.install" strict => install(Install {
        /// A package, with perhaps `@VERSION`.
        pkg: Option<String>,
        /// Several.
        pkgs: Vec<String>,
        project: Project,
        /// Only report.
        dry_run: bool,
        /// Keep npm's log out of the answer.
        silent: bool = true,
    }),
    /// Uninstall a Node package.
    #[positions(3, "env")]
    "npm.uninstall" strict => uninstall(Uninstall {
        /// The package.
        pkg: String,
        project: Project,
    }),
    /// The installed Node packages.
    #[positions(3, "env depth")]
    "npm.list" strict => list(List {
        /// Only this one.
        pkg: Option<String>,
        project: Project,
        /// How many levels of dependencies to show.
        depth: Option<u32>,
    }),
}

impl Project {
    fn npm(&self, words: &[&str], packages: &[String]) -> Result<Command> {
        packages
            .iter()
            .try_for_each(|package| plain_name(package).map(drop))?;
        let npm = Command::new("npm")
            .args(words)
            .arg_if(self.dir.is_none(), "--global")
            .envs(&self.env)
            .runas(self.runas.clone());
        // The address may hold a password.
        let npm = self.registry.iter().fold(npm, |npm, registry| {
            npm.env("npm_config_registry", registry)
        });
        Ok(npm
            .cwd(self.dir.as_deref().unwrap_or(Path::new("/")))
            .args(packages))
    }
}

pub fn install(
    Install {
        pkg,
        pkgs,
        project,
        dry_run,
        silent,
    }: Install,
    live: &Live,
) -> Result<Value> {
    let npm = project.npm(&["install", "--json"], &pkg.map_or(pkgs, |pkg| vec![pkg]))?;
    let said = live.must(npm.arg_if(silent, "--silent").arg_if(dry_run, "--dry-run"))?;
    Ok(said
        .find('{')
        .and_then(|start| json::load(&said[start..]).ok())
        .unwrap_or_else(|| said.into()))
}

pub fn uninstall(Uninstall { pkg, project }: Uninstall, live: &Live) -> Result<bool> {
    live.must(project.npm(&["uninstall"], &[pkg])?)
        .map(|_| true)
}

pub fn list(
    List {
        pkg,
        project,
        depth,
    }: List,
    host: &Host,
) -> Result<Value> {
    let output = host.probe(
        &project
            .npm(&["list", "--json", "--silent"], pkg.as_slice())?
            .option("--depth", depth)
            .only_reads(),
    )?;
    let listed =
        json::load(&output.stdout).with_context(|| format!("npm said: {}", output.complaint()))?;
    // It also ends with 1 for a package that is missing or out of place, and then still lists the
    // others.
    let code = listed.get("error").and_then(|error| error.get("code"));
    let has_listed =
        (0..=1).contains(&output.retcode) && code.is_none_or(|code| *code == *"ELSPROBLEMS");
    ensure!(
        has_listed,
        "npm failed with status {}: {}",
        output.retcode,
        output.complaint()
    );
    Ok(listed
        .get("dependencies")
        .cloned()
        .unwrap_or(Map::new().into()))
}
