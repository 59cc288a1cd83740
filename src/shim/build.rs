//! Builds the static thin from this same manifest and leaves it, compressed, for `shim` to embed.
//!
//! Each thin lands in `$OUT_DIR/thins` as `TARGET.ID.gz`, and its `brine-fetch` in
//! `$OUT_DIR/fetchers`.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod thin_id;
mod toolchain;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libdeflater::{CompressionLvl, Compressor};
use toolchain::Toolchain;

/// Names the targets to build thins for, with commas between, or `none`, or `linux` for all but
/// Windows.
const TARGETS_SETTING: &str = "BRINE_THIN_TARGETS";
const LINKER_SCRIPT: &str = "src/shim/thin.ld";
/// For each processor, in the order of preference.
const LINUX_TARGETS: [[&str; 2]; 3] = [
    ["x86_64-unknown-linux-musl", "x86_64-unknown-linux-gnu"],
    ["aarch64-unknown-linux-musl", "aarch64-unknown-linux-gnu"],
    [
        "armv7-unknown-linux-musleabihf",
        "armv7-unknown-linux-gnueabihf",
    ],
];

const WINDOWS_TARGET: &str = "x86_64-pc-windows-gnu";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src/shim/build.rs");
    println!("cargo::rustc-env=BRINE_TARGET={}", env::var("TARGET")?);
    // The thin's own build runs this script too, without the feature: that ends the recursion.
    if !cfg!(feature = "controller") {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (thins, fetchers) = (out.join("thins"), out.join("fetchers"));
    for folder in [&thins, &fetchers] {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir(folder)?;
    }
    let linting = env::var_os("CLIPPY_ARGS").is_some();
    if linting {
        return Ok(());
    }
    for input in ["Cargo.toml", "Cargo.lock", LINKER_SCRIPT] {
        println!("cargo::rerun-if-changed={input}");
    }
    for source in [
        "lib.rs", "bin", "data", "fetch", "function", "modules", "runtime", "secrets", "sys",
        "template", "thin", "wire",
    ] {
        println!("cargo::rerun-if-changed=src/{source}");
    }
    println!("cargo::rerun-if-env-changed={TARGETS_SETTING}");
    let release = env::var("PROFILE")? == "release";
    for toolchain in toolchains(release)? {
        let (built, target) = (
            build_thin(&toolchain, release, &out.join("build"))?,
            toolchain.target,
        );
        let suffix = if target.contains("-windows-") {
            ".exe"
        } else {
            ""
        };
        let thin = fs::read(built.join(format!("brine-thin{suffix}")))?;
        pack(
            &thin,
            release,
            &thins.join(format!("{target}.{}.gz", thin_id::of(&thin))),
        )?;
        pack(
            &fs::read(built.join(format!("brine-fetch{suffix}")))?,
            release,
            &fetchers.join(format!("{target}.gz")),
        )?;
    }
    Ok(())
}

/// Those that the setting names; else this machine's own and, for a release, each other one for
/// Linux or Windows that is installed.
fn toolchains(release: bool) -> Result<Vec<Toolchain>> {
    let named = env::var(TARGETS_SETTING).unwrap_or_default();
    if named == "none" {
        return Ok(Vec::new());
    }
    if !named.trim().is_empty() && named != "linux" {
        let targets = named.split([',', ' ']).filter(|target| !target.is_empty());
        return targets
            .map(|target| {
                Ok(Toolchain::find(target).map_err(|why| format!("{TARGETS_SETTING}: {why}"))?)
            })
            .collect();
    }
    let own = env::var("TARGET")?;
    let processor = |target: &str| target.split('-').next().unwrap_or_default().to_owned();
    let is_own = |target: &str| own.contains("-linux-") && processor(target) == processor(&own);
    let wanted = LINUX_TARGETS
        .iter()
        .filter(|choices| release || is_own(choices[0]));
    let mut found: Vec<_> = wanted
        .filter_map(|choices| {
            choices
                .iter()
                .find_map(|target| Toolchain::find(target).ok())
        })
        .collect();
    if !found.iter().any(|toolchain| is_own(&toolchain.target)) {
        found.insert(
            0,
            Toolchain {
                target: own,
                settings: Vec::new(),
            },
        );
    }
    if release && named != "linux" {
        found.extend(Toolchain::find(WINDOWS_TARGET));
    }
    Ok(found)
}

/// Returns the folder that holds the programs.
fn build_thin(toolchain: &Toolchain, release: bool, build_dir: &Path) -> Result<PathBuf> {
    let Toolchain { target, settings } = toolchain;
    let (profile, folder) = if release {
        ("thin", "thin")
    } else {
        ("dev", "debug")
    };
    let mut flags = vec!["-Cstrip=symbols".to_owned()];
    // Only Linux promises that a static program keeps working. Without relocations it is smaller,
    // and starts sooner.
    if target.contains("-linux-") {
        flags.extend(
            ["-Ctarget-feature=+crt-static", "-Crelocation-model=static"].map(String::from),
        );
    }
    if release {
        // Identical functions are kept once, and similar ones lie together, where gzip finds them.
        let script = format!("--script={}", std::path::absolute(LINKER_SCRIPT)?.display());
        let through_lld = toolchain.for_lld(&[
            &script,
            "--icf=all",
            "--bp-compression-sort=both",
            "-O2",
            // The thin brings its own `_Unwind_Backtrace`.
            "--allow-multiple-definition",
        ]);
        if !through_lld.is_empty() {
            flags.push("--cfg=no_unwind_tables".into());
        }
        flags.extend(through_lld);
    }
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--bins",
            "--no-default-features",
            "--profile",
            profile,
            "--target",
            target,
        ])
        .env("CARGO_TARGET_DIR", build_dir)
        .env("CARGO_BUILD_BUILD_DIR", build_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .envs(settings.iter().cloned())
        .env_remove("CARGO_FEATURE_CONTROLLER")
        .status()?;
    if !status.success() {
        return Err(format!("building the thin for {target} failed").into());
    }
    Ok(build_dir.join(target).join(folder))
}

fn pack(program: &[u8], release: bool, into: &Path) -> Result<()> {
    let mut compressor = Compressor::new(if release {
        CompressionLvl::best()
    } else {
        CompressionLvl::default()
    });
    let mut packed = vec![0; compressor.gzip_compress_bound(program.len())];
    let size = compressor.gzip_compress(program, &mut packed)?;
    Ok(fs::write(into, &packed[..size])?)
}
