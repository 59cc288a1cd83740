//! A reason why a tree does not compile.

use std::fmt::{self, Display, Formatter};

use crate::template::Place;

#[derive(Clone, Debug)]
pub struct Complaint {
    /// What the call returns: Salt's own sentence where it has one, since scripts look for those.
    pub sentence: String,
    /// What the log adds: the place, the line, the next step and the includes that led there.
    pub explained: String,
}

impl Complaint {
    pub fn at(place: &Place, sentence: &str) -> Complaint {
        let explained = match place.line {
            0 => format!("{}: {sentence}", place.file),
            _ => format!("{place}: {sentence}{}", place.excerpt()),
        };
        Complaint {
            sentence: sentence.into(),
            explained,
        }
    }

    pub fn noting(self, note: &str) -> Complaint {
        Complaint {
            explained: format!("{}\n  {note}", self.explained),
            ..self
        }
    }
}

impl Display for Complaint {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.explained)
    }
}

impl std::error::Error for Complaint {}

impl From<String> for Complaint {
    fn from(sentence: String) -> Complaint {
        Complaint {
            explained: sentence.clone(),
            sentence,
        }
    }
}
