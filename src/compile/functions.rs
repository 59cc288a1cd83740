//! `state.apply`, `state.show_sls` and their kin.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::complaint::Complaint;
use super::high::{High, Loader, Matches, TEMPLATE_STR};
use super::minion::{Minion, PILLAR_FAILURE, Work};
use super::pillar::Pillar;
use super::{explain, grants, low, restrictions, top};
use crate::data::{Arguments, Map, Value, map, yaml};
use crate::function::{Binder, Field, FromValue, Needless, Param, Unsupported, arguments, nearest};
use crate::lender::Offer;
use crate::runtime::{Scope, python, registry};
use crate::secrets;
use crate::template::pipeline::Document;
use crate::wire::{Chunk, FileRef, Level, Origin, Return, StateRun};

const COMPILE_FAILURE: i32 = 1;
/// Salt counts a run with no states as failed.
const NO_STATES: i32 = 2;

arguments! {
    pub struct Options {
        /// The environment to take states from.
        saltenv: Option<String>,
        /// Make it a dry run.
        test: Option<bool>,
        /// SLS names to leave out, or dicts such as `{id: NAME}` and `{sls: NAME}`.
        exclude: Vec<Value>,
        /// A dict to merge over the pillar.
        pillar: Option<Value>,
        /// The environment to take the pillar from.
        pillarenv: Option<String>,
        /// `gpg`, to decrypt the values of `pillar`.
        pillar_enc: Option<String>,
        /// Wait for another run on the host to end, rather than fail.
        queue: bool,
        /// Run beside any other run on the host.
        concurrent: bool,
        /// Stop at the first state that fails.
        failhard: Option<bool>,
        /// Go on although the pillar has errors.
        force: bool,
        /// Further `salt://` files that the host may fetch.
        extra_filerefs: Vec<String>,
        /// A tree's Python travels with each job.
        _sync_mods: Needless,
        /// Put each state's result on the bus of `brine --watch`.
        state_events: Option<bool>,
        /// States are compiled anew for each job.
        _cache: Needless,
        _localconfig: Unsupported,
        _mock: Unsupported,
    }
}

/// Why there is nothing to run.
pub struct Errors(pub Vec<Complaint>);

impl From<anyhow::Error> for Errors {
    fn from(error: anyhow::Error) -> Errors {
        Errors(vec![format!("{error:#}").into()])
    }
}

type Outcome<T = Work> = Result<T, Errors>;

/// The parameters that a function takes by position, and its body.
#[derive(Clone, Copy)]
pub struct Function(&'static [&'static str], fn(&mut Job) -> Outcome);

const SLS: &[&str] = &["mods", "saltenv", "test", "exclude"];

/// Each with its name and its documentation.
pub const FUNCTIONS: &[(&str, &str, Function)] = &[
    (
        "state.apply",
        "Apply SLS files, or all that the top file gives the host.",
        Function(&["mods"], apply),
    ),
    (
        "state.test",
        "A dry run of `state.apply`.",
        Function(&["mods"], apply),
    ),
    (
        "state.sls",
        "Apply SLS files.",
        Function(SLS, |job| job.named().and_then(|high| job.run_high(high))),
    ),
    (
        "state.highstate",
        "Apply all that the top file gives the host.",
        Function(&["test"], |job| {
            job.topped().and_then(|high| job.run_high(high))
        }),
    ),
    (
        "state.top",
        "Apply all that another top file gives the host.",
        Function(&["topfn", "test"], |job| {
            job.topped().and_then(|high| job.run_high(high))
        }),
    ),
    (
        "state.sls_id",
        "Apply one ID of an SLS file, and the states that it needs.",
        Function(&["id_", "mods", "test", "queue"], sls_id),
    ),
    (
        "state.single",
        "Run one state. Within a state run, it takes only `test` of these options.",
        Function(&["fun", "name", "test"], single),
    ),
    (
        "state.low",
        "Run one state, given as low data.",
        Function(&["data"], low_chunk),
    ),
    (
        "state.high",
        "Run states that are given as high data.",
        Function(&["data"], high),
    ),
    (
        "state.template_str",
        "Render text as an SLS file, and apply it.",
        Function(&["tem"], template_str),
    ),
    (
        "state.show_top",
        "The SLS names that the top file gives the host, by environment.",
        Function(&[], |job| answer_with(Map::from_iter(job.top()?.matches))),
    ),
    (
        "state.show_highstate",
        "The high data of all that the top file gives the host.",
        Function(&[], |job| answer_with(job.topped()?.shown())),
    ),
    (
        "state.show_sls",
        "The high data of SLS files.",
        Function(SLS, |job| {
            answer_with(job.named().and_then(|high| job.resolve(high))?.shown())
        }),
    ),
    (
        "state.show_lowstate",
        "The low data of all that the top file gives the host.",
        Function(&[], |job| job.topped().and_then(|high| job.show_low(high))),
    ),
    (
        "state.show_low_sls",
        "The low data of SLS files.",
        Function(SLS, |job| job.named().and_then(|high| job.show_low(high))),
    ),
    (
        "state.show_states",
        "The SLS files that a highstate would apply, in order.",
        Function(&[], show_states),
    ),
    (
        "state.graph",
        "The states and their requisites, in Graphviz's language DOT.",
        Function(&["mods", "test", "queue"], graph),
    ),
    (
        "state.graph_highstate",
        "The same for all that the top file gives the host.",
        Function(&["queue"], graph),
    ),
    (
        "state.sls_exists",
        "Whether SLS files exist and compile.",
        Function(SLS, |job| {
            answer_with(job.named().and_then(|high| job.resolve(high)).is_ok())
        }),
    ),
    (
        "state.id_exists",
        "Whether SLS files declare all of these IDs.",
        Function(&["ids", "mods"], id_exists),
    ),
];

