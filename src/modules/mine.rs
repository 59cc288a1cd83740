//! The mine, which only the controller can reach.

use crate::runtime::prelude::*;
use crate::wire::Call;

/// Tells the controller that the call comes from a pillar file. It does not look at this in a
/// host's calls.
pub const FROM_PILLAR: &str = "__pub_from_pillar";

exec! {
    /// Ask other hosts of the roster for one of their `mine_functions`.
    "mine.get" => get(Question {
        /// The target, the function or its alias, and optionally the `tgt_type`.
        args: Varargs,
        /// The same by name: `tgt`, `fun`, `tgt_type`.
        kwargs: Rest,
    }),
}

fn get(Question { args, kwargs }: Question, scope: &Scope) -> Result<Value> {
    let mut arguments = Arguments {
        positional: args.0,
        keywords: kwargs.0,
    };
    arguments
        .keywords
        .insert(FROM_PILLAR, scope.calls_stay_here());
    scope.controller().call(Call {
        function: "mine.get".into(),
        arguments,
        saltenv: None,
    })
}
