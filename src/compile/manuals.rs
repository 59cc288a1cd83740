//! What `sys.doc` and the reference say of `state.apply` and its kin.

use super::functions::{FUNCTIONS, Options, state_call_parameters};
use crate::function::{Field, Param, Rest, arguments};
use crate::runtime::manuals::{Manual, OnController};

inventory::submit! { OnController(manuals) }

arguments! {
    /// The parameters that are no options. Each function reads its own by name.
    #[expect(dead_code)]
    pub struct Parameters {
        /// SLS names or globs: a list, or text with commas.
        mods: String,
        /// The top file's path, as in `salt://`.
        topfn: String,
        /// A state's ID.
        id_: String,
        /// IDs: a list, or text with commas.
        ids: String,
        /// The state's function, such as `pkg.installed`.
        fun: String,
        /// Its name.
        name: String,
        /// The states, as a dict.
        data: String,
        /// The text of an SLS file.
        tem: String,
    }

    #[expect(dead_code)]
    pub struct Apply {
        /// SLS names or globs: a list, or text with commas. Without it, those of the top file.
        mods: Option<String>,
    }

    #[expect(dead_code)]
    pub struct Single {
        /// The state's other arguments.
        kwargs: Rest,
    }
}

fn manuals() -> Vec<Manual> {
    FUNCTIONS
        .iter()
        .map(|&(name, doc, _)| Manual {
            name,
            doc,
            fields: fields(name),
            strict: true,
        })
        .collect()
}

/// Those that can be given by position, in their order, and then the other options.
fn fields(function: &str) -> Vec<&'static Field> {
    let positional = state_call_parameters(function);
    let own = if matches!(function, "state.apply" | "state.test" | "state.graph") {
        Apply::FIELDS
    } else {
        Parameters::FIELDS
    };
    let declared = |name: &&str| {
        own.iter()
            .chain(Options::FIELDS)
            .find(|field| field.name() == *name)
    };
    let options = Options::FIELDS
        .iter()
        .filter(|field| !positional.contains(&field.name()));
    let rest = if function == "state.single" {
        Single::FIELDS
    } else {
        &[]
    };
    positional
        .iter()
        .filter_map(declared)
        .chain(options)
        .chain(rest)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Arguments, Value};
    use crate::runtime::{registry, standalone_scope};

    #[test]
    fn each_manual_begins_with_the_positional_parameters() {
        for manual in manuals() {
            let names: Vec<_> = manual.fields.iter().map(|field| field.name()).collect();
            assert!(
                names.starts_with(state_call_parameters(manual.name)),
                "{}",
                manual.name
            );
        }
    }

    #[test]
    fn the_controllers_functions_are_listed_but_templates_cannot_call_them() {
        let patterns = Arguments::from(vec![Value::from("state.a*"), "minion".into()]);
        let listed = standalone_scope()
            .consult("sys.list_functions", patterns)
            .unwrap();
        assert_eq!(listed.repr(), "['minion.handoff', 'state.apply']");
        assert!(registry::find_exec("state.apply").is_none());
    }
}