pub fn find(name: &str) -> Option<Function> {
    FUNCTIONS
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(.., function)| *function)
}

pub fn answer(
    minion: &Minion,
    Function(parameters, body): Function,
    name: &str,
    arguments: Arguments,
) -> Result<Work> {
    let scope = minion.scope()?;
    let (options, given) = match bind(name, parameters, arguments) {
        Ok(bound) => bound,
        Err(error) => {
            return Ok(Work::Done(Return {
                value: Err(format!("{error:#}")),
                retcode: COMPILE_FAILURE,
            }));
        }
    };
    let pillar = pillar_for(minion, &options)?;
    if !pillar.errors.is_empty() && !options.force {
        return Ok(minion.refuse(pillar.complaints(), PILLAR_FAILURE));
    }
    let outcome = Job::new(minion, &scope, name, options, given, pillar.data.clone())
        .map_err(Errors::from)
        .and_then(|mut job| body(&mut job));
    Ok(outcome.unwrap_or_else(|Errors(errors)| minion.refuse(errors, COMPILE_FAILURE)))
}

fn pillar_for(minion: &Minion, options: &Options) -> Result<Arc<Pillar>> {
    let follows_saltenv = minion.opts.is_set("pillarenv_from_saltenv")
        || minion.master.opts.is_set("pillarenv_from_saltenv");
    let of_states = options.saltenv.clone().filter(|_| follows_saltenv);
    minion.pillar_for(options.pillarenv.clone().or(of_states))
}

/// What `state.apply` would render, and in which scope.
pub fn to_apply(minion: &Minion, mods: Option<&str>, pillar: Arc<Map>) -> Result<(Scope, Matches)> {
    let arguments = Vec::from_iter(mods.map(Value::from)).into();
    let (options, given) = bind("state.apply", &["mods"], arguments)?;
    let mut job = Job::new(
        minion,
        &minion.scope()?,
        "state.apply",
        options,
        given,
        pillar,
    )?;
    let matches = if mods.is_some() {
        job.named_matches()?
    } else {
        job.topped_matches()?
    };
    Ok((job.scope, matches))
}

/// The options that all of them take, and the rest by name.
fn bind(name: &str, parameters: &[&'static str], arguments: Arguments) -> Result<(Options, Map)> {
    let Arguments {
        positional,
        mut keywords,
    } = arguments;
    ensure!(
        positional.len() <= parameters.len(),
        "{name} takes at most {} argument(s) by position; write several SLS names as one: a,b",
        parameters.len()
    );
    for (&parameter, value) in parameters.iter().zip(positional) {
        ensure!(
            keywords.insert(parameter, value).is_none(),
            "{name} was given `{parameter}` twice"
        );
    }
    let mut binder = Binder::new(name, keywords.into(), |keyword| {
        keyword.starts_with("__pub_")
    });
    let (options, given) = (binder.bind()?, binder.leftovers());
    let is_unknown = |keyword: &String| name != "state.single" && !parameters.contains(&&**keyword);
    if let Some(keyword) = given.keys().map(Value::to_string).find(is_unknown) {
        let known = Options::FIELDS
            .iter()
            .map(Field::name)
            .chain(parameters.iter().copied());
        let hint = nearest(&keyword, known).map(|near| format!(" Did you mean '{near}'?"));
        anyhow::bail!(
            "{name} has no argument '{keyword}'.{}",
            hint.unwrap_or_default()
        );
    }
    Ok((options, given))
}

pub fn state_call_parameters(name: &str) -> &'static [&'static str] {
    find(name).map_or(&[], |Function(parameters, _)| parameters)
}

