//! Running one state from within a run. On the command line, the controller answers `state.single`
//! itself.

use crate::runtime::engine::{self, LowState};
use crate::runtime::prelude::*;
use crate::wire::{Chunk, Origin, StateRun};

exec! {
    /// Run one state, and return its result as a state run does.
    "state.single" => single(Single {
        /// The state's function, such as `pkg.installed`.
        fun: String,
        /// Its name.
        name: Value,
        /// Make it a dry run. Within a dry run it always is one.
        test: bool,
        /// The run that calls it already has the host's lock.
        _queue: Needless,
        /// The run that calls it already has the host's lock.
        _concurrent: Needless,
        /// The state's other arguments.
        kwargs: Rest,
    }),
}

fn single(
    Single {
        fun,
        name,
        test,
        kwargs: Rest(args),
        ..
    }: Single,
    live: &Live,
) -> Result<Value> {
    let (state, fun) = fun
        .split_once('.')
        .context("Invalid function passed: write it as module.function")?;
    let origin = live.chunk().map_or_else(
        || Origin {
            file: "state.single".into(),
            line: 0,
        },
        |own| own.origin.clone(),
    );
    let chunk = Chunk {
        id: name.to_string(),
        name,
        state: state.into(),
        fun: fun.into(),
        saltenv: live.saltenv().into(),
        args,
        origin,
        ..Chunk::default()
    };
    let run = StateRun {
        chunks: vec![chunk],
        pillar: Map::clone(&*live.pillar()?),
        test: test || live.opts().is_set("test"),
        concurrent: true,
        ..StateRun::default()
    };
    let outer = live.memo(|low: &mut LowState| low.0.clone());
    let returned = engine::run_to_end(run, live, &|| false, &|_, _| {});
    live.memo(|low: &mut LowState| low.0 = outer);
    live.set_retcode(returned.retcode);
    match returned.value.map_err(anyhow::Error::msg)? {
        Value::List(errors) => bail!(
            errors
                .iter()
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join("; ")
        ),
        results => Ok(results),
    }
}
