//! Secrets that are masked for a while. A host chooses what its events hold, so in a watch it could
//! else fill the mask, or make it cover the words of others for good.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use super::{job_mask, mark, mask, named_below, texts_in};
use crate::data::{Value, locked};

/// How many need each text.
static HELD: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

/// Marks the secrets in a value. When it is dropped, no text of the value is a secret that was none
/// before, whoever has marked it meanwhile.
pub struct Passing(Vec<String>);

impl Passing {
    pub fn new(value: &Value) -> Passing {
        let (mut held, mut texts) = (locked(&HELD), texts_in(value));
        let mask = job_mask();
        texts.retain(|text| held.contains_key(text) || !mask.has(text));
        drop(mask);
        for text in &texts {
            *held.entry(text.clone()).or_default() += 1;
        }
        named_below(value).into_iter().for_each(mark);
        Passing(texts)
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        let (mut held, mut free) = (locked(&HELD), HashSet::new());
        for text in self.0.drain(..) {
            match held.remove(&text) {
                Some(count @ 2..) => drop(held.insert(text, count - 1)),
                _ => drop(free.insert(text)),
            }
        }
        mask::forget(&free);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;
    use crate::secrets::MASK;

    #[test]
    fn only_what_was_a_secret_before_stays_one() {
        mark(&"lasting-quince".into());
        let event = Value::from(map! {"token" => "passing-medlar", "note" => "lasting-quince"});
        let shown = || {
            job_mask()
                .text("passing-medlar lasting-quince")
                .replace(MASK, "M")
        };
        let (first, second) = (Passing::new(&event), Passing::new(&event));
        drop(first);
        assert_eq!(shown(), "M M");
        drop(second);
        assert_eq!(shown(), "passing-medlar M");
    }
}
