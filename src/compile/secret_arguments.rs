//! Marks the secrets among a state's arguments.

use crate::data::{Map, Value};
use crate::runtime::registry;
use crate::secrets;
use crate::wire::Chunk;

pub fn mark(chunk: &Chunk) {
    secrets::mark_named(&by_name(chunk));
}

/// In `module.run`, a key such as `shadow.set_password` names a function, not a secret.
fn by_name(chunk: &Chunk) -> Map {
    let spell_out = |(index, (key, given)): (usize, (&Value, &Value))| {
        let function = key.as_str().and_then(|key| key.split(':').next());
        match function.filter(|name| chunk.state == "module" && name.contains('.')) {
            Some(function) => (Value::from(index), call_by_name(function, given)),
            None => (key.clone(), given.clone()),
        }
    };
    chunk.args.iter().enumerate().map(spell_out).collect()
}

fn call_by_name(function: &str, given: &Value) -> Value {
    let names = registry::find_exec(function).map(|entry| entry.positional_names());
    let mut names = names.unwrap_or_default().into_iter();
    let name = |argument: &Value| match argument {
        Value::Map(keywords) => keywords.clone(),
        other => Map::from_iter([(names.next().unwrap_or_default(), other)]),
    };
    given.items().iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    #[test]
    fn a_functions_name_does_not_make_all_its_arguments_secret() {
        let args =
            yaml::load("{shadow.set_password: [ops, hash], 'cmd.run:2': [ls, {token: word}]}")
                .unwrap();
        let args = args.as_map().unwrap().clone();
        let named = by_name(&Chunk {
            state: "module".into(),
            args,
            ..Chunk::default()
        });
        assert_eq!(
            secrets::named_in(&named),
            [&Value::from("hash"), &Value::from("word")]
        );
    }
}
