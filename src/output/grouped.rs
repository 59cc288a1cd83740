//! `--out=grouped`: each distinct return once.

use indexmap::IndexMap;

use super::Report;
use crate::data::Value;

/// Fields of a return that differ between hosts without making their results distinct.
const INCIDENTAL: [&str; 3] = ["start_time", "duration", "pid"];

/// One report for each distinct result, named for all hosts that gave it. The commonest comes
/// first.
pub fn group(reports: Vec<Report>) -> Vec<Report> {
    let mut groups: IndexMap<(String, i32), (Vec<String>, Value)> = IndexMap::new();
    for Report {
        id,
        mut value,
        retcode,
    } in reports
    {
        drop_incidental(&mut value);
        groups
            .entry((value.sorted().repr(), retcode))
            .or_insert((Vec::new(), value))
            .0
            .push(id);
    }
    groups.sort_by_cached_key(|_, (ids, _)| std::cmp::Reverse(ids.len()));
    groups
        .into_iter()
        .map(|((_, retcode), (ids, value))| Report {
            id: ids.join(", "),
            value,
            retcode,
        })
        .collect()
}

/// Only from the returns of states and commands: elsewhere such a key may be the answer itself.
fn drop_incidental(value: &mut Value) {
    let Value::Map(map) = value else { return };
    if map.contains_key("__run_num__") || map.contains_key("retcode") {
        map.retain(|key, _| !INCIDENTAL.iter().any(|incidental| key == *incidental));
    }
    map.values_mut().for_each(drop_incidental);
}
