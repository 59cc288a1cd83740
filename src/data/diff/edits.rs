//! What Python's difflib finds: the longest common run of lines, then the same on each side of it.
//! Listing every run once and taking them longest first gives that without searching again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::ops::Range;

/// How many pairs of equal lines are looked at, besides a few for each line.
const MOST_PAIRS: usize = 2_000_000;
/// From this many lines on, a common start and end are set aside unsearched, unlike in Python.
const LONG: usize = 20_000;

/// Lines `old` give way to lines `new`.
#[derive(Clone)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Its length, and where it starts on each side. Of two as long, the earlier is the greater.
type Run = (usize, Reverse<(usize, usize)>);

pub fn between(old: &[&str], new: &[&str]) -> Vec<Edit> {
    if old.len() < LONG {
        return search(old, new);
    }
    let is_same = |(a, b): &(&&str, &&str)| a == b;
    let start = old.iter().zip(new).take_while(is_same).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(is_same)
        .count();
    let edits = search(&old[..old.len() - end], &new[..new.len() - end]).into_iter();
    let moved = |lines: Range<usize>| lines.start + start..lines.end + start;
    Vec::from_iter(edits.map(|Edit { old, new }| Edit {
        old: moved(old),
        new: moved(new),
    }))
}

fn search(old: &[&str], new: &[&str]) -> Vec<Edit> {
    let mut numbers = HashMap::new();
    let [old, new] = [old, new].map(|lines| {
        Vec::from_iter(lines.iter().map(|&line| {
            let next = numbers.len() as u32;
            *numbers.entry(line).or_insert(next)
        }))
    });
    let kinds = std::mem::take(&mut numbers).len();
    let mut runs = runs(&old, &new, kinds);
    let whole = Edit {
        old: 0..old.len(),
        new: 0..new.len(),
    };
    // What is not matched yet. No two start at the same lines, since a run lies between them.
    let mut gaps = BTreeMap::from([((0, 0), whole)]);
    while let Some((length, Reverse((i, j)))) = runs.pop() {
        let Some((&key, gap)) = gaps.range(..(i + length, 0)).next_back() else {
            continue;
        };
        let cut = (gap.old.start.saturating_sub(i)).max(gap.new.start.saturating_sub(j));
        let end = length
            .min(gap.old.end.saturating_sub(i))
            .min(gap.new.end.saturating_sub(j));
        if end.saturating_sub(cut) < length {
            runs.extend((end > cut).then(|| (end - cut, Reverse((i + cut, j + cut)))));
            continue;
        }
        let sides = around(gap, (i, j), length, &old, &new);
        gaps.remove(&key);
        gaps.extend(sides.map(|side| ((side.old.start, side.new.start), side)));
    }
    let edits = gaps.into_values().map(|gap| {
        let [_, rest] = around(&gap, (gap.old.start, gap.new.start), 0, &old, &new);
        rest
    });
    edits
        .filter(|it| !it.old.is_empty() || !it.new.is_empty())
        .collect()
}

/// What is left of a gap on each side of a run, once that has grown over the lines that start none.
fn around(
    gap: &Edit,
    (i, j): (usize, usize),
    length: usize,
    old: &[u32],
    new: &[u32],
) -> [Edit; 2] {
    let is_same = |(a, b): &(&u32, &u32)| a == b;
    let before = old[gap.old.start..i]
        .iter()
        .rev()
        .zip(new[gap.new.start..j].iter().rev());
    let before = before.take_while(is_same).count();
    let after = old[i + length..gap.old.end]
        .iter()
        .zip(&new[j + length..gap.new.end]);
    let length = length + after.take_while(is_same).count();
    [
        Edit {
            old: gap.old.start..i - before,
            new: gap.new.start..j - before,
        },
        Edit {
            old: i + length..gap.old.end,
            new: j + length..gap.new.end,
        },
    ]
}

/// In a long file, a line that is everywhere is in no run. Past `MOST_PAIRS` that goes for rarer
/// lines too, which may make the diff longer but no less true.
fn runs(old: &[u32], new: &[u32], kinds: usize) -> BinaryHeap<Run> {
    // The places of each kind of line in `new` lie together in `places`, from `starts[kind]` on.
    let mut starts = vec![0_u32; kinds + 1];
    new.iter().for_each(|&kind| starts[kind as usize] += 1);
    (1..=kinds).for_each(|kind| starts[kind] += starts[kind - 1]);
    let mut places = vec![0_u32; new.len()];
    for (at, &kind) in new.iter().enumerate().rev() {
        starts[kind as usize] -= 1;
        places[starts[kind as usize] as usize] = at as u32;
    }
    let places_of =
        |kind: u32| &places[starts[kind as usize] as usize..starts[kind as usize + 1] as usize];
    let mut commonest = if new.len() < 200 {
        new.len()
    } else {
        new.len() / 100 + 1
    };
    let pairs = |commonest: usize| -> usize {
        let counts = old.iter().map(|&kind| places_of(kind).len());
        counts.filter(|&count| count <= commonest).sum()
    };
    while pairs(commonest) > MOST_PAIRS + 4 * old.len() {
        commonest /= 2;
    }
    let is_pair = |i: usize, j: usize| {
        old.get(i)
            .is_some_and(|kind| Some(kind) == new.get(j) && places_of(*kind).len() <= commonest)
    };
    let mut runs = Vec::new();
    for (i, &kind) in old.iter().enumerate() {
        let found = Some(places_of(kind)).filter(|found| found.len() <= commonest);
        for j in found.into_iter().flatten().map(|&j| j as usize) {
            if i == 0 || j == 0 || !is_pair(i - 1, j - 1) {
                let length = (0..)
                    .take_while(|&step| is_pair(i + step, j + step))
                    .count();
                runs.push((length, Reverse((i, j))));
            }
        }
    }
    runs.into()
}
