//! A config folder and a pretended host, for tests.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Link, Master, Minion, Work};
use crate::data::{Arguments, Map, Value, map, yaml};
use crate::runtime::Remote;
use crate::wire::{Call, Return};

pub struct Sample(tempfile::TempDir);

/// Answers each call with the function's name.
struct Pretended;

impl Remote for Pretended {
    fn call(&self, call: Call) -> Result<Return> {
        let value = if call.function == "grains.item" {
            map! {"fqdn" => "web1.test"}.into()
        } else {
            format!("{} on the host", call.function).into()
        };
        Ok(Return { value: Ok(value), retcode: 0 })
    }
}

impl Link for Pretended {
    fn grains(&self) -> Result<Map> {
        Ok(map! {"id" => "web1", "os" => "Debian", "os_family" => "Debian", "roles" => vec!["web"]})
    }
}

impl Sample {
    /// Takes paths and their contents, as YAML. In `master`, `$` is the folder.
    pub fn new(files: &str) -> Sample {
        let sample = Sample(tempfile::tempdir().unwrap());
        for (path, content) in yaml::load(files).unwrap().as_map().unwrap() {
            sample.write(
                &path.to_string(),
                &content.as_str().map_or_else(|| yaml::dump(content, yaml::Flow::Never), str::to_owned),
            );
        }
        sample
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    pub fn shell(&self, folder: &str, script: &str) {
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-ec", script]).current_dir(self.path(folder)).status().unwrap().success(), "{script}");
    }

    /// Makes a folder a repository with its files on `master`, then runs the script there.
    pub fn commit(&self, folder: &str, script: &str) {
        let identity = "git config user.name t; git config user.email t@example.org";
        self.shell(folder, &format!("git init -qb master; {identity}; git add .; git commit -qm first; {script}"));
    }

    pub fn opts(&self) -> Map {
        let own = std::fs::read_to_string(self.path("master")).unwrap_or("{}".into());
        let defaults =
            "{config_dir: $, cachedir: $/cache, file_roots: {base: [$/salt]}, pillar_roots: {base: [$/pillar]}}";
        let read = |text: &str| {
            yaml::load(&text.replace('$', &self.0.path().to_string_lossy())).unwrap().as_map().unwrap().clone()
        };
        read(defaults).into_iter().chain(read(&own)).collect()
    }

    pub fn minion(&self) -> Minion {
        Minion::new(&Master::new(&self.opts()).unwrap(), "web1", &Map::new(), Arc::new(Pretended))
    }

    /// The answer to a command line. For a run, that is the ID of each chunk in running order.
    pub fn ask(&self, line: &str) -> Value {
        let (function, arguments) = call(line);
        match self.minion().prepare(function, arguments).unwrap() {
            Work::Done(returned) => returned.value.unwrap_or_else(Value::from),
            Work::Run(run) => {
                let sequence = crate::runtime::engine::graph::sort(&run.chunks).unwrap().sequence;
                sequence.into_iter().filter_map(|index| Some(&run.chunks.get(index)?.id)).collect()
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
