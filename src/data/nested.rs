//! Salt's default layout for any value.

use super::terminal::{Colour, Palette, lines};
use crate::data::Value;

pub fn nested(value: &Value, indent: usize, palette: Palette) -> String {
    let mut layout = Layout {
        text: String::new(),
        palette,
    };
    layout.value(value, indent, "");
    layout.text.pop();
    layout.text
}

struct Layout {
    text: String,
    palette: Palette,
}

impl Layout {
    fn line(&mut self, indent: usize, colour: Colour, text: &str, suffix: &str) {
        self.text.extend([
            &" ".repeat(indent),
            &self.palette.paint(colour, text),
            suffix,
            "\n",
        ]);
    }

    fn value(&mut self, value: &Value, indent: usize, prefix: &str) {
        match value {
            Value::List(items) => {
                for item in items {
                    if matches!(item, Value::List(_) | Value::Map(_)) {
                        self.line(indent, Colour::Green, "|_", "");
                        self.value(item, indent + 2, "");
                    } else {
                        self.value(item, indent, "- ");
                    }
                }
            }
            Value::Map(map) => {
                if indent > 0 {
                    self.line(indent, Colour::Cyan, "----------", "");
                }
                let mut pairs: Vec<_> = map.iter().collect();
                pairs.sort_by(|a, b| a.0.key_order(b.0));
                for (key, value) in pairs {
                    self.line(indent, Colour::Cyan, &key.to_string(), ":");
                    self.value(value, indent + 4, "");
                }
            }
            Value::Str(text) => {
                for (index, line) in lines(text).enumerate() {
                    let prefix = if index == 0 {
                        prefix
                    } else {
                        &"  "[..prefix.len()]
                    };
                    self.line(indent, Colour::Green, &format!("{prefix}{line}"), "");
                }
            }
            scalar => self.line(indent, Colour::Yellow, &format!("{prefix}{scalar}"), ""),
        }
    }
}
