use super::packages::version::Scheme;
use crate::data::fuzz::Parser;

inventory::submit! {
    Parser {
        name: "versions",
        seeds: &[b"1:2.0~rc1-1+b2 2.0^git.007a-3.el9 >=1.2,<2,!=1.[45]*"],
        check,
    }
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let [a, b, c] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        return;
    };
    for scheme in Scheme::ALL {
        assert!(scheme.compare(a, a).is_eq());
        assert_eq!(scheme.compare(a, b), scheme.compare(b, a).reverse());
        let _ = scheme.satisfies(a, c, None);
    }
    // Not rpm's: there a version without a release equals every release.
    let is_at_most = |a, b| Scheme::Debian.compare(a, b).is_le();
    assert!(!is_at_most(a, b) || !is_at_most(b, c) || is_at_most(a, c));
}
