//! `--check --out=sarif`: the findings as a log of SARIF 2.1.0, for code scanning.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::data::{Map, Value, map};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

/// The check's list, the rule's ID, its level and its meaning.
#[rustfmt::skip]
const RULES: [[&str; 4]; 4] = [
    ["errors", "error", "error", "A run would fail here."],
    ["warnings", "warning", "warning", "This may be a mistake."],
    ["borrowed", "borrowed", "note", "This needs the operator's Salt."],
    ["unchecked", "unchecked", "note", "Only a real host could tell."],
];

pub fn log(findings: &Value) -> Value {
    let rules = RULES.map(|[_, id, level, meaning]| {
        map! {
            "id" => id,
            "shortDescription" => map! {"text" => meaning},
            "defaultConfiguration" => map! {"level" => level},
        }
    });
    let results = RULES.iter().flat_map(|&[list, id, level, _]| {
        let listed = findings.get(list).map_or(&[][..], Value::items);
        listed.iter().map(move |finding| {
            // In a message, brackets would make a link and braces a placeholder.
            let text = Value::from(finding.get("finding")).to_string();
            let text = text.replace('[', "\\[").replace(']', "\\]");
            map! {
                "ruleId" => id,
                "level" => level,
                "message" => map! {"text" => text.replace('{', "{{").replace('}', "}}")},
                "locations" => Vec::from_iter(location(finding)),
                "properties" => map! {"hosts" => finding.get("hosts")},
            }
        })
    });
    let driver = map! {
        "name" => "brine",
        "version" => env!("CARGO_PKG_VERSION"),
        "rules" => Vec::from(rules),
    };
    let run = map! {"tool" => map! {"driver" => driver}, "results" => Value::from_iter(results)};
    map! {"$schema" => SCHEMA, "version" => "2.1.0", "runs" => vec![run]}.into()
}

/// Relative to the working folder where it can be, since code hosts look from a repository's top.
fn location(finding: &Value) -> Option<Map> {
    let named = |key| finding.get(key).and_then(Value::as_str);
    let path = Path::new(named("path").or(named("file"))?);
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED);
    let line = finding.get("line").and_then(Value::as_int).unwrap_or(1);
    let place = map! {
        "artifactLocation" => map! {"uri" => format!("{scheme}{encoded}")},
        "region" => map! {"startLine" => line.max(1)},
    };
    Some(map! {"physicalLocation" => place})
}
