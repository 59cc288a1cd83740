//! Privileges, as people write them and as servers show them.

use crate::runtime::tools::words;

pub const ALL: &str = "ALL PRIVILEGES";
pub const GRANT_OPTION: &str = "GRANT OPTION";
/// No privilege at all.
pub const USAGE: &str = "USAGE";

/// MariaDB takes the first, and shows the second.
const ALIASES: [(&str, &str); 5] = [
    ("DELETE VERSIONING ROWS", "DELETE HISTORY"),
    ("READ ONLY ADMIN", "READ_ONLY ADMIN"),
    ("REPLICA MONITOR", "SLAVE MONITOR"),
    ("REPLICATION CLIENT", "BINLOG MONITOR"),
    ("REPLICATION REPLICA", "REPLICATION SLAVE"),
];

/// In capitals. One with a list of columns becomes one for each column, since servers reorder them.
pub fn parse(text: &str) -> Vec<String> {
    let mut depth = 0;
    let between = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    let mut privileges = Vec::new();
    for privilege in text.to_uppercase().split(between) {
        let (name, columns) = privilege.split_once('(').unzip();
        let name = words(name.unwrap_or(privilege)).join(" ");
        match columns {
            Some(columns) => privileges.extend(
                columns
                    .split(',')
                    .map(|column| format!("{name} (`{}`)", column.trim_matches([' ', '`', ')']))),
            ),
            None if name == "ALL" => privileges.push(ALL.to_owned()),
            None => privileges.push(name),
        }
    }
    privileges
}

/// What ALL stands for on the whole server, from the names in `SHOW PRIVILEGES`.
pub fn all(shown: &[String]) -> impl Iterator<Item = String> {
    let names = shown.iter().map(|name| name.to_uppercase());
    names.filter(|name| ![GRANT_OPTION, "PROXY"].contains(&name.as_str()))
}

fn as_shown(privilege: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == privilege);
    alias.map_or(privilege, |(_, shown)| shown)
}

/// What an account holds on one object.
pub struct Held {
    privileges: Vec<String>,
    has_account: bool,
}

impl Held {
    /// Reads the lines of `SHOW GRANTS`.
    pub fn read(grants: &[String], object: &str) -> Held {
        let (mut privileges, object) = (Vec::new(), format!(" ON {object} TO "));
        for line in grants.iter().filter_map(|line| line.strip_prefix("GRANT ")) {
            if let Some((granted, rest)) = line.split_once(&object) {
                privileges.extend(parse(granted).iter().map(|it| as_shown(it).to_owned()));
                privileges.extend(
                    rest.contains("WITH GRANT OPTION")
                        .then(|| GRANT_OPTION.into()),
                );
            }
        }
        privileges.retain(|privilege| privilege != USAGE);
        Held {
            privileges,
            has_account: !grants.is_empty(),
        }
    }

    fn lists(&self, privilege: &str) -> bool {
        self.privileges.iter().any(|own| own == as_shown(privilege))
    }

    /// Whether granting it would add nothing.
    pub fn covers(&self, privilege: &str) -> bool {
        let on_the_whole_table = privilege.split(" (").next().unwrap_or(privilege);
        match privilege {
            USAGE => self.has_account,
            GRANT_OPTION => self.lists(privilege),
            _ => self.lists(privilege) || self.lists(on_the_whole_table) || self.lists(ALL),
        }
    }

    /// Whether revoking it would take something away.
    pub fn shares(&self, privilege: &str) -> bool {
        let on_a_column = format!("{privilege} (");
        match privilege {
            USAGE => false,
            ALL => self.privileges.iter().any(|own| own != GRANT_OPTION),
            _ => {
                self.covers(privilege)
                    || self
                        .privileges
                        .iter()
                        .any(|own| own.starts_with(&on_a_column))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_privilege_is_known_however_the_server_spells_it() {
        let grants = [
            "GRANT BINLOG MONITOR, SLAVE MONITOR ON *.* TO `a`@`%`",
            "GRANT SELECT (`b`, `a`), UPDATE ON `d`.`t` TO `a`@`%` WITH GRANT OPTION",
        ]
        .map(String::from);
        let holds = |object, asked| {
            parse(asked)
                .iter()
                .all(|it| Held::read(&grants, object).covers(it))
        };
        assert!(holds("*.*", "replication client,Replica  Monitor"));
        assert!(
            holds("`d`.`t`", "select(a,b), update (a), grant option") && holds("`e`.*", "usage")
        );
        assert!(
            !holds("`d`.`t`", "select") && !holds("`d`.`t`", "select(c)") && !holds("*.*", "all")
        );
        assert!(Held::read(&grants, "`d`.`t`").shares("SELECT"));
    }
}
