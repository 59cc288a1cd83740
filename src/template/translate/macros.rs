//! `macro` and `call`. The engine's macro is only the body; `python::Macro` matches arguments with
//! its parameters.

use super::expression::Arguments;
use super::tokens::Result;
use super::{Translator, quoted, tuple};

/// Stands in a macro for the list of the template's variables, until that is complete.
const CLOSURE: &str = "{#closure#}";

#[derive(Default)]
pub struct Definition {
    name: String,
    parameters: Vec<String>,
    /// Which of `varargs`, `kwargs` and `caller` the body reads.
    extras: Vec<String>,
    /// For a `call` tag: the function, and its arguments.
    call: Option<(String, Arguments)>,
}

impl<'s> Translator<'s> {
    pub fn define(&mut self, keyword: &'s str) -> Result<String> {
        self.begin(keyword, "")?;
        let name = if keyword == "macro" {
            self.tokens.name()?
        } else {
            "caller"
        };
        let mut definition = Definition {
            name: name.into(),
            ..Definition::default()
        };
        let (mut parameters, mut defaults) = (String::new(), String::new());
        if self.tokens.skip("(") {
            self.separated(")", |this| {
                let name = this.tokens.name()?;
                definition.parameters.push(quoted(name));
                let name = this.mention(name);
                parameters += &format!("{name}, ");
                if this.tokens.skip("=") {
                    defaults += &format!(
                        "{{% if {name}|absent %}}{{% set {name} = {} %}}{{% endif %}}",
                        this.expression()?
                    );
                }
                Ok(())
            })?;
        }
        if keyword == "call" {
            // The call is made at the end tag, so its newlines must not count here.
            let line = self.line;
            let name = self.tokens.name()?;
            let mut function = format!("{}|variable({})", self.read(name), quoted(name));
            while self.tokens.skip(".") {
                function += &format!("|attribute({})", quoted(self.tokens.name()?));
            }
            self.tokens.expect("(")?;
            definition.call = Some((function, self.arguments()?));
            self.line = line;
        }
        for extra in ["varargs", "kwargs", "caller"] {
            let inherits = keyword == "call" || definition.parameters.contains(&quoted(extra));
            parameters += &if inherits {
                format!("_b_unused_{extra}, ")
            } else {
                format!("{}, ", self.mention(extra))
            };
        }
        self.open.last_mut().expect("just begun").definition = Some(definition);
        Ok(format!(
            "{{% macro _b_body({parameters}) %}}{CLOSURE}{defaults}"
        ))
    }

    pub fn finish(
        &mut self,
        Definition {
            name,
            parameters,
            extras,
            call,
        }: Definition,
    ) -> String {
        let value = format!(
            "_b_body|macro({}, {}, {})",
            quoted(&name),
            tuple(parameters),
            tuple(extras)
        );
        match call {
            None => format!(
                "{{% endmacro %}}{{% set {} = {value} %}}",
                self.mention(&name)
            ),
            Some((
                function,
                Arguments {
                    positional,
                    keywords,
                },
            )) => {
                let call = format!(
                    "{function}|call({positional}, {keywords}|spread(('caller', {value})))"
                );
                format!("{{% endmacro %}}{{{{ {} }}}}", call.replace('\n', " "))
            }
        }
    }

    /// The name under which a variable is read.
    pub fn read(&mut self, name: &str) -> String {
        if matches!(name, "varargs" | "kwargs" | "caller") {
            let definitions = self
                .open
                .iter_mut()
                .filter_map(|open| open.definition.as_mut());
            definitions.for_each(|definition| definition.extras.push(quoted(name)));
        }
        self.mention(name)
    }

    /// The engine lets a macro see only the outer variables that it finds in the body, and it
    /// misses some: those that the body also sets, and those that an included file reads. Naming
    /// them all in dead code shows it every one.
    pub fn with_closures(&self) -> String {
        let names = tuple(self.names.iter().cloned().collect());
        self.out.replace(
            CLOSURE,
            &format!("{{% if false %}}{{{{ {names} }}}}{{% endif %}}"),
        )
    }
}
