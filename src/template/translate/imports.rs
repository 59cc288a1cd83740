//! The tags that bring in another file. The filters that they use are in `session`.

use super::tokens::{Result, unquote};
use super::{Translator, quoted};

impl Translator<'_> {
    pub fn import(&mut self, keyword: &str) -> Result<String> {
        let first = self.tokens.ahead(0);
        let is_literal = first.starts_with(['\'', '"'])
            && !matches!(self.tokens.ahead(1), "~" | "+" | "%" | "." | "|" | "if");
        self.imports.push(is_literal.then(|| unquote(first)));
        let file = self.expression()?;
        let find =
            |optional: bool| format!("{{% set _b_file = {file}|find(_b_session, {optional}) %}}");
        Ok(match keyword {
            "extends" => find(false) + "{% extends _b_file %}",
            "include" => {
                let optional = self.tokens.skip_pair("ignore", "missing");
                let include = "{% include _b_file %}";
                let include = match self.context_choice().unwrap_or(true) {
                    true => format!("{{% with %}}{include}{{% endwith %}}"),
                    false => without_context(include),
                };
                format!("{}{{% if _b_file %}}{include}{{% endif %}}", find(optional))
            }
            "from" => {
                self.tokens.expect("import")?;
                let (mut assignments, mut with_context) = (String::new(), None);
                while with_context.is_none() {
                    let name = self.tokens.name()?;
                    let alias = if self.tokens.skip("as") {
                        self.tokens.name()?
                    } else {
                        name
                    };
                    assignments += &format!(
                        "{{% set {} = _b_module|attribute({}) %}}",
                        self.mention(alias),
                        quoted(name)
                    );
                    let more = self.tokens.skip(",");
                    with_context = self.context_choice().or((!more).then_some(false));
                }
                find(false) + &module(with_context == Some(true)) + &assignments
            }
            _ => {
                self.tokens.expect("as")?;
                let target = self.target()?;
                let load = keyword
                    .strip_prefix("import_")
                    .map(|format| format!("|filter('load_{format}', (), ())"));
                let module = module(self.context_choice().unwrap_or(false));
                format!(
                    "{}{module}{{% set {target} = _b_module{} %}}",
                    find(false),
                    load.unwrap_or_default()
                )
            }
        })
    }

    fn context_choice(&mut self) -> Option<bool> {
        let with = self.tokens.skip_pair("with", "context");
        (with || self.tokens.skip_pair("without", "context")).then_some(with)
    }
}

/// Sets `_b_module`. As in Jinja, a file imported without context is run once, and its values are
/// shared.
fn module(with_context: bool) -> String {
    if with_context {
        return "{% import _b_file as _b_module %}{% set _b_module = _b_module|module(_b_file) %}"
            .into();
    }
    let run = without_context(
        "{% import _b_file as _b_module %}{{ _b_module|module(_b_file)|keep(_b_session, \
         _b_file) }}",
    );
    let kept = "_b_file|kept(_b_session)";
    format!("{{% if {kept}|absent %}}{run}{{% endif %}}{{% set _b_module = {kept} %}}")
}

/// The engine shows an imported file all of the importer's variables, but a macro hides those that
/// it does not name.
fn without_context(tags: &str) -> String {
    format!(
        "{{% macro _b_apart(_b_file, tpldir, tplfile, tpldot) %}}{tags}{{% endmacro %}}\
         {{{{ _b_apart(_b_file, *(_b_session|place)) }}}}"
    )
}
