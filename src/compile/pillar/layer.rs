//! One source of a pillar, kept so that `--why` can name it.

use std::sync::Arc;

use crate::compile::declaration::part;
use crate::data::{Map, Value, map};
use crate::template::pipeline::Document;

#[derive(Clone)]
pub struct Layer {
    document: Arc<Document>,
    is_sls: bool,
    /// The keys that includes put it under, outermost first.
    pub under: Vec<String>,
    /// The includes and the top file's entry that led to it, nearest first.
    pub reached: Vec<String>,
}

impl Layer {
    pub fn of_sls(document: Arc<Document>) -> Layer {
        Layer {
            document,
            is_sls: true,
            under: Vec::new(),
            reached: Vec::new(),
        }
    }

    /// For data that no file holds.
    pub fn given(label: &str, data: &Map) -> Layer {
        Layer {
            is_sls: false,
            ..Layer::of_sls(Arc::new(Document::given(label, data.clone().into())))
        }
    }

    pub fn data(&self) -> Value {
        let mut own = self.document.value.as_map().cloned().unwrap_or_default();
        if self.is_sls {
            own.remove("include");
        }
        let nest = |data, key: &String| map! {key => data};
        self.under.iter().rev().fold(own, nest).into()
    }

    /// Where it sets a key, and how it came to be read.
    pub fn describe(&self, path: &[String]) -> String {
        let (mut value, mut outline) = (&self.document.value, &self.document.outline);
        for key in path.iter().skip(self.under.len()) {
            let Some(inner) = value.step(key) else { break };
            let is_it = |child: &Value| std::ptr::eq(child, inner);
            let index = match value {
                Value::Map(map) => map.values().position(is_it),
                list => list.items().iter().position(is_it),
            };
            let Some(index) = index else { break };
            (value, outline) = (inner, part(outline, index));
        }
        let place = self.document.place(outline.line);
        let place = match outline.line {
            0 => place.file.to_string(),
            _ => place.to_string(),
        };
        match self.reached.join(", ") {
            none if none.is_empty() => place,
            reached => format!("{place} ({reached})"),
        }
    }
}
