//! For the build script: finds what it takes to build the thin for a target.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// With these clang needs no header of the target's, which a machine of another kind lacks. `ring`
/// does this by itself except for x86_64, whose intrinsics include `stdlib.h` unless freestanding.
const WITHOUT_HEADERS: &str = "-nostdlibinc -ffreestanding -fbuiltin -DRING_CORE_NOSTDLIBINC=1";

pub struct Toolchain {
    pub target: String,
    /// Environment variables that name its C compiler and linker, where the user's do not.
    pub settings: Vec<(String, String)>,
}

fn first_installed(programs: &[String]) -> Option<String> {
    let path = env::var_os("PATH")?;
    programs
        .iter()
        .find(|program| env::split_paths(&path).any(|folder| folder.join(program).is_file()))
        .cloned()
}

/// The folder of Rust's library for a target, if it is installed.
fn standard_library(target: &str) -> Option<PathBuf> {
    let rustc = env::var("RUSTC").unwrap_or("rustc".into());
    let said = Command::new(rustc)
        .args(["--print", "target-libdir", "--target", target])
        .output()
        .ok()?;
    Some(PathBuf::from(String::from_utf8_lossy(&said.stdout).trim()))
        .filter(|folder| folder.is_dir())
}

impl Toolchain {
    /// The error says what to install.
    pub fn find(target: &str) -> Result<Toolchain, String> {
        if standard_library(target).is_none() {
            return Err(format!(
                "Rust's library for {target} is missing; run `rustup target add {target}`"
            ));
        }
        let mut toolchain = Toolchain {
            target: target.to_owned(),
            settings: Vec::new(),
        };
        let host = env::var("HOST").unwrap_or_default();
        if target == "x86_64-pc-windows-gnu" {
            let gcc = "x86_64-w64-mingw32-gcc";
            let variable = "CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER";
            toolchain.provide(variable.into(), first_installed(&[gcc.into()]), gcc)?;
        }
        if target == host || !target.contains("-linux-") {
            return Ok(toolchain);
        }
        let prefix = target.replace("armv7-", "arm-").replace("-unknown-", "-");
        let gcc = if target.replace("musl", "gnu") == host {
            "cc".into()
        } else {
            prefix.replace("musl", "gnu") + "-gcc"
        };
        let (lower, upper) = (
            target.replace('-', "_"),
            target.replace('-', "_").to_uppercase(),
        );
        let (compiler, linker) = (
            format!("CC_{lower}"),
            format!("CARGO_TARGET_{upper}_LINKER"),
        );
        if target.contains("musl") {
            // The C in the thin (its TLS) needs no library, and Rust brings musl and a linker: any
            // compiler will do.
            let found = first_installed(&[format!("{prefix}-gcc"), gcc, "clang".into()]);
            let chosen = env::var(&compiler).ok().or(found.clone());
            let flags = match chosen.is_some_and(|name| name.contains("clang")) {
                true => WITHOUT_HEADERS,
                false => "-U_FORTIFY_SOURCE",
            };
            toolchain.provide(compiler, found, "clang")?;
            toolchain.provide(format!("CFLAGS_{lower}"), Some(flags.into()), "")?;
            toolchain.provide(linker, Some("rust-lld".into()), "")?;
        } else {
            let installed = first_installed(std::slice::from_ref(&gcc));
            toolchain.provide(compiler, installed.clone(), &gcc)?;
            toolchain.provide(linker, installed, &gcc)?;
        }
        Ok(toolchain)
    }

    /// The flags with which rustc links through its own LLD and gives it `options`. None where that
    /// cannot be done.
    pub fn for_lld(&self, options: &[&str]) -> Vec<String> {
        let own = standard_library(&env::var("HOST").unwrap_or_default());
        let lld = own
            .map(|folder| folder.with_file_name("bin/gcc-ld"))
            .filter(|folder| folder.join("ld.lld").exists());
        let arguments = match lld {
            _ if self
                .settings
                .iter()
                .any(|(_, program)| program == "rust-lld") =>
            {
                options.iter().map(|option| option.to_string()).collect()
            }
            Some(lld) if self.target.contains("-linux-gnu") => {
                let passed_on = options
                    .iter()
                    .flat_map(|option| ["-Xlinker", option])
                    .map(String::from);
                [format!("-B{}", lld.display()), "-fuse-ld=lld".into()]
                    .into_iter()
                    .chain(passed_on)
                    .collect()
            }
            _ => Vec::new(),
        };
        arguments
            .iter()
            .map(|argument| format!("-Clink-arg={argument}"))
            .collect()
    }

    fn provide(
        &mut self,
        variable: String,
        found: Option<String>,
        to_install: &str,
    ) -> Result<(), String> {
        println!("cargo::rerun-if-env-changed={variable}");
        if env::var_os(&variable).is_none() {
            let value = found.ok_or_else(|| {
                format!(
                    "{} needs a C compiler; install {to_install}, or set {variable}",
                    self.target
                )
            })?;
            self.settings.push((variable, value));
        }
        Ok(())
    }
}