/// `None` for any other function. Else the arguments that are not options, which `state.single`
/// hands to its state.
pub fn vet_state_call(name: &str, arguments: Arguments) -> Result<Option<Map>> {
    find(name)
        .map(|Function(parameters, _)| Ok(bind(name, parameters, arguments)?.1))
        .transpose()
}

/// One call of one of the functions, for one host.
pub struct Job<'a> {
    minion: &'a Minion,
    scope: Scope,
    function: &'a str,
    options: Options,
    given: Map,
}

impl<'a> Job<'a> {
    fn new(
        minion: &'a Minion,
        scope: &Scope,
        function: &'a str,
        mut options: Options,
        given: Map,
        mut pillar: Arc<Map>,
    ) -> Result<Job<'a>> {
        if let Some(mut overrides) = options.pillar.take() {
            if let Some(kind) = &options.pillar_enc {
                ensure!(kind == "gpg", "pillar_enc can only be gpg");
                overrides = crate::runtime::gpg::decrypt(overrides, scope)?;
            }
            let Value::Map(overrides) = overrides else {
                anyhow::bail!(
                    "Pillar data must be formatted as a dictionary, such as pillar='{{\"key\": \
                     \"value\"}}'"
                )
            };
            super::pillar::Merging::of(&minion.opts)?.merge(Arc::make_mut(&mut pillar), overrides);
        }
        secrets::mark_named(&pillar);
        options.test =
            Some(function == "state.test" || options.test.unwrap_or(minion.opts.is_set("test")));
        options.saltenv = minion.saltenv(
            options.saltenv,
            given.is_set("mods") && function != "state.sls_id",
            scope,
        )?;
        let mut opts = Map::clone(scope.opts());
        opts.extend(map! {
            "test" => options.test,
            "saltenv" => options.saltenv.clone(),
            "pillarenv" => options.pillarenv.clone(),
        });
        let scope = scope
            .with_opts(opts)
            .with_pillar(pillar)
            .with_saltenv(options.saltenv.as_deref().unwrap_or("base"));
        Ok(Job {
            minion,
            scope,
            function,
            options,
            given,
        })
    }

    pub fn of_apply(minion: &'a Minion, arguments: Arguments) -> Outcome<Job<'a>> {
        let (options, given) = bind("state.apply", &["mods"], arguments)?;
        let (scope, pillar) = (minion.scope()?, pillar_for(minion, &options)?);
        if !pillar.errors.is_empty() && !options.force {
            return Err(Errors(pillar.complaints()));
        }
        let pillar = pillar.data.clone();
        Ok(Job::new(
            minion,
            &scope,
            "state.apply",
            options,
            given,
            pillar,
        )?)
    }

    pub fn names_sls(&self) -> bool {
        self.given.is_set("mods")
    }

    /// The SLS files that the call names, or else the top file's.
    pub fn applied(&mut self) -> Outcome<High> {
        if self.names_sls() {
            self.named()
        } else {
            self.topped()
        }
    }

    fn take(&mut self, parameter: &str) -> Result<Value> {
        self.given
            .remove(parameter)
            .with_context(|| format!("{} needs the argument {parameter}", self.function))
    }

    fn load(&mut self, fill: impl FnOnce(&mut Loader) -> Result<()>) -> Outcome<High> {
        let mut loader = Loader::new(self.minion, &self.scope);
        fill(&mut loader)?;
        let Loader {
            mut high, errors, ..
        } = loader;
        let exclusions = self.options.exclude.iter().flat_map(|entry| {
            if entry.as_map().is_some() {
                vec![entry.clone()]
            } else {
                words(entry).into_iter().map(Value::from).collect()
            }
        });
        high.exclusions.extend(exclusions);
        if errors.is_empty() {
            Ok(high)
        } else {
            Err(Errors(errors))
        }
    }

    fn load_matches(&mut self, matches: &Matches) -> Outcome<High> {
        self.load(|loader| {
            loader.load_all(matches);
            Ok(())
        })
    }

    /// The SLS files that the call names.
    fn named(&mut self) -> Outcome<High> {
        let matches = self.named_matches()?;
        self.load_matches(&matches)
    }

    fn named_matches(&mut self) -> Result<Matches> {
        let mods = words(&self.take("mods")?);
        restrictions::permit_named(self.function, &mods, &self.scope)?;
        Ok(Matches::from([(self.scope.saltenv().to_owned(), mods)]))
    }

    pub fn top(&self) -> Result<top::Given> {
        let master = &self.minion.master;
        let top_file = self
            .given
            .get_str("topfn")
            .unwrap_or(master.top_file())
            .trim_start_matches("salt://");
        let saltenv = self.options.saltenv.as_deref();
        let mut given = top::state_matches(master, &self.scope, top_file, saltenv)?;
        super::master_tops::add(master, &self.scope, &mut given.matches)?;
        Ok(given)
    }

    /// The SLS files that the top file gives the host.
    fn topped(&mut self) -> Outcome<High> {
        self.load_matches(&self.topped_matches()?)
    }

    fn topped_matches(&self) -> Result<Matches> {
        restrictions::permit_highstate(self.function, &self.scope)?;
        Ok(self.top()?.matches)
    }

    fn resolve(&self, mut high: High) -> Outcome<High> {
        let mut errors = Vec::new();
        high.apply_extensions(false, &mut errors);
        high.declarations
            .iter()
            .for_each(|(id, declaration)| declaration.check_functions(id, &mut errors));
        if errors.is_empty() {
            high.resolve_requisites(self.function.starts_with("state.show_"), &mut errors);
        }
        high.apply_exclusions();
        if errors.is_empty() {
            Ok(high)
        } else {
            Err(Errors(errors))
        }
    }

    pub fn chunks(&self, high: High) -> Outcome<Vec<Chunk>> {
        let mut errors = Vec::new();
        let chunks = low::chunks(self.resolve(high)?, &mut errors);
        if errors.is_empty() {
            Ok(chunks)
        } else {
            Err(Errors(errors))
        }
    }

    fn show_low(&self, high: High) -> Outcome {
        answer_with(low::shown(&self.chunks(high)?).map_err(Errors)?)
    }

    fn run_high(&self, high: High) -> Outcome {
        self.run(self.chunks(high)?)
    }

    fn run(&self, chunks: Vec<Chunk>) -> Outcome {
        if chunks.is_empty() {
            self.scope.log(
                Level::Error,
                "there are no states to run; see what the top file gives with state.show_top"
                    .into(),
            );
            return Ok(Work::Done(Return {
                value: Ok(Map::new().into()),
                retcode: NO_STATES,
            }));
        }
        let chunks: Vec<Chunk> = chunks.into_iter().map(low::for_host).collect();
        chunks.iter().for_each(super::secret_arguments::mark);
        let graph = low::sort(&chunks).map_err(Errors)?;
        let chunks = if self
            .minion
            .master
            .opts
            .is_set(crate::settings::LOCAL_FOLDER)
        {
            chunks
        } else {
            low::presorted(chunks, &graph)
        };
        for url in self
            .options
            .extra_filerefs
            .iter()
            .flat_map(|urls| urls.split(','))
        {
            FileRef::from_url(url.trim(), self.scope.saltenv())
                .inspect(|file| self.minion.access.grant(file));
        }
        Ok(Work::Run(Box::new(StateRun {
            function: self.function.into(),
            borrowed: self.minion.master.borrowed_by(&chunks).map_err(Errors)?,
            ahead: grants::for_run(self.minion, &chunks),
            chunks,
            pillar: low::with_text_keys(&*self.scope.pillar()?),
            test: self.options.test == Some(true),
            failhard: self
                .options
                .failhard
                .unwrap_or(self.minion.opts.is_set("failhard")),
            queue: self.options.queue,
            concurrent: self.options.concurrent,
            state_events: (self.options.state_events)
                .unwrap_or(self.minion.opts.is_set("state_events")),
            ..StateRun::default()
        })))
    }

    fn run_one(&self, state: &str, fun: &str, mut args: Map) -> Outcome {
        let name = args
            .remove("name")
            .with_context(|| format!("{} needs a name", self.function))?;
        if let Some(saltenv) = args.remove("__env__") {
            args.entry("saltenv".into()).or_insert(saltenv);
        }
        self.run(vec![Chunk {
            id: args.remove("__id__").unwrap_or(name.clone()).to_string(),
            name,
            state: state.into(),
            fun: fun.into(),
            saltenv: self.scope.saltenv().into(),
            args,
            origin: Origin {
                file: self.function.into(),
                line: 0,
            },
            ..Chunk::default()
        }])
    }
}

