//! firewalld lists a rich rule with quotes of its own and its parts in an order of its own.

/// The same for two spellings of one rule: each attribute with the element that it belongs to.
pub fn meaning(rule: &str) -> Vec<String> {
    let (mut element, mut parts) = (String::new(), Vec::new());
    for word in shlex::split(rule).unwrap_or_else(|| vec![rule.to_owned()]) {
        match word.split_once('=') {
            Some(("priority", "0")) => {}
            // firewalld takes any value for yes.
            Some(("invert", _)) => parts.push(format!("{element} invert=true")),
            Some(("family" | "priority", _)) => parts.push(word),
            Some(_) => parts.push(format!("{element} {word}")),
            None if word.eq_ignore_ascii_case("not") => {
                parts.push(format!("{element} invert=true"))
            }
            None if word == "limit" => element += " limit",
            None => {
                parts.push(word.clone());
                element = word;
            }
        }
    }
    parts.sort();
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_quotes_mean_nothing_but_an_attributes_place_does() {
        assert_eq!(
            meaning(
                "rule port protocol=tcp port=22 source not address='10.0.0.1' family=ipv4 accept"
            ),
            meaning(
                r#"rule family="ipv4" source NOT address="10.0.0.1" port port="22" protocol="tcp" accept"#
            )
        );
        for (a, b) in [
            (
                "source address=a destination address=b",
                "source address=b destination address=a",
            ),
            ("log limit value=1/m accept", "log accept limit value=1/m"),
            ("source not address=a", "source address=a"),
        ] {
            assert_ne!(meaning(a), meaning(b));
        }
    }
}
