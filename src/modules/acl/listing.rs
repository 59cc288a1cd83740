//! ACLs as `getfacl` prints them and `setfacl` takes them. No I/O.

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, bail, ensure};

use crate::data::Value;
use crate::function::FromValue;

pub const READ: u8 = 4;
pub const WRITE: u8 = 2;
pub const EXECUTE: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    User,
    Group,
    Mask,
    Other,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::User => "user",
            Kind::Group => "group",
            Kind::Mask => "mask",
            Kind::Other => "other",
        }
    }
}

/// Whom an entry is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// Whether it is among the entries that a folder hands to new files.
    pub is_default: bool,
    pub kind: Kind,
    /// Empty for the file's own user or group, the mask and others.
    pub name: String,
}

impl Subject {
    /// `acl_type` is such as `user`, `g` or `default:group`.
    pub fn new(acl_type: &str, name: &str) -> Result<Subject> {
        let of_default = acl_type
            .strip_prefix("default:")
            .or(acl_type.strip_prefix("d:"));
        let kind = match of_default.unwrap_or(acl_type) {
            "user" | "u" => Kind::User,
            "group" | "g" => Kind::Group,
            "mask" | "m" => Kind::Mask,
            "other" | "o" => Kind::Other,
            _ => bail!("ACL Type does not exist"),
        };
        Ok(Subject {
            is_default: of_default.is_some(),
            kind,
            name: name.into(),
        })
    }

    pub fn is_numeric(&self) -> bool {
        self.name.parse::<u32>().is_ok()
    }
}

/// As `setfacl` reads it.
impl Display for Subject {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let default = if self.is_default { "default:" } else { "" };
        write!(out, "{default}{}:", self.kind.name())?;
        self.name.chars().try_for_each(|letter| match letter {
            '\\' | ':' | ',' | '\0'..=' ' => write!(out, "\\{:03o}", u32::from(letter)),
            _ => write!(out, "{letter}"),
        })
    }
}

/// The rights that a user asks for.
pub struct Perms {
    /// As written: letters of `rwxX-`, or one octal digit.
    pub text: String,
    bits: u8,
}

impl FromValue for Perms {
    fn from_value(value: Value) -> Result<Perms> {
        let text = String::from_value(value)?;
        let bits = match text.as_bytes() {
            [digit @ b'0'..=b'7'] => digit - b'0',
            letters => {
                let is_valid =
                    !letters.is_empty() && letters.iter().all(|letter| b"rwxX-".contains(letter));
                ensure!(is_valid, "must be letters of rwxX-, or a digit from 0 to 7");
                bits_of(&text)
            }
        };
        Ok(Perms { text, bits })
    }
}

impl Perms {
    /// `X` asks for `x` on a folder, and leaves a file's as it is.
    pub fn are_met_by(&self, bits: u8, is_folder: bool) -> bool {
        match (self.text.contains('X'), is_folder) {
            (true, true) => bits == self.bits | EXECUTE,
            (true, false) => bits == self.bits || bits == self.bits | EXECUTE,
            (false, _) => bits == self.bits,
        }
    }
}

const LETTERS: [(char, u8); 3] = [('r', READ), ('w', WRITE), ('x', EXECUTE)];

fn bits_of(letters: &str) -> u8 {
    LETTERS
        .iter()
        .filter(|(letter, _)| letters.contains(*letter))
        .map(|(_, bit)| bit)
        .sum()
}

pub fn letters_of(bits: u8) -> String {
    LETTERS
        .iter()
        .map(|&(letter, bit)| if bits & bit == 0 { '-' } else { letter })
        .collect()
}

#[derive(Debug, Default)]
pub struct FileAcl {
    pub path: String,
    pub owner: String,
    pub group: String,
    /// Setuid, setgid and sticky, such as `-s-`, if any is set.
    pub flags: Option<String>,
    /// Each with the rights that the mask leaves it.
    pub entries: Vec<(Subject, u8)>,
}

impl FileAcl {
    pub fn has(&self, subject: &Subject) -> bool {
        self.entries.iter().any(|(known, _)| known == subject)
    }

    /// The user or group that an entry is about, even if it names none.
    pub fn holder<'a>(&'a self, subject: &'a Subject) -> &'a str {
        match subject.kind {
            Kind::User if subject.name.is_empty() => &self.owner,
            Kind::Group if subject.name.is_empty() => &self.group,
            _ => &subject.name,
        }
    }

