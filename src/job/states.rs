//! Follows a run of states on one host, and accounts for each of them even when the run is cut
//! short.

use anyhow::Result;
use indexmap::IndexMap;

use super::Fleet;
use super::events::Herald;
use crate::data::{Map, Value, map};
use crate::output::progress;
use crate::wire::{Chunk, FromThin, Return, StateRun};

const UNREPORTED: [&str; 2] = ["Not reported as run", "Started, but never reported"];

/// Whether a result stands for a state that the host never reported.
pub fn is_unreported(result: &Value) -> bool {
    let comment = result
        .get("comment")
        .and_then(Value::as_str)
        .unwrap_or_default();
    UNREPORTED.iter().any(|words| comment.starts_with(words))
}

/// `perform` has the states run, and passes on what is reported of them.
pub fn run(
    perform: impl FnOnce(StateRun, &mut (dyn FnMut(FromThin) + Send)) -> Result<Return>,
    host: &str,
    run: StateRun,
    fleet: &Fleet,
    has_events: bool,
) -> Result<Return> {
    let (printer, herald) = (&fleet.printer, Herald::new(fleet, Some(host), &run));
    let of_chunk = |it: &Chunk| {
        (
            it.tag(),
            (it.id.clone(), it.name.clone(), it.origin.clone()),
        )
    };
    let planned = IndexMap::<_, _>::from_iter(run.chunks.iter().map(of_chunk));
    let (mut results, mut running, mut total) = (Map::new(), Vec::new(), 0);
    let returned = perform(run, &mut |message| match message {
        FromThin::StateStarted {
            id,
            function,
            total: now,
            ..
        } => {
            total = i64::from(now);
            progress::doing(
                host,
                &format!("{}/{total} {function} {id}", results.len() + 1),
            );
            running.push(id);
        }
        FromThin::StateEnded { tag, result, .. } => {
            if has_events {
                herald.ended(&tag, &result);
                let shown =
                    || map! {"ret" => printer.masked(result.clone().into()), "len" => total};
                let tag = format!("prog/{host}/{}", results.len());
                printer.event(&tag, || map! {"id" => host, "data" => shown()});
            }
            if result.get("result") == Some(&Value::Bool(false))
                && let Some((.., place)) = planned.get(&tag).filter(|it| it.2.line > 0)
            {
                printer.failed_at(host, &tag, &result, place);
            }
            running.retain(|id| tag.split("_|-").nth(1) != Some(id));
            results.insert(tag, result);
        }
        _ => {}
    });
    let reason = match returned {
        Ok(Return {
            value: Ok(Value::Null),
            retcode,
        }) => {
            // The host's word is not taken for it.
            let has_failure = results
                .values()
                .any(|result| result.get("result") == Some(&Value::Bool(false)));
            return Ok(Return {
                value: Ok(results.into()),
                retcode: if has_failure && retcode == 0 {
                    2
                } else {
                    retcode
                },
            });
        }
        Ok(Return { value, .. }) if results.is_empty() && running.is_empty() => {
            return Ok(Return { value, retcode: 1 });
        }
        Err(error) if results.is_empty() && running.is_empty() => return Err(error),
        Ok(Return {
            value: Ok(reasons), ..
        }) => reasons
            .items()
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join("; "),
        Ok(Return {
            value: Err(reason), ..
        }) => reason,
        Err(error) => format!("{error:#}"),
    };
    log::error!("{host}: {reason}");
    for (tag, (id, name, _)) in planned {
        let verdict = UNREPORTED[usize::from(running.contains(&id))];
        let unreported = map! {
            "name" => name,
            "result" => false,
            "changes" => Map::new(),
            "comment" => format!("{verdict}: {reason}"),
            "__run_num__" => results.len() as i64,
            "__id__" => id,
        };
        results.entry(tag.into()).or_insert(unreported.into());
    }
    Ok(Return {
        value: Ok(results.into()),
        retcode: 2,
    })
}
