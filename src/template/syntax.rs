//! The options of Jinja's lexer: `jinja_env`, `jinja_sls_env` and a file's own `#jinja2:` line.

use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;

use crate::data::{Map, Value, json};

const DELIMITERS: [(&str, &str); 8] = [
    ("block_start_string", "{%"),
    ("block_end_string", "%}"),
    ("variable_start_string", "{{"),
    ("variable_end_string", "}}"),
    ("comment_start_string", "{#"),
    ("comment_end_string", "#}"),
    ("line_statement_prefix", ""),
    ("line_comment_prefix", ""),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax(Value);

impl Syntax {
    pub fn of(opts: &Map, is_sls: bool) -> Syntax {
        let chosen = opts.get(if is_sls { "jinja_sls_env" } else { "jinja_env" });
        // Salt takes these in any letter case.
        let written = chosen.and_then(Value::as_map).into_iter().flatten();
        let mut options: Map = written
            .map(|(name, value)| (name.to_string().to_lowercase(), value))
            .collect();
        for option in ["trim_blocks", "lstrip_blocks"]
            .into_iter()
            .filter(|name| opts.is_set(&format!("jinja_{name}")))
        {
            options.insert(option, true);
        }
        Syntax(options.into())
    }

    /// Takes the options of a `#jinja2: {…}` line out of the text. It comes first, or after a `#!`
    /// line.
    pub fn with_header(mut self, mut text: String) -> (Syntax, String) {
        let has_shebang = text.starts_with("#!") && !text.starts_with("#!/");
        let start = if has_shebang {
            text.find('\n').map_or(0, |end| end + 1)
        } else {
            0
        };
        let line = text[start..]
            .split_inclusive('\n')
            .next()
            .unwrap_or_default();
        if let (Some(Ok(Value::Map(header))), Value::Map(options)) =
            (line.strip_prefix("#jinja2:").map(json::load), &mut self.0)
        {
            options.extend(header);
            text.replace_range(start..start + line.len(), "");
        }
        (self, text)
    }

    fn delimiters(&self) -> [&str; 8] {
        DELIMITERS
            .map(|(name, default)| self.0.get(name).and_then(Value::as_str).unwrap_or(default))
    }

    /// Whether rendering would give the same text back.
    pub fn is_plain(&self, text: &str) -> bool {
        !self.0.is_truthy()
            && !["{{", "{%", "{#"]
                .iter()
                .any(|opener| text.contains(opener))
    }

    pub fn config(&self) -> Result<SyntaxConfig> {
        let newline = self.0.get("newline_sequence").and_then(Value::as_str);
        ensure!(
            newline.is_none_or(|newline| newline == "\n"),
            "brine does not support Jinja's newline_sequence"
        );
        let flag = |name| {
            self.0
                .get(name)
                .map_or(Ok(false), Value::as_flag)
                .context(name)
        };
        let [
            block,
            block_end,
            variable,
            variable_end,
            comment,
            comment_end,
            statement,
            line_comment,
        ] = self.delimiters().map(str::to_owned);
        Ok(SyntaxConfig::builder()
            .block_delimiters(block, block_end)
            .variable_delimiters(variable, variable_end)
            .comment_delimiters(comment, comment_end)
            .line_statement_prefix(statement)
            .line_comment_prefix(line_comment)
            .trim_blocks(flag("trim_blocks")?)
            .lstrip_blocks(flag("lstrip_blocks")?)
            .keep_trailing_newline(flag("keep_trailing_newline")?)
            .build()?)
    }
}
