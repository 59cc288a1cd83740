//! Finding secrets in text, and putting a mask in their place.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{MARKED, spellings};
use crate::data::{Map, Value};

pub const MASK: &str = "**********";
/// A URL's user name of this length, with no password, is a token.
const SHORTEST_TOKEN: usize = 20;

static JOB: LazyLock<RwLock<Mask>> = LazyLock::new(RwLock::default);

/// The mask for all that has been marked so far.
pub fn job_mask() -> RwLockReadGuard<'static, Mask> {
    // Held until the mask has them, so that no other thread prints meanwhile.
    let mut marked = MARKED.lock().unwrap_or_else(PoisonError::into_inner);
    if !marked.is_empty() {
        JOB.write()
            .unwrap_or_else(PoisonError::into_inner)
            .add(marked.drain(..));
    }
    drop(marked);
    JOB.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn forget(texts: &HashSet<String>) {
    if job_mask().secrets.is_disjoint(texts) {
        return;
    }
    let mut mask = JOB.write().unwrap_or_else(PoisonError::into_inner);
    let kept = std::mem::take(&mut *mask).secrets.into_iter();
    mask.add(kept.filter(|secret| !texts.contains(secret)));
}

#[derive(Default)]
pub struct Mask {
    secrets: HashSet<String>,
    /// Each is less than half as large as the one before, so that adding host after host rebuilds
    /// little.
    searchers: Vec<(Vec<String>, AhoCorasick)>,
}

impl Mask {
    pub fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        let new = secrets
            .into_iter()
            .filter(|secret| self.secrets.insert(secret.clone()));
        let mut patterns: Vec<String> = new.flat_map(|secret| spellings::of(&secret)).collect();
        if patterns.is_empty() {
            return;
        }
        while let Some((earlier, _)) = self
            .searchers
            .pop_if(|(earlier, _)| earlier.len() <= 2 * patterns.len())
        {
            patterns.extend(earlier);
        }
        let searcher = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(&patterns);
        self.searchers.push((
            patterns,
            searcher.expect("secrets that fit in memory fit in the searcher"),
        ));
    }

    pub fn has(&self, secret: &str) -> bool {
        self.secrets.contains(secret)
    }

    /// Also masks the password of any URL.
    pub fn text(&self, text: &str) -> String {
        let mut spans = url_passwords(text);
        for (_, searcher) in &self.searchers {
            let found = searcher
                .find_overlapping_iter(text)
                .map(|found| found.range());
            spans.extend(
                found.filter(|span| {
                    span.len() >= spellings::SHORTEST_PART || stands_alone(text, span)
                }),
            );
        }
        spans.sort_by_key(|span| span.start);
        let (mut masked, mut done) = (String::new(), 0);
        for span in spans {
            if span.start >= done {
                masked.extend([&text[done..span.start], MASK]);
            }
            done = done.max(span.end);
        }
        masked + &text[done..]
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::Map(map) => self.map(map).into(),
            Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Str(text) => without_old_secrets(self.text(text)).into(),
            Value::Bytes(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                if self.text(&text) == text {
                    value.clone()
                } else {
                    MASK.into()
                }
            }
            Value::Int(_) | Value::Huge(_) if self.is_secret_number(&value.to_string()) => {
                MASK.into()
            }
            other => other.clone(),
        }
    }

    fn is_secret_number(&self, digits: &str) -> bool {
        digits.len() >= spellings::SHORTEST_PART && self.secrets.contains(digits)
    }

    /// A state's result keeps the keys, numbers and words that programs read it by.
    fn map(&self, map: &Map) -> Map {
        let is_state = map.contains_key("__run_num__");
        let mut masked = Map::new();
        for (index, (key, value)) in map.iter().enumerate() {
            if is_state {
                let is_bookkeeping = ["__run_num__", "start_time", "duration"]
                    .iter()
                    .any(|name| key == *name);
                masked.insert(
                    key,
                    if is_bookkeeping {
                        value.clone()
                    } else {
                        self.value(value)
                    },
                );
                continue;
            }
            let mut shown = key
                .as_str()
                .map_or_else(|| key.clone(), |key| self.key(key).into());
            // Two keys that differ only in a secret stay two.
            if shown != *key && ((*masked).contains_key(&shown) || (**map).contains_key(&shown)) {
                shown = shown
                    .to_string()
                    .replacen(MASK, &format!("{MASK}{index}"), 1)
                    .into();
            }
            masked.insert(shown, self.value(value));
        }
        for (old, new) in [("old", "new"), ("before", "after")] {
            if let (Some(new), Some(old)) = (masked.get(new).cloned(), masked.get_mut(old)) {
                mask_replaced(old, &new);
            }
        }
        masked
    }

    fn key(&self, key: &str) -> String {
        let tag = key
            .split_once("_|-")
            .and_then(|(module, rest)| Some((module, rest.rsplit_once("_|-")?)));
        match tag {
            Some((module, (id_and_name, function))) => {
                format!("{module}_|-{}_|-{function}", self.text(id_and_name))
            }
            None => self.text(key),
        }
    }
}

/// What a secret replaces is a secret too.
fn mask_replaced(old: &mut Value, new: &Value) {
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => {
            for (key, old) in old.iter_mut() {
                if let Some(new) = (**new).get(key) {
                    mask_replaced(old, new);
                }
            }
        }
        (old @ (Value::Str(_) | Value::Int(_)), new) if new == MASK && old.is_truthy() => {
            *old = MASK.into()
        }
        _ => {}
    }
}

fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    !text[..span.start].ends_with(char::is_alphanumeric)
        && !text[span.end..].starts_with(char::is_alphanumeric)
}

fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let password = |(at, separator): (usize, &str)| {
        let start = at + separator.len();
        let authority = text[start..]
            .split(|c: char| c.is_whitespace() || "/\"<>".contains(c))
            .next()?;
        let (account, _) = authority.rsplit_once('@')?;
        let from = match account.split_once(':') {
            Some((user, _)) => user.len() + 1,
            None if account.len() >= SHORTEST_TOKEN => 0,
            None => return None,
        };
        Some(start + from..start + account.len()).filter(|span| !span.is_empty())
    };
    text.match_indices("://").filter_map(password).collect()
}

/// The secret that a diff replaces is not known, and is still the valid one in a dry run. So a
/// removed line is masked from where an added line that begins as it does has a mask.
fn without_old_secrets(text: String) -> String {
    if !text.contains(MASK) {
        return text;
    }
    let sorted: BTreeSet<&str> = text
        .lines()
        .filter_map(|line| Some(line.strip_prefix('+')?.split_once(MASK)?.0))
        .collect();
    let mut beginnings = Vec::from_iter(sorted);
    beginnings.dedup_by(|longer, shorter| longer.starts_with(*shorter));
    let (mut masked, mut is_in_hunk) = (String::new(), !text.contains("\n@@ -"));
    for line in text.split_inclusive('\n') {
        is_in_hunk |= line.starts_with("@@ -");
        let beginning = line
            .strip_prefix('-')
            .filter(|_| is_in_hunk)
            .and_then(|removed| {
                let nearest = beginnings
                    [..beginnings.partition_point(|beginning| *beginning <= removed)]
                    .last()?;
                removed.starts_with(nearest).then_some(*nearest)
            });
        match beginning {
            Some(beginning) => masked.extend(["-", beginning, MASK, "\n"]),
            None => masked.push_str(line),
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    fn mask(secrets: &[&str]) -> Mask {
        let mut mask = Mask::default();
        secrets
            .iter()
            .for_each(|secret| mask.add([secret.to_string()]));
        mask
    }

    #[test]
    fn a_secret_is_masked_however_a_template_quoted_it() {
        let mask = mask(&["it's a/\"b\""]);
        for form in [
            r#"it's a/\"b\""#,
            r#"it''s a/"b""#,
            r#"it'"'"'s a/"b""#,
            "it%27s%20a/%22b%22",
            "aXQncyBhLyJiIg",
            "it&#39;s a/&#34;b&#34;",
        ] {
            assert_eq!(mask.text(&format!("<{form}>")), format!("<{MASK}>"));
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word_and_a_yes_or_no_never() {
        assert_eq!(
            mask(&["abc", "no", "x", "false"]).text("abc abcd no x false"),
            format!("{MASK} abcd no x false")
        );
    }

    #[test]
    fn the_password_of_a_url_needs_no_mark() {
        let shown = Mask::default().text(
            "https://ops:p@ss@git.test/a@b ssh://git@git.test:22/a \
                 https://ghp_0123456789abcdefgh@h",
        );
        assert_eq!(
            shown,
            format!("https://ops:{MASK}@git.test/a@b ssh://git@git.test:22/a https://{MASK}@h")
        );
    }

    #[test]
    fn a_diff_hides_the_secret_that_is_replaced() {
        let diff = "--- \n+++ \n@@ -1,2 +1,2 @@\n-db=old-one\n-port=1\n+db=new-one\n+port=2\n";
        let shown =
            format!("--- \n+++ \n@@ -1,2 +1,2 @@\n-db={MASK}\n-port=1\n+db={MASK}\n+port=2\n");
        assert_eq!(mask(&["new-one"]).value(&diff.into()), Value::from(shown));
    }

    #[test]
    fn changes_that_are_no_unified_diff_hide_it_too() {
        let changes = "{diff: \"- db = old-one\\n+ db = new-one\\n\", old: {db: old-one, port: 1}, \
            new: {db: new-one, port: 2}}";
        let shown = changes
            .replace(": old-one", ": 'M'")
            .replace(": new-one", ": 'M'");
        let shown = shown
            .replace("old-one", "M")
            .replace("new-one", "M")
            .replace('M', MASK);
        assert_eq!(
            mask(&["new-one"]).value(&yaml::load(changes).unwrap()),
            yaml::load(&shown).unwrap()
        );
    }

    #[test]
    fn a_public_key_is_never_masked() {
        let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGx ops";
        assert_eq!(mask(&[key]).text(key), key);
    }

    #[test]
    fn states_that_differ_only_in_a_secret_stay_apart_and_keep_their_shape() {
        let run = "{a_|-name_|-name_|-name: {__run_num__: 0, name: name}, a_|-pear_|-pear_|-name: \
             {__run_num__: 1, name: pear}}";
        let shown = "{a_|-M_|-M_|-name: {__run_num__: 0, name: 'M'}, a_|-M1_|-M_|-name: \
            {__run_num__: 1, name: 'M'}}";
        assert_eq!(
            mask(&["name", "pear"]).value(&yaml::load(run).unwrap()),
            yaml::load(&shown.replace('M', MASK)).unwrap()
        );
    }

    #[test]
    fn no_secret_survives_however_they_overlap_or_were_added() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = |length| {
            (0..length)
                .map(|_| random.choice(['a', 'b', 'é']).unwrap())
                .collect::<String>()
        };
        for _ in 0..100 {
            let secrets: Vec<String> = (4..10).map(&mut text).collect();
            let shown = mask(&secrets.iter().map(String::as_str).collect::<Vec<_>>())
                .text(&(text(40) + &secrets[5]));
            assert!(
                shown.ends_with(MASK) && secrets.iter().all(|secret| !shown.contains(secret)),
                "{secrets:?} {shown}"
            );
        }
    }
}
