use super::document::Ini;
use crate::data::fuzz::Parser;
use crate::data::map;

inventory::submit! {
    Parser {
        name: "ini",
        seeds: &[b"top = 1\n[main]\n; note\n#key = old\n  a=b\n    more\n\nbare\n[other]\nc = d = e\n"],
        check,
    }
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace(['\r', '\u{feff}'], "");
    let mut ini = Ini::parse(&text, "=");
    let setting = map! {"main" => map! {"key" => "new"}};
    ini.update(&setting).unwrap();
    let mut read_back = Ini::parse(&ini.text(false), "=");
    assert_eq!(read_back.values(), ini.values());
    assert!(read_back.update(&setting).unwrap().is_empty());
}
