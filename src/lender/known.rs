//! The names that Salt's releases have, to tell a typing mistake from what needs Salt.
//! `tests/lab/salt-names` writes the list.

/// Each line: a release, a kind, a module and its functions. A name stands under its last release.
const NAMES: &str = include_str!("known.txt");

/// The start of a sentence that says where to get it, if any Salt has it.
pub fn home(kind: &str, name: &str) -> Option<&'static str> {
    let (module, function) = name.split_once('.')?;
    NAMES.lines().find_map(|line| {
        let mut words = line.split(' ');
        let release = words.next()?;
        let has_it = words.next()? == kind
            && words.next()? == module
            && words.any(|listed| listed == function);
        has_it.then_some(if release == "3008" {
            "Salt has it: "
        } else {
            "Salt 3006 has it, and later ones need a saltext package for it: "
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_known_with_the_salt_that_has_it() {
        assert_eq!(
            home("state", "rabbitmq_user.present"),
            Some("Salt has it: ")
        );
        assert!(
            home("state", "docker_container.running")
                .unwrap()
                .contains("saltext")
        );
        assert_eq!(home("state", "rabbitmq_user.presnt"), None);
        assert_eq!(home("function", "rabbitmq_user.present"), None);
    }
}