    /// As in Salt, the file's own user or group has its rights without an entry that names it.
    pub fn rights_of(&self, subject: &Subject) -> Option<u8> {
        let is_about = |known: &Subject| {
            let is_same_name = known.name == subject.name || self.holder(known) == subject.name;
            known.is_default == subject.is_default && known.kind == subject.kind && is_same_name
        };
        // Named entries come after the owner's.
        let (_, bits) = self.entries.iter().rfind(|(known, _)| is_about(known))?;
        Some(*bits)
    }
}

pub fn parse(listing: &str) -> Result<Vec<FileAcl>> {
    let mut files: Vec<FileAcl> = Vec::new();
    for line in listing.lines().filter(|line| !line.is_empty()) {
        let unreadable = || format!("cannot read this line from getfacl: {line}");
        if let Some(path) = line.strip_prefix("# file: ") {
            files.push(FileAcl {
                path: unescape(path),
                ..FileAcl::default()
            });
            continue;
        }
        let file = files.last_mut().with_context(unreadable)?;
        match line.split_once(": ") {
            Some(("# owner", owner)) => file.owner = unescape(owner),
            Some(("# group", group)) => file.group = unescape(group),
            Some(("# flags", flags)) => file.flags = Some(flags.into()),
            _ => file
                .entries
                .push(parse_entry(line).with_context(unreadable)?),
        }
    }
    Ok(files)
}

fn parse_entry(line: &str) -> Option<(Subject, u8)> {
    let (entry, effective) = line.split_once("\t#effective:").unzip();
    let (subject, granted) = entry.unwrap_or(line).rsplit_once(':')?;
    let (acl_type, name) = subject.rsplit_once(':')?;
    let subject = Subject::new(acl_type, &unescape(name)).ok()?;
    Some((subject, bits_of(effective.unwrap_or(granted))))
}

/// `getfacl` doubles a backslash, and writes some other bytes as one and three octal digits.
fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&plain).into_owned(),
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                after @ ..,
            ] => (
                (high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'),
                after,
            ),
            [byte, after @ ..] => (*byte, after),
        };
        plain.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "\
        # file: /srv/a: b\\012c\n# owner: root\n# group: adm\n# flags: -s-\n\
        user::rwx\nuser:domain\\040user:rwx\t\t#effective:r-x\ngroup::r--\nmask::r-x\nother::---\n\
        default:user:bin:rw-\n\n";

    fn rights(acl_type: &str, name: &str) -> Option<String> {
        let subject = Subject::new(acl_type, name).unwrap();
        parse(LISTING).unwrap()[0]
            .rights_of(&subject)
            .map(letters_of)
    }

    #[test]
    fn an_entry_has_the_rights_that_the_mask_leaves_it() {
        assert_eq!(rights("user", "domain user").unwrap(), "r-x");
    }

    #[test]
    fn defaults_are_apart_from_the_folders_own_entries() {
        assert_eq!(rights("d:u", "bin").unwrap(), "rw-");
        assert_eq!(rights("user", "bin"), None);
    }

    #[test]
    fn the_owning_group_has_rights_but_no_entry_to_remove() {
        assert_eq!(rights("group", "adm").unwrap(), "r--");
        assert_eq!(rights("group", "").unwrap(), "r--");
        assert!(!parse(LISTING).unwrap()[0].has(&Subject::new("group", "adm").unwrap()));
    }

    #[test]
    fn a_path_is_read_whole() {
        assert_eq!(parse(LISTING).unwrap()[0].path, "/srv/a: b\nc");
    }

    #[test]
    fn a_capital_x_is_demanded_of_folders_only() {
        let perms = Perms::from_value("rX".into()).unwrap();
        assert!(perms.are_met_by(READ, false) && perms.are_met_by(READ | EXECUTE, true));
        assert!(!perms.are_met_by(READ, true));
    }

    #[test]
    fn perms_cannot_bring_a_second_entry() {
        assert!(Perms::from_value("r,u:bin:rwx".into()).is_err());
        assert!(
            Perms::from_value(6.into())
                .unwrap()
                .are_met_by(READ | WRITE, false)
        );
    }

    #[test]
    fn any_name_stays_one_name() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let subject = Subject::new("d:g", &crate::data::random::text(&mut rng)).unwrap();
            let line = format!("{subject}:r--");
            assert!(!line.contains([',', '\n']), "{line}");
            assert_eq!(parse_entry(&line), Some((subject, READ)));
        }
    }
}
