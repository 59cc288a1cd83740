//! Marks the secrets among a state's arguments.

use crate::data::Value;
use crate::secrets;
use crate::wire::Chunk;

pub fn mark(chunk: &Chunk) {
    named_in(chunk).into_iter().for_each(secrets::mark);
}

/// In `module.run`, a key such as `shadow.set_password` names a function, not a secret.
fn named_in(chunk: &Chunk) -> Vec<&Value> {
    let is_function = |key: &Value| chunk.state == "module" && key.to_string().contains('.');
    let secrets_of = |(key, given)| match is_function(key) {
        true => secrets::named_below(given),
        false => secrets::named_by(key, given),
    };
    chunk.args.iter().flat_map(secrets_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{map, yaml};

    #[test]
    fn a_private_key_is_a_secret_and_the_path_of_one_is_not() {
        let chunk = Chunk {
            args: map! {"signing_private_key" => "/pki/ca.key", "private_key" => "/Ab+/c="},
            ..Chunk::default()
        };
        assert_eq!(named_in(&chunk), [&Value::from("/Ab+/c=")]);
    }

    #[test]
    fn a_functions_name_does_not_make_its_arguments_secret() {
        let calls = "{shadow.set_password: [ops, {password: hash}], token: word}";
        let chunk = Chunk {
            state: "module".into(),
            args: yaml::load(calls).unwrap().as_map().unwrap().clone(),
            ..Chunk::default()
        };
        assert_eq!(
            named_in(&chunk),
            [&Value::from("hash"), &Value::from("word")]
        );
    }
}
