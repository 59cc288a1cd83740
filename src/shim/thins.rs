//! The thins that this controller carries, and those that were built elsewhere and dropped into its
//! folder.

use std::borrow::Cow;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};

use super::thin_id;
use crate::wire::RELEASE_MARK;

/// Names the folder of further thins.
const FOLDER_SETTING: &str = "BRINE_THINS_DIR";

/// Files named `TARGET.ID.gz`, from `build.rs`.
#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/thins"]
struct Embedded;

/// Files named `TARGET.gz`, from `build.rs`.
#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/fetchers"]
struct EmbeddedFetchers;

/// The program that does the heavy work of an embedded thin.
pub struct Fetcher {
    pub id: String,
    pub gzipped: Cow<'static, [u8]>,
}

impl Fetcher {
    pub fn for_target(target: &str) -> Result<Fetcher> {
        let file = EmbeddedFetchers::get(&format!("{target}.gz")).with_context(|| {
            format!("this brine has none for {target}; build that thin with `scripts/build-thin`")
        })?;
        Ok(Fetcher {
            id: hex::encode(&file.metadata.sha256_hash()[..12]),
            gzipped: file.data,
        })
    }
}

#[derive(Clone)]
pub struct Thin {
    /// Rust's name for the system that it runs on.
    pub target: String,
    pub id: String,
    /// `None` if it is embedded.
    pub file: Option<PathBuf>,
}

/// A dropped one comes first, so that it can stand in for an embedded one.
static ALL: LazyLock<Vec<Thin>> = LazyLock::new(|| {
    let embedded = |name: Cow<str>| {
        let (target, id) = name.strip_suffix(".gz")?.rsplit_once('.')?;
        Some(Thin {
            target: target.to_owned(),
            id: id.to_owned(),
            file: None,
        })
    };
    let mut files: Vec<_> = std::fs::read_dir(folder())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    files.sort();
    let dropped = |file: &PathBuf| {
        Thin::dropped(file)
            .inspect_err(|error| log::warn!("{}: {error:#}", file.display()))
            .ok()
    };
    files
        .iter()
        .filter_map(dropped)
        .chain(Embedded::iter().filter_map(embedded))
        .collect()
});

fn folder() -> PathBuf {
    let usual = || {
        std::env::home_dir()
            .unwrap_or("/".into())
            .join(".local/share/brine/thins")
    };
    std::env::var_os(FOLDER_SETTING).map_or_else(usual, PathBuf::from)
}

impl Thin {
    pub fn all() -> Vec<Thin> {
        ALL.clone()
    }

    fn dropped(file: &Path) -> Result<Thin> {
        let program =
            std::fs::read(file).context("this thin cannot be read, and is passed over")?;
        let is_of_this_release = String::from_utf8_lossy(&program).contains(RELEASE_MARK);
        ensure!(
            is_of_this_release,
            "this is not {}, and is passed over; build it from this release",
            RELEASE_MARK.trim()
        );
        let target = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Thin {
            target,
            id: thin_id::of(&program),
            file: Some(file.to_owned()),
        })
    }

    /// `system` and `machine` are what `uname -sm` prints.
    pub fn for_host(system: &str, machine: &str) -> Result<Thin> {
        let processor = match machine {
            "amd64" => "x86_64",
            "arm64" => "aarch64",
            "armv7l" | "armv8l" => "armv7",
            "ppc64le" => "powerpc64le",
            "riscv64" => "riscv64gc",
            other => other,
        };
        let system_name = system.to_lowercase();
        let fits = |thin: &&Thin| {
            thin.target.starts_with(&format!("{processor}-")) && thin.target.contains(&system_name)
        };
        ALL.iter().find(fits).cloned().with_context(|| {
            let built: Vec<_> = ALL.iter().map(|thin| thin.target.as_str()).collect();
            format!(
                "this brine has no thin for {system} {machine}, only for {}. On such a \
                 machine, run `scripts/build-thin` in brine's source, and save the program here \
                 as {}. `-r` works without one",
                built.join(", "),
                folder()
                    .join(format!("{processor}-unknown-{system_name}"))
                    .display()
            )
        })
    }

    pub fn for_windows() -> Result<Thin> {
        const TARGET: &str = "x86_64-pc-windows-gnu";
        let found = ALL
            .iter()
            .find(|thin| thin.target.starts_with("x86_64-pc-windows"));
        found.cloned().with_context(|| format!(
"the host runs Windows, and this brine has no thin for it. Install MinGW-w64's gcc, \
 run `rustup target add {TARGET}`, and install brine again; or run \
 `scripts/build-thin {TARGET}` in brine's source, and save the program as {}",
folder().join(TARGET).display()))
    }

    pub fn gzipped(&self) -> Result<Cow<'static, [u8]>> {
        if self.file.is_some() {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packed.write_all(&self.unpacked()?)?;
            return Ok(packed.finish()?.into());
        }
        Ok(Embedded::get(&format!("{}.{}.gz", self.target, self.id))
            .context("the thin is not embedded")?
            .data)
    }

    pub fn unpacked(&self) -> Result<Vec<u8>> {
        if let Some(file) = &self.file {
            return std::fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        }
        let mut program = Vec::new();
        flate2::read::GzDecoder::new(&*self.gzipped()?).read_to_end(&mut program)?;
        Ok(program)
    }
}
