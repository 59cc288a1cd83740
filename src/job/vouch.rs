//! Whether a host's question is one that its file template asks.
//!
//! A host that could choose a pillar expression or a path in Vault would learn what is not its own.
//! So the controller renders the running state's `salt://` templates itself, with the same pillar
//! and context, notes the questions that they ask, and answers only those.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, bail};

use super::host::{Answers, Host};
use super::mine;
use crate::data::{Arguments, Map, Value, locked, map};
use crate::function::FromValue;
use crate::modules::vault;
use crate::runtime::{ASKING_STATE, Controller, REPLAY, Remote, Scope, Setup, registry, sdb};
use crate::settings::LOCAL_FOLDER;
use crate::template;
use crate::wire::{Call, Chunk, FileInfo, FileRef, Level, Listing, Return, StateRun};

/// The functions that the controller answers with the master's secrets.
pub const OF_SECRETS: [&str; 3] = [vault::READ, vault::LIST, sdb::GET];
const LARGEST_TEMPLATE: u64 = 4 << 20;

type Question = (String, Vec<Value>, Map);

/// The states with templates that a host has been sent, by their tags.
#[derive(Default)]
pub struct Templated(Mutex<HashMap<String, Arc<State>>>);

struct State {
    chunk: Chunk,
    pillar: Arc<Map>,
    is_test: bool,
    asked: OnceLock<Vec<Question>>,
}

impl Templated {
    pub fn note(&self, run: &StateRun) {
        let mut pillar = None;
        let templated = run.chunks.iter().filter(|it| it.args.is_set("template"));
        let states = templated.map(|chunk| {
            let pillar = pillar.get_or_insert_with(|| Arc::new(run.pillar.clone()));
            let state = State {
                chunk: chunk.clone(),
                pillar: pillar.clone(),
                is_test: run.test,
                asked: OnceLock::new(),
            };
            (chunk.tag(), Arc::new(state))
        });
        locked(&self.0).extend(states);
    }
}

fn question(call: &Call) -> Question {
    let Arguments {
        positional,
        mut keywords,
    } = call.arguments.clone();
    keywords.retain(|name, _| !name.to_string().starts_with("__pub_"));
    (call.function.clone(), positional, keywords)
}

/// Under `--local` the host is the operator's own machine.
pub fn vouch(host: &Arc<Host>, call: &Call) -> Result<()> {
    let tag = call.arguments.keywords.get_str(ASKING_STATE);
    let state = tag.and_then(|tag| locked(&host.templated.0).get(tag).cloned());
    let is_asked = |state: Arc<State>| {
        let asked = state.asked.get_or_init(|| state.replay(host));
        asked.contains(&question(call))
    };
    if host.fleet.opts.is_set(LOCAL_FOLDER) || state.is_some_and(is_asked) {
        return Ok(());
    }
    bail!(
        "the controller answers this {} only for a salt:// template, and only if it comes to the \
         same call itself, without running a command; call it in the SLS file, and pass the \
         result in `context`",
        call.function
    )
}

/// Answers a question about a secret, which has been vouched for.
pub fn read_secret(host: &Arc<Host>, call: &Call) -> Result<Value> {
    let (function, positional, keywords) = question(call);
    let arguments = Arguments {
        positional,
        keywords,
    };
    match host.run(&function, arguments)? {
        Return { value, retcode: 0 } => value.map_err(anyhow::Error::msg),
        Return { value, .. } => bail!(value.map_or_else(|error| error, |said| said.to_string())),
    }
}

impl State {
    fn replay(&self, host: &Arc<Host>) -> Vec<Question> {
        let witness = Arc::new(Witness {
            host: host.clone(),
            answers: Answers(Arc::downgrade(host)),
            asked: Mutex::default(),
        });
        let mut opts = host.minion.opts.clone();
        opts.extend(map! {REPLAY => true, "test" => self.is_test});
        let scope = Scope::new(Setup {
            id: host.target.id.clone(),
            opts,
            grains: host.grains().unwrap_or_default(),
            umask: None,
            controller: witness.clone(),
            remote: Some(witness.clone()),
        });
        let scope = scope.with_pillar(self.pillar.clone());
        for file in self.templates(&scope) {
            if let Err(error) = self.render(&file, &scope) {
                log::debug!("{}: replaying {}: {error:#}", host.target.id, file.path);
            }
        }
        std::mem::take(&mut locked(&witness.asked))
    }

    /// Never the text of an argument: a grain may have put Jinja there.
    fn templates(&self, scope: &Scope) -> Vec<FileRef> {
        let Chunk { args, name, .. } = &self.chunk;
        let saltenv = args.get_str("saltenv").unwrap_or(&self.chunk.saltenv);
        let sources = ["source", "sources"].map(|key| args.get(key));
        let sources = sources.into_iter().flatten().chain([name]);
        // A source may come with its hash, as the key of a dict.
        let urls = sources.flat_map(Value::items).map(|source| {
            let first = source.as_map().and_then(|it| it.keys().next());
            first.unwrap_or(source)
        });
        let named = urls.filter_map(|url| FileRef::from_url(url.as_str()?, saltenv));
        let files = named.flat_map(|named| {
            let below = scope.served_listing(&named).unwrap_or_default().files;
            let paths = below.into_iter().map(|(path, _)| path);
            let paths = paths.chain([named.path.clone()]);
            paths.map(move |path| FileRef {
                path,
                saltenv: named.saltenv.clone(),
            })
        });
        files.collect()
    }

    fn render(&self, file: &FileRef, scope: &Scope) -> Result<()> {
        let is_small = |info: FileInfo| info.size <= LARGEST_TEMPLATE;
        if !scope.served_info(file)?.is_some_and(is_small) {
            return Ok(());
        }
        let content = scope.served_bytes(file)?.unwrap_or_default();
        let mut variables = map! {"user" => (), "group" => (), "mode" => ()};
        variables.extend(self.chunk.args.clone());
        let source = format!("salt://{}", file.path);
        variables.extend(map! {"name" => &self.chunk.name, "source" => source});
        for key in ["defaults", "context"] {
            variables.extend(Map::from_value(self.chunk.args.get(key).into())?);
        }
        let scope = scope.with_saltenv(&file.saltenv);
        template::render(&scope, &file.path, str::from_utf8(&content)?, variables).map(drop)
    }
}

/// Stands where the thin would, with only the files that the host may have.
struct Witness {
    host: Arc<Host>,
    answers: Answers,
    asked: Mutex<Vec<Question>>,
}

impl Remote for Witness {
    /// What may change the host is not run a second time. The host could claim any answer, so a
    /// blank one lets through nothing that it could not get anyway.
    fn call(&self, call: Call) -> Result<Return> {
        match registry::find_exec(&call.function) {
            Some(entry) if !entry.body.changes_host => self.host.call(call),
            _ => Ok(Return {
                value: Ok("".into()),
                retcode: 0,
            }),
        }
    }
}

impl Controller for Witness {
    fn call(&self, call: Call) -> Result<Value> {
        locked(&self.asked).push(question(&call));
        match call.function.as_str() {
            mine::GET => mine::get(&self.host, call.arguments, mine::Asker::Host, &|| Ok(())),
            name if OF_SECRETS.contains(&name) => read_secret(&self.host, &call),
            name => bail!("{name} is not replayed"),
        }
    }

    fn pillar(&self) -> Result<Map> {
        self.answers.pillar()
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        self.answers.info(file)
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        self.answers.hash(file)
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        self.answers.read(file, into)
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        self.answers.list(folder)
    }

    fn log(&self, _: Level, _: String) {}
}
