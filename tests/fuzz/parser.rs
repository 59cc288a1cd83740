//! Feeds the parser that `PARSER` names. Its seeds are written to the folder that `CORPUS` names.

#![no_main]

use std::sync::LazyLock;

use brine::fuzz::{Parser, parser};

static PARSER: LazyLock<&Parser> = LazyLock::new(|| parser(&std::env::var("PARSER").unwrap()));

libfuzzer_sys::fuzz_target!(
    init: {
        let corpus = std::env::var("CORPUS").unwrap();
        for (number, seed) in PARSER.seeds.iter().enumerate() {
            std::fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
        }
    },
    |input: &[u8]| (PARSER.check)(input)
);
