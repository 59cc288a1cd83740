//! Finds the Python that a Salt is installed in, from any name that an operator would give it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::ssh::expand_home;
use crate::sys::process::{find_program, search_path};

const PROGRAMS: [&str; 4] = ["salt-ssh", "salt-call", "salt-run", "salt"];
/// Where Salt's own packages put it.
const ONEDIR: &str = "/opt/saltstack/salt";
const BESIDE: [&str; 2] = ["bin/python3", "python3"];

pub fn usual() -> Option<PathBuf> {
    let on_path = PROGRAMS
        .iter()
        .find_map(|name| of_program(&find_program(name, &search_path())?));
    on_path.or_else(|| in_folder(Path::new(ONEDIR)))
}

/// A folder, its Python, or one of Salt's programs.
pub fn named(name: &str) -> Result<PathBuf> {
    let path = std::path::absolute(expand_home(name))?;
    let found = if path.is_dir() {
        in_folder(&path)
    } else if is_python(&path) {
        path.is_file().then_some(path)
    } else {
        of_program(&path)
    };
    found.with_context(|| {
        format!(
            "borrow_salt: there is no Salt at {name}; name its virtual environment, its python3 \
             or its salt-ssh, or write False"
        )
    })
}

fn is_python(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().starts_with("python")
}

fn in_folder(folder: &Path) -> Option<PathBuf> {
    BESIDE
        .iter()
        .map(|name| folder.join(name))
        .find(|python| python.is_file())
}

/// `None` for anything else of that name, such as a link to brine.
fn of_program(program: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    let file = File::open(program).ok()?;
    file.take(4096).read_to_end(&mut start).ok()?;
    let script = str::from_utf8(&start).ok()?;
    let line = script.lines().next()?.strip_prefix("#!")?;
    if !script.contains("salt") || !script.contains("import ") {
        return None;
    }
    match line
        .split_whitespace()
        .map(Path::new)
        .find(|word| is_python(word))
    {
        Some(python) => find_program(python.to_str()?, &search_path()),
        // Salt's packages, and pip for a long path, start Python through `sh`.
        None => in_folder(program.canonicalize().ok()?.parent()?),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_salt_is_found_by_its_folder_its_python_or_its_program() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let python = home.join("bin/python3");
        let write = |name: &str, text: &str| {
            std::fs::write(home.join(name), text).unwrap();
            std::fs::set_permissions(home.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        };
        std::fs::create_dir(home.join("bin")).unwrap();
        let body = "\nfrom salt.scripts import salt_ssh\n";
        write("bin/python3", "");
        write("bin/salt-ssh", &format!("#!{}{body}", python.display()));
        write("salt-call", &format!("#!/bin/sh\n\"true\" ''''{body}"));
        write("wrapper", "#!/bin/sh\nexec brine \"$@\" # for salt-ssh\n");
        let found = |name: &str| named(home.join(name).to_str().unwrap()).ok();
        for name in ["", "bin", "bin/python3", "bin/salt-ssh", "salt-call"] {
            assert_eq!(found(name).as_ref(), Some(&python), "{name}");
        }
        assert_eq!([found("wrapper"), found("nothing")], [None, None]);
    }
}