/// A list, or text with commas.
fn words(value: &Value) -> Vec<String> {
    let texts = value
        .items()
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(",");
    texts
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn answer_with(value: impl Into<Value>) -> Outcome {
    Ok(Work::Done(Return {
        value: Ok(value.into()),
        retcode: 0,
    }))
}

fn apply(job: &mut Job) -> Outcome {
    job.applied().and_then(|high| job.run_high(high))
}

fn graph(job: &mut Job) -> Outcome {
    let chunks = job.applied().and_then(|high| job.chunks(high))?;
    chunks.iter().for_each(super::secret_arguments::mark);
    let graph = low::sort(&chunks).map_err(Errors)?;
    answer_with(explain::dot(job.scope.id(), &chunks, &graph))
}

/// As on a minion, the states that the ID needs run too.
fn sls_id(job: &mut Job) -> Outcome {
    let (id, mods) = (
        job.take("id_")?.to_string(),
        job.given.get("mods").cloned().unwrap_or_default(),
    );
    let chunks = job.named().and_then(|high| job.chunks(high))?;
    let own: Vec<usize> = (0..chunks.len())
        .filter(|&index| chunks[index].id == id)
        .collect();
    if own.is_empty() {
        return Err(anyhow!(
            "No matches for ID '{id}' found in SLS '{mods}' within saltenv '{}'",
            job.scope.saltenv()
        )
        .into());
    }
    job.run(super::needs::with_needs(chunks, own))
}

fn single(job: &mut Job) -> Outcome {
    let function = job.take("fun")?.to_string();
    let (state, fun) = function
        .split_once('.')
        .context("Invalid function passed: write it as module.function")?;
    if registry::find_state(&function).is_none()
        && !python::may_have(&job.minion.opts, "state", &function)
        && job.minion.master.offer("state", &function) == Offer::Lacking(None)
    {
        return Err(anyhow!("Specified state '{function}' was not found").into());
    }
    let mut args = std::mem::take(&mut job.given);
    args.extend(job.options.force.then(|| ("force".into(), true.into())));
    args.extend(
        (!job.options.exclude.is_empty())
            .then(|| ("exclude".into(), job.options.exclude.clone().into())),
    );
    job.run_one(state, fun, args)
}

fn low_chunk(job: &mut Job) -> Outcome {
    let mut args = Map::from_value(job.take("data")?).context("state.low: the data")?;
    let [state, fun] = ["state", "fun"].map(|key| {
        args.remove(key)
            .with_context(|| format!("Missing \"{key}\" data"))
    });
    job.run_one(&state?.to_string(), &fun?.to_string(), args)
}

fn high(job: &mut Job) -> Outcome {
    let (data, saltenv) = (job.take("data")?, job.scope.saltenv().to_owned());
    let data = data
        .as_str()
        .map_or(Ok(data.clone()), yaml::load)
        .context("state.high: the data")?;
    let high = job.load(|loader| {
        loader.absorb(
            &saltenv,
            "",
            "state.high",
            Document::given("state.high", data),
        );
        Ok(())
    })?;
    job.run(
        job.chunks(high)?
            .into_iter()
            .map(|chunk| Chunk {
                sls: chunk.sls.clone().filter(|sls| !sls.is_empty()),
                ..chunk
            })
            .collect(),
    )
}

fn template_str(job: &mut Job) -> Outcome {
    let (text, saltenv) = (job.take("tem")?.to_string(), job.scope.saltenv().to_owned());
    let high =
        job.load(|loader| loader.render(&saltenv, TEMPLATE_STR, TEMPLATE_STR, text.as_bytes()))?;
    job.run_high(high)
}

fn show_states(job: &mut Job) -> Outcome {
    let chunks = job.topped().and_then(|high| job.chunks(high))?;
    let in_order = low::sort(&chunks)
        .map_err(Errors)?
        .sequence
        .into_iter()
        .filter_map(|index| chunks.get(index)?.sls.clone());
    answer_with(Value::from_iter(
        in_order.collect::<indexmap::IndexSet<_>>(),
    ))
}

fn id_exists(job: &mut Job) -> Outcome {
    let (ids, high) = (
        words(&job.take("ids")?),
        job.named().and_then(|high| job.resolve(high))?,
    );
    answer_with(ids.iter().all(|id| high.declarations.contains_key(id)))
}
