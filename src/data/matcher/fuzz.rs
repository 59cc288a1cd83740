use super::{Matcher, Subject};
use crate::data::fuzz::Parser;
use crate::data::map;

inventory::submit! {
    Parser {
        name: "targets",
        seeds: &[
            b"web[0-9]* and not ( E@db\\d+ or L@a,b ) or S@10.0.0.0/8 and N@ids",
            b"G@os:deb* or P;@os;(?i)de(bian)? or I@site:*:north or J@site:zones:n.{2,}",
            b"N@own or N@nested",
            b"G;@*;Debian",
        ],
        check,
    }
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let subject = Subject {
        id: "web1",
        grains: &map! {"os" => "Debian", "ipv4" => vec!["10.0.0.5"]},
        pillar: &map! {"site" => map! {"zones" => vec!["north", "south"]}},
    };
    let groups = map! {"ids" => vec!["web1"], "nested" => "N@ids or db*", "own" => &*text};
    let matches =
        |kind, text: &str| Some(Matcher::parse(kind, text, &groups).ok()?.matches(subject));
    for kind in ["glob", "pcre", "list", "grain", "pillar_exact", "ipcidr"] {
        matches(kind, &text);
    }
    if let Some(is_selected) = matches("compound", &text) {
        let opposite = matches("compound", &format!("not ( {text} )"));
        assert_ne!(opposite, Some(is_selected));
    }
}
