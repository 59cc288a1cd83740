//! Names many hosts in little room, and leaves none out: `db1, web[01-48,50]`.

use std::collections::BTreeMap;

/// Fewer hosts of a family are easier to read in full.
const SMALLEST_FAMILY: usize = 4;

/// The names that differ only in their last number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Family<'a> {
    before: &'a str,
    /// `None` for a name without a number.
    after: Option<&'a str>,
}

/// A number, and how it was written.
type Member<'a> = (u64, &'a str);

pub fn compact<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut families: BTreeMap<Family, Vec<Member>> = BTreeMap::new();
    for name in names {
        let alone = Family {
            before: name,
            after: None,
        };
        let (family, member) = split(name).unwrap_or((alone, (0, "")));
        families.entry(family).or_default().push(member);
    }
    let mut shown = Vec::new();
    for (Family { before, after }, mut members) in families {
        members.sort_by_key(|&(number, digits)| (digits.len(), number));
        let after = after.unwrap_or_default();
        if members.len() < SMALLEST_FAMILY {
            shown.extend(members.iter().map(|it| format!("{before}{}{after}", it.1)));
        } else {
            shown.push(format!("{before}[{}]{after}", ranges(&members)));
        }
    }
    shown.join(", ")
}

fn split(name: &str) -> Option<(Family<'_>, Member<'_>)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (numbered, after) = name.split_at(name.rfind(is_digit)? + 1);
    let (before, digits) = numbered.split_at(numbered.trim_end_matches(is_digit).len());
    let after = Some(after);
    Some((Family { before, after }, (digits.parse().ok()?, digits)))
}

/// Every number of a range is padded as its first is.
fn ranges(members: &[Member]) -> String {
    let follows = |a: &Member, b: &Member| {
        let next = a.0.checked_add(1);
        next.is_some_and(|next| format!("{next:00$}", a.1.len()) == b.1)
    };
    let range = |run: &[Member]| match run {
        [first, .., last] => format!("{}-{}", first.1, last.1),
        _ => run[0].1.to_owned(),
    };
    Vec::from_iter(members.chunk_by(follows).map(range)).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_become_ranges_that_keep_their_padding() {
        for (names, shown) in [
            ("w10 w8 db w9 w12 db1", "db, db1, w[8-10,12]"),
            ("w08.x w09.x w10.x w7.x", "w[7,08-10].x"),
            ("a2 a10 a1", "a1, a2, a10"),
            ("é99999999999999999999999", "é99999999999999999999999"),
        ] {
            assert_eq!(compact(names.split(' ')), shown);
        }
    }
}
