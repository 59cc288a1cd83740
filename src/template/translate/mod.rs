//! Rewrites a template from Salt's Jinja into minijinja's, line for line.
//!
//! minijinja keeps the control flow, scopes and inheritance. All that is done to a value goes
//! through the filters of `runtime`, which behave as Python does. Names of our own begin with
//! `_b_`.

mod expression;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod imports;
mod macros;
mod tokens;

use std::collections::BTreeSet;

use minijinja::machinery::Token;
use minijinja::syntax::SyntaxConfig;

use self::tokens::{Result, Tokens};

const MAX_OPEN_TAGS: usize = 60;

pub struct Translation {
    pub source: String,
    /// The files that it imports or includes; `None` for one whose name is computed.
    pub imports: Vec<Option<String>>,
}

pub fn translate(source: &str, syntax: SyntaxConfig) -> Result<Translation> {
    let mut translator = Translator {
        tokens: Tokens::new(source, syntax)?,
        out: String::new(),
        line: 1,
        nesting: 0,
        open: Vec::new(),
        names: BTreeSet::new(),
        imports: Vec::new(),
    };
    translator.template()?;
    Ok(Translation {
        source: translator.with_closures(),
        imports: translator.imports,
    })
}

struct Translator<'s> {
    tokens: Tokens<'s>,
    out: String,
    /// The line that the translation has reached.
    line: usize,
    nesting: usize,
    open: Vec<OpenTag<'s>>,
    /// Every variable that the template mentions.
    names: BTreeSet<String>,
    imports: Vec<Option<String>>,
}

struct OpenTag<'s> {
    keyword: &'s str,
    line: usize,
    /// What its end tag becomes.
    ending: String,
    definition: Option<macros::Definition>,
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("text always serializes")
}

fn tuple(items: Vec<String>) -> String {
    format!(
        "({})",
        items
            .into_iter()
            .map(|item| item + ", ")
            .collect::<String>()
    )
}

fn end_tag(keyword: &str) -> String {
    format!("end{}", keyword.split('_').next().unwrap_or(keyword))
}

impl<'s> Translator<'s> {
    fn template(&mut self) -> Result<()> {
        while let Some(lexeme) = self.tokens.take() {
            let newlines = self.catch_up();
            if !newlines.is_empty() {
                self.out += &format!("{{#{newlines}#}}");
            }
            let translated = match lexeme.token {
                Token::TemplateData(text) => {
                    self.line += text.matches('\n').count();
                    let looks_like_tag = text.ends_with('{')
                        || ["{{", "{%", "{#"].iter().any(|tag| text.contains(tag));
                    if looks_like_tag {
                        text.replace('{', "{{ '{' }}")
                    } else {
                        text.to_owned()
                    }
                }
                Token::VariableStart => {
                    let value = self.expressions(true)?;
                    self.tokens.expect("}}")?;
                    format!("{{{{ {value} }}}}")
                }
                _ => {
                    let tag = self.tag()?;
                    // Jinja allows Python's colon at the end of a tag that has a body.
                    self.tokens.skip(":");
                    self.tokens.expect("%}")?;
                    tag
                }
            };
            self.out += &translated;
        }
        match self.open.pop() {
            Some(OpenTag { keyword, line, .. }) => {
                self.tokens.line = line;
                Err(self.tokens.mistake(format!(
                    "this '{keyword}' is never closed; add {{% {} %}}",
                    end_tag(keyword)
                )))
            }
            None => Ok(()),
        }
    }

    /// The newlines that bring the translation to the line of the token taken last.
    fn catch_up(&mut self) -> String {
        let behind = self.tokens.line.saturating_sub(self.line);
        self.line += behind;
        "\n".repeat(behind)
    }

    fn tag(&mut self) -> Result<String> {
        let keyword = self.tokens.name()?;
        Ok(match keyword {
            "if" => {
                self.begin(keyword, "{% endif %}")?;
                format!("{{% if {}|known %}}", self.expressions(false)?)
            }
            "elif" if self.is_inside(&["if"]) => {
                format!("{{% elif {}|known %}}", self.expressions(false)?)
            }
            "else" if self.is_inside(&["if", "for"]) => "{% else %}".into(),
            "for" => self.for_loop()?,
            "break" | "continue" => {
                // The engine would leave the inner tag's scope open.
                let inner = self
                    .open
                    .iter()
                    .rfind(|open| !matches!(open.keyword, "if" | "profile" | "autoescape"));
                if let Some(OpenTag { keyword: inner, .. }) =
                    inner.filter(|open| open.keyword != "for")
                {
                    return Err(self.tokens.mistake(format!(
                        "'{keyword}' cannot leave a '{inner}'; move it after the end tag"
                    )));
                }
                format!("{{% {keyword} %}}")
            }
            "autoescape" if self.tokens.take_any(&["false", "False"]).is_some() => {
                self.begin(keyword, "")?;
                String::new()
            }
            "set" => self.set()?,
            "do" => format!("{{% set _b_done = {} %}}", self.expressions(true)?),
            "print" => format!("{{{{ {} }}}}", self.expression()?),
            "with" => self.with()?,
            "filter" => {
                self.begin(keyword, "{% endwith %}{% endfilter %}")?;
                format!(
                    "{{% filter {}{} %}}{{% with %}}",
                    self.filter()?,
                    self.more_filters()?
                )
            }
            "block" => {
                self.begin(keyword, "{% endblock %}")?;
                let name = self.tokens.name()?;
                self.tokens.skip("scoped");
                format!(
                    "{{% block {name} {} %}}",
                    self.tokens.take_any(&["required"]).unwrap_or_default()
                )
            }
            "macro" | "call" => self.define(keyword)?,
            "extends" | "include" | "import" | "from" | "import_yaml" | "import_json"
            | "import_text" => self.import(keyword)?,
            "load_yaml" | "load_json" | "load_text" => {
                self.begin(keyword, "{% endwith %}{% endset %}")?;
                self.tokens.expect("as")?;
                format!(
                    "{{% set {} | filter('{keyword}', (), ()) %}}{{% with %}}",
                    self.target()?
                )
            }
            "profile" => {
                self.begin(keyword, "")?;
                self.tokens.expect("as")?;
                format!("{{% set _b_done = {} %}}", self.expression()?)
            }
            _ => self.end(keyword)?,
        })
    }

