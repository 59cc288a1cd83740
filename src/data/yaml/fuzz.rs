use super::{Flow, argument, dump, load};
use crate::data::Value;
use crate::data::fuzz::Parser;

inventory::submit! {
    Parser {
        name: "yaml",
        seeds: &[
            b"a: &x [0644, 0x1f, 1_000, 1:30:00, -.inf, 1e3, 6.8e+5, yes, ~, 0b11]\nb: *x\n",
            b"- {<<: {a: 1}, ? [b] : !!str 2}\n- |+\n  text\n- >-\n  two\n  lines\n- \"\\u00e9\"\n",
            b"%YAML 1.1\n---\n? a\n: !!binary aGk=\nday: 2001-12-14 21:59:43.10 -5\n...\n",
            b"!!omap [a: !!float '1', b: !!int '2', c: !!set {d}, e: !!bool 'on']",
        ],
        check,
    }
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    argument(&text);
    let quoted = Value::from(&*text);
    assert_eq!(load(&dump(&quoted, Flow::Never)).unwrap(), quoted);
    if let Ok(value) = load(&text) {
        dump(&value, Flow::Never);
    }
}
