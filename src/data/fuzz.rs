//! The parsers that `tests/fuzz` feeds. Each registers in a `fuzz.rs` beside it.

pub struct Parser {
    pub name: &'static str,
    /// Where the fuzzer starts from, and inputs that once found a fault.
    pub seeds: &'static [&'static [u8]],
    /// Panics if what must hold for every input does not.
    pub check: fn(&[u8]),
}

inventory::collect!(Parser);

#[cfg(fuzzing)]
pub fn parser(name: &str) -> &'static Parser {
    let mut parsers = inventory::iter::<Parser>.into_iter();
    parsers
        .find(|parser| parser.name == name)
        .expect("a target is named after its parser")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_parser_bears_its_seeds_and_splices_of_them() {
        for Parser { name, seeds, check } in inventory::iter::<Parser> {
            let mut random = fastrand::Rng::with_seed(1);
            let mut piece = || {
                let seed = seeds[random.usize(..seeds.len())];
                let start = random.usize(..seed.len());
                &seed[start..random.usize(start..=seed.len())]
            };
            let splices = (0..100).map(|_| [piece(), piece(), piece()].concat());
            for input in seeds.iter().map(|seed| seed.to_vec()).chain(splices) {
                let holds = std::panic::catch_unwind(|| check(&input)).is_ok();
                assert!(holds, "{name}: {}", input.escape_ascii());
            }
        }
    }
}
