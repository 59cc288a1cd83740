//! A template's tokens, from minijinja's lexer.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::data::Mistake;

pub type Result<T> = std::result::Result<T, Mistake>;

pub struct Lexeme<'s> {
    pub token: Token<'s>,
    /// As written, but empty for text between tags, so that it is never taken for a keyword.
    pub text: &'s str,
    pub line: usize,
}

pub struct Tokens<'s> {
    /// In reverse, so that the next one is last.
    waiting: Vec<Lexeme<'s>>,
    /// The line of the token taken last.
    pub line: usize,
}

impl<'s> Tokens<'s> {
    pub fn new(source: &'s str, syntax: SyntaxConfig) -> Result<Tokens<'s>> {
        let (mut waiting, mut line, mut counted) = (Vec::new(), 1, 0);
        for lexed in tokenize(source, false, syntax) {
            let (token, span) = lexed.map_err(|error| Mistake {
                line,
                column: 1,
                message: error
                    .detail()
                    .map_or_else(|| error.kind().to_string(), str::to_owned),
            })?;
            // The lexer's own line numbers stop at 65,535.
            let (start, end) = (span.start_offset as usize, span.end_offset as usize);
            line += source[counted..start].matches('\n').count();
            counted = start;
            let text = match token {
                Token::TemplateData(_) => "",
                Token::BlockEnd => "%}",
                Token::VariableEnd => "}}",
                _ => &source[start..end],
            };
            waiting.push(Lexeme { token, text, line });
        }
        waiting.reverse();
        Ok(Tokens { waiting, line: 1 })
    }

    pub fn peek(&self) -> Option<&Lexeme<'s>> {
        self.waiting.last()
    }

    /// The text of a coming token; 0 is the next.
    pub fn ahead(&self, distance: usize) -> &'s str {
        self.waiting
            .iter()
            .rev()
            .nth(distance)
            .map_or("", |lexeme| lexeme.text)
    }

    pub fn at(&self, texts: &[&str]) -> bool {
        texts.contains(&self.ahead(0))
    }

    pub fn take(&mut self) -> Option<Lexeme<'s>> {
        self.waiting.pop().inspect(|lexeme| self.line = lexeme.line)
    }

    pub fn take_any(&mut self, texts: &[&str]) -> Option<&'s str> {
        self.at(texts)
            .then(|| self.take())?
            .map(|lexeme| lexeme.text)
    }

    pub fn skip(&mut self, text: &str) -> bool {
        self.take_any(&[text]).is_some()
    }

    pub fn skip_pair(&mut self, first: &str, second: &str) -> bool {
        self.ahead(1) == second && self.skip(first) && self.skip(second)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.skip(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("'{text}'")))
        }
    }

    pub fn name(&mut self) -> Result<&'s str> {
        match self.peek() {
            Some(&Lexeme {
                token: Token::Ident(name),
                ..
            }) => Ok(self.take().map_or(name, |lexeme| lexeme.text)),
            _ => Err(self.expected("a name")),
        }
    }

    /// Names only the kind of token that was found, since its text may be a secret.
    pub fn expected(&self, what: &str) -> Mistake {
        let found = self.peek().map_or("the end of the file".into(), |lexeme| {
            lexeme.token.to_string()
        });
        let line = self.peek().map_or(self.line, |lexeme| lexeme.line);
        Mistake {
            line,
            column: 1,
            message: format!("expected {what}, but found {found}"),
        }
    }

    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake {
            line: self.line,
            column: 1,
            message: message.into(),
        }
    }
}

/// The value of a string literal, by Python's rules: an unknown escape such as `\/` keeps its
/// backslash.
pub fn unquote(literal: &str) -> String {
    let (mut text, mut rest) = (String::new(), &literal[1..literal.len() - 1]);
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let letter = after.chars().next().unwrap_or_default();
        let (start, length, radix) = match letter {
            'x' => (1, 2, 16),
            'u' => (1, 4, 16),
            'U' => (1, 8, 16),
            _ => (
                0,
                after.chars().take(3).take_while(|c| c.is_digit(8)).count(),
                8,
            ),
        };
        let coded = after
            .get(start..start + length)
            .and_then(|digits| u32::from_str_radix(digits, radix).ok());
        rest = if let Some(c) = coded.and_then(char::from_u32) {
            text.push(c);
            &after[start + length..]
        } else if let Some(index) = "abfnrtv\\'\"\n".find(letter) {
            text.extend("\x07\x08\x0c\n\r\t\x0b\\'\"".chars().nth(index));
            &after[1..]
        } else {
            text.push('\\');
            after
        };
    }
    text + rest
}
