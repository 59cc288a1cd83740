use serde::{Deserialize, Serialize};

use super::{Map, Value};

/// The arguments of a call, not yet checked against any function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Map,
}

impl From<Map> for Arguments {
    fn from(keywords: Map) -> Arguments {
        Arguments {
            positional: Vec::new(),
            keywords,
        }
    }
}

impl From<Vec<Value>> for Arguments {
    fn from(positional: Vec<Value>) -> Arguments {
        Arguments {
            positional,
            keywords: Map::new(),
        }
    }
}
