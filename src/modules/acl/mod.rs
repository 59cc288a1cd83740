//! POSIX access control lists, through `getfacl` and `setfacl`.

mod functions;
mod listing;
mod states;

use self::listing::{FileAcl, Subject};
use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("getfacl") && host.has_program("setfacl"),
        "The linux_acl state cannot be loaded: the getfacl or setfacl binary is not in the path."
    );
    Ok(())
}

/// How `getfacl` is to name users and groups.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    Words,
    Numbers,
}

/// The ACL of a path, and then those of all below it if `recursive`.
fn read(host: &Host, path: &Path, recursive: bool, names: Names) -> Result<Vec<FileAcl>> {
    let getfacl = Query::new("getfacl")
        .arg("--absolute-names")
        .arg_if(recursive, "--recursive")
        .arg_if(names == Names::Numbers, "--numeric");
    listing::parse(&host.ask(getfacl.arg(path))?)
}

enum Edit<'a> {
    Set(&'a Subject, &'a str),
    /// Removes all other named entries, and the defaults.
    SetAlone(&'a Subject, &'a str),
    Remove(&'a Subject),
}

fn edit(live: &Live, path: &Path, recursive: bool, edit: Edit) -> Result<()> {
    let setfacl = Command::new("setfacl").arg_if(recursive, "--recursive");
    let setfacl = match edit {
        Edit::Set(subject, perms) => setfacl.arg(format!("--modify={subject}:{perms}")),
        // In one command, so that nothing is removed if the new entry is refused.
        Edit::SetAlone(subject, perms) => setfacl
            .arg("--remove-all")
            .arg(format!("--modify={subject}:{perms}")),
        Edit::Remove(subject) => setfacl.arg(format!("--remove={subject}")),
    };
    live.must(setfacl.arg(path)).map(drop)
}