    fn begin(&mut self, keyword: &'s str, ending: &str) -> Result<()> {
        if self.open.len() == MAX_OPEN_TAGS {
            return Err(self
                .tokens
                .mistake(format!("tags are nested more than {MAX_OPEN_TAGS} deep")));
        }
        self.open.push(OpenTag {
            keyword,
            line: self.tokens.line,
            ending: ending.into(),
            definition: None,
        });
        Ok(())
    }

    fn is_inside(&self, keywords: &[&str]) -> bool {
        self.open
            .last()
            .is_some_and(|open| keywords.contains(&open.keyword))
    }

    fn end(&mut self, keyword: &str) -> Result<String> {
        let Some(open) = self.open.pop_if(|open| end_tag(open.keyword) == keyword) else {
            let waiting = self.open.last().map(|OpenTag { keyword, line, .. }| {
                format!(
                    "; the '{keyword}' of line {line} still needs its '{}'",
                    end_tag(keyword)
                )
            });
            return Err(self.tokens.mistake(format!(
                "unknown tag '{keyword}'{}",
                waiting.unwrap_or_default()
            )));
        };
        if keyword == "endblock" && !self.tokens.at(&["%}"]) {
            self.tokens.name()?;
        }
        Ok(open
            .definition
            .map_or(open.ending, |definition| self.finish(definition)))
    }

    fn for_loop(&mut self) -> Result<String> {
        self.begin("for", "{% endfor %}")?;
        let target = self.target()?;
        self.tokens.expect("in")?;
        let items = self.expressions(false)?;
        let condition = if self.tokens.skip("if") {
            format!("if {}|known", self.expression()?)
        } else {
            String::new()
        };
        let recursive = self.tokens.take_any(&["recursive"]).unwrap_or_default();
        Ok(format!(
            "{{% for {target} in {items}|iterate {condition} {recursive} %}}"
        ))
    }

    fn set(&mut self) -> Result<String> {
        let (target, afterwards) = if self.tokens.ahead(1) == "." {
            let name = self.tokens.name()?;
            let namespace = self.read(name);
            self.tokens.expect(".")?;
            let attribute = quoted(self.tokens.name()?);
            (
                "_b_value".into(),
                format!("{{% set _b_done = {namespace}|assign({attribute}, _b_value) %}}"),
            )
        } else {
            (self.target()?, String::new())
        };
        if self.tokens.skip("=") {
            let unpacking = if target.contains(',') { "|iterate" } else { "" };
            return Ok(format!(
                "{{% set {target} = {}{unpacking} %}}{afterwards}",
                self.expressions(true)?
            ));
        }
        self.begin("set", &format!("{{% endwith %}}{{% endset %}}{afterwards}"))?;
        Ok(format!(
            "{{% set {target} {} %}}{{% with %}}",
            self.more_filters()?
        ))
    }

    fn more_filters(&mut self) -> Result<String> {
        let mut filters = String::new();
        while self.tokens.skip("|") {
            filters += &format!("|{}", self.filter()?);
        }
        Ok(filters)
    }

    /// All the values are computed before any of the names is set.
    fn with(&mut self) -> Result<String> {
        self.begin("with", "{% endwith %}")?;
        let (mut targets, mut values) = (Vec::new(), Vec::new());
        while !self.tokens.at(&["%}"]) {
            if !targets.is_empty() {
                self.tokens.expect(",")?;
            }
            targets.push(self.target()?);
            self.tokens.expect("=")?;
            values.push(self.expression()?);
        }
        Ok(format!(
            "{{% with {} = {} %}}",
            tuple(targets),
            tuple(values)
        ))
    }

    /// A name to assign to, or several to unpack into.
    fn target(&mut self) -> Result<String> {
        let mut parts = Vec::new();
        loop {
            if self.tokens.skip("(") {
                self.begin("(", "")?;
                parts.push(self.target()?);
                self.open.pop();
                self.tokens.expect(")")?;
            } else {
                let name = self.tokens.name()?;
                parts.push(self.mention(name));
            }
            let more = self.tokens.skip(",");
            if !more && parts.len() == 1 {
                return Ok(parts.concat());
            } else if !more || self.tokens.at(&["in", "=", ")"]) {
                return Ok(tuple(parts));
            }
        }
    }

    /// A variable's name in the translation.
    fn mention(&mut self, name: &str) -> String {
        let name = if matches!(name, "caller" | "self") {
            format!("_b_{name}")
        } else {
            name.to_owned()
        };
        if name != "loop" {
            self.names.insert(name.clone());
        }
        name
    }
}
