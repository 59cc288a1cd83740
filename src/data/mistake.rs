//! A fault at a known place in a text.

use std::fmt::{self, Display, Formatter};

/// Lines and columns count from 1. The message never quotes a value, since the text may be pillar.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Display for Mistake {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "line {}, column {}: {}",
            self.line, self.column, self.message
        )
    }
}

impl std::error::Error for Mistake {}
