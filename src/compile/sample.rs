//! A pretended host, for tests.

use std::sync::Arc;

use anyhow::Result;

use super::{Link, Master, Minion, Work};
use crate::data::{Arguments, Map, Value, map, yaml};
use crate::fileserver::sample::Sample;
use crate::runtime::Remote;
use crate::wire::{Call, Return};

/// Answers each call with the function's name.
struct Pretended;

impl Remote for Pretended {
    fn call(&self, call: Call) -> Result<Return> {
        let value = if call.function == "grains.item" {
            map! {"fqdn" => "web1.test"}.into()
        } else {
            format!("{} on the host", call.function).into()
        };
        Ok(Return {
            value: Ok(value),
            retcode: 0,
        })
    }
}

impl Link for Pretended {
    fn grains(&self) -> Result<Map> {
        Ok(map! {"id" => "web1", "os" => "Debian", "os_family" => "Debian", "roles" => vec!["web"]})
    }
}

impl Sample {
    pub fn minion(&self) -> Minion {
        Minion::new(
            &Master::new(&self.opts()).unwrap(),
            "web1",
            &Map::new(),
            Arc::new(Pretended),
        )
    }

    /// The answer to a command line. For a run, that is the ID of each chunk in running order.
    pub fn ask(&self, line: &str) -> Value {
        let (function, arguments) = call(line);
        match self.minion().prepare(function, arguments).unwrap() {
            Work::Done(returned) => returned.value.unwrap_or_else(Value::from),
            Work::Run(run) => {
                let sequence = crate::runtime::engine::graph::sort(&run.chunks)
                    .unwrap()
                    .sequence;
                sequence
                    .into_iter()
                    .filter_map(|index| Some(&run.chunks.get(index)?.id))
                    .collect()
            }
            Work::Call(call) => format!("{} on the host", call.function).into(),
        }
    }
}

pub fn call(line: &str) -> (&str, Arguments) {
    let (mut words, mut arguments) = (line.split(' '), Arguments::default());
    let function = words.next().unwrap();
    for word in words {
        match word.split_once('=') {
            Some((key, value)) => drop(arguments.keywords.insert(key, yaml::argument(value))),
            None => arguments.positional.push(yaml::argument(word)),
        }
    }
    (function, arguments)
}
