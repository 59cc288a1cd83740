//! What is written of each function, for `sys.doc` and the reference.

use super::registry::{self, Function};
use crate::function::Field;

pub struct Manual {
    pub name: &'static str,
    pub doc: &'static str,
    /// With groups spelt out.
    pub fields: Vec<&'static Field>,
    /// Whether it refuses keywords that it does not know.
    pub strict: bool,
}

/// Submitted for the functions that the controller answers itself, such as `state.apply`. Only
/// the command line can call those, so they are kept apart from the registry's.
pub struct OnController(pub fn() -> Vec<Manual>);

inventory::collect!(OnController);

impl Manual {
    fn of<Body>(name: &'static str, function: &Function<Body>) -> Manual {
        Manual {
            name,
            doc: function.doc,
            fields: Field::flatten(function.fields),
            strict: function.strict,
        }
    }

    pub fn module(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// In order of name.
pub fn states() -> Vec<Manual> {
    let manual = |name| Some(Manual::of(name, &registry::find_state(name)?.0));
    registry::state_names()
        .into_iter()
        .filter_map(manual)
        .collect()
}

/// The execution functions that a template or a state can call, in order of name.
pub fn registered_functions() -> Vec<Manual> {
    let manual = |name| Some(Manual::of(name, registry::find_exec(name)?));
    registry::exec_names()
        .into_iter()
        .filter_map(manual)
        .collect()
}

/// All execution functions, in order of name. Of two with one name, the controller's is given.
pub fn functions() -> Vec<Manual> {
    let mut all = registered_functions();
    if cfg!(feature = "controller") {
        for manual in inventory::iter::<OnController>().flat_map(|listed| listed.0()) {
            match all.binary_search_by_key(&manual.name, |known| known.name) {
                Ok(at) => all[at] = manual,
                Err(at) => all.insert(at, manual),
            }
        }
    }
    all
}
