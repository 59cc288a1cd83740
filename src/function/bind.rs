//! Matches a call's arguments with a function's declared ones, as Python would.

use std::collections::VecDeque;

use anyhow::{Result, anyhow, bail};

use super::FromValue;
use crate::data::{Arguments, Map, Value};

/// One declared argument.
pub struct Field {
    pub identifier: &'static str,
    pub doc: &'static str,
    /// What its type has to say, for an argument without `doc`.
    pub note: &'static str,
    pub default: Option<fn() -> Value>,
    pub required: bool,
    /// `*` for the remaining positional arguments, `**` for the remaining keywords.
    pub prefix: &'static str,
    /// The arguments that this field stands for, if its type is a declared struct.
    pub group: &'static [Field],
}

impl Field {
    const WHOLE: Field = Field {
        identifier: "",
        doc: "",
        note: "",
        default: None,
        required: false,
        prefix: "",
        group: &[],
    };

    pub fn name(&self) -> &'static str {
        self.identifier
            .trim_start_matches("r#")
            .trim_start_matches('_')
    }

    /// The arguments as a caller sees them, with groups spelt out.
    pub fn flatten(fields: &'static [Field]) -> Vec<&'static Field> {
        let spell_out = |field: &'static Field| match field.group {
            [] => vec![field],
            group => Field::flatten(group),
        };
        fields.iter().flat_map(spell_out).collect()
    }
}

/// A type that a declared field can have.
pub trait Param: Sized {
    const FIELDS: &'static [Field] = &[];
    const REQUIRED: bool = false;
    const PREFIX: &'static str = "";
    const NOTE: &'static str = "";

    fn bind(binder: &mut Binder, field: &Field) -> Result<Self>;
}

/// The arguments of a call that no field has taken yet.
pub struct Binder {
    function: String,
    positional: VecDeque<Value>,
    keywords: Map,
    /// Keywords meant for someone else, such as `require`: a field may take them, but they are
    /// never left over.
    reserved: fn(&str) -> bool,
}

impl Binder {
    pub fn new(function: &str, arguments: Arguments, reserved: fn(&str) -> bool) -> Binder {
        let Arguments {
            positional,
            keywords,
        } = arguments;
        Binder {
            function: function.to_owned(),
            positional: positional.into(),
            keywords,
            reserved,
        }
    }

    /// Turns the positional arguments after the first `kept` into keywords, with the words of
    /// `names` in turn.
    pub fn name_positions(&mut self, kept: usize, names: &str) -> Result<()> {
        let mut names = names.split_whitespace();
        for (value, position) in self
            .positional
            .drain(kept.min(self.positional.len())..)
            .zip(kept..)
        {
            let Some(name) = names.next() else {
                bail!(
                    "{} takes {position} argument(s) by position; give the others by name",
                    self.function
                )
            };
            if self.keywords.insert(name, value).is_some() {
                bail!("{} was given `{name}` twice", self.function);
            }
        }
        Ok(())
    }

    #[cfg(windows)]
    pub fn positional(&self) -> &VecDeque<Value> {
        &self.positional
    }

    pub fn keywords(&self) -> &Map {
        &self.keywords
    }

    /// Fills a declared struct.
    pub fn bind<T: Param>(&mut self) -> Result<T> {
        let bound = T::bind(self, &Field::WHOLE)?;
        if !self.positional.is_empty() {
            bail!(
                "{} was given {} more argument(s) than it takes",
                self.function,
                self.positional.len()
            );
        }
        Ok(bound)
    }

    pub fn next<T: Param>(&mut self, fields: &mut std::slice::Iter<'_, Field>) -> Result<T> {
        T::bind(
            self,
            fields.next().expect("the declaration lists each field"),
        )
    }

    /// The function's name and all its arguments, for one that declares none.
    pub fn take_call(&mut self) -> (String, Arguments) {
        let arguments = Arguments {
            positional: self.positional.drain(..).collect(),
            keywords: std::mem::take(&mut self.keywords),
        };
        (self.function.clone(), arguments)
    }

    /// Removes and returns the keywords that nothing has taken.
    pub fn leftovers(&mut self) -> Map {
        let keywords = std::mem::take(&mut self.keywords);
        let (reserved, left) = keywords
            .into_iter()
            .partition(|(key, _)| key.as_str().is_some_and(self.reserved));
        self.keywords = Map::from_pairs(reserved);
        Map::from_pairs(left)
    }

