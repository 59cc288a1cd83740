//! Expressions, by Jinja's grammar. Each becomes a chain of the filters in `runtime`: `a.b + 1` is
//! `a|variable("a")|attribute("b")|operate("+", 1)`.

use minijinja::machinery::Token;

use super::tokens::{Result, unquote};
use super::{Translator, quoted, tuple};

const MAX_NESTING: usize = 40;
const MAX_OPERATIONS: usize = 5000;
/// From loosest to tightest.
const ARITHMETIC: [&[&str]; 4] = [&["+", "-"], &["~"], &["*", "/", "//", "%"], &["**"]];

/// A call's arguments, as two tuples: values, and names alternating with values.
pub struct Arguments {
    pub positional: String,
    pub keywords: String,
}

impl Translator<'_> {
    /// One expression, or several with commas between, which make a tuple.
    pub fn expressions(&mut self, with_conditional: bool) -> Result<String> {
        let mut items = Vec::new();
        loop {
            items.push(if with_conditional {
                self.expression()?
            } else {
                self.either()?
            });
            let more = self.tokens.skip(",");
            if !more && items.len() == 1 {
                return Ok(items.concat());
            } else if !more || self.tokens.at(&["%}", "}}", ")", "]"]) {
                return Ok(tuple(items));
            }
        }
    }

    pub fn expression(&mut self) -> Result<String> {
        self.nested(|this| {
            let mut value = this.either()?;
            while this.tokens.skip("if") {
                let condition = this.either()?;
                let otherwise = if this.tokens.skip("else") {
                    this.expression()?
                } else {
                    "none|no_else".into()
                };
                value = format!("({value} if {condition}|known else {otherwise})");
            }
            Ok(value)
        })
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<String>) -> Result<String> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.tokens.mistake(format!(
                "the expression is nested more than {MAX_NESTING} deep"
            )));
        }
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Adds a link to a chain. The engine compiles chains recursively, so their length has a limit.
    fn link(&mut self, chain: &mut String, link: &str, links: &mut usize) -> Result<()> {
        *links += 1;
        if *links > MAX_OPERATIONS {
            return Err(self.tokens.mistake(format!(
                "the expression has more than {MAX_OPERATIONS} operations in a row"
            )));
        }
        chain.push_str(link);
        Ok(())
    }

    fn either(&mut self) -> Result<String> {
        self.joined("or", |this| this.joined("and", Self::negation))
    }

    fn joined(&mut self, word: &str, operand: fn(&mut Self) -> Result<String>) -> Result<String> {
        let (mut chain, mut links) = (operand(self)?, 0);
        while self.tokens.skip(word) {
            let link = format!("|known {word} {}", operand(self)?);
            self.link(&mut chain, &link, &mut links)?;
        }
        Ok(if links == 0 {
            chain
        } else {
            format!("({chain})")
        })
    }

    fn negation(&mut self) -> Result<String> {
        if self.tokens.skip("not") {
            return Ok(self.nested(Self::negation)? + "|negate");
        }
        let mut left = self.arithmetic(0)?;
        let mut rest = Vec::new();
        loop {
            let operator = match self
                .tokens
                .take_any(&["==", "!=", "<", "<=", ">", ">=", "in"])
            {
                Some(operator) => operator,
                None if self.tokens.skip_pair("not", "in") => "not in",
                None => break,
            };
            rest.extend([quoted(operator), self.arithmetic(0)?]);
        }
        if !rest.is_empty() {
            left += &format!("|compare({})", tuple(rest));
        }
        Ok(left)
    }

    fn arithmetic(&mut self, level: usize) -> Result<String> {
        let Some(operators) = ARITHMETIC.get(level) else {
            let operand = self.signed()?;
            return self.filtered(operand);
        };
        let (mut chain, mut links) = (self.arithmetic(level + 1)?, 0);
        while let Some(operator) = self.tokens.take_any(operators) {
            let link = format!(
                "|operate({}, {})",
                quoted(operator),
                self.arithmetic(level + 1)?
            );
            self.link(&mut chain, &link, &mut links)?;
        }
        Ok(chain)
    }

    fn signed(&mut self) -> Result<String> {
        match self.tokens.take_any(&["-", "+"]) {
            Some(sign) => Ok(format!(
                "{}|sign({})",
                self.nested(Self::signed)?,
                quoted(sign)
            )),
            None => self.accessed(),
        }
    }

    fn accessed(&mut self) -> Result<String> {
        let (mut chain, mut links) = (self.primary()?, 0);
        while let Some(opener) = self.tokens.take_any(&[".", "[", "("]) {
            let link = self.catch_up()
                + &match opener {
                    "." if matches!(
                        self.tokens.peek().map(|next| &next.token),
                        Some(Token::Int(_))
                    ) =>
                    {
                        format!("|item({})", self.primary()?)
                    }
                    "." => format!("|attribute({})", quoted(self.tokens.name()?)),
                    "[" => self.subscript()?,
                    _ => self.call()?,
                };
            self.link(&mut chain, &link, &mut links)?;
        }
        Ok(chain)
    }

    fn call(&mut self) -> Result<String> {
        let (
            line,
            Arguments {
                positional,
                keywords,
            },
        ) = (self.tokens.line, self.arguments()?);
        Ok(format!("|call({positional}, {keywords}, {line})"))
    }

    fn subscript(&mut self) -> Result<String> {
        let mut bounds = Vec::new();
        loop {
            let absent = self.tokens.at(&[":"]) || (!bounds.is_empty() && self.tokens.at(&["]"]));
            bounds.push(if absent {
                "none".into()
            } else {
                self.expressions(true)?
            });
            if bounds.len() == 3 || !self.tokens.skip(":") {
                break;
            }
        }
        self.tokens.expect("]")?;
        Ok(format!(
            "|{}({})",
            if bounds.len() == 1 { "item" } else { "slice" },
            bounds.join(", ")
        ))
    }

    fn filtered(&mut self, mut chain: String) -> Result<String> {
        let mut links = 0;
        while let Some(opener) = self.tokens.take_any(&["|", "is", "("]) {
            let link = self.catch_up()
                + &match opener {
                    "|" => format!("|{}", self.filter()?),
                    "is" => self.test()?,
                    _ => self.call()?,
                };
            self.link(&mut chain, &link, &mut links)?;
        }
        Ok(chain)
    }

    /// A filter's name and arguments.
    pub fn filter(&mut self) -> Result<String> {
        let name = quoted(self.tokens.name()?);
        let none = || Arguments {
            positional: "()".into(),
            keywords: "()".into(),
        };
        let Arguments {
            positional,
            keywords,
        } = if self.tokens.skip("(") {
            self.arguments()?
        } else {
            none()
        };
        Ok(format!("filter({name}, {positional}, {keywords})"))
    }

    fn test(&mut self) -> Result<String> {
        let negation = if self.tokens.skip("not") {
            "|negate"
        } else {
            ""
        };
        let name = quoted(self.tokens.name()?);
        let starts_value = self
            .tokens
            .ahead(0)
            .starts_with(|c: char| c.is_alphanumeric() || "_'\"[{".contains(c));
        let Arguments {
            positional,
            keywords,
        } = if self.tokens.skip("(") {
            self.arguments()?
        } else {
            let has_argument = starts_value && !self.tokens.at(&["else", "or", "and", "if", "is"]);
            let argument = if has_argument {
                vec![self.nested(Self::accessed)?]
            } else {
                Vec::new()
            };
            Arguments {
                positional: tuple(argument),
                keywords: "()".into(),
            }
        };
        Ok(format!("|test({name}, {positional}, {keywords}){negation}"))
    }

    /// What follows an opening bracket, up to the closing one.
    pub fn arguments(&mut self) -> Result<Arguments> {
        let (mut positional, mut keywords) = (Vec::new(), Vec::new());
        let (mut more_positional, mut more_keywords) = (String::new(), String::new());
        self.separated(")", |this| {
            if this.tokens.skip("*") {
                more_positional += &format!("|spread({})", this.expression()?);
            } else if this.tokens.skip("**") {
                more_keywords += &format!("|spread_keywords({})", this.expression()?);
            } else if this.tokens.ahead(1) == "=" {
                keywords.push(quoted(this.tokens.name()?));
                this.tokens.expect("=")?;
                keywords.push(this.expression()?);
            } else if keywords.is_empty() && more_positional.is_empty() && more_keywords.is_empty()
            {
                positional.push(this.expression()?);
            } else {
                return Err(this
                    .tokens
                    .mistake("a plain argument cannot follow a named one"));
            }
            Ok(())
        })?;
        Ok(Arguments {
            positional: tuple(positional) + &more_positional,
            keywords: tuple(keywords) + &more_keywords,
        })
    }

    pub fn separated(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !self.tokens.skip(closer) {
            item(self)?;
            if !self.tokens.skip(",") && !self.tokens.at(&[closer]) {
                return Err(self.tokens.expected(&format!("',' or '{closer}'")));
            }
        }
        Ok(())
    }

    fn primary(&mut self) -> Result<String> {
        let starts_value = self
            .tokens
            .ahead(0)
            .starts_with(|c: char| c.is_alphanumeric() || "_'\"([{".contains(c));
        let Some(lexeme) = starts_value.then(|| self.tokens.take()).flatten() else {
            return Err(self.tokens.expected("a value"));
        };
        let mut items = Vec::new();
        Ok(self.catch_up()
            + &match lexeme.token {
                Token::Ident(name) => self.variable(name)?,
                Token::Str(_) | Token::String(_) => {
                    let mut text = unquote(lexeme.text);
                    while self.tokens.ahead(0).starts_with(['\'', '"']) {
                        text.extend(self.tokens.take().map(|next| unquote(next.text)));
                    }
                    quoted(&text)
                }
                Token::ParenOpen if self.tokens.skip(")") => "()".into(),
                Token::ParenOpen => {
                    let inner = self.expressions(true)?;
                    self.tokens.expect(")")?;
                    inner
                }
                Token::BracketOpen => {
                    self.separated("]", |this| this.expression().map(|item| items.push(item)))?;
                    tuple(items) + "|list"
                }
                Token::BraceOpen => {
                    self.separated("}", |this| {
                        items.push(this.expression()?);
                        this.tokens.expect(":")?;
                        this.expression().map(|value| items.push(value))
                    })?;
                    tuple(items) + "|dict"
                }
                _ => lexeme.text.to_owned(),
            })
    }

    fn variable(&mut self, name: &str) -> Result<String> {
        // The engine recognises the last three by their shape.
        Ok(match name {
            "true" | "True" | "false" | "False" | "none" | "None" => name.to_owned(),
            "loop" if self.tokens.skip("(") => {
                format!("loop({}[0]|iterate)", self.arguments()?.positional)
            }
            "super" if self.tokens.skip_pair("(", ")") => "super()".into(),
            "self"
                if self.tokens.ahead(2) == "("
                    && self.tokens.ahead(3) == ")"
                    && self.tokens.skip(".") =>
            {
                let block = self.tokens.name()?;
                self.tokens.skip_pair("(", ")");
                format!("self.{block}()")
            }
            _ => format!("{}|variable({})", self.read(name), quoted(name)),
        })
    }
}
