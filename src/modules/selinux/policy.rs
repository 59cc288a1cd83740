//! SELinux's policy for the labels of files.

use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name, words};

const FILE_TYPES: [(&str, &str); 8] = [
    ("a", "all files"),
    ("f", "regular file"),
    ("d", "directory"),
    ("c", "character device"),
    ("b", "block device"),
    ("s", "socket"),
    ("l", "symbolic link"),
    ("p", "named pipe"),
];

arguments! {
    pub struct Rule {
        /// A regular expression for paths.
        name: String,
        /// The kind of file, as a letter of `afdcbslp`; `a` is any.
        filetype: String = "a",
        /// The type that they get.
        sel_type: Option<String>,
        /// The SELinux user that they get.
        sel_user: Option<String>,
        /// The range that they get.
        sel_level: Option<String>,
    }
    pub struct Relabel {
        /// The path.
        name: AbsPath,
        /// All below it too.
        recursive: bool,
    }
}

fn context(text: &str) -> Map {
    ["sel_user", "sel_role", "sel_type", "sel_level"]
        .into_iter()
        .zip(text.splitn(4, ':'))
        .collect()
}

impl Rule {
    pub fn kind(&self) -> Result<&'static str> {
        let found = FILE_TYPES
            .iter()
            .find(|(letter, _)| *letter == self.filetype);
        found
            .map(|(_, kind)| *kind)
            .with_context(|| format!("Invalid filetype given: {}", self.filetype))
    }

    /// The policy for the same paths and kind of file. Local ones are listed last, and win.
    pub fn find(&self, host: &Host) -> Result<Option<Map>> {
        let (kind, listing) = (
            self.kind()?,
            host.ask(Query::new("semanage").args(["fcontext", "--list"]))?,
        );
        let mut rows = listing.lines().filter_map(|line| {
            line.strip_prefix(&self.name)?
                .strip_prefix(' ')?
                .trim()
                .strip_prefix(kind)
        });
        Ok(rows.next_back().map(|label| {
            map! {"filespec" => &self.name, "filetype" => kind}
                .into_iter()
                .chain(context(label.trim()))
                .collect()
        }))
    }

    pub fn is_met_by(&self, policy: &Map) -> bool {
        let parts = [
            ("sel_type", &self.sel_type),
            ("sel_user", &self.sel_user),
            ("sel_level", &self.sel_level),
        ];
        parts
            .iter()
            .all(|(key, wanted)| wanted.is_none() || policy.get_str(key) == wanted.as_deref())
    }

    pub fn command(&self, host: &Host, add: bool) -> Result<Command> {
        let action = if !add {
            "--delete"
        } else if self.find(host)?.is_some() {
            "--modify"
        } else {
            "--add"
        };
        let semanage = Command::new("semanage")
            .args(["fcontext", action])
            .option("--ftype", Some(&self.filetype).filter(|it| *it != "a"));
        let semanage = semanage
            .option("--type", self.sel_type.as_ref())
            .option("--seuser", self.sel_user.as_ref());
        Ok(semanage
            .option("--range", self.sel_level.as_ref())
            .arg(plain_name(&self.name)?))
    }
}

impl Relabel {
    /// What `restorecon` says that it would change.
    pub fn pending(&self, host: &Host) -> Result<String> {
        if !host.exists(&self.name) {
            return Ok(String::new());
        }
        host.ask(
            Query::new("restorecon")
                .args(["-n", "-v"])
                .arg_if(self.recursive, "-R")
                .arg(&*self.name),
        )
    }

    /// Returns the parts of each label that changed.
    pub fn apply(&self, live: &Live) -> Result<Map> {
        let pending = self.pending(live)?;
        live.must(
            Command::new("restorecon")
                .args(["-v", "-F"])
                .arg_if(self.recursive, "-R")
                .arg(&*self.name),
        )?;
        let change = |line| {
            let (path, old, new) = match words(line)[..] {
                ["Would", "relabel", ref path @ .., "from", old, "to", new] => {
                    (path.join(" "), old, new)
                }
                ["restorecon", "reset", ref path @ .., "context", both] => (
                    path.join(" "),
                    both.split_once("->")?.0,
                    both.split_once("->")?.1,
                ),
                _ => return None,
            };
            let (old, new): (Vec<_>, Vec<_>) = context(old)
                .into_iter()
                .zip(context(new))
                .filter(|(old, new)| old != new)
                .unzip();
            Some((path, old_new(Map::from_pairs(old), Map::from_pairs(new))))
        };
        Ok(pending.lines().filter_map(change).collect())
    }
}