    fn take(&mut self, field: &Field, null_is_a_value: bool) -> Result<Option<Value>> {
        let given = match (
            self.positional.pop_front(),
            self.keywords.remove(field.name()),
        ) {
            (Some(_), Some(_)) => bail!("{} was given `{}` twice", self.function, field.name()),
            (by_position, by_name) => by_position.or(by_name),
        };
        Ok(given
            .filter(|value| null_is_a_value || !value.is_null())
            .or_else(|| field.default.map(|make| make())))
    }

    fn missing(&self, field: &Field) -> anyhow::Error {
        anyhow!(
            "Missing parameter {} for {}: add it to the arguments",
            field.name(),
            self.function
        )
    }

    fn refused(&self, field: &Field, reason: anyhow::Error) -> anyhow::Error {
        anyhow!("{}: `{}` {reason:#}", self.function, field.name())
    }
}

impl<T: FromValue> Param for T {
    const REQUIRED: bool = !T::OPTIONAL;
    const NOTE: &'static str = <T as FromValue>::NOTE;

    fn bind(binder: &mut Binder, field: &Field) -> Result<T> {
        let value = match binder.take(field, T::TAKES_NULL)? {
            Some(value) => value,
            None if T::OPTIONAL => Value::Null,
            None => return Err(binder.missing(field)),
        };
        T::from_value(value).map_err(|reason| binder.refused(field, reason))
    }
}

/// Python's `*args`.
pub struct Varargs(pub Vec<Value>);

impl Varargs {
    pub fn texts(&self) -> Vec<String> {
        self.0.iter().map(Value::to_string).collect()
    }
}

impl Param for Varargs {
    const PREFIX: &'static str = "*";

    fn bind(binder: &mut Binder, _: &Field) -> Result<Varargs> {
        Ok(Varargs(binder.positional.drain(..).collect()))
    }
}

/// Python's `**kwargs`, for functions that are open-ended by design. It must be the last field.
pub struct Rest(pub Map);

impl Param for Rest {
    const PREFIX: &'static str = "**";

    fn bind(binder: &mut Binder, _: &Field) -> Result<Rest> {
        Ok(Rest(binder.leftovers()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;
    use crate::function::arguments;

    arguments! {
        pub struct Owner {
            user: Option<String>,
        }
        pub struct Sample {
            name: String,
            owner: Owner,
            replace: bool = true,
            r#type: String = "file",
        }
    }

    fn binder(positional: Vec<Value>, keywords: Map) -> Binder {
        Binder::new(
            "test.sample",
            Arguments {
                positional,
                keywords,
            },
            |key| key == "require",
        )
    }

    #[test]
    fn positions_run_through_groups_and_unknown_keywords_are_left_over() {
        let mut binder = binder(
            vec![80.into(), "ops".into()],
            map! {"require" => 1, "typo" => 2},
        );
        let sample: Sample = binder.bind().unwrap();
        assert_eq!(
            (&*sample.name, sample.owner.user.as_deref(), sample.replace),
            ("80", Some("ops"), true)
        );
        assert_eq!(binder.leftovers(), map! {"typo" => 2});
    }

    #[test]
    fn later_positions_can_be_given_other_names() {
        let mut given = binder(vec!["a".into(), "link".into()], map! {});
        given.name_positions(1, "type").unwrap();
        let sample: Sample = given.bind().unwrap();
        assert_eq!((sample.owner.user, &*sample.r#type), (None, "link"));

        let error = binder(vec![1.into(), 2.into(), 3.into()], map! {})
            .name_positions(1, "type")
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "test.sample takes 2 argument(s) by position; give the others by name"
        );
    }

    #[test]
    fn none_is_false_for_a_flag_and_the_default_for_text() {
        let sample: Sample = binder(vec![], map! {"name" => "a", "replace" => (), "type" => ()})
            .bind()
            .unwrap();
        assert_eq!((sample.replace, &*sample.r#type), (false, "file"));
    }

    #[test]
    fn mistakes_name_the_argument() {
        let error = |positional, keywords| {
            binder(positional, keywords)
                .bind::<Sample>()
                .err()
                .unwrap()
                .to_string()
        };
        assert!(error(vec![], map! {}).starts_with("Missing parameter name for test.sample"));
        assert_eq!(
            error(vec!["a".into()], map! {"name" => "b"}),
            "test.sample was given `name` twice"
        );
        assert_eq!(
            error(vec![map! {}.into()], map! {}),
            "test.sample: `name` must be text, not a dict"
        );
    }
}
